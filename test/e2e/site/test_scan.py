"""h5prof scan: the recorded jobs, what it reads, and what it prints."""

import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import pytest

import support
from analysis_support import MIB, flags_of, scan, scan_one, task, tasks, write_job, write_simple_job
from support import EPOCH, h5prof, one_line

# The long jobs shared two cores, so each of them also used little of what it held.
RECORDED_FLAGS = {
    1: {"imbalance": [5], "low-cpu": []},
    2: {"idle-tasks": [3, 4, 5], "memory-growth": [2], "low-cpu": []},
    3: {"low-cpu": []},
    4: {"low-cpu": []},
    7: {"low-cpu": []},
    **{job: {} for job in range(8, 18)},
    18: {"idle-tasks": [1, 2, 3, 4, 5, 6, 7], "low-cpu": []},
    19: {"stall": [], "low-cpu": []},
}


def by_id(jobs):
    assert len({job["job"] for job in jobs}) == len(jobs)
    return {job["job"]: job for job in jobs}


def idle_job(path, width=2):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write_simple_job(*[task(0.1)] * width, path=path)


def test_each_planted_fault_is_found_and_nothing_else(recorded):
    jobs = by_id(scan(recorded, status=3))
    assert {number: flags_of(job) for number, job in jobs.items()} == RECORDED_FLAGS
    assert jobs[1]["flags"][0]["evidence"].startswith("Task 5 on node1 did 2.5 times")
    assert jobs[2]["flags"][0]["evidence"].startswith("Tasks 3, 4 and 5 looked idle")
    assert jobs[2]["flags"][1]["evidence"].startswith("Task 2 on node1 grew")
    assert "task 0 alone" in jobs[18]["flags"][0]["evidence"]
    assert jobs[19]["flags"][0]["numbers"]["stopped_after_seconds"] == pytest.approx(105, abs=3)
    assert jobs[17]["cpu_efficiency"] == pytest.approx(0.94, abs=0.005)
    for flag in (flag for job in jobs.values() for flag in job["flags"]):
        assert re.search(r"\d", flag["evidence"]) and flag["numbers"]
        assert flag["advice"].endswith(".") and flag["advice"].count(".") == 1


def test_bytes_are_the_sums_of_the_tasks_tables(recorded):
    for number, job in by_id(scan(recorded, "-j", "1,4,7,12")).items():
        tables = [rows for path in recorded.glob(f"root/{number}_*")
                  for name, rows in support.read_tables(path).items() if "Tasks" in name]
        for key, field in ("read_bytes", "ReadMB"), ("write_bytes", "WriteMB"):
            assert job[key] == pytest.approx(sum(rows[field].sum() for rows in tables) * MIB, abs=1)
        assert job["total_bytes"] == job["read_bytes"] + job["write_bytes"]


def test_what_is_unknown_is_null(recorded):
    job = scan_one(recorded, "-j", 13)
    for key in "total_bytes", "read_bytes", "write_bytes", "io_fraction", "cpu_efficiency":
        assert job[key] is None
    assert scan_one(recorded, "-j", 4)["io_fraction"] is None


@pytest.mark.parametrize("merge", [
    pytest.param(lambda *job: h5prof("merge", *job), id="compressed"),
    pytest.param(lambda *job: h5prof("merge", *job, "--codec", "gzip"), id="gzip"),
    pytest.param(lambda *job: support.slurm_sh5util("-S", "--user", "root", *job), id="sh5util",
                 marks=support.needs_slurm)])
def test_a_job_file_gives_what_its_node_step_files_give(merge):
    profiles = support.copy_recorded("profiles", 2)
    merge("-j", 2, "-p", profiles)
    # Outside a user's folder, a job belongs to its file's owner.
    owner = Path("job_2.h5").owner()
    assert scan_one("job_2.h5") == scan_one(profiles) | {"path": "job_2.h5", "user": owner}


def test_a_job_counts_once_however_often_it_is_found():
    profiles = support.copy_recorded("profiles", 18)
    h5prof("merge", "-j", 18, "-p", profiles)
    shutil.copyfile("job_18.h5", "job_18.bak1.h5")
    assert scan_one(".", profiles, "job_18.h5", *profiles.glob("root/*"))["tasks"] == 8


@pytest.mark.parametrize("folder", [".", "profiles/root"])
def test_the_batch_file_left_by_a_merge_inside_the_job_is_no_idle_job(folder):
    profiles = support.copy_recorded("profiles", 17)
    h5prof("merge", "-j", "17.0", "-p", profiles, "--remove", "-o", f"{folder}/job_17.h5")
    assert scan_one(".", "--threshold", "min-cpu-time=0")["flags"] == []


def test_an_id_that_came_round_again_is_another_job():
    later = task(1)
    later["EpochTime"] += 400 * 86400
    os.mkdir("new")
    write_job({"0": {"n1": tasks(later)}}, "new/job_42.h5")
    idle_job("old/job_42.h5")
    assert [job["path"] for job in scan(".")] == ["./old/job_42.h5", "./new/job_42.h5"]


def test_jobs_and_users_come_worst_first():
    idle_job("archive/ann/job_1.h5", 3)
    for job, user, width in (2, "bob", 2), (3, "bob", 2), (4, "cy", 1):
        support.write_node_step(f"archive/{user}", job, 0, "n1", tasks(*[task(0.1)] * width))
    support.write_node_step("archive/dee", 5, 0, "n1", tasks(task(1)))
    ann = scan("archive")[0]["user"]
    assert ann == ("ann" if os.geteuid() == 0 else Path("archive").owner())
    jobs, users, first, *_, last = h5prof("scan", "archive").stdout.split("\n\n")
    assert [line.split()[0] for line in jobs.splitlines()] == ["job", "1", "2", "3", "4"]
    assert [line.split() for line in users.splitlines()[1:]] == [
        ["bob", "2", "2", "3.6", "low-cpu"], [ann, "1", "1", "2.7", "low-cpu"],
        ["cy", "1", "1", "0.9", "low-cpu"]]
    assert "The job was seen to use 10% of the CPU time" in first and "Ask for fewer CPUs" in first
    assert last == "4 of 5 jobs flagged.\n"
    assert [job["job"] for job in scan("archive", "--user", "bob")] == [2, 3]


def test_csv_holds_what_json_holds(recorded):
    rows = list(csv.DictReader(io.StringIO(
        h5prof("scan", recorded, "--format", "csv", "-j", "2,13,17").stdout)))
    for row, job in zip(rows, scan(recorded, "-j", "2,13,17"), strict=True):
        del job["suggestion"], job["programs"]
        at = list(job).index("flags")
        assert list(row) == [*list(job)[:at + 1], "evidence", "advice", *list(job)[at + 1:]]
        flags = job.pop("flags")
        job |= {"complete": json.dumps(job["complete"]), "profiled": json.dumps(job["profiled"]),
                "notes": " ".join(note["text"] for note in job["notes"])}
        assert row == {key: "" if value is None else str(value) for key, value in job.items()} | {
            column: " ".join(flag[key] for flag in flags)
            for column, key in (("flags", "name"), ("evidence", "evidence"), ("advice", "advice"))}


def test_names_stay_text():
    node = "=1+1\x1b[2J\"x"
    write_job({"0": {node: tasks(task(1), task(0.2), task(0.2))}}, "@\n.h5")
    assert node in scan_one("@\n.h5")["flags"][0]["evidence"]
    assert "\x1b" not in h5prof("scan", ".").stdout
    (row,) = csv.DictReader(io.StringIO(h5prof("scan", "@\n.h5", "--format", "csv").stdout))
    assert row["path"] == "'@\n.h5" and node in row["evidence"]
    os.rename("@\n.h5", b"\xff.h5")
    assert scan_one(".")["path"] == "./?.h5"


def test_since_goes_by_the_jobs_end_and_not_the_files_time():
    os.utime(idle_job("job_1.h5"), (0, 0))
    assert EPOCH + 3600 == 1_700_003_600  # 2023-11-14T23:13:20Z
    assert len(scan(".", "--since", "2023-11-14T23:13:20Z")) == 1
    assert scan(".", "--since", "2023-11-14T23:13:21Z") == []


def test_a_job_that_is_asked_for_and_absent_is_named():
    idle_job("job_1.h5")
    Path("job_2.h5").write_text("not asked for")
    assert one_line(h5prof("scan", ".", "-j", "1,9")) == "h5prof: found no job 9"


def test_unreadable_files_are_named_and_the_rest_is_scanned():
    whole = Path(idle_job("job_1.h5")).read_bytes()
    Path("job_2.h5").write_bytes(whole[:len(whole) // 2])
    Path("job_3.h5").touch()
    Path("job_4.h5").symlink_to("gone")
    support.write_node_step(".", 3, 0, "n1", tasks(task(1)))
    result = h5prof("scan", ".", "absent", "--format", "csv", status=3)
    assert sorted(line.split(": ")[1] for line in result.stderr.splitlines()) == [
        "./job_2.h5", "./job_3.h5", "./job_4.h5", "absent"]
    assert [line[0] for line in result.stdout.splitlines()[1:]] == ["1", "3"]


def test_other_files_are_passed_over_unless_named():
    with h5py.File("results.h5", "w") as file:
        file["x"] = [1]
    Path("notes.txt").write_text("hello\n")
    idle_job(".snapshot/job_1.h5")
    os.mkfifo("pipe")
    Path("loop").symlink_to(".")
    result = h5prof("scan", ".")
    assert (result.stdout, result.stderr) == ("0 of 0 jobs flagged.\n", "")
    assert scan(".") == []
    assert "not a Slurm job file" in one_line(h5prof("scan", "results.h5", status=3))
    assert "neither a profile nor" in one_line(h5prof("scan", "notes.txt", status=3))


@pytest.mark.parametrize("arguments, status, cause", [
    ([], 2, "takes a file or folder"),
    (["absent"], 1, "absent: No such file"),
    ([".", "--format", "xml"], 2, "'xml' is not a format"),
    ([".", "--since", "yesterday"], 2, "--since"),
    ([".", "-j", "1.0"], 2, "whole jobs"),
    ([".", "--threshold", "lowcpu=1"], 2, "there are idle-tasks, imbalance"),
    ([".", "--threshold", "low-cpu=40"], 2, "not a share from 0 to 1"),
    ([".", "--threshold", "stall"], 2, "not FLAG=VALUE")])
def test_wrong_usage_gets_one_line(arguments, status, cause):
    result = h5prof("scan", *arguments, status=status)
    assert cause in one_line(result) and result.stdout == ""


def test_the_manual_gives_every_default():
    defaults = re.findall(r"^  ([a-z-]+)=(\S+)", h5prof("scan", "--help").stdout, re.MULTILINE)
    manual = (support.SOURCE / "docs/reference/scan.md").read_text()
    assert len(defaults) == 20
    for name, value in defaults:
        assert f"| `{name}` | {value} |" in manual


def test_a_terminal_gets_a_progress_bar():
    """The scan waits for a pipe, which makes it long enough to show one."""
    idle_job("job_1.h5")
    ours, theirs = pty.openpty()
    with subprocess.Popen(["sleep", "1.5"], stdout=subprocess.PIPE) as slow:
        h5prof("scan", "-", "job_1.h5", stdin=slow.stdout, stderr=theirs, status=3)
    os.close(theirs)
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    assert re.search(r"Scanning \[#+ *\] +\d+%", shown) and shown.endswith("\r\x1b[K")


@support.unsanitized
def test_memory_does_not_grow_with_the_rows():
    def peak(rows):
        write_simple_job(*[task(1, rows, 1)] * 8)
        return support.peak_megabytes(support.H5PROF, "scan", "job_42.h5")

    assert peak(40_000) < peak(4_000) + 8  # The rows take 26 MB.
