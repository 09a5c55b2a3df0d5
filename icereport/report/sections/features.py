"""
The features' curves. The page draws any feature on demand.

On paper, a feature with something to say gets a part of its own, and the others share a grid.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TypeVar

import numpy as np

from icereport.report.blocks import (
    Block,
    Deferred,
    Detail,
    Figure,
    Section,
    Subheading,
    View,
    caution,
    facts,
    note,
    paragraph,
    per_output,
    text,
)
from icereport.report.charts.colours import colour_column
from icereport.report.charts.drawing import ROWS_DRAWN
from icereport.report.charts.drawn import rows_to_draw
from icereport.report.charts.feature import FeaturePlots, observed_plot
from icereport.report.charts.plot import Plot
from icereport.report.sections.findings import badge, support_text
from icereport.report.words.features import feature_facts, feature_finding, feature_notes
from icereport.report.words.findings import findings
from icereport.report.words.sentence import Name, counted, feature_link, name_list
from icereport.report.words.verdicts import verdict_of
from icereport.results.audit import Audit, OutputResult
from icereport.results.feature import FeatureResult

Item = TypeVar("Item")

_ROWS_IN_GRID = 40
_MOST_NAMED = 30
_MOST_LEVELS_IN_A_COLUMN = 18
SMALL_HEIGHT = 75  # pixels


def features_section(audit: Audit, room: int, commented: Collection[str]) -> Section:
    """A document may chart `room` features in all. The author has `commented` on some."""
    blocks: list[Block] = []
    if audit.outputs[0].with_curves:
        blocks.append(View("feature", has_heading=True))
        blocks.append(Deferred(lambda: _on_paper(audit, room, commented), detail=Detail.PAPER))
    return Section("curves", "Curves", blocks)


def drawn_rows(audit: Audit, feature: FeatureResult, count: int = ROWS_DRAWN) -> np.ndarray:
    """The indices of the rows that get a line on paper."""
    return rows_to_draw(feature, count, audit.about.settings["seed"])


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
        axes=audit.axes,
    )


def with_room(ranked: Sequence[Sequence[Item]], room: int) -> list[list[Item]]:
    """The best of each output's items, `room` in all. The outputs take turns."""
    turns = [index for items in zip_longest(*ranked) for index, one in enumerate(items) if one]
    return [list(items[: turns[:room].count(index)]) for index, items in enumerate(ranked)]


def left_out(noun: str, names: Sequence[str]) -> Iterator[Block]:
    """Says which charts a document had no room for."""
    if names:
        yield note(
            f"This document leaves out the charts of {counted(len(names), noun)}: ",
            name_list(names, most=_MOST_NAMED),
            ". To get them, raise `charted_features`.",
        )


def without_axis_title(plot: Plot) -> Plot:
    """For a small chart, whose feature is named in its title or in the caption."""
    return replace(plot, layout=replace(plot.layout, title=""))


def _on_paper(audit: Audit, room: int, commented: Collection[str]) -> list[Block]:
    leading = [[*commented, *_with_something_to_say(audit, result)] for result in audit.outputs]
    ranked = [
        list(dict.fromkeys([*names, *result.with_curves]))
        for names, result in zip(leading, audit.outputs, strict=True)
    ]
    charted = with_room(ranked, room)

    def blocks(index: int) -> Iterator[Block]:
        result = audit.outputs[index]
        own = [name for name in result.with_curves if name in leading[index]]
        own = [name for name in own if name in charted[index]]
        told = _in_findings(audit, result)
        for name in own:
            yield Subheading(name, [feature_link(name)])
            yield from _feature(audit, result, result.with_curves[name], name in told)
        others = [name for name in charted[index] if name not in own]
        if others and own:
            yield Subheading("The other features")
        wide = [name for name in others if _has_many_levels(result.with_curves[name])]
        for names, columns in (([name for name in others if name not in wide], 3), (wide, 1)):
            if names:
                yield _grid(audit, result, names, columns)
        yield from left_out("feature", ranked[index][len(charted[index]) :])

    return per_output([result.output for result in audit.outputs], blocks)


def _with_something_to_say(audit: Audit, result: OutputResult) -> list[str]:
    """The features that broke a rule, are in a finding, have a confirmed interaction or gaps."""
    label = result.output.label
    broken = [one for one in audit.checks if one.status != "passed" and one.output in (label, None)]
    names = [check.feature for check in broken] + _in_findings(audit, result)
    names += [one.name for one in result.features if verdict_of(one, audit) == "confirmed"]
    names += [feature.name for feature in result.with_gaps]
    return [name for name in names if name is not None and name in result.with_curves]


def _in_findings(audit: Audit, result: OutputResult) -> list[str]:
    links = {one.link for one in findings(result, audit) if one.kind == "interaction"}
    return [name for name in result.by_name if feature_link(name) in links]


def _feature(
    audit: Audit, result: OutputResult, feature: FeatureResult, in_full: bool
) -> Iterator[Block]:
    """A feature of the findings gets every view of its curves, and any other gets two."""
    finding = feature_finding(feature, result, audit)
    is_noise = not in_full and finding.verdict in ("undecided", "contradicted")
    if is_noise:
        yield paragraph("The data does not confirm its interaction: ", badge(finding.verdict), ".")
    elif not in_full:
        yield paragraph(finding.statement, " ", support_text(finding))
    # The findings have given the sentence of a feature in full, and its cautions.
    for said in feature_notes(feature, finding, audit):
        if said not in finding.cautions or not (in_full or is_noise):
            yield caution(said)

    plots = feature_plots(audit, result, feature, drawn_rows(audit, feature), coloured=not is_noise)
    claim = None if is_noise else finding.claim
    if claim is not None:
        # With no column to colour by, the rows take the colours of the sentence's groups.
        plots = replace(plots, claim=claim, colour=None if len(claim.lines) > 1 else plots.colour)
    as_said = plots.on_scale(claim.scale if claim else feature.scale).ice()
    rows = f"{len(plots.drawn):,} of {counted(len(feature.rows), 'computed row')}"
    caption = text(
        Name(feature.name),
        f": thin lines for {rows}, and a heavy one for the average of all. ",
        "Dashes are extrapolation.",
    )
    # Parallel curves would all be one line, once centred.
    fans_out = feature.scores.interacts and not feature.has_gaps
    chosen = [plots.centred() if fans_out and claim is None else as_said]
    figures = None
    if in_full:
        chosen = [as_said, plots.centred(), *_further_plots(plots)]
        in_ranking = ("Score", "Verdict", "p-value", "Extrapolated")
        listed = feature_facts(feature, result.output)
        figures = facts(fact for fact in listed if fact[0] not in in_ranking)
    observed = observed_plot(result, feature.name, audit)
    if observed is not None:
        chosen.append(replace(observed, strip=None))  # the first chart shows where the rows lie
    yield Figure(caption, chosen, 1 if _has_many_levels(feature) else 2, facts=figures)


def _has_many_levels(feature: FeatureResult) -> bool:
    """Whether it needs the page's whole width, for its levels to be told apart and named."""
    return feature.axis.nominal and len(feature.grid) > _MOST_LEVELS_IN_A_COLUMN


def _further_plots(plots: FeaturePlots) -> Iterator[Plot]:
    feature = plots.feature
    # Between two points, the slopes only repeat the centred curves.
    if plots.has_slopes and len(feature.grid) > 2:
        yield plots.derivative()
    if feature.subgroups:
        yield plots.groups(feature.subgroups, "Groups by rule")
    elif feature.clusters:
        yield plots.groups(feature.clusters, "Groups by shape")
    if feature.ale is not None and feature.ale.disagrees:
        yield plots.ale()


def _grid(audit: Audit, result: OutputResult, names: list[str], columns: int) -> Figure:
    plots = []
    for name in names:
        feature = result.with_curves[name]
        drawn = drawn_rows(audit, feature, _ROWS_IN_GRID)
        plot = feature_plots(audit, result, feature, drawn, coloured=False).centred()
        plot = replace(plot, title=name, caption="", legend=[], strip=None)
        plots.append(without_axis_title(plot).with_values(secondAxis=None, right=14))
    caption = text(
        f"The change in the {result.output.quantity()} along each feature: thin lines for some "
        "rows, and a heavy one for the average of all. Dashes are extrapolation. Each chart has "
        "its own vertical scale."
    )
    return Figure(
        caption, plots, columns, SMALL_HEIGHT, addresses=[feature_link(one) for one in names]
    )
