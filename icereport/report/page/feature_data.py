"""Gathers what the page's script needs to show one feature: its plots and its words."""

from dataclasses import replace
from typing import Any

from icereport.report.charts.axes import is_crowded, lay_out
from icereport.report.charts.colours import group_colouring, segment_columns
from icereport.report.charts.feature import FeaturePlots, distribution_strip, observed_plot
from icereport.report.charts.series import blank_sweeps_plot, with_scale
from icereport.report.page.rows import PageRows, colouring_data
from icereport.report.words.claims import Claim
from icereport.report.words.features import feature_facts, feature_finding, feature_notes
from icereport.report.words.sentence import Name, Sentence
from icereport.results.audit import Audit, OutputResult
from icereport.results.feature import FeatureResult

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
        unasked=rows.extreme_count,
        threshold=rows.audit.threshold,
        axes=rows.audit.axes,
    )
    if feature.other_scale is None:
        return [plots]
    return [plots, replace(plots, curves=feature.other_scale)]


def feature_data(by_scale: list[FeaturePlots], rows: PageRows) -> dict[str, Any]:
    """Everything for one feature. `by_scale` comes from `plots_by_scale`."""
    plots = by_scale[0]
    feature = plots.feature
    finding = feature_finding(feature, plots.result, rows.audit)
    scales = [one.curves.scale for one in by_scale]
    observed = observed_plot(plots.result, feature.name, rows.audit)
    cautions = feature_notes(feature, finding, rows.audit)
    return {
        "name": feature.name,
        "points": feature.axis.labels,
        "anchor": plots.usual_anchor,
        "views": [_views(one, finding.claim, rows.audit) for one in by_scale],
        "spacing": _spacing(feature),
        "claimedScale": scales.index(finding.claim.scale) if finding.claim else 0,
        "own": None if plots.own is None else rows.texts(plots.own),
        "groupColours": _group_colours(replace(plots, claim=finding.claim)),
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


def _views(plots: FeaturePlots, claim: Claim | None, audit: Audit) -> dict[str, Any]:
    """What depends on the scale."""
    feature, output = plots.feature, plots.result.output
    anchor = plots.usual_anchor
    profile = blank_sweeps_plot(plots.layout, feature.name)
    views: dict[str, Any] = {
        "ice": replace(plots, claim=claim).ice(),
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


def _spacing(feature: FeatureResult) -> dict[str, Any] | None:
    """How the axis is spaced, and the strip for the other way, whose layout the plots borrow."""
    if feature.axis.nominal:
        return None
    by_quantile = is_crowded(feature.axis, feature.ice)
    other = lay_out(feature.axis, feature.missing is not None, by_quantile=not by_quantile)
    return {"usual": "quantile" if by_quantile else "value", "other": distribution_strip(other)}


def _group_colours(plots: FeaturePlots) -> list[dict[str, Any]]:
    """The ways to colour the drawn rows by groups. The first is that of the sentence, if any."""
    feature = plots.feature
    ways = [("sentence", "The sentence’s groups", plots.colouring)]
    for key, text, groups in (
        ("subgroups", "Groups by rule", feature.subgroups),
        ("clusters", "Groups by shape", feature.clusters),
    ):
        ways.append((key, text, group_colouring(groups, [one.rule for one in groups], plots.axes)))
    return [
        {"key": key, "text": text, "groups": colouring_data(found, plots.drawn)}
        for key, text, found in ways
        if found is not None
    ]
