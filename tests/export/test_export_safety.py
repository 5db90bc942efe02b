"""Bad requests, failures and interruptions: a clear message, and nothing lost or left behind."""

import os
import pty
import resource
import signal
import stat
import time
from pathlib import Path

import pytest
from consumers import READERS, export, strict_json, table
from scenes import START, Scene, bulk_trace, busy_scene, small_scene

from harness import GPUTAP, gputap, started

each_format = pytest.mark.parametrize("form", READERS)


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def refused(*arguments, status=1, **options):
    before = everything()
    result = gputap("export", *arguments, status=status, **options)
    assert everything() == before
    assert result.stderr.startswith("gputap: ") and not result.stdout
    return result.stderr


def wait_for_staging():
    deadline = time.monotonic() + 60
    while not any(Path().rglob(".gputap-export*/*")):
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_bad_options():
    trace = small_scene().save()
    for flags, cause in [
        ("-o x", "-f"),
        ("-f xml -o x", "unknown format 'xml': use perfetto"),
        ("-f csv", "-o"),
        ("-f csv -o -", "folder"),
        ("-f csv -o x --from soon", "--from"),
        ("-f csv -o x --from 2s --to 1s", "later than"),
        ("-f csv -o x --to 0s", "later than"),
        ("-f csv -o x --kernel-names short", "mangled"),
        *((f"-f csv -o x --ranks={ranks}", "0,8-15") for ranks in ["", "a", "1,", "3-1", "1-"]),
    ]:
        assert cause in refused(*flags.split(), trace, status=2), flags
    assert ".gputap" in refused("-f", "csv", "-o", "x")
    assert "matches no process" in refused("-f", "csv", "-o", "x", "--ranks", "7", trace)


def test_bad_traces_and_places():
    trace = small_scene().save()
    Path("text").write_text("no trace, but long enough to be the header of one")
    Path("folder").mkdir()
    assert "missing" in refused("-f", "json", "-o", "new/x", "missing")
    assert "text" in refused("-f", "json", "-o", "new/x", "text")
    assert "is a folder" in refused("-f", "json", "-o", "folder", trace)
    assert "file name" in refused("-f", "json", "-o", "new/", trace)
    assert "Not a directory" in refused("-f", "csv", "-o", "text", trace)
    assert "Not a directory" in refused("-f", "rocpd", "-o", "text/a/b", trace)
    assert "regular file" in refused("-f", "rocpd", "-o", "-", trace)
    assert "No space left" in refused("-f", "json", "-o", "/dev/full", trace)


def test_a_trace_is_never_replaced():
    Path("run").mkdir()
    trace = small_scene().save().rename("run/0.gputap")
    Path("link").symlink_to(trace)
    for name in ("hard", "run/gputap_kernel_trace.csv", "a.def"):
        os.link(trace, name)
    for form in ("json", "rocpd", "perfetto", "chrome", "summary"):
        for path in (trace, "link", "hard", "run/../run/0.gputap"):
            assert "is a trace" in refused("-f", form, "-o", path, trace)
    assert "is a trace" in refused("-f", "csv", "-o", "run", trace)
    assert "is a trace" in refused("-f", "otf2", "-o", "a.otf2", trace)
    assert "no OTF2 archive" in refused("-f", "otf2", "-o", "run.otf2", trace)


@each_format
def test_a_failed_write_keeps_the_earlier_export(form):
    export(form, small_scene().save())
    trace = busy_scene(seed=4, processes=2, steps=1000).save()
    for limit in (0, 300, 5000):

        def restrict(limit=limit):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        for path in (f"out.{form}", "new/folder/out"):
            message = refused("-f", form, "-o", path, trace, preexec_fn=restrict)
            assert path in message and "too large" in message.lower()


@each_format
def test_an_interrupted_export_leaves_nothing(form):
    export(form, small_scene().save())
    trace = bulk_trace(3_000_000)
    before = everything()
    for number in (signal.SIGINT, signal.SIGTERM):
        with started(GPUTAP, "export", "-f", form, "-o", f"out.{form}", trace) as process:
            wait_for_staging()
            process.send_signal(number)
            assert process.wait(60) == -number
        assert everything() == before


def test_the_next_export_clears_up_after_a_killed_one():
    with started(GPUTAP, "export", "-f", "rocpd", "-o", "db", bulk_trace(3_000_000)) as process:
        wait_for_staging()
        process.send_signal(signal.SIGSTOP)
        (hidden,) = Path().glob(".gputap-export*")
        os.utime(hidden, (0, 0))
        export("json", small_scene().save())
        assert hidden.exists()
        process.kill()
    assert not Path("db").exists()
    export("json", small_scene().save())
    assert not hidden.exists()


@each_format
def test_a_second_export_replaces_the_first_whole(form):
    export(form, small_scene().save())
    scene = Scene()
    scene.process().kernel("only", START, START + 1)
    assert READERS[form](export(form, scene.save())) == scene.slices()
    assert not list(Path().rglob(".*"))


def test_links_modes_and_pipes_are_respected():
    trace = small_scene().save()
    Path("private").touch(0o600)
    Path("link").symlink_to("private")
    export("json", trace, output="link")
    assert Path("link").is_symlink() and stat.S_IMODE(Path("private").stat().st_mode) == 0o600
    assert strict_json(Path("private"))
    assert gputap("export", "-f", "json", "-o", "-", trace).stdout == Path("private").read_text()
    os.mkfifo("pipe")
    with started(GPUTAP, "export", "-f", "json", "-o", "pipe", trace) as process:
        assert Path("pipe").read_text() == Path("private").read_text()
        assert process.wait(60) == 0 and Path("pipe").is_fifo()


def test_each_process_has_its_own_csv_files():
    scene = Scene()
    for step, options in enumerate([{"rank": 3}, {"host": "../n"}, {"host": "../n"}]):
        scene.process(**options).kernel(f"k{step}", START, START + 1)
    out = export("csv", scene.save())
    for step, prefix in enumerate(["rank3_100", "..-n_100", "..-n_100.2"]):
        assert [row["Kernel_Name"] for row in table(out, f"{prefix}_kernel_trace")] == [f"k{step}"]


@each_format
def test_an_empty_window_says_so_and_is_valid(form):
    path = Path(f"out.{form}")
    result = gputap("export", "-f", form, "-o", path, "--from", "1h", small_scene().save())
    assert "no event lies in that window" in result.stderr
    assert READERS[form](path) == []


def test_progress_shows_on_a_terminal_alone():
    trace = bulk_trace(3_000_000)
    terminal, other_end = pty.openpty()
    with started(GPUTAP, "export", "-f", "rocpd", "-o", "db", trace, stderr=other_end) as process:
        os.close(other_end)
        wait_for_staging()
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.6)
        process.send_signal(signal.SIGCONT)
        assert b"exporting, " in os.read(terminal, 1000)
        process.terminate()
    assert gputap("export", "-f", "json", "-o", "/dev/null", trace).stderr == ""
