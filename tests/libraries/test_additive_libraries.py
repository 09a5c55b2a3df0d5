"""interpret, pyGAM and glum."""

import numpy as np
import polars as pl
import pytest
from glum import GeneralizedLinearRegressor
from interpret.glassbox import (
    ExplainableBoostingClassifier,
    ExplainableBoostingRegressor,
    LogisticRegression,
)
from pygam import ExpectileGAM, LinearGAM, LogisticGAM, PoissonGAM, f, s
from scipy.special import expit, logit
from sklearn.metrics import mean_poisson_deviance

import icereport
from icereport.curves.bound import bind_model
from icereport.review.proofs import Prover

SMALL_EBM = {"interactions": 0, "outer_bags": 1, "max_rounds": 50, "n_jobs": 1}


def counts(margin):
    return np.random.default_rng(1).poisson(np.exp(margin))


def classes(margin):
    return (np.random.default_rng(1).random(len(margin)) < expit(margin)).astype(int)


def test_interpret_poisson(data, assert_additive):
    X, margin = data
    model = ExplainableBoostingRegressor(objective="poisson_deviance", **SMALL_EBM)
    model.fit(X, counts(margin))
    assert_additive(model, X, lambda rows: np.log(model.predict(rows)), "log")


def test_interpret_classifier_with_codes_for_levels(data, assert_additive):
    X, margin = data
    X = X.assign(zone=X.zone.cat.codes.astype(int), owner=X.a > X.b)
    types = ["continuous", "continuous", "nominal", "nominal"]
    model = ExplainableBoostingClassifier(feature_types=types, **SMALL_EBM).fit(X, classes(margin))
    report = assert_additive(
        model, X, lambda rows: logit(model.predict_proba(rows)[:, 1]), "logodds"
    )
    assert report.audit.notes == ()


def test_interprets_linear_model(data, assert_additive):
    X = data[0][["a", "b"]]
    model = LogisticRegression().fit(X, classes(data[1]))
    assert_additive(model, X, lambda rows: logit(model.predict_proba(rows)[:, 1]), "logodds")


def test_interpret_fitted_on_an_array(data, assert_additive):
    X = data[0][["a", "b"]]
    model = ExplainableBoostingRegressor(**SMALL_EBM).fit(X.to_numpy(), data[1])
    assert_additive(model, X, lambda rows: model.predict(rows.to_numpy()), "response")


@pytest.mark.parametrize(
    ("kind", "draw", "link", "scale"),
    [
        (LinearGAM, np.asarray, np.asarray, "response"),
        (PoissonGAM, counts, np.log, "log"),
        (LogisticGAM, classes, logit, "logodds"),
    ],
)
def test_pygam(kind, draw, link, scale, data, assert_additive):
    X, margin = data
    X = X.assign(zone=X.zone.cat.codes.astype(int))
    model = kind(s(0, n_splines=6) + s(1, n_splines=6) + f(2)).fit(X, draw(margin))
    assert_additive(model, X, lambda rows: link(model.predict_mu(rows)), scale)


@pytest.mark.parametrize("formula", [None, "np.abs(a) + b + C(zone)", "a + b + zone"])
@pytest.mark.parametrize(
    ("family", "draw", "link", "scale"),
    [("poisson", counts, np.log, "log"), ("binomial", classes, logit, "logodds")],
)
def test_glum_with_a_category(family, draw, link, scale, formula, data, assert_additive):
    X, margin = data
    model = GeneralizedLinearRegressor(family=family, alpha=0.01, formula=formula)
    model.fit(X, draw(margin))
    assert_additive(model, X, lambda rows: link(model.predict(rows)), scale)


def test_glum_with_an_exposure_gets_its_own_fit_and_a_quiz(data):
    X, margin = data
    years = np.random.default_rng(2).uniform(0.2, 3, len(X))
    X = X.assign(claims=counts(margin + np.log(years)), years=years)
    model = GeneralizedLinearRegressor(family="poisson", alpha=0.01, formula="claims ~ a + zone")
    model.fit(X, offset=np.log(years))
    settings = {"rows": 25, "grid": 5, "lineups": 1, "lineup_panels": 4, "jobs": 1}
    audit = icereport.explain(model, X, "claims", exposure="years", **settings).audit
    expected = mean_poisson_deviance(X.claims / years, model.predict(X), sample_weight=years)
    assert audit.outputs[0].fit["Poisson deviance"] == pytest.approx(expected)
    assert audit.lineup_failures == {}


@pytest.mark.parametrize("formula", [None, "a + b + zone"])
def test_glum_is_proved(data, formula):
    X, margin = data
    model = GeneralizedLinearRegressor(family="poisson", formula=formula, drop_first=True)
    model.fit(X, counts(margin))
    bound = bind_model(model, X, None, icereport.Settings())
    prover = Prover(bound)
    rises = model.coef_[list(model.feature_names_).index("a")] > 0
    assert prover.is_proved("additive", ["zone"], *bound.outputs)
    assert prover.is_proved("increasing", ["a"], *bound.outputs) == rises
    assert prover.is_proved("decreasing", ["a"], *bound.outputs) != rises


FIT_ONLY = {"rows": 25, "grid": 5, "lineups": 0, "refits": 0, "jobs": 1}


def test_glum_with_a_formula_of_the_logarithm(data):
    X, margin = data
    price = np.exp(3 + margin + np.random.default_rng(1).normal(0, 0.2, len(X)))
    model = GeneralizedLinearRegressor(alpha=0, formula="np.log(price) ~ a + b")
    model.fit(X.assign(price=price), context={"np": np})
    report = icereport.explain(model, X, price, **FIT_ONLY)
    rmse = np.sqrt(np.mean((model.predict(X) - np.log(price)) ** 2))
    assert report.audit.outputs[0].fit["RMSE"] == pytest.approx(rmse)
    assert not report.alarms


def test_glum_on_polars_is_matched_by_name(data):
    X, margin = data
    table = pl.DataFrame({"a": X.a.to_numpy(), "b": X.b.to_numpy()})
    model = GeneralizedLinearRegressor(alpha=1e-6).fit(table, margin)
    curves = icereport.ice(model, table.select("b", "a"), rows=10, grid=3)["a"]
    expected = model.predict(table[curves.rows].with_columns(a=curves.grid[1]))
    np.testing.assert_allclose(curves.ice[:, 1], expected)


def test_an_expectile_gam_is_scored_by_its_own_loss(data):
    X = data[0][["a", "b"]]
    model = ExpectileGAM(s(0, n_splines=5) + s(1, n_splines=5), expectile=0.9).fit(X, data[1])
    errors = data[1] - model.predict(X)
    fit = icereport.explain(model, X, data[1], **FIT_ONLY).audit.outputs[0].fit
    assert fit["expectile loss"] == pytest.approx(np.mean(abs(0.9 - (errors < 0)) * errors**2))
    assert "R²" not in fit
