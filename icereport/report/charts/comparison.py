"""Makes the plots of a comparison, in which the models' curves lie over each other."""

from dataclasses import replace

import numpy as np

from icereport.report.axes import AxisLayout, lay_out
from icereport.report.charts.feature import FeaturePlots
from icereport.report.charts.geometry import Lines, lines_of
from icereport.report.charts.pair_changes import split_plots
from icereport.report.charts.plot import Plot
from icereport.report.charts.profiles import sweeps_plot
from icereport.report.charts.scales import with_scale
from icereport.report.charts.series import series_plot
from icereport.report.colours import LegendEntry, level_colours
from icereport.report.drawn import rows_to_draw
from icereport.report.words.changes import Subject
from icereport.report.words.feature_changes import model_name
from icereport.results.comparison import Changes, FeatureChange, OutputChanges
from icereport.results.feature import FeatureResult
from icereport.review.profiles import aligned_profiles, find_profile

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


def centred_plot(changes: Changes, change: FeatureChange, quantity: str) -> Plot:
    """The same rows' centred curves under each model, beneath the models' averages."""
    models = _models(changes, change)
    drawn = _drawn_rows(changes, models[-1][0], max(1, _DRAWN_IN_ALL // len(models)))
    rows = lines_of(
        [curve for curves, _ in models for curve in curves.with_missing[drawn]],
        len(change.axis.grid),
        [colour for _, colour in models for _ in drawn],
        extrapolated=np.vstack([curves.extrapolated[drawn] for curves, _ in models]),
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
    return [with_scale(plot, predicted, predicted.scale) for plot in plots]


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


def worst_row_plot(changes: Changes, output: OutputChanges, name: str, row: int) -> Plot:
    """The newest model's centred curves. The first line is that of `row`, a position in X."""
    audit = changes.audits[-1]
    result = output.results[-1]
    feature = result.by_name[name]
    index = feature.rows.tolist().index(row)
    others = _drawn_rows(changes, feature, _DRAWN_IN_ALL)
    drawn = np.array([index, *others[others != index]])
    plot = FeaturePlots(feature, result, feature, drawn).centred()
    title = f"In {model_name(changes, -1)}, with {audit.row_name(index)} highlighted"
    return replace(plot, title=title)


def row_plots(changes: Changes, output: OutputChanges, row: int | str) -> list[Plot]:
    """For each feature, one row's curve under every model whose report has it."""
    predictions = {}
    for name, audit, result in zip(changes.names, changes.audits, output.results, strict=True):
        profile = find_profile(audit, result, row)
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
    return lay_out(change.axis, has_missing)
