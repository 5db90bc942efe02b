"""Reports on real runs, against the stand-in's log and the programs' own counts."""

import statistics
import time

import pytest
from traces import MS, by_name, union_length

import emitting
import opencl
import stand_in
from harness import gputap, record, report

# One tick of the stand-in's clock at either end, and the error of converting it.
TICKS_NS = 200


@stand_in.each_rocm
def test_kernels_and_busy_time_match_the_drivers_log(rocm):
    run = stand_in.record("hip_threads", 50, rocm=rocm, flags=["--trace", "kernels,api"])
    result = report(run.trace)
    times = {}
    for row in run.dispatches:
        times.setdefault(row["name"], []).append(row["end"] - row["start"])
    kernels = {kernel["symbol"].removesuffix(".kd"): kernel for kernel in result["kernels"]}
    assert kernels.keys() == times.keys()
    for name, truth in times.items():
        assert kernels[name]["calls"] == len(truth)
        assert kernels[name]["median_ns"] == pytest.approx(statistics.median(truth), abs=TICKS_NS)
    (device,) = result["devices"]
    busy = union_length((row["start"], row["end"]) for row in run.dispatches)
    assert device["busy_ns"] == pytest.approx(busy, rel=0.02)
    assert sum(cause["total_ns"] for cause in device["idle_causes"]) == device["idle_ns"]


def planted(fault, kernel_ms=20):
    run = stand_in.record("hip_planted", fault, settings={"kernel_ns": kernel_ms * MS})
    run.findings = by_name(report(run.trace)["findings"], "total_ns")
    return run


def test_a_healthy_run_has_no_findings():
    assert planted("none").findings == {}


def test_a_planted_sleep_is_found():
    run = planted("sleep")
    # A busy machine adds gaps of its own, which the driver's log has too.
    gaps = sum(b["start"] - a["end"] for a, b in zip(run.dispatches, run.dispatches[1:]))
    assert list(run.findings) == ["host-bound"]
    assert 0.95 * int(run.stdout.split()[1]) < run.findings["host-bound"] < 1.05 * gaps


def test_planted_small_grids_are_found():
    run = planted("narrow")
    truth = sum(row["end"] - row["start"] for row in run.dispatches if row["name"] == "narrow")
    assert run.findings == {"small grids": pytest.approx(truth, rel=0.05)}


def test_diff_finds_a_slower_gpu_and_passes_an_equal_one():
    before, same, slower = (planted("none", ms).trace for ms in (20, 20, 22))
    gputap("diff", "--fail-above", "5%", before, same)
    assert "wide" in gputap("diff", "--fail-above", "5%", before, slower, status=1).stderr


def test_graph_nodes_and_steps():
    result = report(stand_in.record("hip_graph", 8).trace)
    assert by_name(result["graph_nodes"], "calls") == {"node_a": 8, "node_b": 8, "node_c": 8}
    assert result["steps"]["count"] == 8


def test_opencl_report_and_closing_summary():
    run = opencl.record("write 4096 alpha 30 beta 5 finish sleep 200 alpha 1 read 512")
    result = report(run.trace)
    assert by_name(result["kernels"], "calls") == {"alpha": 31, "beta": 5}
    assert by_name(result["copies"], "bytes") == {"host to device": 4096, "device to host": 512}
    assert by_name(result["api"], "calls")["clEnqueueNDRangeKernel"] == 36
    assert by_name(result["idle_causes"], "total_ns")["host launched late"] >= 200 * MS
    summary = run.stderr.split("\n")
    assert summary[0].startswith(f"gputap: {run.trace}: 36 kernels, 2 copies, ")
    assert summary[0].endswith("; complete")
    assert any(line.endswith(" 31 x  alpha") for line in summary)


def test_a_killed_run_shows_what_never_finished():
    run = opencl.record("alpha 3 finish gate beta 2 flush kill 9", status=None)
    (process,) = report(run.trace)["processes"]
    assert (process["state"], process["signal"]) == ("killed", 9)
    assert by_name(process["unfinished"], "count") == {"beta": 2}
    assert "2 kernels or copies were launched and not seen to finish" in run.stderr


def test_the_time_between_two_captures_is_no_fault_of_the_host():
    with emitting.recording("kernels 5 say first read kernels 5 say second") as recorder:
        assert recorder.stdout.readline() == "first\n"
        gputap("stop", recorder.pid)
        time.sleep(0.1)
        gputap("start", recorder.pid)
        emitting.proceed(recorder, "second")
        recorder.wait()
    causes = by_name(report("run.gputap")["idle_causes"], "total_ns")
    assert causes["capture off or records lost"] >= 100 * MS


def test_the_closing_summary_of_a_run_without_gpu():
    assert "used no GPU" in record("true").stderr
