"""Makes the plot of what happened beside what was predicted, along one feature."""

from dataclasses import replace

import numpy as np

from icereport.report.axes import lay_out, places
from icereport.report.charts.feature import distribution_strip
from icereport.report.charts.geometry import extent_of, lines_of
from icereport.report.charts.plot import Plot
from icereport.report.charts.series import series_plot
from icereport.report.words.segments import mean_quantity
from icereport.results.audit import Audit, OutputResult

_PREDICTED, _OBSERVED = "level-0", "ink"


def observed_plot(result: OutputResult, name: str, audit: Audit | None = None) -> Plot | None:
    """
    Both means in bins of the feature. None without a target, or if no bin has enough rows.

    With `audit`, the caption says if the means are rates.
    """
    observed = result.observed.get(name)
    if observed is None or not len(observed.positions):
        return None
    axis = result.with_curves[name].axis
    means = observed.means
    assert means.observed is not None and means.low is not None and means.high is not None

    # The axis is that of the feature's other charts, with a point for each bin.
    has_missing = bool(np.isnan(observed.positions[-1]))
    whole = lay_out(axis, has_missing)
    x = np.interp(places(axis, observed.positions), np.arange(len(whole.x)), whole.x)
    layout = replace(whole, x=x.round(5).tolist())

    colours = [_PREDICTED, _OBSERVED]
    series = lines_of([means.predicted, means.observed], len(x) - has_missing, colours)
    intervals = [
        {"place": place, "low": float(low), "high": float(high), "colour": _OBSERVED}
        for place, (low, high) in enumerate(zip(means.low, means.high, strict=True))
        if np.isfinite(low) and np.isfinite(high)
    ]
    plot = series_plot(
        layout,
        series,
        title="Against what happened",
        caption=f"{mean_quantity(result.output, audit)} among the rows that have each value; "
        "nothing is changed here, so this is not the feature’s effect",
        legend=list(zip(["predicted", "observed, with its 95% interval"], colours, strict=True)),
    )
    plot = replace(plot, data={"intervals": intervals}, strip=distribution_strip(whole))
    return plot.with_values(
        extent=extent_of(series.curves, means.low, means.high), percent=result.output.is_class
    )
