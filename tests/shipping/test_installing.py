"""An installed tree and each package trace a program, away from the checkout."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import opencl
from harness import BUILD, CACHE, ROOT, run

VERSION = (ROOT / "VERSION").read_text().strip()
DIST = ROOT / "dist"
MARKED = "import gputap\nwith gputap.range('step'): pass"


def check_tracing(gputap, tree):
    command, env = opencl.command("alpha 7 finish"), opencl.environment()
    assert run(gputap, "--version").stdout == f"gputap {VERSION}\n"
    run(gputap, "record", "--kernel", "alp", "--", *command, env=env)
    assert json.loads(run(gputap, "report", "--json").stdout)["kernels"][0]["calls"] == 7
    adapter = tree / "lib/gputap/rocm/bin/rocprofv3"
    run(adapter, "--kernel-trace", "-f", "csv", "-d", "out", "-o", "a", "--", *command, env=env)
    assert Path("out/a_kernel_trace.csv").read_text().count('"alpha"') == 7
    assert "LLVM" in (tree / "share/doc/gputap/notices/libc++abi.txt").read_text()


def check_python(gputap, python, env=None):
    run(gputap, "record", "--", python, "-c", MARKED, env=env)
    script = "import gputap; print(*gputap.load('trace.gputap').ranges['name'])"
    assert run(python, "-c", script, env=env).stdout == "step\n"


def test_a_tree_that_was_moved_to_a_path_with_spaces():
    run("env", "-u", "LD_PRELOAD", "cmake", "--install", BUILD, "--prefix", Path("first").resolve())
    tree = Path("first").rename("moved here").resolve()
    for file in (file for file in tree.rglob("*") if file.is_file()):
        if file.read_bytes().startswith(b"\x7fELF"):
            paths = re.findall(r"(?:RUNPATH|RPATH).*\[(.*)\]", run("readelf", "-d", file).stdout)
            assert all(part.startswith("$ORIGIN") for path in paths for part in path.split(":"))
    check_tracing(tree / "bin/gputap", tree)
    env = {"PYTHONPATH": tree / "lib/gputap/python", "LD_PRELOAD": "libstdc++.so.6"}
    check_python(tree / "bin/gputap", sys.executable, env)


def unpacked_tarball():
    (tarball,) = DIST.glob(f"gputap-{VERSION}-*.tar.gz")
    Path("root").mkdir()
    run("tar", "xf", tarball, "--strip-components", 1, "-C", "root")
    return Path("root").resolve()


@pytest.mark.full
def test_the_tarball():
    tree = unpacked_tarball()
    check_tracing(tree / "bin/gputap", tree)


@pytest.mark.full
def test_the_tarball_in_a_root_with_nothing_but_glibc_2_28():
    root, compiler = unpacked_tarball(), next(CACHE.glob("gcc-8/bin/*-gcc"))
    (sysroot,) = CACHE.glob("gcc-8/*/sysroot")
    shutil.copytree(
        sysroot / "lib64",
        root / "lib64",
        symlinks=True,
        ignore=lambda _, names: [
            name for name in names if not re.match(r"(ld|lib(c|m|dl|pthread|rt))[.-].*so", name)
        ],
    )
    assert (root / "lib64/libc-2.28.so").exists()
    rocm = root / "lib/gputap/rocm"
    Path("marks.c").write_text(
        '#include <roctracer/roctx.h>\nint main() { roctxRangePush("a"); return roctxRangePop(); }'
    )
    run(
        compiler,
        "marks.c",
        "-o",
        root / "marks",
        f"-I{rocm}/include",
        f"-L{rocm}/lib",
        "-lroctx64",
        "-Wl,-rpath,/lib/gputap/rocm/lib",
    )
    script = """cd root; mkdir dev proc tmp; mount --rbind /dev dev; mount --rbind /proc proc
        chroot . /bin/gputap record /marks && chroot . /bin/gputap report --json"""
    shown = run("unshare", "--map-root-user", "--mount", "sh", "-c", script).stdout
    assert [row["name"] for row in json.loads(shown)["ranges"]] == ["a"]


@pytest.mark.full
@pytest.mark.parametrize("kind", ["deb", "rpm"])
def test_system_packages(kind):
    packages = sorted(DIST.glob(f"gputap*{VERSION}*.{kind}"))
    root = Path("root").resolve()
    root.mkdir()
    assert len(packages) == 3
    if kind == "deb":
        for package in packages:
            run("dpkg", "--extract", package, root)
    else:
        run("unshare", "--map-root-user", "rpm", "--install", "--nodeps", "--root", root, *packages)
        assert "libroc" not in run("rpm", "-qp", "--provides", "--requires", *packages).stdout
    check_tracing(root / "usr/bin/gputap", root / "usr")
    for file in ("include/gputap/gputap.h", "share/gputap/samples/heat.c", "lib/libgputap.so"):
        assert (root / "usr" / file).exists()
    shadowing = [
        path for path in root.rglob("*roc[pt]*") if "gputap" not in str(path.relative_to(root))
    ]
    assert shadowing == []


@pytest.mark.full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip(source):
    run("/usr/bin/python3", "-m", "venv", "--system-site-packages", "venv")
    venv = Path("venv").resolve()
    what = f"git+file://{ROOT}" if source == "git" else next(DIST.glob(f"gputap-{VERSION}-*.whl"))
    run(venv / "bin/pip", "install", what, timeout=1200)
    check_tracing(venv / "bin/gputap", next(venv.glob("lib/*/site-packages/gputap/tree")))
    check_python(venv / "bin/gputap", venv / "bin/python")
    ignored = ["grep", "SigIgn", "/proc/self/status"]
    assert run(venv / "bin/gputap", "record", *ignored).stdout == run(*ignored).stdout
