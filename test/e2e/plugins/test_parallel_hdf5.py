"""Collective writes through the plugin, with Open MPI's parallel libhdf5."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from mpi_support import mpirun
from plugin_support import GRID, LOSSLESS, ZFP, assert_filtered, assert_same, assert_stored

# scripts/conda-forge builds these against other versions of parallel HDF5.
PROGRAMS = Path(os.environ.get("H5PROF_PARALLEL_BUILD", support.BUILD))
HOST = PROGRAMS / "test" / "parallel_host"
pytestmark = pytest.mark.skipif(not HOST.exists(), reason="parallel HDF5 is absent")


@pytest.mark.parametrize("ranks", range(1, 9))
def test_collective_writes(ranks):
    """The host checks its own collective reads; this checks what a serial reader gets."""
    mpirun(ranks, HOST, "parallel.h5", plugin=True)
    with h5py.File("parallel.h5", "r") as file:
        assert len(file) == 12
        for group in [scenario[kind] for scenario in file.values() for kind in ("table", "array")]:
            for name, mode in ("lossless", LOSSLESS), ("grid", GRID), ("zfp", ZFP):
                if "no_writer" not in group.name:  # Since 1.14, that one has no chunks.
                    assert_filtered(group[name])
                assert_same(group[name][()], group["plain"][()], mode)
        sizes = {name: data.id.get_storage_size() for name, data in file["one_chunk/array"].items()}
        assert max(sizes["grid"], sizes["zfp"]) < sizes["lossless"] < sizes["plain"]


def test_the_example():
    mpirun(3, PROGRAMS / "examples" / "parallel_write", "power.h5", plugin=True)
    watts = 200 + np.arange(3) + np.arange(3600)[:, None] % 600 / 7
    assert_stored("power.h5", "power", watts, GRID)
