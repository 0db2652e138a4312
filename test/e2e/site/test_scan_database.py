"""scan --database: what it keeps, what it reads again, and what it survives."""

import json
import os
import random
import re
import shutil
import sqlite3
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from analysis_support import darshan_module, darshan_text, flags_of, scan, scan_one
from merge_support import needs_root
from mpi_support import mpirun
from scan_support import accounted, archived, files_opened, query, samples
from support import H5PROF, SOURCE, environment, h5prof, one_line, write_node_step

KEPT = ("--database", "jobs.db")
GOLDEN = SOURCE / "test/golden/databases"
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="strace is absent")


def stored(*fields):
    return sorted(tuple(job[field] for field in fields) for job in scan(*KEPT))


def many_jobs(count):
    original = archived("original.h5", rows=12)
    for job in range(1, count + 1):
        Path(f"archive/u{job % 5}").mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, f"archive/u{job % 5}/job_{job}.h5")


@pytest.mark.parametrize("form", ["table", "csv", "json", "html"])
def test_a_database_changes_no_answer(recorded, form):
    Path(recorded, "log.txt").write_text(darshan_text(darshan_module("POSIX", files=10**6), job=99))
    whole = h5prof("scan", recorded, "--format", form, status=3)
    for path in recorded, recorded:
        again = h5prof("scan", path, "--format", form, *KEPT, status=3)
        assert (again.stdout, again.stderr) == (whole.stdout, whole.stderr)
    shutil.rmtree(recorded)
    alone = h5prof("scan", "--format", form, *KEPT)
    assert (alone.stdout, alone.stderr) == (whole.stdout, "")


def test_the_tables_hold_what_json_holds(recorded):
    jobs = scan(recorded, *KEPT, status=3)
    for job in jobs:
        where = f"WHERE job = {job['job']}"
        plain = [name for name in job if name not in ("flags", "notes", "suggestion")]
        (row,) = query(f"SELECT suggestion, {', '.join(plain)} FROM jobs {where}")
        assert [json.loads(row[0]), *row[1:]] == [job[name] for name in ("suggestion", *plain)]
        flags = query(f"SELECT name, evidence, numbers FROM flags {where} ORDER BY position")
        assert [(name, text, json.loads(numbers)) for name, text, numbers in flags] == [
            (flag["name"], flag["evidence"], flag["numbers"]) for flag in job["flags"]
        ]
    assert query("SELECT count(*) FROM jobs") == [(len(jobs),)] and len(jobs) > 10


@needs_strace
def test_only_new_and_changed_files_are_opened():
    for job in 1, 2, 3:
        archived(f"archive/ann/job_{job}.h5")
    write_node_step("archive/ann", 3, 0, "n1", samples())
    write_node_step("archive/more/ann", 3, 0, "n1", samples())
    write_node_step("archive/bob", 4, 0, "n1", samples())
    Path("archive/bob/4_0_n2.h5").write_bytes(bytes(96))
    archived("archive/renamed.h5")
    Path("archive/notes.txt").write_text("hello\n")
    Path("archive/log").write_text(darshan_text(darshan_module("POSIX"), job=1))
    assert len(files_opened("archive", *KEPT, status=3)) == 10
    for way in "archive", "./archive/", Path("archive").resolve():
        assert files_opened(way, *KEPT, status=3) == []
    assert scan("archive", *KEPT, status=3) == scan("archive", status=3)

    archived("archive/ann/job_5.h5")
    before = os.stat("archive/ann/job_2.h5")
    archived("archive/ann/job_2.h5", load=0.9)
    os.utime("archive/ann/job_2.h5", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert files_opened("archive", *KEPT, status=3) == ["job_2.h5", "job_5.h5"]
    assert scan_one(*KEPT, "-j", 2)["cpu_efficiency"] == 0.9


def test_a_path_limits_the_answer_and_no_filter_limits_what_stays():
    archived("archive/ann/job_1.h5")
    archived("archive/bob/job_2.h5", days=40)
    assert scan_one("archive", *KEPT, "--since", "2023-12-01")["job"] == 2
    assert scan_one("archive/ann", *KEPT)["path"] == "archive/ann/job_1.h5"
    os.remove("archive/ann/job_1.h5")
    assert scan_one("archive", *KEPT)["job"] == 2
    assert stored("path") == [
        (f"{Path.cwd()}/archive/{name}.h5",) for name in ("ann/job_1", "bob/job_2")
    ]
    assert "found no job 3" in one_line(h5prof("scan", *KEPT, "-j", "1,3"))


def test_a_job_stands_once_through_its_life():
    def look(*paths):
        scan(*paths, *KEPT)
        return stored("duration_seconds")

    write_node_step("profiles/root", 7, 0, "n1", samples())
    assert look("profiles") == [(3600,)]
    second = write_node_step("profiles/root", 7, 1, "n1", samples(start=3600))
    assert look("profiles") == [(7200,)]
    assert look(second) == [(7200,)]
    h5prof("merge", "--all", "-p", "profiles", "--output-dir", "archive", "--min-age", 0)
    assert look("archive") == look("profiles") == look(".") == [(7200,)]
    second.unlink()
    assert look("profiles") == [(7200,)]
    os.rename("archive", "moved")
    assert look("moved") == [(7200,)] and "/moved/" in scan_one(*KEPT)["path"]
    assert query("SELECT job_key FROM jobs") == [(1,)]
    assert query("SELECT count(*) FROM flags") == [(len(scan_one(*KEPT)["flags"]),)]


def test_a_requeue_replaces_and_an_id_that_came_round_adds():
    archived("archive/ann/job_7.h5")
    shutil.copytree("archive", "old")
    for days, load, wanted in (0, 0.1, [0.1]), (1, 0.2, [0.2]), (400, 0.3, [0.2, 0.3]):
        archived("archive/ann/job_7.h5", days=days, load=load)
        assert scan_one("archive", *KEPT)["cpu_efficiency"] == load
        assert stored("cpu_efficiency") == [(value,) for value in wanted]
    scan("old", *KEPT)
    assert stored("cpu_efficiency") == [(0.2,), (0.3,)]


def test_jobs_that_share_an_id_or_have_none_stay_apart():
    for user in "ann", "bob":
        write_node_step(f"archive/{user}", 7, 0, "n1", samples())
        scan(f"archive/{user}", *KEPT)
    for name, days in ("a/job_8.h5", 0), ("b/job_8.h5", 1), ("a/x.h5", 0), ("a/y.h5", 0):
        archived(f"archive/{name}", days=days)
    for threshold in 0.4, 0.3:
        scan("archive", *KEPT, "--threshold", f"low-cpu={threshold}")
        assert stored("job") == [(0,), (0,), (7,), (7,), (8,), (8,)]


def test_a_job_without_samples_is_filled_in_later():
    write_node_step("archive/ann", 7, 0, "n1", {})
    assert scan_one("archive", *KEPT)["start"] is None
    write_node_step("archive/ann", 7, 0, "n1", samples())
    scan("archive", *KEPT)
    assert stored("duration_seconds") == [(3600,)]


def test_other_thresholds_judge_again_or_are_named():
    archived("archive/job_1.h5")
    archived("archive/job_2.h5")
    scan("archive", *KEPT)
    lenient = ("--threshold", "low-cpu=0.05")
    assert "2 of these jobs had other thresholds" in one_line(h5prof("scan", *KEPT, *lenient))
    os.remove("archive/job_2.h5")
    assert flags_of(scan_one("archive", *KEPT, *lenient)) == {}
    assert query("SELECT job, name FROM flags") == [(2, "low-cpu")]
    assert "1 of these jobs had other thresholds" in one_line(h5prof("scan", *KEPT))


def test_a_darshan_log_stays_with_its_job():
    archived("archive/job_42.h5", load=1)
    text = darshan_text(darshan_module("POSIX", read=5, files=10**6))
    assert scan_one("-", *KEPT, input=text)["nodes"] is None
    for _ in range(2):
        job = scan_one("archive", *KEPT)
        assert (job["nodes"], job["total_bytes"], flags_of(job)) == (1, 5, {"many-files": []})
        scan("-", *KEPT, input=text)
    assert stored("nodes", "total_bytes") == [(1, 5)]


def test_accounting_may_come_late_and_is_kept():
    def told(*fields):
        return stored("job", "account", "cpus_held", *fields)

    for job in 1, 2, 3:
        archived(f"archive/ann/job_{job}.h5", load=1)
    scan("archive", *KEPT)
    os.remove("archive/ann/job_2.h5")
    Path("sacct.txt").write_text(
        "JobIDRaw|Account|State|AllocCPUS|Start|End\n"
        "1|physics|COMPLETED|8|2023-11-14T22:13:20|2023-11-14T23:13:20\n"
        "2|physics|COMPLETED|8|2023-11-14T22:13:20|2023-11-14T23:13:20\n"
        "3|reused|COMPLETED|8|2025-01-01T00:00:00|2025-01-01T01:00:00\n"
    )
    utc = environment(TZ="UTC")
    scan("archive", *KEPT, "--sacct-file", "sacct.txt", env=utc)
    assert told() == [(1, "physics", 8), (2, None, None), (3, None, None)]
    scan(*KEPT, "--sacct-file", "sacct.txt", env=utc)
    wanted = [(1, "physics", 8, 0.125), (2, "physics", None, 1), (3, None, None, 1)]
    assert told("cpu_efficiency") == wanted
    scan("archive", *KEPT, "--threshold", "low-cpu=0.3")
    assert told("cpu_efficiency") == wanted


def test_sacct_is_asked_only_about_jobs_whose_end_is_unknown():
    archived("archive/job_1.h5")
    archived("archive/job_2.h5")
    os.mkdir("bin")
    Path("bin/sacct").write_text(
        '#!/bin/sh\necho "$@" >>asked\necho "JobIDRaw|State\n1|COMPLETED\n2|RUNNING"\n'
    )
    os.chmod("bin/sacct", 0o755)
    env = environment(PATH=f"{Path.cwd()}/bin:{os.environ['PATH']}")
    for ids in "1,2", "2":
        scan("archive", *KEPT, "--sacct", env=env)
        assert re.findall(r"--jobs=([\d,]+)", Path("asked").read_text()) == [ids]
        os.remove("asked")


def test_a_row_that_a_user_deleted_is_read_again():
    archived("archive/job_1.h5")
    first = scan("archive", *KEPT)
    query("DELETE FROM jobs")
    assert scan("archive", *KEPT) == first


@pytest.mark.parametrize("exists", [False, True])
def test_it_is_private_until_its_owner_says_otherwise(exists):
    archived("job_1.h5")
    if exists:
        Path("jobs.db").touch(0o666)
    h5prof("scan", ".", *KEPT, umask=0)
    assert stat.S_IMODE(os.stat("jobs.db").st_mode) == 0o600
    os.chmod("jobs.db", 0o640)
    archived("job_2.h5")
    assert h5prof("scan", ".", *KEPT).stderr == ""
    assert stat.S_IMODE(os.stat("jobs.db").st_mode) == 0o640
    assert sorted(os.listdir()) == ["job_1.h5", "job_2.h5", "jobs.db"]


def test_it_answers_without_the_right_to_write():
    archived("archive/job_1.h5")
    wanted = scan(Path("archive").resolve(), *KEPT)
    os.chmod("jobs.db", 0o400)
    obey = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*obey, H5PROF, "scan", *KEPT, "--format", "json"]
    assert json.loads(support.run(*command).stdout) == wanted
    archived("archive/job_2.h5")
    assert "readonly" in one_line(support.run(*command, "archive", status=1))


def test_any_other_file_is_refused_and_left_alone():
    archived("job_1.h5")
    query("CREATE TABLE jobs (mine)", "other.db")
    h5prof("scan", "job_1.h5", "--database", "newer.db")
    query("PRAGMA user_version = 99", "newer.db")
    os.mkdir("folder")
    causes = {
        "job_1.h5": "file is not a database",
        "other.db": "not h5prof's",
        "newer.db": "has version 99",
        "folder": "not a regular file",
        "absent/x.db": "No such file",
    }
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    for name, cause in causes.items():
        line = one_line(h5prof("scan", "job_1.h5", "--database", name, status=1))
        assert line.startswith(f"h5prof: {name}: ") and cause in line
    assert "No such file" in one_line(h5prof("scan", *KEPT, status=1))
    assert before == {path: path.read_bytes() for path in Path().glob("*.*")}
    h5prof("scan", "job_1.h5", "--database", ":memory:")
    assert query("SELECT job FROM jobs", "./:memory:") == [(1,)]


def test_scans_at_once_store_each_job_once():
    many_jobs(300)
    command = [H5PROF, "scan", "archive", *KEPT, "--format", "json"]
    scans = [
        subprocess.Popen(command, stdout=open(f"{n}.json", "w"), env=environment())
        for n in range(4)
    ]
    assert [process.wait() for process in scans] == [0] * 4
    wanted = scan("archive")
    assert all(json.loads(Path(f"{n}.json").read_text()) == wanted for n in range(4))
    assert query("SELECT count(*), count(DISTINCT job) FROM jobs") == [(300, 300)]
    assert query("PRAGMA integrity_check") == [("ok",)]


def test_a_scan_waits_for_a_users_transaction():
    archived("archive/job_1.h5")
    scan("archive", *KEPT)
    archived("archive/job_2.h5")
    holder = sqlite3.connect("jobs.db")
    holder.execute("BEGIN IMMEDIATE")
    command = [H5PROF, "scan", "archive", *KEPT]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment()) as waiting:
        time.sleep(0.5)
        assert waiting.poll() is None
        holder.close()
    assert waiting.returncode == 0 and stored("job") == [(1,), (2,)]


@needs_strace
@pytest.mark.parametrize("is_new", [True, False])
def test_a_kill_at_any_write_leaves_it_sound(is_new):
    many_jobs(40)
    wanted = scan("archive")
    scan("archive", "--database", "start.db", "--threshold", "low-cpu=off")

    def traced(*injection):
        Path("jobs.db").unlink(missing_ok=True)
        if not is_new:
            shutil.copyfile("start.db", "jobs.db")
        trace = ["strace", "-o", "calls", "-e", "pwrite64,unlink", *injection, H5PROF]
        env = environment(ASAN_OPTIONS="detect_leaks=0")
        return support.run(*trace, "scan", "archive", *KEPT, status=None, env=env).returncode

    assert traced() == 0
    writes = Path("calls").read_text().count("pwrite64(")
    moments = [
        f"pwrite64:when={n}" for n in [writes, *random.Random(1).sample(range(1, writes), 6)]
    ]
    for moment in [*moments, "unlink:when=1"]:
        assert traced("-e", f"inject={moment}:signal=KILL") == -9
        assert len(scan(*KEPT)) in (0, 40)
        assert scan("archive", *KEPT) == wanted
        assert query("PRAGMA integrity_check") == [("ok",)]
        assert query("SELECT count(*) FROM jobs JOIN flags USING (job_key)") == [(40,)]


def test_the_answer_does_not_depend_on_the_workers(recorded):
    one = h5prof("scan", recorded, "--workers", 1, "--format", "json", status=3)
    five = h5prof("scan", recorded, "--workers", 5, "--format", "json", status=3)
    assert (one.stdout, one.stderr) == (five.stdout, five.stderr)


@pytest.mark.skipif(not Path(f"{H5PROF}-mpi").exists(), reason="MPI is absent")
def test_ranks_give_the_same_answer():
    many_jobs(30)
    result = mpirun(3, f"{H5PROF}-mpi", "scan", "archive", *KEPT, "--format", "json")
    assert json.loads(result.stdout) == scan("archive") and len(stored("job")) == 30


def test_bytes_that_are_not_utf8_are_stored_as_escapes():
    latin = os.fsdecode(b"caf\xe9")
    # Jobs without an id go by their paths, so these three must stay apart.
    names = [latin, os.fsdecode(b"caf\xe8"), r"caf\xe9"]
    for name in names:
        archived(f"archive/{name}.h5")
    Path(f"archive/{latin}.txt").write_text(darshan_text(darshan_module("POSIX"), job=99))
    with h5py.File(accounted("archive/job_7.h5", "physics"), "r+") as file:
        file.attrs["Job Name"] = [np.bytes_("計".encode() + b"\xe9")]
        file.attrs["Job User"] = [np.bytes_(b"ren\xe9")]
    for _ in range(2):
        shown = h5prof("scan", "archive", "--format", "csv", *KEPT).stdout
        assert all(f"archive/{name}.h5" in shown for name in names) and f"{latin}.txt" in shown
        assert sorted(Path(path).name for (path,) in query("SELECT path FROM jobs")) == [
            r"caf\x5cxe9.h5",
            r"caf\xe8.h5",
            r"caf\xe9.h5",
            r"caf\xe9.txt",
            "job_7.h5",
        ]
    assert query("SELECT name, user FROM jobs WHERE job = 7") == [(r"計\xe9", r"ren\xe9")]
    assert scan_one(*KEPT, "--user", os.fsdecode(b"ren\xe9"))["name"] == "計?"
    for (table,) in query("SELECT name FROM sqlite_master WHERE type = 'table'"):
        query(f"SELECT * FROM {table}")  # Python raises an error on text that is not UTF-8.


def known_to(old, new):
    """What a later release gives of the fields that an earlier one had. Advice is worded afresh."""
    if isinstance(old, dict):
        return {k: v if k == "advice" else known_to(v, new[k]) for k, v in old.items()}
    if isinstance(old, list):
        return [known_to(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.parametrize("golden", sorted(GOLDEN.glob("*.db")), ids=lambda path: path.name)
def test_a_released_database_opens_whole_and_takes_more(golden):
    shutil.copyfile(golden, "jobs.db")
    wanted = json.loads(golden.with_suffix(".json").read_text())
    utc = environment(TZ="UTC")
    assert known_to(wanted, scan(*KEPT, env=utc)) == wanted
    assert Path("jobs.db").read_bytes() == golden.read_bytes()
    accounted("archive/ann/job_500.h5", "physics")
    scan("archive", *KEPT)
    assert known_to(wanted, [job for job in scan(*KEPT, env=utc) if job["job"] != 500]) == wanted
    assert scan_one(*KEPT, "-j", 500)["account"] == "physics"


def test_an_upgrade_mends_text_that_is_not_utf8():
    shutil.copyfile(GOLDEN / "version_1.db", "jobs.db")
    query("UPDATE jobs SET name = CAST(x'636166e9' AS TEXT) WHERE job = 100")
    for _ in range(2):
        scan(archived("job_1.h5"), *KEPT)
        assert query("SELECT name FROM jobs WHERE job = 100") == [(r"caf\xe9",)]


def test_the_schema_is_that_of_an_upgrade_and_of_the_manual():
    h5prof("scan", archived("job_1.h5"), *KEPT)
    shutil.copyfile(GOLDEN / "version_1.db", "golden.db")
    h5prof("scan", "job_1.h5", "--database", "golden.db")
    schema = """SELECT item.name, field.name, field.type FROM sqlite_master AS item
                LEFT JOIN pragma_table_info(item.name) AS field ORDER BY 1, 2"""
    for question in schema, "PRAGMA user_version":
        assert query(question) == query(question, "golden.db")
    manual = (SOURCE / "docs/formats/database.md").read_text() + (
        SOURCE / "docs/reference/scan.md"
    ).read_text()
    for table in "jobs", "flags", "notes", "accounting", "settings", "darshan_logs":
        for (column,) in query(f"SELECT name FROM pragma_table_info('{table}')"):
            assert f"`{column}`" in manual


def test_the_manuals_questions_are_answered():
    for job, days in enumerate([0, 1, 2, 30], 1):
        accounted(f"archive/ann/job_{job}.h5", "physics", cpus=4, days=days + 110)
    scan("archive", *KEPT)
    manual = (SOURCE / "docs/formats/database.md").read_text()
    answers = [query(sql) for sql in re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)]
    assert answers[0] == [("2024-03", "physics", 3, 12, 0.03), ("2024-04", "physics", 1, 4, 0.03)]
    assert answers[1] == [("ann" if os.geteuid() == 0 else Path().owner(), "low-cpu", 3, 12)]
    assert [row[2:] for row in answers[2]] == [(4, 4.0, 0.5)]


KILLED_WHILE_COMMITTING = """
import os, sqlite3
database = sqlite3.connect("jobs.db")
database.execute("PRAGMA cache_size = 1")  # So that the changes reach the file at once.
database.execute("UPDATE jobs SET path = hex(zeroblob(100000))")
os._exit(0)
"""


@needs_root
def test_a_reader_is_told_who_must_undo_a_killed_scan(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        monkeypatch.chdir(folder)
        many_jobs(3)
        h5prof("scan", "archive", *KEPT)
        wanted = h5prof("scan", *KEPT).stdout
        os.chmod("jobs.db", 0o644)
        support.run(sys.executable, "-c", KILLED_WHILE_COMMITTING)
        read = [
            "setpriv",
            "--reuid=65534",
            "--regid=65534",
            "--clear-groups",
            shutil.copy(H5PROF, folder),
            "scan",
            *KEPT,
        ]
        line = one_line(support.run(*read, status=1))
        assert "a user who may write it must run h5prof scan --database" in line
        h5prof("scan", *KEPT)
        assert support.run(*read).stdout == wanted
