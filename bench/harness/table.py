"""Results as a Markdown table."""

from __future__ import annotations

from collections.abc import Sequence

from .model import GPUTAP, Cost, Result

HEADER = ["Benchmark", "Unit", "Untraced", "gputap", "Captured", "Peers", "Target", "Result"]


def number(value: float, added: bool = False) -> str:
    decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2
    return f"{value:{'+' if added else ''},.{decimals}f}"


def figure(cost: Cost, added: bool) -> str:
    return f"{number(cost.median, added)} ({number(cost.low)} to {number(cost.high)})"


def share(cost: Cost) -> str:
    """Rounded down, so that 100% means all."""
    return "-" if cost.captured is None else f"{int(cost.captured * 1000) / 10:g}%"


def cells(result: Result) -> list[str]:
    row, ours, added = result.row, result.costs[GPUTAP], result.untraced is not None
    peers = [
        f"{name} {figure(cost, added)}, captured {share(cost)}"
        for name, cost in result.costs.items()
        if name != GPUTAP
    ]
    peers += [
        f"{name} {number(value, added)}, published"
        for name, value in row.published.items()
        if name not in result.costs
    ]
    verdict = "met" if row.targets else "-"
    return [
        row.title,
        row.unit,
        "-" if result.untraced is None else number(result.untraced),
        figure(ours, added),
        share(ours),
        "; ".join(peers) or "-",
        "; ".join(target.text for target in row.targets) or "-",
        f"MISSED: {'; '.join(result.missed)}" if result.missed else verdict,
    ]


def table(results: Sequence[Result]) -> str:
    lines = [HEADER, *map(cells, results)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(
        f"| {' | '.join(cell.ljust(width) for cell, width in zip(line, widths))} |"
        for line in lines
    )
