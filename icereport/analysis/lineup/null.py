"""The null model, g(feature) + h(the rest), by backfitting with h cross-fitted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from icereport.analysis.lineup.additive import AdditiveFit, fit_additive
from icereport.analysis.lineup.basis import Term, standardised
from icereport.analysis.lineup.families import Null, class_codes
from icereport.analysis.lineup.plan import DRAW_STREAM, FOLD_STREAM, Plan
from icereport.analysis.lineup.products import product_terms
from icereport.analysis.lineup.rows import FOLDS, fold_of_rows, with_seen_values
from icereport.engine.general import predict_rows
from icereport.engine.parallel import stop_if_abandoned
from icereport.errors import ModelError
from icereport.inputs.predictor import Predictor
from icereport.inputs.scales import Scale

_MOST_PASSES = 6
_TOLERANCE = (
    0.1  # backfitting has converged when a pass moves g by less than this many SDs of the noise
)
_LOWEST_AMOUNT = 1e-3  # of the average, in place of a prediction that has no logarithm


def fit_null(plan: Plan) -> Null:
    """
    Each pass fits the learner to what g leaves, then refits g in an additive model that has the learner's held-out
    predictions as one more term. The smooth terms of the other features keep a correlated one from taking over g's
    part, and the fitted coefficient of h undoes a learner's shrinkage or overconfidence.
    """
    (terms, fit), rng = smooth_start(plan), plan.rng(FOLD_STREAM)
    rows = _blinded(plan, rng)
    folds = fold_of_rows(
        class_codes(plan.y) if plan.learner.classes else np.sign(plan.y[:, 0]), rng
    )
    # A classifier is told about g through weights alone; if it takes none, every pass would give the same h.
    learns_offset = not plan.learner.classes or plan.learner.weight_keyword is not None
    for _ in range(_MOST_PASSES if learns_offset else 1):
        effect = fit.effect
        rest = _cross_fitted(plan, rows, folds, effect)
        fit = fit_additive([*terms, [standardised(rest)]], plan.y, plan.row_weights, plan.family)
        if fit.size_of(fit.effect - effect) < _TOLERANCE:
            break
    return _with_steeper_effect(fit)


def null_responses(
    plan: Plan, count: int, recipe: Callable[[Plan], Null] = fit_null
) -> list[np.ndarray]:
    """Responses for the fitted rows in which the feature does not interact."""
    null = recipe(plan)
    return [
        plan.family.draw(plan.y, null, plan.row_weights, plan.rng(DRAW_STREAM, draw))
        for draw in range(count)
    ]


def smooth_start(plan: Plan) -> tuple[list[Term], AdditiveFit]:
    """The null model without the learner. It puts g so near its end that one pass is often enough."""
    terms = plan.terms()
    fit = fit_additive(terms, plan.y, plan.row_weights, plan.family)
    products = product_terms(
        plan.features[1:], plan.row_weights[:, None] * (plan.y - plan.family.mean(fit.null.eta))
    )
    terms += products
    return terms, fit_additive(terms, plan.y, plan.row_weights, plan.family) if products else fit


def _blinded(plan: Plan, rng: np.random.Generator) -> pl.DataFrame:
    """The rows with the feature shuffled: it tells h nothing, yet a pipeline finds every column that it names."""
    return plan.rows.with_columns(
        plan.rows.select(plan.grid_values.columns)[rng.permutation(plan.rows.height)]
    )


def rest_to_learn(plan: Plan, effect: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The response and the weights that h is fitted to, given g."""
    y, tilt = plan.family.without(plan.y, effect)
    if tilt is None:
        return y, plan.weights
    # The total weight stays the same, or the learner's penalties would change their meaning.
    return y, plan.row_weights * tilt / np.average(tilt, weights=plan.row_weights)


def on_null_scale(plan: Plan, predictor: Predictor, raw: np.ndarray) -> np.ndarray:
    """A learner's predictions on the scale where the null is additive, with a column for each of `plan.y`."""
    link, epsilon = predictor.model.link, predictor.model.epsilon
    if plan.learner.classes:
        link = "probability" if link == "value" else link
        scores = Scale("centered_logodds", link, epsilon).apply(
            raw.clip(0, 1) if link == "probability" else raw
        )
        return scores[:, 1:] - scores[:, :1] if scores.shape[1] == 2 else scores
    amounts = Scale("response", link, epsilon).apply(raw)
    if plan.family.scale == "log":
        return np.log(np.maximum(amounts, _LOWEST_AMOUNT * plan.y.mean(axis=0)))
    return amounts


def _with_steeper_effect(fit: AdditiveFit) -> Null:
    """
    The stronger a feature's effect, the more interaction a learner invents for it, so a g that came out too weak
    would flatter the real panel. The null takes the benefit of that doubt: g grows by one standard error.
    """
    return replace(fit.null, eta=fit.null.eta + fit.steeper)


def _cross_fitted(
    plan: Plan, rows: pl.DataFrame, folds: np.ndarray, effect: np.ndarray
) -> np.ndarray:
    """h at each row, from a learner that never saw the row. In-sample residuals would be too small."""
    y, weights = rest_to_learn(plan, effect)
    answers = []
    for fold in range(FOLDS):
        stop_if_abandoned()
        seen, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        predictor = plan.learner.fit(
            rows[seen], y[seen], None if weights is None else weights[seen]
        )
        answers.append(
            on_null_scale(plan, predictor, _predict_held(predictor, rows[held], rows[seen]))
        )
    rest = np.concatenate(answers)[np.argsort(np.argsort(folds, kind="stable"))]
    if not np.isfinite(rest).all():
        raise ModelError("some of its predictions are not finite")
    return rest


def _predict_held(predictor: Predictor, held: pl.DataFrame, seen: pl.DataFrame) -> np.ndarray:
    try:
        return predict_rows(predictor, held)
    except ModelError:  # a strict encoder refuses a rare level whose rows are all in this fold
        return predict_rows(predictor, with_seen_values(held, seen))
