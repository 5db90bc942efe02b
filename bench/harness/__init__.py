"""What an area's benchmarks are written with. See docs/development.md."""

from .model import GPUTAP, UNTRACED, Benchmark, Outcome, Row, Sample, Target, Unavailable
from .processes import BUILD, CACHE, TOOL, Run, execute, peer, record
from .targets import at_least, at_most, share_of_peer, share_of_untraced

__all__ = [
    "BUILD",
    "CACHE",
    "GPUTAP",
    "TOOL",
    "UNTRACED",
    "Benchmark",
    "Outcome",
    "Row",
    "Run",
    "Sample",
    "Target",
    "Unavailable",
    "at_least",
    "at_most",
    "execute",
    "peer",
    "record",
    "share_of_peer",
    "share_of_untraced",
]
