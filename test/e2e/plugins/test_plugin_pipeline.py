"""The filter within HDF5's pipeline: its parameters, its neighbours, rewrites and failures."""

import h5py
import numpy as np
import pytest

import support
from plugin_support import (FILTER, GRID, LOSSLESS, ZFP, assert_filtered, assert_same,
                            assert_stored, cd_values, create, every_mode, pipeline, python, sample,
                            with_plugin, without_plugin)

# Too many digits for lossless coding to compete with a bound.
ROUGH = np.random.default_rng(3).normal(size=(600, 4)).cumsum(axis=0)


@pytest.fixture
def file():
    """With no chunk cache, each write and read passes through the filter."""
    with h5py.File("test.h5", "w", rdcc_nbytes=0) as opened:
        yield opened


def creation_list(chunks, mode=LOSSLESS, flags=h5py.h5z.FLAG_MANDATORY):
    dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    dcpl.set_chunk(chunks)
    dcpl.set_filter(FILTER, flags, mode)
    return dcpl


def create_from(file, name, values, dcpl):
    dataset = h5py.Dataset(h5py.h5d.create(file.id, name.encode(), h5py.h5t.py_create(values.dtype),
                                           h5py.h5s.create_simple(values.shape), dcpl))
    dataset[...] = values
    return dataset


@pytest.mark.parametrize("flags", [h5py.h5z.FLAG_MANDATORY, h5py.h5z.FLAG_OPTIONAL])
@every_mode
def test_a_reused_creation_list_is_described_afresh(file, mode, flags):
    """Stale values would have these integers rounded as floats."""
    dcpl = create_from(file, "floats", ROUGH, creation_list((100, 4), mode, flags)).id \
        .get_create_plist()
    integers = ROUGH.view("<i8")
    dcpl.set_chunk((70, 2))
    reused = create_from(file, "reused", integers, dcpl)
    fresh = create_from(file, "fresh", integers, creation_list((70, 2), mode, flags))
    assert pipeline(reused) == pipeline(fresh)
    assert pipeline(reused)[0][1] == (flags if mode == LOSSLESS else h5py.h5z.FLAG_MANDATORY)
    assert_same(reused[()], integers)


@pytest.mark.parametrize("mode", [(3,), (1,), (1, 1), (1, 0, 2), (2, 1, 400), (2**32 - 1, 1, 1)])
def test_wrong_parameters_fail_the_creation(file, mode):
    with pytest.raises((ValueError, OSError, RuntimeError)):
        create(file, "data", ROUGH, mode)
    assert "data" not in file


def test_the_filter_twice_is_refused(file):
    dcpl = creation_list((100, 4))
    dcpl.set_filter(FILTER, h5py.h5z.FLAG_MANDATORY, GRID)
    with pytest.raises((ValueError, OSError, RuntimeError)):
        create_from(file, "data", ROUGH, dcpl)


@pytest.mark.parametrize("mode", [GRID, ZFP], ids=["grid", "zfp"])
def test_a_bound_saves_room(file, mode):
    exact, lossy = create(file, "exact", ROUGH), create(file, "lossy", ROUGH, mode)
    assert_same(lossy[()], ROUGH, mode)
    assert lossy.id.get_storage_size() < exact.id.get_storage_size() / 3


@pytest.mark.parametrize("earlier", ["set_shuffle", "set_deflate", "set_fletcher32"])
@every_mode
def test_after_another_filter_nothing_is_lost(file, earlier, mode):
    dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    dcpl.set_chunk((250, 4))
    getattr(dcpl, earlier)()
    dcpl.set_filter(FILTER, h5py.h5z.FLAG_MANDATORY, mode)
    dataset = create_from(file, "data", ROUGH, dcpl)
    assert_filtered(dataset)
    assert_same(dataset[()], ROUGH)


@pytest.mark.parametrize("later", ["set_shuffle", "set_deflate", "set_fletcher32"])
@every_mode
def test_before_another_filter(file, later, mode):
    dcpl = creation_list((250, 4), mode)
    getattr(dcpl, later)()
    assert_same(create_from(file, "data", ROUGH, dcpl)[()], ROUGH, mode)


@pytest.mark.parametrize("fill", [0, -1.5, np.nan])
def test_the_padding_of_an_edge_chunk_is_cheap(file, fill):
    values = sample("<f8", (100, 4))
    exact = create(file, "exact", values)
    padded = create(file, "padded", values, chunks=(8192, 4), maxshape=(None, 4), fillvalue=fill)
    assert padded.id.get_storage_size() < exact.id.get_storage_size() + 64
    padded.resize(8192, axis=0)
    assert_same(padded[()], np.concatenate([values, np.full((8092, 4), fill)]))


@every_mode
def test_chunks_allocated_early_take_partial_writes(file, mode):
    dcpl = creation_list((250, 4), mode)
    dcpl.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    dataset = file.create_dataset("data", ROUGH.shape, "<f8", chunks=(250, 4), dcpl=dcpl)
    assert_filtered(dataset)
    assert dataset.id.get_storage_size() < 3 * 64
    dataset[100:400] = ROUGH[100:400]
    assert_same(dataset[100:400], ROUGH[100:400], mode)
    assert_same(dataset[400:], np.zeros((200, 4)), mode)


@every_mode
def test_appending_row_by_row_keeps_the_bound(file, mode):
    dataset = create(file, "data", ROUGH[:1], mode, chunks=(256, 4), maxshape=(None, 4))
    for row in range(1, len(ROUGH)):
        dataset.resize(row + 1, axis=0)
        dataset[row] = ROUGH[row]
    assert_same(dataset[()], ROUGH, mode)


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4"])
@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, 3e38, 2.0**61 / 100, 1e-40])
@every_mode
def test_values_that_zfp_mishandles(file, dtype, odd, mode):
    x, y, z = np.ogrid[:16, :16, :16]
    field = (1000 * np.sin(x / 9) * np.cos(y / 7) * np.sin(z / 11)).astype(dtype)
    field[5, 6, 7] = odd
    assert_same(create(file, "data", field, mode)[()], field, mode)


@pytest.mark.parametrize("rows", [2, 599, 601])
def test_a_chunk_of_another_size_is_an_error(file, rows):
    """Before 2.0, HDF5 would read past the end of a short result."""
    _, chunk = create(file, "other", sample("<f8", rows)).id.read_direct_chunk((0,))
    dataset = file.create_dataset("data", (600,), "<f8", chunks=(600,), compression=FILTER)
    dataset.id.write_direct_chunk((0,), chunk)
    file.close()
    with h5py.File("test.h5", "r") as reopened, pytest.raises(OSError):
        reopened["data"][0]


def test_damage_is_an_error_that_can_be_explained(file):
    chunk = create(file, "data", ROUGH).id.get_chunk_info(0)
    file.close()
    with open("test.h5", "r+b") as raw:
        raw.seek(chunk.byte_offset + chunk.size // 2)
        raw.write(b"damage")
    quiet = with_plugin("h5dump", "test.h5", status=1)
    assert "checksum" not in quiet.stderr
    told = support.run("h5dump", "test.h5", status=1,
                       env=support.environment(plugin=True, H5PROF_DEBUG=1))
    assert "h5prof: chunk is damaged" in told.stderr
    if h5py.version.hdf5_version_tuple[:2] != (1, 14):  # Which drops a filter's message.
        with h5py.File("test.h5", "r") as reopened, pytest.raises(OSError, match="damaged"):
            reopened["data"][0]


@every_mode
def test_a_dataset_created_without_the_plugin_is_written_exactly(mode):
    """set_local never ran, so the filter knows neither the type nor its neighbours, and declines."""
    without_plugin(*python(f"""
with h5py.File("test.h5", "w") as file:
    file.create_dataset("data", (600, 4), "<f8", chunks=(600, 4), compression={FILTER},
                        compression_opts={mode}, allow_unknown_filter=True)"""))
    np.save("rough.npy", ROUGH)
    with_plugin(*python(f"""
assert h5py.h5z.filter_avail({FILTER})
with h5py.File("test.h5", "r+") as file:
    file["data"][...] = np.load("rough.npy")"""))
    with h5py.File("test.h5", "r") as file:
        assert cd_values(file["data"]) == mode
        assert file["data"].id.get_chunk_info(0).filter_mask == 1
        assert_same(file["data"][()], ROUGH)


def test_chunks_that_hdf5_left_unfiltered_still_read(file):
    """It skips an optional filter that is not loaded yet, and loads plugins only to read."""
    dataset = create(file, "data", ROUGH, chunks=(300, 4))
    dataset.id.write_direct_chunk((0, 0), ROUGH[300:].tobytes(), filter_mask=1)
    file.close()
    assert_same(support.read_tables("test.h5")["data"], np.tile(ROUGH[300:], (2, 1)))


def test_copying_needs_no_plugin(file):
    create(file, "data", ROUGH)
    file.close()
    without_plugin("h5copy", "-i", "test.h5", "-o", "copied.h5", "-s", "data", "-d", "data")
    without_plugin("h5repack", "test.h5", "repacked.h5")
    assert_stored("copied.h5", "data", ROUGH)
    assert_stored("repacked.h5", "data", ROUGH)


def test_h5repack_encodes_again_for_new_chunks_or_a_committed_type(file):
    table = sample(support.TASKS)
    file["type"] = support.TASKS
    create(file, "committed", table, dtype=file["type"])
    before = cd_values(create(file, "rechunked", table))
    file.close()
    with_plugin("h5repack", "-l", "rechunked:CHUNK=70", "test.h5", "repacked.h5")
    assert_stored("repacked.h5", "committed", table)
    assert_stored("repacked.h5", "rechunked", table)
    with h5py.File("repacked.h5", "r") as repacked:
        assert repacked["rechunked"].chunks == (70,)
        assert cd_values(repacked["rechunked"]) != before
