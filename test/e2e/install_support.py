"""What the tests of an installation share."""

import shutil
from pathlib import Path

import pytest

import support

built_plainly = pytest.mark.skipif(support.SANITIZED, reason="a sanitized build is not installed")
HAS_MPI = (support.BUILD / "bin" / "h5prof-mpi").exists()
TABLE = "/Steps/0/Nodes/node1/Tasks/2"


def install(folder):
    """Installs under `folder`, then moves the installation, which must not mind."""
    support.run("cmake", "--install", support.BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def assert_main_job_runs(prefix, **variables):
    """Merges the installed example, and reads it with our tools and with h5dump."""
    env = support.environment(**variables)
    shutil.copytree(prefix / "share/doc/h5prof/examples/profiles", "profiles")
    original = support.read_tables("profiles/root/2_0_node1.h5")["node1/Tasks/2"]
    support.run(prefix / "bin/h5prof", "merge", "-j", 2, "-p", "profiles", env=env)
    assert support.read_tables("job_2.h5")[TABLE[1:]].tobytes() == original.tobytes()

    ours = support.run(prefix / "bin/h5prof", "extract", "job_2.h5", "-s", "Tasks", env=env).stdout
    support.run(prefix / "libexec/h5prof/sh5util", "-j", 2, "-E", "-l", "Node:TimeSeries", "-s",
                "Tasks", "-o", "tasks.csv", env=env)
    assert len(ours.splitlines()) > 1000 and Path("tasks.csv").read_text() == ours

    assert only(prefix, "lib*/**/slurm/acct_gather_profile_h5prof.so").stat().st_mode & 0o004

    plugins = only(prefix, "lib*/**/hdf5/plugin")
    dump = support.run("h5dump", "-d", TABLE, "job_2.h5",
                       env=support.environment(HDF5_PLUGIN_PATH=plugins))
    assert str(original["EpochTime"][-1]) in dump.stdout
