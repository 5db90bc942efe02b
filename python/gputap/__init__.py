"""Reads gputap's traces into pandas, and marks and selects what a running program records."""

from ._markers import capture, mark, range, start, stop
from ._tables import Trace, TraceError, load

__all__ = ["Trace", "TraceError", "capture", "load", "mark", "range", "start", "stop"]
