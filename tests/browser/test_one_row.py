import re

import numpy as np
import pytest
from playwright.sync_api import expect

import icereport

from browsing import picture_of
from chart_reading import number_in


def panel(page, name):
    return page.locator(f'#profile-panels figure:has(b:text-is("{name}")) .chart.main')


def test_features_come_in_order_of_effect_and_a_second_row_can_be_added(visit, saved, report):
    page = visit(saved(report), "#profile")
    sweeps = report.audit.outputs[0].profiles[0].sweeps
    in_order = sorted(sweeps, key=lambda name: -sweeps[name].effect)
    expect(page.locator("#profile-panels figcaption b")).to_have_text(in_order)
    page.select_option("#profile-other", "9")
    expect(page.locator("#profile-legend li")).to_contain_text(["row 7", "row 9"])
    predictions = report.audit.outputs[0].predictions[[7, 9]]
    dots = picture_of(page, panel(page, "kind")).dots("dots")
    np.testing.assert_allclose(dots[:, 1], predictions, atol=0.1)


def test_see_all_its_features_opens_that_row_and_not_the_row_of_interest(visit, saved, report):
    page = visit(saved(report), "#feature=age&row=7")
    page.select_option("#row", "20")
    page.get_by_role("link", name="See all its features").click()
    expect(page.locator("#profile-legend li")).to_contain_text(["row 20"])


def test_rows_are_found_by_id_and_sorted_by_prediction(visit, saved, loans):
    model, X, report = loans
    page = visit(saved(report), "#profile")
    expect(page.locator("#profile")).to_contain_text(re.compile(r"2\d\d of 400 rows"))
    page.select_option("#profile-order", "highest")
    options = [
        text.split(" · ") for text in page.locator("#profile-row option").all_text_contents()
    ]
    rows = [int(name.removeprefix("C-")) for name, _ in options]
    shown = [number_in(text) for _, text in options]
    assert shown == sorted(shown, reverse=True)
    np.testing.assert_allclose(shown, model.predict_proba(X)[rows, 1], atol=0.0006)

    page.fill("#profile-find", options[50][0].lower())
    page.locator("#profile-matches a").click()
    expect(page.locator("#profile-legend li").first).to_contain_text(options[50][0])
    absent = min(set(range(400)) - set(rows))
    page.fill("#profile-find", f"C-{absent:04}")
    expect(page.locator("#profile-matches")).to_contain_text("No row on this page")


def test_the_cut_off_the_readout_and_the_smallest_changes_agree_with_the_model(visit, saved, loans):
    model, X, report = loans
    page = visit(saved(report), "#profile&order=lowest")
    row = int(page.locator("#profile-row option").nth(70).get_attribute("value")[2:])
    page.select_option("#profile-row", f"C-{row:04}")
    decision = page.locator('[data-test="decision"]')
    expect(decision).to_contain_text(
        re.compile(rf"C-{row:04}, the model gives .* below the cut-off of 40%")
    )
    expect(decision).to_contain_text("is not advice")

    def probability(**changes):
        return model.predict_proba(X.loc[[row]].assign(**changes))[0, 1]

    changes = decision.locator("li").all_text_contents()
    assert changes
    for name, _, label, _, gives in map(str.split, changes):
        value = number_in(label)
        assert probability() < 0.4 <= probability(**{name: value})
        assert abs(number_in(gives) - probability(**{name: value})) <= 0.005

    picture = picture_of(page, panel(page, "amount"))
    np.testing.assert_allclose(picture.dots("cutOff")[:, 1], [0.4], atol=0.01)
    np.testing.assert_allclose(picture.dots("dots")[:, 1], [probability()], atol=0.01)
    panel(page, "amount").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    place, value = page.locator("#profile-readout").inner_text().split(" · ")
    assert place == f"amount = {report['amount'].axis.labels[1]}"
    read = number_in(re.search(r"\d+%", value)[0])
    assert abs(read - probability(amount=report["amount"].grid[1])) <= 0.006


def test_all_classes_of_one_row_overlay(visit, saved, classes):
    page = visit(saved(classes), "#profile&overlay=1")
    expect(page.locator("#profile-legend li")).to_contain_text([", 0", ", 2", ", 7"])
    probabilities = picture_of(page, panel(page, "age")).dots("dots")[:, 1]
    assert len(probabilities) == 3
    assert abs(probabilities.sum() - 1) < 0.03


@pytest.mark.parametrize("ids", [[f"C {400 - n}" for n in range(400)], range(400, 0, -1)])
def test_an_id_opens_its_row_by_address_and_by_enter_and_never_another(visit, saved, loans, ids):
    model, X, _ = loans
    ids = list(map(str, ids))
    settings = {"grid": 4, "id_column": "case", "threshold": 0.4, "rows": 30, "pairs": 0}
    report = icereport.explain(model, X.assign(case=ids), **settings)
    risks = model.predict_proba(X)[:, 1]
    first, second = report["amount"].rows[:2]
    page = visit(saved(report), f"#profile&row={ids[first]}")
    legend = page.locator("#profile-legend li").first
    expect(legend).to_have_text(f"{ids[first]} · probability {risks[first]:.1%}")

    def enter(text):
        page.fill("#profile-find", text)
        page.keyboard.press("Enter")

    enter(ids[second].lower())
    expect(legend).to_have_text(f"{ids[second]} · probability {risks[second]:.1%}")
    listed = {text.split(" · ")[0] for text in page.locator("#row option").all_text_contents()}
    # As a number, this id is the position of a row that is on the page.
    sampled = report["amount"].rows[1:]
    absent = next(ids[400 - row] for row in sampled if ids[400 - row] not in listed)
    enter(absent)
    expect(page.locator("#profile-absent")).to_contain_text(absent)
    expect(page.locator("#decision")).to_be_hidden()

    highest, lowest = page.locator("#profile-extremes dd").all()
    for shown, expected in [(highest, np.sort(risks)[:-11:-1]), (lowest, np.sort(risks)[:10])]:
        assert shown.locator(".detail").all_text_contents() == [f"{one:.1%}" for one in expected]
    highest.locator("a").first.click()
    expect(legend).to_contain_text(f"probability {risks.max():.1%}")
    expect(page.locator("#decision")).to_be_visible()
    page.locator("#curves").scroll_into_view_if_needed()
    picture = picture_of(page, "ice")
    assert picture.marks("litDot")
    assert len(picture.marks("dots")) <= 31  # the other extremes are not drawn with the sample
