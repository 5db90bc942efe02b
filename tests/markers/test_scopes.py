"""Which ranges a kernel was launched in, and which kernels a selection lets through."""

import random

import pytest
from marker_scripts import (
    APIS,
    GEMM_DOUBLE,
    GEMM_FLOAT,
    PLAIN,
    STREAM,
    Trace,
    in_child,
    launch,
    line,
    mark,
    on_thread,
    play,
    play_on_hip,
    pop,
    push,
    start,
    stop,
    within,
)

import stand_in
from harness import PROGRAMS, report

PAUSE, RESUME = line("pause"), line("resume")


@pytest.mark.parametrize("api", APIS)
def test_kernels_know_their_ranges(api):
    trace = play_on_hip(
        api,
        launch(),
        within("step", launch(), start("request"), within("layer", launch()), launch()),
        on_thread(launch()),
        stop(0),
        launch(),
    )
    assert trace.kernel_paths() == [
        (),
        ("step",),
        ("step", "request", "layer"),
        ("step", "request"),
        ("request",),
        (),
    ]
    step, request, layer = (row["id"] for row in trace.ranges)
    assert [kernel["range"] for kernel in trace.kernels] == [0, step, layer, request, request, 0]


@pytest.mark.parametrize("seed", range(2))
def test_scopes_follow_a_model(seed):
    choose = random.Random(seed)
    lines, expected, opened, starts = [], [], [], 0
    for _ in range(3000):
        name, domain = choose.choice("abcd"), choose.randrange(3)
        pushed = [entry for entry in opened if entry[1] == ("push", domain)]
        started = [entry for entry in opened if entry[1][0] == "start"]
        action = choose.choices(["push", "pop", "start", "stop", "launch"], [4, 5, 1, 2, 3])[0]
        if action == "push":
            lines.append(push(name, domain))
            opened.append((name, ("push", domain), len(lines)))
        elif action == "start":
            lines.append(start(name, domain))
            opened.append((name, ("start", starts), len(lines)))
            starts += 1
        elif action == "pop":
            lines.append(pop(domain))
            opened = [entry for entry in opened if entry not in pushed[-1:]]
        elif action == "stop" and started:
            entry = choose.choice(started)
            lines.append(stop(entry[1][1]))
            opened.remove(entry)
        else:
            lines.append(launch())
            expected.append(tuple(entry[0] for entry in opened))
    assert play_on_hip("nvtx", *lines).kernel_paths() == expected


def test_threads_at_once_within_a_selected_range():
    command = ["hip_play", PROGRAMS / "libmarker_crowd.so", 300]
    trace = Trace(stand_in.record(*command, flags=["--range", "round"]))
    assert (len(trace.kernels), len(trace.ranges)) == (1800, 5400)
    assert not any(row["flags"] for row in trace.ranges)
    for kernel, path in zip(trace.kernels, trace.kernel_paths()):
        own = ["round", f"started {kernel['thread']}", f"pushed {kernel['thread']}"]
        assert [name for name in path if name in own or "started" not in name] == own


def test_scopes_are_defined_only_where_work_is_launched_and_only_once():
    trace = play_on_hip("sdk", within("idle") + within("step", within("op", launch())) * 50)
    assert sorted(trace.path(scope) for scope in trace.scopes) == [("step",), ("step", "op")]


def test_more_distinct_messages_than_the_cache_holds():
    names = [f"aten::mm, seq = {n}" for n in range(9000)]
    trace = play_on_hip("nvtx", *(within("step", within(name, launch())) for name in names))
    assert trace.kernel_paths() == [("step", name) for name in names]


def test_only_the_newest_of_many_start_stop_ranges_count():
    trace = play_on_hip("sdk", *(start(str(n)) for n in range(100)), within("op", launch()))
    assert trace.kernel_paths() == [(*map(str, range(36, 100)), "op")]


def test_a_stream_name():
    trace = play_on_hip("sdk", line("name_stream", "compute"), launch())
    assert trace.labels(STREAM)[trace.kernels[0]["stream"]] == "compute"


@stand_in.each_rocm
def test_pause_and_resume(rocm):
    trace = play_on_hip(
        "sdk",
        *[push("before"), launch(), PAUSE, PAUSE, push("while off"), launch() * 9, mark("unseen")],
        *[RESUME, launch(), pop(), PAUSE, pop(), launch()],
        rocm=rocm,
    )
    assert trace.kernel_paths() == [("before",), ("before", "while off")]
    assert [(row["text"], row["flags"]) for row in trace.ranges] == [("before", 0)]
    assert len(trace.run.dispatches) == 12
    assert [x["on"] for x in report(trace.run.trace)["capture_switches"]] == [False, True, False]


@pytest.mark.parametrize("traced", ["kernels", "kernels,markers"])
def test_a_resume_starts_a_paused_recording(traced):
    lines = [launch() * 45, RESUME, launch(GEMM_FLOAT) * 10, PAUSE, launch() * 45]
    trace = play_on_hip("sdk", *lines, flags=["--paused", "--trace", traced])
    [kernel] = report(trace.run.trace)["kernels"]
    assert kernel["calls"] == 10 and "gemm<float>" in kernel["name"]


@pytest.mark.parametrize("api", APIS)
def test_range_selection(api):
    trace = play_on_hip(
        api,
        push("outer"),
        launch(),
        within("stepping", launch()),
        within("step", within("step", launch()), launch(), on_thread(launch())),
        launch(),
        *[start("step"), launch(), on_thread(stop(0)), launch()],
        *[on_thread(push("step")), launch()],
        flags=["--range", "step", "--trace", "kernels"],
    )
    inside = ("outer", "step")
    assert trace.kernel_paths() == [(*inside, "step"), inside, (), inside]
    assert "matched" not in trace.run.stderr


def test_the_selected_range_is_recorded_itself_also_in_a_child():
    lines = [mark("no"), within("step", in_child(mark("child"), pop(), mark("no")), mark("yes"))]
    trace = play("sdk", *lines, mark("no"), flags=["--range", "step"])
    assert trace.texts == ["step", "child", "yes"]


@pytest.mark.parametrize("api", APIS)
def test_a_child_outside_the_selected_range_records_nothing(api):
    lines = [mark("no"), in_child(within("no"), within("step")), in_child(mark("no"))]
    assert play(api, *lines, flags=["--range", "step"]).texts == ["step"]


def test_a_pause_outlasts_the_start_of_the_selected_range():
    lines = [PAUSE, within("step", mark("no"), RESUME, mark("yes")), mark("no")]
    assert play("sdk", *lines, flags=["--range", "step"]).texts == ["yes"]


@pytest.mark.parametrize(
    ("pattern", "calls"),
    [
        ("blas::gemm<(float|double)>", [2, 4]),
        (r"<double>\(double\*\)$", [4]),
        ("^plain$", [1]),
    ],
)
def test_kernel_selection_searches_the_demangled_name(pattern, calls):
    lines = [launch(PLAIN), launch(GEMM_FLOAT) * 2, launch(GEMM_DOUBLE) * 4]
    trace = play_on_hip("sdk", *lines, flags=["--kernel", pattern])
    assert sorted(kernel["calls"] for kernel in report(trace.run.trace)["kernels"]) == calls
    assert "matched" not in trace.run.stderr


@pytest.mark.parametrize("option", ["--kernel", "--range"])
def test_a_selection_that_matches_nothing_says_so(option):
    trace = play_on_hip("sdk", within("step", launch(GEMM_FLOAT)), flags=[option, "_ZN4blas"])
    assert trace.kernels == []
    assert "matched" in trace.run.stderr and "_ZN4blas" in trace.run.stderr
