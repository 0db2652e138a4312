"""The site's file, and how the catalog finds jobs and their users."""

import os
import pwd
import shutil
import tempfile
from pathlib import Path

import pytest

import support
from analysis_support import flags_of, scan, scan_one
from scan_support import DAY, archived, samples
from support import environment, h5prof, one_line, run, sh5util, write_node_step

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="acts as other users")


def site(text="ArchiveDir={here}/archive", **variables):
    Path("h5prof.conf").write_text(text.format(here=Path.cwd()) + "\n")
    return {"env": environment(H5PROF_CONF=Path("h5prof.conf").resolve(), **variables)}


def steps_of(*arguments, **options):
    rows = h5prof("extract", "-s", "Tasks", *arguments, **options).stdout.splitlines()[1:]
    return sorted({row.split(",")[0] for row in rows})


def test_every_command_finds_a_job_after_the_nightly_merge():
    support.copy_recorded("profiles", 4)
    there = site(SLURM_CONF=support.slurm_conf("etc", "profiles"))
    before = h5prof("extract", "-j", 4, "-s", "Tasks", **there).stdout
    h5prof("merge", "--all", "--output-dir", "archive", "--min-age", 0, "--remove", **there)
    assert not list(Path("profiles/root").iterdir())
    assert h5prof("extract", "-j", 4, "-s", "Tasks", **there).stdout == before
    assert h5prof("extract", "-j", 4, "-p", "profiles", "-s", "Tasks", **there).stdout == before
    assert "Tasks" in h5prof("info", "-j", 4, **there).stdout
    assert h5prof("item", "-j", 4, "-s", "Tasks", "-d", "RSS", **there).stdout
    h5prof("report", "-j", 4, **there)
    sh5util("-j", 4, "-E", "-l", "Node:TimeSeries", "-s", "Tasks", **there)
    assert Path("job_4.html").exists() and Path("extract_4.csv").read_text() == before
    assert scan_one(**there)["job"] == scan_one("-j", 4, **there)["job"] == 4
    assert f"or {Path.cwd()}/archive" in one_line(h5prof("info", "-j", 5, status=1, **there))


def test_a_job_that_is_partly_archived_is_whole():
    archived("archive/ann/job_7.h5")
    archived("archive/bob/job_7.h5", days=-400)
    write_node_step("profiles/ann", 7, 1, "n1", samples(days=1))
    there = site(SLURM_CONF=support.slurm_conf("etc", "profiles"))
    assert steps_of("-j", 7, **there) == ["0", "1"]
    assert {job["user"]: job["duration_seconds"] for job in scan(**there)} == {
        "ann": DAY + 3600,
        "bob": 3600,
    }
    shutil.copytree("profiles", "elsewhere")
    assert steps_of("-j", 7, "-p", "elsewhere", **there) == ["1"]
    write_node_step("profiles/ann", 7, 1, "n1", samples(days=400))
    assert steps_of("-j", 7, **there) == ["1"] and len(scan("--user", "ann", **there)) == 2


@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("merge", [sh5util, lambda *job, **env: h5prof("merge", *job, **env)])
def test_a_users_own_merge_starts_from_the_archive(merge, is_whole):
    support.copy_recorded("profiles", 4)
    there = site(SLURM_CONF=support.slurm_conf("etc", "profiles"))
    wanted = h5prof("extract", "-j", 4, "-s", "Tasks", **there).stdout
    chosen = "4" if is_whole else "4.0"
    h5prof("merge", "-j", chosen, "--output-dir", "archive", "--remove", **there)
    kept = Path("archive/root/job_4.h5")
    kept.chmod(0o640)
    before = kept.read_bytes()
    merge("-j", 4, **there)
    assert h5prof("extract", "job_4.h5", "-s", "Tasks").stdout == wanted
    assert kept.read_bytes() == before and os.stat("job_4.h5").st_mode == kept.stat().st_mode
    assert [path.name for path in Path().glob("*.h5*")] == ["job_4.h5"]


def test_running_steps_are_no_news_to_a_scan_of_the_site():
    archived("archive/ann/job_7.h5")
    write_node_step("profiles/ann", 8, 0, "n1", samples())
    for name in "8_1_n1.h5", "9_0_n1.h5":
        Path("profiles/ann", name).write_bytes(bytes(96))
    there = site(SLURM_CONF=support.slurm_conf("etc", "profiles"))
    assert {job["job"]: job["complete"] for job in scan(**there)} == {7: True, 8: False}
    h5prof("scan", "profiles", status=3, **there)


def test_two_users_archived_jobs_need_a_choice():
    archived("archive/ann/job_7.h5")
    archived("archive/bob/job_7.h5", days=400)
    assert "found both" in one_line(h5prof("info", "-j", 7, status=1, **site()))
    assert steps_of("-j", 7, "--user", "bob", **site()) == ["0"]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("command", ["info", "scan"])
def test_finding_a_job_lists_no_users_folder(command):
    archived("archive/ann/job_7.h5")
    archived("archive/bob/job_8.h5")
    trace = ["strace", "-f", "-y", "-e", "getdents64", "-o", "calls", support.H5PROF, command]
    there = site(ASAN_OPTIONS="detect_leaks=0")
    run(*trace, "-j", 7, **there)
    assert "archive>" in Path("calls").read_text() and "archive/" not in Path("calls").read_text()
    run(*trace, "-j", 7, "--user", "ann", **there)
    assert "archive" not in Path("calls").read_text()


@needs_root
@pytest.mark.parametrize("mode", [0o755, 0o711])
def test_an_ordinary_user_sees_their_own_jobs_and_no_complaint(mode, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        monkeypatch.chdir(folder)
        for name, days in ("nobody", 0), ("daemon", 400):
            for path in archived(f"archive/{name}/job_7.h5", days=days), f"archive/{name}":
                shutil.chown(path, name)
                os.chmod(path, 0o700)
        os.chmod("archive", mode)
        user = pwd.getpwnam("nobody")
        program = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        program.append(shutil.copy(support.H5PROF, folder))
        for paths in [], ["archive"]:
            result = run(*program, "scan", *paths, "--format", "csv", **site())
            assert result.stderr == ""
            assert [row[:8] for row in result.stdout.splitlines()[1:]] == ["7,nobody"]
        assert run(*program, "info", "-j", 7, **site()).stderr == ""
        if mode == 0o755:
            refused = run(*program, "scan", "--user", "daemon", status=3, **site())
            assert "daemon: Permission denied" in one_line(refused)


@pytest.mark.parametrize("user", ["daemon", "ann"])
@pytest.mark.parametrize("name", ["job_7.h5", "7_0_n1.h5"])
def test_a_jobs_user_does_not_depend_on_the_path(user, name):
    folder = Path("top/archive", user)
    if name == "job_7.h5":
        archived(folder / name)
    else:
        write_node_step(folder, 7, 0, "n1", samples())
    Path("link").symlink_to(folder)
    ways = [
        ".",
        "top",
        "top/archive",
        folder,
        f"{folder}/.",
        folder / name,
        folder.resolve(),
        "link",
    ]
    users = {scan_one(way)["user"] for way in ways}
    users |= {scan_one(way, cwd=folder)["user"] for way in (".", "..", name)}
    is_by_owner = (user, name) == ("ann", "job_7.h5") and os.geteuid() != 0
    assert users == {folder.owner() if is_by_owner else user}


def test_copies_backups_and_reused_ids_are_told_apart():
    archived("a/job_7.h5", days=1)
    shutil.copyfile("a/job_7.h5", "a/copy.h5")
    write_node_step("data", 7, 0, "n1", samples(days=1))
    for name, days in ("a/job_7.bak2.h5", 0), ("a/job_7.bak1.h5", -400):
        archived(name, days=days)
    for name in "copy", "job_7.bak1", "job_7.bak2":
        with support.h5py.File(f"a/{name}.h5", "r+") as file:
            file.attrs.create("Job Id", [7], dtype="<i4")
    jobs = {job["path"]: job for job in scan("a", "data")}
    assert sorted(jobs) == ["a/job_7.bak1.h5", "a/job_7.h5"]
    assert "a/job_7.bak2.h5 holds an earlier one" in jobs["a/job_7.h5"]["notes"][-1]["text"]


def test_thresholds_give_way_to_the_flag_one_by_one():
    archived("job_7.h5")
    there = site("thresholds=low-cpu=0.05,min-duration=2h")
    assert flags_of(scan_one(".")) == {"low-cpu": []}
    for typed, flags in {
        "low-cpu=0.4": {},
        "min-duration=1m": {},
        "low-cpu=0.4,min-duration=1m": {"low-cpu": []},
    }.items():
        assert flags_of(scan_one(".", "--threshold", typed, **there)) == flags


@pytest.mark.parametrize(
    "text, shown",
    [
        ("7d", "7d 00h"),
        ("90", "1h 30m"),
        ("90:30", "1h 30m"),
        ("36:00:00", "1d 12h"),
        ("2-6", "2d 06h"),
        ("0-6:30", "6h 30m"),
        ("7-00:00:00", "7d 00h"),
        ("unlimited", "not set"),
    ],
)
def test_doctor_shows_the_file(text, shown):
    there = site(f"ArchiveDir={{here}} Codec=gzip # all\nMaxJobTime={text}", PATH="/nonexistent")
    said = h5prof("doctor", status=None, **there).stdout
    assert f"ArchiveDir: {Path.cwd()}\n  Sacct: not set\n  Codec: gzip\n" in said
    assert f"MaxJobTime: {shown}\n" in said


@pytest.mark.parametrize(
    "text, cause",
    [
        ("Archive=/a", "line 1: 'Archive' is not a key"),
        ("\nArchiveDir", "line 2: 'ArchiveDir' is not KEY=VALUE"),
        ("ArchiveDir=a", "does not start with /"),
        ("Sacct=bin/sacct", "does not start with /"),
        ("Codec=zstd", "neither prof nor gzip"),
        ("MaxJobTime=0", "not a time above zero"),
        ("MaxJobTime=1.5", "not a time above zero"),
        ("MaxJobTime=1:2:3:4", "not a time above zero"),
        ("Thresholds=lowcpu=1", "Thresholds: "),
    ],
)
def test_a_wrong_file_gets_one_line(text, cause):
    assert cause in one_line(h5prof("scan", ".", status=1, **site(text)))
    assert cause in h5prof("doctor", status=1, **site(text, PATH="/nonexistent")).stdout
    assert h5prof("scan", "--help", **site(text)).stdout


def test_what_is_missing_is_named():
    assert "ArchiveDir: " in one_line(h5prof("scan", status=1, **site()))
    absent = environment(H5PROF_CONF="absent.conf")
    assert "absent.conf: No such" in one_line(h5prof("scan", ".", status=1, env=absent))


def test_scripts_can_ask_for_a_path():
    there = site('ReportDir="/a b" # with a space\nMetricsFile=/m.prom')
    assert h5prof("doctor", "--setting", "ReportDir", **there).stdout == "/a b\n"
    assert h5prof("doctor", "--setting", "metricsfile", **there).stdout == "/m.prom\n"
    assert "not set" in one_line(h5prof("doctor", "--setting", "ArchiveDir", status=1, **there))
    assert "'Codec'" in one_line(h5prof("doctor", "--setting", "Codec", status=2, **there))
