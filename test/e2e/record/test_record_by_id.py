"""Which profile `-j` takes, where `h5prof record` has left one in the current folder."""

import os
import time
from pathlib import Path

import pytest

import support
from record_support import summary

JOB = 14


def record(**variables):
    env = support.environment(SLURM_JOB_ID=JOB, **variables)
    support.h5prof("record", "--quiet", "true", env=env)


@pytest.fixture
def basis(tmp_path):
    """Gives the basis of what -j finds, at a site that has Slurm's own profile of the job."""
    site = tmp_path / "site"
    site.mkdir()
    for path in support.copy_recorded(site, JOB).glob("*/*.h5"):
        os.utime(path)
    env = support.environment(SLURM_CONF=support.slurm_conf(tmp_path, site))
    return lambda: summary("-j", JOB, env=env)["memory_basis"]


def test_it_comes_before_the_sites_unless_the_id_has_come_round(basis):
    record()
    assert basis() == "measured"
    os.utime(f"record_{JOB}.h5", (time.time() - 30 * 86400,) * 2)
    assert basis() == "sampled"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_strangers_file_does_not_hide_the_sites(basis):
    record()
    os.chown(f"record_{JOB}.h5", 65534, 65534)
    assert basis() == "sampled"


@pytest.mark.parametrize("change", [{"SLURM_RESTART_COUNT": 1}, {"SLURM_CLUSTER_NAME": "other"}])
def test_it_is_the_latest_of_several_files(change):
    record(SLURM_CLUSTER_NAME="first")
    time.sleep(5)  # Runs that began closer together can pass for one.
    record(SLURM_JOB_NAME="latest", **{"SLURM_CLUSTER_NAME": "first"} | change)
    assert Path(f"record_{JOB}.2.h5").exists()
    assert summary("-j", JOB)["name"] == "latest"
