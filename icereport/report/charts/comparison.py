"""Makes the plots of a comparison, in which the models' curves lie over each other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icereport.report.charts.axes import AxisLayout, is_crowded, lay_out
from icereport.report.charts.colours import Colouring, LegendEntry, colouring, level_colours
from icereport.report.charts.drawn import rows_to_draw
from icereport.report.charts.feature import FeaturePlots
from icereport.report.charts.pairs import pair_plot, two_way_plot
from icereport.report.charts.plot import Lines, Plot, extent_of, lines_of
from icereport.report.charts.series import (
    in_order_of_effect,
    in_plain_numbers,
    series_plot,
    sweeps_plot,
    with_scale,
)
from icereport.report.words.changes import Subject
from icereport.report.words.feature_changes import model_name
from icereport.results.comparison import Changes, FeatureChange, OutputChanges
from icereport.results.feature import FeatureResult
from icereport.results.profiles import Profile
from icereport.review.moves import ComparedCurves
from icereport.review.profiles import aligned_profiles, profiles_by_model
from icereport.review.strengths import interaction_difference, strength_of

Names = tuple[str, str]
_FEWEST_IN_A_GROUP = 5


def split_plots(changes: Changes, output: OutputChanges, names: Names) -> list[Plot]:
    """
    One feature's curves averaged by the other's value, for the first model and for the last.

    They share a vertical axis. Unless the curves match row by row, two-way plots stand in.
    """
    predicted = output.results[-1].output
    by_name = {change.name: change for change in output.features}
    columns = changes.audits[-1].column_by_name
    compared = ComparedCurves(changes.audits, output.results, not changes.rows_change)
    if not compared.match_by_row or not all(name in by_name and name in columns for name in names):
        return _own_two_way_plots(changes, output, names)

    # Lines read best along a number, so a feature with levels is the one to split by.
    along, partner = sorted(names, key=lambda name: by_name[name].axis.nominal)
    change = by_name[along]
    groups = colouring(columns[partner])
    plots = []
    for place in (0, -1):
        curves = change.curves[place]
        if curves is not None:
            plot = _group_averages(change, curves, groups, predicted.quantity())
            plot = in_plain_numbers(plot, predicted, predicted.scale)
            plots.append(replace(plot, title=_title(changes, place), legend_title=partner))
    shared = extent_of(*(plot.values["extent"] for plot in plots), [])
    return [plot.with_values(alsoCover=shared) for plot in plots]


def difference_plot(changes: Changes, output: OutputChanges, names: Names) -> Plot | None:
    """The last model's interaction less the first's. None unless both are known on one grid."""
    old, new = (strength_of(output.results[place], names) for place in (0, -1))
    difference = interaction_difference(old, new)
    if difference is None:
        return None
    predicted, axes = output.results[-1].output, changes.audits[-1].axes
    caption = f"interaction in {predicted.quantity()}, {changes.names[-1]} less {changes.names[0]}"
    plot = two_way_plot(
        difference, difference.interaction, caption, predicted, axes, around_zero=True
    )
    return replace(plot, title="Two-way difference")


def _group_averages(
    change: FeatureChange, curves: FeatureResult, groups: Colouring, quantity: str
) -> Plot:
    means = []
    legend = []
    for code, entry in enumerate(groups.legend):
        is_member = (groups.codes == code) & (curves.row_shares > 0)
        if is_member.sum() >= min(_FEWEST_IN_A_GROUP, len(is_member) / len(groups.legend)):
            weights = curves.row_shares[is_member]
            means.append(np.average(curves.with_missing[is_member], axis=0, weights=weights))
            legend.append(entry)
    if curves.scores.is_additive:  # the groups' lines would all lie on each other
        means = [curves.average]
        legend = [("the same for every value", "ink")]
    colours = [colour for _, colour in legend]
    return series_plot(
        _layout(change),
        lines_of(means, len(curves.grid), colours, noise=curves.noise),
        anchor=0,
        caption=f"change in {quantity} from {change.name} = {change.axis.labels[0]}",
        legend=legend,
    )


def _own_two_way_plots(changes: Changes, output: OutputChanges, names: Names) -> list[Plot]:
    plots = []
    for place in (0, -1):
        result = output.results[place]
        pair = strength_of(result, names).plot
        if pair is not None:
            plot = pair_plot(pair, result.output, changes.audits[-1].axes, interaction_only=True)
            plots.append(replace(plot, title=_title(changes, place)))
    return plots


def _title(changes: Changes, place: int) -> str:
    return f"In {model_name(changes, place)}"


_DRAWN_IN_ALL = 160  # thin lines, shared between the models


def model_legend(changes: Changes) -> list[LegendEntry]:
    """Each model's name and colour."""
    return list(zip(changes.names, level_colours(len(changes.names)), strict=True))


def averages_plot(changes: Changes, change: FeatureChange, quantity: str) -> Plot:
    """Each model's average curve."""
    return series_plot(
        _layout(change),
        _averages(changes, change),
        title="Average curves",
        caption=f"average {quantity}",
        legend=_legend(changes, change),
    )


def average_multiples(
    changes: Changes, output: OutputChanges, chosen: Sequence[FeatureChange]
) -> list[Plot]:
    """The models' average curves along each of some features, on one vertical axis."""
    predicted = output.results[-1].output
    plots = []
    for change in chosen:
        plot = replace(averages_plot(changes, change, ""), title=change.name, caption="")
        plots.append(with_scale(plot.with_values(levelsAsDots=True), predicted, predicted.scale))
    return in_order_of_effect(plots)


def centred_plot(changes: Changes, change: FeatureChange, quantity: str) -> Plot:
    """Some rows' centred curves under each model, beneath the models' averages."""
    models = _models(changes, change)
    count = max(1, _DRAWN_IN_ALL // len(models))
    # Reports of one sample draw the same rows.
    drawn = [(curves, colour, _drawn_rows(changes, curves, count)) for curves, colour in models]
    rows = lines_of(
        [curve for curves, _, own in drawn for curve in curves.with_missing[own]],
        len(change.axis.grid),
        [colour for _, colour, own in drawn for _ in own],
        extrapolated=np.vstack([curves.extrapolated[own] for curves, _, own in drawn]),
        noise=max(curves.noise for curves, _ in models),
    )
    return series_plot(
        _layout(change),
        _averages(changes, change),
        rows=rows,
        anchor=0,
        title="Centred ICE; dashes are extrapolation",
        caption=f"change in {quantity} from {change.name} = {change.axis.labels[0]}",
        legend=_legend(changes, change),
    )


def overlaid_plots(changes: Changes, output: OutputChanges, change: FeatureChange) -> list[Plot]:
    """A feature's average curves and its centred curves, with percent signs where they apply."""
    predicted = output.results[-1].output
    plots = [make(changes, change, predicted.quantity()) for make in (averages_plot, centred_plot)]
    return [in_plain_numbers(plot, predicted, predicted.scale) for plot in plots]


def finding_plots(changes: Changes, output: OutputChanges, subject: Subject) -> list[Plot]:
    """The small plots that show one finding: none, one, or the old model's beside the new."""
    if isinstance(subject, FeatureChange):
        averages, _ = overlaid_plots(changes, output, subject)
        return [replace(averages, title="")]
    if subject is None:
        return []
    if subject.partner is not None:
        return split_plots(changes, output, (subject.feature, subject.partner))
    [change] = [change for change in output.features if change.name == subject.feature]
    _, centred = overlaid_plots(changes, output, change)
    return [replace(centred, title="")]


def gap_plots(changes: Changes, output: OutputChanges, name: str) -> list[Plot]:
    """The rows' curves along one feature, under each model that cannot predict all along it."""
    plots = []
    for place, result in enumerate(output.results):
        for feature in result.with_gaps:
            if feature.name == name:
                drawn = _drawn_rows(changes, feature, _DRAWN_IN_ALL)
                plot = FeaturePlots(feature, result, feature, drawn).ice()
                title = f"In {model_name(changes, place)}, drawn only where it is finite"
                plots.append(replace(plot, title=title))
    return plots


def worst_row_plot(changes: Changes, output: OutputChanges, name: str, profile: Profile) -> Plot:
    """The newest model's centred curves, with one row's highlighted."""
    result = output.results[-1]
    feature = result.by_name[name]
    drawn = _drawn_rows(changes, feature, _DRAWN_IN_ALL)
    plot = FeaturePlots(feature, result, feature, drawn, extra=[profile.sweeps[name]]).centred()
    title = f"In {model_name(changes, -1)}, with {profile.name} highlighted"
    return replace(plot, title=title).with_values(lit=len(drawn))


def row_plots(changes: Changes, output: OutputChanges, row: int | str) -> list[Plot]:
    """For each feature, one row's curve under every model whose report has it."""
    predictions = {}
    for name, profile in zip(changes.names, profiles_by_model(changes, output, row), strict=True):
        if profile is not None:
            predictions[name] = profile.prediction
    colours = dict(model_legend(changes))
    predicted = output.results[-1].output
    plots = []
    by_feature = aligned_profiles(changes, output, row)
    for change, sweeps in zip(output.features, by_feature, strict=True):
        if sweeps:
            own_predictions = [predictions[name] for name in sweeps]
            legend = [(name, colours[name]) for name in sweeps]
            plot = sweeps_plot(change.axis, list(sweeps.values()), own_predictions, legend)
            plots.append(with_scale(plot, predicted, predicted.scale, changes.audits[-1].threshold))
    return plots


def _drawn_rows(changes: Changes, curves: FeatureResult, count: int) -> np.ndarray:
    return rows_to_draw(curves, count, changes.audits[-1].about.settings["seed"])


def _legend(changes: Changes, change: FeatureChange) -> list[LegendEntry]:
    """The models that have the feature."""
    entries = zip(model_legend(changes), change.curves, strict=True)
    return [entry for entry, curves in entries if curves is not None]


def _models(changes: Changes, change: FeatureChange) -> list[tuple[FeatureResult, str]]:
    """The curves and the colour of each model that has the feature."""
    coloured = zip(change.curves, level_colours(len(changes.names)), strict=True)
    return [(curves, colour) for curves, colour in coloured if curves is not None]


def _averages(changes: Changes, change: FeatureChange) -> Lines:
    models = _models(changes, change)
    return lines_of(
        [curves.average for curves, _ in models],
        len(change.axis.grid),
        [colour for _, colour in models],
        noise=max(curves.noise for curves, _ in models),
    )


def _layout(change: FeatureChange) -> AxisLayout:
    has_missing = any(curves.missing is not None for curves in change.curves if curves)
    averages = np.array([curves.pdp for curves in change.curves if curves])
    return lay_out(change.axis, has_missing, is_crowded(change.axis, averages))
