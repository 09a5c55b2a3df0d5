"""The section with the ranking: a line for each feature, with a small picture of its curves."""

from collections.abc import Iterator

from icereport.report.charts.drawing import pictures
from icereport.report.document.content import (
    Block,
    Heading,
    Table,
    number_column,
    paragraph,
    picture_column,
    table,
    text_column,
)
from icereport.report.document.evidence import NOTHING, verdict_columns
from icereport.report.document.scope import Scope
from icereport.report.overview.table import RankingRow, ranking_table
from icereport.report.words.glossary import ranking_intro
from icereport.results.audit import Audit


def ranking_section(audit: Audit, scope: Scope) -> Iterator[Block]:
    """A table for each output that has swept features."""
    if not any(result.features for result in audit.outputs):
        return
    yield Heading(1, "Ranking", keep_whole=True)
    introduced = set()
    for index, result in enumerate(audit.outputs):
        intro = ranking_intro(result)
        if intro not in introduced:
            introduced.add(intro)
            yield paragraph(intro)
        if result.features:
            yield _table(audit, index, scope)


def _table(audit: Audit, index: int, scope: Scope) -> Table:
    ranking = ranking_table(audit.outputs[index], audit)
    rows = scope.cut_short(index, ranking.rows, "ranking")
    features = [row.feature for row in rows]
    columns = [
        text_column("Feature", [scope.feature_name(index, one.name) for one in features]),
        picture_column("Curves", pictures((row.sparkline, 66, 0) for row in rows)),
        number_column("Score", [row.score for row in rows]),
        number_column("95% interval", map(_interval, rows)),
        *verdict_columns(features, audit),
        text_column("Partner", [one.partner or NOTHING for one in features]),
    ]
    for heading in ranking.figures:
        if heading in ("Importance", "Extrapolated", ranking.order):
            columns.append(number_column(heading, [row.figures[heading].text for row in rows]))
    quantity = audit.outputs[index].output.quantity()
    caption = (
        f"The features{scope.suffix(index)}. Importance is in {quantity}. "
        "Each small picture has its own vertical scale."
    )
    return table(caption, columns)


def _interval(row: RankingRow) -> str:
    if not row.feature.scores.score:
        return NOTHING
    return row.interval
