"""A report's page."""

from icereport.render.drawn import drawn_rows
from icereport.render.page import overview
from icereport.render.page.assets import SiteLinks, page_html
from icereport.render.page.report_data import drawn_plot, report_data, shown_lineups
from icereport.render.page.specs import specs
from icereport.render.words.findings import findings, headline
from icereport.results.audit import Audit
from icereport.results.checks import overall


def report_page(audit: Audit, site: SiteLinks | None = None) -> str:
    drawn = drawn_rows(audit)
    views = [
        {
            "result": result,
            "headline": headline(result),
            "findings": findings(result),
            "ranking": overview.ranking_rows(result, audit.about.settings["seed"]),
            "scatter": overview.scatter(result),
            "matrix": overview.matrix(result),
        }
        for result in audit.outputs
    ]
    clipped = [feature.clipped_share for feature in audit.outputs[0].features]
    return page_html(
        "report.html",
        site,
        audit=audit,
        about=audit.about,
        views=views,
        drawn=len(drawn),
        lineups=[(result, lineup, drawn_plot(lineup)) for result, lineup in shown_lineups(audit)],
        check_status=overall(audit.checks),
        clipped_share=sum(clipped) / max(len(clipped), 1),
        spark_box=f"0 0 {overview.SPARK_WIDTH} {overview.SPARK_HEIGHT}",
        data=report_data(audit, drawn)
        | {"specs": specs("curves", "lines", "strip", "panel", "heat")},
    )
