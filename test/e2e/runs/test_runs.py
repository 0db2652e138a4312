"""h5prof runs: a row for each benchmark run, and groups with their outliers."""

import csv
import io
import json
import os
import random
import statistics
from pathlib import Path

import pytest
from support import ENERGY, TASKS, environment, h5prof, make_table, one_line, write_job_file

CONFIG = """SLURM_JOBID=42
SLURM_NODELIST=n[01-04]
MPI_VER=1.8.3
WALL_CLOCK=93
START_DATE=2014-11-06_19:01:57
"""
ROW = {"job": 42, "start": "2014-11-06T19:01:57", "nodes": "n[01-04]", "node_count": 4,
       "mpi_version": "1.8.3", "wall_seconds": 93, "hpcg_gflops": None, "cpu_efficiency": None,
       "peak_memory_bytes": None, "energy_joules": None, "folder": "tree/a"}
OSU = "# OSU MPI Latency Test\n# Size  Latency (us)\n0   1.00\n1024   2.00\n4096   9.00\n"
VALID = "HPCG result is VALID with a GFLOP/s rating of"


def write_run(name, config=CONFIG, files=None):
    folder = Path("tree") / name
    folder.mkdir(parents=True)
    for file, text in {"job.cfg": config, **(files or {})}.items():
        (folder / file).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def write_latencies(latencies, first_job=100, config="MPI_VER=1.8\n"):
    for job, latency in enumerate(latencies, first_job):
        write_run(str(job), f"SLURM_JOBID={job}\n{config}",
                  {} if latency is None else {"osu_latency.out": f"8 {latency}\n"})


def rows(*options):
    result = h5prof("runs", "tree", "--format", "json", *options)
    assert result.stderr == ""
    return json.loads(result.stdout)


def rows_and_warning():
    result = h5prof("runs", "tree", "--format", "json", status=3)
    return json.loads(result.stdout), one_line(result)


def test_row_holds_the_configuration_and_results():
    write_run("a", files={"osu_latency.out": OSU, "osu_bw.out": "1 10.5\n2 20.5\n",
                          "HPCG.yaml": f"Final Summary:\n  {VALID}: 4.71362\n"})
    assert rows() == [ROW | {"osu_bw": 15.5, "osu_latency": 4, "hpcg_gflops": 4.71362}]


def test_formats_leave_a_missing_value_empty():
    write_run("a", files={"osu_latency.out": OSU})
    write_run("b", "SLURM_JOBID=43\nWALL_CLOCK=\n")
    assert h5prof("runs", "tree/", "--format", "csv").stdout.splitlines() == [
        "job,start,nodes,node_count,mpi_version,wall_seconds,osu_latency,hpcg_gflops,"
        "cpu_efficiency,peak_memory_bytes,energy_joules,folder",
        "42,2014-11-06T19:01:57,n[01-04],4,1.8.3,93,4,,,,,tree/a",
        "43,,,,,,,,,,,tree/b"]
    table = [line.split() for line in h5prof("runs", "tree").stdout.splitlines()]
    assert table[0][-3:] == ["wall_seconds", "osu_latency", "folder"]
    assert table[2] == ["43", *"------", "tree/b"]


@pytest.mark.parametrize("config", [
    CONFIG.replace("\n", "\r\n"),
    "\ufeff" + CONFIG,
    CONFIG.rstrip(),
    CONFIG.replace("\n", "\n\n# MPI_VER=0\n"),
    CONFIG.replace("\n", "  # it's a note\n"),
    CONFIG.replace("=", '="').replace("\n", '"\n'),
    CONFIG.replace("=", "='").replace("\n", "' # note\n"),
    CONFIG.replace("=", " = ").replace("\n", ";\n\t"),
    CONFIG.lower(),
    "".join(f"export\u00a0{line}\u00a0\n" for line in CONFIG.splitlines()),
    "".join(f"export {line}\n" for line in CONFIG.splitlines()),
    "".join(f"declare -x {line}\n" for line in CONFIG.splitlines()),
    CONFIG.replace("JOBID", "JOB_ID").replace("NODELIST", "JOB_NODELIST"),
    "MPI_VER=0\nNOTE='two\nlines'\nBASH_FUNC_f%%=() { true\n}\n" + CONFIG,
])
def test_spelling_of_the_configuration_changes_nothing(config):
    write_run("a", config)
    assert rows() == [ROW]


@pytest.mark.parametrize("text, value", [
    ('"Open MPI # 4"', "Open MPI # 4"), ("Open MPI 4", "Open MPI 4"), ("a#b=c", "a#b=c"),
    (r'"say \"4\""', 'say "4"'), ("Ada's", "Ada's"), ("1.10", "1.10"), ('""', None),
    (" # unknown", None), ("$(date)", "$(date)"),
])
def test_value_stays_text(text, value):
    write_run("a", f"MPI_VER={text}\n")
    assert rows()[0]["mpi_version"] == value


@pytest.mark.parametrize("text, seconds", [
    ("0", 0), ("93.5", 93.5), ("01:33", 93), ("01:01:33", 3693), ("2-00:00:01", 172801),
    ("1m33.500s", 93.5), ("90 s", 90), ("1h 2min", 3720),
])
def test_wall_clock(text, seconds):
    write_run("a", f"WALL_CLOCK={text}\n")
    assert rows()[0]["wall_seconds"] == seconds


@pytest.mark.parametrize("line, column", [
    *((f"WALL_CLOCK={text}", "wall_seconds")
      for text in ("soon", "-5", "93,5", "1:2:3:4", "1:", "1-02:03", "5ms", "nan")),
    ("START_DATE=06/11/2014", "start"), ("START_DATE=2014-02-30_10:00:00", "start"),
])
def test_bad_value_is_named_and_left_empty(line, column):
    write_run("a", CONFIG + line)
    found, warning = rows_and_warning()
    assert found == [ROW | {column: None}]
    assert "tree/a/job.cfg: {}: '{}'".format(*line.split("=")) in warning


def test_runs_are_in_order_of_start_and_keep_their_clock():
    write_run("a", "SLURM_JOBID=3\n")
    write_run("b", "SLURM_JOBID=2\nSTART_DATE=2024-03-31_02:30:00\n")
    os.utime(write_run("b/deep/er", "SLURM_JOBID=1\nSTART_DATE=2023-01-01 10:00:00\n") / "job.cfg",
             (2e9, 2e9))
    Path("tree/latest").symlink_to("b")
    Path("tree/b/loop").symlink_to("..")
    result = h5prof("runs", "tree", "--format", "json",
                    env=environment(TZ="CET-1CEST,M3.5.0,M10.5.0/3"))
    assert [(row["job"], row["start"]) for row in json.loads(result.stdout)] == [
        (1, "2023-01-01T10:00:00"), (2, "2024-03-31T02:30:00"), (3, None)]


@pytest.mark.parametrize("limit, mean", [("0", 1), ("1023", 1), ("1024", 1.5), ("4K", 4)])
def test_max_size_includes_that_size(limit, mean):
    write_run("a", files={"osu_latency.out": OSU})
    assert rows("--max-size", limit)[0]["osu_latency"] == mean


@pytest.mark.parametrize("text, mean", [
    ("\ufeff" + OSU.replace("\n", "\r\n\r\n"), 4),
    ("[n01:77] warning 5\n-----\n" + OSU + "2 total processes killed\n", 4),
    (OSU + "8192", 4),
    ("1\t2.0\t1.0\t3.0\t1000\n2 4.0 1.0 9.0 1000 Pass\n", 3),
    ("# Avg Latency(us)\n      2.25\n", 2.25),
])
def test_osu_output(text, mean):
    write_run("a", files={"osu_latency.out": text})
    assert rows()[0]["osu_latency"] == mean


@pytest.mark.parametrize("text, cause", [
    (OSU + "8192 9,50\n", "line 6: '9,50'"), ("1,1.71\n", "line 1: '1,1.71'"),
    (OSU + "8192 -nan\n", "line 6: '-nan'"), (OSU + "9.50\n", "no message size"),
    (OSU.encode("utf-16"), "UTF-16"),
])
def test_damaged_osu_output_is_not_averaged(text, cause):
    write_run("a", files={"osu_latency.out": text})
    found, warning = rows_and_warning()
    assert found == [ROW | {"osu_latency": None}]
    assert "tree/a/osu_latency.out" in warning and cause in warning


@pytest.mark.parametrize("files, rating", [
    ({"HPCG-Benchmark_3.1.txt": f"Final Summary::{VALID}=12.5\r\n"}, 12.5),
    ({"h.yaml": f"  {VALID} : 1.25e+03\n"}, 1250),
    ({"h_2020-01-09.txt": f"{VALID}=1\n", "h_2020-01-10.txt": f"{VALID}=2\n", "z.txt": b"\0"}, 2),
    ({"h.log": f"{VALID}=3\n"}, None),
])
def test_hpcg_rating(files, rating):
    write_run("a", files=files)
    assert rows()[0]["hpcg_gflops"] == rating


def test_damaged_hpcg_rating_is_named():
    write_run("a", files={"h.txt": f"{VALID}=12,5\n"})
    found, warning = rows_and_warning()
    assert found == [ROW] and "tree/a/h.txt: line 1: '12,5'" in warning


@pytest.mark.parametrize("compressed", [False, True])
def test_profile_gives_efficiency_memory_and_energy(compressed):
    folder = write_run("a")
    task = make_table(TASKS, 601, CPUTime=[0] + [0.5] * 600, CPUUtilization=50, RSS=1024)
    tables = {"Tasks/0": task, "Tasks/1": task, "Energy": make_table(ENERGY, 601, Power=200)}
    plain = write_job_file("job_42.h5", {"0": {"n01": tables}})
    if compressed:
        h5prof("repack", plain, folder / plain.name)
    else:
        plain.rename(folder / plain.name)
    (folder / "job_43.h5").write_text("another job's")
    [row] = rows()
    assert row["cpu_efficiency"] == pytest.approx(0.5, rel=0.005)
    assert row["peak_memory_bytes"] == 2 << 20
    assert row["energy_joules"] == pytest.approx(200 * 600, rel=0.005)


def test_unreadable_profile_keeps_the_row():
    write_run("a", files={"job_42.h5": "not HDF5"})
    found, warning = rows_and_warning()
    assert found == [ROW] and "tree/a/job_42.h5" in warning


@pytest.mark.parametrize("config, cause", [
    ("MPI_VER: 1.8\n", "no KEY=VALUE"), ('MPI_VER="1.8\n', "line 1: the quote"),
    (b"A=\0", "NUL"), ("A=" + "x" * 100_000, "longer than"), (None, "not a regular file"),
], ids=["colons", "quote", "binary", "long", "pipe"])
def test_unreadable_configuration_skips_its_run(config, cause):
    write_run("a")
    path = write_run("b", config or "") / "job.cfg"
    if config is None:
        path.unlink()
        os.mkfifo(path)
    found, warning = rows_and_warning()
    assert found == [ROW] and str(path) in warning and cause in warning


def test_groups_give_count_mean_deviation_and_outlier():
    slow = [1.70, 1.72, 21.69, 1.71, None]
    write_latencies(slow, 100, "SLURM_NODELIST=n[1,2]\nMPI_VER=1.10\n")
    write_latencies([21.5], 200, "slurm_nodelist='n[1,2]'\nmpi_ver=1.8\n")
    write_latencies([2, 4], 300, "SLURM_NODELIST=n[1,2]\n")
    result = h5prof("runs", "tree", "--group-by", "slurm_nodelist,MPI_VER", "--format", "csv")
    single, many, unknown = csv.DictReader(io.StringIO(result.stdout))
    assert (many["SLURM_NODELIST"], many["MPI_VER"], many["count"]) == ("n[1,2]", "1.10", "5")
    assert float(many["osu_latency_mean"]) == pytest.approx(statistics.mean(slow[:4]))
    assert float(many["osu_latency_stddev"]) == pytest.approx(statistics.stdev(slow[:4]))
    assert (many["outliers"], many["wall_seconds_mean"]) == ("102", "")
    assert many["evidence"] == "102: osu_latency 21.69 (median 1.715)"
    assert (single["osu_latency_mean"], single["osu_latency_stddev"]) == ("21.5", "")
    assert (unknown["MPI_VER"], unknown["count"], unknown["outliers"]) == ("", "2", "")


@pytest.mark.parametrize("latencies, outliers", [
    ([1.71, 21.69, 1.70], "101"),
    ([1.71, 1.71, 1.71, 0.2], "103"),
    ([1.71, 21.69, 1.70, 19.5, 1.73], "101 103"),
    ([1.71, 1.71, 1.71, 1.80], None),
    ([1, 2, 3, 4, 5], None),
    ([1.71, 21.69], None),
])
def test_outliers(latencies, outliers):
    write_latencies(latencies)
    assert rows("--group-by", "MPI_VER")[0]["outliers"] == outliers


def test_outlier_without_a_job_id_is_named_once_by_its_folder():
    for name, value in zip("abc", (10, 10, 99)):
        write_run(name, f"SITE=x\nWALL_CLOCK={value}\n", {"osu_bw.out": f"1 {value}\n"})
    assert rows("--group-by", "SITE")[0]["outliers"] == "tree/c"


def test_group_statistics_agree_with_python():
    draw = random.Random(1)
    samples = {f"v{size}": [draw.gauss(1e6, 0.01) for _ in range(size)] for size in (2, 7, 30)}
    for version, values in samples.items():
        write_latencies(values, 100 * len(values), f"MPI_VER={version}\n")
    groups = rows("--group-by", "MPI_VER")
    assert [group["MPI_VER"] for group in groups] == list(samples)
    for group, values in zip(groups, samples.values()):
        assert group["osu_latency_mean"] == pytest.approx(statistics.mean(values), rel=1e-11)
        assert group["osu_latency_stddev"] == pytest.approx(statistics.stdev(values), rel=1e-6)


def test_formula_stays_text_in_csv():
    write_run("a", "MPI_VER==1+1\n")
    [row] = csv.DictReader(io.StringIO(h5prof("runs", "tree", "--format", "csv").stdout))
    assert row["mpi_version"] == "'=1+1"


def test_too_many_osu_names_are_refused():
    write_run("a", files={f"osu_{index}.out": OSU for index in range(256)})
    assert len(rows()[0]) == len(ROW) + 256
    write_run("b", files={"osu_more.out": OSU})
    assert "more than 256" in one_line(h5prof("runs", "tree", status=1))


@pytest.mark.parametrize("arguments, status, cause", [
    (["absent"], 1, "absent: No such file"),
    (["tree/a/job.cfg"], 1, "not a folder"),
    (["empty"], 1, "no readable job.cfg under empty"),
    (["tree", "--group-by", "MPI_VERSION"], 1, "sets MPI_VERSION"),
    (["tree", "--group-by", "A,,B"], 2, "--group-by"),
    (["tree", "--group-by", "A,a"], 2, "twice"),
    (["tree", "--group-by", ",".join("ABCDEFGHIJKLMNOPQ")], 2, "more than 16"),
    (["tree", "--max-size", "big"], 2, "--max-size"),
    (["tree", "--format", "xml"], 2, "--format"),
    ([], 2, "one folder"),
])
def test_refusal_is_one_line(arguments, status, cause):
    write_run("a")
    Path("empty").mkdir()
    result = h5prof("runs", *arguments, status=status)
    assert cause in one_line(result) and result.stdout == ""


@pytest.mark.parametrize("label", [
    "0: ", "  0: ", "P1 0: ", "[0] ", "[1,0]<stdout>:", "[prterun-n1-77@1,0]<stdout>: ",
    "Fri Mar  1 10:00:00 2024[1,0]<stdout>:", "\x1b[1;32m0:\x1b[0m\x1b[K "])
def test_a_launchers_labels_change_nothing(label):
    files = {"osu_latency.out": OSU, "osu_barrier.out": "\n# Avg Latency(us)\n   2.25\n",
             "h.txt": f"# {VALID}=1\n{VALID}=2\n# {VALID}=3\n"}
    write_run("a", files={name: "".join(label + line for line in text.splitlines(True))
                          + "[1,1]<stderr>:7 7.5\n" for name, text in files.items()})
    assert rows() == [ROW | {"osu_latency": 4, "osu_barrier": 2.25, "hpcg_gflops": 2}]


WINDOWS = ("# OSU MPI Multiple Bandwidth / Message Rate Test v5.9\n"
           "# [ pairs: 1 ] [ window size: varied ]\n\n# Uni-directional Bandwidth (MB/sec)\n"
           "#      1     2\n1   2.00  3.00\n2   4.00  7.00\n\n# Message Rate Profile\n"
           "#      1     2\n1   2000000.00  3000000.00\n2   2000000.00  3500000.00\n")


@pytest.mark.parametrize("text, mean", [
    ("# Avg Latency(us) Min Latency(us) Max Latency(us) Iterations\n 2.25 1.50 3.00 1000\n", 2.25),
    ("# Overall(us) Compute(us) Pure Comm.(us) Overlap(%)\n 9.50 5.00 4.75 5.26\n", 9.5),
    ("# Avg Latency(us)\n 2.00\n# Avg Latency(us)\n 3.00\n", 2.5),
    (WINDOWS, 3), (WINDOWS + WINDOWS.replace("4.00", "8.00"), 4),
    ("[1,0]<stdout>:8    [1,0]<stdout>:  1.[1,0]<stdout>:50\n", 1.5),
    ("8\u00a0\u00a01.5\tPass\n3 Failed ranks\n", 1.5),
])
def test_osu_tables_of_other_forms(text, mean):
    write_run("a", files={"osu_x.out": text})
    assert rows()[0]["osu_x"] == mean


@pytest.mark.parametrize("text, cause", [
    ("", "holds no result"), ("# Size  Latency (us)\n0\n", "holds no result"),
    ("srun: error: n01: task 0: Killed\n", "holds no result"),
    ("1 2.0 Pass\n2 4.0\tFail\n", "line 2: the row says Fail"),
    ("0: 2 4.0 Fail 3.9 4.1\n", "line 1: the row says Fail"),
])
def test_osu_output_with_no_sound_result_gets_a_warning(text, cause):
    write_run("a", files={"osu_latency.out": text})
    found, warning = rows_and_warning()
    assert found == [ROW | {"osu_latency": None}] and f"osu_latency.out: {cause}" in warning


@pytest.mark.parametrize("name, text, cause", [
    ("z.txt", "Final Summary::HPCG result is=INVALID.\n", "INVALID"),
    ("z.yaml", f"{VALID}: 3\nFinal Summary:\n  HPCG result is: INVALID.\n", "INVALID"),
    ("z.txt", "Final Summary::HPCG result is INVALID.\nGFLOP/s rating of=3\n", "INVALID"),
    ("z.txt", "HPCG-Benchmark\nversion=3.1\n", "holds no HPCG result"),
    ("HPCG-Benchmark_3.1_2020-01-10.txt", "", "holds no HPCG result"),
    ("z.txt", f"{VALID}=12,5\n", "'12,5'"),
])
def test_no_older_hpcg_result_stands_in_for_the_newest(name, text, cause):
    write_run("a", files={"HPCG-Benchmark_3.1_2020-01-09.txt": f"{VALID}=1\n", name: text,
                          "zz.txt": b"\0"})
    found, warning = rows_and_warning()
    assert found == [ROW] and name in warning and cause in warning


def test_an_older_invalid_hpcg_result_is_no_matter():
    write_run("a", files={"h1.txt": "HPCG result is=INVALID.\n", "h2.txt": f"{VALID}=2\n"})
    assert rows()[0]["hpcg_gflops"] == 2
