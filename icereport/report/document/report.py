"""Says what is in the document of one model's audit, and in which order."""

from collections.abc import Iterator

from icereport.report.document import frame
from icereport.report.document.checks import checks_line, checks_section, cited_by_checks
from icereport.report.document.content import (
    Block,
    Content,
    Heading,
    Paragraph,
    facts,
    label,
    numbered,
    paragraph,
    text,
)
from icereport.report.document.features import features_section
from icereport.report.document.findings import cited_by_findings, findings_section
from icereport.report.document.lineups import answers_section, lineups_section
from icereport.report.document.pairs import pairs_section
from icereport.report.document.ranking import ranking_section
from icereport.report.document.rows import rows_section
from icereport.report.document.scope import Scope
from icereport.report.document.segments import segments_section
from icereport.report.words.about import about_facts
from icereport.report.words.findings import headline, leading_features, subhead
from icereport.report.words.glossary import COLUMN_MEANINGS, INTERACTION, glossary
from icereport.report.words.sentence import counted
from icereport.report.words.verdicts import fit_note, was_tested
from icereport.results.audit import Audit
from icereport.settings.document import DocumentOptions

_MOST_HEADLINES = 4  # on the first page


def report_content(audit: Audit, options: DocumentOptions) -> Content:
    """The whole audit, with its charts drawn."""
    scope = Scope(
        [result.output for result in audit.outputs],
        [list(result.with_curves) for result in audit.outputs],
        [*cited_by_checks(audit, audit.outputs), *cited_by_findings(audit)],
        options.charted_features,
    )
    # The sections record in `scope` what they leave out, so the closing and the opening come last.
    body = [
        *findings_section(audit, scope),
        *checks_section(audit, audit.outputs, scope),
        *segments_section({"": audit}),
        *ranking_section(audit, scope),
        *features_section(audit, scope),
        *pairs_section(audit, scope),
        *rows_section(audit, scope),
        *lineups_section(audit),
        *_about_section(audit),
        *frame.closing(_terms(audit), scope, options),
        *answers_section(audit),
    ]
    opening = list(_opening(audit, scope, options))
    return Content(
        "Model audit", audit.title, frame.imprint([audit], options), opening, numbered(body)
    )


def _opening(audit: Audit, scope: Scope, options: DocumentOptions) -> Iterator[Block]:
    first = audit.outputs[0]
    for index, result in enumerate(audit.outputs[:_MOST_HEADLINES]):
        yield Paragraph(text(scope.prefix(index), headline(result, audit)), "lead")
    if len(audit.outputs) > _MOST_HEADLINES:
        yield paragraph(f"The findings cover the other {first.output.plural_noun}.")
    is_single = len(audit.outputs) == 1 and not audit.unreliable
    if is_single:
        yield paragraph(INTERACTION, " ", subhead(first, audit))
    yield from frame.introduction(audit, audit.notes)
    about = audit.about
    yield facts(
        [
            ("Date", options.date or ""),
            ("Model", about.model),
            ("Version", about.model_version or ""),
            ("Curves show", frame.quantity(scope.outputs)),
            ("Audited", _coverage(audit)),
            ("Largest effects", (is_single and leading_features(first)) or ""),
            ("Fit", fit_note(first, audit) if is_single else ""),
            ("Checks", checks_line(audit.checks)),
            *frame.hashes(audit),
            ("Left out", frame.extent(scope)),
        ]
    )


def _coverage(audit: Audit) -> str:
    about = audit.about
    rows = counted(about.total_rows, "row")
    if about.computed_rows < about.total_rows:
        rows = f"{about.computed_rows:,} of {rows}"
    features = counted(len(about.feature_names), "feature")
    judged = len(audit.outputs[0].features)
    if judged < len(about.feature_names):
        features = f"{judged:,} of {features}"
    return f"{features}, on {rows}"


def _terms(audit: Audit) -> list[tuple[str, str]]:
    columns = ["Spread", "Importance", "Extrapolated"]
    if was_tested(audit):
        columns = ["p-value", "Borne out", "Gain", *columns]
    return glossary(audit) + [(column, COLUMN_MEANINGS[column]) for column in columns]


def _about_section(audit: Audit) -> Iterator[Block]:
    yield Heading(1, "What was audited")
    names_rows = bool(audit.outputs[0].profiles)
    yield facts(
        [
            *about_facts(audit),
            ("Row values", frame.row_values(audit, names_rows)),
            ("Made with", frame.made_with(audit)),
        ]
    )
    yield from frame.reasons("Features that were not judged", audit.not_judged)
    if audit.remarks:
        yield label("How the table was read")
        yield from map(paragraph, audit.remarks)
    if audit.about.parameters:
        yield label("Model parameters")
        yield frame.assignments(audit.about.parameters)
    yield label("Settings of the audit")
    yield frame.assignments(audit.about.settings)
