"""Time to scan an archive of many small job files, beside h5py reading the same tables."""

import json
import shutil
import time

import h5py

import page
import recorded
from commands import Programs

FILES = 10_000
USERS = 50
# The recorded jobs of up to five minutes, with the flags that each must get.
FLAGS = {job: [] for job in (8, 9, 10, *range(12, 18))} | {
    18: ["idle-tasks", "low-cpu"], 19: ["stall", "low-cpu"]}


def write_archive(programs, merge, states_id):
    """Fills a folder per user with copies of merged jobs. Returns the flags of each new id."""
    for job in FLAGS:
        merge(job, f"job_{job}.h5")
    expected = {}
    for job in range(1, FILES + 1):
        original = list(FLAGS)[job % len(FLAGS)]
        path = programs.folder / f"archive/user{job % USERS}/job_{job}.h5"
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(programs.folder / f"job_{original}.h5", path)
        if states_id:
            with h5py.File(path, "r+") as file:
                file.attrs.modify("Job Id", [job])
        expected[job] = FLAGS[original]
    return expected


def time_scan(programs, expected):
    with open(programs.folder / "scan.json", "w+") as output:
        usage = programs.h5prof("scan", "archive", "--format", "json", stdout=output)
        output.seek(0)
        found = {job["job"]: [flag["name"] for flag in job["flags"]] for job in json.load(output)}
    if found != expected:
        raise SystemExit("bench/run: the scan's flags are not those of the recorded jobs")
    return usage


def time_h5py(programs):
    """Seconds for all files, from those of one user."""
    paths = list((programs.folder / "archive/user0").iterdir())
    start = time.perf_counter()
    for path in paths:
        recorded.datasets(path)
    return (time.perf_counter() - start) * FILES / len(paths)


def measure(setup, writer):
    programs = Programs(setup)
    (programs.profiles / "root").mkdir(parents=True)
    for path in recorded.node_step_files(FLAGS):
        shutil.copyfile(path, programs.profiles / "root" / path.name)
    merge = {"h5prof": programs.merge,
             "sh5util": lambda job, output: programs.sh5util("-j", job, output=output)}[writer]
    expected = write_archive(programs, merge, states_id=writer == "h5prof")
    size = sum(path.stat().st_size for path in programs.folder.glob("archive/*/*"))
    scan, reading = time_scan(programs, expected), time_h5py(programs)
    shutil.rmtree(programs.folder)
    return [writer, page.figure(size / 1e6), page.figure(reading), page.figure(scan.peak_megabytes),
            page.figure(scan.seconds)]


def run(setup):
    return [f"One `h5prof scan` of {FILES:,} job files in {USERS} folders, from the page cache. "
            "They are copies of the recorded jobs 8 to 10 and 12 to 19 under new ids, and "
            "each one's flags are checked. "
            f"h5py only reads the tables, timed on one folder in {USERS}.",
            page.table(["Merged by", "Files, MB", "h5py, s", "Scan's memory, MB", "Scan, s"],
                       [measure(setup, writer) for writer in ("h5prof", "sh5util")])]
