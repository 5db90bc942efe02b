"""--torch and --stacks on a real GPU. The truth is torch.profiler, and the program's source."""

import importlib.util
import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import PROGRAMS, events, gputap, record, report

pytestmark = pytest.mark.gpu("nvidia")

HERE = Path(__file__).parent
STEPS = 20


def work_in(rows, name):
    (span,) = (row for row in rows if row["kind"] == "range" and row["text"] == name)
    work = (row for row in rows if row["kind"] in ("kernel", "copy"))
    return [row for row in work if span["begin"] <= row["launched"] <= span["end"]]


def kernels_by_operator(work):
    return Counter((row["site"], row["symbol"]) for row in work if row["kind"] == "kernel")


def check_against_profiler(work, theirs):
    counts, times = Counter(), Counter()
    for row in work:
        counts[row["site"]] += 1
        times[row["site"]] += row["end"] - row["begin"]
    print("operator: ours, and torch.profiler's")
    for name in sorted({*counts, *theirs}):
        print(f"  {name}: {[counts[name], times[name]]} {theirs.get(name)}")
    assert counts == {name: count for name, (count, _) in theirs.items()}
    assert times == pytest.approx({name: ns for name, (_, ns) in theirs.items()}, rel=0.01)
    assert len({row["thread"] for row in work}) == 2, "autograd has a thread of its own"


def test_a_transformer_eager_in_a_graph_and_beside_the_profiler():
    if not importlib.util.find_spec("transformers"):
        pytest.skip("needs transformers")
    result = record(
        sys.executable, shutil.copy(HERE / "transformer.py", "decode.py"), flags=["--torch"]
    )
    print(result.stderr, gputap("report", "--step", "graph step", result.trace).stdout)
    rows = events(result.trace)
    eager, graph = (kernels_by_operator(work_in(rows, name)) for name in ("eager", "graph"))
    print("eager only:", eager - graph, "\ngraph only:", graph - eager)
    steps = {
        name: report(result.trace, flags=["--step", f"{name} step"])["steps"]
        for name in ("eager", "graph")
    }
    print(steps)
    check_against_profiler(work_in(rows, "profiled"), json.loads(result.stdout))

    assert eager == graph
    assert eager and all(operator.startswith("aten::") for operator, _ in eager)
    afterwards = kernels_by_operator(work_in(rows, "afterwards"))
    assert {key: STEPS * count for key, count in afterwards.items()} == eager
    summary = report(result.trace)
    assert (summary["complete"], summary["lost"]) == (True, 0)
    assert all(node["operator"] for node in summary["graph_nodes"])
    assert sum(row["total_ns"] for row in summary["operators"]) == sum(
        row["total_ns"] for row in summary["kernels"] + summary["copies"]
    )
    idle = {}
    for name, found in steps.items():
        parts = {part["name"]: part["mean_ns"] for part in found["parts"]}
        assert found["count"] == STEPS and parts["attention"] and parts["matrix products"]
        idle[name] = parts["idle"]
    assert idle["graph"] < idle["eager"]


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_cuda_kernels_have_their_lines(runtime):
    result = record(PROGRAMS / f"cuda-gpu/lines-{runtime}", flags=["--stacks"])
    sites = report(result.trace)["launch_sites"]
    print(result.stderr, json.dumps(sites, indent=1))
    expected = Counter(tuple(line.split()) for line in result.stdout.splitlines())
    found = {(row["function"].split("(")[0], str(row["line"])): row["calls"] for row in sites}
    assert found == expected
