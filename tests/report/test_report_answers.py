"""Idle causes, findings, steps and late ranks, each planted with a known size."""

import random
import re

import pytest
from traces import MS, NESTED, US, Program, Trace, by_name

from harness import gputap, report


def causes(result):
    return {
        (cause["name"], part["name"]): part["total_ns"]
        for cause in result["idle_causes"]
        for part in cause["ranges"]
    }


def test_a_gap_is_divided_by_what_the_launching_thread_did():
    trace = Trace()
    trace.kernel("k", 0, 100)
    trace.call("hipStreamSynchronize", 50, 110)
    trace.range("load", 150, 600)
    trace.call("hipMalloc", 200, 300)
    trace.call("hsa_amd_memory_pool_allocate", 210, 290, flags=NESTED)
    trace.call("hipEventQuery", 0, 2000, thread=7)
    trace.range("forward", 690, 900)
    call = trace.call("hipLaunchKernel", 700, 730)
    trace.call("hipGetLastError", 740, 750)
    trace.kernel("k", 800, 900, launched=700, call=call, scope=trace.scope("forward"))
    assert causes(report(trace.write())) == {
        ("host in hipStreamSynchronize", None): 10,
        ("host launched late", None): 40 + 90,
        ("host launched late", "load"): 50 + 300,
        ("host launched late", "forward"): 10,
        ("host in hipMalloc", "load"): 100,
        ("host in hipLaunchKernel", "forward"): 30,
        ("launch latency", "forward"): 70,
    }


def test_a_gap_with_thousands_of_calls_while_another_gpu_works():
    trace = Trace(gpus=["a", "b"])
    trace.kernel("k", 0, 1005)
    for i in range(5000):
        trace.call("even" if i % 2 == 0 else "odd", i * 100, i * 100 + 10 + i % 2 * 20)
        trace.call("elsewhere", i * 100, i * 100 + 90, thread=7)
        trace.kernel("k", i * 100, i * 100 + 100, device=1)
    trace.kernel("k", 500_000, 500_001, launched=500_000)
    idle, busy = report(trace.write())["devices"]
    assert by_name(idle["idle_causes"], "total_ns") == {
        "host in even": 2495 * 10 - 5,
        "host in odd": 2495 * 30,
        "host launched late": 2495 * 160,
    }
    assert busy["idle_causes"] == []


def test_waiting_for_another_stream():
    trace = Trace(gpus=["a", "b"])
    trace.kernel("k", 0, 100, stream=1)
    trace.kernel("k", 130, 200, stream=2)
    trace.kernel("k", 207, 300, stream=2)
    trace.kernel("producer", 0, 300 + MS, device=1)
    trace.kernel("consumer", 300 + MS + 11, 2 * MS, stream=2)
    result = report(trace.write())
    assert causes(result) == {("another stream", None): 30 + MS, ("launch latency", None): 7 + 11}


def test_copies_and_collectives_that_hide_behind_computation():
    trace = Trace()
    trace.kernel("gemm", 0, 1000)
    trace.copy(100, 400, 1)
    trace.kernel("ncclDevKernel_AllReduce", 800, 1500)
    trace.copy(1400, 1600, 1)
    (device,) = report(trace.write())["devices"]
    assert (device["compute_ns"], device["busy_ns"]) == (1000, 1600)
    assert (device["hidden_collective_ns"], device["exposed_collective_ns"]) == (200, 500)
    assert (device["hidden_copy_ns"], device["exposed_copy_ns"]) == (400, 100)


def launch_bound(program):
    for _ in range(100):
        program.now += 96 * US
        program.launch("small", 10 * US)
    return 100 * 90 * US


def synchronising(program):
    for _ in range(100):
        program.launch("work", 100 * US)
        program.wait(74 * US)
    return 100 * 80 * US


def host_bound(program):
    program.range("tokenize", program.now, program.now + 9 * MS)
    program.now += 9 * MS
    return 9 * MS


def allocating(program):
    for _ in range(50):
        program.spend("hipMalloc", 200 * US)
        program.launch("work", 10 * US)
        program.wait(0)
    return 50 * 200 * US


def compiling(program):
    program.spend("hipModuleLoadData", 12 * MS)
    return 12 * MS


def loading_lazily(program):
    call = program.spend("hipLaunchKernel", 11 * MS)
    program.kernel("new", program.now, program.now + US, launched=program.now - 11 * MS, call=call)
    return 11 * MS


def staging(program):
    call = program.spend("hipMemcpy", 8 * MS)
    launch = {"launched": program.now - 8 * MS, "call": call}
    program.copy(program.now - 2 * MS, program.now, 1 << 20, pageable=1, **launch)
    return 8 * MS


def tiny_copies(program):
    for _ in range(1000):
        program.transfer(8 * US, 64)
    return 1000 * 8 * US


def pageable_copies(program):
    program.transfer(7 * MS, 64 << 20, pageable=1)
    return 7 * MS


def small_grids(program):
    program.launch("narrow", 8 * MS, blocks=26)
    return 8 * MS * 3 // 4


def healthy(program):
    program.transfer(3 * MS, 64 << 20)
    for _ in range(30):
        program.launch("work", 2 * MS)
        program.launch("reduce", 3 * US, blocks=1)
        program.transfer(2 * US, 4)
        program.wait()


@pytest.mark.parametrize(
    ("plant", "name", "evidence"),
    [
        (launch_bound, "launch-bound", "short gaps"),
        (synchronising, "synchronisation", "hipStreamSynchronize"),
        (host_bound, "host-bound", '"tokenize"'),
        (allocating, "allocation", "hipMalloc"),
        (compiling, "compilation", "hipModuleLoadData"),
        (loading_lazily, "compilation", "first launch"),
        (staging, "pageable copies", "1 copy"),
        (tiny_copies, "tiny copies", "1,030 copies"),
        (pageable_copies, "pageable copies", "1 copy"),
        (small_grids, "small grids", "26 blocks on 104 compute units"),
    ],
)
def test_a_planted_fault_is_the_only_finding(plant, name, evidence):
    program = Program()
    healthy(program)
    planted_ns = plant(program)
    program.launch("work", MS)
    (finding,) = report(program.write())["findings"]
    assert finding["name"] == name
    assert finding["total_ns"] == pytest.approx(planted_ns, rel=0.05)
    assert evidence in finding["evidence"]
    assert gputap("report", "run.gputap").stdout.split("\n")[2] == "Findings"


def test_the_finding_says_how_to_leave_out_start_up():
    program = Program()
    program.transfer(MS, 1 << 20)
    program.now += 3000 * MS
    healthy(program)
    (finding,) = report(program.write())["findings"]
    assert "One gap took 3.00 s; if that was start-up, --from 3001ms" in finding["evidence"]
    assert report("run.gputap", flags=["--from", "3001ms"])["findings"] == []


def test_a_healthy_run_has_no_findings():
    program = Program()
    program.spend("hipModuleLoadData", 500 * MS)
    program.spend("hipMalloc", 50 * MS)
    healthy(program)
    assert report(program.write())["findings"] == []
    assert "Findings" not in gputap("report", "run.gputap").stdout


def test_small_grids_side_by_side_are_no_finding():
    trace = Trace()
    for stream in range(4):
        trace.kernel("narrow", 0, 10 * MS, grid_x=26 * 64, block_x=64, stream=stream)
    assert report(trace.write())["findings"] == []


STEP = {"sm90_xmma_gemm": 400 * US, "flash_fwd_kernel<cutlass::half_t>": 200 * US}
STEP.update({"ncclDevKernel_Generic": 100 * US, "rms_norm": 50 * US})


@pytest.mark.parametrize("marking", ["step", "named", "graph"])
def test_steps_and_what_sets_the_slowest_apart(marking):
    program = Program()
    for step in range(400):
        begin, slow = program.now, step % 100 == 50
        name = "step" if marking == "step" else f"decode #{step}"
        call = program.spend("hipGraphLaunch", 0) if marking == "graph" else None
        for node, (symbol, ns) in enumerate(STEP.items(), 1):
            ns += 2 * MS if slow and "nccl" in symbol else 0
            if call:
                start = max(program.free, begin)
                program.free = start + ns
                fields = {"launched": begin, "call": call, "graph": 1, "node": node}
                program.kernel(symbol, start, program.free, **fields)
            else:
                program.launch(symbol, ns, scope=program.scope(name))
        program.wait(250 * US if call else 244 * US)
        if not call:
            program.range(name, begin, program.now)
    flags = ["--step", "decode"] if marking == "named" else []
    steps = report(program.write(), flags=flags)["steps"]
    assert (steps["count"], steps["median_ns"], steps["max_ns"]) == (400, MS, 3 * MS)
    assert by_name(steps["parts"], "typical_ns") == {
        "matrix products": 400 * US,
        "attention": 200 * US,
        "collectives": 100 * US,
        "other kernels": 50 * US,
        "idle": 250 * US,
    }
    extra = by_name(steps["parts"], "extra_ns")
    assert extra.pop("collectives") == 2 * MS
    assert set(extra.values()) == {0}


def test_steps_of_a_host_that_runs_ahead():
    program = Program()
    for _ in range(50):
        begin = program.now
        program.launch("gemm", MS, scope=program.scope("step"))
        program.range("step", begin, program.now)
        program.now += 1
    result = report(program.write())
    assert (result["steps"]["count"], result["steps"]["median_ns"]) == (50, MS)
    assert "no steps" in report("run.gputap", flags=["--step", "absent"])["warnings"][0]


def write_job(lag_of, ranks=range(4), host_of=lambda rank: "n1", **process):
    for rank in ranks:
        trace = Trace(pid=100 + rank, rank=rank, host=host_of(rank), gpus=[f"g{rank}"], **process)
        for i in range(20):
            for name in ["ncclSend"] * (rank == 1) + ["ncclAllReduce"]:
                call = trace.new_id()
                fields = {"communicator": 9, "sequence": i + 1, "rank": rank, "ranks": 4}
                trace.event(
                    "collective", i * MS, i * MS + 5, name=name, call=call, bytes=8, **fields
                )
            begin = i * MS + 10 + lag_of(rank, i)
            trace.kernel("generic", begin, i * MS + MS, call=call, launched=i * MS)
        trace.write(f"job/{rank}.gputap")


def test_the_late_rank_is_named_with_its_gpu():
    write_job(lambda rank, i: 500 * US if rank == 2 else rank * US)
    result = report("job")
    (late,) = result["late_ranks"]
    assert (late["rank"], late["device"], late["times_last"]) == (2, "n1:g2", 20)
    assert (late["mean_lag_ns"], late["total_ns"]) == (497 * US, 20 * (500 + 499 + 497) * US)
    assert late["times_beyond_clock_error"] == 20
    assert result["findings"][0]["name"] == "late rank"
    collectives = by_name(result["collectives"])
    assert (collectives["ncclAllReduce"]["calls"], collectives["ncclSend"]["bytes"]) == (80, 160)
    assert collectives["ncclAllReduce"]["device_ns"] == result["kernels"][0]["total_ns"]
    assert sum(device["compute_ns"] for device in result["devices"]) == 0


def test_ranks_that_take_turns_are_no_finding():
    chance = random.Random(1)
    write_job(lambda rank, i: chance.randrange(300 * US))
    result = report("job")
    assert sum(rank["times_last"] for rank in result["late_ranks"]) == 20
    assert "late rank" not in by_name(result["findings"])


def test_a_lag_within_the_clock_error_is_no_finding():
    write_job(lambda rank, i: 0, host_of=lambda rank: f"n{rank}", wall_error=5 * MS)
    assert [rank["times_beyond_clock_error"] for rank in report("job")["late_ranks"]] == [0]


def test_missing_ranks_are_pointed_out():
    write_job(lambda rank, i: rank * US, ranks=[0, 2])
    result = report("job")
    assert (result["missing_ranks"], result["late_ranks"][0]["rank"]) == (1, 2)
    assert any("the first is rank 1" in warning for warning in result["warnings"])
    assert any("20 collectives were not seen on every rank" in w for w in result["warnings"])


def test_a_rank_that_is_late_in_one_of_several_communicators():
    for rank in range(4):
        trace = Trace(pid=100 + rank, rank=rank, gpus=[f"g{rank}"])
        for i in range(20):
            begin, call = i * MS, trace.new_id()
            fields = {
                "communicator": 1 + rank // 2,
                "sequence": i + 1,
                "rank": rank % 2,
                "ranks": 2,
            }
            name = "ncclAllReduce" if rank > 1 else "ncclAllGather"
            trace.range("step", begin, begin + MS - 1)
            trace.event("collective", begin, begin, name=name, call=call, bytes=800, **fields)
            lag = 600 * US if rank == 3 else (i + rank) % 2
            launch = {"launched": begin, "scope": trace.scope("step")}
            trace.kernel("generic", begin + lag, begin + MS - 10, call=call, **launch)
            trace.copy(begin + MS - 10, begin + MS, 64, **launch)
        trace.write(f"job/{rank}.gputap")
    result = report("job")
    assert "Rank 3 on n1:g3 is the last to reach 20 of 20" in str(result["findings"])
    reduce = by_name(result["collectives"])["ncclAllReduce"]
    assert (reduce["last_rank"], reduce["waited_ns"]) == (3, 20 * 600 * US - 10)
    assert (result["steps"]["collective_bytes"], result["steps"]["copy_bytes"]) == (800, 64)


def test_each_slow_step_has_its_time_and_its_cause():
    def collect_garbage():
        program.range("schedule", program.now, program.now + 4 * MS + US)
        program.range("gc", program.now, program.now + 4 * MS)
        program.now += 4 * MS + US

    program, begins = Program(), []
    plants = {
        50: lambda: program.spend("hipMalloc", 5 * MS),
        150: collect_garbage,
        250: lambda: program.launch("prefill", 3 * MS),
        350: lambda: program.transfer(2 * MS, 1 << 20),
    }
    for step in range(400):
        begins.append(program.now)
        plants.get(step, lambda: None)()
        program.launch("gemm", MS, scope=program.scope("step"))
        program.wait()
        program.range("step", begins[-1], program.now)
    program.range("serve", 0, program.now)
    typical, *slow = report(program.write())["steps"]["examples"]
    assert typical["total_ns"] == 1011 * US
    assert [(row["name"], round(row["cause_ns"] / MS, 1)) for row in slow] == [
        ("idle, host in hipMalloc", 5),
        ("idle, inside gc", 4),
        ("kernel prefill", 3),
        ("copy host to device", 2),
    ]
    assert [(row["from_ns"], row["to_ns"]) for row in slow] == [
        (begins[step], begins[step + 1]) for step in plants
    ]
    line = next(x for x in gputap("report", "run.gputap").stdout.split("\n") if "l prefill" in x)
    window = ["--from", line.split()[2], "--to", line.split()[3]]
    assert by_name(report("run.gputap", flags=window)["kernels"], "calls")["prefill"] == 1


@pytest.mark.parametrize("reason", ["stop", "loss"])
def test_time_that_was_not_captured_is_no_finding_and_no_step(reason):
    trace = Trace()
    for begin in [*range(0, 50 * MS, MS), *range(9000 * MS, 9050 * MS, MS)]:
        trace.kernel("k", begin, begin + MS, launched=begin, call=trace.new_id(), graph=1, node=1)
    if reason == "loss":
        trace.event("loss", 51 * MS, 8999 * MS, count=8950)
    else:
        trace.event("note", 49 * MS, 49 * MS, type=2)
        trace.event("note", 9001 * MS, 9001 * MS, type=1)
    result = report(trace.write())
    assert causes(result) == {("capture off or records lost", None): 8950 * MS}
    assert (result["findings"], result["examined_ns"]) == ([], 100 * MS)
    assert (result["steps"]["count"], result["steps"]["max_ns"]) == (99, MS)


@pytest.mark.parametrize(("option", "found"), [("--kernel k", []), ("--range r", ["launch-bound"])])
def test_gaps_that_a_selection_may_have_made_are_no_finding(option, found):
    program = Program()
    program.define("label", process=program.process, type=5, text=option)
    for plant in (launch_bound, host_bound, launch_bound):
        plant(program)
    assert list(by_name(report(program.write())["findings"])) == found


def write_mpi_job(ranks=range(4), started_late=False):
    """Rank 2 comes 500 us after the others, whose collectives inside the range point elsewhere."""
    for rank in ranks:
        trace = Trace(pid=100 + rank, rank=rank, gpus=["unused", f"g{rank}"])
        trace.define("label", type=4, process=trace.process, text="SLURM_NTASKS=4")
        if started_late:
            trace.event("note", 0, 0, type=1)
        for i in range(20):
            arrival = i * MS + (600 if rank == 2 else 100) * US
            trace.kernel("stencil", i * MS, arrival, launched=i * MS, device=1)
            trace.range(f"halo {i}", arrival, i * MS + 900 * US)
            trace.range("halogen", i * MS, i * MS + 1)
            fields = {"communicator": 9, "sequence": i + 1, "rank": rank, "ranks": 4}
            called = i * MS + 800 * US + rank
            trace.event("collective", called, called, name="ncclAllReduce", **fields)
        trace.write(f"job/{rank}.gputap")


@pytest.mark.parametrize(("window", "count"), [([], 20), (["--from", "4950us"], 15)])
def test_the_late_rank_of_exchanges_that_ranges_mark(window, count):
    write_mpi_job()
    result = report("job", flags=["--exchange", "halo", *window])
    (late,) = result["late_ranks"]
    assert (late["rank"], late["device"], late["times_last"]) == (2, "n1:g2", count)
    assert (late["mean_lag_ns"], late["total_ns"]) == (500 * US, count * 3 * 500 * US)
    assert by_name(result["collectives"])["halo"]["last_rank"] == 2
    assert "late rank" in by_name(result["findings"])
    assert result["warnings"] == []


@pytest.mark.parametrize(
    ("job", "name", "reason"),
    [({}, "absent", "fewer than two ranks"), ({"started_late": True}, "halo", "started late")],
)
def test_exchanges_that_cannot_be_matched(job, name, reason):
    write_mpi_job(**job)
    result = report("job", flags=["--exchange", name])
    assert result["late_ranks"] == []
    assert reason in result["warnings"][0]


@pytest.mark.parametrize(("ranks", "missing"), [([0, 1], 2), ([0], 0)])
def test_the_launcher_tells_that_the_last_ranks_are_missing(ranks, missing):
    write_mpi_job(ranks)
    result = report("job")
    assert result["missing_ranks"] == missing
    assert ("the first is rank 2" in str(result["warnings"])) == bool(missing)


def test_each_capture_has_the_options_that_select_it():
    program = Program()
    for capture, launches in enumerate([3, 5, 7]):
        program.now = capture * 100 * MS
        for _ in range(2 * bool(capture)):
            program.event("note", program.now, program.now, type=1)
        program.now += US
        for _ in range(launches):
            program.launch("gemm", MS)
        program.event("note", program.now, program.now, type=2)
    trace = program.write()
    windows = re.findall(r"^    (--from .*)", gputap("report", trace).stdout, re.M)
    assert [report(trace, flags=w.split())["kernels"][0]["calls"] for w in windows] == [3, 5, 7]
