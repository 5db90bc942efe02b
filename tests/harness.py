"""What the tests share. Each test starts in an empty folder of its own."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("GPUTAP_BUILD", "build")
CACHE = Path(os.environ.get("GPUTAP_CACHE", "~/.cache/gputap")).expanduser()
GPUTAP = BUILD / "bin/gputap"
GUEST = BUILD / "lib/libgputap.so"
PROGRAMS = BUILD / "tests"
ASAN_RUNTIME = (PROGRAMS / "asan-runtime").read_text()
TIMEOUT_S = 120

# The sanitizer's runtime also lives in programs and GPU runtimes that were not written for it.
ASAN_OPTIONS = [
    "verify_asan_link_order=0",  # the guest and the stand-in are preloaded first
    "protect_shadow_gap=0",  # GPU drivers map memory there
    "use_sigaltstack=0",  # LLVM replaces that stack with one that cannot be unmapped
    "handle_segv=0",  # programs that crash on purpose must die of their signal
    "allocator_may_return_null=1",
    "detect_leaks=0",
    "alloc_dealloc_mismatch=0",
    "new_delete_type_mismatch=0",
]


def environment(env=None):
    """Ours with `env` on top, where None removes a variable, ready for a sanitized build."""
    merged = {**os.environ, **(env or {})}
    merged = {name: str(value) for name, value in merged.items() if value is not None}
    if ASAN_RUNTIME:
        merged["LD_PRELOAD"] = ":".join(filter(None, [merged.get("LD_PRELOAD"), ASAN_RUNTIME]))
        merged.setdefault("ASAN_OPTIONS", ":".join(ASAN_OPTIONS))
        merged.setdefault("UBSAN_OPTIONS", "print_stacktrace=1")
    return merged


@contextlib.contextmanager
def started(*command, env=None, **options):
    """A running command with pipes, whose process group is killed if it still runs on leaving."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [os.fspath(word) if isinstance(word, (bytes, Path)) else str(word) for word in command],
        env=environment(env),
        start_new_session=True,
        errors="backslashreplace",
        **{**pipes, **options},
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def run(*command, status=0, input=None, timeout=TIMEOUT_S, **options):
    """Runs a command, which must exit with `status` unless that is None."""
    with started(*command, **options) as process:
        stdout, stderr = process.communicate(input, timeout)
    for mark in ("ERROR: AddressSanitizer", "ERROR: LeakSanitizer", ": runtime error: "):
        assert mark not in (stderr or ""), stderr
    assert status in (None, process.returncode), f"{command}\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def gputap(*arguments, **options):
    return run(GPUTAP, *arguments, **options)


def record(*command, flags=(), **options):
    """Records a command into a new file. The result is that of run(), with the file as `trace`."""
    trace = Path(tempfile.mkdtemp(dir=Path.cwd())) / "run.gputap"
    result = gputap("record", "-o", trace, *flags, "--", *command, **options)
    result.trace = trace
    return result


def report(*traces, flags=()):
    return json.loads(gputap("report", "--json", *flags, *traces).stdout)


def events(trace, kind=None):
    """The definitions and events of a trace as dictionaries: all, or those of one kind."""
    lines = run(PROGRAMS / "dump", trace).stdout.split("\n")
    rows = (json.loads(line) for line in lines if line)
    return [row for row in rows if kind in (None, row["kind"])]
