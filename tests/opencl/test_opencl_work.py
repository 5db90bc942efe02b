"""Kernels, copies and allocations of OpenCL programs, against what the programs did."""

import random
import signal
import statistics
from collections import Counter
from pathlib import Path

import pytest

import harness
import opencl
import stand_in
from harness import GUEST, PROGRAMS, events, report

UNFINISHED, IN_ORDER, SHIFTED, BAD_TIME, RELEASE = 1, 8, 16, 32, 64
OTHER, TO_DEVICE, TO_HOST, WITHIN, FILL = 0, 2, 3, 4, 6
DEVICE, PINNED, MANAGED = 0, 1, 2


def record_case(*words, **options):
    return harness.record(PROGRAMS / "opencl_cases", *words, env=opencl.environment(), **options)


def in_launch_order(trace, kind):
    return sorted(events(trace, kind), key=lambda row: row["launched"])


def finished(trace):
    return [row for row in events(trace, "kernel") if not row["flags"] & UNFINISHED]


def kernel_counts(trace):
    return {row["name"]: row["calls"] for row in report(trace)["kernels"]}


def test_kernels_have_their_calls_and_follow_them():
    run = opencl.record("alpha 300 beta 200 finish")
    assert "not recorded" not in run.stderr
    trace = run.trace
    summary = report(trace)
    assert (summary["complete"], summary["lost"]) == (True, 0)
    assert kernel_counts(trace) == {"alpha": 300, "beta": 200}
    calls = {row["id"]: row for row in events(trace, "call")}
    (wait,) = (row for row in calls.values() if row["name"] == "clFinish")
    previous_end = 0
    for kernel in in_launch_order(trace, "kernel"):
        call = calls[kernel["call"]]
        assert (call["name"], call["thread"]) == ("clEnqueueNDRangeKernel", kernel["thread"])
        assert kernel["flags"] & ~SHIFTED == IN_ORDER
        assert max(call["begin"], previous_end) <= kernel["begin"] < kernel["end"] <= wait["end"]
        previous_end = kernel["end"]


def shape(kernel):
    grid, block = ([kernel[f"{part}_{axis}"] for axis in "xyz"] for part in ("grid", "block"))
    return kernel["symbol"], grid, block, kernel["shared_bytes"]


def test_launch_shapes_and_names():
    kernels = in_launch_order(record_case("shapes").trace, "kernel")
    assert [shape(kernel) for kernel in kernels[:6]] == [
        ("alpha", [8, 4, 6], [4, 2, 3], 0),
        ("alpha", [8, 4, 1], [0, 0, 0], 0),
        ("alpha", [1, 1, 1], [1, 1, 1], 0),
        ("(native kernel)", [1, 1, 1], [1, 1, 1], 0),
        ("tiled", [64, 1, 1], [16, 1, 1], 64),
        ("tiled", [64, 1, 1], [16, 1, 1], 128),
    ]
    assert [k["symbol"] for k in kernels[6:]] == ["alpha", "beta"] * 10


def test_every_kind_of_copy():
    copies = in_launch_order(record_case("copies").trace, "copy")
    plain = [(TO_DEVICE, 101), (TO_HOST, 102), (WITHIN, 103), (FILL, 104)]
    rectangles = [(TO_DEVICE, 105), (TO_HOST, 106), (WITHIN, 108)]
    maps = [(TO_HOST, 110), (OTHER, 0), (TO_HOST, 111), (TO_DEVICE, 111), (OTHER, 0)]
    maps += [(TO_DEVICE, 112), (TO_DEVICE, 9000)]
    images = [(TO_DEVICE, 40), (TO_HOST, 80), (WITHIN, 120), (WITHIN, 160), (WITHIN, 200)]
    images += [(FILL, 240), (TO_HOST, 280), (TO_DEVICE, 280)]
    shared = [(TO_DEVICE, 301), (TO_HOST, 302), (WITHIN, 303), (FILL, 304), (TO_HOST, 305)]
    shared += [(TO_DEVICE, 305), (TO_HOST, 2048)]
    assert [(c["type"], c["bytes"]) for c in copies] == plain + rectangles + maps + images + shared
    assert not any(c["flags"] & (UNFINISHED | BAD_TIME) for c in copies)


def test_memory_is_freed_when_its_last_reference_goes():
    trace = record_case("memory", flags=["--trace", "memory"]).trace
    rows = sorted(events(trace, "memory"), key=lambda row: row["end"])
    changes = [(r["type"], -r["bytes"] if r["flags"] & RELEASE else r["bytes"]) for r in rows]
    assert changes == [
        *[(DEVICE, 1 << 20), (DEVICE, 1000), (PINNED, 2000), (DEVICE, 4096), (DEVICE, 1024)],
        *[(DEVICE, 5000), (MANAGED, 3000), (MANAGED, 6000)],
        *[(DEVICE, -4096), (DEVICE, -1000), (DEVICE, -1024), (DEVICE, -5000), (PINNED, -2000)],
        *[(MANAGED, -3000), (MANAGED, -6000)],
    ]
    assert all(row["device"] for row in rows)


@pytest.mark.parametrize("clock", [None, "timer", "foreign"])
def test_times_are_the_runtimes_own_on_the_hosts_timeline(clock):
    """The other clocks come from a layer below ours."""
    layers = [f"LAYER_CLOCK={clock}", f"OPENCL_LAYERS={PROGRAMS}/libopencl_layer.so:{GUEST}"]
    run = harness.record(
        "env", *(layers if clock else []), PROGRAMS / "opencl_cases", "times",
        env=opencl.environment(),
    )  # fmt: skip
    truth = [map(int, line.split()) for line in run.stdout.splitlines()]
    kernels = in_launch_order(run.trace, "kernel")
    assert len(kernels) == len(truth) == 100
    for kernel, (before, duration, after) in zip(kernels, truth):
        assert kernel["end"] - kernel["begin"] == pytest.approx(duration, rel=0.002, abs=5)
        assert before <= kernel["begin"] and kernel["end"] <= after + 2000
    assert statistics.mean(bool(k["flags"] & SHIFTED) for k in kernels) < 0.1


def test_threads_queues_and_devices():
    steps = "threads 4 alpha 500 finish end threads 3 device 1 beta 400 finish"
    trace = opencl.record(steps, env=opencl.TWO_DEVICES).trace
    kernels = finished(trace)
    groups = Counter((k["symbol"], k["thread"], k["stream"], k["device_index"]) for k in kernels)
    assert sorted(groups.values()) == [400] * 3 + [500] * 4
    assert len({stream for _, _, stream, _ in groups}) == 4
    assert len({(name, device) for name, _, _, device in groups}) == 2
    assert len({device["id"] for device in report(trace)["devices"]}) == 2


@pytest.mark.parametrize("seed", range(3))
def test_random_programs_are_counted_exactly(seed):
    choice = random.Random(seed)
    steps, expected = [], Counter()
    for _ in range(60):
        name, count = choice.choice(["alpha", "beta"]), choice.choice([1, 3, 70, 400])
        expected[name] += 3 * count
        shapes = [
            "{}",
            "{} flush",
            "gate {} open",
            "{} finish release unordered",
            "{} finish queue",
        ]
        steps.append(choice.choice(shapes).format(f"{name} {count}"))
    trace = opencl.record(f"threads 3 queue {' '.join(steps)} finish end _exit 0").trace
    assert Counter(k["symbol"] for k in finished(trace)) == expected


@pytest.mark.parametrize(
    "way", ["finish", "event", "read", "map", "marker", "status", "profile", "callback", "backlog"]
)
def test_work_that_the_program_saw_end_survives_a_kill(way):
    run = record_case("wait", way, status=None)
    assert run.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert len(finished(run.trace)) == 200


@pytest.mark.parametrize("steps", ["alpha 50 flush", "unordered alpha 50 release"])
def test_work_that_is_never_waited_for(steps):
    trace = opencl.record(f"alpha 1 finish {steps} sleep 500 _exit 0").trace
    assert len(finished(trace)) == 51


def test_work_that_never_starts_is_unfinished_and_does_not_hold_up_the_exit():
    trace = opencl.record("alpha 2 finish gate beta 3 exit 7", status=7).trace
    states = Counter((k["symbol"], k["flags"] & UNFINISHED) for k in events(trace, "kernel"))
    assert states == {("alpha", 0): 2, ("beta", UNFINISHED): 3}


def test_failed_commands_keep_their_status_and_take_no_time():
    trace = opencl.record("gate beta 1 fail finish queue fill 8 finish").trace
    (kernel,) = events(trace, "kernel")
    assert kernel["result"] < 0 and kernel["flags"] & BAD_TIME
    assert sum(row["total_ns"] for row in report(trace)["kernels"]) == 0


def test_callbacks_may_launch():
    assert kernel_counts(record_case("chain").trace) == {"alpha": 50}


def test_forked_children_record_their_own_work():
    trace = opencl.record("alpha 5 fork 2 beta 7 finish", env=opencl.SYNCHRONOUS).trace
    assert kernel_counts(trace) == {"alpha": 5, "beta": 14}
    assert len(report(trace)["processes"]) == 3


def test_command_buffers_are_counted_as_lost():
    run = record_case("command_buffer")
    summary = report(run.trace)
    assert (summary["complete"], summary["lost"]) == (False, 3)
    assert "command buffers" in run.stderr


def test_queues_and_copies_of_extensions():
    """A layer below ours supplies them."""
    layers = f"OPENCL_LAYERS={PROGRAMS}/libopencl_layer.so:{GUEST}"
    program = ["env", layers, PROGRAMS / "opencl_cases", "extensions"]
    run = harness.record(*program, env=opencl.environment())
    copies = in_launch_order(run.trace, "copy")
    assert [(c["type"], c["bytes"]) for c in copies] == [(FILL, 401), (OTHER, 402)]
    assert not any(c["flags"] & (UNFINISHED | BAD_TIME) for c in copies)
    assert "CL_QUEUE_PROPERTIES: 0 8 0 " in run.stdout


def test_a_sub_device_counts_as_its_parent():
    trace = record_case("sub_device").trace
    (device,), (copy,) = events(trace, "device"), events(trace, "copy")
    assert (device["index"], copy["device"]) == (0, device["text"])


def test_kernel_selection():
    trace = opencl.record("alpha 10 beta 20 spin 1 finish", flags=["--kernel", "^be"]).trace
    assert kernel_counts(trace) == {"beta": 20}


@pytest.mark.parametrize(
    ("what", "kinds"), [("kernels", {"kernel"}), ("copies", {"copy"}), ("api", {"call"})]
)
def test_only_what_was_asked_for_is_recorded(what, kinds):
    trace = opencl.record("alpha 3 read 8 _exit 0", flags=["--trace", what]).trace
    found = [row for row in events(trace) if row["kind"] in ("kernel", "copy", "call", "memory")]
    assert {row["kind"] for row in found} == kinds
    assert not any(row["flags"] & UNFINISHED for row in found)


def test_a_queue_made_while_stopped_has_times_once_started():
    steps = opencl.command("alpha 5 finish pid pause beta 6 finish")
    command = [harness.GPUTAP, "record", "--paused", "-o", "run.gputap", "--", *steps]
    with harness.started(*command, env=opencl.environment()) as process:
        harness.gputap("start", process.stdout.readline().strip())
        process.communicate("\n", harness.TIMEOUT_S)
    assert kernel_counts("run.gputap") == {"beta": 6}
    assert all(k["end"] > k["begin"] for k in events("run.gputap", "kernel"))


@pytest.mark.parametrize("with_hsa", [False, True])
def test_work_on_amds_driver_is_not_recorded_a_second_time(with_hsa, tmp_path):
    """PoCL plays that driver, under its file name."""
    driver = tmp_path / "libamdocl64.so"
    pocl = next(Path("/usr/lib").glob("*/libpocl.so.2"))
    driver.symlink_to(pocl)
    (tmp_path / "pocl").symlink_to(pocl.parent / "pocl")
    script = (
        f"import ctypes, pyopencl as cl\n"
        f"assert not {with_hsa} or ctypes.CDLL('libhsa-runtime64.so.1').hsa_init() == 0\n"
        "queue = cl.CommandQueue(cl.create_some_context(False))\n"
        "cl.enqueue_copy(queue, cl.Buffer(queue.context, 0, 77), bytes(77))"
    )
    env = opencl.environment({**stand_in.driver(), "OCL_ICD_VENDORS": driver})
    summary = report(harness.record("/usr/bin/python3", "-c", script, env=env).trace)
    assert [row["bytes"] for row in summary["copies"]] == ([] if with_hsa else [77])
    assert "clEnqueueWriteBuffer" in {row["name"] for row in summary["api"]}
