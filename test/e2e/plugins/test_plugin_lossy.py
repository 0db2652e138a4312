"""What a bound guarantees to a program that writes through the plugin."""

from fractions import Fraction

import h5py
import numpy as np
import pytest

import support
from plugin_support import GRID, ZFP, assert_filtered, create

SHAPES = [(4099,), (67, 61), (17, 18, 13), (8, 8, 7, 11)]
every_float = pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", ">f4"])
every_rank = pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: f"rank{len(shape)}")
both_codecs = pytest.mark.parametrize("codec", [GRID[0], ZFP[0]], ids=["grid", "zfp"])


@pytest.fixture
def file():
    """With no chunk cache, each write and read passes through the filter."""
    with h5py.File("test.h5", "w", rdcc_nbytes=0) as opened:
        yield opened


@pytest.fixture
def random():
    return np.random.default_rng(4)


def smooth(shape):
    axes = np.meshgrid(*map(np.arange, shape), indexing="ij")
    return 100 * np.sin(sum(axis / (23 + 7 * i) for i, axis in enumerate(axes)))


def rough(shape):
    """With noise in its last digits, so that a bound has something to gain."""
    return smooth(shape) + np.random.default_rng(5).normal(0, 0.1, shape)


def assert_guarantees(actual, original, mode):
    """The bound is the decimal itself, so errors close to it are compared as fractions."""
    bound = Fraction(mode[1], 10 ** mode[2])
    exact = ~np.isfinite(original) | (original == 0)
    assert actual[exact].tobytes() == original[exact].tobytes()
    after, before = actual[~exact].astype(float), original[~exact].astype(float)
    assert np.all(np.isfinite(after))
    close = np.abs(after - before) > 0.999 * float(bound)
    assert all(abs(Fraction(a) - Fraction(b)) <= bound for a, b in zip(after[close], before[close]))
    if np.all(before > 0):
        assert not np.any(np.signbit(after))


def check(file, values, mode, **options):
    dataset = create(file, str(len(file)), values, mode, **options)
    assert_filtered(dataset)
    assert_guarantees(dataset[()], values, mode)
    return dataset


def lossless_size(file, values):
    return create(file, str(len(file)), values).id.get_storage_size()


@every_float
@every_rank
@both_codecs
def test_a_bound_is_kept_and_used(file, dtype, shape, codec):
    values = rough(shape).astype(dtype)
    dataset = check(file, values, (codec, 5, 2))
    assert np.any(dataset[()] != values)
    assert dataset.id.get_storage_size() < lossless_size(file, values)
    check(file, values, (codec, 5, 2), chunks=tuple(size // 2 + 1 for size in shape))


@every_float
@every_rank
@both_codecs
def test_any_scale_under_any_bound(file, random, dtype, shape, codec):
    """From bounds far above the values to bounds below their last digit."""
    for _ in range(25):
        noise = random.normal(size=shape) * 10.0 ** random.integers(-6, 3)
        offset = random.choice([0, 1e3, -1e7])
        values = (smooth(shape) + noise + offset) * 10.0 ** random.integers(-12, 12)
        mode = codec, int(random.choice([1, 3, 25, 999_999_999])), int(random.integers(0, 18))
        values = values.astype(dtype)
        assert check(file, values, mode).id.get_storage_size() <= lossless_size(file, values) + 8


@every_float
@both_codecs
def test_values_halfway_between_steps(file, random, dtype, codec):
    for digits, exponent in (1, 2), (5, 3), (1, 1), (25, 2), (1, 0), (3, 4):
        for step in digits / 10**exponent, 2.0 ** np.floor(np.log2(digits / 10**exponent)):
            values = (random.integers(-30, 31, 3000).cumsum() * step).astype(dtype)
            values[::2] = np.nextafter(values[::2], random.choice([-1e9, 1e9], 1500).astype(dtype))
            values[::5] += (random.random(600) * step).astype(dtype)
            check(file, values, (codec, digits, exponent))


@every_float
@every_rank
@both_codecs
def test_special_values_come_back_exactly(file, random, dtype, shape, codec):
    limits = np.finfo(dtype)
    nans = (np.array([np.nan, -np.nan], dtype).view(dtype.replace("f", "u")) | 0x123).astype(
        dtype.replace("f", "u")).view(dtype)
    specials = np.concatenate([nans, np.array(
        [np.inf, -np.inf, 0.0, -0.0, limits.max, limits.min, limits.tiny / 8], dtype)])
    for share in 0.005, 0.3, 1:
        values = rough(shape).astype(dtype)
        chosen = random.random(shape) < share
        values[chosen] = random.choice(specials, chosen.sum())
        dataset = check(file, values, (codec, 1, 1))
        assert share > 0.01 or dataset.id.get_storage_size() < lossless_size(file, values)


@every_float
@both_codecs
def test_any_bit_pattern(file, random, dtype, codec):
    values = np.frombuffer(random.bytes(32768), dtype).reshape(16, 16, -1)
    with np.errstate(all="ignore"):
        for mode in (codec, 1, 2), (codec, 4_000_000_000, 0), (codec, 1, 300):
            check(file, values, mode)


@every_float
@every_rank
@both_codecs
def test_a_series_that_is_never_negative_stays_so(file, random, dtype, shape, codec):
    for values in (np.maximum(smooth(shape), 0), np.maximum(smooth(shape), 1e-4),
                   smooth(shape) ** 4 / 1e6, random.exponential(0.02, shape)):
        check(file, values.astype(dtype), (codec, 1, 1))


@every_float
@both_codecs
def test_so_does_one_beside_series_that_are_negative(file, dtype, codec):
    values = smooth((256, 16)).astype(dtype)
    values[:, 5] = np.maximum(values[:, 5], 1e-4)
    assert np.all(check(file, values, (codec, 1, 1))[:, 5] >= 0)


@pytest.mark.parametrize("order", "<>")
@both_codecs
def test_only_floats_are_touched(file, random, order, codec):
    """The other fields hold bytes that would pass for floats."""
    kinds = {"u8": "f8", "i8": "f8", "S8": "f8", "V8": "f8", "u4": "f4", "i4": "f4"}
    fields = [(name, order + name) for name in ["f8", "f4", *kinds]]
    table = np.zeros(3000, fields)
    for name, source in (kinds | {"f8": "f8", "f4": "f4"}).items():
        walk = 500 + random.normal(size=3000).cumsum()
        table[name] = walk.astype(order + source).view(order + name)
    stored = create(file, "table", table, (codec, 1, 0))[()]
    for name in "f8", "f4":
        assert np.any(stored[name] != table[name])
        assert_guarantees(stored[name], table[name], (codec, 1, 0))
    for name in kinds:
        assert stored[name].tobytes() == table[name].tobytes()
        assert create(file, name, table[name], (codec, 1, 0))[()].tobytes() == table[name].tobytes()


@every_float
@pytest.mark.parametrize("row", [(), (5,)], ids=["series", "matrix"])
@both_codecs
def test_appending_row_by_row_with_a_flush(random, dtype, row, codec):
    """The series changes its nature, so that the encoder changes its mind on the way."""
    values = smooth((400, *row)) + random.normal(size=(400, *row))
    values[:20], values[150:170], values[200], values[260:] = 7.25, 0, np.nan, values[260:] * 1e4
    values, mode = values.astype(dtype), (codec, 3, 2)
    with h5py.File("test.h5", "w") as file:
        create(file, "data", values[:0], mode, chunks=(300, *row), maxshape=(None, *row))
    for first in 0, 130:
        with h5py.File("test.h5", "r+") as file:
            dataset = file["data"]
            for index in range(first, 400 if first else 130):
                dataset.resize(index + 1, axis=0)
                dataset[index] = values[index]
                file.flush()
                dataset.id.close()  # Empties the chunk cache, which holds the exact values.
                dataset = file["data"]
            assert_filtered(dataset)
    stored = support.read_tables("test.h5")["data"]
    assert np.any(stored[20:150] != values[20:150])
    assert_guarantees(stored, values, mode)


@every_float
@every_rank
@pytest.mark.parametrize("mode", [GRID, (1, 3, 4), (1, 7, 0)], ids=str)
def test_rewriting_parts_of_a_chunk_on_the_grid(file, random, dtype, shape, mode):
    values = smooth(shape).astype(dtype)
    dataset = check(file, values, mode)
    for _ in range(40):
        part = tuple(slice(start, start + size // 3) for size in shape
                     for start in [random.integers(size)])
        scale = random.choice([0, 1e-3, 1, 1e4, 1e6, 1e15, 1e30, np.nan])
        values[part] = scale * random.normal(size=values[part].shape)
        dataset[part] = values[part]
        assert_guarantees(dataset[()], values, mode)


@every_float
def test_writing_back_what_was_read_on_the_grid(file, random, dtype):
    values = (random.normal(size=5000) * 10.0 ** random.integers(-3, 8, 5000)).astype(dtype)
    dataset = check(file, np.sort(values), GRID)
    for _ in range(5):
        dataset[...] = dataset[()]
    assert_guarantees(dataset[()], np.sort(values), GRID)


@every_float
@every_rank
@both_codecs
def test_after_shuffle_nothing_is_lost(file, dtype, shape, codec):
    values = smooth(shape).astype(dtype)
    assert check(file, values, (codec, 1, 0), shuffle=True)[()].tobytes() == values.tobytes()
