"""Which job and which run a file belongs to. Every command must give the same answer."""

import os
import shutil
from pathlib import Path

import h5py
import pytest

import support
from accounting_support import FIXTURES, NO_CHANGE, note_names, run, sacct, step
from analysis_support import MIB, scan, scan_one
from history_support import (
    NIGHT,
    samples_from,
    site,
    summarized,
    write_dead_share,
    write_run,
    write_share,
)
from scan_support import DAY, query
from support import EPOCH, h5prof

ANN = "profiles/ann"


def test_a_report_of_an_array_has_what_its_summary_has():
    source = ["-j", 4, "-p", FIXTURES, "--sacct-file", FIXTURES / "sacct.txt"]
    screen = h5prof("summary", *source).stdout
    page = h5prof("report", *source, "-o", "-").stdout
    lines = [line.split()[1] for line in screen.splitlines() if line.startswith("#SBATCH")]
    assert lines and all(line in page for line in lines)
    assert "3 elements of array 4" in screen and "3 elements" in page


def test_the_lines_for_one_element_say_that_they_are_not_the_arrays():
    source = ["-p", FIXTURES, "--sacct-file", FIXTURES / "sacct.txt"]
    assert "this element alone" in h5prof("summary", "-j", "4_0", *source).stdout
    assert "this element alone" not in h5prof("summary", "-j", 4, *source).stdout


def test_a_backup_beside_a_job_shows_the_requeue_to_every_command():
    there = site()
    for start in EPOCH - 7200, EPOCH:
        write_run(ANN, start=start)
        h5prof(*NIGHT, "--remove", **there)
    assert sorted(os.listdir("archive/ann")) == ["job_7.bak1.h5", "job_7.h5"]
    accounting = sacct(run(7, cpus=1), step("batch", job=7), step(0, job=7))
    for job in (
        scan_one(accounting, **there),
        summarized("-j", 7, accounting, **there),
        summarized("archive/ann/job_7.h5", accounting, **there),
    ):
        assert "requeued" in note_names(job)
        assert job["suggestion"]["time_seconds"] in (None, DAY)


@pytest.mark.parametrize("cause", ["summer time ended", "the job file was touched"])
def test_reading_and_merging_take_the_new_run(cause):
    there = site()
    write_run(ANN, rows=20, rss_mib=300, clock_ahead=3600 * (cause == "summer time ended"))
    h5prof(*NIGHT, "--remove", **there)
    write_run(ANN, start=EPOCH + 1200, rows=20, rss_mib=50)
    if cause == "summer time ended":
        os.utime("archive/ann/job_7.h5", (EPOCH + 700,) * 2)
    before = summarized("-j", 7, **there)["peak_memory_bytes"]
    h5prof(*NIGHT, "--remove", **there)
    assert before == summarized("-j", 7, **there)["peak_memory_bytes"] == 100 * MIB


def test_an_expedited_requeue_is_not_blended_with_its_first_run():
    shutil.copytree(support.SOURCE / "test/data/slurm-26.05/expedited", "profiles")
    before = summarized("-j", 1, "-p", "profiles")
    h5prof("merge", "-j", 1, "-p", "profiles")
    for job in before, summarized("job_1.h5"):
        assert round(job["peak_memory_bytes"] / MIB) == 52 and "requeued" in note_names(job)


@pytest.mark.parametrize("is_first_merged", [True, False])
@pytest.mark.parametrize("steps", [("batch", 0), (0,)])
def test_an_id_that_comes_round_again_is_another_job(steps, is_first_merged):
    there = site()
    write_run(ANN, 100, load=0.5, steps=steps)
    if is_first_merged:
        h5prof(*NIGHT, "--remove", **there)
    write_run(ANN, 100, EPOCH + 200 * DAY, node="n2", steps=steps)
    for _ in "before the merge", "after it":
        jobs = scan("--database", "jobs.db", "profiles", "archive", **there)
        assert sorted((j["cpu_efficiency"], j["duration_seconds"], j["nodes"]) for j in jobs) == [
            (0.5, 3600, 1),
            (1, 3600, 1),
        ]
        assert [note_names(job) for job in jobs] == [[], []]
        assert summarized("-j", 100, **there)["cpu_efficiency"] == 1
        h5prof(*NIGHT, "--remove", **there)
    assert not os.listdir(ANN) and query("SELECT count(*) FROM jobs") == [(2,)]


def write_unreadable_share(job, step, node, start):
    """Slurm's file while its step runs, if more than the tasks is profiled."""
    path = write_share(ANN, job, step, node, start)
    os.truncate(path, 96)
    os.utime(path, (start, start))


def test_a_file_that_an_earlier_job_left_behind_does_not_hide_its_backup():
    there = site()
    write_run(ANN, 100, load=0.5)
    h5prof(*NIGHT, **there)
    os.remove(f"{ANN}/100_0_n1.h5")
    write_run(ANN, 100, EPOCH + 200 * DAY, node="n2")
    h5prof(*NIGHT, **there)
    jobs = scan("profiles", "archive", **there)
    assert {job["cpu_efficiency"]: note_names(job) for job in jobs} == {0.5: [], 1: []}


@pytest.mark.parametrize("first_merge", [None, "7"])
@pytest.mark.parametrize("second_merge", ["7", "7.1"])
def test_a_running_batch_step_that_does_not_read_bridges_a_long_pause(first_merge, second_merge):
    there = site() | {"status": None}
    write_unreadable_share(7, "batch", "n1", EPOCH)
    for number, start, merge in (0, EPOCH + 5, first_merge), (1, EPOCH + 8 * DAY, second_merge):
        write_share(ANN, 7, number, "n1", start, samples_from(start))
        assert len(scan("profiles", "archive", **there)) == 1
        if merge:
            h5prof("merge", "-j", merge, "--output-dir", "archive", "--remove", **there)
    write_share(ANN, 7, "batch", "n1", EPOCH, samples_from(EPOCH, 0, rows=9 * 24, interval=3600))
    h5prof(*NIGHT, "--remove", **there)
    assert os.listdir("archive/ann") == ["job_7.h5"] and not os.listdir(ANN)
    assert note_names(scan_one("archive", **there)) == []


def test_a_new_jobs_running_batch_step_does_not_join_it_to_an_old_job():
    there = site() | {"status": None}
    write_run(ANN, steps=["batch"])
    h5prof(*NIGHT, "--remove", **there)
    write_unreadable_share(7, "batch", "n2", EPOCH + 200 * DAY)
    write_run(ANN, start=EPOCH + 200 * DAY, node="n2", steps=[0])
    h5prof(*NIGHT, "--remove", **there)
    assert sorted(os.listdir("archive/ann")) == ["job_7.bak1.h5", "job_7.h5"]


def test_an_earlier_jobs_unmerged_step_joins_its_merged_one():
    there = site()
    write_run(ANN, steps=[0])
    h5prof(*NIGHT, "--remove", **there)
    write_run(ANN, start=EPOCH + 4000, steps=[1])
    write_run(ANN, start=EPOCH + 200 * DAY, node="n2", steps=[0])
    for _ in "before the merge", "after it":
        assert sorted(job["duration_seconds"] for job in scan(**there)) == [3600, 7600]
        h5prof(*NIGHT, "--remove", **there)


@pytest.mark.parametrize("other", ["bob", "ann"])
def test_two_clusters_each_keep_their_job(other):
    for cluster, user in ("east", "ann"), ("west", other):
        write_run(f"profiles/{user}", 100, node=f"{cluster}1")
        h5prof(*NIGHT, "--remove", **site(cluster))
    for options in [], ["--database", "jobs.db"], ["--database", "jobs.db"]:
        jobs = scan("archive", *options)
        assert sorted((job["cluster"], job["user"], job["nodes"]) for job in jobs) == [
            ("east", "ann", 1),
            ("west", other, 1),
        ]


@pytest.mark.parametrize("has_accounting", [True, False])
def test_a_batch_step_that_only_waited_is_no_ground_for_a_flag_or_advice(has_accounting):
    write_run(ANN, steps=["batch"], rss_mib=4)
    h5prof("merge", "-j", 7, "-p", "profiles")
    lines = run(7), step("batch", job=7, ElapsedRaw=3600), step(0, job=7, ElapsedRaw=3590)
    options = ["job_7.h5", *[sacct(*lines)] * has_accounting]
    for job in summarized(*options), scan_one(*options):
        assert not job["complete"] and job["flags"] == []
        assert job["suggestion"] in (None, NO_CHANGE)


def test_summary_finds_several_jobs_in_slurms_folder_alone():
    shutil.copytree(FIXTURES, "profiles")
    env = support.environment(SLURM_CONF=support.slurm_conf("etc", "profiles"))
    for jobs, options in ("2,3", []), ("4", ["--sacct-file", FIXTURES / "sacct.txt"]):
        named = h5prof("summary", "-j", jobs, "-p", "profiles", *options, env=env).stdout
        assert h5prof("summary", "-j", jobs, *options, env=env).stdout == named != ""


def test_a_journal_whose_step_is_merged_already_goes_in_silence():
    there = site()
    table = samples_from(EPOCH)
    write_share(ANN, 7, 0, "n1", EPOCH, table)
    h5prof(*NIGHT, "--remove", **there)
    write_dead_share(ANN, 7, 0, "n1", EPOCH, table[:100])
    Path(ANN, "7_0_n1.h5").unlink()
    assert h5prof(*NIGHT, "--remove", **there).stderr == "" and not os.listdir(ANN)
    with h5py.File("archive/ann/job_7.h5") as file:
        assert len(file["Steps/0/Nodes/n1/Tasks/0"]) == 120
