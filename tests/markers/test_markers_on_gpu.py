import sys
from pathlib import Path

import pytest
from marker_scripts import Trace

from harness import events, record

pytestmark = pytest.mark.gpu("nvidia")
JOBS = [sys.executable, Path(__file__).with_name("torch_jobs.py")]


def test_emit_nvtx_gives_each_kernel_its_operator():
    trace = Trace(record(*JOBS, "emit_nvtx"))
    assert trace.texts.count("step") == 5
    paths = [[name.split(",")[0] for name in path] for path in trace.kernel_paths()]
    assert paths.count(["step", "aten::relu", "aten::clamp_min"]) == 4
    assert paths.count(["step", "aten::matmul", "aten::mm"]) >= 4


def test_range_selection_in_pytorch():
    trace = Trace(record(*JOBS, "emit_nvtx", flags=["--range", "step", "--kernel", "clamp"]))
    assert [path[0] for path in trace.kernel_paths()] == ["step"] * 5


def test_nvtx_beside_torch_profiler():
    run = record(*JOBS, "beside_profiler", flags=["--trace", "markers"])
    assert run.stdout.split()[-1] == "5"
    assert [row["text"] for row in events(run.trace, "range")].count("step") == 5


def test_real_nccl_with_one_rank():
    trace = Trace(record(*JOBS, "one_rank", flags=["--trace", "kernels,markers,collectives"]))
    rows = sorted(trace.of("collective"), key=lambda row: row["begin"])
    assert [(row["name"], row["element_type"], row["bytes"], row["sequence"]) for row in rows] == [
        ("ncclAllReduce", "float32", 4000, 1),
        ("ncclAllGather", "float16", 2000, 2),
        ("ncclSend", "float32", 4000, 1),
        ("ncclRecv", "float32", 4000, 1),
    ]
    assert all(row["communicator"] and (row["rank"], row["ranks"]) == (0, 1) for row in rows)
    for row in (rows[0], *rows[2:]):
        [kernel] = [kernel for kernel in trace.kernels if kernel["call"] == row["call"]]
        assert kernel["stream"] == row["stream"]
