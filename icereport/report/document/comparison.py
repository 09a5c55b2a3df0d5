"""Says what is in the document of a comparison, and in which order."""

from collections.abc import Iterator

from icereport.report.charts.comparison import finding_plots
from icereport.report.comparison_tables import outcomes_table, parameters_table
from icereport.report.document import comparison_details as details
from icereport.report.document import frame
from icereport.report.document.checks import checks_line, checks_section, cited_by_checks
from icereport.report.document.content import (
    Block,
    Content,
    Heading,
    Paragraph,
    Span,
    Statement,
    facts,
    label,
    note,
    numbered,
    paragraph,
    text,
)
from icereport.report.document.drawing import draw
from icereport.report.document.scope import Place, Scope, linked_feature
from icereport.report.document.segments import segments_section
from icereport.report.words.about import about_facts
from icereport.report.words.changes import StatedChange, stated_changes, verdict, yardstick_phrase
from icereport.report.words.glossary import glossary
from icereport.report.words.sentence import counted
from icereport.results.comparison import Changes, OutputChanges
from icereport.settings.document import DocumentOptions


def comparison_content(changes: Changes, options: DocumentOptions) -> Content:
    """The whole comparison, with its charts drawn."""
    newest = changes.audits[-1]
    results = [output.results[-1] for output in changes.outputs]
    scope = Scope(
        [result.output for result in results],
        [details.feature_names(output) for output in changes.outputs],
        [*cited_by_checks(newest, results), *_cited(changes)],
        options.charted_features,
    )
    # The sections record in `scope` what they leave out, so the closing and the opening come last.
    body = [
        *_findings_section(changes, scope),
        *checks_section(newest, results, scope),
        *segments_section(dict(zip(changes.names, changes.audits, strict=True))),
        *details.features_section(changes, scope),
        *details.pairs_section(changes, scope),
        *details.rows_section(changes, scope),
        *_about_section(changes),
        *frame.closing(glossary(newest), scope, options),
    ]
    opening = list(_opening(changes, scope, options))
    imprint = frame.imprint(changes.audits, options)
    return Content("Model comparison", newest.title, imprint, opening, numbered(body))


def _findings(changes: Changes, output: OutputChanges) -> list[StatedChange]:
    if not output.notable:
        return []
    return stated_changes(changes, output)


def _cited(changes: Changes) -> Iterator[Place]:
    for index, output in enumerate(changes.outputs):
        for stated in _findings(changes, output):
            yield index, linked_feature(stated.said, details.feature_names(output)) or ""


def _opening(changes: Changes, scope: Scope, options: DocumentOptions) -> Iterator[Block]:
    newest = changes.audits[-1]
    yield Paragraph(text(verdict(changes, changes.outputs[0])), "lead")
    yield from frame.introduction(newest, changes.notes)
    entries: list[frame.Entry] = [
        ("Date", options.date or ""),
        ("Compared on", f"The same {counted(newest.about.computed_rows, 'row')} and grid"),
        ("Curves show", frame.quantity(scope.outputs)),
        ("Checks", checks_line(newest.checks)),
        ("Left out", frame.extent(scope)),
    ]
    yield facts(entries)
    for name, audit in zip(changes.names, changes.audits, strict=True):
        yield label(name, Span(f": {audit.about.model}", "muted"))
        yield facts([("Version", audit.about.model_version or ""), *frame.hashes(audit)])


def _findings_section(changes: Changes, scope: Scope) -> Iterator[Block]:
    yield Heading(1, "What changed" if changes.is_revision else "Where they differ")
    for index, output in enumerate(changes.outputs):
        if len(changes.outputs) > 1:
            yield Heading(2, scope.output_title(index))
        if len(changes.outputs) > 1 or not output.notable:
            yield paragraph(verdict(changes, output))
        outcomes = outcomes_table(changes, output)
        yield from details.table_blocks("What each model does to the rows.", outcomes)
        for number, stated in enumerate(_findings(changes, output), 1):
            feature = linked_feature(stated.said, details.feature_names(output))
            said = paragraph(stated.said, scope.see_charts(index, feature))
            charts = [draw(plot) for plot in finding_plots(changes, output, stated.subject)]
            yield Statement(number, [said], charts)
        if not output.unchanged:
            yardstick = yardstick_phrase(changes, output)
            yield note("Retraining noise was judged by ", yardstick, ".")


def _about_section(changes: Changes) -> Iterator[Block]:
    newest = changes.audits[-1]
    yield Heading(1, "What was compared")
    yield facts([("Row values", frame.row_values(newest, names_rows=True))])
    yield from details.table_blocks("How the models differ.", parameters_table(changes))
    for name, audit in zip(changes.names, changes.audits, strict=True):
        yield label(name)
        yield facts([*about_facts(audit), ("Made with", frame.made_with(audit))])
        yield from frame.reasons("Features that were not judged", audit.not_judged)
