"""Made-up jobs of March 2024, with sacct's text for them, for the tests of the monthly page."""

import calendar
import json
import re
from pathlib import Path

import h5py
import numpy as np

import accounting_support
import support
from scan_support import DAY, archived
from support import EPOCH

MARCH = ("--since", "2024-03-01", "--until", "2024-04-01")
APRIL = ("--since", "2024-04-01", "--until", "2024-05-01")
FIRST_OF_MARCH = calendar.timegm((2024, 3, 1, 0, 0, 0)) - EPOCH
GPU_TASKS = [*support.TASKS.descr, ("GPUMemMB", "<u8"), ("GPUUtilization", "<f8")]


def start_of(day):
    return FIRST_OF_MARCH + round((day - 1) * DAY)


def line(job, user, day=1, hours=1, cpus=1, load=1, gpus=0, **columns):
    """sacct's line for a job that starts on that day of March and keeps `load` CPUs busy."""
    seconds = round(hours * 3600)
    minutes, rest = divmod(round(load * seconds), 60)
    gres = f"gres/gpu={gpus}," if gpus else ""
    columns = {"User": user, "Timelimit": "30-00:00:00", "TotalCPU": f"{minutes}:{rest}"} | columns
    return accounting_support.run(job, start_of(day), seconds, cpus, mem="1G", gres=gres, **columns)


def profile(job, user, day=1, hours=1, load=1, gpu_load=None, cluster=None, **options):
    """Its job file, of 120 samples, in ./archive."""
    if gpu_load is not None:
        options |= {"dtype": GPU_TASKS, "GPUUtilization": round(100 * gpu_load), "GPUMemMB": 100}
    path = f"archive/{user}/job_{job}.h5"
    archived(path, load=load, days=start_of(day) / DAY, interval=round(hours * 30), **options)
    if cluster:
        with h5py.File(path, "r+") as file:
            file.attrs["Cluster Name"] = [np.bytes_(cluster.encode())]
    return path


def profiled(job, user, day=1, hours=1, cpus=1, load=1, gpus=0, gpu_load=None, **columns):
    """Writes its job file, and returns its line."""
    profile(job, user, day, hours, load, gpu_load, cluster="alpha")
    return line(job, user, day, hours, cpus, load, gpus, **columns)


def page_text(*arguments, **options):
    return accounting_support.h5prof("scan", *arguments, "--format", "html", **options).stdout


def data_of(text):
    return json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


def show(page, *arguments, **options):
    """Opens the page in the browser, and returns its data."""
    text = page_text(*arguments, **options)
    Path("month.html").write_text(text)
    page.browser.get(Path("month.html").resolve().as_uri())
    return data_of(text)
