"""In the lossy modes a fill value comes back exactly, and nothing else becomes it."""

import h5py
import numpy as np
import pytest

from plugin_support import BOUND, FILTER, GRID, ZFP, assert_filtered, assert_same, create

both_modes = pytest.mark.parametrize("mode", [GRID, ZFP], ids=["grid", "zfp"])
every_float = pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", ">f4"])


@pytest.fixture
def file():
    """With no chunk cache, each write and read passes through the filter."""
    with h5py.File("test.h5", "w", rdcc_nbytes=0) as opened:
        yield opened


def around(centre, shape, dtype="<f8"):
    return (centre + np.random.default_rng(6).normal(0, 20 * BOUND, shape)).astype(dtype)


def assert_same_gaps(stored, values, fill):
    assert np.array_equal(stored == fill, values == fill)
    assert_same(stored, values, GRID)


@both_modes
@every_float
@pytest.mark.parametrize("shape", [(4000,), (9, 8, 7, 8)], ids=str)
@pytest.mark.parametrize("fill", [-9999, -999.9, 2.003, 9.969209968386869e36, np.nan])
def test_gaps_stay_gaps(file, mode, dtype, shape, fill):
    values = around(2, shape, dtype)
    values.flat[::13] = fill
    dataset = create(file, "data", values, mode, fillvalue=fill)
    assert_same_gaps(dataset[()], values, values.flat[0])
    assert np.mean(dataset[()] != values) > 0.5


@both_modes
@every_float
@pytest.mark.parametrize("centre", [0, 2])
def test_nothing_is_rounded_onto_the_fill_value(file, mode, dtype, centre):
    """The fill value is the one that loss would otherwise give most often."""
    values = around(centre, 4000, dtype)
    unguarded = create(file, "unguarded", values, mode)[()]
    results, counts = np.unique(unguarded[unguarded != values], return_counts=True)
    fill = results[counts.argmax()] if centre else 0
    assert np.any(unguarded[values != fill] == fill)
    stored = create(file, "data", values, mode, fillvalue=fill)[()]
    assert_same_gaps(stored, values, fill)
    assert np.any(stored != values)


@both_modes
def test_what_was_never_written_reads_as_the_fill_value(file, mode):
    values = around(200, 300)
    dataset = create(file, "data", values, mode, fillvalue=-9999, chunks=(1000,), maxshape=(None,))
    dataset.resize((1000,))
    dataset[600:900] = values
    assert np.all(dataset[300:600] == -9999) and np.all(dataset[900:] == -9999)
    assert np.any(dataset[600:900] != values)


def create_table(file, table, fill, mode):
    dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    dcpl.set_fill_value(fill)
    dataset = create(file, "table", table, mode, dcpl=dcpl)
    assert_filtered(dataset)
    return dataset[()]


@both_modes
@pytest.mark.parametrize("text", ["S5", h5py.string_dtype()], ids=["fixed", "variable"])
def test_each_member_has_its_own_fill_value(file, mode, text):
    """The fill value's type has another order and other widths than the dataset's."""
    dtype = [("name", text), ("a", "<f8"), ("n", "<i8"), ("in", [("b", ">f4", (2,))])]
    fill = np.array((([-1.5, -999.9],), 7, -9999), [("in", [("b", "<f8", (2,))]), *dtype[2:0:-1]])
    table = np.zeros(2000, dtype)
    table["name"], table["a"], table["in"]["b"] = b"node", around(200, 2000), around(9, (2000, 2))
    table["a"][::5], table["in"]["b"][::7] = -9999, fill["in"]["b"]
    stored = create_table(file, table, fill, mode)
    assert_same(stored, table, mode)
    assert_same_gaps(stored["a"], table["a"], -9999)
    assert_same_gaps(stored["in"]["b"], table["in"]["b"], table["in"]["b"][0])
    assert np.any(stored["a"] != table["a"]) and np.any(stored["in"]["b"] != table["in"]["b"])


@pytest.mark.parametrize("distinct", [1, 2, 4, 5, 9, 30])
def test_floats_stay_exact_where_their_fill_value_finds_no_room(file, distinct):
    dtype = [(f"{name}{i}", kind) for i in range(30) for name, kind in [("f", "<f8"), ("n", "<i8")]]
    fill, table = np.zeros((), dtype), np.zeros(500, dtype)
    for i in range(30):
        fill[f"f{i}"], table[f"f{i}"] = -999.9 - i % distinct, around(i, 500) * (1 + i / 7)
    table[::9] = fill
    stored = create_table(file, table, fill, GRID)
    for i in range(30):
        assert_same_gaps(stored[f"f{i}"], table[f"f{i}"], fill[f"f{i}"])
    assert np.any(stored["f0"] != table["f0"])
    assert np.any(stored["f29"] != table["f29"]) == (distinct <= 2)


def test_a_reused_creation_list_takes_its_new_fill_value(file):
    values = around(200, 2000)
    values[::3] = -1
    first = create(file, "first", values, GRID, fillvalue=-9999)
    dcpl = first.id.get_create_plist()
    dcpl.set_fill_value(np.array(-1.0))
    kind, space = first.id.get_type(), first.id.get_space()
    second = h5py.Dataset(h5py.h5d.create(file.id, b"second", kind, space, dcpl))
    second[...] = values
    assert str(FILTER) in second._filters and np.all(first[::3] != -1)
    assert_same_gaps(second[()], values, -1)
