"""The fields of docs/reference/fields.md. Each case is an hour in 121 rows, 30 s apart."""

import csv

import numpy as np
import pytest

import support
from analysis_support import MIB, flags_of, scan_one, task, tasks, write_job, write_simple_job
from support import FILESYSTEM, h5prof, make_table

ROWS = 121
ROW = np.arange(ROWS)
GPU_TASKS = np.dtype([*support.TASKS.descr, ("GPUMemMB", "<u8"), ("GPUUtilization", "<f8")])


def item(series, field, *options):
    """The column of sums, and the line about the peak."""
    result = h5prof("item", "job_42.h5", "-s", series, "-d", field, "--step", 0, *options)
    sums = [float(row["Sum"]) for row in csv.DictReader(result.stdout.splitlines()) if row["Sum"]]
    return sums, result.stderr


def notes_of(job):
    return [note["name"] for note in job["notes"]]


def node_series(dtype, **columns):
    return make_table(dtype, ROWS, 0, 30, **columns)


def busy(**columns):
    return task(1, ROWS, start=-30, **columns)


def write_step(table, **series):
    return write_job({"0": {"n1": tasks(table) | series}})


def spiked(usual, value):
    return np.where(ROW == 90, value, usual * (ROW > 0))


LUSTRE = {
    "counters since the mount": (np.where(ROW > 0, 5_000_000 + 10 * ROW, 0), 1190),
    "counters from the first row on": (5_000_000 + 10 * ROW, 1200),
    "level counters": (np.where(ROW > 0, 5_000_000, 0), 0),
    "counters that are reset": (
        np.where(ROW < 60, (5_000_000 + 10 * ROW) * (ROW > 0), 10 * (ROW - 59)),
        1190,
    ),
    "level totals of the step": (np.where(ROW > 0, 8, 0), 8),
    "rising totals of the step": (10 * ROW, 1200),
    "amounts": (np.where(ROW % 2, 30, 10) * (ROW > 0), 2400),
}


@pytest.mark.parametrize("form", LUSTRE)
def test_lustre(form):
    stored, megabytes = LUSTRE[form]
    job = scan_one(
        write_step(busy(), Filesystem=node_series(FILESYSTEM, ReadMB=stored, Reads=stored))
    )
    assert job["read_bytes"] == megabytes * MIB and flags_of(job) == {}
    cells = item("Filesystem", "ReadMB")[0]
    assert (sum(cells) if form == "amounts" else cells[-1]) == megabytes


def test_the_power_of_gpus_adds_up():
    watts = {f"GPU{number}Power": value for number, value in enumerate([60, 60, 400, 400])}
    dtype = [*support.ENERGY.descr[:2], *((name, "<u8") for name in watts)]
    job = scan_one(write_step(busy(), Energy=node_series(dtype, **watts)))
    assert job["energy_joules"] == 3_312_000
    assert job["energy_scope"] == "gpus" and notes_of(job) == ["energy"]
    assert set(item("Energy", "Power")[0]) == {920}
    assert set(item("Energy", "GPU2Power")[0]) == {400}


def test_the_parts_of_a_node_do_not_add_to_its_power():
    dtype = [*support.ENERGY.descr[:2], ("CPUPower", "<u8"), ("NodePower", "<u8")]
    job = scan_one(write_step(busy(), Energy=node_series(dtype, CPUPower=200, NodePower=500)))
    assert job["energy_joules"] == 500 * 3600 and notes_of(job) == []


def test_the_first_row_of_gpu_memory_is_stale():
    write_step(busy(dtype=GPU_TASKS, GPUMemMB=np.where(ROW, 30_000, 10_596_176), GPUUtilization=90))
    sums, peak = item("Tasks", "GPUMemMB")
    assert max(sums) == 30_000 and "30000 MiB" in peak


def test_page_cache_is_no_leak():
    growing = {"rss_mib": 500 + 100 * ROW, "WriteMB": 100.0 * (ROW > 0)}
    cached = scan_one(write_step(busy(**growing)))
    assert flags_of(cached) == {} and notes_of(cached) == ["page-cache"]
    leaking = scan_one(write_step(busy(VMSize=1 << 30, **growing)))
    assert list(flags_of(leaking)) == ["memory-growth"] and notes_of(leaking) == []
    unwritten = scan_one(write_step(busy(rss_mib=growing["rss_mib"])))
    assert list(flags_of(unwritten)) == ["memory-growth"]


@pytest.mark.parametrize(
    "usual, once, megabytes",
    [(10, 900, 1190), (1, -5000, 119), (10, 300, 1490), (10, 5000, 6190)],
    ids=["the running total", "a negative amount", "a small burst", "a large burst"],
)
def test_one_row_that_differs(usual, once, megabytes):
    job = scan_one(write_step(busy(ReadMB=spiked(usual, once))))
    assert job["read_bytes"] == megabytes * MIB
    assert sum(item("Tasks", "ReadMB")[0]) == megabytes
    stored = h5prof("extract", "job_42.h5", "-s", "Tasks").stdout
    assert f",{once:f}," in stored


def test_unmeasured_intervals_are_not_idle():
    """Slurm 22.05 sampled, every 30 s, a program that used a fifth of a CPU for 119 s."""
    job = scan_one(support.SOURCE / "test/data/steady")
    assert job["cpu_efficiency"] == pytest.approx(0.2, abs=0.005)
    assert "estimate" in notes_of(job)


@pytest.mark.parametrize("stored, unit", [(2300, "MHz"), (2_300_000, "kHz")])
def test_a_frequency_has_the_unit_that_fits(stored, unit):
    write_simple_job(task(1, CPUFrequency=stored))
    assert f"CPUFrequency {stored} {unit} " in item("Tasks", "CPUFrequency")[1]
