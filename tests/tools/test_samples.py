"""The samples run, and build from an installation as a user's tools would."""

import os
import re
from pathlib import Path

import pytest

import opencl
import stand_in
from harness import BUILD, run

WITHOUT_SANITIZER = ["env", "-u", "LD_PRELOAD"]


def sections(shown):
    return dict(re.findall(r"== (\S+)\n((?:[^=].*\n)*)", shown))


def test_on_opencl():
    shown = sections(
        run(
            BUILD / "samples/run", *opencl.command("alpha 7 finish"), env=opencl.environment()
        ).stdout
    )
    assert "clFinish(command_queue=0x" in shown["libcalls.so"]
    assert re.search(r"^7 kernels in .* 0 lost", shown["libwork.so"], re.M)
    assert re.fullmatch(r"  load: .*\n  solve: .*\nstep: .*\n", shown["markers"])
    assert re.fullmatch(r"The longest of 7 kernels took \d+ ns: alpha\n", shown["longest"])


def test_on_hip():
    program = stand_in.workload("hip_basic")
    result = stand_in.run(BUILD / "samples/run", program, env={"LINES_SHOWN": 10000})
    shown = sections(result.stdout)
    assert "kind=hipMemcpyDeviceToDevice) = 0" in shown["libcalls.so"]
    assert "    hsa_amd_memory_pool_allocate(" in shown["libcalls.so"]
    assert f" of {8 << 20} bytes" in shown["libwork.so"]
    assert f"1 x {result.dispatches[-1]['name']}.kd" in shown["libsdk_client.so"]
    launch = re.search(r"(\d+) hipLaunchKernel:", shown["libroctracer_client.so"])[1]
    assert f"\n{launch} KernelExecution: " in shown["libroctracer_client.so"]


def test_pkg_config_finds_each_library():
    folders = f"{BUILD}/lib/pkgconfig:{BUILD}/lib/gputap/rocm/lib/pkgconfig"
    Path("client.c").write_text(
        "#include <gputap/gputap.h>\n#include <gputap/read.h>\n#include <roctracer.h>\n"
        "int main(void) { return !gputap_now() + !!gputap_cursor_next(0) + "
        "(int)roctracer_version_major(); }"
    )
    libraries = ["gputap", "gputap-read", "roctracer64"]
    flags = run("pkg-config", "--cflags", "--libs", *libraries, env={"PKG_CONFIG_PATH": folders})
    lenient = "-Wl,--allow-shlib-undefined"  # for a sanitized build
    run(*WITHOUT_SANITIZER, "cc", "client.c", *flags.stdout.split(), lenient)
    run("./a.out", env={"LD_LIBRARY_PATH": folders.replace("/pkgconfig", "")}, status=4)


@pytest.mark.full
def test_an_installation_runs_them_and_builds_them():
    run("cmake", "--install", BUILD, "--prefix", Path("first").resolve())
    tree = Path("first").rename("moved here").resolve()
    assert " 0 lost" in sections(run(tree / "lib/gputap/samples/run").stdout)["libwork.so"]
    run("cmake", "-S", tree / "share/gputap/samples", "-B", "own", f"-DCMAKE_PREFIX_PATH={tree}")
    path = {"PATH": f"{tree}/bin:{os.environ['PATH']}"}
    built = run("cmake", "--build", "own", "--target", "run-samples", env=path)
    assert "The longest of" in built.stdout
