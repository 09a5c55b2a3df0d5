import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from sklearn.tree import DecisionTreeRegressor

import icereport
from icereport.api.report import Report

from browsing import area_of, eventually, picture_of, serious_violations

STORED = "Object.values(localStorage).join()"


@pytest.fixture(scope="module")
def path(saved, classes):
    return saved(classes)


def quiz(page):
    form = page.locator('[data-test="lineup"]:visible')
    expect(form.locator(".chart svg").first).to_be_visible()
    return form, form.locator('[data-test="verdict"]')


def test_the_quiz_stands_alone_and_gives_nothing_away(visit, path):
    page = visit(path, "#lineup")
    form, verdict = quiz(page)
    expect(form.locator(".chart svg")).to_have_count(5)
    assert page.locator("section:visible").count() == 1
    expect(page.locator("#quiz")).to_contain_text("Each line is one row")
    expect(page.locator('[data-test="quiz-subject"]')).to_be_visible()
    expect(page.locator("[data-lineup-tab]:visible")).to_have_count(2)
    assert (
        form.locator('[data-slot="actions"]').bounding_box()["y"]
        > (form.locator(".chart").last.bounding_box()["y"])
    )
    expect(verdict).to_be_hidden()
    assert (
        verdict.locator('[data-slot="answer"], [data-slot="p-value"]').all_text_contents()
        == [""] * 5
    )
    panels = form.locator(".lineup-panels label").evaluate_all(
        "all => all.map(one => one.outerHTML)"
    )
    assert (
        len({re.sub(r' d="[^"]*"|(value="|Panel |true">)\d+', "", panel) for panel in panels}) == 1
    )
    assert '"answer"' not in re.sub(
        'data-slot="answer"|"answer"\\)', "", path.read_text(encoding="utf-8")
    )


def test_nothing_but_the_quiz_is_laid_out_from_the_first_frame(visit, path, tmp_path):
    # Without its last script, the page stays as it is first painted.
    early = tmp_path / "early.html"
    html = path.read_text(encoding="utf-8")
    early.write_text(html[: html.index('<script type="application/json"')], encoding="utf-8")
    page = visit(early, "#lineup")
    assert page.locator("main > :visible").evaluate_all("all => all.map(one => one.id)") == ["quiz"]


def test_a_findings_chart_counts_as_a_look_at_its_partner_too(visit, saved, table):
    X = table[["age", "size"]]
    y = X.age * X["size"]
    settings = {"grid": 5, "lineups": ["age"], "lineup_panels": 2, "refits": 0, "jobs": 1}
    report = icereport.explain(DecisionTreeRegressor(max_depth=4).fit(X, y), X, y, **settings)
    page = visit(saved(report), "#findings", viewport={"width": 390, "height": 330})
    picture_of(page, page.locator('[data-test="finding"] .chart.main').first)

    def were_seen():
        assert {'"age"', '"size"'} <= set(re.findall(r'"\w+"', page.evaluate(STORED)))

    eventually(were_seen)


def test_a_right_answer_by_touch(visit, path, classes):
    lineup = classes.lineups["age"]
    page = visit(path, "#lineup", has_touch=True, viewport={"width": 390, "height": 800})
    form, verdict = quiz(page)
    form.get_by_label(f"Panel {lineup.answer + 1}").tap()
    form.get_by_role("button", name=f"Answer: panel {lineup.answer + 1}").tap()
    expect(verdict.locator("p:visible")).to_contain_text(
        f"You found the real plot: panel {lineup.answer + 1}"
    )
    expect(verdict.locator("li:visible")).to_contain_text(["p = ", "named in advance"])
    expect(verdict.locator('[data-slot="not-blind"]')).to_be_hidden()
    assert serious_violations(page) == []


def test_a_wrong_answer_by_keyboard_is_the_only_answer(visit, path, classes):
    answer = classes.lineups["age"].answer
    page = visit(path, "#lineup")
    form, verdict = quiz(page)
    form.get_by_label(f"Panel {answer + 1}").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(verdict.locator("p:visible")).to_contain_text(f"The real plot is panel {answer + 1}")
    page.reload()
    expect(verdict.locator("p:visible")).to_contain_text("no evidence at the 20% level")
    expect(form.get_by_label(f"Panel {answer + 1}")).to_be_disabled()


def with_lineup(report, **changes):
    """The report with only the lineup of "age", changed."""
    outputs = []
    for result in report.audit.outputs:
        outputs.append(replace(result, lineups={"age": replace(result.lineups["age"], **changes)}))
    return Report(replace(report.audit, outputs=tuple(outputs)))


def answer(page, panel):
    form, verdict = quiz(page)
    form.get_by_label(f"Panel {panel + 1}").check()
    form.get_by_role("button", name="Answer").click()
    return verdict


def test_a_lucky_hit_is_not_called_evidence_and_a_lighter_learner_is_named(visit, saved, classes):
    report = with_lineup(classes, p_value=1.0, lightened="40 trees in place of 500")
    page = visit(saved(report), "#lineup")
    expect(page.locator('[data-test="lightened"]')).to_contain_text("40 trees in place of 500")
    verdict = answer(page, report.lineups["age"].answer)
    expect(verdict.locator("p:visible")).to_contain_text("not evidence of an interaction. Its")


@pytest.mark.parametrize("look", ["#feature=age", "#pair=age*size", "#profile", "#ranking"])
def test_a_hit_after_any_look_at_the_feature_is_not_blind_even_in_a_new_tab(
    look, visit, path, classes
):
    page = visit(path, look, viewport={"width": 390, "height": 700})
    if look == "#profile":
        page.locator("#profile-panels figure").first.scroll_into_view_if_needed()
    if look.startswith("#pair"):
        area_of(page, "pair").scroll_into_view_if_needed()

    def was_seen():
        assert '"age"' in page.evaluate(STORED)

    eventually(was_seen)
    tab = page.context.new_page()
    tab.goto(f"{path.as_uri()}#lineup")
    verdict = answer(tab, classes.lineups["age"].answer)
    expect(verdict.locator("p:visible")).to_contain_text("already seen the curves of age")
    expect(verdict.locator('[data-slot="not-blind"]')).to_be_visible()
