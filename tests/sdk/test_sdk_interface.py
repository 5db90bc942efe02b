"""librocprofiler-sdk's headers, symbols and packages, against the facts of AMD's version 1.0.0."""

from pathlib import Path

import pytest
import sdk_abi

from harness import BUILD, PROGRAMS, ROOT, run

ROCM = BUILD / "lib/gputap/rocm"
FACTS = dict(
    line.split(" ", 1) for line in Path(__file__).with_name("abi.txt").read_text().splitlines()
)
FUNCTIONS = {
    name for name in FACTS if name.startswith("rocprofiler_") and not name.endswith("_t")
} - {"rocprofiler_configure", "rocprofiler_create_counter"}
# The records of the services that gputap lacks.
UNDECLARED = ("rocprofiler_pc_", "rocprofiler_thread_trace_decoder_", "rocprofiler_counter_")


def test_sizes_offsets_values_and_signatures_are_amds():
    ours = sdk_abi.facts(f"-I{ROCM}/include")
    assert {name: FACTS[name] for name in ours if name in FACTS} == {
        name: ours[name] for name in ours if name in FACTS
    }
    missing = {name for name in FACTS.keys() - ours.keys() if not name.startswith(UNDECLARED)}
    assert {name for name in missing if not name.startswith("args.")} == {
        "rocprofiler_agent_set_profile_callback_t",
        "rocprofiler_create_counter",
    }
    assert {"args.hipLaunchKernel", "args.hsa_queue_create", *FUNCTIONS} <= ours.keys()


@pytest.mark.full
def test_layouts_are_the_same_without_rocms_headers():
    ours = sdk_abi.facts(f"-I{ROCM}/include", "-DROCPROFILER_SDK_WITHOUT_ROCM")
    assert ours == {name: FACTS[name] for name in ours}
    assert "rocprofiler_agent_v0_t" in ours


def test_exactly_the_69_functions_are_exported():
    lines = run("nm", "-D", "--defined-only", ROCM / "lib/librocprofiler-sdk.so.1").stdout
    exported = {line.split()[2] for line in lines.splitlines() if " T " in line}
    assert exported == {*FUNCTIONS, "rocprofiler_set_api_table", "ompt_start_tool"}
    assert len(exported) == 69


def test_the_sample_builds_with_the_cmake_package_and_with_pkg_config():
    source = ROOT / "samples/sdk_client.c"
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(tool C)\n"
        "find_package(rocprofiler-sdk 1.0 REQUIRED)\n"
        f'add_library(tool SHARED "{source}")\n'
        "target_link_libraries(tool rocprofiler-sdk::rocprofiler-sdk)\n"
    )
    plain = {"LD_PRELOAD": None}
    run("cmake", "-GNinja", "-Bout", f"-DCMAKE_PREFIX_PATH={ROCM}", env=plain)
    run("ninja", "-Cout", env=plain)
    search = {"PKG_CONFIG_PATH": ROCM / "lib/pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "rocprofiler-sdk", env=search).stdout.split()
    run("cc", "-shared", "-fPIC", source, *flags, "-o", "tool.so")
    for library in ("out/libtool.so", "tool.so"):
        assert "[librocprofiler-sdk.so.1]" in run("readelf", "-d", library).stdout


def test_bad_use_gets_a_status_and_buffers_account_for_every_record():
    assert run(PROGRAMS / "sdk_misuse").stdout == "ok\n"
