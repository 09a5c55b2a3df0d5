import re
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

import icereport

from browsing import lines_of, path_points, read_off
from simulations import ODD_NAMES, odd_model, odd_table


@pytest.fixture
def page(visit, saved, report):
    page = visit(saved(report), "#feature=age")
    expect(page.locator('[data-test="dice-strip"] svg')).to_be_visible()
    return page


def redrawn(page, chart, action):
    old = page.locator(f'[data-test="{chart}"] svg').element_handle()
    action()
    old.wait_for_element_state("hidden")
    expect(lines_of(page, chart, "bold").first).to_be_attached()


def test_the_three_charts_show_the_reports_numbers(page, report):
    age = report["age"]
    for chart, expected in [
        ("ice", age.pdp),
        ("cice", age.centered().mean(axis=0)),
        ("dice", age.derivative.mean(axis=0)),
    ]:
        expect(lines_of(page, chart, "bold").first).to_be_attached()
        np.testing.assert_allclose(
            read_off(page, chart, lines_of(page, chart, "bold").first), expected, atol=0.06
        )
    row = int(np.flatnonzero(~age.extrapolated.any(axis=1))[0])
    page.select_option("#row", label=f"row {row}")
    for chart, expected in [("ice", age.ice), ("cice", age.centered()), ("dice", age.derivative)]:
        expect(lines_of(page, chart, "focus")).to_have_count(1)
        np.testing.assert_allclose(
            read_off(page, chart, lines_of(page, chart, "focus")), expected[row], atol=0.06
        )


def test_thin_lines_keep_their_shape_when_points_are_left_out(visit, saved, table):
    report = icereport.explain(
        lambda t: np.abs(t["size"]) * t.age + np.sin(3 * t["size"]).clip(0),
        table,
        features=["size"],
        rows=5,
    )
    page, x = visit(saved(report), "#feature=size"), report["size"].grid
    expect(lines_of(page, "ice")).to_have_count(5)
    for path, exact in zip(lines_of(page, "ice").all(), report["size"].ice, strict=True):
        across = np.array(path_points(path))[:, 0]
        assert len(across) < 40
        drawn = np.interp(
            x, np.interp(across, across[[0, -1]], x[[0, -1]]), read_off(page, "ice", path)
        )
        np.testing.assert_allclose(drawn, exact, atol=np.ptp(report["size"].ice) / 200)


def test_centring_moves_the_pinch_and_the_caption(page, report):
    redrawn(page, "cice", lambda: page.select_option("#anchor", index=9))
    expect(page.locator("#cice-figure figcaption")).to_contain_text(
        f"change in predicted cost from age = {report['age'].axis.labels[9]}"
    )
    assert read_off(page, "cice", lines_of(page, "cice", "bold").first)[-1] == pytest.approx(
        0, abs=0.06
    )
    expect(page.locator('[data-test="cice"]')).to_contain_text("%")


def test_charts_open_coloured_by_the_partner_and_can_be_recoloured(page):
    def colours():
        return set(
            lines_of(page, "ice").evaluate_all(
                "paths => paths.map(path => getComputedStyle(path).stroke)"
            )
        )

    expect(page.locator("#colour-legend")).to_contain_text("kind")
    assert len(colours()) == 2
    for label, count in [
        ("Nothing", 1),
        ("The target (cost)", 5),
        ("The prediction", 5),
        ("Groups by rule", 2),
        ("size", 5),
    ]:
        redrawn(page, "ice", lambda label=label: page.select_option("#colour", label=label))
        assert len(colours()) == count
    redrawn(page, "ice", lambda: page.check("#split"))
    assert len(colours()) == 2


def test_extrapolation_is_dashed_and_can_be_hidden(page, report):
    expect(lines_of(page, "ice", "dashed").first).to_be_attached()
    stretches = np.diff(report["age"].extrapolated.astype(int), prepend=0, axis=1) == 1
    assert lines_of(page, "ice", "dashed").count() == stretches.sum()
    assert page.locator('[data-test="ice"] .mark-symbol path').count() == 150
    redrawn(page, "ice", lambda: page.check("#hide"))
    assert lines_of(page, "ice", "dashed").count() == 0


def test_the_axes_can_be_by_quantile_and_shared(page):
    def gaps():
        return np.diff([x for x, _ in path_points(lines_of(page, "ice", "bold").first)])[1:-1]

    uneven = gaps().std()
    redrawn(page, "ice", lambda: page.select_option("#spacing", "quantile"))
    assert gaps().std() < uneven / 2
    redrawn(page, "ice", lambda: page.select_option("#limits", "shared"))
    labels = page.locator('[data-test="ice"] .role-axis-label text').all_text_contents()
    redrawn(page, "ice", lambda: page.click("#previous-feature"))
    assert page.locator('[data-test="ice"] .role-axis-label text').all_text_contents() == labels


def test_ale_and_groups_are_drawn(page):
    redrawn(page, "ice", lambda: page.check("#ale"))
    assert lines_of(page, "ice", "bold").count() == 2
    page.locator("#subgroups-figure").scroll_into_view_if_needed()
    expect(lines_of(page, "subgroups", "bold")).to_have_count(2)
    expect(page.locator("#subgroups-figure .legend")).to_contain_text("kind = u")


def test_pointing_at_a_curve_lights_its_row_in_every_chart(page):
    box = page.locator('[data-test="ice"]').bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for chart in ("ice", "cice", "dice"):
        expect(lines_of(page, chart, "focus").first).to_be_attached()
    expect(page.locator("#readout")).to_contain_text("kind =")
    page.mouse.move(0, 0)
    expect(lines_of(page, "cice", "focus")).to_have_count(0)


def test_arrow_keys_step_through_the_rows(page, table):
    page.locator('[data-test="cice"]').focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#readout")).to_contain_text(
        f"row 1 · age = {table.age[1]:.4g}".replace("-", "−")
    )


def test_the_class_and_the_scale_can_be_switched(visit, saved, classes):
    page = visit(saved(classes), "#feature=age&output=2")
    expect(page.locator("#ice-figure figcaption")).to_contain_text("centred log-odds of class 2")
    page.select_option("#output", label="7")
    expect(page.locator('[data-test="ranking"]:visible tbody th').first).to_have_text(
        classes.select(7).ranking["feature"][0]
    )
    expect(lines_of(page, "ice", "bold").first).to_be_attached()
    redrawn(page, "ice", lambda: page.select_option("#scale", label="Probability"))
    expect(page.locator("#ice-figure figcaption")).to_contain_text("probability of class 7")
    expected = classes.select(7)["age"].other_scale.pdp
    np.testing.assert_allclose(
        read_off(page, "ice", lines_of(page, "ice", "bold").first), expected, atol=0.01
    )


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles"])
def test_odd_names_draw_and_dates_keep_their_own_zone(zone, visit, saved):
    report = icereport.explain(
        odd_model, odd_table(60), grid=8, title="</title><script>alert(1)</script>"
    )
    path = saved(report)
    page = visit(path, timezone_id=zone)
    assert page.title() == "</title><script>alert(1)</script>"
    for name in ODD_NAMES:
        page.goto(f"{path.as_uri()}#feature={quote(name, safe='')}")
        expect(page.locator("#feature-name")).to_have_text(name)
        expect(page.locator('#ice-figure [data-slot="axis"]')).to_contain_text(name)
        expect(lines_of(page, "ice", "bold").first).to_have_attribute(
            "d", re.compile(rf"^M[^L]+(L[^L]+){{{len(report[name].grid) - 1}}}$")
        )
    expect(page.locator("#anchor option").first).to_have_text("2023-01-02 13:00")
    assert page.locator("img").count() == 0


def test_a_report_without_row_values_draws_a_band_and_no_dots(visit, saved, table):
    page = visit(
        saved(icereport.explain(lambda t: t.age * t.income, table, row_values=False)),
        "#feature=age",
    )
    expect(page.locator('[data-test="ice"] .mark-area path')).to_have_count(1)
    expect(lines_of(page, "cice").first).to_be_attached()
    assert page.locator('[data-test="cice"] .mark-symbol path').count() == 0
    assert page.locator("#profile").count() == 0
