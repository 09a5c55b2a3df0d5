"""Holds an audit to a policy. A rule that cannot be judged raises an error, and never passes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from icereport.errors import SettingsError
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import CheckResult, Status
from icereport.results.output import index_of_label
from icereport.review import baseline_rules, rules
from icereport.review.evidence import Evidence
from icereport.review.judgement import Judgement
from icereport.review.segment_breaches import with_segment_breaches
from icereport.settings.policy import Policy

_FEWEST_ROWS = 20

Judge = Callable[[Evidence, Any], Iterable[Judgement]]

# Looked up on import, so that a rule without its function fails before any check is run.
_FUNCTIONS = vars(rules) | vars(baseline_rules)
JUDGES: dict[str, Judge] = {
    rule: _FUNCTIONS[function] for rule, function in Policy.judge_names().items()
}


def run_checks(audit: Audit, policy: Policy, baseline: Audit | None) -> Audit:
    """The audit, with every configured rule judged on every chosen output in its `checks`."""
    if audit.unreliable:
        raise SettingsError(f"No rule can be judged on these curves. {audit.unreliable[0]}")
    _require_enough_rows(audit)
    chosen = _chosen_outputs(audit, policy)
    checks = []
    outputs = []
    for result in audit.outputs:
        in_breach = {}
        if result in chosen:
            evidence = Evidence(audit, result, policy, baseline)
            for rule, judgement in _judgements(evidence):
                checks.append(_check_result(rule, judgement, evidence))
                if judgement.in_breach is not None:
                    in_breach[rule, judgement.subject] = judgement.in_breach
        outputs.append(with_segment_breaches(audit, result, in_breach))
    return replace(audit, outputs=tuple(outputs), checks=tuple(checks))


def _judgements(evidence: Evidence) -> Iterator[tuple[str, Judgement]]:
    """Each configured rule's judgements on one output. Every rule gives at least one."""
    for rule, value in evidence.policy.configured_rules().items():
        judgements = list(JUDGES[rule](evidence, value))
        if not judgements:
            raise SettingsError(
                f"`{rule}` found nothing to judge in this report, so it cannot pass; "
                "see why its features were skipped, or remove the rule."
            )
        for judgement in judgements:
            yield rule, judgement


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


def _check_result(rule: str, judgement: Judgement, evidence: Evidence) -> CheckResult:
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
    row = None
    if judgement.worst_row is not None and evidence.audit.has_row_values:
        row = int(evidence.result.features[0].rows[judgement.worst_row])
    return CheckResult(
        rule,
        judgement.subject,
        status,
        detail,
        output=evidence.result.output.label,
        feature=judgement.feature,
        partner=judgement.partner,
        row=row,
    )
