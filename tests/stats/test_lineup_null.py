"""The null model against known answers, and the test's error rates in small."""

import importlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.tree import DecisionTreeRegressor

from icereport.curves.bound import bind_model
from icereport.curves.swept import sweep_features
from icereport.maths.moments import rms
from icereport.models.response_types.families import (
    Binomial,
    FittedValues,
    Multinomial,
    Normal,
    Poisson,
    class_codes,
    family_of_classes,
    indicators,
)
from icereport.settings import Settings
from icereport.stats.glm import fit_additive
from icereport.stats.lineup.making import make_lineups
from icereport.stats.lineup.null import fit_null
from icereport.stats.lineup.plan import lineup_learner, plan_for
from icereport.stats.refitting.folds import with_seen_values
from icereport.stats.splines import Covariate, product_terms, smooth_term

from simulations import noise, uniform

X = uniform(2000, "abc").to_numpy()
ONES = np.ones(len(X))


def rng(seed=0):
    return np.random.default_rng([seed, 5])


def drawn_classes(scores):
    return (rng().random((len(scores), 1)) > softmax(scores, axis=1).cumsum(axis=1)).sum(axis=1)


def null_of(model, table, y):
    bound = bind_model(model.fit(table, y), table, y, Settings.of({"lineup_rows": len(y)}))
    return fit_null(plan_for(bound, "a", *lineup_learner(bound)))


def test_strong_linear_effects_match_scikit_learns_models():
    terms, eta, weights = [[X[:, :1]], [X[:, 1:]]], X @ [2, -1.5, 1], rng(1).uniform(0.5, 2, len(X))

    def fitted(y, family):
        return family.mean(
            fit_additive(terms, y.reshape(len(X), -1).astype(float), weights, family).fitted.eta
        ).squeeze()

    y = 1e6 * (eta + noise(len(X), 0.5))
    np.testing.assert_allclose(
        fitted(y, Normal()), LinearRegression().fit(X, y, weights).predict(X), atol=5e3
    )
    y = rng().poisson(np.exp(eta))
    np.testing.assert_allclose(
        fitted(y, Poisson()), PoissonRegressor(alpha=0).fit(X, y, weights).predict(X), rtol=0.01
    )
    for scores in (
        np.column_stack([0 * eta, eta]),
        np.column_stack([0 * eta, eta, X @ [-2, 1, 2]]),
    ):
        codes, classes = drawn_classes(scores), scores.shape[1]
        expected = (
            LogisticRegression(C=1e6)
            .fit(X, codes, weights)
            .predict_proba(X)[:, int(classes == 2) :]
        )
        np.testing.assert_allclose(
            fitted(indicators(codes, classes), family_of_classes(classes)),
            expected.squeeze(),
            atol=0.02,
        )


def test_g_follows_a_curve_levels_and_missing_values_while_unrelated_features_vanish():
    values = np.where(X[:, 2] > 0.8, np.nan, np.exp(3 * X[:, 0]))
    effect, levels = np.where(np.isnan(values), 2, np.sin(5 * X[:, 0])), np.floor(3 * X[:, 1])
    y = (effect + levels % 2 + noise(len(X), 0.2))[:, None]
    terms = [
        smooth_term(values, False, 25),
        smooth_term(levels, True, 0),
        smooth_term(rng().random(2000), False, 10),
    ]
    fit = fit_additive(terms, y, ONES, Normal())
    assert rms(fit.effect[:, 0] - (effect - effect.mean())) < 0.04
    assert rms(fit_additive(terms[::-1], y, ONES, Normal()).effect) < 0.01
    assert rms(y - fit.fitted.held_out) == pytest.approx(0.2, rel=0.05)


def test_held_out_values_and_the_standard_error_match_least_squares():
    x, y = X[:40, :1] - X[:40, :1].mean(), 30 * X[:40, :1] + noise(40, 1)[:, None]
    fit = fit_additive([[x]], y, ONES[:40], Normal())
    left_out = [
        LinearRegression().fit(np.delete(x, i, 0), np.delete(y, i)).predict(x[[i]])
        for i in range(40)
    ]
    np.testing.assert_allclose(fit.fitted.held_out, left_out, atol=0.01)
    error = np.sqrt(np.sum((y - fit.fitted.eta) ** 2) / 38 / np.sum(x**2))
    np.testing.assert_allclose(fit.steeper, error * x, atol=0.002)


def test_only_pairs_that_interact_get_a_product_term():
    features, idle = [Covariate(column) for column in X.T], noise(len(X), 1)[:, None]
    assert product_terms(features, idle) == []
    ((line_times_line, _),) = product_terms(features, idle + X[:, 1:2] * X[:, 2:])
    assert np.corrcoef(line_times_line[:, 0], X[:, 1] * X[:, 2])[0, 1] > 0.99


def test_a_learner_that_memorises_leaves_residuals_of_the_true_size():
    table = uniform(600, "abc")
    table["b"] = 0.8 * table.a + 0.4 * table.b
    y = (np.sin(3 * table.a) + table.b + noise(600, 0.5)).to_numpy()
    null = null_of(DecisionTreeRegressor(), table, y)
    assert rms(y - null.held_out[:, 0]) == pytest.approx(rms(noise(600, 0.5)), rel=0.03)


def test_a_wide_table_keeps_smooth_terms_for_the_features_that_matter():
    table = uniform(300, ["a", *(f"x{index}" for index in range(40))])
    square = 3 * table.x39.to_numpy() ** 2  # which a linear learner cannot find
    assert (
        rms(null_of(LinearRegression(), table, square + noise(300, 0.3)).eta[:, 0] - square) < 0.15
    )


def test_the_null_keeps_the_others_interaction_and_drops_the_features_own():
    table = uniform(1000, "abcd")
    others = (
        3.0 * ((table.b > 0) & (table.c > 0) & (table.d > 0)).to_numpy()
    )  # only the learner can find this
    own = (table.a * table.b).to_numpy()
    null = null_of(DecisionTreeRegressor(max_depth=3), table, others + own + noise(1000, 0.2))
    assert rms(null.eta[:, 0] - others) < 0.25
    assert abs(np.polyfit(own, null.eta[:, 0] - others, 1)[0]) < 0.1


@pytest.mark.parametrize("classes", [2, 3])
def test_weights_take_an_effect_out_of_the_log_odds(classes):
    effect, rest = np.outer(X[:, 0], [0, 2, -1][:classes]), np.outer(X[:, 1], [0, 1, 2][:classes])
    y = indicators(drawn_classes(effect + rest), classes)
    _, weights = family_of_classes(classes).remove_effect(y, effect[:, int(classes == 2) :])
    slopes = LogisticRegression(C=1e6).fit(X[:, :2], class_codes(y), weights).coef_
    slopes = slopes if classes == 2 else slopes[1:] - slopes[0]
    np.testing.assert_allclose(slopes, [[0, 1], [0, 2]][: classes - 1], atol=0.3)


def test_flips_keep_each_rows_noise_and_permutations_move_it():
    y, null = X[:, :1] + 5, FittedValues(np.full((len(X), 1), 7.0), np.full((len(X), 1), 5.0))
    flipped, permuted = (
        Normal().draw(y, null, ONES, rng(), kind) - 7 for kind in ("flip", "permute")
    )
    np.testing.assert_allclose(np.abs(flipped), np.abs(X[:, :1]))
    np.testing.assert_allclose(np.sort(permuted, axis=0), np.sort(X[:, :1], axis=0))
    assert abs(np.corrcoef([X[:, 0], flipped[:, 0], permuted[:, 0]])[0, 1:]).max() < 0.1


@pytest.mark.parametrize(("level", "slope"), [(0, 2), (-3, 0.5)])
def test_drawn_counts_have_the_mean_the_variance_and_the_zeros_of_real_ones(level, slope):
    eta = level + slope * X[:, :1]
    y = rng().poisson(np.exp(eta)).astype(float)
    draws = np.hstack(
        [Poisson().draw(y, FittedValues(eta, eta), ONES, rng(seed)) for seed in range(30)]
    )
    assert draws.min() == 0 and np.mean(draws == 0) == pytest.approx(np.mean(y == 0))
    for part in (X[:, 0] < 0, X[:, 0] > 0):
        assert np.mean(draws[part] / np.exp(eta[part])) == pytest.approx(1, abs=0.05)
        assert np.mean((draws - np.exp(eta))[part] ** 2 / np.exp(eta[part])) == pytest.approx(
            1, abs=0.25
        )


def test_drawn_labels_follow_their_chances_and_keep_every_class():
    eta = 2 * X[:, :1]
    drawn = Binomial().draw(
        indicators(np.arange(len(X)) % 2, 2), FittedValues(eta, eta), ONES, rng()
    )
    assert drawn[eta > 0].mean() == pytest.approx(expit(eta[eta > 0]).mean(), abs=0.04)
    y, hopeless = (
        indicators(np.repeat([0, 1, 2], [1000, 997, 3]), 3),
        np.tile([0.0, 0, -30], (len(X), 1)),
    )
    assert Multinomial().draw(y, FittedValues(hopeless, hopeless), ONES, rng()).sum(axis=0)[2] == 3


def test_unseen_values_give_way_to_seen_ones():
    schema = {"level": pl.Enum(["x", "y", "z"]), "code": pl.Int64}
    seen = pl.DataFrame({"level": ["y", "x", "x", None], "code": [10, 20, 20, 40]}, schema)
    held = pl.DataFrame({"level": ["z", "y", None], "code": [12, None, 40]}, schema)
    assert with_seen_values(held, seen).rows() == [("x", 10), ("y", 20), (None, 40)]


@pytest.fixture
def benchmark_parts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("lineup_cases").Case, importlib.import_module("lineup_trials")


def test_false_discoveries_are_rare(benchmark_parts):
    Case, trials = benchmark_parts
    cases = [
        Case("boosting", data="correlated"),
        Case("forest", data="uneven noise"),
        Case("network", "two classes"),
    ]
    found = [
        trials.is_discovery(trials.bound_model_of(case, seed), fit_null)
        for case in cases
        for seed in range(8)
    ]
    assert sum(found) <= 3  # of 24; a true rate of 5% gives more in one set of seeds out of 33


def test_in_sample_residuals_make_the_false_discoveries_that_held_out_ones_avoid(benchmark_parts):
    Case, trials = benchmark_parts
    bound_models = [trials.bound_model_of(Case("deep forest"), seed) for seed in range(4)]
    assert sum(trials.is_discovery(bound, trials.in_sample_null) for bound in bound_models) >= 3
    assert sum(trials.is_discovery(bound, fit_null) for bound in bound_models) <= 1


def test_interactions_are_found_and_the_benchmarks_shortcut_agrees(benchmark_parts):
    Case, trials = benchmark_parts
    cases = {
        Case("boosting", data="hidden interaction", rows=1000): True,
        Case("boosting", data="nothing else", interaction=1.2, rows=400): True,
        Case("network", data="correlated"): False,
    }
    for case, interacts in cases.items():
        bound = trials.bound_model_of(case, seed=1)
        (lineups,) = make_lineups(bound, ["a"], sweep_features(bound).skipped)[0].values()
        assert (lineups["a"].p_value == 0.05) == trials.is_discovery(bound, fit_null) == interacts
