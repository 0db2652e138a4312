"""A summary from accounting alone, and of the user's last job."""

import getpass
import os

import pytest

import support
from accounting_support import (
    NO_CHANGE,
    h5prof,
    note_names,
    row,
    run,
    sacct,
    screen,
    step,
    summary,
)
from analysis_support import GIB, MIB, flags_of, task, tasks

DATA = support.SOURCE / "test" / "data"
REAL = f"--sacct-file={DATA}/default-interval/sacct.txt"
ME = getpass.getuser()


def test_accounting_alone_tells_what_seff_does():
    shown = screen("-j6", REAL)
    assert shown.startswith("Job 6 (mpi2): COMPLETED\nStarted 2026-12-31 22:28:47 UTC, user root")
    assert row(shown, "Nodes") == "Nodes 2 unknown"
    assert row(shown, "CPUs") == "CPUs 4 mean 0.05 (1.2%)"
    assert row(shown, "Memory") == "Memory 2.00 GiB a node node peak seen 511 MiB (25%)"
    assert row(shown, "Time").startswith("Time 10m 00s 2m 47s (28%)")
    assert "submit it with --profile=task" in " ".join(shown.split())
    job = summary("-j6", REAL)
    assert (job["cpu_seconds_used"], job["cpu_seconds_held"]) == (8.228, 668)
    assert (job["peak_memory_bytes"], job["memory_basis"]) == (710876 * 1024, "sampled")
    assert (job["profiled"], job["complete"], job["path"]) == (False, None, None)
    assert (list(flags_of(job)), note_names(job)) == (["low-cpu", "unused-memory"], ["unprofiled"])


@pytest.mark.parametrize(
    ("folder", "job", "changes"),
    [
        ("default-interval", 2, {"time_seconds": 300}),
        ("default-interval", 3, {"time_seconds": 300}),
        ("default-interval", 7, {"time_seconds": 240}),
        ("over-limit", 1, {"mem_bytes": 1.5 * GIB}),
        ("slurm-26.05/cgroup-v2", 1, {"time_seconds": 120}),
        ("slurm-26.05/cgroup-v2", 3, {"mem_bytes": 300 * MIB}),
    ],
)
def test_accounting_alone_lowers_only_the_time(folder, job, changes):
    record = summary("-j", job, "--sacct-file", DATA / folder / "sacct.txt")
    assert record["suggestion"] == NO_CHANGE | changes


def test_an_array_without_profiles_gets_one_summary():
    array = summary("-j4", "--sacct-file", DATA / "accounting" / "sacct.txt")
    assert [element["profiled"] for element in array["elements"]] == [False] * 3
    assert array["suggestion"] == NO_CHANGE | {"time_seconds": 120}


def test_a_running_job_has_no_figures_yet():
    job = summary("-j42", sacct(run(State="RUNNING", End="Unknown"), step("batch", MaxRSS="1G")))
    assert (job["complete"], job["peak_memory_bytes"], job["suggestion"]) == (
        False,
        None,
        NO_CHANGE,
    )


@pytest.mark.parametrize("chosen", [["-j43"], ["-j42.0"], ["-j42", "--user=other"], ["-j44"]])
def test_what_accounting_cannot_answer_gets_one_line(chosen):
    text = sacct(run(User="ann"), run(44, State="PENDING", Start="Unknown", End="Unknown"))
    assert "no profile folder" in support.one_line(h5prof("summary", *chosen, text, status=1))


def test_the_last_job_is_the_users_own_that_ended_last():
    text = sacct(
        run(50, User=ME, start=100, seconds=60),
        run(7, User=ME, seconds=600),
        run(51, User="other", seconds=900),
        run(52, User=ME, start=700, State="RUNNING", End="Unknown"),
        run(53, User=ME, State="PENDING", Start="Unknown", End="Unknown"),
    )
    assert summary(text)["job"] == 7
    assert summary(text, "--user=other")["job"] == 51
    assert "no recent job of ann" in support.one_line(
        h5prof("summary", text, "--user=ann", status=1)
    )


def test_without_accounting_the_last_job_is_the_newest_profile():
    for job, user, age in (9, ME, 10), (50, ME, 500), (51, "other", 0):
        path = support.write_node_step(f"p/{user}", job, "batch", "n1", tasks(task(1)))
        os.utime(path, (support.EPOCH + 4000 - age,) * 2)
    assert summary(SLURM_CONF=support.slurm_conf("etc", "p"))["job"] == 9
    assert summary("-pp")["job"] == 9
