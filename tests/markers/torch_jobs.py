"""PyTorch programs for test_markers_on_gpu.py. The argument names one."""

import sys
from pathlib import Path

import torch
import torch.distributed as dist


def steps(count):
    data = torch.ones(256, 256, device="cuda")
    for _ in range(count):
        with torch.cuda.nvtx.range("step"):
            torch.relu(data @ data)
    torch.cuda.synchronize()


def emit_nvtx():
    steps(1)
    with torch.autograd.profiler.emit_nvtx():
        steps(4)


def beside_profiler():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        steps(5)
    print(sum(row.count for row in profile.key_averages() if "clamp" in row.key))


def one_rank():
    store = Path("store").resolve().as_uri()
    dist.init_process_group("nccl", init_method=store, rank=0, world_size=1)
    data = torch.full((1000,), 3.0, device="cuda")
    dist.all_reduce(data, dist.ReduceOp.AVG)
    gathered = torch.empty(1000, dtype=torch.half, device="cuda")
    dist.all_gather_into_tensor(gathered, data.half())
    received = torch.empty_like(data)
    dist.batch_isend_irecv([dist.P2POp(dist.isend, data, 0), dist.P2POp(dist.irecv, received, 0)])
    torch.cuda.synchronize()
    assert received.sum().item() == gathered.sum().item() == 3000
    dist.destroy_process_group()


{"emit_nvtx": emit_nvtx, "beside_profiler": beside_profiler, "one_rank": one_rank}[sys.argv[1]]()
