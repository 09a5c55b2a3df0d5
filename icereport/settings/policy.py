"""The rules of `icereport check`: the `[tool.icereport.check]` table."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from os import PathLike
from typing import Any

from icereport.errors import SettingsError, listing, suggestion
from icereport.settings.options import Options, anything, name_pairs, names, option, optional

RULES = (
    "additive", "increasing", "decreasing", "unused", "forbidden_pairs",
    "max_score", "max_extrapolated_share", "max_score_rise",
)  # fmt: skip
Ceiling = float | dict[str, float]


def _amount(value: Any) -> float:
    if (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and isfinite(value)
        and float(value) >= 0
    ):
        return float(value)
    raise ValueError("a number of zero or more")


def _share(value: Any) -> float:
    if _amount(value) > 1:
        raise ValueError("a share of at most 1, such as 0.05")
    return float(value)


def _ceiling(check: Any) -> Any:
    def either(value: Any) -> Ceiling:
        if isinstance(value, Mapping):
            return {str(name): check(limit) for name, limit in value.items()}
        return float(check(value))

    return optional(either)


def _baseline(value: Any) -> Any:
    if value is None or isinstance(value, str | PathLike) or hasattr(value, "audit"):
        return value
    raise ValueError("a report, or the path of a saved one")


@dataclass(frozen=True, eq=False)
class Policy(Options):
    """A ceiling is one number for every feature, or a table of numbers by feature."""

    # fmt: off
    additive: tuple[Any, ...] = option((), names, "Features that must not interact.")
    increasing: tuple[Any, ...] = option((), names, "Features along which no row's curve may fall.")
    decreasing: tuple[Any, ...] = option((), names, "Features along which no row's curve may rise.")
    unused: tuple[Any, ...] = option((), names, "Features that must not move any prediction.")
    forbidden_pairs: tuple[tuple[Any, ...], ...] = option((), name_pairs, "Pairs that must not interact.")
    max_score: Ceiling | None = option(None, _ceiling(_amount), "Ceiling on the score.")
    max_extrapolated_share: Ceiling | None = option(None, _ceiling(_share), "Ceiling on the extrapolated share.")
    max_score_rise: Ceiling | None = option(None, _ceiling(_amount), "Ceiling on a score's rise over the baseline.")
    baseline: Any = option(None, _baseline, "The saved report that `max_score_rise` is measured against.")
    tolerance: float = option(1e-4, _amount, "What counts as none, as a share of the SD of the predictions.")
    max_breach_share: float = option(0.0, _share, "Share of rows that may breach `increasing` or `decreasing`.")
    warn: tuple[Any, ...] = option((), names, "Rules that only warn.")
    output: Any = option(None, anything, "The class or output to judge; all of them by default.")
    # fmt: on

    def __post_init__(self) -> None:
        super().__post_init__()
        for rule in self.warn:
            if rule not in RULES:
                raise SettingsError(
                    f"`warn` names {rule!r}, which is not a rule; {suggestion(rule, RULES)}"
                )
        if all(getattr(self, rule) in (None, (), {}) for rule in RULES):
            raise SettingsError(
                f"There is no rule to check; under [tool.icereport.check], set one of {listing(RULES)}."
            )
