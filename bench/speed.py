"""Speed of the lossless filters through H5Dwrite and H5Dread."""

from dataclasses import dataclass
from itertools import islice
from statistics import geometric_mean, median

import numpy as np

import filters
import generate
import page
import plot
import recorded
import telemetry

SECONDS_PER_ROUND = 0.1
GZIP, ZSTD, BLOSC_LZ4 = filters.gzip(4), filters.zstd(3), filters.blosc("LZ4", 5)
LEVELS = (filters.H5PROF, filters.H5PROF_FAST)
PIPELINES = (filters.UNFILTERED, *LEVELS, filters.H5PROF_PORTABLE, GZIP, ZSTD,
             filters.zstd(19), BLOSC_LZ4, filters.blosc("zstd", 5), filters.bitshuffle("LZ4"))
RIVALS = (BLOSC_LZ4, ZSTD, GZIP)
MATRIX_CHUNKS = ((16, 256), (128, 128))


@dataclass
class Speeds:
    ratio: float
    rates: dict  # For "write" and "read", each round's MB/s.


def measure(setup, tables, chunks=filters.equal_chunks):
    workload = filters.Workload(setup, tables, chunks)
    results = {pipeline: [] for pipeline in PIPELINES}
    for _ in range(setup.rounds):
        for pipeline in PIPELINES:
            results[pipeline].append(workload.run_lossless(pipeline, SECONDS_PER_ROUND))
    megabytes = workload.raw_bytes / 1e6
    return {pipeline: Speeds(workload.raw_bytes / rounds[0].stored_bytes,
                             {"write": [megabytes / result.write_seconds for result in rounds],
                              "read": [megabytes / result.read_seconds for result in rounds]})
            for pipeline, rounds in results.items()}


def generated_tables(job, count):
    return list(islice(generate.task_tables(generate.JOBS[job]), count))


def matrices():
    """Columns that drift at random: readings in tenths as doubles, and plain floats."""
    walks = np.random.default_rng(1).normal(size=(2, 256, 512)).cumsum(axis=1)
    return [np.round(200 + 3 * walks[0], 1), walks[1].astype(np.float32)]


def mean_of(sets):
    """The geometric mean over data sets, round by round."""
    return {pipeline: Speeds(
        geometric_mean(of_set[pipeline].ratio for of_set in sets),
        {way: list(map(geometric_mean, zip(*(of_set[pipeline].rates[way] for of_set in sets))))
         for way in ("write", "read")}) for pipeline in PIPELINES}


def speed_table(speeds):
    header = ["MB/s", *(f"{name}: {way}" for name in speeds for way in ("write", "read"))]
    rows = [[pipeline.name, *(page.with_spread(rates) for of_set in speeds.values()
                              for rates in of_set[pipeline].rates.values())]
            for pipeline in PIPELINES]
    return page.table(header, rows)


def lead_table(speeds):
    """Each of our levels' speed over each rival's, from the rounds in which both ran."""
    columns = [(way, peer) for way in ("write", "read") for peer in RIVALS]
    rows = [[name, "fast" if level == filters.H5PROF_FAST else "default",
             *(page.figure(median(np.divide(of_set[level].rates[way], of_set[peer].rates[way])))
               for way, peer in columns)]
            for name, of_set in speeds.items() for level in LEVELS]
    return page.table(["Data", "Level", *(f"{way.title()} / {peer.name}" for way, peer in columns)],
                      rows, text_columns=2)


def run(setup):
    long_tasks = recorded.tables(recorded.node_step_files(recorded.LONG_JOBS), "Tasks")
    profiles = {"Recorded": measure(setup, long_tasks),
                "Day": measure(setup, generated_tables("day", 1)),
                "Wide": measure(setup, generated_tables("wide", 320))}
    logs = {name: measure(setup, tables)
            for name, tables in telemetry.data_sets(setup.public).items()}
    others = {"Telemetry": mean_of(logs.values())} if logs else {}
    panels = {"Task tables of the long recorded jobs": profiles["Recorded"]}
    if logs:
        panels["Five telemetry sets, geometric mean"] = others["Telemetry"]
    for shape in MATRIX_CHUNKS:
        others[f"{shape[0]} x {shape[1]}"] = measure(setup, matrices(), lambda _, s=shape: s)
    if setup.rewrites_page:
        plot.size_against_speed(panels, page.PLOT)
    return [speed_table(profiles), speed_table(others), lead_table(profiles | others | logs)]
