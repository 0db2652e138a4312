"""repack --in-place shrinks an archive, and at no moment is a file less than whole."""

import fcntl
import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest

import support
from archive.test_repack_permissions import ANN, STAFF, let_bob_read, permissions
from merge_support import (
    FILTER_ID,
    damage_chunk,
    filters_of,
    kill_at_a_workers_call,
    listing,
    needs_root,
    noisy_tasks,
    with_fault,
)
from support import H5PROF, h5prof, one_line, run

IN_PLACE = ["repack", "--in-place", "old"]
TABLE = "Steps/0/Nodes/n1/Tasks/0"


def write_old(name, seed=0):
    path = Path("old", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return support.write_job_file(path, {"0": {"n1": {"Tasks/0": noisy_tasks(300, seed)}}})


def samples(paths):
    return [support.read_tables(path)[TABLE].tobytes() for path in paths]


def is_repacked(path):
    with h5py.File(path) as file:
        return filters_of(file[TABLE])[0][0] == FILTER_ID


def identity(path):
    return os.stat(path).st_ino, Path(path).read_bytes()


@pytest.fixture
def archive():
    return [write_old(f"{user}/job_{job}.h5", job) for job, user in enumerate(["a", "b/deep"] * 4)]


def assert_a_second_run_finishes(archive, expected):
    assert samples(archive) == expected
    assert h5prof(*IN_PLACE).stderr == ""
    assert samples(archive) == expected and all(map(is_repacked, archive))
    assert not list(Path("old").rglob(".*"))


def test_an_archive_shrinks_once(archive):
    expected = samples(archive)
    Path("old/notes.txt").write_text("not HDF5")
    before = sum(path.stat().st_size for path in archive)
    result = h5prof(*IN_PLACE, archive[0])
    saved = before - sum(path.stat().st_size for path in archive)
    assert result.stdout.startswith(f"Repacked 8 of 8 files, and saved {saved} bytes (")
    assert saved > before / 2 and result.stderr == ""
    done = list(map(identity, archive))
    assert h5prof(*IN_PLACE).stdout == (
        "Repacked 0 of 8 files, and saved 0 bytes. Left alone: 8 already done.\n"
    )
    assert_a_second_run_finishes(archive, expected)
    assert list(map(identity, archive)) == done


def test_gzip_and_the_fast_level_can_each_be_improved_on():
    path = write_old("job_1.h5")
    for options in (["--codec", "gzip"], ["--level", "fast"]):
        assert h5prof(*IN_PLACE, *options).stdout.startswith("Repacked 1 of 1")
        assert "1 already done" in h5prof(*IN_PLACE, *options).stdout
    assert "already done" not in h5prof(*IN_PLACE).stdout and is_repacked(path)


def test_a_tolerance_is_announced_and_never_compounded():
    path = write_old("job_1.h5")
    shutil.copyfile(path, "exact.h5")
    for _ in range(2):
        assert "discarded" in one_line(h5prof(*IN_PLACE, "--tolerance", "ReadMB=0.5"))
    assert "Tasks.ReadMB" in h5prof("verify", path, "--against", "exact.h5").stdout


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o2750, None])
def test_owner_mode_time_and_extended_attributes_stay(mode):
    path = write_old("job_1.h5")
    try:
        os.setxattr(path, "user.project", b"\0x")
    except OSError:
        pytest.skip("the file system has no extended attributes")
    if os.geteuid() == 0:
        os.chown(path, ANN, STAFF)
    if mode:
        os.chmod(path, mode)
    else:
        let_bob_read(path)
    times = (2 * 10**18, 10**18 + 123)
    os.utime(path, ns=times)
    before = permissions(path)
    h5prof(*IN_PLACE)
    assert (path.stat().st_atime_ns, path.stat().st_mtime_ns) == times
    assert permissions(path) == before and os.getxattr(path, "user.project") == b"\0x"
    assert is_repacked(path)


@pytest.mark.parametrize(
    "call, cause",
    [
        ("fchown", "owner"),
        ("fsetxattr", "user.project"),
        ("utimensat", "time"),
        ("fsync", "cannot write"),
        ("pwrite64", "cannot repack"),
    ],
)
@needs_root
def test_a_file_stays_if_anything_of_it_cannot_be_kept(call, cause):
    path = write_old("job_1.h5")
    os.chown(path, ANN, STAFF)
    os.setxattr(path, "user.project", b"x")
    os.chmod("old", 0o2755)  # A new file there starts with the folder's group.
    before = identity(path)
    line = one_line(run(*with_fault(f"{call}:error=EPERM"), "-f", H5PROF, *IN_PLACE, status=1))
    assert cause in line and identity(path) == before and listing("old") == ["job_1.h5"]


def test_a_copy_that_does_not_read_back_replaces_nothing():
    path = write_old("job_1.h5")
    before = identity(path)
    lost_write = with_fault("pwrite64:retval=8:when=2")
    assert "does not read back" in one_line(run(*lost_write, "-f", H5PROF, *IN_PLACE, status=1))
    assert identity(path) == before


def test_a_file_that_would_grow_is_left_alone():
    path = write_old("job_1.h5")
    h5prof(*IN_PLACE)
    before = identity(path)
    assert "1 would grow" in h5prof(*IN_PLACE, "--codec", "gzip").stdout
    assert identity(path) == before and listing("old") == ["job_1.h5"]


def test_a_file_with_another_name_is_left_alone():
    path = write_old("job_1.h5")
    os.link(path, "snapshot.h5")
    assert "hard links" in one_line(h5prof(*IN_PLACE)) and not is_repacked(path)


def test_files_that_are_being_written_are_left_alone():
    running = support.write_node_step("old", 5, 0, "n1", {})
    locked, unflushed = write_old("job_1.h5"), write_old("job_2.h5")
    with unflushed.open("ab") as file:
        file.write(b"rows past the stated end")
    before = list(map(identity, [running, locked, unflushed]))
    with locked.open() as writer:
        fcntl.flock(writer, fcntl.LOCK_EX)
        assert "3 in use" in h5prof(*IN_PLACE).stdout
    assert list(map(identity, [running, locked, unflushed])) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda path: write_old(path.name, seed=1),
        lambda path: path.chmod(0o600),
        lambda path: os.link(path, "snapshot.h5"),
        Path.unlink,
    ],
    ids=["write", "chmod", "link", "rm"],
)
def test_a_file_that_changes_meanwhile_is_left_alone(change):
    path = write_old("job_1.h5")
    held_up = [*with_fault("fsync:delay_exit=1000000"), "-f"]
    with subprocess.Popen(
        [*held_up, H5PROF, *IN_PLACE], env=support.environment(), stderr=subprocess.PIPE, text=True
    ) as repack:
        while not list(Path("old").glob(".*.tmp")):
            assert repack.poll() is None
            time.sleep(0.002)
        change(path)
        assert "changed while it was repacked" in repack.communicate()[1]
    assert repack.returncode == 0 and not (path.exists() and is_repacked(path))
    assert not list(Path("old").glob(".*"))


def test_damaged_files_are_named_and_kept(archive):
    damage_chunk(archive[0], TABLE)
    archive[1].write_text("not HDF5")
    before = list(map(identity, archive[:2]))
    result = h5prof(*IN_PLACE, status=3)
    assert len(result.stderr.splitlines()) == 2 and "2 unreadable" in result.stdout
    assert list(map(identity, archive[:2])) == before and all(map(is_repacked, archive[2:]))
    h5prof("repack", "--in-place", archive[1], status=1)


@pytest.mark.parametrize("name", ["KILL", "SEGV"])
@pytest.mark.parametrize("call", ["pwrite64", "fsync", "/^rename"])
def test_a_worker_that_dies_costs_only_its_file(archive, call, name):
    if name == "SEGV" and support.SANITIZED:
        pytest.skip("sanitizers catch the crash themselves")
    expected = samples(archive)
    result = run(
        *with_fault(f"{call}:signal={name}:when={12 if call == 'pwrite64' else 3}"),
        "-f",
        H5PROF,
        *IN_PLACE,
        status=3,
    )
    assert "died" in result.stderr and any(map(is_repacked, archive))
    assert not list(Path("old").rglob(".*"))
    assert_a_second_run_finishes(archive, expected)


@pytest.mark.parametrize("done", range(4))
def test_a_killed_run_is_resumed(archive, done):
    expected = samples(archive)
    everyone = ["leader", "supervisor", "worker"]
    # The worker syncs each new file just before it takes the place of the old one.
    status, _ = kill_at_a_workers_call("fsync", done + 1, everyone, *IN_PLACE)
    assert status == -signal.SIGKILL and sum(map(is_repacked, archive)) == done
    assert list(Path("old").rglob(".*.tmp"))
    assert_a_second_run_finishes(archive, expected)


@needs_root
@pytest.mark.parametrize(
    "path, status",
    [
        ("mine", 0),
        ("mine/file.h5", 0),
        ("mine/folder", 1),
        ("mine/folder/job_1.h5", 1),
        ("roots/job_1.h5", 1),
    ],
)
def test_root_follows_no_users_link(path, status):
    private = write_old("job_1.h5")
    os.mkdir("mine")
    for name, target in (("mine/file.h5", private), ("mine/folder", private.parent)):
        os.symlink(target.resolve(), name)
        os.lchown(name, ANN, STAFF)
    os.symlink("mine/folder", "roots")
    result = h5prof("repack", "--in-place", path, status=status)
    assert path == "mine" or "symbolic link" in one_line(result)
    assert not is_repacked(private) and Path("mine/file.h5").is_symlink()


def test_ones_own_link_to_the_archive_is_followed():
    path = write_old("job_1.h5")
    os.symlink("old", "archive")
    h5prof("repack", "--in-place", "archive")
    assert is_repacked(path)


def test_a_terminal_gets_a_progress_bar(archive):
    ours, theirs = pty.openpty()
    run(
        *with_fault("fsync:delay_exit=150000"),
        "-f",
        H5PROF,
        *IN_PLACE,
        "--workers",
        1,
        stderr=theirs,
    )
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"Repacking [#" in shown and shown.endswith(b"\r\033[K") and is_repacked(archive[0])
