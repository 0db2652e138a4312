"""`h5prof record` as an ordinary user on a real Slurm, which kills a job that passes its memory."""

import json
import re
import shlex
import shutil
import sys

import pytest

import record_support
import support
from record_support import MIB, TRUE_PEAKS, node_attributes, summary
from recorder_cluster_support import (
    NEEDS_CLUSTER,
    end_of,
    h5prof_as_user,
    recording_cluster,
    submit_as_user,
)

pytestmark = NEEDS_CLUSTER

RECORD = "./h5prof record --"
WORKLOAD = f"{sys.executable} -S workloads.py"
HOLD = f"""{sys.executable} -Sc 'import time; x = b"x" * (100 << 20); time.sleep(5)'"""
LARGE = HOLD.replace("100", "600").replace("import", f"{record_support.NO_HUGE_PAGES}; import")
HOLDING_PARENT = (
    f"""{sys.executable} -Sc 'import subprocess, sys; x = b"x" * (200 << 20); """
    "subprocess.run(sys.argv[1:], check=True)'"
)
JOBS = {
    **{name: (f"{RECORD} {WORKLOAD} {name}", "--mem=8G") for name in ("spike", "forked", "three")},
    "reader": (f"truncate -s 300M large; {RECORD} {WORKLOAD} reader large", "--mem=8G"),
    "srun": (f"srun {RECORD} {HOLD}", "-N2", "--ntasks-per-node=2", "--mem=2G"),
    "mpirun": (f"mpirun --bind-to none {RECORD} {HOLD}", "-N2", "--ntasks-per-node=2", "--mem=2G"),
    "mpich": (f"mpirun.mpich {RECORD} {HOLD}", "-N2", "--ntasks-per-node=2", "--mem=2G"),
    "mapper": (f"truncate -s 300M a b; {RECORD} {WORKLOAD} mapper a b", "--mem=8G"),
    "under a parent": (f"{HOLDING_PARENT} {RECORD} {HOLD}", "--mem=8G"),
    "before": (f"{LARGE}; {RECORD} {HOLD}", "--mem=8G"),
    "before srun": (f"{LARGE}; srun {RECORD} {HOLD}", "--mem=8G"),
    "after": (f"{RECORD} true; {LARGE}", "--mem=8G"),
    "two in a step": (
        shlex.join(["srun", "sh", "-c", f"{RECORD} {LARGE}; {RECORD} sleep 1"]),
        "-N2",
        "--ntasks-per-node=1",
        "--mem=8G",
    ),
    "in turn": (f"{RECORD} {HOLD}; srun {RECORD} sleep 2; {RECORD} false; true", "--mem=2G"),
    "around srun": (f"{RECORD} srun {HOLD}", "--mem=2G"),
    "threads": (f"{RECORD} sh -c '{WORKLOAD} burn 1; sleep 5'", "-c4", "--mem=2G"),
    "beside": (f"{RECORD} {WORKLOAD} burn 2", "--profile=task", "--mem=2G"),
    "killed": (f"{RECORD} sh -c '({WORKLOAD} burn 1; touch burnt; sleep 99); true'", "--mem=2G"),
}


@pytest.fixture(scope="module")
def slurm():
    # Without UsePss, Slurm's own check counts shared pages once for each process.
    changes = {"JobAcctGatherParams": "OverMemoryKill,UsePss"}
    with recording_cluster(changes=changes, accounting=True) as cluster:
        shutil.copy(record_support.WORKLOADS, cluster.folder)
        yield cluster


@pytest.fixture(scope="module")
def jobs(slurm):
    ids = {name: submit_as_user(slurm, *job) for name, job in JOBS.items()}
    record_support.wait_until((slurm.folder / "burnt").exists)
    slurm.run("scancel", ids["killed"])
    slurm.wait_for_end(*ids.values())
    return ids


def recorded(slurm, job):
    return summary(slurm.folder / f"record_{job}.h5")


def output(slurm, job):
    return (slurm.folder / f"slurm-{job}.out").read_text()


def test_each_program_completes_again_on_our_lines(slurm, jobs):
    again = []
    for name in ("spike", "forked", "three", "reader"):
        job = recorded(slurm, jobs[name])
        assert (job["job"], job["user"], job["cluster"]) == (jobs[name], "nobody", "sandbox")
        assert job["requested_node_memory_bytes"] == 8 << 30
        assert job["peak_memory_bytes"] / MIB == pytest.approx(
            TRUE_PEAKS.get(name, 24), rel=0.1, abs=6
        )
        lines = re.findall(r"^#SBATCH (\S+)", output(slurm, jobs[name]), re.M)
        assert lines == [f"--mem={job['suggestion']['mem_bytes'] // MIB}M"]
        again.append(submit_as_user(slurm, JOBS[name][0], *lines))
    too_small = submit_as_user(slurm, JOBS["three"][0], "--mem=300M")
    assert [end_of(slurm, job) for job in again] == ["COMPLETED"] * 4
    assert end_of(slurm, too_small) != "COMPLETED"


def accounted(slurm, job):
    """What its user gets from -j, once accounting has the end of the job's script."""
    record_support.wait_until(
        lambda: (
            slurm.run("sacct", "-nPo", "State", "-j", job).stdout.split()[:2] == ["COMPLETED"] * 2
        )
    )
    return json.loads(h5prof_as_user(slurm, "summary", "--format=json", "-j", job).stdout)


def test_memory_that_is_no_part_of_the_peak_is_part_of_the_line(slurm, jobs):
    again = []
    for name in ("mapper", "under a parent", "before", "before srun"):
        [line] = re.findall(r"^#SBATCH (--mem=\S+)", output(slurm, jobs[name]), re.M)
        again.append(submit_as_user(slurm, JOBS[name][0], line))
    assert [end_of(slurm, job) for job in again] == ["COMPLETED"] * 4


def test_accounting_withdraws_the_lines_if_more_followed(slurm, jobs):
    assert "only if this profile has all of the script's work" in output(slurm, jobs["after"])
    assert not any(accounted(slurm, jobs["after"])["suggestion"].values())
    assert accounted(slurm, jobs["forked"])["suggestion"]["mem_bytes"] < 1024 * MIB


def test_two_commands_in_one_step_share_the_file(slurm, jobs):
    [path] = slurm.folder.glob(f"record_{jobs['two in a step']}.*")
    peaks = [node["Peak Memory Bytes"] > 600 * MIB for node in node_attributes(path).values()]
    assert sorted(peaks) == [False, False, True, True]
    assert (summary(path)["suggestion"]["mem_bytes"] or 8 << 30) > 600 * MIB


@pytest.mark.parametrize("launcher", ["srun", "mpirun", "mpich"])
def test_ranks_on_two_nodes_are_one_job(slurm, jobs, launcher):
    job = recorded(slurm, jobs[launcher])
    assert (job["tasks"], job["nodes"], job["complete"]) == (4, 2, True)
    assert job["peak_node_memory_bytes"] / MIB == pytest.approx(2 * 103, rel=0.1)
    assert job["memory_basis"] == "measured"
    assert re.search("#SBATCH --mem=(320|384|448)M", output(slurm, jobs[launcher]))
    assert output(slurm, jobs[launcher]).count("Peak memory") == 1
    assert not list(slurm.folder.glob(f"journal.{jobs[launcher]}_*"))


def test_a_scripts_commands_share_one_file(slurm, jobs):
    nodes = node_attributes(slurm.folder / f"record_{jobs['in turn']}.h5")
    assert len(nodes) == 3 and sum(path.startswith("/Steps/0/") for path in nodes) == 1
    job = summary("-j", jobs["in turn"], cwd=slurm.folder)
    assert job["peak_memory_bytes"] / MIB == pytest.approx(103, rel=0.1)
    assert (job["state"], job["suggestion"]["mem_bytes"]) == ("FAILED", None)


def test_work_that_srun_started_elsewhere_stops_the_advice(slurm, jobs):
    job = recorded(slurm, jobs["around srun"])
    assert (job["complete"], job["suggestion"]["mem_bytes"]) == (False, None)
    assert "ran more than was recorded" in output(slurm, jobs["around srun"])


def test_idle_cpus_get_advice(slurm, jobs):
    job = recorded(slurm, jobs["threads"])
    assert (job["cpus_held"], job["suggestion"]["cpus_per_task"]) == (4, 1)


def test_a_killed_job_keeps_its_cpu_time(slurm, jobs):
    job = recorded(slurm, jobs["killed"])
    assert (job["state"], job["cpu_basis"]) == ("CANCELLED", "measured")
    assert job["cpu_seconds_used"] == pytest.approx(1.02, rel=0.1)


def test_beside_the_sites_profile_nothing_counts_twice(slurm, jobs):
    own = slurm.folder / f"record_{jobs['beside']}.h5"
    for inputs in ([own], ["-j", jobs["beside"], "-p", slurm.profiles]):
        job = summary(*inputs, cwd=slurm.folder)
        # The site's recorder cannot tell by itself that a job completed.
        state = "COMPLETED" if inputs == [own] else None
        assert (job["cpu_basis"], job["state"]) == ("measured", state)
        assert job["cpu_seconds_used"] == pytest.approx(2.1, rel=0.1)
    assert accounted(slurm, jobs["beside"])["memory_basis"] == "measured"
    both = support.h5prof("scan", own, slurm.profiles, "--format=csv").stdout.splitlines()
    assert sum(line.startswith(f"{jobs['beside']},") for line in both) == 1
