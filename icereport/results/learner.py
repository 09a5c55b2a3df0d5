"""What advice needs to know of a model's learner, so that a saved report can give it."""

from dataclasses import dataclass, field
from typing import Literal

# A booster that takes constraints, or a GLM or GAM whose terms are a formula's or a table's.
LearnerKind = Literal["lightgbm", "xgboost", "histogram_boosting", "formula", "columns"]
BOOSTERS = ("lightgbm", "xgboost", "histogram_boosting")


@dataclass(frozen=True)
class BoosterColumn:
    """One of the columns that a booster is given, after the steps of its pipeline."""

    features: tuple[str, ...]  # those that it follows from
    group_position: int  # the number by which interaction constraints know it
    # It rises (1), falls (-1) or stays the same (0) as its feature rises. None if it does none of
    # these, or if the booster can hold it to no direction.
    trend: int | None
    sign: int = 0  # its monotone constraint today


@dataclass(frozen=True)
class Learner:
    """A learner that can be told what to change."""

    kind: LearnerKind
    # How code compares each feature with a value: as a "number", or with a level that is "text"
    # or is written "bare". A feature that code cannot name, such as a one-hot group, is left out.
    value_forms: dict[str, Literal["number", "text", "bare"]] = field(default_factory=dict)

    # The rest is for a booster.
    columns: tuple[BoosterColumn, ...] = ()
    takes_names: bool = False  # it knows each column by its feature's name
    falling_output: str | None = None  # the first of two classes, which falls as the margin rises
    groups: tuple[tuple[str, ...], ...] | None = None  # of features that may interact today
    pairs_only: bool = False  # no three may
    # What the data says, for all outputs together. A kept pair outweighs its features' verdicts.
    contradicted: tuple[tuple[str, ...], ...] = ()  # features and pairs
    kept_pairs: tuple[tuple[str, ...], ...] = ()
