"""Exports of real programs, against what the programs and the stand-in driver say they did."""

import signal
from collections import Counter

import pytest
from consumers import READERS, export, sql, strict_json, table, trace_processor

import opencl
import stand_in


@pytest.mark.parametrize("form", READERS)
def test_opencl_program(form):
    run = opencl.record("write 4096 threads 3 alpha 20 end beta 5 fill 64 read 128")
    names = Counter(name for name, *_ in READERS[form](export(form, run.trace)))
    expected = {"alpha": 60, "beta": 5, "clEnqueueNDRangeKernel": 65, "MEMORY_COPY_FILL": 1}
    expected |= {"MEMORY_COPY_HOST_TO_DEVICE": 1, "MEMORY_COPY_DEVICE_TO_HOST": 1}
    assert expected.items() <= names.items()


def test_hip_program():
    run = stand_in.record("hip_streams", settings={"kernel_ns": 20_000})
    out = export("csv", run.trace)
    kernels = table(out, "kernel_trace")
    assert [(row["Kernel_Name"], row["Grid_Size_X"]) for row in kernels] == [
        (row["name"].removesuffix(".kd"), row["grid"][0]) for row in run.dispatches
    ]
    calls = {row["Correlation_Id"]: row for row in table(out, "hip_api_trace")}
    ours = [row for row in kernels if row["Kernel_Name"].endswith("_stream")]
    assert len(ours) == 10 and len({row["Stream_Id"] for row in ours}) == 2
    for kernel in ours:
        call = calls[kernel["Correlation_Id"]]
        assert call["Function"] == "hipLaunchKernel"
        assert call["Start_Timestamp"] <= kernel["Start_Timestamp"]
        assert kernel["End_Timestamp"] - kernel["Start_Timestamp"] == pytest.approx(
            20_000, rel=0.01
        )
    cpu, gpu = table(out, "agent_info")
    assert (cpu["Agent_Type"], gpu["Name"], gpu["Cu_Count"]) == ("CPU", "gfx90a", 104)
    assert {row["Agent_Id"] for row in kernels} == {f"Agent {gpu['Logical_Node_Id']}"}


def test_graph_nodes_keep_their_identity():
    database = export("rocpd", stand_in.record("hip_graph", 4).trace)
    query = "SELECT name, count(*) FROM kernels WHERE graph_exec_id GROUP BY graph_node_id"
    assert sql(database, query) == [("node_a", 4), ("node_b", 4), ("node_c", 4)]


def test_arguments_and_memory():
    trace = stand_in.record("hip_streams", flags=["--trace", "all"]).trace
    size = str(1 << 20)
    (process,) = strict_json(export("json", trace))["rocprofiler-sdk-tool"]
    arguments = [each for call in process["buffer_records"]["hip_api"] for each in call["args"]]
    assert ("kind", "hipMemcpyHostToDevice") in {(a["name"], a["value"]) for a in arguments}
    assert sql(
        export("rocpd", trace),
        """SELECT a.value FROM regions r JOIN region_args a USING (id)
           WHERE r.name = 'hipMalloc' AND a.name = 'size'""",
    ) == [(size,)]
    query = """SELECT display_value FROM slice JOIN args USING (arg_set_id)
               WHERE name = 'hipMalloc' AND key GLOB '*[_.]size'"""
    peak = """SELECT max(value) FROM counter JOIN counter_track t ON t.id = track_id
              WHERE name GLOB 'ALLOCATE BYTES on*(GPU)*'"""
    for form in ("perfetto", "chrome"):
        assert trace_processor(export(form, trace), query, peak) == [[(size,)], [(1 << 20,)]]


def test_a_killed_program_shows_what_it_was_waiting_for():
    steps = "alpha 3 finish gate beta 1 sleep 300 kill 9"
    run = opencl.record(steps, status=-signal.SIGKILL)
    (rows,) = trace_processor(
        export("perfetto", run.trace),
        """SELECT s.name, t.name = 'UNFINISHED' FROM slice s JOIN track t ON t.id = track_id
           WHERE category = 'kernel_dispatch'""",
    )
    assert Counter(rows) == {("alpha", 0): 3, ("beta", 1): 1}
