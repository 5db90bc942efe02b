"""Runs AMD's command lines as gputap provides them."""

import csv
import tempfile
from pathlib import Path

import harness
import opencl
import stand_in

ROCM = harness.BUILD / "lib/gputap/rocm"
V3, V2 = ROCM / "bin/rocprofv3", ROCM / "bin/rocprofv2"
SDK_TOOL = ROCM / "lib/rocprofiler-sdk/librocprofiler-sdk-tool.so"
ROCTRACER_TOOL = ROCM / "lib/roctracer/libroctracer_tool.so"


def on_hip(launcher, workload, rocm=stand_in.NEW, preload=None, env=None, **options):
    """The result has the stand-in's `dispatches`."""
    with tempfile.NamedTemporaryFile() as log:
        variables = {**stand_in.driver(log.name), **(env or {})}
        if preload:
            variables["LD_PRELOAD"] = f"{preload}:{stand_in.DRIVER}"
        result = harness.run(*launcher, stand_in.workload(workload, rocm), env=variables, **options)
        result.dispatches = [d for d in stand_in.read_log(log.name, "dispatch") if d["name"]]
    return result


def v3(flags, steps="write 4096 alpha 3 finish", env=None, **options):
    """rocprofv3 on the OpenCL workload."""
    words = flags.split() if isinstance(flags, str) else flags
    return harness.run(
        V3, *words, "--", *opencl.command(steps), env=opencl.environment(env), **options
    )


def table(path):
    with Path(path).open(newline="") as file:
        return [row for row in csv.DictReader(file, strict=True) if any(row.values())]


def files(folder="."):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())
