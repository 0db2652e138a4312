"""What the plugin's tests share: sample data, and a look at how a dataset was really stored."""

import shutil
import sys

import h5py
import numpy as np
import pytest

import support

FILTER = 48371
PLUGIN = support.PLUGINS / "libh5z_prof.so"
LOSSLESS, GRID, ZFP = (0,), (1, 1, 2), (2, 1, 2)
BOUND = 0.01  # Of GRID and ZFP.
every_mode = pytest.mark.parametrize("mode", [LOSSLESS, GRID, ZFP], ids=["lossless", "grid", "zfp"])


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is absent")


def with_plugin(*command, **options):
    return support.run(*command, env=support.environment(plugin=True), **options)


def without_plugin(*command, **options):
    """An empty path also hides a plugin that is installed on this machine."""
    empty_folder = support.SOURCE / "examples"
    return support.run(*command, env=support.environment(HDF5_PLUGIN_PATH=empty_folder), **options)


def python(code):
    """A command that runs `code` in a new process, where no filter is registered yet."""
    return sys.executable, "-c", f"import h5py, numpy as np\n{code}"


def _fill(values, random):
    if values.dtype.names:
        for name in values.dtype.names:
            _fill(values[name], random)
        return
    walk = random.normal(size=values.shape).cumsum(axis=0)
    if values.dtype.kind in "SV":
        values[...] = np.char.mod("node%d", walk // 8).astype(f"S{values.itemsize}")
    elif values.dtype.kind in "fc":
        values[...] = 100 + np.round(walk * 1024) / 1024
    else:
        values[...] = np.abs(walk).astype(int)


def sample(dtype, shape=600):
    """Values of any type that wander as measurements do, the same each time."""
    values = np.zeros(shape, dtype)
    _fill(values, np.random.default_rng(1))
    return values


def create(file, name, values, mode=LOSSLESS, **options):
    options.setdefault("chunks", values.shape)
    return file.create_dataset(name, data=values, compression=FILTER, compression_opts=mode,
                               **options)


def pipeline(dataset):
    """Each filter's (id, flags, cd_values, name), in order."""
    dcpl = dataset.id.get_create_plist()
    return [dcpl.get_filter(i) for i in range(dcpl.get_nfilters())]


def cd_values(dataset):
    (values,) = [stage[2] for stage in pipeline(dataset) if stage[0] == FILTER]
    return values


def assert_filtered(dataset):
    """HDF5 and h5repack report success even where they skip a filter."""
    assert len(cd_values(dataset)) <= 16
    chunks = [dataset.id.get_chunk_info(i) for i in range(dataset.id.get_num_chunks())]
    assert chunks and not any(chunk.filter_mask for chunk in chunks)


def assert_same(actual, expected, mode=LOSSLESS):
    """Bit for bit, except that a lossy mode may move finite floats by its bound."""
    assert actual.shape == expected.shape
    if expected.dtype.names:
        for name in expected.dtype.names:
            assert_same(actual[name], expected[name], mode)
    elif expected.dtype.kind == "O":
        assert all(np.array_equal(a, b) for a, b in zip(actual.flat, expected.flat))
    elif expected.dtype.kind == "c":
        assert_same(actual.real, expected.real, mode)
        assert_same(actual.imag, expected.imag, mode)
    elif expected.dtype.kind == "f" and mode != LOSSLESS:
        finite = np.isfinite(expected)
        assert actual[~finite].tobytes() == expected[~finite].tobytes()
        assert np.all(np.abs(actual[finite].astype("g") - expected[finite]) <= BOUND)
    elif expected.dtype.kind == "f":
        assert actual.tobytes() == expected.tobytes()
    else:
        assert np.array_equal(actual, expected)


def assert_stored(path, name, expected, mode=LOSSLESS):
    with h5py.File(path, "r") as file:
        assert_filtered(file[name])
        assert cd_values(file[name])[:len(mode)] == mode
        assert_same(file[name][()], expected, mode)
