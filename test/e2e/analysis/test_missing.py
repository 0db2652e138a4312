"""A job that lacks a part, or ran twice, is never judged as if it were whole."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from analysis_support import MIB, flags_of, scan, scan_one, shell, task, tasks
from support import h5prof, write_node_step

FOLDER = Path("profiles/root")
MERGE_IN_PLACE = ["merge", "-j", 8, "-p", "profiles", "-o", FOLDER / "job_8.h5"]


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


def write_step(step, first, rows, **options):
    rows = task(rows=rows, interval=1, **options)
    rows["EpochTime"] += first
    with h5py.File(write_node_step(FOLDER, 8, step, "n1", tasks(rows)), "r+") as file:
        began = time.asctime(time.gmtime(support.EPOCH + first))
        file["n1"].attrs["Start Time"] = np.bytes_([began])


def write_run(steps, start, seconds, rss_mib):
    write_step("batch", start, steps * seconds, load=0, rss_mib=4)
    for step in range(steps):
        write_step(step, start + step * seconds, seconds, load=1, rss_mib=rss_mib)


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


def leave_unclosed(step, node):
    """Slurm's file while a step runs that profiles a node's series."""
    shutil.copyfile(support.RECORDED_FOLDERS[1] / "11_0_node1.h5", FOLDER / f"8_{step}_{node}.h5")


def merge_first_run(steps, *options):
    write_run(steps, 0, 10, 300)
    h5prof(*MERGE_IN_PLACE, *options)
    os.utime(FOLDER / "job_8.h5", (time.time() - 60,) * 2)


def before_and_after_a_merge():
    yield scan_one("profiles", status=None)
    h5prof(*MERGE_IN_PLACE, "--remove", status=None)
    yield scan_one("profiles", status=None)
    yield scan_one(FOLDER / "job_8.h5", status=None)


@pytest.mark.parametrize("node", ["n1", "n2"])
def test_a_second_run_whose_batch_step_is_open_is_not_blended_with_the_first(node):
    merge_first_run(2, "--remove")
    write_run(1, 140, 40, 60)
    (FOLDER / "8_batch_n1.h5").unlink()
    leave_unclosed("batch", node)
    for job in before_and_after_a_merge():
        assert (job["duration_seconds"], job["peak_memory_bytes"]) == (40, 60 * MIB)
        assert not job["complete"] and f"batch on {node}" in notes(job, "missing")[0]
        assert "steps 1, batch of an earlier run" in notes(job, "requeued")[0]


def test_an_unclosed_file_alone_makes_the_job_incomplete_but_proves_no_requeue():
    merge_first_run(2, "--remove")
    leave_unclosed("batch", "n1")
    for job in before_and_after_a_merge():
        assert (job["duration_seconds"], job["peak_memory_bytes"]) == (20, 304 * MIB)
        (note,) = notes(job, "missing")
        assert note.startswith("Step batch on n1: the file is unreadable")
        assert not job["complete"] and not notes(job, "requeued")


def test_an_earlier_runs_dead_batch_step_does_not_split_the_latest_run():
    write_run(2, 300, 10, 300)
    write_step(2, 340, 10, load=1, rss_mib=5)  # By a clock that is ahead.
    leave_unclosed("batch", "n0")
    os.utime(FOLDER / "8_batch_n0.h5", (support.EPOCH,) * 2)
    job = scan_one("profiles", status=None)
    assert job["peak_memory_bytes"] == 304 * MIB and job["complete"]


def test_a_step_that_died_in_the_second_run_is_missing_though_the_first_run_has_it():
    merge_first_run(1, "--remove")
    write_run(2, 140, 40, 60)
    leave_unclosed(0, "n1")
    for job in before_and_after_a_merge():
        assert (job["duration_seconds"], job["peak_memory_bytes"]) == (80, 64 * MIB)
        assert not job["complete"] and "Step 0 on n1" in notes(job, "missing")[0]


def append_bytes(path):
    path.write_bytes(path.read_bytes() + b"junk")


@pytest.mark.parametrize("damage", [garble, append_bytes])
def test_a_damaged_leftover_does_not_pass_for_a_second_run(damage):
    merge_first_run(1)
    expected = scan_one("profiles")
    damage(FOLDER / "8_batch_n1.h5")
    for job in before_and_after_a_merge():
        assert job["complete"] and job["peak_memory_bytes"] == expected["peak_memory_bytes"]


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
