"""Calls before main, during exit and in a dying process, on AMD's real HIP."""

import signal

import pytest

import stand_in
from harness import report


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
