"""The charts of the first screen and of "Against what happened", read back from what is drawn."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import icereport
from icereport.report.charts.claims import claim_plot
from icereport.report.charts.drawing import pictures, svg_of
from icereport.report.charts.feature import observed_plot
from icereport.report.words.features import feature_finding

from chart_reading import Picture, line_colour
from simulations import noise, odd_model, odd_table, uniform


def finding_on(report, name):
    return feature_finding(report[name], report.audit.outputs[0], report.audit)


def drawn(claim):
    return Picture(svg_of(claim_plot(claim, {}), 230, 132), is_log=claim.unit == "ratio")


def texts_in(picture, layer, colour=None):
    return [one.text for one in picture.marks(layer) if colour in (None, line_colour(one))]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.integers(0, 11, 400), "kind": rng.choice(["u", "v"], 400)})


def slope(t):
    return np.where(t.kind == "u", 0.3, -0.1)


class Classifier:
    classes_ = np.array(["no", "yes"])

    def predict_proba(self, t):
        chance = 1 / (1 + np.exp(1 - slope(t) * t.x))
        return np.column_stack([1 - chance, chance])


@pytest.mark.parametrize(
    ("model", "scale", "curve", "written"),
    [
        (lambda t: 5 + slope(t) * t.x, "auto", lambda line: 5 + line, ["+3", "−1"]),
        (lambda t: 7 * np.exp(slope(t) * t.x), "log", np.exp, ["× 20", "× 0.37"]),
        (Classifier(), "auto", lambda line: 1 / (1 + np.exp(1 - line)), ["88%", "12%"]),
    ],
)
def test_each_line_is_its_groups_curve(table, model, scale, curve, written):
    finding = finding_on(icereport.explain(model, table, scale=scale, pairs=0), "x")
    picture = drawn(finding.claim)
    colours = {label.text: line_colour(label) for label in picture.marks("labels")}
    assert set(colours) == {"kind = u", "kind = v"}
    strokes = [path.get("stroke") for path in picture.marks("series")]
    lines = dict(zip(strokes, picture.lines("series"), strict=True))
    for label, rate, text in zip(["kind = u", "kind = v"], [0.3, -0.1], written, strict=True):
        across, y = lines[colours[label]].T
        x = picture.values_across(across)
        assert [x.min(), x.max()] == pytest.approx([0, 10], abs=0.02)
        assert y == pytest.approx(curve(rate * x), rel=0.02, abs=0.004)  # half a pixel
        assert texts_in(picture, "texts", colours[label])[-1] == text


SHAPES = {
    "U": lambda x, at: (x - at) ** 2 / 100,
    "hump": lambda x, at: np.exp(-(((x - at) / 4) ** 2)),
    "step": lambda x, at: 1.0 * (x > at),
    "wave": lambda x, at: np.sin((x - at) / 2.5),
    "spike on a slope": lambda x, at: x / 60 - 1.0 * (x == at),
}


@pytest.mark.parametrize("seed", range(25))
def test_a_sentence_names_the_largest_move_that_its_chart_draws(seed):
    """Each pair of shapes, for two groups. The numbers are read off the drawn lines."""
    rng = np.random.default_rng(seed)
    shapes = [list(SHAPES.values())[index] for index in divmod(seed, len(SHAPES))]
    places, sizes = rng.choice(np.arange(6, 24), 2, replace=False), rng.choice([-40, 25, 90], 2)
    X = pd.DataFrame({"x": np.arange(240) // 2 % 30, "kind": ["u", "v"] * 120})

    def model(t):
        u, v = (size * f(t.x, x) for f, x, size in zip(shapes, places, sizes, strict=True))
        return np.where(t.kind == "u", u, v)

    finding = finding_on(icereport.explain(model, X, grid=30, pairs=0, jobs=1), "x")
    picture = drawn(finding.claim)
    strokes = [path.get("stroke") for path in picture.marks("series")]
    colours = {label.text: line_colour(label) for label in picture.marks("labels")}
    said = str(finding.statement)
    for label, colour in colours.items():
        across, y = picture.lines("series")[strokes.index(colour)].T
        x = picture.values_across(across)
        moves = list(moves_in(said, label))
        for start, end, step in moves:
            plotted = np.ptp(y) if start is None else y[at(x, end)] - y[at(x, start)]
            assert step == pytest.approx(plotted, rel=0.07, abs=0.5), said
        assert max(abs(step) for _, _, step in moves) >= 0.8 * np.ptp(y), said
    assert len(colours) == 2


def at(x, value):
    return np.abs(x - value).argmin()


def moves_in(said, group):
    """Each move that a sentence gives a group, as its start, its end and its size."""
    if shared := re.search(r"average, as x goes from (\d+) to (\d+)", said):
        before = said.partition(f" where {group}")[0]
        sign = 1 if re.findall("rises|falls", before)[-1] == "rises" else -1
        yield int(shared[1]), int(shared[2]), sign * float(before.split()[-1])
        return
    clause = said.partition(f"where {group}, ")[2].partition(";")[0]
    if extent := re.search(r"range of (\d+(?:\.\d+)?)", clause):
        yield None, None, float(extent[1])
    end = None
    for verb, size, start, stop in re.findall(
        r"(rises|falls) by (\S+) .*?from (\w+) to (\d+)", clause
    ):
        start, end = end if start == "there" else int(start), int(stop)
        yield start, end, float(size) * (1 if verb == "rises" else -1)


def test_a_group_hardly_changes_only_if_it_moves_nowhere(table):
    def said(bump):
        def model(t):
            return np.where(t.kind == "u", t.x, bump * (t.x == 5))

        return str(finding_on(icereport.explain(model, table, pairs=0), "x"))

    assert "hardly changes where kind = v" in said(0.1)
    assert "where kind = v, the prediction rises by 4 as x goes from 4 to 5, then falls" in said(4)


def test_a_u_in_probabilities_is_told_as_a_fall_and_a_rise(table):
    class Bowl(Classifier):
        def predict_proba(self, t):
            chance = np.where(t.kind == "u", 0.17 + 0.024 * (t.x - 5) ** 2, 0.05 + 0.05 * t.x)
            return np.column_stack([1 - chance, chance])

    finding = finding_on(icereport.explain(Bowl(), table, pairs=0), "x")
    assert "falls from 77% to 17% as x goes from 0 to 5, then rises to 77% at 10" in str(finding)
    assert texts_in(drawn(finding.claim), "texts") == ["5.0%", "55%", "77%", "17%", "77%"]


def test_a_missing_value_is_drawn_apart_at_its_height():
    X = uniform(300, "ab")
    X.loc[::4, "a"] = np.nan
    report = icereport.explain(lambda t: t.a.fillna(6) + t.b, X, grid=8, pairs=0)
    picture = drawn(finding_on(report, "a").claim)
    [(across, height)] = picture.dots("points")
    assert across == pytest.approx(dict(picture.ticks("middle"))["missing"][0], abs=1)
    assert height == pytest.approx(6 + X.b.mean(), abs=0.06)


def test_of_many_levels_only_the_quoted_ones_are_drawn():
    rng = np.random.default_rng(0)
    X = uniform(600, "b").assign(town=[f"t{number:02}" for number in rng.integers(0, 20, 600)])

    def model(t):
        return t.town.map({"t04": -1, "t15": 1}).fillna(0) * np.where(t.b > 0, 3, 1)

    picture = drawn(finding_on(icereport.explain(model, X, pairs=0), "town").claim)
    towns = [label for label, _ in picture.ticks("middle")]
    assert sorted(towns) == ["t04", "t15"]
    sign = "+" if towns[0] == "t04" else "−"
    assert sorted(texts_in(picture, "texts")) == [f"{sign}2", f"{sign}6"]


def test_names_stay_text_and_nothing_needs_a_style():
    report = icereport.explain(odd_model, odd_table(100), grid=6, pairs=0)
    claims = [finding_on(report, name).claim for name in report]
    assert sum(claim is not None for claim in claims) >= 3
    for claim in filter(None, claims):
        [picture] = pictures([(claim_plot(claim, {}), 330, 0)])
        elements = list(ElementTree.fromstring(picture.svg).iter())
        assert any((element.text or "").startswith(claim.feature) for element in elements)
        tags = {element.tag.rpartition("}")[2] for element in elements}
        assert tags <= {"svg", "g", "line", "path", "text", "tspan"}
        assert not any("style" in element.attrib for element in elements)


def test_a_quoted_point_off_the_data_has_a_caution():
    X = uniform(600, "b")
    # Only rows with a high b have a high a, and few do.
    X["a"] = np.where(X.b > 0.7, 8, np.arange(600) % 8)
    report = icereport.explain(lambda t: 10.0 * (t.a == 8) + 0.1 * t.a, X, pairs=0)
    assert "Caution: the data has few rows like these at a = 8." in str(finding_on(report, "a"))


def test_ripples_are_not_called_peaks():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(0, 41, 900), "kind": rng.choice(["u", "v"], 900)})

    def finding(ripple):
        def model(t):
            hill = np.exp(-(((t.x - np.where(t.kind == "u", 10, 30)) / 4) ** 2))
            return hill + ripple * (t.x % 2 == 0)

        return str(finding_on(icereport.explain(model, X, pairs=0), "x"))

    assert "peaks at x = 10" in finding(ripple=0)
    assert "peaks" not in finding(ripple=0.15)


def test_the_observed_plot_has_each_values_means_and_interval(table):
    X = table.assign(x=table.x.where(table.index % 10 > 0))
    y = (X.x.fillna(20) + noise(400, 1)).rename("cost")
    report = icereport.explain(lambda t: 0.5 * t.x.fillna(20), X, y, pairs=0, refits=0)
    plot = observed_plot(report.audit.outputs[0], "x")

    by_value = y.groupby(X.x, dropna=False)
    predicted, observed = plot.lines["series"].curves
    assert predicted == pytest.approx([*np.arange(11) / 2, 10])
    assert observed == pytest.approx(by_value.mean().to_numpy())
    half_widths = [(one["high"] - one["low"]) / 2 for one in plot.data["intervals"]]
    assert half_widths == pytest.approx(2.04 * by_value.sem().to_numpy(), rel=0.05)
    assert plot.layout.x[-1] == plot.layout.ticks[plot.layout.labels.index("missing")]
    assert plot.caption.startswith("mean cost")
    assert "observed, with its 95% interval" in str(report.chart("x", "observed").to_dict())
