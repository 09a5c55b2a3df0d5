"""Writes a comparison's page."""

from typing import Any

from icereport.render.charts.comparison import (
    averages_plot,
    centred_plot,
    model_legend,
    row_plots,
    row_predictions,
)
from icereport.render.charts.standalone import page_specs
from icereport.render.page.assets import SiteLinks, page_html
from icereport.render.page.packing import packed
from icereport.render.ranking import aligned
from icereport.render.words.changes import change_findings, change_label, verdict
from icereport.results.checks import overall
from icereport.results.comparison import Changes, OutputChanges


def comparison_page(changes: Changes, site: SiteLinks | None = None) -> str:
    """The page as HTML. As part of a `site` it links to the chart runtime, and does not hold it."""
    views = [
        {
            "output": output,
            "result": output.results[-1],
            "verdict": verdict(changes, output),
            "findings": change_findings(changes, output),
            "labels": [change_label(change, output) for change in output.features],
            "scores": aligned([score for change in output.features for score in change.scores], 2),
        }
        for output in changes.outputs
    ]
    audit = changes.audits[-1]
    data = {
        "legend": model_legend(changes),
        "outputs": [_output(changes, output) for output in changes.outputs],
    }
    return page_html(
        "comparison.html",
        site,
        changes=changes,
        audit=audit,
        views=views,
        check_status=overall(audit.checks),
        parameter_changes=_parameter_changes(changes),
        data=data | {"specs": page_specs()},
    )


def _output(changes: Changes, output: OutputChanges) -> dict[str, Any]:
    quantity = output.results[-1].output.quantity()
    features = []
    for change in output.features:
        plots = {
            "average": averages_plot(changes, change, quantity),
            "centred": centred_plot(changes, change, quantity),
        }
        features.append({"name": change.name, "data": packed(plots)})
    return {
        "label": str(output.results[-1].output.label),
        "quantity": quantity,
        "features": features,
        "rows": [_row(changes, output, row) for row in _shown_rows(output)],
    }


def _shown_rows(output: OutputChanges) -> list[int | str]:
    """The rows of interest that every model has, and then the rows most affected."""
    named = [{profile.name for profile in result.profiles} for result in output.results]
    of_interest = [
        profile.name
        for profile in output.results[-1].profiles
        if all(profile.name in own for own in named)
    ]
    affected = [change.row for change in output.rows if f"row {change.row}" not in of_interest]
    return [*of_interest, *affected]


def _row(changes: Changes, output: OutputChanges, row: int | str) -> dict[str, Any]:
    name = row if isinstance(row, str) else f"row {row}"
    return {
        "key": name.removeprefix("row "),
        "name": name,
        "predictions": row_predictions(changes, output, row),
        "data": packed(row_plots(changes, output, row)),
    }


def _parameter_changes(changes: Changes) -> dict[str, list[str]]:
    """Only between models of one kind, where a parameter means the same thing."""
    abouts = [audit.about for audit in changes.audits]
    names = dict.fromkeys(name for about in abouts for name in about.parameters)
    values = {name: [about.parameters.get(name, "None") for about in abouts] for name in names}
    is_one_kind = len({about.model for about in abouts}) == 1
    return {name: own for name, own in values.items() if is_one_kind and len(set(own)) > 1}
