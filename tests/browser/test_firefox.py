"""The main paths through a page, in Firefox. Playwright cannot drive it, so Selenium does."""

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.support.select import Select

from browsing import VIEW_SCRIPT, eventually
from chart_reading import Picture


@pytest.fixture(scope="module")
def firefox(need):
    options = webdriver.FirefoxOptions()
    options.binary_location = need("firefox", "firefox-esr")
    options.add_argument("--headless")
    options.set_preference("layout.css.devPixelsPerPx", "2")
    service = webdriver.FirefoxService(executable_path=need("geckodriver"))
    with webdriver.Firefox(options=options, service=service) as driver:
        driver.set_window_size(1280, 900)
        driver.implicitly_wait(30)
        yield driver


def find(firefox, selector):
    return firefox.find_element("css selector", selector)


def open_page(firefox, path, fragment):
    """Load a page afresh, and wait for its first chart."""
    firefox.get("about:blank")
    firefox.get(f"{path.as_uri()}{fragment}")
    find(firefox, ".chart:not([aria-busy]) svg")


def assert_text(firefox, selector, text):
    def check():
        assert text in find(firefox, selector).get_attribute("textContent")

    eventually(check)


def test_the_charts_show_the_numbers_and_a_click_chooses_the_lit_row(firefox, saved, report):
    open_page(firefox, saved(report), "#feature=age")
    age = report["age"]
    for chart, curves in [("ice", age.ice), ("cice", age.centered()), ("dice", age.derivative)]:
        svg = find(firefox, f'[data-test="{chart}"] .main:not([aria-busy]) svg')
        text = firefox.execute_script(
            "return new XMLSerializer().serializeToString(arguments[0])", svg
        )
        np.testing.assert_allclose(Picture(text).heights("average"), curves.mean(axis=0), atol=0.1)

    dot = find(firefox, '.large .main [class*="plot_dotsLayer"] path')
    webdriver.ActionChains(firefox).move_to_element(dot).perform()
    lit = find(firefox, "#readout b").text
    webdriver.ActionChains(firefox).click().perform()
    assert firefox.current_url.endswith(f"row={lit.removeprefix('row ')}")


def test_the_view_lasts_through_a_reload_and_back_and_forward_work(firefox, saved, classes):
    open_page(firefox, saved(classes), "#feature=age")
    for name, value in {
        "scale": "probability",
        "row": "12",
        "output": "7",
        "feature": "size",
    }.items():
        Select(find(firefox, f"#{name}")).select_by_value(value)
    assert_text(firefox, "#feature-name", "size")
    firefox.back()
    assert_text(firefox, "#feature-name", "age")
    firefox.forward()
    assert_text(firefox, "#feature-name", "size")
    find(firefox, "#readout a").click()
    assert_text(firefox, "#profile-legend", "row 12")
    find(firefox, '#profile-panels [class*="plot_dotsLayer"] path')
    view = firefox.execute_script(f"return ({VIEW_SCRIPT})()")
    firefox.refresh()

    def check():
        assert firefox.execute_script(f"return ({VIEW_SCRIPT})()") == view

    eventually(check)


def test_the_quiz_can_be_answered(firefox, saved, classes):
    open_page(firefox, saved(classes), "#lineup")
    find(firefox, ".lineup-panels svg")
    answer = classes.lineups["age"].answer
    find(firefox, f'.lineup input[value="{answer}"]').click()
    find(firefox, ".lineup [type=submit]").click()
    assert_text(firefox, ".lineup [data-outcome]:not([hidden])", f"panel {answer + 1}")
