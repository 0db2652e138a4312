"""Accounting against one real Slurm, with its own sacct.

All jobs run side by side, and mostly sleep, so a busy machine changes no verdict.
"""

import json
import shutil
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import h5py
import pytest

import slurm_support
import support
from analysis_support import GIB, MIB
from history_support import essence
from month_support import data_of

LAST_ID = 18
SETTINGS = {
    "SelectTypeParameters": "CR_CPU_Memory",
    "DefMemPerCPU": 200,
    "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1",
    "MaxJobId": LAST_ID + 1,
    "MaxJobCount": LAST_ID - 1,
    "MaxArraySize": 10,
    "MinJobAge": 2,
}
# Holds so many MiB, and computes for half a second within eight.
PROGRAM = """import sys, time
data = b"x" * (int(sys.argv[1]) << 20)
for _ in range(16):
    until = time.process_time() + 0.03
    while time.process_time() < until: pass
    time.sleep(0.5)
"""
WORK = f"{sys.executable} -S work.py"
SCRIPTS = {
    "serial": (["--nodes=4", "--ntasks=4", "--cpus-per-task=2", "--mem=8G"], f"{WORK} 150"),
    "wide": (["--nodes=2", "--ntasks=4", "--cpus-per-task=4", "--mem-per-cpu=500M"],
             f"srun {WORK} 60"),
    "array": (["--array=0-2", "--cpus-per-task=4", "--mem=4G"],
              f"{WORK} $((SLURM_ARRAY_TASK_ID == 1 ? 250 : 30))"),
}  # fmt: skip
COLUMNS = (
    "JobID,JobIDRaw,JobName,User,Account,Partition,State,Start,End,Elapsed,Timelimit,NNodes,NCPUS,"
    "ReqCPUS,ReqMem,AllocTRES,TotalCPU,MaxRSS,TRESUsageInTot"
)


def submit_script(slurm, name, lines):
    script = slurm.folder / "script.sh"
    script.write_text("\n".join(["#!/bin/sh", *lines, SCRIPTS[name][1], ""]))
    command = ["sbatch", "--parsable", "--profile=task", f"--job-name={name}|1", script]
    return int(slurm.run(*command, cwd=slurm.folder).stdout)


def states(slurm, *jobs):
    selection = ["-j", ",".join(map(str, jobs))]
    return slurm.run("sacct", "-nPD", "-o", "State", *selection).stdout.splitlines()


def wait_for_records(slurm, *jobs):
    slurm_support.wait_until(lambda: not slurm.jobs())
    slurm_support.wait_until(lambda: not {"RUNNING", "PENDING"} & set(states(slurm, *jobs)))


def h5prof(slurm, command, *arguments):
    return slurm.run(support.H5PROF, command, "-p", slurm.profiles, "--sacct", *arguments)


def summary(slurm, job, *options):
    return json.loads(h5prof(slurm, "summary", "-j", job, "--format", "json", *options).stdout)


def reuse_id(slurm, job):
    """Ids come round once Slurm has forgotten a job, and has used up the others."""
    # An array's element takes its id as it starts, and must not get a used one.
    slurm_support.wait_until(lambda: not slurm.run("squeue", "-h", "-tPENDING").stdout)
    # Slurm skips an id until its script has gone, which is later than its record.
    slurm_support.wait_until(lambda: not list(slurm.folder.glob(f"state/hash.*/job.{job}")))
    slurm_support.wait_until(
        lambda: slurm.run("scontrol", "show", "job", job, status=None).returncode
    )
    while (taken := slurm.submit("sleep 2", "--hold", "--profile=task", "-Jnew", "-c3")) != job:
        assert taken > LAST_ID // 2, "Slurm passed over the id"
        slurm.run("scancel", taken)
    slurm.run("scontrol", "release", job)


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accounting")
    with slurm_support.cluster(folder, accounting=True, changes=SETTINGS) as slurm:
        (folder / "work.py").write_text(PROGRAM)
        jobs = {"old": slurm.submit("sleep 2", "--profile=task", "-Jold")}
        for name, (options, _) in SCRIPTS.items():
            lines = [f"#SBATCH {option}" for option in [*options, "--time=2:00:00"]]
            jobs[name] = submit_script(slurm, name, lines)
        both = ["--profile=task", "-c2", ":", "--profile=task", "-n2", "--mem=300M"]
        jobs["het"] = slurm.submit("srun --het-group=0,1 sleep 3", *both)
        jobs["instant"] = slurm.submit("for step in 1 2 3 4; do srun --profile=task true; done")
        again = '[ "$SLURM_RESTART_COUNT" ] && exec sleep 3; sleep 2; touch began; sleep 100'
        jobs["requeued"] = slurm.submit(again, "--profile=task", "--requeue")
        slurm_support.wait_until((slurm.folder / "began").exists)
        slurm.requeue(jobs["requeued"])
        slurm.restart(jobs["requeued"])
        wait_for_records(slurm, *jobs.values())
        (folder / "earlier").mkdir()
        for path in slurm.files(jobs["old"]):
            shutil.move(path, folder / "earlier")
        reuse_id(slurm, jobs["old"])
        wait_for_records(slurm, jobs["old"])
        # The old job's record satisfies that wait before slurmdbd has heard of the new one.
        listing = ["sacct", "-nPXD", "-o", "JobName,State", "-j", jobs["old"]]
        slurm_support.wait_until(lambda: "new|COMPLETED" in slurm.run(*listing).stdout)
        everything = ",".join(map(str, jobs.values()))
        text = folder / "sacct.txt"
        text.write_text(slurm.run("sacct", "-PD", "-o", COLUMNS, "-j", everything).stdout)
        yield SimpleNamespace(slurm=slurm, text=text, **jobs)


def test_a_serial_program_on_four_nodes_has_slurms_own_efficiency(ran):
    job = summary(ran.slurm, ran.serial, "--threshold", "min-duration=1,min-cpu-time=1")
    text = ran.slurm.run("sacct", "-nP", "-j", ran.serial, "-o", "TotalCPU,CPUTimeRAW").stdout
    used, held = text.split()[0].split("|")
    assert job["cpu_seconds_used"] == pytest.approx(float(used.split(":")[1]), abs=0.001)
    assert job["cpu_seconds_held"] == int(held)
    assert (job["name"], job["state"], job["partition"]) == ("serial|1", "COMPLETED", "all")
    assert (job["nodes"], job["nodes_held"], job["cpus_held"], job["gpus_held"]) == (1, 4, 8, 0)
    assert (job["requested_node_memory_bytes"], job["time_limit_seconds"]) == (8 * GIB, 7200)
    assert {"unused-nodes", "unused-memory", "low-cpu"} <= {flag["name"] for flag in job["flags"]}


def test_memory_by_the_cpu_is_that_of_the_fullest_node(ran):
    """The batch step's node has the most CPUs, and the script's own memory besides."""
    (path,) = ran.slurm.profiles.glob(f"root/{ran.wide}_batch_*.h5")
    with h5py.File(path) as file:
        ((cpus,),) = (node.attrs["CPUs per Task"] for node in file.values())
    assert cpus > 8
    assert summary(ran.slurm, ran.wide)["requested_node_memory_bytes"] == int(cpus) * 500 * MIB


def test_an_array_gets_one_summary_and_its_elements_their_own(ran):
    array = summary(ran.slurm, ran.array)
    assert [element["array_task"] for element in array["elements"]] == [0, 1, 2]
    assert summary(ran.slurm, f"{ran.array}_1") == array["elements"][1]
    assert f"Peak memory of {ran.array}_1" in h5prof(ran.slurm, "summary", "-j", ran.array).stdout


def test_a_heterogeneous_component_is_found_by_its_name(ran):
    job = summary(ran.slurm, f"{ran.het}+1")
    assert (job["job"], job["requested_node_memory_bytes"]) == (ran.het + 1, 300 * MIB)


def test_a_requeued_job_is_joined_with_its_latest_run(ran):
    assert "REQUEUED" in states(ran.slurm, ran.requeued)
    assert summary(ran.slurm, ran.requeued)["state"] == "COMPLETED"


def test_summary_and_report_ask_this_clusters_accounting_unbidden(ran):
    for command in ["summary"], ["report", "-o", "-"]:
        shown = ran.slurm.run(support.H5PROF, *command, "-j", ran.serial).stdout
        assert "serial|1" in shown and "COMPLETED" in shown


def test_two_jobs_with_one_id_each_get_their_own_facts(ran):
    old = summary(ran.slurm, ran.old, "-p", ran.slurm.folder / "earlier")
    new = summary(ran.slurm, ran.old)
    assert [(job["name"], job["cpus_held"]) for job in (old, new)] == [("old", 1), ("new", 3)]


def test_saved_text_and_a_merged_file_say_what_sacct_does(ran):
    def scan(*arguments):
        result = ran.slurm.run(support.H5PROF, "scan", "--format", "json", *arguments)
        return [essence(job) for job in json.loads(result.stdout)]

    asked = scan(ran.slurm.profiles, "--sacct")
    assert len(asked) >= 9
    assert all(job["state"] == "COMPLETED" for job in asked)
    assert scan(ran.slurm.profiles, "--sacct-file", ran.text) == asked
    h5prof(ran.slurm, "merge", "--all", "--min-age", "0", "--output-dir", "archive")
    assert scan("archive") == asked


def test_the_page_counts_the_same_jobs_with_and_without_their_profiles(ran):
    def total(folder):
        since = time.strftime("--since=%Y-%m-%d", time.localtime(time.time() - 86400))
        page = ran.slurm.run(support.H5PROF, "scan", folder, "--sacct", "--format=html", since)
        data = data_of(page.stdout)
        assert data["unlisted"] is None and "the cluster" not in data["title"]
        return data["total"]

    Path("empty").mkdir()
    listed, profiled = total("empty"), total(ran.slurm.profiles)
    jobs = ran.slurm.run("sacct", "-naXD", "-S", "now-1days", "-o", "JobID").stdout.split()
    assert listed["jobs"] == listed["kinds"]["withoutProfile"]["jobs"] == len(jobs)
    assert profiled["jobs"] == len(jobs)
    assert profiled["kinds"]["withoutProfile"]["jobs"] <= len(jobs) - 9


def test_accounting_shows_that_a_step_without_samples_is_over(ran):
    shutil.copytree(ran.slurm.profiles, "copy")
    merge = [support.H5PROF, "merge", "-j", ran.instant, "-p", "copy", "--remove"]
    assert "kept for a later merge" in ran.slurm.run(*merge).stderr
    assert ran.slurm.run(*merge, "--sacct").stderr == ""
    assert list(Path("copy").glob(f"root/{ran.instant}_*")) == []
