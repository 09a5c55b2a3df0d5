"""Holds an audit to a policy. A rule that cannot be judged raises an error, and never passes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from icereport.errors import SettingsError
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import CheckResult, Status
from icereport.results.output import index_of_label
from icereport.review import baseline_rules, rules
from icereport.review.judging import Case, Judgement
from icereport.settings.policy import Policy
from icereport.stats.observed import ratios

_FEWEST_ROWS = 20

Judge = Callable[[Case, Any], Iterable[Judgement]]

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
            case = Case(audit, result, policy, baseline)
            for rule, judgement in _judgements(case):
                checks.append(_check_result(rule, judgement, case))
                if judgement.in_breach is not None:
                    in_breach[rule, judgement.subject] = judgement.in_breach
        outputs.append(_with_segment_breaches(audit, result, in_breach))
    return replace(audit, outputs=tuple(outputs), checks=tuple(checks))


def _judgements(case: Case) -> Iterator[tuple[str, Judgement]]:
    """Each configured rule's judgements on one output. Every rule gives at least one."""
    for rule, value in case.policy.configured_rules().items():
        judgements = list(JUDGES[rule](case, value))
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


def _check_result(rule: str, judgement: Judgement, case: Case) -> CheckResult:
    status: Status
    if judgement.passed:
        status = "passed"
    elif rule in case.policy.warn:
        status = "warning"
    else:
        status = "failed"

    detail = judgement.detail
    if len(case.audit.outputs) > 1:
        detail = f"For {case.result.output.subject}: {detail}"
    row = None
    if judgement.worst_row is not None and case.audit.has_row_values:
        row = int(case.result.features[0].rows[judgement.worst_row])
    return CheckResult(
        rule,
        judgement.subject,
        status,
        detail,
        output=case.result.output.label,
        feature=judgement.feature,
        partner=judgement.partner,
        row=row,
    )


def _with_segment_breaches(
    audit: Audit, result: OutputResult, in_breach: dict[tuple[str, str], np.ndarray]
) -> OutputResult:
    """
    The result with each level's share of computed rows in breach, in place of any that it had.

    `in_breach` holds (n) booleans for each rule and feature. A private audit gets no shares, since
    nothing links its curves to its rows.
    """
    figures = dict(result.segments)
    for segment in audit.segments:
        shares = {}
        for (rule, name), rows in in_breach.items():
            if segment.codes is not None:
                weights = result.by_name[name].row_shares
                share = ratios(segment.codes, len(segment.levels), weights * rows, weights)
                shares[f"{rule}: {name}"] = share
        figures[segment.name] = replace(figures[segment.name], breaches=shares)
    return replace(result, segments=figures)
