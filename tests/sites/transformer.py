"""Serves and trains a Hugging Face Llama with random weights; prints torch.profiler's totals."""

import json
import sys
from collections import Counter
from pathlib import Path

import torch
from torch.profiler import record_function
from transformers import LlamaConfig, LlamaForCausalLM, StaticCache

DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cuda"
STEPS, WINDOW = 20, 256


def totals_by_operator(profile):
    profile.export_chrome_trace("profile.json")
    rows = json.loads(Path("profile.json").read_text())["traceEvents"]
    names = {row["args"]["External id"]: row["name"] for row in rows if row.get("cat") == "cpu_op"}
    counts, times = Counter(), Counter()
    for row in rows:
        if row.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset"):
            name = names.get(row["args"].get("External id"), "")
            counts[name] += 1
            times[name] += round(row["dur"] * 1000)
    return {name: [counts[name], times[name]] for name in counts}


def repeat(name, step, count):
    with record_function(name):
        for _ in range(count):
            with record_function(f"{name} step"):
                step()
                token.item()


@torch.no_grad()
def decode():
    output = model(token, attention_mask=mask, position_ids=position, past_key_values=cache)
    token.copy_(output.logits.argmax(-1))
    position.add_(1)


def train():
    model(batch, labels=batch, use_cache=False).loss.backward()


torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=8192,
    hidden_size=512,
    intermediate_size=1536,
    num_hidden_layers=4,
    num_attention_heads=8,
)
with torch.device(DEVICE):
    model = LlamaForCausalLM(config).to(torch.bfloat16).eval()
    token, position = torch.zeros(1, 1, dtype=torch.long), torch.zeros(1, 1, dtype=torch.long)
    mask = torch.ones(1, 1, 1, WINDOW, dtype=torch.bool)
    batch = torch.randint(config.vocab_size, (2, 64))
cache = StaticCache(config=config, max_cache_len=WINDOW)
torch.backends.cuda.enable_cudnn_sdp(False)  # it compiles for seconds

repeat("warm", decode, 3)
repeat("eager", decode, STEPS)
if DEVICE == "cuda":
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        decode()
    repeat("graph", graph.replay, STEPS)
train()
token.item()
with torch.profiler.profile() as profile:
    repeat("profiled", lambda: (decode(), train()), 3)
repeat("afterwards", decode, 1)
print(json.dumps(totals_by_operator(profile)))
