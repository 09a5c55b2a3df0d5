"""What all rules share: the case that is judged, the judgement, and how a ceiling is applied."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from icereport.errors import SettingsError, UnknownNameError, listing, unknown_name
from icereport.results.audit import Audit, OutputResult, name_hash
from icereport.results.axis import number_text
from icereport.results.checks import Basis, Breach, Measurement
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.review.aligning import unjudged_features
from icereport.review.measuring.drawn import drawn_measurement
from icereport.review.measuring.moves import BLANK_RULES
from icereport.settings.policy import Ceiling, Policy

if TYPE_CHECKING:
    from icereport.review.measuring.examiner import Examiner

_FEWEST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Judgement:
    """Whether one subject keeps a rule."""

    subject: str  # a feature, a pair, or "every feature"
    passed: bool
    detail: str  # what was measured, against which limit. It names no row.
    feature: str | None = None  # whose curves show it
    partner: str | None = None
    basis: Basis = "sample"
    rows: int | None = None  # how many were judged, if that is not the number with curves
    breach: Breach | None = None
    doubt: str | None = None  # why it may fail but may not pass, with the remedy


@dataclass(frozen=True, eq=False)
class Case:
    """One output of an audit, the policy that it is held to, and the baseline if there is one."""

    audit: Audit
    result: OutputResult
    policy: Policy
    baseline: Audit | None
    examiner: "Examiner | None" = None  # None if the model is not at hand
    outputs: tuple[Output, ...] = ()  # all that are judged, which can share a sweep
    # What the model was asked for this case. It is saved, so that the file can be checked again.
    asked: list[Measurement] = field(default_factory=list)

    def measured(self, rule: str, names: tuple[str, ...]) -> Measurement:
        """The best that is known of a rule: from the model, or as saved, or from the curves."""
        asked = self.ask(rule, names)
        if asked is not None:
            return asked
        saved = self.result.measured(rule, names)
        # A search stops at its first breach, so a small one does not rule out a large one.
        is_first_breach = saved and saved.breach and saved.breach.count is None
        if saved and is_first_breach and saved.largest <= self.policy.tolerance * saved.unit:
            saved = None
        if saved is not None and self.is_answered_by(saved):
            if saved.basis == "sample":
                self.require_enough_rows()
            return saved
        for name in set(names) & self.audit.followers.keys():
            raise SettingsError(
                f"`{rule}` cannot be judged on these curves, because they change {name!r} and not "
                f"{listing(self.audit.followers[name])}, which follows from it; declare that in "
                "`derived`, or build the report with the rule configured and no `allow_sample`."
            )
        return self.drawn(rule, *map(self.feature, names))

    def ask(self, rule: str, names: tuple[str, ...]) -> Measurement | None:
        """What the model says, or None if it is not at hand or is to be spared."""
        # A blank costs one prediction a row, which even a slow model can give.
        if self.examiner is None or (self.policy.allow_sample and rule not in BLANK_RULES):
            return None
        by_output = self.examiner.measure(rule, names, self.outputs, self.policy.tolerance)
        self.asked.append(by_output[self.result.output])
        return self.asked[-1]

    def drawn(self, rule: str, *features: FeatureResult) -> Measurement:
        """What the report's own curves show."""
        self.require_enough_rows()
        witnesses = self.examiner.witnesses if self.examiner else lambda _: self.result.witnesses
        tolerance = self.policy.tolerance
        return drawn_measurement(self.audit, self.result, rule, features, tolerance, witnesses)

    def is_answered_by(self, saved: Measurement) -> bool:
        """Whether a saved measurement serves this policy. Raises if its counts are of no use."""
        tolerance = self.policy.tolerance
        if saved.tolerance == tolerance or saved.largest <= tolerance * saved.unit:
            return True
        exceptions = self.policy.exceptions
        shares = [self.policy.max_breach_share, *(one.max_breach_share for one in exceptions)]
        if saved.breach is not None and not (any(shares) or self.policy.near_data):
            return True  # the worst breach alone decides
        if saved.breach is not None and saved.breach.count is None:
            return True  # it cannot pass
        raise SettingsError(
            f"`{saved.rule}` on {listing(saved.names)} was measured with another `tolerance`; "
            "build the report again."
        )

    def require_enough_rows(self) -> None:
        """Raise if there are too few curves to judge anything by."""
        about = self.audit.about
        # A short table is judged if all of it has curves, but one has nothing to differ from.
        if about.computed_rows < max(2, min(_FEWEST_ROWS, about.total_rows)):
            raise SettingsError(
                f"Curves for {about.computed_rows} row(s) are too few to judge; "
                f"raise `rows` to {_FEWEST_ROWS}."
            )

    def is_unread(self, name: str) -> bool:
        """Whether `name` is a column of the table that the model does not read."""
        return name_hash(name) in self.audit.about.unread_name_hashes

    def varies_in_unusual_rows(self, name: str) -> bool:
        """Whether a feature lacks curves only because a long table's sample has one value."""
        if name not in self.audit.skipped:
            return False
        if self.examiner is not None:
            return self.examiner.can_vary(name)
        return any(name in one.names for one in self.result.measurements)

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


def under_ceiling(
    case: Case, values: dict[str, float], ceiling: Ceiling, measure: str
) -> Iterator[Judgement]:
    """
    Hold each feature's value to a ceiling. `measure` is the value in words, to follow "its".

    A table of limits gives a judgement for each feature in it. One limit for all gives a judgement
    for each feature that exceeds it, or a single pass if none does. With no features there is
    no judgement, which `run_checks` makes an error.
    """
    case.require_enough_rows()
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
            f"The highest is estimated at {number_text(values[highest])}, for {highest}; "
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
    detail = f"Its {measure} is estimated at {number_text(value)}; the ceiling is {limit:g}."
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
