"""Counters on the stand-in, and what its GPU counts."""

import math

import stand_in
from harness import PROGRAMS

MOCK = {
    "LD_LIBRARY_PATH": PROGRAMS / "aqlprofile",
    "ROCM_PATH": "/nonexistent",
    "ROCPROFILER_METRICS_PATH": None,
}
GRBM, SQ, TA, TCC = 3, 6, 10, 12


def waves_of(dispatch):
    groups = math.prod(-(-n // size) for n, size in zip(dispatch["grid"], dispatch["workgroup"]))
    return groups * -(-math.prod(dispatch["workgroup"]) // 64)


def truth(block, event, waves, xccs=1, engines=1, instances=1):
    """The values of any counter but SQ_WAVES, as in the stand-in's counters.c."""
    base = 1000 * block + 7 * (300 - event % 300) + event // 300
    return [
        waves * (base + 100 * xcc + 40 * engine + instance)
        for xcc in range(xccs)
        for engine in range(engines)
        for instance in range(instances)
    ]


def l2_total(event, waves):
    """On gfx90a."""
    return sum(truth(TCC, event, waves, instances=32))


def count(names, *steps, flags=(), env=None, **options):
    """Records hsa_counted."""
    flags = ["--counters", names, *flags]
    command = ["hsa_counted", stand_in.CODE_OBJECT, *steps]
    return stand_in.record(*command, flags=flags, env={**MOCK, **(env or {})}, **options)
