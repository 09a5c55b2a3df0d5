"""
Finds the features and pairs along which a model's errors are more than chance.

The model's prediction is the offset of every fit here, so nothing is refitted. Features are taken
one at a time, each given those before it, so that a correlate of the culprit is not blamed too.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from icereport.models.response_types.target import Target
from icereport.results.axis import Column
from icereport.stats.missed.errors import Errors, ErrorTest
from icereport.stats.missed.regions import pair_region, single_region
from icereport.stats.splines import standardised_span
from icereport.stats.subgroups import Region

MOST_LEVELS = 60  # of a feature, that are told apart

_MOST_MISSES = 4  # of one feature, and of pairs
_CANDIDATES = 3  # the pairs that a round tests exactly, of all that it screens
_MOST_CONTROLS = 30  # features with a spline in the fit that pairs are tested against
_ROWS_A_COLUMN = 10  # of that fit
# Even a model of the right form has the chance errors of its own fit. They count on held-out rows,
# and wherever its prediction stands in for the truth.
_FIT_INFLATION = 2


@dataclass(frozen=True)
class _Fineness:
    """How finely a feature is followed."""

    knots: int
    levels: int


_SINGLE = (_Fineness(3, 12), _Fineness(9, 40))  # a bend, and a wave or a step
_PAIR = (_Fineness(2, 8), _Fineness(4, 8))  # a tilt, and a cell
_CONTROL = _Fineness(5, 12)
_MENDED = _Fineness(
    16, MOST_LEVELS
)  # for an effect that must leave nothing for others to be blamed for
_MENDED_PAIR = _Fineness(6, 8)


class _Basis:
    """One column of the table, as hat functions or as indicators of its levels."""

    def __init__(self, column: Column) -> None:
        self.column = column
        is_present = np.isfinite(column.values)
        self._distinct, codes, self._counts = np.unique(
            column.values[is_present], return_inverse=True, return_counts=True
        )
        self._codes = np.full(len(is_present), len(self._distinct))
        self._codes[is_present] = codes

    def along_values(self, fineness: _Fineness) -> np.ndarray:
        """(rows, k) straight between knots, so that a linear model's line is among the shapes."""
        return self._columns(self._distinct, fineness)

    def along_ranks(self, fineness: _Fineness) -> np.ndarray:
        """(rows, k) standardised. Ranks keep a few far values from deciding a product."""
        return standardised_span(self._columns(self._counts.cumsum() - self._counts / 2, fineness))

    @cached_property
    def for_pairs(self) -> list[np.ndarray]:
        return [self.along_ranks(fineness).astype(np.float32, order="F") for fineness in _PAIR]

    def _columns(self, places: np.ndarray, fineness: _Fineness) -> np.ndarray:
        if self.column.axis.nominal:
            # The rarer levels share the last shape.
            ranks = np.argsort(np.argsort(-self._counts, kind="stable")).clip(max=fineness.levels)
            of_value = np.arange(ranks.max() + 1)[:, None] == ranks
        else:
            knots = places[self._knots(fineness.knots)]
            between = np.interp(places, knots, np.arange(len(knots)))
            of_value = np.maximum(1 - np.abs(np.arange(len(knots))[:, None] - between), 0)
        if self._counts.sum() < len(self._codes):
            # Missing values have the last code, and a shape of their own.
            of_value = np.pad(of_value, (0, 1))
            of_value[-1, -1] = 1
        # The first shape is a constant less the others, and every fit has a constant.
        return of_value[1:].take(self._codes, axis=1).T.astype(float, copy=False)

    def _knots(self, count: int) -> np.ndarray:
        """Indices of distinct values at even quantiles. A mass of ties takes only one knot."""
        if len(self._distinct) <= count:
            return np.arange(len(self._distinct))
        totals = np.minimum(self._counts, self._counts.sum() / count).cumsum()
        inner = np.searchsorted(totals, totals[-1] * np.arange(1, count - 1) / (count - 1))
        # The outer knots stand a little inside the range, which a few far values would stretch.
        inset = len(totals) // 500
        return np.union1d(inner, [inset, len(totals) - 1 - inset])


@dataclass(frozen=True, eq=False)
class Found:
    """A feature or a pair along which the errors run."""

    region: Region
    p_value: float  # corrected for all the tests
    own_effects: list[np.ndarray]  # of a pair's two features, as columns
    term: np.ndarray  # (rows, k) the columns that would mend it
    mended: np.ndarray  # finer ones, which leave nothing of it
    of_prediction: bool = False


class MissSearch:
    """
    The search of one output's errors, in which any finding is false with a chance of `level`.

    `target` has one column, and the model's prediction as its offset. `own_offset` is the part of
    that which the user gave.
    """

    def __init__(
        self,
        columns: list[Column],
        target: Target,
        own_offset: np.ndarray,
        groupings: list[np.ndarray],
        level: float,
        held_out: bool,
    ) -> None:
        self._features = [_Basis(column) for column in columns]
        self._target = target
        self._without_model = replace(target, offset=own_offset)
        self._groupings = groupings
        self._inflation = _FIT_INFLATION if held_out else 1
        # Half of the level is for the features and the prediction, and half for the pairs.
        count = len(columns)
        self._level = level
        self._single_tests = 2 * (count + 1)
        self._pair_tests = count * (count - 1)
        self.raw = self.errors([])
        self._target_and_errors = standardised_span(
            np.column_stack([target.values, self.raw.scores])
        )

    def errors(self, columns: list[np.ndarray]) -> Errors:
        """What the model leaves, once it is corrected by a constant and these columns."""
        return Errors(self._target, columns, self._groupings)

    def run(self, prediction: Column) -> tuple[list[Found], float | None]:
        """The findings, and the least shift in a two-way region that would have been one."""
        singles = self._singles()
        if len(self._features) < 2:
            return list(singles.values()), None
        controls = self._controls(singles)
        pairs, detectable = self._pairs(controls, prediction)
        return [*self._beside_pairs(singles, pairs), *pairs], detectable

    # One feature

    def _singles(self) -> dict[_Basis, Found]:
        found: dict[_Basis, Found] = {}
        errors = self.raw
        suspects = self._features
        while len(found) < _MOST_MISSES:
            tests = {feature: self._test_single(errors, feature) for feature in suspects}
            suspects = [one for one in suspects if tests[one].p_value < self._level]
            if not suspects:
                break
            best = max(suspects, key=lambda feature: tests[feature].gain)
            suspects.remove(best)
            found[best] = self._single(best, errors, tests[best].p_value)
            errors = self.errors([one.mended for one in found.values()])
        return found

    def _test_single(self, errors: Errors, feature: _Basis) -> ErrorTest:
        test = errors.test([feature.along_values(one) for one in _SINGLE], None, self._inflation)
        return replace(test, p_value=test.p_value * self._single_tests)

    def _single(self, feature: _Basis, errors: Errors, p_value: float) -> Found:
        region = single_region(feature.column, errors)
        term = np.column_stack([feature.along_values(_SINGLE[-1]), region.rows])
        mended = np.column_stack([feature.along_values(_MENDED), region.rows])
        return Found(region, p_value, [], term, mended)

    def _beside_pairs(self, singles: dict[_Basis, Found], pairs: list[Found]) -> list[Found]:
        """The findings on one feature that are not merely a pair's, seen from one side."""
        if not pairs:
            return list(singles.values())
        # A model that lacks a pair's term tilts its lines along the two features to make up for it.
        of_pairs = [pair.term for pair in pairs]
        for feature in self._features:
            is_paired = any(feature.column.name in pair.region.conditions for pair in pairs)
            if is_paired and not feature.column.axis.nominal:
                of_pairs.append(feature.along_values(_PAIR[0]))
        kept: list[Found] = []
        for feature, single in singles.items():
            errors = self.errors([*of_pairs, *(one.mended for one in kept)])
            p_value = max(self._test_single(errors, feature).p_value, single.p_value)
            if p_value < self._level:
                kept.append(replace(single, p_value=p_value))
        return kept

    # Pairs

    def _controls(self, singles: dict[_Basis, Found]) -> list[np.ndarray]:
        """Splines of the features that matter most, since a misfitted one looks like a pair."""
        controls = [one.mended for one in singles.values()]
        room = self._target.effective_rows // _ROWS_A_COLUMN
        others = [feature for feature in self._features if feature not in singles]
        for feature in sorted(others, key=self._explained_share, reverse=True)[:_MOST_CONTROLS]:
            spline = feature.along_values(_CONTROL)
            room -= spline.shape[1]
            if room >= 0:
                controls.append(spline)
        return controls

    def _explained_share(self, feature: _Basis) -> float:
        """How much of the target and of the errors goes with the feature."""
        return float(np.sum((feature.for_pairs[-1].T @ self._target_and_errors) ** 2))

    def _pairs(self, controls: list[np.ndarray], prediction: Column) -> tuple[list[Found], float]:
        pairs, fits = self._pairs_in_turn(controls, inflation=1)
        detectable = self._detectable(fits[0])

        # A wrong link makes every two strong features seem to interact. It shows as a bend along
        # the additive part of the prediction, which one real pair would not leave behind.
        index = _Basis(replace(prediction, values=fits[0].smoothed(self._target.offset)))
        if self._bend_p_value(fits[min(len(pairs), 1)], index) >= self._level:
            return pairs, detectable
        pairs, _ = self._pairs_in_turn([*controls, index.along_values(_MENDED)], _FIT_INFLATION)
        p_value = self._bend_p_value(self.errors([*controls, *_terms_of(pairs)]), index)
        if p_value < self._level:
            along_prediction = self._single(_Basis(prediction), self.raw, p_value)
            pairs.append(replace(along_prediction, of_prediction=True))
        return pairs, detectable

    def _pairs_in_turn(
        self, controls: list[np.ndarray], inflation: float
    ) -> tuple[list[Found], list[Errors]]:
        """Each pair given those before it, and the errors that each round started from."""
        pairs: list[Found] = []
        fits = []
        while len(pairs) < _MOST_MISSES:
            columns = [*controls, *_terms_of(pairs)]
            fits.append(self.errors(columns))
            best = self._best_pair(fits[-1], columns, pairs, inflation)
            if best is None:
                break
            pairs.append(best)
        return pairs, fits

    def _bend_p_value(self, errors: Errors, index: _Basis) -> float:
        test = errors.test([index.along_values(_CONTROL)], None, self._inflation)
        return test.p_value * self._single_tests

    def _best_pair(
        self, errors: Errors, columns: list[np.ndarray], found: list[Found], inflation: float
    ) -> Found | None:
        """The pair that saves most, of those that the errors show and the data alone does too."""
        taken = [set(one.region.conditions) for one in found]
        ranked = (pair for pair in self._screened(errors) if _names(pair) not in taken)
        tests = {}
        for pair, _ in zip(ranked, range(_CANDIDATES), strict=False):
            test = self._test_pair(errors, pair, inflation)
            if test.p_value < self._level:
                tests[pair] = test
        if not tests:
            return None

        # The errors also run along an interaction that the model made up, or overstated.
        of_data = Errors(self._without_model, columns, self._groupings)
        for pair in sorted(tests, key=lambda pair: tests[pair].gain, reverse=True):
            in_data = self._test_pair(of_data, pair)
            agrees = errors.scores @ in_data.pattern > 0
            if agrees and in_data.p_value < self._level:
                return self._pair(pair, errors, max(tests[pair].p_value, in_data.p_value))
        return None

    def _screened(self, errors: Errors) -> list[tuple[_Basis, _Basis]]:
        """Every pair, first those whose products go most with the errors."""
        # In single precision, and of about unit size, the two large matrix products are quick.
        variances = (errors.scores**2 + errors.dispersion * errors.information) / 2
        scores = (errors.scores / np.sqrt(variances.mean())).astype(np.float32)[:, None]
        roots = np.sqrt(variances / variances.mean()).astype(np.float32)[:, None]
        strengths = []
        for bases in zip(*(feature.for_pairs for feature in self._features), strict=True):
            stacked = np.hstack(bases)
            squares = stacked**2 * roots
            squared_z = (stacked.T @ (stacked * scores)) ** 2 / (squares.T @ squares + 1e-6)
            widths = np.array([basis.shape[1] for basis in bases])
            owners = np.repeat(np.eye(len(bases)), widths, axis=0)
            # Fisher's normal approximation sets blocks of any size on one scale.
            chi_squared = owners.T @ squared_z @ owners
            strengths.append(np.sqrt(2 * chi_squared) - np.sqrt(2 * np.outer(widths, widths) - 1))
        firsts, seconds = np.triu_indices(len(self._features), 1)
        order = np.argsort(-np.max(strengths, axis=0)[firsts, seconds], kind="stable")
        best = order[: _CANDIDATES + _MOST_MISSES]
        return [(self._features[firsts[at]], self._features[seconds[at]]) for at in best]

    def _test_pair(
        self, errors: Errors, pair: tuple[_Basis, _Basis], inflation: float = 1
    ) -> ErrorTest:
        first, second = pair
        products = [
            _products(*bases) for bases in zip(first.for_pairs, second.for_pairs, strict=True)
        ]
        # A product of correlated features is partly a shape of each, which must not count.
        own = [part for one in pair for part in (one.along_values(_SINGLE[-1]), one.for_pairs[-1])]
        test = errors.test(products, np.hstack(own), inflation)
        return replace(test, p_value=test.p_value * self._pair_tests)

    def _pair(self, pair: tuple[_Basis, _Basis], errors: Errors, p_value: float) -> Found:
        first, second = pair
        region = pair_region(first.column, second.column, errors, self.raw)
        products = _products(first.for_pairs[-1], second.for_pairs[-1])
        finer = _products(first.along_ranks(_MENDED_PAIR), second.along_ranks(_MENDED_PAIR))
        sides = [condition.holds[:, None] for condition in region.conditions.values()]
        return Found(
            region=region,
            p_value=p_value,
            own_effects=[*(one.along_values(_CONTROL) for one in pair), *sides],
            term=np.column_stack([products, region.rows]),
            mended=np.column_stack([products, finer, region.rows]),
        )

    def _detectable(self, errors: Errors) -> float:
        """The shift in a corner with a tenth of the rows that is found 4 times in 5."""
        side = np.sqrt(0.1)
        # The covariance of such a corner with the standardised product of its two ranks.
        covariance = 3 * (side * (1 - side)) ** 2
        return errors.detectable(self._level / self._pair_tests / len(_PAIR)) / covariance


def _terms_of(pairs: list[Found]) -> list[np.ndarray]:
    return [part for pair in pairs for part in (*pair.own_effects, pair.mended)]


def _names(pair: tuple[_Basis, _Basis]) -> set[str]:
    return {feature.column.name for feature in pair}


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each column of `first` times each column of `second`."""
    return (first.T[:, None].astype(float) * second.T).reshape(-1, len(first)).T
