"""Time and memory of each export format, beside rocprofv3's time from the end of main to exit."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .harness import (
    BUILD,
    GPUTAP,
    TOOL,
    Benchmark,
    Row,
    Sample,
    Unavailable,
    at_most,
    execute,
    peer,
)

NS_PER_S = 1e9
MEMORY_MB = 100
MILLION = 1_000_000
PROGRAM = BUILD / "tests/amd-stand-in/rocm-6.3.3/hip_footprint"
STAND_IN = {"LD_PRELOAD": BUILD / "tests/libfakekfd.so", "FAKEKFD_KERNEL_NS": 0}
# Our name, rocprofv3's, the target and rocprofv3's published seconds.
FORMATS = [
    ("csv", "csv", 0.15, 1.6),
    ("json", "json", 0.5, 2.8),
    ("rocpd", "rocpd", 1.5, 28),
    ("perfetto", "pftrace", 0.3, 45),
    ("otf2", "otf2", 0.4, 1.1),
]
# Calls and launches; a launch is a call and a kernel.
WORK = {"calls": (MILLION, 0), "launches": (0, MILLION // 2)}


def recorded(trace: Path, calls: int, launches: int) -> float:
    """Records the trace unless it is there, and returns the share of the work that it has."""
    if not trace.exists():
        execute(TOOL, "record", "-o", trace, "--", PROGRAM, calls, launches, env=STAND_IN)
    report = json.loads(execute(TOOL, "report", "--json", trace).stdout)
    events: int = sum(row["calls"] for table in ("api", "kernels") for row in report[table])
    return min(events / (calls + 2 * launches), 1)


def export(form: str, trace: Path, work: tuple[int, int], *flags: str) -> Sample:
    captured = recorded(trace, *work)
    with tempfile.TemporaryDirectory() as folder:
        command = [str(TOOL), "export", "-f", form, "-o", f"{folder}/out", *flags, str(trace)]
        start_ns = time.monotonic_ns()
        _, status, usage = os.wait4(os.posix_spawn(TOOL, command, os.environ), 0)
        seconds = (time.monotonic_ns() - start_ns) / NS_PER_S
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    # Linux counts this script's memory too, where that is more.
    return Sample({"s": seconds, "mb": usage.ru_maxrss * 1024 / MILLION}, captured)


def rocprofv3(form: str, work: tuple[int, int]) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--hip-runtime-trace", "--kernel-trace", "-f", form, "-d", folder, "-o", "run"]
        try:
            run = execute(peer("bin/rocprofv3"), *flags, "--", PROGRAM, *work, env=STAND_IN)
        except (RuntimeError, UnicodeDecodeError) as error:
            raise Unavailable(f"this rocprofv3 crashes on {form}") from error
        if sum(file.stat().st_size for file in Path(folder).rglob("*")) < MILLION:
            raise Unavailable(f"this rocprofv3 does not write {form}")
    return Sample({"s": (run.end_ns - run.figures["done_ns"]) / NS_PER_S})


def speed(
    folder: Path, name: str, form: str, theirs: str, target: float, known: float
) -> Benchmark:
    title, work = f"Export {form}, 1M events of {name}", WORK[name]
    return Benchmark(
        f"{form}-{name}",
        {
            GPUTAP: lambda: export(form, folder / f"{name}.gputap", work),
            "rocprofv3": lambda: rocprofv3(theirs, work),
        },
        [
            Row(title, "s", "s", [at_most(target)], {"rocprofv3": known}),
            Row(f"{title}, memory", "mb", "MB", [at_most(MEMORY_MB)]),
        ],
    )


def huge(folder: Path, form: str) -> Iterator[Benchmark]:
    trace, work = folder / "huge.gputap", (48 * MILLION, MILLION)
    yield Benchmark(
        f"{form}-huge",
        {GPUTAP: lambda: export(form, trace, work)},
        [Row(f"Export {form}, 50M events, memory", "mb", "MB", [at_most(MEMORY_MB)])],
    )
    yield Benchmark(
        f"{form}-window",
        {GPUTAP: lambda: export(form, trace, work, "--from", "1s", "--to", "1.001s")},
        [Row(f"Export {form}, 1 ms of 50M events", "s", "s", [at_most(0.05)])],
    )


def benchmarks() -> Iterator[Benchmark]:
    if not PROGRAM.exists():
        raise Unavailable(f"{PROGRAM} was not built")
    with tempfile.TemporaryDirectory() as folder:
        for row in FORMATS:
            for name in WORK:
                yield speed(Path(folder), name, *row)
        for form, *_ in FORMATS:
            yield from huge(Path(folder), form)
