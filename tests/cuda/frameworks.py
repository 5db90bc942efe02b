"""Jobs for real frameworks: frameworks.py JOB. Each prints one JSON object."""

import collections
import json
import os
import sys
import tempfile


def torch_step():
    import torch

    torch.manual_seed(0)
    layers = [torch.nn.Linear(512, 512), torch.nn.GELU(), torch.nn.LayerNorm(512)]
    model = torch.nn.Sequential(*layers).cuda().to(torch.bfloat16).requires_grad_(False)
    batch = torch.randn(64, 512, device="cuda", dtype=torch.bfloat16)
    return lambda: model(batch).softmax(-1).float().sum()


def torch_profile():
    """The profiler sees the same steps as the range "profiled" holds, twice."""
    import torch

    step = torch_step()
    step().item()
    kernels, early = collections.Counter(), 0
    for _ in range(2):
        with torch.profiler.profile() as profile, torch.cuda.nvtx.range("profiled"):
            for _ in range(300):
                step().item()
        with tempfile.NamedTemporaryFile("r", suffix=".json") as file:
            profile.export_chrome_trace(file.name)
            with open(file.name) as written:
                rows = json.load(written)["traceEvents"]
        calls = {
            r["args"]["correlation"]: r["ts"]
            for r in rows
            if r.get("cat") in ("cuda_runtime", "cuda_driver")
        }
        for row in (row for row in rows if row.get("cat") == "kernel"):
            kernels["count"] += 1
            kernels["total_ns"] += row["dur"] * 1000
            early += row["ts"] < calls[row["args"]["correlation"]] - 20
        step().item()
    return {**kernels, "early": early}


def torch_graph():
    import torch

    step = torch_step()
    step().item()
    with torch.cuda.nvtx.range("eager"):
        step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), torch.cuda.nvtx.range("captured"):
        result = step()
    for _ in range(50):
        graph.replay()
    value = result.item()
    with open("/proc/self/maps") as maps:
        return {
            "value": value,
            "cupti": sorted({line.split()[-1] for line in maps if "libcupti" in line}),
        }


def triton_add():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def add_one(values):
        places = values + tl.program_id(0) * 128 + tl.arange(0, 128)
        tl.store(places, tl.load(places) + 1)

    values = torch.zeros(1024, device="cuda")
    for _ in range(25):
        add_one[(8,)](values)
    return {"value": values.sum().item()}


def jax_sine():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    step = jax.jit(jax.numpy.sin)
    values = jax.device_put(jax.numpy.ones(4096))
    for _ in range(25):
        values = step(values)
    return {"value": float(values[0])}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
