"""The report as Chromium shows it, on a desktop and on a phone."""

import os
import shutil
from pathlib import Path

import pytest

from csijax.reporting.comparison_plot import write_comparison
from csijax.reporting.report import write_report
from csijax.scoring.summary import read_summary
from tests.reporting.summaries import (
    AWKWARD_NAMES,
    CALIBRATED,
    CONFIDENCE,
    made_up_comparison,
    made_up_samples,
    made_up_summary,
)

webdriver = pytest.importorskip("selenium.webdriver")

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
_CLIPPED_TEXT = """
return [...document.querySelectorAll("svg text")].filter(text => {
    const box = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    return box.left < frame.left - 1 || box.right > frame.right + 1
        || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
}).map(text => text.textContent)
"""
_CUT_OFF = """
return [...document.querySelectorAll(".scroll")]
    .filter(frame => frame.scrollWidth > frame.clientWidth + 1)
    .map(frame => frame.parentElement.querySelector("figcaption").textContent)
"""
_BROKEN_NAMES = """
return [...document.querySelectorAll("td")].filter(cell => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return /^volunteer_[0-9]+$/.test(cell.textContent) && range.getClientRects().length > 1;
}).map(cell => cell.textContent)
"""


@pytest.fixture(scope="module")
def browser():
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (*_FLAGS, *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


@pytest.fixture(scope="module", params=["trained", "usual", "awkward"])
def report(request, tmp_path_factory):
    """A copy of the report alone in a folder, its summary, and the run's folder."""
    run = tmp_path_factory.mktemp("run")
    if request.param == "trained":
        run = request.getfixturevalue("tiny_run")
        summary = read_summary(run)
    elif request.param == "usual":
        people = [f"volunteer_{n}" for n in range(10)]
        summary = made_up_summary(people, [f"activity number {n}" for n in range(16)])
    else:
        people = [*AWKWARD_NAMES, *map(str, range(45))]
        summary = made_up_summary(
            people,
            [*AWKWARD_NAMES, *map(str, range(25))],
            **{"split": "random-recording", "held_out": [], "simulated": True},
            **{"leaky": True, "people_on_both_sides": people},
            **{"confidence": CONFIDENCE, "calibrated": CALIBRATED},
        )
    if request.param != "trained":
        write_report(run, summary, made_up_samples(summary.per_class))
    return Path(shutil.copy(run / "report.html", tmp_path_factory.mktemp("alone"))), summary, run


def show(browser, path, width, height=640):
    screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get(path.as_uri())


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (360, 640)])
def test_the_report_is_whole_and_fits_the_screen(browser, report, width, height):
    path, summary, _ = report
    show(browser, path, width, height)

    def ask(expression):
        return browser.execute_script(f"return {expression}")

    # The page's policy forbids scripts and requests, and the browser would log an attempt.
    assert browser.get_log("browser") == []
    assert ask("document.scripts.length") == 0
    assert ask("document.documentElement.scrollWidth") <= width
    assert browser.execute_script(_BROKEN_NAMES) == []
    assert len(summary.per_class) > 16 or browser.execute_script(_CUT_OFF) == []
    widths = ask("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 5 + len(summary.per_class) and all(widths)
    assert ask("document.querySelector('.score').getBoundingClientRect().bottom") < height
    assert ("LEAKY" in ask("document.querySelector('main > *').innerText")) == summary.leaky
    cells = ask("[...document.querySelectorAll('td')].map(cell => cell.textContent)")
    assert {*summary.per_person, *summary.per_class} < set(cells)


def test_no_figure_clips_its_text(browser, report):
    figures = list(report[2].glob("figures/*.svg"))
    assert len(figures) >= 6
    for path in figures:
        show(browser, path, 1280)
        assert browser.execute_script(_CLIPPED_TEXT) == [], path.name


def test_nothing_is_cut_off_in_print(browser, report):
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    show(browser, report[0], 718)
    cut = browser.execute_script(_CUT_OFF)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert cut == []


def test_a_comparison_fits_a_phone(browser, tmp_path):
    write_comparison(tmp_path, made_up_comparison(["random_forest", "default", AWKWARD_NAMES[0]]))
    show(browser, tmp_path / "comparison.html", 360)
    assert browser.get_log("browser") == [] and browser.execute_script(_CUT_OFF) == []
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    show(browser, tmp_path / "comparison.svg", 1280)
    assert browser.execute_script(_CLIPPED_TEXT) == []
