"""gputap counters: definitions in each format, planning, and bad input."""

import json
import math
import random
from collections import Counter
from pathlib import Path

import pytest

import stand_in
from harness import PROGRAMS, gputap, run

NO_ROCM = {"ROCM_PATH": "/nonexistent", "ROCPROFILER_METRICS_PATH": None}
SLOTS = {"SQ": 8, "TA": 2, "TCP": 4, "TCC": 4, "GRBM": 2, "GL2C": 4}

NEW_YAML = """\
rocprofiler-sdk:
  counters-schema-version: 1
  counters:
  - name: MINE
    description: 'Two
      lines'
    definitions:
    - {architectures: [gfx90a], block: SQ, event: 7}
    - {architectures: [gfx940, gfx942], block: SQ, event: 9}
  - name: Half
    definitions:
    - architectures: [gfx942]
      expression: MINE*0.5
"""
OLD_YAML = """\
MINE:
  description: Two lines
  architectures:
    gfx90a: {block: SQ, event: 7}
    gfx942/gfx940: {block: SQ, event: 9}
Half:
  architectures:
    gfx942:
      expression: MINE*0.5
"""
BASIC_XML = """\
<gfx9> <metric name="MINE" block=SQ event=7 descr="<not> this"></metric> </gfx9>
# A comment with a <tag>
<gfx940 base="gfx9">
  <metric name="MINE" block=SQ event=9 descr="Two lines"></metric>
</gfx940>
<gfx942 base="gfx940"></gfx942>
"""
DERIVED_XML = """\
<gfx942 base="gfx9"></gfx942>
<global>
  <metric
    name="Half"
    expr=MINE*0.5
  ></metric>
  <metric name="Unusable" expr=ABSENT+1></metric>
</global>
"""
INSTALLATIONS = {
    "7.1": {"share/rocprofiler-sdk/config.yaml": NEW_YAML},
    "7.0": {
        "share/rocprofiler-sdk/counter_defs.yaml": NEW_YAML,
        "share/rocprofiler-sdk/basic_counters.xml": "<gfx942><metric name=Stale expr=1></gfx942>",
    },
    "6.3": {"share/rocprofiler-sdk/counter_defs.yaml": OLD_YAML},
    "6.2": {
        "share/rocprofiler-sdk/basic_counters.xml": BASIC_XML,
        "share/rocprofiler-sdk/derived_counters.xml": DERIVED_XML,
    },
    "5": {
        "lib/rocprofiler/gfx_metrics.xml": BASIC_XML,
        "lib/rocprofiler/metrics.xml": '#include "gfx_metrics.xml"\n' + DERIVED_XML,
    },
}


def counters(*arguments, env=None, **options):
    return gputap("counters", *arguments, env={**NO_ROCM, **(env or {})}, **options)


def listed(architecture, *arguments, **options):
    (found,) = json.loads(counters("--json", "--arch", architecture, *arguments, **options).stdout)
    return found["passes"] if "passes" in found else {row["name"]: row for row in found["counters"]}


def assert_mine(found):
    assert (found["MINE"]["event"], found["MINE"]["description"]) == (9, "Two lines")
    assert found["Half"]["expression"] == "MINE*0.5"


def test_a_plan_needs_no_gpu():
    shown = counters("--arch", "gfx942", "--plan", "fetch_size,WRITE_SIZE").stdout
    assert shown.splitlines() == [
        "gfx942: 2 passes",
        "  pass 1: TCC_EA0_RDREQ, TCC_EA0_RDREQ_32B, TCC_BUBBLE",
        "  pass 2: TCC_EA0_WRREQ, TCC_EA0_WRREQ_64B",
    ]


def test_the_gpus_here_are_found():
    shown = counters("L2", "absent", env=stand_in.driver(arch="gfx942", gpus=2)).stdout
    assert shown == "gfx942: 0 counters\n"
    assert "l2_hit_rate" in counters("L2", "%", env=stand_in.driver()).stdout


def test_plans_are_the_shortest_and_overfill_no_block():
    chance = random.Random(1)
    for architecture in (
        "gfx906",
        "gfx908",
        "gfx90a:xnack-",
        "gfx942",
        "gfx950",
        "GFX1100",
        "gfx12",
    ):
        known = listed(architecture)
        assert {"FETCH_SIZE", "GPU_UTIL", "waves", "l2_hit_rate", "LDSBankConflict"} <= set(known)
        assert all(row["description"] for row in known.values())
        slots = {**SLOTS, "SQ": 16 if architecture == "gfx12" else 8}
        for size in (2, 9, 25, len(known)):
            chosen = chance.sample(sorted(known), size)
            passes = listed(architecture, "--plan", ",".join(chosen))
            loads = [
                Counter(row["block"] for row in rows for _ in range(1 + ("(" in row["name"])))
                for rows in passes
            ]
            assert all(count <= slots[block] for load in loads for block, count in load.items())
            total = sum(loads, Counter())
            assert len(passes) == max([1, *(math.ceil(total[b] / slots[b]) for b in total)])
            placed = [row["name"] for rows in passes for row in rows]
            assert len(placed) == len(set(placed))
            assert {name for name in chosen if known[name]["block"]} <= set(placed)


@pytest.mark.parametrize("version", INSTALLATIONS)
def test_each_format_of_an_installed_rocm(version):
    for name, text in INSTALLATIONS[version].items():
        Path("rocm", name).parent.mkdir(parents=True, exist_ok=True)
        Path("rocm", name).write_text(text)
    found = listed("gfx942", env={"ROCM_PATH": "rocm"})
    assert_mine(found)
    assert "FETCH_SIZE" in found and not {"Stale", "Unusable"} & set(found)
    assert_mine(listed("gfx942", env={"ROCPROFILER_METRICS_PATH": Path("rocm", name).parent}))


def test_a_file_as_people_save_it():
    xml = BASIC_XML + "<gfx942><metric name=Half expr='MINE*0.5'/></gfx942>"
    for text in (NEW_YAML, OLD_YAML, xml):
        for encoding in ("utf-8-sig", "utf-16"):
            Path("mine").write_bytes(f"\n# mine\n{text}\n".replace("\n", "\r\n").encode(encoding))
            assert_mine(listed("gfx942", "--definitions", "mine"))


def test_names_are_matched_with_care():
    error = counters("--arch", "gfx90a", "--plan", "SQ_WAVS", status=2).stderr
    assert "gfx90a has no counter 'SQ_WAVS'; the nearest are SQ_WAVES, " in error
    Path("mine").write_text("<global><metric name=Sq_Waves block=sq event=5></global>")
    plan = ["--definitions", "mine", "--plan"]
    assert listed("gfx90a", *plan, "Sq_Waves")[0][0]["event"] == 5
    error = counters("--arch", "gfx90a", *plan, "sq_waves", status=2).stderr
    assert "could be SQ_WAVES or Sq_Waves" in error
    assert "are built in" in counters("--arch", "gfx803", status=1).stderr
    assert "empty" in counters("--arch", "gfx90a", "--plan", " ,", status=2).stderr


def metrics(**expressions):
    rows = (
        f"{n}: {{architectures: {{gfx90a: {{expression: '{e}'}}}}}}" for n, e in expressions.items()
    )
    return "\n".join(rows)


def test_a_bad_file_is_refused_with_its_line_and_cause():
    chain = {f"M{i}": f"M{i + 1}+M{i + 1}" for i in range(70)} | {"M70": "1"}
    cases = {
        metrics(A="1", B="2*(3"): "mine:2: B: ')' is missing at the end",
        metrics(A="1 2"): "mine:1: A: an operator must come before '2'",
        metrics(A="reduce(SQ_WAVES,mean)"): "sum, avr, min or max must come before 'mean)'",
        metrics(A="floor(1)"): "there is no function floor",
        metrics(A="SQ_WAVS"): "mine:1: A: gfx90a has no counter 'SQ_WAVS'",
        metrics(A="accumulate(TCC_HIT,LOW_RES)"): "cannot accumulate TCC_HIT",
        metrics(A="B", B="1+A"): "mine:1: A: it is defined in terms of itself",
        metrics(A="(" * 99999): "nests deeper than the limit of 64",
        metrics(**chain): "limit of 64 metrics",
        metrics(**dict(reversed(chain.items()))): "limit of 64 metrics",
        "A: " + "[" * 99999: "mine:1: nesting too deep",
        "A:\n  b: c\n d: e": "mine:3: ",
        "\nA: {architectures: {gfx90a: {block: SQ, event: x}}}": "mine:2: A needs an event",
        "<a>\n<metric name=A block=SQ expr=1>": "mine:2: A needs either",
        '<a>\n\n<metric name="A expr=1>': "mine:3: a tag holds",
        '#include "mine"': "limit of 16",
        '\n#include "gone"': "mine:2: cannot read gone",
        "": "mine:1: this defines no counters",
        "#" * (5 << 20): "limit of 4 MiB",
    }
    for text, message in cases.items():
        Path("mine").write_text(text)
        assert message in counters("--arch", "gfx90a", "--definitions", "mine", status=1).stderr


def test_the_parsers_survive_edited_files():
    assert run(PROGRAMS / "fuzz_counters", 2000).stdout == "2000 runs\n"
