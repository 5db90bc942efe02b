import re

from harness import BUILD, GUEST, PROGRAMS, run

LIBC = re.compile(r"(libc|libdl|libpthread|librt|ld-linux.*|libasan|libubsan)\.so")


def test_guest_needs_only_libc_and_is_never_unloaded():
    dynamic = run("readelf", "--dynamic", GUEST).stdout
    needed = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
    assert needed
    assert [name for name in needed if not LIBC.match(name)] == []
    assert "NODELETE" in dynamic


def test_nothing_is_loaded_from_the_current_folder():
    files = [*BUILD.glob("bin/*"), *BUILD.glob("libexec/*"), *BUILD.glob("lib/**/*.so*")]
    paths = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", run("readelf", "--dynamic", *files).stdout)
    assert paths and all(part.startswith(("$", "/")) for path in paths for part in path.split(":"))


def test_libstdcxx_does_not_displace_the_demangler():
    result = run(
        PROGRAMS / "demangle", "_ZZ4mainENKUlvE_clEv", env={"LD_PRELOAD": "libstdc++.so.6"}
    )
    assert result.stdout == "main::'lambda'()::operator()() const\n"
