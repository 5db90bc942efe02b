import re
import signal
import sys

import pytest
from marker_scripts import (
    APIS,
    CUT,
    DEVICE,
    MARK,
    PUSH_POP,
    ROCM,
    START_STOP,
    THREAD,
    UNFINISHED,
    Trace,
    in_child,
    line,
    mark,
    on_thread,
    play,
    pop,
    push,
    script,
    start,
    stop,
    within,
)

from harness import PROGRAMS, events, record, report, run

each_api = pytest.mark.parametrize("api", APIS)
LIBRARIES = ["libroctx64.so.4", "librocprofiler-sdk-roctx.so.1"]
BASICS = {"roctxMarkA", "roctxRangePushA", "roctxRangePop", "roctxRangeStartA", "roctxRangeStop"}
LIMIT = 128 << 10


@each_api
def test_ranges_and_marks(api):
    trace = play(
        api,
        within("outer", start("across"), within("inner", mark("here"))),
        on_thread(within("elsewhere"), stop(0)),
    )
    assert trace.texts == ["outer", "across", "inner", "here", "elsewhere"]
    assert trace.returned() == [0, 1, 1, 0, 0, 0]
    outer, across, inner, here, elsewhere = trace.ranges
    assert [row["type"] for row in trace.ranges] == [PUSH_POP, START_STOP, PUSH_POP, MARK, PUSH_POP]
    assert [row["parent"] for row in trace.ranges] == [0, outer["id"], outer["id"], inner["id"], 0]
    assert here["begin"] == here["end"] <= inner["end"] <= outer["end"] <= elsewhere["begin"]
    assert elsewhere["end"] <= across["end"]
    assert outer["thread"] == across["thread"] != elsewhere["thread"]
    assert not any(row["flags"] for row in trace.ranges)


@each_api
def test_unbalanced_ranges_and_null_messages(api):
    trace = play(
        api,
        *[pop(), pop(), stop(-1), stop(999), within(None), mark(None), start(None)],
        *[stop(0), stop(0), on_thread(push("thread left it"), pop(), pop(), push("open"))],
        *[pop(), push("never popped"), start("never stopped")],
    )
    assert trace.returned() == [-1, -1, 0, 0, 0, 0, -1, 0, -1, 0]
    assert trace.texts == ["", "", "", "thread left it", "open", "never popped", "never stopped"]
    assert [row["flags"] for row in trace.ranges] == [0] * 4 + [UNFINISHED] * 3


@each_api
def test_names_of_any_bytes_and_length(api):
    lengths = [1, 31, 32, 33, 160, 161, 64 << 10, LIMIT, LIMIT + 1, 3 * LIMIT]
    names = [bytes(range(1, 256)), *(b"%c" % (65 + at) * n for at, n in enumerate(lengths))]
    trace = play(api, *(within(name) + mark(name) + start(name) for name in names))
    kept = [
        (name[:LIMIT].decode(errors="backslashreplace"), len(name) > LIMIT)
        for name in names
        for _ in range(3)
    ]
    assert [(row["text"], bool(row["flags"] & CUT)) for row in trace.ranges] == kept


def test_a_deep_stack():
    depth = 20_000
    trace = play("sdk", *(push(str(level)) for level in range(depth)), pop() * depth)
    assert trace.returned() == [*range(depth), *reversed(range(depth))]
    assert sorted(map(int, trace.texts)) == list(range(depth))
    assert not any(row["flags"] for row in trace.ranges)


def test_a_killed_program_shows_its_open_ranges():
    trace = play("sdk", within("done"), push("hung"), line("kill"), status=None)
    assert trace.run.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert [(row["text"], row["flags"]) for row in trace.ranges] == [
        ("done", 0),
        ("hung", UNFINISHED),
    ]


@each_api
def test_a_forked_child_does_not_finish_its_parents_ranges(api):
    trace = play(
        api,
        *[push("parent"), start("shared"), in_child(pop(), stop(0), within("child"))],
        *[mark("later"), pop(), stop(0)],
    )
    assert trace.texts == ["parent", "shared", "child", "later"]
    parent, shared, child, later = trace.ranges
    assert min(parent["end"], shared["end"]) >= later["begin"]
    assert child["thread"] != parent["thread"] and not child["flags"]


@each_api
def test_nothing_is_recorded_unless_asked(api):
    assert play(api, within("a"), mark("b"), flags=["--trace", "kernels"]).ranges == []


def test_nvtx_domains_have_their_own_stacks():
    trace = play(
        "nvtx", push("a", 1), push("b", 2), push("c"), push("d", 1), pop(2), pop(2), pop(1)
    )
    assert trace.returned() == [0, 0, 0, 1, 0, -1, 1]
    assert [(row["domain"], row["text"], row["flags"]) for row in trace.ranges] == [
        ("domain 1", "a", UNFINISHED),
        ("domain 2", "b", 0),
        ("", "c", UNFINISHED),
        ("domain 1", "d", 0),
    ]


def test_every_form_of_nvtx_call():
    trace = Trace(record(PROGRAMS / "nvtx_forms", env={"LC_ALL": "C"}))
    plain = ["a\u00e9\u20ac\U0001f600", "\ufffd" * 3, "mark event"]
    plain += ["push wide", "push event", "start wide", "start event"]
    assert trace.texts == [*plain, "registered", "registered wide", *[""] * 5]
    assert [row["domain"] for row in trace.ranges[7:9]] == ["biblioth\u00e8que"] * 2
    assert not any(row["flags"] for row in trace.ranges)
    names = trace.labels(THREAD)
    assert (names[trace.ranges[0]["thread"]], names[1]) == ("main", "\u00fcbrig")


def test_nvtx_payload_markers_are_kept_or_admitted():
    trace = Trace(record(PROGRAMS / "nvtx_payloads"))
    assert trace.texts == ["outer", *["(NVTX payload)"] * 4, "last"]
    outer, *inner = trace.ranges
    assert [row["parent"] for row in inner] == [outer["id"]] * 5
    assert not any(row["flags"] for row in trace.ranges) and not trace.of("loss")
    assert "submitted after the fact" in record(PROGRAMS / "nvtx_payloads", "deferred").stderr


def test_roctx_names():
    trace = play(
        "sdk",
        on_thread(line("name_thread", "loader"), line("name_thread"), mark("m")),
        line("name_device", "left", 3),
    )
    assert trace.labels(THREAD)[trace.ranges[0]["thread"]] == "loader"
    assert trace.labels(DEVICE) == {3: "left"}


CTYPES = """
import ctypes, sys
for path in sys.argv[1:]:
    roctx = ctypes.CDLL(path)
    roctx.roctxRangeStartA.restype = ctypes.c_uint64
    assert roctx.roctxRangePushA(b"push") == 0
    roctx.roctxMarkA(b"mark")
    assert roctx.roctxRangePop() == 0
    roctx.roctxRangeStop(ctypes.c_uint64(roctx.roctxRangeStartA(b"start")))
    roctx.roctxRangeStartA(b"open")
"""


def test_libraries_that_ctypes_opens():
    paths = [ROCM / "lib" / name for name in LIBRARIES]
    trace = Trace(record(sys.executable, "-S", "-c", CTYPES, *paths))
    assert trace.texts == ["push", "mark", "start", "open"] * 2
    assert [row["flags"] for row in trace.ranges] == [0, 0, 0, UNFINISHED] * 2


def test_an_old_library():
    lines = [within("push", mark("mark")), start("start"), stop(0)]
    plugin = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).play(sys.argv[2].encode(), None)"
    python = [sys.executable, "-S", "-c"]
    private = record(*python, plugin, PROGRAMS / "libplay_old_library.so", script(*lines))
    for trace in (play("old", *lines), Trace(private)):
        assert trace.texts == ["push", "mark", "start"]
        assert not any(row["flags"] for row in trace.ranges)


@pytest.mark.parametrize("later", [[], [ROCM / "lib" / LIBRARIES[1]]], ids=["alone", "first"])
def test_an_old_library_that_ctypes_opens_is_a_loss(later):
    missed = record(sys.executable, "-S", "-c", CTYPES, PROGRAMS / "libroctx64-old.so", *later)
    assert not report(missed.trace)["complete"] and "old libroctx64" in missed.stderr


def test_the_new_library_preloaded_over_the_old():
    preload = f'LD_PRELOAD="{ROCM / "lib" / LIBRARIES[1]}:$LD_PRELOAD" exec "$@"'
    command = ["sh", "-c", preload, "sh", PROGRAMS / "play_roctx64", script(within("once"))]
    assert Trace(record(*command)).texts == ["once"]


def test_beside_roctracers_callback():
    trace = Trace(record(PROGRAMS / "roctx_rival"))
    assert trace.texts == ["before", "during", "after"]
    assert trace.run.stdout == "rival saw during\n"


RIVAL_BY_DLSYM = """
import sys
from ctypes import *
roctx = CDLL(sys.argv[1])
@CFUNCTYPE(c_int, c_uint32, c_uint32, POINTER(c_char_p))
def rival(domain, operation, arguments):
    print(arguments[0].decode())
    return 0
is_old = hasattr(roctx, "RegisterApiCallback")
roctx.roctxMarkA(b"before")
roctx.RegisterApiCallback(0, rival, None) if is_old else roctx.roctxRegisterTracerCallback(rival)
roctx.roctxMarkA(b"during")
roctx.RemoveApiCallback(0) if is_old else roctx.roctxRegisterTracerCallback(None)
roctx.roctxMarkA(b"after")
"""


@pytest.mark.parametrize(
    "library",
    [ROCM / "lib" / LIBRARIES[0], PROGRAMS / "libplay_old_library.so"],
    ids=["new", "old"],
)
def test_the_one_callback_is_shared_with_roctracer(library):
    command = [sys.executable, "-S", "-c", RIVAL_BY_DLSYM, library]
    traced = record(*command)
    assert traced.stdout == run(*command).stdout == "during\n"
    assert [row["text"] for row in events(traced.trace, "range")] == ["before", "during", "after"]


def test_nvtx_markers_that_go_to_another_tool_are_a_loss():
    tool = PROGRAMS / "libnvtx_rival.so"
    missed = record(
        "env", f"NVTX_INJECTION64_PATH={tool}", PROGRAMS / "play_nvtx", script(mark("m"))
    )
    assert not report(missed.trace)["complete"] and "NVTX_INJECTION64_PATH" in missed.stderr


def test_a_program_that_turns_nvtx_off_gets_a_warning():
    result = record("env", "-u", "NVTX_INJECTION64_PATH", PROGRAMS / "play_sdk", script(mark("m")))
    assert "NVTX markers may be missing" in result.stderr


def test_beside_a_tool_of_rocprofiler_register():
    trace = play("beside_register", within("a"))
    assert trace.texts == ["a"]
    assert trace.run.stdout == "roctx 10000 10000 3\nrival saw a\n0\n0\n"


def test_a_program_without_roctx_finds_none():
    record(PROGRAMS / "roctx_probe")
    run(PROGRAMS / "roctx_probe", env={"LD_PRELOAD": ROCM / "lib" / LIBRARIES[0]}, status=1)


@pytest.mark.parametrize("api", ["roctx64", "sdk"])
def test_return_values_with_no_tracer(api):
    lines = script(pop(), within("a", within(None), on_thread(within("b"), pop())), pop())
    assert run(PROGRAMS / f"play_{api}", lines).stdout.split() == [
        "-1",
        "0",
        "1",
        "1",
        "0",
        "0",
        "-1",
        "0",
        "-1",
    ]


def test_exported_symbols():
    def exported(name):
        return set(re.findall(r" T (\S+)", run("nm", "-D", ROCM / "lib" / name).stdout))

    old = BASICS | {"roctx_version_major", "roctx_version_minor", "roctxRegisterTracerCallback"}
    assert exported(LIBRARIES[0]) == {f"{name}@@ROCTX_4.1" for name in old}
    new = "ProfilerPause ProfilerResume GetThreadId NameOsThread NameHsaAgent NameHipDevice"
    assert exported(LIBRARIES[1]) == BASICS | {f"roctx{n}" for n in [*new.split(), "NameHipStream"]}


@pytest.mark.parametrize("language", [["-xc", "-std=c99"], ["-xc++", "-std=c++11"]], ids=" ".join)
def test_headers_stand_alone(language):
    for header in ("roctracer/roctx.h", "rocprofiler-sdk-roctx/roctx.h"):
        source = f'#include <{header}>\nint main(void) {{ return roctxRangePush("a"); }}\n'
        flags = [
            "-Wall",
            "-Wextra",
            "-Werror",
            "-pedantic",
            "-fsyntax-only",
            "-I",
            ROCM / "include",
        ]
        run("cc", *language, *flags, "-", input=source)
