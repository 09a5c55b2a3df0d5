"""A report's findings: each sentence with its verdict and its cautions, beside its chart."""

from collections.abc import Iterator

from icereport.report.blocks import (
    Block,
    Detail,
    Section,
    Span,
    Statement,
    Text,
    Tone,
    linked,
    note,
    per_output,
    text,
)
from icereport.report.charts.claims import claim_plot
from icereport.report.sections.cycles import cycle_blocks
from icereport.report.words.claims import Finding, Standing
from icereport.report.words.findings import findings
from icereport.report.words.sentence import NOTHING
from icereport.report.words.verdicts import VERDICT_WORDS, dependence_note, testing_note, was_tested
from icereport.results.audit import Audit

_HOW_TO_READ = (
    "Each line is the model’s average prediction for a group of rows, as one feature is changed "
    "and the others stay as they are. It describes the model, not a cause."
)
_INVITATION = text(
    linked("The lineup quiz", "#lineup"),
    " hides a feature’s curves among ones drawn from noise. It is a fair test only for someone "
    "who has not seen them, so send them that link.",
)
_BADGES: dict[Standing, tuple[Tone, str]] = {
    "confirmed": ("good", "✓"),
    "contradicted": ("bad", "✕"),
    "undecided": ("neutral", "?"),
    "untested": ("neutral", "–"),
}
_MOST_OUTPUTS_IN_GIST = 4


def findings_section(audit: Audit) -> Section:
    """The findings for each output."""
    # Reasons to distrust the curves stand above everything else, and not among the findings.
    found = [
        [one for one in findings(result, audit) if one.kind != "unreliable"]
        for result in audit.outputs
    ]

    def statements(index: int) -> Iterator[Block]:
        for place, finding in enumerate(found[index]):
            is_gist = place == 0 or finding.verdict == "contradicted"
            detail = Detail.GIST if is_gist and index < _MOST_OUTPUTS_IN_GIST else Detail.SUMMARY
            yield statement(finding, detail)
        yield from cycle_blocks(audit.outputs[index])

    blocks = per_output([result.output for result in audit.outputs], statements)
    if any(finding.claim for listed in found for finding in listed):
        blocks.append(note(_HOW_TO_READ))
    if was_tested(audit):
        blocks.append(note(testing_note(audit), detail=Detail.GIST, name="testing"))
    blocks.append(note(dependence_note(audit) or "", detail=Detail.GIST, name="dependence"))
    if any(result.lineups for result in audit.outputs):
        blocks.append(note(_INVITATION, detail=Detail.SCREEN, name="invitation"))
    return Section("findings", "Findings", blocks)


def statement(finding: Finding, detail: Detail) -> Statement:
    """A finding as a block."""
    return Statement(
        finding.statement,
        [] if finding.claim is None else [claim_plot(finding.claim)],
        support_text(finding),
        [text(said) for said in finding.cautions],
        detail=detail,
        name="finding",
    )


def support_text(finding: Finding) -> Text:
    """What the data says of a finding, with its verdict as a badge."""
    if finding.support is None:
        return []
    if finding.verdict is None:
        return text(finding.support)
    first, *rest = finding.support.parts
    return text(badge(finding.verdict), first.removeprefix(VERDICT_WORDS[finding.verdict]), *rest)


def badge(verdict: Standing | None) -> Span:
    """A verdict in its tone, or a dash."""
    if verdict is None:
        return Span(NOTHING)
    tone, sign = _BADGES[verdict]
    return Span(VERDICT_WORDS[verdict], tone, sign=sign)
