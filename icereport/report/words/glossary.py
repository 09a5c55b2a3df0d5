"""Explains a report's terms to a reader who has never seen an ICE plot."""

from icereport.report.words.verdicts import VERDICT_MEANINGS, VERDICT_WORDS, was_tested
from icereport.results.audit import Audit, OutputResult

INTERACTION = "A feature has an interaction if its effect differs from row to row."
CLAIM_CHARTS = (
    "Each line is the model’s average prediction for a group of rows, as one feature is changed "
    "and the others stay as they are. It describes the model, not a cause."
)
NOT_CAUSES = (
    "The curves describe the model, not causes. They show what it would predict if a value were "
    "edited, not what would happen in the world."
)

# By the heading of the ranking's column.
COLUMN_MEANINGS = {
    "Curves": "A few rows’ curves, each picture on its own scale. Lines that part are an "
    "interaction.",
    "Score": "How much the effect differs between rows, as a share of how much the predictions "
    "vary (their SD). 0 is no interaction. The whisker is a 95% interval.",
    "Verdict": "Whether rows that the model did not see bear the interaction out.",
    "Partner": "The feature that best explains for whom the effect differs.",
    "p-value": "The chance of evidence this strong if the data had no such interaction, before "
    "correcting for the number of tests.",
    "Borne out": "How much of the interaction is in the data: near 100% if it is real, near 0% "
    "if it is noise.",
    "Gain": "The share of the error on unseen rows that the interaction saves. If it is negative, "
    "the interaction does harm.",
    "Spread": "The score before it is divided: the SD between the curves’ shapes, in their units.",
    "Spread near data": "The spread without the points that are extrapolation.",
    "Slope SD area": "Another measure of spread: the area under the SD of the curves’ slopes.",
    "Importance": "How far the feature moves a typical row’s prediction: the SD along its curve.",
    "Extrapolated": "The share of the curves’ points that are unlike any row of the data.",
}

_CHART_TERMS = [
    (
        "ICE",
        "Individual conditional expectation. Each line is one row’s prediction as the feature "
        "changes and the rest stay fixed. Parallel lines mean that the feature acts alike on every "
        "row. The heavy line is their average, the partial dependence. A dot marks the row’s own "
        "value; it is hollow if that lies beyond the axis.",
    ),
    (
        "Centred ICE",
        "The same lines, pinned together at one point so that only their shapes differ. A fan is "
        "an interaction.",
    ),
    (
        "Derivative ICE",
        "Each line’s slope. Where slopes vary, the feature interacts. The region of interaction is "
        "where their SD is at least half-way from its lowest to its highest, or everywhere if it "
        "never falls below half its peak.",
    ),
    (
        "Extrapolation",
        "A line is dashed where similar rows never have that value, so no data checks what the "
        "model says there.",
    ),
    (
        "ALE",
        "Accumulated local effects average each step over only the rows that lie there. Where they "
        "part from the average curve, the average rests on unlikely rows.",
    ),
]
_LOG_ODDS = (
    "A probability of 20% is odds of 1 to 4, and log-odds of −1.4; 50% is log-odds of 0. Adding "
    "0.7 doubles the odds."
)
_SCALE_TERMS = {
    "logodds": ("Log-odds", _LOG_ODDS),
    "centered_logodds": (
        "Centred log-odds",
        "The log of a class’s probability, less the mean of that over all classes. It rises when "
        "the class gains on the others.",
    ),
    "log": ("Log scale", "Equal steps are equal ratios: adding 0.7 doubles the prediction."),
}


def glossary(audit: Audit) -> list[tuple[str, str]]:
    """The terms that this report uses, each with its meaning."""
    terms = list(_CHART_TERMS)
    scale = audit.outputs[0].output.scale
    if scale in _SCALE_TERMS:
        terms.append(_SCALE_TERMS[scale])
    if was_tested(audit):
        terms += [(VERDICT_WORDS[verdict], said) for verdict, said in VERDICT_MEANINGS.items()]
    return terms


def ranking_intro(result: OutputResult) -> str:
    """What the ranking is in order of, and what its score means."""
    if not any(feature.scores.interacts for feature in result.features):
        return "Every feature’s curves are parallel, so features are listed by importance."
    return (
        "The score says how much a feature’s effect differs between rows, as a share of how much "
        "the predictions vary; 0 is not at all. Its partner best explains for whom it differs."
    )
