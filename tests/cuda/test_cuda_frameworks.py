"""Real frameworks and NVIDIA's own tools on a real GPU."""

import importlib.util
import json
import math
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import GPUTAP, PROGRAMS, events, record, report, run

pytestmark = pytest.mark.gpu("nvidia")

JOBS = Path(__file__).with_name("frameworks.py")
WORK = PROGRAMS / "cuda-gpu"


def record_job(module, job):
    if not importlib.util.find_spec(module):
        pytest.skip(f"needs {module}")
    result = record(sys.executable, JOBS, job)
    summary = report(result.trace)
    assert (summary["complete"], summary["lost"]) == (True, 0), result.stderr
    calls = {call["id"]: call["name"] for call in events(result.trace, "call")}
    kernels = [
        {**kernel, "call": calls[kernel["call"]]} for kernel in events(result.trace, "kernel")
    ]
    return json.loads(result.stdout), kernels


def test_torch_profiler_and_we_both_get_every_kernel():
    profile, kernels = record_job("torch", "torch_profile")
    alone = json.loads(run(sys.executable, JOBS, "torch_profile").stdout)
    ours = [kernel["end"] - kernel["begin"] for kernel in kernels if kernel["scope"] == "profiled"]
    assert len(ours) == profile["count"] == alone["count"] >= 600 * 5
    assert sum(ours) == pytest.approx(profile["total_ns"], rel=0.01)
    assert profile["early"] == 0


def test_torch_graph_replays_what_ran_eagerly():
    printed, kernels = record_job("torch", "torch_graph")
    eager = Counter(kernel["symbol"] for kernel in kernels if kernel["scope"] == "eager")
    nodes = [kernel for kernel in kernels if kernel["graph"]]
    assert Counter(node["symbol"] for node in nodes) == {name: 50 * n for name, n in eager.items()}
    assert {(node["capture_scope"], node["call"]) for node in nodes} == {
        ("captured", "cudaGraphLaunch")
    }
    assert printed["value"] == pytest.approx(64, rel=0.01)
    assert len(printed["cupti"]) == 1


def test_triton():
    printed, kernels = record_job("triton", "triton_add")
    adds = [
        (kernel["grid_x"] // kernel["block_x"], kernel["call"])
        for kernel in kernels
        if kernel["symbol"] == "add_one"
    ]
    assert adds == [(8, "cuLaunchKernelEx")] * 25
    assert printed["value"] == 25 * 1024


def test_jax():
    printed, kernels = record_job("jax", "jax_sine")
    assert sum("sin" in kernel["symbol"] for kernel in kernels) == 25
    expected = 1.0
    for _ in range(25):
        expected = math.sin(expected)
    assert printed["value"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("outside", [False, True], ids=["inside", "outside"])
@pytest.mark.parametrize("program", ["static", "shared"])
@pytest.mark.parametrize(
    "tool",
    [
        ["nsys", "profile", "--sample=none", "--cpuctxsw=none"],
        ["ncu", "--clock-control", "none", "--metrics", "gpu__time_duration.sum"],
    ],
    ids=["nsys", "ncu"],
)
def test_clash_with_nsight_is_named(tool, program, outside):
    if not shutil.which(tool[0]):
        pytest.skip(f"needs {tool[0]}")
    recorder = [GPUTAP, "record", "-o", "run.gputap", "--"]
    command = [*tool, *recorder] if outside else [*recorder, *tool]
    result = run(*command, WORK / program, "launch:3", "sync", "meet", input="\n", status=None)
    assert any(line.isdigit() for line in result.stdout.splitlines()), result.stdout + result.stderr
    assert "another tool" in result.stderr + result.stdout
    assert not report("run.gputap")["complete"]
    assert tool[0] != "ncu" or result.stdout.count("gpu__time_duration.sum") == 3
