"""A report's findings: each sentence with its verdict and its cautions, beside its chart."""

from collections.abc import Iterator

from icereport.report.blocks import (
    Block,
    Detail,
    Point,
    Section,
    Span,
    Statement,
    Text,
    Tone,
    linked,
    note,
    per_output,
    pointer,
    text,
)
from icereport.report.charts.claims import claim_plot
from icereport.report.sections.cycles import cycle_blocks
from icereport.report.words.claims import Finding, Standing
from icereport.report.words.findings import findings, noise_sentence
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
    # Reasons to distrust the curves, and the line on noise, are on the first screen.
    found = [
        [one for one in findings(result, audit) if one.kind not in ("unreliable", "noise")]
        for result in audit.outputs
    ]

    def statements(index: int) -> Iterator[Block]:
        # The findings with a chart stand side by side.
        for finding in found[index][:1] + sorted(found[index][1:], key=lambda one: not one.claim):
            is_gist = finding is found[index][0] or finding is _leading(found[index])
            detail = Detail.GIST if is_gist and index < _MOST_OUTPUTS_IN_GIST else Detail.SUMMARY
            if not is_gist and finding.kind == "effect" and len(found) > 1:
                detail = (
                    Detail.SCREEN
                )  # elsewhere every output is shown, and one effect each will do
            yield statement(finding, audit, detail)
        yield from cycle_blocks(audit.outputs[index])

    blocks = per_output([result.output for result in audit.outputs], statements)
    if any(finding.claim for listed in found for finding in listed):
        blocks.append(note(_HOW_TO_READ))
    if was_tested(audit):
        blocks.append(note(testing_note(audit), detail=Detail.GIST, name="testing"))
    blocks.append(note(dependence_note(audit) or "", detail=Detail.GIST, name="dependence"))
    if any(result.lineups for result in audit.outputs):
        blocks.append(note(_INVITATION, detail=Detail.SCREEN, name="invitation"))
    return Section("findings", "Findings", blocks, list(_points(audit, found)))


def _leading(found: list[Finding]) -> Finding | None:
    """The main interaction or, without one, the largest effect."""
    return next((one for one in found if one.kind in ("interaction", "effect")), None)


def _points(audit: Audit, found: list[list[Finding]]) -> Iterator[Block]:
    """The main interaction, and one line for all the noise."""
    if audit.unreliable:
        return
    for result, listed in zip(audit.outputs, found, strict=True):
        main = _leading(listed)
        if main is not None and main.kind == "interaction":
            gist, _ = main.statement.at_colon()
            output = f", for {result.output.subject}" if len(found) > 1 else ""
            said = text(gist, Span(output), "" if str(gist).endswith(".") else ".")
            said += text(" ", support_text(main))
            # In the other forms the finding itself comes next. A sheet may end before it does.
            yield Point("Interaction", said, detail=Detail.PAPER)
            break
    if noise := noise_sentence(audit.outputs):
        said = text(noise, pointer(noise.link, "See the ranking"))
        yield Point("Noise", said, detail=Detail.GIST, name="noise")


def statement(finding: Finding, audit: Audit, detail: Detail) -> Statement:
    """A finding as a block."""
    return Statement(
        finding.statement,
        [] if finding.claim is None else [claim_plot(finding.claim, audit.axes)],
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
