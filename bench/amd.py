"""What tracing adds to HIP and HSA calls and to launches, on AMD's runtime over the stand-in."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .harness import (
    BUILD,
    GPUTAP,
    UNTRACED,
    Benchmark,
    Row,
    Sample,
    Target,
    Unavailable,
    at_most,
    execute,
    peer,
    record,
    share_of_peer,
    share_of_untraced,
)

DRIVER = BUILD / "tests/libfakekfd.so"
ADAPTER = BUILD / "lib/gputap/rocm/bin/rocprofv3"
PROGRAM = BUILD / "tests/amd-stand-in/rocm-6.3.3/hip_costs"
OLD_PROGRAM = BUILD / "tests/amd-stand-in/system/hip_costs"
CALLS = 300_000
LAUNCHES = 100_000
BACKLOG = 48_000
TWO_CLOCK_READS = Target(
    "two clock_gettime calls", lambda outcome: outcome.ours <= 2 * outcome.reference["clock_ns"]
)


@dataclass(frozen=True)
class Case:
    """A case of the program, and the operations that a whole trace of it has."""

    name: str
    count: int
    function: str
    calls: int
    kernels: int = 0
    kernel_ns: int = 0
    program: Path = field(default=PROGRAM)

    @property
    def command(self) -> list[object]:
        return [self.program, self.name, self.count]

    def environment(self, *preloads: Path) -> dict[str, object]:
        preload = ":".join(map(str, [*preloads, DRIVER]))
        return {"LD_PRELOAD": preload, "FAKEKFD_KERNEL_NS": self.kernel_ns}

    def share(self, calls: int, kernels: int) -> float:
        return (min(calls, self.calls) + min(kernels, self.kernels)) / (self.calls + self.kernels)

    def untraced(self) -> Sample:
        return Sample(execute(*self.command, env=self.environment()).figures)

    def traced(self, flags: Sequence[str]) -> Sample:
        run = record(*self.command, flags=flags, env=self.environment())
        if "--paused" in flags or "--kernel" in flags:
            return Sample(run.figures)
        counts = run.count("api", self.function), run.count("kernels", "bench_kernel")
        return Sample(run.figures, self.share(*counts))

    def adapted(self, form: str) -> Sample:
        """Through our rocprofv3, whose statistics say what it captured."""
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--hip-runtime-trace", "--kernel-trace", "--memory-copy-trace", "--stats"]
            tool = [ADAPTER, *flags, "-f", "csv", form, "-d", folder]
            run = execute(*tool, "--", *self.command, env=self.environment())
            text = "".join(path.read_text() for path in Path(folder).rglob("*_stats.csv"))
        counts = {name: int(calls) for name, calls in re.findall(r'(?m)^"(\w+)",(\d+)', text)}
        captured = self.share(counts.get(self.function, 0), counts.get("bench_kernel", 0))
        return Sample(run.figures, captured)

    def bare_intercept(self) -> Sample:
        tool = {"HSA_TOOLS_LIB": BUILD / "bench/libbare_intercept.so"}
        return Sample(execute(*self.command, env={**self.environment(), **tool}).figures)

    def roctracer(self) -> Sample:
        run = execute(*self.command, env=self.environment(peer("lib/libcount_roctracer.so")))
        counts = re.findall(r"peer: calls=(\d+) kernels=(\d+)", run.stderr)[0]
        return Sample(run.figures, self.share(*map(int, counts)))

    def rocprofv3(self) -> Sample:
        calls = "--hsa-core-trace" if self.name == "hsa" else "--hip-runtime-trace"
        with tempfile.TemporaryDirectory() as folder:
            tool = [peer("bin/rocprofv3"), calls, "--kernel-trace", "-f", "csv", "-d", folder]
            try:
                run = execute(*tool, "--", *self.command, env=self.environment())
            except RuntimeError as error:
                raise Unavailable(f"rocprofv3 failed: {error}") from error
            text = "".join(path.read_text() for path in Path(folder).rglob("*_trace.csv"))
        counts = text.count(f'"{self.function}"'), text.count('"bench_kernel"')
        return Sample(run.figures, self.share(*counts))


def benchmark(
    title: str,
    case: Case,
    targets: Sequence[Target],
    flags: Sequence[str] = (),
    published: Mapping[str, float] | None = None,
) -> Benchmark:
    """The peers that `published` names are run too, where they are installed."""
    contenders: dict[str, Callable[[], Sample]] = {
        UNTRACED: case.untraced,
        GPUTAP: lambda: case.traced(flags),
        **{name: getattr(case, name) for name in published or {}},
    }
    return Benchmark(title, contenders, [Row(title, "ns", "ns", targets, published or {})])


def through_adapter(title: str, case: Case, form: str, traced: str) -> Benchmark:
    contenders: dict[str, Callable[[], Sample]] = {
        UNTRACED: case.untraced,
        GPUTAP: lambda: case.adapted(form),
        "gputap record": lambda: case.traced(["--trace", traced]),
    }
    title = f"{title} through our rocprofv3, {form}"
    return Benchmark(title, contenders, [Row(title, "ns", "ns", [share_of_peer(1.1)])])


def benchmarks() -> Iterator[Benchmark]:
    if not PROGRAM.exists():
        raise Unavailable(f"{PROGRAM} was not built")
    call = Case("call", CALLS, "hipGetDevice", CALLS)
    threads = replace(call, name="threads", calls=2 * CALLS)
    hsa = replace(call, name="hsa", function="hsa_system_get_info")
    launch = Case("launch", LAUNCHES, "hipLaunchKernel", LAUNCHES, LAUNCHES)
    backlog = Case("backlog", BACKLOG, "hipLaunchKernel", BACKLOG, BACKLOG, kernel_ns=10_000)
    per_call = [at_most(35), TWO_CLOCK_READS, share_of_peer(0.5)]
    per_launch = [share_of_untraced(0.25), share_of_peer(0.5)]
    unmoved = [share_of_untraced(0.03)]

    yield benchmark("HIP call", call, per_call, (), {"roctracer": 93, "rocprofv3": 502})
    yield benchmark(
        "HIP call, 2 threads", threads, per_call, (), {"roctracer": 200, "rocprofv3": 1800}
    )
    yield benchmark("HIP call with arguments", call, [at_most(60)], ["--trace", "api,args"])
    yield benchmark("HIP call while stopped", call, [at_most(3)], ["--paused"])
    yield benchmark("HSA call", hsa, [at_most(35)], ["--trace", "driver"], {"rocprofv3": 397})
    yield benchmark("HIP launch", launch, per_launch, (), {"roctracer": 490, "rocprofv3": 4480})
    yield through_adapter("HIP call", call, "csv", "api,kernels,copies")
    yield through_adapter("HIP call", call, "rocpd", "api,args,kernels,copies")
    yield through_adapter("HIP launch", launch, "csv", "api,kernels,copies")
    yield benchmark("HIP launch behind a backlog", backlog, per_launch, (), {"roctracer": 1190})
    yield benchmark("HIP launch, ROCm 5", replace(launch, program=OLD_PROGRAM), per_launch[:1])
    for title, flags in (
        ("while stopped", ["--paused"]),
        ("deselected", ["--trace", "kernels", "--kernel", "other"]),
    ):
        idle = benchmark(f"HIP launch {title}", launch, unmoved, flags)
        floor = {"ROCr's bare intercept queue": launch.bare_intercept}
        yield replace(idle, contenders={**idle.contenders, **floor})
