"""Writes a report's page."""

from typing import Any

from icereport.report.charts.claims import claim_plot
from icereport.report.charts.definitions import page_specs
from icereport.report.charts.lineup import lineup_caption, lineup_question, shown_lineups
from icereport.report.charts.matrix import matrix_plot
from icereport.report.charts.scatter import has_scatter, scatter_plot
from icereport.report.overview.links import check_link
from icereport.report.overview.table import ranking_table
from icereport.report.page.assets import SiteLinks, page_html
from icereport.report.page.report_data import report_data
from icereport.report.page.rows import page_rows
from icereport.report.segment_tables import segment_tables
from icereport.report.words import glossary
from icereport.report.words.about import about_facts, checks_summary, identity_facts, paragraphs
from icereport.report.words.findings import findings, headline, leading_features, subhead
from icereport.report.words.segments import segments_intro
from icereport.report.words.verdicts import fit_note, testing_note, was_tested
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import overall
from icereport.results.lineup import Lineup


def report_page(audit: Audit, site: SiteLinks | None = None) -> str:
    """The page as HTML. As part of a `site` it links to the chart runtime, and does not hold it."""
    rows = page_rows(audit)
    return page_html(
        "report.html",
        site,
        audit=audit,
        about=audit.about,
        views=[_view(audit, result) for result in audit.outputs],
        drawn=len(rows),
        quizzes=[_quiz(result, lineup) for result, lineup in shown_lineups(audit)],
        check_status=overall(audit.checks),
        check_link=check_link,
        words=_words(audit, drawn=len(rows)),
        data=report_data(audit, rows) | {"specs": page_specs()},
    )


def _words(audit: Audit, drawn: int) -> dict[str, Any]:
    """The text that is the same for every output."""
    return {
        "description": paragraphs(audit.description),
        "checks": checks_summary(audit.checks),
        "testing": testing_note(audit) if was_tested(audit) else "",
        "about": about_facts(audit, drawn),
        "hashes": identity_facts(audit),
        "glossary": glossary.glossary(audit),
        "interaction": glossary.INTERACTION,
        "claim_charts": glossary.CLAIM_CHARTS,
        "not_causes": glossary.NOT_CAUSES,
        "columns": glossary.COLUMN_MEANINGS,
    }


def _view(audit: Audit, result: OutputResult) -> dict[str, Any]:
    """What the templates show for one output."""
    # Reasons to distrust the curves stand above everything else, and not among the findings.
    found = [finding for finding in findings(result, audit) if finding.kind != "unreliable"]
    return {
        "result": result,
        "headline": headline(result, audit),
        "subhead": subhead(result, audit),
        "leading": leading_features(result),
        "fit": fit_note(result, audit),
        "findings": [(finding, finding.claim and claim_plot(finding.claim)) for finding in found],
        "ranking": ranking_table(result, audit),
        "ranking_intro": glossary.ranking_intro(result),
        "segments": segment_tables(audit, result),
        "segments_intro": segments_intro(audit, result),
        "scatter": has_scatter(result) and scatter_plot(result),
        "matrix": matrix_plot(result),
    }


def _quiz(result: OutputResult, lineup: Lineup) -> dict[str, Any]:
    return {
        "output": result.output,
        "lineup": lineup,
        "question": lineup_question(lineup),
        "caption": lineup_caption(lineup, result.output.quantity()),
    }
