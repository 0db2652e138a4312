"""The report's page in headless Chromium: what is drawn, hover and zoom."""

import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from analysis_support import task, tasks, write_job, write_simple_job
from support import h5prof, make_table

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="Chromium is absent")

# How dark each of the heat map's bands is on the canvas, from 0 to 255.
BAND_DARKNESS = """
    const { ctx, bbox, scales } = panels.find(({ id }) => id === "heat-map").plot;
    return Array.from({ length: scales.y.max }, (_, band) => {
      const y = bbox.top + (band + 0.4) * bbox.height / scales.y.max;
      const pixels = ctx.getImageData(bbox.left, y, bbox.width, 1).data;
      return average(pixels.filter((_, i) => i % 4 === 1 && pixels[i + 2] === 255)
                           .map((green) => 255 - green)) ?? 0;
    });"""


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, *arguments, **options):
        h5prof("report", *arguments, "-o", "page.html", **options)
        self.browser.get(Path("page.html").resolve().as_uri())
        self.check_console()

    def check_console(self):
        assert [line for line in self.browser.get_log("browser") if line["level"] == "SEVERE"] == []

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def run(self, script):
        return self.browser.execute_script(script)

    def charts(self):
        return self.run("return panels.map(({ id }) => id)")

    def plot(self, chart, expression):
        return self.run(f"return panels.find(({{ id }}) => id === '{chart}').plot.{expression}")

    def pointer_at(self, chart, x, y=0.5, actions=None):
        """`x` and `y` are shares of the plot, from its top left."""
        area = self.find(f"#{chart} .u-over")
        actions = actions or webdriver.ActionChains(self.browser, duration=0)
        return actions.move_to_element_with_offset(
            area, round((x - 0.5) * area.size["width"]), round((y - 0.5) * area.size["height"]))

    def readout(self, chart):
        return self.find(f"#{chart} .readout").text

    def press(self, label):
        self.browser.find_element("xpath", f"//button[text()='{label}']").click()


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "window-size=1280,2400", *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


@pytest.fixture
def page(browser):
    opened = Page(browser)
    yield opened
    opened.check_console()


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
        of_tasks = ["heat-map", "cpu", "memory", "io"] * (job != 13)
        assert page.charts() == ["step-strip", *of_tasks, "network"]
        assert page.find("h1").text == f"Job {job}"
        assert page.plot("network", "scales.y.max") > 1
        assert "Power" in page.find(".notes").text


def test_the_straggler_and_the_leak_are_obvious(page, recorded):
    page.open("-j", 1, "-p", recorded)
    darkness = page.run(BAND_DARKNESS)
    assert darkness.pop(5) > 2 * max(darkness)
    assert "task 5 on node1" in page.readout("heat-map")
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
    assert page.charts() == ["step-strip", "heat-map", *charts]
    page.pointer_at("heat-map", 0.505, 0.5).perform()
    assert re.fullmatch(r"task 1 on n1, 30m.* to 30m .*s: 7[45][.\d]*%", page.readout("heat-map"))
    assert re.fullmatch(r"30m \d+s in 0, batch", page.readout("step-strip"))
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
    page.pointer_at("io", 0.5).double_click().perform()
    shows(0, 20_000)


def test_steps_are_marked_and_those_side_by_side_get_their_own_rows(page):
    page.open(write_job({"0": {"n1": tasks(task(1, 40))},
                         "1": {"n1": tasks(task(1, 80, start=1200))},
                         "2": {"n1": tasks(task(0.5, 60, start=1800))}}))
    assert page.plot("heat-map", "axes[1]._values") == ["0", "2.0"]
    page.pointer_at("heat-map", 0.75, 0.25).perform()
    assert page.readout("heat-map").startswith("step 1, task 0 on n1")
    assert page.readout("step-strip").endswith("in 1, 2")
    inked = page.run("""
        const { plot } = panels.find(({ id }) => id === "memory"), { top, height } = plot.bbox;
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
                                               rss_mib=3000 * size, ReadMB=read, WriteMB=written)
        node.update(node_series(86_400, 1, lambda: random.uniform(100, 900, 86_400)))
    page.open("job_42.h5")
    assert len(page.charts()) == 8 and os.path.getsize("page.html") < 3_000_000
    darkness = page.run(BAND_DARKNESS)
    assert darkness.pop(53) > 1.5 * max(darkness)
    page.pointer_at("heat-map", 0.5, 0.535).perform()
    assert page.readout("heat-map").startswith("task 537 on compute-node-0500")
    page.find("#heat-map input").click()
    assert page.plot("heat-map", "scales.y.max") == 1000


def test_names_stay_text(page):
    """A name in HDF5 cannot hold a slash, but can open a comment that hides the script's end."""
    name = "<!--<script><img src=x onerror=document.title=1>&amp;\"'"
    page.open(write_job({"0": {name: tasks(task(1), task(0.4), task(0.4))},
                         name: {name: tasks(task(0))}}, "<b>x.h5"))
    assert page.find("h1").text == "<b>x.h5" and page.browser.title.startswith("<b>x.h5")
    page.pointer_at("heat-map", 0.5, 0.1).perform()
    for place in "header", "#findings", "#steps", "#heat-map .readout", "#step-strip .readout":
        assert name in page.find(place).get_attribute("textContent")
    assert page.run("return [document.images.length, document.scripts.length]") == [0, 3]


def test_a_job_without_a_sample(page):
    page.open(write_job({"0": {"n1": tasks(task(1, 0))}}))
    assert page.charts() == [] and "No task was sampled" in page.find("#findings").text
