"""The author's own words stand where their headings say, marked as theirs, and stay text."""

import re
from pathlib import Path

import pytest

import icereport
from icereport.errors import FileError, SettingsError

from documents import open_pdf, words_of
from simulations import uniform

MARKUP = '<script>alert(1)</script> #panic("x") {{ 7 * 7 }} @team $x$'
WORDS = f"""Fit for use, **with one limit**. {MARKUP}

## `rent`
Rent is capped by law.

## Increasing
The rule is being reviewed.

## Scope
1. Loans under [a policy](https://example.org/policy) only.
"""


@pytest.fixture(scope="module")
def report():
    X = uniform(80, ["age", "debt", "rent"])
    report = icereport.explain(lambda t: t.age * t.debt + t.rent, X, grid=4, pairs=0, jobs=1)
    return icereport.check(report, increasing=["rent"]).report


@pytest.fixture
def words(tmp_path):
    path = tmp_path / "words.md"
    path.write_text(WORDS, encoding="utf-8-sig", newline="\r\n")
    return path


def test_each_text_is_in_its_place_in_the_pdf(report, words):
    with open_pdf(report.to_bytes(".pdf", commentary=words, charted_features=1)) as pdf:
        above_foot = [page.crop((0, 0, page.width, page.height - 55)) for page in pdf.pages]
        pages = [" ".join(page.extract_text().split()) for page in above_foot]
        assert not any(link["uri"] for page in pdf.pages for link in page.hyperlinks)
    assert f"The author’s opinion Fit for use, with one limit. {MARKUP}" in pages[0]
    whole = " ".join(pages)
    assert re.search(r"\d\.1 rent The author, on rent Rent is capped by law\.", whole)
    assert re.search(r"Passed increasing: rent\. .* on increasing The rule is being", whole)
    assert re.search(r"\d Scope The author, on Scope 1\. Loans under a policy \(https://", whole)


@pytest.mark.parametrize("static", [False, True])
def test_it_stays_text_in_a_page(report, words, static):
    options = {"static": static, "charted_features": 0}
    page = report.to_bytes(".html", commentary=words, **options).decode()
    assert "<script>alert" not in page and 'href="https://example.org' not in page
    for said in (MARKUP, "Rent is capped by law.", "The rule is being reviewed.", "Loans under"):
        assert words_of(page).count(said) == 1


def test_the_command_takes_it_from_a_flag_or_beside_the_configuration(report, words, run):
    folder = words.parent
    report.save(folder / "audit.json")
    (folder / "audit.toml").write_text('[tool.icereport]\ncommentary = "words.md"\n')
    for flags in (["--commentary", words], ["--config", folder / "audit.toml"]):
        done = run("render", folder / "audit.json", "-o", folder / "audit.md", *flags)
        assert done.stdout == f"Wrote {folder / 'audit.md'}\n"
        comment = (folder / "audit.md").read_text(encoding="utf-8")
        assert "> **The author’s opinion**" in comment and "> Rent is capped by law." in comment
        assert not re.search("<script|@team|https://", comment)

    refused = run("render", folder / "audit.json", "-o", words, "--commentary", words)
    assert refused.returncode == 2 and "is the commentary" in refused.stderr
    assert "Fit for use" in words.read_text(encoding="utf-8")


def test_a_comparison_takes_it_too(words):
    X = uniform(60, ["age", "rent"])
    comparison = icereport.compare(lambda t: t.age, lambda t: t.age + t.rent, X, grid=4, jobs=1)
    page = comparison.to_bytes(".html", commentary=words, static=True).decode()
    assert re.search(r"\d\.\d rent The author, on rent Rent is capped", words_of(page))


@pytest.mark.parametrize(
    ("name", "content", "error", "message"),
    [
        ("a.html", None, FileError, "Cannot read the commentary"),
        ("a.html", "Très bien".encode("utf-16"), FileError, "not text in UTF-8"),
        ("a.html", b"x" * 300_000, FileError, "is over 200,000 bytes"),
        ("a.json", b"Fine.", SettingsError, "not kept in JSON"),
    ],
    ids=["absent", "utf-16", "long", "json"],
)
def test_what_cannot_be_used_is_refused(report, tmp_path, name, content, error, message):
    path = Path(tmp_path, "words.md")
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(error, match=message):
        report.save(tmp_path / name, commentary=path)
    assert not (tmp_path / name).exists()
