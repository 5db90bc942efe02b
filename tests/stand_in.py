"""Runs workloads on AMD's real runtimes over the stand-in driver. See amd-stand-in/README.md."""

import json
import tempfile
from pathlib import Path

import pytest

import harness
from harness import CACHE, PROGRAMS

DRIVER = PROGRAMS / "libfakekfd.so"
WORKLOADS = PROGRAMS / "amd-stand-in"
CODE_OBJECT = WORKLOADS / "kernels.hsaco"
LOAD_LOCAL = PROGRAMS / "load_local"

OLD, NEW = "5.2.3", "6.3.3"
REAL_GPU = "gpu"
VERSIONS = [OLD, NEW, *(pytest.param(v, marks=pytest.mark.full) for v in ("6.0.2", "6.1.0"))]

# Decorators that give a test the argument `rocm`. On a real GPU there is no log.
each_rocm = pytest.mark.parametrize("rocm", VERSIONS)
each_rocm_and_gpu = pytest.mark.parametrize(
    "rocm", [*VERSIONS, pytest.param(REAL_GPU, marks=pytest.mark.gpu("amd"))]
)


def folder(rocm):
    return "system" if rocm in (OLD, REAL_GPU) else f"rocm-{rocm}"


def workload(name, rocm=NEW):
    """The path of a workload as it is linked for a version. NAME.so is for LOAD_LOCAL."""
    return WORKLOADS / folder(rocm) / name


def hip_library(rocm=NEW):
    """What to give to dlopen."""
    return (
        "libamdhip64.so"
        if folder(rocm) == "system"
        else CACHE / folder(rocm) / "lib/libamdhip64.so"
    )


def driver(log=None, **settings):
    """The environment that puts a command on the stand-in; gpus=2 stands for FAKEKFD_GPUS=2."""
    variables = {f"FAKEKFD_{name.upper()}": value for name, value in settings.items()}
    return {"LD_PRELOAD": DRIVER, "FAKEKFD_LOG": log, **variables}


def preloading(rocm, *libraries):
    """The environment that preloads the libraries, after what a run on the stand-in needs."""
    first = [] if rocm == REAL_GPU else [DRIVER]
    if harness.ASAN_RUNTIME and folder(rocm) != "system":
        # The sanitizers' runtime would bring in a C++ library that is too old for this HIP.
        first.append(CACHE / folder(rocm) / "lib/libstdc++.so.6")
    return {"LD_PRELOAD": ":".join(map(str, [*first, *libraries]))}


def read_log(path, kind=None):
    """What the GPU did, as dictionaries: everything, or one kind."""
    lines = Path(path).read_text().split("\n")[:-1] if Path(path).exists() else []
    return [row for row in map(json.loads, lines) if kind in (None, row["kind"])]


def on_stand_in(start, command, rocm, settings, env, options):
    program = workload(command[0], rocm) if isinstance(command[0], str) else command[0]
    log = Path(tempfile.mkdtemp(dir=Path.cwd())) / "truth.jsonl"
    variables = {} if rocm == REAL_GPU else {**driver(log, **(settings or {})), **preloading(rocm)}
    result = start(program, *command[1:], env={**variables, **(env or {})}, **options)
    result.log = read_log(log)
    result.dispatches = [row for row in result.log if row["kind"] == "dispatch" and row["name"]]
    return result


def run(*command, rocm=NEW, settings=None, env=None, **options):
    """harness.run on the stand-in. The program is a workload's name or a Path. The result also has
    `log`, and `dispatches`: the kernels in it, but for ROCr's own, which no tool can see."""
    return on_stand_in(harness.run, command, rocm, settings, env, options)


def record(*command, rocm=NEW, settings=None, env=None, **options):
    """The same for harness.record."""
    return on_stand_in(harness.record, command, rocm, settings, env, options)
