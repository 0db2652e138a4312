"""--tolerance in merge and repack: bounded, recorded, and never applied twice."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from merge_support import FILTER_ID, filters_of, input_nodes, job_nodes, listing, write_job
from support import h5prof, one_line, read_tables

MERGE = ["merge", "-j", 5, "-p", "in"]
TASK = "Steps/0/Nodes/n1/Tasks/0"


def errors(path, original):
    """The largest error of each field that has one, by "table:field"."""
    copy, found = read_tables(path), {}
    for name, table in read_tables(original).items():
        for field in table.dtype.names:
            if copy[name][field].tobytes() != table[field].tobytes():
                found[f"{name}:{field}"] = np.abs(copy[name][field] - table[field]).max()
    return found


def report(path, original, **options):
    header, *lines = h5prof("verify", path, "--against", original, **options).stdout.splitlines()
    assert header.split() == ["Field", "Bound", "LargestError"]
    return {field: (float(bound), float(error)) for field, bound, error in map(str.split, lines)}


def bounds_of(path, name):
    with h5py.File(path) as file:
        return file[name].attrs.get("Tolerance", b"").decode()


@pytest.fixture
def exact():
    write_job("in", 5, nodes=["n1"], rows=9000)
    h5prof(*MERGE, "-o", "exact.h5")
    return "exact.h5"


@pytest.mark.parametrize("command", [[*MERGE, "-o", "lossy.h5"],
                                     ["repack", "exact.h5", "lossy.h5"]])
def test_only_the_named_fields_change_and_only_within_their_bounds(exact, command):
    h5prof(*command, "--tolerance", "ReadMB=0.5,Network.InMB=1e-3")
    found = errors("lossy.h5", exact)
    read = [found.pop(f"Steps/0/Nodes/n1/Tasks/{task}:ReadMB") for task in (0, 1)]
    network = found.pop("Steps/0/Nodes/n1/Network:InMB")
    assert not found and 0.25 < max(read) <= 0.5 and network <= 1e-3
    assert os.path.getsize("lossy.h5") < 0.8 * os.path.getsize(exact)
    for original in (exact, "in"):
        assert report("lossy.h5", original) == {
            "Tasks.ReadMB": (0.5, pytest.approx(max(read))),
            "Network.InMB": (1e-3, pytest.approx(network))}
    assert bounds_of("lossy.h5", TASK) == "ReadMB=0.5"
    with h5py.File("lossy.h5") as file:
        assert filters_of(file[TASK])[0][2][0] == 0


def test_a_series_narrows_a_name_that_two_series_share():
    rows = support.make_table(support.FILESYSTEM, 500, ReadMB=np.random.default_rng(1).random(500))
    tasks = support.make_table(support.TASKS, 500, ReadMB=rows["ReadMB"])
    support.write_job_file("in.h5", {"0": {"n": {"Filesystem": rows, "Tasks/0": tasks}}})
    h5prof("repack", "in.h5", "out.h5", "--tolerance", "Tasks.ReadMB=0.1")
    assert list(errors("out.h5", "in.h5")) == ["Steps/0/Nodes/n/Tasks/0:ReadMB"]
    h5prof("repack", "in.h5", "out.h5", "--tolerance", "Filesystem.ReadMB=0.001,ReadMB=0.1")
    assert [bound for bound, _ in report("out.h5", "in.h5").values()] == [0.001, 0.1]


def test_verify_fails_past_a_bound(exact):
    h5prof("repack", exact, "lossy.h5", "--tolerance", "ReadMB=0.5")
    with h5py.File("lossy.h5", "r+") as file, h5py.File(exact) as original:
        file[TASK][10, "ReadMB"] = original[TASK][10]["ReadMB"] + 0.51
        file[TASK][8000, "ReadMB"] = original[TASK][8000]["ReadMB"] + 2
    assert report("lossy.h5", exact, status=1) == {"Tasks.ReadMB": (0.5, pytest.approx(2))}
    line = one_line(h5prof("verify", "lossy.h5", "--against", exact, status=1))
    assert "Tasks/0[10]: ReadMB" in line and "bound" in line


def test_repacking_never_adds_to_the_error(exact):
    h5prof("repack", exact, "1.h5", "--tolerance", "ReadMB=0.5")
    result = h5prof("repack", "1.h5", "2.h5", "--tolerance", "ReadMB=0.7,WriteMB=0.01")
    assert "lossy already" in one_line(result)
    h5prof("repack", "2.h5", "3.h5", "--codec", "gzip")
    h5prof("repack", "3.h5", "4.h5", "--tolerance", "Tasks.ReadMB=3,WriteMB=0.3")
    assert errors("4.h5", "2.h5") == {}
    assert all(name.endswith(":WriteMB") for name in errors("4.h5", "1.h5"))
    assert bounds_of("4.h5", TASK) == "ReadMB=0.5,WriteMB=0.01"
    assert [bound for bound, _ in report("4.h5", exact).values()] == [0.5, 0.01]


def test_extending_never_adds_to_the_error():
    write_job("in", 5, rows=500)
    h5prof(*MERGE, "--tolerance", "ReadMB=0.5", "--remove")
    first = job_nodes("job_5.h5")
    for step, options in enumerate([["--tolerance", "ReadMB=0.7,WriteMB=0.1"], []], 1):
        inputs = input_nodes(write_job("in", 5, steps=[str(step)], rows=500))
        h5prof(*MERGE, *options, "--remove")
    assert job_nodes("job_5.h5").items() >= (first | inputs).items()
    assert bounds_of("job_5.h5", TASK.replace("/0/", "/1/")) == "ReadMB=0.7,WriteMB=0.1"


def test_the_same_inputs_merge_again_at_any_bound_without_a_backup():
    expected = input_nodes(write_job("in", 5, rows=500))
    for options in (["--tolerance", "ReadMB=0.5"], ["--tolerance", "ReadMB=0.1"], []):
        assert h5prof(*MERGE, *options).stderr == ""
        h5prof("verify", "job_5.h5", "--against", "in")
    assert job_nodes("job_5.h5") == expected and listing() == ["in", "job_5.h5"]


def test_removing_inputs_says_that_exact_values_are_discarded():
    write_job("in", 5)
    line = one_line(h5prof(*MERGE, "--tolerance", "ReadMB=0.5", "--remove"))
    assert "exact values are being discarded" in line


def test_all_takes_a_field_that_only_some_jobs_have():
    write_job("tree/ann", 6)
    support.write_node_step("tree/ann", 5, 0, "n",
                            {"Energy": support.make_table(support.ENERGY, 3)})
    h5prof("merge", "--all", "-p", "tree", "--output-dir", "out", "--min-age", 0, "--tolerance",
           "ReadMB=0.5")
    assert listing("out/ann") == ["job_5.h5", "job_6.h5"]


def smooth_field(dtype):
    x, y, z = np.meshgrid(*[np.linspace(0, 3, 40)] * 3)
    return (np.sin(x * y + z) * np.cos(z * x) + 3).astype(dtype)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8"])
def test_plain_arrays_keep_their_special_values(dtype):
    field = smooth_field(dtype)
    field[3, 4, :5] = [np.nan, np.inf, -np.inf, 0, 1e-9]
    with h5py.File("in.h5", "w") as file:
        file["sim/field"] = file["other"] = field
    h5prof("repack", "in.h5", "out.h5", "--tolerance", "/sim/field=1e-3")
    copy = read_tables("out.h5")
    assert copy["other"].tobytes() == field.tobytes()
    assert copy["sim/field"][3, 4, :4].tobytes() == field[3, 4, :4].tobytes()
    finite = np.isfinite(field)
    largest = np.abs(copy["sim/field"][finite].astype("f8") - field[finite]).max()
    assert 0 < largest <= 1e-3 and copy["sim/field"][finite].min() >= 0
    assert report("out.h5", "in.h5") == {"/sim/field": (1e-3, pytest.approx(largest))}


@pytest.mark.parametrize("mode", [1, 2])
def test_loss_from_the_filter_itself_counts_too(mode):
    with h5py.File("in.h5", "w") as exact, h5py.File("lossy.h5", "w") as lossy:
        exact["field"] = smooth_field("f8")
        lossy.create_dataset("field", data=exact["field"], chunks=(20, 20, 20),
                             compression=FILTER_ID, compression_opts=(mode, 1, 4))
    h5prof("repack", "lossy.h5", "out.h5", "--tolerance", "/field=0.1")
    assert read_tables("out.h5")["field"].tobytes() == read_tables("lossy.h5")["field"].tobytes()
    assert report("out.h5", "in.h5")["/field"][0] == 1e-4
    assert os.path.getsize("out.h5") <= os.path.getsize("lossy.h5")


def test_another_programs_tolerance_attribute_is_only_copied():
    with h5py.File("in.h5", "w") as file:
        file["x"] = np.arange(9.0)
        file["x"].attrs["Tolerance"] = 5
    h5prof("repack", "in.h5", "out.h5")
    result = h5prof("repack", "in.h5", "2.h5", "--tolerance", "/x=1", status=1)
    assert "unrelated" in one_line(result)


def test_a_scalar_stays_exact():
    with h5py.File("in.h5", "w") as file:
        file["x"] = np.pi
    h5prof("repack", "in.h5", "out.h5", "--tolerance", "/x=1")
    assert read_tables("out.h5")["x"] == np.pi and bounds_of("out.h5", "x") == ""


@pytest.mark.parametrize("command", [[*MERGE, "--remove"], ["repack", "in/5_0_n1.h5", "out.h5"]])
@pytest.mark.parametrize("options, status, cause", [
    ("Nothing=1", 1, "Nothing"), ("ReadMB=1,Network.ReadMB=1", 1, "Network.ReadMB"),
    ("RSS=1", 1, "not a float"), ("ElapsedTime=1", 1, "not a float"),
    *((f"ReadMB={bound}", 2, "positive") for bound in ("0", "-1", "nan", "inf", "1x", "", "1e999")),
    ("ReadMB", 2, "FIELD=BOUND"), ("ReadMB=1,ReadMB=2", 2, "twice"),
    ("ReadMB=1 --tolerance WriteMB=1", 2, "twice"), ("ReadMB=1 --codec gzip", 2, "gzip")])
def test_a_bad_tolerance_is_refused_before_anything_is_written(command, options, status, cause):
    write_job("in", 5, rows=1)
    before = Path().stat().st_mtime_ns
    assert cause in one_line(h5prof(*command, "--tolerance", *options.split(), status=status))
    assert Path().stat().st_mtime_ns == before and len(listing("in")) == 2


@pytest.mark.parametrize("command", ["merge -j 5 -p in -o out.h5", "repack in/5_0_n1.h5 out.h5"])
def test_a_series_may_be_spelled_as_for_extract(command):
    support.write_node_step("in", 5, 0, "n1", {"Tasks/0": support.make_table(support.TASKS, 9)})
    h5prof(*command.split(), "--tolerance", "task.ReadMB=1")
    assert "Tasks.ReadMB" in h5prof("verify", "out.h5", "--against", "in/5_0_n1.h5").stdout
