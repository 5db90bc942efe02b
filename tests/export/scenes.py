"""Builds traces with a known content."""

import itertools
import json
import random
import tempfile
from pathlib import Path

from harness import PROGRAMS, run

START = 5_000_000_000_123
HIP, HSA, CUDA, RCCL = 1, 3, 7, 11
START_STOP, MARK = 1, 2
RELEASE, SCRATCH = 64, 4
COPIES = {2: "HOST_TO_DEVICE", 3: "DEVICE_TO_HOST", 4: "DEVICE_TO_DEVICE", 6: "FILL"}

# The bytes, and the text that an export must show for them.
HARD_NAMES = [
    *(
        (text.encode(), text)
        for text in [
            *[
                'a "quoted", name',
                "back\\slash\\",
                "two\nlines\r\n",
                "\x01\x1b[0m\x7f",
                "ядро 核 🙂",
            ],
            *["=1+1", "+a", "-a", "@SUM(A1)", "\tx", "\rx", "'=1+1", " =1", "'plain"],
            *["'); DROP TABLE x;--", "</script>", "%s%n", "T<" * 32768],
        ]
    ),
    (b"a\xff", r"a\xff"),
    (b"a\xfe", r"a\xfe"),
    (rb"a\xff", r"a\x5cxff"),
    (b"\xed\xa0\x80\xe2\x82", r"\xed\xa0\x80\xe2\x82"),
]


def hex_of(text):
    return (text if isinstance(text, bytes) else text.encode()).hex()


def synthesize(*arguments, lines=()):
    path = Path(tempfile.mkdtemp(dir=Path.cwd())) / "made.gputap"
    run(PROGRAMS / "synthesize", path, *arguments, input="".join(lines))
    return path


def bulk_trace(events):
    return synthesize(events)


class Scene:
    def __init__(self):
        self.definitions, self.processes = {}, []

    def define(self, kind, text, **fields):
        if text is None:
            return 0
        line = json.dumps({"kind": kind, "hex": hex_of(text), **fields})
        return self.definitions.setdefault(line, len(self.definitions) + 1)

    def process(self, **options):
        self.processes.append(Process(self, **options))
        return self.processes[-1]

    def slices(self, ranks=None):
        chosen = [each for each in self.processes if ranks is None or each.rank in ranks]
        return [row for process in chosen for row in process.slices]

    def save(self):
        rows = [{**json.loads(line), "id": id} for line, id in self.definitions.items()]
        for process in self.processes:
            end = max(row["end"] for row in process.rows)
            # A program stores its events as they end.
            rows += sorted(process.rows, key=lambda row: row["end"])
            rows.append({"kind": "state", "process": process.id, "type": 1, "begin": end})
        return synthesize(lines=[json.dumps(row) + "\n" for row in rows])


class Process:
    def __init__(
        self, scene, pid=100, rank=-1, host="node1", command="./app\0a b\0", product="MI210"
    ):
        self.scene, self.pid, self.rank = scene, pid, rank
        self.rows, self.slices = [], []
        self.calls, self.others = itertools.count(1), itertools.count(10**6)
        begin = START - 100 + len(scene.processes)
        host = scene.define("string", host)
        self.id = scene.define("process", command, pid=pid, rank=rank, host=host, begin=begin)
        properties = scene.define("string", "simd_count 416\nsimd_per_cu 4\nfw_version 150\n")
        product = scene.define("string", product)
        self.device = scene.define(
            "device", "gfx90a", type=HIP, process=self.id, product=product, properties=properties
        )

    def add(self, kind, begin, end, shown=None, **fields):
        row = {"kind": kind, "process": self.id, "thread": self.pid, "begin": begin, "end": end}
        self.rows.append({**row, **fields})
        if shown is not None:
            self.slices.append((shown, begin, end))
        return fields.get("id")

    def call(self, name, begin, end, kind="call", **fields):
        return self.add(kind, begin, end, name, name=name, id=next(self.calls), **fields)

    def range(self, text, begin, end, **fields):
        return self.add("range", begin, end, text, hex=hex_of(text), id=next(self.calls), **fields)

    def work(self, kind, begin, end, shown, **fields):
        fields = {"device": self.device, "launched": begin, "id": next(self.others), **fields}
        self.add(kind, begin, end, shown, **fields)

    def kernel(self, name, begin, end, ranges=None, captured=None, **fields):
        registers = {"registers": 40, "accumulation_registers": 4, "scalar_registers": 16}
        fields["symbol"] = self.scene.define("symbol", name, **registers)
        fields["scope"] = self.scene.define("scope", ranges)
        fields["capture_scope"] = self.scene.define("scope", captured)
        for name_of_size, sizes in (("grid", (640, 4, 3)), ("block", (64, 2, 1))):
            fields |= {f"{name_of_size}_{axis}": size for axis, size in zip("xyz", sizes)}
        self.work("kernel", begin, end, name, **fields)

    def copy(self, type, begin, end, **fields):
        self.work("copy", begin, end, f"MEMORY_COPY_{COPIES[type]}", type=type, **fields)

    def memory(self, begin, end, **fields):
        fields = {"device": self.device, "address": 0x7F0000001000, **fields}
        self.add("memory", begin, end, id=next(self.calls), **fields)

    def loss(self, text, begin, **fields):
        self.add("loss", begin, begin, text=text, **fields)


def small_scene():
    """One event of each sort."""
    scene, t = Scene(), START
    process = scene.process()
    scene.define("label", "main", process=process.id, subject=100)
    process.range("step", t, t + 1000)
    process.memory(t + 20, t + 30, bytes=4096, call=process.call("hipMalloc", t + 10, t + 50))
    call = process.call("hipMemcpyAsync", t + 100, t + 120)
    process.copy(2, t + 150, t + 250, bytes=4000, stream=2, call=call, launched=t + 110)
    call = process.call("hipLaunchKernel", t + 300, t + 380)
    process.call("hsa_signal_store_relaxed", t + 320, t + 330, api=HSA)
    launch = {"stream": 2, "queue": 3, "call": call, "launched": t + 310}
    sizes = {"shared_bytes": 1000, "scratch_bytes": 12}
    process.kernel("_ZN4demo5scaleIfLi2EEEvPT_i", t + 400, t + 500, "step", **launch, **sizes)
    launch |= {"call": process.call("hipGraphLaunch", t + 600, t + 650), "launched": t + 610}
    for node, begin, end in [(1, 700, 750), (2, 760, 780)]:
        process.kernel("node", t + begin, t + end, "step", "capture", graph=1, node=node, **launch)
    collective = {"api": RCCL, "ranks": 8, "peer": -1, "bytes": 1024, "element_type": "float32"}
    process.call("ncclAllReduce", t + 800, t + 850, "collective", thread=101, **collective)
    call = process.call("hipFree", t + 900, t + 930, result=-3)
    process.memory(t + 910, t + 920, bytes=4096, call=call, flags=RELEASE)
    process.memory(t + 390, t + 395, bytes=77, type=SCRATCH, queue=3)
    process.range("done", t + 950, t + 950, type=MARK)
    return scene


def add_random_step(process, pick, begin):
    """Slices of one thread or stream overlap in every way, and many share a start or an end."""
    end = begin + pick([0, 100, 100, 200, 700, 3001, 12345])
    thread = {"thread": process.pid + pick(range(3))}
    work = {"stream": pick(range(2)), "queue": pick(range(3)), **thread}
    sort = pick(range(7))
    if sort == 0:
        process.call(f"hipCall{pick(range(5))}", begin, end, **thread)
    elif sort == 1:
        name, api = pick([("hsa_init", HSA), ("cudaFree", CUDA), ("ncclGroupEnd", RCCL)])
        process.call(name, begin, end, api=api, **thread)
    elif sort == 2:
        process.range(f"range {pick(range(9))}", begin, end, type=pick([0, START_STOP]), **thread)
    elif sort == 3:
        process.range("mark", begin, begin, type=MARK, **thread)
    elif sort == 4:
        process.kernel(f"kernel{pick(range(4))}", begin, end, **work)
    elif sort == 5:
        process.copy(pick(list(COPIES)), begin, end, bytes=pick(range(9999)), **work)
    else:
        process.memory(begin, end, bytes=pick(range(9999)), flags=pick([0, RELEASE]), **thread)


def busy_scene(seed, processes, steps):
    pick, scene = random.Random(seed).choice, Scene()
    for rank in range(processes):
        process = scene.process(pid=100 + 10 * (rank % 2), rank=rank)
        process.call("hipInit", START, START + 5)
        for _ in range(steps):
            add_random_step(process, pick, START + 100 * pick(range(1000)))
        for step in range(40):
            process.range("request", START + step, START + 9000 + step, type=START_STOP)
    return scene
