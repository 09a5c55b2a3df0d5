"""Single rows: their what-if curves, and what would take them across the threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from icereport.report.blocks import (
    Block,
    Deferred,
    Detail,
    Figure,
    Section,
    Subheading,
    TextLike,
    View,
    note,
    number_column,
    paragraph,
    table,
    text,
    text_column,
)
from icereport.report.charts.plot import Plot
from icereport.report.charts.series import in_order_of_effect, sweeps_plot, with_scale
from icereport.report.sections.features import SMALL_HEIGHT, left_out, without_axis_title
from icereport.report.words.outcomes import NOT_ADVICE, response_name, response_text, threshold_text
from icereport.report.words.sentence import Name, counted
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.profiles import Profile
from icereport.review.crossings import crossings

HOW_TO_READ = (
    "What if one feature changed and the rest stayed as they are? The large dot is the row’s own "
    "value; dashes and hollow dots are extrapolation."
)


def rows_section(audit: Audit, room: int) -> Section:
    """The page shows any row that it draws, and a document the rows of interest."""
    blocks: list[Block] = []
    if audit.has_row_values and audit.outputs[0].with_curves:
        blocks.append(View("profile", has_heading=True))
        blocks.append(Deferred(lambda: _on_paper(audit, room), detail=Detail.PAPER))
    return Section("profile", "Rows of interest", blocks, menu="One row")


def row_figure(plots: Sequence[Plot], row: str, quantity: str, room: int) -> Figure:
    """One row's small charts, for the features that move it most."""
    shown = in_order_of_effect(plots)[: room // 4]
    along = "each feature"
    if len(shown) < len(plots):
        along = f"the {counted(len(shown), 'feature')}, of {len(plots):,}, with the largest effect"
    caption = text(Name(row), f": the {quantity}, along {along}. The largest effect is first.")
    return small_multiples(caption, shown)


def small_multiples(caption: TextLike, plots: Sequence[Plot]) -> Figure:
    """Single rows' curves, in small charts that are titled with their feature."""
    for record in plots[0].data.get("cutOff", []):
        caption = text(caption, f" Red dashes: {record['label']}.")
    small = [without_axis_title(plot).with_values(labelCutOff=False) for plot in plots]
    return Figure(text(caption), small, 3, SMALL_HEIGHT)


def _on_paper(audit: Audit, room: int) -> Iterator[Block]:
    profiles = audit.outputs[0].profiles
    if profiles:
        yield note(HOW_TO_READ)
    figures_left = room // 5
    omitted = []
    for place, profile in enumerate(profiles):
        yield Subheading(profile.name)
        for result in audit.outputs:
            own = result.profiles[place]
            yield from _prediction(audit, result, own)
            if own.sweeps and figures_left > 0:
                yield _curves(audit, result, own, room)
                figures_left -= 1
            elif own.sweeps:
                omitted.append(own.name)
    yield from left_out("row", list(dict.fromkeys(omitted)))


def _response(result: OutputResult, profile: Profile) -> float | None:
    """The row's prediction on the response scale. A report of format 1 may not have it."""
    if result.output.scale in ("response", "margin"):
        return profile.prediction
    return profile.other_prediction


def _prediction(audit: Audit, result: OutputResult, profile: Profile) -> Iterator[Block]:
    output = result.output
    response = _response(result, profile)
    if response is None:
        yield paragraph(f"The {output.quantity()} is {number_text(profile.prediction)}.")
        return
    said = f"The {response_name(output)} is {response_text(response, output, audit.threshold)}"
    if audit.threshold is None:
        yield paragraph(f"{said}.")
        return

    side = "at or above" if response >= audit.threshold else "below"
    said += f", which is {side} the cut-off of {threshold_text(audit.threshold, output)}."
    found = crossings(audit, result, profile)
    if not found:
        yield paragraph(f"{said} No change to one feature, near the data, takes it across.")
        return
    yield paragraph(said)
    own_values = [
        profile.sweeps[one.feature].own_text(result.with_curves[one.feature].axis) for one in found
    ]
    responses = [response_text(one.response, output, audit.threshold) for one in found]
    columns = [
        text_column("Feature", [Name(one.feature) for one in found]),
        text_column("Own value", own_values),
        text_column(
            "Changed to", [f"{one.relation} {one.value}".removeprefix("= ") for one in found]
        ),
        number_column("Gives", responses),
    ]
    title = text("The smallest changes that take ", Name(profile.name), " across")
    yield table(title, columns, NOT_ADVICE)


def _curves(audit: Audit, result: OutputResult, profile: Profile, room: int) -> Figure:
    """The curves are on the response scale, as the cut-off is, if the report has them there."""
    output = result.output
    scale = output.scale
    if scale not in ("response", "margin") and profile.other_prediction is not None:
        scale = "response"
        profile = _on_other_scale(profile)
    plots = []
    for feature, sweep in profile.sweeps.items():
        axis = result.with_curves[feature].axis
        plot = sweeps_plot(axis, [sweep], [profile.prediction], [(profile.name, "accent")])
        plots.append(with_scale(replace(plot, legend=[]), output, scale, audit.threshold))
    return row_figure(plots, profile.name, output.quantity(scale), room)


def _on_other_scale(profile: Profile) -> Profile:
    assert profile.other_prediction is not None
    sweeps = {
        name: replace(sweep, curve=sweep.other_curve)
        for name, sweep in profile.sweeps.items()
        if sweep.other_curve is not None
    }
    return replace(profile, prediction=profile.other_prediction, sweeps=sweeps)
