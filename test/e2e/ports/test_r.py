"""R's two packages for HDF5 read through the plugin, as HDF5_PLUGIN_PATH.md says."""

from guide_support import first_samples, run_guide


def test_hdf5r_and_rhdf5():
    expected = ["[1]", *map(str, first_samples()["RSS"])]
    assert [line.split() for line in run_guide("r").splitlines()] == [expected, expected]
