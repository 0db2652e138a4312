"""What a figure rests on, and the advice that follows, on made-up jobs of an hour."""

import json

import numpy as np
import pytest

import support
from accounting_support import (
    NO_CHANGE,
    date,
    h5prof,
    measured,
    note_names,
    options,
    row,
    run,
    sacct,
    screen,
    serial_job,
    step,
    summary,
    with_peaks,
)
from analysis_support import GIB, MIB, flags_of, shell, task, tasks, write_job, write_simple_job

ONLY_TIME = NO_CHANGE | {"time_seconds": 5400}
# As under jobacct_gather/linux, which adds up the processes of a task.
BY_PROCESS = {"VMSize": 1 << 30}
ROW = np.arange(120)


def one_task(cpus):
    return {"cpus": cpus, "SubmitLine": f"sbatch --cpus-per-task={cpus} job"}


def advice(job, *rows):
    return summary(job, sacct(*rows))["suggestion"]


def spread_job(*counts, load=1, cpus=4, **columns):
    """One step with so many tasks on each node, and the script that waited for it."""
    nodes = {
        f"n{index + 1}": tasks(*[task(load, **columns)] * count, first=sum(counts[:index]))
        for index, count in enumerate(counts)
    }
    steps = {"batch": {"n1": tasks(shell(**columns))}, "0": nodes}
    return write_job(steps, cpus={"batch": counts[0] * cpus, "0": cpus})


# How the job ended


def test_a_request_that_fits_stays():
    job = with_peaks(serial_job(load=4), batch=501)
    text = sacct(*measured(4, mem="700M", Timelimit="01:30:00"))
    assert summary(job, text)["suggestion"] == NO_CHANGE
    assert "the request fits" in screen(job, text)


def test_a_job_close_to_its_limits_is_told_to_raise_them():
    job = summary(serial_job(load=4), sacct(run(mem="520M", Timelimit="01:02:00")))
    assert set(flags_of(job)) == {"memory-limit", "time-limit"}
    assert job["suggestion"] == NO_CHANGE | {"mem_bytes": 640 * MIB, "time_seconds": 5400}


@pytest.mark.parametrize(
    ("rows", "raised"),
    [
        (measured(State="TIMEOUT", Timelimit="01:00:00"), {"time_seconds": 7200}),
        (measured(State="OUT_OF_MEMORY"), {"mem_bytes": 16 * GIB}),
        ([*measured(), step(0, "OUT_OF_MEMORY")], {"mem_bytes": 16 * GIB}),
        ([*measured(), step(0, "FAILED")], {}),
        (measured(State="FAILED"), {}),
        (measured(State="CANCELLED by 0"), {}),
        (measured(State="RUNNING", End="Unknown"), {}),
        (measured(State=None), {}),
        (measured(State=None, Timelimit="01:00:00"), {"time_seconds": 5400}),
    ],
)
def test_only_a_job_that_is_known_to_have_completed_is_told_to_ask_for_less(rows, raised):
    assert advice(with_peaks(serial_job(), batch=501), *rows) == NO_CHANGE | raised


@pytest.mark.parametrize(
    ("option", "limit", "minutes"),
    [
        ("--signal=B:USR1@3600", "1-00:00:00", 165),
        ("--signal TERM@600", "1-00:00:00", 105),
        ("--signal=USR1", "1-00:00:00", 95),
        ("--signal=B:USR1@3600", "02:00:00", None),
        ("--comment=a@3600", "1-00:00:00", 90),
    ],
)
def test_a_signal_before_the_limit_still_comes_after_the_work(option, limit, minutes):
    line = run(SubmitLine=f"sbatch {option} job", Timelimit=limit)
    assert advice(serial_job(load=4), line)["time_seconds"] == (minutes and 60 * minutes)


def test_an_incomplete_job_or_a_part_of_one_gets_no_less():
    job = write_job({"batch": {"n1": tasks(shell())}, "0": {"n1": tasks(task(1)), "n2": {}}})
    text = sacct(*measured(nodes=2, cpus=16))
    assert summary(job, text)["suggestion"] == NO_CHANGE
    assert summary(job, text)["flags"] == []
    assert summary(job, text, "-N", "n1")["suggestion"] == NO_CHANGE


@pytest.mark.parametrize("state", ["REQUEUED", "PREEMPTED", "NODE_FAIL", "COMPLETED"])
def test_the_last_run_of_a_requeued_job_lowers_nothing(state):
    support.write_node_step("p", 42, "batch", "n1", tasks(task(1)))
    text = sacct(run(start=-90000, seconds=80000, State=state), run())
    h5prof("merge", "-j42", "-pp", "-o", "job_42.h5", text)
    for job in summary("-j42", "-pp", text), summary("job_42.h5"):
        assert (job["suggestion"] == NO_CHANGE) == (state != "COMPLETED")
        assert ("requeued" in note_names(job)) == (state != "COMPLETED")


@pytest.mark.parametrize(
    ("over_from", "state", "memory"),
    [(119, "FAILED", 2 * GIB), (60, "FAILED", None), (119, "COMPLETED", None)],
)
def test_a_job_that_fails_as_it_passes_its_limit_probably_ran_out(over_from, state, memory):
    job = serial_job(load=4, rss_mib=np.where(ROW < over_from, 100, 1000), **BY_PROCESS)
    record = summary(job, sacct(run(mem="800M", State=state)))
    assert record["suggestion"]["mem_bytes"] == memory
    assert list(flags_of(record)) == ["memory-limit"] * bool(memory)


# Memory


@pytest.mark.parametrize(
    ("columns", "max_rss", "peak"),
    [
        ({}, "900M", 900),
        ({}, str(900 * MIB), 900),
        ({}, "500M", 500),
        ({}, "0.49G", 500),
        ({}, "", 500),
        ({}, "18014398509481983K", 500),
        (BY_PROCESS, "900M", 900),
    ],
)
def test_max_rss_may_be_one_more_sample_and_lowers_no_memory(columns, max_rss, peak):
    job = summary(serial_job(load=4, **columns), sacct(run(), step("batch", MaxRSS=max_rss)))
    assert (job["memory_basis"], job["peak_node_memory_bytes"]) == ("sampled", peak * MIB)
    assert job["suggestion"]["mem_bytes"] is None


RANKS = [*measured(4, peak=10, nodes=2, cpus=4, mem="32G"), step(0, JobName="solver")]


def test_a_nodes_measured_peak_covers_all_its_tasks_and_pins_them_there():
    job, text = with_peaks(spread_job(2, 2, cpus=1), batch=10, srun=2000), sacct(*RANKS)
    assert summary(job, text)["peak_node_memory_bytes"] == (10 + 2000) * MIB
    assert options(screen(job, text))[:3] == [
        "--nodes=2", "--ntasks=4 --ntasks-per-node=2", "--mem=2560M"
    ]  # fmt: skip


def test_tasks_that_slurm_spread_unevenly_keep_their_nodes_memory():
    assert advice(with_peaks(spread_job(3, 1, cpus=1), batch=10, srun=2000), *RANKS) == ONLY_TIME


def test_the_page_cache_is_no_reason_for_more_memory():
    job = summary(serial_job(load=4, ReadMB=100), sacct(run(mem="505M")))
    assert (job["flags"], job["suggestion"]["mem_bytes"]) == ([], None)


def test_one_absurd_sample_sizes_no_request():
    job = serial_job(load=4, rss_mib=np.where(ROW == 50, 500 << 10, 500))
    for record in summary(job), summary(job, sacct(run())):
        assert record["suggestion"]["mem_bytes"] is None
        assert (record["flags"], note_names(record)) == ([], ["doubtful-memory"])
        assert record["peak_node_memory_bytes"] == 500 * GIB
    assert advice(job, run(State="OUT_OF_MEMORY"))["mem_bytes"] == 16 * GIB


@pytest.mark.parametrize("megabytes", [7800, 11000, 30000])
def test_a_sum_that_may_count_pages_twice_is_no_reason_for_more_memory(megabytes):
    job = summary(serial_job(load=4, rss_mib=megabytes, **BY_PROCESS), sacct(run()))
    assert (job["suggestion"], job["flags"]) == (ONLY_TIME, [])
    assert note_names(job) == ["doubtful-memory"]


@pytest.mark.parametrize(
    ("is_measured", "state", "load", "lines"),
    [
        (True, "COMPLETED", 4, ["--mem-per-cpu=160M"]),
        (True, "COMPLETED", 1, ["--cpus-per-task=1", "--mem-per-cpu=640M"]),
        (False, "COMPLETED", 1, ["--cpus-per-task=1", "--mem-per-cpu=16G"]),
        (False, "OUT_OF_MEMORY", 1, ["--mem-per-cpu=8G"]),
    ],
)
def test_memory_is_advised_in_the_form_that_the_job_used(is_measured, state, load, lines):
    asked = {"mem": "16G", "State": state, "SubmitLine": "sbatch -c4 --mem-per-cpu=4G job"}
    job, text = serial_job(load=load), sacct(*measured(load, **asked))
    if is_measured:
        with_peaks(job, batch=501)
    assert [line for line in options(screen(job, text)) if "--time" not in line] == lines
    suggestion = summary(job, text)["suggestion"]
    assert (suggestion["mem_bytes"], suggestion["mem_per_cpu_bytes"] > 0) == (None, True)
    h5prof("scan", job, text, "--database=jobs.db")
    (stored,) = json.loads(h5prof("scan", "--database=jobs.db", "--format=json").stdout)
    assert stored["suggestion"] == suggestion


# CPU time


@pytest.mark.parametrize(
    ("columns", "basis", "seconds"),
    [
        ({"TotalCPU": "01:10:00"}, "measured", 4200),
        ({"TotalCPU": "01:10:00", "State": "FAILED"}, "measured", 4200),
        ({"TotalCPU": "01:10:00", "State": "TIMEOUT"}, "sampled", 4200),
        ({"TotalCPU": "00:00.017"}, "sampled", 3600),
        ({}, "sampled", 3600),
    ],
)
def test_only_a_total_with_all_ended_children_is_measured(columns, basis, seconds):
    job = summary(serial_job(), sacct(run(**columns)))
    assert (job["cpu_basis"], job["cpu_seconds_used"]) == (basis, seconds)
    assert ("seen to use" in job["flags"][0]["evidence"]) == (basis == "sampled")
    assert (job["suggestion"]["cpus_per_task"] is None) or basis == "measured"


@pytest.mark.parametrize(
    ("loads", "flag"),
    [
        ([1, 0.01, 0.01, 0.01], "idle-tasks"),
        ([1, 1, 1, 0.01], "idle-tasks"),
        ([1, 0.3, 0.3, 0.3], "imbalance"),
        ([np.where(ROW < 30, 1, 0)] * 4, "stall"),
        ([np.where(ROW < 84, 1, 0)] * 4, "stall"),
    ],
)
def test_tasks_are_not_blamed_for_work_that_only_accounting_saw(loads, flag):
    job = write_simple_job(*map(task, loads))
    assert flag in flags_of(summary(job, sacct(*measured(np.mean(loads) * 4, peak=0))))
    assert summary(job, sacct(*measured(4, peak=0, mem="4G")))["flags"] == []


def test_a_total_beyond_the_jobs_cpus_gives_way_to_the_samples():
    job = summary(serial_job(load=4), sacct(*measured(184)))
    assert (job["cpu_efficiency"], job["cpu_basis"]) == (1, "sampled")
    assert note_names(job) == ["cpu-total"]
    unconfined = summary(serial_job(load=8), sacct(*measured(8.2)))
    assert (unconfined["cpu_efficiency"], unconfined["cpu_basis"]) == (2.05, "measured")


@pytest.mark.parametrize(
    ("line", "given", "reason"),
    [
        ("sbatch --exclusive -c4 job", 24, "--exclusive takes whole nodes"),
        ("sbatch job", 24, "whole nodes as under --exclusive"),
        ("sbatch job", 16, "whole cores with all their threads"),
    ],
)
def test_cpus_that_slurm_added_are_explained_and_not_blamed_on_the_job(line, given, reason):
    job = serial_job(load=4, cpus=given)
    text = sacct(*measured(4, peak=500, cpus=given, mem="1G", ReqCPUS=4, SubmitLine=line))
    record = summary(job, text)
    assert (record["cpus_requested"], record["cpus_held"], record["flags"]) == (4, given, [])
    assert record["suggestion"] == ONLY_TIME
    assert f"asked for 4 CPUs and was given {given}, because" in record["notes"][0]["text"]
    assert reason in record["notes"][0]["text"]
    assert row(screen(job, text), "CPUs").startswith(f"CPUs {given}, asked 4 mean 4.0")


def test_a_job_that_leaves_its_own_request_idle_is_still_flagged():
    job = summary(serial_job(cpus=24), sacct(*measured(cpus=24, mem="1G", ReqCPUS=16)))
    assert list(flags_of(job)) == ["low-cpu"]


# Nodes, tasks and CPUs


def test_what_the_samples_may_have_missed_keeps_the_cpus():
    assert advice(serial_job(rows=3, interval=1200), *measured(peak=500)) == ONLY_TIME
    unseen = summary(serial_job(), sacct(*measured(3, peak=500, nodes=2)))
    assert (unseen["suggestion"], unseen["flags"]) == (ONLY_TIME, [])


def test_a_short_parallel_phase_keeps_its_cpus():
    job = serial_job(load=np.where(ROW // 6 == 9, 8, 1), cpus=32)
    assert advice(job, *measured(1.35, **one_task(32)))["cpus_per_task"] == 3


def test_bursts_in_a_long_run_keep_their_cpus():
    job = serial_job(load=np.where(np.arange(2560) % 10 == 5, 32, 1), cpus=32, rows=2560)
    cpus = advice(job, *measured(4.1, seconds=76800, **one_task(32)))["cpus_per_task"]
    assert 0.9 + 0.1 * 32 / cpus <= 1.1


@pytest.mark.parametrize("limit", ["01:10:00", "1-00:00:00"])
@pytest.mark.parametrize("load", [1, 4])
def test_the_time_allows_for_bursts_between_samples(limit, load):
    job = serial_job(load=load, cpus=32)
    suggestion = advice(job, *measured(load, Timelimit=limit, **one_task(32)))
    assert suggestion["cpus_per_task"] == load
    assert suggestion["time_seconds"] >= 3600 * (1 - load / 32 + 1)


@pytest.mark.parametrize(
    ("load", "nodes", "line", "lines"),
    [
        (1, 1, "sbatch job", ["--cpus-per-task=1"]),
        (3, 1, "sbatch job", []),
        (3, 1, "sbatch -c16 job", ["--cpus-per-task=3"]),
        (3, 1, "sbatch -n16 --wrap mpirun solver", []),
        (1, 1, "sbatch -n16 --wrap mpirun solver", []),
        (2, 1, "sbatch -n2 -c8 job", ["--cpus-per-task=2"]),
        (
            1,
            2,
            "sbatch job",
            ["--nodes=1", "--ntasks=16 --ntasks-per-node=16", "--cpus-per-task=1"],
        ),
        (3, 2, "sbatch job", []),
        (16, 2, "sbatch -N2 -n32 --wrap mpirun solver", []),
        (3, 2, "sbatch -c16 job", ["--nodes=1", "--ntasks=1", "--cpus-per-task=3"]),
    ],
)
def test_a_script_that_may_run_mpirun_keeps_the_tasks_of_its_node(load, nodes, line, lines):
    text = sacct(*measured(load, nodes=nodes, cpus=16 * nodes, SubmitLine=line))
    printed = options(screen(serial_job(load=load, cpus=16), text))
    assert [option for option in printed if option[:5] not in ("--mem", "--tim")] == lines


def test_a_finding_without_a_line_says_why():
    text = sacct(*measured(3, peak=500, cpus=16, Timelimit="01:30:00"))
    shown = screen(serial_job(load=3, cpus=16), text)
    assert "low-cpu" in shown
    assert shown.endswith("a smaller request cannot be shown to be safe.\n")


@pytest.mark.parametrize(
    ("counts", "tasks_line"),
    [
        ((2, 2), "--ntasks=4 --ntasks-per-node=2"),
        ((3, 1), "--ntasks=4 --ntasks-per-node=2"),
        ((4, 1), "--ntasks=5"),
        ((3, 2), None),
    ],
)
def test_fewer_cpus_keep_the_tasks_and_the_memory(counts, tasks_line):
    count = sum(counts)
    text = sacct(*measured(count, peak=0, nodes=2, cpus=4 * count, mem="8G"))
    lines = ["--nodes=2", tasks_line, "--cpus-per-task=1", "--mem=4G"]
    assert options(screen(spread_job(*counts), text))[:-1] == (lines if tasks_line else [])


@pytest.mark.parametrize(
    "option",
    [
        "-c 4",
        "--mem=8G",
        "--tres-per-task=cpu=4",
        "--cpus-per-gpu=4",
        "--mem-per-gpu=8G",
        "--label",
    ],
)
def test_an_srun_with_its_own_request_would_fail_in_a_smaller_job(option):
    own = step(0, JobName="solver", SubmitLine=f"srun {option} solver")
    job = with_peaks(spread_job(2, 2), batch=10, srun=2000)
    suggestion = advice(job, *measured(4, peak=10, nodes=2, cpus=16, mem="32G"), own)
    assert (suggestion == ONLY_TIME) == (option != "--label")


@pytest.mark.parametrize(("count", "cpus"), [(2, 1), (4, None)])
def test_a_step_on_fewer_nodes_must_still_fit_there(count, cpus):
    early, late = task(1, rows=60), task(1, rows=60, start=1800)
    steps = {
        "batch": {"n1": tasks(shell())},
        "0": {"n1": tasks(*[early] * count)},
        "1": {"n1": tasks(late, late), "n2": tasks(late, late, first=2)},
    }
    job = write_job(steps, cpus={"batch": 16})
    assert advice(job, *measured(4, peak=0, nodes=2, cpus=32))["cpus_per_task"] == cpus


def test_steps_side_by_side_keep_their_cpus():
    steps = {str(number): {"n1": tasks(task(1), task(1))} for number in range(2)}
    job = write_job(steps | {"batch": {"n1": tasks(shell())}}, cpus={"batch": 16})
    assert advice(job, *measured(4, peak=0, cpus=16)) == ONLY_TIME


def test_a_node_goes_only_if_no_task_ran_there():
    ran = {"n1": tasks(task(1)), "n2": tasks(task(0), first=1)}
    job = write_job({"batch": {"n1": tasks(shell())}, "0": ran})
    named = step(0, JobName="solver")
    assert advice(job, *measured(peak=0, nodes=2, cpus=2), named) == ONLY_TIME
    lines = options(screen(job, sacct(*measured(peak=0, nodes=4, cpus=4), named)))
    assert lines[:2] == ["--nodes=2", "--ntasks=2 --ntasks-per-node=1"]


@pytest.mark.parametrize(("name", "is_task"), [("solver", True), ("prted", False), ("", False)])
def test_a_launchers_daemon_is_not_a_task(name, is_task):
    ran = {"n1": tasks(task(0.9)), "n2": tasks(task(0.3), first=1)}
    job = write_job({"batch": {"n1": tasks(shell())}, "0": ran}, cpus={"batch": 4})
    record = summary(job, sacct(*measured(1.2, peak=0, nodes=2, cpus=8), step(0, JobName=name)))
    assert ("imbalance" in flags_of(record)) == is_task
    assert record["suggestion"]["cpus_per_task"] == (1 if is_task else None)
    assert record["tasks"] == (None if name == "prted" else 2)


# Suspension

DAY = 86400
WITH_GPUS = np.dtype([*support.TASKS.descr, ("GPUMemMB", "<u8"), ("GPUUtilization", "<f8")])


def paused_job(path, pause, cpu_in_hole=None):
    """Two busy tasks with a GPU each. The samples from the 41st on come `pause` seconds late."""

    def delayed(table):
        for field in "ElapsedTime", "EpochTime":
            table[field][40:] += pause
        return table

    def node(first, start):
        busy = task(3, start=start, dtype=WITH_GPUS, GPUUtilization=50, GPUMemMB=8000, ReadMB=1)
        busy["CPUTime"][40] = cpu_in_hole or busy["CPUTime"][40]
        power = support.make_table(support.ENERGY, 120, start + 30, 30, Power=300)
        return tasks(delayed(busy), first=first) | {"Energy": delayed(power)}

    steps = {"batch": {"n1": tasks(delayed(shell()))}, "0": {"n1": node(0, 0), "n2": node(1, 0)}}
    return write_job(steps, path, {"batch": 16, "0": 16})


@pytest.mark.parametrize("source", ["samples", "Suspended", "End"])
def test_a_suspended_job_is_judged_as_if_it_had_not_been(source):
    def record(pause):
        columns = {"End": date(3600 + pause), "nodes": 2, "cpus": 32, "gres": "gres/gpu=2,"}
        columns |= {"Suspended": f"{pause // 60}:00"} if source == "Suspended" else {}
        text = [] if source == "samples" else [sacct(*measured(6, peak=0, **columns))]
        job = paused_job("job_42.h5", pause)
        totals = json.loads(h5prof("scan", job, *text, "--by=user", "--format=json").stdout)
        return summary(job, *text), totals

    (plain, plain_totals), (paused, totals) = record(0), record(DAY)
    assert (paused["suspended_seconds"], note_names(paused)) == (DAY, ["suspended"])
    assert paused | {"suspended_seconds": plain["suspended_seconds"], "notes": []} == plain
    assert (plain["duration_seconds"], plain["gpu_utilization"]) == (3600, 1)
    assert totals == plain_totals


def test_a_hole_in_which_the_job_worked_is_no_pause():
    job = summary(paused_job("job_42.h5", 3600, cpu_in_hole=3 * 3630))
    assert (job["suspended_seconds"], job["duration_seconds"]) == (None, 7200)
    denied = summary(paused_job("job_42.h5", 3000), sacct(run(nodes=2, seconds=6600)))
    assert (denied["suspended_seconds"], denied["duration_seconds"]) == (0, 6600)


def test_pauses_between_two_samples_keep_the_cpus():
    """Under gang scheduling, a task that keeps four CPUs busy seems to use one."""
    columns = {"End": date(3600), "Suspended": "45:00"} | one_task(4)
    job = summary(serial_job(), sacct(*measured(4, peak=500, seconds=900, **columns)))
    assert (job["duration_seconds"], job["cpu_efficiency"]) == (900, 1)
    assert job["suggestion"]["cpus_per_task"] is None
