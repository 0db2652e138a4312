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
    assert "get the grid" in one_line(result)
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
