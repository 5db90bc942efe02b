"""What tracing costs apart from each operation: start, exit, memory, idle CPU and disk."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .harness import (
    BUILD,
    GPUTAP,
    UNTRACED,
    Benchmark,
    Row,
    Run,
    Sample,
    Unavailable,
    at_most,
    execute,
    peer,
    record,
)

NS_PER_MS = 1e6
# No CPU, as far as a run can tell: a twentieth of a percent of one core.
IDLE_US_A_SECOND = 500


@dataclass(frozen=True)
class Job:
    program: Path
    call: str
    env: Mapping[str, object]
    calls: int
    launches: int

    @property
    def command(self) -> list[object]:
        if not self.program.exists():
            raise Unavailable(f"{self.program} was not built")
        return [self.program, self.calls, self.launches]

    def share(self, calls: int, kernels: int) -> float:
        """The program launches one kernel more, to warm up."""
        return (min(calls, self.calls) + kernels) / (self.calls + self.launches + 1)


def figures(run: Run) -> dict[str, float]:
    printed = run.figures
    return {
        **printed,
        "start_ms": (printed["ready_ns"] - run.start_ns) / NS_PER_MS,
        "exit_ms": (run.end_ns - printed["done_ns"]) / NS_PER_MS,
    }


def untraced(job: Job) -> Sample:
    return Sample(figures(execute(*job.command, env=job.env)))


def traced(job: Job) -> Sample:
    run = record(*job.command, env=job.env)
    events = run.count("api") + run.count("kernels") + run.count("copies")
    captured = job.share(run.count("api", job.call), run.count("kernels"))
    return Sample({**figures(run), "bytes": run.trace_bytes / max(events, 1)}, captured)


def rocprofv3(job: Job) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--hip-trace", "--kernel-trace", "-f", "csv", "-d", folder, "-o", "run", "--"]
        run = execute(peer("bin/rocprofv3"), *flags, *job.command, env=job.env)
        api, kernels = (
            Path(folder, f"run_{name}_trace.csv").read_text() for name in ("hip_api", "kernel")
        )
    size = (len(api) + len(kernels)) / (api.count("\n") + kernels.count("\n"))
    captured = job.share(api.count(f'"{job.call}"'), kernels.count('"KERNEL_DISPATCH"'))
    return Sample({**figures(run), "bytes": size}, captured)


def benchmark(name: str, job: Job, rows: list[Row]) -> Benchmark:
    contenders = {UNTRACED: lambda: untraced(job), GPUTAP: lambda: traced(job)}
    if job.call.startswith("hip"):
        contenders["rocprofv3"] = lambda: rocprofv3(job)
    return Benchmark(name, contenders, rows)


def work_rows(work: str, published_exit_ms: Mapping[str, float]) -> list[Row]:
    return [
        Row(f"Exit after {work}", "exit_ms", "ms", [at_most(50)], published_exit_ms),
        Row(f"Memory in the program, {work}", "peak_mib", "MiB", [at_most(17)], {"rocprofv3": 285}),
        Row(f"Its growth in the second half, {work}", "growth_mib", "MiB", [at_most(1)]),
        Row(f"Disk, {work}", "bytes", "bytes/event", [at_most(3)], {"OTF2": 37}),
    ]


def rest_rows(runtime: str) -> list[Row]:
    return [
        Row(f"Start, {runtime}", "start_ms", "ms", [at_most(20)], {"rocprofv3": 400}),
        Row(f"Idle program, {runtime}", "idle_us", "µs/s", [at_most(IDLE_US_A_SECOND)]),
        Row(f"Idle collector, {runtime}", "collector_idle_us", "µs/s"),
    ]


def benchmarks() -> Iterator[Benchmark]:
    stand_in = {"LD_PRELOAD": BUILD / "tests/libfakekfd.so", "FAKEKFD_KERNEL_NS": 0}
    runtimes: dict[str, tuple[Path, str, Mapping[str, object]]] = {
        "HIP": (BUILD / "tests/amd-stand-in/rocm-6.3.3/hip_footprint", "hipGetDevice", stand_in),
        "OpenCL": (BUILD / "bench/opencl_footprint", "clGetPlatformInfo", {}),
    }
    for name, runtime in runtimes.items():
        rows = [*rest_rows(name), *work_rows(f"1M {name} calls", {"rocprofv3": 1100})]
        yield benchmark(f"{name}-calls", Job(*runtime, calls=1_000_000, launches=0), rows)
        rows = work_rows(f"100k {name} launches", {})
        yield benchmark(f"{name}-launches", Job(*runtime, calls=0, launches=100_000), rows)

    # HIP compiles for a second when it starts, and the spread of that exceeds what we add.
    workloads = BUILD / "tests/amd-stand-in"
    env = {**stand_in, "CODE_OBJECT": workloads / "kernels.hsaco"}
    job = Job(workloads / "rocm-6.3.3/hsa_footprint", "", env, calls=0, launches=0)
    yield benchmark("HSA-start", job, rest_rows("HSA")[:1])
