"""The recorder inside a real Slurm."""

import json
import os
import re
import shutil
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import h5py
import pytest

import recorder_support
import support
from recorder_cluster_support import (
    AS_USER,
    NEEDS_CLUSTER,
    USER,
    await_journals,
    complaints,
    end_of,
    epoch_times,
    h5prof_as_user,
    journals,
    log_lines,
    recording_cluster,
    submit_as_user,
    until,
)
from recorder_support import RECORDER, attributes_of, dump, dump_node, dump_node_step, reference
from slurm_support import wait_until

pytestmark = NEEDS_CLUSTER


@pytest.fixture(scope="module")
def slurm():
    with recording_cluster([RECORDER.name, recorder_support.LOAD.name]) as cluster:
        yield cluster


def test_doctor_passes_a_set_up_that_works(slurm):
    report = slurm.run(support.H5PROF, "doctor", "--recorder").stdout
    assert slurm.version in report and "records the job's" in report
    assert "ProfileHDF5Dir" in slurm.run("scontrol", "show", "config").stdout


@pytest.mark.usefixtures("crashing")  # Meanwhile, to save time.
def test_a_running_step_is_read_by_its_user_and_equals_the_finished_file(slurm):
    load = f"LOAD='3 20 {slurm.folder}/load'"
    script = f"srun ls -l /proc/self/fd; {load} srun -n2 -N2 {until('read')}"
    job = submit_as_user(slurm, script, "--profile=all", "-w", "node[1,4]", "-n4")
    await_journals(slurm, job, 2, step=1)
    paths = journals(slurm, job)
    assert len(paths) == 3 and {path.stat().st_uid for path in paths} == {USER.pw_uid}
    wait_until(lambda: all(len(dump(path)["tables"]) >= 2 for path in paths))
    time.sleep(3)
    read_at = time.time()
    running = [dump(path, *AS_USER, slurm.folder / "dump_journal") for path in paths]
    assert all(epoch_times(journal)[-1] >= read_at - 5 for journal in running)
    extract = ["extract", "-j", job, "-s", "Tasks"]
    early = h5prof_as_user(slurm, *extract)
    assert "still running" in early.stderr
    for command in ["info"], ["report"], ["item", "-s", "Tasks", "-d", "RSS"]:
        assert "still running" in h5prof_as_user(slurm, *command, "-j", job).stderr
    assert "The job is still running" in (slurm.folder / f"job_{job}.html").read_text()
    records = json.loads(h5prof_as_user(slurm, "scan", paths[0].parent, "--format=json").stdout)
    (record,) = [record for record in records if record["job"] == job]
    assert record["complete"] is False and record["notes"][0]["name"] == "running"
    screen = h5prof_as_user(slurm, "summary", "-j", job).stdout
    assert "The job is still running" in screen and "partition all" in screen
    (slurm.folder / "read").touch()
    assert end_of(slurm, job) == "COMPLETED"

    assert not journals(slurm, job) and not complaints(slurm, job)
    late = h5prof_as_user(slurm, *extract)
    assert late.stderr == "" and len(early.stdout.split()) > 9
    assert set(early.stdout.split()) <= set(late.stdout.split())
    output = (slurm.folder / f"slurm-{job}.out").read_text()
    assert "pipe:" in output and str(slurm.profiles) not in output
    for path, journal in zip(paths, running, strict=True):
        finished = dump_node_step(path.with_name(journal["file_name"]))
        assert finished["attributes"].pop("End State") == "COMPLETED"
        assert finished["attributes"].pop("CPU Microseconds") > 0
        assert not journal["is_final"] and journal["attributes"] == finished["attributes"]
        assert journal["tables"].keys() == finished["tables"].keys()
        for name, table in journal["tables"].items():
            assert list(table["fields"].items()) == list(finished["tables"][name]["fields"].items())
            assert len(table["rows"]) >= (20 if name.startswith("Load") else 1)
            assert table["rows"] == finished["tables"][name]["rows"][: len(table["rows"])]
    assert {"Load2", "Network", "Tasks/0"} <= running[0]["tables"].keys()


def kill_slurmstepd(journal):
    """Kills the process of this cluster that writes the journal, and returns when that was."""
    process = dump(journal)["pid"]
    assert Path(f"/proc/{process}/comm").read_text() == "slurmstepd\n"
    assert not dump(journal)["is_final"]
    killed_at = time.time()
    os.kill(process, signal.SIGKILL)
    wait_until(lambda: dump(journal)["is_final"])
    return killed_at


def crash_two_jobs(slurm):
    """One job loses a step's node and goes on. Another loses its batch step, and is requeued."""
    script = f"srun {until('killed')} & {until('killed')}; sleep 8"
    job = submit_as_user(slurm, script, "--profile=all", "-w", "node[1-2]", "-n2")
    requeued = submit_as_user(
        slurm, f"{until('killed')}; sleep 3", "--profile=task", "--requeue", "-w", "node3"
    )
    doomed = [await_journals(slurm, job, 2, step=0)[1], *await_journals(slurm, requeued, 1)]
    wait_until(lambda: all(len(epoch_times(dump(path))) >= 6 for path in doomed))
    times = [kill_slurmstepd(path) for path in doomed]
    (slurm.folder / "killed").touch()
    slurm.requeue(requeued)
    slurm.restart(requeued)
    slurm.wait_for_end(job, requeued)
    kept = [Path(shutil.copy(path, slurm.folder)) for path in doomed]
    return list(zip([job, requeued], kept, times, strict=True))


@pytest.fixture(scope="module")
def crashing(slurm):
    with ThreadPoolExecutor() as pool:
        yield pool.submit(crash_two_jobs, slurm)


@pytest.fixture
def crashes(crashing):
    return crashing.result()


def test_a_killed_node_keeps_its_samples_and_the_report_shows_their_end(slurm, crashes):
    job, path, killed_at = crashes[0]
    journal = dump(path)
    with pytest.raises(OSError, match="truncated"):
        dump_node_step(slurm.profiles / USER.pw_name / journal["file_name"])
    assert h5prof_as_user(slurm, "merge", "-j", job, "--remove").stderr == ""
    assert not journals(slurm, job) and not slurm.files(job)

    with h5py.File(slurm.folder / f"job_{job}.h5") as file:
        dead, sound = (dump_node(file[f"Steps/0/Nodes/node{number}"]) for number in (2, 1))
    assert dead["tables"] == journal["tables"] and "Network" in dead["tables"]
    assert dead["attributes"]["Cut Short"] == 1 and "Cut Short" not in sound["attributes"]
    times = epoch_times(dead)
    assert killed_at - 5 <= times[-1] <= killed_at and len(times) >= 6

    h5prof_as_user(slurm, "report", "-j", job)
    page = (slurm.folder / f"job_{job}.html").read_text()
    end = re.search(r"Step 0 on node2: the profile was cut short[^<]* at (\S+)\.<", page)[1]
    assert abs(datetime.fromisoformat(end).timestamp() - times[-1]) <= 1


def test_a_requeue_keeps_both_runs(slurm, crashes):
    job, path, killed_at = crashes[1]
    (second_run,) = [dump_node_step(file) for file in slurm.files(job)]
    assert "to an earlier run" in h5prof_as_user(slurm, "merge", "-j", job, "--remove").stderr
    assert not journals(slurm, job) and not slurm.files(job)
    with h5py.File(slurm.folder / f"job_{job}.h5") as file:
        assert dump_node(file["Steps/batch/Nodes/node3"]) == second_run
    with h5py.File(slurm.folder / f"job_{job}.bak1.h5") as file:
        first_run = dump_node(file["Steps/batch/Nodes/node3"])
    assert first_run["tables"] == dump(path)["tables"]
    assert epoch_times(first_run)[-1] >= killed_at - 5


def test_a_journal_cut_at_any_byte_reads_as_a_prefix(crashes):
    _, path, _ = crashes[1]
    data = path.read_bytes()
    (rows,) = [table["rows"] for table in dump(path)["tables"].values()]
    lines = support.h5prof("extract", path, "-s", "Tasks").stdout.split()
    ends = [(kind, end) for kind, _, end in reference.records(data)]
    cuts = [Path(f"{path.stem}.{size}") for size in range(len(data) + 1)]
    for size, cut in enumerate(cuts):
        cut.write_bytes(data[:size])
    result = support.run(recorder_support.DUMP_JOURNAL, *cuts, status=1)
    first = ends[0][1]
    assert result.stderr.count("the journal is empty") == first
    for size, line in zip(range(first, len(cuts)), result.stdout.splitlines(), strict=True):
        cut, tables = cuts[size], json.loads(line)["tables"].values()
        count = sum(kind == reference.ROW and end <= size for kind, end in ends)
        assert [row for table in tables for row in table["rows"]] == rows[:count]
        if count and size % 61 == 0:
            assert (
                support.h5prof("extract", cut, "-s", "Tasks").stdout.split() == lines[: count + 1]
            )
    assert count == len(rows) >= 6


def summary_of(path):
    return json.loads(support.h5prof("summary", path, "--format=json").stdout)


def test_the_jobs_facts_reach_the_job_file_and_its_summary(slurm):
    wasteful = ["--profile=task", "-w", "node[3-4]", "--ntasks-per-node=3", "--mem-per-cpu=4000"]
    idle = slurm.submit("sleep 7", *wasteful)
    Path(slurm.folder / "mixed.sh").write_text(
        "#!/bin/sh\nsrun --profile=task true : --profile=task true\n"
    )
    components = ["--profile=task", "-w", "node1", ":", "--profile=task", "-w", "node2"]
    mixed = int(slurm.run("sbatch", "--parsable", *components, "mixed.sh", cwd=slurm.folder).stdout)
    options = [
        "--profile=task",
        "-J",
        "naïve, run",
        "-A",
        "physics",
        "-w",
        "node[1-2]",
        "--ntasks-per-node=3",
    ]
    script = "srun --mem=200 --gres=gpu:1 true"
    job = slurm.submit(script, *options, "--mem=1000", "--gres=gpu:2", "--array=7")
    assert end_of(slurm, job) == "COMPLETED"
    slurm.run(support.SLURM_SH5UTIL, "-S", "-j", job, "-o", "theirs.h5")
    support.h5prof("merge", "-j", job, "-p", slurm.profiles, "-o", "ours.h5")
    facts = {
        "Job Name": "naïve, run",
        "Job Account": "physics",
        "Job Partition": "all",
        "Job Node List": "node[1-2]",
        "Job CPUs per Node": "3(x2)",
        "Job Memory Bytes": 1000 << 20,
        "Array Job": job,
        "Array Task": 7,
        "Slurm Version": slurm.version,
    }
    for name in "theirs.h5", "ours.h5":
        with h5py.File(name) as file:
            batch = attributes_of(file["Steps/batch/Nodes/node1"])
            step = attributes_of(file["Steps/0/Nodes/node2"])
        assert facts.items() <= batch.items() and facts.items() <= step.items()
        assert (batch["Step GPUs"], batch["Step Memory Bytes"]) == (2, 1000 << 20)
        assert (step["Step GPUs"], step["Step Memory Bytes"]) == (1, 200 << 20)
        record = summary_of(name)
        assert (record["name"], record["account"]) == ("naïve, run", "physics")
        assert (record["array_job"], record["array_task"], record["cpus_held"]) == (job, 7, 6)
        assert record["gpus_held"] is None  # No step showed those of node2.

    assert end_of(slurm, idle) == "COMPLETED"
    support.h5prof("merge", "-j", idle, "-p", slurm.profiles, "--remove")
    record = summary_of(f"job_{idle}.h5")
    assert (record["nodes_held"], record["cpus_held"]) == (2, 6)
    assert record["requested_node_memory_bytes"] == 3 * 4000 << 20
    assert not any(record["suggestion"].values()), "only accounting tells that the job completed"

    # The recorder takes no allocation from the variables of a heterogeneous job.
    assert end_of(slurm, mixed) == "COMPLETED"
    for path in slurm.files(mixed) + slurm.files(mixed + 1):
        names = dump_node_step(path)["attributes"].keys()
        assert "Job Name" in names and "Job Node List" not in names
    assert slurm.files(mixed + 1)


def test_whatever_has_the_journals_name_is_left_untouched(slurm):
    slurm.run(*AS_USER, "srun", "--profile=task", "true", cwd=slurm.folder)
    target, absent = slurm.folder / "target", slurm.folder / "absent"
    target.write_text("precious")
    target.chmod(0o666)
    plants = [
        lambda path: path.symlink_to(target),
        lambda path: path.symlink_to(absent),
        lambda path: path.hardlink_to(target),
    ]
    jobs = [submit_as_user(slurm, "true", "--profile=task", "-H", "-w", "node1") for _ in plants]
    now = int(time.time())
    planted = []
    for job, plant in zip(jobs, plants, strict=True):
        for second in range(now, now + 120):
            planted.append(slurm.profiles / USER.pw_name / f"journal.{job}_batch_node1.{second}")
            plant(planted[-1])
    slurm.run("scontrol", "release", ",".join(map(str, jobs)))
    for job in jobs:
        assert end_of(slurm, job) == "COMPLETED"
        assert complaints(slurm, job) == ["cannot create the journal: File exists"]
        assert "Job Name" in dump_node_step(*slurm.files(job))["attributes"]
    assert target.read_text() == "precious" and not absent.exists()
    assert (target.stat().st_uid, stat.S_IMODE(target.stat().st_mode)) == (0, 0o666)
    for path in planted:
        path.unlink()


def test_jobs_succeed_in_a_full_folder(slurm):
    daemon = (slurm.folder / "slurmd-node1.pid").read_text().strip()
    inside = ["nsenter", f"--target={daemon}", "--mount"]
    folder = slurm.profiles / "root"
    folder.mkdir(exist_ok=True)
    support.run(*inside, "mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", folder)
    disk = Path(f"/proc/{daemon}/root{folder}")
    try:
        overtaken = slurm.submit(until("full"), "--profile=task")
        wait_until(lambda: any(epoch_times(dump(p)) for p in disk.glob("j*") if p.stat().st_size))
        space = os.statvfs(disk)
        (disk / "filler").write_bytes(bytes((space.f_bavail - 1) * space.f_bsize))
        last_block = slurm.submit("true", "--profile=task")
        assert end_of(slurm, last_block) == "COMPLETED"
        assert end_of(slurm, slurm.submit("true", "--profile=task")) == "COMPLETED"
        (slurm.folder / "full").touch()
        assert end_of(slurm, overtaken) == "COMPLETED"

        assert complaints(slurm, last_block) == [
            "cannot start the journal: No space left on device"
        ]
        assert len(complaints(slurm, overtaken)) == 1
        (kept,) = disk.glob("journal.*")
        assert dump(kept)["file_name"].startswith(f"{overtaken}_") and epoch_times(dump(kept))
    finally:
        support.run(*inside, "umount", "--lazy", folder)


def test_the_journal_stays_if_slurms_file_is_removed_under_the_step(slurm):
    script = f"rm {slurm.profiles}/root/${{SLURM_JOB_ID}}_batch_*.h5; sleep 2"
    job = slurm.submit(script, "--profile=task")
    assert end_of(slurm, job) == "COMPLETED"
    journal = dump(*journals(slurm, job))
    assert journal["is_final"] and journal["end_time"] >= epoch_times(journal)[-1]
    assert complaints(slurm, job) == ["the journal stays, since Slurm's own file has been removed"]


def test_a_hundred_short_jobs_leave_no_journal_and_no_error(slurm):
    old_lines, old_journals = set(log_lines(slurm)), journals(slurm)
    old_files = set(slurm.profiles.glob("*/*.h5"))
    script = f'[ -n "$SLURM_RESTART_COUNT" ] || {until("never")}'
    requeued = slurm.submit(script, "--profile=task", "--requeue", "-w", "node1")
    await_journals(slurm, requeued, 1)
    for _ in range(2):
        slurm.submit("true", "--profile=task", "--array=1-40")
    for _ in range(19):
        slurm.submit("srun sleep 1", "--profile=all", "-N2")
    unprofiled = slurm.submit("srun true")
    slurm.requeue(requeued)
    slurm.restart(requeued)
    wait_until(lambda: not slurm.jobs())

    assert journals(slurm) == old_journals and not slurm.files(unprofiled)
    # Slurm's plugin alone logs these too.
    usual = "TRES ic/sysfs not configured|DUE TO JOB REQUEUE|Ignoring file-less GPU"
    new_lines = [line for line in log_lines(slurm) if line not in old_lines]
    errors = [line for line in new_lines if re.search("error:|h5prof|HDF5", line)]
    assert not [line for line in errors if not re.search(usual, line)]
    files = set(slurm.profiles.glob("*/[0-9]*.h5")) - old_files
    jobs = {path.name.split("_")[0] for path in files}
    assert len(jobs) == 100 and len(files) == 100 + 19 * 2
    tables = sum(len(support.read_tables(path)) for path in files)
    script = f'for job; do {support.SLURM_SH5UTIL} -j "$job" || exit; done'
    assert "error" not in slurm.run("sh", "-c", script, "sh", *jobs).stderr
    assert sum(len(support.read_tables(f"job_{job}.h5")) for job in jobs) == tables >= 19 * 3
    assert not any(path.exists() for path in files)


@pytest.mark.parametrize(
    "options, inherited, cpus, memory",
    [
        ("-c3 --mem-per-cpu=2G", {}, 3, 2 << 30),
        ("-n2 --mem=1G", {}, 1, None),
        ("--mem=1G", {"SLURM_CPUS_PER_TASK": "5", "SLURM_MEM_PER_CPU": "9"}, 1, None),
    ],
)
def test_the_batch_step_has_the_form_of_the_request(slurm, options, inherited, cpus, memory):
    command = ["sbatch", "--parsable", "--profile=task", *options.split(), "--wrap=true"]
    job = int(slurm.run(*command, env=inherited, cwd=slurm.folder).stdout)
    assert end_of(slurm, job) == "COMPLETED"
    facts = dump_node_step(*slurm.files(job))["attributes"]
    assert (facts["Job CPUs per Task"], facts.get("Job Memory Bytes per CPU")) == (cpus, memory)


def test_the_time_limit_is_the_jobs_own_and_not_that_of_the_job_that_submitted_it(slurm):
    inherited = {"SLURM_JOB_START_TIME": "1000", "SLURM_JOB_END_TIME": "1060"}
    command = ["sbatch", "--parsable", "--profile=task", "--time=10:00:00", "--wrap"]
    submitted = slurm.run(*command, f"srun true; {until('limit')}", env=inherited, cwd=slurm.folder)
    job = int(submitted.stdout)
    wait_until(lambda: len(slurm.files(job)) == 2)
    (journal,) = await_journals(slurm, job, 1, step="batch")
    wait_until(lambda: len(epoch_times(dump(journal))) >= 3)
    running = dump(journal)["attributes"]
    (slurm.folder / "limit").touch()
    assert end_of(slurm, job) == "COMPLETED"

    limit = 36000 if slurm.version >= "23.02" else None
    for facts in running, *(dump_node_step(path)["attributes"] for path in slurm.files(job)):
        if limit:
            assert facts["Job End Time"] - facts["Job Start Time"] == limit
            assert 0 <= facts["Step Start Time"] - facts["Job Start Time"] < 120
        else:
            assert not {"Job Start Time", "Job End Time"} & facts.keys()
    support.h5prof("merge", "-j", job, "-p", slurm.profiles, "--remove", "--ended")
    assert summary_of(f"job_{job}.h5")["time_limit_seconds"] == limit


@pytest.mark.parametrize("profile", ["task", "all"])
def test_a_launch_that_fails_leaves_a_closed_file_and_no_journal(slurm, profile):
    job = submit_as_user(slurm, "true", f"--profile={profile}", "-o", "/proc/no/output")
    assert end_of(slurm, job) == "FAILED"
    assert not journals(slurm, job) and not complaints(slurm, job)
    assert "Step Start Time" in dump_node_step(*slurm.files(job))["attributes"]
