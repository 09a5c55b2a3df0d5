"""Words what a new model does to the rows: their mean prediction, the loss and the decisions."""

from dataclasses import dataclass, replace

import numpy as np

from icereport.report.words.amounts import probability_texts
from icereport.report.words.sentence import Name, Sentence, counted, percent, say
from icereport.results.audit import Audit
from icereport.results.axis import number_text, rough_text
from icereport.results.comparison import Changes, OutputChanges, Overall
from icereport.results.differences import AffectedGroup, DecisionChange, LossChange, OutcomeChange
from icereport.results.output import Output
from icereport.review.crossings import Crossing

_MOST_DIGITS = 6
_LEAST_STEP = 0.05  # of the SD of the predictions; no digits are added to show a smaller shift
NOT_ADVICE = (
    "Each change is to one feature, and stays near the data. "
    "This describes the model, and is not advice."
)


@dataclass(frozen=True)
class OutcomeLine:
    """One line of the table of outcomes."""

    measure: str
    values: list[str]  # one for each model
    change: str  # from the first model to the last
    notable: bool


def outcome_lines(output: OutputChanges) -> list[OutcomeLine]:
    """The mean prediction, then whichever of the other measures are known."""
    outcomes = output.outcomes
    if outcomes is None:
        return []
    predicted = output.results[-1].output
    shift = change_text(predicted, outcomes.shift)
    means = response_texts(predicted, outcomes.means, _LEAST_STEP * outcomes.unit)
    lines = [
        OutcomeLine(f"Mean {response_name(predicted)}", means, shift, "mean" in output.overall)
    ]
    if outcomes.decisions is not None:
        lines.append(_decision_line(outcomes.decisions, predicted, "decisions" in output.overall))
    if outcomes.loss is not None:
        lines.append(_loss_line(outcomes.loss, "loss" in output.overall))
    if outcomes.aucs:
        aucs = [f"{auc:.3f}" for auc in outcomes.aucs]
        rise = round(float(aucs[-1]) - float(aucs[0]), 3)
        lines.append(OutcomeLine("AUC", aucs, signed(rise), False))
    if outcomes.rank_correlation is not None:
        blanks = [""] * len(outcomes.means)
        correlation = f"{np.floor(1000 * outcomes.rank_correlation + 1e-6) / 1000:.3f}"
        lines.append(OutcomeLine("Rank correlation", blanks, correlation.replace("-", "−"), False))
    return lines


def decision_sentence(changes: Changes, output: OutputChanges) -> Sentence | None:
    """Whether the last model is better on the held-out rows. None if they cannot say."""
    if output.recommendation is None:
        return None
    assert output.outcomes is not None and output.outcomes.loss is not None
    loss = output.outcomes.loss
    judged = say("The new model is {}", output.recommendation)
    if not changes.is_revision:
        first, last = (Name(changes.names[place]) for place in (0, -1))
        judged = say("{} is {} than {}", last, output.recommendation, first)
    if len({one.recommendation for one in changes.outputs}) > 1:
        judged = say("{} for {}", judged, Name(output.results[-1].output.subject))
    old, *_, new = distinct_texts(loss.values)
    template = "{}: the held-out {} went from {} to {}, a change of {}."
    return say(template, judged, loss.name, old, new, _rise_text(loss), link="#outcomes")


def group_sentence(changes: Changes, output: OutputChanges, group: AffectedGroup) -> Sentence:
    """What became of one group's mean prediction."""
    predicted = output.results[-1].output
    rows = f"the {counted(group.row_count, 'row')}"
    if output.outcomes is not None and output.measured.searched_rows < output.outcomes.row_count:
        rows = f"the {counted(group.row_count, 'sampled row')}"
    means = _course(changes, group.means, response_texts(predicted, group.means))
    template = "For {} where {}, the mean {} {}."
    return say(template, rows, Name(group.where), response_name(predicted), means, link="#affected")


def change_text(output: Output, change: float) -> str:
    """A change on the response scale, with its sign: "+3.2 points" for a probability."""
    return _points(change) if _is_probability(output) else signed(change)


def outcome_scope(changes: Changes, outcomes: OutcomeChange) -> str:
    """The rows that the outcomes were taken on: "On all 4,454 rows", "On 1,000 of 4,454 rows"."""
    total = changes.audits[-1].about.total_rows
    if changes.rows_change is not None:
        return f"On each report’s own rows, {changes.audits[0].about.total_rows:,} and {total:,}"
    if outcomes.row_count == total:
        return f"On all {counted(total, 'row')}"
    return f"On {outcomes.row_count:,} of {counted(total, 'row')}"


def loss_caution(outcomes: OutcomeChange) -> str:
    """What a reader must know of the loss. It is empty on held-out rows, or without a loss."""
    if outcomes.loss is None or outcomes.loss.held_out:
        return ""
    return "These rows are not known to be held out, so a lower loss may only be a closer fit."


def outcome_sentence(changes: Changes, output: OutputChanges, measure: Overall) -> Sentence:
    """What became of one overall measure, from the first model to the last."""
    outcomes = output.outcomes
    predicted = output.results[-1].output
    if outcomes is None:
        return _on_the_curves_scale(changes, output, measure)
    if measure == "mean":
        means = _course(changes, outcomes.means, response_texts(predicted, outcomes.means))
        return say("The mean {} {}.", response_name(predicted), means, link="#outcomes")
    if measure == "sd":
        sds = _course(changes, outcomes.sds, distinct_texts(outcomes.sds))
        return say("The SD of the predictions {}.", sds, link="#outcomes")
    if measure == "loss":
        assert outcomes.loss is not None
        values = outcomes.loss.values
        losses = _course(changes, values, distinct_texts(values))
        return say("The {} {}.", outcomes.loss.name, losses, link="#outcomes")
    if measure == "decisions":
        assert outcomes.decisions is not None
        shares = outcomes.decisions.shares_above
        return say(
            "The share of rows at or above {} {}.",
            _cut_off_text(outcomes.decisions, predicted),
            _course(changes, shares, share_texts(shares)),
            link="#outcomes",
        )
    typical = percent((outcomes.typical_move or 0) / outcomes.unit)
    return say("Rows’ predictions typically moved by {} of their SD.", typical, link="#outcomes")


def from_to(changes: Changes, first: str, last: str) -> Sentence:
    """As in "from 1 to 2". Models that the user named are named."""
    if changes.is_revision:
        return say("from {} to {}", first, last)
    names = changes.names
    return say("from {} in {} to {} in {}", first, Name(names[0]), last, Name(names[-1]))


def response_name(output: Output) -> str:
    """What a prediction is on the response scale: "probability of churn", "predicted price"."""
    if output.scale == "margin":
        return output.quantity()
    return replace(output, scale="response").quantity()


def response_texts(output: Output, values: tuple[float, ...], least_step: float = 0) -> list[str]:
    """Some models' predictions on the response scale, with the digits to tell them apart."""
    if _is_probability(output):
        return share_texts(values)
    return distinct_texts(values, least_step)


def distinct_texts(values: tuple[float, ...], least_step: float = 0) -> list[str]:
    """Numbers to three digits, or to as many more as it takes to show how they differ."""
    size = max(abs(value) for value in values)
    step = max(float(np.ptp(values)), least_step)
    digits = 3
    if step > size * 10**-_MOST_DIGITS:
        digits = int(
            np.clip(np.floor(np.log10(size)) - np.floor(np.log10(step)) + 1, 3, _MOST_DIGITS)
        )
    # Beside a much larger value, the rounding error of a zero must not show as 1e-17.
    return [number_text(value if abs(value) > 1e-12 * size else 0, digits) for value in values]


def threshold_text(threshold: float, output: Output) -> str:
    """The threshold as the user gave it, but as a percentage if it is a probability."""
    if _is_probability(output):
        return f"{number_text(100 * threshold, _MOST_DIGITS)}%"
    return number_text(threshold, _MOST_DIGITS)


def _is_probability(output: Output) -> bool:
    return output.is_class and output.scale != "margin"


def _course(changes: Changes, values: tuple[float, ...], texts: list[str]) -> Sentence:
    verb = "rose" if values[-1] > values[0] else "fell"
    if not changes.is_revision:
        verb = "goes"
    return say("{} {}", verb, from_to(changes, texts[0], texts[-1]))


def _on_the_curves_scale(changes: Changes, output: OutputChanges, measure: Overall) -> Sentence:
    """An old report without row values has only a mean and an SD, and only on that scale."""
    name = "mean"
    values = tuple(result.prediction_mean for result in output.results)
    if measure == "sd":
        name = "SD of the"
        values = tuple(result.prediction_sd for result in output.results)
    quantity = output.results[-1].output.quantity()
    course = _course(changes, values, distinct_texts(values))
    return say("The {} {} {}.", name, quantity, course, link="#features")


def _cut_off_text(decisions: DecisionChange, output: Output) -> str:
    new = threshold_text(decisions.threshold, output)
    if decisions.old_threshold is None:
        return new
    return (
        f"the model’s own cut-off ({threshold_text(decisions.old_threshold, output)}, then {new})"
    )


def _decision_line(decisions: DecisionChange, output: Output, notable: bool) -> OutcomeLine:
    change = _points(decisions.rise)
    if decisions.flipped_up is not None and decisions.flipped_down is not None:
        change = f"{_share(decisions.flipped_up)} flip up, {_share(decisions.flipped_down)} down"
    measure = f"Rows at or above {_cut_off_text(decisions, output)}"
    return OutcomeLine(measure, share_texts(decisions.shares_above), change, notable)


def _loss_line(loss: LossChange, notable: bool) -> OutcomeLine:
    measure = loss.name[0].upper() + loss.name[1:]
    return OutcomeLine(measure, distinct_texts(loss.values), _rise_text(loss), notable)


def _rise_text(loss: LossChange) -> str:
    if loss.interval is None:
        return signed(loss.rise)
    low, high = loss.interval
    return f"{signed(loss.rise)} (95% interval {signed(low)} to {signed(high)})"


def share_texts(shares: tuple[float, ...]) -> list[str]:
    """Each with the digits that set it apart from the share furthest from it, but not too many."""
    texts = []
    for share in shares:
        furthest = max(shares, key=lambda other: abs(other - share))
        least_step = max(min(share, 1 - share), 1e-4) / 50
        step = max(abs(furthest - share), least_step)
        texts.append(probability_texts(share, share + step)[0])
    return texts


def _share(share: float) -> str:
    if not share:
        return "none"
    return f"{rough_text(100 * share)}%"


def _points(step: float) -> str:
    return f"{signed(round(100 * step, 4))} points"


def signed(value: float) -> str:
    """A number to two digits, with a plus if it is above zero."""
    if value > 0:
        return f"+{rough_text(value)}"
    return rough_text(value)


def mean_quantity(output: Output, audit: Audit | None = None) -> str:
    """What a mean of the target or of the responses is: "share with churn" or "mean price"."""
    if output.is_class and output.scale == "margin":
        return f"mean {output.quantity()}"
    if output.is_class:
        return f"share with {output.subject}" if output.subject else "share in the class"
    subject = output.subject or "response"
    if audit is not None and audit.about.settings.get("exposure"):
        return f"{subject} per unit of exposure"
    return f"mean {subject}"


def crossing_sentence(crossing: Crossing, output: Output, threshold: float) -> Sentence:
    """As in "Amount ≤ 1400 gives 33%"."""
    change = Name(f"{crossing.feature} {crossing.relation} {crossing.value}")
    return say("{} gives {}", change, response_text(crossing.response, output, threshold))


def response_text(response: float, output: Output, threshold: float | None = None) -> str:
    """A response, with enough digits to show on which side of the threshold it lies."""
    is_probability = output.is_class and output.scale != "margin"
    digits = 2 if is_probability else 3
    for enough in range(digits, 2 * _MOST_DIGITS):
        rounded = float(f"{response:.{enough}g}")
        if threshold is None or response == threshold:
            break
        if (rounded - threshold) * (response - threshold) > 0:
            break
    if is_probability:
        return f"{number_text(100 * response, enough)}%"
    return number_text(response, enough)
