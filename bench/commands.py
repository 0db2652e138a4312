"""Runs h5prof and Slurm's sh5util as whole programs, timed, and checks what they write."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import h5py

import generate

SLURM_SH5UTIL = Path("/usr/bin/sh5util")


@dataclass
class Usage:
    seconds: float
    peak_megabytes: float


class Programs:
    """Both programs, working in one scratch folder."""

    def __init__(self, setup, cores=2):
        self.folder = setup.new_folder()
        self.profiles = self.folder / "profiles"
        self.h5prof_path = setup.build / "bin/h5prof"
        self.cores = sorted(os.sched_getaffinity(0))[:cores]
        # Without a configuration, sh5util asks DNS for a controller.
        (self.folder / "slurm.conf").write_text(
            "ClusterName=bench\nSlurmctldHost=localhost(127.0.0.1)\n"
            "AcctGatherProfileType=acct_gather_profile/hdf5\n")
        (self.folder / "acct_gather.conf").write_text(f"ProfileHDF5Dir={self.profiles}\n")

    def run(self, command, output, stdout=subprocess.DEVNULL):
        """`output` is the file name for -o, which is cleared first, or None."""
        if output:
            (self.folder / output).unlink(missing_ok=True)
            command = [*command, "-o", output]
        # No command waits for the writes of the one before.
        os.sync()
        report = self.folder / "peak-memory"
        start = time.perf_counter()
        result = subprocess.run(
            ["/usr/bin/time", "-f", "%M", "-o", report, *map(str, command)], cwd=self.folder,
            env={"SLURM_CONF": self.folder / "slurm.conf"}, stdout=stdout,
            stderr=subprocess.PIPE, text=True, check=False,
            preexec_fn=lambda: os.sched_setaffinity(0, self.cores))
        seconds = time.perf_counter() - start
        if result.returncode:
            raise SystemExit(f"bench/run: {command[0]} {command[1]} failed: {result.stderr}")
        return Usage(seconds, int(report.read_text()) * 1024 / 1e6)

    def h5prof(self, *arguments, output=None, stdout=subprocess.DEVNULL):
        return self.run([self.h5prof_path, *arguments], output, stdout)

    def sh5util(self, *arguments, output):
        if not SLURM_SH5UTIL.exists() or SLURM_SH5UTIL.resolve().name == "h5prof":
            raise SystemExit(f"bench/run: this section needs Slurm's own {SLURM_SH5UTIL}")
        return self.run([SLURM_SH5UTIL, "--savefiles", "--user", "root", *arguments], output)

    def merge(self, job_id, output, *options):
        return self.h5prof("merge", "-j", job_id, "-p", self.profiles, *options, output=output)


def check_job_file(path, job):
    """Reads a merged job through the plugin, and compares it with what was generated."""
    with h5py.File(path, "r") as file:
        for task, table in enumerate(generate.task_tables(job)):
            node = generate.node_name(task // job.tasks_per_node)
            if file[f"Steps/0/Nodes/{node}/Tasks/{task}"][...].tobytes() != table.tobytes():
                raise SystemExit(f"bench/run: merging changed task {task} of job {job.id}")
