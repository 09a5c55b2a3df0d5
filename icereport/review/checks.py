"""Holding an audit to a policy. A rule that cannot be judged raises an error; it never passes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from icereport.errors import SettingsError, UnknownNameError, unknown_name
from icereport.results.audit import Audit, OutputResult, name_hash
from icereport.results.axis import number_text
from icereport.results.checks import CheckResult
from icereport.results.feature import FeatureResult
from icereport.results.output import index_of_label
from icereport.review.aligning import data_difference
from icereport.review.monotone import breaches
from icereport.review.pair_strength import pair_strength
from icereport.settings.policy import Ceiling, Policy

_FEWEST_ROWS = 20


def run_checks(audit: Audit, policy: Policy, baseline: Audit | None) -> tuple[CheckResult, ...]:
    outputs, about = audit.outputs, audit.about
    if about.computed_rows < max(2, min(_FEWEST_ROWS, about.total_rows)):
        raise SettingsError(
            f"Curves for {about.computed_rows} row(s) are too few to judge; raise `rows` to {_FEWEST_ROWS}."
        )
    if policy.output is not None:
        outputs = (
            outputs[index_of_label([result.output.label for result in outputs], policy.output)],
        )
    found = []
    for result in outputs:
        for check in _Judge(audit, result, policy, baseline).all():
            if len(audit.outputs) > 1:
                check = replace(check, detail=f"For {result.output.subject}: {check.detail}")
            is_warning = check.status == "failed" and check.rule in policy.warn
            found.append(replace(check, status="warning") if is_warning else check)
    return tuple(found)


@dataclass(frozen=True)
class _Judge:
    audit: Audit
    result: OutputResult
    policy: Policy
    baseline: Audit | None

    def all(self) -> Iterator[CheckResult]:
        policy = self.policy
        yield from (self.additive(str(name)) for name in policy.additive)
        yield from (self.monotone("increasing", str(name)) for name in policy.increasing)
        yield from (self.monotone("decreasing", str(name)) for name in policy.decreasing)
        yield from (self.unused(str(name)) for name in policy.unused)
        yield from (
            self.forbidden(str(first), str(second)) for first, second in policy.forbidden_pairs
        )
        features = self.result.features
        if policy.max_score is not None:
            yield from self.ceiling("max_score", policy.max_score, _scores(self.result))
        if policy.max_extrapolated_share is not None:
            shares = {f.name: f.scores.extrapolated_share for f in features}
            yield from self.ceiling("max_extrapolated_share", policy.max_extrapolated_share, shares)
        if policy.max_score_rise is not None:
            rises, about = self.rises(), self.audit.about
            differs = self.baseline and data_difference(
                self.baseline.about, about.total_rows, about.column_hashes, about.weights_hash
            )
            remark = " The baseline was built on other data." if differs else ""
            checks = self.ceiling("max_score_rise", policy.max_score_rise, rises)
            yield from (replace(check, detail=check.detail + remark) for check in checks)

    @property
    def allowed(self) -> float:
        """The tolerance in prediction units."""
        return self.policy.tolerance * self.result.prediction_sd

    def additive(self, name: str) -> CheckResult:
        if self.is_unread(name):
            return _result("additive", name, True, "The model does not read it.")
        feature = self.feature(name)
        spread = (
            max(feature.scores.cice_spread, feature.scores.missing_spread)
            or feature.scores.beyond_spread
        )
        passed = self.passes(spread, feature)
        partner = (
            "" if passed or feature.partner is None else f"It interacts with {feature.partner}. "
        )
        return _result(
            "additive", name, passed, f"{partner}Spread {number_text(spread)}; {self.limit_text()}."
        )

    def monotone(self, rule: str, name: str) -> CheckResult:
        feature = self.feature(name)
        found = breaches(feature, rule == "increasing", self.allowed, self.audit.has_row_values)
        verb = "fall" if rule == "increasing" else "rise"
        detail = (
            f"{found.share:.1%} of rows ({found.count:,}) {verb}"
            if found.count
            else f"No curve {verb}s"
        )
        detail += f" by more than {number_text(found.allowed, 2)}"
        if self.policy.max_breach_share:
            detail += f"; {self.policy.max_breach_share:.1%} may"
        worst = f" Worst: {found.worst}." if found.count else ""
        return _result(rule, name, found.share <= self.policy.max_breach_share, f"{detail}.{worst}")

    def unused(self, name: str) -> CheckResult:
        if self.is_unread(name):
            return _result("unused", name, True, "The model does not read it.")
        feature = self.feature(name)
        moved = max(feature.largest_move, feature.scores.beyond_move)
        detail = f"It moves a prediction by at most {number_text(moved)}; {self.limit_text()}."
        return _result("unused", name, self.passes(moved, feature), detail)

    def forbidden(self, first: str, second: str) -> CheckResult:
        subject = f"{first} × {second}"
        if unread := [name for name in (first, second) if self.is_unread(name)]:
            for name in {first, second} - set(unread):
                self.feature(name)
            return _result(
                "forbidden_pairs", subject, True, f"The model does not read {unread[0]}."
            )
        features = self.feature(first), self.feature(second)
        strength, how = pair_strength(self.audit, self.result, *features)
        detail = f"Strength {number_text(strength)}, {how}; {self.limit_text()}."
        return _result("forbidden_pairs", subject, self.passes(strength, *features), detail)

    def ceiling(
        self, rule: str, ceiling: Ceiling, values: dict[str, float]
    ) -> Iterator[CheckResult]:
        if not values:
            raise SettingsError(f"`{rule}` cannot be judged: the report has no swept feature.")
        if isinstance(ceiling, dict):
            limits = {self.feature(name).name: limit for name, limit in ceiling.items()}
        else:
            limits = {name: ceiling for name, value in values.items() if value > ceiling}
        for name, limit in limits.items():
            yield _result(
                rule,
                name,
                values[name] <= limit,
                f"It is {number_text(values[name])}; the ceiling is {limit:g}.",
            )
        if not limits:
            highest = max(values, key=lambda name: values[name])
            detail = f"The highest is {number_text(values[highest])}, for {highest}; the ceiling is {ceiling:g}."
            detail += f" Not judged: {self.result.unswept:,} without curves." * bool(
                self.result.unswept
            )
            yield _result(rule, "every feature", True, detail)

    def rises(self) -> dict[str, float]:
        if self.baseline is None:
            raise SettingsError(
                "`max_score_rise` needs a baseline; set `baseline`, or pass --baseline REPORT.json."
            )
        olds = self.baseline.outputs
        is_lone_regression = len(olds) == 1 and not olds[0].output.is_class
        old = olds[
            0
            if is_lone_regression
            else index_of_label([one.output.label for one in olds], self.result.output.label)
        ]
        if old.output.scale != self.result.output.scale:
            raise SettingsError(
                f"The baseline is on the {old.output.scale} scale and the report on the {self.result.output.scale} "
                "scale; build both with the same `scale`."
            )
        before = _scores(old)
        return {name: score - before.get(name, 0) for name, score in _scores(self.result).items()}

    def passes(self, size: float, *features: FeatureResult) -> bool:
        """Levels that were not swept could hold the breach."""
        for feature in features:
            if size <= self.allowed and feature.axis.left_out_share:
                raise SettingsError(
                    f"A rule on {feature.name!r} cannot pass while {feature.axis.left_out_share:.1%} of rows have a "
                    "level that was not swept; raise `grid` to cover its levels."
                )
        return size <= self.allowed

    def is_unread(self, name: str) -> bool:
        return name_hash(name) in self.audit.about.unread_name_hashes

    def feature(self, name: str) -> FeatureResult:
        if name in self.result.by_name:
            return self.result.by_name[name]
        if name in self.audit.about.feature_names:
            reason = self.audit.skipped.get(name, "it was left out of `features`").rstrip(".")
            raise UnknownNameError(
                f"A rule names {name!r}, which has no curves to judge: {reason}."
            )
        raise unknown_name("feature", name, self.audit.about.feature_names)

    def limit_text(self) -> str:
        return f"the tolerance is {number_text(self.allowed, 2)}"


def _scores(result: OutputResult) -> dict[str, float]:
    """Each score, or what "missing" alone would score if that is more. An undefined one is past every ceiling."""
    unit = result.prediction_sd or 1.0
    return {
        feature.name: np.inf
        if (score := feature.scores.score) is None
        else max(score, feature.scores.spread_through_missing / unit)
        for feature in result.features
    }


def _result(rule: str, subject: str, passed: bool, detail: str) -> CheckResult:
    return CheckResult(rule, subject, "passed" if passed else "failed", detail)
