"""Made-up jobs and Darshan text, for the tests of scan and report."""

import json

import h5py
import numpy as np

import support
from support import EPOCH

MIB = 1 << 20
GIB = 1 << 30


def task(load, rows=120, interval=30, start=0, rss_mib=500, dtype=support.TASKS, **columns):
    """A task that keeps `load` CPUs busy. By default an hour at Slurm's own interval."""
    return support.make_table(dtype, rows, start + interval, interval,
                              CPUTime=np.multiply(load, interval),
                              CPUUtilization=np.multiply(load, 100),
                              RSS=np.multiply(rss_mib, 1024), **columns)


def shell(**options):
    return task(0, rss_mib=4, **options)


def tasks(*tables, first=0):
    return {f"Tasks/{number}": table for number, table in enumerate(tables, first)}


def write_job(steps, path="job_42.h5", cpus=None):
    """`steps` is {step: {node: tables}}, and `cpus` is {step: CPUs per task}."""
    support.write_job_file(path, steps)
    with h5py.File(path, "r+") as file:
        for step, count in (cpus or {}).items():
            for node in file[f"Steps/{step}/Nodes"].values():
                node.attrs.modify("CPUs per Task", [count])
    return path


def write_simple_job(*tables, path="job_42.h5", **node_series):
    """One step on one node, beside the batch shell that waited for it."""
    times = {"rows": len(tables[0]), "interval": int(tables[0]["ElapsedTime"][0])}
    return write_job({"batch": {"n1": tasks(shell(**times)) | node_series},
                      "0": {"n1": tasks(*tables) | node_series}}, path, {"batch": len(tables)})


def scan(*arguments, **options):
    return json.loads(support.h5prof("scan", *arguments, "--format", "json", **options).stdout)


def scan_one(*arguments, **options):
    (job,) = scan(*arguments, **options)
    return job


def flags_of(job):
    """The tasks that each flag names."""
    return {flag["name"]: flag["tasks"] for flag in job["flags"]}


def darshan_module(name, read=0, written=0, both=0, files=1, rate=1000.0):
    total = read + written + both
    return (f"\n# {'*' * 55}\n# {name} module data\n# {'*' * 55}\n\n"
            f"# total: {files} {total} 0\n# read_only: {int(read > 0)} {read} 0\n"
            f"# write_only: {int(written > 0)} {written} 0\n"
            f"# read_write: {int(both > 0)} {both} 0\n\n"
            f"# total_bytes: {total}\n# agg_perf_by_slowest: {rate:f} # MiB/s\n")


def darshan_text(*modules, job=42, start=EPOCH, seconds=1000, processes=64):
    names = [module.split("# ")[2].split()[0] for module in modules]
    return (f"# darshan log version: 3.41\n# exe: ./app jobid: 7\n# uid: 0\n# jobid: {job}\n"
            f"# start_time: {start}\n# end_time: {start + seconds}\n# nprocs: {processes}\n\n"
            + "".join(f"# {name} module: 99 bytes (compressed), ver=4\n" for name in names)
            + "".join(modules))
