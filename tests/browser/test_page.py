import re
from io import BytesIO

import pdfplumber
import pytest
from playwright.sync_api import expect

import icereport
from icereport.report.charts.matrix import matrix_plot

from browsing import area_of, lines_of, picture_of, serious_violations, show_all
from chart_reading import number_in


def names_in(page):
    return page.locator('[data-test="ranking"]:visible tbody tr:visible th').all_text_contents()


def test_without_scripts_the_findings_and_ranking_read_and_a_note_names_the_static_form(
    visit, saved, report
):
    page = visit(saved(report), java_script_enabled=False)
    assert page.locator('[data-test="findings"] li').count() == sum(
        not said.startswith("The data")
        for said in report.findings  # noise is a line above them
    )
    assert names_in(page) == report.ranking["feature"].to_list()
    expect(page.locator('[data-test="no-script"]:visible')).to_contain_text("--static")


def test_the_ranking_sorts_and_searches(visit, saved, report):
    page = visit(saved(report))
    page.check("#more")
    page.get_by_role("button", name="Importance").click()
    assert names_in(page)[0] == report.ranking.sort("importance")["feature"][-1]
    page.get_by_role("button", name="Feature", exact=True).click()
    assert names_in(page) == ["age", "income", "kind", "size"]
    page.fill("#search", "IN")
    assert names_in(page) == ["income", "kind"]


def test_a_finding_leads_to_its_evidence_and_back(visit, saved, report):
    page = visit(saved(report), "#feature=size")
    page.locator('[data-test="findings"] a').first.click()
    expect(page.locator("#feature-name")).to_have_text(report.ranking["feature"][0])
    expect(page.locator("#feature-title")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#feature-name")).to_have_text("size")


def test_a_name_in_the_scatter_leads_to_its_feature(visit, saved, report):
    page = visit(saved(report))
    page.locator(".scatter").scroll_into_view_if_needed()
    dots = page.locator('.scatter [class*="pointsLayer"] path')
    expect(dots).to_have_count(4)
    page.locator(".scatter").get_by_text("kind", exact=True).click()
    expect(page.locator("#feature-name")).to_have_text("kind")


def test_far_charts_wait_until_they_are_near(visit, saved, report):
    page = visit(saved(report))
    expect(lines_of(page, "ice", "average")).to_be_attached()
    assert page.locator("#pairs .chart svg, #profile .chart svg").count() == 0


def test_a_cell_of_the_matrix_brings_its_pair_into_view_with_its_verdict(visit, saved, report):
    page = visit(saved(report), viewport={"width": 390, "height": 700})
    pair = report.audit.outputs[0].pairs[1]
    assert set(pair.names) == {"income", "size"}
    area_of(page, "matrix").scroll_into_view_if_needed()
    links = [box.get("link", "") for box in matrix_plot(report.audit.outputs[0]).data["boxes"]]
    [cell] = [index for index, link in enumerate(links) if "income" in link and "size" in link]
    lines_of(page, "matrix", "boxes").nth(cell).click(force=True)
    expect(page.locator("#pair-figure .axis-title")).to_have_text(pair.feature.name)
    expect(area_of(page, "pair")).to_be_in_viewport(ratio=0.9)
    assert page.locator("#pair-verdict").inner_text().lower() == pair.evidence.verdict
    assert len(picture_of(page, "pair").marks("hatching")) == 3 * (pair.counts == 0).sum()

    page.check("#interaction-only")
    expect(lines_of(page, "pair", "cells").first).to_have_attribute("fill", re.compile("diverge"))
    area_of(page, "pair").focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowUp", "ArrowUp"):
        page.keyboard.press(key)
    value = re.search(r": (\S+)\. Rows here", page.locator("#pair-readout").inner_text())[1]
    assert number_in(value) == pytest.approx(pair.interaction[1, 2], abs=0.001)


def test_a_comparison_overlays_old_and_new(visit, saved, table):
    comparison = icereport.compare(lambda t: t.age, lambda t: t.age * t["size"], table, grid=6)
    page = visit(saved(icereport.check(comparison, additive=["age"]).report), "#feature=age")
    headline = f"1 rule failed: additive (age). {comparison.verdict}"
    expect(page.locator('[data-test="headline"]')).to_have_text(headline)
    area_of(page, "average").scroll_into_view_if_needed()
    expect(lines_of(page, "average", "series")).to_have_count(2)
    show_all(page)
    expect(page.locator("#profile-row option").first).to_contain_text(
        f"row {comparison.rows['row'][0]}"
    )
    assert serious_violations(page) == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_the_whole_page_is_accessible_and_fits(scheme, width, visit, saved, classes):
    checked = icereport.check(classes, max_score=0, unused=["age"], warn=["unused"]).report
    page = visit(saved(checked), color_scheme=scheme, viewport={"width": width, "height": 800})
    show_all(page)
    assert serious_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_keyboard_reaches_every_control(visit, saved, classes):
    page = visit(saved(classes))
    show_all(page)
    controls = "select, button:enabled, summary, input:not([type=radio]), "
    controls += "a:not(.scatter a), .chart[tabindex='0']"
    page.evaluate(
        "document.addEventListener('focusin', (event) => (event.target.dataset.reached = ''))"
    )
    for _ in range(2 * page.locator(controls).count()):
        page.keyboard.press("Tab")
    missed = page.locator(f":is({controls}):not([data-reached]):visible")
    assert missed.evaluate_all("all => all.map(one => one.outerHTML)") == []
    assert page.locator("input[type=radio][data-reached]").count() == 1


def test_a_printout_has_legible_charts_that_were_never_in_view(visit, saved, report):
    page = visit(saved(report), "#top&row=7", viewport={"width": 1600, "height": 700})
    expect(lines_of(page, "ice", "average")).to_be_attached()
    with pdfplumber.open(BytesIO(page.pdf(format="A4"))) as pdf:
        characters = [one for sheet in pdf.pages for one in sheet.chars]
    printed = "".join(one["text"] for one in characters)
    sizes = [one["size"] for one in characters if one["upright"] and one["text"].strip()]
    for words in ("audit.pdf", "row 7", "kind = u", "Slopes"):
        assert words in printed
    assert min(sizes) >= 7


def test_it_works_inside_a_notebooks_frame(visit, report, tmp_path):
    (tmp_path / "notebook.html").write_text(
        f'<meta charset="utf-8">{report._repr_html_()}', encoding="utf-8"
    )
    frame = visit(tmp_path / "notebook.html").frame_locator("iframe")
    frame.locator('[data-test="ranking"]').get_by_role("link", name="size").click()
    expect(frame.locator("#feature-name")).to_have_text("size")
    expect(frame.locator('[data-test="cice"] .mark-line path').first).to_be_attached()
