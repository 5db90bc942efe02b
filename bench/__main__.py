"""Measures what tracing costs, beside the peers. Exits with 1 if a target is missed."""

import argparse
import contextlib
import importlib
import os
import pkgutil
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .harness.model import Result, Unavailable, judge, measure
from .harness.table import table

FOLDER = Path(__file__).resolve().parent
AREAS = [
    module.name
    for module in pkgutil.iter_modules([str(FOLDER)])
    if module.name not in ("harness", "__main__")
]


@contextlib.contextmanager
def on_its_own(name: str, failures: list[str]) -> Iterator[None]:
    """A benchmark that cannot run, or whose program fails, does not cost the others' results."""
    try:
        yield
    except Unavailable as reason:
        print(f"{name}: not run: {reason}", file=sys.stderr)
    except (RuntimeError, subprocess.TimeoutExpired) as error:
        print(f"{name}: {error}", file=sys.stderr)
        failures.append(name)


def run_area(area: str, only: str, rounds: int, failures: list[str]) -> Iterator[Result]:
    with on_its_own(area, failures):
        for benchmark in importlib.import_module(f"bench.{area}").benchmarks():
            name = f"{area}.{benchmark.name}"
            if not re.search(only, name):
                continue
            print(f"{name}: {rounds} rounds", file=sys.stderr)
            with on_its_own(name, failures):
                samples = measure(benchmark, rounds, random.Random(name))
                yield from (judge(row, samples) for row in benchmark.rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of {', '.join(AREAS)}")
    parser.add_argument("-k", default="", metavar="REGEX", help="only benchmarks that match")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.areas) - set(AREAS):
        parser.error(f"unknown area {', '.join(unknown)}; there are {', '.join(AREAS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    failures: list[str] = []
    # Peers leave their output in the current folder.
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        results = [
            result
            for area in options.areas or AREAS
            for result in run_area(area, options.k, options.rounds, failures)
        ]
    if not results:
        sys.exit("no benchmark ran")
    print(table(results))
    print(f"\nMedian (least to most) of {options.rounds} interleaved rounds; + is over untraced.")
    for name in failures:
        print(f"FAILED to run: {name}")
    return int(bool(failures) or any(result.missed for result in results))


sys.exit(main())
