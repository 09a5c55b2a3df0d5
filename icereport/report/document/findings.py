"""The section on findings: each sentence with its verdict and its cautions, beside its chart."""

from collections.abc import Iterator

from icereport.report.charts.claims import claim_plot
from icereport.report.document.content import (
    Block,
    Heading,
    Statement,
    note,
    paragraph,
)
from icereport.report.document.drawing import draw
from icereport.report.document.evidence import finding_paragraphs
from icereport.report.document.scope import Place, Scope, linked_feature
from icereport.report.words.findings import findings, headline
from icereport.report.words.glossary import CLAIM_CHARTS
from icereport.report.words.verdicts import testing_note
from icereport.results.audit import Audit


def cited_by_findings(audit: Audit) -> Iterator[Place]:
    """The features whose curves are the evidence for a finding."""
    for index, result in enumerate(audit.outputs):
        for finding in findings(result, audit):
            yield index, linked_feature(finding, result.with_curves) or ""


def findings_section(audit: Audit, scope: Scope) -> Iterator[Block]:
    """The findings for each output."""
    yield Heading(1, "Findings")
    found = [findings(result, audit) for result in audit.outputs]
    if any(finding.claim for listed in found for finding in listed):
        yield note(CLAIM_CHARTS, " ", testing_note(audit))
    for index, result in enumerate(audit.outputs):
        if len(audit.outputs) > 1:
            yield Heading(2, scope.output_title(index))
            yield paragraph(headline(result, audit))
        for number, finding in enumerate(found[index], 1):
            link = scope.see_charts(index, linked_feature(finding, result.with_curves))
            charts = [] if finding.claim is None else [draw(claim_plot(finding.claim))]
            yield Statement(number, finding_paragraphs(finding, link), charts)
