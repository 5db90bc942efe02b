"""Choosing when to capture: start, stop, status and the timers."""

import json
import os
import time

import pytest

import emitting
from emitting import proceed, totals
from harness import events, gputap, started

NOBODY = 65534


def test_start_and_stop_cut_exact_windows_in_all_workers():
    steps = "calls 1 fork say ready repeat 6 read kernels 10 say done"
    with emitting.recording(steps, "--paused") as recorder:
        assert [recorder.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
        worker = emitting.children(emitting.children(recorder.pid)["emit"])["emit"]
        for window, pid in enumerate([recorder.pid, worker], 1):
            for command in ("start", "stop"):
                proceed(recorder, "done")
                proceed(recorder, "done")
                gputap(command, pid)
            assert totals("run.gputap")["kernel_count"] == 20 * window
        recorder.communicate("\n" * 4)
    report = totals("run.gputap")
    assert (report["kernel_count"], report["call_count"], report["complete"]) == (40, 0, True)


def test_a_start_reaches_a_forked_worker_that_has_done_nothing_yet():
    with emitting.recording("calls 1 fork say ready read kernels 10", "--paused") as recorder:
        assert [recorder.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
        gputap("start", recorder.pid)
        recorder.communicate()
    assert totals("run.gputap")["kernel_count"] == 20


def test_a_process_that_joins_later_follows_the_last_order():
    with emitting.recording("say ready read calls 5 say done read calls 7") as recorder:
        recorder.stdout.readline()
        gputap("stop", recorder.pid)
        proceed(recorder, "done")
        assert json.loads(gputap("status", "--json", recorder.pid).stdout)["capture"] == "stopped"
        gputap("start", recorder.pid)
        recorder.communicate("\n")
    assert totals("run.gputap")["call_count"] == 7


def test_delay_and_duration_frame_the_capture():
    flags = ["--delay", "400ms", "--duration", "0.3s"]
    begin = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    rows = events(emitting.record("repeat 1200 calls 1 sleep 1", flags=flags).trace)
    start, stop = (row["begin"] for row in rows if row["kind"] == "note")
    calls = [row["begin"] for row in rows if row["kind"] == "call"]
    assert start - begin >= 400e6
    assert stop - begin >= 700e6
    assert 0 < len(calls) < 1200
    assert start - 1e6 <= calls[0] <= calls[-1] <= stop


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--delay", "1h"], "ended before the delay"),
        (["--paused"], "was --paused"),
        (["--kernel", "absent"], "--kernel 'absent' matched no kernel"),
        (["--range", "absent"], "--range 'absent' matched no range"),
    ],
)
def test_a_selection_that_catches_nothing_says_so(flags, message):
    assert message in emitting.record("calls 3", flags=flags).stderr


@pytest.mark.parametrize("command", ["start", "stop", "status"])
def test_a_process_that_is_not_recorded_is_refused_and_unharmed(command):
    with started("cat") as other:
        assert "is not being recorded" in gputap(command, other.pid, status=1).stderr
        assert other.communicate("alive")[0] == "alive"
    assert "there is no process" in gputap(command, 2**22 + 1, status=1).stderr
    assert "needs one process id" in gputap(command, "self", status=2).stderr


def test_a_process_of_another_user_is_refused():
    with started("cat", **({"user": NOBODY, "cwd": "/"} if os.geteuid() == 0 else {})) as other:
        pid = other.pid if os.geteuid() == 0 else 1
        assert "belongs to another user" in gputap("start", pid, status=1).stderr
