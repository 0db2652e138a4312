"""h5prof item: its rules on small jobs, and a second calculation in numpy on real ones."""

import csv
import io
import re
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from support import (ENERGY, EPOCH, FILESYSTEM, TASKS, h5prof, make_table, one_line,
                     write_job_file)

FIGURES = "Step,ElapsedTime,EpochTime,Min,MinAt,Max,MaxAt,Sum,Mean,Count"


def sampled(dtype, field, samples):
    """A table from (seconds since the start, value) pairs."""
    times = np.array([time for time, _ in samples], "u8")
    return make_table(dtype, len(samples), ElapsedTime=times, EpochTime=EPOCH + times,
                      **{field: [value for _, value in samples]})


def tasks_job(field, *tasks):
    tables = {f"Tasks/{task}": sampled(TASKS, field, samples) for task, samples in enumerate(tasks)}
    return write_job_file("job_1.h5", {"0": {"n": tables}})


def item(*arguments, **options):
    """The CSV by column, and the result."""
    result = h5prof("item", *arguments, **options)
    header, *rows = csv.reader(io.StringIO(result.stdout))
    assert {len(row) for row in rows} <= {len(header)}
    return dict(zip(header, map(list, zip(*rows)))), result


def numbers(cells):
    return np.array([float(cell) if cell else np.nan for cell in cells])


def task_columns(job, field, *arguments):
    columns, _ = item(job, "-s", "Tasks", "-d", field, "--by", "task", *arguments)
    return [",".join(cells) for name, cells in columns.items() if name.startswith("n:")]


@pytest.fixture
def staggered():
    def rss(*samples):
        return sampled(TASKS, "RSS", samples)

    return write_job_file("job_1.h5", {"0": {
        "n10": {"Tasks/2": rss((3, 50), (4, 5))},
        "n2": {"Tasks/0": rss((1, 10), (2, 20), (5, 30)), "Tasks/1": rss((2, 1), (3, 2))}}})


def test_the_whole_output_by_node(staggered):
    result = h5prof("item", staggered, "-s", "Tasks", "-d", "RSS",
                    env=support.environment(TZ="CET-1"))
    assert result.stdout.splitlines() == [
        FIGURES + ",n2,n10",
        "0,1,1700000001,10,n2,10,n2,10,10,1,10,",
        "0,2,1700000002,21,n2,21,n2,21,21,1,21,",
        "0,3,1700000003,22,n2,50,n10,72,36,2,22,50",
        "0,4,1700000004,5,n10,20,n2,25,12.5,2,20,5",
        "0,5,1700000005,30,n2,30,n2,30,30,1,30,"]
    assert one_line(result) == ("h5prof: peak RSS 72 KiB at 2023-11-14T23:13:23+01:00, "
                                "3 s into step 0; most on n10 (50 KiB)")


@pytest.mark.parametrize("by, header, row", [
    ("task", ",n2:0,n2:1,n10:2", "0,3,1700000003,2,n2:1,50,n10:2,72,24,3,20,2,50"),
    ("none", "", "0,3,1700000003,22,n2,50,n10,72,36,2")])
def test_other_breakdowns(staggered, by, header, row):
    lines = h5prof("item", staggered, "-s", "Tasks", "-d", "RSS", "--by", by).stdout.splitlines()
    assert (lines[0], lines[3]) == (FIGURES + header, row)


def test_a_level_holds_and_the_last_of_a_repeated_second_counts():
    job = tasks_job("RSS", [(1, 4), (4, 6), (4, 7), (5, 8)], [(2, 1), (3, 2)], [])
    assert task_columns(job, "RSS") == ["4,4,4,7,8", ",1,2,,", ",,,,"]
    assert task_columns(job, "RSS", "--interval", 2) == ["4,7,8", "1,2,", ",,"]


def test_an_amount_is_shared_and_a_repeated_second_adds_up():
    job = tasks_job("CPUTime", [(1, 1), (4, 6), (4, 3), (5, 0.5)], [(2, 1), (3, -2)])
    assert task_columns(job, "CPU_Time") == ["1,2,2,5,0.5", ",1,,,"]
    assert task_columns(job, "CPU_Time", "--interval", 2) == ["3,7,0.5", "1,,"]
    _, result = item(job, "-s", "Tasks", "-d", "CPU_Time", "--interval", 2)
    assert "peak CPUTime 7 s in 2 s at " in result.stderr


def test_a_row_in_which_no_table_runs_is_empty():
    job = tasks_job("RSS", [(1, 4)], [(3, 5)])
    assert h5prof("item", job, "-s", "Tasks", "-d", "RSS").stdout.splitlines()[2] == (
        "0,2,1700000002,,,,,,,0,")


def test_nodes_that_start_apart_meet_on_the_clock():
    late = make_table(ENERGY, 2, EpochTime=[EPOCH + 2, EPOCH + 3], Power=100)
    job = write_job_file("job_1.h5", {"0": {"a": {"Energy": make_table(ENERGY, 3, Power=1)},
                                            "b": {"Energy": late}}})
    assert item(job, "-s", "Energy", "-d", "power")[0]["Sum"] == ["1", "1", "101", "100"]


@pytest.mark.parametrize("values, expected", [([2, 4, 6, 8], "2,2,4,4,6,6,8"),
                                              ([2, 4, 2, 8], "2,2,2,1,1,4,4")])
def test_filesystem_totals_hold_and_its_amounts_are_shared(values, expected):
    table = make_table(FILESYSTEM, 4, interval=2, ReadMB=values)
    job = write_job_file("job_1.h5", {"0": {"n": {"Filesystem": table}}})
    columns, _ = item(job, "-s", "Lustre", "-d", "Megabytes_Read", "--interval", 1)
    assert ",".join(columns["n"]) == expected


def test_garbage_is_left_out_and_counted():
    table = make_table(TASKS, 4, RSS=[5, 17592186044415, 2**64 - 1, 7])
    job = write_job_file("job_1.h5", {"0": {"n": {"Tasks/0": table}}})
    columns, result = item(job, "-s", "Tasks", "-d", "RSS")
    assert columns["n"] == ["5", "", "", "7"]
    assert "left out 2 impossible values" in result.stderr and "RSS 7 KiB" in result.stderr


def test_steps_come_in_natural_order_under_one_header(recorded):
    columns, _ = item("-j", 9, "-p", recorded, "-s", "Tasks", "-d", "RSS")
    assert list(dict.fromkeys(columns["Step"])) == [*map(str, range(12)), "batch"]


def test_selection_of_steps_nodes_and_tasks(recorded):
    job = ("-j", 12, "-p", recorded, "-d", "RSS")
    columns, _ = item(*job, "-s", "Tasks", "--step", 0, "-N", "node[2-3]")
    assert set(columns["Step"]) == {"0"} and list(columns)[10:] == ["node2", "node3"]
    assert list(item(*job, "-s", "Task_3", "--by", "task")[0])[10:] == ["node1:3"]


def test_the_interval_is_that_of_the_series(recorded):
    for series, field, interval in ("Tasks", "RSS", 5), ("Network", "InMB", 10):
        columns, _ = item("-j", "7.0", "-p", recorded, "-s", series, "-d", field)
        assert set(np.diff(numbers(columns["ElapsedTime"]))) == {interval}


def test_names_stay_text():
    tables = {"Energy": make_table(ENERGY, 1, Power=1)}
    job = write_job_file("job_1.h5", {"-4": {'=a,"b': tables}})
    columns, _ = item(job, "-s", "Energy", "-d", "Power")
    assert [list(columns)[10]] == columns["MinAt"] == columns["MaxAt"] == ["'=a,\"b"]
    assert columns["Step"] == ["-4"]


def test_an_unreadable_file_is_named_and_left_out(recorded):
    columns, result = item("-j", "11.0", "-p", recorded, "-s", "Tasks", "-d", "RSS", status=3)
    assert list(columns)[10:] == ["node2"] and "11_0_node1.h5" in result.stderr


@pytest.mark.parametrize("arguments, status, cause", [
    ("-s Energy -d power", 1, "'Energy'; it holds step 0; nodes n10, n2; series Tasks"),
    ("-s Tasks -d heat", 1, "CPUUtilization, RSS"),
    ("-s Task_9 -d RSS", 1, "no task 9"),
    ("-s Tasks -d RSS -N n3", 1, "nodes n10, n2"),
    ("-s Tasks -d RSS -o job_1.h5", 1, "input"),
    ("-s Tasks -d RSS -o missing/out.csv", 1, "No such file or directory"),
    ("-s Tasks", 2, "-d ITEM"),
    ("-s Tasks -d RSS --interval 0", 2, "--interval: '0'"),
    ("-s Tasks -d RSS --by rack", 2, "--by: 'rack'"),
    ("-s Tasks -d", 2, "'-d' needs a value"),
    ("--bogus", 2, "unknown option '--bogus'; try 'h5prof item --help'")])
def test_a_failure_is_one_line_and_leaves_no_file(staggered, arguments, status, cause):
    before = staggered.read_bytes()
    assert cause in one_line(h5prof("item", staggered, "-o", "out.csv", *arguments.split(),
                                    status=status))
    assert list(Path().iterdir()) == [staggered] and staggered.read_bytes() == before


@pytest.mark.parametrize("first, cause", [(0, "as if a clock had jumped"), (2**63, "not a date")])
def test_a_clock_that_jumped_is_refused_at_once(first, cause):
    table = make_table(ENERGY, 4, interval=30)
    table["EpochTime"][0] = first
    job = write_job_file("job_1.h5", {"0": {"n": {"Energy": table}}})
    for interval in [], ["--interval", 10]:
        result = h5prof("item", job, "-s", "Energy", "-d", "Power", *interval, status=1)
        assert cause in one_line(result) and not result.stdout


def test_the_example_of_the_manual():
    manual = (support.SOURCE / "docs/reference/item.md").read_text()
    command, peak, _, *rows = manual.split("```console\n")[1].split("```")[0].splitlines()
    Path("examples").symlink_to(support.SOURCE / "examples")
    result = h5prof(*command.split()[2:], env=support.environment(TZ="UTC"))
    assert one_line(result) == peak and Path("rss.csv").read_text().splitlines()[:3] == rows


def on_grid(table, field, times, interval, is_amount):
    """One table's column, worked out without a walk through its samples."""
    sample_times, values = table["EpochTime"].astype(float), table[field].astype(float)
    if is_amount:
        def accrued(until):
            # A second's first sample covers the gap before it; its others cover no time.
            seconds, firsts = np.unique(sample_times, return_index=True)
            spread = np.cumsum(np.r_[0, values[firsts[1:]]])
            instant = np.where(np.isin(np.arange(len(values)), firsts[1:]), 0, values)
            return (np.interp(until, seconds, spread) +
                    np.r_[0, np.cumsum(instant)][np.searchsorted(sample_times, until, "right")])

        column = accrued(times) - accrued(times - interval)
    else:
        column = values[np.searchsorted(sample_times, times, "right") - 1]
    return np.where((times >= sample_times[0]) & (times - interval < sample_times[-1]), column,
                    np.nan)


def assert_agrees(columns, tables, field, interval, is_amount):
    """`tables` maps each column's name to its rows. Returns the times and the cells."""
    origin = min(int(table["EpochTime"][0] - table["ElapsedTime"][0]) for table in tables.values())
    sample_times = np.concatenate([table["EpochTime"] for table in tables.values()]) - origin
    rows = np.ceil(sample_times / interval)
    times = origin + interval * np.arange(rows.min(), rows.max() + 1)
    cells = np.array([on_grid(table, field, times, interval, is_amount)
                      for table in tables.values()])
    assert sorted(list(columns)[10:]) == sorted(tables)
    expected = dict(zip(tables, cells)) | {
        "EpochTime": times, "ElapsedTime": times - origin, "Min": np.nanmin(cells, 0),
        "Max": np.nanmax(cells, 0), "Sum": np.nansum(cells, 0), "Mean": np.nanmean(cells, 0),
        "Count": np.isfinite(cells).sum(0)}
    for name, values in expected.items():
        np.testing.assert_allclose(numbers(columns[name]), values, rtol=1e-9, atol=1e-8)
    for figure in "Min", "Max":
        assert columns[figure] == [columns[at][row] for row, at in enumerate(columns[figure + "At"])]
    return times, cells


def tables_of(paths, series):
    tables = {}
    for path in paths:
        for name, table in support.read_tables(path).items():
            node, table_series, *task = name.split("/")
            if table_series == "Network":
                table["PacketsIn"] = table["InMB"] * 65536  # The sysfs plugin recorded these.
            if table_series == series:
                tables[":".join([node, *task])] = table
    return tables


@pytest.mark.parametrize("job, step", [(1, 1), (2, 0), (7, 0), (10, 0), (12, 0), (9, "batch")])
@pytest.mark.parametrize("series, field, is_amount", [
    ("Tasks", "RSS", False), ("Tasks", "CPUTime", True), ("Network", "PacketsIn", True)])
def test_recorded_jobs_agree_with_numpy(job, step, series, field, is_amount):
    folder = support.copy_recorded("profiles", job)
    tables = tables_of(folder.glob(f"root/{job}_{step}_*"), series)
    for interval in 1, 7:
        columns, _ = item("-j", f"{job}.{step}", "-p", folder, "-s", series, "-d", field,
                          "--by", "task", "--interval", interval)
        assert_agrees(columns, tables, field, interval, is_amount)
        if is_amount:
            for name, table in tables.items():
                assert np.nansum(numbers(columns[name])) == pytest.approx(table[field].sum(), 1e-12)


@support.needs_public_data
def test_the_power_of_emmys_32_nodes_agrees_with_numpy():
    folder = support.PUBLIC / "emmy"
    tables = tables_of(sorted(folder.glob("root/*.h5")), "Energy")
    columns, result = item("-j", 1403244, "-p", folder, "-s", "Energy", "-d", "power",
                           env=support.environment(TZ="UTC"))
    times, cells = assert_agrees(columns, tables, "Power", 60, False)
    assert len(cells) == 32 and len({len(table) for table in tables.values()}) > 1
    sums = np.nansum(cells, 0)
    row = sums.argmax()
    peak = re.search(r"peak Power (\d+) W at (\S+)\+00:00, .* most on (\w+)", one_line(result))
    assert peak.groups() == (f"{sums[row]:.0f}", str(np.datetime64(int(times[row]), "s")),
                             list(tables)[np.nanargmax(cells[:, row])])


def test_a_damaged_chunk_fails_and_leaves_no_file():
    path = support.write_node_step(".", 1, 0, "n", {"Energy": make_table(ENERGY, 100)})
    with h5py.File(path, "r+") as file:
        file["n/Energy"].id.write_direct_chunk((50,), b"not deflate")
    result = h5prof("item", path, "-s", "Energy", "-d", "Power", "-o", "out.csv", status=1)
    assert "Energy" in one_line(result) and list(Path().iterdir()) == [path]
