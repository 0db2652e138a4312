"""A file without samples goes only on evidence that its step is over."""

import fcntl
import os
import shutil
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from merge_support import input_nodes, job_nodes, listing, missing_nodes, noisy_tasks, write_job
from support import EPOCH, h5prof, one_line

MERGE = ["merge", "-j", "5", "-p", "in", "--remove"]
NIGHTLY = ["merge", "--all", "-p", "in", "--output-dir", ".", "--min-age", 0]
HOUR = 3600
EXTERN = 4294967292


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)
    return path


def write(step, node="n1", rows=0, start=0, ago=HOUR):
    """A file of job 5, whose step began `start` seconds after the job's first run."""
    table = noisy_tasks(rows, abs(start))
    table["EpochTime"] = EPOCH + start + np.arange(rows)
    path = support.write_node_step("in", 5, step, node, {"Tasks/0": table} if rows else {})
    with h5py.File(path, "r+") as file:
        file[node].attrs["Start Time"] = np.bytes_([time.asctime(time.gmtime(EPOCH + start))])
    return age(path, ago)


def write_stub(step, node="n1", ago=HOUR):
    """What Slurm leaves on disk while a step runs that profiles a node's series."""
    Path("in").mkdir(exist_ok=True)
    stub = support.RECORDED_FOLDERS[1] / "11_0_node1.h5"
    return age(shutil.copyfile(stub, Path(f"in/5_{step}_{node}.h5")), ago)


def overflow(path):
    """Has a writer put chunks on disk, as a long step does, and leave without closing the file."""
    script = """if True:
        import h5py, numpy, os, sys
        file = h5py.File(sys.argv[1], "r+")
        table = file["n1"].create_dataset("Tasks/7", (6000,), "u8,u8", chunks=(10,))
        for row in range(0, 6000, 10):
            table[row:row + 10] = numpy.ones(10, "u8,u8")
        os._exit(0)"""
    before = path.stat().st_size
    support.run(sys.executable, "-c", script, path)
    assert path.stat().st_size > before
    h5py.File(path).close()
    return age(path, HOUR)


@pytest.mark.parametrize("command", [MERGE, [*NIGHTLY, "--remove"], ["sh5util", *MERGE[1:5]]])
def test_a_running_step_is_kept_and_filled_in_later(command):
    running = [write("1", "n1", ago=99 * HOUR), write("1", "n 2"), write("batch")]
    expected = input_nodes([write("0", rows=9), *running])
    for _ in range(2):
        result = h5prof(*command)
        assert result.stderr == "" if "--all" in command else "3 files have no" in result.stderr
        assert job_nodes("job_5.h5") == expected and len(listing("in")) == 3
        lines = "1 unfinished n 2\n1 unfinished n1\nbatch unfinished n1\n"
        assert missing_nodes("job_5.h5") == lines
    expected |= input_nodes([write("1", "n1", 9), write("1", "n 2", 9), write("batch", rows=9)])
    h5prof(*command)
    assert job_nodes("job_5.h5") == expected and missing_nodes("job_5.h5") is None
    assert listing() == ["in", "job_5.h5"] and listing("in") == []


# Each job has an empty file of step 0, begun after 50 s, besides these.
EVIDENCE = {
    "none": (False, []),
    "a later step": (False, [dict(step="1", rows=99, start=60)]),
    "closed batch": (True, [dict(step="batch", rows=99)]),
    "begun just after the last sample": (True, [dict(step="batch", rows=50)]),
    "closed extern": (True, [dict(step=EXTERN, rows=99), dict(step="batch")]),
    "one extern of two": (False, [dict(step=EXTERN, rows=99), dict(step=EXTERN, node="n2")]),
    "open batch": (False, [dict(step="batch")]),
    "just closed": (False, [dict(step="batch", rows=99, ago=100)]),
    "another file just written": (False, [dict(step="batch", rows=99), dict(step=1, ago=9)]),
    "a clock that is ahead": (False, [dict(step="batch", rows=99, ago=-HOUR)]),
    "an earlier run's batch": (False, [dict(step="batch", rows=99, start=-900)]),
    "the same, by the files' times": (False, [dict(step="batch", rows=99, ago=2 * HOUR)]),
    "a later run's batch is open": (
        False,
        [dict(step="batch", rows=99), dict(step="batch", node="n2", start=900)],
    ),
    "an earlier run's batch died": (
        True,
        [dict(step="batch", rows=99), dict(step="batch", node="n2", start=-900)],
    ),
}


@pytest.mark.parametrize("jobs", ["5", "5.0", "5.0 after the others"])
@pytest.mark.parametrize("case", EVIDENCE)
def test_what_shows_that_a_step_is_over(case, jobs):
    is_over, others = EVIDENCE[case]
    for other in others:
        write(**other)
    if others and " " in jobs:
        h5prof(*MERGE[:-1])
    empty = write("0", start=50)
    h5prof("merge", "-j", jobs.split()[0], *MERGE[3:])
    assert empty.exists() != is_over
    assert ("0 unfinished n1\n" in (missing_nodes("job_5.h5") or "")) != is_over
    assert ("0", "n1") in job_nodes("job_5.h5")


@pytest.mark.parametrize("start, is_over", [(50, True), (900, False)])
def test_a_merged_batch_step_vouches_for_its_own_run_only(start, is_over):
    write("batch", rows=99)
    h5prof(*MERGE)
    empty = write("0", start=start)
    h5prof(*MERGE)
    assert empty.exists() != is_over


def test_a_requeued_jobs_stub_outweighs_the_merged_batch_step():
    write("batch", rows=99)
    h5prof(*MERGE)
    empty, _ = write("0", start=50), write_stub("batch")
    h5prof(*MERGE, status=3)
    assert empty.exists() and missing_nodes("job_5.h5") == "0 unfinished n1\nbatch unfinished n1\n"


def test_the_caller_can_say_that_the_steps_are_over():
    expected = input_nodes([write("0", ago=0), write("1", ago=0), write("batch", ago=0)])
    assert "removed" not in h5prof(*MERGE, "--dry-run").stdout
    assert h5prof(*MERGE, "--dry-run", "--ended").stdout.count("then removed") == 3
    h5prof(*MERGE)
    assert h5prof("merge", "-j", "5.1", *MERGE[3:], "--ended").stderr == ""
    assert missing_nodes("job_5.h5") == "0 unfinished n1\nbatch unfinished n1\n"
    assert h5prof(*MERGE, "--ended").stderr == ""
    assert job_nodes("job_5.h5") == expected and missing_nodes("job_5.h5") is None
    assert listing() == ["in", "job_5.h5"] and listing("in") == []


def test_a_lock_outweighs_the_caller():
    write("0", rows=9)
    with open(write("1")) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert h5prof(*NIGHTLY, "--remove").stderr == ""
        assert "still being written" in one_line(h5prof(*MERGE, "--ended", status=3))
    assert listing("in") == ["5_1_n1.h5"] and missing_nodes("job_5.h5") == "1 unfinished n1\n"


def test_recorded_job_8_leaves_nothing():
    support.copy_recorded("in", 8)
    assert h5prof("merge", "-j", 8, *MERGE[3:]).stderr == ""
    assert listing("in/root") == [] and missing_nodes("job_8.h5") is None


def test_an_empty_node_that_an_earlier_release_merged_is_filled_in():
    support.write_job_file("job_5.h5", {"0": {"n1": {}}})
    expected = input_nodes([write("0", rows=9)])
    assert h5prof(*MERGE).stderr == ""
    assert job_nodes("job_5.h5") == expected and listing() == ["in", "job_5.h5"]


def test_a_requeued_step_that_is_running_does_not_cost_the_first_run():
    first_run = input_nodes([write("0", rows=9)])
    h5prof(*MERGE)
    empty = write("0", start=900)
    h5prof(*MERGE)
    assert empty.exists() and job_nodes("job_5.bak1.h5") == first_run


@pytest.mark.parametrize("rows", [0, 9])
def test_a_long_step_whose_file_opens_but_lacks_tables(rows):
    write("1", rows=9)
    path = overflow(write("0", rows=rows))
    assert h5prof(*NIGHTLY, "--remove").stderr == ""
    assert missing_nodes("job_5.h5") == "0 unfinished n1\n"
    assert "closed" in one_line(h5prof(*MERGE, "--ended", status=3))
    assert path.exists() and missing_nodes("job_5.h5") == "0 unreadable n1\n"
    expected = input_nodes([write("0", rows=6000)])
    assert h5prof(*MERGE).stderr == "" and missing_nodes("job_5.h5") is None
    assert job_nodes("job_5.h5")["0", "n1"] == expected["0", "n1"]


def test_a_file_padded_with_zeros_is_closed():
    path = write("0", rows=9)
    os.truncate(path, path.stat().st_size + 5000)
    assert h5prof(*MERGE).stderr == "" and listing("in") == []


def test_a_stub_is_passed_over_at_night_until_its_job_has_ended():
    write("0", rows=9)
    stub, _ = write_stub("1"), write_stub("batch")
    assert h5prof(*NIGHTLY, "--remove").stderr == ""
    assert len(h5prof(*MERGE, status=3).stderr.splitlines()) == 2
    assert missing_nodes("job_5.h5") == "1 unfinished n1\nbatch unfinished n1\n"
    write("batch", rows=99)
    for _ in range(2):
        assert stub.name in one_line(h5prof(*NIGHTLY, "--remove", status=3))
        assert missing_nodes("job_5.h5") == "1 unreadable n1\n"
    stub.unlink()
    write("2", rows=9)
    h5prof(*MERGE)
    assert missing_nodes("job_5.h5") == "1 unreadable n1\n"


@pytest.mark.parametrize("options", [[], ["--remove"]])
def test_the_nightly_merge_rewrites_a_job_file_only_for_news(options):
    write("0")
    time.sleep(0.02)  # File times move in ticks.
    h5prof(*NIGHTLY, *options)
    before = os.stat("job_5.h5")
    h5prof(*NIGHTLY, *options)
    assert os.stat("job_5.h5").st_mtime_ns == before.st_mtime_ns
    h5prof(*NIGHTLY, *options, "--ended")
    assert missing_nodes("job_5.h5") is None


def test_the_nightly_merge_names_the_dead_node_of_a_job_that_has_just_ended():
    support.copy_recorded("in", support.KILLED_JOB)
    assert "11_0_node1.h5" in one_line(h5prof(*NIGHTLY, status=3))


def test_lines_outlive_their_files_and_unknown_causes_are_kept():
    write("0", rows=9), write("1"), write_stub("2")
    h5prof(*MERGE, status=3)
    shutil.rmtree("in")
    many = "".join(f"3 eaten n{node:06}\n" for node in range(20000))
    with h5py.File("job_5.h5", "r+") as file:
        file.attrs["Missing Nodes"] = np.bytes_(file.attrs["Missing Nodes"].decode() + many)
    write("4", rows=9)
    h5prof(*MERGE)
    assert missing_nodes("job_5.h5") == "1 unfinished n1\n2 unfinished n1\n" + many
    h5prof(*MERGE, "--ended")
    assert missing_nodes("job_5.h5") == "2 unreadable n1\n" + many
    assert listing() == ["in", "job_5.h5"]


def test_a_damaged_input_is_unreadable_at_once():
    _, text = write_job("in", 5)
    text.write_text("not HDF5")
    assert text.name in one_line(h5prof(*NIGHTLY, status=3))
    assert missing_nodes("job_5.h5") == "0 unreadable n2\n"


def test_a_field_that_no_running_step_shows_yet_is_no_mistake():
    write("0")
    assert h5prof(*NIGHTLY, "--tolerance", "ReadMB=0.1").stderr == ""


def test_no_command_passes_the_visible_part_of_an_unclosed_file_for_the_whole():
    path = write("0")
    h5prof("repack", path, "early.h5")
    h5prof("merge", "-j5", "-pin", "--ended")
    overflow(path)
    for command in (
        ["repack", path, "copy.h5"],
        ["verify", path],
        ["verify", "early.h5", "--against", path],
        ["verify", "job_5.h5", "--against", path],
        ["verify", "job_5.h5", "--against", "in"],
    ):
        assert "has not been closed" in support.one_line(h5prof(*command, status=1))
    assert not Path("copy.h5").exists()
