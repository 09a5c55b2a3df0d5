"""What a rule's function yields, and the way that all ceilings are judged."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from icereport.errors import SettingsError, listing
from icereport.results.axis import number_text
from icereport.review.coverage import unjudged_features
from icereport.review.evidence import Evidence
from icereport.settings.policy import Ceiling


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
    evidence: Evidence, values: dict[str, float], ceiling: Ceiling, measure: str
) -> Iterator[Judgement]:
    """
    Hold each feature's value to a ceiling. `measure` is the value in words, to follow "its".

    A table of limits gives a judgement for each feature in it. One limit for all gives a judgement
    for each feature that exceeds it, or a single pass if none does. With no features there is
    no judgement, which `run_checks` makes an error.
    """
    if isinstance(ceiling, dict):
        for name, limit in ceiling.items():
            feature = evidence.feature(name)
            yield _against_limit(name, values[feature.name], limit, measure)
        return

    _require_every_feature(evidence)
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
        if evidence.result.unswept:
            subject = "the chosen features"
            detail += f" Not judged: {evidence.result.unswept:,} left out of `features`."
        if evidence.audit.skipped:
            detail += f" There is nothing to sweep in {listing(evidence.audit.skipped, 4)}."
        yield Judgement(subject, True, detail, feature=highest)


def _against_limit(name: str, value: float, limit: float, measure: str) -> Judgement:
    detail = f"Its {measure} is {number_text(value)}; the ceiling is {limit:g}."
    return Judgement(name, value <= limit, detail, feature=name)


def _require_every_feature(evidence: Evidence) -> None:
    unjudged = unjudged_features(evidence.audit)
    if unjudged:
        reason = evidence.audit.not_judged[unjudged[0]].rstrip(".")
        raise SettingsError(
            f"A ceiling on every feature cannot be judged without {listing(unjudged, 4)}. "
            f"For {unjudged[0]!r}, {reason}; make the model predict there, "
            "or give ceilings for the other features by name."
        )
