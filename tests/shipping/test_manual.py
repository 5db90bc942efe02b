"""The man page and the completion say what --help says."""

import re

import pytest

from harness import BUILD, gputap, run

COMMANDS = re.findall(r"^  (\w+) ", gputap("--help").stdout, re.M)


def options_of(command):
    return re.findall(r"^  (?:-., |    )(--[\w-]+)", gputap(command, "--help").stdout, re.M)


def completions(*words):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gputap; echo ${COMPREPLY[*]}'
    file = BUILD / "share/bash-completion/completions/gputap"
    return run("bash", "-c", script, file, "gputap", *words).stdout.split()


def test_the_man_page_has_each_command_with_its_options_and_example():
    env = {"MANWIDTH": 400, "LC_ALL": "C", "LD_PRELOAD": None}
    page = run(
        "env", "-u", "LD_PRELOAD", "man", "--warnings", BUILD / "share/man/man1/gputap.1", env=env
    )
    assert page.stderr == ""
    sections = dict(
        re.findall(r"^   gputap (\w+) (.*?)(?=^   gputap |^SEE)", page.stdout, re.M | re.S)
    )
    assert list(sections) == COMMANDS and "record" in COMMANDS
    for command, text in sections.items():
        assert gputap(command, "--help").stdout.split("example: ")[1].split("\n")[0] in text
        assert all(option in text for option in options_of(command) if option != "--help")


@pytest.mark.parametrize("command", ["record", "export"])
def test_options_are_completed(command):
    assert sorted(completions(command, "--")) == sorted(options_of(command))


def test_commands_are_completed_and_the_program_is_left_alone():
    assert completions("re") == ["record", "report"]
    assert completions("record", "--", "ls", "--") == completions("report", "") == []
