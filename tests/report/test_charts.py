import json

import altair as alt
import jsonschema
import numpy as np
import pytest
import vl_convert
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeRegressor

import icereport
from icereport.report.charts.axes import AxisLayout, fit_ticks, lay_out, lay_out_for
from icereport.report.charts.claims import claim_plot
from icereport.report.charts.colours import as_column, colouring, segment_columns
from icereport.report.charts.definitions import page_specs
from icereport.report.charts.feature import FeaturePlots
from icereport.report.charts.pairs import colour_scale, pair_plot
from icereport.report.words.features import feature_finding

from simulations import ODD_NAMES, odd_model, odd_table, uniform
from unpacking import page_data


@pytest.fixture(scope="module")
def report():
    return icereport.explain(odd_model, odd_table(60), grid=8, profiles=[3])


def drawn(chart):
    assert isinstance(chart, alt.TopLevelMixin)
    return vl_convert.vegalite_to_svg(chart.to_dict(validate=False))


def test_the_pages_specs_are_valid_vega_lite():
    validator = jsonschema.Draft7Validator(
        alt.load_schema() if hasattr(alt, "load_schema") else alt.Root._rootschema
    )
    for spec in page_specs().values():
        validator.validate(spec)


@pytest.mark.parametrize("kind", ["ice", "cice", "dice", "ale", "subgroups", "clusters"])
def test_each_kind_of_feature_chart_draws_with_its_name(kind, report):
    picture = drawn(report.chart("a.b[0]", kind))
    assert ">a.b[0]<" in picture
    assert picture.count("<path") > (60 if kind.endswith("ice") else 2)


def test_levels_stay_text_in_a_chart(report):
    picture = drawn(report.chart("__proto__"))
    assert ">constructor<" in picture
    assert "&lt;img" in picture
    assert "<img" not in picture


def test_the_other_charts_draw(report):
    for chart in (report.ranking_chart(), report.matrix_chart(), report.profile_chart(3, 4)):
        assert ">__proto__<" in drawn(chart)
    assert "importance" in drawn(report.scatter_chart())
    assert "Two-way" in drawn(report.pair_chart("a.b[0]", "__proto__", interaction_only=True))


def test_a_lineup_chart_has_every_panel_and_one_average_curve():
    X = uniform(80, "ab")
    y = X.a * X.b + X.a
    report = icereport.explain(
        DecisionTreeRegressor(max_depth=3).fit(X, y),
        X,
        y,
        lineups=["a"],
        lineup_panels=4,
        grid=6,
        jobs=1,
    )
    sets = report.lineup_chart("a").datasets
    panels = np.array([[row["curve"] for row in sets[f"plot{at}_rows"]] for at in range(4)])
    assert np.ptp(panels.mean(axis=1), axis=0).max() < 1e-6
    assert np.ptp(report.lineups["a"].panels.mean(axis=1), axis=0).max() > 0.01


def test_a_chart_is_valid_for_altair(report):
    assert len(report.chart("a.b[0]", "cice").to_dict(validate=True)["concat"]) == 1


def test_pictures_are_saved_by_suffix(report, tmp_path):
    report.save(tmp_path / "chart.png")
    report.save(tmp_path / "chart.svg", feature="flag")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert ">flag<" in (tmp_path / "chart.svg").read_text(encoding="utf-8")


def test_curves_as_a_tidy_frame(report):
    frame = report.to_frame()
    assert frame.height == sum(report[name].ice.size for name in report)
    tiny = frame.filter(feature="a.b[0]", row=5)
    np.testing.assert_array_equal(tiny["value"], report["a.b[0]"].grid)
    np.testing.assert_array_equal(tiny["ice"], report["a.b[0]"].ice[5])
    assert frame.filter(feature="flag")["level"].unique().sort().to_list() == ["False", "True"]


def test_the_pages_packed_curves_are_within_a_fraction_of_a_pixel(report):
    [output] = page_data(report.to_html())["outputs"]
    for feature in output["features"]:
        lines = feature["data"]["views"][0]["ice"]["lines"]
        packed = lines["rows"]["curves"]
        departures = np.cumsum(np.pad(packed["changes"], [(0, 0), (1, 0)]), axis=1)
        curves = (
            np.array(packed["levels"])[:, None] + (departures + packed["common"]) * packed["step"]
        )
        exact = report[feature["name"]].with_missing
        np.testing.assert_allclose(curves, exact, atol=np.ptp(exact) / 1000)


def test_long_levels_keep_labels_that_differ():
    levels = [f"Metropolitan statistical area number {number}" for number in range(12)]
    X = uniform(120, "a").assign(area=levels * 10)
    layout = lay_out(icereport.ice(lambda t: t.a, X)["area"].axis, has_missing=False)
    labels = fit_ticks(layout, width=300).labels
    assert sorted(int(label.split()[-1].lstrip("…")) for label in labels) == list(range(12))
    assert max(map(len, labels)) <= 18


def test_ticks_stand_where_their_values_do(report):
    axis = icereport.ice(lambda t: t.a, uniform(99, "a") * 30_000)["a"].axis
    layout = lay_out(axis, has_missing=False)
    assert layout.labels == ["−20k", "−10k", "0", "10k", "20k"]
    np.testing.assert_allclose(
        np.interp(layout.ticks, layout.x, axis.grid), np.arange(-2, 3) * 1e4, atol=2
    )
    assert lay_out(report[ODD_NAMES[3]].axis, has_missing=False).labels == ["Feb 2023", "Mar 2023"]


def test_twenty_features_fit_in_two_and_a_half_megabytes():
    X = uniform(1000, [f"x{index}" for index in range(20)])
    model = MLPClassifier((16,), random_state=0).partial_fit(
        X, X.x0 * X.x1 > 0, classes=[False, True]
    )
    html = icereport.explain(model, X).to_html()
    assert len(html.encode()) <= 2_500_000
    assert page_data(html)["drawn"] >= 200  # with the highest and lowest predictions
    assert "https://" not in json.dumps(page_data(html)["outputs"])


@pytest.mark.parametrize("name", ["constructor", "toString", "__proto__"])
def test_a_name_that_javascript_objects_have_is_drawn_as_feature_partner_and_level(name):
    X = uniform(60, [name, "b"]).assign(kind=[name, "other"] * 30)
    report = icereport.explain(lambda t: t[name] * (t.b + (t.kind == name)), X, grid=4)
    charts = [report.chart(name), report.chart("b"), report.chart("kind", colour_by="kind")]
    for chart in [*charts, report.profile_chart(0), report.pair_chart(name, "b")]:
        assert f">{name}<" in drawn(chart)


def test_a_level_has_one_colour_in_every_chart():
    rng = np.random.default_rng(0)
    X = uniform(600, "x").assign(job=rng.choice(["u", "v", "w"], 600, p=[0.6, 0.3, 0.1]))
    report = icereport.explain(
        lambda t: t.x * t.job.map({"u": 1, "v": 1.5, "w": 9}), X, grid=5, segments=["job"]
    )
    audit, result, feature = report.audit, report.audit.outputs[0], report["x"]
    plots = FeaturePlots(feature, result, feature, np.arange(9), axes=audit.axes)
    expected = dict(colouring(audit.column_by_name["job"]).legend)["w"]
    for plot in (
        claim_plot(feature_finding(feature, result, audit).claim, audit.axes),
        pair_plot(result.pairs[0], result.output, audit.axes),
        plots.groups(feature.subgroups, ""),
        plots.by(segment_columns(audit)[0]),
    ):
        series = plot.lines["series"]
        assert series.details[np.ptp(series.curves, axis=1).argmax()]["colour"] == expected
        assert len({line["colour"] for line in series.details}) == len(series.details)


def test_classes_of_whole_numbers_name_the_numbers_that_they_hold():
    values = np.repeat([0.0, 1, 2, 3, 4, 5, 9], [25, 20, 10, 10, 20, 10, 5])
    found = colouring(as_column("calls", values))
    held = {label: set(values[found.codes == code]) for code, (label, _) in enumerate(found.legend)}
    assert held == {"0": {0}, "1": {1}, "2 to 3": {2, 3}, "4": {4}, "> 4": {5, 9}}


def test_no_class_of_a_heat_map_runs_from_a_number_to_itself():
    scale = colour_scale(np.array([1.9999, 4.5, 7.0001]), around_zero=False)
    assert [label for label, _ in scale.legend] == [f"{low} to {low + 1}" for low in range(2, 7)]
    assert scale.colour_of(1.9999) == scale.colour_of(2.5)


def test_a_far_value_crowds_a_curve_that_levels_off_but_not_a_straight_one():
    X = uniform(200, "a").assign(a=np.append(np.linspace(0, 10, 199), 5000))
    for model, is_spread_out in [(lambda t: t.a.clip(0, 10), True), (lambda t: t.a, False)]:
        curves = icereport.ice(model, X, grid_range=(0, 1))["a"]
        layout = lay_out_for(curves.axis, curves.ice)
        assert (layout.x[-2] > 0.8) == is_spread_out == ("quantile" in layout.title)


def test_levels_wrap_before_they_turn_or_are_cut():
    levels = ["self employed", "retired or unemployed", "civil_servant_grade"]
    layout = AxisLayout([], [1 / 6, 1 / 2, 5 / 6], levels, nominal=True)
    ticks = fit_ticks(layout, width=270)
    assert ticks.angle == 0
    assert ticks.labels == ["self employed", "retired or\nunemployed", "civil_\nservant_grade"]


def test_only_a_class_whose_own_probability_is_clipped_counts_as_clipped():
    class Model:
        classes_ = np.array(["never", "some", "rest"])

        def predict_proba(self, t):
            some = 0.5 + t.a * t.b / 4
            return np.column_stack([0 * some, some, 1 - some])

    report = icereport.explain(Model(), uniform(40, "ab"), grid=4, pairs=0)
    assert [report.select(label)["a"].clipped_share for label in Model.classes_] == [1, 0, 0]


def test_on_paper_each_of_51_levels_is_named():
    states = [f"S{number:02}" for number in range(51)]
    X = uniform(510, "a").assign(state=states * 10)
    report = icereport.explain(lambda t: t.a + t.state.str[1].astype(int), X, grid=51, pairs=0)
    page = report.to_bytes(".html", static=True).decode()
    assert all(f">{state}</text>" in page for state in states)
