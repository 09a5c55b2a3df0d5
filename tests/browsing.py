"""Helpers for the browser tests."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def lines_of(page, chart, layer="solid"):
    """The paths of one data set in a chart, such as the thin lines or the highlighted row."""
    widths = {"solid": "1", "dashed": "0.9", "bold": "2.2", "focus": "2.6", "covered": "7"}
    return page.locator(f'[data-test="{chart}"] .mark-line path[stroke-width="{widths[layer]}"]')


def path_points(path):
    return [
        tuple(map(float, point.split(",")))
        for point in path.get_attribute("d").removeprefix("M").split("L")
    ]


def read_off(page, chart, path):
    """A line's heights in the units of the chart's left axis, as a reader would find them."""
    axis = page.locator(f'[data-test="{chart}"] .role-axis:has(.role-axis-grid)').first
    grid = [
        float(line.get_attribute("transform").split(",")[1][:-1])
        for line in axis.locator(".role-axis-grid line").all()
    ]
    labels = page.locator(
        f'[data-test="{chart}"] .role-axis-label text[text-anchor="end"]'
    ).all_text_contents()
    values = [float(label.replace("−", "-").replace(",", "")) for label in labels]
    per_pixel = (values[-1] - values[0]) / (grid[-1] - grid[0])
    return [values[0] + (y - grid[0]) * per_pixel for _, y in path_points(path)]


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
