"""Counters through AMD's command lines and in their files, against what the stand-in counts."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from adapters import SDK_TOOL, V2, V3, files, table

import stand_in
from counting import MOCK, TCC, count, truth
from harness import ASAN_RUNTIME, BUILD, events, run

sys.path.append(str(Path(__file__).parents[1] / "export"))
from consumers import csv_rows, export, sql, strict_json, trace_processor

EXTRA = """rocprofiler-sdk:
  counters:
  - name: Quarter
    description: A "quarter", of the waves
    definitions:
    - architectures: [gfx90a]
      expression: reduce(SQ_WAVES, sum) / 4
"""


def counted(launcher, *steps, env=None, **options):
    program = [stand_in.workload("hsa_counted"), stand_in.CODE_OBJECT, *steps]
    return stand_in.run(
        *launcher, *(program if steps else []), env={**MOCK, **(env or {})}, **options
    )


def v3(flags, *steps, **options):
    return counted([V3, *flags.split(), "-o", "a", "--"], *steps, **options)


def values(folder="."):
    rows = csv_rows(Path(folder, "a_counter_collection.csv"))
    return [(row["Dispatch_Id"], row["Counter_Name"], row["Counter_Value"]) for row in rows]


def test_every_format_has_the_values():
    Path("extra.yaml").write_text(EXTRA)
    v3("--pmc SQ_WAVES TCC_HIT Quarter -E extra.yaml -f csv json rocpd pftrace", 3, "o10")
    hits = {waves: truth(TCC, 17, waves, instances=32) for waves in (3, 10)}
    expected = [
        (dispatch, name, value)
        for dispatch, waves in enumerate(hits, 1)
        for name, value in [
            ("SQ_WAVES", waves),
            ("TCC_HIT", sum(hits[waves])),
            ("Quarter", waves / 4),
        ]
    ]
    assert values() == expected
    assert "a_kernel_trace.csv" not in files()
    line = Path("a_counter_collection.csv").read_text().splitlines()[3]
    assert re.fullmatch(
        r'\d+,1,"Agent 1",1,(\d+),\1,192,1,"raw_kernel",64,(\d+,){5}'
        r'"Quarter",7.50000000e-01,\d+,\d+',
        line,
    )

    query = "SELECT dispatch_id, counter_name, value FROM counters_collection ORDER BY id"
    assert sql("a_results.db", query) == expected
    query = "SELECT counter_value FROM pmc_events WHERE counter_name = 'TCC_HIT' ORDER BY id"
    assert [value for (value,) in sql("a_results.db", query)] == hits[3] + hits[10]
    query = "SELECT name, is_derived, block, agent_abs_index FROM pmc_info ORDER BY name"
    listed = [("Quarter", 1, "", 1), ("SQ_WAVES", 0, "SQ", 1), ("TCC_HIT", 0, "TCC", 1)]
    assert sql("a_results.db", query) == listed

    (process,) = strict_json(Path("a_results.json"))["rocprofiler-sdk-tool"]
    counters = {counter["name"]: counter for counter in process["counters"]}
    assert counters["Quarter"]["description"] == 'A "quarter", of the waves'
    assert [size["instance_size"] for size in counters["TCC_HIT"]["dimensions"]] == [32]
    assert counters["SQ_WAVES"]["instances"][5]["dimensions"][0] == {
        "dimension_name": "DIMENSION_SHADER_ENGINE",
        "index": 5,
    }
    record = process["callback_records"]["counter_collection"][1]
    own = [part for part in record["records"] if part["counter_id"] == counters["TCC_HIT"]["id"]]
    assert [part["value"] for part in own] == hits[10]
    symbol = process["kernel_symbols"][record["dispatch_data"]["dispatch_info"]["kernel_id"]]
    assert symbol["formatted_kernel_name"] == "other_kernel"
    assert process["buffer_records"]["kernel_dispatch"] == []

    query = """SELECT value FROM counter JOIN counter_track t ON t.id = track_id
               WHERE name = 'Agent [1] PMC Quarter' ORDER BY ts, counter.id"""
    assert trace_processor(Path("a_results.pftrace"), query) == [[(0.75,), (0,), (2.5,), (0,)]]


def test_filters_choose_what_is_counted_and_not_what_is_traced():
    flags = r"--kernel-include-regex _kernel\d*$ --kernel-exclude-regex ^oth"
    flags += " --kernel-iteration-range [2-3] 5 --kernel-trace --pmc SQ_WAVES -f csv rocpd"
    v3(flags, 1, "o2", "o3", 4, 5, 6, 7)
    assert values() == [(4, "SQ_WAVES", 4), (5, "SQ_WAVES", 5), (7, "SQ_WAVES", 7)]
    kernels = {row["Dispatch_Id"]: row for row in table("a_kernel_trace.csv")}
    assert len(kernels) == 7 == len(sql("a_results.db", "SELECT * FROM kernels"))
    for row in table("a_counter_collection.csv"):
        shared = row.keys() & kernels[row["Dispatch_Id"]].keys()
        assert len(shared) == 14 and all(row[k] == kernels[row["Dispatch_Id"]][k] for k in shared)


@pytest.mark.parametrize(
    ("name", "text", "folder"),
    [
        (
            "in.txt",
            "\ufeff# pmc: no\rpmc: SQ_WAVES # a\r\n\r\ngpu: 0\r\n\tPMC : waves\t\r\n",
            "pmc",
        ),
        (
            "in.yaml",
            "jobs:\n- pmc: [SQ_WAVES]\n- pmc: waves\n  kernel_iteration_range: [[1-2]]",
            "pass",
        ),
        ("", "", "pass"),
    ],
    ids=["txt", "yaml", "flags"],
)
def test_each_list_is_a_run(name, text, folder):
    if name:
        Path(name).write_text(text, newline="")
    v3(f"-i {name} -f csv" if name else "--pmc SQ_WAVES --pmc waves -f csv", "r")
    assert values(f"{folder}_1") == [(1, "SQ_WAVES", 1)]
    assert values(f"{folder}_2") == [(1, "waves", 2)]


def test_groups_take_turns():
    job = {"pmc_groups": [["SQ_WAVES", "waves"], ["TCC_HIT"]], "pmc_group_interval": 2}
    Path("in.json").write_text(json.dumps({"jobs": [job]}))
    v3("-i in.json -f csv", 1, 2, 3, 4, 5)
    first = [(n, name, n) for n in (1, 2, 5) for name in ("SQ_WAVES", "waves")]
    second = [(n, "TCC_HIT", sum(truth(TCC, 17, n, instances=32))) for n in (3, 4)]
    assert sorted(values()) == sorted(first + second)


def test_the_preloaded_tool_counts():
    # The library starts its collector without preloads; this copy's gets the stand-in back.
    shutil.copytree(BUILD / "lib", "copy/lib", symlinks=True)
    collector = Path("copy/libexec/gputap-adapter")
    collector.parent.mkdir()
    preloads = f"{ASAN_RUNTIME or ''} {stand_in.DRIVER}"
    collector.write_text(
        f'#!/bin/sh\nLD_PRELOAD="{preloads}" exec "{BUILD}/libexec/gputap-adapter" "$@"\n'
    )
    collector.chmod(0o755)
    tool = Path.cwd() / "copy" / SDK_TOOL.relative_to(BUILD)
    variables = {
        "LD_PRELOAD": f"{tool}:{stand_in.DRIVER}",
        "ROCPROF_COUNTER_COLLECTION": 1,
        "ROCPROF_COUNTERS": "pmc: Quarter",
        "ROCPROF_EXTRA_COUNTERS_CONTENTS": EXTRA,
        "ROCPROF_KERNEL_FILTER_RANGE": "[2]",
        "ROCPROF_OUTPUT_FORMAT": "csv",
        "ROCPROF_OUTPUT_FILE_NAME": "a",
    }
    counted([], 1, 6, env=variables)
    assert values() == [(2, "Quarter", 1.5)]


def test_a_window_has_the_values_of_its_kernels_from_every_pass():
    trace = count("SQ_WAVES,FETCH_SIZE,WRITE_SIZE", "f", flags=["--replay", "application"]).trace
    whole = table(export("csv", trace) / "gputap_counter_collection.csv")
    assert len(whole) == 600
    start = min(event["begin"] for event in events(trace, "kernel"))
    flags = ["--from", f"{int(whole[450]['Start_Timestamp']) - start}ns"]
    part = table(export("csv", trace, flags=flags) / "gputap_counter_collection.csv")
    assert 150 <= len(part) < 600
    for ours, theirs in zip(part, whole[-len(part) :], strict=True):
        assert ours | {"Dispatch_Id": 0} == theirs | {"Dispatch_Id": 0}


@pytest.mark.parametrize("version", [1, 2])
def test_rocprofv2_has_a_column_for_each_counter(version):
    Path("in.txt").write_text(
        "pmc: waves SQ_WAVES\nkernel: nothing(  other_\npmc : TCC_HIT[3]\npmc:"
    )
    counted([V2, "-i", "in.txt", "-o", "a", "--plugin-version", version], 1, "o7")
    (row,) = table("pmc_1/results_a.csv")
    assert list(row)[15 if version == 1 else 17 :][:2] == ["waves", "SQ_WAVES"]
    assert row["waves"] == row["SQ_WAVES"] == "7.000000"
    (row,) = table("pmc_2/results_a.csv")
    assert "waves" not in row and float(row["TCC_HIT[3]"]) == truth(TCC, 17, 7, instances=32)[3]
    assert len(table("pmc_3/results_a.csv")) == 2


def test_the_lists_of_counters():
    Path("extra.yaml").write_text(EXTRA)
    listed = v3("-L -E extra.yaml", settings={"gpus": 2}).stdout
    assert re.findall(r"GPU:(\d)\nName:gfx90a\n", listed) == ["0", "1"]
    assert re.search(r"Counter_Name +:\tSQ_WAVES\nDescription +:\t.+\nBlock +:\tSQ\n", listed)
    assert "Expression          :\treduce(SQ_WAVES, sum) / 4\n" in listed
    listed = counted([V2, "-m", "extra.yaml", "--list-counters"]).stdout
    assert '  gfx90a:0 : Quarter : A "quarter", of the waves\n      Quarter = reduce' in listed
    assert "no AMD GPU" in run(V3, "-L", status=1).stderr


@pytest.mark.parametrize(
    ("launcher", "message"),
    [
        ([V3, "--pmc", "SQ_WAVES", "--pmc", "SQ_WAVE", "--"], r"run 2: .*SQ_WAVE\b.*SQ_WAVES"),
        ([V3, "--pmc", "FETCH_SIZE", "WRITE_SIZE", "L2CacheHit", "--"], "not fit in one pass"),
        ([V3, "--pmc", "waves", "--kernel-iteration-range", "0", "--"], "iterations from 1"),
        ([V3, "--pmc", "waves", "--kernel-exclude-regex", "(?!a)", "--"], "not a POSIX"),
        ([V3, "--pmc", "waves", "-E", "missing.yaml", "--"], "cannot read missing.yaml"),
        ([V3, "--pmc", "Nothing[0]", "--"], "no counter 'Nothing'"),
        ([V2, "-i", "in.txt"], "run 2: .*Nothing"),
        ([V2, "-ns", "-i", "in.txt"], "--no-serialization cannot be honoured"),
    ],
    ids=range(8),
)
def test_what_cannot_be_counted_is_refused_before_any_run(launcher, message):
    Path("in.txt").write_text("pmc: waves\npmc: Nothing\n")
    assert re.search(message, counted([*launcher, "touch", "ran"], status=2).stderr)
    assert "ran" not in files()
