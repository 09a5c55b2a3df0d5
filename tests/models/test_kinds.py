"""Each kind of output against closed forms, and each family against scikit-learn's losses."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

from icereport.models.base import Model
from icereport.models.declared import RawOutput
from icereport.models.response_types import response_type_of
from icereport.models.response_types.families import (
    Binomial,
    Gamma,
    Normal,
    Poisson,
    Probit,
    family_of_classes,
    indicators,
)
from icereport.models.response_types.survival import concordance
from icereport.models.scales import choose_scale, other_scale
from icereport.results.output import Output

ETA = np.random.default_rng(0).normal(size=(50, 3))
FIRST = ETA[:, :1]
CENTRED = ETA - ETA.mean(axis=1, keepdims=True)
BOTH_CLASSES = np.hstack([-FIRST, FIRST])
SURVIVAL = np.exp(-np.exp(ETA / 2))
LABELS = np.eye(3)[ETA.argmax(axis=1)]


def giving(link="value", **declared):
    model = Model(len)
    model.output = RawOutput(link, **declared)
    return model


@pytest.mark.parametrize(
    ("declared", "raw", "name", "values", "response"),
    [
        ({}, FIRST, "response", FIRST, None),
        ({"log_shift": 1.0}, np.expm1(FIRST), "log", FIRST, np.expm1(FIRST)),
        ({"link": "log"}, FIRST, "log", FIRST, np.exp(FIRST)),
        ({"link": "margin"}, FIRST, "logodds", BOTH_CLASSES, expit(BOTH_CLASSES)),
        ({"link": "margin"}, ETA, "centered_logodds", CENTRED, softmax(ETA, axis=1)),
        ({"link": "probability"}, expit(FIRST), "logodds", BOTH_CLASSES, expit(BOTH_CLASSES)),
        ({"link": "probability", "multi_label": True}, expit(ETA), "logodds", ETA, expit(ETA)),
        ({"link": "score"}, FIRST, "margin", BOTH_CLASSES, None),
        ({"link": "label"}, LABELS, "response", LABELS, None),
        ({"link": "bare_score"}, FIRST, "response", FIRST, None),
        ({"link": "log_risk"}, FIRST, "log", FIRST, np.exp(FIRST)),
        ({"link": "survival"}, SURVIVAL, "cloglog", ETA / 2, 1 - SURVIVAL),
    ],
)
def test_what_an_adapter_declares_sets_both_scales(declared, raw, name, values, response):
    scale = choose_scale("auto", giving(**declared), raw)
    assert scale.name == name
    np.testing.assert_allclose(scale.apply(raw), values)
    other = other_scale(scale, values.shape[1])
    if response is None:
        assert other is None
    else:
        np.testing.assert_allclose(other.apply(raw), response)


def test_two_classes_have_one_output_but_two_questions_have_two():
    assert response_type_of(giving("probability")).default_columns(2) == [1]
    assert response_type_of(giving("probability", multi_label=True)).default_columns(2) == [
        0,
        1,
    ]


@pytest.mark.parametrize("seed", range(4))
def test_concordance_counts_every_pair_that_can_be_ordered(seed):
    rng = np.random.default_rng(seed)
    risk, time = rng.integers(12, size=(2, 60))
    had_event = rng.random(60) < 0.6
    weights = rng.random(60)
    outlives = (time > time[:, None]) | ((time == time[:, None]) & ~had_event)
    pairs = np.outer(weights * had_event, weights) * outlives
    credit = (np.sign(risk[:, None] - risk) + 1) / 2
    expected = (pairs * credit).sum() / pairs.sum()
    assert concordance(risk, had_event, time, weights) == pytest.approx(expected)


def test_losses_of_numbers_match_scikit_learns():
    y = np.random.default_rng(1).poisson(1.0, FIRST.shape)
    mean = np.exp(FIRST)
    assert Normal().deviance(y, mean).mean() == pytest.approx(mean_squared_error(y, mean))
    assert Poisson().deviance(y, mean).mean() == pytest.approx(mean_poisson_deviance(y, mean))


@pytest.mark.parametrize(("classes", "eta"), [(2, FIRST), (3, ETA)])
def test_the_loss_of_classes_is_twice_the_log_loss(classes, eta):
    codes = np.arange(len(eta)) % classes
    mean = family_of_classes(classes).mean(eta)
    loss = family_of_classes(classes).deviance(indicators(codes, classes), mean).sum(axis=1)
    assert loss.mean() == pytest.approx(2 * log_loss(codes, mean))


@pytest.mark.parametrize("family", [Normal(), Poisson(), Gamma(), Binomial(), Probit()])
def test_a_familys_slope_and_link_agree_with_its_mean(family):
    slope = (family.mean(FIRST + 1e-6) - family.mean(FIRST - 1e-6)) / 2e-6
    np.testing.assert_allclose(family.slope(family.mean(FIRST)), slope, rtol=1e-6)
    np.testing.assert_allclose(family.link(family.mean(FIRST)), FIRST)


@pytest.mark.parametrize(
    ("output", "word", "quantity", "phrase"),
    [
        (Output("y", "response"), "response", "prediction", "the prediction"),
        (Output("y", "response", False, "rent"), "response", "predicted rent", "the prediction"),
        (Output("y", "log"), "log", "log of the prediction", "the log of the prediction"),
        (
            Output("y", "log", False, "rent", 1.0),
            "log",
            "log of (1 + predicted rent)",
            "the log of the prediction",
        ),
        (Output(1, "response", True), "probability", "probability", "the probability"),
        (
            Output(1, "logodds", True, "sale"),
            "log-odds",
            "log-odds of sale",
            "the log-odds of sale",
        ),
    ],
)
def test_an_output_gives_the_words_for_its_scale(output, word, quantity, phrase):
    assert output.scale_word() == word
    assert output.quantity() == quantity
    assert output.subject_phrase() == phrase
