"""
The table of rules that `icereport check` can hold a report to, and the settings that modify them.

Each `rule(...)` field of `Policy` is one row of the table. It gives the rule's name, how to read
its value, and which function judges it, in `review/rules.py` or `review/baseline_rules.py`. That
function is given by name, because `--help` imports this module and must not wait for NumPy.
`review.checks` looks every name up when it is imported.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import date, datetime
from math import isfinite
from numbers import Real
from os import PathLike
from typing import Any, TypedDict

from icereport.errors import SettingsError, listing, suggestion
from icereport.settings.options import (
    Check,
    Options,
    name_pairs,
    names,
    option,
    optional,
    switch,
    text,
)

# One limit for every feature, or a limit for each feature that is named.
Ceiling = float | dict[str, float]

# The rules that each row must keep, and that therefore have a share of rows in breach.
ROW_RULES = (
    "additive", "increasing", "decreasing", "unused", "forbidden_pairs", "no_fall_if_missing",
    "no_rise_if_missing", "declared_constraints",
)  # fmt: skip
_OUTCOME_RULES = ("max_mean_shift", "max_loss_rise", "max_flipped_share")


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


def _share_in_breach(value: Any) -> float:
    if _amount(value) >= 1:  # no model could then fail, and 1% may have been meant
        raise ValueError("a share below 1, such as 0.01 for 1%")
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


def _label(value: Any) -> Any:
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise ValueError("the label of one class or output")
    return value


def _words(value: Any) -> str:
    if value is None or not text(value).strip():
        raise ValueError("given, as text")
    return " ".join(value.split())


def _day(value: Any) -> date:
    if isinstance(value, datetime):
        return value.date()
    try:
        return value if isinstance(value, date) else date.fromisoformat(value)
    except (TypeError, ValueError):
        raise ValueError("a date such as 2031-06-30") from None


def _subject(value: Any) -> tuple[str, ...]:
    listed = () if value is None else tuple(map(str, names(value)))
    if len(listed) > 2:
        raise ValueError("one name, or a pair")
    return listed


@dataclass(frozen=True, eq=False)
class RuleException(Options):
    """A known breach that someone has accepted, for a time."""

    rule: str = option(None, _words, "The rule that is broken.")
    feature: tuple[str, ...] = option(None, _subject, "The feature or the pair that breaks it.")
    max_breach_share: float | None = option(
        None, optional(_share_in_breach), "The largest share of rows that may be in breach."
    )
    reason: str = option(None, _words, "Why it is accepted.")
    owner: str = option(None, _words, "Who accepted it.")
    expires: date = option(None, _day, "The last day on which it is accepted.")

    def covers(self, rule: str, subject: Iterable[str]) -> bool:
        """Whether it is about this rule, and this feature or pair. A pair may be written a:b."""
        named = set(self.feature)
        if len(self.feature) == 1 and named != set(subject):
            named = set(self.feature[0].split(":"))
        return rule == self.rule and named == set(subject)


def _exceptions(value: Any) -> tuple[RuleException, ...]:
    is_list = isinstance(value, list | tuple)
    if not is_list or not all(isinstance(one, Mapping | RuleException) for one in value):
        raise ValueError("a list of tables, each with a rule, feature, reason, owner and expires")
    read = []
    for number, one in enumerate(value, start=1):
        try:
            read.append(one if isinstance(one, RuleException) else RuleException.of(one))
        except SettingsError as error:
            raise SettingsError(f"In entry {number} of `exceptions`: {error}") from None
    return tuple(read)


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
    no_fall_if_missing: tuple[Any, ...] = rule(
        default=(),
        read=names,
        judge="judge_no_fall_if_missing",
        meaning="Features whose blanking must lower no row's prediction.",
    )
    no_rise_if_missing: tuple[Any, ...] = rule(
        default=(),
        read=names,
        judge="judge_no_rise_if_missing",
        meaning="Features whose blanking must raise no row's prediction.",
    )
    declared_constraints: bool = rule(
        default=False,
        read=switch,
        judge="judge_declared_constraints",
        meaning="Hold the model to the monotone and interaction constraints in its parameters.",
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
        0.0, _share_in_breach, "Share of rows that may breach `increasing` or `decreasing`."
    )
    near_data: bool = option(
        False, switch, "Judge `increasing` and `decreasing` only on points near the data."
    )
    allow_sample: bool = option(
        False, switch, "Let a pass on the drawn curves count, and spare the model the full sweep."
    )
    exceptions: tuple[RuleException, ...] = option(
        (), _exceptions, "Known breaches that are accepted, each with a reason, owner and expiry."
    )
    warn: tuple[Any, ...] = option((), names, "Rules that only warn.")
    output: Any = option(None, _label, "The class or output to judge; all of them by default.")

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
        for number, exception in enumerate(self.exceptions):
            self._require_applicable(exception)
            if any(
                one.covers(exception.rule, exception.feature) for one in self.exceptions[:number]
            ):
                raise SettingsError(
                    f"`exceptions` has two entries for `{exception.rule}` on "
                    f"{listing(exception.feature)}; keep one."
                )

    def _require_applicable(self, exception: RuleException) -> None:
        """An exception to no rule is a mistake, and one to a whole rule would turn it off."""
        rule = exception.rule
        configured = self.configured_rules()
        if rule not in configured:
            raise SettingsError(
                f"An exception names {rule!r}, which is not among the rules that are set; "
                f"{suggestion(rule, list(configured))}"
            )
        if exception.max_breach_share is not None and rule not in ROW_RULES:
            raise SettingsError(f"`{rule}` has no rows in breach; remove `max_breach_share`.")
        if bool(exception.feature) == (rule in _OUTCOME_RULES):
            remedy = "remove `feature`" if exception.feature else "give its `feature`"
            raise SettingsError(f"The exception to `{rule}` does not fit that rule; {remedy}.")
        subjects = configured[rule]
        if not isinstance(subjects, tuple | dict):
            return
        named = [one if rule == "forbidden_pairs" else [one] for one in subjects]
        if not any(exception.covers(rule, [str(name) for name in one]) for one in named):
            raise SettingsError(
                f"An exception names {listing(exception.feature)}, which `{rule}` does not; "
                "correct it, or remove the exception."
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
    no_fall_if_missing: str | int | Iterable[str | int]
    no_rise_if_missing: str | int | Iterable[str | int]
    declared_constraints: bool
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
    allow_sample: bool
    exceptions: Iterable[Mapping[str, Any]]
    warn: str | Iterable[str]
    output: str | int | float | bool | None
