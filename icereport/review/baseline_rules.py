"""How the rules that measure a change from a baseline are judged. See `rules.py` for the form."""

from collections.abc import Iterator
from dataclasses import replace

from icereport.errors import SettingsError
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.checks import Basis
from icereport.results.differences import OutcomeChange
from icereport.results.output import Output, index_of_label
from icereport.review.aligning import matched_outputs, rows_difference
from icereport.review.differences import kept_differences, measure_outputs
from icereport.review.judging import Case, Judgement, under_ceiling
from icereport.review.rules import judged_scores, with_most_unusual_row
from icereport.settings.policy import Ceiling


def judge_max_score_rise(case: Case, ceiling: Ceiling) -> Iterator[Judgement]:
    """No score may exceed the baseline's by more than the ceiling. A new feature starts from 0."""
    baseline = _baseline(case, "max_score_rise")
    before = judged_scores(_result_on_one_scale(baseline, case.result.output))
    after = judged_scores(case.result)
    rises = {name: score - before.get(name, 0) for name, score in after.items()}

    measure = "rise in score (how differently it acts on different rows)"
    for judgement in under_ceiling(case, rises, ceiling, measure):
        if _other_rows(baseline, case.audit):
            detail = f"{judgement.detail} The baseline was built on other data."
            judgement = replace(judgement, detail=detail)
        yield with_most_unusual_row(case, judgement)


def judge_max_mean_shift(case: Case, ceiling: float) -> Iterator[Judgement]:
    """The mean response may not move either way by more than the ceiling."""
    outcomes = _outcomes(case, "max_mean_shift")
    old, new = (number_text(mean, 4) for mean in outcomes.means)
    detail = (
        f"It went from {old} to {new} {_scope(case, outcomes)}, "
        f"a shift of {number_text(abs(outcomes.shift))}; the ceiling is {ceiling:g}."
    )
    yield _on_the_rows(case, outcomes, "mean prediction", abs(outcomes.shift) <= ceiling, detail)


def judge_max_loss_rise(case: Case, ceiling: float) -> Iterator[Judgement]:
    """The mean loss may not exceed the baseline's by more than the ceiling."""
    outcomes = _outcomes(case, "max_loss_rise")
    loss = outcomes.loss
    if loss is None:
        raise SettingsError(
            "`max_loss_rise` needs both models' loss on one target; build the report with the "
            "target (--target), and the baseline too if it holds no row values."
        )
    old, new = (number_text(value, 4) for value in loss.values)
    change = number_text(loss.rise)
    if loss.interval is not None:
        change += " (95% interval {} to {})".format(*(number_text(end) for end in loss.interval))
    detail = (
        f"It went from {old} to {new} {_scope(case, outcomes)}, "
        f"a change of {change}; the ceiling is {ceiling:g}."
    )
    yield _on_the_rows(case, outcomes, loss.name, loss.rise <= ceiling, detail)


def judge_max_flipped_share(case: Case, ceiling: float) -> Iterator[Judgement]:
    """The share of rows that cross the threshold, either way, may not exceed the ceiling."""
    outcomes = _outcomes(case, "max_flipped_share")
    decisions = outcomes.decisions
    if decisions is None:
        raise SettingsError(
            "`max_flipped_share` needs a cut-off; build the report with `threshold` (--threshold)."
        )
    if decisions.flipped_up is None or decisions.flipped_down is None:
        raise SettingsError(
            "`max_flipped_share` cannot be judged against a baseline without row values; "
            "compare the two models themselves, and check that comparison."
        )
    flipped = decisions.flipped_up + decisions.flipped_down
    detail = (
        f"{flipped:.1%} flip at the threshold of {decisions.threshold:g} "
        f"{_scope(case, outcomes)}: {decisions.flipped_up:.1%} up and "
        f"{decisions.flipped_down:.1%} down; the ceiling is {100 * ceiling:g}%."
    )
    # A sum of weights is not exact, so 10 rows of 100 can come out a little above 0.1.
    yield _on_the_rows(case, outcomes, "decisions", round(flipped, 12) <= ceiling, detail)


def _on_the_rows(
    case: Case, outcomes: OutcomeChange, subject: str, passed: bool, detail: str
) -> Judgement:
    """A baseline of format 1 has predictions only for its sample."""
    is_every_row = outcomes.row_count >= case.audit.about.pool_rows
    basis: Basis = "rows" if is_every_row else "sample"
    return Judgement(subject, passed, detail, basis=basis, rows=outcomes.row_count)


def _baseline(case: Case, rule: str) -> Audit:
    if case.baseline is None:
        raise SettingsError(
            f"`{rule}` needs a baseline; set `baseline`, or pass --baseline REPORT.json."
        )
    if case.baseline.unreliable:
        raise SettingsError(
            f"`{rule}` cannot be judged against this baseline. {case.baseline.unreliable[0]}"
        )
    return case.baseline


def _outcomes(case: Case, rule: str) -> OutcomeChange:
    """What the two models do to the same rows. Raises unless every one of them was predicted."""
    baseline = _baseline(case, rule)
    audits = [baseline, case.audit]
    difference = _other_rows(*audits)
    if difference:
        raise SettingsError(
            f"`{rule}` needs both models' predictions for the same rows. {difference}; "
            "compare with the old model itself on these rows, or build the baseline on them."
        )
    unpredicted = max(audit.outcomes.unpredicted if audit.outcomes else 0 for audit in audits)
    if unpredicted:
        raise SettingsError(
            f"`{rule}` cannot be judged while {unpredicted:,} row(s) get no finite prediction; "
            "make the model handle them, or leave them out."
        )
    by_output = [measured.outcomes for measured in kept_differences(audits) or ()]
    if not by_output:
        by_output = [measured.outcomes for measured in measure_outputs(audits, True, None)]
    for (_, new), outcomes in zip(matched_outputs(audits), by_output, strict=True):
        if new is case.result and outcomes is not None:
            return outcomes
    raise SettingsError(
        f"`{rule}` cannot be judged, because the baseline lacks its "
        f"{case.result.output.quantity('response')}; build the baseline again."
    )


def _scope(case: Case, outcomes: OutcomeChange) -> str:
    total = case.audit.about.total_rows
    if outcomes.row_count == total:
        return f"over all {total:,} rows"
    return f"over {outcomes.row_count:,} of {total:,} rows"


def _other_rows(baseline: Audit, audit: Audit) -> str | None:
    """How the reports' rows differ. Models that were compared on one table need share no column."""
    kept = kept_differences([baseline, audit])
    if kept is not None and kept[0].rows_change is None:
        return None
    return rows_difference(baseline, audit)


def _result_on_one_scale(baseline: Audit, output: Output) -> OutputResult:
    """The baseline's results for the same output, which must be on the same scale."""
    old = baseline.outputs[0]
    if len(baseline.outputs) > 1 or old.output.label_matters:
        labels = [result.output.label for result in baseline.outputs]
        old = baseline.outputs[index_of_label(labels, output.label)]
    if old.output.scale != output.scale:
        raise SettingsError(
            f"The baseline is on the {old.output.scale} scale and the report on the "
            f"{output.scale} scale; build both with the same `scale`."
        )
    return old
