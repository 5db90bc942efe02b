"""Runs tests/core/emit.c, a back end without a GPU, and reads what it left."""

import json
import os
import time
from pathlib import Path

import harness

EMIT = harness.PROGRAMS / "emit"


def command(steps):
    return [EMIT, *steps.split()]


def record(steps, **options):
    return harness.record(*command(steps), **options)


def recording(steps, *flags, **options):
    """A running `gputap record` that writes run.gputap."""
    return harness.started(
        harness.GPUTAP, "record", "-o", "run.gputap", *flags, "--", *command(steps), **options
    )


def proceed(process, answer):
    """Lets the program past a `read` step, and waits for what it says next."""
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == answer + "\n"


def totals(*traces):
    """The report, with the numbers of calls and kernels in it as call_count and kernel_count."""
    report = harness.report(*traces)
    report["call_count"] = sum(row["calls"] for row in report["api"])
    report["kernel_count"] = sum(row["calls"] for row in report["kernels"])
    return report


def synthesize(path, rows):
    harness.run(
        harness.PROGRAMS / "synthesize", path, input="".join(json.dumps(r) + "\n" for r in rows)
    )
    return Path(path)


def children(pid):
    """The children of a process, by their names."""
    pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in pids}


def collector_of(recorder):
    return wait_until(lambda: children(recorder.pid).get("gputap-collect"))


def session_of(pid):
    variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    return Path(os.fsdecode(dict(v.split(b"=", 1) for v in variables if v)[b"GPUTAP_SESSION"]))


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result
