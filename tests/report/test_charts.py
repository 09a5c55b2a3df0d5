import json

import altair as alt
import jsonschema
import numpy as np
import pytest
import vl_convert
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeRegressor

import icereport
from icereport.report.charts.axes import fit_ticks, lay_out
from icereport.report.charts.definitions import page_specs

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
    assert page_data(html)["drawn"] == 200
    assert "https://" not in json.dumps(page_data(html)["outputs"])
