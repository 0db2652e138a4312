"""Every way to merge, against jobs running on a real Slurm whose writers cannot be seen."""

import os
import shutil
import signal
import time
from pathlib import Path

import h5py
import pytest

import slurm_support
import support
from analysis_support import MIB, scan_one
from merge_support import input_nodes, job_nodes, listing, missing_nodes, refuse_leases
from mpi_support import mpirun
from support import h5prof

MPI = support.BUILD / "bin" / "h5prof-mpi"
WAYS = ["merge", "all", "sh5util", *["mpi"] * bool(MPI.exists() and shutil.which("mpirun"))]
NODE_STEPS = [("0", "node1"), ("0", "node2"), ("batch", "node1")]
TWO_NODES = ["-N2", "-n2", "--nodelist=node1,node2"]

pytestmark = pytest.mark.skipif(support.SANITIZED, reason="test_merge_running.py covers the code")


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    with slurm_support.cluster(folder, HDF5_USE_FILE_LOCKING="FALSE") as cluster:
        yield cluster


def merge(way, slurm, job, status=0):
    """Merges and removes, into WAY/root/job_JOB.h5. Only --all takes the other jobs too."""
    folder = Path(way, "root")
    folder.mkdir(parents=True, exist_ok=True)
    common = ["-p", slurm.profiles, "--remove"]
    as_if_remote = {"preexec_fn": refuse_leases}
    if way == "all":
        return h5prof(
            "merge", "--all", "--output-dir", way, "--min-age", 0, *common, **as_if_remote
        )
    if way == "sh5util":
        return support.sh5util("-j", job, "-p", slurm.profiles, cwd=folder, **as_if_remote)
    if way == "mpi":
        return mpirun(
            3, MPI, "merge", "-j", job, *common, cwd=folder, status=status, **as_if_remote
        )
    return h5prof("merge", "-j", job, *common, cwd=folder, status=status, **as_if_remote)


def test_running_steps_are_kept_and_filled_in_later(slurm):
    # With tasks alone a running step's file is valid and empty. With a node's series it is a stub.
    script = "srun sh -c 'touch up.$SLURM_JOB_ID.$SLURM_PROCID; until test -e go; do sleep 1; done'"
    jobs = {
        (way, profile): slurm.submit(script, f"--profile={profile}", *TWO_NODES)
        for way in WAYS
        for profile in ("task", "all", "network")
    }
    slurm_support.wait_until(lambda: len(list(slurm.folder.glob("up.*"))) == 2 * len(jobs))
    time.sleep(2)
    for path in slurm.profiles.glob("*/*"):
        os.utime(path, (time.time() - 86400,) * 2)  # As after a day without a flush.

    for (way, profile), job in jobs.items():
        result = merge(way, slurm, job, status=0 if profile == "task" else 1)
        assert way != "all" or result.stderr == ""
        assert len(slurm.files(job)) == 3
        if profile == "task":
            lines = "".join(f"{step} unfinished {node}\n" for step, node in NODE_STEPS)
            assert missing_nodes(f"{way}/root/job_{job}.h5") == lines

    (slurm.folder / "go").touch()
    slurm.wait_for_end(*jobs.values())
    expected = {job: input_nodes(slurm.files(job)) for job in jobs.values()}
    for (way, profile), job in sorted(jobs.items(), key=lambda item: item[0][0] == "all"):
        merge(way, slurm, job)
        output = f"{way}/root/job_{job}.h5"
        assert job_nodes(output) == expected[job] and missing_nodes(output) is None
        with h5py.File(output) as file:
            table = "Network" if profile == "network" else "Tasks/1"
            assert len(file[f"Steps/0/Nodes/node2/{table}"]) >= 2
    assert listing(slurm.profiles / "root") == []
    assert not list(Path().rglob("*.bak*")) and not list(Path().rglob(".h5prof*"))


def test_a_step_that_ended_before_its_first_sample(slurm):
    options = ["--profile=task", "--acctg-freq=task=3", *TWO_NODES]
    waited, told = (slurm.submit("sleep 4; srun true", *options) for _ in range(2))
    slurm.wait_for_end(waited, told)

    result = h5prof("merge", "-j", told, "-p", slurm.profiles, "--remove", "--ended")
    assert result.stderr == "" and slurm.files(told) == []

    merge("merge", slurm, waited)
    assert [path.name for path in slurm.files(waited)] == [
        f"{waited}_0_node1.h5",
        f"{waited}_0_node2.h5",
    ]
    output = f"merge/root/job_{waited}.h5"
    for path in [output, *slurm.files(waited)]:
        os.utime(path, (os.stat(path).st_mtime - 600,) * 2)
    assert merge("merge", slurm, waited).stderr == ""
    assert slurm.files(waited) == [] and missing_nodes(output) is None
    assert list(job_nodes(output)) == NODE_STEPS


def test_a_requeued_job_is_judged_by_its_latest_run(slurm):
    hold = "srun /usr/bin/python3 -c 'import time; x = b\"x\" * ({} << 20); time.sleep({})'"
    first = f"{hold.format(300, 2)}; {hold.format(300, 2)}; touch requeue; sleep 99"
    script = f'if test -z "$SLURM_RESTART_COUNT"; then {first}; else {hold.format(60, 6)}; fi'
    job = slurm.submit(script, "--profile=task", "--requeue", "-n1", "--nodelist=node1")
    slurm_support.wait_until((slurm.folder / "requeue").exists)
    slurm.requeue(job)
    slurm.restart(job)
    slurm.wait_for_end(job)

    expected = input_nodes(slurm.files(job))
    merge("merge", slurm, job)
    assert job_nodes(f"merge/root/job_{job}.h5") == expected and ("1", "node1") in expected
    record = scan_one("merge")
    assert 60 * MIB < record["peak_memory_bytes"] < 120 * MIB
    assert "requeued" in [note["name"] for note in record["notes"]]


def test_a_node_whose_daemon_is_killed_is_named(slurm):
    script = "srun sh -c 'echo $PPID >stepd.$SLURM_PROCID; sleep 5'"
    job = slurm.submit(script, "--profile=task", *TWO_NODES)
    stepd = slurm.folder / "stepd.1"
    slurm_support.wait_until(lambda: stepd.exists() and stepd.read_text())
    os.kill(int(stepd.read_text()), signal.SIGKILL)
    time.sleep(7)
    slurm.run("scancel", job, status=None)
    slurm.wait_for_end(job)

    h5prof("merge", "-j", job, "-p", slurm.profiles, "--remove", "--ended")
    record = scan_one(f"job_{job}.h5")
    (text,) = [note["text"] for note in record["notes"] if note["name"] == "missing"]
    assert text.startswith("Step 0 on node2: ") and "died" in text and not record["complete"]


def test_a_sites_epilog_can_call_ours(tmp_path):
    (tmp_path / "site.conf").write_text(f"ArchiveDir={tmp_path}/archive\n")
    epilog = tmp_path / "epilog"
    epilog.write_text(
        "#!/bin/sh\n"
        f"export H5PROF_CONF={tmp_path}/site.conf PATH={support.H5PROF.parent}:/usr/bin:/bin\n"
        f"{support.SOURCE}/packaging/site/h5prof-slurm-epilog\n"
    )
    epilog.chmod(0o755)
    with slurm_support.cluster(tmp_path / "slurm", changes={"Epilog": epilog}) as cluster:
        small = cluster.submit("srun true; srun sleep 3", "--profile=task")
        large = cluster.submit("srun sleep 2", "--profile=task", *TWO_NODES)
        cluster.wait_for_end(small, large)
        assert cluster.files(small) == [] and len(cluster.files(large)) == 3
    output = tmp_path / f"archive/root/job_{small}.h5"
    assert [step for step, _ in job_nodes(output)] == ["0", "1", "batch"]
    assert missing_nodes(output) is None and listing(output.parent) == [output.name]
