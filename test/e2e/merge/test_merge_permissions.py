"""Nobody can read a new job file who could not read each of its inputs."""

import os
from pathlib import Path

import pytest

import support
from archive.test_repack_permissions import ANN, DEFAULT_ACL, STAFF, let_bob_read, permissions
from merge_support import needs_root, write_job
from support import h5prof

MERGE = ["merge", "-j", 5, "-p", "in"]
ALL = ["merge", "--all", "-p", "in", "--output-dir", ".", "--min-age", "0s"]


def write_inputs(*modes, steps=("0",)):
    paths = write_job("in", 5, steps=steps, rows=5)
    for path, mode in zip(paths, modes, strict=True):
        os.chmod(path, mode)
    return paths


@pytest.mark.parametrize(
    "modes, umask, expected",
    [
        ((0o600, 0o600), 0o022, 0o600),
        ((0o644, 0o600), 0o022, 0o600),
        ((0o640, 0o660), 0o002, 0o640),
        ((0o640, 0o640), 0o077, 0o600),
        ((0o400, 0o400), 0o022, 0o600),
        ((0o644, 0o644), 0o002, 0o664),
    ],
)
def test_a_new_job_file_is_as_private_as_its_inputs(modes, umask, expected):
    write_inputs(*modes)
    h5prof(*MERGE, umask=umask)
    support.sh5util("-j", 5, "-p", "in", "-o", "other.h5", umask=umask)
    assert permissions("job_5.h5")[0] == permissions("other.h5")[0] == expected


def test_so_is_one_that_replaces_another_file():
    write_inputs(0o600, 0o600)
    Path("job_5.h5").touch()
    os.chmod("job_5.h5", 0o644)
    h5prof(*MERGE)
    assert permissions("job_5.h5")[0] == 0o600


@needs_root
@pytest.mark.parametrize("groups, expected", [((STAFF, STAFF), 0o640), ((STAFF, STAFF + 1), 0o600)])
def test_the_group_bits_are_for_the_inputs_group_alone(groups, expected):
    for path, group in zip(write_inputs(0o640, 0o640), groups, strict=True):
        os.chown(path, ANN, group)
    h5prof(*MERGE, umask=0o022)
    assert permissions("job_5.h5") == (expected, 0, STAFF, None)


@pytest.mark.parametrize("command", [MERGE, ALL])
def test_a_list_that_all_inputs_have_is_passed_on(command):
    paths = write_inputs(0o600, 0o600)
    for path in paths:
        let_bob_read(path)
    h5prof(*command, umask=0o022)
    assert permissions("job_5.h5") == permissions(paths[0])


@pytest.mark.parametrize("command", [MERGE, ALL])
def test_a_list_that_only_some_have_lets_in_nobody(command):
    let_bob_read(write_inputs(0o600, 0o640)[0])
    let_bob_read(".", DEFAULT_ACL)
    h5prof(*command, umask=0o022)
    mode, _, _, acl = permissions("job_5.h5")
    assert (mode, acl) == (0o600, None)


@pytest.mark.parametrize("command", [MERGE, ALL])
def test_an_extended_job_file_keeps_its_list(command):
    write_inputs(0o600, 0o600)
    h5prof(*command, "--remove")
    let_bob_read("job_5.h5")
    before = permissions("job_5.h5")
    write_inputs(0o644, 0o644, steps=["1"])
    h5prof(*command, "--remove")
    assert permissions("job_5.h5") == before and not os.listdir("in")
