"""The tables, as the product reads them, against the headers and libraries of real releases."""

import re
from collections import Counter
from pathlib import Path

import pytest

import stand_in
from api.generator.model import Member, Release, Type, same_layout
from api.generator.vendors import READERS, hip_symbols
from harness import CACHE, GUEST, PROGRAMS, run

APIS = "HIP HIP_COMPILER HSA_CORE HSA_AMD HSA_IMAGE HSA_FINALIZER CUDA_RUNTIME CUDA_DRIVER OPENCL"
SYSTEM = Path("/usr")
RELEASES = [
    ("hip", SYSTEM),
    ("hsa", SYSTEM),
    ("hsa", CACHE / "rocm-6.3.3"),
    *(pytest.param("hsa", CACHE / f"rocm-{v}", marks=pytest.mark.full) for v in ("6.0.2", "6.1.0")),
    *((f"cuda_{api}", CACHE / f"cuda-{n}") for api in ("runtime", "driver") for n in (12, 13)),
    ("opencl", SYSTEM),
]
MEMBER = re.compile(r"(?:const )?(.+?)(\**)(?:\[(\d+)\])? (\w+)((?: :\S+)*)")


def parse_members(text):
    members = []
    for part in filter(None, text.split("; ")):
        base, stars, length, name, notes = MEMBER.fullmatch(part).groups()
        notes = dict(re.findall(r":(\w+)=?(\S*)", notes))
        members.append(Member(base, name, False, len(stars), int(length or 0), notes))
    return members


def parse(text):
    signature, *lines = text.split("\n")
    release = Release(0)
    for line in lines:
        name, kind, size, body = re.fullmatch(r"(.+?): (\w+) (\d+)(?:; )?(.*)", line).groups()
        release.types[name] = described = Type(kind, int(size))
        if kind in ("struct", "union"):
            described.members = parse_members(body)
        else:
            described.values = {key: int(value) for key, value in re.findall(r"(\w+)=(\S+)", body)}
    return release, parse_members(signature)


def known_functions(api, major, length):
    listing = run(PROGRAMS / "api_tables", APIS.split().index(api) + 1, major, length).stdout
    words = listing.split("\0")
    return {name: (int(at), text) for name, at, text in zip(words[::3], words[1::3], words[2::3])}


def faults(release, name, function, position, text):
    if function.position not in (-1, position):
        yield f"{name} is at {function.position}, not {position}"
    ours, members = parse(text)
    if function.members and len(members) != len(function.members):
        yield f"{name} takes {len(function.members) - 1} parameters"
    for real, member in zip(function.members, members):
        if real.base != "void" and not same_layout(release, real, ours, member):
            yield f"{name} has {real}, which {member} does not describe"


@pytest.mark.parametrize("table, prefix", RELEASES, ids=lambda value: Path(value).name)
def test_functions_positions_and_layouts_match_the_headers(table, prefix):
    release = READERS[table](prefix)
    assert len(release.functions) > 100
    found = []
    for api, length in Counter(function.api for function in release.functions.values()).items():
        known = known_functions(api, release.major, length)
        assert "" not in known
        for name, function in release.functions.items():
            if function.api == api and function.members:
                found += faults(release, name, function, *known[name]) if name in known else [name]
    assert not found


@stand_in.each_rocm
def test_every_hip_function_is_interposed_under_its_version(rocm):
    exported = hip_symbols(SYSTEM if rocm == stand_in.OLD else CACHE / f"rocm-{rocm}")
    ours = set(run("nm", "-D", "--defined-only", GUEST).stdout.split())
    missed = {name for name, version in exported.items() if f"{name}@{version}" not in ours}
    # These serve other tools, or are C++ helpers that end in a function that we do see.
    other = r"hiprtc|amd_dbgapi|hip(?!Stream)\w+Callback$|hipGetCmdName|__hipGetPCH|__gnu|_ZN"
    assert len(exported) > 300
    assert not {name for name in missed if not re.match(other, name)}


@pytest.mark.parametrize("rocm", ["6.3.3", pytest.param("6.1.0", marks=pytest.mark.full)])
def test_hip_functions_are_where_the_library_looks_for_them(rocm):
    library = stand_in.hip_library(rocm)
    # A sanitizer's runtime would otherwise bring in a C++ library that is too old for HIP.
    env = {"LD_LIBRARY_PATH": library.parent}
    lines = run(PROGRAMS / "api_hip_positions", library, env=env).stdout.splitlines()
    assert len(lines) > 400
    # That symbol is the function of ROCm 5, and stays interposed.
    assert {line for line in lines if not line.endswith(" 1")} <= {"hipChooseDevice 0"}
