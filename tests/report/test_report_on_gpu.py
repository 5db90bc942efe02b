"""Findings, steps and diff on a real GPU, with faults planted by tests/cuda/work.c."""

import itertools
import json
from collections import Counter

import pytest
from traces import MS, by_name

from harness import PROGRAMS, gputap, record, report

pytestmark = pytest.mark.gpu("nvidia")


def after_warm_up(steps):
    words = f"spin:1:10 launch:10 allocate sync profile:1 {steps} sync".split()
    return record(PROGRAMS / "cuda-gpu/static", *words, flags=["--paused"]).trace


def findings(steps):
    return by_name(report(after_warm_up(steps))["findings"], "total_ns")


def test_a_sleep_and_a_single_block_are_found_with_their_sizes():
    assert findings("spin:20:10000 sync rest:300 spin:1:10") == {
        "host-bound": pytest.approx(300 * MS, rel=0.05),
        "small grids": pytest.approx(200 * MS, rel=0.05),
    }


def test_a_pause_is_no_finding():
    assert "host-bound" not in findings("spin:20:1000 sync profile:0 rest:300 profile:1 spin:1:10")


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        ("launch:1 query:500 " * 3000, "launch-bound"),
        ("rounds:10000:1", "synchronisation"),
        ("launch:1 allocate " * 100, "allocation"),
    ],
    ids=["launch-bound", "synchronisation", "allocation"],
)
def test_a_habit_comes_first(steps, name):
    assert next(iter(findings(steps))) == name


def test_replays_are_steps():
    steps = report(after_warm_up("capture:3:2000 replay:100"))["steps"]
    assert (steps["count"], steps["median_ns"]) == (100, pytest.approx(2 * MS, rel=0.05))


def test_diff_finds_10_percent_and_passes_an_equal_run():
    before, same, slower = (after_warm_up(f"spin:100:{us}") for us in (1000, 1000, 1100))
    gputap("diff", "--fail-above", "0%", before, same)
    assert "spin" in gputap("diff", "--fail-above", "5%", before, slower, status=1).stderr


def test_at_most_one_false_alarm_in_100_pairs_of_real_runs():
    traces = [after_warm_up("spin:100:100 launch:2000 other:2000 copy") for _ in range(15)]
    alarms = Counter()
    for pair in list(itertools.combinations(traces, 2))[:100]:
        run = gputap("diff", "--json", "--fail-above=0%", *pair, status=None)
        alarms["gate"] += run.returncode != 0
        for name, section in json.loads(run.stdout).items():
            rows = section.get("rows", []) if isinstance(section, dict) else []
            alarms[name] += any(row["significant"] for row in rows)
    print(+alarms, gputap("diff", *traces[:2]).stdout)
    assert alarms["gate"] <= 1 and alarms["kernels"] <= 1
