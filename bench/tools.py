"""What a tool in the program costs, through gputap.h and libroctracer64, and reading from C."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from .amd import CALLS, DRIVER, LAUNCHES, PROGRAM, Case
from .footprint import figures
from .harness import (
    BUILD,
    GPUTAP,
    UNTRACED,
    Benchmark,
    Row,
    Run,
    Sample,
    Target,
    Unavailable,
    at_most,
    execute,
    peer,
    share_of_peer,
    share_of_untraced,
)

NATIVE = BUILD / "bench/libcounting_tool.so"
ROCTRACER = BUILD / "bench/libcounting_roctracer.so"
FOOTPRINT = PROGRAM.with_name("hip_footprint")
AMD = "roctracer"


@dataclass(frozen=True)
class Client:
    """A library that counts, and how it takes calls."""

    library: Path
    way: str
    on_amd: bool = False

    def run(self, *command: object) -> Run:
        first = f"{peer('lib/libroctracer64.so.4')}:" if self.on_amd else ""
        env = {"LD_PRELOAD": f"{first}{self.library}:{DRIVER}"}
        return execute(*command, env={**env, "COUNTING": self.way, "FAKEKFD_KERNEL_NS": 0})

    def cost(self, case: Case) -> Sample:
        found = self.run(*case.command).figures
        if self.way not in ("batches", "callback"):
            return Sample(found)
        return Sample(found, case.share(int(found["calls"]), int(found["kernels"])))

    def footprint(self) -> Sample:
        return Sample(figures(self.run(FOOTPRINT, 1_000_000, 20_000)))


def cost(
    title: str, case: Case, client: Client, targets: Sequence[Target], amd: float
) -> Benchmark:
    """`amd` is the published figure of AMD's library, or 0 to leave that out."""
    contenders: dict[str, Callable[[], Sample]] = {
        UNTRACED: case.untraced,
        GPUTAP: partial(client.cost, case),
    }
    if amd:
        contenders[AMD] = partial(Client(ROCTRACER, client.way, on_amd=True).cost, case)
    return Benchmark(
        title, contenders, [Row(title, "ns", "ns", targets, {AMD: amd} if amd else {})]
    )


def footprint(name: str, library: Path) -> Benchmark:
    stand_in = {"LD_PRELOAD": DRIVER, "FAKEKFD_KERNEL_NS": 0}
    contenders: dict[str, Callable[[], Sample]] = {
        UNTRACED: lambda: Sample(figures(execute(FOOTPRINT, 1_000_000, 20_000, env=stand_in))),
        GPUTAP: Client(library, "batches").footprint,
        AMD: Client(ROCTRACER, "batches", on_amd=True).footprint,
    }
    rows = [
        Row(f"Start, {name}", "start_ms", "ms", [at_most(20)]),
        Row(f"Memory, {name}", "peak_mib", "MiB", [at_most(16)]),
    ]
    return Benchmark(f"Footprint, {name}", contenders, rows)


def reading(case: Case, *order: str) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "run.gputap"
        recorder = [BUILD / "bin/gputap", "record", "-o", trace, "--"]
        execute(*recorder, *case.command, env=case.environment())
        return Sample(execute(BUILD / "bench/read_all", trace, *order).figures)


def benchmarks() -> Iterator[Benchmark]:
    if not PROGRAM.exists():
        raise Unavailable(f"{PROGRAM} was not built")
    call = Case("call", CALLS, "hipGetDevice", CALLS)
    launch = replace(call, name="launch", count=LAUNCHES, calls=LAUNCHES, kernels=LAUNCHES)
    per_call = [at_most(45), share_of_peer(0.5)]
    per_launch = [share_of_untraced(0.25), share_of_peer(0.5)]
    for name, library in (("gputap.h", NATIVE), ("libroctracer64", ROCTRACER)):
        for way in ("batches", "callback"):
            client = Client(library, way)
            yield cost(f"HIP call, {name}, {way}", call, client, per_call, 93)
            yield cost(f"HIP launch, {name}, {way}", launch, client, per_launch, 490)
        yield footprint(name, library)
    yield cost("HIP call that no tool selects", call, Client(NATIVE, "others"), [at_most(3)], 0)
    yield cost("HIP launch, libroctracer64 unused", launch, Client(ROCTRACER, "nothing"), [], 0)
    for title, order in (("Reading an event from C", ()), ("The same in order", ("ordered",))):
        yield Benchmark(title, {GPUTAP: partial(reading, launch, *order)}, [Row(title, "ns", "ns")])
