"""The measures of fit equal scikit-learn's, over all the rows at hand."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import icereport

from simulations import noise, uniform

QUICK = {"rows": 30, "grid": 5, "lineups": 0, "jobs": 1}
X = uniform(3000, "ab")
WEIGHTS = np.random.default_rng(1).uniform(0.2, 2, 3000)


def fit_of(model, y, **settings):
    return icereport.explain(model, X, y, **QUICK | settings).audit.outputs[0].fit


def test_a_number_with_weights():
    y = X.a + noise(3000, 0.5)
    model = LinearRegression().fit(X, y)
    fit = fit_of(model, y, weights=WEIGHTS)
    scored = {"y_true": y, "y_pred": model.predict(X), "sample_weight": WEIGHTS}
    assert fit["R²"] == pytest.approx(metrics.r2_score(**scored))
    assert fit["RMSE"] == pytest.approx(metrics.root_mean_squared_error(**scored))


def test_a_classifier_whatever_the_seed():
    y = X.a + noise(3000, 0.8) > 0
    model = LogisticRegression().fit(X, y)
    fit = fit_of(model, y)
    chances = model.predict_proba(X)[:, 1]
    assert fit["AUC"] == pytest.approx(metrics.roc_auc_score(y, chances))
    assert fit["log loss"] == pytest.approx(metrics.log_loss(y, chances))
    assert fit_of(model, y, seed=1) == fit


def test_counts_over_an_exposure():
    counts = np.random.default_rng(2).poisson(WEIGHTS * np.exp(X.a))
    model = PoissonRegressor(alpha=0).fit(X, counts / WEIGHTS, sample_weight=WEIGHTS)
    fit = fit_of(model, counts, exposure=WEIGHTS)
    expected = metrics.mean_poisson_deviance(counts, model.predict(X) * WEIGHTS) / WEIGHTS.mean()
    assert fit["Poisson deviance"] == pytest.approx(expected)
    explained = model.score(X, counts / WEIGHTS, sample_weight=WEIGHTS)
    assert fit["deviance explained"] == pytest.approx(explained)


def test_a_forgotten_exposure_gives_advice_and_no_fit():
    years = 10 * WEIGHTS
    counts = np.random.default_rng(3).poisson(years * np.exp(X.a))
    model = PoissonRegressor(alpha=0).fit(X, counts / years, sample_weight=years)
    audit = icereport.explain(model, X, counts, **QUICK).audit
    assert not audit.outputs[0].fit
    assert "`exposure`" in audit.fit_basis.unmeasured_reason


@pytest.mark.parametrize("held_out", [True, False])
def test_the_audit_says_which_rows_were_scored(held_out):
    y = (X.a + noise(3000, 0.5)).mask(X.index < 100)
    basis = icereport.explain(lambda t: t.a, X, y, held_out=held_out, **QUICK).audit.fit_basis
    assert (basis.rows, basis.held_out) == (2900, held_out)
