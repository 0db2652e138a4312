"""The advice of `h5prof record` in a job script, which may do more than the recorded commands.

The scripts get the variables that Slurm sets. test_record_slurm.py reruns jobs on a real cluster.
"""

import os
import sys
import time
from pathlib import Path

import pytest

import accounting_support
import support
from record_support import MIB, NO_HUGE_PAGES, in_shell, node_attributes, summary, workload

JOB = os.getpid()
RECORD = f"{support.H5PROF} record --"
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


@pytest.mark.parametrize(
    ("script", "folder"),
    [
        (f"{LARGE}; {RECORD} {SMALL}", "."),
        (f"{RECORD} {SMALL}; {LARGE}; {RECORD} {SMALL}", "."),
        (f"{RECORD} {LARGE}; mkdir sub; cd sub; {RECORD} {SMALL}", "sub"),
        (f"{RECORD} sh -c 'cat gate &'; : >gate", "."),
    ],
    ids=["before", "between", "in another file", "left running"],
)
def test_work_outside_the_profile_stops_the_advice(script, folder):
    assert "ran more than was recorded" in run_script(script)
    assert advised(folder=folder) is None


def test_a_job_that_ran_long_before_the_command_gets_no_less():
    run_script(f"{RECORD} {SMALL}", SLURM_JOB_START_TIME=int(time.time()) - 40)
    assert advised() is None


def test_the_jobs_start_is_known_without_slurms_variable():
    before = time.time()
    run_script(f"date +%s >began; sleep 3; {RECORD} true")
    [node] = node_attributes(f"record_{JOB}.h5").values()
    assert before - 2 < node["Job Start Time"] <= int(Path("began").read_text())


@pytest.mark.parametrize(
    ("seconds", "max_rss", "is_whole"), [(0, "40M", True), (0, "400M", False), (40, "40M", False)]
)
def test_accounting_shows_what_followed_the_command(seconds, max_rss, is_whole):
    run_script(f"{RECORD} {SMALL}")
    [node] = node_attributes(f"record_{JOB}.h5").values()
    start = int(node["Job Start Time"]) - support.EPOCH
    elapsed = int(node["Wall Microseconds"]) // 1_000_000 + 1 + seconds
    accounting = accounting_support.sacct(
        accounting_support.run(JOB, start, elapsed),
        accounting_support.step("batch", job=JOB, MaxRSS=max_rss),
    )
    lines = accounting_support.summary(f"record_{JOB}.h5", accounting)["suggestion"]
    assert [bool(lines[name]) for name in ("mem_bytes", "time_seconds")] == [is_whole] * 2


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
