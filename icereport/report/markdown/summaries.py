"""Summarises a report as a pull request comment."""

from icereport.report.markdown.blocks import (
    LEFT,
    RIGHT,
    Table,
    add_findings,
    add_folded_rest,
    add_opening,
    footer,
    make_table,
)
from icereport.report.markdown.comment import Comment
from icereport.report.markdown.comparison import comparison_markdown as comparison_markdown
from icereport.report.markdown.segments import add_segments
from icereport.report.markdown.text import code, plain, sparkline
from icereport.report.ranking import aligned
from icereport.report.words.findings import findings, headline, subhead
from icereport.report.words.sentence import counted, percent
from icereport.report.words.verdicts import (
    fit_note,
    gain_text,
    p_text,
    share_text,
    testing_note,
    verdict_of,
    was_tested,
)
from icereport.results.audit import Audit, OutputResult
from icereport.results.evidence import Evidence
from icereport.results.feature import FeatureResult
from icereport.results.pairs import Pair

_BYTES_FOR_TESTS = 8_000  # for all the outputs, so that the folded rankings keep their room
_NOTHING = "–"


def report_markdown(audit: Audit) -> str:
    """The checks, the findings, the ranking and the verdicts of one audit."""
    comment = Comment()
    several_outputs = len(audit.outputs) > 1
    lead = ""
    if audit.unreliable or not several_outputs:
        lead = plain(headline(audit.outputs[0], audit))
    add_opening(comment, audit, lead, audit.notes)

    tables = [_ranking_table(result, audit) for result in audit.outputs]
    for result, table in zip(audit.outputs, tables, strict=True):
        if several_outputs:
            comment.add([f"### {plain(result.output.subject)}"])
        if not lead:
            comment.add([f"**{plain(headline(result, audit))}**"])
        # The opening has already said why the curves cannot be trusted.
        found = [finding for finding in findings(result, audit) if finding.kind != "unreliable"]
        add_findings(comment, found, table)
        comment.add([_summary_line(result, audit)])
    if was_tested(audit):
        comment.add([plain(testing_note(audit))])
    add_segments(comment, audit)

    for result in audit.outputs:
        _add_tests(comment, result, audit)
    add_folded_rest(comment, audit, audit.outputs, tables)
    skipped = [f"- {code(name)}: {plain(reason)}" for name, reason in audit.skipped.items()]
    comment.add(skipped, folded=f"{counted(len(skipped), 'feature')} skipped")
    return comment.text(footer(audit, audit.outputs[0]))


def _summary_line(result: OutputResult, audit: Audit) -> str:
    sentences = [subhead(result, audit), fit_note(result, audit, opening="Fit: ")]
    return " ".join(plain(said) for said in sentences if said)


def _ranking_table(result: OutputResult, audit: Audit) -> Table:
    features = result.features

    def figures(name: str, digits: int = 3) -> list[str]:
        values = [getattr(feature.scores, name) for feature in features]
        return [plain(text) for text in aligned(values, digits)]

    verdicts = [verdict_of(feature, audit) or _NOTHING for feature in features]
    partners = [_NOTHING if one.partner is None else code(one.partner) for one in features]
    columns = {
        ("Feature", LEFT): [code(feature.name) for feature in features],
        ("Average curve", LEFT): [sparkline(feature) for feature in features],
        ("Score", RIGHT): figures("score", 2),
        ("Verdict", LEFT): verdicts,
        ("Partner", LEFT): partners,
        ("Spread", RIGHT): figures("cice_spread"),
        ("Near data", RIGHT): figures("supported_spread"),
        ("Importance", RIGHT): figures("importance"),
        ("Extrapolated", RIGHT): [percent(one.scores.extrapolated_share) for one in features],
    }
    if not was_tested(audit):
        del columns["Verdict", LEFT]
    return make_table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def _add_tests(comment: Comment, result: OutputResult, audit: Audit) -> None:
    """Add the figures behind each verdict, folded."""
    tested: list[tuple[str, FeatureResult | Pair]] = []
    tested += [(" × ".join(map(code, pair.names)), pair) for pair in result.pairs]
    tested += [(code(feature.name), feature) for feature in result.features]
    rows = [[name, *_test_cells(one.evidence)] for name, one in tested if one.evidence is not None]
    columns = [("Pair or feature", LEFT), ("Verdict", LEFT)]
    columns += [("p", RIGHT), ("Borne out", RIGHT), ("Loss saved", RIGHT)]
    table = make_table(columns, rows)
    title = counted(len(rows), "test")
    if len(audit.outputs) > 1:
        title += f" for {plain(result.output.subject)}"
    most_bytes = _BYTES_FOR_TESTS // len(audit.outputs)
    comment.add(table.lines, table.header, folded=title, most_bytes=most_bytes)


def _test_cells(evidence: Evidence) -> list[str]:
    cells = [evidence.verdict, _NOTHING, _NOTHING, _NOTHING]
    if evidence.borne_out is not None:
        cells[1:3] = p_text(evidence.p_value), share_text(evidence.borne_out)
    if evidence.gain is not None:
        cells[3] = gain_text(evidence.gain)
    return cells
