"""The options and formats that only AMD's command lines use."""

import random
import re
from pathlib import Path

from consumers import csv_rows
from scenes import START, START_STOP, Scene, small_scene

from harness import PROGRAMS, run

KERNEL = "void demo::scale<float, 2>(float*, int)"


def export_with(form, path, scene, *words, **options):
    return run(PROGRAMS / "export_with", form, path, scene.save(), *words, **options)


def lines(text):
    """With times counted from the start."""
    return re.sub(r"\d{13}", lambda time: str(int(time[0]) - START), text).splitlines()


def lines_of(path):
    return lines(Path(path).read_text())


def test_choice_of_domains_and_agent_index():
    words = ["no-stats", "no-kernels", "no-hip", "by-type"]
    told = export_with("csv", "a/b/7_", small_scene(), *words).stderr.split()
    assert sorted(told) == sorted(map(str, Path("a/b").iterdir()))
    assert len(told) == 7 and not re.search("stats|kernel|hip", " ".join(told))
    (copy,) = csv_rows("a/b/7_memory_copy_trace.csv")
    assert (copy["Source_Agent_Id"], copy["Destination_Agent_Id"]) == ("CPU 0", "GPU 0")


def test_summary_groups_and_units():
    text = export_with("summary", "-", small_scene(), "KERNEL_.*|MEMORY_COPY").stdout
    assert re.findall("ROCPROFV3 .*", text) == ["ROCPROFV3 KERNEL_DISPATCH + MEMORY_COPY SUMMARY:"]
    assert re.search(r"\| +2 \| +0.07 \| +3.500e-02 \| +25.925926 \| +0.02 \| +0.05 \|", text)
    assert "matches none" in export_with("summary", "x", small_scene(), "HIP_", status=1).stderr
    assert "no regular" in export_with("summary", "x", small_scene(), "(_", status=1).stderr


def test_rocprofv2_files():
    export_with("rocprofv2", "d/n", small_scene(), "results", "hip", "hsa")
    assert lines_of("d/results_n.csv")[1:3] == [
        "",
        f'0,1,3,100,100,7680,128,1024,12,40,4,16,0,"{KERNEL}",400,500,5',
    ]
    assert lines_of("d/hip_api_trace_n.csv")[2] == 'HIP_API_DOMAIN,"hipMalloc",10,50,2'
    assert lines_of("d/hcc_ops_trace_n.csv")[2:4] == [
        'HIP_OPS_DOMAIN,"CopyHostToDevice",,150,250,4',
        f'HIP_OPS_DOMAIN,"KernelExecution","{KERNEL}",400,500,5',
    ]
    assert lines_of("d/async_copy_trace_n.csv")[2:] == ['HSA_OPS_DOMAIN,"COPY",150,250,4']
    assert lines_of("d/roctx_trace_n.csv")[2:] == [
        f"ROCTX_DOMAIN,0,{rest}" for rest in ['"step",0', '"done",950', ",1000"]
    ]
    export_with("rocprofv2", "d/n", small_scene(), "results", "first")
    header, _, row, *_ = lines_of("d/results_n.csv")
    assert header.startswith("Index,KernelName,gpu-id") and header.count(",") == 18
    assert row == f'0,"{KERNEL}",1,3,0,100,100,7680,128,1024,12,40,4,16,0,0,400,500,0'


def test_rocprofv2_text():
    printed = lines(export_with("rocprofv2", "-", small_scene(), "results").stdout)
    assert printed[0] == (
        "Domain(HIP_API_DOMAIN), Function(hipMalloc), Start_Timestamp(10), End_Timestamp(50), "
        "Correlation_ID(2)"
    )
    assert f'Wave_Size(0), Kernel_Name("{KERNEL}"), Begin_Timestamp(400), ' in printed[6]
    assert printed[-3] == "Domain(ROCTX_DOMAIN), Timestamp(0), ROCTX_ID(0), ROCTX_Message(step)"


def test_roctracer_files():
    export_with("roctracer", "7_", small_scene(), "hip", "hsa")
    assert (
        lines_of("7_hip_api_trace.txt")[2]
        == f"300:380 100:100 hipLaunchKernel() kernel={KERNEL} :5"
    )
    assert lines_of("7_hsa_api_trace.txt") == ["320:330 100:100 hsa_signal_store_relaxed() = 0 :6"]
    assert lines_of("7_hcc_ops_trace.txt")[1] == "400:500 1:2 scale:5:100"
    assert lines_of("7_async_copy_trace.txt") == ["150:250 async-copy:4:100"]
    assert lines_of("7_hsa_handles.txt") == ["0x1 agent cpu", "0x2 agent gpu"]
    assert lines_of("7_begin_ts_file.txt") == ["-100"]


def test_roctracer_joins_launches_and_orders_range_ends():
    scene, pick = Scene(), random.Random(6).randrange
    process, launches, markers = scene.process(), [], []
    for step in range(500):
        time, end = 10 * step, 10 * step + 1 + pick(2000)
        call = process.call("hipLaunchKernel", START + time, START + time + 5)
        if step % 7:
            process.kernel(f"k{step}", START + end, START + end, call=call, launched=START + time)
            launches.append((f"k{step}", str(call)))
        process.range("a\nb", START + time, START + end, type=START_STOP)
        markers += [f'{time} 100:100 3:{step + 1}:"a\\x0ab"', f'{end} 100:100 4:{step + 1}:""']
    text = export_with("roctracer", "-", scene).stdout
    assert re.findall(r"kernel=(\w+) :(\d+)", text) == launches
    printed = [line for line in lines(text) if line.endswith('"')]
    times = [int(line.split()[0]) for line in printed]
    assert sorted(printed) == sorted(markers) and times == sorted(times)
