"""h5prof info."""

import re

import h5py
import numpy as np
import pytest

from support import (ENERGY, NETWORK, TASKS, copy_recorded, environment, h5prof, make_table,
                     read_tables, write_job_file)


def info(*arguments):
    """The heading, then the steps, series and items as rows of cells."""
    heading, *sections = h5prof("info", *arguments, env=environment(TZ="UTC")).stdout.split("\n\n")
    return heading, *([re.split(r"  +", line) for line in text.splitlines()[1:]]
                      for text in sections)


def bounds(path):
    return {f"{item[0]}.{item[1]}": item[-1] for item in info(path)[3] if item[-1] != "exact"}


def test_steps_series_and_items():
    node = {"Energy": make_table(ENERGY, 100), "Tasks/0": make_table(TASKS, 64, start=2)}
    write_job_file("job_9.h5", {"0": dict.fromkeys(["n08", "n09", "n10", "gpu1"], node),
                                "batch": {"n08": {"Energy": make_table(ENERGY, 0)}}})
    heading, steps, series, items = info("job_9.h5")
    assert heading.startswith("Job 9: 29.4 KiB of samples in 1 file of ")
    assert steps == [["0", "4", "4", "2023-11-14T22:13:20+00:00", "1m 39s", "gpu1,n[08-10]"],
                     ["batch", "1", "0", "-", "-", "n08"]]
    assert [row[:4] + row[6:] for row in series] == [["Energy", "5", "400", "9.38 KiB", "none"],
                                                     ["Tasks", "4", "256", "20.0 KiB", "none"]]
    assert [item[1] for item in items] == [*ENERGY.names, *TASKS.names]
    assert ["Energy", "Power", "integer", "W", "level", "exact"] in items
    assert ["Tasks", "ReadMB", "float", "MiB", "amount", "exact"] in items
    assert [row[:3] for row in info("job_9.h5", "-N", "gpu1")[1]] == [["0", "1", "1"]]


@pytest.mark.parametrize("codec", ["prof", "gzip"])
def test_sizes_are_those_that_h5py_sees(codec):
    folder = copy_recorded("profiles", 12)
    h5prof("merge", "-j", 12, "-p", folder, "-o", "j.h5", "--codec", codec)
    paths = [path for path in read_tables("j.h5") if "/Tasks/" in path]
    with h5py.File("j.h5") as file:
        rows = sum(len(file[path]) for path in paths)
        stored = sum(file[path].id.get_storage_size() for path in paths)
    heading, steps, (_, tasks), items = info("j.h5")
    assert heading.startswith("Job 12: ")
    assert tasks[:3] == ["Tasks", "13", str(rows)] and tasks[6] == codec
    assert float(tasks[5]) == round(rows * TASKS.itemsize / stored, 1)
    unmerged = info("-j", 12, "-p", folder)
    assert "in 4 files" in unmerged[0] and (unmerged[1], unmerged[3]) == (steps, items)


def test_bounds_given_to_the_tools():
    h5prof("merge", "-j", 12, "-p", copy_recorded("profiles", 12), "--tolerance",
           "ReadMB=0.01,Network.InMB=1e-3")
    assert bounds("job_12.h5") == {"Tasks.ReadMB": "0.01", "Network.InMB": "0.001"}


def test_a_bound_on_the_filter_of_one_table():
    table = make_table(NETWORK, 100, InMB=np.arange(100) / 7)
    with h5py.File(write_job_file("j.h5", {"0": {"a": {"Network": table}, "b": {}}}), "r+") as file:
        file.create_dataset("Steps/0/Nodes/b/Network", data=table, compression=48371,
                            compression_opts=(1, 5, 2))
    assert bounds("j.h5") == dict.fromkeys(["Network.InMB", "Network.OutMB"],
                                           "0.05 in 1 of 2 tables")


def test_names_cannot_drive_the_terminal():
    write_job_file("j.h5", {"0": {"a\x1b[2J\n": {"Energy": make_table(ENERGY, 1)}}})
    assert info("j.h5")[1][0][-1] == "a?[2J?"
