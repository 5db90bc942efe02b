"""What a rocprofiler-sdk tool that only counts costs, on gputap's library and on AMD's."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .amd import CALLS, DRIVER, LAUNCHES, PROGRAM, Case
from .footprint import Job, figures, untraced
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
    share_of_untraced,
)

CLIENT = BUILD / "bench/libcount_sdk.so"
AMD = "AMD's SDK"
LIBRARIES: dict[str, Callable[[], Path]] = {
    GPUTAP: lambda: BUILD / "lib/gputap/rocm/lib/librocprofiler-sdk.so.1",
    AMD: lambda: peer("lib/librocprofiler-sdk.so"),
}


def counting(work: Case | Job, library: Callable[[], Path], mode: str) -> Callable[[], Sample]:
    def sample() -> Sample:
        preload = f"{CLIENT}:{library()}:{DRIVER}"
        env = {"LD_PRELOAD": preload, "FAKEKFD_KERNEL_NS": 0, "COUNT_BY": mode}
        run = execute(*work.command, env=env)
        calls, kernels = map(int, re.findall(r"counted: calls=(\d+) kernels=(\d+)", run.stderr)[0])
        measured = figures(run) if isinstance(work, Job) else run.figures
        return Sample(measured, work.share(calls, kernels) if mode else None)

    return sample


def contenders(work: Case | Job, mode: str) -> dict[str, Callable[[], Sample]]:
    return {name: counting(work, library, mode) for name, library in LIBRARIES.items()}


def cost(
    title: str, case: Case, mode: str, targets: Sequence[Target], published: Mapping[str, float]
) -> Benchmark:
    title = f"SDK tool: {title}"
    row = Row(title, "ns", "ns", targets, published)
    return Benchmark(title, {UNTRACED: case.untraced, **contenders(case, mode)}, [row])


def benchmarks() -> Iterator[Benchmark]:
    if not PROGRAM.exists():
        raise Unavailable(f"{PROGRAM} was not built")
    call = Case("call", CALLS, "hipGetDevice", CALLS)
    threads = replace(call, name="threads", calls=2 * CALLS)
    launch = Case("launch", LAUNCHES, "hipLaunchKernel", LAUNCHES, LAUNCHES)
    yield cost("HIP call, buffered", call, "buffer", [at_most(45)], {AMD: 286})
    yield cost("HIP call, by callback", call, "callback", [at_most(45)], {AMD: 286})
    yield cost("HIP call, buffered, 2 threads", threads, "buffer", [], {})
    yield cost("HIP call while stopped", call, "", [at_most(3)], {})
    yield cost("HIP launch", launch, "buffer", [share_of_untraced(0.25)], {})

    stand_in = {"LD_PRELOAD": DRIVER, "FAKEKFD_KERNEL_NS": 0}
    job = Job(PROGRAM.with_name("hip_footprint"), "hipGetDevice", stand_in, 1_000_000, 0)
    yield Benchmark(
        "SDK tool: start and memory",
        {UNTRACED: lambda: untraced(job), **contenders(job, "buffer")},
        [
            Row("SDK tool: start", "start_ms", "ms", [at_most(20)], {AMD: 330}),
            Row("SDK tool: memory, 1M HIP calls", "peak_mib", "MiB", [at_most(16)], {AMD: 280}),
        ],
    )
