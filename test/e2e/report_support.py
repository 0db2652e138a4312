"""A made-up job on GPUs whose file knows what it held, for the tests of the report."""

import h5py
import numpy as np

import support
from analysis_support import GIB, task, tasks, write_job

GPU_TASKS = np.dtype([*support.TASKS.descr, ("GPUMemMB", "<u8"), ("GPUUtilization", "<f8")])

REQUEST = {
    "Allocated Nodes": 2,
    "Allocated CPUs": 8,
    "Allocated GPUs": 4,
    "Time Limit Seconds": 4000,
    "Memory Bytes": 16 * GIB,
    "Memory Bytes per Node": 8 * GIB,
    "Job State": "COMPLETED",
}


def write_gpu_job(facts=REQUEST, percent=90, megabytes=1024, path="job_42.h5"):
    """An hour of two tasks on n1, with 1 GiB each, and one on n2, with 3 GiB."""

    def worker(gibibytes):
        gpu = {"GPUMemMB": megabytes, "GPUUtilization": percent}
        return task(1, rss_mib=1024 * gibibytes, dtype=GPU_TASKS, **gpu)

    write_job({"0": {"n1": tasks(worker(1), worker(1)), "n2": tasks(worker(3), first=2)}}, path)
    with h5py.File(path, "r+") as file:
        for name, value in facts.items():
            file.attrs[name] = np.bytes_(value) if isinstance(value, str) else [value]
    return path
