"""Builds traces whose every time is known, through tests/core/synthesize."""

import json
from pathlib import Path

from harness import PROGRAMS, run

US, MS = 1000, 1000_000
START = 10**9
NESTED, BAD_TIME, RELEASE = 4, 32, 64
TO_DEVICE, TO_HOST = 2, 3
GFX90A = "simd_count 416\nsimd_per_cu 4\nmax_waves_per_simd 8\nwave_front_size 64\n"
RUNNING, EXITED, KILLED, VANISHED = range(4)


class Trace:
    """One process. Times count from START."""

    def __init__(self, pid=100, rank=-1, host="n1", gpus=("gpu0",), **process):
        self.lines, self.ids, self.last, self.scopes = [], 0, START, {(): 0}
        self.thread = pid
        self.process = self.define(
            "process", pid=pid, rank=rank, host=host, boot=host, text="app\0", **process
        )
        self.devices = [
            self.define(
                "device",
                process=self.process,
                index=index,
                identity=gpu,
                text="gfx90a",
                properties=GFX90A,
            )
            for index, gpu in enumerate(gpus)
        ]

    def new_id(self):
        self.ids += 1
        return self.ids

    def define(self, kind, **fields):
        self.lines.append({"kind": kind, "id": self.new_id(), **fields})
        return self.ids

    def scope(self, *names):
        if names not in self.scopes:
            parent = self.scope(*names[:-1])
            self.scopes[names] = self.define("scope", parent=parent, text=names[-1])
        return self.scopes[names]

    def event(self, kind, begin, end, **fields):
        self.last = max(self.last, START + end)
        times = {"begin": START + begin, "end": START + end}
        common = {"kind": kind, "process": self.process, "thread": self.thread}
        self.lines.append({**common, "id": self.new_id(), **times, **fields})
        return self.lines[-1]["id"]

    def call(self, name, begin, end, **fields):
        return self.event("call", begin, end, name=name, **fields)

    def range(self, name, begin, end, **fields):
        return self.event("range", begin, end, text=name, **fields)

    def work(self, kind, begin, end, launched=0, device=0, **fields):
        fields.update(launched=START + launched, device=self.devices[device])
        return self.event(kind, begin, end, **fields)

    def kernel(self, symbol, begin, end, **fields):
        return self.work("kernel", begin, end, symbol=symbol, **fields)

    def copy(self, begin, end, size, direction=TO_DEVICE, **fields):
        return self.work("copy", begin, end, bytes=size, type=direction, **fields)

    def memory(self, time, size, device=0, **fields):
        flags = RELEASE if size < 0 else 0
        device = self.devices[device]
        self.event("memory", time, time, bytes=abs(size), flags=flags, device=device, **fields)

    def write(self, path="run.gputap", state=EXITED, result=0, closed=True):
        ending = {"kind": "state", "process": self.process, "id": 1, "type": state}
        lines = [*self.lines, {**ending, "result": result, "begin": self.last, "end": self.last}]
        lines += [] if closed else [{"kind": "unclosed"}]
        Path(path).parent.mkdir(exist_ok=True)
        run(PROGRAMS / "synthesize", path, input="".join(json.dumps(x) + "\n" for x in lines))
        return Path(path)


class Program(Trace):
    """A host thread that feeds one in-order stream: a launch takes 4 us, and 2 more to start."""

    def __init__(self, **options):
        super().__init__(**options)
        self.now = self.free = 0

    def spend(self, name, ns):
        self.now += ns
        return self.call(name, self.now - ns, self.now)

    def enqueue(self, function, ns):
        launched = self.now
        call = self.spend(function, 4 * US)
        begin = max(self.free, self.now + 2 * US)
        self.free = begin + ns
        return {"begin": begin, "end": self.free, "launched": launched, "call": call}

    def launch(self, symbol, ns, blocks=1024, **fields):
        shape = {"grid_x": blocks * 64, "block_x": 64}
        self.kernel(symbol, **self.enqueue("hipLaunchKernel", ns), **shape, **fields)

    def transfer(self, ns, size, **fields):
        self.copy(size=size, **self.enqueue("hipMemcpyAsync", ns), **fields)

    def wait(self, latency=5 * US):
        self.spend("hipStreamSynchronize", max(self.free - self.now, 0) + latency)


def by_name(rows, key=None):
    assert len({row["name"] for row in rows}) == len(rows)
    return {row["name"]: row[key] if key else row for row in rows}


def union_length(intervals):
    total = reach = 0
    for begin, end in sorted(intervals):
        total += max(end - max(begin, reach), 0)
        reach = max(reach, end)
    return total
