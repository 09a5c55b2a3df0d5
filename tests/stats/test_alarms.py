"""Faults in a model or its inputs raise an alarm that names them, and sound models raise none."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import icereport
from icereport.curves.bound import bind_model
from icereport.curves.swept import sweep_features
from icereport.settings import Settings
from icereport.stats.alarms import find_alarms
from icereport.stats.alarms.target import auc_matrix
from icereport.stats.evidence.held_out import held_out_alarm
from icereport.stats.target import Predictions

QUICK = {"rows": 50, "grid": 20, "jobs": 1}
LIGHT = {"n_estimators": 20, "learning_rate": 0.25, "num_leaves": 12, "n_jobs": 1, "verbose": -1}


def loans(seed, rows=1500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    X["income"] = rng.lognormal(11, 0.5, rows).round()
    signal = X.a + 0.5 * X.b + 1.5 * (np.log(X.income) - 11)
    price = np.exp(3 + 0.5 * signal + rng.normal(0, 0.3, rows))
    return X, price, (rng.random(rows) < expit(1.5 * signal)).astype(int)


X, PRICE, BAD = loans(0)
NEW_X, NEW_PRICE, NEW_BAD = loans(1)


def alarms(model, rows, y=None):
    bound = bind_model(model, rows, y, Settings(**QUICK))
    return find_alarms(sweep_features(bound), Predictions.of(bound))


def named(model, rows, y=None):
    return [(alarm.kind, alarm.feature) for alarm in alarms(model, rows, y)]


def test_a_model_of_the_logarithm_is_named_first_and_nothing_is_judged(tmp_path):
    model = LGBMRegressor(**LIGHT).fit(X, np.log1p(PRICE))
    report = icereport.explain(model, NEW_X, NEW_PRICE, held_out=True, **QUICK)
    (alarm,) = report.alarms
    assert "logarithm" in alarm
    assert report.ranking["verdict"].is_null().all() and report.pairs["verdict"].is_null().all()
    assert not report.lineups and report.missed.is_empty()
    markdown = report.to_markdown()
    assert 0 < markdown.index("logarithm") < markdown.index("interactions")
    report.save(tmp_path / "audit.json")
    assert icereport.load(tmp_path / "audit.json").alarms == [alarm]


@pytest.mark.parametrize(
    ("fitted_to", "cause"),
    [
        (np.log10, "base-10 logarithm of the target"),
        (np.sqrt, "square root of the target"),
        (lambda y: y / 1000, "other units, 1,000 times"),
        (lambda y: y * 100, "other units, 0.01 times"),
        (lambda y: (y - y.mean()) / y.std(), "standardised"),
    ],
)
def test_the_likely_cause_is_named(fitted_to, cause):
    (alarm,) = alarms(LGBMRegressor(**LIGHT).fit(X, fitted_to(PRICE)), NEW_X, NEW_PRICE)
    assert alarm.kind == "target" and cause in alarm.text


@pytest.mark.parametrize(("learner", "y"), [(LGBMRegressor, PRICE), (LGBMClassifier, BAD)])
def test_a_target_in_another_order_is_named(learner, y):
    (alarm,) = alarms(learner(**LIGHT).fit(X, y), X, np.random.default_rng(0).permutation(y))
    assert "another order" in alarm.text


def test_swapped_labels_are_named():
    (alarm,) = alarms(LogisticRegression().fit(X[["a", "b"]], BAD), NEW_X, 1 - NEW_BAD)
    assert "swapped" in alarm.text
    thirds = pd.qcut(PRICE, 3, labels=False)
    (alarm,) = alarms(LGBMClassifier(**LIGHT).fit(X, thirds), X, thirds.map({0: 2, 1: 1, 2: 0}))
    assert "swapped" in alarm.text


def test_the_aucs_equal_scikit_learns():
    scores = X[["a", "b"]].round(1).to_numpy()
    expected = [roc_auc_score(BAD, column) for column in scores.T]
    np.testing.assert_allclose(auc_matrix(BAD.to_numpy(float)[:, None], scores)[0], expected)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"objective": "quantile", "alpha": 0.95},
        {"objective": "l1"},
        {"objective": "gamma"},
        {"n_estimators": 2, "learning_rate": 0.02},
    ],
)
def test_ordinary_regressors_raise_no_alarm(settings):
    assert not alarms(LGBMRegressor(**LIGHT | settings).fit(X, PRICE), NEW_X, NEW_PRICE)


def test_class_weights_and_one_outlier_raise_no_alarm():
    rare = [y * (np.arange(len(y)) % 10 == 0) for y in (BAD, NEW_BAD)]
    assert not alarms(
        LGBMClassifier(class_weight="balanced", **LIGHT).fit(X, rare[0]), NEW_X, rare[1]
    )
    coded = NEW_X.assign(a=NEW_X.a.mask(NEW_X.index == 7, 999_999))
    assert not alarms(LinearRegression().fit(X, PRICE), coded, NEW_PRICE)


@pytest.mark.parametrize(("factor", "said"), [(1000, "1,000 times smaller"), (0.001, "larger")])
def test_trees_that_were_fitted_in_other_units_name_the_feature(factor, said):
    model = LGBMClassifier(**LIGHT).fit(X.assign(income=X.income / factor), BAD)
    (alarm,) = alarms(model, NEW_X)
    assert (alarm.kind, alarm.feature) == ("range", "income") and said in alarm.text


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_scaler_that_was_fitted_in_other_units_names_the_feature(scaler, factor):
    numbers = make_pipeline(SimpleImputer(), scaler())
    steps = make_column_transformer((numbers, ["income", "b"]), remainder="passthrough")
    model = make_pipeline(steps, LogisticRegression()).fit(X, BAD)
    assert named(model, NEW_X) == []
    assert named(model, NEW_X.assign(income=NEW_X.income * factor)) == [("range", "income")]


def test_a_linear_model_that_runs_off_names_the_feature_and_not_the_target():
    model = LinearRegression().fit(X.assign(income=X.income / 1000), PRICE)
    feature, target = alarms(model, NEW_X, NEW_PRICE)
    assert feature.feature == "income" and "divided by 1,000." in feature.text
    assert "because of income" in target.text


def test_an_unused_feature_a_hinge_and_a_narrow_slice_of_rows_raise_no_alarm():
    assert not alarms(lambda rows: rows.a + np.maximum(rows.b - 10, 0), NEW_X)
    model = LGBMRegressor(**LIGHT).fit(X, PRICE)
    assert not alarms(model, NEW_X[NEW_X.income.between(58_000, 62_000)])


@pytest.mark.parametrize("how", ["nearly a copy", "missing unless it happened", "amounts"])
def test_a_feature_that_gives_the_target_away_is_named(how):
    rng = np.random.default_rng(0)
    learner, y = LGBMClassifier, BAD
    later = BAD ^ (rng.random(len(X)) < 0.01)
    if how == "missing unless it happened":
        later = np.where(BAD, rng.normal(size=len(X)), np.nan)
    elif how == "amounts":
        learner, y, later = LGBMRegressor, PRICE, PRICE + rng.normal(0, 0.1 * PRICE.std(), len(X))
    rows = X.assign(later=later)
    assert named(learner(**LIGHT).fit(rows, y), rows, y) == [("leak", "later")]


def test_a_copy_of_amounts_that_are_mostly_zero_is_a_leak():
    rng = np.random.default_rng(0)
    y = (10 + PRICE) * (rng.random(len(X)) < 0.1)
    rows = X.assign(later=y + rng.normal(0, 0.08 * y.std(), len(X)))
    assert named(LGBMRegressor(**LIGHT).fit(rows, y), rows, y) == [("leak", "later")]


def test_a_strong_cause_with_a_u_shaped_effect_is_no_leak():
    rng = np.random.default_rng(0)
    rows = X.assign(dose=rng.uniform(-1, 1, len(X)))
    y = 10 * rows.dose**2 + 0.3 * rows.a
    rows.loc[:2, "dose"] = np.nan
    assert not alarms(LGBMRegressor(**LIGHT).fit(rows, y), rows, y)


def test_telling_features_that_are_not_alone_are_no_leak():
    rng = np.random.default_rng(0)
    rows = X.assign(**{name: BAD + rng.normal(0, 0.33, len(X)) for name in ("length", "width")})
    assert not alarms(LGBMClassifier(**LIGHT).fit(rows, BAD), rows, BAD)


def test_training_rows_that_are_called_held_out_are_not_treated_so():
    y = X.a + X.b**2 + np.random.default_rng(0).normal(size=len(X))
    model = LGBMRegressor(n_estimators=60, n_jobs=1, verbose=-1).fit(X, y)
    report = icereport.explain(model, X, y, held_out=True, lineups=0, pairs=0, **QUICK)
    (alarm,) = report.alarms
    assert "`held_out`" in alarm
    assert report.audit.testing.basis == "refits" and not report.audit.fit_basis.held_out
    assert "confirmed" not in report.ranking["verdict"].to_list()


def test_a_model_that_had_many_more_rows_is_not_taken_for_one_that_saw_these():
    rows, _, _ = loans(2, rows=20_000)
    model = LGBMRegressor(**LIGHT).fit(rows, rows.a * rows.b)
    few = NEW_X[:300]
    bound = bind_model(model, few, few.a * few.b, Settings(held_out=True, **QUICK))
    assert held_out_alarm(bound) is None
