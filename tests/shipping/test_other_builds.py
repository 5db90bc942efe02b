"""Builds with Clang, for AArch64, and without the optional libraries, trace the same program."""

import json
from pathlib import Path

import pytest

from harness import CACHE, ROOT, run

pytestmark = pytest.mark.full
TARGETS = ["gputap", "gt_services", "tests-cuda_shared", "tests-cuda_cupti"]


def build(*options):
    options = [
        "-GNinja",
        "-DGT_TESTS=ON",
        "-DGT_TEST_FOLDERS=tests/cuda",
        "-DGT_WERROR=ON",
        *options,
    ]
    configured = run("cmake", "-S", ROOT, "-B", "build", *options)
    run("cmake", "--build", "build", "--target", *TARGETS, timeout=1500)
    return configured.stdout


def check_tracing(*emulator):
    gputap, mock = [*emulator, "build/bin/gputap"], Path("build/tests/cuda-mock").resolve()
    program = [*emulator, mock / "shared", "launch:40", "other:3", "copy", "sync"]
    flags = ["--trace", "all", "--kernel", "^quick"]
    run(*gputap, "record", *flags, "--", *program, env={"LD_LIBRARY_PATH": mock})
    report = json.loads(run(*gputap, "report", "--json").stdout)
    assert [(row["name"], row["calls"]) for row in report["kernels"]] == [("quick(long)", 40)]
    assert {row["name"]: row["calls"] for row in report["api"]}["cudaLaunchKernel"] == 43
    assert report["complete"]
    run(*gputap, "export", "-f", "json", "-o", "trace.json", "trace.gputap")
    assert "cudaMemcpyHostToDevice" in Path("trace.json").read_text()
    return gputap


def test_clang():
    build("-DCMAKE_C_COMPILER=clang")
    check_tracing()


def test_aarch64_without_the_optional_libraries():
    root = CACHE / "arm64"
    messages = build(
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc",
        f"-DCMAKE_FIND_ROOT_PATH={root}",
        *(f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("LIBRARY", "INCLUDE")),
        f"-DGT_DEMANGLER_ARCHIVE={next(root.glob('usr/lib/llvm-*/lib/libc++abi.a'))}",
        "-DGT_STATIC=ON",
    )
    gputap = check_tracing("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
    assert "building without the rocpd format" in messages
    refused = run(*gputap, "export", "-f", "rocpd", "-o", "a.db", "trace.gputap", status=None)
    assert refused.returncode and "sqlite" in refused.stderr.lower()
