"""The charts of the first screen and of "Against what happened", read back from what is drawn."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import icereport
from icereport.report.charts.feature import observed_plot
from icereport.report.overview.claim_chart import claim_svg
from icereport.report.words.dependence import feature_finding

from simulations import noise, odd_model, odd_table, uniform


def finding_on(report, name):
    return feature_finding(report[name], report.audit.outputs[0], report.audit)


class Picture:
    """A claim's SVG, as a reader would measure it against its axes."""

    def __init__(self, claim):
        self.root = ElementTree.fromstring(claim_svg(claim))
        self.is_log = claim.unit == "ratio"
        self.lines = {
            " ".join(self.texts("label", line)).replace("\xa0", " "): line
            for line in self.find("claim-line")
        }

    def find(self, hook, within=None):
        return (self.root if within is None else within).findall(f".//*[@data-test='{hook}']")

    def texts(self, hook, within=None):
        return [element.text for element in self.find(hook, within)]

    def points(self, label):
        paths = self.find("solid", self.lines[label]) + self.find("dashed", self.lines[label])
        numbers = re.findall(r"[\d.]+", " ".join(path.get("d") for path in paths))
        x, y = np.array(numbers, dtype=float).reshape(-1, 2).T
        return self._read("x-tick", "x", x), self.heights(y)

    def heights(self, pixels):
        # A tick's text stands 4 pixels below its line.
        return self._read("y-tick", "y", np.add(pixels, 4), self.is_log)

    def _read(self, hook, attribute, pixels, is_log=False):
        ticks = [tick for tick in self.find(hook) if tick.text != "missing"]
        values = [float(tick.text.strip("×% ").replace("−", "-")) for tick in ticks]
        places = [float(tick.get(attribute)) for tick in ticks]
        read = np.polyval(np.polyfit(places, np.log(values) if is_log else values, 1), pixels)
        return np.exp(read) if is_log else read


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
        (Classifier(), "auto", lambda line: 100 / (1 + np.exp(1 - line)), ["88%", "12%"]),
    ],
)
def test_each_line_is_its_groups_curve(table, model, scale, curve, written):
    finding = finding_on(icereport.explain(model, table, scale=scale, pairs=0), "x")
    picture = Picture(finding.claim)
    assert set(picture.lines) == {"kind = u", "kind = v"}
    for label, rate, text in zip(["kind = u", "kind = v"], [0.3, -0.1], written, strict=True):
        x, y = picture.points(label)
        assert [x.min(), x.max()] == pytest.approx([0, 10], abs=0.02)
        assert y == pytest.approx(curve(rate * x), rel=0.01)
        assert picture.texts("value", picture.lines[label])[-1] == text


def test_a_missing_value_is_drawn_apart_at_its_height():
    X = uniform(300, "ab")
    X.loc[::4, "a"] = np.nan
    report = icereport.explain(lambda t: t.a.fillna(6) + t.b, X, grid=8, pairs=0)
    picture = Picture(finding_on(report, "a").claim)
    [dot] = picture.root.findall(".//{*}circle")
    [tick] = [tick for tick in picture.find("x-tick") if tick.text == "missing"]
    assert dot.get("cx") == tick.get("x")
    assert picture.heights(float(dot.get("cy"))) == pytest.approx(6 + X.b.mean(), abs=0.02)


def test_of_many_levels_only_the_quoted_ones_are_drawn():
    rng = np.random.default_rng(0)
    X = uniform(600, "b").assign(town=[f"t{number:02}" for number in rng.integers(0, 20, 600)])

    def model(t):
        return t.town.map({"t04": -1, "t15": 1}).fillna(0) * np.where(t.b > 0, 3, 1)

    picture = Picture(finding_on(icereport.explain(model, X, pairs=0), "town").claim)
    assert sorted(picture.texts("x-tick")) == ["t04", "t15"]
    sign = "+" if picture.texts("x-tick")[0] == "t04" else "−"
    assert sorted(picture.texts("value")) == [f"{sign}2", f"{sign}6"]


def test_names_stay_text_and_nothing_needs_a_style():
    report = icereport.explain(odd_model, odd_table(100), grid=6, pairs=0)
    claims = [finding_on(report, name).claim for name in report]
    assert sum(claim is not None for claim in claims) >= 3
    for claim in filter(None, claims):
        elements = list(Picture(claim).root.iter())
        assert any((element.text or "").startswith(claim.feature) for element in elements)
        tags = {element.tag.rpartition("}")[2] for element in elements}
        assert tags <= {"svg", "g", "rect", "path", "circle", "text"}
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
