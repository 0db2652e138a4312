"""merge --all --metrics: its figures against the files, and its form against promtool."""

import os
import re
import time
from pathlib import Path

import pytest

import support
from plugin_support import needs
from support import h5prof, one_line

ALL = ["merge", "--all", "-p", "profiles", "--output-dir", "archive", "--metrics", "night.prom"]


def night(*options, min_age=0, status=0):
    h5prof(*ALL, "--min-age", min_age, *options, status=status)
    found = re.findall(r"^h5prof_merge_(\w+) (.*)", Path("night.prom").read_text(), re.MULTILINE)
    return {name.removesuffix("_timestamp_seconds"): int(value) for name, value in found}


def bytes_on_disk():
    return sum(path.stat().st_size for path in Path().rglob("*.h5") if path.is_file())


def test_a_good_night():
    support.copy_recorded("profiles", 8, 10, 14)
    for path in Path("profiles").rglob("*.h5"):
        os.utime(path, None if path.name.startswith("14_") else (0, time.time() - 7200))
    before, start = bytes_on_disk(), int(time.time())
    metrics = night("--remove", min_age="1h")
    assert start - 1 <= metrics.pop("last_run") == metrics.pop("last_success") <= time.time()
    assert metrics == {
        "jobs_merged": 2,
        "jobs_failed": 0,
        "files_unreadable": 0,
        "files_waiting": 2,
        "saved_bytes": before - bytes_on_disk(),
    }


@pytest.mark.parametrize("old_file", ["extended", "backed up"])
def test_saved_bytes_allow_for_an_old_job_file(old_file):
    support.copy_recorded("profiles", 10)
    Path("archive/root").mkdir(parents=True)
    h5prof("merge", "-j", "10.batch", "-p", "profiles", "-o", "archive/root/job_10.h5")
    if old_file == "backed up":
        Path("archive/root/job_10.h5").write_text("something else\n" * 100)
    before = bytes_on_disk()
    assert night("--remove")["saved_bytes"] == before - bytes_on_disk() > 0


def test_without_remove_nothing_is_saved_and_a_job_counts_once():
    support.copy_recorded("profiles", 8)
    before = bytes_on_disk()
    first, second = night(), night()
    assert (first["jobs_merged"], first["saved_bytes"]) == (1, before - bytes_on_disk())
    assert (second["jobs_merged"], second["saved_bytes"], second["files_waiting"]) == (0, 0, 3)


def test_a_bad_night_keeps_the_time_of_the_last_good_one():
    support.copy_recorded("profiles", 8, 10)
    Path("archive/root/job_10.h5").mkdir(parents=True)
    Path("profiles/root/99_0_node1.h5").write_text("not a profile\n" * 100)
    metrics = night("--remove", "--ended", status=1)
    expected = {"jobs_merged": 1, "jobs_failed": 2, "files_unreadable": 1, "files_waiting": 4}
    assert metrics.items() >= (expected | {"last_success": 0}).items()

    Path("night.prom").write_text("h5prof_merge_last_success_timestamp_seconds 1700000000\n")
    Path("archive/root/job_10.h5").rmdir()
    assert night("--remove", "--ended", status=3)["last_success"] == 1_700_000_000
    Path("profiles").rename("unmounted")
    metrics = night(status=1)
    assert metrics["last_success"] == 1_700_000_000 and "files_waiting" not in metrics


@needs("promtool")
def test_promtool_accepts_a_good_night_and_a_bad_one():
    support.copy_recorded("profiles", 8)
    for options, status in ([], 0), (["-p", "absent"], 1):
        night(*options, status=status)
        checked = support.run("promtool", "check", "metrics", input=Path("night.prom").read_text())
        assert checked.stdout + checked.stderr == ""


def test_metrics_that_cannot_be_written_do_not_stop_the_merge():
    support.copy_recorded("profiles", 8)
    result = h5prof(*ALL[:-1], "absent/night.prom", "--min-age", 0, status=1)
    assert "absent/night.prom" in one_line(result) and Path("archive/root/job_8.h5").exists()


def test_metrics_are_of_real_runs_of_all_jobs():
    assert "--dry-run" in one_line(h5prof(*ALL, "--dry-run", status=2))
    assert "--all" in one_line(h5prof("merge", "-j", 8, "--metrics", "night.prom", status=2))
    assert not Path("night.prom").exists()
