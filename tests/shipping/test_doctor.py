"""gputap doctor names what a host has, and its remedies work."""

import json
import re
import shutil
from pathlib import Path

import pytest

import opencl
import stand_in
from harness import CACHE, GPUTAP, PROGRAMS, gputap, run

MOCK = PROGRAMS / "cuda-mock"


def findings(result, topic):
    return [check for check in json.loads(result.stdout)["checks"] if check["topic"] == topic]


def doctor(topic, env=None, status=0):
    return findings(gputap("doctor", "--json", env=env, status=status), topic)


def test_opencl_with_and_without_a_driver():
    (found,) = doctor("OpenCL", opencl.environment(opencl.TWO_DEVICES))
    assert (found["state"], found["remedy"]) == ("works", None)
    assert Path(re.match(r"2 devices .* (\S+)\.$", found["found"])[1]).is_file()
    (found,) = doctor("OpenCL", {"OCL_ICD_VENDORS": Path.cwd()})
    assert found["state"] == "absent" and "pocl-opencl-icd" in found["remedy"]


@pytest.mark.parametrize("rocm", [stand_in.OLD, stand_in.NEW])
def test_amd_with_its_version_and_a_mask(rocm):
    env = {**stand_in.driver(gpus=2), "LD_LIBRARY_PATH": CACHE / stand_in.folder(rocm) / "lib"}
    found = doctor("AMD", env)[0]
    assert found["state"] == "works"
    assert found["found"].startswith(f"2 GPUs can be traced. HIP {rocm[:3]} is ")
    found = doctor("AMD", {**env, "ROCR_VISIBLE_DEVICES": "7"}, status=1)[0]
    assert found["state"] == "broken" and "unset ROCR_VISIBLE_DEVICES" in found["remedy"]


def test_cuda_without_cupti_and_with_the_remedy():
    shutil.copy(MOCK / "libcuda.so.1", ".")
    env = {"LD_LIBRARY_PATH": Path.cwd(), "GPUTAP_CUPTI": "/nowhere"}
    found = doctor("NVIDIA", env)[0]
    assert found["state"] == "limited" and "GPUTAP_CUPTI" in found["remedy"]
    (cupti,) = MOCK.glob("libcupti.so.1?")
    found = doctor("NVIDIA", {**env, "GPUTAP_CUPTI": cupti})[0]
    assert found["state"] == "works" and str(cupti.resolve()) in found["found"]


@pytest.mark.gpu("nvidia")
def test_a_real_nvidia_gpu():
    version = re.search(r"CUDA Version: (\S+)", run("nvidia-smi").stdout)[1]
    found = doctor("NVIDIA")[0]
    assert found["state"] == "works" and f"for CUDA {version}," in found["found"]


def test_a_rival_is_named_as_text():
    env = {"CUDA_INJECTION64_PATH": "/opt/\x1b[31mnsys.so"}
    (found,) = doctor("Other tools", env, status=1)
    assert found["state"] == "broken" and "unset CUDA_INJECTION64_PATH" in found["remedy"]
    shown = gputap("doctor", env=env, status=1).stdout
    assert "nsys.so" in shown and "\x1b" not in shown


def test_small_shared_memory():
    script = 'mount -t tmpfs -o size=4m none /dev/shm && exec "$0" doctor --json'
    result = run("unshare", "--map-root-user", "--mount", "sh", "-c", script, GPUTAP)
    (found,) = findings(result, "Shared memory")
    assert found["state"] == "limited" and "4.00 MiB" in found["found"]


def test_a_program_without_its_libraries():
    Path("bin").mkdir()
    result = run(shutil.copy(GPUTAP, "bin"), "doctor", "--json", status=1)
    assert findings(result, "gputap")[0]["state"] == "broken"
    assert "libgputap.so" in result.stderr
