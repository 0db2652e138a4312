"""Many small jobs in batches, one job from an epilog, and the site file's keys."""

import os
import re
import shutil
import signal
import time
from pathlib import Path

import h5py
import pytest

import support
from merge_support import (
    filters_of,
    input_nodes,
    job_nodes,
    kill_at_a_workers_call,
    listing,
    missing_nodes,
    needs_root,
    with_fault,
    write_job,
)
from support import H5PROF, h5prof, one_line, run

ALL = [
    "merge",
    "--all",
    "-p",
    "tree",
    "--output-dir",
    "out",
    "--min-age",
    "0s",
    "--remove",
    "--workers",
    "2",
]
EPILOG = ["merge", "-j", "5", "-p", "tree", "--output-dir", "out", "--ended", "--remove"]
JOBS = range(100, 140)


def user_of(job):
    return ("ann", "bob", "cy")[job % 3]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    tree = tmp_path_factory.mktemp("batches")
    return tree, {
        job: input_nodes(write_job(tree / user_of(job), job, rows=5, seed=job)) for job in JOBS
    }


@pytest.fixture
def expected(prepared):
    shutil.copytree(prepared[0], "tree")
    return prepared[1]


def output(job):
    return Path(f"out/{user_of(job)}/job_{job}.h5")


def assert_nothing_is_lost(expected):
    for job, nodes in expected.items():
        inputs = list(Path("tree", user_of(job)).glob(f"{job}_*"))
        assert len(inputs) == len(nodes) or job_nodes(output(job)) == nodes


def assert_a_second_run_finishes(expected):
    assert h5prof(*ALL).stderr == ""
    assert {path: job_nodes(path) for path in Path("out").glob("*/*")} == {
        output(job): nodes for job, nodes in expected.items()
    }
    assert not list(Path("tree").glob("*/*"))


def test_a_batch_gives_the_bytes_of_a_single_merge(expected):
    h5prof("merge", "-j", ",".join(map(str, JOBS)), "-p", "tree")
    assert_a_second_run_finishes(expected)
    assert all(output(job).read_bytes() == Path(f"job_{job}.h5").read_bytes() for job in JOBS)


def test_no_input_goes_before_its_job_file_and_folder_are_synced(expected):
    run(
        *with_fault(),
        "-f",
        "-y",
        "-o",
        "calls",
        "-e",
        "trace=fsync,/^rename,/^unlink,/^clone",
        "-e",
        "status=successful",
        H5PROF,
        *ALL,
    )
    calls = Path("calls").read_text().splitlines()
    for job in expected:
        (rename,) = [at for at, call in enumerate(calls) if f'{output(job)}"' in call]
        temporary = re.search(r"\.h5prof-\w+\.tmp", calls[rename])[0]
        removal = min(at for at, call in enumerate(calls) if f"/{job}_0_" in call)
        assert any("fsync" in call and temporary in call for call in calls[:rename])
        assert any(f"{output(job).parent}>" in call for call in calls[rename:removal])
    assert sum("clone" in call for call in calls) == 4
    assert sum("fsync" in call and ".tmp" not in call for call in calls) < len(JOBS) / 2


@pytest.mark.parametrize(
    "fault",
    ["fsync:error=EIO:when=5+", "/^rename:error=EIO:when=2+2", "pwrite64:error=ENOSPC:when=100+"],
)
def test_a_failing_disk(expected, fault):
    run(*with_fault(fault), "-f", H5PROF, *ALL, status=1)
    assert list(Path("tree").glob("*/*")) and not list(Path("out").glob("*/.*"))
    assert_nothing_is_lost(expected)
    assert_a_second_run_finishes(expected)


@pytest.mark.parametrize(
    "call, count",
    [("pwrite64", 60), ("fsync", 7), ("/^rename", 3), ("/^unlink", 7), ("/^unlink", 14)],
)
def test_every_process_killed_at_a_turning_point(expected, call, count):
    run(*with_fault(f"{call}:signal=KILL:when={count}"), "-f", H5PROF, *ALL, status=-signal.SIGKILL)
    assert_nothing_is_lost(expected)
    assert_a_second_run_finishes(expected)


@pytest.mark.parametrize(
    "victim, done", [("leader", 1), ("worker", 5), ("leader", 9), ("supervisor", 13)]
)
def test_kill_once_some_jobs_are_done(expected, victim, done):
    status, _ = kill_at_a_workers_call("/^rename", done, [victim], *ALL)
    if victim == "leader":
        assert status == -signal.SIGKILL and len(list(Path("out").glob("*/job_*"))) == done
    else:  # The run takes over a killed worker's jobs.
        assert status == 0 and not list(Path("tree").glob("*/*"))
    assert_nothing_is_lost(expected)
    assert_a_second_run_finishes(expected)


@pytest.mark.skipif(support.SANITIZED, reason="sanitizers catch the crash themselves")
def test_an_input_that_crashes_a_worker_costs_only_itself(expected):
    bad = "tree/ann/111_0_n2.h5"
    result = run(*with_fault("openat:signal=SEGV"), "-f", "-P", bad, H5PROF, *ALL, status=3)
    assert f"{bad}: unreadable (it crashed" in result.stderr
    assert list(Path("tree").glob("*/*")) == [Path(bad)]
    assert_a_second_run_finishes(expected)


def test_each_trouble_in_a_batch_is_told_once(expected):
    Path("tree/ann/111_1_n1.h5").write_text("not HDF5")
    output(112).mkdir(parents=True)
    lines = h5prof(*ALL, status=1).stderr.splitlines()
    assert len(lines) == 2 and "111_1_n1.h5" in lines[0] and "job_112.h5" in lines[1]
    assert job_nodes(output(111)) == expected[111] and len(list(Path("tree").glob("*/*"))) == 3


def write_empty_step(job=5):
    return support.write_node_step("tree/ann", job, 1, "n1", {})


@needs_root
def test_an_epilog_merges_one_job_for_its_owner():
    paths = [*write_job("tree/ann", 5), write_empty_step()]
    nodes = input_nodes(paths)
    for path in [*paths, "tree/ann"]:
        os.chown(path, 1001, 2001)
        os.chmod(path, 0o700 if path == "tree/ann" else 0o600)
    write_job("tree/ann", 6)
    for _ in range(2):
        assert h5prof(*EPILOG).stderr == ""
        assert job_nodes("out/ann/job_5.h5") == nodes and listing("out/ann") == ["job_5.h5"]
    assert [
        (status.st_uid, status.st_gid, status.st_mode & 0o777)
        for status in map(os.stat, ["out/ann", "out/ann/job_5.h5"])
    ] == [(1001, 2001, 0o700), (1001, 2001, 0o600)]
    assert listing("tree/ann") == ["6_0_n1.h5", "6_0_n2.h5"]


def test_an_epilog_does_not_fail_for_a_job_that_was_not_profiled():
    os.mkdir("tree")
    assert "no node-step files of job 5" in one_line(h5prof(*EPILOG))


def test_an_epilog_follows_no_link():
    inputs = write_job("tree/ann", 5)
    os.makedirs("out")
    os.symlink("../tree", "out/ann")
    assert "symbolic link" in one_line(h5prof(*EPILOG, status=1))
    assert all(path.exists() for path in inputs)


def site(text):
    Path("site.conf").write_text(text + "\n")
    return support.environment(H5PROF_CONF=Path("site.conf").resolve())


def test_the_sites_archive_and_codec_are_defaults():
    def codec(path):
        with h5py.File(path) as file:
            return filters_of(file["Steps/0/Nodes/n1/Network"])[-1][0]

    path, _ = write_job("tree/ann", 5)
    env = site(f"ArchiveDir={Path('archive').resolve()}\nCodec=gzip")
    nightly = ["merge", "--all", "-p", "tree", "--min-age", "0s"]
    assert "ArchiveDir" in one_line(h5prof(*nightly, status=2))
    h5prof(*nightly, env=env)
    h5prof(*nightly, "--output-dir", "flag", "--codec", "prof", env=env)
    h5prof(*nightly, "--output-dir", "variable", env=env | {"H5PROF_CODEC": "prof"})
    support.sh5util("-j", 5, "-p", "tree/ann", "-S", env=env)
    assert [
        codec(f"{folder}/job_5.h5") for folder in ("archive/ann", ".", "flag/ann", "variable/ann")
    ] == [1, 1, 48371, 48371]
    h5prof("repack", path, "copy.h5", env=env)
    with h5py.File("copy.h5") as file:
        assert file["n1/Network"].compression == "gzip"


@pytest.mark.parametrize("command", [ALL, [*EPILOG[:5], "-o", "out/ann/job_5.h5", "--remove"]])
@pytest.mark.parametrize("age, is_over", [(86400 + 60, False), (86400 + 400, True)])
def test_a_step_older_than_any_job_is_over(command, age, is_over):
    write_job("tree/ann", 5)
    os.makedirs("out/ann")
    empty = write_empty_step()
    os.utime(empty, (time.time() - age,) * 2)
    h5prof(*command)
    assert empty.exists()
    h5prof(*command, env=site("MaxJobTime=1-00:00:00"))
    assert empty.exists() != is_over
    assert missing_nodes("out/ann/job_5.h5") == (None if is_over else "1 unfinished n1\n")
