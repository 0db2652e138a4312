"""item, report, scan and runs give the same totals and peaks for every real job."""

import csv
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import support
from analysis_support import MIB, scan_one
from report.test_report import data_of, unpack
from support import h5prof

PUBLIC_JOBS = ["emmy", "balsamic"]
JOBS = [
    *support.RECORDED_JOBS,
    "steady",
    *(pytest.param(name, marks=support.needs_public_data) for name in PUBLIC_JOBS),
]
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}
UNITS |= {"J": 1, "kJ": 1e3, "Wh": 3600, "kWh": 3.6e6}


def merged(job):
    """The job's file, alone in the folder `run`."""
    Path("run").mkdir()
    if job == "balsamic":
        return Path(shutil.copy(support.PUBLIC / "balsamic/job_123.h5", "run"))
    if job in support.RECORDED_JOBS:
        folder = support.copy_recorded("profiles", job)
    else:
        folder = support.PUBLIC / job if job in PUBLIC_JOBS else support.SOURCE / "test/data" / job
        job = next(folder.rglob("*_0_*.h5")).name.split("_")[0]
    h5prof("merge", "-j", job, "-p", folder, "-o", f"run/job_{job}.h5", "--ended", status=None)
    return Path(f"run/job_{job}.h5")


def item(path, series, field):
    """A row for each second of each step, or none if the job lacks the series."""
    result = h5prof("item", path, "-s", series, "-d", field, "--interval", 1, status=None)
    assert result.stdout or "no series" in result.stderr
    return list(csv.DictReader(result.stdout.splitlines()))


def summed(rows):
    """The sum over all steps in each second."""
    seconds = Counter()
    for row in rows:
        seconds[row["EpochTime"]] += float(row["Sum"] or 0)
    return seconds


def once_for_each_node(rows):
    """Steps that overlap on a node each record that node. This takes the highest of them."""
    highest = {}
    for row in rows:
        for node in list(row)[10:]:
            key = node, row["EpochTime"]
            highest[key] = max(highest.get(key, 0), float(row[node] or 0))
    seconds = Counter()
    for (_, second), value in highest.items():
        seconds[second] += value
    return seconds


def shown(page, name):
    """A figure of the report's summary, which has three digits."""
    number, unit = re.search(rf"<dt>{name}</dt><dd>([\d.]+) (\w+)", page).groups()
    return pytest.approx(float(number) * UNITS[unit], rel=0.005)


def chart(page, name):
    """The peak of a line and the area under it."""
    line = data_of(page)["series"][name]
    peak = line["peak"]["value"] if line["peak"] else 0
    return peak, np.nansum(unpack(line["mean"])) * line["columns"]["width"]


@pytest.mark.parametrize("job", JOBS)
def test_the_commands_agree(job):
    path = merged(job)
    Path("run/job.cfg").write_text(f"SLURM_JOBID={path.stem[4:]}\n")
    record = scan_one(path, status=None)
    page = h5prof("report", path, "-o", "-", status=None).stdout
    (run,) = json.loads(h5prof("runs", "run", "--format", "json", status=None).stdout)
    for figure in "cpu_efficiency", "peak_memory_bytes", "energy_joules":
        assert run[figure] == pytest.approx(record[figure], rel=1e-5, abs=1e-4), figure

    memory = summed(item(path, "Tasks", "RSS"))
    assert bool(memory) == (record["peak_memory_bytes"] is not None)
    if memory:
        assert record["peak_memory_bytes"] == 1024 * max(memory.values())
        assert record["peak_memory_bytes"] == shown(page, "Peak memory")
        assert record["peak_memory_bytes"] == pytest.approx(chart(page, "memory")[0], rel=1e-4)
        for field, figure, name in ("ReadMB", "read", "Read"), ("WriteMB", "write", "Written"):
            total = MIB * summed(item(path, "Tasks", field)).total()
            assert record[f"{figure}_bytes"] == pytest.approx(total, abs=1)
            assert record[f"{figure}_bytes"] == shown(page, name)

    if power := once_for_each_node(item(path, "Energy", "Power")):
        assert max(power.values()) == chart(page, "power")[0]
        assert record["energy_joules"] == pytest.approx(power.total(), rel=1e-3)
        assert record["energy_joules"] == shown(page, "Energy")
    else:
        assert record["energy_joules"] is None

    traffic = item(path, "Network", "InMB")
    for step in {row["Step"] for row in traffic}:
        total = MIB * summed(row for row in traffic if row["Step"] == step).total()
        page = h5prof("report", path, "--step", step, "-o", "-", status=None).stdout
        assert total == pytest.approx(chart(page, "networkIn")[1], rel=1e-3), step


def test_the_example_jobs_traffic():
    rows = item(merged(2), "Network", "InMB")
    assert summed(row for row in rows if row["Step"] == "0").total() == pytest.approx(2344, abs=1)
