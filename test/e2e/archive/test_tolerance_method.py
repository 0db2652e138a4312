"""--method chooses between the grid and zfp, in chunks that the tools write once."""

import h5py
import numpy as np
import pytest

from merge_support import write_job
from support import h5prof, one_line

METHOD_IN_FRAME = {"grid": 1, "zfp": 2}


@pytest.mark.parametrize("method", ["grid", "zfp"])
@pytest.mark.parametrize(
    "place", [("in.h5", "out.h5"), ("--in-place", "in.h5")], ids=["copy", "in-place"]
)
def test_repack_codes_an_array_by_the_method_asked_for(method, place):
    x, y = np.meshgrid(np.linspace(0, 9, 300), np.linspace(0, 7, 200))
    field = 50 * np.sin(x) * np.cos(y + x / 3)
    with h5py.File("in.h5", "w") as file:
        file["field"] = field
    h5prof("repack", *place, "--tolerance", "/field=0.01", "--method", method)
    with h5py.File(place[1], "r") as file:
        _, chunk = file["field"].id.read_direct_chunk((0, 0))
        assert chunk[0] & 15 == METHOD_IN_FRAME[method]
        assert 0 < np.abs(file["field"][()] - field).max() <= 0.01


def test_merge_says_that_zfp_cannot_code_slurms_tables():
    write_job("in/root", 7)
    result = h5prof("merge", "-j", 7, "-p", "in", "--tolerance", "ReadMB=0.1", "--method", "zfp")
    assert "use --method grid" in one_line(result)
    assert "Tasks.ReadMB" in h5prof("verify", "job_7.h5", "--against", "in").stdout


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--method", "zfp"], "needs --tolerance"),
        (["--method", "sz", "--tolerance", "a=1"], "neither grid nor zfp"),
    ],
)
def test_a_wrong_method_is_wrong_usage(options, cause):
    assert cause in one_line(h5prof("repack", "in.h5", "out.h5", *options, status=2))


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", ">f4"])
@pytest.mark.parametrize("shape", [(64, 64), (16, 16, 16), (8, 8, 8, 8)], ids=str)
def test_zfp_works_in_the_arrays_rank_and_keeps_odd_values(dtype, shape):
    axes = np.meshgrid(*map(np.arange, shape), indexing="ij")
    smooth = (100 * np.sin(sum(axis / (23 + 7 * i) for i, axis in enumerate(axes)))).astype(dtype)
    odd, places = smooth.copy(), [100, 700, 1300, 1900, 2500, 3100]
    odd.flat[places] = np.nan, np.inf, -np.inf, 3e38, -9999, 0
    with h5py.File("in.h5", "w") as file:
        file["in_rank"], file["flat"] = smooth, smooth.ravel()
        file.create_dataset("odd", data=odd, fillvalue=-9999)
    bounds = "/in_rank=0.01,/flat=0.01,/odd=0.01"
    h5prof("repack", "in.h5", "out.h5", "--tolerance", bounds, "--method", "zfp")
    with h5py.File("out.h5", "r") as file:
        assert file["in_rank"].id.get_storage_size() < file["flat"].id.get_storage_size()
        assert (
            file["odd"].id.read_direct_chunk((0,) * len(shape))[1][0] & 15 == METHOD_IN_FRAME["zfp"]
        )
        stored = file["odd"][()]
    assert np.array_equal(stored.flat[places], odd.flat[places], equal_nan=True)
    assert np.allclose(stored, odd, rtol=0, atol=0.01, equal_nan=True)
