"""The section on features: for each one, what there is to say of it, its charts and its figures."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from icereport.report.charts.colours import colour_column
from icereport.report.charts.drawing import ROWS_DRAWN
from icereport.report.charts.drawn import rows_to_draw
from icereport.report.charts.feature import FeaturePlots, observed_plot
from icereport.report.charts.plot import Plot
from icereport.report.document.content import Block, Heading, caution, facts, text
from icereport.report.document.drawing import draw, figure
from icereport.report.document.evidence import finding_paragraphs
from icereport.report.document.scope import Scope
from icereport.report.words import feature_notes
from icereport.report.words.dependence import feature_finding
from icereport.report.words.sentence import Name, counted
from icereport.results.audit import Audit, OutputResult
from icereport.results.feature import FeatureResult


def features_section(audit: Audit, scope: Scope) -> Iterator[Block]:
    """A subsection for each output and feature that the document has room for."""
    blocks: list[Block] = []
    for index, result in enumerate(audit.outputs):
        for name, feature in result.with_curves.items():
            anchor = scope.anchor(index, name)
            if anchor:
                blocks.append(Heading(2, name + scope.suffix(index), anchor, keep_whole=True))
                blocks += _feature(audit, result, feature)
    if blocks:
        yield Heading(1, "Features")
        yield from blocks


def drawn_rows(audit: Audit, feature: FeatureResult) -> np.ndarray:
    """The indices of the rows that get a line."""
    return rows_to_draw(feature, ROWS_DRAWN, audit.about.settings["seed"])


def feature_plots(
    audit: Audit, result: OutputResult, feature: FeatureResult, drawn: np.ndarray, coloured: bool
) -> FeaturePlots:
    """A feature's plots on the report's scale. If `coloured`, that is by its partner."""
    return FeaturePlots(
        feature,
        result,
        curves=feature,
        drawn=drawn,
        own=audit.column_by_name.get(feature.name),
        colour=colour_column(audit, result, feature, coloured),
        threshold=audit.threshold,
    )


def _feature(audit: Audit, result: OutputResult, feature: FeatureResult) -> Iterator[Block]:
    if feature.name in result.by_name:
        finding = feature_finding(feature, result, audit)
        yield from finding_paragraphs(finding)
        for sentence in feature_notes.notes(feature):
            if sentence not in finding.cautions:
                yield caution(sentence)
    if feature.name in audit.gaps:
        yield caution(f"The curves have gaps: {audit.gaps[feature.name]}.")

    plots = feature_plots(audit, result, feature, drawn_rows(audit, feature), coloured=True)
    rows = f"{len(plots.drawn):,} of {counted(len(feature.rows), 'computed row')}"
    caption = text(
        Name(feature.name),
        f": thin lines for {rows}, and a heavy one for the average of all. ",
        "Dashes are extrapolation.",
    )
    charts = [draw(plot) for plot in _chosen_plots(plots)]
    drawn = figure(caption, charts)
    if drawn.key_title:
        drawn.key_title = f"Thin lines, by {drawn.key_title}:"
    if feature.name in result.by_name:
        drawn.facts = facts(feature_notes.facts(feature, result.output))
    yield drawn


def _chosen_plots(plots: FeaturePlots) -> Iterator[Plot]:
    feature = plots.feature
    yield plots.ice()
    # Parallel curves would all be one line, once centred.
    if feature.scores.interacts:
        yield plots.centred()
        # Between two points, the slopes only repeat the centred curves.
        if plots.has_slopes and len(feature.grid) > 2:
            yield plots.derivative()
    if feature.subgroups:
        yield plots.groups(feature.subgroups, "Groups by rule")
    elif feature.clusters:
        yield plots.groups(feature.clusters, "Groups by shape")
    if feature.ale is not None and feature.ale.disagrees:
        yield plots.ale()
    observed = observed_plot(plots.result, feature.name)
    if observed is not None:
        yield replace(observed, strip=None)  # the first chart shows where the rows lie
