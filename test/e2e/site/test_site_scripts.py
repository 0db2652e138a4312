"""The installed scripts and units when things go wrong. test_administrator.py has the good days."""

import os
import pwd
import re
import shutil
import time
from pathlib import Path

import pytest

import support
from analysis_support import task, tasks, write_job
from install_support import built_plainly, install
from plugin_support import needs

pytestmark = built_plainly
NAMES = ["h5prof-nightly", "h5prof-weekly-mail", "h5prof-monthly"]
ME = pwd.getpwuid(os.geteuid()).pw_name


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("with a space"))


@pytest.fixture
def script(prefix):
    """Runs a script at a site that has job 8 waiting, with h5prof not on PATH."""
    here = Path.cwd()
    support.copy_recorded("profiles", 8)
    for folder in "reports", "bin":
        Path(folder).mkdir()
    Path("site.conf").write_text(f"ArchiveDir={here}/archive\nReportDir={here}/reports\n")
    env = support.environment(H5PROF_CONF=here / "site.conf", PATH=f"{here}/bin:/usr/bin:/bin")

    def run(name, *arguments, **options):
        if name == "h5prof-nightly":
            arguments = ("-p", "profiles", "--min-age", 0, *arguments)
        return support.run(prefix / "sbin" / name, *arguments, env=env, **options)

    return run


def stored_jobs():
    rows = support.h5prof("scan", "--database", "reports/jobs.db", "--format", "csv").stdout
    return sorted(int(row.split(",")[0]) for row in rows.splitlines()[1:])


@needs("systemd-analyze")
def test_systemd_accepts_and_enables_the_units(prefix):
    shutil.copytree(prefix, "root/usr/local", symlinks=True)
    system = Path("root/usr/lib/systemd/system")
    system.mkdir(parents=True)
    for target in "sysinit", "timers":
        (system / f"{target}.target").write_text("[Unit]\nDefaultDependencies=no\n")
    root = f"--root={Path('root').resolve()}"
    timers = [f"{name}.timer" for name in NAMES]
    support.run("systemctl", root, "enable", *timers)
    enabled = Path("root/etc/systemd/system/timers.target.wants")
    assert {path.name for path in enabled.iterdir()} == set(timers)
    services = [f"{name}.service" for name in NAMES]
    assert support.run("systemd-analyze", root, "verify", *timers, *services).stderr == ""


def test_a_good_night_is_silent(script):
    result = script("h5prof-nightly")
    assert (result.stdout, result.stderr) == ("", "")
    assert stored_jobs() == [8] and not list(Path("profiles").rglob("*.h5"))


def test_a_failed_merge_fails_the_night_and_the_other_jobs_are_recorded(script):
    support.copy_recorded("profiles", 10)
    Path("archive/root/job_10.h5").mkdir(parents=True)
    assert "job_10.h5" in script("h5prof-nightly", status=1).stderr
    assert stored_jobs() == [8]


def test_a_failed_scan_fails_the_night(script):
    Path("reports/jobs.db").write_text("not a database")
    assert "jobs.db" in support.one_line(script("h5prof-nightly", status=1))
    assert Path("archive/root/job_8.h5").exists()


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_setting_is_named(script, name):
    Path("site.conf").write_text(f"ArchiveDir={Path.cwd()}/archive\n")
    assert "ReportDir is not set in" in support.one_line(script(name, status=1))


def test_a_failed_month_keeps_the_earlier_page(script):
    script("h5prof-nightly")
    script("h5prof-monthly", "2026-12")
    page = Path("reports/2026-12.html")
    written = page.read_text()
    assert page.stat().st_mode & 0o077 == 0 and written.rstrip().endswith("</html>")
    Path("reports/jobs.db").write_text("not a database")
    script("h5prof-monthly", "2026-12", status=1)
    assert page.read_text() == written and sorted(os.listdir("reports")) == [page.name, "jobs.db"]
    for month in "2026-13", "../x", "2026-12-01":
        assert "is not a month" in script("h5prof-monthly", month, status=2).stderr


@needs("sqlite3")
def test_a_failed_mail_fails_the_week(script):
    Path("bin/mail").write_text('#!/bin/sh\necho "$@" >>mailed; cat >/dev/null; exit 75\n')
    Path("bin/mail").chmod(0o755)
    script("h5prof-nightly")
    script("h5prof-weekly-mail")
    assert not Path("mailed").exists()

    idle = task(0.01)
    idle["EpochTime"] += int(time.time()) - 7200 - support.EPOCH
    Path("archive", ME).mkdir(exist_ok=True)
    write_job({"0": {"n1": tasks(idle)}}, f"archive/{ME}/job_42.h5", {"0": 8})
    script("h5prof-nightly")
    script("h5prof-weekly-mail", status=1)
    assert Path("mailed").read_text() == f"-s Your job 42 needs a look -- {ME}\n"


def test_a_failed_epilog_drains_no_node(prefix):
    slurms = {"SLURM_NODELIST": "n1", "SLURMD_NODENAME": "n1", "SLURM_JOB_ID": "8"}
    result = support.run(
        prefix / "sbin/h5prof-slurm-epilog", env=slurms | {"H5PROF_CONF": "absent"}
    )
    assert "absent: No such file" in result.stderr


@pytest.mark.parametrize("job", [1, 3, 7, 9, 12, 14, 18])
def test_the_guides_sizes_are_a_little_above_those_of_real_jobs(job):
    guide = (support.SOURCE / "docs/guide/administrator.md").read_text()
    support.copy_recorded("profiles", job)
    support.h5prof("merge", "-j", job, "-p", "profiles", "-o", "job.h5")
    inputs = list(Path("profiles").rglob("*.h5"))
    tables = support.read_tables("job.h5").values()
    counts = len(inputs), len(tables), sum(map(len, tables))
    for folder, files in ("profile", inputs), ("archive", [Path("job.h5")]):
        row = re.search(rf"^\| `{folder}`.*", guide, re.MULTILINE)[0].replace(",", "")
        sizes = map(int, re.findall(r"(\d+) bytes", row))
        planned = sum(count * size for count, size in zip(counts, sizes))
        assert 1 <= planned / sum(path.stat().st_size for path in files) < 3
