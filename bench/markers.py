"""What tracing adds to a marker's push and pop."""

from collections.abc import Iterator

from .harness import BUILD, GPUTAP, UNTRACED, Benchmark, Row, Sample, at_most, execute, record

PAIRS = 1_000_000
APIS = {
    "sdk": ("ROCTx", {"rocprofv3": 352.0}),
    "roctx64": ("ROCTx (libroctx64)", {"rocprofv3": 352.0}),
    "nvtx": ("NVTX", {"nsys": 797.0}),
}


def push_and_pop(api: str) -> Iterator[Benchmark]:
    title, published = APIS[api]
    program = [BUILD / f"bench/markers_{api}", PAIRS]

    def untraced() -> Sample:
        return Sample(execute(*program).figures)

    def traced() -> Sample:
        run = record(*program)
        return Sample(run.figures, captured=run.count("ranges") / PAIRS)

    def paused() -> Sample:
        return Sample(record(*program, flags=["--paused"]).figures)

    def deselected() -> Sample:
        return Sample(record(*program, flags=["--trace", "kernels"]).figures)

    row = Row(f"{title} push and pop", "pair_ns", "ns", [at_most(40)], published=published)
    yield Benchmark(api, {UNTRACED: untraced, GPUTAP: traced}, [row])
    row = Row(f"{title} push and pop, stopped", "pair_ns", "ns", [])
    yield Benchmark(f"{api} stopped", {UNTRACED: untraced, GPUTAP: paused}, [row])
    row = Row(f"{title} push and pop, deselected", "pair_ns", "ns", [at_most(2 * 3)])
    yield Benchmark(f"{api} deselected", {UNTRACED: untraced, GPUTAP: deselected}, [row])


def benchmarks() -> Iterator[Benchmark]:
    for api in APIS:
        yield from push_and_pop(api)
