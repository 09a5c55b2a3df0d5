"""Groups of similar rows: the leaves of small trees that predict a feature from the others."""

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from icereport.analysis.bins import bin_codes
from icereport.results.axis import Column

_TREES = 11
_ROWS_A_TREE = 0.6
_ROWS_A_LEAF = 20
_MOST_PREDICTORS = 8
_MOST_LEVELS = 24
_MOST_BINS = 8
_DEPENDENCE_Z = 2.0  # lenient: the trees reject what this lets through by chance
_SPLIT_Z = 3.0


class Neighbourhoods:
    """`known` holds each feature on the rows that trees are fitted to, `asked` on the rows to be marked."""

    def __init__(self, known: dict[str, Column], asked: dict[str, np.ndarray], seed: int) -> None:
        self.known, self.asked, self.seed = known, asked, seed
        self.index_of = {name: index for index, name in enumerate(known)}
        self.names = list(known)
        codes = [self._codes(column) for column in known.values()]
        self.codes = np.array(codes, dtype=np.int32, ndmin=2)  # (features, rows)
        self.width = int(self.codes.max(initial=0)) + 1
        self.cells = self.codes + self.width * np.arange(len(codes), dtype=np.int32)[:, None]

    def leaves(self, name: str, usable: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each tree, the leaf of each usable known row and of each asked row, numbered from 0."""
        classes = np.unique(self.codes[self.index_of[name], usable], return_inverse=True)[1]
        if len(classes) < 2 * _ROWS_A_LEAF or not classes.any():
            return []
        predictors = self._predictors(name, classes, usable)
        if not predictors:
            return []
        encoded = [self._encoded(other, classes, usable) for other in predictors]
        known, asked = (
            np.column_stack(side).astype(np.float32) for side in zip(*encoded, strict=True)
        )
        rng = np.random.default_rng([self.seed, 3])
        trees = []
        for _ in range(_TREES):
            trees.append(_grown(known, classes, rng))
            if len(trees) == 3 and all(tree.get_depth() == 0 for tree in trees):
                return []
        return [_numbered(tree.tree_.apply(known), tree.tree_.apply(asked)) for tree in trees]

    def _codes(self, column: Column) -> np.ndarray:
        bins = int(np.clip(len(column.values) // 30, 2, _MOST_BINS))
        return bin_codes(column, bins, _MOST_LEVELS if column.axis.nominal else bins)

    def _predictors(self, name: str, classes: np.ndarray, usable: np.ndarray) -> list[str]:
        """The features most dependent on this one, by chi-square. Without this, cost grows with features squared."""
        cells = self.cells if usable.all() else self.cells[:, usable]
        size = len(self.names) * self.width
        tables = np.stack(
            [
                np.bincount(cells[:, classes == k].ravel(), minlength=size)
                for k in np.unique(classes)
            ]
        )
        tables = tables.reshape(len(tables), len(self.names), self.width)
        totals = tables.sum(axis=0)
        expected = np.bincount(classes)[:, None, None] / len(classes) * totals
        chi_square = ((tables - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=(0, 2))
        freedom = np.maximum((len(tables) - 1) * (np.count_nonzero(totals, axis=1) - 1), 1)
        z = (chi_square - freedom) / np.sqrt(2 * freedom)
        z[self.index_of[name]] = -np.inf
        return [
            self.names[k]
            for k in np.argsort(-z, kind="stable")[:_MOST_PREDICTORS]
            if z[k] > _DEPENDENCE_Z
        ]

    def _encoded(
        self, name: str, classes: np.ndarray, usable: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Ranks, which float32 holds exactly whatever the units. Levels are ordered so that like ones adjoin."""
        known, asked = self.known[name].values[usable], self.asked[name]
        distinct, codes = np.unique(known, return_inverse=True)  # NaN sorts last
        places = np.arange(len(distinct), dtype=float)
        if self.known[name].axis.nominal:
            table = np.zeros((len(distinct), classes.max() + 1))
            np.add.at(table, (codes, classes), 1)
            counts = table.sum(axis=1, keepdims=True)
            profiles = table / counts - table.sum(axis=0) / len(classes)
            direction = np.linalg.svd(profiles * np.sqrt(counts), full_matrices=False)[2][0]
            places[np.argsort(profiles @ direction, kind="stable")] = np.arange(len(distinct))
        return places[codes], places[
            np.minimum(np.searchsorted(distinct, asked), len(distinct) - 1)
        ]


def _grown(X: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> DecisionTreeClassifier:
    """
    A classifier of the feature's bins sees a change of spread or a gap, which a regressor of its mean cannot.
    Splits that chance could explain are refused, so unrelated rows stay in one large leaf.
    """
    rows = rng.permutation(len(X))[: int(_ROWS_A_TREE * len(X))]
    freedom = int(classes.max())
    # Twice the gain in nats, summed over rows, is a chi-square under no dependence. scikit-learn counts bits.
    least_gain = (freedom + _SPLIT_Z * np.sqrt(2 * freedom)) / (2 * np.log(2) * len(rows))
    tree = DecisionTreeClassifier(
        criterion="entropy",
        min_samples_leaf=int(_ROWS_A_LEAF * _ROWS_A_TREE),
        min_impurity_decrease=least_gain,
        random_state=0,
    )
    with config_context(skip_parameter_validation=True):
        return tree.fit(X[rows], classes[rows], check_input=False)


def _numbered(known_leaves: np.ndarray, asked_leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    leaves, numbers = np.unique(known_leaves, return_inverse=True)
    return numbers, np.searchsorted(leaves, asked_leaves)
