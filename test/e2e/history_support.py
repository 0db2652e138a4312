"""Made-up runs of a job, written as Slurm and the recorder would leave them."""

import json
import os
import time
from pathlib import Path

import h5py
import numpy as np

import support
from analysis_support import task, tasks
from recorder_support import write_journal
from support import EPOCH, h5prof

NIGHT = ["merge", "--all", "-p", "profiles", "--output-dir", "archive", "--min-age", 0]


def samples_from(start, load=1, **options):
    table = task(load, **options)
    table["EpochTime"] = start + table["ElapsedTime"]
    return table


def write_share(folder, job, step, node, start, table=None, index=0, clock_ahead=0):
    """Slurm's file of one node's step. Without a table it is that of a node that died."""
    tables = {} if table is None else tasks(table, first=index)
    path = support.write_node_step(folder, job, step, node, tables, index=index)
    with h5py.File(path, "r+") as file:
        clock = time.asctime(time.gmtime(start + clock_ahead))
        file[node].attrs["Start Time"] = [np.bytes_(clock)]
        file[node].attrs.modify("Number of Tasks", [1])
    written = start if table is None else int(table["EpochTime"][-1])
    os.utime(path, (written, written))
    return path


def write_dead_share(folder, job, step, node, start, table, index=0):
    """The same for a node that died while the recorder kept its journal."""
    write_share(folder, job, step, node, start, index=index)
    tables = tasks(table, first=index)
    path = write_journal(Path(folder), job, step, node, tables, "gone", start=start, index=index)
    os.utime(path, (int(table["EpochTime"][-1]),) * 2)


def write_run(folder, job=7, start=EPOCH, load=1, node="n1", steps=("batch", 0), **options):
    """An hour's run of one task, beside the script that waited for it."""
    clock_ahead = options.pop("clock_ahead", 0)
    for step in steps:
        table = samples_from(start, 0 if step == "batch" else load, **options)
        write_share(folder, job, step, node, start, table, clock_ahead=clock_ahead)


def site(cluster="test", **variables):
    """Options for a command at a site whose folders are ./profiles and ./archive."""
    for folder in "profiles", "archive":
        Path(folder).mkdir(exist_ok=True)
    Path("h5prof.conf").write_text(f"ArchiveDir={Path.cwd()}/archive\n")
    conf = support.slurm_conf("etc", "profiles")
    conf.write_text(conf.read_text().replace("ClusterName=test", f"ClusterName={cluster}"))
    variables |= {"H5PROF_CONF": Path("h5prof.conf").resolve(), "SLURM_CONF": conf, "TZ": "UTC"}
    return {"env": support.environment(**variables)}


def summarized(*arguments, **options):
    return json.loads(h5prof("summary", "--format", "json", *arguments, **options).stdout)


def essence(job):
    """A note's words and the path say where the samples lie, which a merge changes."""
    return job | {"path": None, "notes": sorted({note["name"] for note in job["notes"]})}
