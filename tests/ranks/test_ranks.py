"""Jobs under the real Open MPI, Slurm and torchrun, on hosts in namespaces of their own."""

import shutil
import sys
from pathlib import Path

import pytest

import emitting
import stand_in
from harness import GPUTAP, events, gputap, report, run, started

HERE = Path(__file__).parent
CLUSTER, SLURM = HERE / "cluster.sh", HERE / "slurm.sh"
RANK = [HERE / "rank.sh", stand_in.DRIVER, stand_in.workload("hip_graph"), 5]
KERNELS_PER_RANK = 15
RECORD = [GPUTAP, "record", "-o", "job/", "--"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
inside_and_outside = pytest.mark.parametrize("place", ["inside", "outside"])


def recorded(launcher, place):
    return [*launcher, *RECORD, *RANK] if place == "inside" else [*RECORD, *launcher, *RANK]


def check_job(hosts):
    """hosts has the host of each rank."""
    summary, rows = report("job"), events("job")
    assert summary["complete"]
    # Open MPI's own processes look for OpenCL devices, so they are in the trace too.
    ranks = [row for row in rows if row["kind"] == "process" and row["rank"] >= 0]
    assert sorted((p["rank"], p["host"]) for p in ranks) == list(enumerate(hosts))
    gpus = {(host, rank % 2) for rank, host in enumerate(hosts)}
    assert len({device["id"] for device in summary["devices"]}) == len(gpus)

    # Each rank's kernels lie where its own wall clock says, although the hosts booted apart.
    for process in ranks:
        before, after = map(int, Path(f"wall.{process['rank']}").read_text().split())
        own = [r for r in rows if r["kind"] == "kernel" and r["process"] == process["id"]]
        assert sum(kernel["name"].startswith("node_") for kernel in own) == KERNELS_PER_RANK
        assert all(before < kernel["begin"] + process["wall_offset"] < after for kernel in own)
    assert len({row["wall_offset"] for row in rows if row["kind"] == "process"}) == 1


@inside_and_outside
def test_open_mpi_on_two_hosts(place):
    launcher = [
        *MPIRUN,
        "--mca",
        "plm_rsh_agent",
        Path("enter").resolve(),
        "-H",
        "node1:3,node2:2",
        "-x",
        "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0",
    ]
    run(CLUSTER, *recorded(launcher, place))
    check_job(["node1"] * 3 + ["node2"] * 2)
    assert len(list(Path("job").iterdir())) == (5 if place == "inside" else 2)


@pytest.mark.full
@inside_and_outside
def test_slurm_on_two_hosts(place):
    run(CLUSTER, SLURM, *recorded(["srun", "-N2", "-n4"], place))
    check_job(["node1"] * 2 + ["node2"] * 2)


@pytest.mark.full
def test_a_slurm_job_that_is_cancelled_keeps_its_traces():
    steps = emitting.command("kernels 1000 hang")
    script = '"$@" | { read -r _; read -r _; scancel --partition all; cat; }'
    run(
        CLUSTER, SLURM, "sh", "-c", script, "sh", "srun", "-N2", "-n2", *RECORD, *steps, status=None
    )
    totals = emitting.totals("job")
    assert (totals["kernel_count"], totals["lost"], totals["complete"]) == (2000, 0, False)
    assert sum(row["unfinished"] for row in events("job", "call")) == 2


@pytest.mark.full
@inside_and_outside
def test_torchrun(place):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", 3, "--no_python"]
    # Debian's build cannot parse its own defaults for these two under Python 3.11.
    launcher += ["--redirects", "2", "--tee", "2", "--log_dir", "logs"]
    run(CLUSTER, *recorded(launcher, place))
    check_job(["node1"] * 3)


def test_eight_ranks_with_workers_that_are_terminated():
    worker = " ".join(map(str, emitting.command("calls 100 kernels 10 fork calls 7 kill 15")))
    # The pipes wait for the forked children, which the end of the cluster would take with it.
    script = f"{worker} | cat; {worker} | cat"
    run(CLUSTER, *MPIRUN, "-n", 8, GPUTAP, "record", "-o", "shared.gputap", "sh", "-c", script)
    assert sorted(p.name for p in Path().glob("*.gputap")) == [
        f"shared.rank{n}.gputap" for n in range(8)
    ]
    emitting.wait_until(lambda: not events(".", "status")[0]["unclosed"])
    rows = events(".")
    calls = [(row["process"], row["id"]) for row in rows if row["kind"] == "call"]
    assert len(calls) == len(set(calls)) == 8 * 2 * 114
    assert "rank 7" in gputap("report", ".").stdout


def test_a_folder_that_is_used_again_holds_only_the_new_job():
    def job(ranks, calls):
        for rank in reversed(range(ranks)):
            env = {"PMI_RANK": rank, "PMI_SIZE": ranks}
            messages = run(*RECORD, emitting.EMIT, "calls", calls, env=env).stderr
        assert emitting.totals("job")["call_count"] == ranks * calls
        return messages

    job(4, 100)
    shutil.copy("job/trace.rank3.gputap", "job/trace.node2-1.gputap")
    assert "now end in .old (3)" in job(2, 10)
    assert emitting.totals("job/trace.rank3.gputap.old")["call_count"] == 100
    run(*RECORD, emitting.EMIT, "calls", 7)
    assert emitting.totals("job")["call_count"] == 7
    job(2, 1)

    shutil.copy("job/trace.rank0.gputap", "job/trace.best.gputap")
    with started(*RECORD, *emitting.command("say ready read"), env={"PMI_RANK": 5}) as running:
        running.stdout.readline()
        run(*RECORD, "true")
        running.communicate("\n")
    kept = {path.name for path in Path("job").glob("*.gputap")}
    assert kept == {"trace.gputap", "trace.best.gputap", "trace.rank5.gputap"}


@pytest.mark.full
def test_a_batch_script_and_a_lone_task_are_no_ranks():
    Path("batch").write_text(f"#!/bin/sh\n'{GPUTAP}' record -o batch.gputap true\n")
    script = 'sbatch --wait -n2 batch && srun -n1 "$@"'
    run(CLUSTER, SLURM, "sh", "-c", script, "sh", GPUTAP, "record", "true")
    assert {path.name for path in Path().glob("*.gputap")} == {"batch.gputap", "trace.gputap"}
