"""The sh5util personality: what scripts depend on, and each fault of the original."""

import csv
import os
import pwd
import shlex
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from support import (ENERGY, FILESYSTEM, NETWORK, TASKS, make_table, one_line, sh5util,
                     write_job_file, write_node_step)

USER = pwd.getpwuid(os.getuid()).pw_name
ITEM_FIGURES = "Step,ElaspedTime,MinNode,MinValue,MaxNode,MaxValue,Sum,Avg,NumNodes"
MINE = Path("profiles") / USER


def counting(dtype, **fields):
    """Three rows in which each field holds its own position."""
    return make_table(dtype, 3, **{name: dtype.names.index(name) for name in dtype.names[2:]}
                      | fields)


def node_tables(*tasks):
    energy = np.dtype([*ENERGY.descr[:2], ("CPUPower", "<u8"), ("NodePower", "<u8"),
                       ("CPUFrequency", "<u8")])
    return {"Energy": counting(energy), "Network": counting(NETWORK),
            "Filesystem": counting(FILESYSTEM),
            **{f"Tasks/{task}": counting(TASKS) for task in tasks}}


def write_job(job, folder=MINE):
    for step in 0, 1:
        write_node_step(folder, job, step, "snowflake01", node_tables(0, 1))
        write_node_step(folder, job, step, "snowflake02", node_tables(2, 3))
    write_node_step(folder, job, "batch", "snowflake01", node_tables(0))


@pytest.fixture
def site():
    """Runs our sh5util at a site whose configured profile folder holds job 42."""
    write_job(42)
    settings = {"SLURM_CONF": support.slurm_conf("etc", "profiles")}

    def run(line, status=0, **variables):
        return sh5util(*shlex.split(line), status=status,
                       env=support.environment(**settings, **variables))

    return run


def names(folder=".", pattern="*.*"):
    return sorted(path.name for path in Path(folder).glob(pattern))


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def distinct(path, *columns):
    return sorted({" ".join(row[column] for column in columns) for row in rows_of(path)})


def steps_of(path):
    with h5py.File(path, "r") as file:
        return list(file["Steps"])


def test_a_merge_writes_the_usual_name_and_removes_its_inputs(site):
    result = site("-j 42")
    assert (result.stdout, result.stderr) == (
        "", "sh5util: Merging node-step files into ./job_42.h5\n")
    assert names() == ["job_42.h5"] and names(MINE) == []
    assert len(support.read_tables("job_42.h5")) == 24


@pytest.mark.parametrize("line", ["-S -j 42 -o a.h5 -p profiles -v", "-Svj42 -oa.h5",
                                  "--savefiles --jobs=42 --output=a.h5 --profiledir=profiles --verb"])
def test_the_flags_of_a_merge(site, line):
    assert "42_batch_snowflake01.h5" in site(line).stderr
    assert steps_of("a.h5") == ["0", "1", "batch"] and len(names(MINE)) == 5


def test_a_given_folder_needs_no_configuration():
    write_job(42)
    assert "-p" in sh5util("-j", 42, status=1).stderr
    sh5util("-j", 42, "-p", "profiles")
    assert names() == ["job_42.h5"]


@pytest.mark.parametrize("flag, owner", [("--user=daemon", "daemon"), ("-u 1", "daemon"),
                                         ("--user closed-account", "closed-account")])
def test_user_picks_one_folder(site, flag, owner):
    write_node_step(f"profiles/{owner}", 42, 7, "n", node_tables(0))
    site(f"-j 42 {flag}")
    assert steps_of("job_42.h5") == ["7"] and len(names(MINE)) == 5


def test_the_default_user_is_the_caller(site):
    other = write_node_step("profiles/daemon", 42, 7, "n", node_tables(0))
    site("-j 42")
    assert steps_of("job_42.h5") == ["0", "1", "batch"] and other.exists()


def test_a_job_without_files_is_no_failure(site):
    assert site("-j 5").stderr == ("sh5util: Merging node-step files into ./job_5.h5\n"
                                   "sh5util: No node-step files found for jobid 5\n")
    assert names() == []


def test_the_unfinished_file_of_a_running_step_is_kept_for_later(site):
    batch = MINE / "42_batch_snowflake01.h5"
    finished = batch.read_bytes()
    batch.write_bytes(finished[:96])
    assert batch.name in site("-j 42").stderr
    assert steps_of("job_42.h5") == ["0", "1"] and names(MINE) == [batch.name]
    batch.write_bytes(finished)
    site("-j 42")
    assert steps_of("job_42.h5") == ["0", "1", "batch"] and names(MINE) == []


def test_a_second_merge_wipes_nothing_out(site):
    site("-j 42")
    before = Path("job_42.h5").read_bytes()
    site("-j 42")
    assert Path("job_42.h5").read_bytes() == before and names() == ["job_42.h5"]


def test_a_failed_merge_removes_nothing(site):
    site("-j 42 -o missing/job.h5", status=1)
    assert len(names(MINE)) == 5


def test_the_codec_comes_from_the_environment(site):
    site("-j 42", H5PROF_CODEC="gzip")
    with h5py.File("job_42.h5", "r") as file:
        assert file["Steps/0/Nodes/snowflake01/Energy"].compression == "gzip"


def test_a_merge_takes_exactly_the_steps_and_jobs_asked_for(site):
    write_job(43)
    write_job(44)
    site("-j 42.1,43,42.batch")
    assert steps_of("job_42.h5") == ["1", "batch"] and steps_of("job_43.h5") == ["0", "1", "batch"]
    assert names(MINE, "4[23]_*") == ["42_0_snowflake01.h5", "42_0_snowflake02.h5"]
    assert len(names(MINE, "44_*")) == 5


@pytest.mark.parametrize("jobs, steps", [("42.0", ["0"]), ("42.batch", ["batch"]),
                                         ("42.0,42.1", ["0", "1"])])
def test_an_extract_takes_exactly_the_steps_asked_for(site, jobs, steps):
    site("-j 42")
    site(f"-E -j {jobs} -s Tasks")
    assert distinct("extract_42.csv", "Step") == steps


def test_several_jobs_give_a_file_each_and_one_failure_stops_no_other(site):
    write_job(43)
    assert "job 5" in site("-E -j 42,5,43 -s Tasks", status=1).stderr
    assert names() == ["extract_42.csv", "extract_43.csv"]


@pytest.mark.parametrize("line, cause", [
    ("", "JobID must be specified"),
    ("-j 42_0", "Job array IDs not supported"),
    ("-j 42+0", "Het job IDs not supported"),
    ("-j 42a", "Failed to parse job ID"),
    ("-j 42,43 -o a.h5", "several jobs"),
    ("-j 42 -L", "-s SERIES"),
    ("-j 42 -I -s Tasks", "-d ITEM"),
    ("-j 42 -N n[", "not a node list"),
    ("-j 42 --bogus", "unknown option '--bogus'; try 'sh5util --help'"),
    ("-j 42 --l", "'--l' is ambiguous"),
    ("-j 42 --savefiles=no", "takes no value"),
    ("-j", "needs a value")])
def test_wrong_usage_is_one_line_and_touches_nothing(site, line, cause):
    message = one_line(site(line, status=2))
    assert message.startswith("sh5util: ") and cause in message
    assert names() == [] and len(names(MINE)) == 5


def test_an_unknown_user_is_an_error(site):
    assert "no such user 'nemo'" in site("-j 42 --user nemo", status=1).stderr


@pytest.mark.parametrize("flag", ["-h", "--help", "--usage", "-V", "--version"])
def test_help_and_version(flag):
    assert "sh5util" in sh5util(flag).stdout.splitlines()[0]


def test_it_is_also_a_subcommand():
    write_job(42)
    result = support.h5prof("sh5util", "-j", 42, "-p", "profiles")
    assert result.stderr == "sh5util: Merging node-step files into ./job_42.h5\n"


@pytest.mark.parametrize("short, long", [
    ("-E -s Tasks -l Node:TimeSeries -N snowflake02",
     "--extract --series=Tasks --level=node:timeseries --node=snowflake02"),
    ("-E -s Tasks", "--extract --series Tasks --level NODE:TOTALS"),
    ("-I -s Tasks -d RSS", "--item-extract --series=Tasks --data=RSS"),
    ("-L -s Tasks", "--list --series=Tasks")])
def test_long_options_mean_the_same(site, short, long):
    site("-j 42 -o a.h5")
    expected = site(f"{short} -j 42 -i a.h5 -o -").stdout
    assert expected and site(f"{long} --jobs=42 --input=a.h5 --output=-").stdout == expected
    assert site(f"{short} -i a.h5 -o -").stdout == expected


def test_a_misspelt_level_gives_the_time_series_as_in_slurm(site):
    assert "'Series' for Node:TimeSeries" in site("-E -j 42 -s Energy -l Series").stderr
    assert len(rows_of("extract_42.csv")) == 15


@pytest.mark.parametrize("merged", [False, True])
def test_the_examples_of_the_man_page_extract_and_remove_nothing(site, merged):
    if merged:
        site("--savefiles -j 42")
    site("-j 42 -N snowflake01 --level=Node:TimeSeries --series=Tasks")
    assert distinct("extract_42.csv", "Node", "Series") == ["snowflake01 0", "snowflake01 1"]
    assert len(rows_of("extract_42.csv")) == 15
    assert "Maximum accumulated power Value (6)" in site("-j 42 --series=Energy --data=power").stdout
    assert len(rows_of("Energy_power_42.csv")) == 9
    assert len(names(MINE)) == 5 and Path("job_42.h5").exists() == merged


@pytest.mark.parametrize("flag", ["-s Energy", "-l Node:Totals", "-N snowflake01"])
def test_each_flag_of_an_extract_implies_one(site, flag):
    site(f"-j 42 {flag}")
    assert names(".", "extract_42*.csv") == names() != [] and len(names(MINE)) == 5


@pytest.mark.parametrize("series, tasks", [("Task", "0123"), ("tasks", "0123"), ("Task_3", "3"),
                                           ("TASK-3", "3")])
def test_names_of_the_task_series(site, series, tasks):
    site(f"-E -j 42 -s {series}")
    assert distinct("extract_42.csv", "Series") == list(tasks)


@pytest.mark.parametrize("series, items", {
    "Energy": {"CPUPower": 2, "Power": 3, "power": 3, "NodePower": 3, "CPU_Frequency": 4},
    "lustre": {"Reads": 2, "Megabytes_Read": 3, "Writes": 4, "Megabytes_Write": 5},
    "Network": {"Packets_In": 2, "Packets_Out": 3, "Megabytes_In": 4, "Megabytes_Out": 5},
    "Task": {"CPU_Frequency": 2, "CPU_Time": 3, "CPU_Utilization": 4, "RSS": 5, "VM_Size": 6,
             "Pages": 7, "Read_Megabytes": 8, "Write_Megabytes": 9, "WriteMB": 9}}.items())
def test_every_item_of_the_man_page(site, series, items):
    for item, position in items.items():
        site(f"-I -j 42 -s {series} -d {item}")
        assert list(map(float, distinct(f"{series}_{item}_42.csv", "MaxValue"))) == [position]


def test_an_unknown_item_lists_the_valid_ones(site):
    assert "CPUPower, NodePower" in site("-I -j 42 -s Energy -d heat", status=1).stderr
    assert names() == []


def test_an_extract_without_a_series_writes_each(site):
    site("-E -j 42")
    site("-E -j 42 -o all.v1.txt")
    series = ["Energy", "Filesystem", "Network", "Tasks"]
    assert names() == [pattern.format(name) for pattern in ("all.v1_{}.txt", "extract_42_{}.csv")
                       for name in series]
    for name in series:
        assert Path(f"extract_42_{name}.csv").read_text() == site(f"-E -j 42 -s {name} -o -").stdout
    assert "give -s" in site("-E -j 42 -o -", status=1).stderr


@pytest.mark.parametrize("mode", ["-E", "-I -d RSS", "-L"])
def test_a_node_without_the_series_is_skipped(mode):
    write_job_file("job_1.h5", {"0": {"bare": {"Energy": counting(ENERGY)},
                                      "busy": {"Tasks/0": counting(TASKS)}}})
    text = sh5util(*mode.split(), "-j", 1, "-s", "Tasks", "-o", "-").stdout
    assert ("RSS" if mode == "-L" else "busy") in text and "bare" not in text
    assert "series Energy, Tasks" in sh5util(*mode.split(), "-j", 1, "-s", "Network", status=1).stderr
    assert names() == ["job_1.h5"]


@pytest.mark.parametrize("mode", ["-E", "-E -s Tasks -l Node:TimeSeries", "-I -s Tasks -d RSS"])
def test_an_unreadable_chunk_fails_with_the_cause_and_leaves_no_file(mode):
    write_job_file("job_1.h5", {"0": {"n": {"Energy": counting(ENERGY),
                                            "Tasks/0": make_table(TASKS, 100)}}})
    with h5py.File("job_1.h5", "r+") as file:
        file["Steps/0/Nodes/n/Tasks/0"].id.write_direct_chunk((50,), b"not deflate")
    message = sh5util(*mode.split(), "-j", 1, status=1).stderr.splitlines()[-1]
    assert "Tasks/0" in message and "chunk" in message and names() == ["job_1.h5"]


@pytest.mark.parametrize("mode", ["-E", "-I -d RSS"])
def test_csv_never_replaces_a_profile(site, mode):
    write_job(43)
    site("-j 43")
    for path in Path("job_43.h5"), MINE / "42_1_snowflake01.h5":
        before = path.read_bytes()
        assert path.name in site(f"{mode} -j 42.0 -s Tasks -o {path}", status=1).stderr
        assert path.read_bytes() == before


def test_item_extract_pairs_samples_by_position_under_one_header():
    def rss(*values, start=1):
        return make_table(TASKS, len(values), start, RSS=values)

    write_job_file("job_1.h5", {
        "0": {"a": {"Tasks/0": rss(5, 9, 4), "Tasks/1": rss(7)}},
        "1": {"a": {"Tasks/0": rss(2, start=6)}, "b": {"Tasks/1": rss(1, start=6)}}})
    result = sh5util("-I", "-j", 1, "-s", "Tasks", "-d", "RSS")
    assert Path("Tasks_RSS_1.csv").read_text().splitlines() == [
        ITEM_FIGURES + ",a,a,b",
        "0,1,0 a,5,1 a,7,12,6.000000,2,5,7,0",
        "0,2,0 a,9,0 a,9,9,9.000000,1,9,0,0",
        "0,3,0 a,4,0 a,4,4,4.000000,1,4,0,0",
        "1,6,1 b,1,0 a,2,3,1.500000,2,2,0,1"]
    assert result.stdout.splitlines() == [
        "    Step 0 Maximum accumulated RSS Value (12) occurred at Time=1, Ave Node 6.000000",
        "    Step 1 Maximum accumulated RSS Value (3) occurred at Time=6, Ave Node 1.500000"]


def test_item_extract_of_a_double_has_the_real_time_and_node():
    write_job_file("job_1.h5", {"0": {
        "=a": {"Network": make_table(NETWORK, 2, 10, InMB=[0.25, 2.5])},
        "b,c": {"Network": make_table(NETWORK, 2, 10, InMB=[0.5, -1])}}})
    result = sh5util("-I", "-j", 1, "-s", "Network", "-d", "InMB")
    assert Path("Network_InMB_1.csv").read_text().splitlines() == [
        ITEM_FIGURES + ',Network =a,"Network b,c"',
        "0,10,'=a,0.250000,\"b,c\",0.500000,0.750000,0.375000,2,0.250000,0.500000",
        "0,11,\"b,c\",-1.000000,'=a,2.500000,1.500000,0.750000,2,2.500000,-1.000000"]
    assert result.stdout == ("    Step 0 Maximum accumulated InMB Value (1.500000) occurred at "
                             "Time=11, Ave Node 0.750000\n")


def test_item_extract_of_tasks_that_end_apart_agrees_with_numpy(recorded):
    sh5util("-I", "-j", "12.0", "-s", "Tasks", "-d", "RSS", "-p", recorded, "--user", "root")
    tables = [table["RSS"] for path in sorted(recorded.glob("root/12_0_*"))
              for name, table in support.read_tables(path).items() if "Tasks" in name]
    rows = max(map(len, tables))
    expected = np.array([np.pad(table, (0, rows - len(table))) for table in tables]).T
    cells = np.loadtxt("Tasks_RSS_12.csv", str, delimiter=",", skiprows=1)
    assert len(tables) == 12 and np.array_equal(cells[:, 9:].astype(int), expected)
    assert np.array_equal(cells[:, 6].astype(int), expected.sum(1))
