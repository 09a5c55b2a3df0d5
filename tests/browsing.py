"""Helpers for the browser tests."""

import time

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from chart_reading import Picture

# Every control's value, and the words that say what each chart shows.
VIEW_SCRIPT = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const controls = all("select, input:not([type=radio])").map(
    (input) => [input.id, input.type === "checkbox" ? input.checked : input.value]
  );
  const words = all("#curves figcaption, #readout, #pair-figure figcaption, #profile-legend");
  return {
    ...Object.fromEntries(controls),
    large: document.querySelector(".large")?.id ?? null,
    words: words.filter((one) => !one.closest("[hidden]")).map((one) => one.textContent),
  };
}"""


def eventually(check, seconds=30):
    """Run `check` until its assertions hold, since charts are drawn a moment after a choice."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def area_of(page, chart):
    return page.locator(f'[data-test="{chart}"] .chart.main').first


def picture_of(page, chart):
    """A chart, by its `data-test` name or its locator, once it is in view and drawn."""
    area = area_of(page, chart) if isinstance(chart, str) else chart
    area.scroll_into_view_if_needed()
    drawn = "(area) => !area.ariaBusy && new XMLSerializer().serializeToString(area.firstChild)"
    return Picture(page.wait_for_function(drawn, arg=area.element_handle()).json_value())


def lines_of(page, chart, layer="solid"):
    """The paths of one layer of a chart."""
    return area_of(page, chart).locator(f'.role-mark[class*="plot_{layer}Layer"] path')


def show_all(page):
    """Scroll through the page so that every chart is drawn."""
    for section in page.locator("section:visible").all():
        section.scroll_into_view_if_needed()
        if section.get_attribute("id") in ("profile", "rows"):
            expect(section.locator(".chart").first).to_be_visible()
        for chart in section.locator(".chart:visible").all():
            chart.scroll_into_view_if_needed()
            expect(chart.locator("svg")).to_be_visible()


def serious_violations(page):
    found = Axe().run(page).response["violations"]
    return [
        (one["id"], one["nodes"][0]["html"][:200])
        for one in found
        if one["impact"] in ("serious", "critical")
    ]
