"""Sets up the search of one output's errors, and measures each miss that it finds."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.features import column_feature
from icereport.curves.grids import Unsweepable
from icereport.data.frames import as_table
from icereport.models.response_types.families import Binomial, Family, Gamma, Normal, Poisson
from icereport.models.response_types.losses import Deviance, LogLoss, Loss, SquaredLogError
from icereport.models.response_types.target import Target
from icereport.process import one_blas_thread
from icereport.results.axis import FEWEST_ROWS_SHOWN, Axis, Column
from icereport.results.missed import Bands, Measure, Miss, Missed, Side
from icereport.results.output import Output
from icereport.results.segments import Means
from icereport.settings import Settings
from icereport.stats.missed.regions import cuts_of
from icereport.stats.missed.search import MOST_LEVELS, Found, MissSearch
from icereport.stats.observed import Totals
from icereport.stats.subgroups import Condition
from icereport.stats.target import CannotScore, Predictions

LEVEL = 0.05  # the chance of any false finding in a report

_FEWEST_ROWS = 100
_FEWEST_EVENTS = 10
_FEWEST_GROUPS = 8
_LEAST_PROBABILITY = 1e-4  # a forest's 0 has no log-odds
_LEAST_AMOUNT = 1e-6  # of the mean prediction
_ROUNDING = 1e-6  # errors below this share of the target's SD are no misses
_BANDS = 8
_MOST_BANDED_LEVELS = 12


@dataclass(frozen=True, eq=False)
class _Judged:
    """The rows that have a target, a prediction and some weight."""

    totals: Totals  # in logarithms, for a model that was fitted to them
    target: Target  # per unit of exposure, with the prediction as its offset
    own_offset: np.ndarray
    measure: Measure
    shift: float  # added before those logarithms

    def figures(self, rows: np.ndarray) -> tuple[float, float]:
        """What was observed and what was expected in some of the rows, given as booleans."""
        assert self.totals.observed is not None
        if self.measure == "total":
            return float(self.totals.observed[rows].sum()), float(self.totals.predicted[rows].sum())
        means = self.means(np.where(rows, 0, -1), 1)
        assert means.observed is not None
        return float(means.observed[0]), float(means.predicted[0])

    def means(self, codes: np.ndarray, count: int) -> Means:
        """The means on the response's own scale."""
        means = self.totals.means(codes, count)
        if self.measure != "geometric mean":
            return means
        logs = np.array([means.predicted, means.observed, means.low, means.high])
        return Means(means.rows, *(np.exp(logs) - self.shift))


def find_missed(bound: BoundModel, predictions: Predictions) -> dict[Output, Missed]:
    """Search each output's errors along every feature and segment, in all the rows at hand."""
    table = bound.table
    if table.target is None:
        return {}
    groupings = [one.codes for one in table.groupings]
    if table.groups is not None and not groupings:
        groupings = [table.groups]
    columns = _columns(bound)
    level = LEVEL / len(bound.outputs)
    held_out = bound.settings.held_out
    return {
        output: search_errors(columns, predictions, output, column, groupings, level, held_out)
        for output, column in bound.outputs.items()
    }


def _columns(bound: BoundModel) -> list[Column]:
    """Each feature and segment. A short `grid` must not hide a level from the search."""
    table = bound.table
    features = dict(bound.catalogue.features)
    sources = {name: table for name in features if name in table.layout.levels}
    for name, series in table.segments.items():
        if name not in features:
            sources[name] = as_table(series.to_frame(), Settings(rows=None))
            if name in map(str, bound.settings.nominal):
                sources[name] = sources[name].as_nominal(name)
    for name, source in sources.items():
        with suppress(Unsweepable):  # a segment that is constant, or names each row
            features[name] = column_feature(source, name, None, Settings(grid=MOST_LEVELS))
    return [Column(feature.axis, feature.positions) for feature in features.values()]


def search_errors(
    columns: Iterable[Column],
    predictions: Predictions,
    output: Output,
    column: int,
    groupings: Iterable[np.ndarray],
    level: float,
    held_out: bool,
) -> Missed:
    """The misses of the output in this `column`, with a chance of `level` that any is false."""
    try:
        rows, judged = _judged_rows(predictions, output, column)
    except CannotScore as error:
        return Missed(untested_reason=str(error))
    target = judged.target
    varying = [replace(one, values=one.values[rows]) for one in columns]
    varying = [one for one in varying if _varies(one.values)]
    groups = [np.unique(codes[rows], return_inverse=True)[1] for codes in groupings]
    if any(codes.max() + 1 < _FEWEST_GROUPS for codes in groups):
        reason = f"The search needs {_FEWEST_GROUPS} independent groups of rows; pass more."
        return Missed(untested_reason=reason)

    with one_blas_thread:
        search = MissSearch(varying, target, judged.own_offset, groups, level, held_out)
        found, detectable = search.run(_prediction_column(predictions.responses[rows, column]))
        misses = [_measured(one, search, judged, LEVEL / level) for one in found]
    return Missed(
        misses=tuple(sorted(misses, key=lambda miss: miss.loss_saved, reverse=True)),
        rows=len(rows),
        features=len(varying),
        link="log" if judged.measure == "geometric mean" else target.family.scale,
        loss=_loss_of(judged).name,
        measure=judged.measure,
        detectable=detectable,
        overall=_overall(judged),
    )


def _judged_rows(
    predictions: Predictions, output: Output, column: int
) -> tuple[np.ndarray, _Judged]:
    """The indices of the rows that can be searched, and their target. Raises `CannotScore`."""
    if predictions.mismatch is not None:
        raise CannotScore(predictions.mismatch)
    totals = Totals.of(predictions, output, column)
    loss = predictions.loss
    if totals.observed is None or not isinstance(loss, Deviance | LogLoss | SquaredLogError):
        raise CannotScore(
            "The search sets the target's mean against the prediction, and this model predicts "
            "neither a mean nor a probability."
        )
    observed = totals.observed
    expected = totals.predicted
    responses = predictions.responses[:, column].astype(float)
    shift = 0.0
    if isinstance(loss, SquaredLogError):
        shift = loss.shift
        with np.errstate(invalid="ignore", divide="ignore"):
            rates = observed / totals.exposures, expected / totals.exposures, responses
            observed, expected, responses = (np.log(rate + shift) for rate in rates)
        totals = replace(totals, exposures=np.ones(len(observed)), values="numbers")

    rows = np.flatnonzero(np.isfinite(observed + expected) & (totals.weights > 0))
    if len(rows) < _FEWEST_ROWS:
        raise CannotScore(
            f"The search needs {_FEWEST_ROWS} rows with a target, and there are {len(rows)}; "
            "pass more rows."
        )
    observed, expected, exposures = observed[rows], expected[rows], totals.exposures[rows]
    weights = totals.weights[rows]
    clusters = None if totals.clusters is None else totals.clusters[rows]
    totals = Totals(expected, observed, weights, exposures, clusters, totals.values)

    has_exposure = predictions.exposure is not None
    family = _family(loss, output.scale == "log" or has_exposure, observed, expected)
    margin = _margin(family, expected / exposures)
    sizes = weights * exposures
    target = Target(family, observed / exposures, sizes / sizes.mean(), margin)
    _require_errors(target)
    own_offset = margin - _margin(family, responses[rows])

    # A weighted total would be a number that the reader cannot find in the table.
    counts_events = totals.values != "numbers" and not family.is_linear
    measure: Measure = "mean"
    if isinstance(loss, SquaredLogError):
        measure = "geometric mean"
    elif (counts_events or has_exposure) and not np.ptp(weights):
        measure = "total"
    return rows, _Judged(totals, target, own_offset, measure, shift)


def _require_errors(target: Target) -> None:
    if target.effective_rows < 2 * _FEWEST_EVENTS:
        raise CannotScore(
            f"The search needs {_FEWEST_EVENTS} rows in which the target differs from its "
            "commonest value; pass more rows."
        )
    errors = target.values - target.family.mean(target.offset)
    least = 2 * _LEAST_PROBABILITY if target.family.is_bounded else _ROUNDING * target.values.std()
    if errors.std() <= least:
        raise CannotScore(
            "The model reproduces the target in every row, so it has no errors to search; "
            "pass rows that it was not fitted on."
        )


def _family(loss: Loss, multiplies: bool, observed: np.ndarray, expected: np.ndarray) -> Family:
    """The family in which the model's effects add up. A wrong variance only costs power."""
    if isinstance(loss, LogLoss):
        return Binomial()
    if not isinstance(loss, Deviance) or observed.min() < 0 or expected.min() < 0:
        return Normal()
    if loss.power >= 2 and observed.min() > 0:
        return Gamma()
    if expected.any() and (loss.power >= 1 or multiplies):
        return Poisson()
    return Normal()


def _margin(family: Family, predicted: np.ndarray) -> np.ndarray:
    if family.is_bounded:
        return family.link(predicted.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    if family.is_linear:
        return predicted
    return family.link(np.maximum(predicted, _LEAST_AMOUNT * predicted.mean()))


def _loss_of(judged: _Judged) -> Loss:
    family = judged.target.family
    if judged.measure == "geometric mean":
        return SquaredLogError(judged.shift)
    if family.is_bounded:
        return LogLoss(are_rivals=False)
    return Deviance({Normal: 0, Poisson: 1, Gamma: 2}[type(family)])


def _varies(values: np.ndarray) -> bool:
    present = values[np.isfinite(values)]
    return len(present) > 0 and (len(present) < len(values) or np.ptp(present) > 0)


def _prediction_column(responses: np.ndarray) -> Column:
    ends = np.unique([responses.min(), responses.max()]).astype(float)
    axis = Axis("the prediction", "number", ends, ends, np.full(len(ends), 1 / len(ends)))
    return Column(axis, responses.astype(float))


def _overall(judged: _Judged) -> tuple[float, float] | None:
    """The figures of all the rows, if the model is off in level, which colours every region's."""
    everyone = np.ones(len(judged.target.values), dtype=bool)
    means = judged.means(np.zeros(len(everyone), dtype=int), 1)
    assert means.low is not None and means.high is not None
    if means.predicted[0] < means.low[0] or means.predicted[0] > means.high[0]:
        return judged.figures(everyone)
    return None


def _measured(found: Found, search: MissSearch, judged: _Judged, outputs: float) -> Miss:
    region = found.region
    first, *others = region.conditions.values()
    observed, expected = judged.figures(region.rows)

    mended = search.errors([*found.own_effects, found.term])
    # Akaike's allowance, so that the figure is what new rows would show.
    by_chance = 2 * mended.dispersion * mended.column_count
    saved = (search.raw.deviance - mended.deviance - by_chance) / search.raw.deviance

    effect, low, high = search.errors([*found.own_effects, region.rows[:, None]]).last_effect()
    bands, codes = _bands(first)
    return Miss(
        sides=tuple(map(_side, region.conditions.values())),
        rows=int(region.rows.sum()),
        observed=observed,
        expected=expected,
        p_value=min(1.0, found.p_value * outputs),
        loss_saved=max(0.0, saved),
        effect=effect,
        effect_low=low,
        effect_high=high,
        bands=bands,
        means=_band_means(judged, others, codes, len(bands.inside), region.rows),
        of_prediction=found.of_prediction,
    )


def _side(condition: Condition) -> Side:
    column = condition.column
    levels = None
    if condition.levels is not None:
        levels = tuple(column.axis.label(level) for level in sorted(condition.levels))
    low, high = (
        float(end) if np.isfinite(end) else None for end in (condition.low, condition.high)
    )
    return Side(column.name, str(condition), low, high, levels, condition.or_missing)


def _bands(condition: Condition) -> tuple[Bands, np.ndarray]:
    """A chart's bands, none of which straddles a bound, and each row's band or else -1."""
    column = condition.column
    values = column.values
    is_missing = np.isnan(values)
    distinct, counts = np.unique(values[~is_missing], return_counts=True)
    are_ranges = not column.axis.nominal and len(distinct) > _MOST_BANDED_LEVELS
    if are_ranges:
        cuts = _cuts_with_bounds(condition)
        labels = [condition.bound_text(cut) for cut in cuts]
        codes = np.searchsorted(cuts, values)
    else:
        commonest = np.argsort(-counts, kind="stable")[:_MOST_BANDED_LEVELS]
        common = distinct[commonest[counts[commonest] >= FEWEST_ROWS_SHOWN]]
        shown = np.union1d(common, list(condition.levels or ()))
        labels = [column.axis.label(value) for value in shown]
        codes = np.where(np.isin(values, shown), np.searchsorted(shown, values), -1)

    has_missing = bool(is_missing.sum() >= FEWEST_ROWS_SHOWN)
    count = len(labels) + are_ranges + has_missing
    codes[is_missing] = count - 1 if has_missing else -1
    inside = np.isin(np.arange(count), codes[condition.holds])
    return Bands(tuple(labels), are_ranges, has_missing, tuple(inside.tolist())), codes


def _cuts_with_bounds(condition: Condition) -> np.ndarray:
    """Round cuts. One that is close to a bound of the condition gives way to it."""
    values = condition.column.values
    bounds = np.array([end for end in (condition.low, condition.high) if np.isfinite(end)])
    cuts = cuts_of(condition.column, _BANDS)
    for bound in bounds:
        between = np.array([np.mean((values <= cut) != (values <= bound)) for cut in cuts])
        cuts = cuts[between > 0.5 / _BANDS]
    return np.union1d(cuts, bounds)


def _band_means(
    judged: _Judged, splits: list[Condition], codes: np.ndarray, count: int, in_region: np.ndarray
) -> Means:
    for split in splits:
        codes = np.where(split.holds | (codes < 0), codes, codes + count)
        count *= 2
    rows = np.bincount(codes + 1, minlength=count + 1)[1:]
    is_shown = (codes >= 0) & (rows[codes] >= FEWEST_ROWS_SHOWN)
    # The region's figure less its bands' would give those of the few rows that are left out.
    if 0 < np.sum(in_region & ~is_shown) < FEWEST_ROWS_SHOWN:
        smallest = min(np.unique(codes[in_region & is_shown]), key=rows.__getitem__, default=-1)
        is_shown &= codes != smallest
    return judged.means(np.where(is_shown, codes, -1), count)
