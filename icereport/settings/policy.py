"""
The table of rules that `icereport check` can hold a report to, and the settings that modify them.

Each `rule(...)` field of `Policy` is one row of the table. It gives the rule's name, how to read
its value, and which function judges it, in `review/rules.py` or `review/baseline_rules.py`. That
function is given by name, because `--help` imports this module and must not wait for NumPy.
`review.checks` looks every name up when it is imported.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from math import isfinite
from numbers import Real
from os import PathLike
from typing import Any, TypedDict

from icereport.errors import SettingsError, listing, suggestion
from icereport.settings.options import (
    Check,
    Options,
    anything,
    name_pairs,
    names,
    option,
    optional,
    switch,
)

# One limit for every feature, or a limit for each feature that is named.
Ceiling = float | dict[str, float]


def rule(default: Any, read: Check, judge: str, meaning: str, needs_baseline: bool = False) -> Any:
    """Declare a rule: a setting that is judged whenever it differs from its default."""
    setting = option(default, read, meaning)
    metadata = {**setting.metadata, "judge": judge, "needs_baseline": needs_baseline}
    return field(default=default, metadata=metadata)


def _amount(value: Any) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and isfinite(value) and value >= 0:
        return float(value)
    raise ValueError("a number of zero or more")


def _share(value: Any) -> float:
    if _amount(value) > 1:
        raise ValueError("a share of at most 1, such as 0.05")
    return float(value)


def _ceiling(read_limit: Check) -> Check:
    def read(value: Any) -> Ceiling | None:
        if value is None:
            return None
        if not isinstance(value, Mapping):
            return read_limit(value)
        if not value:
            raise ValueError("a number, or a table that names at least one feature")
        return {str(name): read_limit(limit) for name, limit in value.items()}

    return read


def _baseline(value: Any) -> Any:
    if value is None or isinstance(value, str | PathLike) or hasattr(value, "audit"):
        return value
    raise ValueError("a report, or the path of a saved one")


@dataclass(frozen=True, eq=False)
class Policy(Options):
    """The `[tool.icereport.check]` table. Rules are judged in the order of these fields."""

    additive: tuple[Any, ...] = rule(
        default=(),
        read=names,
        judge="judge_additive",
        meaning="Features that must not interact.",
    )
    increasing: tuple[Any, ...] = rule(
        default=(),
        read=names,
        judge="judge_increasing",
        meaning="Features along which no row's curve may fall.",
    )
    decreasing: tuple[Any, ...] = rule(
        default=(),
        read=names,
        judge="judge_decreasing",
        meaning="Features along which no row's curve may rise.",
    )
    unused: tuple[Any, ...] = rule(
        default=(),
        read=names,
        judge="judge_unused",
        meaning="Features that must not move any prediction.",
    )
    forbidden_pairs: tuple[tuple[Any, ...], ...] = rule(
        default=(),
        read=name_pairs,
        judge="judge_forbidden_pairs",
        meaning="Pairs that must not interact.",
    )
    max_score: Ceiling | None = rule(
        default=None,
        read=_ceiling(_amount),
        judge="judge_max_score",
        meaning="Ceiling on the score.",
    )
    max_extrapolated_share: Ceiling | None = rule(
        default=None,
        read=_ceiling(_share),
        judge="judge_max_extrapolated_share",
        meaning="Ceiling on the extrapolated share.",
    )
    max_score_rise: Ceiling | None = rule(
        default=None,
        read=_ceiling(_amount),
        judge="judge_max_score_rise",
        meaning="Ceiling on a score's rise over the baseline.",
        needs_baseline=True,
    )
    max_mean_shift: float | None = rule(
        default=None,
        read=optional(_amount),
        judge="judge_max_mean_shift",
        meaning="Ceiling on the move of the mean prediction from the baseline's, either way, "
        "on the response scale.",
        needs_baseline=True,
    )
    max_loss_rise: float | None = rule(
        default=None,
        read=optional(_amount),
        judge="judge_max_loss_rise",
        meaning="Ceiling on the mean loss less the baseline's.",
        needs_baseline=True,
    )
    max_flipped_share: float | None = rule(
        default=None,
        read=optional(_share),
        judge="judge_max_flipped_share",
        meaning="Ceiling on the share of rows that cross `threshold`, either way.",
        needs_baseline=True,
    )

    baseline: Any = option(None, _baseline, "The saved report that changes are measured against.")
    tolerance: float = option(
        1e-4, _amount, "What counts as none, as a share of the SD of the predictions."
    )
    max_breach_share: float = option(
        0.0, _share, "Share of rows that may breach `increasing` or `decreasing`."
    )
    near_data: bool = option(
        False, switch, "Judge `increasing` and `decreasing` only on points near the data."
    )
    warn: tuple[Any, ...] = option((), names, "Rules that only warn.")
    output: Any = option(None, anything, "The class or output to judge; all of them by default.")

    def __post_init__(self) -> None:
        super().__post_init__()
        rules = list(self.judge_names())
        for name in self.warn:
            if name not in rules:
                raise SettingsError(
                    f"`warn` names {name!r}, which is not a rule; {suggestion(name, rules)}"
                )
        if not self.configured_rules():
            raise SettingsError(
                "There is no rule to check; under [tool.icereport.check], "
                f"set one of {listing(rules)}."
            )

    @classmethod
    def judge_names(cls) -> dict[str, str]:
        """Every rule, with the name of the function that judges it."""
        rules = [setting for setting in fields(cls) if "judge" in setting.metadata]
        return {setting.name: setting.metadata["judge"] for setting in rules}

    def configured_rules(self) -> dict[str, Any]:
        """The rules that this policy sets, with their values."""
        configured = {}
        for setting in fields(self):
            value = getattr(self, setting.name)
            if "judge" in setting.metadata and value != setting.default:
                configured[setting.name] = value
        return configured

    def rules_that_need_a_baseline(self) -> list[str]:
        """Those of the configured rules that measure a change."""
        needing = {one.name for one in fields(self) if one.metadata.get("needs_baseline")}
        return [name for name in self.configured_rules() if name in needing]


class CheckKeywords(TypedDict, total=False):
    """The fields of `Policy` as keywords of `check`, for editors and type checkers."""

    additive: str | int | Iterable[str | int]
    increasing: str | int | Iterable[str | int]
    decreasing: str | int | Iterable[str | int]
    unused: str | int | Iterable[str | int]
    forbidden_pairs: str | Iterable[str | Iterable[str | int]]
    max_score: float | Mapping[str, float] | None
    max_extrapolated_share: float | Mapping[str, float] | None
    max_score_rise: float | Mapping[str, float] | None
    max_mean_shift: float | None
    max_loss_rise: float | None
    max_flipped_share: float | None
    baseline: Any  # a report, a comparison or a path; those classes are in a higher layer
    tolerance: float
    max_breach_share: float
    near_data: bool
    warn: str | Iterable[str]
    output: str | int | float | bool | None
