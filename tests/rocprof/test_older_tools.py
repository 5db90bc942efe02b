"""rocprofv2, and the tool libraries that are preloaded with no launcher."""

import json
import re
from pathlib import Path

import pytest
from adapters import ROCTRACER_TOOL, SDK_TOOL, V2, files, on_hip, table

import emitting
import opencl
import stand_in
from harness import run


def preloading(tool, steps, command=(), status=0, **variables):
    env = opencl.environment({"LD_PRELOAD": tool, **variables})
    return run(*command, *opencl.command(steps), env=env, status=status)


@pytest.mark.parametrize(
    ("flag", "names"),
    [
        ("--hip-api", "hip_api_trace"),
        ("--hip-trace", "hcc_ops_trace hip_api_trace"),
        ("--hsa-api", "hsa_api_trace"),
        ("--hsa-trace", "async_copy_trace hsa_api_trace"),
        ("--kernel-trace", "results"),
        ("--sys-trace", "hcc_ops_trace hip_api_trace hsa_api_trace"),
    ],
)
def test_rocprofv2_files(flag, names):
    result = on_hip([V2, flag, "-d", "out", "-o", "x"], "hip_streams")
    assert files("out") == [f"{name}_x.csv" for name in names.split()]
    for name in {"results", "hcc_ops_trace"} & set(names.split()):
        kernels = [row["Kernel_Name"] for row in table(f"out/{name}_x.csv") if row["Kernel_Name"]]
        assert sorted(kernels) == sorted(dispatch["name"] for dispatch in result.dispatches)


def test_rocprofv2_variables_plugins_and_status():
    env = opencl.environment({"ROCPROFILER_KERNEL_TRACE": 1})
    program = opencl.command("pid alpha 2 finish exit 3")
    assert run(V2, *program, env=env, status=3).stdout.count("alpha") == 2
    assert files() == []
    pid = run(V2, "--plugin", "perfetto", "-o", "x", *program, env=env, status=3).stdout.strip()
    other = run(V2, *program, env={**env, "OUTPUT_PATH": "out"}, status=3).stdout.strip()
    assert files() == [f"out/results_{other}.csv", f"x_{pid}_output.pftrace"]


@pytest.mark.parametrize(("flags", "arrows"), [([], 2), (["--disable-json-data-flows"], 0)])
def test_rocprofv2_json_with_and_without_flows(flags, arrows):
    program = opencl.command("alpha 2 finish")
    run(V2, "--hip-trace", "--plugin", "json", *flags, *program, env=opencl.environment())
    events = json.loads(Path(files()[0]).read_text())["traceEvents"]
    assert [event["name"] for event in events].count("alpha") == 2
    assert [event["ph"] for event in events].count("s") == arrows


def test_rocprofv2_trace_period():
    run(
        V2,
        "--hip-api",
        "-tp",
        "0:200:600",
        "-o",
        "x",
        *emitting.command("repeat 400 calls 1 sleep 2"),
    )
    starts = [int(row["Start_Timestamp"]) for row in table("hip_api_trace_x.csv")]
    assert max(b - a for a, b in zip(starts, starts[1:])) > 300e6


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-i pmc.txt", "there is no AMD GPU here"),
        ("--plugin ctf", "--plugin ctf cannot be honoured"),
        ("--roc-sys", "--roc-sys is an option that gputap does not have"),
        ("-tp 5", "'5' is not DELAY:LENGTH:INTERVAL"),
    ],
)
def test_rocprofv2_refuses_by_name(flags, message):
    Path("pmc.txt").write_text("kernel: a\npmc: SQ_WAVES\n")
    assert message in run(V2, *flags.split(), "touch", "ran", status=2).stderr
    assert files() == ["pmc.txt"]


@stand_in.each_rocm
def test_the_sdk_tool_has_its_files_in_place_at_exit(rocm):
    env = {
        "ROCPROF_KERNEL_TRACE": 1,
        "ROCPROF_HIP_RUNTIME_API_TRACE": "true",
        "ROCPROF_OUTPUT_FORMAT": "CSV,json",
        "ROCPROF_OUTPUT_PATH": "out",
        "ROCPROF_OUTPUT_FILE_NAME": "x",
        "ROCPROF_STATS_SUMMARY": 1,
    }
    result = on_hip([], "hip_graph", rocm, SDK_TOOL, env)
    assert len(table("out/x_kernel_trace.csv")) == len(result.dispatches)
    assert [row["Function"] for row in table("out/x_hip_api_trace.csv")].count(
        "hipGraphLaunch"
    ) == 4
    assert Path("out/x_results.json").exists()
    assert "node_a" in result.stderr


def test_the_first_tool_librarys_variables():
    env = {
        "ROCPROFILER_KERNEL_TRACE": 1,
        "ROCPROFILER_HSA_API_TRACE": 1,
        "ROCPROFILER_OUTPUT_PATH": "out",
        "ROCPROFILER_OUTPUT_FILE_NAME": "x",
    }
    result = on_hip([], "hip_graph", preload=SDK_TOOL, env=env)
    assert len(table("out/x_kernel_trace.csv")) == len(result.dispatches)
    assert "hsa_queue_create" in {row["Function"] for row in table("out/x_hsa_api_trace.csv")}


def test_each_process_under_the_sdk_tool_gets_its_files_even_if_it_is_killed():
    script = ["sh", "-c", '"$@" finish; "$@" alpha 1 finish kill 9; exit 0', "sh"]
    variables = {"ROCPROF_KERNEL_TRACE": 1, "ROCPROF_OUTPUT_FORMAT": "csv"}
    preloading(SDK_TOOL, "alpha 2", script, **variables)
    emitting.wait_until(lambda: len(list(Path().rglob("[0-9]*_kernel_trace.csv"))) == 2)
    assert sorted(len(table(path)) for path in Path().rglob("*_kernel_trace.csv")) == [2, 3]


@pytest.mark.parametrize(
    ("tool", "variables", "message"),
    [
        (SDK_TOOL, {"ROCPROF_COUNTERS": "A B"}, "is not a line of counters"),
        (SDK_TOOL, {"ROCPROF_OUTPUT_FORMAT": "csv,xml"}, "ROCPROF_OUTPUT_FORMAT takes one of"),
        (ROCTRACER_TOOL, {"ROCTRACER_DOMAIN": "gpu"}, "needs one or more of hip"),
        (
            ROCTRACER_TOOL,
            {"ROCTRACER_DOMAIN": "hip", "ROCTRACER_BUFFER_SIZE": "big"},
            "is not a number",
        ),
    ],
    ids=range(4),
)
def test_a_bad_variable_is_named_and_the_program_runs(tool, variables, message):
    result = preloading(tool, "alpha 1 say done", **variables)
    assert (result.stdout, message in result.stderr, files()) == ("done\n", True, [])


@stand_in.each_rocm
@pytest.mark.parametrize("size", [None, "0x40000000"])
def test_roctracers_text_files(rocm, size):
    env = {"ROCTRACER_DOMAIN": "hip", "ROCP_OUTPUT_DIR": "out", "ROCTRACER_BUFFER_SIZE": size}
    result = on_hip([], "hip_graph", rocm, ROCTRACER_TOOL, env)
    operations = next(Path("out").glob("*_hcc_ops_trace.txt")).read_text()
    names = re.findall(r"^\d+:\d+ \d+:\d+ (\w+):\d+:\d+$", operations, re.M)
    assert names == [dispatch["name"] for dispatch in result.dispatches]
    calls = next(Path("out").glob("*_hip_api_trace.txt")).read_text()
    assert len(re.findall(r"^\d+:\d+ \d+:\d+ hipGraphLaunch\(graphExec=0x", calls, re.M)) == 4


def test_roctracer_prints_where_it_has_no_folder():
    result = preloading(
        ROCTRACER_TOOL, "say first alpha 2 finish", ROCTRACER_DOMAIN="hip", TMPDIR=Path.cwd()
    )
    assert result.stdout.startswith("first\n")
    assert len(re.findall(r" alpha:\d+:\d+$", result.stdout, re.M)) == 2
