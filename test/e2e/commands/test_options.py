"""What the commands have in common."""

import os

import pytest

from support import copy_recorded, h5prof, one_line

READERS = ["info", "report", "extract -s Tasks", "item -s Tasks -d RSS"]


@pytest.mark.parametrize("command, option, first, second", [
    *((f"{reader} -p p", "-j", "8.0", "8.batch") for reader in READERS),
    *((f"{reader} -p p -j 8", "-N", "node1", "node2") for reader in READERS),
    *((f"{reader} -p p -j 8", "--step", "0", "batch") for reader in READERS),
    ("merge -p p", "-j", "8", "10"),
    ("merge -p p -j 8", "--tolerance", "ReadMB=1", "WriteMB=1"),
    ("scan p", "-j", "8", "10"),
    ("runs p", "--group-by", "A", "B"),
])
def test_a_second_list_never_replaces_the_first(command, option, first, second):
    copy_recorded("p", 8, 10)
    result = h5prof(*command.split(), option, first, option, second, status=2)
    assert one_line(result).startswith(f"h5prof: {option} is given twice; give it once")
    assert not result.stdout and os.listdir() == ["p"]


@pytest.mark.parametrize("command", ["merge --dry-run -p p", "scan --format csv p"])
@pytest.mark.parametrize("option", ["--job", "--jobs"])
def test_a_list_of_jobs_has_the_same_long_name_everywhere(command, option):
    copy_recorded("p", 8, 10, 13)
    by_letter = h5prof(*command.split(), "-j", "8,10").stdout
    assert by_letter and h5prof(*command.split(), option, "8,10").stdout == by_letter


@pytest.mark.parametrize("command", [
    "--help", "info --help", "merge -j 8 -p p --dry-run", "info -j 8 -p p", "scan p"])
def test_output_that_cannot_be_written_is_a_failure(command):
    copy_recorded("p", 8)
    with open("/dev/full", "w") as full:
        message = one_line(h5prof(*command.split(), stdout=full, status=1))
    assert "standard output" in message and "No space left" in message


@pytest.mark.parametrize("command", ["merge", "info"])
def test_an_empty_profile_folder_name_is_called_that(command):
    assert "name is empty" in one_line(h5prof(command, "-j", 8, "-p", "", status=1))
