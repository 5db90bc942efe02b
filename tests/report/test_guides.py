"""Runs the commands of docs/guides. What a section has in italics must be in their output."""

import re
import shlex
import shutil

import pytest
from traces import KILLED, MS, US, Program

import stand_in
from counting import MOCK, count
from harness import ROOT, gputap

UNFINISHED = {"unfinished": True}


def serve(attention_ns=200 * US):
    program = Program()
    operator = program.define("site", type=0, text="aten::mm")
    program.event("note", 0, 0, type=1)
    for step in range(200):
        launch = program.enqueue("hipGraphLaunch", 0)
        nodes = {"gemm": 500 * US, "flash_fwd": attention_ns, "ncclDevKernel": 100 * US}
        for node, (name, ns) in enumerate(nodes.items(), 1):
            launch.update(begin=program.free, end=program.free + ns)
            program.kernel(name, **launch, graph=1, node=node, site=operator)
            program.free += ns
        program.wait(5 * MS if step == 100 else 5 * US)
    return program


def leave_unfinished(program, path):
    program.call("hipStreamSynchronize", program.now, program.now, **UNFINISHED)
    program.kernel("gemm", program.now, program.now, launched=program.now, **UNFINISHED)
    program.write(path, state=KILLED, result=9)


def serving():
    serve(150 * US).write("last-week.gputap")
    serve().write("serve.gputap")
    leave_unfinished(serve(), "killed.gputap")


def mpi():
    for rank in range(4):
        program = Program(pid=100 + rank, rank=rank, gpus=[f"g{rank}"])
        for step in range(20):
            program.now = begin = step * MS
            program.launch("stencil", (700 if rank == 2 else 400) * US, scope=program.scope("step"))
            program.copy(begin + 10 * US, begin + 90 * US, 1 << 20, launched=begin, stream=2)
            program.wait()
            program.range("exchange", program.now, begin + MS - 1)
            program.range("step", begin, begin + MS - 1)
        program.write(f"job/{rank}.gputap")
        leave_unfinished(program, f"hung/{rank}.gputap")


def kernels():
    for path, ns in [("old.gputap", 110 * US), ("new.gputap", 100 * US)]:
        program = Program()
        symbol = program.define("symbol", text="_Z4gemmPf", registers=128)
        site = program.define("site", type=1, object="/bench", address=0x1234)
        for step in range(50):
            program.launch(symbol, ns + step, site=site)
        program.write(path)
    shutil.copy(count("roofline", 11, flags=["--replay", "application"]).trace, "counted.gputap")


def output_of(line):
    words = shlex.split(line.partition("gputap ")[2])
    if words[0] == "record":
        words[words.index("-o") + 1] = "recorded/"
        on_stand_in = {**stand_in.driver(), **MOCK}
        return gputap(*words[: words.index("--")], "true", env=on_stand_in).stdout
    return "" if "$server" in words else gputap(*words).stdout


@pytest.mark.parametrize("prepare", [serving, mpi, kernels])
def test_each_question_gets_its_answer(prepare):
    prepare()
    guide = (ROOT / f"docs/guides/{prepare.__name__}.md").read_text().replace("\\\n", "")
    answered = 0
    for section in guide.split("\n## "):
        commands = re.search("```sh\n(.*?)```", section, re.S)
        lines = re.findall(".*gputap .*", commands[1]) if commands else []
        output = "".join(map(output_of, lines))
        for phrase in re.findall(r"\*(.+?)\*", section):
            assert phrase in output, f"{section}\n{output}"
            answered += 1
    assert answered >= 8
