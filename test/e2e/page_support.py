"""Headless browsers, and a report's page in one. A test file imports `browser` and `page`."""

import base64
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import SOURCE, h5prof, run

webdriver = pytest.importorskip("selenium.webdriver")

# Scripts may call panel("cpu") for a chart.
PRELUDE = "const panel = (wanted) => [...panels].find(({ id }) => id === wanted);"
WIDTH, HEIGHT = 1280, 2600
A4_CENTIMETRES = 21.0, 29.7


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, *arguments, **options):
        h5prof("report", *arguments, "-o", "page.html", **options)
        self.browser.get(Path("page.html").resolve().as_uri())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def run(self, script):
        return self.browser.execute_script(PRELUDE + script)

    def settle(self):
        """Waits for the events that a browser sends before it next paints."""
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def charts(self):
        return self.run("return [...document.querySelectorAll('.panel')].map(({ id }) => id)")

    def plot(self, chart, expression):
        return self.run(f"return panel('{chart}').plot.{expression}")

    def view(self):
        return [self.plot("strip", f"scales.x.{end}") for end in ("min", "max")]

    def ink(self, chart, start, end):
        """How many of the chart's pixels between two times are not blank."""
        return self.run(f"""
            const {{ plot }} = panel("{chart}"), {{ top, height }} = plot.bbox;
            const [left, right] = [{start}, {end}].map((time) => xOf(plot, time));
            const {{ data }} = plot.ctx.getImageData(left, top, right - left, height);
            return data.filter((value, index) => index % 4 === 3 && value).length;""")

    def readout(self, chart):
        return " ".join(self.find(f"#{chart} .readout").text.split())

    def key(self, chart):
        return " ".join(self.find(f"#{chart} .key").text.split())

    def chosen(self):
        return self.find("#tasks-chosen h2").text

    def pointer_at(self, chart, x, y=0.5, actions=None):
        """`x` and `y` are shares of the plot, from its top left."""
        area = self.find(f"#{chart} .u-over")
        actions = actions or webdriver.ActionChains(self.browser, duration=0)
        return actions.move_to_element_with_offset(
            area, round((x - 0.5) * area.size["width"]), round((y - 0.5) * area.size["height"])
        )

    def press(self, label):
        """A button or a link."""
        path = f"//*[self::button or self::a][text()='{label}']"
        self.browser.find_element("xpath", path).click()

    def type(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def search(self, text):
        box = self.find("#tasks input")
        box.clear()
        box.send_keys(text, webdriver.Keys.ENTER)


class FirefoxPage(Page):
    def run(self, script):
        """As a script of the page, since Firefox hides the page's constants from a driver's."""
        return self.browser.execute_script(
            """const script = document.createElement("script");
               script.text = arguments[0];
               document.head.append(script);
               return window.testScript();""",
            f"window.testScript = () => {{ {PRELUDE} {script} }};",
        )


class ChromiumPage(Page):
    def command(self, name, **parameters):
        return self.browser.execute_cdp_cmd(name, parameters)

    def resize(self, width=WIDTH, height=HEIGHT, is_phone=False):
        self.command(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=2 if is_phone else 1,
            mobile=is_phone,
        )
        self.command("Emulation.setTouchEmulationEnabled", enabled=is_phone, maxTouchPoints=2)
        self.settle()

    def double_click(self, chart, y):
        """Selenium's becomes two single clicks if a busy machine is slow to answer the first."""
        box = self.run(f"return panel('{chart}').plot.over.getBoundingClientRect()")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + y * box["height"]}
        for count in 1, 2:
            for kind in "mousePressed", "mouseReleased":
                self.command(
                    "Input.dispatchMouseEvent", type=kind, button="left", clickCount=count, **place
                )

    def set_theme(self, theme):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.command("Emulation.setEmulatedMedia", features=features)
        self.settle()


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("Chromium is absent")
    options = webdriver.ChromeOptions()
    flags = """headless disable-gpu disable-quic no-first-run disable-sync
               disable-background-networking disable-component-update""".split()
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


@pytest.fixture
def page(browser):
    """On a desktop with a light theme and the mouse out of the way. No script may fail."""
    opened = ChromiumPage(browser)
    browser.get("about:blank")
    opened.resize()
    opened.set_theme("light")
    opened.command("Input.dispatchMouseEvent", type="mouseMoved", x=0, y=0)
    yield opened
    assert [line for line in browser.get_log("browser") if line["level"] == "SEVERE"] == []


def print_to_a4(page):
    """The text, and the first sheet's pixels."""
    if not shutil.which("pdftoppm"):
        pytest.skip("Poppler is absent")
    options = webdriver.common.print_page_options.PrintOptions()
    options.page_width, options.page_height = A4_CENTIMETRES
    options.shrink_to_fit = False
    Path("page.pdf").write_bytes(base64.b64decode(page.browser.print_page(options)))
    run("pdftoppm", "-r", 96, "-singlefile", "page.pdf", "sheet")
    _, size, _, pixels = Path("sheet.ppm").read_bytes().split(b"\n", 3)
    width, height = map(int, size.split())
    sheet = np.frombuffer(pixels, np.uint8).reshape(height, width, 3).astype(int)
    return run("pdftotext", "-layout", "page.pdf", "-").stdout, sheet


def start_firefox():
    driver = str(SOURCE / "scripts/geckodriver")
    if not shutil.which("firefox-esr") or subprocess.run([driver, "--version"]).returncode:
        pytest.skip("Firefox or its driver is absent")
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    for flag in "--headless", f"--width={WIDTH}", f"--height={HEIGHT}":
        options.add_argument(flag)
    options.set_preference("network.dns.disabled", True)
    service = webdriver.firefox.service.Service(driver, log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)
