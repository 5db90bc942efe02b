"""When gputap itself is in trouble, the program finishes and every operation is accounted for."""

import os
import resource
import signal
import time
from pathlib import Path

import pytest

import emitting
from emitting import collector_of, proceed, totals
from harness import ASAN_OPTIONS, GPUTAP, events, gputap, run


def assert_accounted(report, operations):
    assert report["call_count"] + report["kernel_count"] + report["lost"] == operations
    assert report["complete"] == (report["lost"] == 0)


def test_a_stopped_collector_makes_the_program_drop_and_count():
    with emitting.recording(
        "calls 1 say ready read calls 500000 kernels 912 say done read exit 7"
    ) as recorder:
        recorder.stdout.readline()
        collector = collector_of(recorder)
        os.kill(collector, signal.SIGSTOP)
        proceed(recorder, "done")
        _, messages = recorder.communicate("\n")
    assert recorder.returncode == 7
    report = totals("run.gputap")
    assert report["lost"] > 400000
    assert_accounted(report, 500913)
    assert f"{report['lost']:,}" in messages


@pytest.mark.full
def test_a_job_that_is_suspended_whole_loses_nothing():
    with emitting.recording("calls 1 say ready read say begun calls 500000") as recorder:
        recorder.stdout.readline()
        collector, program = collector_of(recorder), emitting.children(recorder.pid)["emit"]
        os.kill(collector, signal.SIGSTOP)
        proceed(recorder, "begun")
        for pid, number, pause in [
            (program, 0, 0.2),
            (program, signal.SIGSTOP, 2.5),
            (program, signal.SIGCONT, 0.2),
            (collector, signal.SIGCONT, 0),
        ]:
            os.kill(pid, number)
            time.sleep(pause)
        recorder.communicate()
    report = totals("run.gputap")
    assert (report["call_count"], report["complete"]) == (500001, True)


def test_a_killed_collector_is_replaced():
    with emitting.recording(
        "kernels 700 say ready read calls 2000000 kernels 300 exit 7"
    ) as recorder:
        recorder.stdout.readline()
        os.kill(collector_of(recorder), signal.SIGKILL)
        recorder.communicate("\n")
    assert recorder.returncode == 7
    report = totals("run.gputap")
    assert report["call_count"] == 2000000
    assert [kernel["name"] for kernel in report["kernels"]] == ["work(float*)"]
    assert_accounted(report, 2001000)


def test_a_killed_recorder_leaves_program_and_trace_whole():
    with emitting.recording("calls 5 say ready read calls 300000 say done") as recorder:
        recorder.stdout.readline()
        collector_of(recorder)
        recorder.kill()
        proceed(recorder, "done")
    emitting.wait_until(lambda: totals("run.gputap")["complete"])
    assert totals("run.gputap")["call_count"] == 300005


def test_rings_are_recovered_after_everything_was_killed():
    with emitting.recording("kernels 300 say ready read kernels 200 say done read") as recorder:
        recorder.stdout.readline()
        session = emitting.session_of(emitting.children(recorder.pid)["emit"])
        collector, program = collector_of(recorder), emitting.children(recorder.pid)["emit"]
        gputap("status", recorder.pid)
        os.kill(collector, signal.SIGSTOP)
        proceed(recorder, "done")
        assert len(events("run.gputap", "kernel")) == 300
        for pid in (recorder.pid, collector, program):
            os.kill(pid, signal.SIGKILL)
        recorder.communicate()
    emitting.wait_until(lambda: totals("run.gputap") and not session.exists())
    report = totals("run.gputap")
    assert [(k["name"], k["calls"]) for k in report["kernels"]] == [("work(float*)", 500)]
    assert not report["complete"]


def in_own_mounts(mount, *command):
    """Records with a small file system in place, and copies the trace out of it."""
    script = f'{mount} && "$@"; status=$?; cp disk/run.gputap .; exit $status'
    Path("disk").mkdir()
    recorder = [
        GPUTAP,
        "record",
        "-o",
        "disk/run.gputap",
        "sh",
        "-c",
        '"$@"; exit 7',
        "sh",
        *command,
    ]
    return run(
        "unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *recorder, status=7
    )


def test_a_full_disk():
    steps = emitting.command("calls 3000000 kernels 5000")
    messages = in_own_mounts("mount -t tmpfs -o size=200k none disk", *steps).stderr
    assert "No space left on device" in " ".join(messages.split())
    report = totals("run.gputap")
    assert 0 < report["lost"] < 3005000
    assert_accounted(report, 3005000)


@pytest.mark.parametrize("size", ["64m", "8m", "4k"])
def test_a_small_shared_memory_loses_nothing(size):
    steps = emitting.command("threads 80 calls 30000 sleep 100")
    in_own_mounts(f"mount -t tmpfs -o size={size} none /dev/shm", *steps)
    report = totals("run.gputap")
    assert (report["call_count"], report["complete"]) == (2400000, True)


def test_shared_memory_that_fills_up_during_the_run():
    script = f"cat /dev/zero > /dev/shm/hog; {emitting.EMIT} calls 1000 kernels 12"
    in_own_mounts("mount -t tmpfs -o size=8m none /dev/shm", "sh", "-c", script)
    assert_accounted(totals("run.gputap"), 1012)


def test_a_program_with_no_descriptor_left():
    trace = emitting.record("calls 10 exhaust threads 1 calls 20").trace
    report = totals(trace)
    assert report["lost"] == 20
    assert_accounted(report, 30)


def test_a_limit_on_file_sizes_kills_nobody():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200 << 10, 200 << 10))

    report = totals(emitting.record("calls 2000000", preexec_fn=limit).trace)
    assert report["lost"]
    assert_accounted(report, 2000000)


@pytest.mark.parametrize("seed", range(6))
def test_a_program_that_scribbles_on_its_ring_spoils_nothing_else(seed):
    program = " ".join(map(str, emitting.command(f"calls 50 kernels 20 scribble {seed} calls 50")))
    script = f"{program}; {emitting.EMIT} calls 777"
    gputap("record", "sh", "-c", script)
    rows = events("trace.gputap")
    last = max(row["id"] for row in rows if row["kind"] == "process")
    assert sum(row["kind"] == "call" and row["process"] == last for row in rows) == 777
    assert (rows[-1]["unclosed"], rows[-1]["damaged"]) == (0, 0)
    assert totals("trace.gputap")["processes"]


@pytest.mark.parametrize("forged_id", [1, 8195, 2**32 - 1])
def test_a_forged_id_takes_no_name_from_another_process(forged_id):
    first = f"{emitting.EMIT} forge {forged_id}; sleep 0.3"
    gputap("record", "sh", "-c", f"{first}; {emitting.EMIT} name 1 kernels 3 calls 4")
    report = totals("trace.gputap")
    assert [(row["name"], row["calls"]) for row in report["kernels"]] == [("work(float*)", 3)]
    assert report["api"][0]["name"] == totals(emitting.record("calls 1").trace)["api"][0]["name"]
    assert not report["complete"]


def resident_mib(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) >> 10


@pytest.mark.parametrize(("step", "most_mib"), [("leak", 64), ("name", 128)])
def test_endless_ranges_and_names_do_not_grow_the_collector(step, most_mib):
    rounds, batch = 3, f"{step} 131072 " * 1000
    steps = f"{batch} say done read " * rounds + "kernels 5"
    # The sanitizer would keep what is freed.
    env = {"ASAN_OPTIONS": ":".join([*ASAN_OPTIONS, "quarantine_size_mb=0"])}
    with emitting.recording(steps, env=env) as recorder:
        recorder.stdout.readline()
        before = resident_mib(collector_of(recorder))
        for _ in range(rounds - 1):
            proceed(recorder, "done")
        assert resident_mib(collector_of(recorder)) < before + most_mib / 2
        recorder.communicate("\n")
    report = totals("run.gputap")
    assert [(row["name"], row["calls"]) for row in report["kernels"]] == [("work(float*)", 5)]
    assert report["lost"] == (3000 - 512 if step == "leak" else 0)
