"""What the charts draw, read back from their SVG and set against closed forms."""

import numpy as np
import pytest
import vl_convert
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import icereport
from icereport.report.charts.colours import palette

from chart_reading import Picture, line_colour, number_in
from simulations import empty_quadrant, uniform


def drawn(chart):
    return Picture(vl_convert.vegalite_to_svg(chart.to_dict(validate=False)))


def assert_close(heights, expected, whole):
    """To within a hundredth of the axis, which is about two pixels."""
    np.testing.assert_allclose(heights, expected, atol=np.ptp(whole) / 100)


@pytest.fixture(scope="module")
def X():
    table = empty_quadrant(150).set_axis(["a", "b"], axis=1)
    return table.assign(c=uniform(150, "c", seed=1).c, kind=np.resize(["u", "v", "v"], 150))


def model(t):
    return t.a * (3 + t.b) + 9 * t.c + t.c * (t.kind == "u")


@pytest.fixture(scope="module")
def report(X):
    return icereport.explain(model, X, grid=8, segments=["kind"], pairs=[("a", "b"), ("c", "kind")])


@pytest.fixture(scope="module")
def ice(report):
    return drawn(report.chart("a", "ice"))


def test_lines_are_dashed_where_they_leave_the_data_and_only_there(ice, report):
    feature = report["a"]
    across = ice.lines("average")[0][:, 0]
    assert 0.05 < feature.extrapolated.mean() < 0.45
    for layer, marked in [("dashed", feature.extrapolated), ("solid", ~feature.extrapolated)]:
        points = np.vstack(ice.lines(layer))
        for point, x in enumerate(across):
            heights = points[np.abs(points[:, 0] - x) < 0.01, 1]
            assert_close(
                np.sort(heights), np.sort(feature.ice[marked[:, point], point]), feature.ice
            )
    assert all(path.get("stroke-dasharray") for path in ice.marks("dashed"))
    assert not any(path.get("stroke-dasharray") for path in ice.marks("solid"))


def test_each_row_has_a_dot_at_its_own_value_and_prediction(ice, report, X):
    dots = ice.dots("dots")
    own = X.a.clip(*report["a"].grid[[0, -1]])
    assert len(dots) == len(X)
    assert_close(ice.values_across(dots[:, 0]), own, own)
    assert_close(dots[:, 1], model(X.assign(a=own)), report["a"].ice)


def test_centred_curves_are_zero_where_they_are_centred(report, X):
    picture = drawn(report.chart("a", "cice", at=0.25))
    expected = (report["a"].grid - 0.25) * (3 + X.b.mean())
    assert_close(picture.heights("average"), expected, expected)


def test_slopes_are_the_derivative_and_say_how_they_were_smoothed(report, X):
    picture = drawn(report.chart("a", "dice"))
    assert_close(picture.heights("average"), 3 + X.b.mean(), [0, 4])
    assert_close(picture.dots("dots")[:, 1], 3 + X.b, [0, 4])
    assert any("without smoothing" in text for text in picture.texts)


def test_a_heat_maps_colours_are_those_of_its_legend_and_empty_cells_are_hatched(report):
    [pair] = [pair for pair in report.audit.outputs[0].pairs if set(pair.names) == {"a", "b"}]
    picture = drawn(report.pair_chart("a", "b", interaction_only=True))
    ranges = [list(map(number_in, text.split(" to "))) for text in picture.texts if " to " in text]
    swatches = [mark.get("fill") for group in picture.groups("legend-symbol") for mark in group]
    range_of_colour = dict(zip(swatches, ranges, strict=True))
    fills = [cell.get("fill") for cell in picture.marks("cells")]
    assert len(set(fills)) >= 4
    for fill, value in zip(fills, pair.interaction.ravel(), strict=True):
        low, high = range_of_colour[fill]
        assert low - 0.01 <= value <= high + 0.01
    ends = [min(map(min, ranges)), max(map(max, ranges))]
    assert_close(ends, [pair.interaction.min(), pair.interaction.max()], ends)
    assert len(picture.marks("hatching")) == 3 * (pair.counts == 0).sum() > 0


def test_a_pair_with_levels_is_a_labelled_line_for_each_level(report):
    picture = drawn(report.pair_chart("c", "kind"))
    slopes = {}
    for layer in ("series", "seriesDashed"):
        for path, line in zip(picture.marks(layer), picture.lines(layer), strict=True):
            if np.ptp(line[:, 0]) > 100:
                slopes[path.get("stroke")] = np.polyfit(
                    picture.values_across(line[:, 0]), line[:, 1], 1
                )[0]
    by_label = {label.text: slopes[line_colour(label)] for label in picture.marks("labels")}
    assert by_label == pytest.approx({"kind = u": 10, "kind = v": 9}, abs=0.1)


def test_a_segment_groups_and_colours_the_curves(report, X):
    picture = drawn(report.chart("c", "segments"))
    rises = [line[-1, 1] for line in picture.lines("series")]
    assert_close(rises, np.ptp(report["c"].grid) * np.array([9, 10]), [0, 20])  # commonest first
    assert {"u (50 rows)", "v (100 rows)"} <= set(picture.texts)
    with pytest.raises(icereport.SettingsError, match="`segments`"):
        icereport.explain(model, X, grid=3, rows=10).chart("c", "segments")


def test_the_ranking_chart_draws_scores_and_the_scatter_draws_importance(report):
    picture = drawn(report.ranking_chart())
    widths = [float(bar.get("d").split("h")[1].split("v")[0]) for bar in picture.marks("boxes")]
    scores = report.ranking["score"].to_numpy()
    assert_close(picture.values_across(widths), scores, [0, 2 * scores.max()])

    picture = drawn(report.scatter_chart())
    across = picture.dots("points")[::-1, 0]
    label, (x, _) = picture.ticks("middle")[-1]
    importance = report.ranking["importance"].to_numpy()
    assert_close(number_in(label) * (across / x) ** 2, importance, [0, 2 * importance.max()])


def test_log_odds_have_the_cut_off_and_an_axis_in_plain_numbers():
    X = uniform(60, "ab")
    fitted = LogisticRegression().fit(X, X.a + X.b > 0)
    report = icereport.explain(fitted, X, grid=5, threshold=0.3)
    for kind, plain in [("cice", np.exp), ("ice", expit)]:
        picture = drawn(report.chart("a", kind))
        left, right = (
            [number_in(tick[0]) for tick in picture.ticks(side)] for side in ("end", "start")
        )
        np.testing.assert_allclose(right, plain(left), rtol=0.06)
    assert_close(picture.dots("cutOff")[:, 1], [logit(0.3)], report["a"].ice)
    assert "cut-off 30%" in picture.texts

    picture = drawn(report.profile_chart(3, features=["a"]))
    assert_close(picture.dots("dots")[:, 1], fitted.decision_function(X[3:4]), [0, 4])
    assert_close(picture.dots("cutOff")[:, 1], [logit(0.3)], [0, 4])


def test_curves_with_gaps_are_drawn_where_they_are_finite():
    X = uniform(40, "ab") / 2 + [1.3, 0.5]
    X = X[X.a > X.b + 0.05]
    with np.errstate(invalid="ignore"):
        report = icereport.explain(lambda t: np.log(t.a - t.b), X, grid=6)
    feature = report.audit.outputs[0].with_curves["a"]
    assert np.isnan(feature.ice[:, 0]).any()
    for kind, expected in [("ice", feature.ice), ("cice", feature.centered())]:
        picture = drawn(report.chart("a", kind))
        points = np.vstack(picture.lines("solid") + picture.lines("dashed"))
        at_first = np.abs(points[:, 0] - points[:, 0].min()) < 0.01
        finite = expected[np.isfinite(expected[:, 0]), 0]
        assert_close(
            np.unique(points[at_first, 1]), np.unique(finite), expected[np.isfinite(expected)]
        )


def test_a_wild_row_does_not_set_the_axis():
    X = uniform(150, "abc")
    X.loc[7, "c"] = 999_999
    report = icereport.explain(lambda t: 4 * t.a * t.b + t.c, X, grid=5)
    assert report.audit.wild_rows == (7,)
    assert (
        max(abs(number_in(label)) for label, _ in drawn(report.chart("a", "ice")).ticks("end")) <= 5
    )


def test_a_line_that_another_covers_has_a_wider_one_beneath_it():
    models = {"plain": lambda t: t.a, "same": lambda t: t.a + 0, "higher": lambda t: t.a + 1}
    picture = drawn(icereport.compare(models, uniform(40, "ab"), grid=5).chart("a"))
    assert len(picture.marks("series")) == 3
    assert [path.get("stroke") for path in picture.marks("covered")] == [palette()["level-0"]]
