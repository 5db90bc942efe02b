"""Graphs, memory, selections, deaths and bad clocks."""

import os
import random
import signal
import time
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from amd_truth import BAD_TIME, RELEASE, Trace, check_kernels, checked

import emitting
import stand_in
from harness import BUILD, GPUTAP, gputap, report, started
from stand_in import NEW, OLD, each_rocm, each_rocm_and_gpu, record

MIB = 1 << 20
ROCTX = BUILD / "lib/gputap/rocm/lib/libroctx64.so.4"
DEVICE, PINNED, MANAGED, POOLED, SCRATCH = range(5)


@each_rocm_and_gpu
def test_a_graph_node_by_node(rocm):
    trace = checked(record("hip_graph", 8, rocm=rocm))
    nodes = [(row["symbol"], row["graph"], row["node"]) for row in trace.kernel if row["graph"]]
    assert nodes == [("node_a", 1, 1), ("node_b", 1, 2), ("node_c", 1, 3)] * 8
    launches = [row["id"] for row in trace.call if row["name"] == "hipGraphLaunch"]
    assert [row["call"] for row in trace.kernels("node_c")] == launches


@each_rocm_and_gpu
def test_nodes_know_the_ranges_of_their_capture(rocm):
    trace = checked(record("hip_cases", "captured", ROCTX, rocm=rocm))
    replays = defaultdict(list)
    for row in trace.kernel:
        name = "fill" if "fillBuffer" in row["symbol"] else row["grid_x"] // 64
        replays[name].append((row["graph"], row["node"], trace.path(row, "capture_scope")))
        assert trace.path(row, "scope") == "step"
    assert all(seen == seen[:1] * 3 for seen in replays.values())
    assert len({seen[0][:2] for seen in replays.values()}) == 9
    assert {name: (seen[0][0], seen[0][2]) for name, seen in replays.items()} == {
        1: (1, "layer/attention"),
        "fill": (1, "layer/clear"),
        2: (1, "layer/mlp"),
        3: (1, "layer/mlp"),
        4: (2, ""),
        5: (2, "side"),
        # One kernel on two branches cannot be told apart.
        6: (2, ""),
        7: (2, ""),
        8: (2, "joined"),
    }


@each_rocm
def test_memory_of_each_type(rocm):
    result = record(
        "hip_cases", "memory", rocm=rocm, settings={"gpus": 2}, flags=["--trace", "all"]
    )
    trace = checked(result)
    pitch, address = result.stdout.split()
    assert trace.memory[0]["address"] == int(address, 16)
    assert [
        (
            trace.calls[row["call"]]["name"],
            row["type"],
            -row["bytes"] if row["flags"] & RELEASE else row["bytes"],
            trace.device_of(row)["index"] if row["device_index"] else None,
        )
        for row in trace.memory
    ] == [
        ("hipMalloc", DEVICE, 3 * MIB, 0),
        ("hipHostMalloc", PINNED, 5 * MIB, None),
        ("hipMallocManaged", MANAGED, 7 * MIB, 0),
        ("hipMallocAsync", POOLED, 11 * MIB, 0),
        ("hipMallocPitch", DEVICE, int(pitch) * 10, 1),
        ("hipFreeAsync", POOLED, -11 * MIB, 0),
        ("hipFree", MANAGED, -7 * MIB, 0),
        ("hipHostFree", PINNED, -5 * MIB, None),
        ("hipFree", DEVICE, -3 * MIB, 0),
    ]


@each_rocm
def test_arrays_are_device_memory(rocm):
    trace = Trace(record("hip_cases", "arrays", rocm=rocm, flags=["--trace", "memory"]))
    sizes = [-row["bytes"] if row["flags"] & RELEASE else row["bytes"] for row in trace.memory]
    assert sizes == [64 * 3 * 8, 8 * 4 * 2 * 8, 32 * 4, 4 * 5 * 6 * 4, -64 * 3 * 8, -4 * 5 * 6 * 4]


@each_rocm
@pytest.mark.parametrize("gpus", [1, 2])
def test_a_reset_frees_what_hip_forgets(rocm, gpus):
    options = {"rocm": rocm, "settings": {"gpus": gpus}, "flags": ["--trace", "memory"]}
    result = record("hip_cases", "reset", gpus, **options)
    freed = sorted(row["bytes"] for row in Trace(result).memory if row["flags"] & RELEASE)
    assert freed == [int(size) for size in result.stdout.split()]


@each_rocm
def test_scratch_memory(rocm):
    result = record("hip_cases", "shape", rocm=rocm, flags=["--trace", "kernels,memory"])
    trace = checked(result)
    if rocm in (OLD, "6.0.2"):
        assert "scratch" in trace.note[0]["text"]
        return
    (asked,) = (row for row in result.log if row["kind"] == "scratch")
    lanes = 104 * 32 * 64  # the stand-in's compute units, their scratch slots, and a wave
    scratch = trace.memory[0]
    assert (scratch["type"], scratch["bytes"]) == (SCRATCH, asked["lane_bytes"] * lanes)
    assert (scratch["device"], scratch["queue"]) == ("gfx90a", trace.kernel[0]["queue"])


@each_rocm
def test_kernels_are_selected_by_name(rocm):
    result = record("hip_cases", "three_kernels", rocm=rocm, flags=["--kernel", "^sec|ird$"])
    trace = Trace(result)
    check_kernels(trace, [row for row in result.dispatches if row["name"] != "first"])
    assert len(trace.kernel) == 3


def test_a_selected_node_keeps_its_number():
    trace = Trace(record("hip_graph", 2, flags=["--kernel", "node_c"]))
    assert [(row["symbol"], row["node"]) for row in trace.kernel] == [("node_c", 3)] * 2


def test_kernels_alone_keep_their_streams():
    trace = Trace(record("hip_streams", flags=["--trace", "kernels"]))
    assert [row["stream"] for row in trace.kernel] == [1] * 5 + [2] * 5
    assert not trace.call and not trace.copy


@each_rocm_and_gpu
@pytest.mark.parametrize("way", ["stream", "query", "copy", "callback"])
def test_work_that_the_program_saw_end_survives_a_kill(rocm, way):
    result = record("hip_cases", "killed", way, rocm=rocm, status=None)
    assert result.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
    trace = Trace(result)
    assert (len(trace.kernels("first")), len(trace.copy)) == (200, 2 if way == "copy" else 1)
    assert not any(row["unfinished"] for row in trace.kernel + trace.copy)
    if result.log:
        check_kernels(trace, result.dispatches)


def recording(case, rocm, *flags, api="hip", **settings):
    program = [stand_in.workload(f"{api}_cases", rocm)] + [stand_in.CODE_OBJECT] * (api == "hsa")
    Path("truth.jsonl").unlink(missing_ok=True)
    recorder = (GPUTAP, "record", "-o", "run.gputap", *flags, "--")
    return started(*recorder, *program, case, env=stand_in.driver("truth.jsonl", **settings))


def recorded():
    dispatches = [row for row in stand_in.read_log("truth.jsonl", "dispatch") if row["name"]]
    return Trace(SimpleNamespace(trace="run.gputap")), dispatches


# HIP compiles kernels of its own for a second at each start, so most kills hit HSA alone.
@pytest.mark.parametrize("rocm", [OLD, NEW])
@pytest.mark.parametrize(
    "api, kills",
    [
        ("hip", 1),
        ("hsa", 4),
        pytest.param("hip", 50, marks=pytest.mark.full),
        pytest.param("hsa", 450, marks=pytest.mark.full),
    ],
)
def test_kills_at_random_moments(rocm, api, kills):
    moments = random.Random(f"{rocm} {kills}")
    for _ in range(kills):
        death = moments.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
        with recording("endless", rocm, api=api) as process:
            lines = [process.stdout.readline()]
            program = emitting.children(process.pid)[f"{api}_cases"]
            time.sleep(moments.uniform(0, 0.02))
            os.kill(program, death)
            seen = int((lines + process.stdout.readlines())[-1])
            assert process.wait() == -death
        trace, dispatches = recorded()
        finished = sum(not row["unfinished"] for row in trace.kernel)
        assert seen <= finished <= len(dispatches) <= len(trace.kernel)
        check_kernels(trace, dispatches[:finished])
        assert (trace.state[-1]["result"], trace.status["lost"]) == (death, 0)


@each_rocm
def test_start_and_stop_choose_by_the_moment_of_launch(rocm):
    with recording("served", rocm, "--paused", kernel_ns=2 * 10**6) as process:
        for command in None, "start", "stop", "start", "stop":
            if command:
                gputap(command, process.pid)
            print(20, file=process.stdin, flush=True)
            assert process.stdout.readline() == "launched\n"
        process.communicate()
    trace, dispatches = recorded()
    assert Counter(row["grid_x"] // 64 for row in trace.kernel) == {2: 20, 4: 20}
    check_kernels(trace, [row for row in dispatches if row["grid"][0] // 64 in (2, 4)])


@each_rocm
def test_a_hung_kernel_and_the_call_that_waits(rocm):
    settings = {"slow": "second", "slow_ns": 10**12}
    result = record("hip_cases", "hung", rocm=rocm, settings=settings, status=None)
    trace = Trace(result)
    check_kernels(trace, result.dispatches)
    assert [row["symbol"] for row in trace.kernel if row["unfinished"]] == [
        "second",
        "third",
        "third",
    ]
    assert [row["name"] for row in trace.call if row["unfinished"]] == ["hipDeviceSynchronize"]


@pytest.mark.parametrize("rocm, ppm", [(OLD, -100), (NEW, 100)])
def test_drifting_clocks_and_impossible_times(rocm, ppm):
    settings = {"drift_ppm": ppm, "zero": "second", "reversed": "third"}
    result = record("hip_cases", "three_kernels", 20000, rocm=rocm, settings=settings)
    trace = Trace(result)
    flagged = [row["symbol"] for row in trace.kernel if row["flags"] & BAD_TIME]
    assert sorted(flagged) == ["second", "second", "third"]
    trace.kernel[:] = trace.kernels("first")
    check_kernels(trace, [row for row in result.dispatches if row["name"] == "first"])
    assert all(a["end"] <= b["begin"] for a, b in zip(trace.kernel, trace.kernel[1:]))
    total = sum(row["total_ns"] for row in report(result.trace)["kernels"])
    assert total == pytest.approx(60 * 10000, rel=0.005)
