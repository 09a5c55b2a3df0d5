"""`check`: hold a report to a policy."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from icereport.api.comparison import Comparison
from icereport.api.loading import as_document, as_report
from icereport.api.report import Report
from icereport.errors import IceReportError
from icereport.results.audit import Audit
from icereport.results.checks import CheckResult
from icereport.review.checks import run_checks
from icereport.settings.config import read_config
from icereport.settings.policy import Policy


@dataclass(frozen=True)
class Verdict:
    """True if no rule failed; warnings do not count."""

    results: tuple[CheckResult, ...]
    report: Report | Comparison  # what was checked, now showing these results

    @property
    def failures(self) -> tuple[CheckResult, ...]:
        return tuple(result for result in self.results if result.status == "failed")

    @property
    def passed(self) -> bool:
        return not self.failures

    def assert_passed(self) -> None:
        """For a test: raises an AssertionError that names each failure."""
        __tracebackhide__ = True
        if self.failures:
            raise AssertionError("\n".join(map(str, self.failures)))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join(map(str, self.failures or self.results))


def check(report: Any, config: str | PathLike[str] | None = None, **rules: Any) -> Verdict:
    """
    Judge a report, a comparison's newest model, or the path of either. The rules are the keywords, on top of
    `[tool.icereport.check]` in `config`. With neither, that table of ./pyproject.toml is used.
    """
    if config is not None or not rules:
        rules = (read_config(None if config is None else Path(config)).check or {}) | rules
    policy, document = Policy.of(rules), as_document(report)
    baseline = None if policy.max_score_rise is None else _baseline(document, policy.baseline)
    results = run_checks(as_report(document).audit, policy, baseline)
    return Verdict(results, with_checks(document, results))


def shown_with_checks(document: Any, rules: dict[str, Any]) -> Report | Comparison:
    """Rules that cannot be judged yet, for want of a baseline say, must not cost the report that was just built."""
    try:
        return check(document, **rules).report
    except IceReportError as error:
        unjudged = CheckResult(
            "policy", "[tool.icereport.check]", "failed", f"It could not be judged. {error}"
        )
        return with_checks(document, (unjudged,))


def _baseline(document: Report | Comparison, named: Any) -> Audit | None:
    """A comparison stands for its oldest model here."""
    source = document if named is None else as_document(named)
    if isinstance(source, Comparison):
        return source.changes.audits[0]
    return None if named is None else source.audit


def with_checks(
    document: Report | Comparison, results: tuple[CheckResult, ...]
) -> Report | Comparison:
    checked = replace(as_report(document).audit, checks=results)
    if isinstance(document, Report):
        return Report(checked)
    return Comparison(replace(document.changes, audits=(*document.changes.audits[:-1], checked)))
