"""gputap top, in tmux and through a pipe, on running recordings."""

import contextlib
import json
import os
import shlex
import signal
from pathlib import Path

import pytest

import emitting
import opencl
from emitting import wait_until
from harness import GPUTAP, gputap, report, run, started


@contextlib.contextmanager
def terminal(*command, rows=30):
    """A tmux of this test's own. A shell says how the command ended and left the terminal."""

    def tmux(*words):
        return run("tmux", "-S", "tmux.socket", "-f", "/dev/null", *words).stdout

    script = f"""trap : INT; echo before; modes=$(stty -g); {shlex.join(map(str, command))}
        echo status $?; [ $modes = $(stty -g) ] && echo restored; read line"""
    tmux("new-session", "-d", "-x", 100, "-y", rows, "sh", "-c", script)
    try:
        yield tmux
    finally:
        tmux("kill-server")


def screen_with(tmux, *phrases):
    def look():
        screen = tmux("capture-pane", "-p")
        return all(phrase in screen for phrase in phrases) and screen

    return wait_until(look)


def views(process):
    """The views of a running `top --json`."""
    text = ""
    for line in process.stdout:
        text += line
        if line == "}\n":
            yield json.loads(text)
            text = ""


def view_where(stream, condition):
    return next(view for _, view in zip(range(600), stream) if condition(view))


def watching(recorder):
    return started(GPUTAP, "top", "--json", "-d", "100ms", recorder.pid)


@pytest.mark.parametrize(("key", "status"), [("q", 0), ("C-c", 130)])
def test_the_screen_shows_a_real_program_and_is_left_as_it_was(key, status):
    command = opencl.command("repeat -1 alpha 5 write 4096 finish sleep 20 end")
    record = [GPUTAP, "record", "-o", "a\033[2J.gputap", "--", *command]
    with started(*record, env=opencl.environment()) as recorder:
        wait_until(Path("a\033[2J.gputap").exists)
        with terminal(GPUTAP, "top", "-d", "200ms", recorder.pid) as tmux:
            screen = screen_with(tmux, "Busy", "Portable", "Copied/s", "running", "alpha")
            assert screen.startswith("a\\x1b[2J.gputap: capture is ")
            assert "nothing lost" in screen
            tmux("resize-window", "-x", 40, "-y", 8)
            screen_with(tmux, "capture is ", "Devices")
            tmux("resize-window", "-x", 100, "-y", 30)
            tmux("send-keys", key)
            assert "Devices" not in screen_with(tmux, "before", f"status {status}", "restored")
        recorder.terminate()
        recorder.wait()


def test_a_hung_worker_and_the_end_of_the_recording():
    with emitting.recording("calls 1 hang") as recorder:
        assert recorder.stdout.readline() == "hanging\n"
        with terminal(GPUTAP, "top", "-d", "200ms", recorder.pid) as tmux:
            screen_with(tmux, "Workers", " s in ")
            gputap("stop", recorder.pid)
            screen_with(tmux, "capture is stopped")
            recorder.terminate()
            screen_with(tmux, "the recording has ended", "status 0", "restored")


def test_rates_match_what_each_worker_did():
    with emitting.recording("fork calls 3600 kernels 900 say done read") as recorder:
        assert [recorder.stdout.readline() for _ in range(2)] == ["done\n"] * 2

        def whole_run():
            view = json.loads(gputap("top", "-n1", "-d1h", "--json", recorder.pid).stdout)
            return [kernel["calls"] for kernel in view["kernels"]] == [1800] and view

        view = wait_until(whole_run)
        recorder.communicate("\n\n")
    seconds = view["window_ns"] / 1e9
    assert view["kernels"][0]["name"] == "work(float*)"
    assert view["kernels"][0]["total_ns"] == report("run.gputap")["kernels"][0]["total_ns"]
    assert [(row["calls_per_s"], row["kernels_per_s"]) for row in view["processes"]] == [
        (pytest.approx(3600 / seconds, abs=1), pytest.approx(900 / seconds, abs=1))
    ] * 2


def test_a_quiet_worker_stays_when_the_trace_drops_its_start():
    script = '"$0" calls 1 say quiet sleep 99000 & exec "$0" repeat 100000 kernels 10 sleep 10'
    flags = ["-o", "run.gputap", "--keep-last", "1s"]
    with started(GPUTAP, "record", *flags, "--", "sh", "-c", script, emitting.EMIT) as recorder:
        assert recorder.stdout.readline() == "quiet\n"
        with watching(recorder) as top:
            stream = views(top)
            first = view_where(stream, lambda view: len(view["processes"]) == 2)
            view_where(stream, lambda _: len(report("run.gputap")["processes"]) == 1)
            now = json.loads(gputap("top", "-n1", "--json", recorder.pid).stdout)["elapsed_ns"]
            later = view_where(stream, lambda view: view["kernels"] and view["elapsed_ns"] > now)
        recorder.terminate()
        recorder.wait()
    assert {row["pid"] for row in later["processes"]} == {row["pid"] for row in first["processes"]}
    assert min(row["kernels_per_s"] for row in later["processes"]) == 0


def test_a_stuck_collector_and_its_losses_are_shown():
    with emitting.recording("calls 1 say ready read calls 100000 say done read") as recorder:
        assert recorder.stdout.readline() == "ready\n"
        collector = emitting.collector_of(recorder)
        with watching(recorder) as top:
            stream = views(top)
            view_where(stream, lambda view: view["processes"])
            os.kill(collector, signal.SIGSTOP)
            try:
                emitting.proceed(recorder, "done")
                view_where(stream, lambda view: view["capture"] == "stalled")
            finally:
                os.kill(collector, signal.SIGCONT)
            lost = view_where(stream, lambda view: view["lost"])["lost"]
        assert f"{lost:,} operations lost" in gputap("top", "-n1", recorder.pid).stdout
        recorder.communicate("\n")
    assert lost == 100001 - emitting.totals("run.gputap")["call_count"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "one process id"),
        ("12x", 2, "one process id"),
        ("-d 1ms 1", 2, "100ms to 1h"),
        ("-n 0 1", 2, "a number from 1"),
        ("2147483647", 1, "there is no process"),
        ("OWN", 1, "is not being recorded"),
    ],
)
def test_bad_input(arguments, status, message):
    words = arguments.replace("OWN", str(os.getpid())).split()
    assert message in gputap("top", *words, status=status).stderr
