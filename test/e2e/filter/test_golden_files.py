"""Files that a release wrote open whole, in h5py and in the tools."""

import json
import shutil

import h5py
import pytest

from recorder_support import copy_golden
from support import SOURCE, copy_recorded, h5prof, read_tables

FILES = SOURCE / "test" / "golden" / "files"


@pytest.mark.parametrize("name, mode", [
    *(("modes.h5", mode) for mode in ("lossless", "shuffled", "grid", "zfp")),
    *(("modes_1.1.0.h5", mode) for mode in ("log", "fast", "gaps")),
    *(("modes_1.2.0.h5", mode) for mode in ("log", "fast", "noise", "bounded"))])
def test_each_mode_gives_its_values(name, mode):
    with h5py.File(FILES / name, "r") as file:
        assert "48371" in file["stored"][mode]._filters
        assert file["stored"][mode][...].tobytes() == file["expected"][mode][...].tobytes()


@pytest.mark.parametrize("series", ["Tasks", "Network"])
def test_a_job_file_holds_what_slurm_recorded(series):
    copy_recorded("profiles", 12)
    recorded = h5prof("extract", "-j", 12, "-p", "profiles", "-s", series, "--exact").stdout
    assert recorded.count("\n") > 100
    assert h5prof("extract", FILES / "job_12.h5", "-s", series, "--exact").stdout == recorded


def test_a_job_that_was_cut_short_keeps_its_samples_and_its_facts():
    copy_golden(1, "gone")
    journals, merged = ["-j", 1, "-p", "profiles"], FILES / "job_cut_short.h5"
    recorded = h5prof("extract", *journals, "-s", "Tasks", "--exact").stdout
    assert recorded.count("node2") > 10
    assert h5prof("extract", merged, "-s", "Tasks", "--exact").stdout == recorded
    summary = h5prof("summary", merged).stdout
    assert "node2: the profile was cut short" in summary and "account physics" in summary


def test_a_recorded_command_keeps_its_samples_its_peak_and_its_programs():
    path = FILES / "record_1.2.0.h5"
    rows = h5prof("extract", path, "-s", "Tasks", "--exact").stdout
    assert rows == path.with_suffix(".csv").read_text()
    job = json.loads(h5prof("summary", path, "--format", "json").stdout)
    assert (job["memory_basis"], job["cpu_basis"]) == ("measured", "measured")
    assert {"gzip", "sort", "seq"} <= {program["name"] for program in job["programs"]}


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
