import json

import pytest

from harness import PROGRAMS, run


def test_rings_under_stress():
    assert run(PROGRAMS / "ring_stress").stdout == "ok\n"


@pytest.mark.parametrize("seed", range(5))
def test_a_drifting_clock_is_followed(seed):
    result = json.loads(run(PROGRAMS / "clock", seed).stdout)
    assert result["error_ns"] < 15000
    assert result["duration_error"] < 0.001
