"""Traces of every released format open whole. Each was made by tests/core/synthesize from the lines
beside it, at the time; neither file ever changes."""

import json
from pathlib import Path

import pytest

from harness import events, report

TRACES = sorted(Path(__file__).parent.glob("format-*.gputap"))


def resolved(row, texts):
    """A line as the reader gives it: with texts for references, and no ids of definitions."""
    references = {"device", "source", "target", "symbol", "scope", "capture_scope"}
    row = {key: texts[value] if key in references else value for key, value in row.items()}
    if "name" in row:
        row.pop("api", None)
    if row["kind"] in ("process", "device", "label", "symbol", "scope"):
        del row["id"]
    return row


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.stem)
def test_a_stored_trace_opens_whole(trace):
    written = [json.loads(line) for line in trace.with_suffix(".jsonl").read_text().splitlines()]
    texts = {
        row["id"]: row["text"] for row in written if row["kind"] in ("device", "symbol", "scope")
    }
    found = events(trace)
    for row in written:
        assert sum(resolved(row, texts).items() <= other.items() for other in found) == 1, row
    assert (found[-1]["damaged"], found[-1]["unclosed"]) == (0, 0)
    assert report(trace)["lost"] == 12
