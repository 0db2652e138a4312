"""h5prof report: the file that it writes. test_report_page.py opens the page in a browser."""

import json
import os
import re
import string
from pathlib import Path

import numpy as np
import pytest

import support
from analysis_support import MIB, task, tasks, write_job, write_simple_job
from report_support import REQUEST, write_gpu_job
from support import h5prof, make_table, one_line


def report(*arguments, **options):
    return h5prof("report", *arguments, "-o", "-", **options).stdout


def summary_of(page):
    return dict(re.findall(r"<dt>(.*?)</dt><dd>(.*?)</dd>", page))


def findings_of(page):
    return re.findall(r"<li class=\"\w+\"><h3>([^<]*[^< ])", page)


def data_of(page):
    (job,) = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    return job


def unpack(packed):
    """The values that packed.h describes."""
    alphabet = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
    least, most, digits = packed["least"], packed["most"], packed["digits"]
    codes = np.reshape([alphabet.index(digit) for digit in packed["codes"]], (-1, digits))
    codes = codes @ 64 ** np.arange(digits)[::-1]
    values = np.geomspace(least or 1, most or 1, 64**digits - 2)[codes - 2]
    return np.select([codes == 0, codes == 1], [np.nan, 0], values)


def test_the_page_is_named_after_its_input(recorded):
    os.mkdir("archive")
    write_simple_job(task(1), path="archive/job_42.h5")
    for arguments in (["archive/job_42.h5"], [recorded / "root/17_0_node1.h5"],
                      ["-j", 17, "-p", recorded]):
        result = h5prof("report", *arguments)
        assert result.stdout + result.stderr == ""
    assert {path.stem for path in Path().glob("*.html")} == {"17_0_node1", "job_17", "job_42"}


def test_the_summary():
    busy = task(0.75, rss_mib=1022, ReadMB=128, WriteMB=1)
    energy = make_table(support.ENERGY, 120, 30, 30, Power=450)
    page = report(write_simple_job(busy, busy, Energy=energy))
    assert summary_of(page) == {
        "Duration": "1h 00m", "Tasks": "2", "CPU efficiency": "75% seen",
        "Peak memory": "2.00 GiB", "Read": "30.0 GiB", "Written": "240 MiB", "Energy": "450 Wh"}
    assert findings_of(page) == ["Nothing stands out"]
    assert findings_of(report("job_42.h5", "--threshold", "low-cpu=0.8")) == [
        "The CPUs were mostly unused"]


def test_peak_memory_is_that_of_one_moment():
    early, late = (task(1, rss_mib=np.repeat(halves, 60)) for halves in ([900, 96], [96, 900]))
    assert summary_of(report(write_simple_job(early, late)))["Peak memory"] == "1000 MiB"


@pytest.mark.parametrize("arguments, status, findings", [
    ([2], 0, ["Some tasks did nothing", "Memory kept growing", "The CPUs were mostly unused"]),
    ([17], 0, ["Nothing stands out"]),
    ([10], 0, ["Too short or small to judge"]),
    ([11], 3, ["Part of the job is missing", "CPU time is not fully measured",
                   "Too short or small to judge"]),
    ([13], 0, ["No task was sampled"]),
    ([18, "--step", "batch"], 0, ["This is part of a job"])])
def test_silence_does_not_pass_for_health(recorded, arguments, status, findings):
    assert findings_of(report("-p", recorded, "-j", *arguments, status=status)) == findings


def test_compression_changes_nothing():
    profiles = support.copy_recorded("profiles", 2)
    unmerged = report("-j", 2, "-p", profiles)
    h5prof("merge", "-j", 2, "-p", profiles, "--remove")
    assert report("job_2.h5") == unmerged


def test_the_page_refers_to_nothing_and_carries_the_licence():
    page = report(write_simple_job(task(1)))
    assert not re.search(r"\b(src|href)=|url\(|@import", page)
    assert (support.SOURCE / "third_party/uplot/LICENSE").read_text() in page


def test_network_counts_once_and_in_true_bytes():
    """The sysfs plugin puts bytes in Packets, and packets / 65536 in MB."""
    sysfs = make_table(support.NETWORK, 120, 30, 30, PacketsIn=30 * MIB, InMB=20_000 / 65536)
    series = data_of(report(write_simple_job(task(1), Network=sysfs)))["series"]
    assert set(unpack(series["networkIn"]["high"])) == {MIB}


@pytest.mark.parametrize("rows, interval", [(20_000, 1), (5_000, 300)], ids=["hours", "weeks"])
def test_one_samples_peak_and_trough_survive(rows, interval):
    table = task(1, rows, interval, rss_mib=2)
    table["RSS"][1234], table["CPUTime"][3210] = 9 * 1024, 0
    series = data_of(report(write_job({"0": {"n1": tasks(table)}})))["series"]
    assert len(unpack(series["cpu"]["mean"])) < rows
    assert np.nanmax(unpack(series["memory"]["high"])) == 9 * MIB
    assert np.nanmin(unpack(series["cpu"]["low"])) == 0


def test_a_failure_leaves_no_page_and_spares_the_input():
    whole = Path(write_simple_job(task(1))).read_bytes()
    assert "is an input" in one_line(h5prof("report", "job_42.h5", "-o", "job_42.h5", status=1))
    assert Path("job_42.h5").read_bytes() == whole
    assert "gone/x.html" in one_line(h5prof("report", "job_42.h5", "-o", "gone/x.html", status=1))
    assert "--threshold" in one_line(h5prof("report", "job_42.h5", "--threshold", "x=1", status=2))
    Path("job_42.h5").write_bytes(whole[:5000])
    assert "job_42.h5" in one_line(h5prof("report", "job_42.h5", status=1))
    assert os.listdir() == ["job_42.h5"]


def rows_of(page, table):
    """The text of each row's cells, by its heading."""
    rows = re.findall(r"<tr>(.*?)</tr>", re.search(f'id="{table}".*?</table>', page, re.S)[0])
    cells = [re.findall(r"<t[hd]\b[^>]*>(?:<b>)?([^<]*)", row) for row in rows]
    return {heading: rest for heading, *rest in cells}


def test_checks_that_were_off_are_named(recorded):
    page = report("-j", 19, "-p", recorded, "--threshold", "low-cpu=off,stall=off")
    assert findings_of(page) == ["Some checks were off"]
    assert "not checked for <code>stall</code>, <code>low-cpu</code>." in page
    assert "other than the usual" in report("-j", 17, "-p", recorded, "--threshold", "low-cpu=0.1")


def test_what_is_missing_is_named_by_step_and_node(recorded):
    page = report("-j", 11, "-p", recorded, status=3)
    assert "<p>Step 0 on node1: the file is unreadable" in page
    *figures, missing = rows_of(page, "steps")["0"]
    assert missing == "node1" and all(figure.startswith("≥ ") for figure in figures[2:])
    page = report("-j", 8, "-p", recorded)
    assert "<p>Step 0 on node" in page and "ended before" in page
    assert summary_of(page)["CPU efficiency"] == rows_of(page, "steps")["0"][4] == "–"


@pytest.mark.parametrize("series, field, name, scale", [("Energy", "Power", "power", 1),
                                                        ("Tasks", "RSS", "memory", 1024)])
def test_peaks_are_those_of_item(series, field, name, scale):
    random = np.random.default_rng(3)

    def node(number):
        return tasks(task(1, 300, 60, rss_mib=random.integers(200, 260, 300)), first=number) | {
            "Energy": make_table(support.ENERGY, 300, 60, 60, Power=random.integers(200, 260, 300))}

    path = write_job({"0": {f"n{number}": node(number) for number in range(8)}})
    said = h5prof("item", path, "-s", series, "-d", field, "-o", "item.csv").stderr
    value, seconds = map(int, re.search(rf"peak {field} (\d+) .*, (\d+) s into", said).groups())
    assert data_of(report(path))["series"][name]["peak"] == {"value": value * scale, "time": seconds}


@pytest.mark.parametrize("zone, start", [("UTC0", "11:47:01 UTC "), ("IST-5:30", "17:17:01 UTC+05:30"),
                                         ("NST3:30", "08:17:01 UTC-03:30")])
def test_the_start_names_its_zone(recorded, zone, start):
    page = report("-j", 10, "-p", recorded, env=support.environment(TZ=zone))
    assert f"Started 2026-12-25 {start}" in page


def test_jobs_side_by_side_have_their_own_figures_and_findings(recorded):
    page = report("-j", "19,17.0,18,17.batch", "-p", recorded)
    rows = rows_of(page, "comparison")
    assert rows.pop("") == ["Job 19", "Job 17", "Job 18"] and "Energy" not in rows
    alone = [report("-j", job, "-p", recorded) for job in (19, 18)]
    figures = [summary_of(one) | {name: used for name, (_, used, _) in rows_of(one, "holdings").items()}
               for one in alone]
    for name, values in rows.items():
        assert values[::2] == [of_job[name] for of_job in figures]
    assert findings_of(page)[:2] + findings_of(page)[-2:] == sum(map(findings_of, alone), [])


def test_inputs_side_by_side():
    for folder in "before", "after":
        os.mkdir(folder)
        write_simple_job(task(1), path=f"{folder}/job_42.h5")
    inputs = ["before/job_42.h5", "after/job_42.h5"]
    assert rows_of(report(*inputs), "comparison")[""] == inputs
    assert "is an input" in one_line(h5prof("report", *inputs, "-o", inputs[1], status=1))
    assert "at most 6" in one_line(h5prof("report", *inputs * 3, inputs[0], status=2))
    assert "at most 6" in one_line(h5prof("report", "-j", "1,2,3,4,5,6,7", status=2))
    assert "gone.h5" in one_line(h5prof("report", inputs[0], "gone.h5", status=1))
    assert not list(Path().glob("*.html"))
    h5prof("report", inputs[0], write_simple_job(task(1), path="other.h5"))
    assert os.path.exists("job_42-other.html")


@pytest.mark.parametrize("facts", [REQUEST, {}], ids=["known", "inferred"])
def test_held_used_and_advice_are_the_summarys(facts):
    page = report(write_gpu_job(facts))
    screen = " ".join(h5prof("summary", "job_42.h5").stdout.split())
    rows = rows_of(page, "holdings")
    assert rows["CPUs"][:2] == (["8", "mean 3.0 (38% seen)"] if facts else
                                ["at least 3", "mean 3.0 (100% seen)"])
    for name in "Nodes", "CPUs", "Memory", "GPUs", "GPU memory", "Time":
        assert " ".join(filter(None, [name, *rows[name]])) in screen
    lines = re.findall(r"#SBATCH [^<]*", page)
    assert len(lines) == screen.count("#SBATCH") and all(line in screen for line in lines)
    assert bool(lines) == bool(facts)
    assert re.search("<caption>(.*)</caption>", page)[1] in screen


def test_slurms_names_are_shown_as_text():
    page = report(write_gpu_job({"Job Name": "<i>", "Array Job": 40, "Array Task": 2}))
    assert "<h1>Job 40_2</h1>" in page and "name &#60;i&#62;" in page


@pytest.mark.parametrize("percent, megabytes, drawn", [
    (90, 1024, {"gpu", "gpuMemory"}), (0, 1024, {"gpuMemory"}), (0, 0, set()),
    (1.8446744e19, 17592186044415, set())], ids=["busy", "MIG", "zeros", "garbage"])
def test_gpus_are_drawn_only_where_they_were_recorded(percent, megabytes, drawn):
    data = data_of(report(write_gpu_job({}, percent, megabytes)))
    for names in data["series"], data["maps"]["task"]["layers"]:
        assert {name for name in names if "gpu" in name} == drawn


def test_the_sites_thresholds_apply(recorded):
    Path("h5prof.conf").write_text("Thresholds=stall=off\n")
    page = report("-j", 17, "-p", recorded, env=support.environment(H5PROF_CONF="h5prof.conf"))
    assert findings_of(page) == ["Some checks were off"]
