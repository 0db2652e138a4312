#!/usr/bin/python3
"""Writes a large job as Slurm's node-step files, with values drawn from the recorded jobs."""

import argparse
import time
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import numpy as np

import recorded

CHUNK_ROWS = 10
# Slots in HDF5's default chunk cache.
CACHED_CHUNKS = 521
START_TIME = 1_700_000_000
ONE_SECOND_JOBS = (1, 2, 3, 4)


@dataclass(frozen=True)
class Job:
    id: int
    nodes: int
    tasks_per_node: int
    rows: int

    def scaled(self, rows=1, tables=1):
        return replace(self, rows=self.rows * rows, nodes=self.nodes * tables)


JOBS = {
    "day": Job(id=100, nodes=2, tasks_per_node=8, rows=86_400),
    "wide": Job(id=200, nodes=200, tasks_per_node=32, rows=120),
}


def recorded_stretches():
    """Returns the long task tables, with ElapsedTime as the seconds since the row before."""
    stretches = []
    for table in recorded.tables(recorded.node_step_files(ONE_SECOND_JOBS), "Tasks"):
        if len(table) > 1000:
            stretch = table[1:].copy()
            stretch["ElapsedTime"] = np.diff(table["ElapsedTime"])
            stretches.append(stretch)
    return stretches


def draw_table(stretches, rows, random):
    """Joins recorded stretches, none twice in a chunk: a repeat would flatter LZ matchers."""
    order = random.permutation(len(stretches))
    first = stretches[order[0]]
    parts = [first[random.integers(max(1, len(first) - rows)):][:rows]]
    missing = rows - len(parts[0])
    while missing:
        parts.append(stretches[order[len(parts) % len(order)]][:missing])
        missing -= len(parts[-1])
    table = np.concatenate(parts)
    table["ElapsedTime"] = np.cumsum(table["ElapsedTime"])
    table["EpochTime"] = table["ElapsedTime"] + START_TIME
    return table


def task_tables(job):
    """Yields the job's tables in the order of their tasks, the same on every call."""
    stretches = recorded_stretches()
    random = np.random.default_rng(job.id)
    for _ in range(job.nodes * job.tasks_per_node):
        yield draw_table(stretches, job.rows, random)


def write_text_attribute(group, name, text):
    text_type = h5py.h5t.C_S1.copy()
    text_type.set_size(len(text))
    attribute = h5py.h5a.create(group.id, name.encode(), text_type, h5py.h5s.create_simple((1,)))
    attribute.write(np.array([text.encode()]), mtype=text_type)


def write_chunks(datasets, tables):
    """Keeps Slurm's order on disk: tasks take turns, and what is still cached follows at close."""
    def write(dataset, table, row):
        chunk = table[row:row + CHUNK_ROWS].tobytes().ljust(CHUNK_ROWS * table.itemsize, b"\0")
        dataset.id.write_direct_chunk((row,), zlib.compress(chunk, 0))

    starts = range(0, len(tables[0]), CHUNK_ROWS)
    for row in starts[:-CACHED_CHUNKS]:
        for dataset, table in zip(datasets, tables):
            write(dataset, table, row)
    for dataset, table in zip(datasets, tables):
        for row in starts[-CACHED_CHUNKS:]:
            write(dataset, table, row)


def node_name(index):
    return f"node{index + 1:04}"


def write_node(folder, job, index, tables):
    name = node_name(index)
    with h5py.File(folder / f"{job.id}_0_{name}.h5", "w") as file:
        node = file.create_group(name)
        node.attrs["Node Index"] = np.array([index], "<i4")
        write_text_attribute(node, "Node Name", name)
        node.attrs["Number of Tasks"] = np.array([len(tables)], "<i4")
        node.attrs["CPUs per Task"] = np.array([1], "<i4")
        write_text_attribute(node, "Start Time", time.asctime(time.gmtime(START_TIME)))
        tasks = node.create_group("Tasks")
        datasets = []
        for task, table in enumerate(tables, index * len(tables)):
            layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            layout.set_chunk((CHUNK_ROWS,))
            layout.set_deflate(0)
            space = h5py.h5s.create_simple(table.shape, (h5py.h5s.UNLIMITED,))
            datasets.append(h5py.Dataset(h5py.h5d.create(
                tasks.id, str(task).encode(), h5py.h5t.py_create(table.dtype), space, layout)))
        write_chunks(datasets, tables)


def write_job(job, profile_folder):
    """Writes the job's files under the user `root` of a profile folder."""
    folder = profile_folder / "root"
    folder.mkdir(parents=True, exist_ok=True)
    tables = task_tables(job)
    for index in range(job.nodes):
        write_node(folder, job, index, [next(tables) for _ in range(job.tasks_per_node)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS, help="day is job 100, and wide is job 200")
    parser.add_argument("folder", type=Path, help="the profile folder to write")
    parser.add_argument("--times-rows", type=int, default=1, metavar="N")
    parser.add_argument("--times-tables", type=int, default=1, metavar="N")
    options = parser.parse_args()
    write_job(JOBS[options.job].scaled(options.times_rows, options.times_tables), options.folder)


if __name__ == "__main__":
    main()
