"""Totals, devices, ranges, graphs and memory, against values worked out here."""

import random
import statistics

import pytest
from traces import BAD_TIME, MS, TO_HOST, US, Trace, by_name, union_length

from harness import gputap, report


@pytest.mark.parametrize("count", [1, 2, 7, 1024, 1025, 20000])
def test_spread_is_exact_for_few_and_close_for_many(count):
    chance = random.Random(count)
    times = [int(chance.lognormvariate(10, 1.5)) for _ in range(count)]
    trace = Trace()
    for i, ns in enumerate(times):
        trace.kernel("k", i * MS, i * MS + ns, grid_x=1 + (i % 50 == 0) + 2 * (i % 3 == 0))
    (row,) = report(trace.write())["kernels"]
    assert (row["calls"], row["total_ns"]) == (count, sum(times))
    assert (row["min_ns"], row["max_ns"]) == (min(times), max(times))
    error = {"abs": 1} if count <= 1024 else {"rel": 0.004}
    assert row["median_ns"] == pytest.approx(statistics.median(times), **error)
    if count > 1:
        assert row["stddev_ns"] == pytest.approx(statistics.stdev(times), abs=1)
        p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
        assert row["p99_ns"] == pytest.approx(p99, **error)


def test_kernels_by_launch_shape():
    trace = Trace()
    symbol = trace.define("symbol", text="_Z4axpyIfEvPT_", registers=24)
    for i in range(6):
        shape = {"grid_x": 512 << i % 2, "grid_y": 2, "block_x": 64, "shared_bytes": 128}
        trace.kernel(symbol, i * MS, i * MS + (10 << i % 2), **shape)
    (kernel,) = report(trace.write())["kernels"]
    assert (kernel["name"], kernel["symbol"]) == ("void axpy<float>(float*)", "_Z4axpyIfEvPT_")
    assert [(s["grid"][:2], s["calls"], s["median_ns"]) for s in kernel["shapes"]] == [
        ([1024, 2], 3, 20),
        ([512, 2], 3, 10),
    ]
    assert {(s["registers"], s["shared_bytes"]) for s in kernel["shapes"]} == {(24, 128)}


def test_copies_and_calls():
    trace = Trace()
    trace.copy(0, 100, 4096)
    trace.copy(200, 500, 8192)
    trace.copy(600, 650, 16, TO_HOST)
    trace.call("hipMalloc", 0, 70)
    trace.call("hipMalloc", 80, 90, result=2)
    result = report(trace.write())
    assert [(c["name"], c["calls"], c["total_ns"], c["bytes"]) for c in result["copies"]] == [
        ("host to device", 2, 400, 12288),
        ("device to host", 1, 50, 16),
    ]
    (call,) = result["api"]
    assert (call["name"], call["calls"], call["total_ns"], call["errors"]) == (
        "hipMalloc",
        2,
        80,
        1,
    )


def test_impossible_times_are_counted_and_left_out():
    trace = Trace()
    trace.kernel("k", 0, 100)
    trace.kernel("k", 200, 300)
    trace.kernel("k", 5000, 9000, flags=BAD_TIME, scope=trace.scope("r"))
    result = report(trace.write())
    (kernel,), (device,) = result["kernels"], result["devices"]
    assert (kernel["calls"], kernel["total_ns"], kernel["bad_times"]) == (3, 200, 1)
    assert (device["busy_ns"], device["idle_ns"], result["bad_times"]) == (200, 100, 1)
    assert not result["ranges"]
    assert "1 operation has impossible device times" in gputap("report", "run.gputap").stdout


@pytest.mark.parametrize("seed", range(6))
def test_busy_time_of_ranks_with_shared_and_distinct_gpus(seed):
    chance = random.Random(seed)
    truth, users = {}, {}
    for rank in range(7):
        gpus = chance.sample(["a", "b", "c", "d"], 2)
        trace = Trace(pid=100 + rank, rank=rank, gpus=[*gpus, "unused"])
        for device, gpu in enumerate(gpus):
            start = chance.randrange(8) * MS
            for _ in range(chance.choice([1, 40, 3000])):
                begin = start + chance.randrange(MS)
                span = (begin, begin + chance.randrange(2 * US))
                launched = max(begin - chance.randrange(5 * US), 0)
                fields = {"device": device, "launched": launched, "stream": chance.randrange(3)}
                fields["call"] = trace.call("launch", launched, launched + chance.randrange(US))
                if chance.random() < 0.2:
                    trace.copy(*span, 1, **fields)
                else:
                    trace.kernel("k", *span, **fields)
                truth.setdefault(f"n1:{gpu}", []).append(span)
            users.setdefault(f"n1:{gpu}", set()).add((rank, device))
        trace.write(f"job/{rank}.gputap")
    devices = {device["id"]: device for device in report("job")["devices"]}
    assert devices.keys() == truth.keys()
    for name, spans in truth.items():
        device = devices[name]
        length = max(end for _, end in spans) - min(spans)[0]
        assert (device["operations"], device["busy_ns"]) == (len(spans), union_length(spans))
        assert device["idle_ns"] == length - device["busy_ns"]
        assert sum(cause["total_ns"] for cause in device["idle_causes"]) == device["idle_ns"]
        assert {(user["rank"], user["index"]) for user in device["used_by"]} == users[name]


def test_the_same_address_on_two_hosts_is_two_gpus():
    for rank, host in enumerate(["n1", "n2"]):
        trace = Trace(rank=rank, host=host, wall_error=3 * MS)
        trace.kernel("k", 0, 100)
        trace.write(f"job/{rank}.gputap")
    result = report("job")
    assert by_name(result["kernels"], "calls") == {"k": 2}
    assert [device["id"] for device in result["devices"]] == ["n1:gpu0", "n2:gpu0"]
    assert 3 * MS <= result["clock_error_ns"] <= 6 * MS
    assert "Hosts are aligned to within" in gputap("report", "job").stdout


def test_device_time_of_nested_and_recursive_ranges():
    trace = Trace()
    trace.range("outer", 0, 1000)
    trace.range("inner", 10, 500)
    trace.range("outer", 20, 100)
    trace.range("quiet", 2000, 2100)
    trace.kernel("k", 3000, 3001, scope=trace.scope("outer"))
    trace.kernel("k", 4000, 4010, scope=trace.scope("outer", "inner"))
    trace.copy(5000, 5100, 1, scope=trace.scope("outer", "inner", "outer"))
    trace.kernel("k", 6000, 7000)
    ranges = by_name(report(trace.write())["ranges"])
    assert {n: (r["calls"], r["total_ns"], r["device_ns"]) for n, r in ranges.items()} == {
        "outer": (2, 1080, 111),
        "inner": (1, 490, 110),
        "quiet": (1, 100, 0),
    }


def test_a_cut_range_name_is_marked():
    trace = Trace()
    trace.range("long", 0, 10, flags=2)
    trace.range("long", 20, 30)
    trace.kernel("k", 0, 3, scope=trace.define("scope", text="long", flags=2))
    assert by_name(report(trace.write())["ranges"], "device_ns") == {"long[cut]": 3, "long": 0}


def test_pytorch_operators_are_summed_by_name():
    trace = Trace()
    for i, name in enumerate(["aten::mm, seq = 1, op_id = 5", "aten::mm, op_id = 9", "a, b"]):
        trace.range(name, i * 10, i * 10 + 5)
        trace.kernel("k", i * 10, i * 10 + 3, scope=trace.scope(name))
    assert by_name(report(trace.write())["ranges"], "device_ns") == {"aten::mm": 6, "a, b": 3}


def test_endless_range_names_share_a_row_and_lose_no_time():
    trace = Trace()
    for i in range(66000):
        trace.range(f"request {i}", i * 10, i * 10 + 3)
    ranges = by_name(report(trace.write())["ranges"], "total_ns")
    assert (len(ranges), sum(ranges.values())) == (65537, 3 * 66000)
    assert ranges["(other ranges)"] == 3 * (66000 - 65536)


def test_graph_nodes_count_for_the_ranges_of_capture_and_replay():
    trace = Trace()
    for replay in range(3):
        for node, layer in [(1, "attention"), (2, "mlp")]:
            begin = replay * MS + node * US
            scopes = {"scope": trace.scope("run"), "capture_scope": trace.scope("run", layer)}
            trace.kernel("k", begin, begin + 100 * node, graph=1, node=node, **scopes)
    result = report(trace.write())
    nodes = [
        (n["node"], n["calls"], n["total_ns"], n["captured_in"]) for n in result["graph_nodes"]
    ]
    assert nodes == [(2, 3, 600, "mlp"), (1, 3, 300, "attention")]
    assert by_name(result["ranges"], "device_ns") == {"run": 900, "mlp": 600, "attention": 300}


def test_peak_memory_over_processes_that_overlap_and_end():
    plans = [[(0, 100), (30, -100), (35, 20), (40, 0)], [(20, 50), (60, 90), (99, -90)]]
    for rank, plan in enumerate(plans):
        trace = Trace(pid=100 + rank, rank=rank)
        for time, size in plan:
            trace.memory(time, size)
        trace.memory(25, 7, type=1)
        trace.write(f"job/{rank}.gputap")
    result = report("job")
    assert [device["peak_memory_bytes"] for device in result["devices"]] == [150]
    gpu, pinned = result["memory"]
    assert (gpu["peak_at_ns"], gpu["allocated_bytes"], gpu["unfreed_bytes"]) == (20, 260, 70)
    assert [gpu["over_time"][i] for i in (0, 5, 10, 15)] == [100, 150, 50, 140]
    assert (pinned["name"], pinned["peak_bytes"]) == ("pinned on n1", 14)
    late = report("job", flags=["--from", "45ns", "--to", "55ns"])["memory"][0]
    assert (late["peak_bytes"], late["allocations"]) == (50, 0)


@pytest.mark.parametrize(
    ("flags", "calls"),
    [(["--from", "2.5ms"], 7), (["--to", "2.5ms"], 3), (["--last", "1.5ms"], 2), ([], 10)],
)
def test_window(flags, calls):
    trace = Trace()
    for i in range(10):
        trace.kernel("k", i * MS, i * MS + US)
    assert by_name(report(trace.write(), flags=flags)["kernels"], "calls") == {"k": calls}


def test_ranks_that_kept_totals_only_count_in_totals_and_not_in_spreads():
    detailed = Trace(rank=0)
    for i, ns in enumerate([10, 20, 30]):
        detailed.kernel("k", i * 100, i * 100 + ns)
    detailed.write("job/0.gputap")
    summed = Trace(pid=101, rank=1, gpus=["gpu1"])
    device = summed.devices[0]
    for begin in (0, 1000):
        times = {"total_ns": 500, "min_ns": 5, "max_ns": 400}
        summed.event(
            "summary", begin, begin + 900, type=1, symbol="k", count=4, device=device, **times
        )
        summed.event("summary", begin, begin + 900, type=4, total_ns=450, device=device)
        summed.event("summary", begin, begin + 900, type=0, name="hipFree", count=2, **times)
    summed.write("job/1.gputap")
    result = report("job")
    (kernel,), (call,) = result["kernels"], result["api"]
    assert [kernel[key] for key in ("calls", "total_ns", "min_ns", "max_ns")] == [11, 1060, 5, 400]
    assert (kernel["median_ns"], kernel["stddev_ns"]) == (20, 10)
    assert (call["calls"], call["median_ns"], call["stddev_ns"]) == (4, None, None)
    gpu = result["devices"][1]
    assert (gpu["operations"], gpu["busy_ns"], gpu["idle_ns"], gpu["compute_ns"]) == (
        8,
        900,
        1000,
        None,
    )
    assert by_name(gpu["idle_causes"], "total_ns") == {"cause not recorded": 1000}
    assert [process["totals_only"] for process in result["processes"]] == [False, True]
    assert gputap("report", "job").stdout.startswith("11 kernels, 4 calls")
