import re

import pytest
from playwright.sync_api import expect

from browsing import serious_violations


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
    expect(verdict).to_be_hidden()
    assert (
        verdict.locator('[data-slot="answer"], [data-slot="p-value"]').all_text_contents()
        == [""] * 3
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


def test_giving_up_after_a_look_is_called_not_blind(visit, path):
    page = visit(path, "#feature=size")
    page.get_by_role("link", name="Quiz", exact=True).click()
    for name, is_blind in [("age", True), ("size", False)]:
        page.get_by_role("button", name=f"{name} (").click()
        form, verdict = quiz(page)
        form.get_by_role("button", name="I can’t tell").click()
        expect(verdict).to_be_visible()
        expect(verdict.locator('[data-slot="not-blind"]')).to_be_visible(visible=not is_blind)
