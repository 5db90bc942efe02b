"""Another user can neither read a recording nor control it."""

import os
import shutil
import tempfile

import emitting
from emitting import proceed, totals
from harness import BUILD, run

NOBODY = 65534


def check_as_nobody(recorder, session):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        other = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": folder}
        gputap = shutil.copy(BUILD / "bin/gputap", folder)
        emit = shutil.copy(emitting.EMIT, folder)
        for command in ("start", "stop", "status"):
            assert "another user" in run(gputap, command, recorder.pid, status=1, **other).stderr
        for path in [session, *session.iterdir()]:
            assert run("test", "-r", path, "-o", "-w", path, status=None, **other).returncode == 1
        joined = run(emit, "calls", 50, env={"GPUTAP_SESSION": session}, **other)
        assert "is not recorded" in joined.stderr


def test_another_user_can_neither_read_nor_control_nor_join():
    with emitting.recording("calls 5 say ready read calls 7 say done", umask=0) as recorder:
        recorder.stdout.readline()
        session = emitting.session_of(emitting.children(recorder.pid)["emit"])
        assert {path.lstat().st_uid for path in session.iterdir()} == {os.geteuid()}
        assert session.stat().st_mode & 0o77 == 0
        # Only root can act as someone else.
        if os.geteuid() == 0:
            check_as_nobody(recorder, session)
        proceed(recorder, "done")
        recorder.communicate()
    report = totals("run.gputap")
    assert (report["call_count"], len(report["processes"]), report["complete"]) == (12, 1, True)
