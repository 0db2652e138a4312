"""Each kind of job runs on a real Slurm, and then again with the lines that `summary` printed.

Slurm kills a job that passes its memory here, and mpirun refuses to start more ranks than the job
has tasks, so a harmful line fails. The programs mostly sleep, so a busy machine changes no verdict.
"""

import json
import shlex
import sys
from types import SimpleNamespace

import pytest

import mpi_support
import slurm_support
import support
from analysis_support import GIB, MIB

HOST = "NodeHostname=localhost NodeAddr=127.0.0.1 RealMemory=256000"
SETTINGS = {
    "SelectTypeParameters": "CR_Core_Memory",
    "DefMemPerCPU": 200,
    "JobAcctGatherParams": "OverMemoryKill",
    "JobAcctGatherFrequency": "task=30",
    "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1",
    "NodeName": f"node[1-2] {HOST} Port=[17001-17002] CPUs=128\n"
    f"NodeName=node3 {HOST} Port=17003 CPUs=24\n"
    f"NodeName=node4 {HOST} Port=17004 CPUs=32 CoresPerSocket=8 ThreadsPerCore=4",
}
# Holds HELD MiB for ten seconds in each of FORKS processes, and SPIKE MiB more for two of them.
PROGRAM = """import os, sys, time
held, spike, forks = map(int, sys.argv[1:])
data = b"x" * (held << 20)
for _ in range(forks - 1):
    if os.fork() == 0:
        break
for turn in range(10):
    if turn in (3, 5):
        more = b"y" * ((spike if turn == 3 else 0) << 20)
    time.sleep(1)
os.write(1, b"done\\n")
try:
    while os.wait(): pass
except ChildProcessError: pass
"""
PYTHON = f"{sys.executable} -S"
MPIRUN = "mpirun --bind-to none -n 4"


def kind(script, done, *options, directives=(), excluded="node[3-4]"):
    """`done` counts the processes that must finish. `options` go on sbatch's command line."""
    return SimpleNamespace(script=script, done=done, options=options, directives=directives,
                           excluded=excluded)  # fmt: skip


def work(held=20, spike=0, forks=1):
    return f"{PYTHON} work.py {held} {spike} {forks}"


KINDS = {
    "spike": kind(f"{work(spike=400)}; {work()}; {work()}", 3, "--mem=2G", "--acctg-freq=task=6"),
    "shared-pages": kind(work(100, forks=8), 8, "--cpus-per-task=8", "--mem=4G"),
    "short-processes": kind(
        f"for turn in $(seq 20); do {PYTHON} -c 'print(\"done\")'; sleep 0.5; done",
        20,
        "--cpus-per-task=4",
    ),
    "mpirun": kind(f"{MPIRUN} {work()}", 4, directives=["--nodes=1", "--ntasks=4", "--mem=2G"]),
    "mpirun-on-two-nodes": kind(
        f"{MPIRUN} {work()}", 4, directives=["--nodes=2", "--ntasks=4", "--mem=2G"]
    ),
    "over-limit": kind(work(spike=300), 1, "--mem=200M"),
    "by-the-cpu": kind(work(300), 1, "--cpus-per-task=4", "--mem-per-cpu=200M"),
    "by-the-cpu-in-the-script": kind(
        work(300), 1, directives=["--cpus-per-task=4", "--mem-per-cpu=200M"]
    ),
    "uneven": kind(
        f"srun {work(100)}",
        4,
        directives=["--nodes=2", "--ntasks=4", "--cpus-per-task=4", "--mem-per-cpu=80M"],
    ),
    "srun-sets-cpus": kind(f"srun -c4 {work()}", 2, "--ntasks=2", "--cpus-per-task=4"),
    "serial": kind(work(), 1, directives=["--nodes=2", "--ntasks=2", "--cpus-per-task=2"]),
    "array": kind(work(), 2, "--array=0-1", "--cpus-per-task=4"),
    "exclusive": kind(work(), 1, "--exclusive", "--cpus-per-task=4", excluded="node[1-2,4]"),
    "four-threads": kind(
        f"srun {work()}", 4, "--ntasks=4", "--ntasks-per-core=1", excluded="node[1-3]"
    ),
    "unprofiled": kind(work(300), 1, "--profile=none", "--mem=1G"),
    "suspended": kind(f"{work()}; {work()}", 2, "--cpus-per-task=4"),
}


def name_of(option):
    return option.split("=")[0].removesuffix("-per-cpu")


def submit(slurm, name, run, advised=()):
    """The advised options take the place of those that set the same things."""
    job = KINDS[name]
    replaced = {name_of(option) for option in advised}
    directives, options = (
        [option for option in given if name_of(option) not in replaced]
        for given in ([*job.directives, "--time=2:00:00"], job.options)
    )
    script = slurm.folder / f"{name}.sh"
    lines = [f"#SBATCH {option}" for option in [*directives, *advised]]
    script.write_text("\n".join(["#!/bin/sh", *lines, job.script, ""]))
    # Slurm checks the memory when it takes a sample, so the second run is checked every second.
    options += ["--acctg-freq=task=1"] * (run == "second" or "--acctg-freq" not in str(options))
    command = ["sbatch", "--parsable", "--profile=task", f"--exclude={job.excluded}", *options]
    command += [f"--output={name}.{run}.%a.out", f"--error={name}.{run}.err", script]
    return int(slurm.run(*command, cwd=slurm.folder).stdout)


def summary(slurm, job, *options):
    command = [support.H5PROF, "summary", "-j", job, "-p", slurm.profiles, "--sacct", *options]
    return slurm.run(*command).stdout


def advised_options(text):
    lines = [line for line in text.splitlines() if line.startswith("#SBATCH")]
    return [option for line in lines for option in shlex.split(line[7:], comments=True)]


def wait_for_records(slurm):
    slurm_support.wait_until(lambda: not slurm.jobs(), seconds=300)
    slurm_support.wait_until(
        lambda: not {"RUNNING", "PENDING"} & set(slurm.run("sacct", "-nPo", "State").stdout.split())
    )


def suspend(slurm, job):
    slurm_support.wait_until(lambda: "done" in output_of(slurm, "suspended", "first"))
    slurm.run("scontrol", "suspend", job)
    slurm.run("sleep", 8)
    slurm.run("scontrol", "resume", job)


def output_of(slurm, name, run):
    return "".join(path.read_text() for path in slurm.folder.glob(f"{name}.{run}.*.out"))


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("advice")
    mpi = {name: value for name, value in mpi_support.mpi_environment().items() if "MPI" in name}
    with slurm_support.cluster(folder, accounting=True, changes=SETTINGS, **mpi) as slurm:
        # Open MPI 5 crashes in a network that has no interface but lo, as the cluster's own has.
        slurm.run("ip", "link", "add", "mpi0", "type", "veth", "peer", "name", "mpi1")
        slurm.run("ip", "address", "add", "127.1.0.1/24", "dev", "mpi0")
        slurm.run("ip", "link", "set", "mpi0", "up")
        (folder / "work.py").write_text(PROGRAM)
        first = {name: submit(slurm, name, "first") for name in KINDS}
        suspend(slurm, first["suspended"])
        wait_for_records(slurm)
        lines = {name: advised_options(summary(slurm, job)) for name, job in first.items()}
        second = {name: submit(slurm, name, "second", lines[name]) for name in KINDS}
        wait_for_records(slurm)
        last = json.loads(slurm.run(support.H5PROF, "summary", "--format=json").stdout)
        assert last["job"] in second.values(), "a bare summary shows a job that ended last"
        yield {
            name: SimpleNamespace(
                lines=lines[name],
                before=json.loads(summary(slurm, first[name], "--format=json")),
                after=json.loads(summary(slurm, second[name], "--format=json")),
                output=output_of(slurm, name, "second"),
            )
            for name in KINDS
        }


@pytest.mark.parametrize("name", KINDS)
def test_a_job_that_follows_the_advice_completes_and_does_the_same_work(ran, name):
    job = ran[name]
    assert (job.before["state"] == "COMPLETED") == (name != "over-limit")
    assert job.lines
    assert (job.after["state"], job.output) == ("COMPLETED", "done\n" * KINDS[name].done)
    assert job.after["cpus_held"] <= job.before["cpus_held"]
    assert job.after["time_limit_seconds"] < 7200 or name == "over-limit"


@pytest.mark.parametrize(
    ("name", "cpus"),
    [("shared-pages", 1), ("by-the-cpu", 1), ("by-the-cpu-in-the-script", 1), ("uneven", 4),
     ("serial", 2), ("array", 1), ("suspended", 1), ("mpirun", 4), ("mpirun-on-two-nodes", 4)],
)  # fmt: skip
def test_the_lines_ask_for_the_cpus_that_they_mean(ran, name, cpus):
    assert ran[name].after["cpus_held"] == cpus


def test_samples_lower_no_memory(ran):
    assert ran["spike"].before["memory_basis"] == "sampled"
    assert ran["spike"].after["requested_node_memory_bytes"] == 2 * GIB
    assert ran["spike"].after["peak_node_memory_bytes"] > 100 * MIB


def test_a_job_without_a_profile_is_summarized_from_accounting(ran):
    job = ran["unprofiled"].before
    assert (job["profiled"], job["cpu_basis"]) == (False, "measured")
    assert job["peak_node_memory_bytes"] > 300 * MIB


def test_a_job_that_slurm_killed_gets_more_memory(ran):
    assert "probably ran out of memory" in ran["over-limit"].before["flags"][0]["evidence"]


@pytest.mark.parametrize(("name", "line"), [("by-the-cpu", "800M"), ("uneven", "320M")])
def test_memory_keeps_its_form(ran, name, line):
    assert f"--mem-per-cpu={line}" in ran[name].lines


@pytest.mark.parametrize(("name", "given"), [("exclusive", 24), ("four-threads", 16)])
def test_cpus_that_slurm_added_are_explained(ran, name, given):
    job = ran[name]
    assert (job.before["cpus_requested"], job.before["cpus_held"]) == (4, given)
    assert "added-cpus" in [note["name"] for note in job.before["notes"]]
    assert [name_of(option) for option in job.lines] == ["--time"]


def test_a_suspension_is_in_no_figure(ran):
    job = ran["suspended"].before
    assert job["suspended_seconds"] >= 8
    assert job["duration_seconds"] * 4 <= job["cpu_seconds_held"]
