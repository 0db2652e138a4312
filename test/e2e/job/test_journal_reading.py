"""The commands that read a job, on the recorder's journals. No Slurm runs here."""

import contextlib
import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest

import support
from recorder_support import copy_golden, reference, write_journal
from support import EPOCH, NETWORK, TASKS, h5prof, make_table, write_node_step

FOLDER = Path("profiles/root")
BY_ID = ["-j", 7, "-p", "profiles"]


def tasks(rows, load=1.0, start=0):
    table = make_table(TASKS, rows, start=1, CPUTime=load, CPUUtilization=100 * load, RSS=1000)
    table["EpochTime"] = EPOCH + start + table["ElapsedTime"]
    return table


def row_count(*options, status=0):
    return len(h5prof("extract", *BY_ID, "-s", "Tasks", *options, status=status).stdout.split()) - 1


def record():
    (job,) = json.loads(h5prof("scan", "profiles", "--format", "json").stdout)
    job["notes"] = {note["name"]: note["text"] for note in job["notes"]}
    job["flags"] = [flag["name"] for flag in job["flags"]]
    return job


@pytest.mark.parametrize(
    "command",
    [
        ["extract", "-s", "Tasks"],
        ["extract", "-s", "Network"],
        ["item", "-s", "Tasks", "-d", "RSS"],
        ["item", "-s", "Tasks", "-d", "CPUTime", "--by", "node"],
    ],
)
def test_a_journal_reads_as_the_file_would(command):
    random = np.random.default_rng(1)
    for index, node in enumerate(["n1", "n2"]):
        tables = {"Network": make_table(NETWORK, 9), "Tasks/9": make_table(TASKS, 0)}
        for task, rows in (index, 3500), (10 + index, 1):
            values = {"RSS": random.integers(1 << 30, size=rows), "CPUTime": random.random(rows)}
            tables[f"Tasks/{task}"] = make_table(TASKS, rows, **values)
        write_journal(FOLDER, 7, 0, node, tables, index=index)
        write_node_step("files", 7, 0, node, tables, index=index)
    result = h5prof(*command, *BY_ID)
    assert result.stdout == h5prof(*command, "-j", 7, "-p", "files").stdout
    assert "still running" in result.stderr


def test_every_command_says_that_a_job_is_running():
    folder = copy_golden(2)
    by_id = ["-j", 2, "-p", "profiles"]
    info = h5prof("info", *by_id).stdout
    assert "Step 0 is running" in info and "journal" in info
    h5prof("report", *by_id)
    assert "The job is still running" in Path("job_2.html").read_text()
    job = record()
    assert (job["complete"], job["nodes"], job["tasks"]) == (False, 2, 4)
    assert list(job["notes"]) == ["running", "gpu"] and job["cpu_efficiency"] is not None
    assert "still running" in h5prof("scan", "profiles").stdout

    (journal,) = folder.glob("journal.2_0_node2.*")
    alone = h5prof("extract", journal, "-s", "Tasks").stdout
    assert alone == h5prof("extract", *by_id, "-N", "node2", "-s", "Tasks").stdout


@pytest.mark.parametrize("recorder", ["gone", "elsewhere"])
def test_a_node_that_died_in_a_job_that_has_ended(recorder):
    copy_golden(1, recorder)
    job = record()
    assert job["complete"] is False and list(job["notes"]) == ["missing", "estimate", "gpu"]
    assert "node2: the profile was cut short" in job["notes"]["missing"]
    assert "samples end 11s into the job" in job["notes"]["missing"]


def test_a_journal_that_records_its_end_is_whole():
    copy_golden(3)
    # Its script only slept, so the file alone cannot show that no step did the work.
    assert list(record()["notes"]) == ["missing"]
    assert h5prof("info", "-j", 3, "-p", "profiles").stderr == ""


def test_a_running_job_is_judged_by_what_it_has_done():
    write_journal(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(900, load=0.1)})
    write_journal(FOLDER, 7, 1, "n1", {}, start=EPOCH + 899)
    job = record()
    assert job["cpu_efficiency"] == pytest.approx(0.1, abs=0.001) and job["flags"] == ["low-cpu"]
    assert list(job["notes"]) == ["running"]


@pytest.mark.parametrize(
    "details, cause",
    [
        ({}, "has fallen behind"),
        ({"recorder": "gone"}, "was cut short"),
        ({"ended": True, "lost": 800}, "were dropped"),
    ],
)
def test_a_node_that_lacks_samples_is_not_taken_for_idle(details, cause):
    write_journal(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(900)})
    write_journal(FOLDER, 7, 0, "n2", {"Tasks/1": tasks(100)}, index=1, **details)
    job = record()
    assert job["cpu_efficiency"] == pytest.approx(1, abs=0.01) and job["flags"] == []
    assert cause in job["notes"]["missing"] and "running" in job["notes"]


def test_a_dead_batch_step_does_not_end_the_others():
    write_journal(FOLDER, 7, "batch", "n1", {"Tasks/0": tasks(10, load=0)}, "gone")
    write_journal(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(900)})
    assert record()["notes"].keys() == {"missing", "running"}


def test_the_fuller_of_a_journal_and_its_file_is_read():
    write_journal(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(50)})
    for rows_in_file in 0, 49, 50, 52:
        write_node_step(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(rows_in_file)})
        assert row_count() == max(rows_in_file, 50)
        assert record()["complete"] == (rows_in_file >= 50)
    os.truncate(FOLDER / "7_0_n1.h5", 96)
    assert row_count() == 50


def test_the_latest_run_is_read():
    write_journal(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(50, start=-900)}, start=EPOCH - 900)
    write_node_step(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(5)})
    assert row_count() == 5
    write_journal(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(3, start=900)}, start=EPOCH + 900)
    assert row_count() == 3


def test_a_step_that_finishes_during_a_command():
    journals = [
        write_journal(FOLDER, 7, 0, node, {"Tasks/0": tasks(3000)}) for node in ("n1", "n2", "n3")
    ]
    command = [str(word) for word in (support.H5PROF, "extract", *BY_ID, "-s", "Tasks")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=support.environment()) as process:
        process.stdout.readline()  # The rest is more than a pipe holds.
        for journal in journals:
            journal.unlink()
        assert len(process.stdout.readlines()) == 9000
    assert process.returncode == 0

    # A name that leads nowhere is what a journal looks like that went after it was listed.
    journals[0].symlink_to("gone")
    write_node_step(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(3001)})
    assert row_count() == 3001


def test_faulty_journals_are_named():
    write_node_step(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(5)})
    journal = write_journal(FOLDER, 7, 0, "n2", {"Tasks/1": tasks(50)}, index=1)
    sound = journal.read_bytes()
    twice = b"T\0\2\0A\0\1A\0\1"
    for data, rows, cause in [
        (sound[:-150] + b"\xff" + sound[-149:], 48, "is damaged after its first 48 rows"),
        (sound + reference.frame(sound, 7, b""), 0, "needs a newer h5prof"),
        (sound + reference.frame(sound, reference.TABLE, twice), 0, "T: the field 'A'"),
        (b"notes", 0, "not a journal"),
    ]:
        journal.write_bytes(data)
        assert row_count(status=3) == 5 + rows
        assert f"{journal}: " in (said := h5prof("info", *BY_ID, status=3).stderr) and cause in said
        assert cause in h5prof("verify", journal, status=1).stderr
    journal.write_bytes(sound)
    h5prof("verify", journal)
    journal.write_bytes(b"")
    assert row_count() == 5
    assert "the journal is empty" in support.one_line(h5prof("info", journal, status=1))


def test_sparse_journals_hold_up_no_command():
    sound = write_journal(FOLDER, 7, 0, "n1", {"Tasks/0": tasks(50)}, ended=True)
    hollow = FOLDER / "journal.8_0_n1.1700000000"
    hollow.touch()
    for path in sound, hollow:
        os.truncate(path, 15 << 40)
    merge = ["merge", "--all", "-p", "profiles", "--output-dir", "out", "--min-age=0s", "--remove"]
    for command in ["scan", "profiles"], merge:
        said = h5prof(*command, status=None).stderr
        assert f"{hollow}: not a journal" in said and f"{sound}: " in said
    assert len(h5prof("extract", "out/root/job_7.h5", "-s", "Tasks").stdout.split()) == 1 + 50
    for path in sound, hollow:
        assert path.stat().st_size == 15 << 40
        path.unlink()


def summary():
    return json.loads(h5prof("summary", *BY_ID, "--format=json").stdout)


FACTS = {
    "Job Name": "run",
    "Job Node List": "n[1-3]",
    "Job CPUs per Node": "4(x2),1",
    "Job Memory Bytes": 1 << 30,
    "Step GPUs": 2,
    "Job Start Time": EPOCH,
    "Job End Time": EPOCH + 3600,
}


def write_job(facts, nodes=("n1", "n2", "n3"), has_batch=True):
    places = [("batch", "n1", 0)] * has_batch + [(0, node, i) for i, node in enumerate(nodes)]
    for step, node, index in places:
        tables = {f"Tasks/{index}": tasks(300)}
        write_journal(FOLDER, 7, step, node, tables, index=index, ended=True, facts=facts)


@pytest.mark.parametrize(
    "change, field, value",
    [
        ({}, "cpus_held", 9),
        ({}, "gpus_held", 6),
        ({}, "time_limit_seconds", 3600),
        ({}, "requested_node_memory_bytes", 1 << 30),
        ({"Job End Time": EPOCH + 365 * 86400}, "time_limit_seconds", None),
        ({"Job End Time": EPOCH + 60}, "time_limit_seconds", None),
        ({"Job Memory Bytes": "much"}, "requested_node_memory_bytes", None),
        ({"Job Name": 5}, "name", None),
        ({"Job Node List": "other[1-3]"}, "gpus_held", None),
        ({"Job Node List": "n[1-"}, "gpus_held", None),
    ],
)
def test_the_jobs_facts(change, field, value):
    write_job(FACTS | change)
    assert summary()[field] == value
    h5prof("merge", *BY_ID, "--remove")
    assert summary()[field] == value


@pytest.mark.parametrize("text", ["4(x2)", "4(x4)", "4(x3", "4(x", "4(x3),", "-4(x3)", "9" * 30])
def test_cpus_that_make_no_sense_are_unknown(text):
    write_job({})
    unknown = summary()["cpus_held"]
    write_job(FACTS | {"Job CPUs per Node": text})
    assert summary()["cpus_held"] == unknown and summary()["nodes_held"] == 3


@pytest.mark.parametrize("has_batch", [True, False])
def test_nodes_are_called_unused_only_if_the_batch_step_was_profiled(has_batch):
    write_job(FACTS, ["n1"], has_batch)
    assert ("unused-nodes" in record()["flags"]) == has_batch


def test_watch_refreshes_until_the_job_ends():
    path = write_journal(FOLDER, 7, "batch", "n1", {"Tasks/0": tasks(50)})
    terminal, other_end = pty.openpty()
    command = [str(word) for word in (support.H5PROF, "summary", *BY_ID, "--watch")]
    process = subprocess.Popen(command, stdout=other_end, env=support.environment())
    os.close(other_end)
    try:
        shown = b""
        while b"still running" not in shown:
            shown += os.read(terminal, 4096)
        write_node_step(FOLDER, 7, "batch", "n1", {"Tasks/0": tasks(55)})
        path.unlink()
        assert process.wait(60) == 0
        with contextlib.suppress(OSError):
            while more := os.read(terminal, 4096):
                shown += more
    finally:
        process.kill()
        os.close(terminal)
    before, first, *_, last = shown.decode().split("\033[H\033[J")
    assert not before and "50s" in first and "55s" in last and "running" not in last
    assert "\033" not in h5prof("summary", *BY_ID, "--watch").stdout
