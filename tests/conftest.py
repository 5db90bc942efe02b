"""Joins pytest to ctest, and skips the GPU tests where there is no GPU."""

import os
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

SKIPPED = 77
CASE_TIMEOUT_S = 300
FULL_CASE_TIMEOUT_S = 3600
DEVICE_FILES = {"nvidia": "/dev/nvidiactl", "amd": "/dev/kfd"}

no_gpu = []


def pytest_addoption(parser):
    parser.addoption("--ctest-file", help="write one ctest entry for each case to this file")


def ctest_entry(item, root):
    """The entry is named AREA.FILE.CASE, and is labelled with its area and its markers."""
    area = item.path.parent.name
    name = f"{area}.{item.path.stem}.{item.name}".replace(".test_", ".")
    labels = [area, *(mark for mark in ("gpu", "full") if item.get_closest_marker(mark))]
    timeout = FULL_CASE_TIMEOUT_S if "full" in labels else CASE_TIMEOUT_S
    skip = f"SKIP_RETURN_CODE {SKIPPED}" if "gpu" in labels else ""
    return (
        f'add_test([==[{name}]==] "{sys.executable}" -m pytest -q [==[{item.nodeid}]==])\n'
        f'set_tests_properties([==[{name}]==] PROPERTIES WORKING_DIRECTORY "{root}" '
        f'LABELS "{";".join(labels)}" TIMEOUT {timeout} {skip})\n'
    )


def pytest_collection_finish(session):
    if path := session.config.getoption("--ctest-file"):
        root = session.config.rootpath
        Path(path).write_text("".join(ctest_entry(item, root) for item in session.items))


def pytest_runtest_setup(item):
    if marker := item.get_closest_marker("gpu"):
        vendors = marker.args or DEVICE_FILES
        if not any(os.path.exists(DEVICE_FILES[vendor]) for vendor in vendors):
            no_gpu.append(item)
            pytest.skip(f"needs a GPU: {' or '.join(vendors)}")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """A test that skips itself for a missing package would hide that it never runs."""
    report = (yield).get_result()
    if report.skipped and not item.get_closest_marker("gpu"):
        report.outcome = "failed"
        report.longrepr = f"only GPU tests may be skipped: {report.longrepr}"
    elif report.skipped and item not in no_gpu:
        no_gpu.append(item)


def pytest_sessionfinish(session):
    if no_gpu and len(no_gpu) == session.testscollected:
        session.exitstatus = SKIPPED


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
