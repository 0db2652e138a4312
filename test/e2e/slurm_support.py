"""Runs a test's commands against one real Slurm, which scripts/with-slurm starts and stops.

    with slurm_support.cluster(folder, changes={"KillWait": 1}) as slurm:
        job = slurm.submit("srun sleep 5", "--profile=task", "-N2")
        slurm.wait_for_end(job)
        support.h5prof("merge", "-j", job, "-p", slurm.profiles)

The cluster has a network of its own, so a command that talks to Slurm goes through `slurm.run`.
Its files are visible from outside. Starting takes seconds: share one among a module's tests.
"""

import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import support

PROGRAMS = ["slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter"]
ACCOUNTING_PROGRAMS = ["slurmdbd", "mariadbd", "sacct"]
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Slurm took too long"
        time.sleep(0.2)


class Cluster:
    """The nodes node1 to node4. `profiles` is ProfileHDF5Dir, and `conf` is slurm.conf."""

    def __init__(self, folder, process, env):
        self.folder = folder
        self.profiles = folder / "profile"
        self.conf = folder / "slurm.conf"
        self._enter = ["nsenter", f"--target={process}", "--net", "--uts"]
        self.process = process
        self._env = env | {"SLURM_CONF": str(self.conf)}

    @property
    def version(self):
        """Such as "22.05.8". Later releases sort later."""
        return self.run("sinfo", "-V").stdout.split()[1]

    def run(self, *command, env=None, **options):
        """As support.run, within reach of the cluster. `env` adds to its environment."""
        return support.run(*self._enter, *command, env=self._env | (env or {}), **options)

    def submit(self, script, *options):
        """Submits a line of shell as a batch job that runs in `folder`, and returns its id."""
        result = self.run("sbatch", "--parsable", *options, "--wrap", script, cwd=self.folder)
        return int(result.stdout)

    def jobs(self):
        """The ids of the jobs that are waiting, running or being cleaned up."""
        return {int(job) for job in self.run("squeue", "-h", "-o", "%A").stdout.split()}

    def wait_for_end(self, *jobs):
        wait_until(lambda: not self.jobs() & set(jobs))

    def requeue(self, job):
        """Ends the job's run, and holds it until restart()."""
        self.run("scontrol", "requeue", job)
        wait_until(lambda: self.run("squeue", "-h", "-j", job, "-o", "%t").stdout == "PD\n")

    def restart(self, job):
        time.sleep(2)  # A node refuses the job within the second in which it ended it.
        self.run("scontrol", "update", f"JobId={job}", "StartTime=now")

    def files(self, job):
        return sorted(self.profiles.glob(f"*/{job}_*.h5"))


def skip_if_impossible(accounting):
    for program in PROGRAMS + (ACCOUNTING_PROGRAMS if accounting else []):
        if not shutil.which(program, path=PATH):
            pytest.skip(f"{program} is absent")
    if os.geteuid() or support.run("unshare", "--net", "--mount", "true", status=None).returncode:
        pytest.skip("a cluster needs root and namespaces")


@contextlib.contextmanager
def cluster(folder, accounting=False, changes=None, launcher=(), **variables):
    """Gives a running Cluster in `folder`, or skips the test where there can be none.

    `changes` replaces keys of slurm.conf. `variables` reach the daemons and every command.
    `launcher` is a command that starts the cluster, such as nsenter.
    """
    skip_if_impossible(accounting)
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if changes:
        lines = [f"{key}={value}\n" for key, value in changes.items()]
        (folder / "changes.conf").write_text("".join(lines))
    env = support.environment(PATH=PATH, **variables)
    # The shell holds the cluster up until its input closes, even if the tests are killed.
    command = [*launcher, support.SOURCE / "scripts" / "with-slurm", *["--accounting"] * accounting]
    command += [folder, "sh", "-c", "echo $$; exec cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as script:
        process = script.stdout.readline().strip()
        assert process, f"the cluster did not start; see {folder}/log"
        yield Cluster(folder, process, env)
