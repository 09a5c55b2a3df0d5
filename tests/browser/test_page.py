import pytest
from playwright.sync_api import expect

import icereport

from browsing import lines_of, serious_violations, show_all


def names_in(page):
    return page.locator('[data-test="ranking"]:visible tbody tr:visible th').all_text_contents()


def test_the_findings_and_the_ranking_read_without_javascript(visit, saved, report):
    page = visit(saved(report), java_script_enabled=False)
    expect(page.locator('[data-test="findings"] li').first).to_contain_text(report.findings[0])
    assert names_in(page) == report.ranking["feature"].to_list()
    assert page.locator(".scatter circle:visible").count() == 4


def test_the_ranking_sorts_and_searches(visit, saved, report):
    page = visit(saved(report))
    page.get_by_role("button", name="Extrapolated").click()
    assert names_in(page)[0] == report.ranking.sort("extrapolated_share")["feature"][-1]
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


def test_far_charts_wait_until_they_are_near(visit, saved, report):
    page = visit(saved(report))
    expect(page.locator('[data-test="ice"] svg')).to_be_attached()
    assert page.locator("#pairs .chart svg, #profile .chart svg").count() == 0


def test_a_cell_of_the_matrix_opens_its_two_way_plot(visit, saved, report):
    page = visit(saved(report))
    page.locator('[data-test="matrix"] a[href="#pair=1"]').click()
    pair = report.audit.outputs[0].pairs[1]
    expect(page.locator('#pair-figure [data-slot="axis"]')).to_have_text(pair.feature.name)
    expect(page.locator('[data-test="pair"] path[fill="url(#veil)"]')).to_have_count(
        int((pair.counts == 0).sum())
    )
    expect(page.locator('[data-test="pair"] .mark-line path').first).to_be_attached()
    page.locator('[data-test="pair"]').hover()
    expect(page.locator('#pair-figure [data-slot="readout"]')).to_contain_text("Rows here")
    page.check("#interaction-only")
    expect(page.locator('[data-test="pair"] path[fill*="diverge"]')).to_have_count(pair.counts.size)


def test_one_rows_profile_is_in_order_of_effect_and_takes_a_second_row(visit, saved, report):
    page = visit(saved(report), "#profile")
    sweeps = report.audit.outputs[0].profiles[0].sweeps
    expect(page.locator("#profile-panels figcaption b")).to_have_text(
        sorted(sweeps, key=lambda name: -sweeps[name].effect)
    )
    page.select_option("#profile-other", label="row 9")
    expect(page.locator("#profile-legend li")).to_contain_text(["row 7", "row 9"])
    expect(
        page.locator('#profile-panels figure:has(b:text-is("kind")) .mark-symbol path')
    ).to_have_count(6)


def test_all_classes_of_one_row_overlay(visit, saved, classes):
    page = visit(saved(classes), "#profile")
    page.check("#all-outputs")
    expect(page.locator("#profile-legend li")).to_contain_text(["0", "2", "7"])
    expect(page.locator("#profile-panels figure").first.locator(".mark-symbol path")).to_have_count(
        3
    )


def test_a_comparison_overlays_old_and_new(visit, saved, table):
    comparison = icereport.compare(lambda t: t.age, lambda t: t.age * t["size"], table, grid=6)
    page = visit(saved(icereport.check(comparison, additive=["age"]).report), "#feature=age")
    expect(page.locator('[data-test="headline"]')).to_have_text(comparison.verdict)
    expect(lines_of(page, "average", "bold")).to_have_count(2)
    show_all(page)
    expect(page.locator("#profile-row option").first).to_have_text(
        f"row {comparison.rows['row'][0]}"
    )
    assert serious_violations(page) == []


def test_a_line_that_another_covers_shows_beneath_it(visit, saved, table):
    page = visit(
        saved(icereport.compare(lambda t: t.age, lambda t: t.age + 5, table, grid=6)),
        "#feature=age",
    )
    expect(lines_of(page, "centred", "covered")).to_have_count(1)
    expect(lines_of(page, "average", "bold")).to_have_count(2)
    expect(lines_of(page, "average", "covered")).to_have_count(0)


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
    controls += "a:not(.scatter a), .chart[tabindex]"
    page.evaluate(
        "document.addEventListener('focusin', (event) => (event.target.dataset.reached = ''))"
    )
    for _ in range(2 * page.locator(controls).count()):
        page.keyboard.press("Tab")
    missed = page.locator(f":is({controls}):not([data-reached]):visible")
    assert missed.evaluate_all("all => all.map(one => one.outerHTML)") == []
    assert page.locator("input[type=radio][data-reached]").count() == 1


def test_printing_draws_the_charts_that_were_never_in_view(visit, saved, report):
    page = visit(saved(report))
    expect(page.locator('[data-test="ice"] svg')).to_be_attached()
    assert page.pdf().startswith(b"%PDF")
    for chart in ("dice", "pair"):
        expect(page.locator(f'[data-test="{chart}"] svg')).to_be_attached()


def test_it_works_inside_a_notebooks_frame(visit, report, tmp_path):
    (tmp_path / "notebook.html").write_text(
        f'<meta charset="utf-8">{report._repr_html_()}', encoding="utf-8"
    )
    frame = visit(tmp_path / "notebook.html").frame_locator("iframe")
    frame.locator('[data-test="ranking"]').get_by_role("link", name="size").click()
    expect(frame.locator("#feature-name")).to_have_text("size")
    expect(frame.locator('[data-test="cice"] .mark-line path').first).to_be_attached()
