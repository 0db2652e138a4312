"""Loading a job into pandas, beside h5py on sh5util's file, and a DuckDB sum over an archive."""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import h5py
import numpy as np
import pandas as pd

import generate
import page
import recorded
import scan
from commands import Programs

if TYPE_CHECKING:
    from benchmark import Setup

DUCKDB_SUM = """
import sys
sys.path.insert(0, sys.argv[1])
import duckdb, h5prof
rows = h5prof.samples("archive", "Tasks")
print(*duckdb.sql("SELECT count(*), sum(RSS) FROM rows").fetchone())
"""


def load_with_h5py(path: Path) -> pd.DataFrame:
    """The same frame in the quickest plain way: one array, and then one DataFrame."""
    tables, labels = [], []
    with h5py.File(path, "r") as file:
        for step, group in file["Steps"].items():
            for node, series in group["Nodes"].items():
                for task, dataset in series["Tasks"].items():
                    tables.append(dataset[...])
                    labels.append((step, node, int(task)))
    frame = pd.DataFrame(np.concatenate(tables))
    steps, nodes, tasks = zip(*labels)
    lengths = [len(table) for table in tables]
    frame.insert(0, "Step", pd.Categorical(steps).repeat(lengths))
    frame.insert(1, "Node", pd.Categorical(nodes).repeat(lengths))
    frame.insert(2, "Task", np.repeat(tasks, lengths))
    frame["EpochTime"] = pd.DatetimeIndex(frame.EpochTime.to_numpy().astype("M8[s]"), tz="UTC")
    return frame


def seconds_of(load: Callable[[], pd.DataFrame]) -> float:
    start = time.perf_counter()
    load()
    return time.perf_counter() - start


def measure_loading(setup: "Setup", name: str) -> list[str]:
    import h5prof

    job, programs = generate.JOBS[name], Programs(setup)
    generate.write_job(job, programs.profiles)
    programs.sh5util("-j", job.id, output="theirs.h5")
    programs.merge(job.id, "ours.h5")
    contenders = (
        lambda: load_with_h5py(programs.folder / "theirs.h5"),
        lambda: h5prof.open(programs.folder / "ours.h5").read("Tasks"),
    )
    if not contenders[0]().equals(contenders[1]().drop(columns="Job")):
        raise SystemExit(f"bench/run: the frames of the {name} job differ")
    theirs, ours = zip(*([seconds_of(load) for load in contenders] for _ in range(setup.rounds)))
    shutil.rmtree(programs.folder)
    return [
        name.title(),
        page.with_spread(theirs),
        page.with_spread(ours),
        page.figure(median(theirs) / median(ours)),
    ]


def measure_duckdb(setup: "Setup") -> list[str]:
    programs = Programs(setup)
    (programs.profiles / "root").mkdir(parents=True)
    for path in recorded.node_step_files(scan.FLAGS):
        shutil.copyfile(path, programs.profiles / "root" / path.name)
    ids = scan.write_archive(programs, programs.merge, states_id=True)
    originals = [recorded.tables(recorded.node_step_files([job]), "Tasks") for job in scan.FLAGS]
    memory = [[table["RSS"] for table in tables] for tables in originals]
    copies = [column for job in ids for column in memory[job % len(memory)]]
    rows = sum(map(len, copies))
    with open(programs.folder / "sum", "w+") as output:
        command = [sys.executable, "-Bc", DUCKDB_SUM, setup.build / "python"]
        usage = programs.run(command, None, stdout=output)
        output.seek(0)
        if output.read().split()[-2:] != [str(rows), str(sum(int(rss.sum()) for rss in copies))]:
            raise SystemExit("bench/run: DuckDB's sum is not that of the recorded jobs")
    shutil.rmtree(programs.folder)
    return [
        f"{len(ids):,}",
        f"{rows:,}",
        page.figure(usage.seconds),
        page.figure(usage.peak_megabytes),
    ]


def run(setup: "Setup") -> list[str]:
    sys.path.insert(0, str(setup.build / "python"))
    return [
        "All task samples as one DataFrame, from the page cache. `h5prof.open(...).read()` loads "
        "our job file, and h5py with pandas loads `sh5util`'s. The frames are checked to be equal.",
        page.table(
            ["Job", "h5py and pandas, s", "h5prof, s", "Times faster"],
            [measure_loading(setup, name) for name in ("day", "wide")],
        ),
        "DuckDB's `sum(RSS)` over `h5prof.samples` of the archive of the scan above. Time and "
        "memory are those of the whole Python process.",
        page.table(
            ["Job files", "Rows", "Time, s", "Memory, MB"],
            [measure_duckdb(setup)],
            text_columns=0,
        ),
    ]
