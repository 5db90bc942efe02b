"""record --counters on AMD's runtimes, against what the stand-in's GPU counts."""

import itertools
import json
import random
from pathlib import Path

import pytest

import stand_in
from counting import GRBM, MOCK, SQ, TA, TCC, count, l2_total, truth, waves_of
from harness import events, gputap, record, report

REPLAY = ["--replay", "application"]
TWO_PASSES = "SQ_WAVES,FETCH_SIZE,WRITE_SIZE,L2CacheHit"


def values(trace, kernel="raw_kernel"):
    (row,) = [row for row in report(trace)["counters"] if row["name"] == kernel]
    return {value["name"]: value for value in row["values"]}


def spread(value):
    return value["measured"], value["min"], value["mean"], value["max"]


def define(**expressions):
    counters = {n: {"architectures": {"gfx90a": {"expression": e}}} for n, e in expressions.items()}
    Path("mine.yaml").write_text(json.dumps(counters))
    return ["--definitions", "mine.yaml"]


@stand_in.each_rocm
def test_kernels_of_four_queues_are_counted_one_at_a_time(rocm):
    flags, settings = ["--counters", "waves"], {"kernel_ns": 200_000}
    result = stand_in.record("hip_threads", 20, rocm=rocm, flags=flags, env=MOCK, settings=settings)
    ran = sorted(result.dispatches, key=lambda row: row["start"])
    assert all(a["end"] <= b["start"] for a, b in itertools.pairwise(ran))
    assert spread(values(result.trace, "per_thread")["waves"]) == (80, 1, 2.5, 4)
    found = report(result.trace)
    assert found["complete"] and found["serialized_kernels"] == len(ran)
    total = sum(row["calls"] * row["values"][0]["mean"] for row in found["counters"])
    assert total == pytest.approx(sum(map(waves_of, ran)))
    text = gputap("report", result.trace).stdout
    assert "serialised" in text and "Counters of per_thread, in 80 calls on gfx90a" in text


@stand_in.each_rocm
def test_a_full_queue_and_a_kernel_that_waits_for_a_later_one(rocm):
    result = count("sq_waves", "w", "f", rocm=rocm, env={"AQLPROFILE_READ_API": 0})
    assert spread(values(result.trace)["SQ_WAVES"]) == (201, 1, (3 + 20100) / 201, 200)
    assert spread(values(result.trace, "other_kernel")["SQ_WAVES"]) == (1, 4, 4, 4)


def test_values_keep_their_dimensions():
    found = values(count("SQ_WAVES,TCC_HIT,TA_TA_BUSY,GRBM_COUNT,VmemLatency,LdsLatency", 11).trace)
    assert list(found)[:2] == ["SQ_WAVES", "TCC_HIT"]
    assert found["SQ_WAVES"]["means"] == [2, 2, 2, 1, 1, 1, 1, 1]
    assert found["TCC_HIT"]["dimensions"] == {"INSTANCE": 32}
    assert found["TCC_HIT"]["means"] == truth(TCC, 17, 11, instances=32)
    assert found["TA_TA_BUSY"]["dimensions"] == {"SHADER_ENGINE": 8, "INSTANCE": 16}
    assert found["TA_TA_BUSY"]["means"] == truth(TA, 15, 11, engines=8, instances=16)
    assert [found["GRBM_COUNT"]["mean"]] == truth(GRBM, 0, 11)
    for name, level, instructions in [("VmemLatency", 67, 55), ("LdsLatency", 69, 60)]:
        added, issued = (truth(SQ, e, 11, engines=8) for e in (185 + 1000 * level, instructions))
        assert found[name]["mean"] == sum(added) / sum(issued)


def test_each_xcc_has_its_values():
    result = count("TA_TA_BUSY,TCC_HIT,cycles", "n", 5, settings={"arch": "gfx942"})
    found = values(result.trace, "(unknown kernel)")
    assert found["TA_TA_BUSY"]["dimensions"] == {"XCC": 8, "SHADER_ENGINE": 4, "INSTANCE": 16}
    assert found["TA_TA_BUSY"]["means"] == truth(TA, 13, 5, 8, 4, 16)
    assert found["TCC_HIT"]["means"] == truth(TCC, 17, 5, 8, 1, 16)
    assert found["cycles"]["mean"] == max(truth(GRBM, 2, 5, 8))


def test_expressions_mean_what_they_say():
    busy, valu = truth(TA, 15, 3, 1, 8, 16), truth(SQ, 26, 3, 1, 8)
    instance = [sum(busy[i::16]) for i in range(16)]
    cases = {
        "10-3-2": 5,
        "0.5 * simd_count / 4 / 2": 26,
        "7/0": 0,
        "1000000/SQ_INSTS_VALU": sum(1000000 / value for value in valu),
        "TA_TA_BUSY-SQ_INSTS_VALU": sum(busy) - 16 * sum(valu),
        "reduce(TA_TA_BUSY,avr)": sum(busy) / 128,
        "reduce(reduce(TA_TA_BUSY,sum,[DIMENSION_SHADER_ENGINE]),max)": max(instance),
        "reduce(TA_TA_BUSY,min,[INSTANCE,XCC])": sum(busy[::16]),
        "select(TA_TA_BUSY,[DIMENSION_SHADER_ENGINE=[2],INSTANCE=[5]])": busy[2 * 16 + 5],
        "select(TA_TA_BUSY,[INSTANCE=[16]])": None,
        "accumulate(SQ_INSTS_VALU,NONE)": sum(valu),
        "accumulate(SQ_LEVEL_WAVES, LOW_RES)": sum(truth(SQ, 5001, 3, 1, 8)),
        "avr(TA_TA_BUSY,4)": sum(instance[:4]) / 4,
        "TA_TA_BUSY[3]": instance[3],
    }
    chance = random.Random(1)

    def arithmetic(depth):
        if not depth:
            return chance.choice(["waves", "0.25", "7", "1.5e3"])
        text = arithmetic(depth - 1)
        for sign in chance.choices("+-*/", k=3):
            text += sign + arithmetic(0 if sign == "/" else chance.randrange(depth))
        return f"({text})"

    cases |= {text: eval(text, {"waves": 3}) for text in (arithmetic(3) for _ in range(40))}
    names = {f"M{i}": text for i, text in enumerate(cases)}
    found = values(count(",".join(names), 3, flags=define(**names)).trace)
    assert {text: found[name]["mean"] for name, text in names.items()} == pytest.approx(cases)

    Path("old.xml").write_text("<global><metric name=M expr=SQ_INSTS_VALU/SQ_WAVES></global>")
    found = values(count("M", 3, flags=["--definitions", "old.xml"]).trace)
    assert found["M"]["mean"] == sum(valu) / 3


def test_only_the_selected_launches_are_counted():
    flags = ["--kernel", "raw", "--iterations", "2,4-5"]
    result = count("waves", 1, "o9", 2, 3, "o9", 4, 6, 7, flags=flags)
    assert [row["name"] for row in report(result.trace)["counters"]] == ["raw_kernel"]
    assert spread(values(result.trace)["waves"]) == (3, 2, 4, 6)
    assert [row["type"] for row in events(result.trace, "kernel")] == [1, 2, 1, 2, 2, 1]


def test_application_replay_gives_one_trace_with_all_counters():
    Path("input").write_text("6\n")
    with Path("input").open() as stdin:
        flags = [*REPLAY, *define(Wide="FETCH_SIZE+WRITE_SIZE+TCC_HIT_sum")]
        result = count(TWO_PASSES + ",Wide", "i", "o5", 2, flags=flags, stdin=stdin)
    assert result.stdout == "ok\nok\n"
    assert [path.name for path in result.trace.parent.iterdir()] == ["run.gputap"]
    whole = report(result.trace)
    assert whole["complete"] and len(whole["processes"]) == 1 and len(whole["warnings"]) == 1
    assert sorted(row["calls"] for row in whole["kernels"]) == [1, 2]
    found = values(result.trace)
    fetched = (64 * l2_total(38, 1) - 32 * l2_total(39, 1)) / 1024
    written = 32 * (l2_total(26, 1) + l2_total(27, 1)) / 1024
    wide = fetched + written + l2_total(17, 1)
    for name, unit in [("FETCH_SIZE", fetched), ("WRITE_SIZE", written), ("Wide", wide)]:
        assert spread(found[name]) == (2, 2 * unit, 4 * unit, 6 * unit)
    hit_rate = 100 * l2_total(17, 1) / (l2_total(17, 1) + l2_total(19, 1))
    assert spread(found["L2CacheHit"]) == pytest.approx((2, hit_rate, hit_rate, hit_rate))


def test_launches_that_differ_between_runs_are_reported():
    result = count(TWO_PASSES, "r", "o5", flags=REPLAY)
    assert "in run 1, such as one of raw_kernel, had no match in run 2" in result.stderr
    assert "in run 2, such as one of raw_kernel, had no match in run 1" in result.stderr
    assert spread(values(result.trace)["L2CacheHit"]) == (0, None, None, None)
    assert values(result.trace, "other_kernel")["L2CacheHit"]["measured"] == 1


def test_a_program_is_not_rerun_unasked_or_after_a_failure():
    assert "need 2 passes" in count(TWO_PASSES, "r", status=2).stderr
    assert "the nearest are SQ_WAVES" in count("SQ_WAVS", "r", status=2).stderr
    assert "iterations" in count("waves", "r", flags=["--iterations", "0-2"], status=2).stderr
    assert "only kind" in count("waves", "r", flags=["--replay", "kernel"], status=2).stderr
    assert "needs --counters" in record("true", flags=REPLAY, status=2).stderr
    assert not Path("runs").exists()
    assert "failed in run 1" in count(TWO_PASSES, "r", "x", flags=REPLAY, status=3).stderr
    assert Path("runs").read_text() == "x"


def test_rates_follow_from_the_roofline_set():
    (row,) = report(count("roofline", 2, 4, flags=REPLAY).trace)["counters"]
    total = {value["name"]: 2 * value["mean"] * 1e9 / row["total_ns"] for value in row["values"]}
    assert row["bytes_per_second"] == pytest.approx(
        total.pop("bytes_read") + total.pop("bytes_written")
    )
    assert row["flops_per_second"] == pytest.approx(sum(total.values()))


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"LD_LIBRARY_PATH": None}, "Install hsa-amd-aqlprofile"),
        ({"MOCK_VERSION": "old"}, "Install hsa-amd-aqlprofile"),
        ({"MOCK_SLOTS": 1}, "aqlprofile says: too many events in a block"),
    ],
    ids=["missing", "old", "refusing"],
)
def test_times_still_come_when_nothing_can_be_counted(env, message):
    result = count("L2CacheHit", 1, 2, env=env)
    assert message in result.stderr
    found = report(result.trace)
    assert found["kernels"][0]["calls"] == 2 and found["serialized_kernels"] == 0
    assert "not measured" in gputap("report", result.trace).stdout


def test_what_was_not_measured_is_not_zero():
    result = count("waves,L2CacheHit,TCC_HIT", 2, env={"MOCK_LACKS": "TCC"})
    assert "TCC_HIT was not measured: aqlprofile knows no block TCC" in result.stderr
    assert [value["mean"] for value in values(result.trace).values()] == [2, None, None]
    assert gputap("report", result.trace).stdout.count("\n  not measured") == 2


@pytest.mark.full
def test_a_kernel_that_keeps_others_waiting_gives_up_its_counters():
    settings = {"slow": "raw_kernel", "slow_ns": 12_000_000_000}
    result = count("waves", 1, "s", settings=settings)
    assert "held its GPU for 10 s" in result.stderr
    slow, other = sorted(result.dispatches, key=lambda row: row["start"])
    assert other["end"] < slow["end"]
    assert values(result.trace)["waves"]["measured"] == 0
