"""The man pages and bash completion offer the options that the commands really take."""

import re

import pytest

import support

COMMANDS = sorted(path.stem for path in (support.SOURCE / "h5tools/commands").glob("*.c")
                  if f"struct command command_{path.stem} =" in path.read_text())
OPTION_ENTRY = r'''\{(?:0|'\w'), "([a-z0-9-]+)",'''
ALL_OPTIONS = {f"--{name}" for path in (support.SOURCE / "h5tools").rglob("*.[ch]")
               for name in re.findall(OPTION_ENTRY, path.read_text())}
every_command = pytest.mark.parametrize("command", COMMANDS)


def accepts(command, option):
    result = support.h5prof(command, option, "x", "--help", status=None)
    return not re.search("unknown option|is ambiguous", result.stderr)


def complete(*words, program=support.H5PROF):
    script = '''source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _h5prof "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'''
    result = support.run("bash", "-c", script, "bash", support.SOURCE / "packaging/completion.bash",
                         program, *words)
    assert result.stderr == ""
    return result.stdout.split()


def man_page(name):
    result = support.run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", "-rLL=500n",
                         support.BUILD / "man" / f"{name}.1")
    assert result.stderr == ""
    return result.stdout


@every_command
def test_completion_and_the_man_page_have_the_real_options(command):
    offered = set(complete(command, "--"))
    assert offered - {"--help"} <= ALL_OPTIONS
    assert "--help" in offered and not accepts(command, "--no-such-option")
    assert all(accepts(command, option) for option in offered)
    abbreviations = {option[:end] for option in offered for end in range(len(option) + 1)}
    assert not [option for option in ALL_OPTIONS - abbreviations if accepts(command, option)]

    page = man_page(f"h5prof-{command}")
    entries = re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", page.split("\nOPTIONS\n")[1], re.MULTILINE)
    assert set(entries) == offered
    assert re.search(rf"\nSYNOPSIS\n +(h5prof )?{command}\b", page)


def test_every_command_is_offered_and_referred_to():
    assert sorted(complete("")) == ["--help", "--version", *COMMANDS]
    assert complete("ext") == ["extract"]
    assert complete("m", program=f"{support.H5PROF}-mpi") == ["merge"]
    assert sorted(re.findall(r"h5prof-(\w+)\(1\)", man_page("h5prof"))) == COMMANDS


@pytest.mark.parametrize("command, option, rest", [
    ("extract", "-s", ["-j", 2, "-p", "profiles"]),
    ("item", "--by", ["-j", 2, "-p", "profiles", "-s", "Tasks", "-d", "RSS"]),
    ("merge", "--codec", ["-j", 2, "-p", "profiles", "--dry-run"]),
    ("scan", "--format", ["profiles"]),
])
def test_the_offered_values_are_accepted(command, option, rest):
    support.copy_recorded("profiles", 2)
    values = complete(command, option, "")
    assert len(values) > 1 and complete(command, option, "=") == values
    assert complete(command, option, "=", values[1][:2]) == [values[1]]
    for value in values:
        assert support.h5prof(command, option, value, *rest, status=None).returncode != 2


def test_a_level_is_completed_after_its_colon():
    assert complete("sh5util", "-l", "Node", ":", "Ti") == ["TimeSeries"]


def test_operands_are_left_to_the_shell():
    assert complete("info", "job") == []
