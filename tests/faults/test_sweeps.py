"""Fails the first allocation or system call, then the second, and so on until none is reached."""

import itertools
import json
from pathlib import Path

import pytest

import emitting
import opencl
import stand_in
from harness import PROGRAMS, events, gputap, report, run

STEPS = "calls 700 kernels 9 text 9 exit 7"
OPERATIONS = ("call", "kernel", "copy", "range", "memory")

# CI takes every few faults, and the full run each one.
each_depth = pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.full)])
once_and_for_good = pytest.mark.parametrize("stays", [None, 1], ids=["once", "stays"])


def faults(part, stride, stays, env=None):
    """The environment for each fault. A failed assertion shows which it was in the output."""
    marker = Path("fault").resolve()
    preloads = ":".join(
        filter(None, [str(PROGRAMS / "libinject.so"), str((env or {}).get("LD_PRELOAD", ""))])
    )
    for number in itertools.count(1, stride):
        marker.unlink(missing_ok=True)
        Path("trace.gputap").unlink(missing_ok=True)
        print("fault", number)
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


def assert_honest(messages, operations):
    """Whatever is missing from the trace is counted there, or the user was told that it stopped."""
    rows = events("trace.gputap")
    status, recorded = rows[-1], count(rows)
    assert recorded <= operations
    was_told = "not recorded" in messages or any(
        row["kind"] == "note" or (row["kind"] == "loss" and not row["count"]) for row in rows
    )
    if not was_told and not status["unclosed"]:
        assert recorded + status["unfinished"] + status["lost"] >= operations
        assert recorded == operations or not status["complete"]


@each_depth
@once_and_for_good
@pytest.mark.parametrize("runtime", ["opencl", "hip"])
def test_faults_in_the_guest(runtime, stride, stays):
    if runtime == "opencl":
        command, env = opencl.command("write 4096 alpha 3 finish calls 2000"), opencl.environment()
    else:
        command, env = (
            [stand_in.workload("hip_streams", "6.3.3")],
            stand_in.driver(Path("log").resolve()),
        )
    recorder = ["record", "--trace", "kernels,copies,api", "--", *command]
    gputap(*recorder, env=env)
    operations = count(events("trace.gputap"))
    for faulty in faults("guest", stride, stays, env):
        assert_honest(gputap(*recorder, env=faulty).stderr, operations)


@each_depth
@once_and_for_good
def test_faults_in_the_collector(stride, stays):
    for env in faults("gputap-collect", stride, stays):
        assert_honest(gputap("record", *emitting.command(STEPS), env=env, status=7).stderr, 710)


@each_depth
@once_and_for_good
def test_faults_in_the_launcher(stride, stays):
    for env in faults("gputap", stride, stays):
        Path("trace.gputap").write_text("earlier")
        result = gputap("record", *emitting.command(f"say ran {STEPS}"), env=env, status=None)
        if result.stdout:
            assert result.returncode == 7
            assert_honest(result.stderr, 710)
        else:
            assert result.returncode > 0
            assert result.stderr.startswith("gputap: ")
        kept = [path for path in Path().glob("trace.gputap*") if path.read_bytes() == b"earlier"]
        assert len(kept) == 1
        kept[0].unlink()


@each_depth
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
