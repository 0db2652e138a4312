"""h5prof doctor names each fault in the recorder's set-up."""

import shutil
from pathlib import Path

import pytest

import recorder_support
import support
from recorder_support import RECORDER

pytestmark = recorder_support.needs_slurms_plugin


@pytest.fixture(autouse=True)
def site():
    Path("lib").mkdir(0o755)
    Path(shutil.copy(RECORDER, "lib")).chmod(0o644)
    Path("acct_gather.conf").write_text(f"ProfileHDF5Dir={Path.cwd()}\n")


def doctor(status, *options, **changes):
    settings = recorder_support.switch_on(Path("lib").resolve()) | changes
    Path("slurm.conf").write_text("".join(f"{k}={v}\n" for k, v in settings.items() if v))
    env = support.environment(plugin=True, SLURM_CONF=Path("slurm.conf").resolve())
    return support.h5prof("doctor", *options, status=status, env=env).stdout


def the_fault(**changes):
    (line,) = [line for line in doctor(1, "--recorder", **changes).splitlines() if "FAULT" in line]
    return line


def test_the_recorder_is_examined_only_where_it_is_on():
    assert "forwards to Slurm" in doctor(0)
    assert "All is well" not in doctor(1, PluginDir="/nonexistent")
    assert "recorder," not in doctor(0, AcctGatherProfileType="acct_gather_profile/hdf5")


def test_faults_in_slurm_conf():
    slurms, ours = recorder_support.SLURM_PLUGIN.parent, Path("lib").resolve()
    assert "PluginDir is not set" in the_fault(PluginDir=None)
    assert "keep Slurm's own folder" in the_fault(PluginDir=ours)
    assert f"has {RECORDER.name}" in the_fault(PluginDir=slurms)
    assert "/typo: No such file" in the_fault(PluginDir=f"{slurms}:{ours}:/typo")
    assert "not a full path" in the_fault(PluginDir=f"{slurms}:lib")
    assert "is unset" in the_fault(AcctGatherProfileType=None)
    Path("acct_gather.conf").write_text("")
    assert "does not set ProfileHDF5Dir" in the_fault()


def test_faults_in_the_recorders_file():
    file = Path("lib", RECORDER.name)
    file.chmod(0o666)
    assert "anyone can write" in the_fault()
    file.chmod(0o600)
    assert "not readable by everyone" in the_fault()
    file.chmod(0o644)
    file.write_text("cut short")
    assert "does not load" in the_fault()


@pytest.mark.parametrize(
    "line, fault",
    [
        (f"required {RECORDER.name}", "should say 'optional'"),
        (f"optional {RECORDER}", "not the recorder in PluginDir"),
        (f"optional {RECORDER.name} sync=0", "'sync=0'"),
    ],
)
def test_faults_in_the_plugin_stack(line, fault):
    Path("plugstack.conf").write_text("# Ours:\ninclude *.stack\n")
    Path("h5prof.stack").write_text(f"optional {RECORDER.name} sync=10 # Fine.\n")
    assert "records the job's facts" in doctor(0, "--recorder")
    Path("h5prof.stack").write_text(line)
    assert fault in the_fault()


def test_a_prolog_that_runs_within_the_job_is_noted():
    Path("plugstack.conf").write_text(f"optional {RECORDER.name}\n")
    assert "cannot save" not in doctor(0, "--recorder", PrologFlags="Contain")
    assert "cannot save a requeued" in doctor(0, "--recorder", PrologFlags="Contain,RunInJob")


def test_a_release_whose_plugins_have_one_more_function():
    slurms = recorder_support.SLURM_PLUGIN
    Path("later.c").write_text("void acct_gather_profile_p_novel(void) {}\n")
    # The new plugin gets all its other functions from the real one.
    link = ["-shared", "-fPIC", f"-Wl,--no-as-needed,-rpath,{slurms.parent}", slurms]
    support.run("cc", "later.c", *link, "-o", Path("lib", slurms.name))
    folders = f"{Path('lib').resolve()}:{slurms.parent}"
    assert "needs acct_gather_profile_p_novel" in the_fault(PluginDir=folders)
