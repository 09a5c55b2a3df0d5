"""The address is the view: reloading, links, Back and Forward."""

import numpy as np
from playwright.sync_api import expect

import icereport

from browsing import VIEW_SCRIPT, eventually, lines_of, picture_of
from simulations import uniform

MENUS = {
    "output": "7", "feature": "size", "scale": "probability", "colour": "by:income",
    "spacing": "quantile", "limits": "shared", "row": "12", "profile-order": "highest",
    "profile-other": "30",
}  # fmt: skip


def test_every_control_lasts_through_a_reload_and_into_another_tab(visit, saved, classes):
    page = visit(saved(classes), "#curves")
    page.check("#ale")  # it is offered only on the report's own scale
    for name, value in MENUS.items():
        page.select_option(f"#{name}", value)
    page.select_option("#anchor", index=3)
    page.select_option("#pair", index=1)
    page.get_by_label("Enlarge the centred curves").click()
    for box in page.locator("input[type=checkbox]:visible").all():
        box.check()
    page.fill("#search", "i")
    page.fill("#profile-find", "12")
    expect(page.locator("#profile-legend")).to_contain_text("row 12, 7")
    view = page.evaluate(VIEW_SCRIPT)

    fresh = visit(saved(classes), "#profile")
    expect(fresh.locator("#profile-legend li")).to_have_count(1)
    untouched = [key for key, value in fresh.evaluate(VIEW_SCRIPT).items() if view[key] == value]
    assert untouched == ["profile-scale"]  # it is the same choice, and starts on probability

    def assert_same(other):
        assert other.evaluate(VIEW_SCRIPT) == view

    fresh.goto(page.url)
    eventually(lambda: assert_same(fresh))
    page.reload()
    eventually(lambda: assert_same(page))


def test_back_and_forward_step_through_the_choices(visit, saved, classes):
    page = visit(saved(classes), "#feature=age")
    page.select_option("#feature", "size")
    page.select_option("#output", "7")
    page.check("#hide")
    steps = [("age", "0", False), ("size", "0", False), ("size", "7", False), ("size", "7", True)]
    moves = [(page.go_back, step) for step in steps[-2::-1]]
    moves += [(page.go_forward, step) for step in steps[1:]]
    for move, (feature, output, is_hidden) in moves:
        move()
        expect(page.locator("#feature-name")).to_have_text(feature)
        expect(page.locator("#ice-figure figcaption")).to_contain_text(f"class {output}")
        expect(page.locator("#hide")).to_be_checked(checked=is_hidden)


def test_a_findings_link_keeps_its_class(visit, saved, classes):
    page = visit(saved(classes))
    page.select_option("#output", "7")
    address = page.locator('[data-test="findings"]:visible a').first.get_attribute("href")
    other = visit(saved(classes), address)
    expect(other.locator("#ice-figure figcaption")).to_contain_text("class 7")
    expect(other.locator("#feature-title")).to_be_in_viewport()


def test_an_address_that_names_nothing_says_so(visit, saved, report):
    page = visit(saved(report), "#feature=nope&row=9999&pair=a*b")
    expect(page.locator(".notice:visible")).to_contain_text(["“nope”", "“9999”", "“a*b”"])
    boxes = [notice.bounding_box() for notice in page.locator(".notice:visible").all()]
    assert len({box["y"] for box in boxes}) == 3
    page.goto(f"{saved(report).as_uri()}#feature=age")
    expect(page.locator(".notice:visible")).to_have_count(0)


def test_a_failed_check_leads_to_its_worst_row_lit(visit, saved):
    X = uniform(900, "ab")
    report = icereport.explain(lambda t: t.a * (t.b + 0.9), X, grid=5)
    page = visit(saved(icereport.check(report, increasing=["a"]).report))
    page.locator("#checks a").click()
    worst = int(X.b.argmin())
    expect(page.locator("#readout b")).to_have_text(f"row {worst}")
    expect(lines_of(page, "ice", "lit")).to_have_count(1)
    heights = picture_of(page, "ice").heights("lit")
    np.testing.assert_allclose(heights, report["a"].grid * (X.b[worst] + 0.9), atol=0.03)
