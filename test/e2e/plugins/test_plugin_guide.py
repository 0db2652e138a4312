"""HDF5_PLUGIN_PATH.md works as written. test/e2e/ports/ runs its R."""

import shutil

import h5py
import numpy as np
import pytest

import support
from guide_support import first_samples, run_guide


@pytest.mark.skipif(not shutil.which("nccopy"), reason="netCDF's tools are absent")
def test_its_commands_show_values():
    xarray, _, _ = map(pytest.importorskip, ("xarray", "h5netcdf", "netCDF4"))
    days = np.datetime64("2024-03-01") + np.arange(50).astype("timedelta64[D]")
    temperature = ("day", "place"), np.arange(5000).reshape(50, 100) / 4
    places = {"day": days, "place": [f"p{index}" for index in range(100)]}
    given = xarray.Dataset({"temperature": temperature, "height": 2.0}, places)
    packing = {"zlib": True, "dtype": "i2", "scale_factor": 0.25, "_FillValue": -1}
    given.to_netcdf("in.nc", encoding={"temperature": packing})

    output = run_guide("sh", "python")
    first = first_samples()
    assert str(first["EpochTime"][2]) in output and str(first["RSS"]) in output

    filters = {"out.nc": "48371", "again.nc": "48371", "for_kerchunk.nc": "gzip"}
    for name, wanted in filters.items():
        with h5py.File(name) as file:
            assert wanted in file["temperature"]._filters and file["temperature"].dtype == "i2"
        assert xarray.load_dataset(name, engine="h5netcdf").equals(given)
    support.h5prof("verify", "plain.h5", "--against", "build/job_2.h5")
    support.run("h5dump", "plain.h5")


def test_a_program_without_the_plugin_shows_what_it_lacks():
    support.h5prof("repack", support.SOURCE / "examples/profiles/root/2_0_node2.h5", "out.h5")
    assert "h5prof (plugin needed)" in support.run("h5dump", "-pH", "out.h5").stdout
