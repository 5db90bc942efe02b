"""A quick, seeded run of the fuzz targets. `make fuzz` runs them under libFuzzer."""

from harness import PROGRAMS, ROOT, run


def test_the_reader_survives_edited_traces():
    trace = ROOT / "tests/traces/format-1.gputap"
    assert run(PROGRAMS / "fuzz_trace", 3000, env={"FUZZ_TRACE": trace}).stdout == "3000 runs\n"


def test_the_collector_survives_edited_rings():
    assert run(PROGRAMS / "fuzz_ring", 3000).stdout == "3000 runs\n"
