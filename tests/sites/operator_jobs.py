"""operator_jobs.py TORCH GPU JOB: launches kernels from within operators.

TORCH is "real" or a mock's library, and GPU is a library of workloads.
"""

import contextlib
import ctypes
import os
import sys
import threading

TORCH, GPU, JOB = sys.argv[1:]

if TORCH == "real":
    import torch

    annotation = torch.autograd.profiler.record_function

    def operator(name, forward, backward=None):
        methods = {
            "forward": staticmethod(lambda _, data: (forward(), data + 1)[1]),
            "backward": staticmethod(lambda _, gradient: (backward(), gradient)[1]),
        }
        function = type(name, (torch.autograd.Function,), methods)
        return function.apply(torch.ones((), requires_grad=True))

else:
    mock = ctypes.CDLL(TORCH)

    class Function(ctypes.Structure):
        _fields_ = (("name", ctypes.c_char_p), ("scope", ctypes.c_int))

    @contextlib.contextmanager
    def annotation(name, scope=7):
        function = Function(name.encode(), scope)
        mock.observe(ctypes.byref(function), True)
        yield
        mock.observe(ctypes.byref(function), False)

    def operator(name, forward):
        with annotation(name, scope=0):
            forward()


gpu = ctypes.CDLL(GPU)


def cuda(*steps):
    return lambda: [gpu.work_step(step.encode()) for step in steps]


def on_thread(action):
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()


def nested():
    def outer():
        cuda("launch:1")()
        operator("Inner", cuda("launch:2"))
        on_thread(lambda: operator("Threaded", cuda("launch:4")))
        operator("Outer", cuda("launch:8"))

    operator("Outer", outer)
    cuda("launch:16", "sync")()


def graph():
    operator("Captured", cuda("capture:3"))
    operator("Replaying", cuda("replay:5", "sync"))


def annotations():
    first, second, third = (annotation(name) for name in ("first", "second", "third"))
    for opened in (first, second, third):
        opened.__enter__()
        cuda("launch:1")()
    first.__exit__(None, None, None)
    cuda("launch:1")()
    on_thread(lambda: third.__exit__(None, None, None))
    cuda("launch:1")()
    second.__exit__(None, None, None)
    cuda("launch:1", "sync")()


def hip():
    operator("Solver", gpu.main)


def forked():
    if not os.fork():
        operator("Child", cuda("launch:2", "sync"))
        os._exit(0)
    os.wait()


def profiled():
    with torch.autograd.profiler.profile() as profile:
        operator("Layer", cuda("launch:1"), cuda("launch:2")).backward()
    operator("Afterwards", cuda("launch:4", "sync"))
    print(*{event.name for event in profile.function_events})


def unobserved():
    cuda("launch:1", "sync")()


globals()[JOB]()
