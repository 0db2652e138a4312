"""--tolerance leaves what is missing missing, and what is data data; verify checks that."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from merge_support import write_job
from support import h5prof, one_line, read_tables

BOUND = 0.05
every_float = pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", ">f4"])


def noise(shape=6000, dtype="<f8", centre=200):
    return (centre + np.random.default_rng(7).normal(size=shape)).astype(dtype)


def write(values, attributes, **options):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("v", data=values, **options).attrs.update(attributes)


def repack(values, attributes, tolerance=f"/v={BOUND}", **options):
    write(values, attributes, **options)
    h5prof("repack", "in.h5", "out.h5", "--tolerance", tolerance)
    h5prof("verify", "out.h5", "--against", "in.h5")
    stored = read_tables("out.h5")["v"]
    shutil.move("out.h5", "last.h5")
    return stored


def assert_same_gaps(stored, values, markers):
    for marker in np.array(markers, values.dtype):
        assert np.array_equal(stored == marker, values == marker)
    assert 0 < np.nanmax(np.abs(stored - values)) <= BOUND


@every_float
@pytest.mark.parametrize(
    ("attributes", "markers"),
    [
        ({"_FillValue": -9999.0}, [-9999]),
        ({"_FillValue": np.nan, "missing_value": [-1, -999.9, 7e3]}, [np.nan, -1, -999.9, 7e3]),
        ({"missing_value": np.array([-9999, -8888], ">i2")}, [-9999, -8888]),
        ({"missing_value": np.float32(-999.9)}, [-999.9, float(np.float32(-999.9))]),
        ({"missing_value": np.float16(-99)}, [-99]),
        ({"missing_value": "-999.9"}, [-999.9]),
        ({"missing_value": np.bytes_(" -9999 "), "_FillValue": "none"}, [-9999]),
        ({"missing_value": h5py.Empty("<f8"), "_FillValue": -1}, [-1]),
    ],
)
def test_attributes_of_any_type_mark_gaps(dtype, attributes, markers):
    values = noise(dtype=dtype)
    values[::10] = np.resize(markers, 600)
    assert_same_gaps(repack(values, attributes), values, markers)


@every_float
@pytest.mark.parametrize("fill", [-9999, 0])
def test_the_fill_value_marks_gaps_and_pads_the_last_chunk(dtype, fill):
    values = noise(dtype=dtype, centre=0)
    values[::10] = fill
    stored = repack(values, {}, fillvalue=fill, chunks=(4096,), maxshape=(None,))
    assert_same_gaps(stored, values, [fill])
    with h5py.File("last.h5", "r+") as file:
        file["v"].resize((9000,))
        assert np.all(file["v"][6000:] == fill)


def test_the_default_fill_value_marks_nothing():
    values = noise(centre=0)
    assert np.any(repack(values, {})[values != 0] == 0)


def most_common_result(values):
    results, counts = np.unique(repack(values, {}), return_counts=True)
    assert counts.max() > 1
    return results[counts.argmax()]


@every_float
@pytest.mark.parametrize("name", ["_FillValue", "missing_value"])
def test_nothing_is_rounded_onto_a_marker(dtype, name):
    values = noise(dtype=dtype)
    marker = most_common_result(values)
    assert_same_gaps(repack(values, {name: marker}), values, [marker])


@pytest.mark.parametrize(
    "attributes", [{"valid_range": [199.01, 201.02]}, {"valid_min": 199.01, "valid_max": 201.02}]
)
def test_nothing_is_rounded_into_or_out_of_the_valid_range(attributes):
    def valid(numbers):
        return (numbers >= 199.01) & (numbers <= 201.02)

    values = noise()
    assert np.any(valid(repack(values, {})) != valid(values))
    stored = repack(values, attributes)
    assert np.array_equal(valid(stored), valid(values)) and np.any(stored != values)


@pytest.mark.parametrize("as_attribute", [False, True])
def test_each_field_of_a_table_has_its_own_marker(as_attribute):
    fill = np.array((-9999, 3, -999.9), [("a", "<f8"), ("n", "<i4"), ("b", ">f4")])
    table = np.zeros(6000, fill.dtype)
    table["a"], table["b"] = noise(), noise()[::-1]
    table[::10] = fill
    attributes, options = ({"_FillValue": fill}, {}) if as_attribute else ({}, {"fillvalue": fill})
    stored = repack(table, attributes, f"a={BOUND},b={BOUND}", **options)
    for name in "ab":
        assert_same_gaps(stored[name], table[name], [fill[name]])


def test_one_dataset_s_markers_are_not_the_next_one_s():
    values = noise()
    values[::10] = -9999
    with h5py.File("in.h5", "w") as file:
        file["a"] = file["b"] = values
        file["a"].attrs["_FillValue"] = -9999.0
    h5prof("repack", "in.h5", "out.h5", "--tolerance", f"/a={BOUND},/b={BOUND}")
    stored = read_tables("out.h5")
    assert np.all(stored["a"][::10] == -9999) and np.all(stored["b"][::10] != -9999)


@pytest.mark.parametrize("as_attribute", [False, True])
def test_merge_spares_markers(as_attribute):
    write_job("in", 5, nodes=["n1"], rows=3000)
    (path,) = Path("in").rglob("5_0_*.h5")
    with h5py.File(path, "r+") as file:
        table = file["n1/Tasks/0"][()]
        table["ReadMB"] = noise(len(table))
        table["ReadMB"][::10] = -9999
        del file["n1/Tasks/0"]
        dataset = file.create_dataset(
            "n1/Tasks/0",
            data=table,
            chunks=(10,),
            maxshape=(None,),
            compression="gzip",
            fillvalue=None if as_attribute else np.array(table[0]),
        )
        if as_attribute:
            dataset.attrs["missing_value"] = -9999
    h5prof("merge", "-j", 5, "-p", "in", "-o", "job.h5", "--tolerance", f"ReadMB={BOUND}")
    stored = read_tables("job.h5")["Steps/0/Nodes/n1/Tasks/0"]
    assert_same_gaps(stored["ReadMB"], table["ReadMB"], [-9999])


@pytest.mark.parametrize(
    ("attributes", "options"),
    [({"_FillValue": -9999}, {}), ({}, {"fillvalue": -9999}), ({"valid_max": -9999}, {})],
)
@pytest.mark.parametrize(("before", "after"), [(-9999, -9998.99), (-9998.99, -9999)])
def test_verify_finds_a_change_of_meaning_within_the_bound(attributes, options, before, after):
    values = noise()
    values[17] = before
    repack(values, attributes, **options)
    with h5py.File("last.h5", "r+") as file:
        file["v"][17] = after
    line = one_line(h5prof("verify", "last.h5", "--against", "in.h5", status=1))
    assert "v[17]" in line and "marked as missing" in line
