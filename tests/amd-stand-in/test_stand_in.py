"""The stand-in itself: untraced workloads leave in its log what they launched."""

from collections import Counter
from pathlib import Path

import pytest

from stand_in import CODE_OBJECT, each_rocm, run

MIB = 1 << 20
CASES = {
    "hsa_dispatch": ([CODE_OBJECT], {(0, "raw_kernel"): 3}, 2 * MIB),
    "hip_gpus": ([], {(0, "per_gpu"): 3, (1, "per_gpu"): 3}, 4 * MIB),
}


@each_rocm
@pytest.mark.parametrize("name", CASES)
def test_log_holds_what_was_launched(name, rocm):
    arguments, kernels, least_bytes = CASES[name]
    result = run(name, *arguments, rocm=rocm, settings={"gpus": 2, "kernel_ns": 7000})
    own = [row for row in result.dispatches if not row["name"].startswith("__amd_rocclr_")]
    assert Counter((row["gpu"], row["name"]) for row in own) == kernels
    assert {row["end"] - row["start"] for row in own} == {7000}
    assert sum(row["bytes"] for row in result.log if row["kind"] == "copy") >= least_bytes


def test_topology_answers_stat_and_access():
    nodes = "/sys/class/kfd/kfd/topology/nodes"
    script = (
        f"test -d {nodes}/1/mem_banks/ && test -f {nodes}/1/properties && test ! -e {nodes}/2 && "
        f"test -c /dev/kfd && echo {nodes}/*/gpu_id"
    )
    assert run(Path("/bin/sh"), "-c", script).stdout == f"{nodes}/0/gpu_id {nodes}/1/gpu_id\n"
