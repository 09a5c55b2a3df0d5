"""Gathers what the page's script needs to show one feature: its plots and its words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from icereport.report.charts.axes import lay_out
from icereport.report.charts.colours import level_colours, segment_columns
from icereport.report.charts.feature import FeaturePlots, distribution_strip, observed_plot
from icereport.report.charts.plot import Plot
from icereport.report.charts.series import blank_sweeps_plot, with_scale
from icereport.report.page.rows import PageRows
from icereport.report.words.features import feature_facts, feature_finding, feature_notes
from icereport.report.words.sentence import Name, Sentence
from icereport.results.audit import Audit, OutputResult
from icereport.results.feature import FeatureResult, Group

# Stands in a caption for the point that curves are centred on, which the reader chooses.
ANCHOR_MARK = "\ufffc"


def plots_by_scale(
    feature: FeatureResult, result: OutputResult, rows: PageRows
) -> list[FeaturePlots]:
    """A feature's plots on the report's scale, and then on its other scale if it has one."""
    plots = FeaturePlots(
        feature,
        result,
        curves=feature,
        drawn=rows.drawn,
        own=rows.audit.column_by_name.get(feature.name),
        extra=[profile.sweeps.get(feature.name) for profile in rows.extra(result)],
        threshold=rows.audit.threshold,
    )
    if feature.other_scale is None:
        return [plots]
    return [plots, replace(plots, curves=feature.other_scale)]


def feature_data(by_scale: list[FeaturePlots], rows: PageRows) -> dict[str, Any]:
    """Everything for one feature. `by_scale` comes from `plots_by_scale`."""
    plots = by_scale[0]
    feature = plots.feature
    finding = feature_finding(feature, plots.result, rows.audit)
    observed = observed_plot(plots.result, feature.name, rows.audit)
    cautions = feature_notes(feature, finding, rows.audit)
    return {
        "name": feature.name,
        "points": feature.axis.labels,
        "anchor": plots.usual_anchor,
        "views": [_views(one, rows.audit) for one in by_scale],
        "byQuantile": _quantile_strip(feature),
        "own": None if plots.own is None else rows.texts(plots.own),
        "subgroups": _colours(feature.subgroups, plots.drawn),
        "clusters": _colours(feature.clusters, plots.drawn),
        "observed": observed and replace(observed, strip=None),
        "partner": feature.partner,
        "lead": sentence_data(finding.statement),
        "verdict": finding.verdict,
        "support": finding.support and sentence_data(finding.support),
        "notes": [sentence_data(note) for note in cautions],
    }


def sentence_data(sentence: Sentence) -> list[tuple[str, bool]]:
    """Each part's text, and whether it is a name."""
    return [("".join(part), isinstance(part, Name)) for part in sentence.parts]


def _views(plots: FeaturePlots, audit: Audit) -> dict[str, Any]:
    """What depends on the scale."""
    feature, output = plots.feature, plots.result.output
    anchor = plots.usual_anchor
    profile = blank_sweeps_plot(plots.layout, feature.name)
    views: dict[str, Any] = {
        "ice": plots.ice(),
        "cice": plots.centred(anchor, ANCHOR_MARK),
        "dice": plots.derivative() if plots.has_slopes else None,
        "profile": with_scale(profile, output, plots.curves.scale, audit.threshold),
        "segments": [plots.by(column, anchor, ANCHOR_MARK) for column in segment_columns(audit)],
        "facts": [] if feature.has_gaps else feature_facts(feature, output, plots.curves),
    }
    if feature.subgroups:
        views["subgroups"] = plots.groups(feature.subgroups, "Groups by rule", anchor, ANCHOR_MARK)
    if feature.clusters:
        views["clusters"] = plots.groups(feature.clusters, "Groups by shape", anchor, ANCHOR_MARK)
    return views


def _quantile_strip(feature: FeatureResult) -> Plot | None:
    """The data's distribution on an axis spaced by quantile. The other plots borrow its layout."""
    if feature.axis.nominal:
        return None
    return distribution_strip(lay_out(feature.axis, feature.missing is not None, by_quantile=True))


def _colours(groups: Sequence[Group], drawn: np.ndarray) -> dict[str, Any] | None:
    """The drawn rows' colours by their groups."""
    if not groups:
        return None
    codes = np.full(len(drawn), -1)
    for index, group in enumerate(groups):
        if group.members is not None:
            codes[group.members[drawn]] = index
    legend = list(zip([group.rule for group in groups], level_colours(len(groups)), strict=True))
    return {"legend": legend, "codes": codes.tolist()}
