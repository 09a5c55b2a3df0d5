"""Makes the panels of a lineup, which are alike in everything but their curves."""

import numpy as np

from icereport.maths.slopes import choose_smoothing, slopes
from icereport.maths.spread import shapes
from icereport.report.charts.axes import lay_out_for
from icereport.report.charts.colours import LegendEntry, colouring
from icereport.report.charts.plot import Plot, extent_of, lines_of
from icereport.report.words.sentence import counted
from icereport.results.audit import Audit, OutputResult
from icereport.results.lineup import Lineup

_CAPTIONS = {
    "ice": "{}",
    "cice": "{}, each curve centred on its own mean",
    "dice": "slope of the {}",
}
_NULL_SCALES = {
    "response": "the response",
    "log": "the log of the response",
    "logodds": "the log-odds",
}


def shown_lineups(audit: Audit) -> list[tuple[OutputResult, Lineup]]:
    """One lineup a feature. With several outputs, it is that of the feature's highest score."""
    shown = []
    for name in dict.fromkeys(name for result in audit.outputs for name in result.lineups):
        having = [result for result in audit.outputs if name in result.lineups]
        widest = max(having, key=lambda result: result.by_name[name].scores.score or 0)
        shown.append((widest, widest.lineups[name]))
    return shown


def lineup_plots(lineup: Lineup) -> list[Plot]:
    """The panels in order, titled with their numbers from 1. Nothing in them marks the real one."""
    panels, noise = lineup_curves(lineup)
    layout = lay_out_for(lineup.axis, np.vstack(list(lineup.panels)))
    colours: str | list[str] = "curve"
    legend: list[LegendEntry] = []
    legend_title = ""
    if lineup.colour is not None:
        found = colouring(lineup.colour)
        colours = found.colours_of(np.arange(panels.shape[1]))
        legend, legend_title = found.legend, lineup.colour.name

    values = {"extent": extent_of(panels, noise=8 * noise), "left": 40, "right": 10}
    return [
        Plot(
            "panel",
            layout,
            lines={"rows": lines_of(curves, len(lineup.axis.grid), colours, noise=noise)},
            values=values,
            title=str(number),
            legend=legend,
            legend_title=legend_title,
        )
        for number, curves in enumerate(panels, 1)
    ]


def lineup_question(lineup: Lineup) -> str:
    """What the reader is asked."""
    if _drawn_view(lineup) == "dice":
        return "In which panel do the curves differ most from one another?"
    return "In which panel do the curves differ most in shape?"


def lineup_caption(lineup: Lineup, quantity: str) -> str:
    """What the panels' heights show."""
    return _CAPTIONS[_drawn_view(lineup)].format(quantity)


def lineup_notes(lineup: Lineup) -> list[str]:
    """How the panels were made, and how far an answer can be trusted."""
    notes = ["This feature was named in advance, so the level holds as stated."]
    if not lineup.named_in_advance:
        notes = [
            "This feature was picked for ranking high, after looking, so a chance hit is likelier "
            f"than 1 in {len(lineup.panels)}. The level holds only for a feature named in advance."
        ]
    scale = _NULL_SCALES[lineup.null_scale]
    notes.append(f"In the simulated data, the feature’s effect is additive in {scale}.")
    if lineup.stand_in_reason:
        notes.append(
            f"{lineup.stand_in_reason} A stand-in, {lineup.learner}, made the panels, so the test "
            "is about the data, not about the audited model."
        )
    else:
        rows = counted(lineup.fitted_rows, "row")
        notes.append(f"Every panel, the real one too, is {lineup.learner} refitted to {rows}.")
    if lineup.lightened:
        notes.append(f"To save time, the refits had {lineup.lightened}.")
    if lineup.events is not None:
        events = counted(lineup.events, "event")
        notes.append(f"Events are rare, and those rows hold {events}.")
    if lineup.groups is not None:
        notes.append(f"One row was taken from each of {counted(lineup.groups, 'group')}.")
    return notes


def lineup_curves(lineup: Lineup) -> tuple[np.ndarray, float]:
    """(K, n, G) what the panels draw, and the size of its rounding error."""
    axis = lineup.axis
    panels = lineup.panels.astype(float)
    # Every panel gets the real average curve. The simulated ones never quite match it, which would
    # give the answer away even with no interaction at all.
    averages = panels.mean(axis=1, keepdims=True)
    curves = (panels - averages + averages[lineup.answer]).reshape(-1, len(axis.grid))
    noise = lineup.noise

    view = _drawn_view(lineup)
    if view == "dice":
        # One smoothing for all the panels, so that it does not mark any of them out.
        smoothing = choose_smoothing(axis.positions, curves, noise)
        curves = slopes(axis.positions, curves, smoothing, noise)
        noise /= float(np.ptp(axis.positions)) or 1
    elif view == "cice":
        # The spread centres each curve on its mean too, so the widest panel also ranks first.
        curves = shapes(curves, axis.shares)
    return curves.reshape(panels.shape), noise


def _drawn_view(lineup: Lineup) -> str:
    if lineup.plot == "dice" and lineup.axis.nominal:
        return "cice"  # levels have no slope
    return lineup.plot
