"""gputap diff: what it ranks, what it takes for noise, and when its gate refuses."""

import itertools
import json
import random

import pytest
from traces import BAD_TIME, EXITED, KILLED, MS, US, Program, by_name

from harness import gputap

KERNELS = {"gemm": 900 * US, "softmax": 80 * US, "norm": 20 * US}


def make(seed=0, slower=None, kernels=KERNELS, steps=60, **options):
    """Times vary by 5% from call to call and 0.3% from run to run; one call in 100 is disturbed."""
    chance = random.Random(seed)
    program, pace = Program(**options), chance.gauss(1, 0.003)
    for _ in range(steps):
        for name, ns in kernels.items():
            ns *= pace * chance.gauss(1, 0.05) * (slower or {}).get(name, 1)
            program.launch(name, int(ns * (1.5 if chance.random() < 0.01 else 1)))
        program.wait()
    return program


def diff(*flags, status=0):
    result = gputap("diff", "--json", *flags, "a.gputap", "b.gputap", status=status)
    return json.loads(result.stdout), result.stderr


def changed(section):
    return {row["name"]: row["change"] for row in section["rows"] if row["significant"]}


@pytest.mark.parametrize("name", ["gemm", "softmax"])
def test_a_planted_slowdown_of_10_percent_is_found(name):
    make(1).write("a.gputap")
    make(2, {name: 1.1}).write("b.gputap")
    result, _ = diff()
    assert changed(result["kernels"]) == {name: "slower"}
    assert by_name(result["kernels"]["rows"], "change_ns")[name] == pytest.approx(
        60 * KERNELS[name] * 0.1, rel=0.3
    )
    _, message = diff("--fail-above", "5%", "--only", name, status=1)
    assert f"the greatest cause is {name}" in message
    diff("--fail-above", "20%", "--only", name)


def test_the_gate_is_on_the_total():
    make(1).write("a.gputap")
    make(1, {"gemm": 1.12}).write("b.gputap")
    result, message = diff("--fail-above", "10%", status=1)
    assert result["gate"]["verdict"] == "failed"
    assert "gemm" in message
    assert "+12.0% slower" in gputap("diff", "a.gputap", "b.gputap").stdout
    gputap("diff", "--fail-above", "10%", "b.gputap", "a.gputap")
    make(1, {"norm": 1.5}).write("b.gputap")
    diff("--fail-above", "10%")


def test_at_most_one_false_alarm_in_100_pairs():
    for seed in range(15):
        make(seed).write(f"{seed}.gputap")
    alarms = 0
    for a, b in list(itertools.combinations(range(15), 2))[:100]:
        run = gputap("diff", "--json", "--fail-above=0%", f"{a}.gputap", f"{b}.gputap", status=None)
        sections = [x for x in json.loads(run.stdout).values() if type(x) is dict and "rows" in x]
        alarms += run.returncode != 0 or any(map(changed, sections))
    assert alarms <= 1


def test_the_spread_between_shapes_is_not_noise():
    for path, factor in [("a.gputap", 1), ("b.gputap", 1.1)]:
        program = Program()
        for blocks in [1, 1, 1000, 1000]:
            program.launch("gemm", int(blocks * US * factor), blocks)
        program.write(path)
    assert changed(diff()[0]["kernels"]) == {"gemm": "slower"}


def test_new_and_vanished_rows_calls_ranges_and_idle_time():
    make(kernels={"gemm": MS, "old": 100 * US}).write("a.gputap")
    program = make(kernels={"gemm": MS, "fused": 300 * US})
    program.range("reload", program.now, program.now + 9 * MS)
    program.spend("hipMalloc", 9 * MS)
    program.transfer(MS, 1 << 20, scope=program.scope("reload"))
    program.write("b.gputap")
    result, _ = diff()
    assert list(changed(result["kernels"]).items()) == [("fused", "new"), ("old", "vanished")]
    assert changed(result["copies"]) == {"host to device": "new"}
    assert changed(result["api"]) == {"hipMalloc": "new"}
    assert changed(result["ranges"]) == changed(result["ranges_on_device"]) == {"reload": "new"}
    assert changed(result["idle_causes"]) == {"host in hipMalloc": "new"}
    assert "idle_causes: +" in diff("--fail-above", "10%", "--gate", "idle_causes", status=1)[1]


@pytest.mark.parametrize("spoiled", ["a.gputap", "b.gputap"])
@pytest.mark.parametrize(
    "fault", ["lost", "killed", "cut", "empty", "foreign", "bad time", "rank", "selection"]
)
def test_the_gate_never_passes_on_missing_data(fault, spoiled):
    make(rank=0).write("a.gputap")
    make(rank=0).write("b.gputap")
    kernels = {"empty": {}, "foreign": {"other": US}}.get(fault, KERNELS)
    program = make(kernels=kernels, rank=int(fault == "rank"))
    if fault == "lost":
        program.event("loss", 0, 1, count=5)
    if fault == "bad time":
        program.kernel("gemm", 0, 0, flags=BAD_TIME)
    if fault == "selection":
        program.define("label", process=program.process, type=5, text="--kernel gemm")
    program.write(spoiled, KILLED if fault == "killed" else EXITED, closed=fault != "cut")
    assert diff("--fail-above", "10%", status=2)[0]["gate"]["verdict"] == "undecided"
    gputap("diff", "a.gputap", "b.gputap")


def test_the_gate_refuses_a_run_that_failed_early_or_lacks_its_last_rank():
    make().write("a.gputap")
    make(steps=3).write("b.gputap", result=1)
    assert "exited with an error" in diff("--fail-above", "10%", status=2)[1]
    for path, rank in [("a/0", 0), ("a/1", 1), ("b/0", 0)]:
        make(rank=rank, pid=100 + rank, gpus=[f"g{rank}"]).write(f"{path}.gputap")
    assert "same processes" in gputap("diff", "--fail-above", "10%", "a", "b", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.gputap", "two runs"),
        ("a.gputap absent", "No such file"),
        ("--fail-above 10 a.gputap a.gputap", "such as 10%"),
        ("--fail-above nan% a.gputap a.gputap", "such as 10%"),
        ("--gate api a.gputap a.gputap", "needs --fail-above"),
        ("--fail-above 1% --gate speed a.gputap a.gputap", "kernels, copies"),
        ("--only ( a.gputap a.gputap", "regular expression"),
        ("--fail-above 1% --only absent a.gputap a.gputap", "no time in kernels"),
    ],
)
def test_errors_exit_with_2(arguments, message):
    make(steps=1).write("a.gputap")
    assert message in gputap("diff", *arguments.split(), status=2).stderr


def test_captures_of_equal_length_are_compared_by_the_step():
    for path, ns in [("a.gputap", 1000 * US), ("b.gputap", 1200 * US)]:
        program = Program()
        while (begin := program.now) < 120 * MS:
            program.launch("gemm", ns, scope=program.scope("decode"))
            program.wait()
            program.range("decode", begin, program.now)
        program.write(path)
    gate = ["--step", "decode", "--fail-above", "10%"]
    assert "119 and 100 steps; --per-step" in diff(*gate, status=2)[1]
    result, _ = diff(*gate, "--per-step", status=1)
    assert by_name(result["kernels"]["rows"], "change_ns") == {"gemm": 200 * US}
    assert "has no steps" in diff("--per-step", "--fail-above", "10%", status=2)[1]


def test_the_gate_refuses_a_run_that_traced_less():
    make(capture=0b10111).write("a.gputap")
    make(capture=0b00111).write("b.gputap")
    assert "less in --trace" in diff("--fail-above", "10%", "--gate", "api", status=2)[1]


def test_a_negative_limit_demands_a_gain_beyond_the_noise():
    make(1).write("a.gputap")
    make(2, {"gemm": 0.9}).write("b.gputap")
    diff("--fail-above=-5%")
    assert "where -15% is demanded" in diff("--fail-above=-15%", status=1)[1]
    make(1, {"gemm": 0.99}).write("b.gputap")
    assert "within the noise" in diff("--fail-above=-0.5%", status=1)[1]


@pytest.mark.parametrize(("stopped_by", "status"), [("clock", 2), ("program", 0)])
def test_a_capture_of_fixed_length_cannot_hide_slower_kernels(stopped_by, status):
    for path, ns in [("a.gputap", 100 * US), ("b.gputap", 125 * US)]:
        program = Program()
        while program.free < 10 * MS:
            program.launch("gemm", ns)
        process = program.process if stopped_by == "program" else 0
        program.event("note", 10 * MS, 10 * MS, type=2, process=process)
        program.write(path)
    assert ("fewer kernels" in diff("--fail-above", "10%", status=status)[1]) == bool(status)


def test_the_gate_refuses_to_compare_a_serialised_run_with_a_free_one():
    make().write("b.gputap")
    program = make()
    program.define("counter", process=program.process, device=program.devices[0], text="waves")
    program.launch("gemm", US, type=1)
    program.write("a.gputap")
    assert "serialised" in diff("--fail-above", "10%", status=2)[1]


@pytest.mark.parametrize(("ns", "found"), [(2 * US, False), (2 * MS, True)])
def test_a_copy_changes_only_if_it_matters_beside_the_kernels(ns, found):
    for path, factor in [("a.gputap", 1), ("b.gputap", 1.2)]:
        program = make()
        program.transfer(int(ns * factor), 64)
        program.write(path)
    assert bool(changed(diff()[0]["copies"])) == found
