"""build-plugins/viewer.html, opened from the disk in Chromium and in Firefox.

With H5PROF_SCREENSHOTS set to a folder, each state is saved there as a picture.
"""

# ruff: noqa: F811
import csv
import io
import os
import re
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from page_support import ChromiumPage, FirefoxPage, browser, start_firefox, webdriver  # noqa: F401

VIEWER = support.SOURCE / "build-plugins" / "viewer.html"
GOLDEN = support.SOURCE / "test" / "golden" / "files"
FILTER = 48371
Keys = webdriver.Keys


class Viewer:
    def __init__(self, page):
        self.page, self.browser, self.find = page, page.browser, page.find

    def wait_for(self, condition):
        deadline = time.monotonic() + 300
        while not (result := condition()):
            assert time.monotonic() < deadline, self.text("body")
            time.sleep(0.03)
        return result

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return [" ".join(text.split()) for text in self.browser.execute_script(script, selector)]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def wait_for_text(self, selector, wanted=""):
        return self.wait_for(lambda: wanted in (text := self.text(selector)) and text)

    def open(self, path):
        self.find("#chooser").send_keys(str(Path(path).resolve()))
        self.wait_for_text("#file-name, #messages", Path(path).name)
        self.wait_for(lambda: self.text("#messages, #details > :not(h2)"))

    def select(self, path):
        """Clicks its way down the tree."""
        selector = "#tree > li"
        for name in path.strip("/").split("/"):
            if self.find(selector).get_attribute("aria-expanded") == "false":
                self.find(f"{selector} > span").click()
            selector += f' > ul > [aria-label="{name}"]'
            self.wait_for_text(selector)
        self.find(f"{selector} > span").click()
        self.wait_for(
            lambda: self.text("#details > h2") == path and self.text("#details > :not(h2)")
        )

    def rows(self, including=0):
        """The rows in view by their number, once they are read and hold that one."""
        script = """return [...document.querySelectorAll(".grid tbody tr")].map(
            (row) => [...row.children].map((cell) => cell.textContent))"""

        def read():
            rows = {int(row[0]): row[1:] for row in self.browser.execute_script(script)}
            return including in rows and ["…"] not in rows.values() and rows

        return self.wait_for(read)

    def labelled(self, label):
        path = f"//label[starts-with(normalize-space(), '{label}')]/*"
        return self.wait_for(lambda: self.browser.find_elements("xpath", path))[0]

    def enter(self, label, number):
        box = self.labelled(label)
        box.send_keys(Keys.CONTROL, "a")
        box.send_keys(str(number), Keys.ENTER)

    def wait_for_plot(self, *titles):
        self.wait_for(lambda: self.texts('.plot-choices[aria-busy="false"]'))
        assert self.texts(".panel h2") == list(titles)
        self.page.settle()

    def save_csv(self):
        """What the browser is handed to save, and under which name."""
        self.page.run("""window.saved = null;
            const create = URL.createObjectURL;
            URL.createObjectURL = (blob) => create((window.blob = blob));
            HTMLAnchorElement.prototype.click = async function () {
              window.saved = [this.download, await window.blob.text()];
            };""")
        self.page.press("Save as CSV")
        self.wait_for(lambda: self.page.run("return !!window.saved") or self.text("#details .flag"))
        name, text = self.page.run("return window.saved") or (None, "")
        return name, list(csv.reader(io.StringIO(text, newline="")))

    def screenshot(self, state):
        if folder := os.environ.get("H5PROF_SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{state}-{self.browser.name}.png")


@pytest.fixture(scope="module")
def firefox():
    with start_firefox() as driver:
        driver.set_window_size(1280, 900)
        yield driver


@pytest.fixture
def chromium(browser):
    page = ChromiumPage(browser)
    browser.get(VIEWER.as_uri())
    page.resize(1280, 800)
    page.set_theme("light")
    yield Viewer(page)
    assert [line for line in browser.get_log("browser") if line["level"] == "SEVERE"] == []


@pytest.fixture(params=["chromium", "firefox"])
def viewer(request):
    if request.param == "chromium":
        return request.getfixturevalue("chromium")
    driver = request.getfixturevalue("firefox")
    driver.get(VIEWER.as_uri())
    return Viewer(FirefoxPage(driver))


@pytest.fixture
def job():
    support.h5prof("merge", "-j", 2, "-p", support.SOURCE / "examples/profiles", "-o", "job_2.h5")
    return support.read_tables("job_2.h5")


def as_values(rows, dtype):
    """Rows of text, parsed as NumPy would."""
    parse = [int if dtype[name].kind in "iu" else float for name in dtype.names]
    return np.array([tuple(read(text) for read, text in zip(parse, row)) for row in rows], dtype)


def test_it_is_one_small_file_that_can_reach_nothing(chromium):
    assert VIEWER.stat().st_size < 8e6
    chromium.screenshot("welcome")
    chromium.find("footer summary").click()
    assert all(name in chromium.text("footer pre") for name in ("HDF Group", "NIST", "Yann Collet"))
    chromium.screenshot("licences")
    refused = chromium.browser.execute_async_script("""
        const [done] = arguments;
        addEventListener("securitypolicyviolation", (event) => done(event.violatedDirective));
        fetch("data:,").catch(() => {});""")
    assert refused == "connect-src"
    chromium.browser.get_log("browser")


def test_a_job_shows_its_tree_attributes_and_rows(viewer, job):
    viewer.open("job_2.h5")
    assert viewer.rows()
    path = "/Steps/0/Nodes/node1/Tasks/2"
    viewer.select(path)
    rows, table = list(viewer.rows().values()), job[path[1:]]
    assert len(rows) > 10 and (as_values(rows, table.dtype) == table[: len(rows)]).all()
    assert "Filters h5prof" in viewer.text(".figures")
    viewer.screenshot("table")

    name, (head, *rows) = viewer.save_csv()
    assert name == "Steps_0_Nodes_node1_Tasks_2.csv" and tuple(head) == table.dtype.names
    assert as_values(rows, table.dtype).tobytes() == table.tobytes()

    viewer.select("/Steps/0/Nodes/node2")
    assert "Node Name node2" in viewer.text(".attributes")
    viewer.screenshot("attributes")


def test_a_dropped_file_opens_and_its_csv_reaches_the_disk(chromium, job):
    data = {"items": [], "files": [str(Path("job_2.h5").resolve())], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "drop":
        chromium.screenshot(f"before-{kind}")
        chromium.page.command("Input.dispatchDragEvent", type=kind, x=500, y=400, data=data)
    chromium.rows()
    chromium.page.command("Page.setDownloadBehavior", behavior="allow", downloadPath=os.getcwd())
    chromium.page.press("Save as CSV")
    (saved,) = chromium.wait_for(lambda: list(Path().glob("*.csv")))
    lines = saved.read_text().splitlines()
    assert len(lines) == 1 + len(job[chromium.text("#details > h2")[1:]])


def test_one_field_of_several_tasks_on_one_clock(viewer):
    def task(start, rss):
        table = support.make_table(support.TASKS, 600, RSS=rss, CPUUtilization=np.arange(600) % 97)
        table["EpochTime"] += start
        return table

    nodes = {"n1": {"Tasks/0": task(0, np.arange(600))}, "n2": {"Tasks/1": task(401, 7)}}
    nodes["n2"]["Network"] = support.make_table(support.NETWORK, 5)
    viewer.open(support.write_job_file("job.h5", {"0": nodes}))
    viewer.page.press("Plot")
    viewer.wait_for_plot("CPUUtilization", "RSS")
    viewer.labelled("CPUUtilization").click()
    viewer.find(".plot-choices summary").click()
    assert viewer.wait_for_text(".peers") == "n2/Tasks/1"
    viewer.page.press("All")
    viewer.wait_for_plot("RSS")
    assert viewer.page.run("return [view.from, view.to]") == [0, 1000]
    assert "since 2023-11-14 22:13:20 UTC" in viewer.text(".panel .name")
    assert viewer.page.ink("column-5", 700, 1000) > 200

    viewer.find(".u-over").send_keys(Keys.HOME, *[Keys.RIGHT] * 50)
    assert viewer.texts(".readout .entry") == [
        "n1/Tasks/0: 500 at 8m 20s",
        "n2/Tasks/1: 7 at 8m 20s",
    ]
    viewer.page.type("+", Keys.ESCAPE, "+")
    assert viewer.page.run("return [view.from, view.to]") == [250, 750]


def test_an_overlay_of_more_tasks_than_can_be_told_apart(chromium):
    def task(rank):
        return support.make_table(support.TASKS, 60, RSS=np.arange(60) * (rank + 1))

    nodes = {"n": {f"Tasks/{rank}": task(rank) for rank in range(25)}}
    chromium.open(support.write_job_file("job.h5", {"0": nodes}))
    chromium.page.press("Plot")
    chromium.labelled("CPUUtilization").click()
    chromium.find(".plot-choices summary").click()
    chromium.wait_for_text(".peers")
    chromium.page.press("All")
    chromium.wait_for_plot("RSS")
    assert chromium.texts(".readout .entry") == [f"Tasks/{rank}" for rank in range(18)]
    assert "A plot shows at most 18 tables." in chromium.text(".plot-choices")
    chromium.screenshot("overlay-full")


def test_a_plot_sorts_by_time_and_leaves_out_missing_values(chromium):
    with h5py.File("odd.h5", "w") as file:
        rows = [(0.004, 5e12 + 3), (0.001, 5e12), (np.nan, 0), (0.003, np.inf), (0.002, 5e12 + 1)]
        file["log"] = np.array(rows, [("time", "f8"), ("count", "f8")])
        file["rain"] = np.array([1, 2, 9.96921e36, -4, 5], "f4")
        file["rain"].attrs["_FillValue"] = file["rain"][2:3]
    chromium.open("odd.h5")
    chromium.page.press("Plot")
    chromium.wait_for_plot("count")
    chromium.find(".u-over").send_keys(Keys.END)
    assert chromium.text(".readout") == "log: 5000000000003 at 0.004"
    assert chromium.text(".key") == "The scale counts from 5000000000000"
    chromium.screenshot("odd-plot")
    chromium.select("/rain")
    chromium.wait_for_plot("value")
    assert chromium.page.plot("column-0", "axes[1]._values") == ["-4", "-2", "0", "2", "4"]
    chromium.screenshot("gap-plot")


def test_by_keyboard_alone_in_the_dark_and_on_a_phone(chromium, job):
    viewer, page = chromium, chromium.page
    viewer.open("job_2.h5")
    viewer.rows()
    page.type(Keys.HOME, Keys.END, Keys.RIGHT)
    viewer.wait_for_text('[aria-label="batch"] li')
    page.type(Keys.DOWN, Keys.ENTER)
    viewer.wait_for_text("#details > h2", "/Steps/batch/Nodes")
    viewer.select("/Steps/0/Nodes/node1/Tasks/2")
    viewer.rows()
    page.type(Keys.TAB, Keys.TAB, Keys.ENTER)
    viewer.wait_for_plot("CPUUtilization", "RSS")
    viewer.find(".plot-choices summary").send_keys(Keys.ENTER)
    viewer.wait_for_text(".peers")
    page.type(Keys.TAB, "node", Keys.TAB, Keys.ENTER)
    viewer.wait_for_plot("CPUUtilization", "RSS")
    tasks = sum("Tasks" in name for name in job)
    assert len(viewer.texts("#column-5 .entry")) == tasks > 3
    viewer.find(".u-over").send_keys(Keys.RIGHT)
    viewer.screenshot("overlay")

    corner = "const { data } = panel('column-5').plot.ctx.getImageData(0, 0, 2000, 300);"
    has = (
        corner
        + "return data.some((_, i) => i % 4 === 0 && data.subarray(i, i + 3).join() === '{}')"
    )
    page.set_theme("dark")
    assert page.run(has.replace("{}", "102,169,242")) and not page.run(
        has.replace("{}", "31,102,181")
    )
    viewer.screenshot("overlay-dark")
    page.resize(390, 800, is_phone=True)
    viewer.screenshot("plot-phone")
    page.press("Table")
    viewer.rows()
    assert page.run("return document.documentElement.scrollWidth") == 390
    viewer.screenshot("table-phone")


def test_a_million_rows_with_exact_64_bit_integers(viewer):
    count = 1_000_000
    table = np.zeros(count, [("up", "<u8"), ("down", "<i8"), ("level", "<f4")])
    table["up"] = np.uint64(2**64 - count) + np.arange(count, dtype="u8")
    table["down"] = -(2**63) + np.arange(count)
    table["level"][654_321] = 0.1
    with h5py.File("long.h5", "w") as file:
        file.create_dataset("long", data=table, chunks=(50_000,), compression=FILTER)
    viewer.open("long.h5")
    assert viewer.rows()[0] == [str(2**64 - count), str(-(2**63)), "0"]
    viewer.find(".grid").send_keys(Keys.END)
    last = viewer.rows(count - 1)
    assert last[count - 1][0] == str(2**64 - 1) and len(last) < 60
    box, row = viewer.find(".grid").rect, viewer.find(".grid tbody tr:last-child").rect
    assert row["y"] + row["height"] <= box["y"] + box["height"] + 1
    viewer.screenshot("million")
    viewer.page.type(Keys.UP)
    assert min(viewer.rows(min(last) - 1)) == min(last) - 1

    viewer.enter("Go to row", 654_321)
    assert viewer.rows(654_321)[654_321][1:] == [str(654_321 - 2**63), "0.1"]
    viewer.page.run("""const grid = document.querySelector(".grid");
        grid.scrollTop = (grid.scrollHeight - grid.clientHeight) / 4;""")
    assert viewer.rows(250_000)[250_000][0] == str(2**64 - 750_000)

    viewer.page.press("Plot")
    viewer.wait_for_plot("up")
    viewer.labelled("level").click()
    viewer.wait_for_plot("up", "level")
    viewer.screenshot("million-plot")
    assert (
        viewer.page.ink("column-2", 650e3, 660e3) > viewer.page.ink("column-2", 550e3, 560e3) + 100
    )


def test_a_damaged_chunk_and_an_unknown_filter_give_no_numbers(viewer):
    with h5py.File("damaged.h5", "w") as file:
        for name, codec in ("ours", FILTER), ("gzip", "gzip"):
            data = file.create_dataset(name, data=np.arange(15) * 3, chunks=(5,), compression=codec)
            file.flush()
            chunk = bytearray(data.id.read_direct_chunk((5,))[1])
            chunk[-1] ^= 1
            data.id.write_direct_chunk((5,), bytes(chunk))
        file.create_dataset("lzf", data=np.zeros(500), compression="lzf")
        layout = h5py.VirtualLayout((5,), "f8")
        layout[:] = h5py.VirtualSource("elsewhere.h5", "data", (5,))
        file.create_virtual_dataset("virtual", layout)
        properties, twelve_bits = (
            h5py.h5p.create(h5py.h5p.DATASET_CREATE),
            h5py.h5t.STD_I16LE.copy(),
        )
        properties.set_chunk((4,))
        properties.set_filter(h5py.h5z.FILTER_NBIT)
        twelve_bits.set_precision(12)
        h5py.h5d.create(file.id, b"n_bit", twelve_bits, h5py.h5s.create_simple((4,)), properties)
    viewer.open("damaged.h5")
    for name in "gzip", "ours":
        viewer.select(f"/{name}")
        rows = viewer.rows()
        assert rows[4] == ["12"] and rows[10] == ["30"]
        assert all(
            rows[row][0].startswith("Cannot be read: chunk is damaged") for row in range(5, 10)
        )
    assert rows[5] == ["Cannot be read: chunk is damaged (checksum mismatch)."]
    assert viewer.save_csv() == (None, [])
    assert "Nothing was saved: chunk is damaged" in viewer.text("#details .flag")
    viewer.screenshot("damaged")
    viewer.page.press("Plot")
    viewer.wait_for_plot()
    assert "/ours is not plotted: chunk is damaged" in viewer.text(".plot-choices .flag")
    viewer.page.press("Table")

    viewer.select("/lzf")
    assert viewer.rows()[0] == ["Cannot be read: this viewer lacks the filter lzf (id 32000)."]
    viewer.screenshot("unknown-filter")
    for name, cause in ("virtual", "in other files, such as elsewhere.h5"), ("n_bit", "N-bit"):
        viewer.select(f"/{name}")
        assert cause in viewer.text("#details .flag") and not viewer.texts(".grid")


@pytest.mark.parametrize("kept, cause", [(0, "not an HDF5 file"), (3000, "cut short, at 3000 of")])
def test_a_file_that_cannot_be_opened(viewer, kept, cause):
    Path("<b>bad.h5").write_bytes((GOLDEN / "job_12.h5").read_bytes()[:kept])
    viewer.open("<b>bad.h5")
    assert re.match(f"<b>bad.h5 cannot be opened: .*{cause}", viewer.text("#messages"))
    viewer.screenshot(f"refused-{kept}")
    viewer.open(GOLDEN / "job_12.h5")
    assert viewer.rows() and not viewer.text("#messages")


def test_every_kind_of_value(viewer):
    text, lists = h5py.string_dtype(), h5py.vlen_dtype("<i8")
    colours = h5py.enum_dtype({"red": 0, "blue": -3}, "i1")
    mixed = [("big", ">i4"), ("little", "<f8"), ("in", [("pair", "<u8", 2), ("note", text)])]
    big = [("a", ">u2"), ("name", "S4"), ("b", ">f4")]
    cases = {
        "mixed": (
            np.array([(-2, 0.1, ([2**64 - 1, 1], "né"))], mixed),
            ["-2", "0.1", str(2**64 - 1), "1", "né"],
        ),
        "big": (np.array([(258, b"full", 1 / 3)], big), ["258", "full", "0.33333334"]),
        "floats": (
            np.array([[-0.0, np.nan, -np.inf, 5e-324]]),
            ["-0", "NaN", "-Infinity", "5e-324"],
        ),
        "halves": (
            np.array([[1.5, -65504, 2**-24]], ">f2"),
            ["1.5", "-65504", "5.960464477539063e-8"],
        ),
        "bytes": (np.array([[-128, 127]], "i1"), ["-128", "127"]),
        "enumeration": (np.array([[-3, 0, 9]], colours), ["blue", "red", "9"]),
        "truth": (np.array([True]), ["TRUE"]),
        "complex": (np.array([1 - 2j]), ["1", "-2"]),
        "scalar": (np.float64(2.5), ["2.5"]),
        "latin": (np.array([b"caf\xe9"]), ["café"]),
        "opaque": (np.array([b"\x00\xff"], "V2"), ["00 ff"]),
        "markup": (
            np.array([["<img src=x>", '=1+"a"', "a,\nb"]], text),
            ["<img src=x>", '=1+"a"', "a,\nb"],
        ),
    }
    with h5py.File("kinds.h5", "w", libver="latest") as file:
        for name, (data, _) in cases.items():
            file[name] = data
        file.create_dataset("lists", (2,), lists)[0] = [2**53 + 1, -1]
        file.create_dataset("references", (2,), h5py.ref_dtype)[0] = file["big"].ref
        file["empty"], file["null"] = np.zeros(0), h5py.Empty("f4")
        file["dangling"], file["outside"] = h5py.SoftLink("/gone"), h5py.ExternalLink("o.h5", "/x")
        file["loop"], file["type"] = file["/"], np.dtype("f4")
        file["big"].attrs.update(
            {"<i>": "<b>x</b>", "grid": [[2**63 - 1], [2]], "words": ["a", "b"]}
        )
    viewer.open("kinds.h5")
    for name, (_, expected) in cases.items():
        viewer.select(f"/{name}")
        assert viewer.rows() == {0: expected}, name
    assert viewer.save_csv()[1] == [["[0]", "[1]", "[2]"], ["<img src=x>", '\'=1+"a"', "a,\nb"]]
    viewer.select("/lists")
    assert viewer.rows() == {0: [f"[{2**53 + 1}, -1]"], 1: ["[]"]}
    viewer.select("/references")
    assert viewer.rows() == {0: ["/big"], 1: ["nothing"]}
    for path, words in [
        ("/empty", "is empty"),
        ("/null", "is empty"),
        ("/dangling", "A link to /gone"),
        ("/outside", "A link to /x in the file o.h5"),
        ("/type", "no attributes"),
    ]:
        viewer.select(path)
        assert words in viewer.text("#details")
        viewer.screenshot(path[1:])
    viewer.select("/loop/big")
    assert viewer.texts(".attributes tr") == [
        "<i> <b>x</b> text",
        f"grid [[{2**63 - 1}], [2]] int64",
        'words ["a", "b"] text',
    ]
    viewer.rows()
    viewer.screenshot("kinds")


def test_an_array_of_three_dimensions_and_a_large_group(viewer):
    cube = np.arange(5 * 3 * 100).reshape(5, 3, 100)
    with h5py.File("cube.h5", "w") as file:
        file.create_dataset("cube", data=cube, compression=FILTER)
        for index in range(502):
            file.create_group(f"many/{index}")
    viewer.open("cube.h5")
    viewer.rows()
    viewer.enter("Index in dimension 2", 2)
    viewer.enter("40 columns from", 70)
    viewer.wait_for_text(".grid thead", "Row [2,70]")
    assert list(viewer.rows().values()) == cube[:, 2, 70:].astype(str).tolist()
    viewer.screenshot("cube")
    name, (_, *rows) = viewer.save_csv()
    assert name == "cube_2.csv" and rows == cube[:, 2].astype(str).tolist()

    viewer.select("/many")
    viewer.wait_for_text(".more", "2 more")
    viewer.find(".more span").click()
    viewer.wait_for_text('[aria-label="501"]')
    assert viewer.texts('[aria-label="many"] li') == [str(index) for index in range(502)]


@pytest.mark.parametrize("mode", ["lossless", "shuffled", "grid", "zfp"])
def test_each_mode_of_a_released_file(chromium, mode):
    chromium.open(GOLDEN / "modes.h5")
    chromium.select(f"/expected/{mode}")
    expected = chromium.save_csv()[1]
    chromium.select(f"/stored/{mode}")
    assert chromium.save_csv()[1] == expected and len(expected) > 5
    assert ("lossy" in chromium.text(".figures")) == (mode in ("grid", "zfp"))


def test_the_filters_that_come_with_hdf5(chromium):
    filters = {
        "gzip": {"compression": "gzip", "shuffle": True, "fletcher32": True},
        "szip": {"compression": "szip"},
        "scaled": {"scaleoffset": 0},
    }
    with h5py.File("filters.h5", "w") as file:
        for name, options in filters.items():
            file.create_dataset(name, data=np.arange(1000, dtype="i4") - 5, **options)
    chromium.open("filters.h5")
    for name in filters:
        chromium.select(f"/{name}")
        assert chromium.rows()[7] == ["2"], name
