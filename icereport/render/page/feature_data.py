"""Gathers what the page's script needs to show one feature: its plots and its words."""

from dataclasses import replace
from typing import Any

import numpy as np

from icereport.render.axes import lay_out
from icereport.render.charts.feature import FeaturePlots, distribution_strip
from icereport.render.charts.plot import Plot
from icereport.render.charts.profiles import blank_sweeps_plot
from icereport.render.page.rows import PageRows
from icereport.render.words.dependence import feature_finding
from icereport.render.words.feature_notes import facts, notes
from icereport.render.words.sentence import Name, Sentence, counted
from icereport.results.audit import OutputResult
from icereport.results.feature import FeatureResult, Group

# Stands in a caption for the point that curves are centred on, which the reader chooses.
ANCHOR_MARK = "\ufffc"


def plots_by_scale(
    feature: FeatureResult, result: OutputResult, rows: PageRows
) -> list[FeaturePlots]:
    """A feature's plots on the report's scale, and then on its other scale if it has one."""
    own = rows.audit.column_by_name.get(feature.name)
    extra = [profile.sweeps.get(feature.name) for profile in rows.extra(result)]
    extra = [sweep for sweep in extra if sweep is not None]  # a feature with gaps has none
    plots = [FeaturePlots(feature, result, feature, rows.drawn, own, extra=extra)]
    if feature.other_scale is not None:
        plots.append(replace(plots[0], curves=feature.other_scale))
    return plots


def feature_data(by_scale: list[FeaturePlots], rows: PageRows) -> dict[str, Any]:
    """Everything for one feature. `by_scale` comes from `plots_by_scale`."""
    plots = by_scale[0]
    feature = plots.feature
    return {
        "name": feature.name,
        "points": feature.axis.labels,
        "views": [_views(one) for one in by_scale],
        "byQuantile": _quantile_strip(feature),
        "own": None if plots.own is None else rows.texts(plots.own),
        "subgroups": _groups(plots, feature.subgroups, "Groups by rule"),
        "clusters": _groups(plots, feature.clusters, "Groups by shape"),
        "partner": feature.partner,
        "lead": sentence_data(feature_finding(feature, plots.result, rows.audit).statement),
        "notes": [sentence_data(note) for note in notes(feature)],
    }


def sentence_data(sentence: Sentence) -> list[tuple[str, bool]]:
    """Each part's text, and whether it is a name."""
    return [("".join(part), isinstance(part, Name)) for part in sentence.parts]


def _views(plots: FeaturePlots) -> dict[str, Any]:
    return {
        "ice": plots.ice(),
        "cice": plots.centred(0, ANCHOR_MARK),
        "dice": plots.derivative() if plots.has_slopes else None,
        "profile": blank_sweeps_plot(plots.layout, plots.feature.name),
        "facts": facts(plots.feature, plots.result.output, plots.curves),
    }


def _quantile_strip(feature: FeatureResult) -> Plot | None:
    """The data's distribution on an axis spaced by quantile. The other plots borrow its layout."""
    if feature.axis.nominal:
        return None
    return distribution_strip(lay_out(feature.axis, feature.missing is not None, by_quantile=True))


def _groups(plots: FeaturePlots, groups: tuple[Group, ...], title: str) -> dict[str, Any] | None:
    if not groups:
        return None
    plot = plots.groups(groups, title, 0, ANCHOR_MARK)
    legend = [
        (group.rule, colour, f"{counted(group.count, 'row')}; {group.shape}")
        for group, (_, colour) in zip(groups, plot.legend, strict=True)
    ]
    codes = np.full(len(plots.drawn), -1)
    for index, group in enumerate(groups):
        if group.members is not None:
            codes[group.members[plots.drawn]] = index
    return {"plot": replace(plot, legend=[]), "legend": legend, "codes": codes.tolist()}
