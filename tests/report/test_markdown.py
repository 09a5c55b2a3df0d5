import re
from dataclasses import replace
from html import unescape

import pytest
from markdown_it import MarkdownIt

import icereport
from icereport.report.writers.markdown import plain

from simulations import uniform

NAMES = ["a|b", "@team", "`tick", "back\\|slash", "<b>#12</b>", "two\nlines *x* [y](z)"]


def rendered(markdown):
    return MarkdownIt("commonmark").enable("table").render(markdown)


def text_of(html):
    return unescape(re.sub(r"<[^>]+>", "", html)).replace("\u2060", "")


@pytest.fixture(scope="module")
def markdown():
    X = uniform(200, NAMES).assign(level=["@all", "x|y"] * 100)
    report = icereport.explain(
        lambda t: t.iloc[:, 0] * t.iloc[:, 1] + (t.level == "@all") * t.iloc[:, 2],
        X,
        title="@me | `x`",
    )
    return icereport.check(report, additive=NAMES).report.to_markdown()


def test_names_break_no_table(markdown):
    ranking = rendered(markdown).partition("</table>")[0]
    rows = re.findall(r"<tr>(.*?)</tr>", ranking, re.DOTALL)[1:]
    cells = [re.findall(r"<td[^>]*>(.*?)</td>", row) for row in rows]
    assert {text_of(row[0]) for row in cells} == {
        " ".join(name.split()) for name in [*NAMES, "level"]
    }
    assert all(re.fullmatch("[▁-█]+", row[1]) for row in cells)


def test_names_notify_nobody(markdown):
    outside_code = re.sub(r"<code>.*?</code>", "", rendered(markdown))
    assert "@" in outside_code
    assert not re.search(r"[@#]\w", outside_code)
    assert not re.search(r"<(a|b|em|img|svg)\b", outside_code)


@pytest.mark.parametrize(
    "text", ["a_b_c *d* ~~e~~", "&amp; <i>", "![x](y) $z$", ":smile: https://example.org", "\\"]
)
def test_plain_text_comes_through_as_written(text):
    assert text_of(rendered(plain(text))).strip() == text


def test_two_thousand_features_fit_in_a_comment():
    names = [f"{'größe|' * 15}{index}" for index in range(2000)]
    audit = icereport.explain(lambda t: t.a * t.b, uniform(60, "ab"), grid=12).audit
    [result], feature = audit.outputs, audit.outputs[0].features[0]
    features = tuple(replace(feature, axis=replace(feature.axis, name=name)) for name in names)
    report = icereport.Report(replace(audit, outputs=(replace(result, features=features),)))
    markdown = icereport.check(report, additive=names).report.to_markdown()
    assert len(markdown.encode()) < 65_536
    assert markdown.count("<details>") == markdown.count("</details>") > 0
    assert "2,000 of 2,000 checks failed" in markdown
    assert re.search(r"and 1,\d\d\d more", markdown)
