"""The file: what goes in comes out, damage costs only its chunk, and old traces open."""

import random
import struct
from pathlib import Path

import pytest

from emitting import synthesize
from harness import PROGRAMS, events, gputap, report, run

FILE_HEADER, CHUNK_HEADER = 24, 64
WIDTHS = {
    "thread": 32,
    "id": 64,
    "call": 64,
    "launched": 64,
    "stream": 32,
    "grid_x": 64,
    "block_z": 32,
    "node": 32,
}


def random_kernels(seed, count):
    rng = random.Random(seed)
    bits = {name: rng.choice([0, 1, 8, 9, width]) for name, width in WIDTHS.items()}
    for _ in range(count):
        begin = rng.getrandbits(rng.choice([8, 40, 62]))
        yield {
            "kind": "kernel",
            "process": 1,
            "begin": begin,
            "end": begin + rng.getrandbits(rng.choice([1, 60])),
            "result": rng.choice([0, -1, 2**31 - 1]),
            "symbol": f"kernel {rng.randrange(700)}",
            "text": "t" * rng.choice([0, 0, 3]),
            **{name: rng.getrandbits(bits[name]) for name in WIDTHS},
        }


@pytest.mark.parametrize(("seed", "count"), enumerate([1, 2, 3, 1023, 1024, 9000]))
def test_any_values_come_back_in_time_order(seed, count):
    kernels = list(random_kernels(seed, count))
    found = events(synthesize("t.gputap", [{"kind": "process", "id": 1}, *kernels]), "kernel")
    order = [(row["begin"], -row["end"]) for row in found]
    assert order == sorted(order)
    keys = sorted(kernels[0])
    assert sorted([row[k] for k in keys] for row in found) == sorted(
        [row[k] for k in keys] for row in kernels
    )


def chunks_of(data):
    """Offset, type, rows and size of each chunk, read as docs/trace-format.md says."""
    offset = FILE_HEADER
    while offset < len(data):
        _, _, kind, _, _, rows, _, stored = struct.unpack_from("<QIIIIIII", data, offset)
        yield offset, kind, rows, CHUNK_HEADER + stored
        offset += CHUNK_HEADER + stored


def test_every_cut_and_every_changed_byte_costs_only_its_chunk():
    run(PROGRAMS / "synthesize", "whole.gputap", 200, 3)
    assert run(PROGRAMS / "damage", "whole.gputap").stdout.startswith("ok")


@pytest.mark.parametrize("command", [["report"], ["export", "-f", "perfetto", "-o", "out"]])
def test_commands_read_past_damage_and_say_so(command):
    run(PROGRAMS / "synthesize", "t.gputap", 100000)
    whole = sum(kernel["calls"] for kernel in report("t.gputap")["kernels"])
    data = bytearray(Path("t.gputap").read_bytes())
    data[len(data) // 2 : len(data) // 2 + 100] = bytes(100)
    Path("t.gputap").write_bytes(data[:-1000])
    damaged = report("t.gputap")
    assert whole * 0.8 < sum(kernel["calls"] for kernel in damaged["kernels"]) <= whole
    assert not damaged["complete"]
    result = gputap(*command, "t.gputap")
    assert "incomplete" in (result.stdout + result.stderr).lower()


def test_the_last_chunk_closes_the_file_and_points_to_its_index():
    run(PROGRAMS / "synthesize", "t.gputap", 1000)
    *_, index, close = chunks_of(Path("t.gputap").read_bytes())
    assert (index[1], close[1], close[2]) == (3, 5, index[3] - CHUNK_HEADER)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "t.gputap is empty"),
        (lambda data: data[:11], "t.gputap is cut short"),
        (lambda data: b"Name,Calls\r\n" * 50, "t.gputap is not a gputap trace"),
        (lambda data: data[:8] + b"\2\0\0\0sign" + data[16:], "t.gputap has the newer format 2"),
    ],
    ids=["empty", "cut", "other", "newer"],
)
def test_what_is_no_readable_trace_is_named(change, message):
    run(PROGRAMS / "synthesize", "t.gputap", 10)
    Path("t.gputap").write_bytes(change(Path("t.gputap").read_bytes()))
    lines = gputap("report", "t.gputap", status=1).stderr.splitlines()
    assert len(lines) == 1
    assert message in lines[0]


def test_a_file_that_is_named_twice_counts_once():
    run(PROGRAMS / "synthesize", "t.gputap", 10)
    assert report(".", "t.gputap")["kernels"] == report("t.gputap")["kernels"]


def test_hosts_are_aligned_by_their_wall_clocks():
    for host, offset, begin in [("a", 10**18, 7000), ("b", 10**18 + 5000, 1000)]:
        process = {
            "kind": "process",
            "id": 1,
            "host": host,
            "boot": host,
            "wall_offset": offset,
            "wall_error": 50,
        }
        kernel = {
            "kind": "kernel",
            "process": 1,
            "symbol": host,
            "launched": begin - 1,
            "begin": begin,
            "end": begin + 9,
        }
        synthesize(f"{host}.gputap", [process, kernel])
    found = [(k["name"], k["launched"], k["begin"], k["end"]) for k in events(".", "kernel")]
    assert found == [("b", 5999, 6000, 6009), ("a", 6999, 7000, 7009)]


@pytest.mark.parametrize("version", [0, 2, 2**31 + 1])
def test_a_changed_version_is_damage(version):
    run(PROGRAMS / "synthesize", "t.gputap", 1000)
    whole, data = report("t.gputap"), Path("t.gputap").read_bytes()
    Path("t.gputap").write_bytes(data[:8] + struct.pack("<I", version) + data[12:])
    damaged = report("t.gputap")
    assert (damaged["kernels"], damaged["complete"]) == (whole["kernels"], False)


@pytest.mark.parametrize("size", [0, 11])
def test_a_rank_that_left_next_to_nothing_does_not_cost_the_others(size):
    run(PROGRAMS / "synthesize", "a.gputap", 1000)
    Path("b.gputap").write_bytes(Path("a.gputap").read_bytes()[:size])
    both = report(".")
    assert (both["kernels"], both["complete"]) == (report("a.gputap")["kernels"], False)
    Path("a.gputap").write_bytes(b"")
    assert "are empty" in gputap("report", ".", status=1).stderr


def test_a_loss_of_a_later_release_is_not_blamed_on_the_ring():
    loss = {"kind": "loss", "process": 1, "type": 77, "count": 5}
    trace = synthesize("t.gputap", [{"kind": "process", "id": 1}, loss])
    text = gputap("report", trace).stdout
    assert report(trace)["lost"] == 5
    assert "not understood" in text
    assert "ring full" not in text


def test_long_ranges_get_a_chunk_of_their_own():
    now = 10**9
    short = [(now + i, now + i + 1, f"short {i}") for i in range(500)]
    ranges = [*short[:200], (5, now + 200, "long"), *short[200:], (7, now + 501, "")]
    rows = [{"kind": "range", "process": 1, "begin": b, "end": e, "text": t} for b, e, t in ranges]
    trace = synthesize("t.gputap", [{"kind": "process", "id": 1}, *rows])
    data = trace.read_bytes()
    begins = {n: struct.unpack_from("<Q", data, at + 40)[0] for at, _, n, _ in chunks_of(data)}
    assert (begins[500], begins[2]) == (now, 5)
    assert [(r["begin"], r["end"], r["text"]) for r in events(trace, "range")] == sorted(ranges)
