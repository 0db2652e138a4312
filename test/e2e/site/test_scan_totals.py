"""scan's monthly report: periods, groups, and the worst few."""

import csv
import io
import re

import pytest

import support
from analysis_support import scan
from scan_support import accounted, archived
from support import h5prof, one_line, write_node_step

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def month():
    """One hour each: two jobs use 1 of 10 CPUs, one uses its only one, and one has no samples."""
    accounted("archive/daemon/job_1.h5", "physics", cpus=10, load=1, rss_mib=1024)
    accounted("archive/daemon/job_2.h5", "physics", cpus=10, load=1, rss_mib=3072, days=5, gpus=2)
    accounted("archive/nobody/job_3.h5", MARKUP, load=1, rss_mib=2048, days=9, partition="big")
    write_node_step("archive/root", 4, 0, "n1", {})
    return "archive"


def groups(*arguments, by):
    return {row[by]: row for row in scan(*arguments, "--by", by)}


def test_groups_add_up_and_efficiency_is_weighted(month):
    users = groups(month, by="user")
    assert list(users) == ["daemon", "nobody", "root", "(total)"]
    assert users["(total)"] | {"flags": ""} == {
        "user": "(total)",
        "jobs": 4,
        "flagged": 2,
        "cpu_hours_at_stake": 18,
        "cpu_hours_held": 21,
        "cpu_hours_used": 3,
        "cpu_efficiency": 0.1429,
        "gpu_hours_held": 2,
        "gpu_hours_used": None,
        "gpu_efficiency": None,
        "memory_gib_hours_requested": 12,
        "memory_gib_hours_used": 6,
        "memory_efficiency": 0.5,
        "flags": "",
    }
    assert (users["daemon"]["cpu_efficiency"], users["nobody"]["cpu_efficiency"]) == (0.1, 1)
    assert users["root"]["cpu_hours_used"] is None
    for by, names in ("account", ["physics", MARKUP, None]), ("partition", ["cpu", "big", None]):
        found = groups(month, by=by)
        assert list(found) == [*names, "(total)"]
        assert [row["cpu_hours_held"] for row in found.values()] == [20, 1, None, 21]


def test_gpu_hours_are_those_of_the_samples():
    fields = [*support.TASKS.descr, ("GPUMemMB", "<u8"), ("GPUUtilization", "<f8")]
    accounted("job_1.h5", "ml", gpus=4, dtype=fields, GPUUtilization=150, GPUMemMB=100)
    accounted("job_2.h5", "ml", gpus=4)
    row = groups(".", by="account")["ml"]
    assert (row["gpu_hours_held"], row["gpu_hours_used"]) == (8, pytest.approx(1.5, abs=0.02))
    assert row["gpu_efficiency"] == pytest.approx(0.375, abs=0.005)


def test_every_format_has_the_same_groups(month):
    arguments = (month, "--by", "user", "--top", 1)
    rows = scan(*arguments)
    assert [(row["user"], row["jobs"]) for row in rows] == [("daemon", 2), ("(total)", 4)]
    text = h5prof("scan", *arguments, "--format", "csv").stdout
    assert list(csv.DictReader(io.StringIO(text))) == [
        {name: "" if value is None else str(value) for name, value in row.items()} for row in rows
    ]
    table = h5prof("scan", *arguments).stdout
    assert table.splitlines()[2].split()[:7] == ["(total)", "4", "2", "18", "21", "3", "14"]
    assert "the worst 1 of 3 users" in table


def test_periods_that_meet_share_no_job():
    archived("job_1.h5")
    end = "2023-11-14T23:13:20Z"
    assert (scan(".", "--until", end), len(scan(".", "--since", end))) == ([], 1)
    assert len(scan(".", "--until", "2023-11-14T23:13:21Z")) == 1


def test_the_table_shows_the_worst_twenty_and_data_has_all():
    for job in range(1, 26):
        archived(f"job_{job}.h5", load=job / 100)
    text = h5prof("scan", ".").stdout
    assert re.findall(r"^Job (\d+)", text, re.MULTILINE) == [str(job) for job in range(1, 21)]
    assert text.endswith("worst 20 of 25 entries. --top shows more.\n25 of 25 jobs flagged.\n")
    assert h5prof("scan", ".", "--top", "all").stdout.count("\nJob ") == 25
    assert len(scan(".")) == 25 and [job["job"] for job in scan(".", "--top", 2)] == [1, 2]


def test_an_array_is_one_entry():
    for job, load in (10, 0.2), (11, 0.1), (12, 1):
        accounted(f"job_{job}.h5", "a", load=load, array=(12, job - 10), rss_mib=2048)
    accounted("job_13.h5", "a", load=0, array=(13, 0), rss_mib=2048)
    jobs, _, array, single, last = h5prof("scan", ".").stdout.split("\n\n")
    assert [(line.split()[0], line.split()[-2]) for line in jobs.splitlines()[1:]] == [
        ("12_*", "1.7"),
        ("13", "1"),
    ]
    assert array.startswith("Array 12: 2 of 3 jobs flagged. The worst is job 11 in ./job_11.h5")
    assert single.startswith("Job 13") and last == "3 of 4 jobs flagged.\n"
    assert len(scan(".")) == 4


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--by node", "not job, user"),
        ("--top few", "--top"),
        ("--until soon", "--until"),
        ("--since 2024-04-01 --until 2024-03-01", "later than --since"),
        ("--workers 0", "--workers"),
        ("--database=", "name is empty"),
    ],
)
def test_wrong_usage_gets_one_line(arguments, cause):
    assert cause in one_line(h5prof("scan", ".", *arguments.split(), status=2))
