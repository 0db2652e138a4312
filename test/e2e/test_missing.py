"""A job that lacks a part, or ran twice, is never judged as if it were whole (docs/missing.md)."""

import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from analysis_support import MIB, flags_of, scan, scan_one, shell, task, tasks
from support import h5prof, write_node_step

FOLDER = Path("profiles/root")


def notes(job, name):
    return [note["text"] for note in job["notes"] if note["name"] == name]


def write_busy_job(node_of_task=lambda task: task // 2):
    """Six busy tasks on n1 to n3, for an hour."""
    write_node_step(FOLDER, 42, "batch", "n1", tasks(shell()), cpus_per_task=2)
    for index in range(3):
        own = {f"Tasks/{number}": task(1) for number in range(6) if node_of_task(number) == index}
        write_node_step(FOLDER, 42, 0, f"n{index + 1}", own, index=index)


def kill_node(path):
    """Leaves what Slurm leaves of a node that died: its attributes, and no table."""
    with h5py.File(path) as old, h5py.File("empty.h5", "w") as new:
        (node,) = old
        new.create_group(node).attrs.update(old[node].attrs)
    os.replace("empty.h5", path)


def garble(path):
    Path(path).write_bytes(Path(path).read_bytes()[:96])


def in_every_form(job):
    """The job's record from its node-step files, and then from its job file alone."""
    yield scan_one("profiles", status=None), ["-j", job, "-p", "profiles"]
    h5prof("merge", "-j", job, "-p", "profiles", "--ended", status=None)
    shutil.rmtree("profiles")
    yield scan_one(f"job_{job}.h5", status=None), [f"job_{job}.h5"]


def test_a_whole_job_is_complete():
    write_busy_job()
    for job, _ in in_every_form(42):
        assert job["complete"] is True and job["notes"] == []


@pytest.mark.parametrize(
    "lose, cause",
    [(kill_node, "the node died"), (os.remove, "the file is missing"), (garble, "is unreadable")],
)
def test_a_lost_node_is_named_and_not_idle(lose, cause):
    write_busy_job()
    lose(FOLDER / "42_0_n2.h5")
    for job, source in in_every_form(42):
        (text,) = notes(job, "missing")
        assert text.startswith("Step 0 on n2: ") and cause in text
        assert job["complete"] is False and flags_of(job) == {}
        assert job["cpu_efficiency"] == pytest.approx(1, abs=0.01)
        assert text in h5prof("report", *source, "-o", "-", status=None).stdout


@pytest.mark.parametrize("lose", [kill_node, os.remove])
def test_the_batch_steps_node_holds_cpus_whose_use_is_unknown(lose):
    write_busy_job()
    lose(FOLDER / "42_0_n1.h5")
    for job, _ in in_every_form(42):
        assert job["complete"] is False and flags_of(job) == {}
        assert job["cpu_efficiency"] == pytest.approx(1, abs=0.01)


def test_the_last_node_is_missed_by_the_task_ids():
    write_busy_job(lambda task: task % 3)
    os.remove(FOLDER / "42_0_n3.h5")
    for job, _ in in_every_form(42):
        assert notes(job, "missing") == ["Step 0 on a node after n2: the file is missing."]


@pytest.mark.parametrize("lose", [kill_node, os.remove])
def test_recorded_job_1_without_its_second_node(lose):
    support.copy_recorded("profiles", 1)
    whole = scan_one("profiles")
    lost = sorted(FOLDER.glob("1_?_node2.h5"))
    for path in lost:
        lose(path)
    for job, _ in in_every_form(1):
        assert whole["complete"] and not job["complete"]
        places = [text.split(":")[0] for text in notes(job, "missing")]
        assert (
            places and places == [f"Step {path.name[2]} on node2" for path in lost][: len(places)]
        )
        assert set(flags_of(job)) <= set(flags_of(whole))


def test_a_chosen_part_is_not_called_incomplete():
    write_busy_job()
    page = h5prof("report", "-j", 42, "-p", "profiles", "-N", "n1,n3", "-o", "-").stdout
    assert "the file is missing" not in page


def write_run(steps, start, seconds, rss_mib):
    def table(first, rows, **options):
        rows = task(rows=rows, interval=1, **options)
        rows["EpochTime"] += first
        return tasks(rows)

    write_node_step(FOLDER, 8, "batch", "n1", table(start, steps * seconds, load=0, rss_mib=4))
    for step in range(steps):
        rows = table(start + step * seconds, seconds, load=1, rss_mib=rss_mib)
        write_node_step(FOLDER, 8, step, "n1", rows)


@pytest.mark.parametrize("merge_between", [False, True])
def test_a_requeued_job_is_judged_by_its_latest_run(merge_between):
    write_run(2, 0, 10, 300)
    if merge_between:
        h5prof("merge", "-j", 8, "-p", "profiles", "--remove")
    write_run(1, 26, 40, 60)
    h5prof("merge", "-j", 8, "-p", "profiles", "--remove")
    assert Path("job_8.bak1.h5").exists() == merge_between

    (job,) = scan(".")
    assert Path(job["path"]).name == "job_8.h5"
    assert (job["duration_seconds"], job["peak_memory_bytes"]) == (40, 64 * MIB)
    assert "step 1 of an earlier run" in notes(job, "requeued")[0] and job["complete"]
    assert set(support.read_tables("job_8.h5")["Steps/1/Nodes/n1/Tasks/0"]["RSS"]) == {300 * 1024}


@pytest.mark.parametrize("where", [".", "profiles/root"])
def test_extract_finishes_from_the_job_file_when_a_merge_takes_its_inputs(where):
    noise = np.random.default_rng(1).integers(1, 999, 3000)
    for node in range(40):
        rows = task(1, 3000, 1, rss_mib=noise + node)
        write_node_step(FOLDER, 42, 0, f"n{node}", tasks(rows, first=node), index=node)
    extract = ["extract", "-j", "42", "-p", "profiles", "-s", "Tasks"]
    expected = h5prof(*extract).stdout

    # The full pipe holds the command in its first tables.
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([support.H5PROF, *extract], env=support.environment(), **pipes) as reader:
        first = reader.stdout.readline()
        h5prof("merge", "-j", 42, "-p", "profiles", "--remove", "-o", f"{where}/job_42.h5")
        assert len(list(FOLDER.glob("42_*"))) < 10
        text = first + reader.stdout.read()
        assert (reader.stderr.read(), reader.wait()) == ("", 0)
    assert text == expected
