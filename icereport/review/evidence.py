"""What a rule is judged on, with the look-ups that several rules share."""

from dataclasses import dataclass

from icereport.errors import SettingsError, UnknownNameError, unknown_name
from icereport.results.audit import Audit, OutputResult, name_hash
from icereport.results.axis import number_text
from icereport.results.feature import FeatureResult
from icereport.settings.policy import Policy


@dataclass(frozen=True)
class Evidence:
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
