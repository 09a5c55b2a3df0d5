"""Follows a model from version to version: its loss, predictions, decisions, checks and scores."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from icereport.report.charts.axes import AxisLayout, round_steps, shortened, step_labels
from icereport.report.charts.colours import level_colours
from icereport.report.charts.plot import Plot, Record, given_axis
from icereport.report.words.outcomes import response_name, threshold_text
from icereport.report.words.sentence import aligned
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import Status, overall
from icereport.results.output import Output

_FOLLOWED_FEATURES = 6
_LONGEST_LABEL = 12  # characters, along a chart
_LEAST_HEIGHT = 0.2  # of the values' size, so that a chart does not make a small move look large
_COLOURS_OF_CHECKS = {"failed": "fail", "warning": "warn", "passed": "pass"}


@dataclass(frozen=True)
class Measure:
    """One figure of one version. It is set only beside those that have the same words."""

    heading: str
    caption: str
    value: float
    is_share: bool = False


@dataclass(frozen=True)
class Figures:
    """What the history shows of one version, for each of its outputs."""

    measures: dict[Output, dict[str, Measure]]  # "loss", "mean" and "decisions", if they are known
    scores: dict[Output, dict[str, float | None]]  # by feature
    checks: Counter[str]  # how many have each status
    status: Status | None  # the worst of them
    data_hash: str


@dataclass(frozen=True)
class Series:
    """One column of the history: a figure for each version, oldest first."""

    heading: str
    texts: list[str]
    is_feature: bool = False


@dataclass(frozen=True)
class History:
    """A model's versions side by side."""

    series: list[Series]
    plots: list[Plot]
    rows_differ: bool  # the versions were not all audited on the same table


def figures_of(audit: Audit) -> Figures:
    """The few numbers that are kept of a report."""
    return Figures(
        measures={result.output: dict(_measures(audit, result)) for result in audit.outputs},
        scores={
            result.output: {feature.name: feature.scores.score for feature in result.features}
            for result in audit.outputs
        },
        checks=Counter(check.status for check in audit.checks),
        status=overall(audit.checks),
        data_hash=audit.about.data_hash,
    )


def history_of(labels: Sequence[str], versions: Sequence[Figures], output: Output) -> History:
    """The history of one output over two or more versions, oldest first."""
    places = (np.arange(len(labels)) + 0.5) / len(labels)
    layout = AxisLayout(places.tolist(), places.tolist(), shortened(labels, _LONGEST_LABEL))
    measures = []
    all_scores = []
    for version in versions:
        own_output = _own_output(version, output)
        measures.append(version.measures[own_output] if own_output else {})
        # A score on another scale is another quantity.
        is_alike = own_output is not None and own_output.scale == output.scale
        all_scores.append(version.scores[own_output] if own_output and is_alike else {})

    series = []
    plots = []
    for kind in ("loss", "mean", "decisions"):
        known = [own[kind] for own in measures if kind in own]
        if known:
            newest = known[-1]
            values = [_value_if_like(own.get(kind), newest) for own in measures]
            series.append(Series(newest.heading, _texts(values, newest.is_share)))
            plots.append(_measure_plot(layout, newest, values))
    if any(one.checks for one in versions):
        plots.append(_checks_plot(layout, [one.checks for one in versions]))

    scores = _leading_scores(all_scores)
    # Written together, so that all the scores have one number of decimals.
    texts = iter(aligned([score for own in scores.values() for score in own], 2))
    series += [Series(name, [next(texts) for _ in versions], is_feature=True) for name in scores]
    if any(score for own in scores.values() for score in own):
        plots.append(_scores_plot(layout, scores))
    return History(series, plots, rows_differ=len({one.data_hash for one in versions}) > 1)


# Which figures go together


def _measures(audit: Audit, result: OutputResult) -> Iterator[tuple[str, Measure]]:
    outcomes = audit.outcomes
    if outcomes is None:
        return
    output = result.output
    column = outcomes.labels.index(output.label)
    summary = outcomes.summary
    if summary.losses is not None:
        rows = "held-out rows" if outcomes.held_out else "rows that it may have been fitted on"
        loss = float(summary.losses.by_block[:, column].sum())
        yield "loss", Measure("Loss", f"{summary.losses.name}, on {rows}", loss)
    is_probability = output.is_class and output.scale != "margin"
    mean = float(summary.mean[column])
    yield "mean", Measure("Mean prediction", response_name(output), mean, is_probability)
    if summary.share_above is not None and outcomes.threshold is not None:
        heading = f"At or above {threshold_text(outcomes.threshold, output)}"
        share = float(summary.share_above[column])
        yield "decisions", Measure(heading, "share of rows", share, is_share=True)


def _own_output(version: Figures, wanted: Output) -> Output | None:
    """A lone number is the same output under any name, and a lone class is not."""
    for output in version.scores:
        if output.label == wanted.label or (len(version.scores) == 1 and not output.label_matters):
            return output
    return None


def _value_if_like(measure: Measure | None, newest: Measure) -> float | None:
    """Another loss, or another threshold, is another quantity."""
    if measure is None or (measure.heading, measure.caption) != (newest.heading, newest.caption):
        return None
    return measure.value


def _leading_scores(by_version: list[dict[str, float | None]]) -> dict[str, list[float | None]]:
    """Each version's score for the features that ever scored highest."""
    names = dict.fromkeys(name for scores in reversed(by_version) for name in scores)
    history = {name: [scores.get(name) for scores in by_version] for name in names}
    followed = sorted(history, key=lambda name: -max(score or 0 for score in history[name]))
    return {name: history[name] for name in followed[:_FOLLOWED_FEATURES]}


def _texts(values: list[float | None], is_share: bool) -> list[str]:
    if not is_share:
        return aligned(values, 3)
    texts = aligned([None if value is None else 100 * value for value in values], 3)
    return [
        text if value is None else f"{text}%" for text, value in zip(texts, values, strict=True)
    ]


# Charts


def _measure_plot(layout: AxisLayout, measure: Measure, values: list[float | None]) -> Plot:
    if measure.is_share:
        values = [None if value is None else 100 * value for value in values]
    known = np.array([value for value in values if value is not None])
    middle = (known.min() + known.max()) / 2
    reach = 0.6 * max(float(np.ptp(known)), _LEAST_HEIGHT * abs(middle)) or 1.0
    low = max(middle - reach, 0) if known.min() >= 0 else middle - reach
    axis = _height_axis(low, middle + reach, "%" if measure.is_share else "")
    data = _lines(layout, [values], ["curve"])
    return Plot(
        "diagram", layout, data=data, values=axis, title=measure.heading, caption=measure.caption
    )


def _scores_plot(layout: AxisLayout, scores: dict[str, list[float | None]]) -> Plot:
    top = max(score or 0 for own in scores.values() for score in own)
    colours = level_colours(len(scores))
    return Plot(
        "diagram",
        layout,
        data=_lines(layout, list(scores.values()), colours),
        values=_height_axis(0, 1.1 * top),
        title="Interaction score",
        caption="at 0, a feature acts alike on every row",
        legend=list(zip(scores, colours, strict=True)),
    )


def _checks_plot(layout: AxisLayout, checks: list[Counter[str]]) -> Plot:
    """A bar for each version, with its failures at the foot."""
    statuses = sorted({status for own in checks for status in own}, key=_rank_of_status)
    colours = [_COLOURS_OF_CHECKS.get(status, "muted") for status in statuses]
    half_width = 0.3 / len(checks)
    boxes = []
    for x, own in zip(layout.x, checks, strict=True):
        tops = np.cumsum([0, *(own[status] for status in statuses)]).tolist()
        for colour, (foot, top) in zip(colours, pairwise(tops), strict=True):
            corners = {"x": x - half_width, "x2": x + half_width, "y": foot, "y2": top}
            boxes.append(corners | {"colour": colour, "opacity": 0.45 if colour == "pass" else 1})
    return Plot(
        "diagram",
        layout,
        data={"boxes": boxes},
        values=_height_axis(0, 1.1 * max(own.total() for own in checks), least_step=1),
        title="Checks",
        caption="number of results",
        legend=list(zip(statuses, colours, strict=True)),
    )


def _rank_of_status(status: str) -> tuple[bool, bool, str]:
    return status != "failed", status == "passed", status


def _height_axis(low: float, high: float, unit: str = "", least_step: float = 0) -> Record:
    ticks = round_steps(low, high, most=5, least_step=least_step)
    return given_axis([low, high], ticks, [label + unit for label in step_labels(ticks)])


def _lines(
    layout: AxisLayout, lines: list[list[float | None]], colours: list[str]
) -> dict[str, list[Record]]:
    """A dot for each known value, joined to its neighbours."""
    data: dict[str, list[Record]] = {"points": [], "rules": []}
    for values, colour in zip(lines, colours, strict=True):
        dots = [{"x": x, "y": y, "colour": colour} for x, y in zip(layout.x, values, strict=True)]
        data["points"] += [dot for dot in dots if dot["y"] is not None]
        for left, right in pairwise(dots):
            if None not in (left["y"], right["y"]):
                data["rules"].append(left | {"x2": right["x"], "y2": right["y"]})
    return data
