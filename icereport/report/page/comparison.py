"""Writes a comparison's page."""

from functools import partial
from typing import Any
from urllib.parse import quote

from icereport.report.charts.comparison import (
    Names,
    difference_plot,
    finding_plots,
    gap_plots,
    model_legend,
    overlaid_plots,
    row_plots,
    split_plots,
    worst_row_plot,
)
from icereport.report.charts.definitions import page_specs
from icereport.report.charts.series import is_probability
from icereport.report.comparison_tables import (
    affected_rows_table,
    interactions_table,
    outcomes_table,
    parameters_table,
)
from icereport.report.page.assets import SiteLinks, page_html
from icereport.report.page.packing import packed
from icereport.report.ranking import aligned
from icereport.report.words.changes import change_label, stated_changes, verdict, yardstick_phrase
from icereport.report.words.sentence import feature_link, pair_link
from icereport.results.audit import Audit
from icereport.results.axis import number_text
from icereport.results.checks import CheckResult, overall
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.output import Output
from icereport.results.profiles import Profile
from icereport.review.profiles import find_profile, profile_of

_RULES_ON_OUTCOMES = ("max_mean_shift", "max_loss_rise", "max_flipped_share")


def comparison_page(changes: Changes, site: SiteLinks | None = None) -> str:
    """The page as HTML. As part of a `site` it links to the chart runtime, and does not hold it."""
    audit = changes.audits[-1]
    data = {
        "legend": model_legend(changes),
        "outputs": [_output(changes, output) for output in changes.outputs],
        "specs": page_specs(),
    }
    return page_html(
        "comparison.html",
        site,
        changes=changes,
        audit=audit,
        views=[_view(changes, output) for output in changes.outputs],
        parameters=parameters_table(changes),
        check_status=overall(audit.checks),
        check_link=partial(_check_link, changes),
        data=data,
    )


def _view(changes: Changes, output: OutputChanges) -> dict[str, Any]:
    """What the template shows of one output."""
    findings = []
    if output.notable:
        for stated in stated_changes(changes, output):
            plots = finding_plots(changes, output, stated.subject)
            findings.append({"said": stated.said, "plots": [packed(plot) for plot in plots]})
    return {
        "output": output,
        "result": output.results[-1],
        "verdict": verdict(changes, output),
        "yardstick": yardstick_phrase(changes, output),
        "findings": findings,
        "outcomes": outcomes_table(changes, output),
        "interactions": interactions_table(changes, output),
        "rows": affected_rows_table(changes, output),
        "labels": [change_label(change, output) for change in output.features],
        "scores": aligned([score for change in output.features for score in change.scores], 2),
    }


def _output(changes: Changes, output: OutputChanges) -> dict[str, Any]:
    """What the page's script draws of one output."""
    predicted = output.results[-1].output
    return {
        "label": str(predicted.label),
        "quantity": predicted.quantity(),
        "features": [_feature(changes, output, name) for name in _shown_features(output)],
        "pairs": [_pair(changes, output, names) for names in _shown_pairs(changes, output)],
        "rows": [_row(changes, output, row) for row in _shown_rows(changes, output)],
    }


def _shown_features(output: OutputChanges) -> list[str]:
    """Those that were compared, and then those that have only curves with gaps."""
    names = [change.name for change in output.features]
    names += [feature.name for result in output.results for feature in result.with_gaps]
    return list(dict.fromkeys(names))


def _feature(changes: Changes, output: OutputChanges, name: str) -> dict[str, Any]:
    plots = []
    for change in output.features:
        if change.name == name:
            plots = overlaid_plots(changes, output, change)
    worst_rows = {
        str(check.row): worst_row_plot(changes, output, name, check.row)
        for check in _broken_rules(changes, output)
        if check.feature == name and check.row is not None
    }
    content = {"overlaid": plots, "gaps": gap_plots(changes, output, name), "worst": worst_rows}
    return {"name": name, "data": packed(content)}


def _shown_pairs(changes: Changes, output: OutputChanges) -> list[Names]:
    """The pairs that changed, and then those that broke a rule."""
    pairs = [(change.feature, change.partner or "") for change in output.changed_pairs]
    for check in _broken_rules(changes, output):
        if check.feature is None or check.partner is None:
            continue
        if {check.feature, check.partner} not in map(set, pairs):
            pairs.append((check.feature, check.partner))
    return pairs


def _pair(changes: Changes, output: OutputChanges, names: Names) -> dict[str, Any]:
    plots = {
        "split": split_plots(changes, output, names),
        "difference": difference_plot(changes, output, names),
    }
    return {"names": names, "data": packed(plots)}


def _shown_rows(changes: Changes, output: OutputChanges) -> list[int | str]:
    """The rows most affected, the worst under each broken rule, and the rows of interest."""
    rows: list[int | str] = [change.row for change in output.rows]
    rows += [check.row for check in _broken_rules(changes, output) if check.row is not None]
    for profile in output.results[-1].profiles:
        rows.append(profile.name if profile.row is None else profile.row)
    return list(dict.fromkeys(rows))


def _row(changes: Changes, output: OutputChanges, row: int | str) -> dict[str, Any]:
    result = output.results[-1]
    models = zip(changes.audits, output.results, strict=True)
    profiles = [find_profile(audit, own, row) for audit, own in models]
    plots = row_plots(changes, output, row)
    return {
        "key": str(row).removeprefix("row "),
        "name": profile_of(changes.audits[-1], result, row).name,
        "details": [_row_detail(profile, result.output) for profile in profiles],
        "data": packed([plot.with_values(labelCutOff=False) for plot in plots]),
    }


def _row_detail(profile: Profile | None, output: Output) -> str:
    """What a legend says of one model: its prediction, and the probability if that is another."""
    if profile is None:
        return "its report kept no curves for this row"
    if is_probability(output, output.scale):
        return f"{number_text(100 * profile.prediction)}%"
    text = number_text(profile.prediction, 4)
    if output.is_class and output.scale != "margin" and profile.other_prediction is not None:
        text += f" ({number_text(100 * profile.other_prediction)}%)"
    return text


def _broken_rules(changes: Changes, output: OutputChanges) -> list[CheckResult]:
    label = output.results[-1].output.label
    checks = changes.audits[-1].checks
    return [check for check in checks if check.status != "passed" and check.output == label]


def _check_link(changes: Changes, audit: Audit, check: CheckResult) -> tuple[str, str] | None:
    """The address of a rule's evidence, and the link's text. None if the page has none."""
    by_label = {output.results[-1].output.label: output for output in changes.outputs}
    if check.output not in by_label:
        return None
    output = by_label[check.output]
    of_output = ""
    if len(changes.outputs) > 1:
        of_output = f"&output={quote(str(check.output), safe='')}"

    if check.feature is None:
        if check.rule in _RULES_ON_OUTCOMES:
            return f"#outcomes{of_output}", "See the outcomes"
        return None
    for names in _shown_pairs(changes, output):
        if set(names) == {check.feature, check.partner}:
            return pair_link(*names) + of_output, "See the pair"
    if check.feature not in _shown_features(output):
        return None
    address = feature_link(check.feature) + of_output
    if check.row is None or check.status == "passed":
        return address, "See the curves"
    return f"{address}&row={check.row}", "See the worst row"
