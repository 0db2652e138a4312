"""One job from Python gives what the commands give."""

import html
import io
import json
import os
import pickle
import re
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from analysis import test_missing
from job import test_damage, test_limits
from python_support import (
    PEAK_KIB,
    assert_ctrl_c_is_safe_at_every_line,
    assert_ctrl_c_stops,
    h5prof,
    merged,
    python,
    write_long_job,
)
from recorder_support import write_journal
from support import ENERGY, EPOCH, TASKS, make_table, write_job_file

pd = pytest.importorskip("pandas")
intact = test_damage.intact
TEXTS = {name: str for name in ("Step", "Node", "MinAt", "MaxAt")}


def csv_of(*arguments):
    text = support.h5prof(*arguments).stdout
    return pd.read_csv(io.StringIO(text), dtype=TEXTS, float_precision="round_trip")


def seconds(times):
    return (times - pd.Timestamp(0, tz="UTC")) // pd.Timedelta(seconds=1)


def assert_same_rows(frame, expected):
    assert list(frame) == list(expected)
    frame = frame.assign(EpochTime=seconds(frame.EpochTime))
    for name in expected:
        known = expected[name].notna()
        assert frame[name].notna().equals(known), name
        assert frame[name][known].tolist() == expected[name][known].tolist(), name


@pytest.mark.parametrize("series", ["Tasks", "network", "Task_3"])
def test_read_gives_the_rows_of_extract(series):
    path = merged(2)
    frame = h5prof.open(path).read(series)
    expected = csv_of("extract", path, "-s", series, "--exact").rename(columns={"Series": "Task"})
    expected.insert(0, "Job", 2)
    assert_same_rows(frame, expected)


def test_types_and_units():
    job = h5prof.open(merged(2))
    assert (job.id, job.steps, job.nodes) == (2, ["0", "batch"], ["node1", "node2"])
    assert job.series == ["Network", "Tasks"]
    frame = job.read("Tasks")
    assert frame.Step.dtype.name == frame.Node.dtype.name == "category"
    assert (frame.RSS.dtype, frame.CPUTime.dtype, frame.Task.dtype) == ("u8", "f8", "i8")
    assert frame.EpochTime[0] == pd.Timestamp("2026-12-25T11:47:02Z")
    units = frame.attrs["units"]
    assert [units[name] for name in ("RSS", "CPUFrequency", "Pages")] == ["KiB", "MHz", ""]
    frame.loc[0, "RSS"] = 1
    assert frame.RSS[0] == 1


def test_selection():
    job = h5prof.open(merged(1))
    whole = job.read()
    part = job.read(steps=[0, "batch"], nodes="node[1-2]", fields=["rss", "CPU_Time", "RSS"])
    assert list(part) == [*"Job Step Node Task ElapsedTime EpochTime RSS CPUTime".split()]
    kept = whole.Step.isin(["0", "batch"]) & whole.Node.isin(["node1", "node2"])
    assert 0 < len(part) < len(whole)
    assert part.values.tolist() == whole[kept][list(part)].values.tolist()
    assert set(job.read(steps=0, nodes=["node3"], fields="RSS").Step) == {"0"}


def test_an_id_is_found_as_by_the_commands(recorded):
    job = h5prof.open(np.int64(2), folder="profiles", user="root")
    os.chdir("profiles")
    expected = csv_of("extract", "-j", 2, "-p", recorded, "-s", "Tasks")
    assert pickle.loads(pickle.dumps(job)).read().RSS.tolist() == expected.RSS.tolist()
    with pytest.raises(ValueError, match="not with a path"):
        h5prof.open("job_2.h5", user="root")


def test_an_unreadable_node_is_named(recorded):
    with pytest.warns(h5prof.LeftOutWarning, match="11_0_node1.h5: unreadable.*; left out"):
        job = h5prof.open(support.KILLED_JOB, folder=recorded)
    with pytest.warns(h5prof.LeftOutWarning) as caught:
        assert len(job.read()) > 0
    assert [warning.filename for warning in caught] == [__file__]


def warnings_of(call, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments, **options)
    return [str(line.message) for line in caught if line.category is h5prof.LeftOutWarning]


def journal_for(path, **details):
    path.unlink()
    tables = {f"Tasks/{task}": make_table(TASKS, 30) for task in (2, 3)}
    write_journal(path.parent, 42, 0, "n2", tables, index=1, **details)


def lose_step(path):
    """Step 0 becomes step 1, which begins late."""
    for old in path.parent.glob("42_0_*"):
        old.unlink()
    rows = make_table(TASKS, 30, EpochTime=EPOCH + 3000 + np.arange(30))
    write_journal(path.parent, 42, 1, "n1", {"Tasks/0": rows}, start=EPOCH + 3000, ended=True)


@pytest.mark.parametrize(
    "lose, cause",
    [
        (test_missing.kill_node, "Step 0 on n2: the file has no samples; the node died"),
        (os.remove, "Step 0 on n2: the file is missing"),
        (test_missing.garble, "unreadable"),
        (journal_for, "Step 0 on n2: the profile was cut short"),
        (lambda path: journal_for(path, lost=5, ended=True), "Step 0 on n2: some samples were"),
        (lose_step, "Step 0: all its files are missing"),
    ],
)
def test_a_job_with_a_part_missing_does_not_look_whole(lose, cause):
    test_missing.write_busy_job()
    assert warnings_of(h5prof.open, 42, folder="profiles") == []
    lose(test_missing.FOLDER / "42_0_n2.h5")
    lines = warnings_of(h5prof.open, 42, folder="profiles")
    lines += warnings_of(h5prof.samples, "profiles")
    support.h5prof("merge", "-j", 42, "-p", "profiles", "--ended", status=None)
    lines += warnings_of(h5prof.open, "job_42.h5") + warnings_of(h5prof.samples, "job_42.h5")
    assert len(lines) == 4 and all(cause in line and "42" in line for line in lines), lines


def test_recorded_jobs_warn_only_if_incomplete(recorded):
    for number in support.RECORDED_JOBS:
        record = support.h5prof(
            "summary", "-j", number, "-p", recorded, "--format=json", status=None
        )
        is_complete = json.loads(record.stdout)["complete"]
        assert (warnings_of(h5prof.open, number, folder=recorded) == []) == is_complete, number


def test_fields_that_some_tables_lack_are_null():
    gpu = np.dtype([*TASKS.descr, ("GPUMemMB", "<u8"), ("GPUUtilization", "<f8")])
    plain, other = make_table(TASKS, 100), make_table(gpu, 2, GPUMemMB=2**64 - 2, GPUUtilization=5)
    # Slurm's nodes differ, and another writer's tasks may.
    for nodes in (
        {"a": {"Tasks/0": plain}, "b": {"Tasks/1": other}},
        {"a": {"Tasks/0": plain, "Tasks/1": other}},
    ):
        job = h5prof.open(write_job_file("j.h5", {"0": nodes}))
        frame = job.read()
        assert frame.GPUMemMB.dtype == "UInt64" and frame.Job.isna().all()
        assert frame.GPUMemMB.tolist() == [pd.NA] * 100 + [2**64 - 2] * 2
        assert frame.GPUUtilization.isna().sum() == 100
        assert job.arrays(fields="GPUMemMB")["GPUMemMB"].tolist() == [None] * 100 + [2**64 - 2] * 2


def test_a_field_of_two_types_keeps_its_values_or_fails():
    real = np.dtype([*ENERGY.descr[:2], ("Power", "<f4")])

    def read(whole):
        tables = {"a": make_table(ENERGY, 1, Power=whole), "b": make_table(real, 1, Power=0.5)}
        steps = {"0": {node: {"Energy": rows} for node, rows in tables.items()}}
        return h5prof.open(write_job_file("j.h5", steps)).read("Energy")

    assert read(2**53).Power.tolist() == [2**53, 0.5]
    with pytest.raises(h5prof.Error, match="Power has several types"):
        read(2**53 + 1)


def test_values_are_stored_ones_unless_cleaned():
    rows = make_table(TASKS, 3000, RSS=100, CPUTime=1.0, CPUUtilization=100, WriteMB=0.25)
    rows["RSS"][1500], rows["CPUTime"][2000], rows["EpochTime"][2500] = 2**64 - 2, 2000, 2**63
    rows["ReadMB"][5] = np.nan
    job = h5prof.open(write_job_file("j.h5", {"0": {"n": {"Tasks/0": rows}}}))
    stored, cleaned = job.read(), job.read(clean=True)
    assert (stored.RSS[1500], stored.CPUTime[2000]) == (2**64 - 2, 2000)
    assert list(stored.index[stored.EpochTime.isna()]) == [2500]
    unknown = {name: list(cleaned.index[cleaned[name].isna()]) for name in TASKS.names}
    assert {name: rows for name, rows in unknown.items() if rows} == {
        "RSS": [1500],
        "CPUTime": [2000],
        "ReadMB": [5],
    }
    assert seconds(cleaned.EpochTime)[2500] == EPOCH + 2499 == EPOCH + cleaned.ElapsedTime[2500]
    assert (cleaned.RSS.max(), cleaned.CPUTime.sum(), cleaned.WriteMB.sum()) == (100, 2999, 750)


@pytest.mark.parametrize("field", ["CPUTime", "ReadMB", "WriteMB"])
def test_cleaned_amounts_add_up_to_those_of_item(field):
    job = h5prof.open(merged(1))
    total = job.item("Tasks", field).Sum.sum()
    assert job.read(clean=True)[field].sum() == pytest.approx(total, rel=1e-12) and total > 0


@pytest.mark.parametrize(
    "options", [{}, {"by": "task", "interval": 30}, {"by": "none", "nodes": "node2"}]
)
def test_item_gives_the_rows_of_the_command(options):
    path = merged(2)
    frame = h5prof.open(path).item("Tasks", "rss", **options)
    words = [f"--{name}={value}" for name, value in options.items()]
    assert_same_rows(frame, csv_of("item", path, "-s", "Tasks", "-d", "rss", *words))
    assert (frame.attrs["field"], frame.attrs["units"]["Sum"]) == ("RSS", "KiB")
    assert frame.attrs["interval"] == options.get("interval", 1)


def test_the_figures_that_the_manual_warns_with():
    job = h5prof.open(merged(1))
    assert round(job.read().groupby("EpochTime").RSS.sum().max() / 2**20, 1) == 2.7
    assert round(job.item("Tasks", "RSS").groupby("EpochTime").Sum.sum().max() / 1024) == 582


def test_the_summary_is_the_commands(recorded):
    path = merged(18).rename("-<b>.h5").resolve()
    for job, words in (
        (h5prof.open(path.name), [path]),
        (h5prof.open(2, folder=recorded, user="root"), ["-j", 2, "-p", recorded]),
    ):
        assert job.summary == json.loads(support.h5prof("summary", *words, "--format=json").stdout)
        text = support.h5prof("summary", *words).stdout.rstrip("\n")
        assert str(job) == text and job._repr_html_() == f"<pre>{html.escape(text)}</pre>"
    job = h5prof.open(path)
    path.unlink()
    assert "&lt;b&gt;.h5: No such file" in job._repr_html_()
    with pytest.raises(h5prof.Error, match="No such file"):
        dict(job.summary)


def test_odd_names_stay_text():
    name = os.fsdecode(b"caf\xe9.h5")
    tables = {"Energy": make_table(ENERGY, 2, Power=7)}
    write_job_file("j.h5", {"0": {"Max": tables, "=nœud": tables}}).rename(name)
    job = h5prof.open(Path(name))
    assert set(job.read("Energy").Node) == {"Max", "=nœud"}
    assert list(job.item("Energy", "Power"))[-2:] == ["=nœud", "Max"]


def test_a_path_through_a_link_names_the_file_that_the_system_opens():
    Path("far/below").mkdir(parents=True)
    Path("link").symlink_to("far/below")
    merged(2).rename("j.h5")
    merged(12).rename("far/j.h5")
    assert h5prof.open("link/../j.h5").id == h5prof.jobs("link/../j.h5").job[0] == 12
    assert set(next(h5prof.samples("link/..").frames()).Job) == {12}


def test_a_field_does_not_replace_the_label_of_its_name():
    rows = make_table(np.dtype([*TASKS.descr, ("Node", "<u8")]), 1, Node=4)
    job = h5prof.open(write_job_file("j.h5", {"0": {"n": {"Tasks/0": rows}}}))
    assert job.read()["Node"].values.tolist() == [["n", 4]]
    assert job.arrays(fields="RSS")["Node"].tolist() == ["n"]
    with pytest.raises(h5prof.Error, match="two columns are named 'Node'"):
        job.arrays()


def test_tables_without_rows():
    job = h5prof.open(write_job_file("j.h5", {"0": {"n": {"Tasks/0": make_table(TASKS, 0)}}}))
    assert job.read().shape == job.read(clean=True).shape == (0, 14)
    assert len(job.item("Tasks", "RSS")) == 0


def test_a_file_that_h5py_holds_open_is_read():
    path = merged(2)
    with h5py.File(path) as file:
        rows = file["Steps/batch/Nodes/node1/Tasks/0"]
        assert h5prof.open(path).read(steps="batch").RSS.tolist() == rows["RSS"].tolist()


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda job: job.read("Energy"), "extract -s Energy"),
        (lambda job: job.read(steps=9), "extract -s Tasks --step 9"),
        (lambda job: job.read(nodes="n7"), "extract -s Tasks -N n7"),
        (lambda job: job.read(fields=["RSS", "Heat"]), "item -s Tasks -d Heat"),
        (lambda job: job.item("Tasks", "Heat"), "item -s Tasks -d Heat"),
    ],
)
def test_errors_are_the_commands_lines(call, words):
    path = merged(2)
    with pytest.raises(h5prof.Error) as caught:
        call(h5prof.open(path))
    assert f"h5prof: {caught.value}" == support.one_line(
        support.h5prof(*words.split(), path, status=1)
    )


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda job: h5prof.open("none.h5"), "none.h5: No such file"),
        (lambda job: h5prof.open(__file__), "not an HDF5 file"),
        (lambda job: h5prof.open(-1), "'-1'"),
        (lambda job: h5prof.open(2**32 + 2), "'4294967298'"),
        (lambda job: job.read(""), "series"),
        (lambda job: job.read(steps=[]), "step"),
        (lambda job: job.read(nodes="n[1-"), "n\\[1-"),
        (lambda job: job.item("Tasks", "RSS", by="user"), "by: 'user' is not node, task or none"),
        (lambda job: job.item("Tasks", "RSS", interval=0), "interval: '0'"),
    ],
)
def test_wrong_requests(call, cause):
    job = h5prof.open(merged(12))
    with pytest.raises(h5prof.Error, match=cause):
        call(job)


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda job: job.read(None), "series must be a str, not NoneType"),
        (lambda job: job.arrays(3), "series must be a str, not int"),
        (lambda job: job.read(["Tasks"]), "series must be a str, not list"),
        (lambda job: job.item("Tasks", None), "item must"),
        (lambda job: job.item("Tasks", "RSS", by=None), "by must"),
        (lambda job: h5prof.open(12, folder=".", user=1000), "user must"),
        (lambda job: h5prof.samples(".", None), "series must"),
        (lambda job: h5prof.samples(".", user=0), "user must"),
    ],
)
def test_wrong_types(call, cause):
    job = h5prof.open(merged(12))
    with pytest.raises(TypeError, match=cause):
        call(job)


@pytest.mark.filterwarnings("ignore:.*unknown whether the profile is complete")
@pytest.mark.parametrize("fault", test_limits.FAULTS)
def test_a_file_past_a_limit_is_refused(fault, capfd):
    change, cause = test_limits.FAULTS[fault]
    test_limits.make_job(change)
    with pytest.raises(h5prof.Error, match=re.escape(cause)):
        h5prof.open("j.h5").read("Energy")
    assert capfd.readouterr() == ("", "")


def test_damage_gives_the_right_values_or_an_error(intact, capfd):
    def frames():
        job = h5prof.open("job_12.h5")
        return job.read(), job.read("Network", clean=True), job.item("Tasks", "RSS")

    Path("job_12.h5").write_bytes(intact[0])
    expected, refusals = frames(), 0
    for seed in range(test_damage.SEEDS):
        os.remove("job_12.h5")
        Path("job_12.h5").write_bytes(test_damage.corrupt(intact[0], seed))
        try:
            assert all(map(pd.DataFrame.equals, frames(), expected)), seed
        except h5prof.Error as error:
            assert "job_12.h5" in str(error) and "\n" not in str(error)
            refusals += 1
    assert refusals > 0 and capfd.readouterr() == ("", "")


@pytest.mark.parametrize("call", ["read(fields='RSS', clean=True)", "item('Tasks', 'RSS')"])
def test_ctrl_c(call):
    write_long_job("job_5.h5")
    assert_ctrl_c_stops("job = h5prof.open('job_5.h5'); import pandas", f"job.{call}")


@pytest.mark.parametrize("call", ["read(fields='RSS')", "arrays(fields='RSS')"])
def test_ctrl_c_at_any_moment(call):
    write_job_file("j.h5", {"0": {"n": {"Tasks/0": make_table(TASKS, 3)}}})
    assert_ctrl_c_is_safe_at_every_line("job = h5prof.open('j.h5')", f"job.{call}")


def test_threads_share_the_reader():
    job = h5prof.open(merged(2))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: job.read().RSS.sum(), range(12))) == {job.read().RSS.sum()}


def test_a_child_forked_while_a_thread_reads_can_read():
    write_long_job("job_5.h5", 2_000_000)
    merged(12)
    python("""
        import h5prof, numpy, os, signal, threading, time
        long, short = h5prof.open("job_5.h5"), h5prof.open("job_12.h5")
        expected, start = short.arrays()["RSS"].sum(), time.process_time()
        thread = threading.Thread(target=lambda: long.arrays(fields="RSS", clean=True))
        thread.start()
        while thread.is_alive() and time.process_time() < start + 0.02:
            time.sleep(0.002)
        if os.fork() == 0:
            signal.alarm(30)
            os._exit(int(short.arrays()["RSS"].sum() != expected))
        assert os.wait()[1] == 0
    """)


@support.unsanitized
def test_frames_are_freed_and_a_column_outlives_its_frame():
    shutil.copy(merged(1), "j.h5")
    code = """
        import h5prof
        job = h5prof.open("j.h5")
        column, expected = job.read().RSS.to_numpy(), job.read().RSS.sum()
        before = peak_kib()
        for _ in range(20):
            job.read()
        assert peak_kib() - before < 30_000
        assert column.sum() == expected
    """
    python(PEAK_KIB, code)
