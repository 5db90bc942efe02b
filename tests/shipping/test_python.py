"""import gputap, against the stand-in's log and what the programs did."""

import json
import sys
from pathlib import Path

import emitting
import stand_in
from harness import BUILD, events, record, run

ENV = {"PYTHONPATH": BUILD / "lib/gputap/python", "LD_PRELOAD": "libstdc++.so.6"}


def evaluate(expression, *paths):
    """What the expression gives for the trace `t`."""
    script = (
        "import gputap, json, sys; t = gputap.load(*sys.argv[1:]);"
        f"print(json.dumps({expression}, default=lambda d: d.reset_index().to_dict('records')))"
    )
    return json.loads(run(sys.executable, "-c", script, *paths, env=ENV).stdout)


def test_the_tables_of_a_hip_program():
    result = stand_in.record("hip_basic", flags=["--trace", "all"])
    t = evaluate("vars(t)", result.trace)
    assert (t["complete"], t["lost"], t["unfinished"], t["losses"]) == (True, 0, 0, [])
    kernels = sorted(t["kernels"], key=lambda row: row["begin"])
    assert [row["symbol"] for row in kernels] == [row["name"] for row in result.dispatches]
    for kernel, truth in zip(kernels, result.dispatches):
        assert abs(kernel["duration"] - (truth["end"] - truth["start"])) < 200
        assert [kernel[f"grid_{axis}"] for axis in "xyz"] == truth["grid"]
    calls = {row["id"]: row["name"] for row in t["calls"]}
    assert "hipLaunchKernel" in {calls[row["call"]] for row in kernels}
    stored = events(result.trace, "copy")
    assert [row["bytes"] for row in t["copies"]] == [row["bytes"] for row in stored] != []
    assert "host to device" in {row["name"] for row in t["copies"]}
    assert {(row["name"], row["freed"]) for row in t["memory"]} >= {
        ("device", False),
        ("device", True),
    }
    (gpu,) = (row for row in t["devices"] if not row["is_host"])
    assert (gpu["name"], gpu["level_0"]) == ("gfx90a", kernels[0]["device"])
    assert [row["index"] for row in t["processes"]] == [kernels[0]["process"]]


def test_kernels_have_their_name_and_their_symbol():
    trace = stand_in.record("hip_cases", "shape").trace
    (kernel,) = evaluate("t.kernels", trace)
    assert kernel["name"].startswith("void shaped<float, 96>(") and kernel["symbol"].startswith(
        "_Z"
    )


def test_several_files_and_a_killed_program():
    whole = emitting.record("calls 70000").trace
    killed = emitting.record("calls 5 open 3 kill 9", status=None).trace
    answer = "[len(t.calls), int(t.calls.result.sum()), len(t.processes), t.complete, t.unfinished]"
    assert evaluate(answer, whole, killed) == [70005, sum(range(70000)) + 10, 2, False, 3]


def test_a_file_that_is_no_trace():
    Path("notes").write_text("these are not the bytes of a trace, however long they go on\n" * 9)
    failed = run(sys.executable, "-c", "import gputap; gputap.load('notes')", env=ENV, status=1)
    assert "TraceError: notes" in failed.stderr


PROGRAM = """
import gputap
@gputap.range("inner \\u00e9\\0")
def work(): gputap.mark("moment")
work()
with gputap.capture(), gputap.range("outer"):
    work()
work()
"""


def test_ranges_and_capture():
    assert run(sys.executable, "-c", PROGRAM, env=ENV).stderr == ""
    trace = record(sys.executable, "-c", PROGRAM, env=ENV, flags=["--paused"]).trace
    outer, inner, moment = evaluate("t.ranges.sort_values('id')", trace)
    assert [row["name"] for row in (outer, inner, moment)][::2] == ["outer", "moment"]
    assert inner["name"].startswith("inner é") and inner["parent"] == outer["id"]
    assert outer["begin"] < inner["begin"] < moment["begin"] < inner["end"] < outer["end"]
