"""The speed and memory of `gputap report`, on synthetic runs and on recorded ones.

Every kernel in them follows a gap that has to be explained, which is the costliest case.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.amd import DRIVER
from bench.harness import BUILD, GPUTAP, TOOL, Benchmark, Row, Sample, at_least, at_most, execute

MILLION = 1_000_000
KERNEL_NAMES = 50
FOUR_THREADS = BUILD / "tests/amd-stand-in/rocm-6.3.3/hip_threads"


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


def report_on_recording(trace: Path, ranks: int, gpus: int) -> Callable[[], Sample]:
    """A million launches on the stand-in, by ranks of four threads that run at the same time."""
    launch = f'ROCR_VISIBLE_DEVICES=$((r % {gpus})) RANK=$r "$0" {MILLION // 4 // ranks}'
    script = f"for r in $(seq 0 {ranks - 1}); do {launch} & done; wait"
    env = {"LD_PRELOAD": DRIVER, "FAKEKFD_KERNEL_NS": 1000, "FAKEKFD_GPUS": gpus}

    def contender() -> Sample:
        if not trace.exists():
            execute(TOOL, "record", "-o", trace, "sh", "-c", script, FOUR_THREADS, env=env)
        return measure(trace, 2 * MILLION)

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
        for case, ranks, gpus in [("threads", 1, 1), ("gpus", 4, 4), ("shared", 4, 1)]:
            title = f"report, recorded: {ranks} x 4 threads on {gpus} GPU{'s' * (gpus > 1)}"
            yield Benchmark(
                case,
                {GPUTAP: report_on_recording(folder / f"{case}.gputap", ranks, gpus)},
                [Row(title, "rate", "M events/s", [at_least(30)])],
            )
        yield Benchmark(
            "ranks",
            {GPUTAP: report_on(folder / "ranks", 512, MILLION)},
            [
                Row("report, 512 ranks of 1M events: time", "s", "s", [at_most(20)]),
                Row("report, 512 ranks of 1M events: memory", "mb", "MB", [at_most(500)]),
            ],
        )
