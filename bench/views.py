"""The HTML page of a large trace, and what `gputap top` costs the program that it watches."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.harness import BUILD, GPUTAP, TOOL, Benchmark, Row, Sample, at_most, execute

MILLION = 1_000_000
BROWSER = Path(__file__).resolve().parents[1] / "tests/report/browser.js"
FRAME = "{const begin = performance.now(); timeline.draw(); performance.now() - begin}"


def page(folder: Path) -> Sample:
    trace, html = folder / "run.gputap", folder / "run.html"
    if not trace.exists():
        execute(BUILD / "tests/synthesize", trace, 100 * MILLION)
    export = execute(TOOL, "export", "-f", "html", "-o", html, trace)
    steps = json.dumps([FRAME]).encode()
    seen = json.loads(subprocess.check_output(["node", BROWSER, html], input=steps, cwd=folder))
    figures = {
        "s": (export.end_ns - export.start_ns) / 1e9,
        "mb": html.stat().st_size / MILLION,
        "open_ms": seen["open_ms"],
        "frame_ms": seen["values"][0],
    }
    return Sample(figures)


def call_ns(folder: Path, watched: bool) -> float:
    """The cost of a recorded call in a tight loop that lasts some seconds."""
    program = [str(BUILD / "tests/emit"), "say", "ready", "time", str(100 * MILLION)]
    trace = folder / f"{time.monotonic_ns()}.gputap"
    with subprocess.Popen(
        [TOOL, "record", "-o", trace, "--", *program],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as recorder:
        assert recorder.stdout
        recorder.stdout.readline()
        if watched:
            execute(TOOL, "top", recorder.pid)
        figures = json.loads(recorder.stdout.readline())
    trace.unlink()
    return float(figures["call_ns"])


def top(folder: Path) -> Sample:
    return Sample({"percent": 100 * call_ns(folder, True) / call_ns(folder, False)})


def benchmarks() -> Iterator[Benchmark]:
    with tempfile.TemporaryDirectory() as name:
        yield Benchmark(
            "page",
            {GPUTAP: lambda: page(Path(name))},
            [
                Row("HTML page, 100M events: export", "s", "s", []),
                Row("HTML page, 100M events: size", "mb", "MB", [at_most(10)]),
                Row("HTML page, 100M events: opening", "open_ms", "ms", [at_most(2000)]),
                Row("HTML page, 100M events: a frame", "frame_ms", "ms", [at_most(100)]),
            ],
        )
        yield Benchmark(
            "top",
            {GPUTAP: lambda: top(Path(name))},
            [Row("a call while top watches, against unwatched", "percent", "%", [at_most(105)])],
        )
