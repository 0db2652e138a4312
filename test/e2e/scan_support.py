"""Made-up archives whose jobs have what accounting would tell, for the tests of scan."""

import contextlib
import sqlite3
from pathlib import Path

import h5py
import numpy as np

import support
from analysis_support import GIB, task, tasks, write_job
from support import EPOCH

DAY = 86400


def samples(load=0.1, days=0, **options):
    table = task(load, **options)
    table["EpochTime"] = table["EpochTime"].astype(int) + round(days * DAY)
    return tasks(table)


def archived(path, **options):
    """A job of one task on one CPU, which runs for an hour from `days` after EPOCH."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write_job({"0": {"n1": samples(**options)}}, path)


def accounted(path, account, cpus=1, gpus=0, array=None, partition="cpu", **options):
    """The same, as a merge with --sacct stores it. It held 4 GiB."""
    start = EPOCH + round(options.get("days", 0) * DAY)
    facts = {
        "Job Account": account,
        "Job Partition": partition,
        "Job State": "COMPLETED",
        "Run Start Time": start,
        "Run End Time": start + 3600,
        "Elapsed Seconds": 3600,
        "Allocated Nodes": 1,
        "Allocated CPUs": cpus,
        "Allocated GPUs": gpus,
        "Memory Bytes per Node": 4 * GIB,
    }
    if array:
        facts |= {"Array Job": array[0], "Array Task": array[1]}
    with h5py.File(archived(path, **options), "r+") as file:
        for name, value in facts.items():
            file.attrs[name] = [np.bytes_(value.encode()) if isinstance(value, str) else value]
    return path


def query(sql, database="jobs.db"):
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(sql).fetchall()


def files_opened(*arguments, **options):
    """The names of the files below ./archive that a scan opens."""
    trace = ["strace", "-f", "-e", "open,openat", "-o", "calls", support.H5PROF, "scan"]
    support.run(
        *trace, *arguments, env=support.environment(ASAN_OPTIONS="detect_leaks=0"), **options
    )
    paths = {
        line.split('"')[1] for line in Path("calls").read_text().splitlines() if "archive/" in line
    }
    return sorted(Path(path).name for path in paths if Path(path).is_file())
