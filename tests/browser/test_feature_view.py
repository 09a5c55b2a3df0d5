from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.special import expit

import icereport

from browsing import area_of, eventually, lines_of, picture_of, show_all
from chart_reading import number_in
from simulations import ODD_NAMES, odd_model, odd_table, uniform


@pytest.fixture
def page(visit, saved, report):
    page = visit(saved(report), "#feature=age")
    expect(lines_of(page, "ice", "average")).to_have_count(1)
    return page


def assert_drawn(page, chart, layer, expected, within=0.1):
    def check():
        lines = picture_of(page, chart).lines(layer)
        assert len(lines) == 1
        np.testing.assert_allclose(lines[0][:, 1], expected, atol=within)

    eventually(check)


def test_the_three_charts_show_the_reports_numbers(page, report):
    age = report["age"]
    row = int(np.flatnonzero(~age.extrapolated.any(axis=1))[0])
    page.select_option("#row", label=f"row {row}")
    for chart, curves in [("ice", age.ice), ("cice", age.centered()), ("dice", age.derivative)]:
        assert_drawn(page, chart, "average", curves.mean(axis=0))
        assert_drawn(page, chart, "lit", curves[row])
    expect(page.locator("#feature-verdict")).to_have_text("Confirmed", use_inner_text=True)

    page.get_by_label("Enlarge the slopes").click()
    expect(page.locator(".large figcaption")).to_contain_text(age.smoothing.description)
    expect(area_of(page, "dice")).to_be_focused()

    page.select_option("#anchor", index=9)
    assert_drawn(page, "cice", "average", age.pdp - age.pdp[9])
    expect(page.locator("#cice-figure figcaption")).to_contain_text(f"age = {age.axis.labels[9]}")


def test_charts_open_coloured_by_the_partner_and_can_be_recoloured(page):
    def assert_colours(count):
        def check():
            assert (
                len({path.get("stroke") for path in picture_of(page, "ice").marks("solid")})
                == count
            )

        eventually(check)

    expect(page.locator("#colour-legend")).to_contain_text("kind")
    assert_colours(2)
    for label, count in [
        ("Nothing", 1),
        ("The target (cost)", 5),
        ("kind (segment)", 2),
        ("size", 5),
    ]:
        page.select_option("#colour", label=label)
        assert_colours(count)
    page.check("#split")
    assert_colours(2)


def test_extrapolation_is_dashed_and_can_be_hidden(page, report):
    stretches = np.diff(report["age"].extrapolated.astype(int), prepend=0, axis=1) == 1
    expect(lines_of(page, "ice", "dashed")).to_have_count(int(stretches.sum()))
    expect(lines_of(page, "ice", "dots")).to_have_count(150)
    page.check("#hide")
    expect(lines_of(page, "ice", "dashed")).to_have_count(0)


def test_the_axes_can_be_by_quantile_and_shared(page):
    def unevenness():
        return np.diff(picture_of(page, "ice").lines("average")[0][:, 0])[1:-1].std()

    def labels():
        return [label for label, _ in picture_of(page, "ice").ticks("end")]

    by_value = unevenness()
    page.select_option("#spacing", "quantile")
    assert unevenness() < by_value / 2
    page.select_option("#limits", "shared")
    shared = labels()
    page.select_option("#feature", "income")
    expect(page.locator("#feature-name")).to_have_text("income")
    assert labels() == shared


def test_ale_groups_segments_and_what_happened_are_drawn(page, report):
    age = report["age"]
    page.check("#ale")
    assert_drawn(page, "ice", "ale", age.ale.values)
    for chart in ("subgroups", "segment-curves"):
        picture = picture_of(page, chart)
        ends = [line[-1, 1] for line in picture.lines("series") + picture.lines("seriesDashed")]
        np.testing.assert_allclose(
            [min(ends), max(ends)], np.ptp(age.grid) * np.array([-3, 3]), atol=0.1
        )
    observed = report.audit.outputs[0].observed["age"].means.observed
    np.testing.assert_allclose(
        picture_of(page, "observed").lines("series")[1][:, 1], observed, atol=0.05
    )


def test_a_click_at_device_scale_two_chooses_the_row_that_is_lit(visit, saved, report):
    page = visit(saved(report), "#feature=age", device_scale_factor=2)
    picture_of(page, "ice")
    chosen = set()
    for dot in lines_of(page, "ice", "dots").all()[:8]:
        box = dot.bounding_box()
        x, y = box["x"] + 1.7, box["y"] + 0.7  # among crowded lines, and between whole pixels
        page.mouse.move(x, y)
        lit = page.locator("#readout b").all_text_contents()
        page.mouse.click(x, y)
        assert page.locator("#row option:checked").all_text_contents() == (lit or ["No row"])
        chosen.update(lit)
        page.select_option("#row", "")  # or the readout would name it when no line is near
    assert len(chosen) > 3
    page.mouse.move(0, 0)
    expect(lines_of(page, "cice", "litDot")).to_have_count(0)


def test_arrow_keys_step_through_the_rows(page, table):
    area_of(page, "ice").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expected = f"row 1 · age = {table.age[1]:.4g}".replace("-", "−")
    expect(page.locator("#readout")).to_contain_text(expected)


def test_the_class_and_the_scale_can_be_switched(visit, saved, classes):
    page = visit(saved(classes), "#feature=age&output=2&row=3")
    expect(page.locator("#cice-figure figcaption")).to_contain_text("centred log-odds of class 2")
    page.select_option("#output", label="7")
    page.select_option("#scale", label="Probability")
    expect(page.locator("#ice-figure figcaption")).to_contain_text("probability of class 7")
    assert_drawn(page, "ice", "average", classes.select(7)["age"].other_scale.pdp, within=0.01)
    probability = classes.select(7).audit.outputs[0].other_predictions[3]
    expect(page.locator("#readout")).to_contain_text(f"probability {probability:.1%}")
    expect(page.locator("#feature-facts")).to_contain_text("SD between curves (probability)")


@pytest.mark.parametrize("size", [(1366, 650), (390, 740)])
def test_a_curve_its_axis_and_its_readout_are_in_sight_together(size, visit, saved, report):
    page = visit(saved(report), viewport=dict(zip(("width", "height"), size, strict=True)))
    page.get_by_role("link", name="See the curves").first.click()
    for part in (".large .chart.main svg", ".large .axis-title", "#readout"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_odd_names_draw_and_dates_keep_their_own_zone(visit, saved):
    title = "</title><script>alert(1)</script>"
    report = icereport.explain(odd_model, odd_table(60), grid=8, title=title)
    path = saved(report)
    page = visit(path, timezone_id="Pacific/Kiritimati")
    assert page.title() == title
    for name in ODD_NAMES:
        page.goto(f"{path.as_uri()}#feature={quote(name, safe='')}")
        expect(page.locator("#feature-name")).to_have_text(name)
        expect(page.locator("#ice-figure .axis-title")).to_contain_text(name)
        assert len(picture_of(page, "ice").lines("average")[0]) == len(report[name].grid)
    expect(page.locator("#anchor option").first).to_have_text("2023-01-02 13:00")
    assert page.locator("img").count() == 0


def test_a_private_report_shows_its_groups_and_says_nothing_of_single_rows(visit, saved, table):
    report = icereport.explain(lambda t: t.age * t.income, table, row_values=False, grid=8)
    page = visit(saved(report), "#feature=age")
    picture = picture_of(page, "ice")
    assert len({path.get("stroke") for path in picture.marks("solid")}) == 2
    assert len(picture.marks("texts")) == 2
    assert not picture.marks("bands") and not picture.marks("dots")
    expect(page.locator("#ice-figure figcaption")).to_contain_text("mean of five or more rows")
    assert page.locator("#profile, #readout, #row").count() == 0


def test_curves_with_gaps_are_drawn_and_the_page_says_where_they_are_not(visit, saved):
    X = uniform(60, "abc") / 2 + [1.3, 0.5, 0]
    X = X[X.a > X.b + 0.05]
    with np.errstate(invalid="ignore"):
        report = icereport.explain(lambda t: np.log(t.a - t.b) + t.c, X, grid=6)
    page = visit(saved(report), "#feature=a")
    expect(page.locator("#feature-notes")).to_contain_text(report.audit.gaps["a"])
    average = report.audit.outputs[0].with_curves["a"].pdp
    assert np.isnan(average[0])
    assert_drawn(page, "ice", "average", average[np.isfinite(average)])
    assert "nan" not in page.locator("#curves").inner_text().lower()


def test_a_wild_row_of_interest_leaves_the_axis_to_the_rest(visit, saved):
    X = uniform(150, "abc")
    X.loc[7, "c"] = 999_999
    report = icereport.explain(lambda t: 4 * t.a * t.b + t.c, X, grid=5, profiles=[7])
    page = visit(saved(report), "#feature=a&row=7")
    expect(page.locator("#readout")).to_contain_text("too far from the other rows")
    picture = picture_of(page, "ice")
    assert max(abs(number_in(label)) for label, _ in picture.ticks("end")) <= 5
    own = X.drop(7).assign(a=lambda t: t.a.clip(*report["a"].grid[[0, -1]]))
    np.testing.assert_allclose(picture.dots("dots")[:, 1], 4 * own.a * own.b + own.c, atol=0.1)


def test_after_the_click_the_curves_show_the_findings_move_in_its_units_and_colours(visit, saved):
    X = uniform(300, "x").assign(plan=["no", "no", "yes"] * 100)

    class Model:
        classes_ = np.array([0, 1])

        def predict_proba(self, t):
            chance = expit(np.where(t.plan == "yes", 2, -1) * t.x - 1)
            return np.column_stack([1 - chance, chance])

    page = visit(saved(icereport.explain(Model(), X, grid=8, features=["x"])))
    finding = page.locator('[data-test="finding"]').first

    def quoted(picture):
        values = sorted((text.text, text.get("fill")) for text in picture.marks("texts"))
        return values, picture.dots("points")[:, 1]

    values, heights = quoted(picture_of(page, finding.locator(".chart.main")))
    assert len(values) == 4
    assert all(value in finding.inner_text() for value, _ in values)
    finding.get_by_role("link").click()
    curves = picture_of(page, "ice")
    assert quoted(curves)[0] == values
    np.testing.assert_allclose(quoted(curves)[1], heights, atol=0.01)
    for line, path in zip(curves.lines("solid"), curves.marks("solid"), strict=True):
        assert (line[-1, 1] > line[0, 1]) == (path.get("stroke") == "var(--level-1)")
    expect(page.locator("#cice-figure figcaption")).to_contain_text("in log-odds")


def test_switching_class_keeps_the_feature_in_view(visit, saved, classes):
    leaders = {label: classes.select(label).ranking["feature"][0] for label in (0, 2, 7)}
    other = next(label for label, name in leaders.items() if name != leaders[0])
    page = visit(saved(classes), "#curves")
    expect(page.locator("#feature-name")).to_have_text(leaders[0])
    page.select_option("#output", str(other))
    expect(page.locator("#ice-figure figcaption")).to_contain_text(f"class {other}")
    expect(page.locator("#feature-name")).to_have_text(leaders[0])


def test_a_feature_named_constructor_is_drawn(visit, saved):
    X = uniform(60, ["constructor", "b"])
    report = icereport.explain(lambda t: t["constructor"] * t.b, X, grid=4)
    page = visit(saved(report), "#feature=constructor")
    assert_drawn(page, "ice", "average", report["constructor"].pdp)
    show_all(page)
