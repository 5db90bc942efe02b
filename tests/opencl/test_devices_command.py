"""gputap devices shows what traces show."""

import json
import os

import pytest

import opencl
import stand_in
from harness import GUEST, PROGRAMS, events, gputap, record, report, run

NO_GPUS = {"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": ""}


def devices(runtime, env):
    listed = json.loads(gputap("devices", "--json", env=env).stdout)["devices"]
    return [device for device in listed if device["runtime"] == runtime]


def test_opencl_devices_are_those_of_a_trace():
    listed = devices("OpenCL", opencl.environment(opencl.TWO_DEVICES))
    assert [(d["platform"], d["index"]) for d in listed] == [
        ("Portable Computing Language", 0),
        ("Portable Computing Language", 1),
    ]
    trace = opencl.record("device 1 alpha 1 finish", env=opencl.TWO_DEVICES).trace
    (used,) = (device for device in report(trace)["devices"] if device["busy_ns"])
    assert used["id"].endswith(listed[1]["id"]) and used["name"] == listed[1]["name"]


def test_the_table_has_a_line_for_each_device_and_nothing_stays_behind():
    env = opencl.environment({**opencl.TWO_DEVICES, **NO_GPUS, "TMPDIR": os.getcwd()})
    shown = gputap("devices", env=env)
    assert [line.split()[:2] for line in shown.stdout.splitlines()] == [
        ["Runtime", "Index"],
        ["OpenCL", "0"],
        ["OpenCL", "1"],
    ]
    assert (shown.stderr, os.listdir()) == ("", [])


def test_no_devices():
    env = {**NO_GPUS, "OCL_ICD_VENDORS": os.getcwd()}
    assert gputap("devices", env=env).stdout.startswith("No devices were found")
    assert json.loads(gputap("devices", "--json", env=env).stdout) == {"devices": []}


def test_amd_devices_have_the_index_that_a_program_uses():
    env = stand_in.driver("driver.log", gpus=3)
    every = devices("AMD", env)
    assert [device["index"] for device in every] == [0, 1, 2]
    assert len({device["id"] for device in every}) == 3
    for mask in ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"):
        (masked,) = devices("AMD", {**env, mask: "2"})
        assert (masked["index"], masked["id"]) == (0, every[2]["id"])


@pytest.mark.parametrize(
    ("vendor", "identity"),
    [("0x10de", "GPU-30313233-3435-3637-3839-3a3b3c3d3e3f"), ("0x1002", "0001:c1:02.3")],
)
def test_a_gpu_has_the_identity_that_it_has_in_cuda_and_hip(vendor, identity):
    below = [f"LAYER_GPU={vendor}", f"OPENCL_LAYERS={PROGRAMS}/libopencl_layer.so:{GUEST}"]
    trace = record("env", *below, *opencl.command("fill 1 finish"), env=opencl.environment()).trace
    assert [device["identity"] for device in events(trace, "device")] == [identity]


@pytest.mark.gpu("nvidia")
def test_cuda_devices_are_those_of_nvidia_smi():
    lines = run("nvidia-smi", "--query-gpu=uuid,name", "--format=csv,noheader").stdout.splitlines()
    assert sorted(f"{d['id']}, {d['product']}" for d in devices("CUDA", {})) == sorted(lines)
