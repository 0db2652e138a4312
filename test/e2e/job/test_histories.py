"""Over seeded histories of one job id, every command gives the same record, merged or not."""

import os
import random
from pathlib import Path

import h5py
import pytest

from analysis_support import MIB, scan
from history_support import (
    NIGHT,
    essence,
    samples_from,
    site,
    summarized,
    write_dead_share,
    write_share,
)
from scan_support import DAY
from support import EPOCH, h5prof

FOLDER = Path("profiles/ann")
SEEDS = range(int(os.environ.get("H5PROF_HISTORIES", "40")))


def write_random_run(chance, start, rss_mib):
    """Returns when it ended. All of its tasks use `rss_mib`, by which the run is known."""
    nodes = sorted(chance.sample(["n1", "n2", "n3"], chance.randint(1, 2)))
    rows, steps = chance.randint(10, 30), chance.randint(1, 3)
    shell = samples_from(start, 0, rows=rows * steps + 1, rss_mib=0)
    write_share(FOLDER, 7, "batch", nodes[0], start, shell)
    for step in range(steps):
        began = start + 1 + 30 * rows * step
        for index, node in enumerate(nodes):
            table = samples_from(began, chance.choice([0.1, 1]), rows=rows - 1, rss_mib=rss_mib)
            fate = chance.random() if index > 0 and step == steps - 1 else 1
            if fate < 0.25:
                write_share(FOLDER, 7, step, node, began, index=index)
            elif fate < 0.5:
                write_dead_share(FOLDER, 7, step, node, began, table[:5], index)
            else:
                write_share(FOLDER, 7, step, node, began, table, index)
    return int(shell["EpochTime"][-1])


def scanned(there, *options):
    jobs = scan("profiles", "archive", *options, **there)
    return sorted(map(essence, jobs), key=lambda job: job["start"])


def records(there):
    """All jobs, oldest first, once each command has agreed on them."""
    listed = scanned(there)
    for job, stored in zip(listed, scanned(there, "--database", "jobs.db"), strict=True):
        # Only the database can remember a run whose files the next one has all overwritten.
        assert stored in (job, job | {"notes": sorted([*job["notes"], "requeued"])})
    latest = essence(summarized("-j", 7, **there))
    assert {name: latest[name] for name in listed[-1]} == listed[-1]
    return listed


def samples_in(folder):
    found = set()

    def add(name, table):
        if isinstance(table, h5py.Dataset):
            found.update((name.split("/")[-3], row.tobytes()) for row in table[:])

    for path in Path(folder).glob("*.h5"):
        with h5py.File(path) as file:
            file.visititems(add)
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_every_command_gives_one_record_before_a_merge_and_after_it(seed):
    chance, there = random.Random(seed), site()
    end, jobs, merged_samples = EPOCH, 1, set()
    for run in range(chance.randint(1, 4)):
        is_new_job = run > 0 and chance.random() < 0.3
        if is_new_job:
            # Slurm would write over the files that the last job of this id still has here.
            h5prof(*NIGHT, "--remove", "--ended", **there)
            jobs += 1
        end = write_random_run(chance, end + (200 * DAY if is_new_job else 150), 100 + run)
        before = records(there)
        assert len(before) == jobs and before[-1]["peak_memory_bytes"] % ((100 + run) * MIB) == 0
        merge = chance.choice([None, "7", "7", "7.0", "7.batch"])
        if merge:
            merged_samples |= samples_in(FOLDER) if merge == "7" else set()
            options = ["--remove"] * chance.randint(0, 1)
            h5prof("merge", "-j", merge, "--output-dir", "archive", *options, **there)
            assert records(there) == before
    before = records(there)
    merged_samples |= samples_in(FOLDER)
    h5prof(*NIGHT, "--remove", "--ended", **there)
    assert records(there) == before
    assert not os.listdir(FOLDER) and merged_samples <= samples_in("archive/ann")
