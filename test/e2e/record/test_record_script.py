"""The advice of `h5prof record` in a job script, which may do more than the recorded commands.

The scripts get the variables that Slurm sets. test_record_slurm.py reruns jobs on a real cluster.
"""

import os
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import accounting_support
import support
from analysis_support import task, tasks, write_job
from record_support import MIB, NO_HUGE_PAGES, in_shell, node_attributes, summary, workload

JOB = os.getpid()
RECORD = f"{support.H5PROF} record --"
FIRST_MADE_UP_STEP = "1000000000"
CONDITION = "only if this profile has all of the script's work"


def hold(megabytes, then="pass"):
    program = f"{NO_HUGE_PAGES}; x = b'x' * ({megabytes} << 20); {then}"
    return in_shell([sys.executable, "-Sc", program])


SMALL, LARGE = hold(20), hold(400)
# It waits, without starting further processes, until the script has ended.
BACKGROUND = hold(400, "open('ready', 'w'); open('gate').read()")
AWAIT_READY = "until [ -e ready ]; do sleep 0.2; done"


def run_script(script, **variables):
    """Gives what it printed on standard error, as one line."""
    os.mkfifo("gate")
    env = support.environment(
        SLURM_JOB_ID=JOB,
        SLURMD_NODENAME="node1",
        SLURM_JOB_NODELIST="node1",
        SLURM_MEM_PER_NODE=8192,
        **variables,
    )
    return " ".join(support.run("sh", "-c", f"{script}; true", env=env).stderr.split())


def advised(*arguments, folder="."):
    """In MiB, or None."""
    memory = summary(f"{folder}/record_{JOB}.h5", *arguments)["suggestion"]["mem_bytes"]
    return memory and memory / MIB


def test_one_word_gives_a_line_that_states_its_condition():
    shown = run_script(f"mkdir out; {SMALL}; {RECORD} {LARGE}")
    assert 500 <= advised() < 1024
    assert CONDITION in shown and "This profile has 1 recorded command." in shown


@support.unsanitized
def test_recorded_commands_explain_the_memory_that_they_touched():
    many = f"sh -c 'for i in 1 2 3 4 5 6 7 8 9 10 11 12; do \"$@\"; done' - {SMALL}"
    shown = run_script(f"{RECORD} {many}; {RECORD} {many}; {RECORD} {SMALL}")
    assert advised() < 400 and "This profile has 3 recorded commands." in shown


def test_a_set_up_of_many_small_programs_leaves_a_line():
    run_script(f"for i in 1 2 3 4 5 6 7 8; do {SMALL}; done; {RECORD} {SMALL}")
    assert advised() < 1500


@pytest.mark.parametrize(
    ("script", "folder"),
    [
        (f"{LARGE}; {RECORD} {SMALL}", "."),
        (f"{LARGE}; exec {RECORD} {SMALL}", "."),
        (f"{RECORD} {SMALL}; {LARGE}; {RECORD} {SMALL}", "."),
        (f"{RECORD} {LARGE}; mkdir sub; cd sub; {RECORD} {SMALL}", "sub"),
    ],
    ids=["before", "before exec", "between", "in another file"],
)
def test_the_line_covers_what_the_script_held_earlier(script, folder):
    run_script(script)
    assert 500 <= advised(folder=folder) < 1500


@pytest.mark.parametrize(
    "script",
    [f"{hold(1300)}; {RECORD} {SMALL}", f"{RECORD} sh -c 'cat gate &'; : >gate"],
    ids=["more than a set-up", "left running"],
)
def test_work_outside_the_profile_stops_the_advice(script):
    assert "ran more than was recorded" in run_script(script)
    assert advised() is None


def test_a_wait_for_the_prolog_is_no_work():
    run_script(f"{RECORD} {SMALL}", SLURM_JOB_START_TIME=int(time.time()) - 300)
    assert advised() < 400


@pytest.mark.parametrize("start", ["", "exec"])
def test_the_scripts_start_is_known(start):
    before = time.time()
    run_script(f"date +%s >began; sleep 2; {start} {RECORD} true")
    [node] = node_attributes(f"record_{JOB}.h5").values()
    assert before - 2 < node["Script Start Time"] <= int(Path("began").read_text())


@pytest.mark.parametrize(
    ("prolog", "before", "after", "max_rss", "lowered"),
    [
        (0, 0, 0, "500M", {"mem_bytes", "time_seconds", "cpus_per_task"}),
        (900, 0, 0, "500M", {"mem_bytes", "time_seconds", "cpus_per_task"}),
        (0, 120, 120, "500M", {"mem_bytes", "time_seconds"}),
        (0, 600, 0, "500M", set()),
        (0, 0, 600, "500M", set()),
        (0, 0, 0, "900M", set()),
    ],
)
def test_what_an_hours_command_may_leave_unrecorded(prolog, before, after, max_rss, lowered):
    job = write_job({FIRST_MADE_UP_STEP: {"n1": tasks(task(1))}}, cpus={FIRST_MADE_UP_STEP: 4})
    with h5py.File(job, "r+") as file:
        for name, value in {
            "Command Name": b"solver",
            "Peak Memory Bytes": 500 * MIB,
            "CPU Microseconds": 3600_000_000,
            "End State": b"COMPLETED",
            "Script Start Time": support.EPOCH - before,
        }.items():
            file[f"Steps/{FIRST_MADE_UP_STEP}/Nodes/n1"].attrs[name] = np.array([value])
    accounting = accounting_support.sacct(
        accounting_support.run(start=-prolog - before, seconds=prolog + before + 3600 + after),
        accounting_support.step("batch", MaxRSS=max_rss),
    )
    lines = accounting_support.summary(job, accounting)["suggestion"]
    assert {name for name, value in lines.items() if value} == lowered
    if not after and max_rss == "500M":  # The rest needs no accounting.
        assert bool(summary(job)["suggestion"]["mem_bytes"]) == bool(lowered)


def test_a_process_beside_the_command_counts():
    run_script(f"{BACKGROUND} & {AWAIT_READY}; {RECORD} {hold(300)}; : >gate")
    assert 700 < advised() < 1500


def test_a_file_that_the_job_left_in_shared_memory_counts():
    left = Path(f"/dev/shm/h5prof-test-{JOB}")
    try:
        run_script(f"head -c 300M /dev/zero >{left}; {RECORD} {SMALL}")
    finally:
        left.unlink(missing_ok=True)
    assert 320 < advised() < 1024


@support.unsanitized
@pytest.mark.parametrize(("files", "mapped"), [("aa", 300), ("ab", 600)])
def test_mapped_files_stay_in_memory_and_count_once(files, mapped):
    run_script(f"truncate -s 300M a b; {RECORD} {in_shell(workload('mapper', *files))}")
    [node] = node_attributes(f"record_{JOB}.h5").values()
    assert node["Peak Memory Bytes"] < 30 * MIB
    assert mapped < node["Needed Memory Bytes"] / MIB < min(advised(), mapped + 250)


def test_a_record_within_another_adds_nothing():
    inner = f"{support.H5PROF} record -o inner.h5 -- {in_shell(workload('burn', 1))}"
    shown = run_script(f"{RECORD} sh -c '\"$@\"; true' - {RECORD} {inner}")
    assert "inner.h5 is not written" in shown and not Path("inner.h5").exists()
    [node] = node_attributes(f"record_{JOB}.h5").values()
    assert 0.9 < node["CPU Microseconds"] / 1e6 < 1.9
