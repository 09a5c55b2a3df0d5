"""The target that a model is refitted to: as the user gave it, and as numbers."""

from dataclasses import dataclass

import numpy as np

from icereport.models.response_types.families import Family
from icereport.results.output import Label


@dataclass(frozen=True, eq=False)
class GivenTarget:
    """The user's `y`, with what a kind of output needs to know to read it."""

    y: np.ndarray  # (rows) or (rows, columns)
    labels: tuple[Label, ...]  # the model's classes, or the names of its outputs
    raw: np.ndarray  # (n, raw columns) the model's predictions for some real rows
    scale: str  # the scale of the curves
    has_fit_function: bool  # the user gave the `fit` setting
    purpose: str  # a noun for what the refits are for, to use in messages


@dataclass(frozen=True, eq=False)
class Target:
    """A target as numbers, with the family of distributions that it belongs to."""

    family: Family
    values: np.ndarray  # (rows, columns), with NaN where `y` is missing
    classes: tuple[Label, ...] = ()  # if any, `values` are their indicators
