"""A small OpenCL program on PoCL, which does what a string of steps says.

    run = opencl.record("write 4096 alpha 100 finish kill 9", status=137)

alpha N, beta N, spin N   launch that kernel N times, as 64 items in groups of 16; spin takes ms
write N, read N           blocking copies of N bytes, up to 1 MiB
copy N, fill N            the same within the device, not blocking, up to 512 KiB
calls N                   N times clGetPlatformInfo
allocate N, free          make a buffer of N bytes; release the last one
finish, flush, release    on the current queue
queue, unordered          go on with a new in-order or out-of-order queue
device N, platform N      go on with a new queue there
gate, open, fail          kernels wait for a user event; it completes; it fails
sleep MS, pause           pause reads a line of input
say WORD, pid             print a line
exit N, _exit N, kill N, abort
repeat N, threads N, fork N   do the steps up to "end" N times: in turn, at once, in children
                              (children need SYNCHRONOUS); a negative repeat never ends

The program starts with one in-order queue and one buffer of 1 MiB.
"""

import harness

WORKLOAD = harness.PROGRAMS / "opencl_workload"
# PoCL alone, whatever else is installed.
ENVIRONMENT = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_CACHE_DIR": harness.CACHE / "pocl"}
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}
SYNCHRONOUS = {"POCL_DEVICES": "basic"}


def environment(env=None):
    return {**ENVIRONMENT, **(env or {})}


def command(steps):
    return [WORKLOAD, *steps.split()]


def run(steps, env=None, **options):
    return harness.run(*command(steps), env=environment(env), **options)


def record(steps, env=None, **options):
    return harness.record(*command(steps), env=environment(env), **options)
