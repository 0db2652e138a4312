"""The jobs that only accounting knows: each stands once in the database, and only on the page."""

import os
import random
import time
from pathlib import Path

import pytest

from accounting_support import h5prof, sacct
from analysis_support import scan
from month_support import APRIL, MARCH, data_of, line, page_text, profile, profiled
from scan_support import DAY, query

KEPT = ("--database", "jobs.db")


def total(*arguments, **options):
    sums = data_of(page_text(*arguments, **options))["total"]
    return sums["jobs"], sums["cpu"]["held"]


def test_a_database_keeps_them_for_the_page_alone():
    accounting = sacct(
        profiled(1, "ann"),
        line(2, "bob", cpus=8),
        line(3, "bob", State="PENDING", Start="Unknown", End="Unknown"),
    )
    for _ in range(2):
        h5prof("scan", "archive", *KEPT, accounting)
        assert query("SELECT job, profiled, path IS NULL FROM jobs") == [(1, 1, 0), (2, 0, 1)]
    assert total(*KEPT, *MARCH) == total("archive", *KEPT, accounting, *MARCH) == (2, 9)
    assert total(*KEPT, "--user", "bob") == total(*KEPT, "-j", 2) == (1, 8)
    assert [job["job"] for job in scan(*KEPT)] == [1]
    assert scan(*KEPT, "--by", "user")[-1]["jobs"] == 1


def test_a_profile_that_comes_late_takes_the_row():
    accounting = sacct(profiled(1, "ann"), line(2, "bob", cpus=8))
    h5prof("scan", "archive", *KEPT, accounting)
    profile(2, "bob")
    h5prof("scan", "archive", *KEPT)
    assert query("SELECT job, profiled, cpus_held FROM jobs") == [(1, 1, 1), (2, 1, 8)]
    os.remove("archive/bob/job_2.h5")
    assert total("archive", *KEPT, accounting) == (2, 9)
    assert query("SELECT count(*) FROM jobs WHERE profiled") == [(2,)]
    assert [job["job"] for job in scan("archive", *KEPT, accounting)] == [1]


def test_a_running_job_holds_its_cpus_until_it_ends():
    other = profiled(1, "ann", day=33, hours=24)
    running = line(2, "bob", day=31, cpus=10, State="RUNNING", End="Unknown")
    h5prof("scan", "archive", *KEPT, sacct(other, running))
    cpu = data_of(page_text(*KEPT, *MARCH))["total"]["cpu"]
    assert (cpu["held"], cpu["used"]) == (240, None)
    h5prof("scan", *KEPT, sacct(line(2, "bob", day=31, hours=96, cpus=10), path="later.txt"))
    h5prof("scan", *KEPT, sacct(other, running), "--threshold", "low-cpu=0.3")
    cpu = data_of(page_text(*KEPT, *MARCH))["total"]["cpu"]
    assert (cpu["held"], cpu["used"], total(*KEPT, *APRIL)) == (240, 24, (2, 744))


def test_each_run_of_a_requeued_job_counts():
    accounting = sacct(line(1, "ann", hours=5, State="REQUEUED"), profiled(1, "ann", day=2))
    for _ in range(2):
        assert total("archive", *KEPT, accounting) == (2, 6)


def test_text_of_another_zone_counts_no_job_twice():
    assert total("archive", sacct(profiled(1, "ann", day=2)), TZ="XXX-9") == (1, 1)


@pytest.mark.parametrize("zone", ["UTC", "CET-1CEST,M3.5.0,M10.5.0/3", "XXX-5:45"])
def test_the_months_and_every_chart_add_up_to_the_jobs(zone):
    Path("archive").mkdir()
    chance = random.Random(1)
    jobs = [
        (chance.uniform(1, 28), chance.randint(1, 700), chance.randint(1, 9)) for _ in range(60)
    ]
    lines = [line(1 + at, f"user{at % 7}", *job) for at, job in enumerate(jobs)]
    h5prof("scan", "archive", *KEPT, sacct(*lines))
    held = []
    for period in MARCH, APRIL, (), ("--since", "2023-06-01", "--until", "2024-06-01"):
        data = data_of(page_text(*KEPT, *period, TZ=zone))
        held.append(data["total"]["cpu"]["held"])
        assert len(data["chart"]) == 2
        for bars in data["chart"].values():
            for figure in "held", "used":
                drawn = sum(bar["cpu"][figure] for bar in bars)
                assert drawn == pytest.approx(data["total"]["cpu"][figure])
    wanted = sum(hours * cpus for _, hours, cpus in jobs)
    assert [held[0] + held[1], *held[2:]] == pytest.approx([wanted] * 3)


def fake_sacct(script):
    Path("bin").mkdir()
    Path("bin/sacct").write_text(f'#!/bin/sh\necho "$@" >>asked\n{script}\n')
    os.chmod("bin/sacct", 0o755)
    return {"PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root's scan lists the cluster for a database")
def test_a_nightly_scan_goes_on_from_the_last():
    Path("archive").mkdir()
    sacct(line(1, "ann"))
    path = fake_sacct("cat sacct.txt")
    for days in 62, 1:
        h5prof("scan", "archive", *KEPT, "--sacct", **path)
        assert Path("asked").read_text().count("--allusers") in (days, days + 1)
        os.remove("asked")
    since = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 40 * DAY))
    until = time.strftime("%Y-%m-%d", time.gmtime(time.time() + 40 * DAY))
    assert data_of(page_text(*KEPT, "--since", since, "--until", until))["unlisted"] is None
    assert data_of(page_text(*KEPT, *MARCH))["unlisted"]["first"].startswith("2024-03-01")
    assert total(*KEPT) == (1, 1)


def test_a_failing_sacct_gets_one_line_and_a_page_that_says_so():
    profile(1, "ann")
    sacct(line(1, "ann"))
    path = fake_sacct('case "$*" in *starttime=2024-03-1*) exit 1;; esac; cat sacct.txt')
    result = h5prof("scan", "archive", "--sacct", "--format", "html", *MARCH, **path)
    assert result.stderr.count("going on without accounting") == 1
    assert data_of(result.stdout)["unlisted"]["first"].startswith("2024-03-11")
