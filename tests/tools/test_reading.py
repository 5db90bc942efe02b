"""libgputap-read."""

import json
import random
import socket
from pathlib import Path

import stand_in
from harness import PROGRAMS, ROOT, events, report, run

CALL, KERNEL, COPY, RANGE, MEMORY = 1, 2, 4, 8, 16
TABLES = {CALL: "api", KERNEL: "kernels", COPY: "copies", RANGE: "ranges"}


def read(*traces, kinds=0, ordered=False, span=(0, 0)):
    shown = run(PROGRAMS / "read_events", kinds, int(ordered), *span, *traces).stdout
    *rows, facts = map(json.loads, shown.splitlines())
    return rows, facts


def test_a_hip_run_by_kind_and_window():
    result = stand_in.record("hip_basic", flags=["--trace", "kernels,copies,api,args,memory"])
    rows, facts = read(result.trace, ordered=True)
    assert (facts["complete"], facts["lost"]) == (1, 0)
    assert {row["kind"] for row in rows} == {CALL, KERNEL, COPY, MEMORY}
    assert {row["host"] for row in rows} == {socket.gethostname()}
    assert [row["begin"] for row in rows] == sorted(row["begin"] for row in rows)
    kernels = [row for row in rows if row["kind"] == KERNEL]
    assert [(row["symbol"], row["grid"]) for row in kernels] == [
        (row["name"], row["grid"][0]) for row in result.dispatches
    ]
    (launch,) = [row for row in rows if row["kind"] == CALL and row["id"] == kernels[-1]["call"]]
    assert (launch["name"], launch[".numBlocks"]) == ("hipLaunchKernel", "{x=8, y=2, z=1}")

    choose = random.Random(6)
    for _ in range(12):
        kinds = choose.randrange(1, 32)
        span = sorted(choose.choice(rows)[edge] for edge in ("begin", "end"))
        expected = [
            r for r in rows if r["kind"] & kinds and r["end"] >= span[0] and r["begin"] <= span[1]
        ]
        found, _ = read(result.trace, kinds=kinds, span=span)
        assert sorted(found, key=str) == sorted(expected, key=str)


def test_stored_traces_agree_with_their_reports():
    for trace in (ROOT / "tests/traces").glob("*.gputap"):
        rows, facts = read(trace)
        summaries = events(trace, "summary")
        assert facts["summarized"] == bool(summaries)
        totals = report(trace)
        for summary_type, (kind, table) in enumerate(TABLES.items()):
            names = [row["name"] for row in rows if row["kind"] == kind]
            summed = sum(row["count"] for row in summaries if row["type"] == summary_type)
            assert len(names) + summed == sum(row["calls"] for row in totals[table]) > 0
            assert set(names) <= {row["name"] for row in totals[table]}


def test_a_cut_file_is_incomplete_and_another_file_is_refused():
    whole = (ROOT / "tests/traces/format-1.gputap").read_bytes()
    Path("cut.gputap").write_bytes(whole[:-20])
    assert read("cut.gputap")[1]["complete"] == 0
    Path("notes.txt").write_text("These are some notes, and no trace at all.\n")
    assert "notes.txt" in run(PROGRAMS / "read_events", 0, 0, 0, 0, "notes.txt", status=1).stderr
