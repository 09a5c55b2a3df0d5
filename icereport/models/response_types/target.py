"""The target: as the user gave it, and as numbers that a model or a regression can be fitted to."""

from dataclasses import dataclass, replace

import numpy as np

from icereport.models.response_types.families import Family
from icereport.results.output import Label


@dataclass(frozen=True, eq=False)
class GivenTarget:
    """The user's `y`, with what a response type needs to know to read it."""

    y: np.ndarray  # (rows) or (rows, columns)
    labels: tuple[Label, ...]  # the model's classes, or the names of its outputs
    raw: np.ndarray  # (n, raw columns) the model's predictions for some real rows
    scale: str  # the scale of the curves
    has_fit_function: bool  # the user gave the `fit` setting
    purpose: str  # a noun for what the refits are for, to use in messages


@dataclass(frozen=True, eq=False)
class Target:
    """A target as numbers, with its family, its weights and its offset."""

    family: Family
    values: np.ndarray  # (rows, columns), or (rows) for one column; NaN where unknown
    weights: np.ndarray  # (rows)
    offset: np.ndarray  # (rows) added to every prediction, on the link's scale
    classes: tuple[Label, ...] = ()  # if any, `values` are their indicators

    @classmethod
    def of(cls, family: Family, values: np.ndarray, classes: tuple[Label, ...] = ()) -> "Target":
        """A target with equal weights and no offset."""
        return cls(family, values, np.ones(len(values)), np.zeros(len(values)), classes)

    @property
    def usable_rows(self) -> np.ndarray:
        """The indices of the rows that have a value in every column, and some weight."""
        is_known = np.isfinite(self.values).reshape(len(self.values), -1).all(axis=1)
        return np.flatnonzero(is_known & (self.weights > 0))

    @property
    def effective_rows(self) -> int:
        """Of one column: its rows, or twice those that differ from the commonest value if less."""
        values = self.values[self.weights > 0]
        commonest = np.unique(values, return_counts=True)[1].max(initial=0)
        return int(min(len(values), 2 * (len(values) - commonest)))

    def take(self, rows: np.ndarray) -> "Target":
        """The same target on some of its rows."""
        return Target(
            self.family, self.values[rows], self.weights[rows], self.offset[rows], self.classes
        )

    def weighted(self, factors: np.ndarray) -> "Target":
        """The same rows with their weights times `factors`. A mask leaves rows out of a fit."""
        return replace(self, weights=self.weights * factors)
