"""What tracing adds to OpenCL calls and launches on PoCL, beside Intel's intercept layer."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.harness import (
    BUILD,
    GPUTAP,
    UNTRACED,
    Benchmark,
    Row,
    Sample,
    at_most,
    execute,
    peer,
    record,
    share_of_peer,
    share_of_untraced,
)

CALL_BATCHES, CALLS = 20, 10_000
LAUNCH_BATCHES, LAUNCHES = 100, 500
PROGRAM = [BUILD / "bench/opencl_costs", CALL_BATCHES, LAUNCH_BATCHES]
OPERATIONS = CALL_BATCHES * CALLS + 2 * LAUNCH_BATCHES * LAUNCHES
POCL = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_MAX_PTHREAD_COUNT": 1}
INTEL = "Intel's layer"


def untraced() -> Sample:
    return Sample(execute(*PROGRAM, env=POCL).figures)


def traced() -> Sample:
    run = record(*PROGRAM, env=POCL)
    found = run.count("api", "clGetPlatformInfo") + run.count("kernels")
    return Sample(run.figures, captured=found / OPERATIONS)


def stopped() -> Sample:
    return Sample(record(*PROGRAM, flags=["--paused"], env=POCL).figures)


def intercepted() -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "LD_PRELOAD": peer("cli/lib/libOpenCL.so"),
            "CLI_OpenCLFileName": next(Path("/usr/lib").glob("*/libOpenCL.so.1")),
            "CLI_DumpDir": folder,
            "CLI_ChromeCallLogging": 1,
            "CLI_ChromePerformanceTiming": 1,
            "CLI_ChromeTraceBufferSize": 16384,
        }
        run = execute(*PROGRAM, env={**POCL, **settings})
        trace = (Path(folder) / "clintercept_trace.json").read_text()
    found = trace.count('"name":"clGetPlatformInfo"') + trace.count('"name":"alpha"')
    return Sample(run.figures, captured=min(found / OPERATIONS, 1))


def benchmarks() -> Iterator[Benchmark]:
    half = share_of_peer(0.5)
    yield Benchmark(
        "recording",
        {UNTRACED: untraced, GPUTAP: traced, INTEL: intercepted},
        [
            Row("OpenCL call", "call_ns", "ns", [at_most(35), half], {INTEL: 692}),
            Row("OpenCL clSetKernelArg", "argument_ns", "ns", [at_most(35)]),
            Row("OpenCL enqueue", "enqueue_ns", "ns", [at_most(150), half], {INTEL: 1763}),
            Row("OpenCL kernel up to its end, all threads", "whole_ns", "ns"),
        ],
    )
    yield Benchmark(
        "stopped",
        {UNTRACED: untraced, GPUTAP: stopped},
        [
            Row("OpenCL call while stopped", "call_ns", "ns", [at_most(3)]),
            Row("OpenCL clSetKernelArg while stopped", "argument_ns", "ns", [at_most(3)]),
            # A queue cannot turn profiling on later, so it is on while capture is stopped too.
            Row("OpenCL enqueue while stopped", "enqueue_ns", "ns"),
            Row(
                "OpenCL enqueue while stopped, on a queue that profiles anyway",
                "profiled_enqueue_ns",
                "ns",
                [share_of_untraced(0.03)],
            ),
        ],
    )
