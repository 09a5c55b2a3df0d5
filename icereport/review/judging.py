"""What all rules share: the case that is judged, the judgement, and how a ceiling is applied."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from icereport.errors import SettingsError, UnknownNameError, listing, unknown_name
from icereport.results.audit import Audit, OutputResult, name_hash
from icereport.results.axis import number_text
from icereport.results.feature import FeatureResult
from icereport.review.aligning import unjudged_features
from icereport.settings.policy import Ceiling, Policy


@dataclass(frozen=True)
class Case:
    """One output of an audit, the policy that it is held to, and the baseline if there is one."""

    audit: Audit
    result: OutputResult
    policy: Policy
    baseline: Audit | None

    @property
    def tolerance(self) -> float:
        """The policy's tolerance, in prediction units."""
        return self.policy.tolerance * self.result.prediction_sd

    @property
    def tolerance_text(self) -> str:
        """The tolerance, as a clause for a result's detail."""
        return f"the tolerance is {number_text(self.tolerance, 2)}"

    def is_within_tolerance(self, size: float, *features: FeatureResult) -> bool:
        """Whether `size` counts as none. Raises if levels that were not swept could exceed it."""
        is_within = size <= self.tolerance
        for feature in features:
            share = feature.axis.left_out_share
            if is_within and share:
                raise SettingsError(
                    f"A rule on {feature.name!r} cannot pass while {share:.1%} of rows have a "
                    "level that was not swept; raise `grid` to cover its levels."
                )
        return is_within

    def row_name(self, index: int) -> str:
        """What to call a computed row. Without row values the curves are shuffled, and unnamed."""
        if not self.audit.has_row_values:
            return "a row"
        return self.audit.row_name(index)

    def is_unread(self, name: str) -> bool:
        """Whether `name` is a column of the table that the model does not read."""
        return name_hash(name) in self.audit.about.unread_name_hashes

    def feature(self, name: str) -> FeatureResult:
        """The results of a feature that a rule names. Raises if it is unknown or has no curves."""
        if name in self.result.by_name:
            return self.result.by_name[name]
        if name in self.audit.about.feature_names:
            reason = self.audit.not_judged.get(name, "it was left out of `features`").rstrip(".")
            raise UnknownNameError(
                f"A rule names {name!r}, which has no curves to judge: {reason}."
            )
        raise unknown_name("feature", name, self.audit.about.feature_names)


@dataclass(frozen=True, eq=False)
class Judgement:
    """Whether one subject keeps a rule."""

    subject: str  # a feature, a pair, or "every feature"
    passed: bool
    detail: str  # what was measured, against which limit
    feature: str | None = None  # whose curves show it
    partner: str | None = None
    worst_row: int | None = None  # its index among the computed rows
    in_breach: np.ndarray | None = None  # (n) booleans, for a rule that each row must keep


def under_ceiling(
    case: Case, values: dict[str, float], ceiling: Ceiling, measure: str
) -> Iterator[Judgement]:
    """
    Hold each feature's value to a ceiling. `measure` is the value in words, to follow "its".

    A table of limits gives a judgement for each feature in it. One limit for all gives a judgement
    for each feature that exceeds it, or a single pass if none does. With no features there is
    no judgement, which `run_checks` makes an error.
    """
    if isinstance(ceiling, dict):
        for name, limit in ceiling.items():
            feature = case.feature(name)
            yield _against_limit(name, values[feature.name], limit, measure)
        return

    _require_every_feature(case)
    too_high = [name for name, value in values.items() if value > ceiling]
    for name in too_high:
        yield _against_limit(name, values[name], ceiling, measure)
    if values and not too_high:
        highest = max(values, key=lambda name: values[name])
        detail = (
            f"The highest is {number_text(values[highest])}, for {highest}; "
            f"the ceiling is {ceiling:g}."
        )
        subject = "every feature"
        if case.result.unswept:
            subject = "the chosen features"
            detail += f" Not judged: {case.result.unswept:,} left out of `features`."
        if case.audit.skipped:
            detail += f" There is nothing to sweep in {listing(case.audit.skipped, 4)}."
        yield Judgement(subject, True, detail, feature=highest)


def _against_limit(name: str, value: float, limit: float, measure: str) -> Judgement:
    detail = f"Its {measure} is {number_text(value)}; the ceiling is {limit:g}."
    return Judgement(name, value <= limit, detail, feature=name)


def _require_every_feature(case: Case) -> None:
    unjudged = unjudged_features(case.audit)
    if unjudged:
        reason = case.audit.not_judged[unjudged[0]].rstrip(".")
        raise SettingsError(
            f"A ceiling on every feature cannot be judged without {listing(unjudged, 4)}. "
            f"For {unjudged[0]!r}, {reason}; make the model predict there, "
            "or give ceilings for the other features by name."
        )
