"""The speed and memory of `gputap report`, on synthetic launch-bound runs.

Every kernel in them follows a gap that has to be explained, which is the costliest case.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.harness import BUILD, GPUTAP, TOOL, Benchmark, Row, Sample, at_least, at_most, execute

MILLION = 1_000_000
KERNEL_NAMES = 50


def measure(path: Path, events: int) -> Sample:
    begin = time.monotonic()
    with subprocess.Popen([TOOL, "report", "--json", path], stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - begin
    report = json.loads(output)
    tables = ("kernels", "copies", "api", "ranges")
    counted = sum(row["calls"] for table in tables for row in report[table])
    figures = {
        "s": seconds,
        "ms": seconds * 1000,
        "rate": counted / (usage.ru_utime + usage.ru_stime) / MILLION,
        "mb": usage.ru_maxrss * 1024 / MILLION,
    }
    return Sample(figures, captured=min(counted / events, 1))


def report_on(folder: Path, files: int, events: int) -> Callable[[], Sample]:
    def contender() -> Sample:
        if not folder.exists():
            folder.mkdir()
            for rank in range(files):
                path = folder / f"{rank}.gputap"
                execute(BUILD / "tests/synthesize", path, events, KERNEL_NAMES, rank)
        return measure(folder, files * events)

    return contender


def benchmarks() -> Iterator[Benchmark]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield Benchmark(
            "small",
            {GPUTAP: report_on(folder / "small", 1, 10_000)},
            [Row("report, 10,000 events", "ms", "ms", [at_most(50)])],
        )
        yield Benchmark(
            "large",
            {GPUTAP: report_on(folder / "large", 1, 100 * MILLION)},
            [
                Row("report, rate on one core", "rate", "M events/s", [at_least(30)]),
                Row("report, 100M events: time", "s", "s", [at_most(10)]),
                Row("report, 100M events: memory", "mb", "MB", [at_most(500)]),
            ],
        )
        yield Benchmark(
            "ranks",
            {GPUTAP: report_on(folder / "ranks", 512, MILLION)},
            [
                Row("report, 512 ranks of 1M events: time", "s", "s", [at_most(20)]),
                Row("report, 512 ranks of 1M events: memory", "mb", "MB", [at_most(500)]),
            ],
        )
