"""record --sample: AMD's files in sysfs, a mock NVML, and a real NVIDIA GPU."""

import json
import struct
import sys
import time
from pathlib import Path

import pytest

import stand_in
from harness import GPUTAP, PROGRAMS, ROOT, events, gputap, record, report, run, started

sys.path.append(str(ROOT / "tests/export"))
from consumers import export, trace_processor

GPU = Path("pci/0000:10:00.0")
ABSENT = 2**64 - 1
FAST = ["--sample-interval", "2ms"]
NVML = {"LD_LIBRARY_PATH": PROGRAMS / "nvml"}
# The size, and the offsets of the firmware's time, PCIe, and xGMI's reads and writes.
TABLES = {
    4: (288, 232, 72, 104, 168),
    5: (360, 304, 136, 176, 240),
    6: (1664, 256, 88, 128, 192),
    7: (2208, 288, 96, 136, 200),
    8: (3872, 288, 96, 136, 200),
}


def put(name, content):
    (GPU / name).parent.mkdir(parents=True, exist_ok=True)
    Path("next").write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
    Path("next").rename(GPU / name)


def table(revision, stamp, read, written):
    links = [struct.pack("8Q", ABSENT, total, *[ABSENT] * 6) for total in (read, written)]
    if revision == 9:
        fields = [(3, 2, 1, b"\1\0"), (23, 6, 1, struct.pack("Q", stamp)), (29, 6, 8, links[0])]
        fields += [(30, 6, 8, links[1]), (32, 6, 1, struct.pack("Q", stamp))]
        body = b"".join(struct.pack("Q", t << 20 | i << 10 | n) + v for i, t, n, v in fields)
        return struct.pack("HBBi", 8 + len(body), 1, 9, len(fields)) + body
    size, *offsets = TABLES.get(revision, TABLES[8])
    data = bytearray(struct.pack("HBB", size, 1, revision).ljust(size, b"\xff"))
    for offset, value in zip(offsets, [struct.pack("Q", stamp)] * 2 + links):
        data[offset : offset + len(value)] = value
    return bytes(data)


def means(trace):
    return {row["name"]: row["mean"] for row in report(trace)["readings"]}


def readings(trace, name):
    rows = [row for row in events(trace, "reading") if row["counter"] == name]
    return [
        (row["begin"], row["end"], *struct.unpack("d", struct.pack("Q", row["value"])))
        for row in rows
    ]


def moved(trace, name):
    return [round(rate * (end - begin) / 1e9 / 1024) for begin, end, rate in readings(trace, name)]


def sample_while(names, env, steps):
    """Records until the steps, which get a function that waits for the trace, are done."""

    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not (Path("t").exists() and Path("t").stat().st_size and condition()):
            assert time.monotonic() < deadline
            gputap("status", recorder.pid, status=None)

    with started(GPUTAP, "record", "-o", "t", "--sample", names, *FAST, "cat", env=env) as recorder:
        steps(wait_for)
        stderr = recorder.communicate("", 60)[1]
    assert recorder.returncode == 0, stderr
    return stderr


def test_amd_levels_come_from_sysfs_and_reach_perfetto():
    monitor = {"power1_average": 312500000, "freq1_input": 1700000000, "freq2_input": 1600000000}
    for name, value in {**monitor, "temp1_input": 40000, "temp2_input": 61000}.items():
        put(f"hwmon/hwmon7/{name}", value)
    put("mem_info_vram_used", 5 << 32)
    put("gpu_busy_percent", 0)
    put("pcie_bw", "1000 30 256")
    expected = {"power": 312.5, "shader_clock": 1700, "memory_clock": 1600, "temperature": 61}
    expected |= {"memory_used": 5 << 32, "gpu_busy": 0, "pcie_received": 256000, "pcie_sent": 7680}

    def steps(wait_for):
        wait_for(lambda: len({row["counter"] for row in events("t", "reading")}) == len(expected))

    stderr = sample_while("ALL", stand_in.driver(pci="pci"), steps)
    assert "not measured on 0000:10:00.0: links." in stderr and "used no GPU" not in stderr
    assert means("t") == pytest.approx(expected)
    assert "312.5" in gputap("report", "t").stdout
    query = """SELECT ts, value FROM counter JOIN counter_track t ON track_id = t.id
               WHERE name = '0000:10:00.0 power (W)' ORDER BY ts"""
    (drawn,) = trace_processor(export("perfetto", "t"), query)
    assert drawn == [(end, 312.5) for _, end, _ in readings("t", "power")]
    rows = json.loads(export("chrome", "t").read_text())["traceEvents"]
    assert [row["args"]["value"] for row in rows if "power" in row["name"]] == [312.5] * len(drawn)


def test_xgmi_traffic_in_each_revision_of_the_table():
    # A reset, a short file and an unknown revision yield nothing.
    tables = [
        table(revision, revision, 1000 * revision**2, 500 * revision) for revision in range(4, 10)
    ]
    tables += [table(8, 10, 0, 0), table(8, 11, 2000, 3000)]

    def steps(wait_for):
        for count, content in enumerate(tables, 1):
            put("gpu_metrics", content)
            wait_for(lambda count=count: len(readings("t", "pcie_bandwidth")) == count)
        for content in (table(10, 12, 9000, 9000), table(8, 13, 9000, 9000)[:90]):
            put("gpu_metrics", content)
            time.sleep(0.02)

    sample_while("xgmi,pcie", stand_in.driver(pci="pci"), steps)
    assert set(means("t")) == {"pcie_bandwidth", "xgmi_read[1]", "xgmi_written[1]"}
    assert [value for _, _, value in readings("t", "pcie_bandwidth")] == list(range(4, 12))
    kibibytes = [9000, 11000, 13000, 15000, 17000, 2000]
    assert moved("t", "xgmi_read[1]") == pytest.approx(kibibytes, rel=0.05)
    ratios = [w / r for r, w in zip(moved("t", "xgmi_read[1]"), moved("t", "xgmi_written[1]"))]
    assert ratios == pytest.approx([500 / k for k in kibibytes[:-1]] + [1.5], rel=0.01)


def test_nvml_is_read_and_its_refusals_are_told():
    def steps(wait_for):
        wait_for(lambda: len({row["counter"] for row in events("t", "reading")}) == 7)

    stderr = sample_while("power,clocks,temperature,pcie,nvlink", NVML, steps)
    assert "not measured on GPU-mock: temperature." in stderr
    found = means("t")
    assert found.pop("nvlink_received[2]") == pytest.approx(
        3 * found.pop("nvlink_sent[2]"), rel=0.5
    )
    expected = {"power": 71.5, "shader_clock": 1000, "memory_clock": 2000}
    assert found == pytest.approx({**expected, "pcie_received": 5120, "pcie_sent": 7168})
    assert sorted(moved("t", "nvlink_received[2]"))[len(moved("t", "nvlink_sent[2]")) // 2] == 3
    denied = record("true", flags=["--sample", "power"], env={**NVML, "MOCK_DENIED": 1})
    assert "NVML says: Insufficient Permissions" in denied.stderr


def test_sampling_needs_no_program():
    flags = ["-o", "t", "--sample", "power", *FAST]
    gputap("record", *flags, "--duration", "1s", env=NVML)
    assert report("t")["complete"] and means("t") == {"power": 71.5}
    assert "is none of power" in gputap("record", "--sample", "volts", status=2).stderr
    assert "needs --sample" in record("true", flags=FAST, status=2).stderr


@pytest.mark.gpu("nvidia")
def test_readings_agree_with_nvidia_smi():
    fields = "uuid,power.draw,clocks.max.sm,clocks.mem,temperature.gpu,memory.used"
    shown = run("nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits").stdout
    uuid, *numbers = shown.splitlines()[0].split(", ")
    power, fastest, memory_clock, temperature, used = map(float, numbers)
    flags = ["--sample", "all", "--sample-interval", "10ms"]
    result = record(PROGRAMS / "cuda-gpu/static", "launch:10", "sync", "rest:1500", flags=flags)
    print(result.stderr, gputap("report", result.trace).stdout)
    whole = report(result.trace)
    found = {row["name"]: row for row in whole["readings"] if row["device"] == uuid}
    assert whole["complete"] and uuid in {row["identity"] for row in events(result.trace, "device")}
    assert found["power"]["measured"] > 10 and power / 3 < found["power"]["mean"] < power * 3
    assert 100 < found["shader_clock"]["max"] <= fastest
    assert found["memory_clock"]["max"] >= memory_clock
    assert abs(found["temperature"]["mean"] - temperature) < 10
    assert found["memory_used"]["max"] > (used + 100) * 2**20
    assert found["pcie_received"]["measured"] and found["pcie_sent"]["measured"]
