"""What a merge makes of the recorder's journals. No Slurm runs here."""

import fcntl
import os
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from analysis_support import scan_one
from recorder_support import attributes_of, copy_golden, dump, dump_node, reference, write_journal
from support import EPOCH, TASKS, h5prof, make_table, read_tables, write_node_step

FOLDER = Path("profiles/root")
NODE = "Steps/0/Nodes/n1"


def tasks(rows, start=EPOCH):
    table = make_table(TASKS, rows, start=1, RSS=1000)
    table["EpochTime"] = start + table["ElapsedTime"]
    return {"Tasks/0": table}


def journal(rows, recorder="gone", step=0, start=EPOCH, **details):
    return write_journal(
        FOLDER, 7, step, "n1", tasks(rows, start), recorder, start=start, **details
    )


def slurms_file(rows=0, step=0):
    return write_node_step(FOLDER, 7, step, "n1", tasks(rows) if rows else {})


def spoil_chunk(path):
    with h5py.File(path) as file:
        offset = file["n1/Tasks/0"].id.get_chunk_info(2).byte_offset
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), bytes(100), offset)


def merge(*options, job=7, status=0):
    return h5prof("merge", "-j", job, "-p", "profiles", *options, status=status)


def left():
    return {path.name for path in FOLDER.iterdir()}


def outputs():
    return sorted(path.name for path in Path().glob("job_*"))


def merged(name="job_7.h5"):
    """The node's number of rows, and its marks."""
    with h5py.File(name) as file:
        marks = attributes_of(file[NODE]).keys() & {"Cut Short", "Lost Rows"}
        return len(file[NODE].get("Tasks/0", [])), marks | file.attrs.keys() & {"Missing Nodes"}


def age(seconds):
    for path in FOLDER.iterdir():
        os.utime(path, (time.time() - seconds,) * 2)


@pytest.mark.parametrize("job, marks", [(1, {"Cut Short": 1}), (2, {"Cut Short": 1}), (3, {})])
@pytest.mark.parametrize("options", [["-j", "{}"], ["--all", "--min-age=0", "--output-dir=."]])
def test_the_golden_journals_become_ordinary_tables(job, marks, options):
    copy_golden(job, "gone")
    journals = [dump(path) for path in FOLDER.glob("journal.*")]
    before = h5prof("extract", "-j", job, "-p", "profiles", "-s", "Tasks").stdout
    words = [word.format(job) for word in options]
    assert h5prof("merge", *words, "-p", "profiles", "--remove").stderr == ""
    assert not left()
    (output,) = Path().rglob("job_*.h5")
    with h5py.File(output) as file:
        assert "Missing Nodes" not in file.attrs
        for held in journals:
            _, step, node = held["file_name"].removesuffix(".h5").split("_")
            found = dump_node(file[f"Steps/{step}/Nodes/{node}"])
            assert found == {"tables": held["tables"], "attributes": held["attributes"] | marks}
    assert h5prof("extract", output, "-s", "Tasks").stdout == before
    assert ("was cut short" in h5prof("info", output).stdout) == bool(marks)


@pytest.mark.parametrize("recorder", ["alive", "elsewhere"])
def test_a_journal_that_has_stopped_growing_proves_nothing(recorder):
    journal(50, recorder), slurms_file()
    age(30 * 86400)
    files = left()
    assert "may belong to a running step" in merge("--remove").stderr
    assert left() == files and merged() == (0, {"Missing Nodes"})
    assert len(h5prof("extract", "-j", 7, "-p", "profiles", "-s", "Tasks").stdout.split()) == 51
    merge("--remove", "--ended")
    assert not left() and merged() == (50, {"Cut Short"}) and outputs() == ["job_7.h5"]


def test_a_recorder_is_gone_before_it_is_waited_for():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as recorder:
        path = journal(50, recorder.pid)
        assert not dump(path)["is_final"]
        recorder.stdin.close()
        os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
        assert dump(path)["is_final"]


def test_a_live_journal_without_slurms_file_is_listed_as_missing():
    journal(50, "elsewhere"), slurms_file(5, step=1)
    assert "may belong to a running step" in merge("--remove").stderr
    with h5py.File("job_7.h5") as file:
        assert file.attrs["Missing Nodes"] == b"0 unfinished n1\n"
    merge("--remove", "--ended")
    assert not left() and merged() == (50, {"Cut Short"})


def test_a_locked_file_outweighs_the_callers_word():
    journal(50, "alive")
    with slurms_file().open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        merge("--remove", "--ended", status=1)
    assert len(left()) == 2 and not outputs()


def test_the_end_of_the_batch_step_is_evidence_but_not_its_death():
    journal(50, "elsewhere"), slurms_file(), journal(60, step="batch"), slurms_file(step="batch")
    age(3600)
    for _ in range(2):  # By its journal, and then by the job file.
        merge("--remove")
        assert len(left()) == 2 and merged() == (0, {"Missing Nodes"})
    os.remove("job_7.h5")
    slurms_file(60, step="batch")
    age(3600)
    os.utime(*FOLDER.glob("journal.*"))
    merge("--remove")
    assert len(left()) == 2
    age(3600)
    merge("--remove")
    assert not left() and merged() == (50, {"Cut Short"})


def test_merging_again_changes_nothing():
    journal(50, "elsewhere"), slurms_file()
    files = left()
    listing = merge("--ended", "--remove", "--dry-run").stdout
    assert listing.count("then removed") == 2 and not outputs()
    for options in ["--ended"], []:
        assert merge(*options).stderr == ""
        assert left() == files and merged() == (50, {"Cut Short"}) and outputs() == ["job_7.h5"]
    h5prof("verify", "job_7.h5", "--against", "profiles")
    assert h5prof("info", "-j", 7, "-p", "profiles").stderr == ""
    journal(51)
    h5prof("verify", "job_7.h5", "--against", "profiles", status=1)


def test_a_merge_that_was_killed_between_two_removals_is_finished():
    journal(50, "elsewhere")
    file = slurms_file()
    merge("--ended")
    file.unlink()
    assert merge("--remove").stderr == ""
    assert not left() and merged() == (50, {"Cut Short"}) and outputs() == ["job_7.h5"]


def test_a_nightly_merge_notices_that_a_recorder_has_gone():
    nightly = ["merge", "--all", "-p", "profiles", "--min-age=0", "--output-dir=."]
    path = journal(50, "elsewhere")
    slurms_file()
    assert h5prof(*nightly).stderr == "" and merged("root/job_7.h5") == (0, {"Missing Nodes"})
    assert journal(50) == path
    os.utime("root/job_7.h5", (time.time() + 9,) * 2)
    assert h5prof(*nightly).stderr == "" and merged("root/job_7.h5") == (50, {"Cut Short"})


def test_a_nightly_merge_follows_no_link_to_a_journal():
    path = journal(50)
    path.symlink_to(path.rename("elsewhere").resolve())
    slurms_file()
    h5prof("merge", "--all", "-p", "profiles", "--min-age=0", "--output-dir=.", "--remove")
    assert merged("root/job_7.h5")[0] == 0 and len(left()) == 2


def test_the_fuller_of_a_journal_and_its_file_is_merged():
    for rows_in_file, ended, expected in [
        (52, False, (52, set())),
        (50, False, (50, set())),
        (30, True, (50, set())),
    ]:
        journal(50, "elsewhere", ended=ended), slurms_file(rows_in_file)
        merge("--remove")
        assert not left() and merged() == expected
        os.remove("job_7.h5")


def test_a_journal_that_records_its_end_outweighs_a_file_of_as_many_rows():
    """The recorder leaves it because Slurm's file failed. A stale chunk ends in zeros."""
    rows = tasks(50)["Tasks/0"]
    path = journal(50, ended=True)
    with h5py.File(slurms_file(50), "r+") as file:
        file["n1/Tasks/0"][47:] = np.zeros(3, rows.dtype)
    extracted = h5prof("extract", "-j", 7, "-p", "profiles", "-s", "Tasks").stdout
    assert extracted == h5prof("extract", path, "-s", "Tasks").stdout
    merge("--remove")
    assert not left() and read_tables("job_7.h5")[f"{NODE}/Tasks/0"].tobytes() == rows.tobytes()


def test_a_file_that_does_not_read_yields_to_a_journal_that_records_its_end():
    journal(52, ended=True)
    spoil_chunk(slurms_file(52))
    merge("--remove")
    assert not left() and merged() == (52, set())


def test_a_file_with_every_row_that_the_journal_lost_replaces_it():
    journal(50, lost=9, ended=True), slurms_file(59)
    merge("--remove")
    assert not left() and merged() == (59, set())


@pytest.mark.parametrize("lost, reason", [(9, "rows that Slurm's file lacks"), (0, "damaged")])
def test_a_journal_that_may_hold_more_than_a_fuller_file_is_kept(lost, reason):
    path = journal(50, lost=lost, ended=True)
    if not lost:
        path.write_bytes(path.read_bytes()[:-3000] + b"\xff" * 3000)
    slurms_file(52 if lost else 30)
    for _ in range(2):
        assert reason in support.one_line(merge("--remove", status=3))
        assert len(left()) == 2 and merged()[0] == (52 if lost else 30)
    h5prof("verify", "job_7.h5", "--against", "profiles", status=1)


def test_a_step_that_was_wrongly_called_ended_is_mended_later():
    path = journal(50, "elsewhere", lost=3)
    merge("--ended")
    assert merged() == (50, {"Cut Short", "Lost Rows"})
    path.unlink()
    slurms_file(80)
    merge("--remove")
    assert merged() == (80, set())


def test_a_journal_does_not_displace_the_finished_node():
    slurms_file(52)
    merge("--remove")
    path = journal(50)
    assert merge("--remove").stderr == ""
    assert not path.exists() and merged() == (52, set()) and outputs() == ["job_7.h5"]


def test_a_journal_that_may_hold_more_than_the_finished_node_is_kept():
    slurms_file(52)
    merge("--remove")
    journal(50, lost=9)
    assert "holds less of its step" in merge("--remove").stderr
    assert (merged()[0], merged("job_7.bak1.h5")[0]) == (52, 50)


def spoil_end():
    path = journal(51)
    path.write_bytes(path.read_bytes()[:-50] + b"\xff" * 50)
    slurms_file()


def lose_rows():
    journal(50, lost=9)
    with slurms_file().open("ab") as file:
        file.write(b"rows" * 4000)


def write_later():
    os.utime(journal(50), (time.time() - 600,) * 2)
    os.truncate(slurms_file(), 96)


def spoil_fuller_file():
    journal(50)
    spoil_chunk(slurms_file(500))


def cut_fuller_file():
    journal(50)
    os.truncate(slurms_file(500), 30000)


def stall_journal():
    os.utime(journal(50), (time.time() - 600,) * 2)
    with slurms_file().open("ab") as file:
        file.write(b"rows" * 4000)


DOUBTS = {
    spoil_end: "damaged",
    lose_rows: "rows that it lacks",
    write_later: "a later run",
    spoil_fuller_file: "rows that it lacks",
    cut_fuller_file: "rows that it lacks",
    stall_journal: "rows that it lacks",
}


def test_the_unclosed_file_of_a_long_step_goes_with_its_journal():
    journal(50)
    with slurms_file().open("ab") as file:
        file.write(b"rows" * 4000)
    merge("--remove")
    assert not left() and merged() == (50, {"Cut Short"})


@pytest.mark.parametrize("prepare, reason", DOUBTS.items())
def test_files_that_may_hold_more_are_kept(prepare, reason):
    prepare()
    for _ in range(2):
        assert reason in support.one_line(merge("--remove", status=3))
        assert len(left()) == 2 and merged()[0] == 50 and outputs() == ["job_7.h5"]


def test_a_journal_of_a_newer_format_is_kept():
    path = journal(50)
    path.write_bytes(path.read_bytes() + reference.frame(path.read_bytes(), 7, b""))
    slurms_file(5, step=1)
    assert "needs a newer h5prof" in support.one_line(merge("--remove", "--ended", status=3))
    assert left() == {path.name}


def test_journals_without_rows():
    journal(0).write_bytes(bytes(100))
    slurms_file()
    merge("--remove")
    assert len(left()) == 2
    write_journal(FOLDER, 7, 1, "n1", {}, "gone"), slurms_file(step=1)
    merge("--remove")
    assert len(left()) == 2
    merge("--remove", "--ended")
    assert not left() and merged() == (0, set())


def test_a_requeue_keeps_every_run():
    journal(20, "elsewhere", start=EPOCH - 2000), journal(30, "elsewhere", start=EPOCH - 1000)
    slurms_file(40)
    assert merge().stderr.count("belongs to an earlier run") == 2
    for options in [], ["--remove"]:
        assert merge(*options).stderr == ""
        assert {name: merged(name) for name in outputs()} == {
            "job_7.bak1.h5": (30, {"Cut Short"}),
            "job_7.bak2.h5": (20, {"Cut Short"}),
            "job_7.h5": (40, set()),
        }
    assert not left()


@pytest.mark.parametrize("first", ["earlier", "later"])
def test_a_requeues_runs_may_be_merged_in_either_order(first):
    runs = [lambda: journal(20, start=EPOCH - 2000), lambda: slurms_file(40)]
    for add in runs if first == "earlier" else reversed(runs):
        add()
        merge()
        for path in FOLDER.glob("*.h5"):
            path.unlink()
    merge("--remove")
    assert not left() and outputs() == ["job_7.bak1.h5", "job_7.h5"]
    assert (merged("job_7.bak1.h5"), merged()) == ((20, {"Cut Short"}), (40, set()))


def test_an_earlier_run_is_kept_while_the_next_one_runs():
    journal(20, "elsewhere", start=EPOCH - 2000)
    running = {journal(5, "alive").name, slurms_file().name}
    merge("--remove")
    assert left() == running
    assert read_tables("job_7.bak1.h5")[f"{NODE}/Tasks/0"]["EpochTime"][-1] == EPOCH - 1980


def test_the_unclosed_files_of_steps_that_died_are_no_later_run():
    folder = copy_golden(2)
    h5prof("merge", "-j", 2, "-p", "profiles", "--ended")
    expected = scan_one("job_2.h5")["duration_seconds"]
    for path in folder.glob("journal.*"):
        path.unlink()
    h5prof("merge", "-j", 2, "-p", "profiles", status=3)
    job = scan_one("job_2.h5")
    assert job["duration_seconds"] == expected > 0
    assert "requeued" not in [note["name"] for note in job["notes"]]


def test_an_earlier_run_is_told_by_its_samples_when_the_clocks_are_set_back():
    path = write_node_step(FOLDER, 7, 0, "n1", tasks(40, EPOCH - 1200))
    with h5py.File(path, "r+") as file:
        file["n1"].attrs["Start Time"] = np.array([time.asctime(time.gmtime(EPOCH + 2400))], "S")
    merge("--remove")
    running = {journal(5, "alive").name, slurms_file().name}
    merge("--remove")
    assert left() == running


@pytest.mark.parametrize("has_file", [False, True])
def test_the_node_of_a_damaged_journal_is_listed_as_missing(has_file):
    path = journal(50)
    whole = path.read_bytes()
    path.write_bytes(b"?" + whole[1:])
    slurms_file(5, step=1)
    if has_file:
        slurms_file()
    merge("--remove", "--ended", status=3)
    with h5py.File("job_7.h5") as file:
        assert file.attrs.get("Missing Nodes") == b"0 unreadable n1\n"
    path.write_bytes(whole)
    merge("--remove")
    assert not left() and merged() == (50, {"Cut Short"}) and outputs() == ["job_7.h5"]


def test_verify_does_not_vouch_for_a_step_that_may_be_running():
    slurms_file()
    merge()
    against = [
        ["verify", "job_7.h5", "--against", path] for path in ("profiles", *FOLDER.iterdir())
    ]
    for command in against:
        assert "may still be running" in support.one_line(h5prof(*command, status=1))
    merge("--ended")
    for command in against:
        h5prof(*command)


@pytest.mark.parametrize("prepare", DOUBTS)
def test_verify_does_not_vouch_for_files_that_a_merge_would_keep(prepare):
    prepare()
    merge(status=3)
    h5prof("verify", "job_7.h5", "--against", "profiles", status=1)
