"""`check` holds a report to a set of rules, and returns a verdict."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Unpack

from icereport.api.comparison import Comparison
from icereport.api.loading import DocumentOrPath, as_document, as_report
from icereport.api.report import Report
from icereport.errors import SettingsError
from icereport.results.audit import Audit
from icereport.results.checks import CheckResult
from icereport.review.checks import run_checks
from icereport.settings.config import read_config
from icereport.settings.policy import CheckKeywords, Policy
from icereport.settings.signatures import shows_keywords


@dataclass(frozen=True)
class Verdict:
    """The outcome of `check`. It is true if no rule failed; a warning is no failure."""

    results: tuple[CheckResult, ...]
    report: Report | Comparison  # what was checked, now showing these results

    def __post_init__(self) -> None:
        # With no results there are no failures, which would read as a pass.
        if not self.results:
            raise SettingsError(
                "No rule gave a result, so nothing was checked; "
                "set a rule that applies to a feature of this report."
            )

    @property
    def failures(self) -> tuple[CheckResult, ...]:
        """The results that failed."""
        return tuple(result for result in self.results if result.status == "failed")

    @property
    def passed(self) -> bool:
        """Whether no rule failed."""
        return not self.failures

    def assert_passed(self) -> None:
        """For use in a test: raise an AssertionError that names each failure."""
        __tracebackhide__ = True  # pytest then points at the caller
        if self.failures:
            raise AssertionError("\n".join(map(str, self.failures)))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join(map(str, self.failures or self.results))


@shows_keywords(Policy, CheckKeywords)
def check(
    report: DocumentOrPath,
    config: str | PathLike[str] | None = None,
    **rules: Unpack[CheckKeywords],
) -> Verdict:
    """Hold a report to rules, such as "this feature must not interact".

    A rule is proved from the model's trees or coefficients where that can be done, and is otherwise
    tried on every row at hand, over the feature's whole range. That needs the model, which a
    report fresh from `explain` or `compare` still has. A saved one holds what was measured before.
    A rule that cannot be judged raises an error. It never passes.

    Parameters
    ----------
    report : Report, Comparison or path
        What to judge, or the JSON file that it was saved to. In a comparison, the newest model
        is judged.
    config : path, optional
        A TOML file whose [tool.icereport.check] table holds rules. A keyword wins over the file.
        With neither a file nor a keyword, the rules come from ./pyproject.toml.

    Returns
    -------
    Verdict
        True if no rule failed. `results` has each rule's `status`, its `basis` and, for a breach,
        a `witness`. `report` is a copy of the report that shows them.

    Examples
    --------
    >>> import icereport, numpy as np, pandas as pd
    >>> X = pd.DataFrame(np.random.default_rng(0).random((200, 3)), columns=["a", "b", "c"])
    >>> report = icereport.explain(lambda rows: rows.a * rows.b + rows.c, X)
    >>> icereport.check(report, additive=["c"], increasing=["a"]).passed
    True
    >>> [failure.subject for failure in icereport.check(report, additive=["a", "c"]).failures]
    ['a']
    """
    configured = None
    if config is not None:
        configured = read_config(Path(config)).check
    elif not rules:
        configured = read_config(None).check
    policy = Policy.of({**(configured or {}), **rules})
    checked = with_rules_judged(as_document(report), policy)
    return Verdict(as_report(checked).checks, checked)


def with_rules_judged(
    document: Report | Comparison, policy: Policy, keep_going: bool = False
) -> Report | Comparison:
    """A copy that shows each rule's result. See `run_checks` for `keep_going`."""
    baseline = None
    if policy.rules_that_need_a_baseline():
        baseline = _baseline(document, policy.baseline)
    newest = as_report(document)
    checked = run_checks(newest.audit, policy, baseline, newest.examiner, keep_going)
    if not checked.has_row_values:
        from icereport.stats.privacy import private_audit
        from icereport.stats.provenance import rare_levels

        if newest.examiner is not None:  # a private audit has forgotten which names to keep out
            checked = replace(checked, rare_levels=rare_levels(newest.examiner.bound, checked))
        checked = private_audit(checked)  # a witness is a row
    return _with_newest(document, checked)


def with_checks(
    document: Report | Comparison, results: tuple[CheckResult, ...]
) -> Report | Comparison:
    """A copy that shows these results. In a comparison they belong to the newest model."""
    return _with_newest(document, replace(as_report(document).audit, checks=results))


def _with_newest(document: Report | Comparison, checked: Audit) -> Report | Comparison:
    if isinstance(document, Report):
        return Report(checked, document.examiner)
    older = document.changes.audits[:-1]
    return Comparison(replace(document.changes, audits=(*older, checked)), document.examiner)


def _baseline(document: Report | Comparison, named: DocumentOrPath | None) -> Audit | None:
    """The audit to measure changes against. As a baseline, a comparison means its oldest model."""
    if named is not None:
        source = as_document(named)
    elif isinstance(document, Comparison):
        source = document
    else:
        return None
    if isinstance(source, Comparison):
        return source.changes.audits[0]
    return source.audit
