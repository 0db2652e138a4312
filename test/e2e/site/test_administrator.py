"""Follows the administrator's guide word for word on a real Slurm, then looks as its users would.

The site is a mount namespace in which /etc, /srv, /usr/local and /var/lib are overlays in memory,
so the machine keeps nothing of it. The test adds only what a site has already (users, a cluster, an
old archive, `mail` and node_exporter's folder), plays systemd and cron, and lowers the thresholds
to suit jobs of a few seconds.
"""

import contextlib
import csv
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import recorder_support
import slurm_support
import support
from slurm_support import wait_until

pytestmark = [
    recorder_support.needs_slurms_plugin,
    support.needs_slurm,
    pytest.mark.skipif(support.SANITIZED, reason="Slurm cannot load a sanitized plugin"),
    pytest.mark.skipif(not shutil.which("sqlite3"), reason="sqlite3 is absent"),
]

PAGE = (support.SOURCE / "docs/guide/administrator.md").read_text()
USERS = {"ann": 61001, "bob": 61002, "cy": 61003}
OLD_JOB = 2
STEPS = range(1, 11)
ARCHIVE = "/srv/slurm/archive"
CLUSTER_BEFORE = {
    "AcctGatherProfileType": "acct_gather_profile/none",
    "AcctGatherInterconnectType": "acct_gather_interconnect/none",
    "JobAcctGatherType": "jobacct_gather/none",
    "SelectTypeParameters": "CR_CPU_Memory",
    "DefMemPerCPU": 100,
    "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1",
    "FirstJobId": 100,
    "MessageTimeout": 60,
}
OVERLAYS = """
mount -t tmpfs tmpfs layers
for folder in /etc /srv /usr/local /var/lib; do
    mkdir -p layers$folder/upper layers$folder/work
    mount -t overlay overlay $folder \
        -o lowerdir=$folder,upperdir=$PWD/layers$folder/upper,workdir=$PWD/layers$folder/work
done
mount --bind slurm /etc/slurm
echo $$
exec cat
"""
MAIL = """#!/bin/sh
for recipient; do :; done
{ echo "Subject: $2"; cat; } >>/srv/mail/"$recipient"
"""
SYSTEMCTL = """#!/bin/sh
echo "$@" >>/srv/systemctl
"""
SYSTEMDS_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
METRICS = "/var/lib/prometheus/node-exporter/h5prof.prom"


def blocks_of(step):
    """The language and text of each block of code in a numbered step."""
    section = re.search(rf"^## {step}\. .*?(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL)[0]
    return re.findall(r"^```(\w*)\n(.*?)^```$", section, re.MULTILINE | re.DOTALL)


def settings_in(text):
    # Debian names Slurm's folder after the processor.
    folder = str(recorder_support.SLURM_PLUGIN.parent)
    text = text.replace("/usr/lib/x86_64-linux-gnu/slurm-wlm", folder)
    return dict(line.split("=", 1) for line in text.splitlines())


class Site:
    def __init__(self, folder, process):
        self.folder = folder
        self.root = Path(f"/proc/{process}/root")
        self.enter = ["nsenter", f"--target={process}", "--mount"]
        self.blocks_left = [block for step in STEPS for block in blocks_of(step)]
        self.jobs = {}

    def path(self, name):
        return self.root / name.lstrip("/")

    def append(self, name, text):
        with self.path(name).open("a") as file:
            file.write(text)

    def run(self, script, user="root", shell="-ec", path=slurm_support.PATH, **options):
        """Runs shell text with none of the test's variables, allows no complaint, and returns what
        it prints. With options for support.run, it leaves the whole result to the caller."""
        number, home = USERS.get(user, 0), self.folder / user
        become = ["setpriv", f"--reuid={number}", f"--regid={number}", "--clear-groups"]
        variables = [f"HOME={home}", f"USER={user}", f"PATH={path}"]
        command = [*self.enter, *become, "env", "-iC", home, *variables, "sh", shell, script]
        result = support.run(*command, umask=0o022, **options)
        assert result.stderr == "" or options, script
        return result if options else result.stdout

    def login(self, user, script, **options):
        return self.run(script, user, "-lc", **options)

    def follow(self, blocks):
        """Does what the blocks say, and returns what their commands print."""
        printed = ""
        for language, text in blocks:
            self.blocks_left.remove((language, text))
            if language == "sh":
                printed += self.run(
                    text, path=f"/usr/local/sbin:/usr/local/bin:{slurm_support.PATH}"
                )
            else:
                self.set_in_slurm_conf(settings_in(text))
        return printed

    def set_in_slurm_conf(self, settings):
        conf = self.path("/etc/slurm/slurm.conf")
        lines = conf.read_text().splitlines() if conf.exists() else []
        lines = [line for line in lines if line.split("=")[0] not in settings]
        lines += [f"{key}={value}" for key, value in settings.items()]
        conf.write_text("\n".join(lines) + "\n")

    def cron(self, word):
        """Runs the one entry that has that word, which must give cron nothing to mail."""
        path, *entries = self.path("/etc/cron.d/h5prof").read_text().splitlines()
        (entry,) = (entry for entry in entries if word in entry)
        *_, user, command = entry.split(maxsplit=6)
        assert "%" not in command  # Cron takes it for a line break.
        assert self.run(command, user, "-c", path.removeprefix("PATH=")) == ""

    def start_service(self, name, **options):
        """Runs what the unit of an enabled timer would."""
        assert f"{name}.timer" in self.path("/srv/systemctl").read_text().split()
        unit = self.path(f"/usr/local/lib/systemd/system/{name}.service").read_text()
        (command,) = re.findall(r"^ExecStart=(.*)", unit, re.MULTILINE)
        return self.run(command, "root", "-c", SYSTEMDS_PATH, **options)

    def submit(self, user, options, script):
        job = int(self.login(user, f"sbatch --parsable {options} --wrap '{script}'"))
        self.jobs.setdefault(user, []).append(job)
        return job

    def files(self, folder):
        top = self.path(folder)
        return {str(path.relative_to(top)) for path in top.glob("*/*")}


@contextlib.contextmanager
def bare_site():
    slurm_support.skip_if_impossible(accounting=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        for part in ["layers", "slurm", "root", *USERS]:
            (folder / part).mkdir()
        (folder / "slurm").chmod(0o755)
        (folder / "root" / "build").symlink_to(support.BUILD)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = ["unshare", "--mount", "sh", "-ec", OVERLAYS]
        with subprocess.Popen(command, cwd=folder, **pipes) as holder:
            process = holder.stdout.readline().strip()
            if not process:
                pytest.skip("cannot mount an overlay")
            site = Site(folder, process)
            site.append("/etc/hosts", "127.0.0.1 localhost\n")
            for user, number in USERS.items():
                site.append("/etc/passwd", f"{user}:x:{number}:{number}::{folder / user}:/bin/sh\n")
                site.append("/etc/group", f"{user}:x:{number}:\n")
                shutil.chown(folder / user, number, number)
            site.run("mkdir /srv/mail; install /dev/stdin /usr/local/bin/mail", input=MAIL)
            site.run("install /dev/stdin /usr/local/bin/systemctl", input=SYSTEMCTL)
            site.run(f"mkdir -p {Path(METRICS).parent}")
            yield site


def run_a_days_jobs(site):
    """Each job that is sampled runs until its journal has shown samples to its user."""

    def has_samples(user, nodes):
        command = f"h5prof extract -j {site.jobs[user][0]} --step 0 -s Tasks"
        rows = csv.DictReader(site.login(user, command, status=None).stdout.splitlines())
        return len({row["Node"] for row in rows if int(row["ElapsedTime"]) >= 4}) == nodes

    wait = 'timeout 200 sh -c "until [ -e done ]; do sleep 0.5; done"'
    sampled = "--acctg-freq=task=1 --time=60"
    site.submit("ann", f"{sampled} -N2 -c4 -J wide -A physics", f"srun {wait}")
    site.submit("bob", f"{sampled} -c8 -J narrow", f"srun {wait}")
    site.submit("cy", f"{sampled} -N2 -c2 -J small", f"srun {wait}")
    site.submit("cy", "-J tiny", "true")
    wait_until(lambda: all(map(has_samples, USERS, [2, 1, 2])))
    site.run("touch ../ann/done ../bob/done ../cy/done")
    wait_until(lambda: not site.run("squeue -h"))
    wait_until(lambda: site.run("sacct -anXP -o State").split() == ["COMPLETED"] * 4)


def add_old_archive(site):
    """A job of ann's, as Slurm's sh5util merged it."""
    support.copy_recorded(site.folder / "old", OLD_JOB)
    old = site.folder / "old.h5"
    support.slurm_sh5util("-j", OLD_JOB, "-p", site.folder / "old", "-o", old)
    site.run(f"install -o ann -g ann -m 600 {old} {ARCHIVE}/ann/job_{OLD_JOB}.h5")


@pytest.fixture(scope="module")
def site():
    wait_until(lambda: time.localtime().tm_mon == time.localtime(time.time() + 300).tm_mon, 400)
    with bare_site() as site:
        *configuration, check = blocks_of(1) + blocks_of(2) + blocks_of(3)
        site.set_in_slurm_conf(CLUSTER_BEFORE)
        site.follow(configuration)
        # The cluster's start stands for the restart, and writes the rest of slurm.conf.
        changes = settings_in(site.path("/etc/slurm/slurm.conf").read_text())
        with slurm_support.cluster(site.folder / "slurm", True, changes, site.enter) as slurm:
            site.enter = ["nsenter", f"--target={slurm.process}", "--mount", "--net", "--uts"]
            site.follow([check, *blocks_of(4), *blocks_of(5), *blocks_of(6), *blocks_of(7)])
            site.append("/etc/h5prof.conf", "Thresholds=min-duration=3,min-cpu-time=1\n")
            run_a_days_jobs(site)
            site.merged_by_epilog = site.files(ARCHIVE)
            site.run("find /srv/slurm/profile -type f -exec touch -d '-2 hours' {} +")
            assert site.start_service("h5prof-nightly") == ""
            site.first_metrics = site.login("ann", f"cat {METRICS}")
            assert site.start_service("h5prof-weekly-mail") == ""
            add_old_archive(site)
            site.shrinking = site.follow(blocks_of(8))
            # The job of cy's that was too short to flag is the one that grows old.
            site.dropped = f"cy/job_{site.jobs['cy'][1]}.h5"
            site.run(f"touch -d '-400 days' {ARCHIVE}/{site.dropped}")
            site.follow(blocks_of(9))
            site.trial = site.follow(blocks_of(10))
            site.test_job = int(re.match(r"Job (\d+)", site.trial)[1])
            yield site


def test_every_block_of_the_page_was_followed(site):
    assert not site.blocks_left
    assert PAGE.count("```") == 2 * sum(len(blocks_of(step)) for step in STEPS)


def test_the_epilog_merges_jobs_of_one_node_and_drains_none(site):
    assert site.merged_by_epilog == {
        f"bob/job_{site.jobs['bob'][0]}.h5",
        f"cy/job_{site.jobs['cy'][1]}.h5",
    }
    assert site.run("sinfo -h -o '%D %T'") == "4 idle\n"


def test_after_the_night_every_job_is_archived_for_its_user_alone(site):
    assert not site.files("/srv/slurm/profile")
    names = {f"{user}/job_{job}.h5" for user, jobs in site.jobs.items() for job in jobs}
    others = {f"ann/job_{OLD_JOB}.h5", f"root/job_{site.test_job}.h5"}
    assert site.files(ARCHIVE) == (names | others) - {site.dropped}
    for name in site.files(ARCHIVE):
        path = site.path(f"{ARCHIVE}/{name}")
        assert path.stat().st_uid == path.parent.stat().st_uid == USERS.get(path.parent.name, 0)
        assert path.parent.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("user", USERS)
def test_users_find_their_jobs_by_id(site, user):
    job = site.jobs[user][0]
    assert site.login(user, "command -v sh5util") == "/usr/local/libexec/h5prof/sh5util\n"
    said = support.one_line(site.login(user, f"sh5util -j {job} -E", status=0))
    assert said.startswith("sh5util: Extracting")
    site.login(user, f"h5prof report -j {job}")
    home = site.folder / user
    assert "node" in (home / f"extract_{job}_Tasks.csv").read_text()
    assert f"Job {job}" in (home / f"job_{job}.html").read_text()


@pytest.mark.parametrize("user", USERS)
def test_users_see_only_their_own_jobs(site, user):
    rows = csv.DictReader(site.login(user, "h5prof scan --format csv").splitlines())
    own = site.jobs[user][:1] + [OLD_JOB] * (user == "ann")
    assert sorted((row["user"], int(row["job"])) for row in rows) == [
        (user, j) for j in sorted(own)
    ]
    assert set(re.findall(r"\b(?:ann|bob|cy)\b", site.login(user, "h5prof scan"))) == {user}

    other = site.jobs["bob" if user == "ann" else "ann"][0]
    assert str(other) in support.one_line(site.login(user, f"h5prof report -j {other}", status=1))


def test_the_old_archive_shrinks_and_slurms_sh5util_still_reads_it(site):
    old, new = site.folder / "old.h5", f"{ARCHIVE}/ann/job_{OLD_JOB}.h5"
    assert "Repacked 1 of 5 files" in site.shrinking
    assert site.path(new).stat().st_size < old.stat().st_size / 2
    extract = f"/usr/bin/sh5util -j {OLD_JOB} -E -s Tasks -l Node:TimeSeries"
    site.login("root", f"{extract} -i {old} -o before.csv", status=0)
    site.login("ann", f"{extract} -i {new} -o after.csv", status=0)
    before = (site.folder / "root" / "before.csv").read_text()
    assert before.count("\n") > 1000 and before == (site.folder / "ann" / "after.csv").read_text()


def test_each_user_gets_the_summary_of_their_worst_job(site):
    mails = {path.name: path.read_text() for path in site.path("/srv/mail").iterdir()}
    assert mails.keys() == USERS.keys()
    for user, name in {"ann": "wide", "bob": "narrow", "cy": "small"}.items():
        job = site.jobs[user][0]
        subject, title, *_ = mails[user].splitlines()
        assert (subject, title) == (
            f"Subject: Your job {job} needs a look",
            f"Job {job} ({name}): COMPLETED",
        )
        assert "low-cpu" in mails[user] and "#SBATCH --time" in mails[user]
        assert mails[user].isascii()


def test_cron_can_send_the_mail_too(site):
    before = site.path("/srv/mail/bob").read_text()
    site.cron("h5prof-weekly-mail")
    assert site.path("/srv/mail/bob").read_text() == 2 * before


def test_the_monthly_page_has_every_user(site):
    site.cron("h5prof-monthly")
    assert site.start_service("h5prof-monthly") == ""
    last_month, this_month = sorted(site.path("/srv/slurm/reports").glob("*.html"))
    assert this_month.stem == time.strftime("%Y-%m")
    for name in [*USERS, "physics"]:
        assert re.search(rf"\b{name}\b", this_month.read_text())
    assert not re.search(r"\bbob\b", last_month.read_text())


def test_the_test_job_shows_that_all_works(site):
    assert "COMPLETED" in site.trial.splitlines()[0]
    # On a busy machine the job gets only a part of its CPU.
    assert 0 < float(re.search(r"CPUs .* mean ([\d.]+)", site.trial)[1]) < 1.3
    assert site.path(re.search(r"All works. Open (.*)", site.trial)[1]).exists()


def test_prometheus_can_read_what_the_night_did(site):
    assert "\nh5prof_merge_jobs_merged 2\n" in site.first_metrics
    assert "\nh5prof_merge_files_waiting 0\n" in site.first_metrics


def test_the_database_keeps_a_job_whose_file_was_dropped(site):
    assert site.dropped in site.merged_by_epilog and site.dropped not in site.files(ARCHIVE)
    site.cron("h5prof-nightly")
    query = "SELECT name FROM jobs WHERE user = 'cy' AND node_steps > 0 ORDER BY job"
    assert site.run(f'sqlite3 /srv/slurm/reports/jobs.db "{query}"') == "small\ntiny\n"
