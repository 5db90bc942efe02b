"""libroctracer64, on AMD's runtimes over the stand-in."""

import json
import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

import harness
import stand_in
from harness import BUILD, PROGRAMS, ROOT, events, run
from stand_in import each_rocm

ROCM = BUILD / "lib/gputap/rocm"
LIBRARY = ROCM / "lib/libroctracer64.so.4"
WITNESS = PROGRAMS / "libroctracer_witness.so"
HSA_API, HSA_OPS, HIP_OPS, HIP_API, EXT_API = 0, 1, 2, 3, 5
# Another release's headers can stand in for the system's.
HIP_INCLUDE = Path(os.environ.get("GPUTAP_HIP_INCLUDE", "/usr/include"))
C_FLAGS = ["-D__HIP_PLATFORM_AMD__", f"-I{ROCM}/include", f"-I{HIP_INCLUDE}"]


def seen(form, domain):
    rows = map(json.loads, Path("roctracer.jsonl").read_text().splitlines())
    return [row for row in rows if (row["form"], row["domain"]) == (form, domain)]


def compile_with(*command):
    run("env", "-u", "LD_PRELOAD", *command)


@each_rocm
def test_calls_and_work_agree_with_the_log(rocm):
    result = stand_in.run("hip_basic", rocm=rocm, env=stand_in.preloading(rocm, WITNESS))
    assert (result.stdout, result.stderr) == ("ok\n", "")
    calls = {row["id"]: row for row in seen("record", HIP_API)}
    assert [row["name"] for row in calls.values() if not row["name"].startswith("__")] == [
        *["hipMalloc"] * 2,
        *["hipMemcpy"] * 2,
        *["hipMemset", "hipMemcpy", "hipLaunchKernel", "hipDeviceSynchronize"],
        *["hipFree"] * 2,
    ]
    assert {row["id"]: row["external"] for row in seen("record", EXT_API)} == dict.fromkeys(
        calls, 0
    )
    told = [(row["id"], row["name"]) for row in calls.values() if row["name"] != "hipFree"]
    for phase in ("enter", "exit"):
        assert [(row["id"], row["name"]) for row in seen(phase, HIP_API)] == told
    exits = {row["name"]: row for row in reversed(seen("exit", HIP_API))}
    assert exits["hipMalloc"]["address"] == exits["hipMemcpy"]["address"] != 0
    assert (exits["hipMalloc"]["bytes"], exits["hipLaunchKernel"]["blocks"]) == (4 << 20, 8)
    assert (4 << 20, 0) in {(row["bytes"], row["result"]) for row in seen("exit", HSA_API)}

    moved = Counter()
    for row in seen("record", HIP_OPS):
        moved[calls[row["id"]]["name"], row["name"]] += row.get("bytes", 0)
    assert moved == {
        ("hipMemcpy", "CopyHostToDevice"): 4 << 20,
        ("hipMemcpy", "CopyDeviceToHost"): 4 << 20,
        ("hipMemcpy", "CopyDeviceToDevice"): 4 << 20,
        ("hipMemset", "FillBuffer"): 4 << 20,
        ("hipLaunchKernel", "KernelExecution"): 0,
    }
    (kernel,) = [row for row in seen("record", HIP_OPS) if "kernel" in row]
    truth = result.dispatches[-1]
    assert (kernel["kernel"], kernel["device"]) == (truth["name"], 1)
    assert abs(kernel["begin"] - truth["start"]) + abs(kernel["end"] - truth["end"]) < 2000
    commands = [row for row in result.log if row["kind"] == "copy"]
    copies = seen("record", HSA_OPS)
    assert copies[0]["begin"] < commands[0]["end"] <= commands[-1]["end"] < copies[-1]["end"] + 1000


def test_threads_beside_a_recording():
    result = stand_in.record("hip_threads", 100, env=stand_in.preloading(stand_in.NEW, WITNESS))
    launches = {r["id"]: r for r in seen("record", HIP_API) if r["name"] == "hipLaunchKernel"}
    kernels = [row for row in seen("record", HIP_OPS) if "kernel" in row]
    assert sorted(row["id"] for row in kernels) == sorted(launches)
    assert len({(launches[row["id"]]["thread"], row["kernel"]) for row in kernels}) == 4
    assert len(kernels) == 400
    assert len(events(result.trace, "kernel")) == len(result.dispatches)
    assert "hipApiName" not in {row["name"] for row in harness.report(result.trace)["api"]}


def test_the_kernels_of_a_graph_are_tasks_of_its_launch():
    result = stand_in.run("hip_graph", env=stand_in.preloading(stand_in.NEW, WITNESS))
    calls = {row["id"]: row["name"] for row in seen("record", HIP_API)}
    work = Counter((calls[row["id"]], row["name"]) for row in seen("record", HIP_OPS))
    assert work == {("hipGraphLaunch", "Task"): len(result.dispatches)}


@each_rocm
def test_bad_use_has_defined_results(rocm):
    result = stand_in.run(PROGRAMS / "roctracer_misuse", stand_in.hip_library(rocm), rocm=rocm)
    assert result.stdout == "4 1001 1 0 5\n"


def test_a_late_library_has_calls_and_says_what_it_lacks():
    script = f"""if True:
        import ctypes as c
        hip = c.CDLL("{stand_in.hip_library()}")
        hip.hipInit(0)
        tracer = c.CDLL("{LIBRARY}")
        tracer.roctracer_op_string.restype = c.c_char_p
        name = lambda domain, op, *_: print(tracer.roctracer_op_string(domain, op, 0).decode())
        callback = c.CFUNCTYPE(None, c.c_uint, c.c_uint, c.c_void_p, c.c_void_p)(name)
        tracer.roctracer_open_pool((c.c_size_t * 6)())
        print(tracer.roctracer_enable_domain_activity({HIP_OPS}))
        tracer.roctracer_enable_domain_callback({HIP_API}, callback, None)
        hip.hipDeviceSynchronize()
        tracer.roctracer_stop()"""
    result = stand_in.run(Path(sys.executable), "-c", script)
    assert result.stdout.split() == ["-1", "hipDeviceSynchronize", "hipDeviceSynchronize"]
    assert "LD_PRELOAD" in result.stderr


def facts(kind):
    lines = (ROOT / "tests/tools/roctracer_abi.txt").read_text().splitlines()
    return [line.split(" ", 1)[1] for line in lines if line.startswith(f"{kind} ")]


def test_the_symbols_and_their_versions_are_upstreams():
    listed = run("nm", "-D", "--defined-only", LIBRARY).stdout
    assert sorted(re.findall(r"\w+@@\S+", listed)) == sorted(facts("symbol"))


@pytest.mark.parametrize(
    "compiler", [["cc", "-xc", "-std=gnu99"], ["c++", "-xc++"]], ids=["c", "cxx"]
)
def test_sizes_offsets_and_values_are_upstreams(compiler):
    lines = [f"#include <roctracer/roctracer_{part}.h>" for part in ("ext", "hip", "hsa", "roctx")]
    lines += [f"extern char fact_{n}[{fact} ? 1 : -1];" for n, fact in enumerate(facts("true"))]
    Path("facts.h").write_text("\n".join(lines))
    compile_with(*compiler, *C_FLAGS, "-Wall", "-Werror", "-fsyntax-only", "facts.h")


def test_every_hip_function_has_its_arguments_where_the_header_says():
    """A table of empty functions plays HIP, and each gets bytes that it can tell apart."""
    header = (HIP_INCLUDE / "hip/amd_detail/hip_prof_str.h").read_text()
    table = (ROOT / "api/hip.def").read_text()
    positions = dict(re.findall(r"FUNCTION\((\w+), HIP, (\d+)", table))
    union = header[header.index("typedef struct hip_api_data_s") : header.index("} args;")]
    lines = []
    for body, name in re.findall(r"struct \{([^{}]*)\} (\w+);", union):
        members = [member for member in re.findall(r"(\w+);", body) if "__val" not in member]
        if name in positions:
            sent = [f"sent.args.{name}.{member}" for member in members]
            types = ", ".join(f"__typeof__({member})" for member in sent)
            lines.append(f"CALL({name}, {positions[name]}, ({types}), ({', '.join(sent)}))")
            lines += [f"SAME({name}, {member})" for member in members]
    Path("calls.inc").write_text("\n".join(lines))
    source = ROOT / "tests/tools/roctracer_layouts.c"
    linking = [LIBRARY, harness.GUEST, f"-Wl,-rpath,{LIBRARY.parent}:{harness.GUEST.parent}"]
    shared = ["-shared", "-fPIC", "-o", "layouts.so"]
    count = f"-DCOUNT={max(map(int, positions.values())) + 1}"
    compile_with("cc", *C_FLAGS, count, "-w", "-I.", source, *shared, *linking)
    compile_with("cc", "./layouts.so", "-o", "layouts", "-Wl,--allow-shlib-undefined")
    misplaced = {line.split()[0] for line in run("./layouts").stdout.splitlines()}
    # For these the header has room for the inside of an array, which is no part of the API.
    known = re.findall(r"hip(?:Mipmapped)?Array \w+__val;\n[^{}]+\n +\} (\w+);", union)
    assert misplaced == set(known) and len(known) <= 6
    assert len(lines) > 1000
