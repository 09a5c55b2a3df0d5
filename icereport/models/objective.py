"""What a model was fitted to, read from the names that libraries give their links and losses."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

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
    "absolute": "absolute|^mae$|(^|_)l1$",
    "squared_log": "^rmse_log$",
    "squared": "squared_?error|^r?mse$|^regression$|(^|_)l2$|^normal|^gaussian",
}
_USUAL_TWEEDIE_POWER = 1.5


@dataclass(frozen=True)
class Objective:
    """A model's loss, as far as it says. The fields mean what they do in `base.Model`."""

    loss: str | None = None
    tweedie_power: float = _USUAL_TWEEDIE_POWER
    quantiles: tuple[float, ...] = ()


def objective_named(name: Any, power: Any = None, quantiles: Any = None) -> Objective:
    """The objective that a name such as "count:poisson" means, with whichever details apply."""
    text = _name_of(name)
    for loss, words in _LOSS_WORDS.items():
        if not re.search(words, text):
            continue
        if loss == "tweedie" and power is not None:
            return Objective(loss, tweedie_power=float(power))
        if loss == "quantile" and quantiles is not None:
            return Objective(loss, quantiles=tuple(np.ravel(quantiles).astype(float).tolist()))
        return Objective(loss)
    return Objective()


def declared_objective(estimator: Any) -> Objective:
    """The objective of an estimator of any library, if one of the usual attributes names it."""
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
    return type(value).__name__.lower()


def _first_number(*values: Any) -> float | None:
    for value in values:
        if isinstance(value, int | float):
            return value
    return None
