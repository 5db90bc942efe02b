"""Tools that use gputap.h. The same two binaries run on every runtime."""

import json
from collections import Counter
from pathlib import Path

import pytest

import harness
import opencl
import stand_in
from harness import GUEST, PROGRAMS, events
from stand_in import each_rocm

END, CALL, KERNEL, COPY, RANGE, MEMORY, RUNTIME = 0, 1, 2, 4, 8, 16, 32
HIP, HSA_CORE = 1 << 1, 1 << 3
WITHDRAWN = 2
NAMES = ("now", "later")
LIBRARIES = ":".join(str(PROGRAMS / f"libwitness_{name}.so") for name in NAMES)
TOOLS = {"GPUTAP_TOOLS": LIBRARIES}
TOLERANCE_NS = 1000


def seen(name, kind=None, open_at_end=0):
    """What a tool saw in the one process that used a GPU."""
    files = [
        [json.loads(line) for line in path.read_text().splitlines()]
        for path in Path().glob(f"{name}-*.jsonl")
    ]
    (rows,) = [rows for rows in files if len(rows) > 1]
    assert rows.pop() == {"kind": END, "open": open_at_end, "lost": 0}
    return [row for row in rows if kind in (None, row["kind"]) and not row["flags"] & WITHDRAWN]


def names(rows):
    return Counter(row["name"] for row in rows)


def launchers(name, kind=KERNEL):
    calls = {row["id"]: row["name"] for row in seen(name, CALL)}
    return Counter((row["name"], calls.get(row["call"])) for row in seen(name, kind))


def check_against_log(name, result):
    kernels = sorted(seen(name, KERNEL), key=lambda row: row["begin"])
    truth = sorted(result.dispatches, key=lambda row: row["start"])
    assert len(kernels) == len(truth) > 0
    for ours, true in zip(kernels, truth):
        assert (ours["symbol"], ours["handle"]) == (true["name"], true["kernel_object"])
        assert (ours["grid"], ours["block"]) == (true["grid"][0], true["workgroup"][0])
        assert abs(ours["begin"] - true["start"]) < TOLERANCE_NS
        assert abs(ours["end"] - true["end"]) < TOLERANCE_NS


@each_rocm
@pytest.mark.parametrize("way", ["variable", "preload"])
def test_hip_without_a_recording(rocm, way):
    env = stand_in.preloading(rocm, GUEST if way == "variable" else LIBRARIES)
    result = stand_in.run(
        "hip_basic", rocm=rocm, env={**env, **(TOOLS if way == "variable" else {})}
    )
    assert (result.stdout, list(Path().glob("*.gputap"))) == ("ok\n", [])
    assert all("scratch" in line for line in result.stderr.splitlines())
    for name in NAMES:
        check_against_log(name, result)
        assert [row["name"] for row in seen(name, CALL)] == [
            *["hipMalloc"] * 2,
            *["hipMemcpy"] * 2,
            *["hipMemset", "hipMemcpy", "hipLaunchKernel", "hipDeviceSynchronize"],
            *["hipFree"] * 2,
        ]
        assert launchers(name)["basic_kernel", "hipLaunchKernel"] == 1
        commands = [row for row in result.log if row["kind"] == "copy"]
        assert sum(row["bytes"] for row in seen(name, COPY)) == sum(r["bytes"] for r in commands)
        assert seen(name, COPY)[0]["target"] == commands[0]["dst"]
        assert {row["external"] for row in seen(name) if row["kind"] != RUNTIME} == {len(name)}
        assert names(seen(name, MEMORY))["device"] == 4
    assert all(row["entered_on"] == row["thread"] for row in seen("now"))
    assert {"HIP", "HSA"} <= set(names(seen("now", RUNTIME)))
    assert seen("now", CALL)[2][".kind"] == "hipMemcpyHostToDevice"


@pytest.mark.parametrize(
    ("flags", "kernels", "calls"),
    [
        pytest.param([], 400, True, marks=pytest.mark.full),
        (["--paused"], 0, False),
        (["--trace", "kernels", "--kernel", "nothing"], 0, False),
        pytest.param(["--trace", "kernels"], 400, False, marks=pytest.mark.full),
    ],
    ids=["default", "paused", "deselected", "kernels"],
)
def test_tools_and_a_recording_leave_each_other_alone(flags, kernels, calls):
    wishes = {"WITNESS_now": f"{CALL | KERNEL} {HSA_CORE} hsa_signal_store_screlease"}
    result = stand_in.record("hip_threads", 100, flags=flags, env={**TOOLS, **wishes})
    for name in NAMES:
        assert len(seen(name, KERNEL)) == len(result.dispatches) >= 400
    assert set(names(seen("now", CALL))) == {"hsa_signal_store_screlease"}
    assert {call for _, call in launchers("now")} == {"hsa_signal_store_screlease"}
    assert names(seen("later", CALL))["hipLaunchKernel"] == 400
    assert not any(row["parent"] for row in seen("later", CALL))

    def recorded(trace):
        rows = [row for row in events(trace) if row["kind"] in ("call", "kernel", "copy", "memory")]
        return Counter(
            (row["kind"], row.get("name"), row["flags"] & 0b101, bool(row.get("call")))
            for row in rows
        )

    with_tools = recorded(result.trace)
    assert with_tools == recorded(stand_in.record("hip_threads", 100, flags=flags).trace)
    kinds = Counter(key[0] for key in with_tools.elements())
    assert (min(kinds["kernel"], 400), kinds["call"] > 0) == (kernels, calls)


def test_opencl():
    steps = "write 4096 threads 3 alpha 200 finish end beta 2 finish"
    opencl.run(steps, env={"LD_PRELOAD": LIBRARIES})
    for name in NAMES:
        assert launchers(name) == {
            ("alpha", "clEnqueueNDRangeKernel"): 600,
            ("beta", "clEnqueueNDRangeKernel"): 2,
        }
        assert [(r["name"], r["bytes"]) for r in seen(name, COPY)] == [("host to device", 4096)]
        calls = {row["id"]: row for row in seen(name, CALL)}
        for row in seen(name, KERNEL):
            assert calls[row["call"]]["begin"] <= row["begin"] <= row["end"]
            assert (row["grid"], row["block"], row["flags"]) == (64, 16, 0)


def test_a_forked_child_has_its_own_events():
    opencl.run(
        "alpha 3 fork 1 beta 5 finish end", env={"LD_PRELOAD": LIBRARIES, **opencl.SYNCHRONOUS}
    )
    for name in NAMES:
        found = []
        for path in Path().glob(f"{name}-*.jsonl"):
            rows = [json.loads(line) for line in path.read_text().splitlines()]
            if len(rows) == 1:  # PoCL's linker
                continue
            found.append(sorted(names(row for row in rows if row["kind"] == KERNEL).items()))
            assert {f"{name}-{row['process']}.jsonl" for row in rows if row["kind"]} == {path.name}
        assert sorted(found) == [[("alpha", 3)], [("beta", 5)]]


@pytest.mark.parametrize("where", ["mock", pytest.param("gpu", marks=pytest.mark.gpu("nvidia"))])
@pytest.mark.parametrize("runtime", ["static", "shared"])
@pytest.mark.parametrize("way", ["preload", "record"])
def test_cuda(where, runtime, way, monkeypatch):
    if where == "mock":
        monkeypatch.setenv("LD_LIBRARY_PATH", str(PROGRAMS / "cuda-mock"))
    steps = ["push", "launch:400", "pop", "other:3", "query:70", "capture:2", "replay:3", "sync"]
    command = [PROGRAMS / f"cuda-{where}" / runtime, *steps]
    if way == "preload":
        harness.run(*command, env={"LD_PRELOAD": LIBRARIES})
    else:
        assert len(events(harness.record(*command, env=TOOLS).trace, "kernel")) == 409
    for name in NAMES:
        found = launchers(name)
        print(name, found, names(seen(name, CALL)), names(seen(name, RANGE)))
        assert found["quick(long)", "cudaLaunchKernel"] == 400
        assert found["other(long)", "cudaLaunchKernel"] == 3
        assert sum(count for (_, call), count in found.items() if call == "cudaGraphLaunch") == 6
        assert names(seen(name, CALL))["cudaGetDevice"] == 70
        (wait,) = [row for row in seen(name, CALL) if row["name"] == "cudaDeviceSynchronize"]
        outer = min(seen(name, RANGE), key=lambda row: row["begin"])
        assert (
            sum(outer["begin"] <= r["launched"] <= outer["end"] for r in seen(name, KERNEL)) == 400
        )
        for row in seen(name, KERNEL):
            assert row["launched"] <= row["begin"] < row["end"] < wait["end"] + 1_000_000


@pytest.mark.parametrize("recorded", [False, True])
def test_bad_use_has_defined_results(recorded):
    start = harness.record if recorded else harness.run
    assert start(PROGRAMS / "tool_misuse", env=opencl.environment()).stdout == "ok\n"


def test_a_library_that_cannot_be_loaded_is_named():
    tools = f"./missing.so:libm.so.6:{LIBRARIES}"
    result = opencl.run("alpha 2 finish", env={"LD_PRELOAD": GUEST, "GPUTAP_TOOLS": tools})
    missing, no_tool = result.stderr.splitlines()
    assert "./missing.so" in missing and "No such file" in missing
    assert "libm.so.6" in no_tool and "undefined symbol: gputap_configure" in no_tool
    assert len(seen("later", KERNEL)) == 2
