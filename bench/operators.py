"""What --torch adds to PyTorch on a real GPU, beside torch.profiler with operators."""

import importlib.util
import os
from collections.abc import Callable, Iterator

from .cuda import DECODE
from .harness import (
    GPUTAP,
    UNTRACED,
    Benchmark,
    Row,
    Sample,
    Unavailable,
    execute,
    record,
    share_of_peer,
)


def attributed() -> Sample:
    run = record(*DECODE, flags=["--torch"])
    work = run.count("kernels") + run.count("copies")
    named = sum(row["calls"] for row in run.report["operators"] if row["name"].startswith("aten::"))
    return Sample(run.figures, captured=named / work)


def benchmarks() -> Iterator[Benchmark]:
    if not os.path.exists("/dev/nvidiactl") or not importlib.util.find_spec("torch"):
        raise Unavailable("it needs an NVIDIA GPU and PyTorch")
    contenders: dict[str, Callable[[], Sample]] = {
        UNTRACED: lambda: Sample(execute(*DECODE).figures),
        GPUTAP: attributed,
        "torch.profiler": lambda: Sample(execute(*DECODE, "profile", "operators").figures),
    }
    rows = [Row("PyTorch decode step with operators", "step_us", "µs", [share_of_peer(0.5)])]
    yield Benchmark("decode", contenders, rows)
