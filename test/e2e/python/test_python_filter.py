"""`import h5prof` is all that h5py, netCDF4, xarray and PyTables need to use the filter."""

import h5py
import numpy as np
import pytest

import support
from python_support import h5prof, python

RAMP = np.arange(20_000) / 8
EITHER_ORDER = pytest.mark.parametrize("order", ["h5prof, {}", "{}, h5prof"])


def assert_compressed(path, name, expected):
    with h5py.File(path) as file:
        dataset = file[name]
        assert np.array_equal(dataset[...], expected)
        assert dataset.id.get_create_plist().get_filter(0)[0] == 48371
        chunks = [dataset.id.get_chunk_info(i) for i in range(dataset.id.get_num_chunks())]
        assert [chunk.filter_mask for chunk in chunks] == [0] * len(chunks)
        assert dataset.id.get_storage_size() < expected.nbytes / 20


@EITHER_ORDER
def test_h5py_writes_appends_and_reads(order):
    start = f"import numpy as np, {order.format('h5py')}"
    python(
        start,
        """
        with h5py.File("f.h5", "w") as file:
            file.create_dataset("t", data=np.arange(10_000) / 8, chunks=(5000,), maxshape=(None,),
                                **h5prof.Filter())
        """,
    )
    # Whole chunks, so that nothing is read and no plugin would be looked for.
    python(
        start,
        """
        with h5py.File("f.h5", "r+") as file:
            file["t"].resize((20_000,))
            file["t"][10_000:] = np.arange(10_000, 20_000) / 8
        """,
    )
    assert_compressed("f.h5", "t", RAMP)
    assert float(python(start, "print(h5py.File('f.h5')['t'][...].sum())")) == RAMP.sum()


@EITHER_ORDER
def test_netcdf4_writes_appends_and_reads(order):
    pytest.importorskip("netCDF4")
    start = f"import numpy as np, {order.format('netCDF4')}"
    python(
        start,
        """
        with netCDF4.Dataset("f.nc", "w") as file:
            file.createDimension("time", None)
            power = file.createVariable("power", "f8", ("time",), chunksizes=(5000,))
            h5prof.Filter().apply(power)
            power[:] = np.arange(10_000) / 8
        """,
    )
    python(
        start,
        """
        with netCDF4.Dataset("f.nc", "a") as file:
            file["power"][10_000:] = np.arange(10_000, 20_000) / 8
        """,
    )
    assert_compressed("f.nc", "power", RAMP)
    assert float(python(start, "print(netCDF4.Dataset('f.nc')['power'][:].sum())")) == RAMP.sum()


def test_a_netcdf_variable_that_holds_values_is_refused():
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset("f.nc", "w") as file:
        file.createDimension("time", 4)
        power = file.createVariable("power", "f8", ("time",))
        power[:] = 1
        with pytest.raises(h5prof.Error, match="cannot compress power: NetCDF"):
            h5prof.Filter().apply(power)


@EITHER_ORDER
def test_pytables_appends_and_reads(order):
    pytest.importorskip("tables")
    rows = support.make_table(support.ENERGY, 20_000, Power=250)
    np.save("rows.npy", rows)
    with h5py.File("f.h5", "w") as file:
        file.create_dataset(
            "t", data=rows[:10_000], chunks=(5000,), maxshape=(None,), **h5prof.Filter()
        )
    printed = python(
        f"import numpy as np, {order.format('tables')}",
        """
        with tables.open_file("f.h5", "a") as file:
            file.root.t.append(np.load("rows.npy")[10_000:])
        with tables.open_file("f.h5") as file:
            print(file.root.t.col("Power").sum())
        """,
    )
    assert int(printed) == 250 * 20_000
    assert_compressed("f.h5", "t", rows)


def test_xarray_reads():
    pytest.importorskip("xarray")
    with h5py.File("f.nc", "w") as file:
        file.create_dataset("power", data=RAMP, **h5prof.Filter())
    code = "import h5prof, xarray; print(float(xarray.open_dataset('f.nc').power.sum()))"
    assert float(python(code)) == RAMP.sum()


def test_xarray_writes():
    pytest.importorskip("h5netcdf")
    python("""
        import h5prof, numpy as np, xarray
        data = xarray.Dataset({"power": ("time", np.arange(20_000) / 8)})
        data.to_netcdf("f.nc", engine="h5netcdf", encoding={"power": dict(h5prof.Filter())})
    """)
    assert_compressed("f.nc", "power", RAMP)


def test_create_dataset_like_needs_the_filter_again():
    with h5py.File("f.h5", "w") as file:
        old = file.create_dataset("old", data=RAMP, **h5prof.Filter())
        file.create_dataset_like("new", old, **h5prof.Filter())[:] = RAMP
        try:
            filters = file.create_dataset_like("bare", old).id.get_create_plist().get_nfilters()
        except ValueError:
            filters = 0
    assert filters == 0
    assert_compressed("f.h5", "new", RAMP)


def test_the_import_loads_no_other_package_and_sets_no_variable():
    python("""
        import os, sys
        before = dict(os.environ)
        import h5prof
        assert dict(os.environ) == before
        assert not {"h5py", "netCDF4", "tables", "pandas", "pyarrow"} & set(sys.modules)
    """)


def test_a_module_that_only_shares_a_hosts_name_is_still_imported(tmp_path):
    (tmp_path / "tables.py").write_text("answer = 42\n")
    strict = "import warnings; warnings.simplefilter('error')"
    assert python(strict, "import h5prof, tables; print(tables.answer)") == "42\n"


@pytest.mark.parametrize(
    "options, values",
    [
        ({}, (0,)),
        ({"level": "fast"}, (0, 1)),
        ({"tolerance": 0.01}, (1, 1, 2)),
        ({"tolerance": 0.05, "method": "zfp"}, (2, 5, 2)),
        ({"tolerance": 2 / 3}, (1, 666_666_666, 9)),
    ],
)
def test_settings(options, values):
    assert dict(h5prof.Filter(**options)) == {"compression": 48371, "compression_opts": values}
    noisy = np.random.default_rng(1).normal(size=5000)
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("t", data=noisy, **h5prof.Filter(**options))
    error = np.abs(support.read_tables("f.h5")["t"] - noisy).max()
    assert error <= options.get("tolerance", 0) and (error > 0) == ("tolerance" in options)


@pytest.mark.parametrize(
    "options",
    [
        *({"tolerance": tolerance} for tolerance in (0, -1, 5e9, np.nan, np.inf)),
        {"level": "best"},
        {"level": "fast", "tolerance": 1},
        {"method": "zfp"},
        {"method": "sz", "tolerance": 1},
    ],
)
def test_wrong_settings(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        h5prof.Filter(**options)


def test_the_plugin_path_serves_other_programs():
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("t", data=RAMP, **h5prof.Filter())
    variables = support.environment(plugin=True, HDF5_PLUGIN_PATH=h5prof.PLUGIN_PATH)
    assert "0, 0.125, 0.25" in support.run("h5dump", "f.h5", env=variables).stdout


def test_the_command_is_the_packages_version():
    code = "import sys, h5prof._command as c; sys.argv[1:] = ['--version']; c.main()"
    assert python(code) == f"h5prof {h5prof.__version__}\n"
