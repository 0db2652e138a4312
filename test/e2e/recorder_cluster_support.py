"""A real Slurm with the recorder switched on, and what its tests ask of it."""

import contextlib
import pwd
import re
import shutil
import tempfile
from pathlib import Path

import pytest

import recorder_support
import slurm_support
import support
from recorder_support import RECORDER
from slurm_support import wait_until

NEEDS_CLUSTER = [
    recorder_support.needs_slurms_plugin,
    pytest.mark.skipif(support.SANITIZED, reason="Slurm cannot load a sanitized plugin"),
]

USER = pwd.getpwnam("nobody")
AS_USER = ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups"]
SETTINGS = {
    "SelectTypeParameters": "CR_CPU_Memory",
    "DefMemPerCPU": 100,
    "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1",
    "GresTypes": "gpu",
    "NodeName": "node[1-4] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17001-17004] CPUs=8 "
    "RealMemory=256000 Gres=gpu:2",
    "PartitionName": "all Nodes=ALL Default=YES",  # It must follow the nodes.
}


@contextlib.contextmanager
def recording_cluster(stack=(RECORDER.name,), changes=None, **options):
    """Unlike pytest's own folders, this cluster's is open to an ordinary user.

    `stack` has the lines of plugstack.conf, and in `changes`, "{folder}" stands for that folder.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o1777)
        (folder / "plugins").mkdir(0o755)
        shutil.copy(RECORDER, folder / "plugins")
        shutil.copy(recorder_support.LOAD, folder / "plugins")
        shutil.copy(recorder_support.DUMP_JOURNAL, folder)
        shutil.copy(support.H5PROF, folder)
        (folder / "plugstack.conf").write_text("".join(f"optional {line}\n" for line in stack))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/null,/dev/zero\n")
        changes = {key: value.format(folder=folder) for key, value in (changes or {}).items()}
        changes |= SETTINGS | recorder_support.switch_on(folder / "plugins")
        with slurm_support.cluster(folder, changes=changes, **options) as cluster:
            yield cluster


def submit_as_user(slurm, script, *options):
    command = [*AS_USER, "sbatch", "--parsable", *options, "--wrap", script]
    return int(slurm.run(*command, cwd=slurm.folder).stdout)


def h5prof_as_user(slurm, *arguments):
    """It finds the profile folder by the cluster's configuration."""
    return slurm.run(*AS_USER, slurm.folder / "h5prof", *arguments, cwd=slurm.folder)


def until(name):
    """A command that runs until the cluster's folder has a file of that name."""
    return f"timeout 100 sh -c 'until [ -e {name} ]; do sleep 0.3; done'"


def journals(slurm, job="*", step="*"):
    return sorted(slurm.profiles.glob(f"*/journal.{job}_{step}_*"))


def await_journals(slurm, job, count, step="*"):
    def found():
        return [path for path in journals(slurm, job, step) if path.stat().st_size]

    wait_until(lambda: len(found()) == count)
    return found()


def epoch_times(journal):
    """Of the node's first task."""
    tasks = [table for name, table in journal["tables"].items() if name.startswith("Tasks/")]
    return [int(row.split()[1], 16) for table in tasks[:1] for row in table["rows"]]


def log_lines(slurm):
    logs = sorted(slurm.folder.glob("log/slurm*.log"))
    return [line for log in logs for line in log.read_text(errors="replace").splitlines()]


def complaints(slurm, job):
    lines = [line for line in log_lines(slurm) if f"[{job}." in line and "h5prof: " in line]
    return [line.split("h5prof: ")[1] for line in lines]


def end_of(slurm, job):
    slurm.wait_for_end(job)
    return re.search(r"JobState=(\w+)", slurm.run("scontrol", "show", "job", job).stdout)[1]
