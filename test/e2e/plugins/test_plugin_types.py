"""h5py and h5repack really apply the filter, whatever the type and shape."""

import h5py
import numpy as np
import pytest

import support
from plugin_support import (FILTER, LOSSLESS, assert_filtered, assert_same, assert_stored, create,
                            every_mode, sample, with_plugin)

PADDED = np.dtype({"names": ["flag", "time", "count", "level"],
                   "formats": ["u1", "<f8", "<i2", "<f4"], "offsets": [0, 8, 18, 24],
                   "itemsize": 37})
NUMBERS = ["<f8", ">u2", "<i4", ">f4", "u1", "<u8", ">f8"]
TYPES = {
    "tasks": support.TASKS,
    "padded": PADDED,
    "packed": [("a", "u1"), ("b", "<f8"), ("c", "<i2"), ("d", "<f4")],
    "out_of_order": {"names": ["late", "early"], "formats": ["<f8", "<u8"], "offsets": [8, 0]},
    "nested": [("id", "<u4"), ("inner", [("x", "<f8"), ("deeper", PADDED)]), ("y", "<f4")],
    "big_endian": support.TASKS.newbyteorder(">"),
    "strings": [("node", "S11"), ("watts", "<f8"), ("state", "S3")],
    "arrays": [("time", "<u8"), ("cores", "<f4", (8,)), ("grid", ">i2", (2, 3)),
               ("pairs", [("n", "<u2"), ("v", "<f8")], (3,))],
    "enum_and_bool": [("state", h5py.enum_dtype({f"s{i}": i for i in range(100)}, "i1")),
                      ("up", "?"), ("v", "<f8")],
    "like_1000_fields": [(f"{i}", "<f8") for i in range(1000)],
    "mixed_1000_fields": [(f"{i}", NUMBERS[i * i % 7]) for i in range(1000)],
    "S7": "S7", "half": "<f2", "complex": "<c16", "i1": "i1", ">i8": ">i8",
    **{name: name for name in NUMBERS},
}
SHAPES = [((1,), (1,)), ((1000,), (300,)), ((200, 33), (64, 10)), ((1, 500), (1, 500)),
          ((40, 9, 7), (16, 9, 4)), ((20, 5, 6, 7), (8, 5, 4, 7)),
          ((20, 2, 3, 4, 5), (20, 2, 2, 4, 5)), ((50, 2, 2, *[1] * 26, 2, 3),) * 2]
every_type = pytest.mark.parametrize("name", TYPES)


def repack(mode, *options):
    values = ",".join(map(str, (FILTER, 0, len(mode), *mode)))
    with_plugin("h5repack", *options, "-m", "1", "-f", f"UD={values}", "plain.h5", "packed.h5")


def stored_size(path):
    with h5py.File(path, "r") as file:
        return file["data"].id.get_storage_size()


@every_type
@every_mode
def test_h5py(name, mode):
    values = sample(TYPES[name])
    with h5py.File("packed.h5", "w", libver="latest") as file:
        create(file, "data", values, mode, chunks=(250,))
    assert_stored("packed.h5", "data", values, mode)
    assert stored_size("packed.h5") < values.nbytes


@every_type
def test_h5repack(name):
    values = sample(TYPES[name])
    with h5py.File("plain.h5", "w", libver="latest") as file:
        file["data"] = values
    repack(LOSSLESS, "--latest")
    assert_stored("packed.h5", "data", values)
    assert stored_size("packed.h5") < values.nbytes


@pytest.mark.parametrize("shape, chunks", SHAPES, ids=lambda shape: f"rank{len(shape)}")
@every_mode
def test_arrays_of_any_rank(shape, chunks, mode):
    values = sample("<f8", shape)
    with h5py.File("plain.h5", "w") as file:
        file.create_dataset("data", data=values, chunks=chunks)
    with h5py.File("direct.h5", "w") as file:
        create(file, "data", values, mode, chunks=chunks)
    repack(mode)
    for path in "direct.h5", "packed.h5":
        assert_stored(path, "data", values, mode)
        assert values.size == 1 or stored_size(path) < values.nbytes / 2


def test_h5py_needs_no_options():
    values = sample(support.TASKS)
    with h5py.File("packed.h5", "w") as file:
        file.create_dataset("data", data=values, compression=FILTER)
    assert_stored("packed.h5", "data", values)
    assert stored_size("packed.h5") < values.nbytes / 3


@pytest.mark.parametrize("dtype", [PADDED, support.TASKS, "<f4", "g"], ids=str)
def test_any_bytes_come_back_and_barely_grow(dtype):
    """Padding and NaN payloads too, so the comparison bypasses HDF5's conversions."""
    noise = np.frombuffer(np.random.default_rng(2).bytes(500 * np.dtype(dtype).itemsize), "u1")
    with h5py.File("packed.h5", "w") as file:
        dataset = file.create_dataset("data", (500,), dtype, chunks=(500,), compression=FILTER).id
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, noise, dataset.get_type())
    with h5py.File("packed.h5", "r") as file:
        assert_filtered(file["data"])
        dataset, back = file["data"].id, np.zeros_like(noise)
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, back, dataset.get_type())
    assert np.array_equal(back, noise)
    assert stored_size("packed.h5") <= noise.size + 32


def variable_length_table():
    """On disk each such member takes 16 bytes, which moves the members after it."""
    table = np.zeros(300, [("name", h5py.string_dtype()), ("count", "<u8"), ("watts", "<f8"),
                           ("list", h5py.vlen_dtype("<f8")), ("total", "<i8")])
    table["name"] = [b"task" * (1 + i % 5) for i in range(300)]
    for i in range(300):
        table["list"][i] = np.arange(1 + i % 4) / 3
    table["count"], table["watts"], table["total"] = np.arange(300), sample("<f8", 300), -7
    return table


@every_mode
def test_members_of_variable_length(mode):
    table = variable_length_table()
    with h5py.File("plain.h5", "w") as file:
        file["data"] = table
    with h5py.File("direct.h5", "w") as file:
        create(file, "data", table, mode)
    repack(mode)
    assert_stored("direct.h5", "data", table, mode)
    assert_stored("packed.h5", "data", table, mode)

    # This copy decodes and encodes, since the members' addresses change.
    with h5py.File("direct.h5", "r") as source, h5py.File("copy.h5", "w") as copy:
        source.copy("data", copy)
    assert_stored("copy.h5", "data", table, mode)


@every_mode
def test_bare_strings_of_variable_length(mode):
    """Before 2.0, HDF5 runs the filter on these without running set_local, so it declines."""
    names = np.array([b"node%d" % i for i in range(300)], h5py.string_dtype())
    with h5py.File("packed.h5", "w") as file:
        create(file, "data", names, mode)
    with h5py.File("packed.h5", "r") as file:
        assert_same(file["data"][()], names)
