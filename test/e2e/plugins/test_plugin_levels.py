"""The two levels, the format version that a chunk gets, and what monitoring logs cost."""

import h5py
import numpy as np
import pytest

from plugin_support import FILTER
from support import copy_recorded, h5prof, one_line, read_tables

DEFAULT, FAST = (0,), (0, 1)
ROWS = 8000
NOISE_BITS = 3


def stored(values, level=DEFAULT):
    """The one chunk of a dataset, after a check that it gives the values back."""
    with h5py.File("chunk.h5", "w") as file:
        file.create_dataset(
            "d", data=values, chunks=values.shape, compression=FILTER, compression_opts=level
        )
    with h5py.File("chunk.h5", "r") as file:
        assert file["d"][...].tobytes() == values.tobytes()
        return file["d"].id.read_direct_chunk((0,) * values.ndim)[1]


def version(chunk):
    return chunk[0] >> 4


def table(**columns):
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def readings(labels, random):
    """Each series walks on from a level of its own, by NOISE_BITS a step."""
    values = random.integers(10**6, size=labels.max() + 1)[labels]
    steps = random.integers(2**NOISE_BITS, size=len(labels)) - 4
    for label in range(labels.max() + 1):
        values[labels == label] += steps[labels == label].cumsum()
    return values / 100


def row_bits(chunk, series, bytes_per_series):
    return 8 * (len(chunk) - series * bytes_per_series) / ROWS


@pytest.mark.parametrize("period", [2, 7, 24, 340, 1009])
def test_series_that_take_turns_cost_their_steps(period):
    values = readings(np.arange(ROWS) % period, np.random.default_rng(period))
    assert row_bits(stored(values), period, 3) < NOISE_BITS + 0.2


@pytest.mark.parametrize("level", [DEFAULT, FAST], ids=["default", "fast"])
@pytest.mark.parametrize("key_first", [True, False])
@pytest.mark.parametrize("key_bytes", [2, 6, 32])
def test_series_in_any_order_cost_their_steps_and_their_order(key_bytes, key_first, level):
    random = np.random.default_rng(key_bytes)
    labels = random.integers(32, size=ROWS)
    keys = np.array([random.bytes(key_bytes).hex().encode() for _ in range(32)])[labels]
    values = readings(labels, random)
    chunk = stored(table(key=keys, v=values) if key_first else table(v=values, key=keys), level)
    assert version(chunk) == 2
    assert row_bits(chunk, 32, 4 + 1.2 * key_bytes) < NOISE_BITS + 5 + 0.3


@pytest.mark.parametrize("level", [DEFAULT, FAST], ids=["default", "fast"])
@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_series_of_a_few_rows_comes_back_among_long_ones(length, level):
    random = np.random.default_rng(1)
    labels = random.integers(4, size=ROWS)
    labels[100 : 100 + length] = 4
    keys = np.array([f"node7/sensor{i}".encode() for i in range(5)])[labels]
    assert version(stored(table(key=keys, v=readings(labels, random)), level)) == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda k: (k / 100).astype("f4").astype("f8"),
        lambda k: k / 15,
        lambda k: np.round(k / 30, 6),
        lambda k: k * 0.1,
    ],
    ids=["widened", "means", "rounded means", "scaled"],
)
def test_floats_cost_their_integers(make):
    assert row_bits(stored(make(np.random.default_rng(1).integers(1024, size=ROWS))), 0, 0) < 10.1


@pytest.mark.parametrize("order", ["xyz", "zxy"])
@pytest.mark.parametrize("make", [np.divide, np.multiply, lambda x, y: 9000 - x - y])
def test_a_column_that_follows_from_two_others_is_free(make, order):
    x, y = np.random.default_rng(1).integers(1000, 2024, size=(2, ROWS)).astype("f8")
    columns = {"x": x / 8, "y": y / 1000}
    columns["z"] = make(x, y) / 8 if make(1, 1) > 1 else make(columns["x"], columns["y"])
    assert row_bits(stored(table(**{name: columns[name] for name in order})), 0, 0) < 24


def test_a_small_gain_leaves_a_chunk_in_version_1():
    random = np.random.default_rng(1)
    means = random.integers(1024, size=ROWS) * 0.1
    assert version(stored(table(means=means))) == 2
    noise = {f"n{i}": random.integers(2**40, size=ROWS).astype("f8") for i in range(4)}
    assert version(stored(table(means=means, **noise))) == 1


def test_scattered_markers_cost_little_more_than_their_places():
    random = np.random.default_rng(1)
    walk = random.normal(size=ROWS).cumsum()
    marked = np.where(random.random(ROWS) < 0.1, -9999, walk)
    with h5py.File("grid.h5", "w") as file:
        grid = {"chunks": (ROWS,), "compression": FILTER, "compression_opts": (1, 5, 2)}
        sets = [
            file.create_dataset(name, data=values, fillvalue=-9999, **grid)
            for name, values in (("walk", walk), ("marked", marked))
        ]
        file.flush()
        assert sets[1].id.get_storage_size() < 1.05 * sets[0].id.get_storage_size()
    with h5py.File("grid.h5", "r") as file:
        assert np.array_equal(file["marked"][...] == -9999, marked == -9999)
        assert np.abs(file["marked"][...] - marked).max() <= 0.05


def merged(name, *options):
    h5prof("merge", "-j", 3, "-p", "profiles", "-o", name, *options)
    with h5py.File(name, "r") as file:
        tasks = [file[path].id for path in read_tables(name) if "Tasks" in path]
        assert {version(task.read_direct_chunk((0,))[1]) for task in tasks} == {1}
        values = tasks[0].get_create_plist().get_filter_by_id(FILTER)[1][:2]
        return values, sum(task.get_storage_size() for task in tasks)


def test_the_tools_write_either_level_in_version_1():
    copy_recorded("profiles", 3)
    default, fast = merged("default.h5"), merged("fast.h5", "--level", "fast")
    assert (default[0], fast[0]) == ((0, 0), FAST)
    assert default[1] < fast[1] < 3 * default[1]
    assert merged("named.h5", "--level", "default") == default
    h5prof("repack", "default.h5", "repacked.h5", "--level", "fast")
    for name in "fast.h5", "repacked.h5":
        h5prof("verify", name, "--against", "default.h5")


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--level", "9"], "neither fast nor default"),
        (["--level", "fast", "--codec", "gzip"], "needs --codec prof"),
    ],
)
def test_a_level_that_cannot_be_is_wrong_usage(options, cause):
    assert cause in one_line(h5prof("repack", "in.h5", "out.h5", *options, status=2))
