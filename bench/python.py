"""gputap.load, on synthetic traces."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.harness import BUILD, GPUTAP, Benchmark, Row, Sample, at_most, execute

EVENTS = 10_000_000
SCRIPT = """
import gputap, json, pandas, sys, time
begin = time.perf_counter()
t = gputap.load(sys.argv[1])
rows = len(t.calls) + len(t.kernels) + len(t.copies) + len(t.ranges)
print(json.dumps({"s": time.perf_counter() - begin, "rows": rows}))
"""


def load(folder: Path, names: int) -> Sample:
    trace = folder / f"{names}.gputap"
    if not trace.exists():
        execute(BUILD / "tests/synthesize", trace, EVENTS, names, 0)
    env = {"PYTHONPATH": BUILD / "lib/gputap/python"}
    figures = execute(sys.executable, "-c", SCRIPT, trace, env=env).figures
    return Sample(figures, captured=min(figures["rows"] / EVENTS, 1))


def benchmarks() -> Iterator[Benchmark]:
    with tempfile.TemporaryDirectory() as folder:
        for names in (50, 50_000):
            title = f"gputap.load, 10M events, {names:,} kernel names"
            contenders = {GPUTAP: partial(load, Path(folder), names)}
            yield Benchmark(title, {**contenders}, [Row(title, "s", "s", [at_most(2)])])
