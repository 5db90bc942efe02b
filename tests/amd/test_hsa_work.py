"""Programs that use HSA alone, the ways into ROCr, and its newer versions."""

import signal
from collections import Counter
from pathlib import Path

from amd_truth import HOST_TO_DEVICE, NESTED, RELEASE, Trace, check_kernels, checked

import stand_in
from harness import CACHE, PROGRAMS, ROOT, run
from stand_in import CODE_OBJECT, NEW, OLD, each_rocm, record

KIB = 1024
REGISTER = PROGRAMS / "libmock_register.so"


def case(name, **options):
    return record("hsa_cases", CODE_OBJECT, name, **options)


def through_register(name, rocm, **variables):
    """With the mock as ROCr's only named tool, the table comes by rocprofiler_set_api_table."""
    program = stand_in.workload("hsa_cases", rocm)
    words = [f"{key}={value}" for key, value in {"HSA_TOOLS_LIB": REGISTER, **variables}.items()]
    return record(Path("/usr/bin/env"), *words, program, CODE_OBJECT, name, rocm=rocm)


@each_rocm
def test_dispatches_copies_and_calls(rocm):
    result = record(
        "hsa_dispatch", CODE_OBJECT, rocm=rocm, flags=["--trace", "kernels,copies,driver"]
    )
    trace = checked(result)
    assert (len(trace.kernel), len(trace.copy)) == (3, 2)
    calls = Counter(row["name"] for row in trace.call if not row["flags"] & NESTED)
    assert calls["hsa_queue_add_write_index_relaxed"] == 5
    assert calls["hsa_signal_create"] == calls["hsa_signal_destroy"] == 7
    assert calls["hsa_amd_memory_async_copy"] == 2
    assert calls["hsa_queue_create"] == calls["hsa_shut_down"] == 1
    assert not {"hsa_amd_signal_create", "hsa_amd_queue_intercept_create"} & set(calls)
    assert "leak" not in result.stderr


@each_rocm
def test_a_runtime_that_is_shut_down_and_started_again(rocm):
    result = case("restarted", rocm=rocm)
    assert len(checked(result).kernel) == 3
    assert "leak" not in result.stderr


@each_rocm
def test_work_that_shares_a_signal(rocm):
    trace = checked(case("shared_signal", rocm=rocm))
    assert len(trace.kernel) == 3
    assert [row["bytes"] for row in trace.copy] == [256 * KIB, 512 * KIB, 768 * KIB]


@each_rocm
def test_kernels_that_overtake_another(rocm):
    settings = {"slow": "other_kernel", "slow_ns": 10**12}
    result = case("overtaken", rocm=rocm, settings=settings, status=None)
    assert result.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
    trace = Trace(result)
    check_kernels(trace, result.dispatches)
    assert len(result.dispatches) == 500
    assert [row["symbol"] for row in trace.kernel if row["unfinished"]] == ["other_kernel"]


@each_rocm
def test_the_cooperative_queue_outlives_its_users(rocm):
    assert len(checked(case("cooperative", rocm=rocm)).kernel) == 2


@each_rocm
def test_a_queue_is_destroyed_in_a_signal_handler(rocm):
    assert [row["queue"] for row in checked(case("in_handler", rocm=rocm)).kernel] == [1, 2]


def test_tracing_memory_alone_keeps_the_queues_safe():
    result = case("in_handler", rocm=OLD, flags=["--trace", "memory"], timeout=30)
    assert len(result.dispatches) == 2 and not Trace(result).kernel


@each_rocm
def test_memory(rocm):
    trace = Trace(case("memory", rocm=rocm, flags=["--trace", "memory"]))
    assert [
        (row["bytes"], row["device"], bool(row["flags"] & RELEASE)) for row in trace.memory
    ] == [
        (8 * KIB, "", False),
        (12 * KIB, "gfx90a", False),
        (8 * KIB, "", True),
    ]


def test_extended_dispatches_are_read_and_unknown_packets_counted():
    result = case("newer_packets")
    trace = Trace(result)
    check_kernels(trace, result.dispatches)
    assert [trace.kernels("other_kernel")[0][f"grid_{axis}"] for axis in "xyz"] == [320, 24, 7]
    assert (trace.status["lost"], trace.status["complete"]) == (1, False)
    assert "format 77" in result.stderr


def test_one_reservation_for_many_packets():
    trace = checked(case("batch", flags=["--trace", "kernels,driver"]))
    assert len(trace.kernel) == 40
    (call,) = {row["call"] for row in trace.kernel}
    assert trace.calls[call]["name"] == "hsa_queue_add_write_index_screlease"


def test_the_queues_batches_and_copies_of_rocm_7():
    preload = f"{stand_in.DRIVER}:{REGISTER}"
    program = stand_in.workload("hsa_cases", NEW)
    command = f"HSA_TOOLS_LIB={REGISTER}", "MOCK_NEWER_ROCR=1", program, CODE_OBJECT
    result = record(Path("/usr/bin/env"), *command, "newer_functions", env={"LD_PRELOAD": preload})
    trace = Trace(result)
    check_kernels(trace, result.dispatches)
    assert len(trace.kernel) == 40
    assert [(row["type"], row["bytes"]) for row in trace.copy] == [(HOST_TO_DEVICE, 768 * KIB)]
    assert trace.status["complete"] and not trace.status["unfinished"]


@each_rocm
def test_the_table_comes_through_rocprofiler_register(rocm):
    result = through_register("restarted", rocm)
    assert len(checked(result).kernel) == 3
    # The refusal makes ROCr go on to load its other tools.
    assert result.stdout == "offered: 1\n" * 2
    assert "leak" not in result.stderr


def test_the_table_is_passed_on_to_the_programs_own_sdk():
    sdk = PROGRAMS / "libmock_sdk.so"
    result = through_register("batch", OLD, ROCPROFILER_REGISTER_LIBRARY=sdk)
    assert len(checked(result).kernel) == 40
    assert result.stdout == "sdk: hsa 11400 0, 1 table\noffered: 0\n"


@each_rocm
def test_our_declarations_match_the_vendors_headers(rocm):
    include = Path("/usr/include") if rocm == OLD else CACHE / f"rocm-{rocm}/include"
    folders = [f"-I{folder}" for folder in (ROOT / "src", include, include / "hsa")]
    result = run("c++", "-fsyntax-only", *folders, ROOT / "tests/amd/abi_check.cpp", status=None)
    assert result.returncode == 0, result.stderr


def test_tracing_nothing_of_the_gpu_leaves_the_queues_alone():
    result = case("batch", flags=["--trace", "markers"])
    assert Counter(row["signal"] for row in result.dispatches) == {"none": 39, "interrupt": 1}
