import sys

import pytest
from marker_scripts import Trace

import stand_in
from harness import BUILD, PROGRAMS, record

FLAGS = ["--trace", "kernels,collectives"]
FACTS = ["name", "elements", "bytes", "element_type", "reduction", "peer", "sequence", "result"]


def in_order(trace):
    return sorted(trace.of("collective"), key=lambda row: row["begin"])


@pytest.mark.parametrize("library", ["nccl", "rccl"])
def test_what_a_rank_exchanges(library):
    rows = in_order(Trace(record(PROGRAMS / f"play_{library}", 1, flags=FLAGS)))[:9]
    assert [tuple(row[fact] for fact in FACTS) for row in rows] == [
        ("ncclAllReduce", 1000, 4000, "float32", "sum", -1, 1, 0),
        ("ncclReduce", 1001, 8008, "int64", "max", 3, 2, 0),
        ("ncclAllGather", 1002, 2004, "bfloat16", "", -1, 3, 0),
        ("ncclRecv", 1003, 1003, "uint8", "", 0, 1, 0),
        ("ncclBroadcast", 1004, 2008, "float16", "", 2, 4, 0),
        ("ncclAllToAllv", 1005, 4020, "float32", "", -1, 5, 0),
        ("ncclAllReduce", 1006, 0, "unknown", "custom", -1, 0, 4),
        ("ncclAllReduce", 1007, 4028, "float32", "sum", -1, 6, 0),
        ("ncclAllReduce", 1 << 33, 1 << 35, "float32", "avg", -1, 7, 0),
    ]
    assert {(row["rank"], row["ranks"]) for row in rows if not row["result"]} == {(1, 4)}


def test_ranks_agree_on_communicators_and_sequences():
    ranks = 'for rank in 0 1 2 3; do "$0" $rank || exit; done'
    rows = in_order(Trace(record("sh", "-c", ranks, PROGRAMS / "play_nccl", flags=FLAGS)))
    meetings = {}
    for row in rows:
        if not row["result"]:
            key = row["elements"], row["communicator"], row["sequence"]
            meetings.setdefault(key, []).append(row["rank"])

    def members(elements):
        return [ranks for key, ranks in meetings.items() if key[0] == elements]

    for elements in (1000, 1001, 1002, 1004, 1005, 1 << 33, 2002):
        assert members(elements) == [[0, 1, 2, 3]]
    assert members(1003) == [[0, 1]]
    assert members(1007) == [[0, 1, 3]]
    assert members(2000) == members(2001) == [[0, 1]] * 2
    assert members(2003) == [[0, 1]] * 4
    assert len({key[1] for key in meetings} - {0}) == 1 + 2 + 2 + 1 + 4


@stand_in.each_rocm
def test_collectives_are_tied_to_their_kernels(rocm):
    library = PROGRAMS / "libplay_rccl_library.so"
    trace = Trace(stand_in.record("hip_play", library, 0, flags=FLAGS, rocm=rocm))
    rows = [row for row in in_order(trace) if not row["result"]]
    assert len(trace.kernels) == len(trace.run.dispatches) == 11
    served = [[row["elements"] for row in rows if row["call"] == k["call"]] for k in trace.kernels]
    alone = [1005, 1007, 1 << 33, 2000, 2001, 2002, 2003, 2003]
    assert served == [[1000], [1001], [1002, 1003, 1004], *([elements] for elements in alone)]
    calls = {row["id"]: row["name"] for row in trace.of("call")}
    assert [calls[k["call"]] for k in trace.kernels[1:3]] == ["ncclReduce", "ncclGroupEnd"]
    assert {row["stream"] for row in rows} == {kernel["stream"] for kernel in trace.kernels}


BY_CTYPES = """
import sys
from ctypes import *
class UniqueId(Structure):
    _fields_ = [("internal", c_byte * 128)]
for path in sys.argv[1:]:
    nccl, comm = CDLL(path), c_void_p()
    assert nccl.ncclCommInitRank(byref(comm), 4, UniqueId((1,) * 128), 2) == 0
    assert nccl.ncclAllReduce(None, None, c_size_t(1000), 7, 0, comm, None) == 0
    assert nccl.ncclCommDestroy(comm) == 0
"""
NCCL, RCCL = (BUILD / f"tests/markers/lib{name}.so" for name in ("nccl", "rccl"))


@pytest.mark.parametrize("library", [NCCL, RCCL], ids=["nccl", "rccl"])
@pytest.mark.parametrize("is_loaded_at_start", [False, True])
def test_a_library_that_ctypes_opens(library, is_loaded_at_start):
    env = {"LD_PRELOAD": library} if is_loaded_at_start else {}
    trace = Trace(record(sys.executable, "-S", "-c", BY_CTYPES, library, flags=FLAGS, env=env))
    (row,) = trace.of("collective")
    assert (row["name"], row["bytes"], row["rank"], row["ranks"]) == ("ncclAllReduce", 4000, 2, 4)
    assert row["communicator"] and len(trace.of("call")) == 3


def test_a_second_copy_works_as_before_and_gets_a_warning():
    trace = Trace(record(sys.executable, "-S", "-c", BY_CTYPES, NCCL, RCCL, flags=FLAGS))
    assert len(trace.of("collective")) == 1
    assert "librccl.so are not recorded" in trace.run.stderr


def test_collectives_are_not_in_the_default_trace():
    assert Trace(record(PROGRAMS / "play_nccl", 0)).of("collective") == []
