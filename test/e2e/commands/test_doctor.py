"""h5prof doctor names each cause, and the line that it prints really mends it."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import support
from plugin_support import PLUGIN

PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


def environment(**variables):
    return support.environment(plugin=True, **{"PATH": PATH, "SHELL": "/bin/sh"} | variables)


def doctor(status, program=support.H5PROF, **variables):
    result = support.run(program, "doctor", status=status, env=environment(**variables))
    assert result.stderr == ""
    return result.stdout


def assert_mended(report, program=support.H5PROF, **variables):
    line = report.split("start-up file:\n")[1].splitlines()[0]
    result = support.run("sh", "-c", f"{line}; {shlex.quote(str(program))} doctor",
                         env=environment(**variables))
    assert result.stdout.count("reads it") == 2 and "All is well" in result.stdout


def copy_program(folder, with_plugin):
    (folder / "bin").mkdir(parents=True)
    if with_plugin:
        (folder / "plugins").mkdir()
        shutil.copy(PLUGIN, folder / "plugins")
    return Path(shutil.copy(support.H5PROF, folder / "bin"))


def test_all_is_well_and_nothing_is_left_behind():
    report = doctor(0, TMPDIR=Path.cwd())
    assert f"{support.PLUGINS}: the plugin is there and loads" in report
    assert report.count("reads it") == 2 and not os.listdir()


def test_without_the_variable_it_shows_the_default():
    env = environment()
    del env["HDF5_PLUGIN_PATH"]
    lines = support.run(support.H5PROF, "doctor", status=None, env=env).stdout.splitlines()
    assert "HDF5_PLUGIN_PATH is not set" in lines[0] and "/plugin" in lines[1]


@pytest.mark.parametrize("content, finding", [
    (None, "the plugin is not there"),
    (b"not a library", "the plugin is there but does not load: "),
    ((support.BUILD / "lib/libh5prof.so").read_bytes(), "is not the h5prof filter"),
], ids=["absent", "damaged", "another_library"])
def test_a_folder_without_a_working_plugin(tmp_path, content, finding):
    if content:
        Path(PLUGIN.name).write_bytes(content)
    report = doctor(1, HDF5_PLUGIN_PATH=tmp_path)
    assert finding in report and report.count("cannot read it") == 2
    assert f"'{support.PLUGINS}:{tmp_path}'" in report, "other filters' folders must stay"
    assert_mended(report, HDF5_PLUGIN_PATH=tmp_path)


def test_a_missing_folder_ahead_of_the_plugin():
    path = f"/nonexistent:{support.PLUGINS}"
    report = doctor(None, HDF5_PLUGIN_PATH=path)
    assert "/nonexistent: cannot be opened" in report and "HDF5 1.10 gives up" in report
    if report.startswith("HDF5 1.10."):
        assert_mended(report, HDF5_PLUGIN_PATH=path)


def test_plugins_turned_off():
    report = doctor(1, HDF5_PLUGIN_PRELOAD="::")
    assert "turns all plugins off" in report
    assert_mended(report, HDF5_PLUGIN_PRELOAD="::")


def test_a_folder_whose_name_the_shell_would_read(tmp_path):
    program = copy_program(tmp_path / "it's $HOME `id` !1", with_plugin=True)
    assert_mended(doctor(1, program, HDF5_PLUGIN_PATH=tmp_path), program)


def test_csh_gets_its_own_line():
    report = doctor(1, HDF5_PLUGIN_PATH="/nonexistent", SHELL="/bin/tcsh")
    assert f"  setenv HDF5_PLUGIN_PATH '{support.PLUGINS}'\n" in report


def test_a_program_that_came_without_its_plugin(tmp_path):
    program = copy_program(tmp_path / "lone", with_plugin=False)
    assert "install h5prof again" in doctor(1, program, HDF5_PLUGIN_PATH=tmp_path)


def test_a_program_that_no_path_can_help(tmp_path):
    Path("h5dump").write_text("#!/bin/sh\nexit 1\n")
    Path("h5dump").chmod(0o755)
    assert "not enough for h5dump" in doctor(1, PATH=f"{tmp_path}:{PATH}")


def test_absent_programs_are_no_fault(tmp_path):
    assert doctor(0, PATH=tmp_path).count("not installed") == 2


ON = "AcctGatherProfileType=acct_gather_profile/hdf5\nJobAcctGatherType=jobacct_gather/cgroup\n"


@pytest.mark.parametrize("slurm_conf, gather_conf, sentences", [
    (None, None, ["Whether this site profiles jobs is unknown"]),
    ("ClusterName=a", None, ["does not profile jobs", "keeps no accounting"]),
    ("AcctGatherProfileType=acct_gather_profile/influxdb", None, ["does not profile jobs"]),
    ("AcctGatherProfileType=acct_gather_profile/hdf5", None, ["samples no task's CPU or memory"]),
    (ON + "AccountingStorageType=accounting_storage/slurmdbd", "ProfileHDF5Dir=/profiles",
     ["submitted with --profile=task", "every 30 s", "go to /profiles", "It keeps accounting"]),
    (ON + "JobAcctGatherFrequency=energy=60,task=15", "ProfileHDF5Default=Energy,Task",
     ["profiles every job", "every 15 s"]),
    (ON + "JobAcctGatherFrequency=0", "ProfileHDF5Default=Energy",
     ["submitted with --profile=task", "only as it ends"]),
])
def test_it_says_whether_the_site_profiles_and_how_often(slurm_conf, gather_conf, sentences):
    for name, text in ("slurm.conf", slurm_conf), ("acct_gather.conf", gather_conf):
        if text:
            Path(name).write_text(text + "\n")
    report = " ".join(doctor(0, SLURM_CONF="slurm.conf", PATH="/nonexistent").split())
    assert [sentence for sentence in sentences if sentence not in report] == []


@pytest.mark.parametrize(("key", "name"), [("ReportDir", "new"), ("MetricsFile", "new/a.prom")])
def test_it_names_a_folder_that_the_sites_scripts_would_miss(key, name):
    Path("h5prof.conf").write_text(f"{key}={Path.cwd() / name}\n")
    site = {"H5PROF_CONF": "h5prof.conf", "PATH": "/nonexistent"}
    assert f"{name}\n    This host lacks the folder" in doctor(0, **site)
    Path("new").mkdir()
    assert "lacks the folder" not in doctor(0, **site)
