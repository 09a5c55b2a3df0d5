"""A comparison's page leads from each finding, failed rule and row to its evidence."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import icereport

from browsing import lines_of, serious_violations, show_all
from documents import open_pdf, spilt_text
from simulations import uniform

X = uniform(200, ["age", "debt", "rent"])


def old(t):
    return t.age + t.debt + t.rent


def new(t):
    return old(t) + 3 * t.age * t.debt


def part(page, name):
    return page.locator(f'[data-test="{name}"]')


@pytest.fixture(scope="module")
def comparison():
    return icereport.compare(old, new, X, new(X), grid=6, rows=80, threshold=1, held_out=True)


@pytest.fixture(scope="module")
def verdict(comparison):
    return icereport.check(comparison, increasing=["age"])


@pytest.fixture(scope="module")
def path(verdict, saved):
    return saved(verdict.report)


def test_a_pair_finding_leads_to_its_split_curves_and_back_returns(visit, path):
    page = visit(path)
    expect(page.locator("section").first).to_have_id("outcomes")
    expect(part(page, "interactions")).to_contain_text("Confirmed")
    part(page, "findings").locator("li", has_text="interaction").get_by_role("link").click()
    assert "#pair=" in page.url
    expect(lines_of(page, "first-split", "series")).to_have_count(1)
    expect(lines_of(page, "last-split", "series")).to_have_count(5)
    expect(part(page, "difference").locator("svg")).to_be_visible()
    page.go_back()
    assert "pair=" not in page.url
    show_all(page)
    assert serious_violations(page) == []


def test_a_failed_rule_leads_to_its_worst_row_lit(visit, path, verdict):
    page = visit(path)
    expect(part(page, "worst")).to_be_hidden()
    page.get_by_role("link", name="See the worst row").click()
    page.reload()
    expect(page.locator("#feature-name")).to_have_text("age")
    expect(part(page, "worst")).to_contain_text(f"row {verdict.failures[0].row} highlighted")
    expect(lines_of(page, "worst", "lit").first).to_be_attached()
    expect(page.locator(".notice:visible")).to_have_count(0)


def test_an_affected_row_opens_though_a_saved_baseline_has_no_curves_for_it(visit, saved):
    baseline = icereport.explain(old, X, grid=6, rows=20)
    # The baseline has curves for its extremes too, which are the rows that moved most here.
    outputs = tuple(replace(result, extremes=()) for result in baseline.audit.outputs)
    baseline = icereport.Report(replace(baseline.audit, outputs=outputs))
    comparison = icereport.compare(baseline, new, X, profiles=[5])
    row = next(row for row in comparison.rows["row"] if row not in baseline["age"].rows)
    page = visit(saved(comparison))
    part(page, "rows").get_by_role("link", name=str(row), exact=True).click()
    expect(page.locator("#profile-row")).to_have_value(str(row))
    expect(page.locator("#profile-legend")).to_contain_text("kept no curves for this row")
    expect(lines_of(page, "profile", "series").first).to_be_attached()


def test_curves_with_gaps_are_drawn_where_they_are_finite(visit, saved):
    comparison = icereport.compare(
        old, lambda t: np.where(t.debt > t.age + 1, np.nan, old(t)), X[X.debt < X.age + 1], grid=6
    )
    page = visit(saved(comparison))
    part(page, "findings").get_by_role("link").first.click()
    expect(part(page, "gaps")).to_contain_text("In the new model, drawn only where it is finite")
    expect(lines_of(page, "gaps").first).to_be_attached()


def test_a_printout_with_long_names_is_whole(visit, saved):
    names = ["years_with_current_employer_at_application", "RequestedLoanAmountIncludingFees", "c"]
    rows = X.set_axis(names, axis=1)
    comparison = icereport.compare(
        lambda t: t.sum(axis=1),
        lambda t: t.sum(axis=1) + 3 * t[names[0]] * t[names[1]],
        rows,
        new(X),
        grid=4,
        rows=40,
        held_out=True,
    )
    page = visit(saved(comparison), viewport={"width": 1600, "height": 700})
    part(page, "findings").scroll_into_view_if_needed()  # a chart is drawn once it is in view
    expect(part(page, "findings").locator("svg").first).to_be_attached()
    with open_pdf(page.pdf(format="A4")) as pdf:
        beyond = [one for one in spilt_text(pdf, margin=36) if one[1] == "beyond the margin"]
        printed = " ".join(" ".join(sheet.extract_text().split()) for sheet in pdf.pages)
    assert beyond == []
    # The last columns of the two widest tables.
    assert "interval)" in printed and "appeared" in printed.partition("Features")[2]
