import re

import numpy as np
from playwright.sync_api import expect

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
    expect(page.locator("#profile")).to_contain_text("200 of 400 rows")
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
    row = int(page.locator("#profile-row option").nth(70).get_attribute("value"))
    page.select_option("#profile-row", str(row))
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
        value = report[name].grid[report[name].axis.labels.index(label)]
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
