"""The ranking: a row for each feature. Its columns are listed once, here, for all five forms."""

from collections.abc import Callable, Iterator, Sequence

from icereport.report.blocks import (
    Block,
    Cell,
    Deferred,
    Detail,
    Figure,
    Marks,
    Section,
    Spark,
    TableColumn,
    linked,
    note,
    number_column,
    per_output,
    table,
    text,
    text_column,
)
from icereport.report.charts.scatter import has_scatter, scatter_plot
from icereport.report.sections.findings import badge
from icereport.report.words.amounts import unit
from icereport.report.words.findings import subhead
from icereport.report.words.sentence import NOTHING, Name, aligned, feature_link, percent
from icereport.report.words.verdicts import gain_text, p_text, verdict_of, was_tested
from icereport.results.audit import Audit, OutputResult
from icereport.results.feature import FeatureResult
from icereport.results.pairs import Pair

_MOST_OUTPUTS_IN_GIST = 4

# Scores that get a column only when the ranking is in their order: the heading and the meaning.
_OTHER_ORDERS = {
    "supported_spread": (
        "Spread near data",
        "The SD between the curves’ shapes, without the points that are extrapolation.",
    ),
    "derivative_sd_area": ("Slope SD area", "The area under the SD of the curves’ slopes."),
}


def ranking_section(audit: Audit) -> Section:
    """A table for each output that has swept features."""

    def blocks(index: int) -> Iterator[Block]:
        result = audit.outputs[index]
        if not result.features:
            return
        if index == 0 or _intro(result) != _intro(audit.outputs[0]):
            yield note(_intro(result), name="intro")
        else:
            yield note(_intro(result), name="intro", detail=Detail.SCREEN)
        yield table(
            "The features",
            _columns(result, audit),
            subhead(result, audit),
            ranked=True,
            detail=Detail.GIST if index < _MOST_OUTPUTS_IN_GIST else Detail.SUMMARY,
            name="ranking",
        )
        yield Deferred(lambda: _scatter(result), detail=Detail.SCREEN)

    outputs = [result.output for result in audit.outputs]
    return Section("ranking", "Ranking", per_output(outputs, blocks))


def _columns(result: OutputResult, audit: Audit) -> list[TableColumn]:
    features = result.features
    order = audit.about.settings["rank_by"] if _interacts(result) else "importance"

    def scores(name: str) -> list[float | None]:
        return [getattr(feature.scores, name) for feature in features]

    def figures(name: str, heading: str, meaning: str, texts: list[str]) -> TableColumn:
        leads = name == order
        detail = Detail.GIST if leads else Detail.MORE
        return number_column(
            heading, texts, scores(name), meaning=meaning, orders=leads, detail=detail
        )

    columns = [
        text_column(
            "Feature", [linked(Name(one.name), feature_link(one.name)) for one in features]
        ),
        TableColumn(
            text("Curves"),
            [Cell(spark=Spark(one, audit.about.settings["seed"])) for one in features],
            "picture",
            meaning="Each picture is on its own scale. Lines that part are an interaction.",
        ),
        *(_score_columns(features, order == "cice_spread") if _interacts(result) else []),
        *verdict_column(features, audit),
        text_column(
            "Partner",
            [Name(one.partner) if one.partner else NOTHING for one in features],
            meaning="The feature that best explains for whom the effect differs.",
        ),
        *test_columns(features, orders=order == "gain"),
        figures(
            "importance",
            "Importance",
            "How far the feature moves a typical row: the SD along its curve, "
            f"in {unit(result.output)}.",
            aligned(scores("importance")),
        ),
        figures(
            "extrapolated_share",
            "Extrapolated",
            "The share of the curves’ points that are unlike any row of the data.",
            [_with_signs(percent(one.scores.extrapolated_share)) for one in features],
        ),
    ]
    if order in _OTHER_ORDERS:
        columns.append(figures(order, *_OTHER_ORDERS[order], aligned(scores(order))))
    return columns


def verdict_column(tested: Sequence[FeatureResult | Pair], audit: Audit) -> list[TableColumn]:
    """The verdicts, or no column if nothing was tested."""
    if not was_tested(audit):
        return []
    meaning = "Whether rows that the model did not see bear the interaction out."
    badges = [badge(verdict_of(one, audit)) for one in tested]
    return [text_column("Verdict", badges, meaning=meaning)]


def test_columns(tested: Sequence[FeatureResult | Pair], orders: bool = False) -> list[TableColumn]:
    """The figures behind the verdicts. `orders` says that the rows are in order of loss saved."""
    # With too few rows to measure anything, the p-value is only a placeholder.
    tests = [one.evidence for one in tested]
    measured = [None if test is None or test.borne_out is None else test for test in tests]

    def column(heading: str, name: str, write: Callable[[float], str], meaning: str) -> TableColumn:
        values = [None if test is None else getattr(test, name) for test in measured]
        texts = [NOTHING if value is None else _with_signs(write(value)) for value in values]
        leads = orders and name == "gain"
        detail = Detail.GIST if leads else Detail.MORE
        return number_column(heading, texts, values, meaning=meaning, orders=leads, detail=detail)

    return [
        column(
            "p-value",
            "p_value",
            p_text,
            "The chance of evidence this strong if the data had no such interaction, before "
            "correcting for the number of tests.",
        ),
        column(
            "Loss saved",
            "gain",
            gain_text,
            "The share of the error on unseen rows that the interaction saves. If it is negative, "
            "the interaction does harm.",
        ),
    ]


def _score_columns(features: Sequence[FeatureResult], orders: bool) -> list[TableColumn]:
    ends = [(one.scores.score, one.scores.score_low, one.scores.score_high) for one in features]
    texts = aligned([value for three in ends for value in three], 2)
    longest = max(high or 0 for _, _, high in ends) or 1
    score = number_column(
        "Score",
        texts[0::3],
        [value for value, _, _ in ends],
        meaning="How much the effect differs between rows, as a share of how much the "
        "predictions vary (their SD). 0 is no interaction.",
        orders=orders,
    )
    intervals = []
    for cell, three, low, high in zip(score.cells, ends, texts[1::3], texts[2::3], strict=True):
        bar, start, end = (round(100 * (value or 0) / longest, 1) for value in three)
        cell.marks = Marks(bar=bar, whisker=(start, end))
        intervals.append(f"{low} to {high}" if cell.value else NOTHING)
    lows = [low for _, low, _ in ends]
    return [score, number_column("95% interval", intervals, lows, detail=Detail.MORE)]


def _interacts(result: OutputResult) -> bool:
    return any(feature.scores.interacts for feature in result.features)


def _intro(result: OutputResult) -> str:
    if not _interacts(result):
        return "Every feature’s curves are parallel, so features are listed by importance."
    return (
        "The score says how much a feature’s effect differs between rows, as a share of how much "
        "the predictions vary; 0 is not at all. Its partner best explains for whom it differs."
    )


def _scatter(result: OutputResult) -> Iterator[Block]:
    if has_scatter(result):
        yield Figure([], [scatter_plot(result)], columns=1, name="scatter")


def _with_signs(figure: str) -> str:
    return figure.replace("under ", "<").replace("over ", ">")
