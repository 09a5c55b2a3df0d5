"""Groups similar rows, as the leaves of small trees that predict one feature from the others."""

import numpy as np
from scipy.special import chdtrc
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from icereport.results.axis import Column
from icereport.stats.bins import bin_codes

_TREES = 11
_TRIAL_TREES = 3  # if none of these finds a split, the rest are not grown
_ROW_SHARE_A_TREE = 0.6
_ROWS_A_LEAF = 20
_MOST_PREDICTORS = 8
_MOST_LEVELS = 24
_MOST_BINS = 8
# Standard errors by which a chi-square must pass its expectation.
_PREDICTOR_Z = 2.0  # lenient, since the trees reject what this lets through by chance
_SPLIT_Z = 3.0
# The chance of growing trees for a feature that is independent of all others, however many.
_FALSE_DEPENDENCE_RATE = 0.05


class SimilarRows:
    """
    Grows the trees for any feature of a table.

    `fitted` holds every feature's values in the rows that trees are fitted to, and `to_mark` their
    positions in the rows that are to be marked.
    """

    def __init__(
        self, fitted: dict[str, Column], to_mark: dict[str, np.ndarray], seed: int
    ) -> None:
        self.fitted = fitted
        self.to_mark = to_mark
        self._seed = seed
        self._names = list(fitted)
        self._index_of = {name: index for index, name in enumerate(fitted)}
        bins = [_coarse_bins(column) for column in fitted.values()]
        self._bins = np.array(bins, dtype=np.int32, ndmin=2)  # (features, rows)
        self._most_bins = int(self._bins.max(initial=0)) + 1
        # The same, numbered across all features, so that one count serves them all.
        first_bins = self._most_bins * np.arange(len(bins), dtype=np.int32)
        self._numbered_bins = self._bins + first_bins[:, None]

    def leaves(self, name: str, usable: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """
        For each tree, the leaf of each `usable` fitted row and of each row to mark, from 0.

        There are no trees if the other features say nothing about this one.
        """
        _, classes = np.unique(self._bins[self._index_of[name], usable], return_inverse=True)
        if len(classes) < 2 * _ROWS_A_LEAF or not classes.any():
            return []
        predictors = self._predictors(name, classes, usable)
        if not predictors:
            return []
        ranks = [self._ranks(predictor, classes, usable) for predictor in predictors]
        fitted = np.column_stack([of_fitted for of_fitted, _ in ranks]).astype(np.float32)
        to_mark = np.column_stack([of_marked for _, of_marked in ranks]).astype(np.float32)

        rng = np.random.default_rng([self._seed, 3])
        trees = [_grow_tree(fitted, classes, rng) for _ in range(_TRIAL_TREES)]
        if all(tree.get_depth() == 0 for tree in trees):
            return []
        trees += [_grow_tree(fitted, classes, rng) for _ in range(_TREES - _TRIAL_TREES)]
        return [_leaves_from_zero(tree, fitted, to_mark) for tree in trees]

    def _predictors(self, name: str, classes: np.ndarray, usable: np.ndarray) -> list[str]:
        """The features most dependent on this one, by chi-square. Trees on all would be slow."""
        bins = self._numbered_bins
        if not usable.all():
            bins = bins[:, usable]
        size = len(self._names) * self._most_bins
        class_count = classes.max() + 1
        cells = bins + size * classes
        observed = np.bincount(cells.ravel(), minlength=class_count * size)
        observed = observed.reshape(class_count, len(self._names), self._most_bins)
        totals = observed.sum(axis=0)
        expected = np.bincount(classes)[:, None, None] / len(classes) * totals
        chi_square = ((observed - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=(0, 2))
        freedom = np.maximum((class_count - 1) * (np.count_nonzero(totals, axis=1) - 1), 1)
        chi_square[self._index_of[name]] = 0

        # Among many features some look dependent by chance, so Bonferroni's test comes first.
        least_p_value = chdtrc(freedom, chi_square).min()
        if least_p_value * (len(self._names) - 1) > _FALSE_DEPENDENCE_RATE:
            return []
        z = (chi_square - freedom) / np.sqrt(2 * freedom)
        strongest = np.argsort(-z, kind="stable")[:_MOST_PREDICTORS]
        return [self._names[index] for index in strongest if z[index] > _PREDICTOR_Z]

    def _ranks(
        self, name: str, classes: np.ndarray, usable: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A predictor in both sets of rows, as ranks, which float32 holds whatever the units."""
        distinct, codes = np.unique(self.fitted[name].values[usable], return_inverse=True)
        ranks = np.arange(len(distinct), dtype=float)  # NaN sorts last
        if self.fitted[name].axis.nominal:
            ranks[_levels_by_likeness(codes, classes)] = np.arange(len(distinct))
        codes_to_mark = np.searchsorted(distinct, self.to_mark[name])
        return ranks[codes], ranks[np.minimum(codes_to_mark, len(distinct) - 1)]


def _coarse_bins(column: Column) -> np.ndarray:
    bins = int(np.clip(len(column.values) // 30, 2, _MOST_BINS))
    if column.axis.nominal:
        return bin_codes(column, bins, _MOST_LEVELS)
    return bin_codes(column, bins, bins)


def _levels_by_likeness(codes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """An order of the levels in which those with a similar mix of classes are neighbours."""
    table = np.zeros((codes.max() + 1, classes.max() + 1))
    np.add.at(table, (codes, classes), 1)
    counts = table.sum(axis=1, keepdims=True)
    mixes = table / counts - table.sum(axis=0) / len(classes)
    _, _, directions = np.linalg.svd(mixes * np.sqrt(counts), full_matrices=False)
    return np.argsort(mixes @ directions[0], kind="stable")


def _grow_tree(
    X: np.ndarray, classes: np.ndarray, rng: np.random.Generator
) -> DecisionTreeClassifier:
    """
    A classifier of the feature's bins. It sees a gap or a change of spread, as a regressor cannot.

    Splits that chance could explain are refused, so unrelated rows stay in one large leaf.
    """
    rows = rng.permutation(len(X))[: int(_ROW_SHARE_A_TREE * len(X))]
    freedom = int(classes.max())
    # Twice the gain in nats, summed over rows, is a chi-square if there is no dependence.
    # scikit-learn counts the gain in bits.
    least_gain = (freedom + _SPLIT_Z * np.sqrt(2 * freedom)) / (2 * np.log(2) * len(rows))
    tree = DecisionTreeClassifier(
        criterion="entropy",
        min_samples_leaf=int(_ROWS_A_LEAF * _ROW_SHARE_A_TREE),
        min_impurity_decrease=least_gain,
        random_state=0,
    )
    with config_context(skip_parameter_validation=True):
        return tree.fit(X[rows], classes[rows], check_input=False)


def _leaves_from_zero(
    tree: DecisionTreeClassifier, fitted: np.ndarray, to_mark: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    leaves, fitted_leaves = np.unique(tree.tree_.apply(fitted), return_inverse=True)
    return fitted_leaves, np.searchsorted(leaves, tree.tree_.apply(to_mark))
