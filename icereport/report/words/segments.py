"""Words for the features that stand in for a segment, and for a change that crosses a threshold."""

from icereport.report.words.sentence import Name, Sentence, counted, name_list, percent, say
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.output import Output
from icereport.results.segments import Segment
from icereport.review.crossings import Crossing

NOT_ADVICE = (
    "Each change is to one feature, and stays near the data. "
    "This describes the model, and is not advice."
)
_STRONG_PROXY = 0.25  # of the segment's variance
_MOST_DIGITS = 12


def proxy_sentence(audit: Audit, segment: Segment) -> Sentence:
    """Whether the model reads the segment, and how well its other features predict it."""
    name = Name(segment.name)
    start = say("{} is not among the model’s features.", name)
    others = "feature"
    if segment.name in audit.about.feature_names:
        start = say("{} is one of the model’s features.", name)
        others = "other feature"
    if not segment.proxies:
        return say("{} No {} predicts it alone, though several together might.", start, others)

    share = min(sum(proxy.share for proxy in segment.proxies), 1)
    proxies = name_list([proxy.name for proxy in segment.proxies])
    template = "{} It is partly predicted by {} ({} of its variance)."
    if share >= _STRONG_PROXY:
        template = "{} It is predicted by {} ({} of its variance), which can stand in for it."
    return say(template, start, proxies, percent(share))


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


def segments_intro(audit: Audit, result: OutputResult) -> str:
    """What the tables of segments show, and over which rows."""
    figures = result.segments.values()
    quantity = mean_quantity(result.output, audit)
    said = f"The {quantity} that the model predicts in each group of rows."
    if any(one.means.observed is not None for one in figures):
        said = f"The {quantity} in each group of rows, as predicted and as observed."
        if not audit.about.settings.get("held_out"):
            said += " If the model was fitted on these rows, the two agree better than on new ones."
    if any(one.breaches for one in figures):
        rows = counted(audit.about.computed_rows, "row")
        said += f" The shares that break a rule are of the {rows} that have curves."
    return said


def crossing_sentence(crossing: Crossing, output: Output, threshold: float) -> Sentence:
    """As in "Amount ≤ 1400 gives 33%"."""
    change = Name(f"{crossing.feature} {crossing.relation} {crossing.value}")
    return say("{} gives {}", change, response_text(crossing.response, output, threshold))


def response_text(response: float, output: Output, threshold: float | None = None) -> str:
    """A response, with enough digits to show on which side of the threshold it lies."""
    is_probability = output.is_class and output.scale != "margin"
    digits = 2 if is_probability else 3
    for enough in range(digits, _MOST_DIGITS):
        rounded = float(f"{response:.{enough}g}")
        if threshold is None or response == threshold:
            break
        if (rounded - threshold) * (response - threshold) > 0:
            break
    if is_probability:
        return f"{number_text(100 * response, enough)}%"
    return number_text(response, enough)
