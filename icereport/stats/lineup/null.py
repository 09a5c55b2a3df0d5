"""
Fits the null model, in which the tested feature does not interact, and draws responses from it.

The model is g(feature) + h(the other features), where g is a smooth term and h is the learner.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.ndimage import uniform_filter1d

from icereport.models.response_types.families import FittedValues
from icereport.stats.glm import AdditiveFit, fit_additive
from icereport.stats.lineup.plan import DRAW_STREAM, FOLD_STREAM, FOLDS, Plan
from icereport.stats.refitting import assign_folds, out_of_fold_eta
from icereport.stats.splines import AdditiveTerm, product_terms, standardised

_MOST_PASSES = 6
_TOLERANCE = 0.1  # backfitting stops when a pass moves g by less than this many SDs of the noise
_DRIFT_ROWS = 7  # neighbours in time, over which errors are averaged
_MOST_DRIFT = 2  # times a large effect


def fit_null(plan: Plan) -> FittedValues:
    """
    Fit g and h by backfitting.

    Each pass fits the learner to what g leaves. It then refits g in an additive model that has the
    learner's predictions as one more term. The other features' smooth terms keep a correlated one
    from taking over g's part, and h's coefficient undoes a learner's shrinkage or overconfidence.
    """
    terms, fit = smooth_start(plan)
    rng = plan.rng(FOLD_STREAM)
    rows = _with_feature_shuffled(plan, rng)
    blocks = None if plan.order is None else plan.order.codes
    folds = assign_folds(plan.family.strata(plan.y), FOLDS, rng, blocks)
    passes = _MOST_PASSES
    if plan.learner.classes and plan.learner.weight_keyword is None:
        passes = 1  # a classifier learns of g only through weights, so h would never change
    for _ in range(passes):
        g = fit.effect
        y, weights = rest_to_learn(plan, g)
        # In-sample predictions would leave residuals that are too small.
        h = out_of_fold_eta(plan.learner, rows, y, weights, folds, typical_y=plan.y)
        with_h = [*terms, [standardised(h)]]
        fit = fit_additive(with_h, plan.y, plan.row_weights, plan.family)
        if fit.size_of(fit.effect - g) < _TOLERANCE:
            break
    # The stronger a feature's effect, the more interaction a learner invents for it. A g that came
    # out too weak would favour the real panel, so g is made steeper by one standard error.
    null = replace(fit.fitted, eta=fit.fitted.eta + fit.steeper)
    if plan.order is None:
        return null
    # A row's neighbours in time share its error, so leaving out the row alone is not enough.
    held_out = np.empty(null.eta.shape)
    for fold in np.unique(folds):
        without = fit_additive(with_h, plan.y, plan.row_weights * (folds != fold), plan.family)
        held_out[folds == fold] = without.fitted.eta[folds == fold]
    return replace(null, held_out=held_out)


def null_responses(
    plan: Plan, count: int, recipe: Callable[[Plan], FittedValues] = fit_null
) -> list[np.ndarray]:
    """`count` responses for the fitted rows, in which the feature does not interact."""
    null = recipe(plan)
    return [_draw(plan, null, plan.rng(DRAW_STREAM, draw)) for draw in range(count)]


def _draw(plan: Plan, null: FittedValues, rng: np.random.Generator) -> np.ndarray:
    """In a series, the made-up errors must drift as the real ones do, or the real panel shows."""
    family = plan.family
    order = plan.order
    if order is not None and family.is_linear and not family.is_nonnegative:
        signs = rng.choice([-1.0, 1.0], (order.codes.max() + 1, 1))
        return null.eta + signs[order.codes] * (plan.y - null.held_out)
    if order is not None and order.places is not None:
        null = _with_drift_moved(plan, null, np.argsort(order.places, kind="stable"), rng)
    return family.draw(plan.y, null, plan.row_weights, rng, plan.residuals)


def _with_drift_moved(
    plan: Plan, null: FittedValues, in_order: np.ndarray, rng: np.random.Generator
) -> FittedValues:
    """Classes and amounts cannot be flipped, so their errors' drift is moved to another time."""
    mean = plan.family.mean(null.held_out)
    errors, slopes = (
        uniform_filter1d((plan.row_weights[:, None] * one)[in_order], _DRIFT_ROWS, axis=0)
        for one in (plan.y - mean, plan.family.slope(mean))
    )
    limit = _MOST_DRIFT * plan.family.unit(plan.y)
    drift = np.clip(errors / slopes, -limit, limit)
    steps = rng.integers(_DRIFT_ROWS, len(drift) - _DRIFT_ROWS)
    to_rows = np.argsort(in_order)
    moved = np.roll(drift, steps, axis=0)
    return FittedValues(null.eta + moved[to_rows], null.held_out + drift[to_rows])


def smooth_start(plan: Plan) -> tuple[list[AdditiveTerm], AdditiveFit]:
    """The null model without the learner. Its g is so close that one pass is often enough."""
    terms = plan.terms()
    fit = fit_additive(terms, plan.y, plan.row_weights, plan.family)
    # A small learner finds only part of an interaction between two other features. Responses that
    # lack the rest of it are easier to fit than real ones, which makes the real panel stand out.
    residuals = plan.y - plan.family.mean(fit.fitted.eta)
    products = product_terms(plan.others, plan.row_weights[:, None] * residuals)
    if products:
        terms += products
        fit = fit_additive(terms, plan.y, plan.row_weights, plan.family)
    return terms, fit


def rest_to_learn(plan: Plan, g: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The response and the weights that h is fitted to, given g at each row."""
    y, factors = plan.family.remove_effect(plan.y, g)
    if factors is None:
        return y, plan.weights
    # The total weight stays the same, or the learner's penalties would change their meaning.
    return y, plan.row_weights * factors / np.average(factors, weights=plan.row_weights)


def _with_feature_shuffled(plan: Plan, rng: np.random.Generator) -> pl.DataFrame:
    """Shuffled, the feature tells h nothing, yet a pipeline finds every column that it names."""
    feature = plan.rows.select(plan.grid_values.columns)
    return plan.rows.with_columns(feature[rng.permutation(plan.rows.height)])
