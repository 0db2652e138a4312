"""The report's page on paper, on a phone, from a keyboard, in the dark, and in Firefox."""

# ruff: noqa: F811
import re

import numpy as np
import pytest

import support
from analysis_support import task, tasks, write_job
from page_support import (  # noqa: F401
    FirefoxPage,
    browser,
    page,
    print_to_a4,
    start_firefox,
    webdriver,
)

Keys = webdriver.Keys

# Draws everything again, and lists each text that leaves its canvas or its box.
CUT_LABELS = """
    const cut = [];
    for (const { plot: { ctx } } of panels)
      ctx.fillText = (text, x, y) => {
        const box = ctx.measureText(text);
        if (x - box.actualBoundingBoxLeft < 0 || x + box.actualBoundingBoxRight > ctx.canvas.width
            || y - box.actualBoundingBoxAscent < 0
            || y + box.actualBoundingBoxDescent > ctx.canvas.height)
          cut.push(text);
      };
    layOutPanels();
    for (const node of document.querySelectorAll("body *:not(.scrolls *)"))
      if (node.getBoundingClientRect().right > document.documentElement.clientWidth)
        cut.push(node.textContent);
    return cut;"""

# The colour of a canvas's first pixel in the middle of its first row.
FIRST_CELL = """const { ctx, bbox } = panel("tasks").plot;
                return [...ctx.getImageData(bbox.left + 50, bbox.top + 5, 1, 1).data.slice(0, 3)]"""


@pytest.fixture
def job():
    """An hour of a task that idles and one that grows."""
    growing = task(1, rss_mib=np.linspace(100, 900, 120))
    return write_job({"0": {"n1": tasks(task(0), growing)}})


def check_printout(page):
    text, sheet = print_to_a4(page)
    assert "100% of one CPU" in text and "peak 1.37 GiB" in text and "Zoom" not in text

    def columns_of(colour):
        return np.flatnonzero((abs(sheet - colour).sum(axis=2) < 24).any(axis=0))

    # A finding's mark stands past the end of the map, so the map is whole if that is there.
    right_margin = sheet.shape[1] - 45
    assert right_margin - 30 < columns_of((0xC2, 0x26, 0x1F)).max() < right_margin
    # The middle of the scale is in no cell, only in the key.
    assert len(columns_of((0xEA, 0x7E, 0x43))) > 0
    assert sheet.mean() > 220


def test_paper_gets_whole_charts_and_keys_in_light_colours(page, job):
    page.set_theme("dark")
    page.open(job)
    width = page.plot("cpu", "width")
    check_printout(page)
    assert page.plot("cpu", "width") == width


def test_a_dark_theme_reaches_the_canvas(page, job):
    page.open(job)
    assert min(page.run(FIRST_CELL)) > 200
    page.set_theme("dark")
    assert max(page.run(FIRST_CELL)) < 80
    assert page.find("body").value_of_css_property("background-color") == "rgba(20, 24, 30, 1)"


def touch(page, chart, *moments, y=0.5):
    """Each moment has a share of the plot's width for each finger."""
    box = page.run(f"""const area = panel("{chart}").plot.over;
                       area.scrollIntoView({{ block: "center" }});
                       return area.getBoundingClientRect();""")
    page.settle()
    for index, shares in enumerate(moments):
        points = [
            {"id": finger, "x": box["x"] + share * box["width"], "y": box["y"] + y * box["height"]}
            for finger, share in enumerate(shares)
        ]
        kind = "touchMove" if index else "touchStart"
        page.command("Input.dispatchTouchEvent", type=kind, touchPoints=points)
    page.command("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
    page.settle()


def test_fingers_read_values_zoom_and_choose(page, job):
    page.resize(390, 844, is_phone=True)
    page.open(job)
    touch(page, "cpu", [0.2], [0.4], [0.51])
    assert re.fullmatch(r"30m.* 1 CPU", page.readout("cpu")) and page.view() == [0, 3600]
    touch(page, "cpu", [0.4, 0.6], [0.25, 0.75], [0.1, 0.9])
    assert page.view() == pytest.approx([1350, 2250], abs=20)
    touch(page, "cpu", [0.5, 0.9], [0.3, 0.7], [0, 0.4])
    assert page.view() == pytest.approx([1800, 2700], abs=20)
    touch(page, "tasks", [0.5], y=0.75)
    assert page.chosen() == "Task 1 on n1"


@pytest.mark.parametrize("count", [2, 3, 6])
def test_a_phone_shows_every_job_of_a_comparison(page, recorded, count):
    jobs = [1, 2, 3, 17, 18, 19][:count]
    page.resize(390, 844, is_phone=True)
    page.open("-j", ",".join(map(str, jobs)), "-p", recorded)
    rows = page.run("""
        return [...document.querySelectorAll("#comparison tbody tr")].map((row) =>
          [...row.querySelectorAll("td")]
            .filter((cell) => cell.getBoundingClientRect().right <= 390)
            .map((cell) => getComputedStyle(cell, "::before").content));""")
    assert len(rows) > 5 and all(row == [f'"Job {job}"' for job in jobs] for row in rows)


def check_keys(page):
    for _ in range(20):
        page.type(Keys.TAB)
        if page.run("return document.activeElement === panel('tasks').plot.over"):
            break
    assert re.fullmatch(r"task 0 on n1, .*: 0%", page.readout("tasks"))
    page.type(Keys.DOWN, *[Keys.RIGHT] * 25)
    assert page.readout("strip").startswith("45m in 0")
    assert re.fullmatch(r"task 1 on n1, .*: 100%", page.readout("tasks"))
    page.type("+", Keys.ENTER)
    assert page.view() == pytest.approx([1350, 3150]) and page.chosen() == "Task 1 on n1"
    page.type(Keys.END, Keys.RIGHT)
    assert page.view() == pytest.approx([1368, 3168])
    page.type(Keys.ESCAPE)
    assert page.view() == [0, 3600]


def test_keys_read_values_zoom_and_choose(page, job):
    page.open(job)
    check_keys(page)
    page.pointer_at("tasks", 0.5).move_to_element(page.find("h1")).perform()
    page.type(Keys.UP)
    assert page.readout("tasks").startswith("task 0 on n1")


@pytest.mark.parametrize("width", [320, 1280])
def test_no_label_is_cut_off(page, width):
    def node(number):
        power = support.make_table(support.ENERGY, 100, 3000, 3000, Power=40_000 + number)
        load = task(6000, 100, 3000, rss_mib=500, ReadMB=1000)
        return tasks(load, first=100_000 + number) | {"Energy": power}

    nodes = {f"a-node-with-a-name-as-long-as-this-{n}.cluster.example": node(n) for n in range(2)}
    path = write_job({"0": nodes, "interactive": {"n1": tasks(task(0))}})
    page.resize(width)
    for inputs in [path], [path] * 6:
        page.open(*inputs)
        page.pointer_at("cpu", 0.5).perform()
        assert page.run(CUT_LABELS) == []
        page.run("zoomTo(timeEnd - 100, timeEnd - 10)")
        assert page.run(CUT_LABELS) == []


def test_firefox(job):
    with start_firefox() as firefox:
        page = FirefoxPage(firefox)
        page.open(job)
        assert page.charts() == ["strip", "tasks", "cpu", "memory", "io"]
        assert page.ink("memory", 0, 3600) > 1000
        check_printout(page)
        check_keys(page)
        held = page.pointer_at("cpu", 0.25).click_and_hold()
        page.pointer_at("cpu", 0.5, actions=held).release().perform()
        assert page.view() == pytest.approx([900, 1800], abs=10)
        assert page.run(CUT_LABELS) == []
