"""What a merge's one writer spends on each table and byte, and so on a job of 10,000 nodes."""

import os
import subprocess
from pathlib import Path

import numpy as np

import generate
import page
from commands import Programs

# Day alone writes so few bytes that their cost is lost in the noise.
JOBS = [generate.JOBS["wide"], generate.JOBS["day"].scaled(tables=6)]
# Tells what starting the program costs.
EMPTY = generate.Job(id=1, nodes=2, tasks_per_node=1, rows=1)
NODES = 10_000


def job_file(programs, job):
    return programs.folder / f"job_{job.id}.h5"


def writer_seconds(programs, job):
    """The CPU time of the merge's own process, read before it is reaped: none of its workers'."""
    job_file(programs, job).unlink(missing_ok=True)
    merge = subprocess.Popen([programs.h5prof_path, "merge", "-j", str(job.id), "-p",
                              programs.profiles, "-o", job_file(programs, job)])
    os.waitid(os.P_PID, merge.pid, os.WEXITED | os.WNOWAIT)
    nanoseconds = int(Path(f"/proc/{merge.pid}/schedstat").read_text().split()[0])
    if merge.wait():
        raise SystemExit(f"bench/run: the merge of job {job.id} failed")
    return nanoseconds / 1e9


def run(setup):
    programs = Programs(setup)
    jobs = [*JOBS, EMPTY]
    for job in jobs:
        generate.write_job(job, programs.profiles)
    os.sync()
    rounds = [[writer_seconds(programs, job) for job in jobs] for _ in range(setup.rounds)]
    amounts = [[job.nodes * job.tasks_per_node, job_file(programs, job).stat().st_size, 1]
               for job in jobs]
    per_table, per_byte, _ = np.linalg.solve(amounts, np.median(rounds, axis=0))
    if min(per_table, per_byte) <= 0:
        return ["The machine was too busy for these costs to be told apart."]
    rows = []
    for job, (tables, size, _) in zip(JOBS, amounts):
        count = NODES * JOBS[0].tasks_per_node
        total = count * size / tables
        rows.append([f"{NODES:,} nodes of {JOBS[0].tasks_per_node} tasks, {job.rows:,} rows each",
                     page.figure(total / 1e9), page.figure(count * per_table + total * per_byte)])
    return [page.table(["Writer's CPU time", "Measured"],
                       [["For each table, µs", page.figure(per_table * 1e6)],
                        ["For each byte written, ns", page.figure(per_byte * 1e9)]]),
            page.table(["Projected from those", "Job file, GB", "Writer, s"], rows)]
