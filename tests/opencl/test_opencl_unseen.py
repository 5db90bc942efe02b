"""Programs give the same results traced as untraced."""

import re
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

import harness
import opencl
from harness import BUILD, CACHE, PROGRAMS, report

LAYER = PROGRAMS / "libopencl_layer.so"
PYOPENCL_TESTS = CACHE / "pyopencl/test"


def both_ways(*command, env=None, **options):
    env = opencl.environment(env)
    plain = harness.run(*command, env=env, **options)
    return plain, harness.record(*command, env=env, flags=["--trace", "all"], **options)


def calls(summary, pattern):
    return sum(row["calls"] for row in summary["api"] if re.match(pattern, row["name"]))


def test_properties_counts_and_errors():
    plain, traced = both_ways(PROGRAMS / "opencl_cases", "inspect")
    assert "CL_EVENT_REFERENCE_COUNT" in plain.stdout and "refusal 8" in plain.stdout
    assert traced.stdout.splitlines() == plain.stdout.splitlines()
    summary = report(traced.trace)
    assert (summary["kernels"][0]["calls"], summary["lost"]) == (14, 0)


def test_the_programs_own_layer_works_and_sees_nothing_of_ours():
    runs = both_ways(*opencl.command("alpha 4 finish"), env={"OPENCL_LAYERS": LAYER})
    for run in runs:
        assert re.findall("layer: .*", run.stderr) == ["layer: queue with properties 0"]
    assert report(runs[1].trace)["kernels"][0]["calls"] == 4


def test_a_child_keeps_the_programs_layer_and_ours():
    """ocl-icd cuts the list of layers short in the environment."""
    script = (
        "import ctypes, os, sys\n"
        "ctypes.CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_int()))\n"
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    child = opencl.command("alpha 4 finish")
    runs = both_ways("/usr/bin/python3", "-c", script, *child, env={"OPENCL_LAYERS": LAYER})
    assert all("layer: queue" in run.stderr for run in runs)
    assert report(runs[1].trace)["kernels"][0]["calls"] == 4


def test_the_demo():
    plain, traced = both_ways(BUILD / "samples/heat")
    assert traced.stdout == plain.stdout != ""
    counts = {row["name"]: row["calls"] for row in report(traced.trace)["kernels"]}
    assert counts == {"heat_corner": 600, "diffuse": 600, "radiate": 30}


@pytest.mark.parametrize(
    "options",
    [["--kernel-latency"], pytest.param(["--transfer-bandwidth"], marks=pytest.mark.full)],
    ids=["latency", "transfers"],
)
def test_clpeak(options):
    plain, traced = both_ways("clpeak", *options, timeout=1500)
    figures = re.compile(r" *[\d.]+")
    assert figures.sub("", traced.stdout) == figures.sub("", plain.stdout)
    summary = report(traced.trace)
    work = sum(row["calls"] for row in summary["kernels"] + summary["copies"])
    assert work == calls(summary, "clEnqueue") > 0
    assert (summary["complete"], summary["lost"]) == (True, 0)


def outcomes(path):
    cases = ET.parse(path).iter("testcase")
    return {(c.get("classname"), c.get("name")): [part.tag for part in c] for c in cases}


# test_user_event allows a thread 50 ms, and so fails untraced on a busy machine.
QUICK = "(get_info or profil or event or map or svm or context_dep) and not test_user_event"


@pytest.mark.parametrize(
    "choice",
    [
        [PYOPENCL_TESTS / "test_wrapper.py", "-k", QUICK],
        pytest.param([PYOPENCL_TESTS], marks=pytest.mark.full),
    ],
    ids=["quick", "whole"],
)
def test_pyopencl(choice):
    command = ["/usr/bin/python3", "-m", "pytest", "-q", "-p", "no:cacheprovider", *choice]
    env = {"PYOPENCL_TEST": "portable", "XDG_CACHE_HOME": CACHE}
    if harness.ASAN_RUNTIME:
        env["LD_PRELOAD"] = "libstdc++.so.6"  # or the sanitizer cannot pass exceptions on
    options = {"env": opencl.environment(env), "status": None, "timeout": 1700}
    plain = harness.run(*command, "--junitxml=plain.xml", **options)
    traced = harness.record(*command, "--junitxml=traced.xml", **options)
    assert traced.returncode == plain.returncode
    assert outcomes("traced.xml") == outcomes("plain.xml")
    assert list(outcomes("plain.xml").values()).count([]) >= 5
    summary = report(traced.trace)
    assert summary["lost"] == 0 and summary["kernels"] and summary["copies"]


LOADERS = """
import _ctypes, ctypes as c, shutil, sys, time

def fill_twice(cl):
    for name in ("clCreateContext", "clCreateCommandQueue", "clCreateBuffer"):
        getattr(cl, name).restype = c.c_void_p
    P, platform, device = c.c_void_p, c.c_void_p(), c.c_void_p()
    assert cl.clGetPlatformIDs(1, c.byref(platform), None) == 0
    assert cl.clGetDeviceIDs(platform, P(0xFFFFFFFF), 1, c.byref(device), None) == 0
    context = P(cl.clCreateContext(None, 1, c.byref(device), None, None, None))
    queue = P(cl.clCreateCommandQueue(context, device, None, None))
    size = P(1 << 24)
    buffer = P(cl.clCreateBuffer(context, None, size, None, None))
    for _ in range(2):
        assert cl.clEnqueueFillBuffer(queue, buffer, b"x", P(1), None, size, 0, None, None) == 0
    assert cl.clFlush(queue) == 0

for path in (sys.argv[1], shutil.copy(sys.argv[1], "./bundled.so"), sys.argv[1]):
    loader = c.CDLL(path)
    fill_twice(loader)
    _ctypes.dlclose(loader._handle)
time.sleep(1)
"""


def test_loaders_that_come_and_go_with_work_in_flight():
    loader = next(Path("/usr/lib").glob("*/libOpenCL.so.1"))
    _, traced = both_ways("/usr/bin/python3", "-c", LOADERS, loader)
    assert [(row["calls"], row["bytes"]) for row in report(traced.trace)["copies"]] == [
        (6, 6 << 24)
    ]
    assert "second OpenCL loader" in traced.stderr
