"""Remakes report.png from the demo. Needs Chromium on the PATH."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from icereport.demo import demo_report

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder, "demo.html")
    demo_report(lineups=0).save(report)
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.set_viewport_size({"width": 1280, "height": 760})
    page.goto(f"{report.as_uri()}#feature=hr")
    page.wait_for_selector('[data-test="dice-strip"] svg')
    page.screenshot(path=Path(__file__).with_name("report.png"))
