"""Values stay right when processes with and without the plugin take turns at a file."""

import json
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from plugin_support import (
    BOUND,
    FILTER,
    GRID,
    ZFP,
    assert_same,
    create,
    pipeline,
    python,
    with_plugin,
)

GOLDEN = support.SOURCE / "test/golden/files"
lossy_modes = pytest.mark.parametrize("mode", [GRID, ZFP], ids=["grid", "zfp"])


def in_new_process(code, is_loaded=False, **options):
    """The plugin is on the path either way, but HDF5 does not load it for a write."""
    load = f"assert h5py.h5z.filter_avail({FILTER})" if is_loaded else ""
    return with_plugin(
        *python(f"{load}\nwith h5py.File('test.h5', 'a') as file:\n {code}"), **options
    )


@pytest.mark.parametrize("first_is_loaded", [False, True])
@pytest.mark.parametrize("options", [{}, {"fletcher32": True}, {"shuffle": True}], ids=str)
def test_filling_a_dataset_with_and_without_the_plugin(first_is_loaded, options):
    with h5py.File("test.h5", "w") as file:
        file.create_dataset("data", (6400,), "f8", chunks=(32,), compression=FILTER, **options)
    for seed, is_loaded in enumerate([first_is_loaded, not first_is_loaded]):
        in_new_process(
            f"file['data'][:] = np.random.default_rng({seed}).normal(size=6400)", is_loaded
        )
    assert_same(support.read_tables("test.h5")["data"], np.random.default_rng(1).normal(size=6400))
    support.h5prof("verify", "test.h5")


def test_a_dataset_that_was_created_where_there_is_no_plugin_keeps_its_values():
    """Nothing could make the filter mandatory there, although gzip lies beside it."""
    chance = np.random.default_rng(0)
    values = np.round(chance.normal(size=(2000, 32)) * 2.0 ** chance.integers(0, 50, (2000, 1)))
    np.save("values.npy", values.ravel())
    support.run(
        *python(f"""
dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
dcpl.set_chunk((32,))
dcpl.set_filter({FILTER}, h5py.h5z.FLAG_OPTIONAL, ())
dcpl.set_deflate(4)
with h5py.File('test.h5', 'w') as file:
    space = h5py.h5s.create_simple((64000,))
    data = h5py.h5d.create(file.id, b'data', h5py.h5t.IEEE_F64LE, space, dcpl)
    h5py.Dataset(data)[:] = np.load('values.npy')[::-1]"""),
        env=support.environment(plugin=False),
    )
    in_new_process("file['data'][:] = np.load('values.npy')", is_loaded=True)
    assert_same(support.read_tables("test.h5")["data"], values.ravel())


@pytest.mark.parametrize("first", ["ours", "gzip"])
def test_beside_another_compressor_the_filter_cannot_be_skipped(first):
    """A chunk that skipped it could have the size of one that did not."""
    dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    dcpl.set_chunk((32,))
    for stage in (FILTER, h5py.h5z.FILTER_DEFLATE)[:: 1 if first == "ours" else -1]:
        dcpl.set_filter(stage, h5py.h5z.FLAG_OPTIONAL, (0,))
    assert h5py.h5z.filter_avail(FILTER)
    with h5py.File("test.h5", "w") as file:
        dataset = file.create_dataset("data", (64,), "f8", chunks=(32,), dcpl=dcpl)
        assert (FILTER, h5py.h5z.FLAG_MANDATORY) in [stage[:2] for stage in pipeline(dataset)]


REUSE = """
 space, dcpl = file['grid'].id.get_space(), file['grid'].id.get_create_plist()
 h5py.h5d.create(file.id, b'counts', h5py.h5t.STD_I64LE, space, dcpl)"""


@lossy_modes
def test_a_lossy_creation_list_is_refused_until_the_filter_can_describe_the_new_type(mode):
    with h5py.File("test.h5", "w") as file:
        create(file, "grid", np.random.default_rng(1).normal(size=256), mode)
    assert "ValueError" in in_new_process(REUSE, status=1).stderr
    in_new_process(REUSE, is_loaded=True)
    in_new_process("file['counts'][:] = 200_000 + np.arange(256)", is_loaded=True)
    assert_same(support.read_tables("test.h5")["counts"], 200_000 + np.arange(256))


def test_the_lossy_creation_list_of_an_earlier_release_rounds_no_integer():
    shutil.copyfile(GOLDEN / "lossy_1.1.0.h5", "test.h5")
    in_new_process(REUSE)
    counts = np.random.default_rng(2).normal(size=256).view("i8")
    counts[::2] = 200_000 + np.arange(128)
    np.save("counts.npy", counts)
    in_new_process("file['counts'][:] = np.load('counts.npy')", is_loaded=True)
    assert_same(support.read_tables("test.h5")["counts"], counts)


def rewrite_one_row(dataset, wanted):
    random = np.random.default_rng(3)
    for _ in range(1000):
        dataset[5] = wanted[5] = 50 * random.normal(size=wanted[5].shape)
    assert np.abs(dataset[()] - wanted).max() <= BOUND


@lossy_modes
def test_rewriting_one_row_keeps_the_others_within_the_bound(mode):
    values = np.random.default_rng(4).normal(size=(16, 16)).cumsum(axis=0)
    with h5py.File("test.h5", "w", rdcc_nbytes=0) as file:
        dataset = create(file, "data", values, mode)
        rewrite_one_row(dataset, values)
        assert np.mean(dataset[()] != values) > 0.9


@pytest.mark.parametrize("name", ["zfp_optional", "zfp_mandatory"])
def test_so_does_rewriting_a_chunk_that_an_earlier_release_gave_to_zfp(name):
    """The grid's error would come on top of the one that zfp has made."""
    shutil.copyfile(GOLDEN / "lossy_1.1.0.h5", "test.h5")
    with h5py.File("test.h5", "a", rdcc_nbytes=0) as file:
        assert file[name].id.read_direct_chunk((0, 0))[1][0] & 15 == 2
        rewrite_one_row(file[name], file["zfp_exact"][()])


def test_random_histories():
    script = Path(__file__).with_name("histories.py")
    env = support.environment(HDF5_PLUGIN_PATH=Path.cwd(), **support.SANITIZER_HOST)
    result = support.run(
        sys.executable, script, support.PLUGINS, support.H5PROF, *range(24), env=env, timeout=900
    )
    outcomes = json.loads(result.stdout)
    for kind in "append", "overwrite", "rewrite":
        for case in "lossy, loaded", "lossless, loaded", "lossless, on the path":
            assert f"{kind} {case}: done" in outcomes and f"{kind} {case}: failed" not in outcomes
