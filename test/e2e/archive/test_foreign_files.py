"""Files that other programs wrote are found in a folder, and one that we cannot read says why."""

import re
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from support import h5prof, one_line

# A gzip dataset that h5py wrote on HDF5 2.2.0, with libver="latest".
LATER = support.SOURCE / "test/data/hdf5_2_latest.h5"


def commands(path):
    return ["verify", path], ["repack", path, "out.h5"], ["repack", "--in-place", path]


def test_a_file_in_a_later_format_than_the_builds():
    shutil.copyfile(LATER, "later.h5")
    cache = (support.BUILD / "CMakeCache.txt").read_text()
    version = re.search(r"FIND_PACKAGE_MESSAGE_DETAILS_HDF5:.*\[v([\d.]+)", cache)[1]
    if not version.startswith("1."):
        h5prof("verify", "later.h5")
        return
    for command in commands("later.h5"):
        result = h5prof(*command, status=1)
        assert f": it needs a newer HDF5 than this build's, which is {version}" in one_line(result)
        assert "unreadable" not in result.stdout
    assert Path("later.h5").read_bytes() == LATER.read_bytes()


def test_a_wrong_version_in_a_header_without_a_checksum_may_be_damage():
    with h5py.File("old.h5", "w", libver=("earliest", "v110")) as file:
        file["data"] = np.arange(10)
        offset = file["data"].id.get_offset()
    layout = b"\3\1" + offset.to_bytes(8, "little")
    Path("old.h5").write_bytes(Path("old.h5").read_bytes().replace(layout, b"\77" + layout[1:]))
    assert "it is damaged, or needs a newer HDF5" in one_line(h5prof("verify", "old.h5", status=1))


@pytest.mark.parametrize("folder", [".", "absent"])
def test_a_missing_filter_is_named(folder):
    support.run(
        sys.executable,
        "-c",
        """
import numpy, tables
with tables.open_file("blosc.h5", "w") as file:
    file.create_carray("/", "data", obj=numpy.arange(10000), filters=tables.Filters(5, "blosc"))""",
    )
    for command in commands("blosc.h5"):
        result = h5prof(*command, status=1, env=support.environment(HDF5_PLUGIN_PATH=folder))
        assert "needs HDF5 filter 32001 (blosc)" in one_line(result)


def test_a_folder_gives_the_usual_endings_but_not_the_formats_that_share_them():
    names = ["a.nc", "b.nc4", "c.he5", "d.hdf", "e.mat", "f.H5", "g.nxs", "h.h5ad"]
    Path("folder").mkdir()
    for name in [*names, "other.dat"]:
        with h5py.File(
            Path("folder", name), "w", userblock_size=512 * name.endswith(".mat")
        ) as file:
            file["data"] = np.arange(10_000)
    Path("folder/classic.nc").write_bytes(b"CDF\1" + bytes(28))
    assert "Repacked 8 of 8" in h5prof("repack", "--in-place", "folder").stdout
    assert "8 sound, 0 faulty" in h5prof("verify", "folder").stdout
