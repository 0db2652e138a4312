"""Each flag, on made-up jobs like those of other clusters: where it is due, and where it is not."""

import numpy as np
import pytest

import support
from analysis_support import (GIB, MIB, flags_of, scan, scan_one, shell, task, tasks, write_job,
                              write_simple_job)
from support import make_table

ROWS = 120
TIME = np.linspace(0, 1, ROWS)
BUSY = task(0.98)


def verdict(*tables, threshold=None, **node_series):
    options = ["--threshold", threshold] if threshold else []
    return flags_of(scan_one(write_simple_job(*tables, **node_series), *options))


def until(share, before, after):
    return np.where(TIME < share, before, after)


def node_table(dtype, rows=ROWS, start=0, **columns):
    return make_table(dtype, rows, start + 30, 30, **columns)


HEALTHY = {
    "busy": [BUSY] * 4,
    "one thread on each core of two": [task(0.49)] * 4,
    "noisy": [task(load) for load in np.random.default_rng(1).uniform(0.6, 1, (16, ROWS))],
    "a leader that does a little more": [task(1), *[task(0.7)] * 3],
    "a task that only writes": [*[BUSY] * 3, task(0.01, WriteMB=3000)],
    "a pause in the middle": [task(np.where(abs(TIME - 0.5) < 0.2, 0, 1))] * 2,
    "a slow start": [task(until(0.4, 0, 1))] * 2,
    "a short wait at the end": [task(until(0.9, 1, 0))] * 2,
    "writing results at the end": [task(until(0.6, 1, 0.01), WriteMB=until(0.6, 0, 900))] * 2,
    "memory that levels off": [task(1, rss_mib=8000 * np.minimum(TIME * 2.5, 1))] * 2,
    "memory that is freed again": [task(1, rss_mib=500 + 4000 * (TIME * 2.99 % 1))] * 2,
    "memory that is given back": [task(1, rss_mib=until(0.95, 500 + 4000 * TIME, 500))] * 2,
    "memory that steps up once": [task(1, rss_mib=until(0.7, 500, 9000))] * 2,
    "memory that creeps a little": [task(1, rss_mib=30_000 + 900 * TIME)] * 2,
    "too short": [task(0.01, 60, 1)] * 64,
    "too small": [task(0.01, 200, 1)],
}

FAULTY = {
    "waiting": ([task(0.2)] * 4, {"low-cpu": []}),
    "asleep": ([task(0)] * 4, {"low-cpu": []}),
    "one idle": ([BUSY] * 11 + [task(0.001)], {"idle-tasks": [11]}),
    "serial": ([BUSY] + [task(0)] * 11, {"idle-tasks": list(range(1, 12)), "low-cpu": []}),
    "straggler": ([task(0.45)] * 10 + [BUSY, task(0.45)], {"imbalance": [10]}),
    "late straggler": ([task(until(0.45, 1, 0))] * 3 + [BUSY], {"imbalance": [3]}),
    "straggler beside idle": ([BUSY, task(0.4), task(0.4), task(0)],
                              {"idle-tasks": [3], "imbalance": [0]}),
    "deadlock": ([task(until(0.6, 1, 0.001))] * 4, {"stall": []}),
    "deadlock and a last gasp": ([task(until(0.6, 1, TIME == 1))] * 4, {"stall": []}),
    "leak": ([BUSY, task(1, rss_mib=2000 + 6000 * TIME)], {"memory-growth": [1]}),
    "leak under a sawtooth": ([task(1, rss_mib=900 + 6000 * TIME + 500 * (TIME * 20 % 1))] * 2,
                              {"memory-growth": [0, 1]}),
    "leak, freed on the way out": ([task(1, 1000, 1, rss_mib=np.r_[200:1190, [50] * 10])],
                                   {"memory-growth": [0]}),
    "leak, caught exiting": ([task(1, rss_mib=(200 + 900 * TIME) * (TIME < 1))],
                             {"memory-growth": [0]}),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_no_flag(name):
    assert verdict(*HEALTHY[name]) == {}


@pytest.mark.parametrize("name", FAULTY)
def test_flag(name):
    tables, flags = FAULTY[name]
    assert verdict(*tables) == flags


@pytest.mark.parametrize("name, threshold", [
    ("waiting", "low-cpu=0.15"), ("waiting", "LOW-CPU = off"), ("waiting", "min-duration=2h"),
    ("waiting", "min-cpu-time=5h"), ("one idle", "idle-tasks=off"), ("straggler", "imbalance=3"),
    ("deadlock", "stall=0.5,low-cpu=0.1"), ("leak", "memory-growth=5"), ("leak", "min-growth=8G")])
def test_a_threshold_can_silence_a_flag(name, threshold):
    assert verdict(*FAULTY[name][0], threshold=threshold) == {}


def test_a_threshold_can_raise_a_flag():
    assert verdict(*HEALTHY["too short"], threshold="min-duration=30s") == {"low-cpu": []}
    assert verdict(BUSY, threshold="low-cpu=0.99") == {"low-cpu": []}


def test_garbage_sways_nothing():
    fields = support.TASKS.descr
    with_gpu = np.dtype([*fields[:5], ("GPUMemMB", "<u8"), ("GPUUtilization", "<f8"), *fields[5:]])
    garbage = {"dtype": with_gpu, "GPUMemMB": 17592186044415, "GPUUtilization": 1.8e19}
    assert verdict(task(until(0.6, 1, 0), **garbage)) == {"stall": []}
    spoilt = task(1, ReadMB=1, **garbage)
    spoilt["CPUTime"][[3, 4, 5]] = -5, np.nan, 1.8e19
    spoilt["ReadMB"][7] = 17592186044415
    spoilt["RSS"][-1] = 2**64 - 2
    spoilt["EpochTime"][[9, -1]] = 0, 2**63
    job = scan_one(write_simple_job(spoilt, BUSY))
    assert (job["flags"], job["duration_seconds"], job["read_bytes"]) == ([], 3600, 119 * MIB)
    assert job["peak_memory_bytes"] == 1004 * MIB


def test_any_bits_in_any_field_give_sane_figures():
    random = np.random.default_rng(5)

    def spoil(table):
        cells = table.view("<u8").reshape(len(table), len(table.dtype))
        table["EpochTime"] += np.uint64(random.choice([0, 0, 50, 10**6, 10**9]))
        noise = random.integers(0, 2**64, cells.shape, np.uint64)
        noise >>= random.integers(0, 64, cells.shape, np.uint64)
        np.copyto(cells, noise, where=random.random(cells.shape) < random.choice([0.02, 0.3, 1]))
        return table

    def node():
        rows = random.choice([0, 1, 2, 40])
        return tasks(*(spoil(task(load, rows)) for load in (1, 0.3, 0))) | {
            name: spoil(node_table(dtype, rows)) for name, dtype in (
                ("Energy", support.ENERGY), ("Network", support.NETWORK),
                ("Filesystem", support.FILESYSTEM))}

    for job in range(1, 31):
        path = write_job({"batch": {"n1": node()}, "0": {"n1": node(), "n2": node()}}, f"{job}.h5")
        support.h5prof("report", path, "-o", "page.html")
    jobs = scan(".")
    assert len(jobs) == 30
    for job in jobs:
        assert all(value >= 0 for value in job.values() if isinstance(value, int | float))
        assert not any("nan" in flag["evidence"] for flag in job["flags"])


@pytest.mark.parametrize("steps, cpus, efficiency", [
    pytest.param({"batch": {"n1": tasks(task(12))}}, {"batch": 16}, 0.75, id="batch only"),
    pytest.param({"batch": {"n1": tasks(shell())},
                  "-4": {"n1": tasks(shell()), "n2": tasks(shell())},
                  "0": {"n1": tasks(task(8)), "n2": tasks(task(8), first=1)}},
                 {"batch": 8, "-4": 8, "0": 8}, 1, id="threads, and idle shells"),
    pytest.param({"batch": {"n1": tasks(shell())}, "0": {"n1": tasks(task(1))}}, {"batch": 32},
                 1 / 32, id="a step narrower than the job"),
    pytest.param({"0": {"n1": tasks(task(1, 60))}, "1": {"n1": tasks(task(1, 60, start=1800))}}, {},
                 1, id="steps in a row"),
    pytest.param({"batch": {"n1": tasks(shell())}}
                 | {str(s): {"n1": tasks(task(1))} for s in range(4)},
                 {"batch": 4}, 1, id="steps side by side")])
def test_cpus_held(steps, cpus, efficiency):
    job = scan_one(write_job(steps, cpus=cpus))
    assert job["cpu_efficiency"] == pytest.approx(efficiency, abs=1e-4)
    assert flags_of(job) == ({"low-cpu": []} if efficiency < 0.4 else {})


def test_a_missing_node_is_not_taken_for_idleness():
    support.write_node_step("root", 42, "batch", "n1", tasks(shell()), cpus_per_task=16)
    support.write_node_step("root", 42, 0, "n1", tasks(BUSY)).write_bytes(b"\x89HDF\r\n\x1a\n")
    assert scan_one("root", status=3)["flags"] == []
    assert scan_one("root/42_batch_n1.h5")["flags"] == []


def test_a_node_counts_once_where_steps_overlap():
    def series(rows, start=0):
        return {"Energy": node_table(support.ENERGY, rows, start, Power=300),
                "Filesystem": node_table(support.FILESYSTEM, rows, start,
                                         ReadMB=100 * np.arange(1, rows + 1))}

    job = scan_one(write_job({"batch": {"n1": series(120)},
                              "0": {"n1": series(60), "n2": series(60)},
                              "1": {"n1": series(90, 900), "n2": series(90, 900)}}))
    assert job["energy_joules"] == 2 * 300 * 3600
    assert job["read_bytes"] == 2 * 120 * 100 * MIB


@pytest.mark.parametrize("accrue", [np.asarray, np.cumsum], ids=["amounts", "running totals"])
@pytest.mark.parametrize("calls, size, is_small", [
    (30_000, 4096, True), (30_000, MIB, False), (20, 100, False)])
def test_small_io(accrue, calls, size, is_small):
    writes = calls + np.arange(ROWS) % 2
    large_reads = {"Reads": accrue(writes * 0 + 50), "ReadMB": accrue(writes * 0 + 50 * GIB / MIB)}
    table = node_table(support.FILESYSTEM, Writes=accrue(writes),
                       WriteMB=accrue(writes * size / MIB), **large_reads)
    flags = scan_one(write_simple_job(BUSY, Filesystem=table))["flags"]
    assert [(flag["name"], flag["numbers"]["calls"], flag["numbers"]["bytes_per_call"])
            for flag in flags] == [("small-io", writes.sum(), size)] * is_small


@support.needs_public_data
def test_real_jobs_of_other_clusters():
    balsamic = scan_one(support.PUBLIC / "balsamic")
    assert balsamic["flags"] == [] and balsamic["cpu_efficiency"] == pytest.approx(0.647, abs=0.001)
    emmy = scan_one(support.PUBLIC / "emmy")
    watts = [rows["Power"].mean() for path in support.PUBLIC.glob("emmy/root/*")
             for rows in support.read_tables(path).values()]
    assert emmy["flags"] == []
    assert emmy["energy_joules"] == pytest.approx(sum(watts) * 86400, rel=0.002)
