"""A copy takes its original's permissions and times, and is never the more readable of the two."""

import os
import re
import shutil
import stat
import struct
import tempfile
from pathlib import Path

import h5py
import pytest

import support
from merge_support import with_fault
from support import h5prof, one_line, run

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
ANN, BOB, STAFF = 4001, 4002, 4100
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def original(mode, owner=None, path="in.h5"):
    with h5py.File(path, "w") as file:
        file["x"] = [1, 2, 3]
    if owner:
        os.chown(path, *owner)
    os.chmod(path, mode)


def permissions(path):
    status = os.stat(path)
    acl = os.getxattr(path, ACL) if ACL in os.listxattr(path) else None
    return stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, acl


def let_bob_read(path, kind=ACL):
    """What `setfacl -m u:bob:r` does to mode 0600, which then shows as 0640."""
    entries = [(1, 6, -1), (2, 4, BOB), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, kind, acl)
    except OSError:
        pytest.skip("the file system has no access control lists")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o400])
@pytest.mark.parametrize("replaces", [False, True])
def test_mode_and_time(mode, replaces):
    original(mode)
    os.utime("in.h5", ns=(10**18, 10**18 + 123))
    if replaces:
        Path("out.h5").touch(0o666)
    assert h5prof("repack", "in.h5", "out.h5", umask=0o022).stderr == ""
    assert permissions("out.h5") == permissions("in.h5")
    assert os.stat("out.h5").st_mtime_ns == os.stat("in.h5").st_mtime_ns


@needs_root
def test_root_passes_on_the_owner():
    original(0o4640, (ANN, STAFF))
    h5prof("repack", "in.h5", "out.h5")
    assert permissions("out.h5") == (0o640, ANN, STAFF, None)


@needs_root
def test_root_gives_away_no_file_that_a_users_link_leads_to():
    original(0o600, (ANN, STAFF))
    Path("roots").write_text("root's")
    os.symlink("roots", "out.h5")
    os.lchown("out.h5", ANN, STAFF)
    assert "another user's symbolic link" in one_line(h5prof("repack", "in.h5", "out.h5", status=1))
    assert Path("roots").read_text() == "root's"


@needs_root
def test_root_opens_its_temporary_file_by_name_only_to_create_it():
    original(0o600, (ANN, STAFF))
    run(
        *with_fault(),
        "-o",
        "calls",
        "-e",
        "trace=/^open",
        support.H5PROF,
        "repack",
        "in.h5",
        "out.h5",
    )
    (line,) = [line for line in Path("calls").read_text().splitlines() if ".tmp" in line]
    assert "O_EXCL" in line


def test_an_access_list_is_copied():
    original(0o600)
    let_bob_read("in.h5")
    h5prof("repack", "in.h5", "out.h5")
    assert permissions("out.h5") == permissions("in.h5")


def test_the_folders_access_list_is_not_inherited():
    original(0o640)
    let_bob_read(".", DEFAULT_ACL)
    h5prof("repack", "in.h5", "out.h5")
    assert permissions("out.h5") == permissions("in.h5")


@needs_root
@pytest.mark.parametrize(
    "mode, has_acl, wanted, warns",
    [
        (0o644, False, 0o644, False),
        (0o664, False, 0o644, False),
        (0o640, False, 0o600, True),
        (0o604, False, 0o600, True),
        (0o600, True, 0o600, True),
    ],
)
def test_a_group_that_cannot_be_kept_lets_nobody_in(mode, has_acl, wanted, warns):
    # Other users may reach neither pytest's folders nor the build.
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, ANN, ANN)
        original(mode, (ANN, STAFF), f"{folder}/in.h5")
        if has_acl:
            let_bob_read(f"{folder}/in.h5")
        program = shutil.copy(support.H5PROF, folder)
        as_ann = {"user": ANN, "group": ANN, "extra_groups": [], "cwd": folder}
        result = run(program, "repack", "in.h5", "out.h5", **as_ann)
        assert permissions(f"{folder}/out.h5") == (wanted, ANN, ANN, None)
        assert ("check who can read it" in result.stderr) == warns


@support.unsanitized
@pytest.mark.parametrize("command", ["repack in.h5 out", "extract in.h5 -o out"])
def test_the_temporary_file_is_private_from_the_start(command):
    support.write_job_file(
        "in.h5", {"0": {"n1": {"Tasks/0": support.make_table(support.TASKS, 3)}}}
    )
    os.chmod("in.h5", 0o600)
    Path("out").touch(0o600)
    words = command.replace("extract", "extract --series Tasks").split()
    run("strace", "-o", "calls", "-e", "openat,fchmod", support.H5PROF, *words, umask=0)
    calls = Path("calls").read_text()
    assert set(re.findall(r'(?:\.tmp", \S*O_EXCL\S*|fchmod\(\d+,) (\d+)\)', calls)) == {"0600"}
    assert permissions("out")[0] == 0o600
