"""merge --all, as a nightly cron job runs it."""

import fcntl
import os
import stat
import subprocess
import time
from pathlib import Path

import h5py
import pytest

import support
from merge_support import input_nodes, job_nodes, listing, needs_root, with_fault, write_job
from support import h5prof, one_line

ALL = ["merge", "--all", "-p", "tree", "--output-dir", "out"]
NOW = [*ALL, "--min-age", "0s"]


def age(paths, seconds):
    for path in paths:
        os.utime(path, (time.time() - seconds,) * 2)
    return paths


def outputs():
    return sorted(str(path.relative_to("out")) for path in Path("out").rglob("*") if path.is_file())


def owner_and_mode(path):
    status = os.lstat(path)
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


def test_each_users_jobs_go_to_a_folder_of_their_own():
    jobs = {"ann/job_5.h5": write_job("tree/ann", 5),
            "ann/job_6.h5": write_job("tree/ann", 6, seed=1),
            "bob/job_5.h5": write_job("tree/bob", 5, seed=2),
            "job_7.h5": write_job("tree", 7, seed=3)}
    expected = {name: input_nodes(paths) for name, paths in jobs.items()}
    result = h5prof(*NOW, "--remove")
    assert result.stdout == result.stderr == ""
    assert {name: job_nodes(f"out/{name}") for name in outputs()} == expected
    assert not list(Path("tree").rglob("*.h5"))
    assert h5prof(*NOW, "--remove").stderr == ""


def test_one_user_only():
    write_job("tree/ann", 5)
    write_job("tree/bob", 6)
    h5prof(*NOW, "--user", "bob")
    assert outputs() == ["bob/job_6.h5"]


@pytest.mark.parametrize("options, merged", [([], [5, 6]), (["--min-age", "1d"], [5]),
                                             (["--min-age", "30m"], [5, 6, 7])])
def test_a_job_waits_until_all_its_files_are_quiet(options, merged):
    for job, seconds in {5: 90000, 6: 4000, 7: 3000, 8: 5}.items():
        age(write_job("tree/ann", job, steps=["0"], rows=1), 200000)
        age(write_job("tree/ann", job, steps=["1"], rows=1), seconds)
    h5prof(*ALL, *options)
    assert outputs() == [f"ann/job_{job}.h5" for job in merged]


def test_it_goes_on_past_bad_jobs():
    for job in (4, 5, 6, 7):
        write_job("tree/ann", job)
    os.truncate("tree/ann/5_0_n1.h5", 96)
    Path("tree/ann/3_0_n1.h5").touch()
    assert len(h5prof(*NOW, status=3).stderr.splitlines()) == 2
    assert outputs() == [f"ann/job_{job}.h5" for job in (4, 5, 6, 7)]
    os.remove("out/ann/job_6.h5")
    os.mkdir("out/ann/job_6.h5")
    assert "job_6.h5: not a regular file" in h5prof(*NOW, "--remove", status=1).stderr
    assert listing("tree/ann") == ["3_0_n1.h5", "5_0_n1.h5", "6_0_n1.h5", "6_0_n2.h5"]


def test_a_job_file_that_is_up_to_date_is_left_alone():
    expected = input_nodes(write_job("tree/ann", 5))
    time.sleep(0.02)  # File times move in ticks.
    h5prof(*NOW)
    inode = os.stat("out/ann/job_5.h5").st_ino
    h5prof(*NOW)
    assert os.stat("out/ann/job_5.h5").st_ino == inode
    expected |= input_nodes(age(write_job("tree/ann", 5, nodes=["n1"], seed=1), 9000))
    h5prof(*NOW)
    assert job_nodes("out/ann/job_5.h5") == expected


def test_a_rewritten_input_that_was_left_out_is_merged_the_next_night():
    write_job("tree/ann", 5)
    h5prof(*NOW)
    second_run = write_job("tree/ann", 5, seed=1)
    time.sleep(0.02)
    with open(second_run[0]) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "still being written" in h5prof(*NOW, status=3).stderr
    h5prof(*NOW)
    assert job_nodes("out/ann/job_5.h5") == input_nodes(second_run)


def test_a_dry_run_creates_no_folder():
    write_job("tree/ann", 5, nodes=["n1"])
    assert h5prof(*NOW, "--dry-run").stdout == "tree/ann/5_0_n1.h5 -> out/ann/job_5.h5\n"
    assert listing() == ["tree"]


def test_the_output_may_be_the_profile_tree_itself():
    expected = input_nodes(write_job("tree/ann", 5))
    for _ in range(2):
        h5prof("merge", "--all", "-p", "tree", "--output-dir", "tree", "--min-age", 0, "--remove")
    assert listing("tree/ann") == ["job_5.h5"] and job_nodes("tree/ann/job_5.h5") == expected


def give(paths, user, group, mode):
    for path in paths:
        os.chown(path, user, group)
        os.chmod(path, mode)


@needs_root
def test_root_gives_each_output_its_inputs_owner_and_mode():
    give(write_job("tree/ann", 5), 1001, 2001, 0o600)
    give(write_job("tree/bob", 6), 1002, 2002, 0o440)
    give(["tree/ann"], 1001, 2001, 0o700)
    give(["tree/bob"], 1002, 2002, 0o750)
    h5prof(*NOW, "--remove")
    give(write_job("tree/ann", 5, seed=1), 1001, 2001, 0o600)
    h5prof(*NOW, "--remove")
    assert {name: owner_and_mode(f"out/{name}") for name in ["ann", "bob", *outputs()]} == {
        "ann": (1001, 2001, 0o700), "ann/job_5.h5": (1001, 2001, 0o600),
        "ann/job_5.bak1.h5": (1001, 2001, 0o600),
        "bob": (1002, 2002, 0o750), "bob/job_6.h5": (1002, 2002, 0o440)}


@needs_root
def test_one_users_file_never_ends_up_in_anothers():
    own, other = write_job("tree/ann", 5)
    give([own], 1001, 2001, 0o600)
    give([other], 1002, 2002, 0o600)
    expected = input_nodes([own])
    assert "another owner" in one_line(h5prof(*NOW, "--remove", status=3))
    assert job_nodes("out/ann/job_5.h5") == expected and other.exists()


@needs_root
def test_an_existing_job_files_owner_and_mode_decide():
    give(write_job("tree/ann", 5), 1001, 2001, 0o644)
    h5prof(*NOW, "--remove")
    give(["out/ann/job_5.h5"], 1001, 2005, 0o600)
    expected = job_nodes("out/ann/job_5.h5")
    other, own = write_job("tree/ann", 5, steps=["1"])
    give([other], 1002, 2002, 0o644)
    give([own], 1001, 2001, 0o644)
    expected |= input_nodes([own])
    for _ in range(2):
        assert "another owner" in one_line(h5prof(*NOW, "--remove", status=3))
        assert owner_and_mode("out/ann/job_5.h5") == (1001, 2005, 0o600)
        assert job_nodes("out/ann/job_5.h5") == expected and other.exists()


def hold_lock(job):
    """Takes the lock of one of ann's jobs, from the file that a killed merge leaves."""
    Path("out/ann").mkdir(parents=True, exist_ok=True)
    before = set(Path("out/ann").glob(".*.lock"))
    support.run(*with_fault("fsync:signal=KILL"), support.H5PROF, "merge", "-j", job, "-p",
                "tree/ann", "-o", f"out/ann/job_{job}.h5", status=-9)
    path, = set(Path("out/ann").glob(".*.lock")) - before
    lock = open(path)
    fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def test_a_locked_job_comes_last():
    expected = input_nodes(write_job("tree/ann", 5))
    write_job("tree/bob", 6)
    with hold_lock(5):
        merge = subprocess.Popen([support.H5PROF, *NOW], env=support.environment())
        while not os.path.exists("out/bob/job_6.h5"):
            assert merge.poll() is None
            time.sleep(0.01)
        assert not os.path.exists("out/ann/job_5.h5")
    assert merge.wait() == 0 and job_nodes("out/ann/job_5.h5") == expected


def test_all_locked_jobs_share_one_wait():
    for job in (4, 5, 6):
        write_job("tree/ann", job)
    with hold_lock(4), hold_lock(5):
        # Each sleep is counted, and skipped.
        result = support.run(*with_fault("/nanosleep:retval=0"), "-o", "calls", "-e",
                             "trace=/nanosleep", support.H5PROF, *NOW, status=1)
    assert result.stderr.count("holds its lock") == 2 and os.path.exists("out/ann/job_6.h5")
    assert Path("calls").read_text().count("tv_nsec=250000000") == 4 * 30


def add_idle_table(path, name, megabytes):
    """Adds a table that takes next to no room on disk."""
    rows = (1 << 20) // support.ENERGY.itemsize
    with h5py.File(path, "r+") as file:
        table = file.create_dataset(name, (rows * megabytes,), support.ENERGY, chunks=(rows,),
                                    compression=48371)
        table[:rows] = support.make_table(support.ENERGY, rows)
        file.flush()
        _, chunk = table.id.read_direct_chunk((0,))
        for index in range(1, megabytes):
            table.id.write_direct_chunk((index * rows,), chunk)


@needs_root
def test_small_files_that_decode_to_much_are_bounded_for_each_user():
    sizes = {("ann", 4): 2000, ("ann", 5): 150, ("ann", 6): 150, ("bob", 7): 150}
    for (user, job), megabytes in sizes.items():
        add_idle_table(write_job(f"tree/{user}", job)[0], "n1/Energy", megabytes)
    give(Path("tree/bob").iterdir(), 1002, 2002, 0o600)
    lines = h5prof(*NOW, "--remove", status=3).stderr.splitlines()
    assert len(lines) == 2 and all("more than --all allows" in line for line in lines)
    assert listing("tree/ann") == ["4_0_n1.h5", "6_0_n1.h5"] and listing("tree/bob") == []
    h5prof("merge", "-j", 6, "-p", "tree", "-o", "out/ann/job_6.h5", "--remove")


def test_nor_is_such_a_job_file_extended():
    write_job("tree/ann", 5)
    h5prof(*NOW, "--remove")
    add_idle_table("out/ann/job_5.h5", "Steps/0/Nodes/n1/Energy", 2000)
    before = Path("out/ann/job_5.h5").read_bytes()
    write_job("tree/ann", 5, steps=["1"])
    assert "more than --all allows" in one_line(h5prof(*NOW, "--remove", status=1))
    assert Path("out/ann/job_5.h5").read_bytes() == before and len(listing("tree/ann")) == 2


def test_links_in_the_tree_are_not_followed():
    expected = input_nodes(write_job("tree/ann", 5))
    private, = write_job("private", 5, nodes=["n3"])
    os.symlink(private.resolve(), "tree/ann/5_0_n3.h5")
    os.symlink("../private", "tree/bob")
    h5prof(*NOW, "--remove")
    assert outputs() == ["ann/job_5.h5"] and job_nodes("out/ann/job_5.h5") == expected
    assert private.exists() and listing("tree/ann") == ["5_0_n3.h5"]


@pytest.mark.parametrize("link, target", [("out/ann", "private"),
                                          ("out/ann/job_5.h5", "private/file"),
                                          ("out/ann/job_5.h5", "private/new")])
def test_links_among_the_outputs_are_not_followed(link, target):
    inputs = write_job("tree/ann", 5)
    write_job("tree/bob", 6)
    os.mkdir("private")
    Path("private/file").write_text("secret")
    Path(link).parent.mkdir(parents=True)
    os.symlink(Path(target).resolve(), link)
    assert "symbolic link" in one_line(h5prof(*NOW, "--remove", status=1))
    assert listing("private") == ["file"] and Path("private/file").read_text() == "secret"
    assert all(path.exists() for path in inputs) and listing("out/bob") == ["job_6.h5"]


@pytest.mark.parametrize("suffix, status", [("tmp", 0), ("lock", 1)])
def test_links_in_place_of_helper_files_are_not_followed(suffix, status):
    write_job("tree/ann", 5)
    Path("private").write_text("secret")
    support.run(*with_fault("fsync:signal=KILL:when=3"), support.H5PROF, *NOW, status=-9)
    helper, = Path("out/ann").glob(f".*.{suffix}")
    helper.unlink()
    helper.symlink_to(Path("private").resolve())
    h5prof(*NOW, status=status)
    assert Path("private").read_text() == "secret"
