"""A model that is additive behind a link that it does not declare."""

import numpy as np
import pytest
from scipy.special import expit, ndtr, softmax

import icereport

from simulations import uniform

X = uniform(120, "abc")


def margin(rows):
    return (rows.a + np.sin(3 * rows.b) - rows.c**2).to_numpy()


def found(function, **settings):
    report = icereport.explain(function, X, grid=8, pairs=0, jobs=1, **settings)
    return report.audit.outputs[0].additive_scale


@pytest.mark.parametrize(
    ("inverse_link", "words", "setting"),
    [
        (np.exp, "log scale", "log"),
        (lambda eta: np.exp(eta.astype(np.float32)).astype(float) * 1.1, "log scale", "log"),
        (lambda eta: expit(eta - 9), "log-odds scale", "logodds"),
        (ndtr, "probit scale", "probit"),
        (lambda eta: 1 - np.exp(-np.exp(eta)), "complementary log-log scale", None),
        (lambda eta: np.expm1(eta + 4), "log(1 + prediction) scale", None),
        (lambda eta: (eta + 4) ** 2, "square-root scale", None),
        (lambda eta: 1 / (eta + 4), "reciprocal scale", None),
        (
            lambda eta: softmax(np.outer(eta, [1, 0, -2]), axis=1),
            "centred log-odds scale",
            "centered_logodds",
        ),
    ],
)
def test_the_scale_is_found(inverse_link, words, setting):
    def function(rows):
        return inverse_link(margin(rows))

    # Left to itself, the report would find a logistic link and start from the log-odds.
    scale = found(function, scale="response" if setting == "logodds" else "auto")
    assert (scale.words, scale.setting) == (words, setting)
    if setting:
        curves = icereport.ice(function, X, grid=8, scale=setting)
        assert all(np.ptp(one.ice - one.ice[:, :1], axis=0).max() < 1e-5 for one in curves.values())


def test_a_sum_that_is_shown_on_the_log_scale_is_additive_on_its_own():
    assert found(lambda rows: margin(rows) + 4, scale="log").setting == "response"


@pytest.mark.parametrize(
    "function",
    [
        margin,
        lambda rows: rows.a * rows.b,
        lambda rows: np.exp(margin(rows) + 0.01 * rows.b * rows.c),
        lambda rows: 1e9 + rows.a * rows.b,
        lambda rows: 1 + ((rows.a > 0) & (rows.b > 0)) + 0.0 * rows.c + 0.5 * (rows.b > 0),
    ],
)
def test_none_is_claimed_for_an_additive_model_or_a_real_interaction(function):
    assert found(function) is None
