"""The charts of the first screen and of "Against what happened", read back from what is drawn."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import icereport
from icereport.report.charts.claims import claim_plot
from icereport.report.charts.drawing import pictures, svg_of
from icereport.report.charts.feature import observed_plot
from icereport.report.words.features import feature_finding

from chart_reading import Picture
from simulations import noise, odd_model, odd_table, uniform


def finding_on(report, name):
    return feature_finding(report[name], report.audit.outputs[0], report.audit)


def drawn(claim):
    return Picture(svg_of(claim_plot(claim), 230, 132), is_log=claim.unit == "ratio")


def texts_in(picture, layer, colour=None):
    return [one.text for one in picture.marks(layer) if colour in (None, one.get("fill"))]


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
    colours = {label.text: label.get("fill") for label in picture.marks("labels")}
    assert set(colours) == {"kind = u", "kind = v"}
    strokes = [path.get("stroke") for path in picture.marks("series")]
    lines = dict(zip(strokes, picture.lines("series"), strict=True))
    for label, rate, text in zip(["kind = u", "kind = v"], [0.3, -0.1], written, strict=True):
        across, y = lines[colours[label]].T
        x = picture.values_across(across)
        assert [x.min(), x.max()] == pytest.approx([0, 10], abs=0.02)
        assert y == pytest.approx(curve(rate * x), rel=0.02)
        assert texts_in(picture, "texts", colours[label])[-1] == text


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
        [picture] = pictures([(claim_plot(claim), 330, 0)])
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
