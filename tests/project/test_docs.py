"""The manual's examples run, and it mentions every setting."""

import dataclasses
import re
import shlex
from pathlib import Path

import pytest

import icereport
from icereport.settings.document import DocumentOptions
from icereport.settings.policy import Policy
from icereport.settings.reading import Reading

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / name if name == "README.md" else ROOT / "docs" / name).read_text(
        encoding="utf-8"
    )


# In each list, a page's snippets may use what those of the pages before it made.
SNIPPET_RUNS = [
    [
        "quick-start.md",
        "sign-off.md",
        "segments.md",
        "document.md",
        "pull-requests.md",
        "comparing.md",
        "rules.md",
        "publishing.md",
        "format.md",
        "lineup.md",
        "README.md",
    ],
    ["tables.md"],
]


@pytest.mark.parametrize("names", SNIPPET_RUNS, ids=lambda names: names[0])
def test_the_snippets_run(names, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, ran = {}, 0
    for name in names:
        for language, code in re.findall(
            r"^```(\w+)\n(.*?)^```", text_of(name), re.DOTALL | re.MULTILINE
        ):
            if language == "python":
                exec(compile(code, name, "exec"), namespace)
                ran += 1
            elif language == "toml":
                Path("pyproject.toml").write_text(code)
            elif language == "sh" and name != "README.md":
                for line in code.splitlines():
                    done = run(*shlex.split(line)[1:])
                    assert done.returncode == 0, (line, done.stdout, done.stderr)
    assert ran >= 3


def test_no_page_with_snippets_is_left_out():
    with_snippets = {page.name for page in PAGES if "```python" in text_of(page.name)}
    left_out = with_snippets.difference(*SNIPPET_RUNS)
    # One shows how to reach a cluster, and the other how to change the source.
    assert left_out <= {"performance.md", "architecture.md"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(
        r"\]\(([^)#:]+)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")
    ):
        assert (page.parent / target).exists()
        if heading:
            titles = re.findall(
                r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.MULTILINE
            )
            assert heading in [title.lower().replace(" ", "-") for title in titles]
    assert page.name == "README.md" or f"(docs/{page.name})" in text_of("README.md")


def test_the_manual_names_the_settings_that_have_no_flag():
    [line] = re.findall(r"have no flag: (.*)", text_of("settings.md"))
    settings = dataclasses.fields(icereport.Settings)
    without = [setting.name for setting in settings if setting.metadata["flag"] == "none"]
    assert re.findall(r"`(\w+)`", line) == without


def test_every_setting_is_documented():
    assert [
        name for name in icereport.Settings.names() if f"`{name}`" not in text_of("settings.md")
    ] == []
    assert [
        name for name in DocumentOptions.names() if f"`{name}`" not in text_of("document.md")
    ] == []
    assert [name for name in Policy.names() if f"`{name}" not in text_of("rules.md")] == []
    assert [
        name
        for name in Reading.names()
        if f"--{name.replace('_', '-')}" not in text_of("tables.md")
    ] == []
