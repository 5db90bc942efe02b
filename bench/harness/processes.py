"""Runs programs, untraced or under gputap, and finds peers."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .model import Unavailable

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("GPUTAP_BUILD", "build")
CACHE = Path(os.environ.get("GPUTAP_CACHE", "~/.cache/gputap")).expanduser()
TOOL = BUILD / "bin/gputap"
PEERS = Path(os.environ.get("GPUTAP_PEERS", CACHE / "peers")).absolute()
TIMEOUT_S = 600


@dataclass(frozen=True)
class Run:
    """Times are on CLOCK_MONOTONIC. Only record() fills in `report` and `trace_bytes`."""

    stdout: str
    stderr: str
    start_ns: int
    end_ns: int
    report: Mapping[str, Any] = field(default_factory=dict)
    trace_bytes: int = 0

    @property
    def figures(self) -> dict[str, float]:
        """The members of the JSON objects that the program printed, one object a line."""
        lines = (json.loads(line) for line in self.stdout.splitlines() if line.startswith("{"))
        return {name: value for line in lines for name, value in line.items()}

    def count(self, table: str, name: str | None = None) -> int:
        """How many operations the report has in a table such as "api": all, or those of a name."""
        return sum(row["calls"] for row in self.report[table] if name in (None, row["name"]))


def execute(*command: object, env: Mapping[str, object] | None = None) -> Run:
    """Runs a command, which must succeed. `env` adds variables; None among them is left out."""
    added = {name: str(value) for name, value in (env or {}).items() if value is not None}
    words = [str(word) for word in command]
    start_ns = time.monotonic_ns()
    done = subprocess.run(
        words, env={**os.environ, **added}, capture_output=True, text=True, timeout=TIMEOUT_S
    )
    end_ns = time.monotonic_ns()
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} exited with {done.returncode}:\n{done.stderr}")
    return Run(done.stdout, done.stderr, start_ns, end_ns)


def record(
    *command: object, flags: Sequence[str] = (), env: Mapping[str, object] | None = None
) -> Run:
    """Runs a command under `gputap record`, and reads the trace's report before deleting it."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "run.gputap"
        run = execute(TOOL, "record", "-o", trace, *flags, "--", *command, env=env)
        report = json.loads(execute(TOOL, "report", "--json", trace).stdout)
        return replace(run, report=report, trace_bytes=trace.stat().st_size)


def peer(path: str) -> Path:
    """A peer's file below $GPUTAP_PEERS. Without it, the contender that asks is left out."""
    if not (PEERS / path).exists():
        raise Unavailable(f"{PEERS / path} was not found")
    return PEERS / path
