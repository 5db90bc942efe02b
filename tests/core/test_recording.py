"""From the recorder through rings and collector to the reader."""

import collections
import os
import random
import signal
import time
from pathlib import Path

import pytest

import emitting
from emitting import totals
from harness import events, gputap

EXITED, KILLED, VANISHED, REPLACED = 1, 2, 3, 4
CUT = 2


def test_every_call_arrives_once_and_in_order():
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    calls = events(emitting.record("threads 3 calls 30000").trace, "call")
    after = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    by_thread = collections.defaultdict(list)
    for call in calls:
        by_thread[call["thread"]].append(call)
    assert len(by_thread) == 3
    assert len({call["id"] for call in calls}) == 90000
    for own in by_thread.values():
        own.sort(key=lambda call: call["id"])
        assert [call["result"] for call in own] == list(range(30000))
        times = [before] + [call[key] for call in own for key in ("begin", "end")] + [after]
        assert times == sorted(times)


def test_launches_are_joined_with_completions_from_other_threads():
    trace = emitting.record("threads 4 kernels 5000").trace
    kernels = events(trace, "kernel")
    assert len(kernels) == 20000
    assert {(k["name"], k["end"] - k["begin"], k["unfinished"]) for k in kernels} == {
        ("work(float*)", 1000, False)
    }
    assert all(k["launched"] <= k["begin"] for k in kernels)
    assert totals(trace)["complete"]


@pytest.mark.parametrize("ring", ["256KB", "1MB", "8MB"])
def test_a_tight_loop_loses_nothing(ring):
    report = totals(emitting.record("threads 2 calls 3000000", flags=["--ring-size", ring]).trace)
    assert (report["call_count"], report["lost"], report["complete"]) == (6000000, 0, True)


def test_texts_of_any_length_wrap_around_the_ring():
    sizes = [
        random.Random(seed).choice([0, 1, 7, 8, 9, 31000, 70000, 131072]) for seed in range(60)
    ]
    steps = " ".join(f"text {size}" for size in [*sizes, 131073])
    marks = events(emitting.record(steps, flags=["--ring-size", "256KB"]).trace, "range")
    assert [(m["text"], m["flags"]) for m in marks] == [
        *(("m" * size, 0) for size in sizes),
        ("m" * 131072, CUT),
    ]


def test_short_threads_share_a_few_rings():
    with emitting.recording("fork serial 3000 calls 5") as recorder:
        assert recorder.wait() == 0
    assert totals("run.gputap")["call_count"] == 30000
    with emitting.recording("repeat 1 serial 3000 calls 5 say ready read") as recorder:
        for _ in range(2999):
            recorder.stdin.write("\n")
        recorder.stdin.flush()
        assert [recorder.stdout.readline() for _ in range(3000)] == ["ready\n"] * 3000
        session = emitting.session_of(emitting.children(recorder.pid)["emit"])
        assert sum(file.stat().st_blocks * 512 for file in session.iterdir()) < 4 << 20
        recorder.communicate("\n")


def test_forked_children_have_their_own_records():
    trace = emitting.record("calls 10 kernels 1 fork fork calls 100 kernels 2").trace
    rows = events(trace)
    counts = collections.Counter(row["process"] for row in rows if row["kind"] == "call")
    assert sorted(counts.values()) == [100, 100, 100, 110]
    assert [row["name"] for row in rows if row["kind"] == "kernel"] == ["work(float*)"] * 9
    assert len({row["pid"] for row in rows if row["kind"] == "process"}) == 4
    assert totals(trace)["complete"]


@pytest.mark.parametrize(
    ("ending", "status", "state", "complete"),
    [
        ("exit 7", 7, (EXITED, 7), True),
        ("_exit 3", 3, (VANISHED, 3), False),
        ("kill 9", -9, (KILLED, 9), False),
        ("kill 15", -15, (KILLED, 15), False),
        ("kill 2", -2, (KILLED, 2), False),
        ("kill 6", -6, (KILLED, 6), False),
        ("kill 11", -11, (KILLED, 11), False),
        ("exec sleep 0.5", 0, (REPLACED, -1), True),
    ],
)
def test_any_death_keeps_everything_and_is_named(ending, status, state, complete):
    trace = emitting.record(f"calls 70000 kernels 1000 {ending}", status=status).trace
    report = totals(trace)
    assert (report["call_count"], report["kernel_count"]) == (70000, 1000)
    assert (report["lost"], report["complete"]) == (0, complete)
    last = events(trace, "state")[-1]
    assert (last["type"], last["result"]) == state
    (process,) = report["processes"]
    if state[0] != REPLACED:
        assert process["signal" if status < 0 else "exit_status"] == abs(status)


def test_the_end_of_a_child_is_named_too():
    with emitting.recording("fork calls 3 say ready read") as recorder:
        assert [recorder.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
        gputap("status", recorder.pid)
        child = emitting.children(emitting.children(recorder.pid)["emit"])["emit"]
        os.kill(child, signal.SIGKILL)
        recorder.communicate()
    kernel_tells = tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 15)
    ends = {row["process"]: (row["type"], row["result"]) for row in events("run.gputap", "state")}
    assert set(ends.values()) == {(EXITED, 0), (KILLED, 9) if kernel_tells else (VANISHED, -1)}


def test_other_ranks_keep_only_totals():
    steps, flags = "repeat 3 calls 50000 kernels 2000 text 4", ["--detail-ranks", "0,4-7"]
    for rank in (3, 5):
        gputap("record", "-o", "job/", *flags, *emitting.command(steps), env={"PMI_RANK": rank})
    assert Path("job/trace.rank3.gputap").stat().st_size < 4000
    assert len(events("job/trace.rank5.gputap", "kernel")) == 6000
    sums = collections.Counter()
    for row in events("job/trace.rank3.gputap", "summary"):
        sums[row["name"] or row["symbol"] or row["text"], "count"] += row["count"]
        sums[row["symbol"], "ns"] += row["total_ns"]
    assert (sums["_Z4workPf", "count"], sums["_Z4workPf", "ns"]) == (6000, 6000 * 1000)
    assert sums["mmmm", "count"] == 3
    report = totals("job")
    assert (report["call_count"], report["kernel_count"], report["complete"]) == (
        300000,
        12000,
        True,
    )


def test_an_exec_into_another_traced_program_starts_a_new_process():
    rows = events(emitting.record(f"calls 3 exec {emitting.EMIT} calls 4").trace)
    assert len({row["pid"] for row in rows if row["kind"] == "process"}) == 1
    assert [row["process"] for row in rows if row["kind"] == "call"] == [1] * 3 + [2] * 4
    assert sorted(row["type"] for row in rows if row["kind"] == "state") == [EXITED, REPLACED]


def test_an_exec_that_ends_at_once_is_no_abrupt_end():
    assert totals(emitting.record("calls 3 exec true").trace)["complete"]


def test_a_program_may_close_all_descriptors():
    report = totals(emitting.record("calls 5 closeall threads 2 calls 50000").trace)
    assert (report["call_count"], report["complete"]) == (100005, True)


def test_a_daemon_is_served_after_record_has_returned():
    with emitting.recording("calls 1 daemon calls 2 read calls 4") as recorder:
        assert recorder.wait() == 0
        emitting.wait_until(lambda: totals("run.gputap")["call_count"] == 3)
        recorder.communicate("\n")
    emitting.wait_until(lambda: totals("run.gputap")["call_count"] == 7)
    emitting.wait_until(lambda: totals("run.gputap")["complete"])


def test_a_hung_program_shows_its_call_and_work():
    with emitting.recording("kernels 5 open 3 hang") as recorder:
        assert recorder.stdout.readline() == "hanging\n"

        def unfinished():
            return [row["kind"] for row in events("run.gputap") if row["unfinished"] is True]

        assert emitting.wait_until(unfinished) == ["kernel"] * 3 + ["call"]
        assert "work(float*)" in gputap("status", recorder.pid).stdout
        os.killpg(recorder.pid, signal.SIGKILL)
    emitting.wait_until(lambda: not events("run.gputap", "status")[0]["unclosed"])
    assert unfinished() == ["kernel"] * 3 + ["call"]
    assert totals("run.gputap")["kernel_count"] == 5


def test_an_idle_program_uses_no_processor():
    with emitting.recording("kernels 10 say ready read") as recorder:
        recorder.stdout.readline()
        tasks = Path(f"/proc/{emitting.children(recorder.pid)['emit']}/task")
        time.sleep(0.2)
        before = [(task / "schedstat").read_text() for task in tasks.iterdir()]
        time.sleep(0.5)
        assert [(task / "schedstat").read_text() for task in tasks.iterdir()] == before
        recorder.communicate("\n")


@pytest.mark.parametrize("limit", ["400ms", "100KB"])
def test_keep_last_leaves_a_whole_trace_of_the_end(limit):
    trace = emitting.record(
        "repeat 150 kernels 1000 calls 2000 sleep 10", flags=["--keep-last", limit]
    ).trace
    rows = events(trace)
    kernels = [row for row in rows if row["kind"] == "kernel"]
    ids = sorted(row["id"] for row in rows if row["kind"] == "call")
    assert 2000 <= len(ids) < 200000
    assert ids[-1] >= 450000
    assert {kernel["name"] for kernel in kernels} == {"work(float*)"}
    assert [row["host"] for row in rows if row["kind"] == "process"] == [os.uname().nodename]
    assert (rows[-1]["trimmed"], rows[-1]["complete"]) == (1, True)
    if limit.endswith("B"):
        assert trace.stat().st_size < 110 << 10
    else:
        assert kernels[-1]["end"] - kernels[0]["begin"] > 380e6
    assert os.listdir(trace.parent) == [trace.name]
