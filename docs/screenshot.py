"""Remakes the manual's pictures from the demo. Needs the `test` extra, and Chromium on the PATH."""

import shutil
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from icereport.demo import demo_report

DOCS = Path(__file__).parent
SUMMER_AFTERNOON = 3714  # a row whose prediction is near the cut-off
# Each picture's file, the address that opens its view, and the element that it shows.
PICTURES = [
    ("pictures/ranking.png", "#ranking", "#ranking > .blocks"),
    ("pictures/curves.png", "#feature=hr", ".feature-view"),
    ("pictures/centred.png", "#feature=temp&view=cice", ".views .large"),
    ("pictures/slopes.png", "#feature=hr&view=dice", ".views .large"),
    ("pictures/pairs.png", "#pair=hr*workingday", ".pair-views"),
]


def save(picture: bytes, name: str) -> None:
    """Keep a screenshot in 128 colours, which makes it about a third of the size."""
    image = Image.open(BytesIO(picture)).convert("RGB")
    path = DOCS / name
    path.parent.mkdir(exist_ok=True)
    image.quantize(128, method=Image.Quantize.FASTOCTREE).save(path, optimize=True)


def photograph(page: Page, address: str, selector: str) -> bytes:
    """One element of the page at an address, once its charts are drawn."""
    page.goto("about:blank")
    page.goto(address)
    page.add_style_tag(content=".bar { position: static }")
    element = page.locator(selector)
    element.scroll_into_view_if_needed()
    page.wait_for_timeout(1000)
    page.wait_for_function(
        "(one) => ![...one.querySelectorAll('[aria-busy]')].some((chart) => chart.clientWidth)",
        arg=element.element_handle(),
    )
    return element.screenshot()


def main() -> None:
    """Build the demo, with and without a cut-off, and take every picture."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder, "demo.html")
        demo_report(lineups=0).save(report)
        with_cut_off = Path(folder, "cut-off.html")
        features = ["hr", "temp", "hum", "workingday"]
        settings = {"threshold": 300, "features": features, "profiles": [SUMMER_AFTERNOON]}
        demo_report(lineups=0, refits=0, **settings).save(with_cut_off)

        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 756})
        photograph(page, report.as_uri(), ".opening")
        page.wait_for_selector(".claims .chart svg")
        save(page.screenshot(), "report.png")
        for name, fragment, selector in PICTURES:
            save(photograph(page, report.as_uri() + fragment, selector), name)
        one_row = photograph(page, f"{with_cut_off.as_uri()}#profile", "#profile")
        save(one_row, "pictures/one-row.png")


if __name__ == "__main__":
    main()
