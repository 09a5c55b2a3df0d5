"""The section on findings: each sentence with its verdict and its cautions, beside its chart."""

from collections.abc import Iterator

from icereport.report.document.content import (
    Block,
    Chart,
    Heading,
    Statement,
    note,
    paragraph,
)
from icereport.report.document.drawing import chart_width
from icereport.report.document.evidence import finding_paragraphs
from icereport.report.document.scope import Place, Scope, linked_feature
from icereport.report.document.svg import picture_of
from icereport.report.overview.claim_chart import claim_svg
from icereport.report.words.claims import Claim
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
            charts = [] if finding.claim is None else [_claim_chart(finding.claim)]
            yield Statement(number, finding_paragraphs(finding, link), charts)


def _claim_chart(claim: Claim) -> Chart:
    svg = claim_svg(claim, chart_width(columns=2))
    picture = picture_of(str(svg), f"{claim.quantity}, along {claim.feature}")
    return Chart(picture, caption=claim.caption)
