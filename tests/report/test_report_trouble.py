"""Hangs, losses, odd names and bad input."""

import json
import random
import re
from pathlib import Path

import pytest
from traces import EXITED, KILLED, MS, RUNNING, VANISHED, Program, Trace, by_name

from harness import gputap, report


def words(text):
    return " ".join(text.split())


def test_each_thread_of_each_hung_rank_is_shown():
    for rank in range(12):
        trace = Trace(pid=100 + rank, rank=rank)
        trace.define("label", process=trace.process, type=0, subject=7, text="loader")
        trace.kernel("done", 0, MS)
        trace.range("step", 1 * MS, 5000 * MS, unfinished=True)
        trace.range("backward", 2 * MS, 5000 * MS, unfinished=True)
        trace.call("hipStreamSynchronize", 1000 * MS, 5000 * MS, unfinished=True)
        trace.call("hipMalloc", 4500 * MS, 5000 * MS, thread=7, unfinished=True)
        trace.range("exchange", 3000 * MS, 5000 * MS, thread=8, unfinished=True)
        for begin in (2000 * MS, 3000 * MS):
            trace.kernel("stuck", begin, 5000 * MS, launched=begin, stream=3, unfinished=True)
        trace.write(f"job/{rank}.gputap", KILLED, 15)
    result = report("job")
    assert (result["complete"], result["unfinished"]) == (False, 24)
    assert by_name(result["kernels"], "calls") == {"done": 12}
    for process in result["processes"]:
        assert (process["state"], process["signal"]) == ("killed", 15)
        assert [(t["name"], t["call"], t["for_ns"], t["ranges"]) for t in process["threads"]] == [
            (None, "hipStreamSynchronize", 4000 * MS, ["step", "backward"]),
            (None, None, None, ["exchange"]),
            ("loader", "hipMalloc", 500 * MS, []),
        ]
        (work,) = process["unfinished"]
        assert (work["name"], work["count"], work["for_ns"]) == ("stuck", 2, 3000 * MS)
    text = gputap("report", "job").stdout
    assert text.count("in hipStreamSynchronize for 4.00 s, inside step > backward") == 12
    assert text.count("in no call, inside exchange for 2.00 s") == 12
    assert text.count("last seen at 5000ms") == 12
    assert text.count("stream 3: 2 x stuck") == text.count("killed by signal 15") == 12


@pytest.mark.parametrize(
    ("state", "result", "closed", "complete", "phrase"),
    [
        (EXITED, 7, True, True, "exited with status 7"),
        (KILLED, 9, True, False, "killed by signal 9"),
        (VANISHED, 0, True, False, "ended without its exit handlers"),
        (RUNNING, 0, False, False, "1 file is not closed"),
    ],
)
def test_how_a_process_ended(state, result, closed, complete, phrase):
    trace = Trace()
    trace.kernel("k", 0, 1)
    path = trace.write(state=state, result=result, closed=closed)
    assert report(path)["complete"] == complete
    text = gputap("report", path).stdout
    assert phrase in text
    assert ("INCOMPLETE" in text) != complete


def test_losses_by_cause():
    trace = Trace()
    trace.kernel("k", 0, 1)
    trace.event("loss", 0, 5, type=0, count=3)
    trace.event("loss", 6, 9, type=0, count=4)
    trace.event("loss", 1 * MS, 3 * MS, type=3, count=0, text="torch.profiler ran")
    trace.event("loss", 0, 5, type=6, count=1)
    for _ in range(2):
        trace.event("note", 0, 0, text="no kernel matched")
    result = report(trace.write())
    assert (result["complete"], result["lost"]) == (False, 8)
    losses = [(x["cause"], x["count"], x["uncounted_stretches"]) for x in result["losses"]]
    assert losses == [("ring full", 7, 0), ("other tool", 0, 1), ("not written", 1, 0)]
    text = words(gputap("report", "run.gputap").stdout)
    assert "7 operations were lost (ring full)" in text
    assert "from 1.00 ms to 3.00 ms (other tool): torch.profiler ran" in text
    assert text.count("warning: no kernel matched") == 1


def test_a_run_without_gpu_work_says_so():
    result = report(Trace().write())
    assert result["complete"]
    assert result["kernels"] == result["devices"] == result["findings"] == []
    assert "used no GPU" in gputap("report", "run.gputap").stdout


def unescaped(name):
    return re.sub(rb"\\x([0-9a-f]{2})", lambda m: bytes.fromhex(m[1].decode()), name.encode())


def test_any_bytes_stay_distinct_text():
    chance = random.Random(3)
    pieces = [b"\\", b"x", b"ff", b"\xff", b"\x1b[2J", b"\n", b'"', b"\xc2\x9b", b"\xe2\x80\xae"]
    pieces += [
        b"\xed\xa0\x80",
        b"\xc0\x80",
        b"\xf4\x90\x80\x80",
        b"\xe6\xa0\xb8",
        b"%n",
        b"<",
        b")",
    ]
    names = {b"".join(chance.choices(pieces, k=chance.randrange(1, 6))) for _ in range(400)}
    names |= {b"\\xff", b"\xff", b"t<" * 32768, b"\xe6\xa0\xb8" * 200}
    trace = Trace(host="\x1b]0;host\a", gpus=["\x1b[31m"])
    for i, name in enumerate(sorted(names)):
        scope = trace.define("scope", hex=name.hex())
        symbol = trace.define("symbol", hex=name.hex())
        trace.kernel(symbol, i * MS, i * MS + 1, launched=i * MS, scope=scope)
        trace.event("range", i * MS, i * MS + MS - 1, hex=name.hex())
        trace.event("note", 0, 0, hex=name[:60].hex())
    trace.write()
    outputs = []
    for flags in (["--json"], ["--top", "0"], ["--top", "0", "--full-names"]):
        with open("out", "wb") as out:
            gputap("report", *flags, "run.gputap", stdout=out)
        outputs.append(Path("out").read_bytes().decode("utf-8"))
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", outputs[-1])
    for table in ("kernels", "ranges"):
        assert {unescaped(row["name"]) for row in json.loads(outputs[0])[table]} == names


def test_text_fits_100_columns_and_keeps_what_tells_kernels_apart():
    program = Program()
    for functor in ("CUDAFunctor_add<float>", "GeluFunctor<c10::Half>"):
        arguments = f"4, at::native::(anonymous namespace)::{functor}, std::array<char*, 3ul>"
        for _ in range(3):
            program.launch(f"void at::native::elementwise<{arguments}>(int, float*)", MS)
    program.launch("short(int)", 3 * MS + 1)
    program.memory(0, 1 << 30)
    lines = gputap("report", program.write()).stdout.split("\n")
    assert max(map(len, lines)) <= 100
    first = lines.index("Kernels") + 2
    assert lines[first].split() == [
        "3.00",
        "ms",
        "33.3%",
        "1",
        "3.00",
        "ms",
        "3.00",
        "ms",
        "short(int)",
    ]
    assert "elementwise<4, CUDAFunctor_add<" in lines[first + 1]
    assert "elementwise<4, GeluFunctor<" in lines[first + 2]
    assert "and 2 more" in gputap("report", "--top", "1", "run.gputap").stdout


@pytest.mark.parametrize("seed", range(8))
def test_absurd_values_get_a_report(seed):
    chance = random.Random(seed)

    def wild(bits):
        return chance.choice([0, 1, 2, 2**bits - 1, 2 ** (bits - 1), chance.getrandbits(bits)])

    trace = Trace(gpus=["a", ""])
    for _ in range(3000):
        kind = chance.choice(
            ["call", "kernel", "copy", "range", "memory", "collective", "loss", "summary"]
        )
        line = {
            key: wild(64)
            for key in [
                "begin",
                "end",
                "launched",
                "call",
                "bytes",
                "grid_x",
                "count",
                "total_ns",
                "untimed",
            ]
        }
        line.update(
            {key: wild(31) for key in ["thread", "graph", "node", "block_x", "ranks", "stream"]}
        )
        line.update(kind=kind, process=trace.process, flags=wild(7) & ~1, type=wild(16))
        line.update(name="hipFree", symbol="k", text="step", device=chance.choice([0, 2, 3]))
        trace.lines.append({**line, "scope": trace.scope("step") if seed % 2 else 0})
    trace.write()
    assert report("run.gputap")["kernels"]
    assert "Kernels" in gputap("report", "run.gputap").stdout
    gputap("diff", "run.gputap", "run.gputap")


def test_a_cut_trace_gets_a_report_that_says_so():
    program = Program()
    for _ in range(20000):
        program.launch("k", 10)
    data = program.write().read_bytes()
    Path("cut.gputap").write_bytes(data[: len(data) * 2 // 3])
    result = report("cut.gputap")
    assert not result["complete"]
    assert "cut short" in result["problems"][0]
    assert 0 < result["kernels"][0]["calls"] < 20000


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 1, "trace.gputap"),
        (["absent"], 1, "No such file"),
        (["empty"], 1, "empty"),
        (["text"], 1, "not a"),
        (["--top", "-1", "run.gputap"], 2, "--top takes a number"),
        (["--from", "soon", "run.gputap"], 2, "--from"),
        (["--from", "2s", "--to", "1s", "run.gputap"], 2, "later than"),
        (["--last", "2s", "--to", "1s", "run.gputap"], 2, "cannot be combined"),
        (["--from", "2s", "run.gputap"], 1, "past the end"),
    ],
)
def test_bad_input(arguments, status, message):
    Trace().write()
    Path("empty").touch()
    Path("text").write_text("some words\n" * 20)
    result = gputap("report", *arguments, status=status)
    assert message in result.stderr
    assert not result.stdout


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        assert "No space" in gputap("report", Trace().write(), stdout=full, status=1).stderr
