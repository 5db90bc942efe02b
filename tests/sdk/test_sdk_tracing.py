"""rocprofiler-sdk clients on AMD's runtimes, against the stand-in's log."""

import json
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import stand_in
from harness import BUILD, PROGRAMS, events, run
from stand_in import CODE_OBJECT, NEW, OLD, each_rocm

SDK = BUILD / "lib/gputap/rocm/lib/librocprofiler-sdk.so.1"
CLIENT, OTHER = PROGRAMS / "libsdk_client.so", PROGRAMS / "libsdk_other_client.so"
ENTER, EXIT = 1, 2
CLOCK_ERROR_NS = 200_000
LAUNCH = "hipLaunchKernel"


def told(result):
    result.rows = [json.loads(line) for line in result.stdout.splitlines() if line[:2] == '{"']
    return result


def variables(preload, rocm=NEW, **words):
    names = {f"SDK_{name.upper()}": value for name, value in words.items()}
    return {**stand_in.preloading(rocm, *preload), **names}


def trace(*command, rocm=NEW, preload=(CLIENT,), env=None, settings=None, **words):
    env = {**variables(preload, rocm, **words), **(env or {})}
    return told(stand_in.run(*command, rocm=rocm, env=env, settings=settings))


def rows(result, what=None, **fields):
    wanted = {"what": what, **fields} if what else fields
    return [row for row in result.rows if wanted.items() <= row.items()]


def kernel_names(result):
    symbols = rows(result, name="CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER", phase=ENTER)
    return {row["kernel_id"]: row["kernel_name"].removesuffix(".kd") for row in symbols}


@each_rocm
def test_buffered_kernels_and_copies_are_those_of_the_log(rocm):
    result = trace(
        "hip_gpus",
        rocm=rocm,
        settings={"gpus": 2},
        callbacks="CODE_OBJECT",
        buffers="HIP_RUNTIME_API KERNEL_DISPATCH MEMORY_COPY",
    )
    gpu_of = {row["id"]: row["logical_node_type_id"] for row in rows(result, "agent", type=2)}
    names = kernel_names(result)
    calls = {row["id"]: row for row in rows(result, kind="HIP_RUNTIME_API")}
    kernels = sorted(rows(result, kind="KERNEL_DISPATCH"), key=lambda row: row["dispatch_id"])
    truth = sorted(result.dispatches, key=lambda row: row["start"])
    assert len(kernels) == len(truth) >= 6
    for number, (kernel, true) in enumerate(zip(kernels, truth), 1):
        assert (kernel["dispatch_id"], names[kernel["kernel_id"]]) == (number, true["name"])
        assert (gpu_of[kernel["agent_id"]], kernel["grid_size.x"]) == (true["gpu"], true["grid"][0])
        assert abs(kernel["start_timestamp"] - true["start"]) < CLOCK_ERROR_NS
        assert abs(kernel["end_timestamp"] - true["end"]) < CLOCK_ERROR_NS
        assert (calls[kernel["id"]]["name"] == LAUNCH) == ("per_gpu" in true["name"])
    copies = [row for row in rows(result, kind="MEMORY_COPY") if "HOST" in row["name"]]
    moved = {(row["src"], row["dst"], row["bytes"]) for row in result.log if row["kind"] == "copy"}
    assert len(copies) >= 4
    for copy in copies:
        assert (copy["src_address"], copy["dst_address"], copy["bytes"]) in moved
        assert (copy["dst_agent_id"] in gpu_of) == copy["name"].endswith("DEVICE")
        assert calls[copy["id"]]["name"].startswith("hipMemcpy")


@pytest.mark.full
@each_rocm
def test_callbacks_nest_keep_their_slot_and_give_arguments(rocm):
    kinds = "HIP_RUNTIME_API HSA_AMD_EXT_API MEMORY_ALLOCATION"
    result = trace("hip_basic", rocm=rocm, callbacks=kinds)
    stacks = defaultdict(list)
    for row in rows(result, "callback"):
        stack = stacks[row["on"]]
        assert row["thread_id"] == row["on"]
        if row["phase"] == EXIT:
            assert stack.pop() == row["id"] == row["slot"]
            continue
        shares = row["kind"] == "MEMORY_ALLOCATION"
        assert row["id" if shares else "ancestor"] == (stack or [0])[-1] or shares and not stack
        stack.append(row["id"])
    assert not any(stacks.values())
    malloc, _ = rows(result, name="hipMalloc", phase=EXIT)
    free, _ = rows(result, name="hipFree", phase=ENTER)
    assert (malloc["text.size"], malloc["int_retval"]) == (str(4 << 20), 0)
    assert int(malloc["text.ptr"], 16) == free["value.ptr"] != 0
    (launch,) = rows(result, name=LAUNCH, phase=ENTER)
    assert (launch["text.numBlocks"], launch["value.dimBlocks"]) == ("{x=8, y=2, z=1}", 64)
    (gpu,) = rows(result, "agent", type=2)
    assert rows(result, address=free["value.ptr"], allocation_size=4 << 20, agent_id=gpu["id"])


def test_ids_retire_once_and_last_and_carry_external_ids():
    kinds = "HIP_RUNTIME_API KERNEL_DISPATCH CORRELATION_ID_RETIREMENT"
    result = trace("hip_threads", 100, buffers=kinds, habits="correlates")
    retired = set()
    for row in rows(result, "record"):
        assert row["id"] not in retired
        if row["kind"] == "CORRELATION_ID_RETIREMENT":
            retired.add(row["id"])
        else:
            is_given = row["kind"] == "KERNEL_DISPATCH" and row["id"] % 2 == 0
            assert row["external"] == (row["id"] * 1000 if is_given else 7)
    assert retired == {row["id"] for row in rows(result, "record")} == {*range(1, len(retired) + 1)}
    launches = {(row["id"], row["thread_id"]) for row in rows(result, name=LAUNCH)}
    kernels = {(row["id"], row["thread_id"]) for row in rows(result, kind="KERNEL_DISPATCH")}
    assert len(launches) == 400 and launches <= kernels


@pytest.mark.full
def test_a_kernel_is_enqueued_in_its_stream_and_completes():
    result = trace("hip_threads", 5, callbacks="HIP_STREAM KERNEL_DISPATCH")
    made = {row["on"]: row["stream_id"] for row in rows(result, name="HIP_STREAM_CREATE")}
    assert sorted(made.values()) == [1, 2, 3, 4]
    assert {row["on"]: row["stream_id"] for row in rows(result, name="HIP_STREAM_DESTROY")} == made
    current, steps = {}, defaultdict(list)
    for row in rows(result, "callback"):
        if row["name"] == "HIP_STREAM_SET":
            current[row["on"]] = row["stream_id"] if row["phase"] == ENTER else None
        elif row["kind"] == "KERNEL_DISPATCH":
            steps[row["dispatch_id"]].append((row["phase"], row["end_timestamp"] > 0))
            assert row["phase"] == 0 or current[row["on"]] == made[row["on"]]
    assert list(steps.values()) == [[(ENTER, False), (EXIT, False), (0, True)]] * 20


@pytest.mark.full
def test_code_is_loaded_and_unloaded_in_pairs():
    result = trace("hip_basic", callbacks="CODE_OBJECT")
    (host,) = rows(result, name="CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER")
    assert kernel_names(result)[host["kernel_id"]] == host["device_function"]
    symbol, _ = [row for row in rows(result, kernel_id=host["kernel_id"]) if row is not host]
    code, _ = rows(result, name="CODE_OBJECT_LOAD", code_object_id=symbol["code_object_id"])
    assert "hip_basic#offset=" in code["uri"] and symbol["sgpr_count"] > 0
    assert 0 < symbol["kernel_address"] - code["load_base"] < code["load_size"]
    assert symbol["kernel_object"] == result.dispatches[-1]["kernel_object"]
    assert len(rows(result, phase=ENTER)) == len(rows(result, phase=EXIT)) + 1


def test_records_with_arguments_and_a_choice_of_functions():
    result = trace(
        "hip_basic",
        callbacks="HIP_RUNTIME_API",
        only="hipFree hipMemset",
        buffers="HIP_RUNTIME_API_EXT HIP_COMPILER_API_EXT",
    )
    assert Counter(row["name"] for row in rows(result, "callback")) == {
        "hipFree": 4,
        "hipMemset": 2,
    }
    copies = rows(result, name="hipMemcpy", kind="HIP_RUNTIME_API_EXT")
    assert [(row["value.sizeBytes"], row["value.kind"]) for row in copies] == [
        (4 << 20, kind) for kind in (1, 2, 3)
    ]
    (registered,) = rows(result, name="__hipRegisterFunction")
    assert registered["text.deviceName"] == result.dispatches[-1]["name"]


@pytest.mark.full
def test_agents_follow_the_topology_and_the_masks():
    masks = {"ROCR_VISIBLE_DEVICES": "2,1", "HIP_VISIBLE_DEVICES": "0"}
    result = trace("hip_basic", settings={"gpus": 3}, env=masks, buffers="KERNEL_DISPATCH")
    gpus = rows(result, "agent", type=2, name="gfx90a")
    assert [(gpu["hsa"], gpu["hip"]) for gpu in gpus] == [(0, 0), (1, 0), (1, 1)]
    assert gpus[0]["mem_banks[0].size_in_bytes"] == 16 << 30
    assert {row["agent_id"] for row in rows(result, "record")} == {gpus[2]["id"]}


def test_tools_start_and_end_in_order_and_a_bad_one_is_named():
    named = {"ROCP_TOOL_LIBRARIES": f"libabsent.so::{OTHER}"}
    result = trace("hip_basic", env=named, buffers="KERNEL_DISPATCH")
    steps = [(row["what"], row["tool"]) for row in result.rows if row["what"][-3:] in "ure ize"]
    assert steps == [
        (step, tool)
        for step in ("configure", "initialize", "finalize")
        for tool in ("sdk_other_client", "sdk_client")
    ]
    assert [(row["priority"], row["version"]) for row in rows(result, "configure")] == [
        (0, 10000),
        (1, 10000),
    ]
    assert len(rows(result, "record")) == 2 * len(result.dispatches)
    assert "libabsent.so: cannot open shared object file" in result.stderr


@pytest.mark.full
def test_a_tool_may_decline_and_one_named_in_a_variable_needs_only_the_library():
    named = {"ROCP_TOOL_LIBRARIES": f"{OTHER}:{CLIENT}"}
    words = {"declines": "sdk_other_client", "buffers": "KERNEL_DISPATCH"}
    result = trace("hip_basic", preload=[SDK], env=named, **words)
    assert [row["what"] for row in rows(result, tool="sdk_other_client")] == ["configure"]
    assert len(rows(result, "record")) == len(result.dispatches)


@pytest.mark.full
def test_a_tool_changes_hips_table():
    result = trace("hip_basic", habits="intercepts", callbacks="RUNTIME_INITIALIZATION")
    versions = {row["table"]: row["version"] for row in rows(result, "table")}
    assert (versions[1], versions[2], len(rows(result, "intercepted"))) == (11400, 60300, 1)
    assert sorted(row["name"][-3:] for row in rows(result, "callback")) == ["HIP", "HSA"]


@pytest.mark.parametrize("habits", ["calls flushes in_batches", "quits in_batches"])
def test_callbacks_may_call_the_runtime_flush_and_finalize(habits):
    kinds = "HIP_RUNTIME_API KERNEL_DISPATCH"
    result = trace("hip_threads", 10, callbacks=kinds, buffers=kinds, habits=habits)
    assert len(rows(result, "finalize")) == 1 and len(result.dispatches) >= 40
    assert not rows(result, name="hipGetDeviceCount")
    if "quits" not in habits:
        assert len(rows(result, "record", kind="KERNEL_DISPATCH")) == len(result.dispatches)


@pytest.mark.full
def test_a_recording_and_a_tool_both_see_everything():
    env = variables([CLIENT], buffers="HIP_RUNTIME_API KERNEL_DISPATCH")
    result = told(stand_in.record("hip_threads", 10, env=env))
    assert len(rows(result, kind="KERNEL_DISPATCH")) == len(events(result.trace, "kernel")) == 40
    assert len(rows(result, name=LAUNCH)) == 40


def test_markers_come_as_calls_and_as_ranges():
    kinds = "MARKER_CORE_API MARKER_CONTROL_API MARKER_NAME_API MARKER_CORE_RANGE_API"
    env = variables([CLIENT], callbacks=kinds, buffers="MARKER_CORE_RANGE_API")
    result = told(run(PROGRAMS / "sdk_markers", env=env))
    ended = rows(result, "callback", kind="MARKER_CORE_RANGE_API", phase=EXIT)
    assert [row["text.message"] for row in ended] == ["mark", "inner", "outer", "across threads"]
    mark, inner, outer, _ = records = rows(result, "record")
    assert [row["id"] for row in records] == [row["id"] for row in ended]
    assert (mark["ancestor"], inner["ancestor"], outer["ancestor"]) == (inner["id"], outer["id"], 0)
    assert [row["result"] for row in rows(result, name="roctxRangePop", phase=EXIT)] == [1, 0, -1]
    assert rows(result, name="roctxProfilerPause")[0]["text.tid"] == "7"
    assert rows(result, name="roctxNameHipDevice")[0]["text.device_id"] == "3"


def test_a_table_may_come_from_rocprofiler_register():
    offer = [Path("/usr/bin/env"), f"HSA_TOOLS_LIB={PROGRAMS / 'libmock_register.so'}"]
    program = stand_in.workload("hsa_dispatch", OLD)
    kinds = "HSA_CORE_API KERNEL_DISPATCH MEMORY_COPY"
    named = {"ROCP_TOOL_LIBRARIES": CLIENT}
    result = trace(*offer, program, CODE_OBJECT, rocm=OLD, preload=[SDK], env=named, buffers=kinds)
    assert "offered: 0" in result.stdout
    assert len(rows(result, kind="KERNEL_DISPATCH")) == len(result.dispatches) == 3
    assert len(rows(result, kind="MEMORY_COPY")) == 2
    assert len(rows(result, name="hsa_queue_create")) == 1


@pytest.mark.full
def test_scratch_memory_is_what_the_driver_was_asked_for():
    result = trace("hip_cases", "shape", buffers="SCRATCH_MEMORY")
    (asked,) = (row for row in result.log if row["kind"] == "scratch")
    lanes = 104 * 32 * 64  # the stand-in's compute units, their scratch slots, and a wave
    (gpu,) = rows(result, "agent", type=2)
    (given,) = rows(result, name="SCRATCH_MEMORY_ALLOC")
    assert (given["allocation_size"], given["agent_id"]) == (asked["lane_bytes"] * lanes, gpu["id"])


@pytest.mark.full
def test_rccl_calls_have_the_sdks_names_and_own_their_kernels():
    linked = told(run(PROGRAMS / "play_rccl", 1, env=variables([CLIENT], callbacks="RCCL_API")))
    start = rows(linked, name="ncclCommInitRank", phase=EXIT)[0]
    assert (start["value.myrank"], start["value.nranks"]) == (1, 4)
    library = PROGRAMS / "libplay_rccl_library.so"
    result = trace("hip_play", library, 0, buffers="RCCL_API KERNEL_DISPATCH")
    calls = {row["id"]: row["name"] for row in rows(result, kind="RCCL_API")}
    kernels = sorted(rows(result, kind="KERNEL_DISPATCH"), key=lambda row: row["id"])
    assert len(kernels) == len(result.dispatches)
    assert [calls[row["id"]] for row in kernels[:3]] == [
        "ncclAllReduce",
        "ncclReduce",
        "ncclGroupEnd",
    ]


@pytest.mark.full
def test_a_tool_that_is_opened_by_the_program_forces_its_way_in():
    library = stand_in.workload("hip_threads.so")
    words = {"callbacks": "CODE_OBJECT", "buffers": "HIP_RUNTIME_API KERNEL_DISPATCH"}
    result = trace(PROGRAMS / "sdk_host", CLIENT, library, 10, preload=[], **words)
    assert len(rows(result, kind="KERNEL_DISPATCH")) == len(result.dispatches) == 40
    assert len(rows(result, name=LAUNCH)) == 40


@pytest.mark.full
def test_rocprofv3s_library_beside_the_sdk_records_as_it_does_alone():
    tool = SDK.with_name("rocprofiler-sdk") / "librocprofiler-sdk-tool.so"
    wishes = {
        "KERNEL_TRACE": 1,
        "OUTPUT_FORMAT": "csv",
        "OUTPUT_PATH": ".",
        "OUTPUT_FILE_NAME": "a",
    }
    env = {f"ROCPROF_{name}": value for name, value in wishes.items()}
    env |= {"ROCP_TOOL_LIBRARIES": tool, "ROCPROFILER_LIBRARY_CTOR": 1}
    result = trace("hip_threads", 10, preload=[tool, SDK], env=env)
    assert Path("a_kernel_trace.csv").read_text().count("per_thread") == 40
    assert "ROCP_TOOL_LIBRARIES" not in result.stderr
