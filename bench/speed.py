"""Speed of the lossless filters through H5Dwrite and H5Dread."""

from dataclasses import dataclass
from itertools import islice
from statistics import median

import filters
import generate
import page
import plot
import recorded

SECONDS_PER_ROUND = 0.1
GZIP, ZSTD, BLOSC_LZ4 = filters.gzip(4), filters.zstd(3), filters.blosc("LZ4", 5)
PIPELINES = (filters.UNFILTERED, filters.H5PROF, filters.H5PROF_PORTABLE, GZIP, ZSTD,
             filters.zstd(19), BLOSC_LZ4, filters.blosc("zstd", 5), filters.bitshuffle("LZ4"))
# Each is a direction, a peer, and what h5prof's speed over the peer's should be.
LONG_TARGETS = (("read", BLOSC_LZ4, "over", 1), ("write", ZSTD, "at least", 2),
                ("write", BLOSC_LZ4, "at least", 0.5))
SHORT_TARGETS = (("read", GZIP, "over", 1), ("write", GZIP, "over", 1))


@dataclass
class Speeds:
    ratio: float
    rates: dict  # For "write" and "read", each round's MB/s.


def measure(setup, tables):
    workload = filters.Workload(setup, tables)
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


def speed_table(speeds):
    header = ["MB/s", *(f"{name}: {way}" for name in speeds for way in ("write", "read"))]
    rows = [[pipeline.name, *(page.with_spread(rates) for of_set in speeds.values()
                              for rates in of_set[pipeline].rates.values())]
            for pipeline in PIPELINES]
    ratios = [page.figure(speeds["Recorded"][pipeline].ratio) for pipeline in PIPELINES]
    return page.table([*header, "Recorded: raw / stored"],
                      [[*row, ratio] for row, ratio in zip(rows, ratios)])


def target_table(speeds):
    rows = []
    for name, of_set in speeds.items():
        for way, peer, comparison, target in SHORT_TARGETS if name == "Wide" else LONG_TARGETS:
            lead = median(of_set[filters.H5PROF].rates[way]) / median(of_set[peer].rates[way])
            rows.append([f"{name}: {way}", peer.name, *page.verdict(lead, comparison, target)])
    return page.table(["Measure", "Peer", "h5prof / peer", "Target", "Met"], rows, text_columns=2)


def run(setup):
    long_tasks = recorded.tables(recorded.node_step_files(recorded.LONG_JOBS), "Tasks")
    speeds = {"Recorded": measure(setup, long_tasks),
              "Day": measure(setup, generated_tables("day", 1)),
              "Wide": measure(setup, generated_tables("wide", 320))}
    if setup.rewrites_page:
        plot.size_against_speed(speeds["Recorded"], page.PLOT)
    return [speed_table(speeds), target_table(speeds)]
