"""The report's page in headless Chromium: what is drawn, hover, zoom and the choice of a task."""

import os
import re

import h5py
import numpy as np
import pytest

import support
from analysis_support import task, tasks, write_job, write_simple_job
from page_support import browser, page  # noqa: F401
from recorder_support import write_journal
from report_support import GPU_TASKS, REQUEST, write_gpu_job
from support import make_table

# How dark each of the heat map's bands is on the canvas, from 0 to 255.
BAND_DARKNESS = """
    const { ctx, bbox, scales } = panel("tasks").plot;
    return Array.from({ length: scales.y.max }, (_, band) => {
      const y = bbox.top + (band + 0.4) * bbox.height / scales.y.max;
      const pixels = ctx.getImageData(bbox.left, y, bbox.width, 1).data;
      return average(pixels.filter((_, i) => i % 4 === 1 && pixels[i + 2] === 255)
                           .map((green) => 255 - green)) ?? 0;
    });"""


def node_series(rows, interval, level):
    def table(dtype, *fields):
        return make_table(dtype, rows, interval, interval, **{field: level() for field in fields})

    lustre = table(support.FILESYSTEM, "ReadMB", "WriteMB")
    for field in "ReadMB", "WriteMB":
        lustre[field] = lustre[field].cumsum()
    return {"Energy": table(support.ENERGY, "Power"),
            "Network": table(support.NETWORK, "InMB", "OutMB"),
            "Filesystem": lustre}


def test_every_recorded_job_is_drawn(page, recorded):
    for job in support.RECORDED_JOBS:
        page.open("-j", job, "-p", recorded, status=3 if job == support.KILLED_JOB else 0)
        of_tasks = ["tasks", "cpu", "memory", "io"] * (job != 13)
        assert [chart for chart in page.charts() if chart != "node-memory"] == [
            "strip", *of_tasks, "network", "nodes"]
        assert page.find("h1").text == f"Job {job}"
        assert page.plot("network", "scales.y.max") > 1
        assert "Power" in page.find(".notes").text


def test_the_straggler_and_the_leak_are_obvious(page, recorded):
    page.open("-j", 1, "-p", recorded)
    darkness = page.run(BAND_DARKNESS)
    assert darkness.pop(5) > 2 * max(darkness)
    assert "task 5 on node1" in page.readout("tasks")
    page.open("-j", 2, "-p", recorded)
    page.press("Memory")
    darkness = page.run(BAND_DARKNESS)
    assert darkness.pop(2) > 2 * max(darkness)


def test_axes_have_units_and_hover_gives_values(page):
    page.open(write_simple_job(task(0.5, rss_mib=1022, ReadMB=60), task(0.75, rss_mib=1022),
                               **node_series(120, 30, lambda: 300)))
    charts = {"cpu": ("CPUs", "1.25 CPUs"), "memory": ("GiB", "2 GiB"),
              "io": ("MiB/s", "read 2 MiB/s"), "filesystem": ("MiB/s", "written 10 MiB/s"),
              "network": ("MiB/s", "in 10 MiB/s"), "power": ("W", "300 W")}
    assert page.charts() == ["strip", "tasks", *charts, "nodes"]
    page.pointer_at("tasks", 0.505, 0.5).perform()
    assert re.fullmatch(r"task 1 on n1, 30m.* to 30m .*s: 7[45][.\d]*%", page.readout("tasks"))
    assert re.fullmatch(r"30m \d+s in 0, batch 20.* UTC.*", page.readout("strip"))
    for chart, (unit, value) in charts.items():
        assert page.plot(chart, "axes[1]._values")[0] == f"0 {unit}"
        assert "30m" in page.plot(chart, "axes[0]._values")
        assert page.readout(chart).startswith("30m") and value in page.readout(chart)


def test_zoom_moves_every_chart_and_a_peak_shows_at_any_zoom(page):
    table = task(1, 20_000, 1, rss_mib=100)
    table["RSS"][10_000] = 900 * 1024
    page.open(write_job({"0": {"n1": tasks(table)}}))

    def shows(first, last):
        for chart in page.charts():
            assert [page.plot(chart, f"scales.x.{end}") for end in ("min", "max")] == pytest.approx(
                [first, last], abs=50)
        assert page.plot("memory", "scales.y.max") >= 900

    def drag():
        held = page.pointer_at("cpu", 0.4).click_and_hold()
        page.pointer_at("cpu", 0.6, actions=held).release().perform()

    shows(0, 20_000)
    assert "peak 900 MiB" in page.readout("memory")
    drag()
    shows(8_000, 12_000)
    page.press("Zoom out")
    shows(0, 20_000)
    drag()
    page.double_click("io", 0.5)
    shows(0, 20_000)


def test_steps_are_marked_and_those_side_by_side_get_their_own_rows(page):
    page.open(write_job({"0": {"n1": tasks(task(1, 40))},
                         "1": {"n1": tasks(task(1, 80, start=1200))},
                         "2": {"n1": tasks(task(0.5, 60, start=1800))}}))
    assert page.plot("tasks", "axes[1]._values") == ["0", "2.0"]
    page.pointer_at("tasks", 0.75, 0.25).perform()
    assert page.readout("tasks").startswith("step 1, task 0 on n1")
    assert " in 1, 2 " in page.readout("strip")
    inked = page.run("""
        const { plot } = panel("memory"), { top, height } = plot.bbox;
        const ink = (time) => plot.ctx.getImageData(Math.round(plot.valToPos(time, "x", true)), top,
                                                    1, height).data.filter(Boolean).length;
        return [600, 1200].map(ink);""")
    assert inked[1] > 2 * inked[0]


def test_a_day_of_a_thousand_tasks_is_small_and_shows_its_straggler(page):
    """Every value is noise, which is the most that the page has to hold."""
    random = np.random.default_rng(7)
    with h5py.File("job_42.h5", "w") as file:
        for first in range(0, 1000, 50):
            node = file.create_group(f"Steps/0/Nodes/compute-node-{first:04}.cluster.example")
            for number in range(first, first + 50):
                load, size, read, written = random.uniform(0.8, 1, (4, 288))
                node[f"Tasks/{number}"] = task(load * (1 if number == 537 else 0.45), 288, 300,
                                               rss_mib=3000 * size, ReadMB=read, WriteMB=written,
                                               dtype=GPU_TASKS, GPUMemMB=9000 * size,
                                               GPUUtilization=np.round(100 * load))
        node.update(node_series(86_400, 1, lambda: random.uniform(100, 900, 86_400)))
    page.open("job_42.h5")
    assert len(page.charts()) == 12 and os.path.getsize("page.html") < 3_000_000
    darkness = page.run(BAND_DARKNESS)
    assert darkness.pop(53) > 1.5 * max(darkness)
    page.pointer_at("tasks", 0.5, 0.535).perform()
    assert page.readout("tasks").startswith("highest of tasks 530 to 539")
    page.pointer_at("tasks", 0.5, 0.535).click().perform()
    assert page.chosen() == "Task 537 on compute-node-0500.cluster.example"
    page.open(*["job_42.h5"] * 6)
    assert os.path.getsize("page.html") < 3_000_000


def test_names_stay_text(page):
    """A name in HDF5 cannot hold a slash, but can open a comment that hides the script's end."""
    name = "<!--<script><img src=x onerror=document.title=1>&amp;\"'"
    page.open(write_job({"0": {name: tasks(task(1), task(0.4), task(0.4))},
                         name: {name: tasks(task(0))}}, "<b>x.h5"))
    assert page.find("h1").text == "<b>x.h5" and page.browser.title.startswith("<b>x.h5")
    page.pointer_at("tasks", 0.5, 0.1).click().perform()
    for place in "header", ".notices", "#steps", "#tasks .readout", "#strip .readout", ".details":
        assert name in page.find(place).get_attribute("textContent")
    assert page.run("return [document.images.length, document.scripts.length]") == [0, 3]


def test_a_job_without_a_sample(page):
    page.open(write_job({"0": {"n1": tasks(task(1, 0))}}))
    assert page.charts() == [] and "No task was sampled" in page.find(".notices").text


def test_a_task_has_curves_of_its_own(page, recorded):
    page.open("-j", 2, "-p", recorded)
    page.pointer_at("tasks", 0.5, 2.5 / 7).click().perform()
    assert page.chosen() == "Task 2 on node1"
    page.pointer_at("tasks-chosen-memory", 0.5).perform()
    stored = support.read_tables(recorded / "root/2_0_node1.h5")
    (rss,) = (table["RSS"] for name, table in stored.items() if name.endswith("Tasks/2"))
    shown = int(re.search(r"(\d+) MiB", page.readout("tasks-chosen-memory"))[1])
    assert shown == pytest.approx(rss[len(rss) // 2] / 1024, rel=0.02)
    page.press("Close")
    assert not any("chosen" in chart for chart in page.charts())


def test_a_task_is_marked_only_on_the_layer_of_its_finding(page, recorded):
    page.open("-j", 2, "-p", recorded)
    marked_rows = """
        const { ctx, bbox, scales } = panel("tasks").plot, rows = scales.y.max;
        return [...Array(rows).keys()].filter((row) => ctx.getImageData(
          bbox.left + bbox.width + 9, bbox.top + (row + 0.5) * bbox.height / rows, 1, 1).data[3]);"""
    for layer, rows in ("CPU", [3, 4, 5]), ("Memory", [2]), ("I/O", []):
        page.press(layer)
        assert page.run(marked_rows) == rows


@pytest.mark.parametrize("width", [500, 1280])
def test_the_highest_average_does_not_depend_on_the_window(page, recorded, width):
    page.resize(width)
    page.open("-j", 3, "-p", recorded)
    page.press("Memory")
    assert re.match(r"Highest on average: task \d on node\d, 141 MiB", page.readout("tasks"))


def test_the_peak_of_power_has_its_time_and_its_nodes(page):
    def node(number):
        watts = np.full(1440, 1800 + number)
        watts[10] += 70 + (number == 2) * 2
        return {"Energy": make_table(support.ENERGY, 1440, 60, 60, Power=watts)}

    page.open(write_job({"0": {f"n{number}": node(number) for number in range(4)}}),
              env=support.environment(TZ="CET-1"))
    clock = np.datetime64(support.EPOCH + 660 + 3600, "s").item()
    assert (f"Peak 7,488 W at {clock} UTC+01:00, 11m after the start. "
            "From 11m to 12m, n2 drew the most: 1,874 W, and n0 the least: 1,870 W") in page.key("power")
    assert page.plot("power", "scales.y.min") > 7000
    page.press("Peak 7,488 W")
    assert page.readout("power").endswith(" 7,488 W")
    page.pointer_at("nodes", (690 - page.view()[0]) / (page.view()[1] - page.view()[0]), 0.9).perform()
    assert page.readout("nodes") == "n3, 11m to 12m: 1,873 W"


def test_nodes_that_draw_the_same_power_are_not_ranked(page):
    node = {"Energy": make_table(support.ENERGY, 60, 60, 60, Power=300)}
    page.open(write_job({"0": {"n1": node, "n2": node}}))
    assert page.key("power").count("each of 2 nodes drew 300 W") == 1


def test_a_chosen_tasks_figures_follow_the_zoom(page):
    halves = np.repeat([1, 0.25], 60)
    page.open(write_job({"0": {"n1": tasks(task(halves, rss_mib=800 * halves), task(1))}}))
    page.search("0")
    assert page.readout("tasks-chosen-cpu") == "mean 62.5%, peak 100%"
    page.run("zoomTo(2400, 3000)")
    assert page.readout("tasks-chosen-cpu") == "mean 25%"
    assert page.readout("tasks-chosen-memory") == "mean 200 MiB"
    page.run("zoomTo(1500, 2700)")
    assert page.readout("tasks-chosen-cpu") == "mean 43.8%, peak 100%"
    page.press("Zoom out")
    assert page.readout("tasks-chosen-cpu") == "mean 62.5%, peak 100%"


def test_a_search_finds_what_was_typed_or_nothing(page):
    """Steps 0, 1 and 2 follow each other, and so share rows."""
    def step(number, count, load):
        return {"Gpu130.example": tasks(*[task(load, 40, start=1200 * number)] * count)}

    page.open(write_job({"0": step(0, 8, 1), "1": step(1, 6, 0.5), "2": step(2, 2, 0.75),
                         "batch": {"n130": tasks(task(0))}}))
    for wanted, found in (("gpu130", "Task 0"), ("GPU130.Example", "Task 0"), ("TASK 3", "Task 3"),
                          ("0.7", "Task 7"), ("Batch", "The batch step"), ("N130", "The batch step")):
        page.search(wanted)
        assert page.chosen().startswith(found + " on ") and page.view() == [0, 3600]
    for wanted in "2.5", "1.7", "3.0", "n13", "gpu13", "pu130":
        page.search("0")
        page.search(wanted)
        assert page.find("#tasks .answer").text == "Not found."
        assert not page.find("#tasks-chosen").is_displayed()
    page.search("1.5")
    assert page.chosen().startswith("Task 5 on") and page.view() == [1200, 2400]
    assert page.readout("tasks-chosen-cpu") == "mean 50%"
    page.search("7")
    assert page.readout("tasks-chosen-cpu") == "mean 100%"


@pytest.mark.parametrize("width, height", [(1280, 700), (390, 500)])
def test_a_search_brings_its_result_into_view(page, width, height):
    page.resize(width, height)
    page.open(write_wide_job(128, busiest=5))
    page.search("100")
    strip, title, curve = (
        page.run(f"return document.querySelector('{selector}').getBoundingClientRect()")
        for selector in ("#strip", "#tasks-chosen h2", "#tasks-chosen canvas"))
    assert strip["bottom"] <= title["top"] and curve["bottom"] <= height


@pytest.mark.parametrize("count", [64, 640], ids=["rows", "bands"])
def test_a_double_click_zooms_out_and_chooses_nothing(page, count):
    page.open(write_wide_job(count, busiest=5))

    def double_click():
        labels = page.plot("tasks", "axes[1]._values")
        page.press("Zoom in")
        page.double_click("tasks", 0.8)
        assert page.view() == [0, 600] and page.plot("tasks", "axes[1]._values") == labels

    double_click()
    assert not page.find("#tasks-chosen").is_displayed()
    page.search("3")
    double_click()
    assert page.chosen() == "Task 3 on n0"


def test_the_map_and_a_finding_name_the_same_busiest_task(page):
    """Task 0 has the highest average in both jobs: it ends early, or is busy in another step."""
    others = [task(0.3)] * 3
    page.open(write_job({"0": {"n1": tasks(task(1, 36), task(0.9), *others)}}))
    assert "Task 1 on n1 did" in page.find(".flag").text
    assert page.readout("tasks") == "Busiest in step 0: task 1 on n1, 90% on average"
    page.open(write_job({"0": {"n1": tasks(task(0.3), task(0.9), *others)},
                         "1": {"n1": tasks(*(task(load, 360, start=3600) for load in (1, 0.75)))}}))
    assert "Task 1 on n1 did 3.0 times the work of the others in step 0" in page.find(".notices").text
    assert page.readout("tasks") == "Busiest in step 0: task 1 on n1"


def write_wide_job(count, busiest):
    """Tasks with one workload share a dataset, which makes the file quick to write."""
    with h5py.File("job_42.h5", "w") as file:
        usual, busy = (file.create_dataset(None, data=task(load, 20)) for load in (0.45, 1))
        for first in range(0, count, 64):
            group = file.create_group(f"Steps/0/Nodes/n{first // 64}/Tasks")
            for number in range(first, first + 64):
                group[str(number)] = busy if number == busiest else usual
    return "job_42.h5"


def test_a_link_and_a_search_reach_one_task_of_thousands(page):
    page.open(write_wide_job(6400, busiest=4321))
    assert "the highest of 100 tasks" in page.key("tasks") and page.plot("tasks", "scales.y.max") == 64
    page.resize(1280, 700)
    page.press("task 4321")
    assert page.chosen() == "Task 4321 on n67" and "4321" in page.plot("tasks", "axes[1]._values")
    assert re.fullmatch(r"task 4321 on n67, .*: 100%", page.readout("tasks"))
    assert page.run("""const box = (selector) => document.querySelector(selector).getBoundingClientRect();
                       return box("#strip").bottom <= box("#tasks .readout").top &&
                              box("#tasks canvas").bottom <= innerHeight""")
    for wanted, found in ("6399", "Task 6399 on n99"), ("n7", "Task 448 on n7"), ("0.5", "Task 5 on n0"):
        page.search(wanted)
        assert page.chosen() == found
    page.search("6400")
    assert page.find("#tasks .answer").text == "Not found."
    page.press("Next")
    assert page.plot("tasks", "axes[1]._values")[0] == "22"
    page.press("All tasks")
    assert page.plot("tasks", "axes[1]._values")[:2] == ["0", "500"]


def test_a_named_task_is_kept_where_not_all_fit_the_page(page):
    page.open(write_wide_job(16_000, busiest=15_999))
    assert os.path.getsize("page.html") < 3_000_000
    page.press("task 15999")
    assert page.chosen() == "Task 15999 on n249"
    page.search("15998")
    assert "-N" in page.find("#tasks .answer").text


def test_one_impossible_sample_squashes_no_chart(page):
    spoiled = task(1, rss_mib=100)
    spoiled["RSS"][60] = 500 << 20
    page.open(write_job({"0": {"n1": tasks(spoiled, task(1, rss_mib=50))}}))
    assert page.plot("memory", "axes[1]._values")[-1] == "150 MiB"
    assert "500 GiB, above the scale" in page.key("memory")
    page.press("Memory")
    assert re.match(r"0 (100|99\.\d) MiB or more resident", page.key("tasks"))
    page.press("Whole scale")
    assert page.plot("memory", "axes[1]._values")[-1].endswith("00 GiB")


def test_missing_samples_are_hatched_where_they_belong(page, recorded):
    page.open("-j", 11, "-p", recorded, status=3)
    assert page.find("#events").text == "Step 0 on node1: no samples"
    page.pointer_at("tasks", 0.3, 0.9).perform()
    assert re.fullmatch(r"step 0 on node1, .*: samples missing", page.readout("tasks"))
    assert page.ink("cpu", 10, 20) > 2 * page.ink("cpu", 50, 60)


def test_jobs_side_by_side_share_axes_and_scales(page, recorded):
    page.open("-j", "17,18,19", "-p", recorded)
    assert page.view() == [0, 300]
    page.pointer_at("cpu", 0.9).perform()
    assert page.readout("cpu") == "Job 17 – Job 18 – Job 19 0 CPUs"
    page.press("task 3")
    assert page.find("#tasks-1-chosen h2").text.startswith("Task 3 on")
    page.press("Memory")
    assert len({re.match(r"0 [\d.]+ MiB", page.key(f"tasks-{job}"))[0] for job in range(3)}) == 1


def test_the_request_is_a_line_and_gpus_have_charts(page):
    page.open(write_gpu_job())
    dashed_at = """
        const {{ plot }} = panel("{}"), y = Math.round(plot.valToPos({}, "y", true));
        const {{ data }} = plot.ctx.getImageData(plot.bbox.left, y, 600, 1);
        return data.filter((red, i) => i % 4 === 0 && data[i + 3] > 200 && red < 60).length;"""
    for chart, held, unit, used in (("cpu", 8, "CPUs", "3 CPUs"), ("memory", 16, "GiB", "5 GiB"),
                                    ("node-memory", 8, "GiB", "3 GiB"), ("gpu", 4, "GPUs", "2.7 GPUs")):
        assert page.key(chart).startswith(f"Held: {held} {unit} Peak {used}")
        assert 300 < page.run(dashed_at.format(chart, held)) < 500
    assert "on n2" in page.find("#node-memory .name").text
    assert page.readout("gpu-memory") == "mean 3 GiB"
    assert page.view()[1] > 4000 and page.find("#events").text == "Time limit"
    assert page.ink("io", 3990, 4010) > page.ink("io", 3890, 3910) + 10
    page.press("GPU")
    assert page.readout("tasks").endswith("90% (median 90%)")


def test_a_request_that_is_inferred_or_far_above_the_use(page):
    page.open(write_gpu_job({}))
    assert page.key("cpu").startswith("Held: at least 3 CPUs") and "Held" not in page.key("gpu")
    page.open(write_gpu_job(REQUEST | {"Allocated CPUs": 256, "Time Limit Seconds": 86_400}))
    assert page.key("cpu").startswith("Held: 256 CPUs, above the scale")
    assert page.plot("cpu", "scales.y.max") < 4 and page.view() == [0, 3600]
    page.press("Whole scale")
    assert page.plot("cpu", "scales.y.max") > 256


@pytest.mark.parametrize("rows, details, event", [
    (10, {"recorder": "gone"}, "samples end at 5m"), (29, {}, "no samples yet after 14m 30s")])
def test_where_a_nodes_samples_end(page, rows, details, event):
    write_journal("profiles/root", 7, 0, "n1", tasks(task(1, 30)))
    write_journal("profiles/root", 7, 0, "n2", tasks(task(1, rows), first=1), index=1, **details)
    page.open("-j", 7, "-p", "profiles")
    assert page.find("#events").text == f"Step 0 on n2: {event}"
    assert page.ink("cpu", 875, 895) > 1.5 * page.ink("cpu", 205, 225)
    page.pointer_at("tasks", 0.99, 0.75).perform()
    assert re.fullmatch(r"task 1 on n2, .*: samples missing", page.readout("tasks"))
