"""CUDA on a real GPU, beside nsys and torch.profiler."""

import functools
import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from .footprint import figures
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
    record,
    share_of_peer,
    share_of_untraced,
)

LAUNCHES, CALLS, REPLAYS, NODES = 50_000, 500_000, 500, 100
STEPS, WARM_UP_STEPS = 150, 30
DECODE = [sys.executable, Path(__file__).parent / "cuda/decode.py", STEPS]


def nsys(*command: object) -> Run:
    """What it captures is not checked."""
    if not shutil.which("nsys"):
        raise Unavailable("nsys is not on the PATH")
    flags = ["--trace=cuda,nvtx", "--cuda-graph-trace=node", "--sample=none", "--cpuctxsw=none"]
    with tempfile.TemporaryDirectory() as folder:
        return execute("nsys", "profile", *flags, "-o", Path(folder, "run"), *command)


def micro(runtime: str) -> list[object]:
    program = BUILD / f"bench/cuda_micro_{runtime}"
    if not program.exists():
        raise Unavailable(f"{program} was not built: it needs nvcc")
    return [program, LAUNCHES, CALLS, REPLAYS]


def traced_micro(runtime: str) -> Sample:
    run = record(*micro(runtime))
    wanted = 1 + LAUNCHES + REPLAYS * NODES + CALLS
    captured = (run.count("kernels") + run.count("api", "cudaGetDevice")) / wanted
    size = run.trace_bytes / (run.count("kernels") + run.count("api"))
    return Sample({**figures(run), "bytes": size}, captured)


def micro_benchmark(runtime: str) -> Benchmark:
    floor = [share_of_peer(1)]
    call = [at_most(35)] if runtime == "shared" else floor
    rows = [
        Row(f"CUDA call, {runtime} runtime", "call_ns", "ns", call, {"nsys": 223}),
        Row(f"CUDA launch, {runtime} runtime", "launch_ns", "ns", floor, {"nsys": 1160}),
    ]
    if runtime == "shared":
        rows += [
            Row("CUDA graph node", "node_ns", "ns", floor, {"nsys": 355}),
            Row("Start, CUDA, with CUPTI's own", "start_ms", "ms"),
            Row("Exit, CUDA", "exit_ms", "ms", [at_most(50)], {"nsys": 5260}),
            Row("Memory in the program, with CUPTI's own", "peak_mib", "MiB"),
            Row("Disk, CUDA loops", "bytes", "bytes/event", [at_most(3)], {"OTF2": 37}),
        ]
    contenders: dict[str, Callable[[], Sample]] = {
        UNTRACED: lambda: Sample(figures(execute(*micro(runtime)))),
        GPUTAP: lambda: traced_micro(runtime),
        "nsys": lambda: Sample(figures(nsys(*micro(runtime)))),
    }
    return Benchmark(f"micro-{runtime}", contenders, rows)


def stopped_benchmark() -> Benchmark:
    contenders = {
        UNTRACED: lambda: Sample(execute(*micro("shared")).figures),
        GPUTAP: lambda: Sample(record(*micro("shared"), flags=["--paused"]).figures),
    }
    rows = [
        Row("CUDA call while stopped", "call_ns", "ns", [at_most(3)]),
        Row("CUDA launch while stopped", "launch_ns", "ns", [share_of_untraced(0.03)]),
        Row("CUDA graph node while stopped", "node_ns", "ns", [share_of_untraced(0.03)]),
    ]
    return Benchmark("stopped", contenders, rows)


@functools.cache
def operations_a_step() -> float:
    """As torch.profiler counts them."""
    return execute(*DECODE[:-1], 2, "profile").figures["operations_a_step"]


def traced_decode() -> Sample:
    run = record(*DECODE)
    steps = STEPS + WARM_UP_STEPS
    # Setting the model up runs other kernels, and those fewer times than there are steps.
    work = [row["calls"] for row in (*run.report["kernels"], *run.report["copies"])]
    captured = sum(calls // steps for calls in work) / operations_a_step()
    size = run.trace_bytes / (sum(work) + run.count("api"))
    return Sample({**run.figures, "bytes": size}, captured)


def decode_benchmark() -> Benchmark:
    contenders: dict[str, Callable[[], Sample]] = {
        UNTRACED: lambda: Sample(execute(*DECODE).figures),
        GPUTAP: traced_decode,
        "nsys": lambda: Sample(nsys(*DECODE).figures),
        "torch.profiler": lambda: Sample(execute(*DECODE, "profile").figures),
    }
    rows = [
        Row("PyTorch decode step", "step_us", "µs", [share_of_peer(0.4)]),
        Row("PyTorch decode step, mean", "mean_us", "µs"),
        Row("Disk, PyTorch", "bytes", "bytes/event", [at_most(8)], {"OTF2": 37}),
    ]
    return Benchmark("decode", contenders, rows)


def benchmarks() -> Iterator[Benchmark]:
    if not os.path.exists("/dev/nvidiactl"):
        raise Unavailable("it needs an NVIDIA GPU")
    yield micro_benchmark("shared")
    yield micro_benchmark("static")
    yield stopped_benchmark()
    if importlib.util.find_spec("torch"):
        yield decode_benchmark()
