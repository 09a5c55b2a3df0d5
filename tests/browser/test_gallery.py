import runpy
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

from browsing import serious_violations


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(Path(__file__).parents[2] / "site" / "build.py"))


@pytest.fixture(scope="module")
def reports(script):
    return script["run_examples"](wine=None)


@pytest.fixture(scope="module")
def index(script, reports, tmp_path_factory):
    return script["build"](reports, tmp_path_factory.mktemp("web") / "team" / "audits")


def test_no_model_raises_an_alarm(reports):
    assert [report.alarms for report in reports] == [[]] * 10


def test_every_page_draws_from_disk_and_no_link_is_broken(index, visit):
    pages = sorted(index.parent.glob("reports/*.html"))
    assert len(pages) == 10
    for path in [index, *pages]:
        page = visit(path, allowed=index.parent.as_uri())
        if path != index:
            expect(page.locator("#curves .mark-line path").first).to_be_attached()
        for link in map(
            urlsplit,
            page.locator("a").evaluate_all(
                "all => all.map(a => new URL(a.getAttribute('href'), location).href)"
            ),
        ):
            assert link.scheme == "file"
            target = Path(unquote(link.path)).read_text(encoding="utf-8")
            section = link.fragment.partition("&")[0].replace("lineup", "quiz")
            names_a_choice = "=" in section  # the page itself says if it knows no such choice
            assert not section or names_a_choice or f'id="{section}"' in target
        page.close()


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def test_the_index_searches_and_works_under_a_sub_path(index, visit):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Quiet, directory=index.parents[2])
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = visit(f"http://127.0.0.1:{server.server_port}/team/audits/")
        assert serious_violations(page) == []
        page.fill("#search", "ptratio")
        expect(page.locator('[data-test="model"]:visible h2')).to_contain_text(["Boston"])
        page.locator('[data-test="model"]:visible h2 a').click()
        expect(page.locator("#curves .mark-line path").first).to_be_attached()
        page.get_by_role("link", name="All reports").click()
        expect(page.locator("h1")).to_have_text("Gallery")
        server.shutdown()
