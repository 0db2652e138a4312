"""h5prof-mpi gives the local merge's files, with the same guarantees."""

import os
import shutil
from pathlib import Path

import pytest

import support
from merge_support import input_nodes, job_nodes, listing, with_fault, write_job
from mpi_support import mpi_environment, mpirun
from support import h5prof

PROGRAM = support.BUILD / "bin" / "h5prof-mpi"
MERGE = [PROGRAM, "merge"]
ALL = ["--all", "-p", "tree", "--output-dir", "out", "--min-age", "0s", "--remove"]

pytestmark = pytest.mark.skipif(not PROGRAM.exists() or not shutil.which("mpirun"),
                                reason="MPI is absent")


def own_lines(result):
    return [line for line in result.stderr.splitlines() if line.startswith("h5prof-mpi: ")]


@pytest.mark.parametrize("ranks", [1, 2, 3, 8])
def test_files_are_identical_to_the_local_merges(ranks):
    support.copy_recorded("profiles", 7, 8, 12)
    options = ["-j", "7,8,12", "-p", Path("profiles").resolve(), "--tolerance", "ReadMB=0.01"]
    os.mkdir("local")
    h5prof("merge", *options, cwd="local")
    assert len(own_lines(mpirun(ranks, *MERGE, *options, "--remove"))) == 1
    for name in ("job_7.h5", "job_8.h5", "job_12.h5"):
        assert Path(name).read_bytes() == Path("local", name).read_bytes()
    assert listing("profiles/root") == []


def test_extending_past_an_unreadable_input():
    expected = input_nodes(write_job("in", 5, steps=["1"]))
    h5prof("merge", "-j", 5, "-p", "in", "--remove")
    expected |= input_nodes(write_job("in", 5, rows=20000, seed=1))
    Path("in/5_0_n0.h5").touch()
    line, = own_lines(mpirun(3, *MERGE, "-j", 5, "-p", "in", "--remove", status=3))
    assert "5_0_n0.h5" in line and listing("in") == ["5_0_n0.h5"]
    assert job_nodes("job_5.h5") == expected


@pytest.mark.parametrize("ranks", [1, 3, 7])
def test_all_spreads_jobs_over_ranks(ranks):
    expected = {f"out/{user}/job_{job}.h5": input_nodes(write_job(f"tree/{user}", job, seed=job))
                for user, job in [("ann", 1), ("ann", 2), ("bob", 3), ("bob", 4)]}
    Path("tree/bob/3_1_n1.h5").touch()
    assert len(own_lines(mpirun(ranks, *MERGE, *ALL, status=3))) == 1
    assert {str(path): job_nodes(path) for path in Path("out").glob("*/*")} == expected
    assert [path.name for path in Path("tree").glob("*/*")] == ["3_1_n1.h5"]


@pytest.mark.parametrize("arguments, status", [("-j 5 -p missing", 1), ("--bogus", 2), ("", 2)])
def test_a_mistake_is_explained_once(arguments, status):
    assert len(own_lines(mpirun(3, *MERGE, *arguments.split(), status=status))) == 1


def run_with_a_dying_rank(arguments, rank, killer):
    command = ["mpirun", "--oversubscribe"]
    for index in range(3):
        command += ["-n", 1, *(killer if index == rank else []), *MERGE, *arguments, ":"]
    assert support.run(*command[:-1], env=mpi_environment(), status=None).returncode != 0


@pytest.mark.parametrize("rank", [0, 2])
def test_a_dying_rank_fails_the_run_and_removes_nothing(rank):
    inputs = write_job("in", 4) + write_job("in", 5)
    expected = input_nodes(inputs[2:])
    arguments = ["-j", "4,5", "-p", "in", "--remove"]
    # By the time that it comes to job 5, job 4 is finished.
    killer = [*with_fault("/stat:signal=KILL"), "-f", "-P", "in/5_0_n2.h5"]
    run_with_a_dying_rank(arguments, rank, killer)
    assert all(path.exists() for path in inputs) and os.path.exists("job_4.h5")
    mpirun(3, *MERGE, *arguments)
    assert job_nodes("job_5.h5") == expected and listing("in") == []


def test_a_dying_rank_keeps_even_the_other_ranks_inputs():
    inputs = [path for job in (4, 5, 6) for path in write_job("tree/ann", job)]
    # The second worker starts with job 5, and takes its time to die.
    killer = [*with_fault("/stat:delay_exit=500000", "openat:signal=KILL"), "-f", "-P",
              "tree/ann/5_0_n2.h5"]
    run_with_a_dying_rank(ALL, 2, killer)
    assert all(path.exists() for path in inputs) and os.path.exists("out/ann/job_4.h5")
    mpirun(3, *MERGE, *ALL)
    assert not any(path.exists() for path in inputs)


def test_a_rank_may_have_several_workers():
    expected = input_nodes(write_job("in", 5, steps=["0", "1", "2", "3"], rows=20000))
    mpirun(3, *MERGE, "-j", 5, "-p", "in", "--workers", 3, "--remove")
    assert job_nodes("job_5.h5") == expected and listing("in") == []


@pytest.mark.skipif(support.SANITIZED, reason="sanitizers catch the crash themselves")
def test_a_crash_takes_no_rank_with_it():
    write_job("in", 5)
    crasher = [*with_fault("openat:signal=SEGV"), "-f", "-P", "in/5_0_n2.h5"]
    line, = own_lines(mpirun(3, *crasher, *MERGE, "-j", 5, "-p", "in", "--remove", status=3))
    assert "it crashed" in line and listing("in") == ["5_0_n2.h5"]


def test_repack_and_verify():
    paths = write_job("old", 5, steps=["0", "1"])
    expected = input_nodes(paths)
    mpirun(3, PROGRAM, "repack", paths[0], "copy.h5")
    assert mpirun(3, PROGRAM, "repack", "--in-place", "old").stdout.startswith("Repacked 4 of 4")
    assert paths[0].read_bytes() == Path("copy.h5").read_bytes() and input_nodes(paths) == expected
    paths[1].write_text("damaged")
    result = mpirun(3, PROGRAM, "verify", "old", status=1)
    assert len(own_lines(result)) == 1 and "3 sound, 1 faulty" in result.stdout
