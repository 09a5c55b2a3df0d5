"""A miss is told in every form, and its sentence and its chart give the numbers of the rows."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, PoissonRegressor

import icereport
from icereport.report.charts.drawing import svg_of
from icereport.report.charts.missed import miss_plots

from chart_reading import Picture
from forms import five_forms
from simulations import noise, uniform

QUICK = {"rows": 30, "grid": 5, "lineups": 0, "refits": 0, "pairs": 0, "jobs": 1}
X = uniform(4000, "abc")
CELL = (X.a > 0.4) & (X.b > 0.4)


@pytest.fixture(scope="module")
def claims():
    table = X.assign(claims=np.random.default_rng(2).poisson(np.exp(0.3 * X.c + CELL)))
    model = PoissonRegressor(alpha=0).fit(X, table.claims)
    return table.claims, model.predict(X), icereport.explain(model, table, "claims", **QUICK)


def test_every_form_gives_the_regions_own_totals(claims, capsys):
    y, predicted, report = claims
    said = (
        f"a > 0.4 and b > 0.4 ({CELL.sum()} rows), claims came to {y[CELL].sum():,} "
        f"and the model expected {predicted[CELL].sum():,.0f}."
    )
    assert report.findings[-1] == f"Where {said}"
    assert report.missed.select("feature", "partner", "rows").rows() == [("a", "b", CELL.sum())]
    for form, lines in five_forms(report, capsys).items():
        whole = " ".join(lines)
        assert said in whole, form
        assert "The model misses 1 interaction that the data has." in whole, form


def test_a_miss_survives_saving_and_being_made_private(claims, tmp_path):
    y, _, report = claims
    report.save(tmp_path / "audit.json")
    assert icereport.load(tmp_path / "audit.json").missed.equals(report.missed)
    private = icereport.explain(
        PoissonRegressor(alpha=0).fit(X, y), X, y, row_values=False, **QUICK
    )
    assert private.missed.equals(report.missed)


def test_the_chart_plots_each_bands_observed_and_expected_mean(claims):
    y, predicted, report = claims
    [miss] = report.audit.outputs[0].missed.misses
    cuts = [float(label.replace("−", "-")) for label in miss.bands.labels]
    band = np.searchsorted(cuts, X.a)
    for plot, rows in zip(miss_plots(miss, "", False), (X.b > 0.4, X.b <= 0.4), strict=True):
        picture = Picture(svg_of(plot, 400, 300))
        in_bands = [rows & (band == code) for code in range(len(cuts) + 1)]
        observed = [y[one].mean() for one in in_bands]
        expected = [predicted[one].mean() for one in in_bands]
        np.testing.assert_allclose(picture.dots("points")[:, 1], observed, atol=0.03)
        np.testing.assert_allclose(picture.dots("rules")[::2, 1], expected, atol=0.03)


def test_with_no_miss_the_report_says_how_large_one_would_have_been_seen():
    y = X.a + noise(len(X), 3)
    report = icereport.explain(LinearRegression().fit(X, y), X, y, **QUICK)
    size = report.audit.outputs[0].missed.detectable
    assert report.missed.is_empty()
    assert f"by {size:.2g} in a tenth of the rows would have been seen" in report.to_markdown()


def test_rows_too_few_to_search_are_not_called_free_of_misses():
    y = X.a[:50] + noise(50, 3)
    report = icereport.explain(LinearRegression().fit(X[:50], y), X[:50], y, **QUICK)
    assert "The search needs 100 rows" in report.to_markdown()
    assert "No miss was found" not in report.to_markdown()
