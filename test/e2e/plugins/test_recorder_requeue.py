"""The recorder saves a requeued job's earlier run from the job's prolog, on a real Slurm."""

import fcntl
import shutil
from pathlib import Path

import pytest

from merge_support import input_nodes, job_nodes, listing
from recorder_cluster_support import (
    NEEDS_CLUSTER,
    USER,
    end_of,
    journals,
    log_lines,
    recording_cluster,
    submit_as_user,
    until,
)
from recorder_support import dump_node_step
from slurm_support import wait_until
from support import h5prof

pytestmark = NEEDS_CLUSTER

# Slurm holds a requeued job until its credential has expired. If a test hurried it with `restart`,
# Slurm 22.05 might skip the prolog.
SHORT_HOLD = {"AuthInfo": "socket={folder}/munge/socket,cred_expire=15"}


def run_once_and_hold(slurm, *options):
    """Gives a job whose first run has ended, and which runs to its end once it is released."""
    waits = f'[ "$SLURM_RESTART_COUNT" = 1 ] || {{ touch ran; {until("never")}; }}'
    job = submit_as_user(slurm, f"srun sleep 3; {waits}", "--profile=task", "--requeue", *options)
    wait_until((slurm.folder / "ran").exists)
    slurm.run("scontrol", "requeuehold", job)
    wait_until(lambda: slurm.run("squeue", "-h", "-j", job, "-o", "%t").stdout == "PD\n")
    wait_until(lambda: not journals(slurm))
    return job


def run_again(slurm, job):
    slurm.run("scontrol", "release", job)
    assert end_of(slurm, job) == "COMPLETED"


def logged(slurm):
    return [line.split("h5prof: ")[1] for line in log_lines(slurm) if "h5prof: " in line]


@pytest.fixture(scope="module", params=[{}, {"PrologFlags": "Alloc"}], ids=["default", "alloc"])
def requeued(request, tmp_path_factory):
    """A folder with the user's profile folder as it was after the "first" run and after "both"."""
    copies = tmp_path_factory.mktemp("requeued")
    with recording_cluster(changes=SHORT_HOLD | request.param) as slurm:
        folder = slurm.profiles / USER.pw_name
        # As if a job in its eighth run had submitted this one.
        inherited = "--export=ALL,SLURM_RESTART_COUNT=7"
        job = run_once_and_hold(slurm, "-w", "node[1-2]", "-n2", inherited)
        shutil.copytree(folder, copies / "first")
        others = ["10_0_node1", "1_0_node10", "1_0_x_node1", "1_0_node3", "earlier.1.1_0_node2"]
        others.append(being_written := "1_9_node1")
        for name in others:
            (folder / f"{name}.h5").write_text(name * 100)
        with (folder / f"{being_written}.h5").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            run_again(slurm, job)
        for name in others:
            assert (folder / f"{name}.h5").read_text() == name * 100
            (folder / f"{name}.h5").unlink()
        assert job == 1 and logged(slurm) == []
        shutil.copytree(folder, copies / "both")
    return copies


def test_each_node_renames_its_files_of_the_first_run_and_no_others(requeued):
    numbers = {"1_batch_node1.h5": 1, "1_0_node1.h5": 1, "1_0_node2.h5": 2}
    saved = {name: f"earlier.{number}.{name}" for name, number in numbers.items()}
    assert listing(requeued / "both") == sorted([*saved, *saved.values()])
    for name, new_name in saved.items():
        first, second = requeued / "first" / name, requeued / "both" / name
        assert (requeued / "both" / new_name).read_bytes() == first.read_bytes()
        before, after = (dump_node_step(path)["attributes"] for path in (first, second))
        assert before["Step Start Time"] < after["Step Start Time"]
        assert "Restart Count" not in before
        assert after.get("Restart Count") == (1 if "batch" in name else None)


def test_a_merge_keeps_the_first_run_as_a_backup(requeued):
    folder = Path(shutil.copytree(requeued / "both", "profiles/root"))
    first_run = input_nodes(sorted((requeued / "first").iterdir()))
    second_run = input_nodes(sorted(folder.glob("1_*")))
    h5prof("merge", "-j", 1, "-p", "profiles", "--remove")
    assert job_nodes("job_1.h5") == second_run and job_nodes("job_1.bak1.h5") == first_run
    assert listing(folder) == []


def test_the_prolog_has_only_the_users_rights_and_its_failure_drains_no_node():
    with recording_cluster(changes=SHORT_HOLD) as slurm:
        job = run_once_and_hold(slurm)
        folder = slurm.profiles / USER.pw_name
        folder.chmod(0o500)
        run_again(slurm, job)
        assert not list(folder.glob("earlier.*"))
        assert "cannot save the job's earlier run: Permission denied" in logged(slurm)
        assert slurm.run("sinfo", "-h", "-t", "drain", "-o", "%N").stdout.strip() == ""
