"""rocprofv3's command line and input files."""

import json
import os
import signal
import sqlite3
import sys
import time
from pathlib import Path

import pytest
from adapters import ROCM, V3, files, on_hip, table, v3

import emitting
import opencl
import stand_in
from harness import gputap, run

HOST = os.uname().nodename
CSV = "-f csv -o x"


@stand_in.each_rocm
def test_kernels_are_those_that_the_gpu_ran(rocm):
    result = on_hip(
        [V3, "--kernel-trace", "--stats", "-f", "csv", "-d", "out", "-o", "x", "--"],
        "hip_streams",
        rocm,
    )
    assert files("out") == [
        "x_agent_info.csv",
        "x_domain_stats.csv",
        "x_kernel_stats.csv",
        "x_kernel_trace.csv",
    ]
    rows = table("out/x_kernel_trace.csv")
    truth = sorted(result.dispatches, key=lambda dispatch: dispatch["start"])
    assert [(r["Kernel_Name"], int(r["Grid_Size_X"])) for r in rows] == [
        (d["name"], d["grid"][0]) for d in truth
    ]
    assert all(abs(int(r["Start_Timestamp"]) - d["start"]) < 20000 for r, d in zip(rows, truth))


def test_the_default_is_a_database_named_by_host_and_pid():
    pid = v3("--kernel-trace", "pid alpha 3 finish").stdout.strip()
    assert files() == [f"{HOST}/{pid}_results.db"]
    assert (
        sqlite3.connect(files()[0]).execute("select name from kernels").fetchall()
        == [("alpha",)] * 3
    )


def test_all_formats_at_once():
    v3("-r -f csv json pftrace otf2 rocpd -o x")
    assert {f"x_results.{suffix}" for suffix in ("json", "pftrace", "otf2", "db")} < set(files())
    records = json.loads(Path("x_results.json").read_text())["rocprofiler-sdk-tool"][0][
        "buffer_records"
    ]
    assert (len(records["kernel_dispatch"]), len(records["memory_copy"])) == (3, 1)


@pytest.mark.parametrize(
    ("flags", "domains"),
    [
        ("--hip-trace", "hip_api"),
        ("--hsa-trace", "hsa_api"),
        ("--runtime-trace", "hip_api kernel memory_allocation memory_copy"),
        ("-s --hsa-trace=no --memory-copy-trace false", "hip_api kernel memory_allocation"),
        ("--sys-trace=OFF --memory-copy-trace=1", "memory_copy"),
    ],
)
def test_umbrellas_and_explicit_switches(flags, domains):
    on_hip([V3, *f"{flags} {CSV} --".split()], "hip_basic")
    assert files() == ["x_agent_info.csv", *(f"x_{domain}_trace.csv" for domain in domains.split())]


@pytest.mark.parametrize(
    ("flags", "name", "present", "absent"),
    [
        ("--hip-trace", "hip", "__hipPushCallConfiguration", "hsa_init"),
        ("--hip-runtime-trace", "hip", "hipMalloc", "__hipPushCallConfiguration"),
        ("--hip-compiler-trace", "hip", "__hipPushCallConfiguration", "hipMalloc"),
        ("--hsa-amd-trace", "hsa", "hsa_amd_memory_pool_allocate", "hsa_queue_create"),
        (
            "--hsa-trace --hsa-amd-trace=no",
            "hsa",
            "hsa_queue_create",
            "hsa_amd_memory_pool_allocate",
        ),
    ],
)
def test_the_parts_of_an_api(flags, name, present, absent):
    on_hip([V3, *f"{flags} {CSV} --".split()], "hip_basic")
    functions = {row["Function"] for row in table(f"x_{name}_api_trace.csv")}
    assert present in functions
    assert absent not in functions


@pytest.mark.parametrize(
    ("flag", "name"), [("", "work(float*)"), ("-M", "_Z4workPf"), ("-T", "work")]
)
def test_kernel_names(flag, name):
    run(V3, *f"--kernel-trace {CSV} {flag} --".split(), *emitting.command("kernels 1"))
    assert table("x_kernel_trace.csv")[0]["Kernel_Name"].removesuffix(".kd") == name


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("", ["first", "second", "third"]),
        ("--selected-regions", ["second"]),
        ("--kernel-rename", ["first", "region", "third"]),
    ],
)
def test_regions_and_renaming(flags, names):
    on_hip(
        [V3, *f"--kernel-trace {CSV} {flags} --".split()],
        "hip_region",
        env={
            "CONTROLS": int("regions" in flags),
            "ROCTX": ROCM / "lib/librocprofiler-sdk-roctx.so.1",
        },
    )
    assert [row["Kernel_Name"] for row in table("x_kernel_trace.csv")] == names


@pytest.mark.parametrize(("index", "agent"), [("absolute", "Agent 1"), ("type-relative", "GPU 0")])
def test_agent_indexing(index, agent):
    on_hip([V3, *f"--kernel-trace {CSV} -A {index} --".split()], "hip_graph")
    assert {row["Agent_Id"] for row in table("x_kernel_trace.csv")} == {agent}


@pytest.mark.parametrize("kernels", [True, False])
def test_graph_launches(kernels):
    flags = f"--hip-graph-trace --kernel-trace={kernels} -f json rocpd -o x --"
    result = on_hip([V3, *flags.split()], "hip_graph")
    nodes = sum("node_" in dispatch["name"] for dispatch in result.dispatches)
    tool = json.loads(Path("x_results.json").read_text())["rocprofiler-sdk-tool"][0]
    records = tool["buffer_records"]
    launches = [
        (
            record["correlation_id"]["internal"],
            record["graph_exec_id"]["handle"],
            record["kernel_dispatch_count"],
            record["start_timestamp"],
        )
        for record in records["hip_graph"]
    ]
    assert [launch[1:3] for launch in launches] == [(1, nodes // 4)] * 4
    assert (records["hip_api"], bool(records["kernel_dispatch"])) == ([], kernels)
    query = sqlite3.connect("x_results.db").execute
    columns = "stack_id, graph_exec_id, kernel_dispatch_count, start"
    assert query(f"select {columns} from graph_launches").fetchall() == launches
    joined = query("select count(*) from graph_launches join kernels using (stack_id)")
    assert joined.fetchone()[0] == (nodes if kernels else 0)


KOKKOS = """
import ctypes, os
tool = ctypes.CDLL(os.environ["KOKKOS_TOOLS_LIBS"])
fences, handle, section = ctypes.c_bool(True), ctypes.c_uint64(), ctypes.c_uint32()
tool.kokkosp_request_tool_settings(1, ctypes.byref(fences))
assert not fences
tool.kokkosp_push_profile_region(b"solve")
for pattern in ("for", "reduce", "scan"):
    tool[f"kokkosp_begin_parallel_{pattern}"](pattern.encode(), 0, ctypes.byref(handle))
    tool[f"kokkosp_end_parallel_{pattern}"](handle)
for name in (b"one", b"two"):
    tool.kokkosp_create_profile_section(name, ctypes.byref(section))
    for step in ("start", "stop", "destroy"):
        tool[f"kokkosp_{step}_profile_section"](section)
tool.kokkosp_begin_fence(b"fence", 0, ctypes.byref(handle))
tool.kokkosp_end_fence(handle)
tool.kokkosp_profile_event(b"event")
tool.kokkosp_pop_profile_region()
"""


def test_kokkos_labels_become_markers():
    command = [V3, *f"--kokkos-trace {CSV} --".split(), sys.executable, "-c", KOKKOS]
    run(*command)
    names = " ".join(row["Function"] for row in table("x_marker_api_trace.csv"))
    assert names == "solve for reduce scan one two fence event"
    assert "names another" in run(*command, env={"KOKKOS_TOOLS_LIBS": "a.so"}, status=2).stderr


def test_summaries():
    assert "alpha" in v3("--kernel-trace -S -f csv").stderr
    result = v3("-r -D -u usec --summary-output-file stdout -f csv --log-level error")
    assert ("KERNEL_DISPATCH SUMMARY" in result.stdout, "usec" in result.stdout, result.stderr) == (
        True,
        True,
        "",
    )
    v3(
        [
            *f"-r {CSV} --summary-output-file sum --summary-groups".split(),
            "KERNEL_DISPATCH|MEMORY_COPY",
            "HIP_API",
        ]
    )
    assert Path("x_sum.txt").read_text().count("SUMMARY") == 2


def test_collection_periods():
    flags = f"--hip-trace {CSV} --collection-period-unit msec -P 0:300:1 400:300:2 --"
    begin = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    run(V3, *flags.split(), *emitting.command("repeat 1100 calls 1 sleep 2"))
    starts = [int(row["Start_Timestamp"]) for row in table("x_hip_api_trace.csv")]
    resumed = [b - begin for a, b in zip(starts, starts[1:]) if b - a > 250e6]
    assert len(resumed) == 2
    assert resumed[0] >= 700e6 and resumed[1] >= 1400e6
    assert len(starts) < 700


def test_output_keys():
    name = "%tag%-{rank}of%size%-%env{WHO}%-$ENV{WHO}-%q{WHO}-%arg1%-%args%"
    name += "-%j-%launch_date%-%r-%nid%-%what%"
    env = {
        "SLURM_PROCID": 3,
        "SLURM_NTASKS": 8,
        "SLURM_JOB_ID": 77,
        "WHO": "me",
        "ROCPROF_DATE_FORMAT": "%Y",
    }
    pid = v3(
        ["--kernel-trace", "-d", "%cwd%/o/%h/%p", "-o", name], "pid alpha 1", env=env
    ).stdout.strip()
    year = time.strftime("%Y")
    assert files() == [
        f"o/{HOST}/{pid}/opencl_workload-3of8-me-me-me-pid-pid_alpha_1-77-{year}-3-3-%what%_results.db"
    ]


def test_each_process_has_its_files_and_none_overwrites_another():
    program = emitting.command("kernels 1 fork kernels 2")
    for name in ("own/%pid%", "shared/x"):
        run(V3, "--kernel-trace", "-f", "csv", "-o", name, "--", *program)
        assert sorted(len(table(path)) for path in Path(name).parent.glob("*kernel_trace.csv")) == [
            2,
            3,
        ]


def test_the_programs_status_and_the_trace_of_a_killed_one():
    v3(f"--kernel-trace {CSV}", "alpha 2 finish exit 7", status=7)
    assert not list(Path().glob("*.gputap"))
    assert (
        "kept the trace"
        in v3(f"--kernel-trace {CSV}", "alpha 5 finish kill 9", status=-signal.SIGKILL).stderr
    )
    assert len(table("x_kernel_trace.csv")) == 5
    assert emitting.totals(".")["kernel_count"] == 5


def test_a_failed_export_keeps_the_trace():
    Path("x_results.db").mkdir()
    assert "x_results.db" in v3("--kernel-trace -o x", status=1).stderr
    gputap("export", "-f", "csv", "-o", "again", ".")
    assert len(table(next(Path("again").glob("*kernel_trace.csv")))) == 3


def test_chosen_ranks_and_small_outputs_and_preloads():
    for rank in range(3):
        v3("--kernel-trace --profile-mpi-ranks 0,2 -o r%rank%", env={"OMPI_COMM_WORLD_RANK": rank})
    v3("--kernel-trace --minimum-output-data 1 -o small")
    assert files() == ["r0_results.db", "r2_results.db"]
    shown = run(V3, "--preload", "libm.so.6", "libz.so.1", "--", "printenv", "LD_PRELOAD").stdout
    assert shown.startswith("libm.so.6:libz.so.1:")


def test_the_variables_that_hold_the_rank_and_the_size():
    flags = "--kernel-trace --profile-mpi-ranks 4 -o %rank%of%size%"
    chosen = f"{flags} --mpi-world-rank-variable ME --mpi-world-size-variable ALL"
    v3(chosen, env={"ME": 4, "ALL": 6, "SLURM_PROCID": 0, "SLURM_NTASKS": 1})
    v3(chosen, env={"ME": 5, "ALL": 7, "SLURM_PROCID": 4})
    v3(flags, env={"MPI_RANK": 4, "MPI_SIZE": 8})
    assert files() == ["4of6_results.db", "4of8_results.db"]


JSON = """{
\t"jobs": [
\t\t{"kernel_trace": true, "output_format": ["csv"]},
\t\t{"memory_copy_trace": true, "output_format": "csv", "stats": null}
\t]
}
"""
YAML = """jobs:
  - kernel_trace: true
    output_format: [csv]
  - memory_copy_trace: yes
    output_format:
      - CSV
"""
SAVED = {
    "clean": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "wide": lambda text: text.encode("utf-16"),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "comments": lambda text: ("# top\n\n" + text.replace("\n", "  # so\n\n")).encode(),
    "slashes": lambda text: text.replace("[\n", '[ // a "b"\n/* c\n*/').encode(),
}


@pytest.mark.parametrize("saved", SAVED)
def test_input_files_however_they_were_saved(saved):
    for name, text in [("in.JSON", JSON), ("in.yaml", YAML)]:
        Path(name).write_bytes(SAVED[saved](text))
        v3(f"-i {name} -d {name}.out -o x")
        assert files(f"{name}.out") == [
            "pass_1/x_agent_info.csv",
            "pass_1/x_kernel_trace.csv",
            "pass_2/x_agent_info.csv",
            "pass_2/x_memory_copy_trace.csv",
        ]


def test_a_lone_job_has_no_folder_of_its_own():
    Path("in.yml").write_text("jobs: [{kernel_trace: true, output_directory: out, output_file: x}]")
    v3("-i in.yml")
    assert files("out") == ["x_results.db"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.json",
            '{"jobs": [\n{"kernel_trace" true}]}',
            "a.json:2: object property name separator",
        ),
        (
            "a.json",
            '{"jobs": [\n\n{"kernel_trac": true}]}',
            "a.json:3: kernel_trac is an unknown option",
        ),
        ("a.json", "[" * 1000, "a.json:1: nesting too deep"),
        ("a.yaml", "jobs: " + "[" * 100000, "a.yaml:1: nesting too deep"),
        ("a.yaml", "jobs:\n- stats: maybe", "a.yaml:2: stats takes true or false, not 'maybe'"),
        ("a.yaml", "jobs:\n- a: b: c", "a.yaml:2: mapping values are not allowed"),
        (
            "a.yaml",
            "jobs:\n- output_file: y\n  kernel_trace: true",
            "is 'x' on the command line and 'y' in a.yaml",
        ),
        (
            "a.yaml",
            "jobs:\n- kernel_trace: true\n- spm: [SQ_WAVES]",
            "a.yaml:3: spm cannot be honoured",
        ),
        ("a.yaml", "", "a.yaml:1: jobs must be there"),
        ("a.yaml", "#" * (1 << 20) + "\n", "larger than the limit of 1 MiB"),
        ("a.txt", "\ufeff# pmc: no\r\n\r\nSQ_WAVES\r\n", "a.txt has no pmc: line"),
        ("a.xml", "", "must end in .txt, .json"),
    ],
    ids=range(12),
)
def test_a_bad_input_file_is_refused_before_the_run(name, text, message):
    Path(name).write_text(text)
    assert message in run(V3, "-i", name, "-o", "x", "--", "touch", "ran", status=2).stderr
    assert files() == [name]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--kernel", "--kernel is an unknown option"),
        ("--pmc SQ_WAVES", "there is no AMD GPU here"),
        ("--pc-sampling-unit time", "--pc-sampling-unit cannot be honoured"),
        ("--rocjpeg-trace", "--rocjpeg-trace cannot be honoured"),
        ("--hip-event-trace", "--hip-event-trace cannot be honoured"),
        ("--process-sync", "--process-sync cannot be honoured"),
        ("--selected-regions-ref-count", "--selected-regions-ref-count cannot be honoured"),
        ("-f xml", "-f takes one of csv json pftrace otf2 rocpd"),
        ("--perfetto-backend system", "takes one of inprocess"),
        ("--kernel-trace ./app", "takes true or false, not './app'"),
        ("-o", "-o needs a value"),
        ("--stats", "need something to trace"),
        ("--kernel-trace -P 1:2", "'1:2' is not DELAY:LENGTH:REPEATS"),
        ("--kernel-trace --summary-groups (", "("),
        ("-i absent.json", "cannot read absent.json: No such file"),
    ],
)
def test_a_flag_that_cannot_be_honoured_is_refused_by_name(flags, message):
    assert message in run(V3, *flags.split(), "--", "touch", "ran", status=2).stderr
    assert files() == []


def test_an_unwritable_folder_and_a_missing_program():
    assert (
        "/proc/out"
        in run(V3, "--kernel-trace", "-d", "/proc/out", "--", "touch", "ran", status=1).stderr
    )
    assert "cannot run ./absent" in run(V3, "--kernel-trace", "--", "./absent", status=127).stderr
    assert files() == []


def test_help_version_and_echo():
    assert "--kernel-trace" in run(V3, "--help").stdout
    assert "version: 1.0.0" in run(V3, "-v").stdout
    assert run(V3, "--echo", "--", *opencl.command("say")).stdout.endswith("'say']\n")
