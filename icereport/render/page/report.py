"""Writes a report's page."""

from typing import Any

from icereport.render.charts.lineup import lineup_caption, lineup_question, shown_lineups
from icereport.render.charts.standalone import page_specs
from icereport.render.overview.matrix import matrix
from icereport.render.overview.scatter import scatter
from icereport.render.overview.table import SPARK_HEIGHT, SPARK_WIDTH, ranking_rows
from icereport.render.page.assets import SiteLinks, page_html
from icereport.render.page.report_data import report_data
from icereport.render.page.rows import page_rows
from icereport.render.words.findings import findings, headline
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import overall
from icereport.results.lineup import Lineup


def report_page(audit: Audit, site: SiteLinks | None = None) -> str:
    """The page as HTML. As part of a `site` it links to the chart runtime, and does not hold it."""
    rows = page_rows(audit)
    clipped = [feature.clipped_share for feature in audit.outputs[0].features]
    return page_html(
        "report.html",
        site,
        audit=audit,
        about=audit.about,
        views=[_view(audit, result) for result in audit.outputs],
        drawn=len(rows),
        quizzes=[_quiz(result, lineup) for result, lineup in shown_lineups(audit)],
        check_status=overall(audit.checks),
        clipped_share=sum(clipped) / max(len(clipped), 1),
        spark_box=f"0 0 {SPARK_WIDTH} {SPARK_HEIGHT}",
        data=report_data(audit, rows) | {"specs": page_specs()},
    )


def _view(audit: Audit, result: OutputResult) -> dict[str, Any]:
    """What the templates show for one output."""
    return {
        "result": result,
        "headline": headline(result, audit),
        "findings": findings(result, audit),
        "ranking": ranking_rows(result, audit.about.settings["seed"]),
        "scatter": scatter(result),
        "matrix": matrix(result),
    }


def _quiz(result: OutputResult, lineup: Lineup) -> dict[str, Any]:
    return {
        "output": result.output,
        "lineup": lineup,
        "question": lineup_question(lineup),
        "caption": lineup_caption(lineup, result.output.quantity()),
    }
