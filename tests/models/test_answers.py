"""Finding which of a model's methods works, and what it gives."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax, logit
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KernelDensity, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM
from sklearn.tree import DecisionTreeRegressor

import icereport
from icereport.data.matching import IN_THEIR_ORDER
from icereport.models.base import ONLY_LABELS

from simulations import uniform

X = uniform(300, "ab")
QUICK = {"rows": 30, "grid": 5, "jobs": 1}
REPORT = QUICK | {"pairs": 0, "lineups": 0, "refits": 0}


def margin(rows):
    return (2 * rows.a - rows.b).to_numpy()


def model_with(**members):
    """An object of no known library. Each function becomes a method that takes the rows."""
    for name, member in members.items():
        if callable(member):
            members[name] = staticmethod(member)
    return type("Custom", (), members)()


def unsupported(rows):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("members", "scale", "expected"),
    [
        ({"predict": margin, "predict_proba": unsupported}, "response", margin),
        ({"predict": margin, "predict_proba": margin}, "response", margin),
        (
            dict.fromkeys(["predict", "predict_proba"], lambda rows: expit(margin(rows))),
            "logodds",
            margin,
        ),
        (
            {
                "classes_": [0, 1],
                "predict": lambda rows: margin(rows) > 0,
                "predict_proba": unsupported,
                "decision_function": margin,
            },
            "margin",
            margin,
        ),
        (
            {
                "classes_": [0, 1],
                "predict_proba": lambda rows: log_softmax(np.outer(margin(rows), [0, 1]), axis=1),
            },
            "logodds",
            margin,
        ),
        (
            {"predict_proba": lambda rows: expit(margin(rows)), "decision_function": unsupported},
            "logodds",
            margin,
        ),
        ({"classes_": [0, 1], "predict": margin}, "response", margin),
        ({"link": "log", "predict": lambda rows: np.exp(margin(rows))}, "log", margin),
        ({"link_": "logit", "predict": lambda rows: expit(margin(rows))}, "logodds", margin),
        ({"link": "log", "predict": margin}, "response", margin),
    ],
)
def test_what_a_model_does_counts_for_more_than_what_it_declares(
    members, scale, expected, assert_own_predictions
):
    curves = icereport.ice(model_with(**members), X, **QUICK)
    assert curves["a"].scale == scale
    assert_own_predictions(curves, expected, X)


@pytest.mark.parametrize(
    "detector",
    [
        IsolationForest(n_estimators=10, random_state=0),
        make_pipeline(StandardScaler(), OneClassSVM(nu=0.001)),
        LocalOutlierFactor(novelty=True),
    ],
)
def test_an_anomaly_detector_is_explained_by_its_score(detector, assert_own_predictions):
    detector.fit(X)
    assert_own_predictions(icereport.ice(detector, X, **QUICK), detector.decision_function, X)
    named = icereport.ice(detector, X, predict="score_samples", **QUICK)
    assert_own_predictions(named, detector.score_samples, X)


def test_a_score_is_never_fitted_to_a_target():
    detector = IsolationForest(n_estimators=10, random_state=0).fit(X)
    audit = icereport.explain(detector, X, X.a > 0.9, **QUICK).audit
    assert not audit.outputs[0].fit
    assert "the more anomalous" in audit.notes[0]
    assert "no fit quality, no verdict and no quiz" in audit.notes[1]


class HighMeansAnomalous(BaseEstimator):
    """A detector with PyOD's conventions. Its probabilities are its score, clipped."""

    _estimator_type = "outlier_detector"

    def decision_function(self, rows):
        return margin(rows)

    def predict(self, rows):
        return (margin(rows) > 2).astype(int)

    def predict_proba(self, rows):
        return np.c_[1 - margin(rows), margin(rows)].clip(0, 1)


def test_a_detectors_score_is_preferred_to_its_probabilities(assert_own_predictions):
    assert_own_predictions(icereport.ice(HighMeansAnomalous(), X, **QUICK), margin, X)
    [note] = icereport.explain(HighMeansAnomalous(), X, **REPORT).audit.notes
    assert "The higher it is, the more anomalous" in note


@pytest.mark.parametrize(
    ("predict", "notes"), [(margin, ()), (lambda rows: rows.to_numpy() @ [2, 1], (IN_THEIR_ORDER,))]
)
def test_a_model_that_takes_columns_by_position_is_noted(predict, notes):
    assert icereport.explain(model_with(predict=predict), X, **REPORT).audit.notes == notes


def test_a_step_that_drops_rows_is_named_as_the_cause():
    with pytest.raises(icereport.ModelError, match="any step that drops outliers"):
        icereport.ice(lambda rows: margin(rows[rows.a < 0.5]), X, **QUICK)


def test_a_one_hot_target_is_scored_as_its_classes():
    y = np.digitize(margin(X) + np.sin(40 * X.b), [-0.7, 0.7])
    model = LogisticRegression().fit(X, y)
    for result in icereport.explain(model, X, np.eye(3)[y], **REPORT).audit.outputs:
        assert result.fit["accuracy"] == pytest.approx(model.score(X, y))


def test_a_density_needs_no_predict_method(assert_own_predictions):
    density = KernelDensity().fit(X)
    assert_own_predictions(icereport.ice(density, X, **QUICK), density.score_samples, X)


@pytest.mark.parametrize(
    "model",
    [
        KMeans(3, n_init=1, random_state=0).fit(X),
        # So few rows are "rare" that the first ones do not show it.
        model_with(predict=lambda rows: np.where(rows.a == X.a.max(), "rare", "usual")),
    ],
)
def test_labels_are_not_taken_for_amounts(model, assert_own_predictions):
    labels = sorted(set(model.predict(X).tolist()))
    for label in labels:
        curves = icereport.ice(model, X, output=label, **QUICK)
        assert_own_predictions(curves, lambda rows, label=label: model.predict(rows) == label, X)
    assert ONLY_LABELS in icereport.explain(model, X, **REPORT).audit.notes


@pytest.mark.parametrize(
    ("model", "is_noted"),
    [
        (lambda rows: (rows.a > 0).astype(int), True),
        (model_with(predict=lambda rows: np.where(rows.a > 0, 7, 2)), True),
        (lambda rows: np.round(100 * rows.a), False),
        (DecisionTreeRegressor(max_depth=1).fit(X, X.a > 0), False),
    ],
)
def test_a_few_whole_numbers_may_be_labels(model, is_noted):
    audit = icereport.explain(model, X, **REPORT).audit
    assert not audit.outputs[0].output.is_class
    assert any("If those are labels" in note for note in audit.notes) == is_noted


def test_predict_names_the_method(assert_own_predictions):
    forest = RandomForestClassifier(5, max_depth=3, random_state=0).fit(X, X.a > X.b)
    labels = icereport.ice(forest, X, predict="predict", **QUICK)
    assert_own_predictions(labels, forest.predict, X)

    linear = LogisticRegression().fit(X, X.a > X.b)
    for method in ("decision_function", "predict_proba", "predict_log_proba"):
        curves = icereport.ice(linear, X, predict=method, **QUICK)
        assert_own_predictions(curves, lambda rows: logit(linear.predict_proba(rows)[:, 1]), X)

    priced = icereport.ice(model_with(premium=margin), X, predict="premium", **QUICK)
    assert_own_predictions(priced, margin, X)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (Ridge().fit(X, X.a), {"predict": "predit"}, "did you mean 'predict'"),
        (Ridge().fit(X, X.a), {"times": [1]}, "`times` is for survival models"),
        (model_with(predict_mean=margin), {}, "name the method to explain with `predict`"),
        (LocalOutlierFactor().fit(X), {}, "novelty=True"),
        (
            model_with(predict=margin, predict_proba=unsupported),
            {"predict": "predict_proba"},
            "could not predict",
        ),
    ],
)
def test_a_method_that_is_not_there_is_refused(model, settings, message):
    with pytest.raises(icereport.IceReportError, match=message):
        icereport.ice(model, X, **settings)
