"""Ranges, start and stop. They go through gputap's ROCTx, whatever the GPU's vendor."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator

from ._tree import TREE

_ALL_THREADS = ctypes.c_uint64(0)


@functools.cache
def _roctx() -> ctypes.PyDLL:
    # These calls are too short to be worth giving up the interpreter's lock.
    return ctypes.PyDLL(str(TREE / "lib/gputap/rocm/lib/librocprofiler-sdk-roctx.so.1"))


def _encoded(name: str) -> bytes:
    return name.replace("\0", "\\x00").encode(errors="backslashreplace")


class range(contextlib.ContextDecorator):
    """A named range on this thread, as a context manager or a decorator."""

    def __init__(self, name: str) -> None:
        self._name = _encoded(name)

    def __enter__(self) -> None:
        _roctx().roctxRangePushA(self._name)

    def __exit__(self, *exception: object) -> None:
        _roctx().roctxRangePop()


def mark(name: str) -> None:
    """Records a named moment."""
    _roctx().roctxMarkA(_encoded(name))


def start() -> None:
    """Turns capture on in this process, as after `gputap record --paused`."""
    _roctx().roctxProfilerResume(_ALL_THREADS)


def stop() -> None:
    """Turns capture off in this process."""
    _roctx().roctxProfilerPause(_ALL_THREADS)


@contextlib.contextmanager
def capture() -> Iterator[None]:
    """Starts on entering, and stops on leaving."""
    start()
    try:
        yield
    finally:
        stop()
