"""Traces as pandas tables. The C reader fills whole columns, so Python touches no row."""

from __future__ import annotations

import ctypes
import functools
import json
import os
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._tree import TREE

if TYPE_CHECKING:
    from pandas import DataFrame

_ERROR_BYTES = 1024
_BAD_TIME, _RELEASE = 1 << 5, 1 << 6
_WORK = "thread begin end launched call device stream queue graph node scope flags"
_SHAPE = "grid_x grid_y grid_z block_x block_y block_z shared_bytes scratch_bytes"


class TraceError(Exception):
    """A file is unreadable, empty, no trace or of a newer format."""


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """The finished operations of one or more trace files. docs/python.md lists the columns."""

    calls: DataFrame
    kernels: DataFrame
    copies: DataFrame
    ranges: DataFrame
    memory: DataFrame
    collectives: DataFrame
    losses: DataFrame
    processes: DataFrame
    devices: DataFrame
    complete: bool
    lost: int
    unfinished: int


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(TREE / "lib/gputap/libgputap-python.so"))
    library.gt_python_open.argtypes = [c_void_p, c_size_t, c_char_p]
    library.gt_python_open.restype = c_void_p
    library.gt_python_read.argtypes = [c_void_p, c_int, c_size_t, c_void_p, c_void_p, c_void_p]
    library.gt_python_read.restype = c_size_t
    for name in ("describe", "status", "texts"):
        getattr(library, f"gt_python_{name}").restype = c_char_p
    return library


def _named(numbers: Any, names: list[str]) -> Any:
    import pandas

    codes, distinct = pandas.factorize(pandas.Index(names, dtype=object))
    return pandas.Categorical.from_codes(codes.astype("int32")[numbers], distinct)


class _Reader:
    def __init__(self, source: c_void_p) -> None:
        self.source = source
        self.about = json.loads(_library().gt_python_describe(source))

    def columns(self, kind: str, names: str, text: str = "") -> dict[str, Any]:
        """These fields, as numbers, and the rows' own text under the name `text`."""
        import numpy

        about = self.about["kinds"][kind]
        room, fields = about["rows"], about["fields"]
        columns = {"process": numpy.empty(room, "i4")}
        for name in names.split():
            # Differences of unsigned numbers would wrap around.
            signed = fields[name]["signed"] or fields[name]["size"] == 8
            columns[name] = numpy.empty(room, f"{'i' if signed else 'u'}{fields[name]['size']}")
        places = [columns[name].ctypes.data if name in names.split() else None for name in fields]
        texts = numpy.empty(room if text else 0, "u4")
        count = _library().gt_python_read(
            self.source,
            about["number"],
            room,
            (c_void_p * len(places))(*places),
            columns["process"].ctypes.data,
            texts.ctypes.data if text else None,
        )
        result = {name: column[:count] for name, column in columns.items()}
        if text:
            result[text] = _named(
                texts[:count], json.loads(_library().gt_python_texts(self.source))
            )
        return result

    def table(self, kind: str, columns: dict[str, Any], **options: Any) -> DataFrame:
        import pandas

        for name, field in self.about["kinds"][kind]["fields"].items():
            if name in columns and field["refers_to"] in ("string", "function", "symbol", "scope"):
                columns[name] = _named(columns[name], self.texts(field["refers_to"]))
        if "begin" in columns:
            columns["duration"] = columns["end"] - columns["begin"]
        renamed = {"type": "name", "scope": "range"}
        columns = {renamed.get(name, name): column for name, column in columns.items()}
        first = {"name": columns["name"]} if "name" in columns else {}
        return pandas.DataFrame({**first, **columns}, copy=False, **options)

    def texts(self, kind: str) -> list[str]:
        return list(self.about["kinds"][kind]["texts"])

    def events(self, kind: str, names: str, text: str = "") -> DataFrame:
        return self.table(kind, self.columns(kind, names, text))

    def work(self, kind: str, names: str, named_by: str, list_of_names: str) -> DataFrame:
        columns = self.columns(kind, f"{_WORK} {names}")
        columns["untimed"] = (columns.pop("flags") & _BAD_TIME) != 0
        columns["name"] = _named(columns[named_by], self.about[list_of_names])
        columns.pop("type", None)
        return self.table(kind, columns)

    def memory(self) -> DataFrame:
        columns = self.columns("memory", "type thread begin end call device address bytes flags")
        columns["name"] = _named(columns.pop("type"), self.about["memory_names"])
        columns["freed"] = (columns.pop("flags") & _RELEASE) != 0
        return self.table("memory", columns)

    def definitions(self, kind: str, names: str) -> DataFrame:
        columns, texts = self.columns(kind, names), self.texts(kind)
        if "process" not in names.split():
            del columns["process"]
        return self.table(kind, {"name": texts[1:], **columns}, index=range(1, len(texts)))

    def trace(self) -> Trace:
        collective = "call communicator sequence rank ranks peer elements element_type bytes"
        return Trace(
            calls=self.events("call", "type thread begin end id result"),
            kernels=self.work("kernel", f"{_SHAPE} symbol", "symbol", "kernel_names"),
            copies=self.work("copy", "type bytes source target", "type", "copy_names"),
            ranges=self.events("range", "thread begin end id parent domain", text="name"),
            memory=self.memory(),
            collectives=self.events("collective", f"type thread begin end {collective}"),
            losses=self.events("loss", "begin end count", text="reason"),
            processes=self.definitions("process", "pid parent_pid rank host"),
            devices=self.definitions("device", "process index identity product is_host"),
            **json.loads(_library().gt_python_status(self.source)),
        )


def load(path: str | os.PathLike[str], *more: str | os.PathLike[str]) -> Trace:
    """Reads trace files, or folders of them, as one trace. It needs pandas."""
    paths = [os.fsencode(each) for each in (path, *more)]
    error = ctypes.create_string_buffer(_ERROR_BYTES)
    source = c_void_p(_library().gt_python_open((c_char_p * len(paths))(*paths), len(paths), error))
    if not source:
        raise TraceError(os.fsdecode(error.value))
    try:
        return _Reader(source).trace()
    finally:
        _library().gt_python_close(source)
