"""What `make_lineups` gives, for the settings and the kinds of target."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from lightgbm import LGBMRegressor
from scipy.special import expit, ndtr
from sklearn.linear_model import (
    GammaRegressor,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

from icereport import explain
from icereport.curves.bound import bind_model
from icereport.curves.swept import sweep_features
from icereport.errors import SettingsError, UnknownNameError
from icereport.settings import Settings
from icereport.stats.lineup.making import check_lineup_settings, make_lineups

from simulations import noise, uniform

X = uniform(240, "abcd")
SIGNAL = (X.a + 2 * X.a * X.b + X.c).to_numpy()
Y = SIGNAL + noise(len(X), 0.3)


def pairwise(last=None):
    return make_pipeline(PolynomialFeatures(include_bias=False), last or LinearRegression())


def run(model, y=Y, table=X, ranked="a", **settings):
    bound = bind_model(
        model, table, y, Settings.of({"grid": 6, "lineup_panels": 5, "jobs": 1, **settings})
    )
    check_lineup_settings(bound)
    by_output, reasons = make_lineups(bound, list(ranked), sweep_features(bound).skipped)
    assert list(by_output) == list(bound.outputs)
    return list(by_output.values()), reasons, bound


def only(*arguments, **settings):
    (lineups,), reasons, _ = run(*arguments, **settings)
    assert reasons == {}
    return lineups["a"]


def reason(*arguments, **settings):
    lineups, reasons, _ = run(*arguments, **settings)
    assert not any(lineups)
    return reasons["a"]


def spreads(lineup):
    shapes = lineup.panels - (lineup.panels @ lineup.axis.shares)[..., None]
    return np.sqrt(shapes.var(axis=1) @ lineup.axis.shares)


def test_the_real_panel_is_a_refit_to_the_real_target():
    audited = pairwise().fit(X, -Y)
    lineup = only(audited, Y[:80], X.head(80))
    refit = pairwise().fit(X.head(80), Y[:80])
    expected = np.column_stack(
        [refit.predict(X.head(80).assign(a=value)) for value in lineup.axis.grid]
    )
    np.testing.assert_allclose(lineup.panels[lineup.answer], expected, atol=1e-9)
    assert (lineup.learner, lineup.stand_in_reason, lineup.fitted_rows) == (
        "LinearRegression",
        None,
        80,
    )


def test_the_p_value_is_the_rank_by_spread():
    (lineups,), _, _ = run(pairwise().fit(X, Y), ranked="acd", lineup_panels=20)
    for lineup in lineups.values():
        assert lineup.panels.shape == (20, 100, 6)
        assert lineup.p_value == np.mean(spreads(lineup) >= spreads(lineup)[lineup.answer])
    assert lineups["a"].p_value == 0.05 < max(lineups["c"].p_value, lineups["d"].p_value)
    assert len({lineup.answer for lineup in lineups.values()}) == 3


def test_null_panels_keep_the_average_curve_and_lose_the_interaction():
    lineup = only(pairwise().fit(X, Y), lineup_panels=20)
    nulls = np.delete(lineup.panels, lineup.answer, axis=0)
    slope = np.polyfit(lineup.axis.grid, nulls.mean(axis=(0, 1)), 1)[0]
    assert slope == pytest.approx(1, abs=0.25)
    assert spreads(lineup)[lineup.answer] == pytest.approx(2 / 3, rel=0.15)
    assert np.median(spreads(lineup)) < 0.2


def test_the_answer_is_spread_over_the_places_by_the_data_alone():
    model = Ridge().fit(X, Y)
    answers = {
        only(model, Y[:40] + shift, X.head(40), lineup_panels=3).answer for shift in range(12)
    }
    assert answers == {0, 1, 2}


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Ridge(), Y),
        (Ridge(), (X.a + X.b).to_numpy()),
        (LogisticRegression(), Y > 0),
        (LinearSVC(dual=False), Y > 0),
        (PoissonRegressor(alpha=0.01), np.floor(np.exp(Y))),
    ],
)
def test_a_learner_that_cannot_interact_discovers_nothing(model, y):
    assert only(model.fit(X, y), y).p_value == 1


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_results_do_not_depend_on_jobs(backend):
    model = make_pipeline(ExtraTreeRegressor(max_depth=4)).fit(
        X, Y
    )  # random, nested and not seeded
    alone = only(model)
    with parallel_config(backend):
        together = only(model, jobs=2)
    np.testing.assert_array_equal(alone.panels, together.panels)
    assert alone.answer == together.answer
    assert not np.array_equal(alone.panels, only(model, seed=1).panels)


def test_which_features_get_a_lineup():
    model = Ridge().fit(X, Y)

    def made(y=Y, **settings):
        (lineups,), reasons, _ = run(model, y, ranked="dcba", lineup_panels=2, **settings)
        assert reasons == {}
        return [(name, lineup.named_in_advance) for name, lineup in lineups.items()]

    assert made() == [("d", False), ("c", False), ("b", False)]
    assert made(lineups=1) == [("d", False)]
    assert made(lineups=["a", "c", "a"]) == [("a", True), ("c", True)]
    assert made(lineups=0) == made(None) == []


@pytest.mark.parametrize(
    ("y", "settings", "error", "message"),
    [
        (None, {"lineups": 2}, SettingsError, "needs the target"),
        (None, {"lineups": ["a"]}, SettingsError, "needs the target"),
        (Y, {"lineups": ["z"]}, UnknownNameError, "no feature named 'z'"),
        (Y, {"lineup_colour": "z"}, UnknownNameError, "no feature named 'z'"),
        (Y, {"lineup_colour": "d"}, SettingsError, "no range of values"),
        (Y, {"lineups": ["a"], "features": ["b"]}, SettingsError, "add it to `features`"),
    ],
)
def test_bad_settings_are_refused_before_the_work(y, settings, error, message):
    bound = bind_model(Ridge().fit(X, Y), X.assign(d=0.0), y, Settings.of(settings))
    with pytest.raises(error, match=message):
        check_lineup_settings(bound)


def test_colours_belong_to_the_rows_that_are_drawn():
    y = (X.a * X.b).to_numpy()
    model = pairwise().fit(X, y)
    lineup = only(model, y, lineup_colour="b", lineup_plot="dice", lineup_rows=150)
    np.testing.assert_allclose(
        lineup.panels[lineup.answer], np.outer(lineup.colour.values, lineup.axis.grid), atol=1e-9
    )
    assert (lineup.plot, lineup.fitted_rows) == ("dice", 150)
    private = explain(
        model, X, y, lineups=["a"], lineup_panels=2, lineup_colour="b", row_values=False
    )
    assert private.lineups["a"].colour is None


@pytest.mark.parametrize(
    "spelt",
    [
        lambda high: high,
        lambda high: np.where(high, "yes", "no"),
        lambda high: pd.Series(pd.Categorical(np.where(high, "yes", "no"), ["yes", "no"])),
        lambda high: high * 5.0 + 2,
    ],
)
def test_labels_of_any_type_with_some_missing(spelt):
    y = spelt(Y > 0)
    model = pairwise(LogisticRegression()).fit(X, y)
    gappy = pd.Series(y).astype(object).mask(np.arange(len(X)) < 10, None)
    lineup = only(model, gappy)
    assert (lineup.fitted_rows, lineup.null_draws, lineup.null_scale, lineup.p_value) == (
        230,
        "labels",
        "logodds",
        0.2,
    )
    assert (
        np.diff(lineup.panels.mean(axis=1)[:, [0, -1]]).min() > 0
    )  # the positive class is the same in each


def test_every_class_has_a_lineup_from_the_same_refits():
    y = np.array(["low", "mid", "high"])[np.digitize(Y, [-0.5, 0.5])]
    y[:2] = "rare"
    lineups, reasons, _ = run(pairwise(LogisticRegression()).fit(X, y), y, lineup_rows=60)
    assert reasons == {} and len(lineups) == 4
    assert len({one["a"].answer for one in lineups}) == 1
    np.testing.assert_allclose(sum(one["a"].panels for one in lineups), 0, atol=1e-9)


@pytest.mark.parametrize("scale", ["response", "probit"])
def test_panels_are_on_the_scale_of_the_report(scale):
    model = DecisionTreeClassifier(max_depth=3, min_samples_leaf=30).fit(X, Y > 0)
    chances = only(model, Y > 0, scale=scale).panels
    np.testing.assert_allclose(
        chances if scale == "response" else ndtr(chances),
        expit(only(model, Y > 0).panels),
        atol=2e-3,
    )


def test_each_output_of_a_regressor_is_tested_by_itself():
    y = np.column_stack([Y, 1e6 * (X.a + noise(len(X), 0.3, seed=3))])
    (first, second), _, _ = run(pairwise().fit(X, y), y, lineup_panels=10)
    assert first["a"].p_value == 0.1 < second["a"].p_value
    assert second["a"].panels.std(axis=(1, 2)) == pytest.approx(np.full(10, 0.68e6), rel=0.15)


@pytest.mark.parametrize("scale", ["log", "response"])
def test_a_learner_for_positive_amounts_gets_only_those(scale):
    y = np.exp(SIGNAL) * np.random.default_rng(0).gamma(3, 1 / 3, len(X))
    lineup = only(pairwise(GammaRegressor(alpha=0.01)).fit(X, y), y, scale=scale)
    assert (lineup.null_scale, lineup.null_draws, lineup.p_value) == (scale, "permute", 0.2)


def test_weights_reach_the_refits_and_choose_the_rows():
    weights = np.where(np.arange(len(X)) < 90, 1 + 9 * (X.b > 0), 0.0)
    lineup = only(make_pipeline(Ridge()).fit(X, Y), weights=weights)
    slope = Ridge().fit(X, Y, sample_weight=weights).coef_[0]
    assert lineup.fitted_rows == 90
    np.testing.assert_allclose(
        np.diff(lineup.panels[lineup.answer]) / np.diff(lineup.axis.grid), slope
    )


def test_reasons_for_having_no_lineup():
    regressor, classifier = Ridge().fit(X, Y), LogisticRegression().fit(X, Y > 0)
    assert "there are 12" in reason(regressor, np.where(np.arange(len(X)) < 12, Y, np.nan))
    assert "only one value" in reason(regressor, np.ones(len(X)))
    assert "give it as numbers" in reason(regressor, np.full(len(X), "x"))
    assert "a column for each" in reason(regressor, np.column_stack([Y, Y]))
    assert "negative values" in reason(PoissonRegressor().fit(X, np.exp(Y)), Y)
    assert "only one class" in reason(classifier, np.ones(len(X), bool))
    assert "True has 1" in reason(classifier, np.arange(len(X)) == 0)
    assert "not among the model's classes" in reason(classifier, np.full(len(X), "x"))
    assert "single point" in reason(regressor, grid={"a": [0.0]})
    assert "same value in every row" in reason(regressor, table=X.assign(a=1.0), lineups=["a"])
    assert "only feature" in reason(Ridge().fit(X[["a"]], Y), table=X[["a"]])


def claims(rows=20_000):
    """Counts that are zero in 93% of the rows, with twice the rate where a and b are both high."""
    table = uniform(rows, "abcd")
    rate = 0.055 * np.exp(0.3 * table.c) * np.where((table.a > 0) & (table.b > 0), 2, 1)
    return table, np.random.default_rng(0).poisson(rate)


@pytest.mark.parametrize("objective", ["poisson", "regression"])
def test_rows_are_taken_until_they_hold_enough_rare_events(objective):
    table, counts = claims()
    model = LGBMRegressor(objective=objective, n_estimators=30, num_leaves=4, verbose=-1)
    lineup = only(model.fit(table, counts), counts, table, lineup_panels=20)
    assert lineup.events == 1000
    assert lineup.fitted_rows == pytest.approx(1000 / np.mean(counts > 0), rel=0.05)
    assert (lineup.null_draws, lineup.p_value) == ("permute", 0.05)


def test_a_slow_learner_gets_fewer_rows_and_a_surplus_of_events_only_among_classes():
    table, counts = claims()
    labels = np.where(counts > 0, "claim", "none")
    lineup = only(
        pairwise(LogisticRegression()).fit(table, labels), labels, table, lineup_panels=20
    )
    assert (lineup.fitted_rows, lineup.p_value) == (3000, 0.05)
    assert 1000 <= lineup.events < 1100
    lineup = only(PoissonRegressor().fit(table, counts), counts, table)
    assert lineup.events == pytest.approx(3000 * np.mean(counts > 0), rel=0.2)


def test_common_events_take_no_more_rows():
    lineup = only(LogisticRegression().fit(X, Y > 0), Y > 0, lineup_rows=100)
    assert (lineup.fitted_rows, lineup.events) == (100, None)


@pytest.mark.parametrize("setting", ["exposure", "offset"])
def test_refits_learn_the_rate_and_not_the_total(setting):
    years = np.exp(2 * X.a * X.b).to_numpy()  # in the totals, this looks like an interaction
    counts = np.random.default_rng(0).poisson(20 * years * np.exp(X.a))
    model = pairwise(PoissonRegressor(alpha=0))
    model.fit(X, counts / years, poissonregressor__sample_weight=years)
    given = {"exposure": years, "offset": np.log(years)}
    lineup = only(model, counts, **{setting: given[setting]})
    slopes = np.diff(lineup.panels[lineup.answer]) / np.diff(lineup.axis.positions)
    np.testing.assert_allclose(slopes, 1, atol=0.25)


def test_a_lineup_takes_one_row_from_each_group():
    model = pairwise().fit(X, Y)
    lineup = only(model, groups=np.arange(len(X)) // 4)
    assert lineup.fitted_rows == lineup.groups == 60
    assert "30 groups" in reason(model, groups=np.arange(len(X)) % 8)
