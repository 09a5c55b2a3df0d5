"""The static page in a browser: under Jenkins' default policy, and with its styles."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from browsing import serious_violations
from documents import charts_of, full_report

JENKINS = "sandbox; default-src 'none'; img-src 'self'; style-src 'self';"

# For each chart: its size on the page, and how many of its lines have a stroke and a length.
MEASURE_CHARTS = """charts => charts.map(chart => {
  const box = chart.getBoundingClientRect();
  const lines = [...chart.querySelectorAll("path")].filter(
    path => getComputedStyle(path).stroke != "none" && path.getTotalLength() > 0);
  return [box.width, box.height, lines.length];
})"""


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    path = tmp_path_factory.mktemp("static") / "audit.html"
    full_report().save(path, static=True, sign_off=True)
    return path


@pytest.fixture
def jenkins(static):
    """The address of the page, on a local server that sends Jenkins' policy."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Security-Policy", JENKINS)
            self.end_headers()
            self.wfile.write(static.read_bytes())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/audit.html"
        server.shutdown()


def test_every_chart_is_drawn_under_jenkins_policy(browser, jenkins, static):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(jenkins)
        assert page.evaluate("getComputedStyle(document.body).margin") == "8px"  # no style sheet
        measured = np.array(page.locator("svg[role=img]").evaluate_all(MEASURE_CHARTS))
        assert len(measured) == len(charts_of(static.read_text(encoding="utf-8"))) > 20
        assert (measured.min(axis=0) >= [60, 20, 1]).all()
        assert page.locator("h1").inner_text() == "Costs <b> #[1] Возраст"
        assert page.locator("h1").bounding_box()["width"] <= 720

        page.get_by_role("link", name="See the curves").first.click()
        assert abs(page.locator(":target").bounding_box()["y"]) < 50


@pytest.mark.parametrize("width", [390, 1366])
def test_the_styled_page_fits_and_is_accessible(visit, static, width):
    page = visit(static, viewport={"width": width, "height": 650})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert serious_violations(page) == []
