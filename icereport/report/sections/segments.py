"""The section "For whom": what the model predicts for each level of each segment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from icereport.report.blocks import (
    Block,
    Cell,
    Detail,
    Marks,
    Section,
    Span,
    TableBlock,
    TableColumn,
    TextLike,
    note,
    number_column,
    paragraph,
    per_output,
    table,
    text,
    text_column,
)
from icereport.report.words.outcomes import mean_quantity, threshold_text
from icereport.report.words.sentence import (
    NOTHING,
    Name,
    Sentence,
    aligned,
    name_list,
    percent,
    say,
)
from icereport.results.audit import Audit, OutputResult
from icereport.results.comparison import Changes
from icereport.results.output import Output
from icereport.results.segments import Estimates, Means, Segment

_STRONG_PROXY = 0.25  # of the segment's variance
_MOST_UNFOLDED_LEVELS = 12


def segments_section(source: Audit | Changes) -> Section:
    """A table for each segment and output, and in a comparison for each model."""
    if isinstance(source, Changes):
        names, audits = source.names, source.audits
        by_output = [output.results for output in source.outputs]
    else:
        names, audits = ("",), (source,)
        by_output = [(result,) for result in source.outputs]
    newest = audits[-1]

    def blocks(index: int) -> Iterator[Block]:
        if newest.segments:
            yield note(_intro(newest, by_output[index][-1]), name="intro")
        for name in [segment.name for segment in newest.segments]:
            for model, audit, result in zip(names, audits, by_output[index], strict=True):
                for segment in audit.segments:
                    if segment.name == name:
                        is_short = len(segment.levels) <= _MOST_UNFOLDED_LEVELS
                        is_only = len(audits) == len(by_output) == 1
                        detail = Detail.GIST if is_short and is_only else Detail.MORE
                        yield _table(audit, result, segment, model, detail)

    listed = per_output([results[-1].output for results in by_output], blocks)
    detail = Detail.FULL if isinstance(source, Changes) else Detail.SUMMARY
    is_gist = any(isinstance(one, TableBlock) and one.detail == Detail.GIST for one in listed)
    listed.append(note(_key(newest), detail=Detail.GIST if is_gist else detail, name="ratios"))
    for segment in newest.segments:
        listed.append(paragraph(proxy_sentence(newest, segment), detail=detail, name="proxies"))
    return Section("segments", "For whom", listed)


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


def _intro(audit: Audit, result: OutputResult) -> str:
    """What the tables of segments show, and over which rows."""
    figures = result.segments.values()
    quantity = mean_quantity(result.output, audit)
    said = f"The {quantity} that the model predicts in each group of rows."
    if any(one.means.observed is not None for one in figures):
        said = f"The {quantity} in each group of rows, as predicted and as observed."
        if not audit.about.settings.get("held_out"):
            said += " If the model was fitted on these rows, the two agree better than on new ones."
    return said


def _key(audit: Audit) -> str:
    """What the brackets and the impact ratios are, if there are any."""
    result = audit.outputs[0]
    figures = result.segments.values()
    has_ratios = any(one.impact_ratio is not None for one in figures)
    said = []
    if has_ratios and audit.threshold is not None:
        cut_off = threshold_text(audit.threshold, result.output)
        said.append(
            f"The impact ratio counts the rows at or above {cut_off}, not those below: it is a "
            "level’s share of them, over the highest share of any level."
        )
    if has_ratios or any(one.means.observed is not None for one in figures):
        said.append("In brackets are 95% intervals.")
    return " ".join(said)


def _table(
    audit: Audit, result: OutputResult, segment: Segment, model: str, detail: Detail
) -> TableBlock:
    figures = result.segments[segment.name]
    means = figures.means
    columns = [
        text_column(Name(segment.name), map(Name, segment.levels)),
        number_column("Rows", [f"{count:,}" for count in means.rows], means.rows.tolist()),
        *_mean_columns(means, result.output),
        _marks_column(means),
    ]
    if figures.loss is not None and figures.loss_name is not None:
        heading = figures.loss_name[0].upper() + figures.loss_name[1:]
        columns.append(_with_intervals(heading, figures.loss, _rough_numbers))
    if figures.past_threshold is not None and audit.threshold is not None:
        heading = f"Share at or above {threshold_text(audit.threshold, result.output)}"
        columns.append(_not_in_terminal(_column(heading, figures.past_threshold)))
    if figures.impact_ratio is not None and figures.reference_level is not None:
        ratios = _with_intervals("Impact ratio", figures.impact_ratio, _ratios)
        ratios.cells[figures.reference_level].text += [Span(" (the highest)", "muted")]
        columns.append(ratios)
    for rule, shares in figures.breaches.items():
        if np.nansum(shares):  # a rule that no row breaks would be a column of zeros
            columns.append(_not_in_terminal(_column(text("Breaks ", Name(rule)), shares)))
    title = text("By ", Name(segment.name))
    if model:
        title += text(", under the model ", Name(model))
    return table(title, columns, titled=True, sortable=True, detail=detail, name="segment")


def _mean_columns(means: Means, output: Output) -> list[TableColumn]:
    written = _percentages if output.is_class and output.scale != "margin" else _numbers
    if means.observed is None or means.low is None or means.high is None:
        return [_column("Predicted", means.predicted, written(means.predicted))]

    def like_the_others(values: np.ndarray) -> list[str]:
        """Both columns have the same number of decimals."""
        every = np.concatenate([values, means.predicted, *observed_parts])
        return written(every)[: len(values)]

    observed_parts = (means.observed, means.low, means.high)
    return [
        _column("Predicted", means.predicted, like_the_others(means.predicted)),
        _not_in_terminal(_with_intervals("Observed", Estimates(*observed_parts), like_the_others)),
    ]


def _with_intervals(
    heading: str, figures: Estimates, written: Callable[[np.ndarray], list[str]]
) -> TableColumn:
    texts = written(np.concatenate([figures.value, figures.low, figures.high]))
    cells: list[TextLike] = []
    for value, low, high in np.reshape(texts, (3, -1)).T.tolist():
        interval = "" if NOTHING in (low, high) else f" ({low} to {high})"
        cells.append(text(value, Span(interval, "muted")))
    return _column(heading, figures.value, cells)


def _column(
    heading: TextLike, values: np.ndarray, texts: Sequence[TextLike] | None = None
) -> TableColumn:
    """A column that the page can sort. Without `texts`, its values are shares."""
    known = [value if np.isfinite(value) else None for value in values.tolist()]
    return number_column(heading, texts or _percentages(values), known)


def _not_in_terminal(column: TableColumn) -> TableColumn:
    return replace(column, detail=Detail.SUMMARY)


def _marks_column(means: Means) -> TableColumn:
    """Each level's means and limits, along the range of them all."""
    unknown = np.full(len(means.rows), np.nan)
    parts = (means.predicted, means.observed, means.low, means.high)
    values = np.column_stack([unknown if part is None else part for part in parts])
    first, last = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    cells = []
    for places in np.round(100 * (values - first) / (last - first or 1), 1).tolist():
        predicted, observed, low, high = (one if np.isfinite(one) else None for one in places)
        whisker = None if low is None or high is None else (low, high)
        cells.append(Cell(marks=Marks(diamond=predicted, ring=observed, whisker=whisker)))
    heading = "◆ predicted" if means.observed is None else "◆ predicted\u2002○ observed"
    return TableColumn(text(heading), cells, "picture", Detail.SCREEN)


def _numbers(values: np.ndarray) -> list[str]:
    return aligned([value if np.isfinite(value) else None for value in values.tolist()], 3)


def _rough_numbers(values: np.ndarray) -> list[str]:
    """A squared error can be in the millions, and only its first digits are known."""
    return _numbers(np.array([float(f"{value:.3g}") for value in values]))


def _ratios(ratios: np.ndarray) -> list[str]:
    return [f"{ratio:.2f}" if np.isfinite(ratio) else NOTHING for ratio in ratios]


def _percentages(shares: np.ndarray) -> list[str]:
    """With one decimal, or with more if even the largest share is small."""
    largest = np.fmax.reduce(shares, initial=0)
    decimals = 1
    if 0 < largest < 0.01:
        decimals = 1 - int(np.floor(np.log10(100 * largest)))
    return [NOTHING if np.isnan(share) else f"{share:.{decimals}%}" for share in shares]
