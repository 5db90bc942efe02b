"""A write that hangs holds up neither the program nor the accounting."""

import os
import signal
from pathlib import Path

import pytest

import emitting
from emitting import proceed, totals
from harness import PROGRAMS, gputap


@pytest.mark.parametrize("kills_collector", [False, True], ids=["stalled", "killed"])
def test_the_program_runs_on_while_a_write_hangs(kills_collector):
    stall = Path("stall").resolve()
    stall.touch()
    env = {"LD_PRELOAD": PROGRAMS / "libstall.so", "STALL_FILE": stall}
    steps = "calls 1 say ready read kernels 912 calls 3000000 say done read exit 7"
    with emitting.recording(steps, env=env) as recorder:
        try:
            recorder.stdout.readline()
            emitting.wait_until(lambda: stall.stat().st_size)
            proceed(recorder, "done")
            if kills_collector:
                collector = emitting.collector_of(recorder)
                emitting.wait_until(lambda: is_asleep(collector))
                os.kill(collector, signal.SIGKILL)
        finally:
            stall.unlink()
        gputap("status", recorder.pid)
        recorder.communicate("\n")
    assert recorder.returncode == 7
    report = totals("run.gputap")
    assert report["call_count"] + report["kernel_count"] + report["lost"] == 3000913
    # A killed collector loses only the rows that had not yet filled a chunk.
    assert report["lost"] <= (11000 if kills_collector else 0)
    assert {kernel["name"] for kernel in report["kernels"]} <= {"work(float*)"}
    assert report["complete"] == (report["lost"] == 0)


def test_control_c_does_not_wait_for_the_disk():
    stall = Path("stall").resolve()
    stall.touch()
    env = {"LD_PRELOAD": PROGRAMS / "libstall.so", "STALL_FILE": stall}
    with emitting.recording("calls 9 say ready read", env=env) as recorder:
        try:
            recorder.stdout.readline()
            emitting.wait_until(lambda: stall.stat().st_size)
            os.killpg(recorder.pid, signal.SIGINT)
            assert "does not answer" in recorder.communicate(timeout=20)[1]
        finally:
            stall.unlink()
    assert recorder.returncode == -signal.SIGINT
    emitting.wait_until(lambda: totals("run.gputap")["call_count"] == 9)


def is_asleep(pid):
    return Path(f"/proc/{pid}/stat").read_text().split()[2] == "S"
