"""The document says what the report says, in both forms. The PDF is tested by reading it back."""

import datetime
import html
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import icereport
from icereport.errors import FileError, SettingsError
from icereport.report.charts.colours import palette
from icereport.report.sections.features import with_room

from documents import ODD_NAME, charts_of, cost, full_report, open_pdf, table, words_of

SIGNED = {"date": datetime.date(2026, 3, 31), "sign_off": True}
ODD_NAME_SHOWN = ODD_NAME.replace("\x07", "\\u0007")
SVG = "{http://www.w3.org/2000/svg}"
FORMAT_1 = Path(__file__).parents[1] / "data" / "format_1.json"


@pytest.fixture(scope="module")
def report():
    return full_report()


@pytest.fixture(scope="module")
def page(report):
    return report.to_bytes(".html", static=True, **SIGNED).decode()


@pytest.fixture(scope="module")
def pdf(report):
    with open_pdf(report.to_bytes(".pdf", **SIGNED)) as opened:
        yield opened


@pytest.fixture(scope="module")
def texts(pdf):
    """Each page's text, in the order in which it was written."""
    return ["".join(char["text"] for char in page.chars) for page in pdf.pages]


def squeezed(text):
    """Without spaces, and with the control character spelt out."""
    return re.sub(r"\s", "", text.replace(ODD_NAME, ODD_NAME_SHOWN))


def short(document, **options):
    """The words of the static page, with no charts but those of the findings."""
    return words_of(document.to_bytes(".html", static=True, charted_features=0, **options).decode())


def heights(svg, **attributes):
    """The heights of the lines with these attributes, read off the chart's left axis."""
    ticks = [text for text in svg.iter(f"{SVG}text") if text.get("text-anchor") == "end"][:2]
    pixels = [float(tick.get("transform")[:-1].split(",")[1]) - 3 for tick in ticks]
    values = [float(tick.text.replace("−", "-")) for tick in ticks]
    axis = np.polyfit(pixels, values, 1)
    paths = [path for path in svg.iter(f"{SVG}path") if attributes.items() <= path.attrib.items()]
    return [np.polyval(axis, np.array(re.findall(r",([-\d.]+)", p.get("d")), float)) for p in paths]


def test_both_forms_hold_the_whole_audit(report, page, texts):
    [change] = report.smallest_changes("C007").filter(feature="kind").iter_rows(named=True)
    north = report.segments.filter(level="north").row(0, named=True)
    expected = [
        report.audit.title,
        report.about.model_hash,
        report.about.data_hash,
        "2026-03-31",
        "Validated by",
        *(finding.partition(". ")[0] for finding in report.findings),
        *(check.detail for check in report.checks),
        f"north {north['rows']} {north['mean_prediction']:.2f} {north['observed_mean']:.2f}",
        f"{change['value']} {change['response']:.3g}",
        "is not advice",
        f"age × kind {report.pairs['strength'][0]:.3g}",
        "Against what happened",
    ]
    for form in (words_of(page), "".join(texts)):
        assert [said for said in expected if squeezed(said) not in squeezed(form)] == []
        assert "leaves out" not in form


def test_the_static_page_needs_no_script_style_or_other_file(page):
    assert re.findall(r"<(?:script|img|link|image|b>#)|\s(?:style|src|on[a-z]+)=|url\(", page) == []
    targets = re.findall(r'href="([^"]*)"', page)
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))
    assert targets and set(targets) <= {f"#{name}" for name in ids}


def test_the_average_curve_is_drawn_at_its_values(report, page):
    [svg] = [svg for said, svg in charts_of(page) if re.match("ICE.*along age", said)]
    X = table()
    expected = [cost(X.assign(age=value)).mean() for value in report["age"].grid]
    [drawn] = heights(svg, stroke=palette()["ink"])
    assert drawn == pytest.approx(expected, abs=0.1)


def test_a_failed_check_draws_its_worst_row(report, page):
    [failed] = [check for check in report.checks if check.status == "failed"]
    svg = next(svg for said, svg in charts_of(page) if said.startswith("increasing: age"))
    [curve] = heights(svg, **{"stroke-linejoin": "round"})
    assert curve[-1] - curve[0] == pytest.approx(-6 * np.ptp(failed.witness.age), abs=0.1)
    assert f"C{failed.row:03}" in svg.itertext()


def test_a_lineup_is_answered_only_on_the_last_page(report, page, texts):
    answer = f"The real plot is panel {report.lineups['age'].answer + 1}."
    assert [number for number, text in enumerate(texts, 1) if "real plot" in text] == [len(texts)]
    assert answer in texts[-1]
    assert sum(bool(re.match(r"\d: ", said)) for said, _ in charts_of(page)) == 5


def test_the_contents_and_the_links_give_the_right_pages(page, pdf, texts):
    headings = re.findall(r'<span class="number">([\d.]+)</span> <bdi>([^<]*)</bdi></h', page)
    contents = squeezed(texts[0].partition("Contents")[2])
    pages = {}
    for place, title in headings:
        [pages[place, title]] = [
            number
            for number, sheet in enumerate(pdf.pages, 1)
            if squeezed(place + html.unescape(title))
            in squeezed("".join(char["text"] for char in sheet.chars if char["size"] > 11))
        ]
        assert "." in place or squeezed(f"{title}{pages[place, title]}") in contents
    first = next(number for (_, title), number in pages.items() if title == "age")
    assert squeezed(f"See the curves (page {first})") in squeezed("".join(texts))
    assert len(list(pdf.doc.get_outlines())) == len(headings)
    for number, text in enumerate(texts, 1):
        assert f"Page {number} of {len(texts)}" in text


def test_the_pdf_has_vector_charts_and_legible_text_within_its_margins(pdf, texts):
    assert sum(len(page.curves) for page in pdf.pages) > 100
    for page in pdf.pages:
        assert page.images == []
        # A turned label's size is along the other side of its box.
        sizes = [char["size"] if char["upright"] else char["width"] for char in page.chars]
        assert min(sizes) >= 7
        assert max(char["x1"] for char in page.chars) < page.width - 45  # a comma may hang
    assert "cut-off" in "".join(texts) and "south" in "".join(texts)


def test_the_size_of_a_feature_allows_twenty_in_10_mb():
    """benchmarks/document.py measures a whole report of twenty."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    report = icereport.explain(lambda t: np.sin(5 * t.a * t.b), X, features=["a"], pairs=0, jobs=1)
    assert 20 * len(report.to_bytes(".pdf")) < 10e6


def test_the_same_inputs_give_the_same_bytes_and_no_date(report, tmp_path, run):
    report.save(tmp_path / "audit.json")
    outs = ["-o", tmp_path / "a.pdf", "-o", tmp_path / "a.html"]
    done = run("render", tmp_path / "audit.json", *outs, "--static", "--charted-features", "1")
    assert done.returncode == 0, done.stderr
    saved = icereport.load(tmp_path / "audit.json")
    for suffix in (".pdf", ".html"):
        written = (tmp_path / f"a{suffix}").read_bytes()
        assert written == saved.to_bytes(suffix, static=True, charted_features=1)
        assert not re.search(rb"CreationDate|CreateDate|ModDate|>Date<|Sign-off", written)


def test_a_short_document_says_what_it_left_out(report):
    left_out = re.findall(r"leaves out the charts of (.*?)\. To get them", short(report))
    assert left_out == [
        "1 check: increasing: age",
        f"3 features: age, kind and {ODD_NAME_SHOWN}",
        "1 pair: age × kind",
        "1 row: C007",
    ]


def test_outputs_take_turns_for_the_room():
    assert with_room([list("abc"), list("c"), list("ba")], 4) == [["a", "b"], ["c"], ["b"]]


def test_without_row_values_no_row_is_named_or_placed():
    X = table()
    X.loc[3, "region"] = "Atlantis"
    report = icereport.explain(
        cost, X, grid=6, features=["age"], segments=["region"], id_column="customer",
        threshold=5, profiles=[7], row_values=False, jobs=1,
    )  # fmt: skip
    page = report.to_bytes(".html", static=True).decode()
    assert re.findall(r"C\d{3}\b(?![.,\d])|Atlantis|Rows of interest", words_of(page)) == []
    [ice] = [svg for said, svg in charts_of(page) if said.startswith("ICE")]
    # Each thin line is the mean of five rows or more, and none has a dot for a row's own value.
    thin = [path for path in ice.iter(f"{SVG}path") if path.get("stroke-width") == "1"]
    assert 0 < len({path.get("d") for path in thin}) <= len(X) // 5
    assert not any("A" in path.get("d") for path in thin)


def test_a_comparison_shows_both_models_and_what_changed():
    X = table()[["age", ODD_NAME]].set_axis(["age", "debt"], axis=1)
    comparison = icereport.compare(
        lambda t: t.age + t.debt, lambda t: t.age + 4 * t.age * t.debt, X, grid=5, jobs=1
    )
    with open_pdf(comparison.to_bytes(".pdf", charted_features=2, paper="letter")) as pdf:
        assert (pdf.pages[0].width, pdf.pages[0].height) == (612, 792)
        text = squeezed("".join(char["text"] for page in pdf.pages for char in page.chars))
    hashes = [report.about.model_hash for report in comparison.reports.values()]
    # The most affected row is the first line of a table.
    worst = r"Row (\d+) is the most affected: from (\S+) to (\S+)\.$"
    findings = [re.sub(worst, r"\1 \2 \3", finding) for finding in comparison.findings]
    for said in [comparison.verdict, *findings, *hashes, "Two-way difference"]:
        assert squeezed(said) in text


def test_a_report_of_format_1_shows_every_class():
    report = icereport.load(FORMAT_1)
    words = short(report)
    for label in report.outputs:
        assert report.select(label).findings[0] in words
    assert all(check.detail in words for check in report.checks)


def test_names_in_other_scripts_use_the_machines_fonts():
    import typst

    if "DejaVu Sans" not in typst.Fonts().families():
        pytest.skip("Install DejaVu Sans, which has Georgian, to run this test.")
    X = pd.DataFrame({"ასაკი": np.linspace(0, 1, 30)})
    report = icereport.explain(lambda t: t["ასაკი"], X, grid=4, jobs=1)
    with open_pdf(report.to_bytes(".pdf")) as pdf:
        chars = [char for page in pdf.pages for char in page.chars if char["text"] == "კ"]
    assert min(char["size"] for char in chars) < 9 < max(char["size"] for char in chars)
    assert not any("Libertinus" in char["fontname"] for char in chars)


def test_a_control_character_in_a_name_does_not_stop_an_image(report):
    assert "*b* \\ \ufffd" in report.to_bytes(".svg", ODD_NAME).decode()


def test_the_configuration_file_sets_the_keywords_and_a_flag_wins(tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame({"a": np.linspace(0, 1, 30)})
    icereport.explain(lambda t: t.a, X, grid=4, jobs=1).save("audit.json")
    Path("pyproject.toml").write_text(
        "[tool.icereport]\nstatic = true\ndate = 2026-01-02\nsigners = ['Risk officer']\n"
        "charted-features = 0\n"
    )

    def rendered(*flags):
        done = run("render", "audit.json", "-o", "audit.html", *flags)
        assert done.returncode == 0, done.stderr
        return Path("audit.html").read_text(encoding="utf-8")

    assert re.search("2026-01-02.*leaves out.*Risk officer", words_of(rendered()))
    overruled = rendered("--date", "Q3 2027", "--no-sign-off")
    assert "Q3 2027" in overruled and "2026" not in words_of(overruled)
    assert "Risk officer" not in overruled
    assert "<script" in rendered("--no-static")
    refused = run("render", "audit.json", "-o", "audit.md", "--sign-off")
    assert refused.returncode == 2 and "write a .pdf" in refused.stderr


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.html", {"sign_off": True}, "Only the document"),
        ("a.pdf", {"date": "today"}, "`date` must be a date"),
        ("a.pdf", {"signers": [3]}, "`signers` must be"),
        ("a.pdf", {"paper": "A3"}, "`paper` must be one of"),
        ("a.html", {"statik": True}, "did you mean 'static'"),
    ],
)
def test_a_bad_keyword_is_refused(report, tmp_path, name, options, message):
    with pytest.raises(SettingsError, match=message):
        report.save(tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []


def test_without_typst_a_pdf_is_refused_before_any_work(report, tmp_path, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    with pytest.raises(FileError, match="pip install"):
        report.save(tmp_path / "a.pdf")
    done = run("build", "no-model.joblib", "no-data.csv", "-o", tmp_path / "a.pdf")
    assert done.returncode == 2 and "Writing a PDF needs" in done.stderr
