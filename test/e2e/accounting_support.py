"""Made-up sacct text for the made-up jobs of analysis_support.py, and summaries of them."""

import json
import time
from pathlib import Path

import h5py

import support
from analysis_support import task, tasks, write_job
from support import EPOCH

FIXTURES = support.SOURCE / "test" / "data" / "accounting"
NO_CHANGE = dict.fromkeys(
    ["mem_bytes", "time_seconds", "cpus_per_task", "nodes", "mem_per_cpu_bytes"]
)


def date(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(EPOCH + seconds))


def run(job=42, start=0, seconds=3600, cpus=4, nodes=1, mem="8G", gres="", **columns):
    """A job's line. By default it is of an hour, as the made-up jobs are."""
    return {
        "JobID": job,
        "JobIDRaw": job,
        "JobName": "solver",
        "State": "COMPLETED",
        "Start": date(start),
        "End": date(start + seconds),
        "ElapsedRaw": seconds,
        "Timelimit": "1-00:00:00",
        "AllocTRES": f"cpu={cpus},{gres}mem={mem},node={nodes}",
    } | columns


def step(name, state="COMPLETED", job=42, **columns):
    return {"JobID": f"{job}.{name}", "JobIDRaw": f"{job}.{name}", "State": state} | columns


def measured(load=1, peak=501, job=42, seconds=3600, **columns):
    """The lines of a job that kept `load` CPUs busy, and whose batch step had `peak` MiB."""
    total = f"{round(load * seconds) // 60}:{round(load * seconds) % 60}"
    line = run(job, seconds=seconds, **{"JobID": str(job), "TotalCPU": total} | columns)
    return [line, step("batch", job=job, MaxRSS=f"{peak}M")]


def serial_job(path="job_42.h5", load=1, cpus=4, **options):
    return write_job({"batch": {"n1": tasks(task(load, **options))}}, path, {"batch": cpus})


def with_peaks(job, **megabytes):
    """Adds the peak that the recorder measures to each node of the steps `batch` and `srun`."""
    with h5py.File(job, "r+") as file:
        for name, peak in megabytes.items():
            for node in file[f"Steps/{0 if name == 'srun' else name}/Nodes"].values():
                node.attrs["Peak Memory Bytes"] = [peak << 20]
    return job


def sacct(*rows, path="sacct.txt"):
    """Writes the text, and returns the option that reads it. A value of None drops its column."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    names = [name for name in names if rows[0].get(name, "") is not None]
    lines = [names, *([str(row.get(name, "")) for name in names] for row in rows)]
    Path(path).write_text("".join("|".join(line) + "\n" for line in lines))
    return f"--sacct-file={path}"


def h5prof(*arguments, status=0, input=None, **variables):
    env = support.environment(**{"TZ": "UTC"} | variables)
    return support.h5prof(*arguments, status=status, input=input, env=env)


def summary(*arguments, **options):
    return json.loads(h5prof("summary", "--format", "json", *arguments, **options).stdout)


def screen(*arguments, **options):
    text = h5prof("summary", *arguments, **options).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert len(text.splitlines()) <= 24
    return text


def row(text, label):
    return " ".join(next(line for line in text.splitlines() if line.startswith(label)).split())


def options(text):
    """What the #SBATCH lines ask for."""
    lines = [line for line in text.splitlines() if line.startswith("#SBATCH")]
    return [line.split("#")[1].split(None, 1)[1].strip() for line in lines]


def note_names(job):
    return [note["name"] for note in job["notes"]]
