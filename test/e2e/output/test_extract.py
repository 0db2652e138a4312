"""h5prof extract: its columns and numbers, what it selects, and how it fails."""

import csv
import io
import os
import resource
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from support import (ENERGY, KILLED_JOB, NETWORK, PUBLIC, RECORDED_JOBS, TASKS, H5PROF,
                     copy_recorded, h5prof, make_table, needs_public_data, needs_slurm, one_line,
                     peak_megabytes, read_tables, run, slurm_sh5util, unsanitized, write_job_file,
                     write_node_step)

TIMES = [("ElapsedTime", "<u8"), ("EpochTime", "<u8")]


def extract(*arguments, **options):
    return h5prof("extract", *arguments, **options).stdout


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def expected_csv(tables):
    """Node:TimeSeries, from {(step, node, task): rows}."""
    first_label, first_table = next(iter(tables.items()))
    lines = [",".join(["Step", "Node", "Series"][:len(first_label)] + [*first_table.dtype.names])]
    for label, table in sorted(tables.items()):
        row_format = ",".join([*label, *("%f" if table.dtype[name].kind == "f" else "%d"
                                         for name in table.dtype.names)])
        lines += [row_format % row for row in table.tolist()]
    return "\n".join(lines) + "\n"


def node_step_tables(paths, series):
    tables = {}
    for path in paths:
        for name, rows in read_tables(path).items():
            node, found, *task = name.split("/")
            if found == series:
                tables[(path.name.split("_")[1], node, *task)] = rows
    return tables


def awkward_job():
    table = make_table(TASKS, 5, start=3, CPUTime=[-1.5, -2, -3, -1e-7, -4],
                       CPUUtilization=[1, np.nan, 1 / 128, 3 / 128, 0.9999995],
                       ReadMB=[np.nan, 1, 2, 3, np.inf], WriteMB=[-0.0, 1e300, 5e-324, 1.8e19, 0],
                       RSS=[2**64 - 1, 2**63, 17592186044415, 1, 1], VMSize=2**60 + 1)
    table["ElapsedTime"][-1] = 4
    tasks = {"Tasks/2": table, "Tasks/10": table[:1], "Tasks/3": table[:0]}
    return write_job_file("job_5.h5", {"-4": {"n": {"Tasks/0": table}}, "0": {"n": tasks}}), table


def assert_same_as_slurm(path, job, series):
    for level, flags in ("Node:TimeSeries", []), ("Node:Totals", ["--totals"]):
        slurm_sh5util("-j", job, "-E", "-i", path, "-l", level, "-s", series, "-o", "slurm.csv")
        assert extract(path, "-s", series, *flags) == Path("slurm.csv").read_text()


@pytest.mark.parametrize("job", [job for job in RECORDED_JOBS if job != KILLED_JOB])
def test_recorded_jobs_give_the_values_that_h5py_reads(job):
    folder = copy_recorded("profiles", job)
    h5prof("merge", "-j", job, "-p", folder, "-o", "merged.h5")
    for series in "Tasks", "Network":
        if tables := node_step_tables(folder.glob("root/*.h5"), series):
            expected = expected_csv(tables)
            assert extract("-j", job, "-p", folder, "-s", series) == expected
            assert extract("merged.h5", "-s", series) == expected


@needs_slurm
def test_awkward_values_match_slurm():
    assert_same_as_slurm(awkward_job()[0], 5, "Tasks")


@needs_slurm
@needs_public_data
def test_public_jobs_match_slurm():
    assert_same_as_slurm(PUBLIC / "balsamic" / "job_123.h5", 123, "Tasks")
    emmy = node_step_tables((PUBLIC / "emmy" / "root").glob("*.h5"), "Energy")
    assert extract("-j", 1403244, "-p", PUBLIC / "emmy", "-s", "Energy") == expected_csv(emmy)


def test_exact_gives_back_every_double():
    path, table = awkward_job()
    rows = cells(extract(path, "-s", "Task_2", "--exact"))[1:]
    kinds = [float if TASKS[name].kind == "f" else int for name in TASKS.names]
    read = [tuple(kind(cell) for kind, cell in zip(kinds, row[3:])) for row in rows]
    assert np.array(read, TASKS).tobytes() == table.tobytes()


def test_totals_agree_with_numpy():
    random = np.random.default_rng(1)
    table = make_table(NETWORK, 5000, interval=3, PacketsIn=random.integers(5, 2**40, 5000),
                       InMB=random.random(5000), OutMB=-1 - random.random(5000))
    path = write_node_step(".", 1, 0, "n", {"Network": table})
    found = dict(zip(*cells(extract(path, "-s", "Network", "--totals", "--exact"))))
    assert found["ElapsedTime"] == "14997"
    for name in NETWORK.names[1:]:
        total = np.cumsum(table[name])[-1]
        assert [float(found[f"{kind}_{name}"]) for kind in ("Min", "Max", "Sum", "Avg")] == [
            table[name].min(), table[name].max(), total, total / 5000]
    as_sh5util = dict(zip(*cells(extract(path, "-s", "Network", "--totals"))))
    assert as_sh5util["Max_OutMB"] == "0.000000"


@pytest.mark.parametrize("storage", [
    {}, {"chunks": (7,)}, {"compression": "gzip", "chunks": (3000,)},
    {"compression": "gzip", "shuffle": True}, {"compression": "gzip", "fletcher32": True},
    {"compression": 48371, "chunks": (999,)}, {"compression": 48371, "shuffle": True}], ids=str)
@pytest.mark.parametrize("fields", [
    [("A", "<u8"), ("B", "<f8")], [("A", ">u2"), ("B", ">f4"), ("C", "i1")]],
    ids=["slurm", "other"])
def test_storage_and_number_types_make_no_difference(storage, fields):
    table = make_table(np.dtype(TIMES + fields, align=True), 4001, A=np.arange(4001),
                       **{name: -np.arange(4001) / 64 for name, _ in fields[1:]})
    path = write_node_step(".", 1, 0, "n", {})
    with h5py.File(path, "r+") as file:
        file.create_dataset("n/Energy", data=table, **storage)
    assert extract(path, "-s", "Energy") == expected_csv({("0", "n"): table})


@pytest.mark.parametrize("cpus", [1, 64])
def test_lines_keep_their_order_however_the_work_is_shared(cpus):
    lengths = {"a": [30_000, 0, 5], "b": [], "c": [3, 40_000], "d": [1000], "e": [1], "f": [4097]}
    tables = {("0", node, str(task)): make_table(TASKS, rows, RSS=np.arange(rows) * task)
              for node in lengths for task, rows in enumerate(lengths[node])}
    path = write_job_file("j.h5", {"0": {node: {f"Tasks/{task}": tables["0", node, str(task)]
                                                for task in range(len(lengths[node]))}
                                         for node in lengths}})
    allowed = sorted(os.sched_getaffinity(0))[:cpus]
    pin = {"preexec_fn": lambda: os.sched_setaffinity(0, allowed)}
    assert extract(path, "-s", "Tasks", **pin) == expected_csv(tables)
    totals = cells(extract(path, "-s", "Tasks", "--totals", **pin))
    assert [tuple(row[:3]) for row in totals[1:]] == list(tables)


def test_a_worker_that_dies_fails_the_extract():
    path = write_job_file("j.h5", {"0": {"n": {"Tasks/0": make_table(TASKS, 400_000)}}})
    with subprocess.Popen([H5PROF, "extract", path, "-s", "Tasks"], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as process:
        process.stdout.read(1 << 16)
        for worker in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
            os.kill(int(worker), signal.SIGKILL)
        message = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert message == "h5prof: j.h5: a process that was reading it died (Killed)\n"


@pytest.mark.parametrize("arguments, labels", [
    ("-j 12 -s task-10", ["0,node2,10"]),
    ("-j 12.batch -s Tasks", ["batch,node1,0"]),
    ("-j 12 -s network -N node[2-3]", ["0,node2", "0,node3"]),
    ("-j 9 -s Task --step 2,10", ["10,node1,0", "2,node1,0"]),
    ("-j 9.1,9.11 -s Task", ["1,node1,0", "11,node1,0"])])
def test_selections(arguments, labels):
    folder = copy_recorded("profiles", 9, 12)
    rows = cells(extract(*arguments.split(), "-p", folder, "--totals"))
    assert [",".join(row[:rows[0].index("ElapsedTime")]) for row in rows[1:]] == labels


def test_a_node_without_the_series_is_skipped():
    table = make_table(ENERGY, 2, Power=300)
    path = write_job_file("j.h5", {"0": {"a": {}, "b": {"Energy": table}}})
    assert extract(path, "-s", "Energy") == expected_csv({("0", "b"): table})


def test_fields_that_some_nodes_lack_are_named_and_never_shift_a_column():
    a = make_table(TIMES + [("Power", "<u8"), ("Fan", "<u8"), ("Heat", "<f8")], 1, Power=1, Heat=2)
    b = make_table(TIMES + [("Heat", "<u8"), ("GPU0Power", "<u8"), ("Power", "<u8")], 1, Power=3,
                   Heat=4)
    path = write_job_file("j.h5", {"0": {"a": {"Energy": a}, "b": {"Energy": b}}})
    result = h5prof("extract", path, "-s", "Energy")
    assert [row[4:] for row in cells(result.stdout)] == [
        ["Power", "Heat"], ["1", "2.000000"], ["3", "4"]]
    assert "left out the fields Fan, GPU0Power" in one_line(result)
    assert "GPU0Power" in extract(path, "-s", "Energy", "-N", "b")


def test_a_task_that_lacks_a_field_has_empty_cells():
    path = write_node_step(".", 1, 0, "n", {"Tasks/0": make_table(ENERGY, 1, Power=5),
                                            "Tasks/1": make_table(TIMES, 1)})
    assert [row[5:] for row in cells(extract(path, "-s", "Tasks"))] == [["Power"], ["5"], [""]]
    assert cells(extract(path, "-s", "Tasks", "--totals"))[2][8:] == [""] * 4


def test_a_field_that_only_a_later_task_has_is_named():
    path = write_node_step(".", 1, 0, "n", {"Tasks/0": make_table(TIMES, 1),
                                            "Tasks/1": make_table(ENERGY, 1)})
    assert "left out the field Power" in one_line(h5prof("extract", path, "-s", "Tasks"))


@pytest.mark.parametrize("name, cell", [
    ("a,b", "a,b"), ('"' * 255, '"' * 255), ("=1+1", "'=1+1"), ("@x", "'@x"), ("-4", "'-4"),
    ("two\nlines", "two\nlines"), ("nœud %s", "nœud %s")], ids=range(7))
def test_names_stay_text(name, cell):
    table = make_table(TIMES + [(name, "<u8")], 1)
    path = write_job_file("j.h5", {"-4": {name: {f"Tasks/{name}": table}}})
    header, row = cells(extract(path, "-s", "Tasks"))
    assert header[5:] == [cell] and row[:3] == ["-4", cell, cell] and len(row) == 6
    header, row = cells(extract(path, "-s", "Tasks", "--totals"))
    assert header[-1] == f"Avg_{name}" and len(header) == len(row)


@pytest.mark.parametrize("arguments, line", [
    ("-s Energy", "no series 'Energy'"), ("-s Task_12", "no task 12"),
    ("-s Task --step 7", "no data for step 7"), ("-s Task -N gpu1", "no data on node gpu1"),
    ("-s Task_10 -N node1", "no task 10 in the selected steps and nodes")])
def test_finding_nothing_says_what_the_job_holds(arguments, line):
    folder = copy_recorded("profiles", 12)
    result = h5prof("extract", "-j", 12, "-p", folder, *arguments.split(), "-o", "o.csv", status=1)
    assert one_line(result) == (f"h5prof: job 12: {line}; it holds steps 0, batch; "
                                "nodes node1, node2, node3; series Network, Tasks")
    assert os.listdir() == ["profiles"]


def test_failing_half_way_keeps_the_earlier_output():
    path = write_job_file("j.h5", {"0": {"n": {"Tasks/0": make_table(TASKS, 9000)}}})
    with h5py.File(path, "r+") as file:
        file["Steps/0/Nodes/n/Tasks/0"].id.write_direct_chunk((8000,), b"not deflate")
    Path("o.csv").write_text("earlier")
    result = h5prof("extract", path, "-s", "Tasks", "-o", "o.csv", status=1)
    assert "j.h5: /Steps/0/Nodes/n: Tasks/0: row 8000: chunk is damaged" in one_line(result)
    assert sorted(os.listdir()) == ["j.h5", "o.csv"] and Path("o.csv").read_text() == "earlier"


def test_an_output_that_cannot_be_written_is_named():
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    path = write_job_file("j.h5", {"0": {"n": {"Tasks/0": make_table(TASKS, 9000)}}})
    result = h5prof("extract", path, "-s", "Tasks", "-o", "o.csv", status=1,
                    preexec_fn=limit_file_size)
    assert one_line(result) == "h5prof: cannot write o.csv: File too large"
    result = h5prof("extract", path, "-s", "Tasks", "-o", "./j.h5", status=1)
    assert "is an input" in one_line(result)
    result = run("sh", "-c", '"$0" extract j.h5 -s Tasks >>j.h5', H5PROF, status=1)
    assert "is an input" in one_line(result)
    assert os.listdir() == ["j.h5"] and read_tables(path)


@pytest.mark.parametrize("arguments", [
    "j.h5", "-s Tasks", "a.h5 b.h5 -s Tasks", "j.h5 -j 1 -s Tasks", "-j 1,2 -s Tasks",
    "-j 1_0 -s Tasks", "j.h5 -s Tasks -N n[1", "j.h5 -s Tasks --step one", "j.h5 -s", "--fast"])
def test_wrong_usage(arguments):
    result = h5prof("extract", *arguments.split(), status=2)
    assert one_line(result) and not result.stdout


@unsanitized
def test_memory_does_not_grow_with_rows_or_tables():
    def peak(rows, nodes):
        with h5py.File("j.h5", "w") as file:
            model = file.create_group("Steps/0/Nodes/n")
            for task in range(10):
                model.create_dataset(f"Tasks/{task}", data=make_table(TASKS, rows),
                                     chunks=(min(rows, 8192),), compression=48371)
            for node in range(1, nodes):
                file.copy(model, f"Steps/0/Nodes/n{node}")
        two_cores = sorted(os.sched_getaffinity(0))[:2]
        return peak_megabytes(H5PROF, "extract", "j.h5", "-s", "Tasks",
                              preexec_fn=lambda: os.sched_setaffinity(0, two_cores))

    # Two workers share six buffers, and timing decides how many of them get their 0.6 MB of text.
    # One long table alone takes 16 MB.
    assert peak(200_000, 1) < peak(20_000, 1) + 8
    assert peak(10, 800) < peak(10, 100) + 5
