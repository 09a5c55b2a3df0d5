"""Holds an audit to a policy. A rule that cannot be judged raises an error, and never passes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np

from icereport.errors import IceReportError, SettingsError
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import CheckResult, Status
from icereport.results.output import index_of_label
from icereport.review import baseline_rules, rules
from icereport.review.judging import Case, Judgement
from icereport.settings.policy import ROW_RULES, Policy, RuleException

if TYPE_CHECKING:
    from icereport.review.measuring.examiner import Examiner

Judge = Callable[[Case, Any], Iterable[Judgement]]

# Looked up on import, so that a rule without its function fails before any check is run.
_FUNCTIONS = vars(rules) | vars(baseline_rules)
JUDGES: dict[str, Judge] = {
    rule: _FUNCTIONS[function] for rule, function in Policy.judge_names().items()
}


def run_checks(
    audit: Audit,
    policy: Policy,
    baseline: Audit | None,
    examiner: "Examiner | None" = None,
    keep_going: bool = False,
) -> Audit:
    """
    The audit, with every configured rule judged on every chosen output in its `checks`.

    With an `examiner` the model is asked, and its answers are kept in the audit. With `keep_going`,
    a rule that cannot be judged gets a result that says so, in place of an error.
    """
    if audit.unreliable:
        raise SettingsError(f"No rule can be judged on these curves. {audit.unreliable[0]}")
    chosen = _chosen_outputs(audit, policy)
    if policy.declared_constraints and examiner is not None:
        examiner.require_same_model()
        declared = examiner.declared(policy.tolerance, may_sweep=not policy.allow_sample)
        audit = replace(audit, declared=declared)

    checks = []
    outputs = []
    for result in audit.outputs:
        case = Case(audit, result, policy, baseline, examiner, tuple(one.output for one in chosen))
        judged = []
        for rule in _rules_for(case, chosen):
            try:
                judgements = _judgements(case, rule)
                checks += [_check_result(rule, one, case) for one in judgements]
                judged += [(rule, one) for one in judgements]
            except IceReportError as error:
                if not keep_going:
                    raise
                checks.append(_not_judged(rule, case, error))
        result = _with_broken_pairs(case, [judgement for _, judgement in judged])
        outputs.append(_with_segment_breaches(audit, result, judged).with_measurements(case.asked))
    return replace(audit, outputs=tuple(outputs), checks=tuple(checks))


def _chosen_outputs(audit: Audit, policy: Policy) -> tuple[OutputResult, ...]:
    if policy.output is None:
        return audit.outputs
    labels = [result.output.label for result in audit.outputs]
    return (audit.outputs[index_of_label(labels, policy.output)],)


def _rules_for(case: Case, chosen: tuple[OutputResult, ...]) -> Iterator[str]:
    for rule in case.policy.configured_rules():
        # A model's constraints are about all its outputs at once.
        if case.result in (chosen[:1] if rule == "declared_constraints" else chosen):
            yield rule


def _judgements(case: Case, rule: str) -> list[Judgement]:
    """One rule's judgements on one output. There is at least one."""
    judgements = list(JUDGES[rule](case, getattr(case.policy, rule)))
    if not judgements:
        raise SettingsError(
            f"`{rule}` found nothing to judge in this report, so it cannot pass; "
            "see why its features were skipped, or remove the rule."
        )
    return judgements


def _check_result(rule: str, judgement: Judgement, case: Case) -> CheckResult:
    summary = judgement.detail
    status: Status = "passed" if judgement.passed else "failed"
    subject = [name for name in (judgement.feature, judgement.partner) if name is not None]
    for exception in case.policy.exceptions:
        if exception.covers(rule, subject):
            status, said = _under_exception(exception, judgement)
            summary += f" {said}"
            # An exception without a share accepts the breach whatever its size.
            if status == "excepted" and exception.max_breach_share is None:
                judgement = replace(judgement, doubt=None)
    if status != "failed" and judgement.doubt is not None:
        raise SettingsError(f"`{rule}` on {judgement.subject} cannot be judged. {judgement.doubt}")
    if status == "failed" and rule in case.policy.warn:
        status = "warning"

    if len(case.audit.outputs) > 1 and rule != "declared_constraints":
        summary = f"For {case.result.output.subject}: {summary}"
    rows = judgement.rows
    if rows is None:
        about = case.audit.about
        rows = about.computed_rows if judgement.basis == "sample" else about.pool_rows
    result = CheckResult(
        rule,
        judgement.subject,
        status,
        summary,
        output=case.result.output.label,
        feature=judgement.feature,
        partner=judgement.partner,
        basis=judgement.basis,
        rows=rows,
    )
    breach = judgement.breach
    if breach is None:
        return result
    detail = f"{summary} {breach.worst}".strip()
    return replace(result, detail=detail, row=breach.row, worst=breach.worst, record=breach.record)


def _under_exception(exception: RuleException, judgement: Judgement) -> tuple[Status, str]:
    """The status, and a sentence that gives the exception's terms and what became of it."""
    limit = exception.max_breach_share
    terms = f"by {exception.owner}, until {exception.expires}"
    if limit is not None:
        terms += f", for up to {rules.share_text(limit)} of rows"
    terms += f": “{exception.reason}”"
    if judgement.passed:
        return "passed", f"It no longer needs its exception ({terms})."
    if exception.expires < date.today():
        return "failed", f"Its exception has expired ({terms})."
    if limit is not None and judgement.breach and round(judgement.breach.share, 12) > limit:
        return "failed", f"The breach has outgrown its exception ({terms})."
    return "excepted", f"Excepted {terms}"


def _not_judged(rule: str, case: Case, error: IceReportError) -> CheckResult:
    """A model's first report is built to become its baseline, so the lack of one is no failure."""
    if case.baseline is None and rule in case.policy.rules_that_need_a_baseline():
        summary = "There is no baseline yet. Save a report as one, and check the next against it."
        return CheckResult(rule, "not judged yet", "warning", summary, case.result.output.label)
    return CheckResult(rule, "not judged", "failed", str(error), case.result.output.label)


def _with_broken_pairs(case: Case, judgements: list[Judgement]) -> OutputResult:
    """The result with a plot of each pair that broke a rule, for its check to lead to."""
    result = case.result
    if case.examiner is None or case.policy.allow_sample or not case.audit.has_row_values:
        return result
    pairs = {frozenset(pair.names): pair for pair in result.pairs}
    for one in judgements:
        if one.passed or one.feature is None or one.partner is None:
            continue
        names = frozenset([one.feature, one.partner])
        if names not in pairs and names <= result.by_name.keys():
            plotted = case.examiner.pair_plot(one.feature, one.partner, result.output)
            pairs |= {} if plotted is None else {names: plotted}
    return replace(result, pairs=tuple(sorted(pairs.values(), key=lambda pair: -pair.strength)))


def _with_segment_breaches(
    audit: Audit, result: OutputResult, judged: list[tuple[str, Judgement]]
) -> OutputResult:
    """The result with each level's share of rows in breach, in place of any that it had."""
    figures = dict(result.segments)
    for segment in audit.segments:
        shares = {}
        for rule, judgement in judged:
            share = np.zeros(len(segment.levels))
            if judgement.breach is not None:
                share = judgement.breach.by_segment.get(segment.name, np.empty(0))
            if rule in ROW_RULES and judgement.feature and len(share) == len(segment.levels):
                shares[f"{rule}: {judgement.subject}"] = share
        figures[segment.name] = replace(figures[segment.name], breaches=shares)
    return replace(result, segments=figures)
