"""Scripts for play.c, and what a trace says of them."""

import itertools
from pathlib import Path

import harness
import stand_in
from harness import BUILD, PROGRAMS

ROCM = BUILD / "lib/gputap/rocm"
APIS = ["roctx64", "sdk", "nvtx"]
PUSH_POP, START_STOP, MARK = range(3)
UNFINISHED, CUT = 1, 2
THREAD, STREAM, DEVICE = range(3)
PLAIN, GEMM_FLOAT, GEMM_DOUBLE = range(3)

_numbers = itertools.count()


def line(operation, text=None, number=0):
    data = text.encode() if isinstance(text, str) else text
    return f"{operation} {number} {'-' if data is None else 'x' + data.hex()}\n"


def push(text, domain=0):
    return line("push", text, domain)


def pop(domain=0):
    return line("pop", number=domain)


def start(text, domain=0):
    return line("start", text, domain)


def stop(which):
    return line("stop", number=which)


def mark(text, domain=0):
    return line("mark", text, domain)


def launch(kernel=PLAIN):
    return line("launch", number=kernel)


def within(text, *lines):
    return push(text) + "".join(lines) + pop()


def on_thread(*lines):
    return line("thread") + "".join(lines) + line("end")


def in_child(*lines):
    return line("fork") + "".join(lines) + line("end")


def script(*lines):
    path = Path(f"script-{next(_numbers)}").resolve()
    path.write_text("".join(lines))
    return path


def play(api, *lines, **options):
    """Records a script with no GPU runtime."""
    return Trace(harness.record(PROGRAMS / f"play_{api}", script(*lines), **options))


def play_on_hip(api, *lines, **options):
    library = PROGRAMS / f"libplay_{api}_library.so"
    return Trace(stand_in.record("hip_play", library, script(*lines), **options))


class Trace:
    def __init__(self, run):
        self.run = run
        self.rows = harness.events(run.trace)
        self.ranges = sorted(self.of("range"), key=lambda row: row["begin"])
        self.kernels = sorted(self.of("kernel"), key=lambda row: row["launched"])
        self.texts = [row["text"] for row in self.ranges]
        self.scopes = dict(enumerate(self.of("scope"), 1))
        assert self.of("loss") == []

    def of(self, kind):
        return [row for row in self.rows if row["kind"] == kind]

    def returned(self):
        return [int(word) for word in self.run.stdout.split()]

    def labels(self, kind):
        return {row["subject"]: row["text"] for row in self.of("label") if row["type"] == kind}

    def path(self, scope):
        row = self.scopes.get(scope)
        return (*self.path(row["parent_index"]), row["text"]) if row else ()

    def kernel_paths(self):
        return [self.path(kernel["scope_index"]) for kernel in self.kernels]
