"""Every format, read by its real consumers, against traces whose content the test chose."""

import csv
import itertools
import random
import re
import statistics
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

import pytest
from consumers import (
    READERS,
    export,
    otf2_slices,
    sql,
    strict_json,
    table,
    trace_processor,
)
from scenes import HARD_NAMES, START, START_STOP, Scene, bulk_trace, busy_scene, small_scene

from harness import gputap, run

each_format = pytest.mark.parametrize("form", READERS)


@each_format
def test_every_event_keeps_its_name_and_times(form):
    scene = busy_scene(seed=1, processes=3, steps=300)
    assert Counter(READERS[form](export(form, scene.save()))) == Counter(scene.slices())


@each_format
def test_window_of_some_ranks(form):
    scene = busy_scene(seed=2, processes=4, steps=200)
    flags = ["--from", "20us", "--to", "0.05ms", "--ranks", "0,2-3"]
    expected = [
        (name, begin, end)
        for name, begin, end in scene.slices(ranks={0, 2, 3})
        if end >= START + 20_000 and begin <= START + 50_000
    ]
    assert 50 < len(expected) < len(scene.slices()) / 2
    assert Counter(READERS[form](export(form, scene.save(), flags=flags))) == Counter(expected)


@each_format
def test_names_of_any_bytes(form):
    scene = Scene()
    process = scene.process(command=b'a"\xff\0\n\0', host=b"h/\xfe", product=b'"\xc0')
    expected = []
    for step, (raw, shown) in enumerate(HARD_NAMES):
        time = START + 100 * step
        process.range(raw, time, time + 50)
        process.kernel(raw, time + 60, time + 70, ranges=raw)
        if form == "csv" and re.match(r"[' \n]*[-=+@\t\r]", shown):
            shown = "'" + shown
        expected += [(shown, time, time + 50), (shown, time + 60, time + 70)]
    assert len({name for name, *_ in expected}) == len(HARD_NAMES)
    assert Counter(READERS[form](export(form, scene.save()))) == Counter(expected)


def test_csv_rows():
    out = export("csv", small_scene().save())
    domains = ["hip_api", "hsa_api", "marker_api", "rccl_api", "kernel", "memory_copy"]
    domains += ["memory_allocation", "scratch_memory"]
    names = [f"{domain}_{part}" for domain in domains for part in ("trace", "stats")]
    names += ["agent_info", "domain_stats"]
    assert {file.name for file in out.iterdir()} == {f"gputap_{name}.csv" for name in names}

    def lines(name):
        return (out / f"gputap_{name}.csv").read_text().split("\n")

    assert lines("kernel_trace")[:2] == [
        '"Kind","Agent_Id","Queue_Id","Stream_Id","Thread_Id","Dispatch_Id","Kernel_Id",'
        '"Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp","LDS_Block_Size",'
        '"Scratch_Size","VGPR_Count","Accum_VGPR_Count","SGPR_Count","Workgroup_Size_X",'
        '"Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z"',
        '"KERNEL_DISPATCH","Agent 1",3,2,100,1,1,"void demo::scale<float, 2>(float*, int)",5,'
        f"{START + 400},{START + 500},1024,12,40,4,16,64,2,1,640,4,3",
    ]
    assert lines("hip_api_trace")[1] == (
        f'"HIP_RUNTIME_API_EXT","hipMalloc",100,100,2,{START + 10},{START + 50}'
    )
    assert lines("memory_copy_trace")[1] == (
        '"MEMORY_COPY","MEMORY_COPY_HOST_TO_DEVICE",2,"Agent 0","Agent 1",4,'
        f"{START + 150},{START + 250}"
    )
    assert lines("memory_allocation_trace")[1:] == [
        '"MEMORY_ALLOCATION","MEMORY_ALLOCATION_ALLOCATE","Agent 1",4096,"0x00007f0000001000",2,'
        f"{START + 20},{START + 30}",
        '"MEMORY_ALLOCATION","MEMORY_ALLOCATION_FREE","",0,"0x00007f0000001000",9,'
        f"{START + 910},{START + 920}",
        "",
    ]
    assert lines("scratch_memory_trace")[1] == (
        f'"SCRATCH_MEMORY","SCRATCH_MEMORY_ALLOC","Agent 1",3,100,0,{START + 390},{START + 395},77'
    )
    cpu, gpu = table(out, "agent_info")
    assert (len(gpu), cpu["Agent_Type"], cpu["Node_Id"]) == (53, "CPU", 0)
    expected = {"Node_Id": 1, "Cu_Count": 104, "Name": "gfx90a", "Product_Name": "MI210"}
    assert expected.items() <= gpu.items()


def test_numbers_of_every_length():
    scene = Scene()
    process = scene.process()
    sizes = [10**power + offset for power in range(20) for offset in (-1, 0, 1)] + [2**64 - 1]
    sizes += [7**power for power in range(23)]
    for step, size in enumerate(sizes):
        process.memory(START + step, START + step, bytes=size)
    rows = table(export("csv", scene.save()), "memory_allocation_trace")
    assert [row["Allocation_Size"] for row in rows] == sizes


def test_statistics_agree_with_pandas():
    import pandas

    out = export("csv", busy_scene(seed=3, processes=1, steps=500).save())
    totals = {}
    for stem, column in [("kernel", "Kernel_Name"), ("hip_api", "Function")]:
        rows = pandas.read_csv(out / f"gputap_{stem}_trace.csv")
        assert rows.Start_Timestamp.is_monotonic_increasing
        times = (rows.End_Timestamp - rows.Start_Timestamp).groupby(rows[column])
        stats = pandas.read_csv(out / f"gputap_{stem}_stats.csv", index_col="Name")
        assert stats.TotalDurationNs.is_monotonic_decreasing
        columns = ["Calls", "TotalDurationNs", "AverageNs", "MinNs", "MaxNs", "StdDev"]
        expected = (
            times.agg(["count", "sum", "mean", "min", "max", "std"]).fillna(0).loc[stats.index]
        )
        assert stats[columns].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6)
        shares = 100 * expected["sum"] / expected["sum"].sum()
        assert list(stats.Percentage) == pytest.approx(list(shares), abs=0.005)
        totals[stem] = expected["sum"].sum()
    domains = {row["Name"]: row["TotalDurationNs"] for row in table(out, "domain_stats")}
    assert (domains["KERNEL_DISPATCH"], domains["HIP_API"]) == tuple(totals.values())
    assert list(domains.values()) == sorted(domains.values(), reverse=True)


def test_statistics_of_long_and_of_invalid_times():
    scene = Scene()
    process = scene.process()
    times = [10**13 + extra for extra in (0, 1, 5)]
    for time in times:
        process.kernel("long", START, START + time)
    process.kernel("long", START, START + 7, flags=32)
    (row,) = table(export("csv", scene.save()), "kernel_stats")
    assert (row["Calls"], row["TotalDurationNs"], row["MinNs"]) == (4, sum(times), times[0])
    assert row["StdDev"] == pytest.approx(statistics.stdev(times), abs=1e-6)


def test_more_names_than_are_kept_in_memory():
    scene = Scene()
    process = scene.process()
    expected = defaultdict(list)
    for step in range(1500):
        name = f"{step % 500:020000}"
        process.range(name, START + 2000 * step, START + 2001 * step)
        expected[name].append(step)
    trace = scene.save()
    rows = table(export("csv", trace), "marker_api_stats")
    assert [(row["Name"], row["Calls"], row["TotalDurationNs"], row["MinNs"]) for row in rows] == [
        (name, 3, sum(times), min(times)) for name, times in reversed(expected.items())
    ]
    for form in ("perfetto", "rocpd"):
        assert READERS[form](export(form, trace)) == scene.slices()


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--kernel-names", "mangled"], ["_ZN4demo5scaleIfLi2EEEvPT_i", "node", "node"]),
        (["--kernel-names", "truncated"], ["scale", "node", "node"]),
        (["--rename-kernels"], ["step", "capture", "capture"]),
    ],
)
def test_kernel_names(flags, names):
    out = export("csv", small_scene().save(), flags=flags)
    assert [row["Kernel_Name"] for row in table(out, "kernel_trace")] == names
    assert {row["Name"] for row in table(out, "kernel_stats")} == set(names)


def test_a_summary_adds_up_the_names_of_many_processes():
    scene, chance, expected = Scene(), random.Random(1), Counter()
    for pid in range(1, 300):
        process = scene.process(pid=pid)
        for step, name in enumerate(chance.sample(range(40), 3)):
            process.range(f"n{name}", START + 1000 * step, START + 1000 * step + pid)
            expected[f"n{name}"] += pid
    lines = gputap("export", "-f", "summary", scene.save()).stdout.splitlines()
    rows = [line.split("|") for line in lines if "MARKER_API" in line]
    assert [(row[1].strip(), int(row[4])) for row in rows] == sorted(
        expected.items(), key=lambda item: (-item[1], item[0])
    )


def test_summary_table():
    text = gputap("export", "-f", "summary", small_scene().save()).stdout
    blank, title, _, *lines = text.splitlines()
    assert (blank, title) == ("", "ROCPROFV3 SUMMARY:")
    assert len({len(line) for line in lines if line}) == 1
    header, _, *rows = (
        [cell.strip() for cell in row[1:-1]] for row in csv.reader(lines[:-1], delimiter="|")
    )
    assert header[:4] == ["NAME", "DOMAIN", "CALLS", "DURATION (nsec)"]
    assert rows[0][:5] == ["step", "MARKER_API", "1", "1000", "1.000e+03"]
    (node,) = (row for row in rows if row[0] == "node")
    assert node[2:4] + node[6:] == ["2", "70", "20", "50", "2.121e+01"]
    assert sum(float(row[5]) for row in rows) == pytest.approx(100)


def test_perfetto_tracks_flows_and_counters():
    slices, flows, counters, details = trace_processor(
        export("perfetto", small_scene().save()),
        """SELECT s.name, category, depth, coalesce(h.name, t.name) FROM slice s
           JOIN track t ON t.id = track_id LEFT JOIN thread_track o ON o.id = t.id
           LEFT JOIN thread h USING (utid)""",
        """SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out
           JOIN slice b ON b.id = slice_in ORDER BY b.ts""",
        f"""SELECT name, ts - {START}, value FROM counter
            JOIN counter_track t ON t.id = track_id ORDER BY ts""",
        "SELECT s.name, substr(key, 7), display_value FROM slice s JOIN args USING (arg_set_id)",
    )
    kernel = "void demo::scale<float, 2>(float*, int)"
    assert {
        ("step", "marker_api", 0, "THREAD 0 (100) main"),
        ("hipLaunchKernel", "hip_api", 1, "THREAD 0 (100) main"),
        ("hsa_signal_store_relaxed", "hsa_api", 2, "THREAD 0 (100) main"),
        ("ncclAllReduce", "rccl_api", 0, "THREAD 1 (101)"),
        (kernel, "kernel_dispatch", 0, 'STREAM [" 2 "] '),
    } <= set(slices)
    assert flows == [
        ("hipMemcpyAsync", "MEMORY_COPY_HOST_TO_DEVICE"),
        ("hipLaunchKernel", kernel),
        ("hipGraphLaunch", "node"),
        ("node", "node"),
    ]
    assert counters == [
        ("ALLOCATE BYTES on Agent [1] (GPU)", 20, 4096),
        ("COPY BYTES to Agent [1] (GPU)", 150, 4000),
        ("COPY BYTES to Agent [1] (GPU)", 250, 0),
        ("SCRATCH MEMORY on Agent [1] (GPU)", 390, 77),
        ("ALLOCATE BYTES on Agent [1] (GPU)", 910, 0),
    ]
    assert {
        (kernel, "grid_size", "7680"),
        (kernel, "agent", "Agent-1"),
        (kernel, "range", "step"),
        ("node", "graph_node_id", "2"),
        ("node", "capture_range", "capture"),
        ("hipFree", "result", "-3"),
        ("hsa_signal_store_relaxed", "ancestor_id", "5"),
        ("ncclAllReduce", "bytes", "1024"),
    } <= set(details)


def test_perfetto_queues_and_memory_from_before_the_window():
    flags = ["--group-by-queue", "--from", "200ns", "--to", "450ns"]
    tracks, counters = trace_processor(
        export("perfetto", small_scene().save(), flags=flags),
        "SELECT t.name FROM slice JOIN track t ON t.id = track_id WHERE category GLOB '*[yh]'",
        f"""SELECT ts - {START}, value FROM counter JOIN counter_track t ON t.id = track_id
            WHERE name GLOB 'ALLOCATE*'""",
    )
    assert tracks == [("COPY to AGENT [1] THREAD [0] (GPU)",), ("COMPUTE Agent [1] QUEUE [2] GPU",)]
    assert counters == [(200, 4096)]


@pytest.mark.parametrize("form", ["perfetto", "chrome"])
def test_equal_pids_and_ids_stay_apart(form):
    scene = Scene()
    for rank in range(3):
        process = scene.process(pid=1, host=f"node{rank}", rank=rank)
        call = process.call("hipLaunchKernel", START + rank, START + 10)
        process.kernel(f"k{rank}", START + 20, START + 30, call=call, launched=START + 5)
    (rows,) = trace_processor(
        export(form, scene.save()),
        """SELECT p.name, b.name FROM flow JOIN slice a ON a.id = slice_out
           JOIN slice b ON b.id = slice_in JOIN thread_track t ON t.id = a.track_id
           JOIN thread USING (utid) JOIN process p USING (upid) ORDER BY 2""",
    )
    assert rows == [(f"./app (rank {rank} on node{rank})", f"k{rank}") for rank in range(3)]


def test_chrome_is_laid_out_as_pytorch_does():
    path = export("chrome", small_scene().save())
    document = strict_json(path, parse_float=Decimal)
    assert document["deviceProperties"] == [{"id": 0, "numSms": 104, "name": "MI210"}]
    first = {event.get("cat"): event for event in reversed(document["traceEvents"])}
    kernel, copy = first["kernel"], first["gpu_memcpy"]
    assert (kernel["pid"], kernel["tid"], kernel["dur"]) == (0, 2, Decimal("0.1"))
    expected = {"correlation": 5, "device": 0, "stream": 2, "grid": [10, 2, 3], "block": [64, 2, 1]}
    assert expected.items() <= kernel["args"].items()
    assert (copy["name"], copy["args"]["bytes"], first["ac2g"]["id"]) == ("Memcpy HtoD", 4000, 4)
    assert (first["user_annotation"]["name"], first["cuda_runtime"]["name"]) == (
        "step",
        "hipMalloc",
    )
    (flows,) = trace_processor(
        path, "SELECT name FROM flow JOIN slice s ON s.id = slice_out ORDER BY ts"
    )
    assert flows == [("hipMemcpyAsync",), ("hipLaunchKernel",), *[("hipGraphLaunch",)] * 2]


def test_json_records():
    out = export("json", small_scene().save(), flags=["--rename-kernels"])
    (process,) = strict_json(out)["rocprofiler-sdk-tool"]
    records, metadata = process["buffer_records"], process["metadata"]
    cpu, gpu = process["agents"]
    kernel, _, node = records["kernel_dispatch"]
    assert kernel["dispatch_info"] == {
        "size": 72,
        "agent_id": gpu["id"],
        "queue_id": {"handle": 3},
        "kernel_id": 1,
        "dispatch_id": 1,
        "private_segment_size": 12,
        "group_segment_size": 1000,
        "workgroup_size": {"x": 64, "y": 2, "z": 1},
        "grid_size": {"x": 640, "y": 4, "z": 3},
    }
    assert (node["graph_exec_id"], node["graph_node_id"]) == (1, 2)
    renames = {
        pair["key"]: pair["value"] for pair in process["strings"]["correlation_id"]["external"]
    }
    assert renames[kernel["correlation_id"]["external"]] == "step"
    assert process["kernel_symbols"][1]["truncated_kernel_name"] == "scale"
    (copy,) = records["memory_copy"]
    assert (copy["src_agent_id"], copy["dst_agent_id"], copy["bytes"]) == (
        cpu["id"],
        gpu["id"],
        4000,
    )
    assert records["hsa_api"][0]["correlation_id"] == {"internal": 6, "external": 0, "ancestor": 5}
    assert records["memory_allocation"][0]["correlation_id"]["ancestor"] == 1
    assert records["rccl_api"][0]["element_type"] == "float32"
    assert (gpu["cu_count"], gpu["gpu_index"], gpu["fw_version"]["uCode"]) == (104, 0, 150)
    assert (metadata["pid"], metadata["command"]) == (100, ["./app", "a b"])
    assert (metadata["node"]["hostname"], metadata["gputap"]["complete"]) == ("node1", True)
    (stats,) = (part["stats"] for part in process["summary"] if part["domain"] == "KERNEL_DISPATCH")
    assert (stats["count"], stats["sum"], stats["sqr"]) == (3, 170, 12900)


def test_rocpd_views():
    database = export("rocpd", small_scene().save())
    assert run("sqlite3", database, "PRAGMA integrity_check").stdout == "ok\n"
    metadata = dict(sql(database, "SELECT tag, value FROM rocpd_metadata"))
    assert metadata["schema_version"] == "3"
    assert metadata["uuid"] == "_" + metadata["guid"].replace("-", "_")
    objects = sql(database, "SELECT type, name FROM sqlite_master WHERE type != 'index'")
    assert Counter(kind for kind, _ in objects) == {"table": 20, "view": 41}
    counts = {name: len(sql(database, f"SELECT * FROM {name}")) for _, name in objects}
    expected = {"regions": 8, "samples": 1, "regions_and_samples": 9, "threads": 2, "processes": 1}
    assert expected.items() <= counts.items()
    for query, rows in {
        "SELECT agent_abs_index, queue, stream, grid_x, lds_size, vgpr_count, stack_id, "
        "graph_node_id FROM kernels LIMIT 1": [(1, "Queue 2", "Stream 1", 640, 1000, 40, 5, 0)],
        "SELECT graph_node_id, duration FROM kernels WHERE graph_exec_id = 1": [(1, 50), (2, 20)],
        "SELECT src_agent_type, dst_device, size FROM memory_copies": [("CPU", "gfx90a", 4000)],
        "SELECT type, level, size, agent_abs_index FROM memory_allocations": [
            ("ALLOC", "REAL", 4096, 1),
            ("ALLOC", "SCRATCH", 77, 1),
            ("FREE", "REAL", 0, None),
        ],
        "SELECT operation, queue_id FROM scratch_memory": [("ALLOC", 3)],
        "SELECT * FROM top_kernels WHERE name = 'node'": [("node", 2, 0.07, 0.035, 7000 / 170)],
        "SELECT name, total_duration FROM top LIMIT 1": [("roctxThreadRangeA", 1.0)],
        "SELECT * FROM busy": [(1, "GPU", 270, 630, 270 / 630)],
        "SELECT hostname, command FROM processes": [("node1", "./app a b")],
        "SELECT json_extract(extdata, '$.ranks') FROM regions WHERE category = 'RCCL_API'": [(8,)],
    }.items():
        assert sql(database, query) == rows, query


def test_otf2_locations():
    slices = otf2_slices(export("otf2", small_scene().save()))
    assert {
        ("Thread 100", "step"),
        ("Thread 101", "ncclAllReduce"),
        ("Thread 100, Compute on GPU Agent-1, Queue 2", "node"),
        ("Thread 100, Copy to GPU Agent-1", "MEMORY_COPY_HOST_TO_DEVICE"),
        ("Thread 100, Memory Operation at GPU Agent-1", "MEMORY_ALLOCATION_FREE"),
    } <= {row[:2] for row in slices}


@pytest.mark.parametrize("form", ["perfetto", "chrome"])
def test_timelines_show_what_was_lost(form):
    scene = small_scene()
    scene.processes[0].loss("the ring was full", START + 600, count=12)
    assert "incomplete" in gputap("export", "-f", form, "-o", "out", scene.save()).stderr
    (rows,) = trace_processor(
        Path("out"),
        """SELECT name, ts, int_value FROM slice JOIN args USING (arg_set_id)
           WHERE key GLOB '*.count'""",
    )
    assert rows == [("operations lost: the ring was full", START + 600, 12)]


def test_overlapping_ranges_take_no_more_lanes_than_they_need():
    scene, pick = Scene(), random.Random(5).randrange
    process = scene.process()
    for step in range(3000):
        process.range("request", START + step, START + step + 1 + pick(300), type=START_STOP)
    changes = sorted(pair for _, begin, end in scene.slices() for pair in [(begin, 1), (end, -1)])
    most_open = max(itertools.accumulate(change for _, change in changes))
    events = strict_json(export("chrome", scene.save()))["traceEvents"]
    assert len({event["tid"] for event in events if event["ph"] == "X"}) == most_open


def test_otf2_of_more_slices_than_are_kept_in_memory():
    trace = bulk_trace(300_000)
    expected = sql(export("rocpd", trace), "SELECT name, start, end FROM kernels")
    assert [
        row[1:] for row in otf2_slices(export("otf2", trace)) if "Compute" in row[0]
    ] == expected
