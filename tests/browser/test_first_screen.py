"""The opening of the page: findings, verdicts, checks, segments and the ranking."""

import numpy as np
import pytest
from playwright.sync_api import expect

import icereport

from browsing import serious_violations
from simulations import noise, uniform

LAPTOP = {"width": 1366, "height": 650}
PHONE = {"width": 390, "height": 760}


def model(t):
    return 2 * t.age * t.income + t.debt + t.term + 1.5 * t.debt * t.term


@pytest.fixture(scope="module")
def rows():
    X = uniform(1200, ["age", "income", "debt", "term"])
    return X.assign(region=np.where(X.income > 0.3, "north", "south"))


@pytest.fixture(scope="module")
def audited(rows):
    """The data has the model's first interaction, and not its second."""
    y = (model(rows) - 1.5 * rows.debt * rows.term + noise(1200, 0.3)).rename("cost")
    return icereport.explain(
        model,
        rows,
        y,
        features=["age", "income", "debt", "term"],
        held_out=True,
        grid=10,
        lineups=0,
        segments=["region"],
        description="Predicts a loan’s cost.\n\nFor the committee.",
    )


@pytest.fixture(scope="module")
def path(audited, saved):
    return saved(audited)


def hook(within, name):
    return within.locator(f'[data-test="{name}"]')


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE])
def test_the_first_screen_has_a_finding_its_verdict_and_its_chart(path, visit, viewport):
    page = visit(path, viewport=viewport)
    expect(hook(page, "headline")).to_contain_text("The data confirms interactions in 2 of 4")
    expect(page.locator(".description")).to_have_count(2)
    expect(hook(page, "summary")).to_contain_text("on 1,200 rows held out from fitting")
    first = hook(page, "finding").first
    expect(hook(first, "verdict")).to_have_text("Confirmed")
    expect(hook(page, "noise")).to_contain_text("The data contradicts the interactions in")
    expect(hook(hook(page, "findings"), "verdict")).to_have_count(1)
    for part in (hook(page, "headline"), first.locator("svg"), first.locator(".statement")):
        expect(part).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]

    feature = first.locator(".axis-title").inner_text()
    first.get_by_role("link").click()
    expect(page.locator("#feature-name")).to_have_text(feature)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_passes_axe(path, visit, scheme):
    assert serious_violations(visit(path, "#more=1", color_scheme=scheme)) == []


def test_the_ranking_opens_on_five_columns_and_keeps_names_in_view(audited, path, visit):
    page = visit(path, "#ranking", viewport=PHONE)
    table = hook(page, "ranking")
    shown = table.locator("thead th:visible")
    expect(shown).to_have_text(["Feature", "Curves", "Score", "Verdict", "Partner"])
    verdicts = [verdict.capitalize() for verdict in audited.ranking["verdict"]]
    expect(hook(table, "verdict")).to_have_text(verdicts)

    page.get_by_label("More figures").check()
    expect(shown).to_contain_text(["p-value", "Loss saved", "Importance"])
    table.get_by_role("button", name="Loss saved").click()
    by_gain = audited.ranking.sort("gain", descending=True)["feature"].to_list()
    expect(table.locator("tbody th")).to_have_text(by_gain)
    shown.last.scroll_into_view_if_needed()
    expect(table.locator("tbody th").first).to_be_in_viewport(ratio=0.95)


def test_for_whom_gives_each_levels_figures_and_what_stands_in(rows, path, visit):
    page = visit(path)
    expect(hook(page, "proxies")).to_contain_text("It is predicted by income")
    north = rows[rows.region == "north"]
    cells = hook(page, "segment").locator("tbody tr", has_text="north").locator("td")
    expect(cells.first).to_have_text(str(len(north)))
    assert float(cells.nth(1).inner_text().replace("−", "-")) == pytest.approx(
        model(north).mean(), abs=0.001
    )


def test_a_failed_check_leads_to_its_worst_row(rows, saved, visit):
    report = icereport.explain(model, rows.drop(columns="region"), grid=6, pairs=0)
    verdict = icereport.check(report, increasing=["age"])
    [check] = verdict.results
    page = visit(saved(verdict.report), viewport=LAPTOP)
    expect(hook(page, "checks-line")).to_contain_text("1 of 1 check failed")
    expect(hook(page, "finding").first).to_contain_text("pass y (--target)")
    page.get_by_role("link", name="See the worst row").click()
    expect(page.locator("#feature-name")).to_have_text("age")
    expect(page.locator("#readout")).to_contain_text(f"row {check.row}")
    expect(
        page.locator('[data-test="ice"] [class*="plot_litLayer"] path[stroke]').first
    ).to_be_attached()


def test_a_warning_that_predictions_do_not_repeat_comes_first(rows, saved, visit):
    rng = np.random.default_rng(0)
    X = rows[["age", "debt"]][:100]
    report = icereport.explain(lambda t: t.age + rng.normal(size=len(t)), X, grid=4, pairs=0)
    page = visit(saved(report), viewport=PHONE)
    warning = hook(page, "unreliable")
    expect(warning).to_be_in_viewport(ratio=1)
    assert warning.bounding_box()["y"] < hook(page, "headline").bounding_box()["y"]
    expect(hook(page, "headline")).to_have_text("These curves cannot be trusted.")


def test_blocked_scripts_leave_the_findings_and_a_pointer_to_the_static_form(path, browser, visit):
    expect(hook(visit(path), "no-script")).to_be_hidden()
    # The browser logs each blocked script as an error, which `visit` would not allow.
    page = browser.new_page(offline=True)
    headers = {"Content-Security-Policy": "script-src 'self'", "Content-Type": "text/html"}
    page.route("**/*", lambda route: route.fulfill(body=path.read_bytes(), headers=headers))
    page.goto("http://localhost/report.html")
    expect(hook(page, "no-script")).to_be_in_viewport()
    expect(hook(page, "no-script")).to_contain_text("--static")
    expect(hook(page, "finding").first).to_contain_text("Confirmed")
    expect(hook(page, "ranking").locator("th", has_text="Loss saved")).to_be_visible()
    page.close()


def test_levels_sort_by_any_figure_and_the_address_keeps_the_order(visit, path, audited):
    page = visit(path)
    table = hook(page, "segment")
    by_rows = audited.segments.sort("rows", descending=True)["level"].to_list()
    table.get_by_role("button", name="Rows").click()
    expect(table.locator("tbody th")).to_have_text(by_rows)
    table.get_by_role("button", name="Rows").click()
    page.reload()
    expect(table.locator("tbody th")).to_have_text(by_rows[::-1])
