"""The wrapper alone, on interposed calls of a mock CUDA runtime. The baseline is the bare mock."""

from collections.abc import Iterator

from bench.harness import (
    BUILD,
    GPUTAP,
    UNTRACED,
    Benchmark,
    Row,
    Sample,
    Unavailable,
    at_most,
    execute,
    record,
)

PROGRAM = BUILD / "bench/call_costs"
BATCHES, BATCH = 50, 5000


def benchmark(state: str, flags: list[str], limit: float) -> Benchmark:
    def untraced() -> Sample:
        return Sample(execute(PROGRAM, BATCHES, BATCH).figures)

    def traced() -> Sample:
        run = record(PROGRAM, BATCHES, BATCH, flags=flags)
        seen = run.count("api", "cudaGetDevice") + run.count("api", "cudaLaunchKernel")
        return Sample(run.figures, None if "--paused" in flags else seen / (2 * BATCHES * BATCH))

    calls = ("query", "launch")
    rows = [Row(f"Wrapper, {call} {state}", call, "ns", [at_most(limit)]) for call in calls]
    return Benchmark(state, {UNTRACED: untraced, GPUTAP: traced}, rows)


def benchmarks() -> Iterator[Benchmark]:
    if not PROGRAM.exists():
        raise Unavailable(f"{PROGRAM} was not built")
    yield benchmark("recorded", ["--trace", "api"], 35)
    yield benchmark("with arguments", ["--trace", "api,args"], 60)
    yield benchmark("while stopped", ["--paused"], 3)
