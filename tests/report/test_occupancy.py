"""Occupancy, against the vendors' own calculators."""

import random

import pytest
from traces import Trace

import stand_in
from harness import PROGRAMS, gputap, report, run


@pytest.mark.parametrize(
    ("model", "threads", "shared_kb"),
    [
        (70, 2048, 96),
        (75, 1024, 64),
        (80, 2048, 164),
        (86, 1536, 100),
        (89, 1536, 100),
        (90, 2048, 228),
        (100, 2048, 228),
        (120, 1536, 100),
    ],
)
def test_blocks_match_nvidias_calculator(model, threads, shared_kb):
    chance, trace = random.Random(model), Trace()
    trace.lines[-1]["text"] = f"sm_{model}"
    trace.lines[-1]["properties"] = (
        "simd_count 4\nsimd_per_cu 4\n"
        f"wave_front_size 32\nmax_waves_per_simd {threads // 128}\nlds_size_in_kb {shared_kb}\n"
    )
    launches = [
        (
            chance.choice([32, 96, 256, 500, 1024]),
            chance.randint(8, 160),
            int(2 ** chance.uniform(5, 15.5)),
        )
        for _ in range(200)
    ]
    for i, (block, registers, shared) in enumerate(launches):
        symbol = trace.define("symbol", text=f"k{i}", registers=registers)
        trace.kernel(symbol, 0, 1000 - i, grid_x=block, block_x=block, shared_bytes=shared)
    lines = "".join(" ".join(map(str, launch)) + "\n" for launch in launches)
    truth = run(PROGRAMS / "occupancy", *divmod(model, 10), threads, shared_kb << 10, input=lines)
    shapes = [kernel["shapes"][0] for kernel in report(trace.write())["kernels"]]
    assert [str(shape["blocks_per_unit"] or 0) for shape in shapes] == truth.stdout.split()


def test_blocks_match_hip_and_the_limit_is_named():
    recorded = stand_in.record("hip_occupancy", rocm="6.3.3")
    shapes = {row["name"]: row["shapes"][0] for row in report(recorded.trace)["kernels"]}
    truth = dict(line.split() for line in recorded.stdout.splitlines())
    assert {name: str(shape["blocks_per_unit"]) for name, shape in shapes.items()} == truth
    assert {name: shape["limited_by"] for name, shape in shapes.items()} == {
        "lean": None,
        "staged": "shared memory",
        "greedy": "registers",
    }
    assert "37% registers" in gputap("report", recorded.trace).stdout
