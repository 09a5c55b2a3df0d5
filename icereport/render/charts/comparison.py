"""Makes the plots of a comparison, in which the models' curves lie over each other."""

import numpy as np

from icereport.render.axes import AxisLayout, lay_out
from icereport.render.charts.geometry import Lines, lines_of
from icereport.render.charts.plot import Plot
from icereport.render.charts.profiles import sweeps_plot
from icereport.render.charts.series import series_plot
from icereport.render.colours import LegendEntry, level_colours
from icereport.render.drawn import some_rows
from icereport.results.comparison import Changes, FeatureChange, OutputChanges
from icereport.results.feature import FeatureResult
from icereport.review.profiles import aligned_profiles, profile_of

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
        legend=model_legend(changes),
    )


def centred_plot(changes: Changes, change: FeatureChange, quantity: str) -> Plot:
    """The same rows' centred curves under each model, beneath the models' averages."""
    about = changes.audits[-1].about
    count = max(1, _DRAWN_IN_ALL // len(changes.names))
    drawn = some_rows(about.computed_rows, count, about.settings["seed"])
    models = _models(changes, change)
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
        legend=model_legend(changes),
    )


def row_plots(changes: Changes, output: OutputChanges, row: int | str) -> list[Plot]:
    """For each feature, one row's curve under every model that has the feature."""
    predictions = dict(zip(changes.names, row_predictions(changes, output, row), strict=True))
    colours = dict(model_legend(changes))
    plots = []
    by_feature = aligned_profiles(changes, output, row)
    for change, sweeps in zip(output.features, by_feature, strict=True):
        own_predictions = [predictions[name] for name in sweeps]
        legend = [(name, colours[name]) for name in sweeps]
        plots.append(sweeps_plot(change.axis, list(sweeps.values()), own_predictions, legend))
    return plots


def row_predictions(changes: Changes, output: OutputChanges, row: int | str) -> list[float]:
    """One row's prediction under each model."""
    models = zip(changes.audits, output.results, strict=True)
    return [profile_of(audit, result, row).prediction for audit, result in models]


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
