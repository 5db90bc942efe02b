"""Calls and their arguments, from the program to the exported text."""

import json
from collections import Counter
from pathlib import Path

import pytest

import opencl
import stand_in
from harness import PROGRAMS, events, gputap, record

WITH_ARGUMENTS = ["--trace", "api,driver,args"]
# It holds a guest of its own.
PATCHING = ["env", "-u", "LD_PRELOAD", PROGRAMS / "api_patching"]
LOOKUP = PROGRAMS / "api_lookup"
CUDA_USERS = {major: PROGRAMS / f"libapi_cuda_user{major}.so" for major in (12, 13)}
each_cuda = pytest.mark.parametrize("major", CUDA_USERS)


def arguments(trace):
    """For each function, the printed arguments of each of its calls."""
    gputap("export", "-f", "json", "-o", "calls.json", trace)
    output = json.loads(Path("calls.json").read_text())["rocprofiler-sdk-tool"][0]
    kinds = output["strings"]["buffer_records"]
    calls = {}
    for rows in output["buffer_records"].values():
        for row in (row for row in rows if "args" in row):
            name = kinds[row["kind"]]["operations"][row["operation"]]
            calls.setdefault(name, []).append({each["name"]: each["value"] for each in row["args"]})
    return calls


def pointee(value):
    return value.split(" -> ", 1)[1]


def counts(trace):
    return Counter(call["name"] for call in events(trace, "call"))


def test_a_program_without_a_runtime_sees_none():
    assert not counts(record(LOOKUP).trace)


@pytest.mark.parametrize("flags", [["--paused"], ["--trace", "markers"]], ids=["held", "unasked"])
def test_calls_pass_through_while_they_are_not_wanted(flags):
    assert not counts(record(LOOKUP, *CUDA_USERS.values(), flags=flags).trace)


def test_two_cuda_runtimes_in_private_scopes_each_get_their_own_calls():
    calls = arguments(record(LOOKUP, *CUDA_USERS.values(), flags=WITH_ARGUMENTS).trace)
    assert [pointee(call["device"]) for call in calls["cudaGetDevice"]] == ["12", "13"]
    old, new = calls["cudaMemPrefetchAsync"]
    assert (old["dstDevice"], old["stream"], new["stream"]) == ("3", "0x50", "0x50")
    assert new["location"].startswith("{type=cudaMemLocationTypeDevice, ")
    assert "id=3" in new["location"]


def test_results_are_recorded_in_a_forked_child_too():
    calls = events(record(stand_in.LOAD_LOCAL, CUDA_USERS[13], "fork").trace, "call")
    failed = [call for call in calls if call["name"] == "cudaSetDevice"]
    assert [call["result"] for call in failed] == [101, 101]
    assert failed[0]["process"] != failed[1]["process"]
    assert not any(call["size"] for call in calls)


@each_cuda
def test_values_of_every_shape(major):
    calls = arguments(record(LOOKUP, CUDA_USERS[major], flags=WITH_ARGUMENTS).trace)
    launch = "0x0", "{x=1, y=2, z=3}", "{x=4, y=5, z=6}", "0x0", "7", "0x50"
    assert tuple(calls["cudaLaunchKernel"][0].values()) == launch
    fill = "{ptr=0x0, pitch=2, xsize=3, ysize=4}", "-5", "{width=6, height=7, depth=8}", "0x0"
    assert tuple(calls["cudaMemset3DAsync"][0].values()) == fill
    (channel,) = calls["cudaCreateChannelDesc"]
    assert channel["x"] == "8"
    assert channel["return"] == "{x=8, y=16, z=24, w=32, f=cudaChannelFormatKindFloat}"
    assert calls["cudaGetErrorName"] == [{"error": "cudaSuccess", "return": '"no error"'}]
    (properties,) = calls["cudaGetDeviceProperties" + ("_v2" if major == 12 else "")]
    assert pointee(properties["prop"]).startswith(r'{name="Mock \"GPU\"", ')
    assert "multiProcessorCount=132," in properties["prop"]


@each_cuda
def test_pointers_are_followed_as_far_as_memory_goes(major):
    calls = arguments(record(LOOKUP, CUDA_USERS[major], flags=WITH_ARGUMENTS).trace)
    good, *wild = (call["config"] for call in calls["cudaLaunchKernelExC"])
    first, second = good.split("{id=")[1:]
    assert first.startswith("cudaLaunchAttributeClusterDimension,")
    assert "clusterDim={x=2, y=3, z=4}" in first
    assert second.startswith("cudaLaunchAttributePriority,") and "priority=-1" in second
    assert [value.count(" -> ") for value in wild] == [1, 1] + [0] * 10

    prints = calls["cudaGraphDebugDotPrint"]
    whole, null, unreadable, unended, long = (call["path"] for call in prints)
    assert (whole, null, unended) == ('"graph.dot"', "0x0", '"aaa"...')
    assert unreadable.startswith("0x") and long == f'"{"a" * 1024}"...'
    flags = "cudaGraphDebugDotFlagsVerbose|cudaGraphDebugDotFlagsHandles|0x40000000"
    assert prints[0]["flags"] == flags


@pytest.mark.parametrize("vendor, api", [("nccl", 10), ("rccl", 11)])
def test_libraries_without_symbol_versions(vendor, api):
    trace = record(PROGRAMS / f"api_{vendor}_user", flags=["--trace", "collectives,args"]).trace
    assert {function["type"] for function in events(trace, "function")} == {api}
    calls = arguments(trace)
    assert pointee(calls["ncclGetVersion"][0]["version"]) == "22809"
    (start,) = calls["ncclCommInitRank"]
    assert (start["commId"], start["rank"]) == (f"{{internal=ab{'00' * 126}cd}}", "5")
    assert " -> " not in start["comm"], "a failed call has no outputs"


def test_a_patched_table_and_a_reported_call():
    result = record(*PATCHING, flags=WITH_ARGUMENTS)
    assert (
        result.stdout == "launch on 80, noted 80, in a call\nlaunch on 0, noted 2, in a call\n" * 2
    )
    assert result.stderr.count("calls of the 2 functions that follow") == 1
    assert list(counts(result.trace).values()) == [4, 2, 2, 2, 2]
    calls = arguments(result.trace)
    assert list(calls["hipTexRefSetMipmapLevelClamp"][1].values()) == ["0x0", "0.5", "-2.25"]
    assert list(calls["cuMemsetD8Async"][0].values()) == ["0x1000", "200", "64", "0x9"]


def test_streams_are_noted_and_hooks_run_while_calls_are_not_captured():
    result = record(*PATCHING, flags=["--trace", "kernels"])
    lines = "launch on 80, noted 80, outside a call\nlaunch on 0, noted 2, outside a call\n"
    assert result.stdout == lines * 2
    assert not counts(result.trace)


@stand_in.each_rocm_and_gpu
def test_hip_arguments(rocm):
    result = stand_in.record("hip_arguments", rocm=rocm, flags=["--trace", "api,args"])
    bus, event, memory = result.stdout.split()
    calls = arguments(result.trace)
    assert [call["pciBusId"] for call in calls["hipDeviceGetPCIBusId"]] == [f'"{bus}"']
    (created,) = calls["hipEventCreateWithFlags"]
    assert pointee(created["event"]) == event
    assert created["flags"] == "hipEventBlockingSync|hipEventDisableTiming"
    allocated, refused = calls["hipMalloc"]
    assert (pointee(allocated["ptr"]), refused["ptr"]) == (memory, "0x0")
    assert calls["hipMemcpy"][0]["kind"] == "hipMemcpyHostToDevice"
    assert "contents of" not in str(events(result.trace, "call"))
    # This enumerator has another value in ROCm 5.
    assert "ype=hipMemoryTypeDevice," in calls["hipPointerGetAttributes"][0]["attributes"]

    texture, wild = (call["pResDesc"] for call in calls["hipCreateTextureObject"])
    assert "resType=hipResourceTypeLinear," in texture and wild == "0x8"
    desc = "desc={x=32, y=0, z=0, w=0, f=hipChannelFormatKindFloat}"
    assert f"linear={{devPtr=0x0, {desc}, sizeInBytes=4096}}" in texture
    (launch,) = calls["hipExtModuleLaunchKernel"]
    assert (launch["sharedMemBytes"], launch["flags"]) == ("9", "hipExtAnyOrderLaunch")


@stand_in.each_rocm
@pytest.mark.parametrize("scope", ["linked", "private"])
def test_each_hip_call_is_recorded_once(rocm, scope):
    library = stand_in.workload("hip_arguments.so", rocm)
    command = ["hip_arguments"] if scope == "linked" else [stand_in.LOAD_LOCAL, library]
    calls = events(stand_in.record(*command, rocm=rocm).trace, "call")
    # ROCm 6.0 chooses a device by calling its own exported functions.
    (choice,) = (call for call in calls if call["name"] == "hipChooseDevice")
    own = [call for call in calls if choice["begin"] < call["begin"] < choice["end"]]
    assert all(call["name"].startswith("hipGetDevice") for call in own)
    made = [call for call in calls if call not in own and not call["name"].startswith("__")]
    assert [call["name"] for call in made] == [
        "hipDeviceGetPCIBusId", "hipGetDeviceProperties", "hipChooseDevice",
        "hipEventCreateWithFlags", "hipMalloc", "hipMemcpy",
        "hipPointerGetAttributes", "hipCreateChannelDesc", "hipCreateTextureObject",
        "hipCreateTextureObject", "hipMalloc", "hipExtModuleLaunchKernel",
    ]  # fmt: skip
    assert [call["result"] for call in made[:-1]] == [0] * 8 + [1] * 3


@stand_in.each_rocm
def test_hsa_arguments(rocm):
    result = stand_in.record("hsa_dispatch", stand_in.CODE_OBJECT, rocm=rocm, flags=WITH_ARGUMENTS)
    calls = arguments(result.trace)
    assert "HSA_AGENT_INFO_DEVICE" in {call["attribute"] for call in calls["hsa_agent_get_info"]}
    signals = {pointee(call["signal"]) for call in calls["hsa_signal_create"]}
    waits = calls["hsa_signal_wait_scacquire"]
    assert waits and all(wait["signal"] in signals and wait["return"] == "0" for wait in waits)


def test_opencl_arguments():
    calls = arguments(opencl.record("write 4096 alpha 1 finish", flags=WITH_ARGUMENTS).trace)
    assert '"alpha"' in {call["kernel_name"] for call in calls["clCreateKernel"]}
    assert calls["clCreateBuffer"][0]["flags"] == "CL_MEM_READ_WRITE"
    (write,) = calls["clEnqueueWriteBuffer"]
    assert write["size"] == "4096" and write["blocking_write"] in ("CL_TRUE", "CL_FALSE")
    assert write["buffer"] in {call["return"] for call in calls["clCreateBuffer"]}
    (launch,) = calls["clEnqueueNDRangeKernel"]
    assert len(json.loads(pointee(launch["global_work_size"]))) == int(launch["work_dim"])
