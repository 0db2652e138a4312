"""Collective writes through the plugin, with Open MPI's parallel libhdf5."""

import h5py
import numpy as np
import pytest

import support
from plugin_support import GRID, LOSSLESS, ZFP, assert_filtered, assert_same, assert_stored

HOST = support.BUILD / "test" / "parallel_host"
pytestmark = pytest.mark.skipif(not HOST.exists(), reason="parallel HDF5 is absent")


def mpirun(ranks, *command):
    """On this machine's loopback and shared memory alone, however few its cores."""
    settings = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo", "plm": "isolated",
                "rmaps_base_oversubscribe": 1, "mpi_yield_when_idle": 1,
                "hwloc_base_binding_policy": "none"}
    env = support.environment(plugin=True, OMPI_ALLOW_RUN_AS_ROOT=1,
                              OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1,
                              **{f"OMPI_MCA_{name}": value for name, value in settings.items()})
    support.run("mpirun", "--timeout", 500, "-n", ranks, *command, env=env, timeout=600)


@pytest.mark.parametrize("ranks", range(1, 9))
def test_collective_writes(ranks):
    """The host checks its own collective reads; this checks what a serial reader gets."""
    mpirun(ranks, HOST, "parallel.h5")
    with h5py.File("parallel.h5", "r") as file:
        assert len(file) == 12
        for group in [scenario[kind] for scenario in file.values() for kind in ("table", "array")]:
            for name, mode in ("lossless", LOSSLESS), ("grid", GRID), ("zfp", ZFP):
                assert_filtered(group[name])
                assert_same(group[name][()], group["plain"][()], mode)
        sizes = {name: data.id.get_storage_size() for name, data in file["one_chunk/array"].items()}
        assert max(sizes["grid"], sizes["zfp"]) < sizes["lossless"] < sizes["plain"]


def test_the_example():
    mpirun(3, support.BUILD / "examples" / "parallel_write", "power.h5")
    watts = 200 + np.arange(3) + np.arange(3600)[:, None] % 600 / 7
    assert_stored("power.h5", "power", watts, GRID)
