"""Holds an audit to a policy. A rule that cannot be judged raises an error, and never passes."""

from collections.abc import Callable, Iterable
from typing import Any

from icereport.errors import SettingsError
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import CheckResult, Status
from icereport.results.output import index_of_label
from icereport.review import rules
from icereport.review.evidence import Evidence
from icereport.settings.policy import Policy

_FEWEST_ROWS = 20

Judge = Callable[[Evidence, Any], Iterable[rules.Judgement]]

# Looked up on import, so that a rule without its function fails before any check is run.
JUDGES: dict[str, Judge] = {
    rule: getattr(rules, function) for rule, function in Policy.judge_names().items()
}


def run_checks(audit: Audit, policy: Policy, baseline: Audit | None) -> tuple[CheckResult, ...]:
    """Judge every configured rule on every chosen output. Each gives at least one result."""
    _require_enough_rows(audit)
    checks = []
    for result in _chosen_outputs(audit, policy):
        evidence = Evidence(audit, result, policy, baseline)
        for rule, value in policy.configured_rules().items():
            judgements = list(JUDGES[rule](evidence, value))
            if not judgements:
                raise SettingsError(
                    f"`{rule}` found nothing to judge in this report, so it cannot pass; "
                    "see why its features were skipped, or remove the rule."
                )
            checks += [_check_result(rule, judgement, evidence) for judgement in judgements]
    return tuple(checks)


def _require_enough_rows(audit: Audit) -> None:
    about = audit.about
    # A short table is judged if all of it was computed, but one curve has nothing to differ from.
    needed = max(2, min(_FEWEST_ROWS, about.total_rows))
    if about.computed_rows < needed:
        raise SettingsError(
            f"Curves for {about.computed_rows} row(s) are too few to judge; "
            f"raise `rows` to {_FEWEST_ROWS}."
        )


def _chosen_outputs(audit: Audit, policy: Policy) -> tuple[OutputResult, ...]:
    if policy.output is None:
        return audit.outputs
    labels = [result.output.label for result in audit.outputs]
    return (audit.outputs[index_of_label(labels, policy.output)],)


def _check_result(rule: str, judgement: rules.Judgement, evidence: Evidence) -> CheckResult:
    status: Status
    if judgement.passed:
        status = "passed"
    elif rule in evidence.policy.warn:
        status = "warning"
    else:
        status = "failed"

    detail = judgement.detail
    if len(evidence.audit.outputs) > 1:
        detail = f"For {evidence.result.output.subject}: {detail}"
    return CheckResult(rule, judgement.subject, status, detail)
