"""Calls before main, during exit and in a dying process, on AMD's real HIP."""

import signal
import sys
from pathlib import Path

import pytest

import stand_in
from harness import events, report


def record(rocm, *arguments, status):
    library = stand_in.workload("hip_lifetime.so", rocm)
    result = stand_in.record("hip_lifetime", library, *arguments, rocm=rocm, status=status)
    found = report(result.trace)
    kernels = {row["name"]: row["calls"] for row in found["kernels"]}
    assert kernels == {row["name"]: 1 for row in result.dispatches}
    return found, kernels, {row["name"]: row["calls"] for row in found["api"]}


@stand_in.each_rocm
@pytest.mark.parametrize("runs", [2, pytest.param(50, marks=pytest.mark.full)])
def test_calls_from_constructors_exit_handlers_destructors_and_running_threads(rocm, runs):
    for _ in range(runs):
        found, kernels, calls = record(rocm, status=7)
        assert found["complete"]
        assert kernels == {"in_main": 1, "in_exit_handler": 1}
        assert (calls["hipDriverGetVersion"], calls["hipRuntimeGetVersion"]) == (2, 2)
        assert calls["hipPeekAtLastError"] >= 100


@stand_in.each_rocm
def test_a_handler_that_raises_its_signal_again(rocm):
    found, kernels, _ = record(rocm, "raise", status=-signal.SIGTERM)
    assert (kernels, found["complete"], found["lost"]) == ({"in_main": 1}, False, 0)


@stand_in.each_rocm
def test_replays_and_a_kernel_that_ends_after_main(rocm):
    result = stand_in.record("hip_late", rocm=rocm, settings={"slow": "last"})
    found = report(result.trace)
    assert {row["name"]: row["calls"] for row in found["kernels"]} == {"step": 911, "last": 1}
    assert (len(result.dispatches), found["complete"]) == (912, True)


@stand_in.each_rocm
def test_eight_queues_that_wait_for_each_other(rocm):
    result = stand_in.record("hsa_lockstep", stand_in.CODE_OBJECT, rocm=rocm)
    assert [row["grid_x"] // 64 for row in events(result.trace, "kernel")] == [*range(8, 0, -1)]


def test_only_the_runtime_that_the_program_opens_is_loaded():
    script = f"""
import ctypes
assert not ctypes.CDLL("{stand_in.hip_library()}").hipInit(0)
print(*(line.split()[-1] for line in open("/proc/self/maps")))
"""
    # The system's ROCm is on the library path.
    result = stand_in.record(Path(sys.executable), "-c", script)
    mapped = {Path(path) for path in result.stdout.split() if "hip64" in path or "hsa-run" in path}
    folder = stand_in.hip_library().parent.resolve()
    assert [path.parent for path in mapped] == [folder] * 2
    runtimes = report(result.trace)["processes"][0]["runtimes"]
    assert {Path(text.split()[-1]).resolve() for text in runtimes} == mapped
