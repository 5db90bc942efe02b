"""Fails the first allocation or system call, then the second, and so on until none is reached."""

import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

import emitting
import opencl
import stand_in
from harness import GPUTAP, GUEST, PROGRAMS, environment, events, report, run

STEPS = "calls 20 kernels 9 text 9 exit 7"
OPERATIONS = ("call", "kernel", "copy", "range", "memory")
# Each command recovers the abandoned recordings of its user, so a sweep needs a user of its own.
USER = 100000 + os.getpid()

once_and_for_good = pytest.mark.parametrize("stays", [None, 1], ids=["once", "stays"])


def strides(quick):
    """CI takes every few faults, and the full run each one."""
    return pytest.mark.parametrize("stride", [quick, pytest.param(1, marks=pytest.mark.full)])


def as_user(*command, **options):
    return run("unshare", f"--map-user={USER}", *command, timeout=60, **options)


def gputap(*arguments, **options):
    return as_user(GPUTAP, *arguments, **options)


def leftovers():
    return list(Path("/dev/shm").glob(f"gputap-{USER}-*"))


@pytest.fixture(autouse=True)
def tidy():
    yield
    for folder in leftovers():
        shutil.rmtree(folder, ignore_errors=True)


def faults(part, stride, stays, env=None):
    """The environment for each fault. A failed assertion shows which it was in the output."""
    marker = Path("fault").resolve()
    preloads = ":".join(
        filter(None, [str(PROGRAMS / "libinject.so"), str((env or {}).get("LD_PRELOAD", ""))])
    )
    for number in itertools.count(1, stride):
        marker.unlink(missing_ok=True)
        for trace in Path().glob("trace*.gputap"):
            trace.unlink()
        print("fault", number, end=" ")
        yield {
            **(env or {}),
            "LD_PRELOAD": preloads,
            "FAULT_IN": part,
            "FAULT_AT": number,
            "FAULT_FILE": marker,
            "FAULT_STAYS": stays,
        }
        if not marker.exists():
            assert number > 1, "no fault was injected"
            return
        print("was in", marker.read_text())


def count(rows):
    return sum(row["kind"] in OPERATIONS and not row["unfinished"] for row in rows)


def assert_honest(messages, operations, counts_all=True):
    """Whatever is missing from the trace is counted there, or the user was told that it stopped."""
    if leftovers():
        gputap("report", "trace.gputap", status=None)
    rows = events("trace.gputap")
    status, recorded = rows[-1], count(rows)
    assert recorded <= operations
    was_told = "not recorded" in messages or any(
        row["kind"] == "note" or (row["kind"] == "loss" and not row["count"]) for row in rows
    )
    if not was_told and not status["unclosed"]:
        assert not counts_all or recorded + status["unfinished"] + status["lost"] >= operations
        assert recorded == operations or not status["complete"]


@strides(31)
@once_and_for_good
@pytest.mark.parametrize("runtime", ["opencl", "hip"])
def test_faults_in_the_guest(runtime, stride, stays):
    command, env = {
        "opencl": (opencl.command("write 4096 alpha 3 finish calls 900"), opencl.environment()),
        "hip": ([stand_in.workload("hip_streams")], stand_in.driver()),
    }[runtime]
    recorder = ["record", "--trace", "kernels,copies,api", "--", *command]
    gputap(*recorder, env=env)
    operations = count(events("trace.gputap"))
    # With no memory at all a queue cannot be watched, and its packets cannot be counted.
    counts_all = not (stays and runtime == "hip")
    for faulty in faults("guest", stride, stays, env):
        assert_honest(gputap(*recorder, env=faulty).stderr, operations, counts_all)


@strides(19)
def test_faults_in_a_guest_without_launcher(stride):
    command = opencl.command("alpha 3 finish exit 7")
    env = opencl.environment({"LD_PRELOAD": GUEST, "GPUTAP_TRACE": "kernels"})
    for faulty in faults("guest", stride, None, env):
        # The guest's session is named after the user, so it is loaded only once that has changed.
        preload = f"LD_PRELOAD={environment(faulty)['LD_PRELOAD']}"
        unloaded = {**faulty, "LD_PRELOAD": None}
        messages = as_user("env", preload, *command, env=unloaded, status=7).stderr
        if Path("trace.gputap").exists():
            assert_honest(messages, 3)
        else:
            assert "not recorded" in messages


@strides(13)
@once_and_for_good
def test_faults_in_the_collector(stride, stays):
    for env in faults("gputap-collect", stride, stays):
        assert_honest(gputap("record", *emitting.command(STEPS), env=env, status=7).stderr, 30)


@strides(29)
@once_and_for_good
def test_faults_in_the_launcher(stride, stays):
    for env in faults("gputap", stride, stays):
        Path("trace.gputap").write_text("earlier")
        result = gputap("record", *emitting.command(f"say ran {STEPS}"), env=env, status=None)
        if result.stdout:
            assert result.returncode == 7
            assert_honest(result.stderr, 30)
        else:
            assert result.returncode > 0
            assert result.stderr.startswith("gputap: ")
        kept = [path for path in Path().glob("trace.gputap*") if path.read_bytes() == b"earlier"]
        assert len(kept) == 1
        kept[0].unlink()


@strides(53)
def test_faults_in_the_reader(stride):
    run(PROGRAMS / "synthesize", "whole.gputap", 300, 2)
    truth = report("whole.gputap")
    for env in faults("gputap", stride, None):
        result = gputap("report", "--json", "whole.gputap", env=env, status=None)
        if result.returncode:
            assert (result.returncode, result.stderr[:8]) == (1, "gputap: ")
        else:
            answer = json.loads(result.stdout)
            assert answer == truth or not answer["complete"]
