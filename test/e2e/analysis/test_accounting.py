"""Reading sacct's text, asking the program, and joining its runs with profiles."""

import json
import os
import random
import shutil
import time
from datetime import datetime
from pathlib import Path

import h5py
import pytest

import support
from accounting_support import FIXTURES, date, h5prof, run, sacct, step, summary
from analysis_support import GIB, MIB, task, tasks, write_simple_job
from support import EPOCH

REAL = ["-p", FIXTURES, "--sacct-file", FIXTURES / "sacct.txt"]
GOLDEN = support.SOURCE / "test" / "golden" / "files" / "job_with_facts.h5"


@pytest.fixture
def job():
    return write_simple_job(task(1), task(1))


def scan(*arguments, **options):
    return json.loads(h5prof("scan", "--format", "json", *arguments, **options).stdout)


def pick(record, *names):
    return tuple(record[name] for name in names)


# What Slurm 22.05.8 printed for the jobs of test_accounting_slurm.py


def test_real_text_gives_each_job_its_request():
    names = ["name", "nodes_held", "cpus_held", "requested_node_memory_bytes", "time_limit_seconds"]
    assert pick(summary("-j", 2, *REAL), *names) == ("serial|1", 4, 8, 8 * GIB, 7200)
    assert pick(summary("-j", 3, *REAL), *names) == ("wide|1", 2, 16, 6000 * MIB, 7200)
    assert pick(summary("-j", "4_1", *REAL), "array_job", "array_task") == (4, 1)
    assert pick(summary("-j", "5+1", *REAL), "job", "cpus_held") == (6, 2)
    assert summary("-j", 8, *REAL)["state"] == "COMPLETED"
    assert summary("-j", 1, *REAL)["name"] == "new"
    assert summary("-j", 1, *REAL, "-p", FIXTURES / ".earlier")["name"] == "old"


def test_columns_may_come_in_any_order():
    lines = (FIXTURES / "sacct.txt").read_text().replace("|1|root|", "\t1|root|").splitlines()
    rows = [line.split("|") for line in lines]
    expected = scan(FIXTURES, *REAL[2:])
    for seed in range(4):
        order = random.Random(seed).sample(range(len(rows[0])), len(rows[0]))
        text = "".join("|".join(row[i] for i in order) + "\n" for row in rows).replace("\t", "|")
        assert scan(FIXTURES, "--sacct-file", "-", input=text) == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "|\n"),
        lambda text: f"$ sacct -P\n\n{text}\n\n",
        lambda text: text + text,
        lambda text: text.replace("JobIDRaw", "jobidraw").rstrip(),
    ],
)
def test_text_as_people_save_it_gives_the_same(change):
    Path("saved.txt").write_text(change((FIXTURES / "sacct.txt").read_text()))
    assert scan(FIXTURES, "--sacct-file", "saved.txt") == scan(FIXTURES, *REAL[2:])


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Denver"])
def test_text_is_read_in_the_zone_of_the_nodes(zone):
    assert summary("-j", 1, *REAL, TZ=zone)["name"] == "new"


@pytest.mark.parametrize("command", ["info", "extract -s Tasks", "item -s Tasks -d RSS", "report"])
def test_every_command_takes_an_element_by_its_name(command):
    raw = summary("-j", "4_1", *REAL)["job"]
    words = [*command.split(), *(["-o-"] if command == "report" else [])]
    assert h5prof(*words, "-j4_1", *REAL).stdout == h5prof(*words, "-j", raw, *REAL).stdout
    assert "--sacct" in h5prof(*words, "-j4_1", "-p", FIXTURES, status=2).stderr
    assert "4_9" in h5prof(*words, "-j4_9", *REAL, status=1).stderr


def test_scan_merge_and_report_take_several_names():
    ids = [summary("-j", name, *REAL)["job"] for name in ("4_0", "5+1")]
    assert {job["job"] for job in scan(FIXTURES, "-j4_0,5+1", *REAL[2:])} == set(ids)
    h5prof("merge", "-j4_0.batch,5+1", *REAL)
    assert set(os.listdir()) == {f"job_{job}.h5" for job in ids}
    assert "array|1" in h5prof("report", "-j4_0,5+1", "-o-", *REAL).stdout


# Made-up text


@pytest.mark.parametrize("name", ["a|b", "|", "a||b|", "x|COMPLETED|y", "JobID", "größe"])
def test_a_name_stays_whole(job, name):
    record = summary(job, sacct(run(JobName=name)))
    assert pick(record, "cpus_held", "name", "state") == (4, name, "COMPLETED")


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("計" * 40, f"Job 42\n  ({'計' * 38}\n  計計): COMPLETED\n"),
        ("計" * 30, f"Job 42 ({'計' * 30}): COMPLETED\n"),
        ("e\u0301" * 40, "Job 42 (" + "e\u0301" * 40 + "): COMPLETED\n"),
    ],
    ids=["wide", "full line", "combining"],
)
def test_a_name_wraps_by_its_columns(job, name, title):
    assert h5prof("summary", job, sacct(run(JobName=name))).stdout.startswith(title)


def test_a_name_may_take_two_lines(job):
    assert summary(job, sacct(run(JobName="a\n\nb")))["name"] == "a  b"


@pytest.mark.parametrize(
    ("name", "folder", "known"),
    [("a", "/", ("a", 2)), ("a|b", "/", (None, None)), ("a", "/3|b", (None, None))],
)
def test_a_spare_delimiter_leaves_unknown_what_lies_between_free_texts(job, name, folder, known):
    row = {"JobIDRaw": 42, "JobName": name, "NNodes": 2, "WorkDir": folder, "NCPUS": 9}
    assert pick(summary(job, sacct(row)), "name", "nodes_held", "cpus_held") == (*known, 9)


@pytest.mark.parametrize(
    ("columns", "field", "value"),
    [
        ({"Timelimit": "UNLIMITED"}, "time_limit_seconds", None),
        ({"Timelimit": "Partition_Limit"}, "time_limit_seconds", None),
        ({"TimelimitRaw": 90}, "time_limit_seconds", 5400),
        ({"TotalCPU": "1-02:03:04"}, "cpu_seconds_used", 93784),
        ({"State": "CANCELLED by 1000"}, "state", "CANCELLED"),
        ({"NNodes": "2K"}, "nodes_held", 2048),
        ({"NNodes": "1.95K"}, "nodes_held", None),
        ({"NNodes": 2, "ReqMem": "1.50G"}, "requested_node_memory_bytes", 768 * MIB),
        ({"NNodes": 2, "ReqMem": "3Gn"}, "requested_node_memory_bytes", 3 * GIB),
        ({"NNodes": 2, "NCPUS": 4, "ReqMem": "100Mc"}, "requested_node_memory_bytes", 200 * MIB),
        ({"NNodes": 2, "NCPUS": 3, "ReqMem": "100Mc"}, "requested_node_memory_bytes", 200 * MIB),
        ({"NNodes": 2, "NCPUS": 3, "ReqMem": "300M"}, "requested_node_memory_bytes", None),
        ({"NNodes": 2, "NCPUS": 3, "ReqMem": "2G"}, "requested_node_memory_bytes", GIB),
        ({"NNodes": 1, "ReqMem": "16?"}, "requested_node_memory_bytes", None),
        ({"NNodes": 1, "ReqMem": f"{2**64 - 1}M"}, "requested_node_memory_bytes", None),
        ({"AllocTRES": "gres/gpu:a100=2,gres/gpu=2,gres/gpumem=0"}, "gpus_held", 2),
        ({"AllocTRES": "gres/gpu:a100=2,gres/gpu:v100=1"}, "gpus_held", 3),
        ({"NCPUS": 4}, "gpus_held", None),
    ],
)
def test_each_spelling_of_a_value(job, columns, field, value):
    assert summary(job, sacct({"JobID": 42} | columns))[field] == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("42|solver|COMPLETED\n", "no header"),
        ("JobID    JobName\n-------- -------\n42       solver\n", "sacct -P"),
        ("JobID|NCPUS\n42|many\n", "line 2: 'many' is not a valid value for NCPUS"),
        ("JobID|Start\n42|Ystday 12:00\n", "not a valid value for Start"),
        ("JobID|JobName|State|NCPUS\n42|solver|COMP", "line 2: has 3 columns"),
    ],
)
def test_bad_text_gets_one_line(job, text, cause):
    result = h5prof("summary", job, "--sacct-file", "-", input=text, status=1)
    assert cause in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_only_the_run_in_which_the_profile_began_is_joined(job):
    before = run(start=-900, seconds=700, State="REQUEUED", cpus=8)
    later = run(start=4000, JobName="other")
    assert pick(summary(job, sacct(later, run(), before)), "name", "cpus_held") == ("solver", 4)
    assert summary(job, sacct(before, later))["name"] is None
    assert summary(job, sacct(run(State="PENDING", Start="Unknown", End="Unknown")))["name"] is None
    assert summary(job, sacct(run(Start=None, End=None), run(Start=None)))["name"] is None


def test_a_requeue_onto_another_node_is_told_apart_however_quick():
    first, second = task(1, rows=3, interval=1), task(1, rows=3, interval=1)
    second["EpochTime"] += 3
    job = support.write_job_file("job_42.h5", {"batch": {"n1": tasks(first), "n2": tasks(second)}})
    text = sacct(run(seconds=2, State="REQUEUED"), run(start=3, seconds=3))
    assert pick(summary(job, text), "nodes", "state") == (1, "COMPLETED")


def test_a_requeue_that_only_accounting_shows_is_noted_alike_after_a_merge():
    Path("profiles").mkdir()
    support.write_node_step(Path("profiles"), 42, "batch", "n1", tasks(task(1)))
    text = sacct(run(start=-900, seconds=600, State="REQUEUED"), run())
    before = summary("-j", 42, "-p", "profiles", text)["notes"]
    assert "requeued" in [note["name"] for note in before]
    h5prof("merge", "-j", 42, "-p", "profiles", "-o", "job_42.h5", text)
    assert summary("job_42.h5")["notes"] == before


def test_a_profile_that_no_run_fits_says_so(job):
    assert "lists no run that fits" in h5prof("summary", job, sacct(run(start=4000))).stderr


def test_a_resized_job_has_no_one_allocation(job):
    text = sacct(run(seconds=600, State="RESIZING"), run(start=600, seconds=3000, cpus=2))
    assert pick(summary(job, text), "state", "cpus_held", "complete") == ("COMPLETED", None, True)


def test_exact_cpu_time_stands_unless_the_samples_hold_more(job):
    assert summary(job, sacct(run(TotalCPU="02:10:00")))["cpu_seconds_used"] == 7800
    assert summary(job, sacct(run(TotalCPU="00:00.017")))["cpu_seconds_used"] == 7200
    running = summary(job, sacct(run(State="RUNNING", End="Unknown", TotalCPU="09:00:00")))
    assert pick(running, "cpu_seconds_used", "complete") == (7200, False)


def test_a_part_of_a_job_is_not_held_against_the_whole(job):
    part = summary(job, "--step", 0, sacct(run(cpus=64, TotalCPU="09:00:00")))
    assert pick(part, "name", "cpus_held", "cpu_efficiency") == ("solver", None, 1)


def test_runs_takes_the_allocation(job):
    Path("runs/a").mkdir(parents=True)
    Path("runs/a/job.cfg").write_text("SLURM_JOBID=42\n")
    shutil.move(job, "runs/a")
    (row,) = json.loads(h5prof("runs", "runs", "--format", "json", sacct(run(cpus=8))).stdout)
    assert row["cpu_efficiency"] == 0.25


# Asking the program


def stand_in(script):
    """A `sacct` that notes each call. Returns the variable that puts it on PATH."""
    Path("bin").mkdir(exist_ok=True)
    Path("bin/sacct").write_text(f'#!/bin/sh\necho "$@" >>calls\n{script}\n')
    Path("bin/sacct").chmod(0o755)
    return {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}


def write_unmerged(job, with_empty_step=False, user="ann"):
    name, tables, seconds = (0, {}, 0) if with_empty_step else ("batch", tasks(task(1)), 3600)
    path = support.write_node_step(f"p/{user}", job, name, "n1", tables)
    os.utime(path, (EPOCH + seconds,) * 2)
    return path


@pytest.mark.parametrize(
    "command", ["scan p", "merge --all -p p --output-dir archive", "summary p"]
)
def test_many_jobs_take_one_call(command):
    for job in range(1, 41):
        write_unmerged(job, user=f"user{job % 7}")
    sacct(*(run(job) for job in range(1, 41)))
    assert h5prof(*command.split(), "--sacct", **stand_in("cat sacct.txt")).stderr == ""
    (call,) = Path("calls").read_text().splitlines()
    assert call.endswith("--jobs=" + ",".join(map(str, range(1, 41))))
    if "merge" in command:
        assert [job["name"] for job in scan("archive")] == ["solver"] * 40


@pytest.mark.parametrize(
    "options, asks", [("--ended", False), ("--ended --sacct", True), ("", True)]
)
def test_an_epilog_does_not_wait_for_the_sites_program(options, asks):
    write_unmerged(1)
    sacct(run(1))
    Path("site.conf").write_text("Sacct=sacct\n")
    command = f"merge -j 1 -p p --output-dir archive {options}".split()
    h5prof(*command, H5PROF_CONF="site.conf", **stand_in("cat sacct.txt"))
    assert Path("calls").exists() == asks
    assert scan("archive")[0]["name"] == ("solver" if asks else None)


def test_a_job_without_samples_has_accountings_start_and_no_known_work():
    path = write_unmerged(1, with_empty_step=True)
    sacct(run(1))
    h5prof("merge", "-j", 1, "-p", path.parent, "--ended", "--sacct-file", "sacct.txt")
    (record,) = scan("job_1.h5")
    assert datetime.fromisoformat(record["start"]).timestamp() == EPOCH
    assert "did work" not in h5prof("summary", "job_1.h5").stdout
    assert "no samples" in support.one_line(support.sh5util("-j", 1, "-E", status=1))


def test_the_site_names_the_program(job):
    sacct(run())
    stand_in("cat sacct.txt")
    Path("site.conf").write_text(f"Sacct={Path('bin/sacct').resolve()}\n")
    assert summary(job, H5PROF_CONF="site.conf")["name"] == "solver"
    h5prof("info", job, H5PROF_CONF="site.conf")
    assert len(Path("calls").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'sacct: error: no database' >&2; exit 1", "failed: sacct: error: no database"),
        ("cat sacct.txt; sleep 60", "no answer in 1 s"),
        ("echo nonsense", "no header"),
        (None, "cannot run sacct"),
    ],
)
def test_a_failure_gets_one_warning(job, script, cause):
    sacct(run())
    variables = stand_in(script) if script else {"PATH": "/nonexistent"}
    timeout = 1 if "answer" in cause else 60
    result = h5prof(
        "scan", job, "--sacct", "--format=json", H5PROF_SACCT_TIMEOUT=timeout, **variables
    )
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert json.loads(result.stdout) == scan(job)


# What a merge stores


def attributes(path):
    with h5py.File(path) as file:
        values = {name: value for name, value in file.attrs.items() if value.shape == ()}
    return {name: value.decode() if isinstance(value, bytes) else int(value)
            for name, value in values.items()}  # fmt: skip


def members(path):
    names = []
    with h5py.File(path) as file:
        file.visit(names.append)
    return names


def merge(*options, **variables):
    return h5prof("merge", "-j42", "-pp", *options, **variables)


def test_a_merge_stores_the_facts_as_attributes_alone():
    write_unmerged(42)
    merge("-oplain.h5")
    text = sacct(run(gres="gres/gpu:a100=1,", TotalCPU="59:59.500"), step(0, "FAILED"))
    merge(text)
    assert attributes("job_42.h5") == {
        "Job Name": "solver", "Job State": "COMPLETED", "Failed Step State": "FAILED",
        "Numbered Steps": 0,
        "Run Start Time": EPOCH, "Run End Time": EPOCH + 3600, "Elapsed Seconds": 3600,
        "CPU Microseconds": 3599_500_000, "Allocated Nodes": 1, "Allocated CPUs": 4,
        "Allocated GPUs": 1, "GPU Type": "a100", "Time Limit Seconds": 86400,
        "Memory Bytes": 8 * GIB, "Memory Bytes per Node": 8 * GIB,
    }  # fmt: skip
    assert members("job_42.h5") == members("plain.h5")
    assert summary("job_42.h5") == summary("job_42.h5", text)
    h5prof("verify", "job_42.h5", "--against", "plain.h5")


def test_later_merges_keep_and_complete_the_facts():
    write_unmerged(42)
    merge("--remove", sacct(run(State="RUNNING", End="Unknown")))
    assert pick(summary("job_42.h5"), "cpus_held", "state") == (4, None)
    merge(sacct(run()))
    support.write_node_step("p/ann", 42, 0, "n1", tasks(task(1)))
    merge("--remove")
    assert pick(summary("job_42.h5"), "cpus_held", "state") == (4, "COMPLETED")
    before = Path("job_42.h5").stat()
    merge(sacct(run()))
    assert Path("job_42.h5").stat().st_ino == before.st_ino
    assert sorted(os.listdir()) == ["job_42.h5", "p", "sacct.txt"]


def test_the_facts_of_an_earlier_run_give_way():
    write_unmerged(42)
    first = run(State="REQUEUED", cpus=8, TotalCPU="01:00:00")
    merge("--remove", sacct(first))
    again = task(1)
    again["EpochTime"] += 4000
    support.write_node_step("p/ann", 42, "batch", "n1", tasks(again))
    merge("--remove")
    assert summary("job_42.h5")["state"] is None
    merge(sacct(first, run(start=4000)))
    assert pick(summary("job_42.h5"), "state", "cpus_held") == ("COMPLETED", 4)
    assert "CPU Microseconds" not in attributes("job_42.h5")


def test_a_later_job_with_the_same_id_leaves_the_first_its_facts():
    write_unmerged(42)
    merge("--remove", sacct(run(JobName="first")))
    year = 365 * 86400
    later = task(1)
    later["EpochTime"] += year
    support.write_node_step("p/ann", 42, "batch", "elsewhere", tasks(later))
    merge("--remove", sacct(run(start=year, JobName="second")))
    assert attributes("job_42.h5")["Job Name"] == "second"
    assert attributes("job_42.bak1.h5")["Job Name"] == "first"


def test_a_users_own_attribute_is_left_alone():
    write_unmerged(42)
    merge()
    with h5py.File("job_42.h5", "r+") as file:
        file.attrs.update({"Job Name": "mine", "Allocated GPUs": "none at all"})
    for _ in range(2):
        merge(sacct(run()))
    with h5py.File("job_42.h5") as file:
        assert pick(file.attrs, "Job Name", "Allocated GPUs") == ("mine", "none at all")
        assert file.attrs["Allocated CPUs"] == 4


def test_the_golden_file_still_tells_its_facts():
    names = ["name", "user", "account", "partition", "state", "array_job", "array_task"]
    assert pick(summary(GOLDEN), *names) == ("array|1", "root", "root", "all", "COMPLETED", 4, 1)
    names = ["nodes_held", "cpus_held", "gpus_held", "time_limit_seconds"]
    assert pick(summary(GOLDEN), *names, "requested_node_memory_bytes") == (1, 4, 0, 7200, 4 * GIB)
    assert summary(GOLDEN)["cpu_seconds_used"] == attributes(GOLDEN)["CPU Microseconds"] / 1e6


def test_the_manual_names_every_attribute():
    source = (support.SOURCE / "h5tools/slurm/facts.c").read_text()
    names = [line.split('"')[1] for line in source.splitlines() if line.startswith('    {"')]
    manual = (support.SOURCE / "docs/formats/attributes.md").read_text()
    assert len(names) > 20
    assert [name for name in names if f"`{name}`" not in manual] == []


# Evidence that a step is over


def just_ended(**columns):
    return run(seconds=int(time.time()) - EPOCH - 1, **columns)


@pytest.mark.parametrize(
    ("is_over", "rows"),
    [
        (True, lambda: [run()]),
        (True, lambda: [run(State="TIMEOUT"), step(0, "CANCELLED")]),
        (True, lambda: [run(State="REQUEUED"), run(start=4000)]),
        (True, lambda: [just_ended(), step(0)]),
        (False, lambda: [just_ended()]),
        (False, lambda: [just_ended(State="CANCELLED"), step(0)]),
        (False, lambda: [just_ended(), step(0, "CANCELLED")]),
        (False, lambda: [run(State="COMPLETING")]),
        (False, lambda: [run(State="SUSPENDED")]),
        (False, lambda: [run(State="SOMETHING_NEW")]),
        (False, lambda: [run(State="RUNNING", End="Unknown")]),
        (False, lambda: [run(State="NODE_FAIL")]),
        (False, lambda: [run(State="NODE_FAIL"), run(start=4000)]),
        (False, lambda: [run(State="REQUEUED")]),
        (False, lambda: [run(), run(State="PENDING", Start="Unknown", End="Unknown")]),
        (False, lambda: [run(), run(start=4000, State="RUNNING", End="Unknown")]),
        (False, lambda: [run(), step(0, "RUNNING")]),
        (True, lambda: [run(WorkDir="/"), step(0, WorkDir="/")]),
        (False, lambda: [run(WorkDir="/"), step(0, "RUNNING", WorkDir="a|b")]),
        (False, lambda: [{"Comment": ""} | run(), step(0, "RUNNING", Comment="a|b")]),
        (False, lambda: [run(start=-3601)]),
        (False, lambda: [run(start=120)]),
        (False, lambda: [run(State=None)]),
        (False, lambda: [run(End=None)]),
        (False, lambda: [run(43)]),
    ],
)
def test_a_file_without_samples_goes_only_if_its_run_is_over(is_over, rows):
    empty = write_unmerged(42, with_empty_step=True)
    h5prof("merge", "--all", "-pp", "--output-dir=archive", "--remove", sacct(*rows()))
    assert empty.exists() != is_over


def test_a_file_that_changed_after_the_end_stays():
    empty = write_unmerged(42, with_empty_step=True)
    os.utime(empty, (EPOCH + 4000,) * 2)
    assert "kept" in merge("--remove", sacct(run(End=date(3600)))).stderr
    assert empty.exists()
