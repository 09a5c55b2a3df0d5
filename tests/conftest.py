import os
import shutil
import subprocess
import sys

import pytest

# Tests run side by side, and OpenMP's idle threads would otherwise spin on the other worker's core.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.fixture(scope="session")
def need():
    """The path of a program. Without it a test skips, except in CI, where it fails."""

    def find(*names):
        if found := next(filter(None, map(shutil.which, names)), None):
            return found
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"Install {names[0]} to run this test."
        )

    return find


@pytest.fixture(scope="module")
def browser(need):
    from playwright.sync_api import expect, sync_playwright

    path = need("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a page. Any console error fails the test, as does a request outside `allowed`."""
    contexts, problems = [], []

    def open_page(address, fragment="", allowed=None, **options):
        url = address if isinstance(address, str) else address.as_uri()
        defaults = {"viewport": {"width": 1280, "height": 900}, "offline": url.startswith("file:")}
        contexts.append(browser.new_context(**defaults | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "console",
            lambda message: message.type in ("error", "warning") and problems.append(message.text),
        )
        page.on(
            "request",
            lambda request: request.url.startswith(allowed or url) or problems.append(request.url),
        )
        page.goto(url + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command in this process, and returns its exit status and all that it printed."""
    from icereport.cli import main

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["icereport", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        return subprocess.CompletedProcess(
            arguments, stopped.value.code or 0, printed.out, printed.err
        )

    return command
