"""Gathers the data of a comparison's page: the features, pairs and rows that it draws."""

from typing import Any

from icereport.report.charts.comparison import (
    Names,
    difference_plot,
    gap_plots,
    model_legend,
    overlaid_plots,
    row_plots,
    split_plots,
    worst_row_plot,
)
from icereport.report.charts.series import is_probability
from icereport.report.page.packing import packed
from icereport.results.axis import number_text
from icereport.results.checks import CheckResult
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.output import Output
from icereport.results.profiles import Profile
from icereport.review.profiles import find_profile, profile_of, profiles_by_model


def comparison_data(changes: Changes) -> dict[str, Any]:
    """All that js/comparison.js reads."""
    outputs = [_output(changes, output) for output in changes.outputs]
    return {"legend": model_legend(changes), "outputs": outputs}


def _output(changes: Changes, output: OutputChanges) -> dict[str, Any]:
    """What the page's script draws of one output."""
    predicted = output.results[-1].output
    return {
        "label": str(predicted.label),
        "quantity": predicted.quantity(),
        "features": [_feature(changes, output, name) for name in shown_features(output)],
        "pairs": [_pair(changes, output, names) for names in shown_pairs(changes, output)],
        "rows": [_row(changes, output, row) for row in shown_rows(changes, output)],
    }


def shown_features(output: OutputChanges) -> list[str]:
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
        str(check.row): worst_row_plot(changes, output, name, profile)
        for check in broken_rules(changes, output)
        if check.feature == name and (profile := _curves_of(changes, output, check.row))
    }
    content = {"overlaid": plots, "gaps": gap_plots(changes, output, name), "worst": worst_rows}
    return {"name": name, "data": packed(content)}


def _curves_of(changes: Changes, output: OutputChanges, row: int | None) -> Profile | None:
    """A rule looks at every row, and shows one that has no curves as its witness."""
    return None if row is None else find_profile(changes.audits[-1], output.results[-1], row)


def shown_pairs(changes: Changes, output: OutputChanges) -> list[Names]:
    """The pairs that changed, and then those that broke a rule."""
    pairs = [(change.feature, change.partner or "") for change in output.changed_pairs]
    for check in broken_rules(changes, output):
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


def shown_rows(changes: Changes, output: OutputChanges) -> list[int | str]:
    """The rows most affected, the worst under each broken rule, and the rows of interest."""
    rows: list[int | str] = [change.row for change in output.rows]
    worst = [check.row for check in broken_rules(changes, output) if check.row is not None]
    rows += [row for row in worst if _curves_of(changes, output, row)]
    for profile in output.results[-1].profiles:
        rows.append(profile.name if profile.row is None else profile.row)
    return list(dict.fromkeys(rows))


def _row(changes: Changes, output: OutputChanges, row: int | str) -> dict[str, Any]:
    result = output.results[-1]
    profiles = profiles_by_model(changes, output, row)
    plots = row_plots(changes, output, row)
    return {
        "position": str(row).removeprefix("row "),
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


def broken_rules(changes: Changes, output: OutputChanges) -> list[CheckResult]:
    """The newest model's results for this output that did not pass."""
    label = output.results[-1].output.label
    checks = changes.audits[-1].checks
    return [check for check in checks if check.status != "passed" and check.output == label]
