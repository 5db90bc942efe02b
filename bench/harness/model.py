"""Benchmarks, and how their rounds become figures."""

from __future__ import annotations

import random
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

UNTRACED = "untraced"
GPUTAP = "gputap"


class Unavailable(Exception):
    """Raised by an area or a contender that cannot run on this machine, with the reason."""


@dataclass(frozen=True)
class Sample:
    """One run of one contender. `captured` is the share of the work that it recorded, 0 to 1."""

    figures: Mapping[str, float]
    captured: float | None = None


@dataclass(frozen=True)
class Cost:
    """A figure over all rounds: its median and range, and the least share captured."""

    median: float
    low: float
    high: float
    captured: float | None


@dataclass(frozen=True)
class Outcome:
    """What a target judges. `reference` has the medians of all figures of the untraced runs."""

    ours: float
    untraced: float
    peers: Mapping[str, float]
    reference: Mapping[str, float]


@dataclass(frozen=True)
class Target:
    text: str
    holds: Callable[[Outcome], bool]


@dataclass(frozen=True)
class Row:
    """One line of the table. Where there is an untraced figure, the others show what they add to
    it. `published` stands in for the peers that did not run."""

    title: str
    figure: str
    unit: str
    targets: Sequence[Target] = ()
    published: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Benchmark:
    """Contenders are named UNTRACED, GPUTAP, or after a peer."""

    name: str
    contenders: Mapping[str, Callable[[], Sample]]
    rows: Sequence[Row]


@dataclass(frozen=True)
class Result:
    row: Row
    untraced: float | None
    costs: Mapping[str, Cost]
    missed: Sequence[str]


Samples = Mapping[str, Sequence[Sample]]


def measure(benchmark: Benchmark, rounds: int, order: random.Random) -> Samples:
    """Runs each contender once a round, in shuffled order, so that drift hits all alike."""
    samples: dict[str, list[Sample]] = {name: [] for name in benchmark.contenders}
    for _ in range(rounds):
        for name in order.sample(list(samples), len(samples)):
            try:
                samples[name].append(benchmark.contenders[name]())
            except Unavailable:
                if name in (UNTRACED, GPUTAP):
                    raise
                del samples[name]
    return samples


def medians(samples: Sequence[Sample]) -> dict[str, float]:
    names = samples[0].figures if samples else ()
    return {name: statistics.median(s.figures[name] for s in samples) for name in names}


def cost(samples: Sequence[Sample], figure: str, untraced: float) -> Cost:
    values = [sample.figures[figure] - untraced for sample in samples]
    shares = [sample.captured for sample in samples if sample.captured is not None]
    return Cost(statistics.median(values), min(values), max(values), min(shares, default=None))


def judge(row: Row, samples: Samples) -> Result:
    reference = medians(samples.get(UNTRACED, ()))
    untraced = reference.get(row.figure)
    costs = {
        name: cost(runs, row.figure, untraced or 0)
        for name, runs in samples.items()
        if name == GPUTAP or (name != UNTRACED and row.figure in runs[0].figures)
    }
    ours = costs[GPUTAP]
    peers = {name: each.median for name, each in costs.items() if name != GPUTAP}
    outcome = Outcome(ours.median, untraced or 0, peers or row.published, reference)
    missed = [target.text for target in row.targets if not target.holds(outcome)]
    if ours.captured is not None and ours.captured < 1:
        missed.append("all work captured")
    return Result(row, untraced, costs, missed)
