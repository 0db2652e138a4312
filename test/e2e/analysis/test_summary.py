"""h5prof summary: its screen, the flags about a job's request, GPUs and arrays."""

import json
import os
import pty
from pathlib import Path

import numpy as np
import pytest

import support
from accounting_support import (
    NO_CHANGE,
    h5prof,
    measured,
    options,
    row,
    run,
    sacct,
    screen,
    serial_job,
    summary,
    with_peaks,
)
from analysis_support import GIB, MIB, flags_of, shell, task, tasks, write_job, write_simple_job

WITH_GPUS = np.dtype([*support.TASKS.descr, ("GPUMemMB", "<u8"), ("GPUUtilization", "<f8")])


def test_every_recorded_job_fits_a_screen_and_agrees_with_scan(recorded):
    scanned = json.loads(h5prof("scan", recorded, "--format=json", status=3).stdout)
    assert len(scanned) == len(support.RECORDED_JOBS)
    for job in scanned:
        chosen = ["-j", job["job"], "-p", recorded]
        status = 3 * (job["job"] == support.KILLED_JOB)
        assert summary(*chosen, status=status) == job
        text = screen(*chosen, status=status)
        assert text.isascii()
        assert "at least" in row(text, "CPUs")
        assert all(f"{name}: " in text for name in flags_of(job))


def test_a_serial_program_on_four_nodes():
    job, text = (
        with_peaks(serial_job(), batch=501),
        sacct(*measured(nodes=4, cpus=16, mem="64G", SubmitLine="sbatch -c4 job")),
    )
    shown = screen(job, text)
    assert row(shown, "Nodes") == "Nodes 4 1 did work"
    assert row(shown, "CPUs") == "CPUs 16 mean 1.0 (6.2%) |____________________|"
    assert row(shown, "Memory").startswith("Memory 16.0 GiB a node node peak 501 MiB (3.1%)")
    assert row(shown, "Time") == "Time 1d 00h 1h 00m (4.2%) |#___________________|"
    assert options(shown) == [
        "--nodes=1", "--ntasks=1", "--cpus-per-task=1", "--mem=640M", "--time=02:00:00"
    ]  # fmt: skip
    assert set(flags_of(summary(job, text))) == {"low-cpu", "unused-nodes", "unused-memory"}
    assert row(screen(job), "CPUs").startswith("CPUs at least 4 mean 1.0 (25% seen)")


def test_mpirun_has_no_efficiency_until_accounting_tells():
    steps = {
        "batch": {"n1": tasks(task(4))},
        "0": {"n2": tasks(task(4)), "n3": tasks(task(4), first=1)},
    }
    job = write_job(steps, cpus={"batch": 4})
    alone = summary(job)
    assert (alone["cpu_efficiency"], alone["cpu_seconds_held"]) == (None, None)
    assert row(screen(job), "CPUs").startswith("CPUs at least 12 mean 12.0 |")
    known = summary(job, sacct(run(nodes=3, cpus=48)))
    assert (known["cpu_efficiency"], known["suggestion"]["cpus_per_task"]) == (0.25, None)


def test_the_fullest_node_has_the_highest_sum_at_one_moment():
    early, late = (np.where((np.arange(120) < 60) == first, 900, 100) for first in (True, False))
    nodes = {"n1": tasks(task(1, rss_mib=early), task(1, rss_mib=late)),
             "n2": tasks(task(1, rss_mib=600), task(1, rss_mib=600), first=2)}  # fmt: skip
    job = summary(write_job({"0": nodes}))
    assert (job["peak_node_memory_bytes"], job["peak_memory_bytes"]) == (1200 * MIB, 2200 * MIB)


def test_only_a_terminal_in_utf8_gets_blocks_and_none_gets_a_name_raw():
    job, text = serial_job(), sacct(run(JobName="\x1b[2J" + "é" * 200))
    assert "\x1b" not in screen(job, text)
    for locale, has_blocks in (("C.UTF-8", True), ("C", False)):
        ours, theirs = pty.openpty()
        support.h5prof("summary", job, stdout=theirs, env=support.environment(LC_ALL=locale))
        assert ("█" in os.read(ours, 8192).decode()) == has_blocks
        os.close(ours)
        os.close(theirs)


def test_the_start_names_its_zone():
    assert " UTC+05:30," in row(screen(serial_job(), TZ="IST-5:30"), "Started")


def test_a_mean_that_leaves_out_a_node_says_so():
    job = write_job({"batch": {"n1": tasks(shell())}, "0": {"n1": tasks(task(1)), "n2": {}}})
    assert "leave out each node that lacks samples" in screen(job)


def test_a_folder_named_after_its_contents_is_no_user():
    path = support.write_node_step("top/profiles", 42, 0, "n1", tasks(task(1)))
    assert summary("top/profiles")["user"] == summary(path)["user"] == Path(path).owner()


# GPUs


def on_gpu(use, memory=8000, load=0.1):
    table = task(load, dtype=WITH_GPUS, GPUUtilization=use, GPUMemMB=memory)
    table[["GPUMemMB", "GPUUtilization"]][0] = (10596176, 0)
    return table


def with_gpus(gres="gres/gpu=1,"):
    return sacct(run(cpus=1, mem="1G", gres=gres))


def test_a_busy_gpu_is_neither_low_cpu_nor_a_stall():
    job = write_simple_job(on_gpu(97, load=np.where(np.arange(120) < 20, 1, 0)))
    for record in (summary(job), summary(job, with_gpus())):
        assert (record["gpu_utilization"], record["peak_gpu_memory_bytes"]) == (0.97, 8000 * MIB)
        assert (record["flags"], record["notes"]) == ([], [])
    assert row(screen(job, with_gpus()), "GPUs") == "GPUs 1 mean 0.97 (97%) |####################|"


def test_a_gpu_that_stops_is_a_stall():
    job = write_simple_job(on_gpu(np.where(np.arange(120) < 40, 97, 0), load=0))
    assert "stall" in flags_of(summary(job))


@pytest.mark.parametrize(
    ("use", "memory", "gres", "mean", "is_idle"),
    [
        (0, 0, "gres/gpu=1,", 0, True),
        (0, 0, "", None, False),
        (2, 8000, "gres/gpu=1,", 0.02, True),
        (98, 8000, "gres/gpu=4,", 0.98, True),
        (390, 8000, "gres/gpu=4,", 3.9, False),
        (98 * 5e-324, 8000, "gres/gpu=1,", 0.98, False),
        (np.resize([97 * 5e-324, 99 * 5e-324], 120), 500, "gres/gpu=1,", 0.9801, False),
        (8 * 5e-324, 88, "gres/gpu=1,", None, False),
        (0, 8000, "gres/gpu:a100=1,", 0, True),
        (0, 8000, "gres/gpu:1g.10gb=1,", None, False),
        (0, 8000, "gres/gpu=1,", None, False),
        (1.8446744e19, 17592186044415, "gres/gpu=1,", None, False),
        (0, 10596176, "gres/gpu=1,", None, False),
    ],
)
def test_what_each_kind_of_gpu_value_proves(use, memory, gres, mean, is_idle):
    job = write_simple_job(on_gpu(use, memory, load=1))
    record = summary(job, with_gpus(gres))
    assert (record["gpu_utilization"], "idle-gpu" in flags_of(record)) == (mean, is_idle)
    assert "garbage" not in [note["name"] for note in record["notes"]]
    assert ("not recorded" in screen(job, with_gpus(gres))) == (mean is None and gres != "")


def idle_gpu(job, *arguments):
    found = [flag for flag in summary(job, *arguments)["flags"] if flag["name"] == "idle-gpu"]
    return found[0] if found else None


@pytest.mark.parametrize("memory", [0, 400])
def test_one_idle_gpu_of_four_is_named_by_its_task(memory):
    job = write_simple_job(on_gpu(97), on_gpu(95), on_gpu(0, memory), on_gpu(60))
    flag = idle_gpu(job, with_gpus("gres/gpu=4,"))
    assert (flag["step"], flag["tasks"]) == ("0", [2])
    assert flag["evidence"].startswith("Task 2 used a GPU 0% of the time in step 0")
    assert bool(idle_gpu(job)) == (memory > 0)
    assert idle_gpu(job, with_gpus("gres/gpu=3,")) is None, "a helper task needs no GPU"


@pytest.mark.parametrize(
    ("busy_rows", "evidence"),
    [
        (range(18), "No GPU worked after 548 s, for the last 50m 52s (85% of the run)."),
        (range(90, 120), "No GPU worked from 0.00 s to 45m 00s into the job (75% of the run)."),
        (range(20, 100), None),
        (range(0, 120, 3), None),
    ],
)
def test_a_gpu_that_is_left_idle_while_a_cpu_works_is_named_by_the_time(busy_rows, evidence):
    job = write_simple_job(on_gpu(np.where(np.isin(np.arange(120), busy_rows), 97, 0), load=1))
    flag = idle_gpu(job, with_gpus())
    assert (flag and flag["evidence"]) == evidence


def test_busy_gpus_show_how_many_were_held():
    job = write_simple_job(on_gpu(260))
    assert row(screen(job), "GPUs").startswith("GPUs at least 3 mean 2.6")
    assert summary(job, with_gpus(""))["gpus_held"] is None


def test_a_gpu_at_zero_never_passes_in_silence():
    jobs = [write_simple_job(on_gpu(0, load=1), path=f"job_{job}.h5") for job in (42, 43)]
    for arguments in ["scan", "."], ["summary", *jobs], ["report", jobs[0], "-o-"]:
        assert "GPU use read 0" in h5prof(*arguments).stdout


def test_no_layout_takes_gpus_away():
    job = write_job({"batch": {"n1": tasks(on_gpu(390, load=4))}}, cpus={"batch": 32})
    asked = {"gres": "gres/gpu=4,", "SubmitLine": "sbatch -c32 job"}
    for record in summary(job), summary(job, sacct(*measured(4, cpus=32, **asked))):
        assert record["suggestion"]["cpus_per_task"] is None


def test_garbage_in_one_task_leaves_a_lower_bound():
    job = write_simple_job(on_gpu(3, load=1), on_gpu(0, 17592186044415, load=1))
    assert summary(job)["flags"] == []
    assert "mean at least 0.03" in screen(job)


# Arrays


def array(memories=(500, 500, 3000, 500), **third):
    rows = []
    for index, memory in enumerate(memories):
        with_peaks(serial_job(f"job_{50 + index}.h5", rss_mib=memory), batch=memory + 1)
        element = measured(job=50 + index, peak=memory + 1, **(third if index == 2 else {}))
        rows += [line | {"JobID": f"50_{index}{line['JobID'][2:]}"} for line in element]
    return rows


def test_an_array_has_its_spread_its_outliers_and_advice_for_all():
    text = sacct(*array())
    shown = screen("-j50", text)
    assert shown.startswith("4 elements of array 50 (solver): 4 COMPLETED\n")
    assert row(shown, "Memory") == "Memory 8.00 GiB 501 MiB 501 MiB 2.93 GiB |__________-----_____|"
    assert "Peak memory of 50_2: 2.93 GiB, against a median of 501 MiB." in shown
    assert "low-cpu: 4 of 4." in shown
    whole = summary("-j50", text)
    assert whole["suggestion"] == summary("-j50_2", text)["suggestion"]
    assert (whole["array_job"], whole["array_task"], whole["cpu_seconds_used"]) == (50, None, 14400)
    assert summary(".", text)["suggestion"] == whole["suggestion"]
    assert "elements" not in summary("-j50_0", text)


def test_one_element_holds_back_the_advice_for_all():
    timed_out = array(State="TIMEOUT")
    assert summary("-j50", sacct(*timed_out))["suggestion"] == NO_CHANGE | {"time_seconds": 172800}
    assert summary("-j50", sacct(*array((500, 7000, 500))))["suggestion"]["mem_bytes"] == 8 * GIB
    waiting = run(60, JobID="50_[4-9]", State="PENDING", Start="Unknown", End="Unknown")
    assert summary("-j50", sacct(*array(), waiting))["suggestion"] == NO_CHANGE
    text = sacct(*array())
    os.remove("job_52.h5")
    assert (summary("-j50", text)["suggestion"], summary("-j50", text)["complete"]) == (
        NO_CHANGE,
        False,
    )


def test_an_array_keeps_the_form_of_its_memory_request():
    rows = [line | {"SubmitLine": "sbatch -c4 --mem-per-cpu=2G job"} for line in array()]
    assert options(screen("-j50", sacct(*rows)))[:2] == ["--cpus-per-task=1", "--mem-per-cpu=4G"]


def test_jobs_of_unlike_requests_did_not_each_hold_the_largest():
    assert "Each held" in screen("-j50", sacct(*array()))
    assert "Most held" in screen("-j50", sacct(*array(mem="16G")))
