"""The section on rows of interest: their what-if curves, and what would cross the threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from icereport.report.charts.plot import Plot
from icereport.report.charts.series import in_order_of_effect, sweeps_plot, with_scale
from icereport.report.document.content import (
    Block,
    Figure,
    Heading,
    TextLike,
    note,
    number_column,
    paragraph,
    table,
    text,
    text_column,
)
from icereport.report.document.drawing import draw, figure, without_axis_title
from icereport.report.document.scope import Scope, listed
from icereport.report.words.outcomes import response_name, threshold_text
from icereport.report.words.segments import NOT_ADVICE, response_text
from icereport.report.words.sentence import Name, counted
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.profiles import Profile
from icereport.review.crossings import crossings

HOW_TO_READ = (
    "What if one feature changed and the rest stayed as they are? The large dot is the row’s own "
    "value; dashes and hollow dots are extrapolation."
)
_COLUMNS = 3
_HEIGHT = 75  # pixels


def rows_section(audit: Audit, scope: Scope) -> Iterator[Block]:
    """A subsection for each row of interest. A report without row values has none."""
    profiles = audit.outputs[0].profiles
    if not (audit.has_row_values and profiles):
        return
    yield Heading(1, "Rows of interest")
    yield note(HOW_TO_READ)
    room = scope.most_rows
    omitted = []
    for place, profile in enumerate(profiles):
        yield Heading(2, profile.name, keep_whole=True)
        for index, result in enumerate(audit.outputs):
            own = result.profiles[place]
            yield from _prediction(audit, result, own)
            if room > 0 and own.sweeps:
                yield _curves(audit, result, own, scope, own.name + scope.suffix(index))
            elif own.sweeps:
                omitted.append(own.name + scope.suffix(index))
            room -= 1
    if omitted:
        scope.omit("The charts of these rows of interest: ", listed(omitted), ".")


def row_figure(plots: Sequence[Plot], row: str, quantity: str, scope: Scope) -> Figure:
    """One row's small charts, for the features that move it most."""
    shown = in_order_of_effect(plots)[: scope.most_charts_a_row]
    along = "each feature"
    if len(shown) < len(plots):
        leading = counted(len(shown), "feature")
        along = f"the {leading}, of {len(plots):,}, with the largest effect"
        scope.omit(f"For each row, the charts of all but the {leading} with the largest effect.")
    caption = text(Name(row), f": the {quantity}, along {along}. The largest effect is first.")
    return small_multiples(caption, shown)


def small_multiples(caption: TextLike, plots: Sequence[Plot]) -> Figure:
    """Single rows' curves, in small charts that are titled with their feature."""
    charts = []
    for plot in plots:
        chart = draw(without_axis_title(plot), _COLUMNS, _HEIGHT)
        chart.caption = plot.caption  # a cut-off is named once, in the figure's caption
        charts.append(chart)
    for record in plots[0].data.get("cutOff", []):
        caption = text(caption, f" Red dashes: {record['label']}.")
    return figure(caption, charts, _COLUMNS)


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
        result.with_curves[one.feature].axis.label(float(profile.sweeps[one.feature].value))
        for one in found
    ]
    responses = [response_text(one.response, output, audit.threshold) for one in found]
    columns = [
        text_column("Feature", [one.feature for one in found]),
        text_column("Own value", own_values),
        text_column(
            "Changed to", [f"{one.relation} {one.value}".removeprefix("= ") for one in found]
        ),
        number_column("Gives", responses),
    ]
    caption = text("The smallest changes that take ", Name(profile.name), " across. ", NOT_ADVICE)
    yield table(caption, columns)


def _curves(
    audit: Audit, result: OutputResult, profile: Profile, scope: Scope, name: str
) -> Figure:
    """The curves are on the response scale, as the cut-off is, if the report has them there."""
    output = result.output
    scale = output.scale
    if scale not in ("response", "margin") and profile.other_prediction is not None:
        scale = "response"
        profile = _on_other_scale(profile)
    plots = []
    for feature, sweep in profile.sweeps.items():
        axis = result.with_curves[feature].axis
        plot = sweeps_plot(axis, [sweep], [profile.prediction], [(name, "accent")])
        plots.append(with_scale(replace(plot, legend=[]), output, scale, audit.threshold))
    return row_figure(plots, name, output.quantity(scale), scope)


def _on_other_scale(profile: Profile) -> Profile:
    assert profile.other_prediction is not None
    sweeps = {
        name: replace(sweep, curve=sweep.other_curve)
        for name, sweep in profile.sweeps.items()
        if sweep.other_curve is not None
    }
    return replace(profile, prediction=profile.other_prediction, sweeps=sweeps)
