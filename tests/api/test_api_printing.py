"""The stored form of arguments. Traces hold it, so these pairs must print the same for ever."""

import struct
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, run

NUMBERS = "\nint: signed 4\nu8: unsigned 1\nchar: char 1\nfloat: float 4\nstatus: enum 4; OK=0"


def printed(description, data):
    return run(PROGRAMS / "api_print", description, data.hex()).stdout.splitlines()


def test_numbers_names_and_results():
    description = (
        "int return; int n; mode m; mode other; int f :as=bits; int none :as=bits; float x"
        f"{NUMBERS}\nmode: enum 4; UP=1 DOWN=-1\nbits: flags 8; A=1 B=4"
    )
    assert printed(description, struct.pack("<5qf4xq", -7, -1, 9, 13, 0, 1.5, 3)) == [
        "int n = -7",
        "mode m = DOWN",
        "mode other = 9",
        "int f = A|B|0x8",
        "int none = 0",
        "float x = 1.5",
        "int return = 3",
    ]


def test_pointees_arrays_and_bit_fields():
    description = (
        "status return :status; const char* s; int* a :count=n; int n; box* b; void* p"
        f"{NUMBERS}\nbox: struct 4; u8[2] pair :at=0; u8 low :at=2 :shift=0 :bits=3; "
        "int high :at=2 :shift=3 :bits=4; char[1] raw :at=3 :binary"
    )
    data = struct.pack("<5Q", 0x10, 0x20, 30, 0x40, 0x50)
    data += struct.pack("<2H4s", 0, 3, b'a\n"') + struct.pack("<2H2i", 8, 0x8008, 1, -2)
    data += struct.pack("<2H4B", 24, 4, 1, 2, 0b1111101, 0xAB)
    assert printed(description, data) == [
        r'const char* s = "a\x0a\""',
        "int* a = 0x20 -> [1, -2]...",
        "int n = 30",
        "box* b = 0x40 -> {pair=[1, 2], low=5, high=-1, raw=ab}",
        "void* p = 0x50",
    ]
    assert printed(description, data[:12])[1:3] == ["int* a = ?", "int n = ?"]


def test_a_type_that_contains_itself_is_given_up_on():
    fields = "; loop f :at=0" * 50
    lines = printed(f"status return :status; loop x{NUMBERS}\nloop: union 8{fields}", bytes(8))
    assert lines == ["loop x = ?"]


@pytest.mark.parametrize("seed", [1, 2])
def test_damaged_descriptions_and_random_bytes(seed):
    assert int(run(PROGRAMS / "api_print", seed).stdout) > 100_000


def test_generated_rows_for_types_in_unions_and_types_named_like_them():
    Path("include").mkdir()
    Path("include/nccl.h").write_text("""
        typedef enum { ncclSuccess } ncclResult_t;
        typedef struct { int a, b; } reunion_t;
        enum union_kind { FIRST, SECOND };
        typedef union { struct inner { short x, y; } in;
                        enum { OFF, ON } mode; struct { int z; }; } u;
        extern "C" ncclResult_t ncclTry(reunion_t r, union_kind k, u value);
    """)
    run("python3", "-m", "api.generator", "nccl", ".", "-o", "rows", env={"PYTHONPATH": ROOT})
    _, function, *types = (row.split('"') for row in Path("rows").read_text().splitlines())
    description = "\n".join([function[3], *(f"{row[1]}: {row[3]}" for row in types)])
    assert printed(description, struct.pack("<2i2q", 3, 4, 1, 1)) == [
        "reunion_t r = {a=3, b=4}",
        "union_kind k = SECOND",
        "u value = {in={x=1, y=0}, mode=ON, _2={z=1}}",
    ]
