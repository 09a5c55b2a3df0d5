"""
Finds by trial what a model may not declare: a logistic link, ordered classes, and its own cut-off.

A link bends parallel curves apart, and that must not pass for an interaction.
"""

from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import logit, ndtri

from icereport.data.pandas_edge import in_row_order
from icereport.data.table import Table
from icereport.errors import ModelError
from icereport.maths.grids import roundest_between
from icereport.models.answers import are_class_probabilities
from icereport.models.base import Model, has_method
from icereport.models.estimators import Estimator
from icereport.models.pipelines import unwrap
from icereport.models.probes import PROBE_ROWS, ask, calling, sampled_rows
from icereport.models.response_types import response_type_of
from icereport.models.response_types.ordinal import tails_of
from icereport.process import silence_warnings

_BASE_ROWS = 12
_MOST_COLUMNS = 50
_MOST_LEFT = 1e-3  # of the bend on other scales, for effects to count as equal on a link's
_LEAST_BEND = 1e-3  # as a share of an effect; rounding bends it by less
_LEAST_TAIL = 1e-4  # a smaller probability has too few digits in single precision
_DOUBLE_PRECISION = 1e-4  # times those two limits
_CUT_OFF_ROWS = 500
_CUT_OFF_ATTRIBUTES = ("best_threshold_", "threshold_", "threshold")
_SLACK = 1e-6


def detect_link(model: Model, table: Table, seed: int) -> None:
    """Add to what the model says of its output, wherever a trial on the table shows more."""
    is_value = model.link == "value" and not model.output.log_shift
    if is_value and _holds_shares(table.target):
        model.output = replace(model.output, of_shares=True)
    may_be_ordinal = model.link in ("value", "probability") and len(model.labels) > 2
    may_be_logistic = is_value and len(model.labels) == 1 and model.output.default_scale == "auto"
    if may_be_ordinal and not model.output.multi_label:
        _detect_order(model, table, seed)
    elif may_be_logistic and _is_logistic(model, table, seed):
        model.output = replace(model.output, default_scale="logodds")
    elif len(model.labels) == 2 and model.link in ("margin", "probability", "score"):
        model.output = replace(model.output, cut_off=_own_cut_off(model, table, seed))


def _holds_shares(target: np.ndarray | None) -> bool:
    """Whether the target holds numbers, and not just the answers 0 and 1."""
    if target is None or target.ndim > 1:
        return False
    numbers = pd.to_numeric(pd.Series(target), errors="coerce").dropna()
    return not numbers.isin([0, 1]).all()


# A logistic link


def _is_logistic(model: Model, table: Table, seed: int) -> bool:
    """Whether some column moves every row's log-odds alike, and not its response or logarithm."""
    rows = sampled_rows(table, PROBE_ROWS, seed)
    base = rows.head(_BASE_ROWS)
    before = ask(model, table.layout, base)
    if before is None or not ((before >= 0) & (before <= 1)).all():
        return False
    changed = []
    for column in rows[:, :_MOST_COLUMNS]:
        values = column.drop_nulls().unique().sort()
        if len(values) > 1:
            for place in (len(values) // 4, 3 * len(values) // 4):
                changed.append(base.with_columns(values.new_from_index(place, base.height)))
    found = ask(model, table.layout, pl.concat(changed)) if changed else None
    if found is None or not ((found >= 0) & (found <= 1)).all():
        return False
    # Where events are rare, only double precision tells log-odds from a logarithm.
    return any(
        _moves_logodds_alike(low, high, rounding)
        for rounding in (1, _DOUBLE_PRECISION)
        for low, high in found.reshape(-1, 2, base.height)
    )


def _moves_logodds_alike(before: np.ndarray, after: np.ndarray, rounding: float) -> bool:
    tails = np.minimum(np.minimum(before, after), 1 - np.maximum(before, after))
    is_precise = tails > rounding * _LEAST_TAIL
    before, after = before[is_precise], after[is_precise]
    # Two kinds of row can mirror each other by design, as a table of shares may.
    if len(np.unique(before)) < 3 or (before == after).all():
        return False
    others = min(_bend(after - before), _bend(np.log(after / before)))
    is_bent = others > rounding * _LEAST_BEND
    return is_bent and _bend(logit(after) - logit(before)) < _MOST_LEFT * others


def _bend(effects: np.ndarray) -> float:
    """How much (rows) effects differ, as a share of the largest."""
    return float(np.ptp(effects) / np.abs(effects).max())


# Ordered classes


def _detect_order(model: Model, table: Table, seed: int) -> None:
    """In an ordinal model, the cuts between classes lie equally far apart in every row."""
    probabilities = ask(model, table.layout, sampled_rows(table, PROBE_ROWS, seed))
    if probabilities is None or not are_class_probabilities(probabilities):
        return
    below, above = (tail[:, 1:] for tail in tails_of(probabilities))
    for scale, link in (("logodds", logit), ("probit", ndtri)):
        cuts = np.where(np.minimum(below, above) > _LEAST_TAIL, link(above), np.nan)
        with silence_warnings:  # a far cut may be imprecise in every row
            spread = np.nanmax(np.nanstd(cuts, axis=0))
            gaps = np.diff(cuts, axis=1)
            wobble = np.nanmax(np.nanstd(gaps, axis=0))
        is_tried = np.isfinite(gaps).sum(axis=0).max() > 2
        if is_tried and spread > _LEAST_BEND and wobble < _MOST_LEFT * spread:
            model.output = replace(model.output, link="probability", ordinal_scale=scale)
            return


# The cut-off


def _own_cut_off(model: Model, table: Table, seed: int) -> float | None:
    """The response from which `predict` gives the second class, unless that is the likelier one."""
    if not isinstance(model, Estimator) or not has_method(model.estimator, "predict"):
        return None
    if model.output.asked == "predict" or model.output.multi_label or model.method is not None:
        return None
    usual = 0.0 if model.link == "score" else 0.5
    holders = (model.estimator, unwrap(model.estimator).final)
    named = [getattr(one, name, None) for one in holders for name in _CUT_OFF_ATTRIBUTES]
    declared = {float(value) for value in named if isinstance(value, Real)} - {usual}
    for count in (_CUT_OFF_ROWS, None):
        low, high = _gap_between_classes(model, table, sampled_rows(table, count, seed))
        # An attribute of that name may be for something else, so it counts only if it alone suits.
        suiting = [
            one for one in (usual, *sorted(declared)) if low - _SLACK <= one <= high + _SLACK
        ]
        if len(suiting) == 1 or (suiting and count is None):
            return None if suiting[0] == usual else suiting[0]
        if not suiting and not low < high:
            return None  # no cut-off gives its decisions
    if not np.isfinite(high - low):
        return None  # it gives every row one class
    return -roundest_between(-high, -low)


def _gap_between_classes(model: Model, table: Table, rows: pl.DataFrame) -> tuple[float, float]:
    """The highest response among rows of the first class, and the lowest among the second's."""
    raw = ask(model, table.layout, rows)
    try:
        with calling(model):
            native = table.layout.build(rows)
            decided = np.ravel(in_row_order(model.estimator.predict(native), native))
    except ModelError:
        return np.nan, np.nan
    if raw is None or len(decided) != len(raw) or not set(decided) <= set(model.labels):
        return np.nan, np.nan
    responses = response_type_of(model).to_scale(raw, "response", floor=0)[:, 1]
    is_second = decided == model.labels[1]
    return responses[~is_second].max(initial=-np.inf), responses[is_second].min(initial=np.inf)
