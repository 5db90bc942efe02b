import random

from bench.harness import (
    GPUTAP,
    UNTRACED,
    Benchmark,
    Row,
    Sample,
    at_most,
    peer,
    share_of_peer,
    share_of_untraced,
)
from bench.harness.model import judge, measure
from bench.harness.table import cells

ROW = Row("call", "ns", "ns", [at_most(35), share_of_peer(0.5)], published={"old": 93})


def samples(*values, captured=None):
    return [Sample({"ns": value}, captured) for value in values]


def test_costs_are_medians_over_untraced_and_published_figures_stand_in():
    runs = {UNTRACED: samples(20, 22, 90), GPUTAP: samples(50, 52, 400, captured=1)}
    line = cells(judge(ROW, runs))
    assert line[2:6] == ["22.0", "+30.0 (28.0 to 378)", "100%", "old +93.0, published"]
    assert line[-1] == "met"


def test_a_peer_that_ran_replaces_the_published_figure():
    runs = {UNTRACED: samples(20), GPUTAP: samples(50), "old": samples(60)}
    assert judge(ROW, runs).missed == ["at most 0.5 of the best peer"]


def test_lost_work_misses_however_cheap():
    row = Row("launch", "ns", "ns", [share_of_untraced(0.25)])
    result = judge(row, {UNTRACED: samples(100), GPUTAP: samples(101, captured=0.99999)})
    assert result.missed == ["all work captured"]
    assert cells(result)[4] == "99.9%"


def test_rounds_interleave_and_a_missing_peer_is_left_out():
    order = []
    contenders = {name: lambda name=name: order.append(name) for name in (UNTRACED, GPUTAP)}
    benchmark = Benchmark("b", {**contenders, "absent": lambda: peer("no such file")}, [])
    assert set(measure(benchmark, 20, random.Random(1))) == set(contenders)
    assert len(order) == 40
    assert set(zip(order[::2], order[1::2])) == {(UNTRACED, GPUTAP), (GPUTAP, UNTRACED)}
