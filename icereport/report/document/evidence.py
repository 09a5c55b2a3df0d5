"""Shows what the data says of features and pairs, as a word or as columns of a table."""

from collections.abc import Callable, Sequence

from icereport.report.document.content import (
    Filled,
    Paragraph,
    Span,
    Style,
    TextLike,
    caution,
    number_column,
    paragraph,
    text_column,
)
from icereport.report.words.claims import Finding, Standing
from icereport.report.words.verdicts import VERDICT_WORDS, gain_text, p_text, share_text, verdict_of
from icereport.results.audit import Audit
from icereport.results.feature import FeatureResult
from icereport.results.pairs import Pair

NOTHING = "–"
_STYLES: dict[Standing, Style] = {
    "confirmed": "good",
    "contradicted": "bad",
    "undecided": "warn",
    "untested": "muted",
}


def verdict_span(verdict: Standing | None) -> Span:
    """A verdict in its colour, or a dash."""
    if verdict is None:
        return Span(NOTHING)
    return Span(VERDICT_WORDS[verdict], _STYLES[verdict])


def verdict_columns(tested: Sequence[FeatureResult | Pair], audit: Audit) -> list[Filled]:
    """A column of verdicts, or no column if there are none."""
    verdicts = [verdict_of(one, audit) for one in tested]
    if not any(verdicts):
        return []
    return [text_column("Verdict", map(verdict_span, verdicts))]


def evidence_columns(tested: Sequence[FeatureResult | Pair]) -> list[Filled]:
    """The figures behind the verdicts, or no columns if no test gave any."""
    tests = [one.evidence for one in tested]
    measured = [None if test is None or test.borne_out is None else test for test in tests]
    if not any(measured):
        return []

    def column(heading: str, name: str, write: Callable[[float], str]) -> Filled:
        values = [None if test is None else getattr(test, name) for test in measured]
        return number_column(heading, [NOTHING if one is None else write(one) for one in values])

    return [
        column("p-value", "p_value", p_text),
        column("Borne out", "borne_out", share_text),
        column("Gain", "gain", gain_text),
    ]


def finding_paragraphs(finding: Finding, link: TextLike = "") -> list[Paragraph]:
    """A finding's statement, then what the data says of it, then its cautions."""
    said = [paragraph(finding.statement, link)]
    if finding.support is not None:
        verdict, rest = finding.support.at_colon()
        if rest.parts and finding.verdict is not None:
            said.append(paragraph(Span(f"{verdict}.", _STYLES[finding.verdict]), " ", rest))
        else:
            said.append(paragraph(finding.support))
    return said + [caution(sentence) for sentence in finding.cautions]
