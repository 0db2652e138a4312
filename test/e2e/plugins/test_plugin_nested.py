"""Loss reaches floats alone, however a type nests them among values of variable length."""

import shutil

import h5py
import numpy as np
import pytest

import support
from plugin_support import (
    FILTER,
    GRID,
    LOSSLESS,
    ZFP,
    assert_filtered,
    assert_same,
    cd_values,
    create,
    every_mode,
)

TEXT = h5py.string_dtype()
ENUM = h5py.enum_dtype({"idle": 0, "busy": 1, "down": 2}, basetype="<i2")
FLOATS = ["<f8", "<f8", ">f8", "<f4", ">f4"]
FIXED = ["<i8", "<u8", ">i8", "<i4", "u1", "S8", "S3", "<f2", ENUM]
VARIABLE = [TEXT, TEXT, h5py.vlen_dtype("<f8"), h5py.ref_dtype, h5py.regionref_dtype]
ROWS = 32
# Under HDF5 1.10, h5py mishandles arrays of references or of variable compounds, filter or none.
ANY_ARRAY_WORKS = h5py.version.hdf5_version_tuple >= (1, 14)


def random_type(random, depth=0):
    members = []
    for index in range(random.integers(1, 5)):
        if depth < 3 and random.random() < 0.35:
            member = random_type(random, depth + 1)
        else:
            kinds = [FLOATS, FIXED, VARIABLE][random.choice(3, p=[0.45, 0.3, 0.25])]
            member = np.dtype(kinds[random.integers(len(kinds))])
        shape = [(), (), (), (2,), (2, 2)][random.integers(5)]
        is_awkward = member.hasobject and (member.names or h5py.check_ref_dtype(member))
        if is_awkward and not ANY_ARRAY_WORKS:
            shape = ()
        members.append((f"m{index}", member, shape))
    # h5py cannot align a type that holds a region reference.
    return np.dtype(members, align=random.random() < 0.5 and not np.dtype(members).hasobject)


def leaves(values):
    if not values.dtype.names:
        yield values
    for name in values.dtype.names or ():
        yield from leaves(values[name])


def random_rows(dtype, random, target=None, rows=ROWS):
    """Eight-byte integers hold what would pass for noisy floats, and so invite rounding."""
    table = np.zeros(rows, dtype)
    for leaf in leaves(table):
        noise = 200 + random.normal(size=leaf.shape)
        if leaf.dtype.kind == "O":
            for at in np.ndindex(leaf.shape):
                leaf[at] = random_object(leaf.dtype, random, target)
        elif h5py.check_enum_dtype(leaf.dtype):
            leaf[...] = random.integers(3, size=leaf.shape)
        elif leaf.dtype.kind in "iu" and leaf.itemsize == 8:
            leaf[...] = noise.view("<i8")
        else:
            leaf[...] = noise
    return table


def random_object(dtype, random, target):
    size = int(random.integers(1, 9))
    if h5py.check_string_dtype(dtype):
        return b"node" * size
    if h5py.check_ref_dtype(dtype) is h5py.RegionReference:
        return target.regionref[:size]
    return target.ref if h5py.check_ref_dtype(dtype) else random.normal(size=size)


def resolved(leaf, file):
    """References do not compare, so some of what they point to stands for them."""
    kind = h5py.check_ref_dtype(leaf.dtype)
    if kind is h5py.RegionReference:
        return np.array([file[each][each].size for each in leaf.flat[::7]])
    return np.array([file[each].name for each in leaf.flat[::7]]) if kind else leaf


@pytest.fixture
def file():
    """With no chunk cache, each write and read passes through the filter."""
    with h5py.File("test.h5", "w", rdcc_nbytes=0) as opened:
        yield opened


@every_mode
def test_random_nested_types(file, mode):
    target = file.create_dataset("target", data=np.arange(10))
    rounded = 0
    for seed in range(60):
        random = np.random.default_rng(seed)
        table = random_rows(random_type(random), random, target)
        dataset = create(file, str(seed), table, mode)
        assert_filtered(dataset)
        for actual, expected in zip(leaves(dataset[()]), leaves(table)):
            assert_same(resolved(actual, file), resolved(expected, file), mode)
            rounded += actual.dtype.kind == "f" and not np.array_equal(actual, expected)
    assert rounded == 0 if mode == LOSSLESS else rounded > 30


@pytest.mark.parametrize("mode", [GRID, ZFP], ids=["grid", "zfp"])
def test_floats_beside_a_member_of_variable_length_still_take_loss(file, mode):
    inner = [("name", TEXT), ("count", "<i8"), ("watts", "<f8")]
    dtype = [("before", "<f8"), ("s", inner), ("after", [("x", "<f8"), ("n", "<i8")])]
    table = random_rows(dtype, np.random.default_rng(1))
    stored = create(file, "data", table, mode)[()]
    assert_same(stored, table, mode)
    assert_same(stored["s"], table["s"])
    assert np.any(stored["before"] != table["before"])
    assert np.any(stored["after"]["x"] != table["after"]["x"])


@every_mode
def test_an_array_of_compounds_of_variable_length(file, mode):
    """Three elements in memory are as long as two in the file, so wrong offsets would fit."""
    inner = np.dtype([("name", TEXT), ("watts", "<f8")])
    table = random_rows(inner, np.random.default_rng(2), rows=2 * ROWS).reshape(ROWS, 2)
    dataset = file.create_dataset(
        "data", (ROWS,), (inner, (2,)), compression=FILTER, compression_opts=mode
    )
    plain = file.create_dataset("plain", (ROWS,), (inner, (2,)))
    dataset[...] = plain[...] = table
    assert_same(dataset[()], plain[()])


def test_a_lossy_creation_list_reused_for_strings(file):
    """Before 2.0, HDF5 keeps the description of the floats without asking the filter."""
    floats = create(file, "floats", np.zeros(ROWS, "<c16"), GRID)
    names = np.array([b"node%d" % (i * i) for i in range(ROWS)], TEXT)
    kind = h5py.h5t.py_create(TEXT, logical=True)
    dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    dcpl.set_chunk((ROWS,))
    dcpl.set_filter(FILTER, h5py.h5z.FLAG_OPTIONAL, cd_values(floats))
    dataset = h5py.Dataset(h5py.h5d.create(file.id, b"names", kind, floats.id.get_space(), dcpl))
    dataset[...] = names
    assert_filtered(dataset)
    assert_same(dataset[()], names)


@pytest.fixture
def first_release():
    """Its hints misplace the floats, and say nothing of a fill value."""
    shutil.copyfile(support.SOURCE / "test/golden/files/lossy_1.0.0.h5", "old.h5")
    assert h5py.h5z.filter_avail(FILTER)
    with h5py.File("old.h5", "r+", rdcc_nbytes=0) as opened:
        yield opened


@pytest.mark.parametrize("name", ["nested", "nested_no_count"])
def test_appending_to_a_dataset_with_wrong_hints(first_release, name):
    dataset = first_release[name]
    table = random_rows(dataset.dtype, np.random.default_rng(3), rows=600)
    for end in 200, 600:
        start = len(dataset)
        dataset.resize((end,))
        dataset[start:] = table[start:end]
    assert cd_values(dataset)[3] >> 8 == 1
    assert_filtered(dataset)
    assert_same(dataset[()], table)


def test_appending_to_a_dataset_whose_fill_value_the_filter_was_not_told(first_release):
    dataset = first_release["filled"]
    values = 200 + np.random.default_rng(4).normal(size=560)
    values[::7] = -9999
    dataset.resize((600,))
    dataset[40:] = values
    assert_same(dataset[()], np.concatenate([first_release["filled_as_read"][()], values]))
