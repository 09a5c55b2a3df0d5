"""The daily and weekly cycles that the model draws from a time, each beside its chart."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from icereport.report.blocks import Block, Statement, note
from icereport.report.charts.axes import lay_out
from icereport.report.charts.plot import Plot, lines_of
from icereport.report.charts.series import series_plot, with_end_labels
from icereport.report.words.sentence import Name, Sentence, say
from icereport.results.audit import OutputResult
from icereport.results.axis import Axis, rough_text
from icereport.results.feature import Cycle
from icereport.results.output import Output

_INTRO = (
    "For a cycle, each row is moved through its own day or week. A curve along the calendar meets "
    "the cycle at chance points, and so looks jagged."
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_HEIGHT = 130  # pixels


def cycle_blocks(result: OutputResult) -> Iterator[Block]:
    """A statement for each cycle of one output, to stand among its findings."""
    cycles = [(feature.name, cycle) for feature in result.features for cycle in feature.cycles]
    for name, cycle in cycles:
        said = cycle_sentence(name, cycle, result.output)
        yield Statement(said, [cycle_plot(name, cycle, result.output)], name="cycle")
    if cycles:
        yield note(_INTRO)


def cycle_sentence(name: str, cycle: Cycle, output: Output) -> Sentence:
    """The step from the cycle's lowest point to its highest, for each line that is drawn."""
    strongest = cycle.mean if cycle.ends is None else cycle.ends[0]
    low, high = int(strongest.argmin()), int(strongest.argmax())

    def step(line: np.ndarray) -> str:
        rise = line[high] - line[low]
        if abs(rise) < 0.005 * np.ptp(strongest):
            return "no different"
        return f"{rough_text(abs(rise))} {'higher' if rise > 0 else 'lower'}"

    if cycle.period == "day":
        kind, when = "daily", f"at {high:02d}:00 than at {low:02d}:00"
    else:
        kind, when = "weekly", f"on {_WEEKDAYS[high]} than on {_WEEKDAYS[low]}"
    said = f"{output.quantity()} is {step(strongest)} {when}"
    if cycle.ends is None:
        return say("{} has a {} cycle: the {}.", Name(name), kind, said)
    template = (
        "{} has a {} cycle: for the fifth of rows in which it is strongest, the {}. "
        "For the opposite fifth it is {}."
    )
    return say(template, Name(name), kind, said, step(cycle.ends[1]))


def cycle_plot(name: str, cycle: Cycle, output: Output) -> Plot:
    """The mean curve, between those of the rows at either end if they differ."""
    count = len(cycle.mean)
    steps = np.arange(count, dtype=float)
    shares = np.full(count, 1 / count)
    axis = Axis(f"hour of {name}", "integer", steps, steps, shares)
    if cycle.period == "week":
        days = tuple(day[:3] for day in _WEEKDAYS)
        axis = Axis(f"weekday of {name}", "nominal", np.array(days), steps, shares, days)
    curves = {"all rows": cycle.mean}
    if cycle.ends is not None:
        curves |= {"strongest fifth": cycle.ends[0], "opposite fifth": cycle.ends[1]}
    lines = lines_of(list(curves.values()), count, ["muted", "level-0", "level-5"][: len(curves)])
    caption = f"{output.quantity()}, less its mean over the {cycle.period}"
    plot = series_plot(lay_out(axis, has_missing=False), lines, caption=caption)
    return with_end_labels(replace(plot, shows=(name,)), list(curves), _HEIGHT)
