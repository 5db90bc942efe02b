"""What gputap record passes through, and how it refuses."""

import json
import os
import pty
import shutil
import signal
import sys
from pathlib import Path

import pytest

import emitting
import opencl
from emitting import EMIT, totals
from harness import (
    BUILD,
    GPUTAP,
    GUEST,
    PROGRAMS,
    environment,
    events,
    gputap,
    record,
    run,
    started,
)

ADDED_VARIABLES = {
    "LD_PRELOAD",
    "HSA_TOOLS_LIB",
    "ROCPROFILER_REGISTER_LIBRARY",
    "OPENCL_LAYERS",
    "CUDA_INJECTION64_PATH",
    "NVTX_INJECTION64_PATH",
    "GPUTAP_SESSION",
    "GPUTAP_OUTPUT",
}
OBSERVER = """
import json, os, resource, sys
status = [line for line in open("/proc/self/status") if line[:6] in ("SigBlk", "SigIgn", "Umask:")]
print(json.dumps({"arguments": sys.argv[1:], "input": sys.stdin.read(), "folder": os.getcwd(),
    "descriptors": os.listdir("/proc/self/fd"), "signals": status,
    "group": os.getpgid(0) == os.getsid(0),
    "files": resource.getrlimit(resource.RLIMIT_NOFILE), "environment": dict(os.environ)}))
"""
COUNTER = """
import signal, sys, time
seen = []
signal.signal(int(sys.argv[1]), lambda *_: seen.append(1))
print("ready", flush=True)
while not seen:
    time.sleep(0.001)
time.sleep(0.3)
print("seen", len(seen), flush=True)
"""


def test_the_program_sees_only_the_documented_additions():
    def inherit_oddities():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    command = [sys.executable, "-c", OBSERVER, "", "a b", "'\"", "--help", "$HOME"]
    options = {
        "input": "one\ntwo",
        "env": {"LD_PRELOAD": "libm.so.6"},
        "preexec_fn": inherit_oddities,
    }
    plain, traced = (json.loads(how(*command, **options).stdout) for how in (run, record))
    before, after = plain.pop("environment"), traced.pop("environment")
    assert traced == plain
    assert {name for name in after if after[name] != before.get(name)} == ADDED_VARIABLES
    assert after["LD_PRELOAD"].startswith(before["LD_PRELOAD"] + ":")


def test_closed_streams_stay_closed():
    run(
        "sh",
        "-c",
        f'exec "{GPUTAP}" record -- sh -c "test ! -e /proc/self/fd/1 && {EMIT} calls 2" >&- 2>&-',
    )
    assert totals("trace.gputap")["call_count"] == 2


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize(
    "number", [signal.SIGTERM, signal.SIGINT, signal.SIGWINCH, signal.SIGRTMIN]
)
def test_a_signal_reaches_the_program_once(send, number):
    with started(GPUTAP, "record", "--", sys.executable, "-c", COUNTER, int(number)) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        send(recorder.pid, number)
        assert recorder.stdout.readline() == "seen 1\n"
        assert recorder.wait() == 0


def test_control_c_on_a_terminal_ends_the_recording():
    pid, terminal = pty.fork()
    if not pid:
        command = [GPUTAP, "record", "--", *emitting.command("calls 9 read say heard read")]
        os.execve(GPUTAP, command, environment())
    os.write(terminal, b"\n")
    seen = b""
    while b"heard" not in seen:
        seen += os.read(terminal, 1024)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    assert totals("trace.gputap")["call_count"] == 9


def test_a_program_built_with_a_sanitizer_runs():
    assert record(PROGRAMS / "sanitized", env={"ASAN_OPTIONS": "detect_leaks=0"}).stdout == "ran\n"


def test_an_installation_in_a_path_with_spaces_works():
    moved = Path("my tools").resolve()
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, moved / folder, symlinks=True)
    result = run(
        moved / "bin/gputap",
        "record",
        "--",
        *opencl.command("alpha 3 finish"),
        env=opencl.environment(),
    )
    assert "preload" not in result.stderr
    assert totals("trace.gputap")["kernel_count"] == 3


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--", "./absent"], 127, "cannot run ./absent: No such file"),
        (["--", "./plain"], 126, "cannot run ./plain: Permission denied"),
        (["--", "./bad-interpreter"], 127, "cannot run ./bad-interpreter"),
        (
            ["-o", "nowhere/run.gputap", "touch", "ran"],
            1,
            "cannot write nowhere/run.gputap: No such",
        ),
        (["-o", "/dev/full", "touch", "ran"], 1, "No space left"),
        (["--frobnicate", "touch", "ran"], 2, "--frobnicate is an unknown option"),
        (["--paused=1", "touch", "ran"], 2, "takes no value"),
        (["--trace"], 2, "--trace needs a value"),
        (["--trace", "kernels,gpu", "touch", "ran"], 2, "'gpu' is none of kernels, copies"),
        (["--kernel", "a(", "touch", "ran"], 2, "not a POSIX extended regular expression"),
        (["--delay", "5", "touch", "ran"], 2, "--delay: '5' is not a time; write a number and ns"),
        (["--duration", "-1s", "touch", "ran"], 2, "is not a time"),
        (["--duration", "0s", "touch", "ran"], 2, "must be more than 0"),
        (["--keep-last", "3XB", "touch", "ran"], 2, "is not a size"),
        (["--ring-size", "1KB", "touch", "ran"], 2, "must be from 256KB"),
        ([], 2, "needs a program"),
    ],
)
def test_bad_input_is_named_and_earlier_traces_stay(arguments, status, message):
    files = {
        "plain": "",
        "bad-interpreter": "#!/absent\n",
        "trace.gputap": "a",
        "trace.gputap.old": "b",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    Path("bad-interpreter").chmod(0o755)
    lines = gputap("record", *arguments, status=status).stderr.splitlines()
    assert len(lines) == 1
    assert message in lines[0]
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_an_earlier_trace_is_kept_with_a_word():
    gputap("record", EMIT, "calls", 1)
    assert "is now trace.gputap.old" in gputap("record", EMIT, "calls", 2).stderr
    assert [totals(name)["call_count"] for name in ("trace.gputap.old", "trace.gputap")] == [1, 2]


def test_two_recorders_never_share_a_file():
    with emitting.recording("calls 1 say ready read") as first:
        first.stdout.readline()
        gputap("record", "-o", "run.gputap", EMIT, "calls", 2)
        first.communicate("\n")
    assert sorted(totals(path)["call_count"] for path in Path().iterdir()) == [1, 2]


@pytest.mark.parametrize("make_link", [os.symlink, os.link])
def test_a_planted_link_is_not_written_through(make_link):
    Path("precious").write_text("mine")
    make_link("precious", "trace.gputap")
    gputap("record", EMIT, "calls", 2)
    assert Path("precious").read_text() == "mine"
    assert totals("trace.gputap")["call_count"] == 2


def test_a_link_to_a_folder_is_followed_only_if_it_is_ours():
    Path("scratch").mkdir()
    os.symlink("scratch", "out")
    gputap("record", "-o", "out", EMIT, "calls", 2)
    assert os.listdir("scratch") == ["trace.gputap"]
    # Only root can give a link away.
    for name in ("out", "out/") if os.geteuid() == 0 else ():
        os.lchown("out", 65534, 65534)
        refused = gputap("record", "-o", name, EMIT, "calls", 3, status=1)
        assert "link that another user made" in refused.stderr
        assert totals("scratch")["call_count"] == 2


def test_a_run_without_gpu_work_says_why_that_may_be():
    assert "no GPU" in record("true").stderr


def test_shared_memory_is_private_and_is_removed():
    with emitting.recording(
        "calls 1 say ready read", env={"SECRET": "hunter2", "LOCAL_RANK": "5"}
    ) as recorder:
        recorder.stdout.readline()
        session = emitting.session_of(emitting.children(recorder.pid)["emit"])
        assert {path.stat().st_mode & 0o77 for path in [session, *session.iterdir()]} == {0}
        recorder.communicate("\n")
    assert not session.exists()
    rows = events("run.gputap")
    assert [row["text"] for row in rows if row["kind"] == "label"] == ["LOCAL_RANK=5"]
    assert "hunter2" not in json.dumps(rows)


def preloaded(**variables):
    return {**opencl.environment(), "LD_PRELOAD": GUEST, **variables}


def test_preloading_alone_gives_the_same_trace():
    steps = "write 4096 alpha 20 finish"
    run(*opencl.command(steps), env=preloaded(GPUTAP_OUTPUT="alone.gputap"))
    alone, launched = totals("alone.gputap"), totals(opencl.record(steps).trace)
    for table in ("kernels", "copies", "api"):
        assert {r["name"]: r["calls"] for r in alone[table]} == {
            r["name"]: r["calls"] for r in launched[table]
        }
    assert (alone["kernel_count"], alone["complete"]) == (20, True)


def test_preloaded_children_share_one_trace_and_obey_the_variables():
    program = " ".join(map(str, opencl.command("alpha 5 finish")))
    script = f"{program}; {program} & {program} & {program}; wait"
    run("sh", "-c", script, env=preloaded(GPUTAP_TRACE="kernels"))
    assert os.listdir() == ["trace.gputap"]
    report = totals("trace.gputap")
    assert (report["kernel_count"], report["call_count"], report["complete"]) == (20, 0, True)
    assert len(report["processes"]) == 4


def test_a_bad_variable_is_named_and_the_program_runs():
    result = run(*opencl.command("alpha 5 finish"), env=preloaded(GPUTAP_TRACE="nothing"))
    assert "'nothing' is none of" in result.stderr
    assert os.listdir() == []


def test_a_collector_that_the_program_starts_is_hidden_from_it():
    script = """
import ctypes, os, signal
signal.signal(signal.SIGCHLD, lambda *_: print("signalled"))
ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))
assert os.path.exists("trace.gputap")
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print("no children")
"""
    assert run(sys.executable, "-c", script, env=preloaded()).stdout == "no children\n"


def test_a_process_that_starts_after_record_has_returned_adds_to_the_trace():
    program = " ".join(map(str, opencl.command("alpha 5 finish")))
    os.mkfifo("gate")
    script = f"{program}; (read go < gate; {program}; touch done) > /dev/null 2>&1 &"
    gputap("record", "sh", "-c", script, env=opencl.environment())
    assert totals("trace.gputap")["complete"]
    Path("gate").write_text("\n")
    emitting.wait_until(Path("done").exists)
    report = totals("trace.gputap")
    assert (report["kernel_count"], len(report["processes"]), report["complete"]) == (10, 2, True)
