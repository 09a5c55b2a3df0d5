"""Makes the plots that show how the interaction of two features differs between two models."""

from dataclasses import replace

import numpy as np

from icereport.report.axes import lay_out
from icereport.report.charts.geometry import extent_of, lines_of
from icereport.report.charts.pairs import pair_plot, two_way_plot
from icereport.report.charts.plot import Plot
from icereport.report.charts.scales import with_scale
from icereport.report.charts.series import series_plot
from icereport.report.colours import Colouring, colouring
from icereport.report.words.feature_changes import model_name
from icereport.results.comparison import Changes, FeatureChange, OutputChanges
from icereport.results.feature import FeatureResult
from icereport.review.strengths import interaction_difference, strength_of

Names = tuple[str, str]
_FEWEST_IN_A_GROUP = 5


def split_plots(changes: Changes, output: OutputChanges, names: Names) -> list[Plot]:
    """
    One feature's curves averaged by the other's value, for the first model and for the last.

    They share a vertical axis. Without row values, the models' two-way plots stand in.
    """
    predicted = output.results[-1].output
    by_name = {change.name: change for change in output.features}
    columns = changes.audits[-1].column_by_name
    if not all(name in by_name and name in columns for name in names):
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
            plot = with_scale(plot, predicted, predicted.scale)
            plots.append(replace(plot, title=_title(changes, place), legend_title=partner))
    shared = extent_of(*(plot.values["extent"] for plot in plots), [])
    return [plot.with_values(alsoCover=shared) for plot in plots]


def difference_plot(changes: Changes, output: OutputChanges, names: Names) -> Plot | None:
    """The last model's interaction less the first's. None unless both are known on one grid."""
    old, new = (strength_of(output.results[place], names) for place in (0, -1))
    difference = interaction_difference(old, new)
    if difference is None:
        return None
    quantity = output.results[-1].output.quantity()
    caption = f"interaction in {quantity}, {changes.names[-1]} less {changes.names[0]}"
    plot = two_way_plot(difference, difference.interaction, caption, around_zero=True)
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
        lay_out(change.axis, curves.missing is not None),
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
            plot = pair_plot(pair, result.output.quantity(), interaction_only=True)
            plots.append(replace(plot, title=_title(changes, place)))
    return plots


def _title(changes: Changes, place: int) -> str:
    return f"In {model_name(changes, place)}"
