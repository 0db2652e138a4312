"""A repacked file still serves the program that wrote it, and verify sees when it would not."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from merge_support import filters_of
from support import h5prof, one_line, run

netcdf = pytest.importorskip("netCDF4")
pandas = pytest.importorskip("pandas")
tables = pytest.importorskip("tables")

each_codec = pytest.mark.parametrize("codec", ["prof", "gzip"])
ROWS = 20000


def repack(*options):
    assert h5prof("repack", "in.h5", "out.h5", *options).stderr == ""
    h5prof("verify", "out.h5", "--against", "in.h5")


def complaint():
    return one_line(h5prof("verify", "out.h5", "--against", "in.h5", status=1))


def frame():
    numbers = np.arange(ROWS)
    return pandas.DataFrame(
        {"watts": numbers * 37 % 1000 / 4, "load": numbers / 8, "node": numbers.astype(str)},
        pandas.date_range("2024-01-01", periods=ROWS, freq="s"),
    ).assign(kind=pandas.Categorical(["a", "b"] * (ROWS // 2)), busy=numbers % 3 == 0)


@each_codec
def test_pandas_reads_queries_and_appends(codec):
    rows = frame()
    rows.to_hdf("in.h5", key="table", format="table", data_columns=["watts"])
    rows.drop(columns="kind").to_hdf("in.h5", key="fixed")
    repack("--codec", codec)
    assert os.path.getsize("out.h5") * 1.5 < os.path.getsize("in.h5")
    with pandas.HDFStore("out.h5") as store:
        assert store["table"].equals(rows)
        assert store["fixed"].equals(rows.drop(columns="kind"))
        store.append("table", rows)
        wanted = rows[rows.watts > 240]
        assert store.select("table", "watts > 240").equals(pandas.concat([wanted, wanted]))


@each_codec
@pytest.mark.parametrize("kind", ["ultralight", "light", "medium", "full"])
def test_every_kind_of_pytables_index(codec, kind):
    values = np.random.default_rng(1).permutation(3000)
    with tables.open_file("in.h5", "w") as file:
        table = file.create_table("/", "t", np.rec.fromarrays([values], names="x"))
        # Small blocks give a short table the many slices of a long one.
        table.cols.x.create_index(kind=kind, _blocksizes=(1024, 512, 128, 16))
    repack("--codec", codec)
    with tables.open_file("out.h5", "a") as file:
        table = file.root.t
        assert table.will_query_use_indexing("x < 9")
        table.append([(value,) for value in range(-300, 0)])
        table.flush()
        assert sorted(table.read_where("(x > -5) & (x < 900)")["x"]) == list(range(-4, 900))


@each_codec
def test_every_class_of_pytables(codec):
    grid = np.arange(6000.0).reshape(60, 100)
    with tables.open_file("in.h5", "w") as file:
        file.create_array("/", "array", grid).attrs.pickled = {"a": [1, None]}
        file.create_array("/", "flags", grid > 9)
        file.create_carray("/", "carray", obj=grid * 1j, chunkshape=(7, 200))
        file.create_earray("/", "earray", tables.Int16Atom(dflt=-1), (3, 0), chunkshape=(3, 5))
        file.create_earray("/", "times", tables.Time64Atom(), (0,)).append([1.5, 2.25])
        file.create_vlarray("/", "objects", tables.ObjectAtom()).append({"b": 2})
        file.create_vlarray("/", "ragged", tables.Int32Atom(), filters=tables.Filters(1)).append(
            [1]
        )
        colours = tables.EnumCol(tables.Enum(["red", "blue"]), "red", "uint8")
        table = file.create_table("/", "table", {"c": colours, "sub": {"t": tables.Time32Col()}})
        table.append([(1, (77,))])
        file.create_soft_link("/", "link", "/array")
    repack("--codec", codec)
    with tables.open_file("in.h5") as original, tables.open_file("out.h5", "a") as copy:
        for old in original.walk_nodes("/", "Leaf"):
            new = copy.get_node(old._v_pathname)
            assert type(new) is type(old)
            assert old.chunkshape in (None, new.chunkshape)
            np.testing.assert_array_equal(new.read(), old.read())
        assert copy.root.link().attrs.pickled == {"a": [1, None]}
        copy.root.earray.append(np.ones((3, 7)))
        copy.root.ragged.append([2, 3])
        assert copy.root.earray[:].sum() == 21
        assert copy.root.ragged[1].tolist() == [2, 3]


def test_an_indexed_column_takes_no_loss():
    frame().to_hdf("in.h5", key="t", format="table", data_columns=["watts", "load"], index=False)
    with pandas.HDFStore("in.h5") as store:
        store.create_table_index("t", columns=["watts"])
    refusal = h5prof("repack", "in.h5", "out.h5", "--tolerance", "watts=1", status=1)
    assert "'watts' must stay exact" in one_line(refusal)
    assert not Path("out.h5").exists()
    repack("--tolerance", "load=1")
    assert (pandas.read_hdf("out.h5", "t").load - frame().load).abs().max() <= 1


def write_netcdf(form="NETCDF4"):
    with netcdf.Dataset("in.h5", "w", format=form) as file:
        for name, size in {"time": None, "node": 3, "letter": 2}.items():
            file.createDimension(name, size)
        file.createVariable("time", "f8", ("time",))[:] = np.arange(50)
        power = file.createVariable("power", "f4", ("time", "node"), fill_value=-9999)
        power[:40] = np.arange(120).reshape(40, 3)
        power.units = "W"
        file.createVariable("code", "S1", ("node", "letter"))[:] = [["a", "b"]] * 3
        file.createVariable("scalar", "i4").assignValue(7)
        if form == "NETCDF4_CLASSIC":
            return
        file.createVariable("label", str, ("node",))[:] = np.array(["a", "", "été"], object)
        file.createVariable("note", str, ("time",))[49] = "last"
        group = file.createGroup("inner")
        group.createDimension("event", None)
        group.createVariable("both", "i2", ("time", "event"))[:, :2] = np.ones((50, 2))
        ragged = group.createVariable("ragged", file.createVLType("i4", "list"), ("node",))
        ragged[1] = np.arange(4, dtype="i4")
        state = file.createEnumType("u1", "state", {"off": 0, "on": 1})
        group.createVariable("on", state, ("node",), fill_value=0)[:] = np.uint8([1, 0, 1])


@pytest.mark.skipif(not shutil.which("nccopy"), reason="netCDF's programs are absent")
@each_codec
@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF4_CLASSIC"])
def test_netcdf_reads_copies_and_appends(codec, form):
    def dump(path):
        return run("ncdump", "-n", "x", path, env=support.environment(plugin=True)).stdout

    write_netcdf(form)
    repack("--codec", codec)
    run("nccopy", "out.h5", "again.h5", env=support.environment(plugin=True))
    assert dump("out.h5") == dump("again.h5") == dump("in.h5")
    with netcdf.Dataset("out.h5", "a") as file:
        assert file.data_model == form
        file["power"][60] = [1, 2, 3]
        file.createVariable("added", "i4", ("time",))[0] = 1
    with netcdf.Dataset("out.h5") as file:
        assert len(file.dimensions["time"]) == 61
        assert file["power"][39:].count() == 6


def store_anew(name, **options):
    """Makes out.h5 a copy of in.h5 in which one dataset has the same values, stored otherwise."""
    shutil.copyfile("in.h5", "out.h5")
    with h5py.File("out.h5", "r+") as file:
        old = file.pop(name)
        options = {"maxshape": old.maxshape} | options
        new = file.create_dataset(name, data=old[()], dtype=old.id.get_type().dtype, **options)
        for key in old.attrs:
            attribute = old.attrs.get_id(key)
            kind = attribute.get_type()
            copy = h5py.h5a.create(new.id, key.encode(), kind, attribute.get_space())
            if attribute.shape is not None:
                values = np.zeros(attribute.shape, attribute.dtype)
                attribute.read(values, mtype=kind)
                copy.write(values, mtype=kind)


def test_verify_sees_an_index_in_other_chunks():
    frame().to_hdf("in.h5", key="t", format="table")
    store_anew("t/_i_table/index/sorted", chunks=(4, 4))
    assert "/t/_i_table/index/sorted: has other chunks" in complaint()


@pytest.mark.parametrize(
    "name, options, cause",
    [
        ("label", {"compression": "gzip"}, "has a filter, which netCDF refuses"),
        ("time", {"maxshape": (3,), "fillvalue": -1}, "has another maximum shape"),
        ("time", {"fillvalue": 0}, "has another fill value"),
    ],
)
def test_verify_sees_what_netcdf_would_miss(name, options, cause):
    with h5py.File("in.h5", "w") as file:
        file["label"] = ["a", "b"]
        file.create_dataset("time", data=np.arange(3), maxshape=(None,), fillvalue=-1)
        for dataset in file.values():
            dataset.attrs["_Netcdf4Dimid"] = 0
    store_anew(name, **options)
    assert f"/{name}: {cause}" in complaint()
    # Repacking such a copy takes the filter off again.
    h5prof("repack", "out.h5", "mended.h5")
    with h5py.File("mended.h5") as file:
        assert filters_of(file["label"]) == []


@pytest.mark.parametrize(
    "shape, most",
    [
        ((10,), (10**11,)),
        ((10, 10), (10**6, 10**6)),
        ((3000, 2), (None, 10**11)),
        ((10**6, 10**6), (10**6, 10**6)),
    ],
)
def test_room_to_grow_takes_no_room(shape, most):
    corner = tuple(side - 1 for side in shape)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", shape, "f8", maxshape=most, chunks=(10,) * len(shape))[corner] = 5
    repack()
    assert os.path.getsize("out.h5") < 8000
    with h5py.File("out.h5", "r+") as file:
        assert file["x"].maxshape == most
        assert file["x"][corner] == 5
        file["x"].resize([side or 4000 for side in most])
        file["x"][(-1,) * len(shape)] = 6
    assert os.path.getsize("out.h5") < 16000


def test_unwritten_strings_take_no_room():
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("words", (50000,), h5py.string_dtype(), chunks=(100,))[777] = "one"
    repack()
    assert os.path.getsize("out.h5") <= os.path.getsize("in.h5")


def write_views(path, source="data", start=0, offset=0, fill=-1):
    with h5py.File(path, "w") as file:
        file["data"] = np.arange(8)
        layout = h5py.VirtualLayout((6,), "i8")
        layout[:4] = h5py.VirtualSource(".", source, (8,))[start : start + 4]
        file.create_virtual_dataset("view", layout, fillvalue=fill)
        file.create_dataset("raw", (4,), "i4", external=[("raw.bin", offset, 16)])


def test_a_virtual_dataset_follows_its_source_into_the_copy():
    write_views("in.h5", start=2)
    repack()
    os.remove("in.h5")
    with h5py.File("out.h5") as file:
        assert file["view"][()].tolist() == [2, 3, 4, 5, -1, -1]


@pytest.mark.parametrize("change", [{"source": "other"}, {"start": 1}, {"offset": 4}, {"fill": 0}])
def test_verify_sees_values_taken_from_elsewhere(change):
    write_views("in.h5")
    write_views("out.h5", **change)
    assert ("fill value" if "fill" in change else "from other files") in complaint()


@pytest.mark.parametrize("size", [0, 512])
def test_verify_sees_a_lost_matlab_header(size):
    h5py.File("in.h5", "w", userblock_size=512).close()
    h5py.File("out.h5", "w", userblock_size=size).close()
    h5prof("verify", "out.h5", "--against", "in.h5")
    with open("in.h5", "r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")
    assert "its user block differs" in complaint()
    repack()
