"""Many jobs from Python. wheel/ has the tests that need pyarrow, DuckDB, Polars or Dask."""

import datetime
import json
import os
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from python_support import (
    assert_ctrl_c_is_safe_at_every_line,
    assert_ctrl_c_stops,
    h5prof,
    python,
    write_archive,
    write_long_job,
)
from recorder_support import write_journal

pd = pytest.importorskip("pandas")


def whole(samples):
    return pd.concat(samples.frames(), ignore_index=True)


@pytest.mark.parametrize("clean", [False, True])
def test_samples_are_the_rows_of_each_job(clean):
    sources = write_archive()
    samples = pickle.loads(pickle.dumps(h5prof.samples("archive", clean=clean)))
    frame = whole(samples)
    assert list(frame)[:5] == ["Job", "User", "Step", "Node", "Task"]
    assert dict(zip(frame.Job, frame.User)) == {1: "ann", 2: "ann", 12: "bob", 900: "bob"}
    for job, source in sources.items():
        expected, rows = source.read(clean=clean).drop(columns="Job"), frame[frame.Job == job]
        for name in expected:
            assert rows[name].dropna().tolist() == expected[name].dropna().tolist(), (job, name)
        assert len(rows) == len(expected)
    assert set(frame.Job[frame.GPUMemMB.notna()]) == {900}
    assert f"{len(frame):,} rows of Tasks in 4 jobs" in repr(samples)
    assert samples.units["GPUMemMB"] == "MiB"


def test_selection():
    write_archive()
    assert set(whole(h5prof.samples("archive", user="bob")).Job) == {12, 900}
    assert set(whole(h5prof.samples([Path("archive/ann"), "archive"], jobs=[2, 12])).Job) == {2, 12}
    network = whole(h5prof.samples("archive", "Network", fields="InMB"))
    assert list(network) == ["Job", "User", "Step", "Node", "ElapsedTime", "EpochTime", "InMB"]
    assert 900 not in set(network.Job)


def test_a_job_counts_once_beside_its_node_step_files():
    write_archive()
    before = whole(h5prof.samples("archive", jobs=2))
    support.copy_recorded("profiles", 2)
    Path("profiles/root").rename("archive/ann/ann")
    assert len(whole(h5prof.samples("archive", jobs=2))) == len(before)


def test_a_running_job_is_read_from_its_journal():
    rows = support.make_table(support.TASKS, 30, RSS=np.arange(30))
    write_journal("profiles/root", 7, 0, "n1", {"Tasks/0": rows})
    with pytest.warns(h5prof.LeftOutWarning, match="job 7: The job is still running"):
        assert h5prof.open(7, folder="profiles").read().RSS.tolist() == list(range(30))
    with pytest.warns(h5prof.LeftOutWarning, match="job 7: The job is still running"):
        assert whole(h5prof.samples("profiles")).RSS.tolist() == list(range(30))


def test_unreadable_files_are_named_once_and_left_out(recorded):
    Path("profiles/root/job_77.h5").write_text("no profile")
    with pytest.warns(h5prof.LeftOutWarning) as caught:
        samples = h5prof.samples(recorded)
    assert [Path(str(line.message).split(":")[0]).name for line in caught] == [
        "11_0_node1.h5",
        "job_77.h5",
    ]
    assert support.KILLED_JOB in set(whole(samples).Job)


def test_what_fails_after_the_survey_is_an_error():
    write_archive()
    samples = h5prof.samples("archive")
    os.truncate("archive/bob/12_0_node1.h5", 100)
    with pytest.raises(h5prof.Error, match="job 12: a file has become unreadable"):
        whole(samples)
    with h5py.File("archive/ann/job_2.h5") as file:
        chunk = file["Steps/0/Nodes/node1/Tasks/2"].id.get_chunk_info(0)
    data = np.memmap("archive/ann/job_2.h5")
    data[chunk.byte_offset + chunk.size // 2] ^= 1
    data.flush()
    with pytest.raises(h5prof.Error, match="job_2.h5: /Steps/0/Nodes/node1: Tasks/2"):
        whole(h5prof.samples("archive/ann"))


@pytest.mark.parametrize("clean", [False, True])
def test_a_job_may_grow_after_the_survey_but_not_shrink(clean):
    def write(node, rows):
        tables = {f"Tasks/{node}": support.make_table(support.TASKS, rows)}
        return write_journal("profiles/root", 7, 0, f"n{node}", tables, index=node)

    write(0, 30), write(1, 30)
    with pytest.warns(h5prof.LeftOutWarning, match="running"):
        samples = h5prof.samples("profiles", clean=clean)
    journal = write(1, 40)
    assert len(whole(samples)) == 70
    journal.unlink()
    with pytest.raises(h5prof.Error, match="job 7: has fewer rows"):
        whole(samples)


@pytest.mark.parametrize(
    "arguments, options, cause",
    [
        (["nowhere"], {}, "nowhere: No such file"),
        (["archive", "Heat"], {}, "no job has the series 'Heat'"),
        (["archive"], {"user": "eve"}, "found no readable job"),
        (["archive"], {"fields": "Heat"}, "no item 'Heat' in Tasks; its items are"),
        (["archive"], {"jobs": "2.0"}, "without steps"),
    ],
)
def test_wrong_requests(arguments, options, cause):
    write_archive()
    with pytest.raises(h5prof.Error, match=cause):
        h5prof.samples(*arguments, **options)


def test_jobs_are_the_rows_of_scan(recorded):
    with pytest.warns(h5prof.LeftOutWarning, match="11_0_node1.h5"):
        frame = h5prof.jobs(recorded)
    records = json.loads(support.h5prof("scan", recorded, "--format=json", status=3).stdout)
    assert len(frame) == len(support.RECORDED_JOBS) and list(frame) == list(records[0])
    for row, record in zip(frame.to_dict("records"), records):
        found = {name: None if pd.isna(value) is True else value for name, value in row.items()}
        assert found == record | {"start": record["start"] and pd.Timestamp(record["start"])}

    assert set(h5prof.jobs(recorded, jobs=[2, 18], user="root").job) == {2, 18}
    none = h5prof.jobs("profiles/root/2_0_node1.h5", since=datetime.date(2100, 1, 1))
    assert len(none) == 0 and none.dtypes.drop("start").equals(frame.dtypes.drop("start"))
    with pytest.raises(h5prof.Error, match="--since: 'soon'"):
        h5prof.jobs(recorded, since="soon")


def test_jobs_takes_the_options_of_scan():
    support.copy_recorded("profiles", 2)
    support.h5prof("merge", "-j", 2, "-p", "profiles")
    start = h5prof.jobs("job_2.h5").start[0]
    Path("sacct.txt").write_text(
        "JobID|JobIDRaw|Account|State|Start|End\n"
        f"2|2|physics|COMPLETED|{start.timestamp():.0f}|{start.timestamp() + 2410:.0f}\n"
    )
    frame = h5prof.jobs("job_2.h5", sacct_file=Path("sacct.txt"), database="jobs.db", workers=1)
    assert list(frame.account) == ["physics"] and Path("jobs.db").exists()


def test_ctrl_c():
    write_long_job("job_5.h5")
    assert_ctrl_c_stops(
        "rows = h5prof.samples('.'); import pandas", "all(len(f) for f in rows.frames())"
    )


@pytest.mark.parametrize(
    "call", ["list(rows.frames())", "next(rows.frames())", "rows.__arrow_c_stream__()"]
)
def test_ctrl_c_at_any_moment(call):
    support.write_job_file(
        "job_1.h5", {"0": {"n": {"Tasks/0": support.make_table(support.TASKS, 3)}}}
    )
    assert_ctrl_c_is_safe_at_every_line("rows = h5prof.samples('.', fields='RSS')", call)


def test_an_abandoned_stream_closes_its_file():
    write_long_job("job_5.h5", rows=1_000_000)
    python("""
        import gc, glob, h5prof, os

        def is_open():
            return os.path.realpath("job_5.h5") in map(os.path.realpath, glob.glob("/dev/fd/*"))

        gc.disable()
        frames = h5prof.samples(".").frames()
        first = next(frames)
        assert is_open()
        del frames
        assert not is_open() and (first.RSS == 5).all()
    """)


def test_a_stream_can_be_dropped_while_h5py_calls_back():
    """That thread holds libhdf5's lock and needs the GIL."""
    write_long_job("job_5.h5", rows=1_000_000)
    python("""
        import h5prof, h5py, signal, threading, time

        def linger(_):
            inside.set()
            time.sleep(0.1)

        frames, inside = h5prof.samples(".").frames(), threading.Event()
        next(frames)
        with h5py.File("job_5.h5") as file:
            thread = threading.Thread(target=file.visit, args=[linger])
            signal.alarm(30)
            thread.start()
            assert inside.wait()
            del frames
            thread.join()
    """)
