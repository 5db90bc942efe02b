"""The HTML page: its data, and what headless Chromium makes of it."""

import itertools
import json
import re
import struct
from pathlib import Path

import pytest
from traces import KILLED, MS, US, Program, Trace

from counting import count
from harness import PROGRAMS, gputap, run

BROWSER = Path(__file__).with_name("browser.js")
HOSTILE = "</script><!--<img src=x onerror=window.hit=1>"
CANVAS = "document.querySelector('canvas')"


def export(*words):
    gputap("export", "-f", "html", "-o", "page.html", *words)
    parts = re.findall(r'application/json">(.*)</script>', Path("page.html").read_text())
    return [json.loads(part) for part in parts]


def browse(*steps):
    """The values of the expressions. The page must raise no error and fetch nothing."""
    command = ["env", "-u", "LD_PRELOAD", "node", BROWSER, "page.html"]
    result = json.loads(run(*command, input=json.dumps(steps)).stdout)
    assert result["errors"] == []
    assert result["requests"] == [Path("page.html").absolute().as_uri()]
    return result["values"]


def text_of(selector):
    return f"document.querySelector({selector!r}).innerText"


def click(section, label):
    targets = f"[...document.querySelectorAll('#{section} :is(button, td.name)')]"
    return f"{targets}.find(node => node.textContent == {label!r}).click()"


def tip_at(lane, ns):
    """Points at a time in the first lane of a type, and gives the text that appears."""
    return f"""{{
        const box = {CANVAS}.getBoundingClientRect();
        const lane = timeline.lanes.find(lane => lane.type == {lane!r});
        {CANVAS}.dispatchEvent(new PointerEvent('pointermove',
            {{clientX: box.x + timeline.xOf({ns}), clientY: box.y + RULER + lane.top + 10}}));
        document.getElementById('tip').textContent
    }}"""


def triples(numbers):
    return zip(numbers[::3], numbers[1::3], numbers[2::3])


def test_a_reader_finds_sorts_and_zooms():
    program = Program(host=HOSTILE, gpus=[HOSTILE])
    program.memory(0, 3 << 30)
    for _ in range(10):
        begin = program.now
        program.range(HOSTILE, begin, begin + MS)
        program.now += MS
        program.launch("gemm", 3 * MS, scope=program.scope("step"))
        program.launch(HOSTILE, 100 * US, scope=program.scope("step"))
        program.launch(HOSTILE, 100 * US, scope=program.scope("step"))
        program.wait()
        program.range("step", begin, program.now)
    export(program.write(state=KILLED, result=9))
    first = text_of("#kernels td")
    pixel = f"{CANVAS}.getContext('2d').getImageData(timeline.xOf(2e6), RULER + 16 + "
    pixel += "timeline.lanes.find(lane => lane.type == 'kernels').top + 4, 1, 1).data"
    checks = {
        text_of("#findings"): "The GPU waits for the host",
        text_of("#findings .finding"): f'inside the range "{HOSTILE}"',
        text_of(".alarm"): "Incomplete: 1 process ended abruptly",
        text_of("#endings"): "killed by signal 9",
        text_of("#steps"): "10 × step: median 4.21 ms",  # noqa: RUF001
        text_of("#memory"): "3.00 GiB",
        text_of("#kernels tbody tr"): "gemm\t30.0 ms",
        f"{click('kernels', 'gemm')}, {text_of('.details')}": "65536\t64",
        f"{click('kernels', 'Calls')}, {first}": HOSTILE,
        f"{click('kernels', 'Calls')}, {first} + '!'": "gemm!",
        f"String({pixel}[3])": "255",
        tip_at("kernels", 2 * MS): "gemm\n3.00 ms, at 1.01 ms",
        tip_at("memory", 2 * MS): "3.00 GiB",
        f"{click('timeline', 'Zoom in')}, 'zoomed'": "zoomed",
        text_of("#timeline"): "10.5 ms in view",
        "`${window.hit} ${document.images.length}`": "undefined 0",
    }
    for expected, value in zip(checks.values(), browse(*checks), strict=True):
        assert expected in value


def test_a_large_trace_keeps_samples_and_leads_to_all_events():
    run(PROGRAMS / "synthesize", "run.gputap", 500_000, 2000)
    page, chart = export("run.gputap")
    assert (len(page["kernels"]), page["wholes"]["kernels"]["rows"]) == (512, 2000)
    assert 50_000 < sum(len(lane["slices"]) // 3 for lane in chart["lanes"]) <= 240_000
    (lane,) = (lane for lane in chart["lanes"] if lane["type"] == "kernels")
    busy = sum(cells * percent for cells, percent, _ in triples(lane["cells"]))
    assert busy * chart["cell_ns"] / 100 == pytest.approx(page["devices"][0]["compute_ns"], 0.01)
    note, _, command = browse(
        text_of("#kernels .tools"),
        click("timeline", "Next sample of events"),
        text_of("#timeline code"),
    )
    assert "The first 512 of 2,000" in note
    _, chart = export(*command.split()[4:], "run.gputap")
    assert chart["window_ns"] == chart["period_ns"]


def test_a_small_trace_has_every_event_at_its_time():
    trace = Trace()
    truth = [(i * i * 7, i * 3 + 1, f"k{i % 5}") for i in range(300)]
    for begin, ns, name in truth:
        trace.kernel(name, begin, begin + ns)
    _, chart = export(trace.write())
    gaps, lengths, names = zip(*triples(chart["lanes"][0]["slices"]))
    names = [chart["names"][name] for name in names]
    assert list(zip(itertools.accumulate(gaps), lengths, names)) == truth


def test_a_slow_step_opens_in_the_timeline_and_kernels_have_their_origins():
    program = Program()
    operator = program.define("site", type=0, text="aten::mm")
    site = program.define("site", type=1, parent=operator, object="/lib/solver.so", address=0x1234)
    for step in range(10):
        begin = program.now
        program.launch("gemm", (9 if step == 7 else 1) * MS, scope=program.scope("step"), site=site)
        program.wait()
        program.range("step", begin, program.now)
    export(program.write())
    _, span, operators, _, stack = browse(
        click("steps", "Show at 7.08 ms"),
        "timeline.span",
        text_of("#operators tbody"),
        click("launch-sites", "gemm"),
        text_of("#launch-sites .details"),
    )
    assert operators.split()[:4] == ["aten::mm", "gemm", "18.0", "ms"]
    assert "solver.so" in stack
    assert span == pytest.approx(1.1 * 9011 * US)


def test_ranks_beyond_the_detailed_ones_have_bars():
    for rank in range(10):
        program = Program(pid=100 + rank, rank=rank, gpus=[f"g{rank}"])
        program.launch("gemm", MS)
        program.write(f"job/{rank}.gputap")

    def detail(*words):
        lanes = export(*words, "job")[1]["lanes"]
        return {lane["rank"]: bool(lane["slices"]) for lane in lanes if lane["type"] == "kernels"}

    assert detail() == {rank: rank < 8 for rank in range(10)}
    assert detail("--ranks", "9") == {9: True}


def test_an_empty_trace_gets_a_page_that_says_so():
    run(PROGRAMS / "synthesize", "run.gputap", input="")
    export("run.gputap")
    (text,) = browse(text_of("main"))
    assert "Empty trace" in text
    assert "Nothing stands out" not in text


def test_a_cut_trace_gets_a_page_that_says_so():
    run(PROGRAMS / "synthesize", "run.gputap", 100_000)
    whole = Path("run.gputap").read_bytes()
    Path("run.gputap").write_bytes(whole[: len(whole) // 2])
    page, chart = export("run.gputap")
    assert not page["complete"]
    assert "not closed" in page["problems"][0]
    assert chart["lanes"]


def test_counters_readings_symbols_and_chosen_steps():
    program = Program()
    power = program.define("counter", type=3, identity="gpu0", unit="W", text="power")
    for step in range(4):
        begin = program.now
        program.launch("_Z4gemmPf", MS)
        program.wait()
        program.range("decode", begin, program.now)
        (watts,) = struct.unpack("Q", struct.pack("d", 100.5 * step))
        program.event("reading", begin, begin, counter=power, value=watts)
    counted = count("roofline", 11, flags=["--replay", "application"]).trace
    page, _ = export("--step", "decode", program.write(), counted)
    (row,) = (row for row in page["counters"] if row["name"] == "raw_kernel")
    readings, steps, _, kernel, _, counters = browse(
        text_of("#readings tbody"),
        text_of("#steps"),
        click("kernels", "gemm(float*)"),
        text_of("#kernels .details"),
        click("counters", "raw_kernel"),
        text_of("#counters .details"),
    )
    assert readings.split()[:6] == ["power", "gpu0", "150.8", "0", "301.5", "W"]
    assert "decode: median" in steps
    assert "_Z4gemmPf" in kernel
    assert f"bytes_read\t{row['values'][0]['mean']:,.0f}\t" in counters
