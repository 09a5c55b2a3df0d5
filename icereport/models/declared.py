"""
What a model says of itself, as small values: its outputs, its link, its loss and its size.

Each library's adapter fills these in. The functions here read the names that many libraries share.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from icereport.results.output import Label

# What `Model.raw` returns:
#   value        the response, a column an output
#   log          the log of the response
#   margin       log-odds of the second class (one column), or softmax scores (a column a class)
#   probability  a column a class
#   score        a decision function that has no probability: one column for two classes
#   label        1 for the predicted class and 0 for the others
#   found_label  the same, from a model that does not list its classes
#   bare_score   a number that predicts no target, such as an anomaly score
#   log_risk     the log of a survival model's risk
#   risk_score   a survival model's score that only ranks rows by risk
#   survival     the probability of surviving past each of `times`
ClassLink = Literal["margin", "probability", "score", "label", "found_label"]
Link = Literal["value", "log", "bare_score", "log_risk", "risk_score", "survival"] | ClassLink


# Where libraries keep a fitted model's link and its loss. What the fit settled on comes first.
_LINK_ATTRIBUTES = ("link_", "_link_instance", "link")
_LOSS_ATTRIBUTES = (
    "_family_instance",
    "distribution",
    "family",
    "objective",
    "loss",
    "criterion",
    "_base_loss",
)
# A loss, and the words that may name it. The first to match is taken.
_LOSS_WORDS = {
    "tweedie": "tweedie",
    "poisson": "poisson",
    "gamma": "gamma",
    "quantile": "quantile|pinball",
    "expectile": "expectile",
    "logistic": "cross_entropy$|logistic|^binary$|^binomial|^bce",
    "absolute": "absolute|^mae$|(^|_)l1$",
    "squared_log": "^rmse_log$",
    "squared": "squared_?error|^r?mse$|^regression$|(^|_)l2$|^normal|^gaussian",
}
_USUAL_TWEEDIE_POWER = 1.5


@dataclass(frozen=True)
class RawOutput:
    """What the columns that `Model.raw` returns are."""

    link: Link = "value"
    labels: tuple[Label, ...] = ()  # classes, or the names of the outputs
    multi_label: bool = False  # each column is a yes-or-no question, not one of rival classes
    # For a classifier of several targets: the target and class that each column asks about.
    questions: tuple[tuple[int, Label | None], ...] = ()
    log_shift: float = 0.0  # it was fitted to log(response + this), and its link is "value"
    default_scale: str = "auto"  # the `scale` setting that its link implies, if that is "value"
    of_shares: bool = False  # its link is "value", and its target is not just 0 and 1
    ordinal_scale: str | None = None  # the scale on which it shifts its ordered classes together
    # The second class's response from which it decides for that, if not simply for the likelier.
    cut_off: float | None = None

    @property
    def is_classifier(self) -> bool:
        """Whether they are classes."""
        return self.link in get_args(ClassLink)


@dataclass(frozen=True)
class Declared:
    """What an estimator says of its predictions. It is believed only if its answers suit it."""

    role: str | None = None  # in scikit-learn's words, such as "regressor" or "outlier_detector"
    classes: Any = None  # only if `predict` gives their probabilities, with no `predict_proba`
    multi_label: bool = False  # each of those classes is a yes-or-no question of its own
    link: str | None = None  # such as "log", "logit" or "probit"; "cox" if its margin is a log risk
    log_shift: float = 0.0  # the constant c, if it was fitted to log(y + c)
    gives_margin: bool = False  # `predict` leaves the link out


@dataclass(frozen=True)
class FileFormat:
    """How a library saves a model, other than as a pickle."""

    recognises: Callable[[Path, bytes], bool]  # from the path and the file's first 64 bytes
    load: Callable[[Path], Any]
    is_folder: bool = False


# The loss and the link


@dataclass(frozen=True)
class Objective:
    """What a model was fitted to, as far as it says."""

    # "squared", "squared_log", "absolute", "poisson", "gamma", "tweedie", "logistic",
    # "quantile" or "expectile"
    loss: str | None = None
    tweedie_power: float = _USUAL_TWEEDIE_POWER
    quantiles: tuple[float, ...] = ()  # or expectiles, one for each column of `Model.raw`
    target_transform: str | None = None  # it predicts this, as its formula spells it: "np.log(y)"
    target_function: Callable[[np.ndarray], np.ndarray] | None = None  # that transform of a target
    fitted_with: frozenset[str] = frozenset()  # of "exposure" and "offset"; `raw` leaves them out


def objective_named(name: Any, power: Any = None, quantiles: Any = None) -> Objective:
    """The objective that a name such as "count:poisson" means, with whichever details apply."""
    text = _name_of(name)
    for loss, words in _LOSS_WORDS.items():
        if not re.search(words, text):
            continue
        if loss == "tweedie" and power is not None:
            return Objective(loss, tweedie_power=float(power))
        if loss in ("quantile", "expectile") and quantiles is not None:
            return Objective(loss, quantiles=tuple(np.ravel(quantiles).astype(float).tolist()))
        return Objective(loss)
    return Objective()


def declared_objective(estimator: Any) -> Objective:
    """The objective of an estimator of any library, if one of the usual attributes names it."""
    expectile = _first_number(getattr(estimator, "expectile", None))
    if expectile is not None:
        return objective_named("expectile", quantiles=expectile)
    for attribute in _LOSS_ATTRIBUTES:
        named = getattr(estimator, attribute, None)
        power = _first_number(getattr(named, "power", None), getattr(estimator, "power", None))
        written = re.search(r"power=([\d.]+)", _name_of(named))
        if written:
            power = float(written[1])
        quantile = _first_number(getattr(estimator, "quantile", None))
        objective = objective_named(named, power, quantile)
        if objective.loss is not None:
            return objective
    return Objective()


def declared_link(estimator: Any) -> str | None:
    """The link of an estimator of any library, such as "log" or "logit", if it names one."""
    for holder in (estimator, getattr(estimator, "_base_loss", None)):
        for attribute in _LINK_ATTRIBUTES:
            link = getattr(holder, attribute, None)
            if link is not None and _name_of(link) != "auto":
                return _name_of(link).removesuffix("link")
    return None


def _name_of(value: Any) -> str:
    """Libraries give a link or a loss as text, or as an object whose class names it."""
    if isinstance(value, str):
        return value.lower()
    return type(value).__name__.lower().removesuffix("loss")


def _first_number(*values: Any) -> float | None:
    for value in values:
        if isinstance(value, int | float):
            return value
    return None


# Monotone and interaction constraints


@dataclass(frozen=True)
class Constraints:
    """A tree model's constraints, by position among the columns that its last step is given."""

    signs: dict[int, int] = field(default_factory=dict)  # 1 or -1
    # Columns may share a path only within a group, and one in no group is never read.
    groups: list[set[int]] | None = None
    pairs_only: bool = False  # no path may hold three columns

    def __bool__(self) -> bool:
        return bool(self.signs) or self.groups is not None or self.pairs_only


def listed_signs(written: Any) -> dict[int, int]:
    """From a sign for each column, in a list or in text such as "(1,0,-1)"."""
    if isinstance(written, str):
        written = re.findall(r"-?\d+", written)
    return {position: int(sign) for position, sign in enumerate(written) if int(sign)}


def listed_groups(written: Any) -> list[set[int]] | None:
    """From lists of positions, or text such as "[[0, 1], [2]]" or "[0,1],[2]"."""
    if isinstance(written, str):
        written = [re.findall(r"\d+", group) for group in re.findall(r"\[([^\[\]]+)\]", written)]
    return [set(map(int, group)) for group in written] or None


# The size of an ensemble


class Parameter(NamedTuple):
    """A parameter of an estimator, under the name that `set_params` must use for it."""

    name: str
    value: Any


class EnsembleSize(NamedTuple):
    """The size of an ensemble. What it does not have, or does not limit, is None."""

    trees: Parameter  # for boosting, the number of rounds
    learning_rate: Parameter | None = None
    bins: Parameter | None = None  # the most bins that a feature is cut into
    leaves: int | None = None  # the most in one tree


def parameter(given: Mapping[str, Any], names: Iterable[str], default: Any = None) -> Parameter:
    """The first of a parameter's `names` that has a value, or else the last, with its default."""
    for name in names:
        if given.get(name) is not None:
            return Parameter(name, given[name])
    return Parameter(name, default)


def most_leaves(leaves: int | None, depth: int | None) -> int | None:
    """The most leaves that two limits allow. Libraries write "no limit" as None, 0 or -1."""
    limits = []
    if leaves is not None and leaves > 0:
        limits.append(leaves)
    if depth is not None and depth > 0:
        limits.append(2**depth)
    return min(limits, default=None)


def conventional_size(given: Mapping[str, Any]) -> EnsembleSize | None:
    """The size that parameters under scikit-learn's names give, or None if it is no ensemble."""
    trees = parameter(given, ["n_estimators"])
    if "max_leaf_nodes" in given and "max_iter" in given:  # histogram boosting
        trees = parameter(given, ["max_iter"])
    if not isinstance(trees.value, Integral):
        return None
    learning_rate = None
    if isinstance(given.get("learning_rate"), Real):
        learning_rate = parameter(given, ["learning_rate"])
    leaves = most_leaves(given.get("max_leaf_nodes"), given.get("max_depth"))
    return EnsembleSize(trees, learning_rate, leaves=leaves)
