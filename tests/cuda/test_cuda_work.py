"""The CUDA back end, over the mock and on a real GPU. The truth is what the steps ask for."""

import json
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import GPUTAP, PROGRAMS, events, gputap, record, report, run, started

QUICK, OTHER, SPIN = "_Z5quickl", "_Z5otherl", "_Z4spinl"
HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE, FILL = 2, 3, 4, 6
NESTED, RELEASE = 1 << 2, 1 << 6
MS = 1_000_000
MOCK = PROGRAMS / "cuda-mock"


@pytest.fixture(params=["mock", pytest.param("gpu", marks=pytest.mark.gpu("nvidia"))])
def folder(request, monkeypatch):
    if request.param == "mock":
        monkeypatch.setenv("LD_LIBRARY_PATH", str(MOCK))
    return PROGRAMS / f"cuda-{request.param}"


@pytest.fixture(params=["static", "shared"])
def work(request, folder):
    return folder / request.param


def finished(trace, kind="kernel"):
    return [row for row in events(trace, kind) if not row["unfinished"]]


def symbols(rows):
    return Counter(row["symbol"] for row in rows)


def calls(trace):
    return {call["id"]: call for call in events(trace, "call")}


def assert_whole(trace):
    summary = report(trace)
    assert (summary["complete"], summary["lost"]) == (True, 0), events(trace, "loss")
    assert not [row for row in events(trace) if row.get("unfinished")]


def test_kernels_have_their_shape_stream_and_call(work):
    trace = record(work, "launch:400", "other:3", "driver:5", "refused", "query:70", "sync").trace
    kernels, by_id = finished(trace), calls(trace)
    shapes = Counter(
        (
            kernel["symbol"],
            by_id[kernel["call"]]["name"],
            tuple(kernel[f"{part}_{axis}"] for part in ("grid", "block") for axis in "xyz"),
            kernel["shared_bytes"],
            kernel["stream"] == 0,
        )
        for kernel in kernels
    )
    assert shapes == {
        (QUICK, "cudaLaunchKernel", (32, 1, 1, 32, 1, 1), 0, False): 400,
        (OTHER, "cudaLaunchKernel", (384, 1, 1, 64, 1, 1), 512, True): 3,
        (OTHER, "cuLaunchKernel", (16, 12, 8, 8, 4, 2), 0, False): 5,
    }
    assert len({kernel["call"] for kernel in kernels}) == 408
    assert all(by_id[kernel["call"]]["begin"] <= kernel["begin"] for kernel in kernels)
    names = Counter(call["name"] for call in by_id.values())
    assert (names["cudaGetDevice"], names["cudaLaunchKernel"], names["cudaMalloc"]) == (70, 404, 1)
    assert sum(call["result"] != 0 for call in by_id.values()) == 2
    assert all(
        s["registers"]
        for s in events(trace, "symbol")
        if s["id"] in {k["symbol_index"] for k in kernels}
    )
    assert_whole(trace)


def test_kernels_take_their_time_and_end_before_the_wait_does(work):
    trace = record(work, "spin:1:1", "sync", "spin:20:2000", "sync").trace
    spins = sorted(finished(trace), key=lambda kernel: kernel["begin"])[1:]
    wait = max(
        (c for c in calls(trace).values() if "Synchronize" in c["name"]), key=lambda c: c["end"]
    )
    durations = sorted(kernel["end"] - kernel["begin"] for kernel in spins)
    assert len(durations) == 20
    assert 1.99 * MS < durations[0] < 2.02 * MS
    assert spins[-1]["end"] <= wait["end"] + 0.02 * MS


def test_device_is_named_and_identified(work):
    trace = record(work, "launch:1", "sync").trace
    device = next(row for row in events(trace, "device") if row["index"] == 0)
    assert device["text"].startswith("sm_") and device["product"]
    if "gpu" in work.parent.name:
        assert f"{device['product']} (UUID: {device['identity']})" in run("nvidia-smi", "-L").stdout
    else:
        assert device["identity"] == "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f"
    assert finished(trace)[0]["device"] == device["text"]


def test_copies_and_fills(work):
    trace = record(work, "copy").trace
    by_id = calls(trace)
    found = {
        (
            c["type"],
            c["bytes"],
            c["pageable"],
            bool(c["source"]),
            bool(c["target"]),
            by_id[c["call"]]["name"],
        )
        for c in events(trace, "copy")
    }
    assert found == {
        (HOST_TO_DEVICE, 1000, 1, False, True, "cudaMemcpy"),
        (DEVICE_TO_HOST, 2000, 0, True, False, "cudaMemcpyAsync"),
        (DEVICE_TO_DEVICE, 3000, 0, True, True, "cudaMemcpyAsync"),
        (FILL, 4000, 0, False, True, "cudaMemsetAsync"),
    }
    assert_whole(trace)


def test_threads_keep_their_kernels(work):
    trace = record(work, "threads:4:3000", "sync").trace
    by_id, kernels = calls(trace), finished(trace)
    assert sorted(Counter(kernel["thread"] for kernel in kernels).values()) == [3000] * 4
    assert all(by_id[kernel["call"]]["thread"] == kernel["thread"] for kernel in kernels)
    assert_whole(trace)


def test_graph_nodes_keep_identity_and_capture_ranges(work):
    steps = ["launch:400", "capture:64:1000", "push", "replay:8", "pop", "destroy", "sync"]
    trace = record(work, *steps).trace
    kernels, by_id = finished(trace), calls(trace)
    nodes = [kernel for kernel in kernels if kernel["graph"]]
    assert len(kernels) == 912
    assert list(Counter((k["graph"], k["node"]) for k in nodes).values()) == [8] * 64
    assert Counter((k["symbol"], k["capture_scope"], k["scope"]) for k in nodes) == {
        (QUICK, "first", "step"): 504,
        (SPIN, "last", "step"): 8,
    }
    assert {by_id[kernel["call"]]["name"] for kernel in nodes} == {"cudaGraphLaunch"}
    assert [(c["type"], c["capture_scope"]) for c in events(trace, "copy")] == [(FILL, "")] * 8
    assert_whole(trace)


def test_memory_of_each_type(work):
    trace = record(work, "allocate", "sync", flags=["--trace", "api,memory"]).trace
    by_id = calls(trace)
    rows = [row for row in events(trace, "memory") if row["bytes"] >= 1 << 20 and row["call"]]
    found = {
        (m["type"], m["bytes"] >> 20, bool(m["flags"] & RELEASE), by_id[m["call"]]["name"])
        for m in rows
    }
    assert found == {
        (0, 1, False, "cudaMalloc"),
        (0, 1, True, "cudaFree"),
        (1, 2, False, "cudaMallocHost"),
        (1, 2, True, "cudaFreeHost"),
        (2, 3, False, "cudaMallocManaged"),
        (2, 3, True, "cudaFree"),
        (3, 4, False, "cudaMallocAsync"),
        (3, 4, True, "cudaFreeAsync"),
    }
    assert_whole(trace)


def test_driver_calls_and_arguments(work):
    trace = record(work, "launch:7", "driver:2", "sync", flags=["--trace", "all"]).trace
    rows = events(trace, "call")
    launches = Counter(call["flags"] for call in rows if call["name"].startswith("cuLaunchKernel"))
    assert launches == {NESTED: 7, 0: 2}
    gputap("export", "-f", "json", "-o", "calls.json", trace)
    tables = json.loads(Path("calls.json").read_text())["rocprofiler-sdk-tool"][0]["buffer_records"]
    found = Counter(
        (each["name"], each["value"])
        for table in tables.values()
        for row in table
        for each in row.get("args", ())
    )
    assert (found["gridDimZ", "4"], found["size", "65536"]) == (2, 1)
    assert_whole(trace)


def test_kernels_alone(work):
    trace = record(work, "launch:9", "copy", flags=["--trace", "kernels"]).trace
    assert (len(finished(trace)), events(trace, "copy"), events(trace, "call")) == (9, [], [])
    assert_whole(trace)


@pytest.mark.parametrize("static_first", [False, True])
def test_static_runtime_beside_a_shared_one(folder, static_first):
    ours = ["query:100", "launch:10", "sync"]
    theirs = [f"{folder}/libstatic.so:work_step:{step}" for step in ("query:11", "other:4", "sync")]
    trace = record(
        folder / "shared", *(theirs + ours if static_first else ours + theirs), *ours
    ).trace
    names = Counter(call["name"] for call in events(trace, "call"))
    assert (names["cudaGetDevice"], names["cudaLaunchKernel"], names["cudaMalloc"]) == (211, 24, 2)
    assert symbols(finished(trace)) == {QUICK: 20, OTHER: 4}
    assert_whole(trace)


def test_kernel_selection(work):
    steps = ["launch:30", "other:5", "capture:4:1", "replay:2", "sync"]
    trace = record(work, *steps, flags=["--kernel", r"^(other|spin)\("]).trace
    assert symbols(finished(trace)) == {OTHER: 5, SPIN: 2}
    assert_whole(trace)


def test_range_selection(work):
    steps = ["launch:300", "push", "other:10", "pop", "launch:300", "sync"]
    assert symbols(finished(record(work, *steps, flags=["--range", "step"]).trace)) == {OTHER: 10}


def test_program_starts_and_stops_capture(work):
    window = [
        "profile:1",
        "other:5",
        "replay:1",
        "spin:1:30000",
        "profile:0",
        "launch:600",
        "replay:1",
    ]
    trace = record(
        work, "launch:600", "capture:3:1", *window, *window, "sync", flags=["--paused"]
    ).trace
    assert symbols(finished(trace)) == {OTHER: 10, QUICK: 4, SPIN: 4}
    assert_whole(trace)


def test_live_start_and_stop(work):
    steps = ["launch:600", "meet", "other:10", "query:3", "spin:1:30000", "meet"] * 2
    command = [
        GPUTAP,
        "record",
        "-o",
        "live.gputap",
        "--paused",
        "--",
        work,
        *steps,
        "launch:9",
        "sync",
    ]
    with started(*command) as job:
        for window in (1, 2):
            for action in ("start", "stop"):
                gputap(action, job.stdout.readline().strip())
                if action == "stop":
                    assert symbols(finished("live.gputap")) == {OTHER: 10 * window, SPIN: window}
                print(file=job.stdin, flush=True)
        assert job.wait(60) == 0
    assert sum(call["name"] == "cudaGetDevice" for call in events("live.gputap", "call")) == 6
    assert_whole("live.gputap")


@pytest.mark.parametrize(
    "steps",
    [
        ["spin:3:20000"],
        ["spin:3:1", "sync", "fork"],
        ["spin:2:1", "sync", "reset", "spin:1:1"],
        ["late"],
    ],
    ids=["unwaited", "fork", "reset", "handler"],
)
def test_work_at_the_end(work, steps):
    trace = record(work, *steps).trace
    assert len(finished(trace)) == 3
    assert_whole(trace)


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGTERM, signal.SIGABRT, 0])
def test_death_after_a_wait_loses_nothing(folder, death):
    trace = record(folder / "static", "launch:1000", "sync", f"die:{death:d}", status=None).trace
    assert len(finished(trace)) == 1000


def test_death_among_frequent_waits_counts_what_it_loses(work):
    kernels = events(record(work, "rounds:3000:5", "die:9", status=None).trace, "kernel")
    assert len(kernels) == 15000
    open_since = [kernel["launched"] for kernel in kernels if kernel["unfinished"]]
    print(
        "window in ms:",
        (max(open_since, default=0) - min(open_since, default=0)) / MS,
        len(open_since),
    )
    assert len(open_since) < len(kernels)


def test_death_after_the_window_loses_nothing(work):
    trace = record(work, "rounds:3000:5", "launch:50", "rest:500", "die:9", status=None).trace
    assert len(finished(trace)) == 15050


@pytest.mark.parametrize("end", ["die:9", "rest:0"], ids=["killed", "exits"])
def test_hang_shows_what_never_finished(work, end):
    steps = ["spin:1:1", "sync", "launch:100", "spin:1:4000000", "launch:2", "rest:500", end]
    kernels = events(record(work, *steps, status=None).trace, "kernel")
    stuck = [kernel for kernel in kernels if kernel["unfinished"]]
    # A kill also leaves open what had finished in the buffer that the hung kernel holds up.
    assert symbols(stuck)[SPIN] == 1
    assert 2 <= symbols(stuck)[QUICK] <= (102 if end == "die:9" else 2)
    assert len(kernels) == 104
    assert {(k["stream"], k["device"]) for k in stuck} == {
        (kernels[0]["stream"], kernels[0]["device"])
    }


@pytest.mark.parametrize("before", [[], ["launch:50", "sync"]], ids=["first", "later"])
def test_program_with_its_own_profiler_gets_all_and_so_do_we(work, before):
    start, stop, finalize = (
        f"{work.parent}/libprofiler.so:profiler_{n}" for n in ("start", "stop", "finalize")
    )
    profiled = [start, "launch:500", "spin:1:30000", "copy", stop]
    result = record(
        work, *before, *profiled, "other:7", "sync", *profiled, finalize, "other:7", "sync"
    )
    profiles = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(profiles) == 2
    for profile in profiles:
        assert 29.9 * MS < profile.pop("longest_ns") < 60 * MS
        assert profile == dict(
            kernels=501, launch_records=501, launch_callbacks=501, strays=0, buffers_out=0
        )
    assert symbols(finished(result.trace)) == {QUICK: 1050 if before else 1000, SPIN: 2, OTHER: 14}
    assert_whole(result.trace)


def test_another_injected_tool_is_named(work):
    other = work.parent / "libprofiler.so"
    result = record(work, "launch:5", "sync", env={"CUDA_INJECTION64_PATH": other})
    assert "another tool" in result.stderr and str(other) in result.stderr
    assert not report(result.trace)["complete"]


@pytest.mark.parametrize("outside", [False, True])
def test_a_program_under_ncu_gets_no_injection_of_ours(outside):
    """ncu ends a program that has the variable."""
    marked = "NV_COMPUTE_PROFILER_PERFWORKS_DIR=/opt/nsight"
    script = 'test -z "$CUDA_INJECTION64_PATH" && exec "$0" launch:5 sync'
    recorder = [GPUTAP, "record", "-o", "run.gputap", "--"]
    launchers = (
        ["env", marked, *recorder]
        if outside
        else [*recorder, "bash", "-c", 'exec -a ncu env "$@"', "-", marked]
    )
    result = run(*launchers, "sh", "-c", script, MOCK / "static", env={"LD_LIBRARY_PATH": MOCK})
    assert "another tool" in result.stderr and not report("run.gputap")["complete"]


def test_missing_cupti_is_named(work):
    result = record(work, "launch:5", "sync", env={"GPUTAP_CUPTI": "/missing/libcupti.so"})
    assert "no libcupti" in result.stderr
    assert events(result.trace, "device") and not report(result.trace)["complete"]


def test_another_subscriber_is_named():
    env = {"MOCK_CUPTI": "taken", "LD_LIBRARY_PATH": MOCK}
    result = record(MOCK / "shared", "launch:5", "sync", env=env)
    assert "another tool" in result.stderr and not report(result.trace)["complete"]
    assert sum(call["name"] == "cudaLaunchKernel" for call in events(result.trace, "call")) == 5


def test_kernels_that_cupti_drops_are_counted():
    env = {"MOCK_CUPTI": "drops", "LD_LIBRARY_PATH": MOCK}
    trace = record(MOCK / "static", "rounds:200:25", env=env).trace
    assert (len(events(trace, "kernel")), report(trace)["lost"]) == (4500, 500)


def test_cupti_is_found_beside_the_runtime():
    trace = record(MOCK / "shared", "launch:5", "sync", env={"LD_LIBRARY_PATH": None}).trace
    assert any(str(MOCK / "libcupti.so.13") in label["text"] for label in events(trace, "label"))
    assert len(finished(trace)) == 5


@pytest.mark.parametrize("major", [12, 13])
def test_our_declarations_are_cudas(major):
    assert int(run(PROGRAMS / f"cuda_abi_{major}").stdout) // 1000 == major
