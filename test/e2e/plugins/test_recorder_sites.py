"""The recorder at sites that are set up otherwise. Each test starts a Slurm of its own."""

import time
from pathlib import Path

import recorder_support
import support
from recorder_cluster_support import (
    AS_USER,
    NEEDS_CLUSTER,
    USER,
    await_journals,
    complaints,
    end_of,
    epoch_times,
    journals,
    recording_cluster,
    until,
)
from recorder_support import RECORDER, dump, dump_node_step
from slurm_support import wait_until

pytestmark = NEEDS_CLUSTER

SLURMS_ATTRIBUTES = {"Node Index", "Node Name", "Number of Tasks", "CPUs per Task", "Start Time"}


def test_a_sites_own_interval():
    with recording_cluster([], H5PROF_SYNC_SECONDS=3600) as slurm:
        hourly = slurm.submit(f"touch started; {until('seen')}", "--profile=task")
        wait_until((slurm.folder / "started").exists)
        (slow,) = await_journals(slurm, hourly, 1)
        # Each step reads the stack anew.
        (slurm.folder / "plugstack.conf").write_text(f"optional {RECORDER.name} sync=1\n")
        (quick,) = await_journals(slurm, slurm.submit(until("seen"), "--profile=task"), 1)
        wait_until(lambda: len(epoch_times(dump(quick))) >= 4)
        assert not epoch_times(dump(slow))
        (slurm.folder / "seen").touch()
        wait_until(lambda: not slurm.jobs())
        finished = dump_node_step(*slurm.files(hourly))
        assert finished["attributes"].keys() == SLURMS_ATTRIBUTES | {"Step Start Time"}
        started = time.localtime(finished["attributes"]["Step Start Time"])
        assert time.strptime(finished["attributes"]["Start Time"])[:6] == started[:6]
        assert epoch_times(finished) and not journals(slurm)


def test_the_journal_stays_if_only_closing_slurms_file_reports_a_failure():
    with recording_cluster([], LD_PRELOAD=recorder_support.LATE_QUOTA) as slurm:
        job = slurm.submit("sleep 2", "--profile=task")
        assert end_of(slurm, job) == "COMPLETED"
        assert complaints(slurm, job) == [
            "the journal stays, since Slurm could not write its own file"
        ]
        journal = dump(*journals(slurm, job))
        assert journal["end_time"] >= epoch_times(journal)[-1]


def test_what_a_release_has_changed_is_left_out_and_not_recorded_wrongly():
    with recording_cluster(LD_PRELOAD=recorder_support.CHANGED_SLURM) as slurm:
        job = slurm.submit(until("seen"), "--profile=task", "--mem=1000", "-J", "changed")
        (path,) = await_journals(slurm, job, 1)
        wait_until(lambda: dump(path)["lost_rows"] >= 2)
        assert not epoch_times(dump(path))
        (slurm.folder / "seen").touch()
        assert end_of(slurm, job) == "COMPLETED"

        finished = dump_node_step(*slurm.files(job))
        assert len(epoch_times(finished)) >= 2 and not journals(slurm)
        assert finished["attributes"]["Job Name"] == "changed"
        assert not [name for name in finished["attributes"] if "Memory" in name or "Array" in name]
        assert complaints(slurm, job) == [
            "not recording the job's memory and array: build h5prof again",
            "the journal lacks rows that Slurm stores in an unknown way",
        ]
        assert "h5prof" not in (slurm.folder / f"slurm-{job}.out").read_text()


def test_the_journal_goes_where_root_has_no_right_to_the_users_folder():
    # Without these capabilities, root is to others' files as on NFS that squashes it.
    squashed = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"]
    with recording_cluster(launcher=squashed) as slurm:
        folder = slurm.profiles / USER.pw_name
        step = slurm.run(*AS_USER, "srun", "--profile=task", "ls", folder, cwd=slurm.folder)
        assert "journal.1_0_" in step.stdout and step.stderr == ""
        assert end_of(slurm, 1) == "COMPLETED"
        assert not journals(slurm) and not complaints(slurm, 1)


REFUSING_PLUGIN = """
#include <slurm/spank.h>
SPANK_PLUGIN(refusal, 1)
int slurm_spank_init(spank_t spank, int argc, char **argv) { return -(spank_remote(spank) == 1); }
"""


def test_the_journal_ends_if_another_plugin_refuses_the_step():
    """Slurm then unloads no plugin before slurmstepd exits."""
    plugin = Path("refusal.so").resolve()
    support.run("cc", "-shared", "-fPIC", "-xc", "-", "-o", plugin, input=REFUSING_PLUGIN)
    with recording_cluster() as slurm:
        with (slurm.folder / "plugstack.conf").open("a") as stack:
            stack.write(f"required {plugin}\n")
        assert "launch failed" in slurm.run("srun", "--profile=all", "true", status=None).stderr
        wait_until(lambda: not journals(slurm))
        assert "Step Start Time" in dump_node_step(*slurm.files(1))["attributes"]
