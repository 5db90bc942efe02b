"""The recorder and the collector alone, driven by the tests' back end, and live control."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.harness import BUILD, GPUTAP, Benchmark, Row, Sample, at_least, at_most, execute, record

TOOL = BUILD / "bin/gputap"
EMIT = BUILD / "tests/emit"


def children(pid: int) -> dict[str, Path]:
    pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{p}/comm").read_text().strip(): Path(f"/proc/{p}") for p in pids}


def peak_mib(process: Path) -> float:
    status = dict(line.split(":") for line in (process / "status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def milliseconds(*command: object) -> float:
    begin = time.monotonic_ns()
    execute(*command)
    return (time.monotonic_ns() - begin) / 1e6


def report_with_peak(trace: Path) -> tuple[int, float]:
    """The operations in the trace, and the MiB that reporting on them took."""
    with subprocess.Popen([TOOL, "report", "--json", trace], stdout=subprocess.PIPE) as reader:
        assert reader.stdout
        report = json.load(reader.stdout)
        peak = os.wait4(reader.pid, 0)[2].ru_maxrss / 1024
    return sum(row["calls"] for row in report["api"] + report["kernels"]), peak


def collect(step: str, events: int) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "run.gputap"
        command = [TOOL, "record", "-o", trace, EMIT, step, events, "say", "done", "read"]
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(
            [*map(str, command)], stdin=pipe, stdout=pipe, stderr=quiet
        ) as recorder:
            assert recorder.stdout
            recorder.stdout.readline()
            figures = {
                f"{order}_ms": milliseconds(TOOL, order, recorder.pid)
                for order in ("stop", "start")
            }
            processes = children(recorder.pid)
            collector = processes["gputap-collect"]
            figures["rate"] = events * 1e3 / int((collector / "schedstat").read_text().split()[0])
            figures["collector_mib"] = peak_mib(collector)
            figures["program_mib"] = peak_mib(processes["emit"])
            recorder.communicate(b"\n")
        found, figures["report_mib"] = report_with_peak(trace)
        return Sample(figures, captured=found / events)


def seconds_for(events: int) -> tuple[float, float, float]:
    """To record and to report, and the share that was captured."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "run.gputap"
        recording = milliseconds(TOOL, "record", "-o", trace, EMIT, "calls", events)
        begin = time.monotonic()
        found, _ = report_with_peak(trace)
        return recording / 1e3, time.monotonic() - begin, found / events


def growth() -> Sample:
    few, many = seconds_for(10**7), seconds_for(10**8)
    ratios = {"record": many[0] / few[0], "report": many[1] / few[1]}
    return Sample(ratios, captured=min(few[2], many[2]))


def on_threads(threads: int) -> Sample:
    """Ten million calls in all. With more threads than cores, only processor time compares."""
    run = record(EMIT, "threads", threads, "time", 10**7 // threads)
    costs = [json.loads(line)["cpu_ns"] for line in run.stdout.splitlines()]
    return Sample({"ns": sum(costs) / threads}, captured=run.count("api") / (11 * 10**6))


def collecting(name: str, step: str, events: int, rows: list[Row]) -> Benchmark:
    return Benchmark(name, {GPUTAP: lambda: collect(step, events)}, rows)


def benchmarks() -> Iterator[Benchmark]:
    for size, events in (("10M", 10**7), ("1,000M", 10**9)):
        yield collecting(
            f"collect {size}",
            "calls",
            events,
            [
                Row(f"Collector, {size} calls", "rate", "M events/s", [at_least(30)]),
                Row(f"Collector's memory, {size} calls", "collector_mib", "MiB", [at_most(32)]),
                Row(f"Program's memory, {size} calls", "program_mib", "MiB", [at_most(17)]),
                Row(f"report's memory, {size} calls", "report_mib", "MiB", [at_most(64)]),
                Row(f"stop after {size} calls", "stop_ms", "ms", [at_most(50)]),
                Row(f"start after {size} calls", "start_ms", "ms", [at_most(50)]),
            ],
        )
    rows = [
        Row(f"{command}, 100M calls against 10M", command, "times", [at_most(10)])
        for command in ("record", "report")
    ]
    yield Benchmark("growth", {GPUTAP: growth}, rows)
    for threads in (1, 16):
        row = Row(f"Recording a call, {threads} at once", "ns", "ns", [at_most(35)])
        yield Benchmark(f"threads {threads}", {GPUTAP: partial(on_threads, threads)}, [row])
    yield collecting(
        "collect kernels",
        "kernels",
        2 * 10**6,
        [Row("Collector, kernels finished by other threads", "rate", "M kernels/s", [])],
    )
