"""scikit-survival and lifelines."""

import runpy
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from lifelines import (
    AalenAdditiveFitter,
    CoxPHFitter,
    KaplanMeierFitter,
    LogNormalAFTFitter,
    WeibullAFTFitter,
)
from sklearn.pipeline import make_pipeline
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis, IPCRidge
from sksurv.metrics import as_concordance_index_ipcw_scorer, concordance_index_censored
from sksurv.preprocessing import OneHotEncoder
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv

import icereport
from icereport.models.files import load_model

QUICK = {"rows": 25, "grid": 5, "jobs": 1}


@pytest.fixture(scope="module")
def outcome(data):
    rng = np.random.default_rng(1)
    days = np.ceil(100 * rng.exponential(np.exp(-data[1])))
    return pd.DataFrame({"died": rng.random(len(days)) < 0.7, "days": days})


@pytest.fixture(scope="module")
def y(outcome):
    return Surv.from_dataframe("died", "days", outcome)


def cloglog(survival):
    return np.log(-np.log(np.asarray(survival, dtype=float)))


def survival_at(model, rows, time):
    return np.array([curve(time) for curve in model.predict_survival_function(rows)])


@pytest.mark.parametrize(
    "last",
    [
        CoxPHSurvivalAnalysis(),
        CoxnetSurvivalAnalysis(alphas=[0.001], fit_baseline_model=True),
        GradientBoostingSurvivalAnalysis(n_estimators=30, max_depth=1),
    ],
)
def test_scikit_survivals_proportional_hazards(last, data, y, assert_additive):
    X = data[0]
    model = make_pipeline(OneHotEncoder(), last).fit(X, y)
    assert_additive(model, X, model.predict, "log")
    assert_additive(
        model, X, lambda rows: cloglog(survival_at(model, rows, 90)), "cloglog", times=[30, 90]
    )


def test_a_model_inside_a_scorer(data, y, assert_additive):
    X = data[0][["a", "b"]]
    model = as_concordance_index_ipcw_scorer(CoxPHSurvivalAnalysis()).fit(X, y)
    assert_additive(
        model, X, lambda rows: cloglog(survival_at(model, rows, 90)), "cloglog", times=90
    )


def test_a_log_risk_that_is_always_positive_is_not_taken_for_a_risk(data, y, assert_additive):
    X = data[0][["a"]].assign(a=data[0].a + 5, b=data[0].b)
    model = CoxPHSurvivalAnalysis().fit(X, y)
    assert model.predict(X).min() > 0
    assert_additive(model, X, model.predict, "log")


@pytest.mark.parametrize(
    ("model", "as_risk", "scale"),
    [(IPCRidge(), lambda days: -np.log(days), "log"), (FastSurvivalSVM(), np.asarray, "response")],
)
def test_a_predicted_time_and_a_rank(model, as_risk, scale, data, y, assert_additive):
    X = data[0][["a", "b"]]
    model.fit(X, y)
    assert_additive(model, X, lambda rows: as_risk(model.predict(rows)), scale)
    with pytest.raises(icereport.SettingsError, match="gives no survival curves"):
        icereport.ice(model, X, times=30)


def test_a_forest_gives_the_log_of_its_risk_or_its_survival(data, y):
    X = data[0][["a", "b"]]
    model = RandomSurvivalForest(8, min_samples_leaf=20, random_state=0).fit(X, y)
    for settings, predict in [
        ({}, lambda rows: np.log(model.predict(rows))),
        ({"times": 60}, lambda rows: cloglog(survival_at(model, rows, 60))),
        ({"times": 60, "scale": "response"}, lambda rows: survival_at(model, rows, 60)),
    ]:
        curves = icereport.ice(model, X, **QUICK, **settings)["a"]
        rows = X.iloc[curves.rows].assign(a=curves.grid[1])
        np.testing.assert_allclose(curves.ice[:, 1], predict(rows))


@pytest.mark.parametrize("target", ["structured", ["died", "days"], ["days", "died"]])
@pytest.mark.parametrize("settings", [{}, {"times": 60}, {"times": 60, "scale": "response"}])
def test_the_fit_is_the_concordance_and_the_rest_does_not_apply(target, settings, data, outcome, y):
    X = data[0][["a", "b"]]
    model = CoxPHSurvivalAnalysis().fit(X, y)
    target = y if target == "structured" else target
    report = icereport.explain(model, X.join(outcome), target, **QUICK, **settings)
    expected, *_ = concordance_index_censored(outcome.died, outcome.days, model.predict(X))
    assert report.audit.outputs[0].fit == {"concordance": pytest.approx(expected)}
    assert "does not apply to a survival model" in report.audit.lineup_failures["a"]
    assert "does not apply to a survival model" in report.to_html()


@pytest.mark.parametrize("library", ["scikit-survival", "lifelines"])
def test_a_saved_survival_model_is_not_refitted(library, data, outcome, y, tmp_path):
    X = data[0][["a", "b"]]
    if library == "lifelines":
        model = CoxPHFitter(penalizer=0.3).fit(X.join(outcome), "days", "died", formula="a * b")
    else:
        model = GradientBoostingSurvivalAnalysis(n_estimators=9, dropout_rate=0.1).fit(X, y)
    joblib.dump(model, tmp_path / "model.joblib")
    report = icereport.explain(load_model(str(tmp_path / "model.joblib")), X, y, **QUICK)
    assert report["a"].scores.interacts
    assert report.ranking["verdict"].is_null().all()
    assert "survival model" in report.audit.testing.untested_reason
    assert set(report.audit.lineup_failures) == {"a", "b"}


@pytest.mark.parametrize(("times", "message"), [(1e6, "only up to time"), (0.5, "no event by")])
def test_times_outside_the_fit_are_refused(times, message, data, y):
    X = data[0][["a", "b"]]
    with pytest.raises(icereport.SettingsError, match=message):
        icereport.ice(CoxPHSurvivalAnalysis().fit(X, y), X, times=times)


def test_lifelines_cox(data, outcome, assert_additive):
    X = data[0]
    model = CoxPHFitter().fit(X.join(outcome), "days", "died", formula="a + bs(b, df=3) + zone")
    assert_additive(model, X, model.predict_log_partial_hazard, "log")

    def predict(rows):
        return cloglog(model.predict_survival_function(rows, times=[90.5]))

    assert_additive(model, X, predict, "cloglog", times=[30, 90.5])


@pytest.mark.parametrize(
    "baseline",
    [
        {"baseline_estimation_method": "spline", "n_baseline_knots": 2},
        {"baseline_estimation_method": "piecewise", "breakpoints": [50]},
    ],
)
def test_lifelines_cox_with_a_parametric_baseline(baseline, data, outcome, assert_additive):
    X = data[0][["a", "b"]]
    model = CoxPHFitter(**baseline).fit(X.join(outcome), "days", "died")

    def log_hazard_ratio(rows):
        hazards = model.predict_cumulative_hazard(rows, times=[60])
        return np.log(hazards / model.baseline_cumulative_hazard_at_times([60]).iloc[0, 0])

    assert_additive(model, X, log_hazard_ratio, "log")


def test_a_scale_that_cannot_be_set_is_not_advised(data, outcome):
    X = data[0][["a", "b"]]
    model = LogNormalAFTFitter().fit(X.join(outcome), "days", "died")
    found = icereport.explain(model, X, times=60, **QUICK).audit.outputs[0].additive_scale
    assert (found.words, found.setting) == ("probit scale", None)


def test_lifelines_strata_come_back_in_the_order_of_the_rows(data, outcome, assert_additive):
    X = data[0].astype({"zone": object})
    model = CoxPHFitter().fit(X.join(outcome), "days", "died", strata="zone")

    def predict(rows):
        return cloglog(model.predict_survival_function(rows, times=[60])[rows.index])

    assert_additive(model, X, predict, "cloglog", times=60)
    [note] = icereport.explain(model, X, **QUICK).audit.notes
    assert "leaves out the effect of 'zone'" in note


def test_lifelines_accelerated_failure_time(data, outcome, tmp_path, assert_additive):
    X = data[0][["a", "b"]]
    model = WeibullAFTFitter().fit(X.join(outcome), "days", "died")
    assert_additive(model, X, lambda rows: -np.log(model.predict_median(rows)), "log")


def test_lifelines_additive_hazards(data, outcome):
    X = data[0][["a", "b"]]
    model = AalenAdditiveFitter().fit(X.join(outcome), "days", "died")
    curves = icereport.ice(model, X, times=40.5, scale="response", **QUICK)["a"]
    expected = model.predict_survival_function(X.iloc[curves.rows].assign(a=curves.grid[0]))
    np.testing.assert_allclose(curves.ice[:, 0], expected.loc[:40.5].iloc[-1])


def test_a_model_without_features_or_a_fit_is_refused(data, outcome):
    with pytest.raises(icereport.ModelError, match="reads no features"):
        icereport.ice(KaplanMeierFitter().fit(outcome.days), data[0])
    with pytest.raises(icereport.ModelError, match="is not fitted"):
        icereport.ice(CoxPHFitter(), data[0])


def test_the_gallerys_forest_shows_what_its_paragraph_says():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "breast_cancer.py"))
    report = example["report"](rows=60, grid=8, pairs=0, jobs=1)
    assert report.audit.alarms == ()
    for result in report.audit.outputs:
        by_effect = sorted(result.features, key=lambda feature: -feature.scores.importance)
        assert {feature.name for feature in by_effect[:2]} == {"pnodes", "progrec"}

    # The paragraph's figures are read at the gallery's own rows and grid.
    published = example["report"](features=["pnodes", "horTh"], pairs=0, jobs=1)

    def chance_of_event(name):
        curves = published.audit.outputs[1].by_name[name]
        chances = 1 - np.exp(-np.exp(curves.ice)).mean(axis=0)
        return dict(zip(curves.grid, chances, strict=True))

    nodes = chance_of_event("pnodes")
    assert [nodes[1], nodes[14]] == pytest.approx([0.43, 0.7], abs=0.02)
    therapy = chance_of_event("horTh")
    assert 0.02 < therapy["no"] - therapy["yes"] < 0.1
