"""Real jobs from three releases of Slurm. test/data/README.md has their truth."""

import os
import re
import shutil
import time
from pathlib import Path

import pytest

import support
from accounting_support import (
    NO_CHANGE,
    h5prof,
    note_names,
    options,
    row,
    screen,
    summary,
)
from analysis_support import GIB, MIB, flags_of

DATA = support.SOURCE / "test" / "data"
ACCOUNTED = [
    ("default-interval", [2, 3, 4, 6, 7, 8]),
    ("over-limit", [1]),
    ("slurm-24.11/stale-gpu-fields", [1, 2, 3, 4, 5, 6, 7]),
    ("slurm-24.11/extern-only", [1, 3]),
    ("slurm-26.05/cgroup-v2", [1, 2, 3]),
    ("slurm-26.05/empty-extern", [1, 3]),
]
JOBS = [(folder, job) for folder, jobs in ACCOUNTED for job in jobs]


def alone(folder, job):
    return ["-j", job, "-p", DATA / folder]


def accounted(folder, job):
    return [*alone(folder, job), "--sacct-file", DATA / folder / "sacct.txt"]


def words(*arguments):
    return " ".join(screen(*arguments).split())


@pytest.mark.parametrize(("folder", "job"), JOBS)
def test_samples_alone_lower_nothing_and_show_no_gpu(folder, job):
    record = summary(*alone(folder, job))
    assert record["suggestion"] == NO_CHANGE
    assert (record["gpu_utilization"], record["peak_gpu_memory_bytes"]) == (None, None)
    assert {record["memory_basis"], record["cpu_basis"]} <= {"sampled", None}
    assert "at most" not in words(*alone(folder, job))


@pytest.mark.parametrize(("folder", "job"), JOBS)
def test_a_merged_file_tells_all_that_accounting_did(folder, job):
    h5prof("merge", *accounted(folder, job), "-o", "job.h5")
    record = summary(*accounted(folder, job))
    assert summary("job.h5") | {name: record[name] for name in ("path", "user")} == record
    assert record["memory_basis"] != "measured"


def test_a_peak_between_two_samples_keeps_its_memory():
    chosen = accounted("default-interval", 3)
    assert options(screen(*chosen)) == ["--time=00:05:00"]
    assert "peak seen 113 MiB" in row(screen(*chosen), "Memory")
    assert "samples 30 s apart, which miss short peaks. Measure with 'h5prof record" in words(
        *chosen
    )


def test_the_kernels_peak_is_never_undercut():
    job = summary(*accounted("slurm-26.05/cgroup-v2", 1))
    assert (job["peak_node_memory_bytes"], job["notes"]) == (359764 * 1024, [])
    assert job["suggestion"]["mem_bytes"] is None


def test_a_limit_that_the_page_cache_filled_stays():
    assert summary(*accounted("slurm-26.05/cgroup-v2", 2))["suggestion"]["mem_bytes"] is None


def test_a_job_that_slurm_killed_at_its_limit_probably_ran_out_of_memory():
    chosen = accounted("over-limit", 1)
    assert "memory-limit: The job probably ran out of memory." in words(*chosen)
    assert "enforce" not in words(*chosen)
    assert summary(*chosen)["suggestion"] == NO_CHANGE | {"mem_bytes": 1.5 * GIB}


def test_shared_pages_are_no_reason_for_more_memory():
    job = summary(*accounted("default-interval", 2))
    assert (list(flags_of(job)), note_names(job)) == (["low-cpu"], ["doubtful-memory"])
    assert job["suggestion"]["mem_bytes"] == job["requested_node_memory_bytes"]


def test_short_processes_count_only_in_accounting():
    assert re.search(r"\(0.06% (where )?seen\)", row(screen(*alone("default-interval", 4)), "CPUs"))
    assert "short processes" in summary(*alone("default-interval", 4))["notes"][0]["text"]
    job = summary(*accounted("default-interval", 4))
    assert (job["cpu_basis"], job["cpu_seconds_used"]) == ("measured", 12.974)
    assert job["suggestion"]["cpus_per_task"] is None


def test_mpirun_keeps_its_ranks_and_is_not_out_of_balance():
    for chosen in alone("default-interval", 6), accounted("default-interval", 6):
        assert list(flags_of(summary(*chosen))) == ["low-cpu"]
        assert set(options(screen(*chosen))) <= {"--time=00:05:00"}


def test_a_job_does_not_get_the_time_limit_of_the_one_that_submitted_it():
    folder = "slurm-24.11/stale-gpu-fields"
    assert summary(*accounted(folder, 7))["time_limit_seconds"] == 36000
    assert summary(*alone(folder, 7))["time_limit_seconds"] is None
    assert summary(*alone(folder, 1))["time_limit_seconds"] == 1800
    assert "GPU" not in screen(*accounted(folder, 7))


def test_steps_have_their_names():
    chosen = accounted("slurm-24.11/stale-gpu-fields", 6)
    assert row(screen(*chosen), "Steps") == "Steps 0 sleep, 1 nonexistent"
    page = h5prof("report", *chosen, "-o-").stdout
    assert "<th>1 nonexistent</th>" in page
    assert "<th>extern</th>" in page
    assert '"-4"' not in page
    h5prof("merge", *chosen, "-o", "job.h5")
    for listing in h5prof("info", *chosen).stdout, h5prof("info", "job.h5").stdout:
        assert row(listing, "1 ").endswith(" node3 nonexistent")
        assert row(listing, "extern").startswith("extern 1 1 ")


@pytest.mark.parametrize("folder", ["slurm-24.11/extern-only", "slurm-26.05/empty-extern"])
def test_a_job_with_only_an_extern_step_was_not_profiled(folder):
    job, bare = summary(*accounted(folder, 2)), summary(*alone(folder, 2))
    assert (job["profiled"], job["peak_node_memory_bytes"]) == (
        False,
        pytest.approx(603 * MIB, rel=0.001),
    )
    assert job["suggestion"] == NO_CHANGE | {"time_seconds": 120}
    assert (bare["profiled"], bare["peak_node_memory_bytes"]) == (False, None)
    for chosen in accounted(folder, 2), alone(folder, 2):
        assert "The job was not profiled" in words(*chosen)
        page = h5prof("report", *chosen, "-o-").stdout
        assert "<h3>The job was not profiled</h3>" in page
        assert "Nothing stands out" not in page


def test_an_extern_step_without_a_process_has_not_died():
    assert note_names(summary(*alone("slurm-26.05/running", 1))) == ["running"]


def test_jobs_with_an_empty_extern_step_are_whole_and_leave_nothing_behind():
    shutil.copytree(DATA / "slurm-26.05/empty-extern/root", "p/root")
    merge = ["merge", "-j1,3", "-pp", "--output-dir=archive", "--remove"]
    # Within five minutes of a job's end, an empty file may be that of a step that is being killed.
    for age in 0, 600:
        for path in Path("p/root").iterdir():
            os.utime(path, (time.time() - age,) * 2)
        h5prof(*merge)
        for path in Path("archive").glob("*/job_[13].h5"):
            assert (summary(path)["complete"], summary(path)["notes"]) == (True, [])
    assert os.listdir("p/root") == ["2_4294967292_node1.h5"]
    assert sorted(os.listdir("archive/root")) == ["job_1.h5", "job_3.h5"]
