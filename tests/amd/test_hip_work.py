"""Kernels, copies and calls of HIP programs."""

import sys
from collections import Counter
from pathlib import Path

import pytest
from amd_truth import DEVICE_TO_HOST, HOST_TO_DEVICE, PEER_TO_PEER, address, checked

import stand_in
from harness import report
from stand_in import CODE_OBJECT, LOAD_LOCAL, NEW, OLD, each_rocm, each_rocm_and_gpu, record

MIB = 1 << 20


def call_names(trace, rows):
    return {trace.calls[row["call"]]["name"] for row in rows}


@each_rocm_and_gpu
@pytest.mark.parametrize("private", [False, True], ids=["linked", "private"])
def test_calls_kernels_and_copies(rocm, private):
    command = [LOAD_LOCAL, stand_in.workload("hip_basic.so", rocm)] if private else ["hip_basic"]
    result = record(*command, rocm=rocm)
    trace = checked(result)
    assert result.stdout == "ok\n"
    assert [row["name"] for row in trace.call] == [
        *["hipMalloc"] * 2,
        *["hipMemcpy"] * 2,
        *["hipMemset", "hipMemcpy", "hipLaunchKernel", "hipDeviceSynchronize"],
        *["hipFree"] * 2,
    ]
    assert call_names(trace, trace.kernels("basic_kernel")) == {"hipLaunchKernel"}
    for direction in HOST_TO_DEVICE, DEVICE_TO_HOST:
        copies = [row for row in trace.copy if row["type"] == direction]
        assert sum(row["bytes"] for row in copies) == 4 * MIB
        assert call_names(trace, copies) == {"hipMemcpy"}
    runtimes = " ".join(row["text"] for row in trace.label)
    assert "/libamdhip64.so." in runtimes and "/libhsa-runtime64.so." in runtimes
    assert not trace.note


@each_rocm
def test_python_with_ctypes(rocm):
    script = f"""
from ctypes import *
hip = CDLL("{stand_in.hip_library(rocm)}")
module, function = c_void_p(), c_void_p()
assert not hip.hipInit(0)
assert not hip.hipModuleLoad(byref(module), b"{CODE_OBJECT}")
assert not hip.hipModuleGetFunction(byref(function), module, b"raw_kernel")
for _ in range(5):
    assert not hip.hipModuleLaunchKernel(function, 2, 1, 1, 64, 1, 1, 0, None, None, None)
assert not hip.hipDeviceSynchronize()
"""
    trace = checked(record(Path(sys.executable), "-c", script, rocm=rocm))
    assert len(trace.kernels("raw_kernel")) == 5
    assert call_names(trace, trace.kernels("raw_kernel")) == {"hipModuleLaunchKernel"}
    assert (len(trace.call), trace.call[0]["name"], trace.note) == (9, "hipInit", [])


def test_hip_is_loaded_after_something_else_has_started_rocr():
    script = f"""
from ctypes import *
assert not CDLL("{stand_in.hip_library().with_name("libhsa-runtime64.so")}").hsa_init()
assert not CDLL("{stand_in.hip_library()}").hipInit(0)
assert not CDLL("{stand_in.hip_library()}").hipMalloc(byref(c_void_p()), c_size_t(4096))
"""
    options = {"settings": {"gpus": 2}, "env": {"HIP_VISIBLE_DEVICES": 1}}
    trace = checked(
        record(Path(sys.executable), "-c", script, flags=["--trace", "memory"], **options)
    )
    (memory,) = trace.memory
    device = trace.device_of(memory)
    assert (memory["bytes"], device["index"], device["identity"]) == (4096, 0, address(1))


@each_rocm_and_gpu
def test_a_kernel_has_its_name_shape_and_resources(rocm):
    trace = checked(record("hip_cases", "shape", rocm=rocm))
    (kernel,) = trace.kernels("_Z6shapedIfLi96EEvPT_i")
    symbol = trace.symbol[kernel["symbol_index"] - 1]
    assert kernel["name"] == "void shaped<float, 96>(float*, int)"
    assert [kernel[f"grid_{axis}"] for axis in "xyz"] == [80, 12, 4]
    assert (symbol["shared_bytes"], kernel["shared_bytes"]) == (384, 384 + 1024)
    assert symbol["scratch_bytes"] == kernel["scratch_bytes"] >= 256
    assert symbol["argument_bytes"] >= 12
    if rocm != stand_in.REAL_GPU:
        # The compiler's own counts are in the code object's metadata, as MessagePack.
        image = stand_in.workload("hip_cases", rocm).read_bytes()
        metadata = image[image.index(b"_Z6shapedIfLi96EEvPT_i\xbb.private_segment_fixed_size") :]
        vector, scalar = (metadata.split(key)[1][0] for key in (b".vgpr_count", b".sgpr_count"))
        assert vector <= symbol["registers"] < vector + 4
        assert scalar <= symbol["scalar_registers"] < scalar + 16


@each_rocm_and_gpu
def test_streams(rocm):
    trace = checked(record("hip_streams", rocm=rocm))
    first, second = (
        {k["stream"] for k in trace.kernels(f"{n}_stream")} for n in ("first", "second")
    )
    assert (first, second) == ({1}, {2})
    assert [(row["type"], row["stream"]) for row in trace.copy] == [
        (HOST_TO_DEVICE, 1),
        (DEVICE_TO_HOST, 2),
    ]


@each_rocm_and_gpu
def test_each_stream_has_its_own_number(rocm):
    trace = checked(record("hip_cases", "short_lived_streams", rocm=rocm))
    assert [row["stream"] for row in trace.kernels("first")] == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert [row["stream"] for row in trace.kernels("second")] == [0]
    assert sorted(row["stream"] for row in trace.kernels("third")) == [6, 7]


@each_rocm_and_gpu
def test_threads_that_share_queues_keep_their_launches(rocm):
    result = record("hip_cases", "crowd", rocm=rocm, settings={"kernel_ns": 1000})
    trace = checked(result)
    threads = dict(map(int, line.split()) for line in result.stdout.splitlines())
    kernels = trace.kernels("first")
    assert len({row["call"] for row in kernels}) == len(kernels) == 9000
    assert len({(row["thread"], row["stream"]) for row in kernels}) == 6
    for row in kernels:
        assert row["thread"] == trace.calls[row["call"]]["thread"] == threads[row["grid_x"] // 64]


@each_rocm
def test_two_gpus_and_a_peer_copy(rocm):
    trace = checked(record("hip_gpus", rocm=rocm, settings={"gpus": 2}))
    launches = Counter(trace.device_of(row)["index"] for row in trace.kernels("per_gpu"))
    assert launches == {0: 3, 1: 3}
    for row in trace.copy:
        source, target = (trace.device_of(row, end) for end in ("source", "target"))
        assert source["is_host"] == (row["type"] == HOST_TO_DEVICE)
        assert target["is_host"] == (row["type"] == DEVICE_TO_HOST)
        assert row["type"] != PEER_TO_PEER or (source["index"], target["index"]) == (0, 1)


@pytest.mark.parametrize(
    "rocm, masks, gpus",
    [
        (OLD, {"HIP_VISIBLE_DEVICES": "2,0"}, [2, 0]),
        (NEW, {"CUDA_VISIBLE_DEVICES": "3,3,1,x,0"}, [3, 1]),
        (NEW, {"ROCR_VISIBLE_DEVICES": "1,3,2", "HIP_VISIBLE_DEVICES": "2,0"}, [2, 1]),
        (NEW, {"HIP_VISIBLE_DEVICES": "GPU-00000000fa4e0002"}, [2]),
    ],
)
def test_devices_have_the_programs_index(rocm, masks, gpus):
    cpus = 1 if rocm == OLD else 2
    result = record(
        "hip_cases", "each_gpu", rocm=rocm, settings={"gpus": 4, "cpus": cpus}, env=masks
    )
    trace = checked(result)
    devices = sorted((row for row in trace.device if not row["is_host"]), key=lambda d: d["index"])
    assert [row["identity"] for row in devices] == result.stdout.split() == list(map(address, gpus))
    assert len(trace.device) == len(gpus) + cpus
    for row in trace.kernels("first"):
        assert trace.device_of(row)["index"] == row["grid_x"] // 64 - 1
    for row, gpu in zip(devices, gpus):
        properties = dict(line.split() for line in row["properties"].splitlines())
        assert (row["text"], properties["simd_count"]) == ("gfx90a", "416")
        assert (int(properties["gpu_id"]), int(properties["node_id"])) == (0x4100 + gpu, cpus + gpu)


@each_rocm_and_gpu
def test_work_that_overfills_the_queue_and_is_never_waited_for(rocm):
    result = record("hip_cases", "unawaited", 40000, rocm=rocm, settings={"kernel_ns": 5000})
    summary = report(result.trace)
    (kernels,) = (row for row in summary["kernels"] if row["name"] == "first")
    assert (summary["complete"], kernels["calls"]) == (True, 40000)
    if result.log:
        assert kernels["total_ns"] == pytest.approx(40000 * 5000, rel=1e-3)


@each_rocm
def test_a_full_queue_while_stopped(rocm):
    result = record("hip_cases", "unawaited", 40000, rocm=rocm, flags=["--paused"])
    assert not report(result.trace)["kernels"]


@each_rocm_and_gpu
def test_cooperative_launches(rocm):
    trace = checked(record("hip_cases", "cooperative", rocm=rocm))
    assert len(trace.kernels("first")) == 3
    assert call_names(trace, trace.kernels("first")) == {"hipLaunchCooperativeKernel"}


@each_rocm
def test_the_program_measures_what_it_does_untraced(rocm):
    result = record("hip_cases", "self_timed", rocm=rocm)
    assert len(checked(result).kernels("first")) == 100
    # HIP 5 measures between two barriers around the kernel.
    assert 9800 < int(result.stdout) < (10**9 if rocm == OLD else 10200)


@each_rocm
def test_no_packet_or_interrupt_is_added(rocm):
    def interrupts_and_packets(result):
        rows = [row for row in result.log if "signal" in row]
        return Counter((row["kind"], row["signal"] == "interrupt") for row in rows)

    command = "hip_cases", "three_kernels"
    traced, untraced = record(*command, rocm=rocm), stand_in.run(*command, rocm=rocm)
    assert interrupts_and_packets(traced) == interrupts_and_packets(untraced)


@each_rocm_and_gpu
def test_copies_whose_signals_are_reused_at_once(rocm):
    trace = checked(record("hip_cases", "many_copies", rocm=rocm))
    sizes = [part + i for i in range(150) for part in (MIB // 4, MIB // 2)]
    assert [row["bytes"] for row in trace.copy] == sizes
    assert len({row["call"] for row in trace.copy}) == 300


@each_rocm
def test_a_rectangle_is_copied(rocm):
    trace = checked(record("hip_cases", "rectangle", rocm=rocm))
    assert [(row["type"], row["bytes"]) for row in trace.copy] == [(HOST_TO_DEVICE, 1024 * 200)]


@each_rocm
def test_code_that_is_unloaded_and_loaded_again(rocm):
    trace = checked(record("hip_cases", "reloaded", CODE_OBJECT, rocm=rocm))
    assert [row["symbol"] for row in trace.kernel] == ["raw_kernel", "other_kernel", "raw_kernel"]


@each_rocm_and_gpu
def test_a_fork_records_nothing_twice(rocm):
    assert len(checked(record("hip_cases", "forked", rocm=rocm)).kernels("first")) == 100


def test_launches_from_a_worker_thread_of_hip():
    trace = checked(record("hip_threads", env={"AMD_DIRECT_DISPATCH": 0}))
    assert len(trace.kernels("per_thread")) == 1000
