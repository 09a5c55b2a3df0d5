"""Lays out the rows of the ranking: their aligned numbers, their bars and their small pictures."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

from icereport.report.charts.overview import sparkline_plot
from icereport.report.charts.plot import Plot
from icereport.report.ranking import aligned
from icereport.report.words.claims import Standing
from icereport.report.words.sentence import percent
from icereport.report.words.verdicts import gain_text, p_text, share_text, verdict_of, was_tested
from icereport.results.audit import Audit, OutputResult
from icereport.results.evidence import Evidence
from icereport.results.feature import FeatureResult

# The column that each choice of `rank_by` sorts. The score is the spread, divided by one number.
_ORDERS = {
    "cice_spread": "Score",
    "supported_spread": "Spread near data",
    "derivative_sd_area": "Slope SD area",
    "importance": "Importance",
    "extrapolated_share": "Extrapolated",
    "gain": "Gain",
}


@dataclass(frozen=True)
class Figure:
    """A number in the ranking, with its text."""

    value: float | None
    text: str

    @property
    def sort_key(self) -> float:
        """What is not known sorts below every number."""
        return -sys.float_info.max if self.value is None else self.value


@dataclass(frozen=True, eq=False)
class RankingRow:
    """One feature's line in the ranking."""

    feature: FeatureResult
    sparkline: Plot
    score: str
    interval: str
    bar: list[float]  # the score and the ends of its interval, in percent of the column
    verdict: Standing | None
    figures: dict[str, Figure]  # the further columns, by heading


@dataclass(frozen=True, eq=False)
class RankingTable:
    """The ranking of one output."""

    rows: list[RankingRow]  # best first
    figures: list[str]  # the headings of the further columns
    order: str | None  # the heading of the column that it is sorted by
    has_verdicts: bool

    @property
    def headings(self) -> list[str]:
        """Of every column after the feature's name."""
        verdict = ["Verdict"] if self.has_verdicts else []
        return ["Curves", "Score", *verdict, "Partner", *self.figures]


def ranking_table(result: OutputResult, audit: Audit) -> RankingTable:
    """The table has verdicts and their figures only if something was tested."""
    columns = _score_columns(result)
    if was_tested(audit):
        columns = _test_columns(result) | columns
    texts = _aligned_together(result, ["score", "score_low", "score_high"], digits=2)
    longest = max((feature.scores.score_high or 0 for feature in result.features), default=0)
    rows = []
    for index, feature in enumerate(result.features):
        scores = feature.scores
        ends = (scores.score, scores.score_low, scores.score_high)
        row = RankingRow(
            feature,
            sparkline=sparkline_plot(feature, audit.about.settings["seed"]),
            score=texts["score"][index],
            interval=f"{texts['score_low'][index]} to {texts['score_high'][index]}",
            bar=[round(100 * (end or 0) / (longest or 1), 1) for end in ends],
            verdict=verdict_of(feature, audit),
            figures={heading: column[index] for heading, column in columns.items()},
        )
        rows.append(row)

    order = _ORDERS.get(audit.about.settings["rank_by"])
    if not any(feature.scores.interacts for feature in result.features):
        order = "Importance"
    return RankingTable(rows, list(columns), order, was_tested(audit))


def _score_columns(result: OutputResult) -> dict[str, list[Figure]]:
    shares = [percent(feature.scores.extrapolated_share) for feature in result.features]
    texts = (
        _aligned_together(result, ["cice_spread", "supported_spread"])
        | _aligned_together(result, ["derivative_sd_area"])
        | _aligned_together(result, ["importance"])
        | {"extrapolated_share": [_with_signs(share) for share in shares]}
    )
    headings = _ORDERS | {"cice_spread": "Spread"}
    return {
        headings[name]: [
            Figure(getattr(feature.scores, name), text)
            for feature, text in zip(result.features, column, strict=True)
        ]
        for name, column in texts.items()
    }


def _test_columns(result: OutputResult) -> dict[str, list[Figure]]:
    def figure(value: float | None, as_text: Callable[[float], str]) -> Figure:
        return Figure(value, "–" if value is None else _with_signs(as_text(value)))

    columns: dict[str, list[Figure]] = {"p-value": [], "Borne out": [], "Gain": []}
    for feature in result.features:
        evidence = feature.evidence or Evidence("undecided")
        # With too few rows to measure anything, the p-value is only a placeholder.
        p_value = None if evidence.borne_out is None else evidence.p_value
        columns["p-value"].append(figure(p_value, p_text))
        columns["Borne out"].append(figure(evidence.borne_out, share_text))
        columns["Gain"].append(figure(evidence.gain, gain_text))
    return columns


def _with_signs(text: str) -> str:
    return text.replace("under ", "<").replace("over ", ">")


def _aligned_together(
    result: OutputResult, names: list[str], digits: int = 3
) -> dict[str, list[str]]:
    """Columns of scores as text, all with one number of decimals."""
    values = [getattr(feature.scores, name) for feature in result.features for name in names]
    texts = aligned(values, digits)
    return {name: texts[index :: len(names)] for index, name in enumerate(names)}
