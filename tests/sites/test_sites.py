"""--torch and --stacks. The truth is what the programs do, and the lines that they print."""

import json
import os
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

import stand_in
from harness import PROGRAMS, events, gputap, record, report

JOBS = Path(__file__).with_name("operator_jobs.py")
MOCK_CUDA = {"LD_LIBRARY_PATH": PROGRAMS / "cuda-mock"}
MOCK_TORCH = PROGRAMS / "torch-new/libtorch.so"
# A Python with another PyTorch than the system's.
PYTHON = Path(os.environ.get("GPUTAP_TORCH_PYTHON", sys.executable))

each_torch = pytest.mark.parametrize(
    "torch", [pytest.param(MOCK_TORCH, id="mock"), pytest.param("real", marks=pytest.mark.full)]
)


def record_job(torch, job, *flags):
    gpu = PROGRAMS / "cuda-mock/libstatic.so"
    return record(PYTHON, JOBS, torch, gpu, job, flags=["--torch", *flags], env=MOCK_CUDA)


def operators(trace):
    return {row["name"]: row["calls"] for row in report(trace)["operators"] if row["calls"]}


def exported(trace):
    rows = json.loads(gputap("export", "-f", "chrome", "-o", "-", trace).stdout)["traceEvents"]
    return [row["args"] for row in rows if row.get("cat") in ("kernel", "gpu_memset")]


@each_torch
def test_work_belongs_to_the_innermost_operator_of_its_thread(torch):
    trace = record_job(torch, "nested").trace
    assert operators(trace) == {"Outer": 9, "Inner": 2, "Threaded": 4, "(no operator)": 16}
    times = Counter()
    for kernel in events(trace, "kernel"):
        times[kernel["site"]] += kernel["end"] - kernel["begin"]
    (outer,) = (row for row in report(trace)["operators"] if row["name"] == "Outer")
    assert outer["total_ns"] == times["Outer"]
    assert outer["inclusive_ns"] == times["Outer"] + times["Inner"]
    assert re.search(r"Threaded +quick\(long\)\n", gputap("report", trace).stdout)
    shown = Counter((row.get("operator"), row.get("operators")) for row in exported(trace))
    assert (shown["Inner", "Inner\nOuter"], shown[None, None]) == (2, 16)


@each_torch
def test_graph_nodes_keep_the_operator_that_captured_them(torch):
    summary = report(record_job(torch, "graph").trace)
    assert {node["operator"] for node in summary["graph_nodes"]} == {"Captured"}
    assert [row["name"] for row in summary["operators"]] == ["Captured"]
    assert summary["operators"][0]["calls"] == 5 * len(summary["graph_nodes"])


@each_torch
def test_record_function_gives_ranges_that_end_in_any_order_and_on_any_thread(torch):
    trace = record_job(torch, "annotations").trace
    kernels = sorted(events(trace, "kernel"), key=lambda row: row["launched"])
    assert [row["scope"] for row in kernels] == ["first", "second", "third", "third", "second", ""]
    ranges = {row["name"]: (row["calls"], row["operations"]) for row in report(trace)["ranges"]}
    assert ranges == {"first": (1, 3), "second": (1, 4), "third": (1, 2)}


@each_torch
def test_record_function_selects(torch):
    assert len(events(record_job(torch, "annotations", "--range", "first").trace, "kernel")) == 3


@each_torch
def test_a_forked_worker(torch):
    assert operators(record_job(torch, "forked").trace) == {"Child": 2}


@each_torch
def test_operators_and_stacks_on_hip(torch):
    command = [PYTHON, JOBS, torch, stand_in.workload("hip_lines.so", stand_in.OLD), "hip"]
    run = stand_in.record(*command, rocm=stand_in.OLD, flags=["--torch", "--stacks"])
    assert operators(run.trace) == {"Solver": len(run.dispatches)}
    assert places(run.trace) == printed_places(run)


@pytest.mark.full
def test_backward_beside_the_programs_own_profiler():
    run = record_job("real", "profiled")
    assert operators(run.trace) == {"Layer": 1, "LayerBackward": 2, "Afterwards": 4}
    assert {"Layer", "LayerBackward"} <= set(run.stdout.split())


def test_a_pytorch_that_cannot_be_served_is_named():
    run = record_job(PROGRAMS / "torch-old/libtorch.so", "unobserved")
    assert re.search("cannot serve the PyTorch of .*torch-old/libtorch_cpu.so", run.stderr)
    assert "--torch saw no work launched by a PyTorch operator" in run.stderr
    assert len(events(run.trace, "kernel")) == 1


def places(trace):
    found = Counter()
    for row in report(trace)["launch_sites"]:
        assert row["file"].endswith("hip_lines.hip"), row
        found[row["function"].split("(")[0], str(row["line"])] += row["calls"]
    return found


def printed_places(run):
    return Counter(tuple(line.split()) for line in run.stdout.splitlines())


@stand_in.each_rocm_and_gpu
def test_lines_outlast_the_program(rocm):
    program = Path(shutil.copy(stand_in.workload("hip_lines", rocm), Path.cwd()))
    run = stand_in.record(program, rocm=rocm, flags=["--stacks"])
    program.unlink()
    assert places(run.trace) == printed_places(run)
    assert re.search(r"hip_lines.hip:\d+ +solve\(int\*\)\n", gputap("report", run.trace).stdout)
    inlined = [row for row in exported(run.trace) if row["launched_by"].startswith("inlined")]
    assert len(inlined) == 5
    assert re.match(r"inlined.* at hip_lines.hip:\d+\nsolve.*\nmain at ", inlined[0]["stack"])


@pytest.mark.parametrize("change", ["rm copy", "cp /bin/true copy", "rm copy; mkfifo copy"])
def test_a_program_that_has_changed_gets_no_names(change):
    shutil.copy(PROGRAMS / "call_paths", "copy")
    run = record("sh", "-c", f"./copy 1; {change}", flags=["--stacks"], env=MOCK_CUDA)
    assert "copy: it is gone or has changed" in run.stderr
    for row in report(run.trace)["launch_sites"]:
        assert re.fullmatch(r"copy\+0x[0-9a-f]+", row["place"])


@pytest.mark.parametrize("seed", [1, 2])
def test_a_remembered_stack_is_never_taken_for_another(seed):
    trace = record(PROGRAMS / "call_paths", seed, flags=["--stacks"], env=MOCK_CUDA).trace
    fills = exported(trace)
    assert len(fills) == 3000
    for fill in fills:
        steps = re.findall(r"^step(\d)", fill["stack"], re.MULTILINE)
        assert int("1" + "".join(reversed(steps)), 4) == fill["bytes"], fill
