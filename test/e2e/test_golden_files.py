"""Files that the first release wrote open whole, in h5py and in the tools."""

import shutil

import h5py
import pytest

from support import SOURCE, copy_recorded, h5prof, read_tables

FILES = SOURCE / "test" / "golden" / "files"


@pytest.mark.parametrize("mode", ["lossless", "shuffled", "grid", "zfp"])
def test_each_mode_gives_its_values(mode):
    with h5py.File(FILES / "modes.h5", "r") as file:
        assert "48371" in file["stored"][mode]._filters
        assert file["stored"][mode][...].tobytes() == file["expected"][mode][...].tobytes()


@pytest.mark.parametrize("series", ["Tasks", "Network"])
def test_a_job_file_holds_what_slurm_recorded(series):
    copy_recorded("profiles", 12)
    recorded = h5prof("extract", "-j", 12, "-p", "profiles", "-s", series, "--exact").stdout
    assert recorded.count("\n") > 100
    assert h5prof("extract", FILES / "job_12.h5", "-s", series, "--exact").stdout == recorded


def test_a_job_file_can_be_extended():
    copy_recorded("profiles", 12)
    shutil.copyfile(FILES / "job_12.h5", "job_12.h5")
    assert h5prof("merge", "-j", 12, "-p", "profiles").stderr == ""
    h5prof("verify", "job_12.h5", "--against", FILES / "job_12.h5")


def test_a_lossy_job_file_keeps_its_bounds():
    copy_recorded("profiles", 10)
    h5prof("merge", "-j", 10, "-p", "profiles", "-o", "exact.h5")
    exact, lossy = read_tables("exact.h5"), read_tables(FILES / "job_10_lossy.h5")
    errors = [abs(lossy[name]["InMB"] - table["InMB"]).max()
              for name, table in exact.items() if name.endswith("Network")]
    assert 0 < max(errors) <= 0.001
    assert "0.001" in h5prof("verify", FILES / "job_10_lossy.h5", "--against", "exact.h5").stdout
