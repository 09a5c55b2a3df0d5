"""Lays out the changes in one output as polars frames."""

from typing import Any

import polars as pl

from icereport.report.words.changes import change_label
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.differences import OutcomeChange
from icereport.review.affected import level_changes


def outcomes_frame(outcomes: OutcomeChange | None) -> pl.DataFrame:
    """A row for each measure. Only the loss has an interval for its change."""
    schema = {
        "measure": pl.String,
        "old": pl.Float64,
        "new": pl.Float64,
        "change": pl.Float64,
        "change_low": pl.Float64,
        "change_high": pl.Float64,
    }
    if outcomes is None:
        return pl.DataFrame([{"measure": "mean_prediction"}], schema)

    rows = [_outcome("mean_prediction", outcomes.means), _outcome("prediction_sd", outcomes.sds)]
    if outcomes.loss is not None:
        low, high = outcomes.loss.interval or (None, None)
        rows.append(
            _outcome("loss", outcomes.loss.values) | {"change_low": low, "change_high": high}
        )
    decisions = outcomes.decisions
    if decisions is not None:
        rows.append(_outcome("share_above_threshold", decisions.shares_above))
        if decisions.flipped_up is not None and decisions.flipped_down is not None:
            rows.append(_outcome("flipped_up", (0.0, decisions.flipped_up)))
            rows.append(_outcome("flipped_down", (0.0, decisions.flipped_down)))
    if outcomes.aucs:
        rows.append(_outcome("auc", outcomes.aucs))
    if outcomes.rank_correlation is not None:  # with the old model, so the old one's own is 1
        rows.append(_outcome("rank_correlation", (1.0, outcomes.rank_correlation)))
    return pl.DataFrame(rows, schema)


def affected_frame(output: OutputChanges) -> pl.DataFrame:
    """A row for each group that moved most, with its mean responses."""
    rows = [(one.where, one.row_count, one.change, *one.means) for one in output.measured.groups]
    schema: dict[str, Any] = {"where": pl.String, "rows": pl.Int64}
    schema |= dict.fromkeys(["change", "old", "new"], pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def segments_frame(changes: Changes, output: OutputChanges) -> pl.DataFrame:
    """A row for each level of each segment that the first report and the last both have."""
    rows = [
        (
            one.segment,
            one.level,
            one.row_count,
            *one.means,
            one.change,
            *one.shares_above,
            *one.losses,
        )
        for one in level_changes(changes, output)
    ]
    schema: dict[str, Any] = {"segment": pl.String, "level": pl.String, "rows": pl.Int64}
    figures = ["old", "new", "change", "old_above_threshold", "new_above_threshold"]
    schema |= dict.fromkeys([*figures, "old_loss", "new_loss"], pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def missed_frame(output: OutputChanges) -> pl.DataFrame:
    """A row for each miss that the last model mended or introduced."""
    rows = [
        (
            one.feature,
            one.partner,
            one.where,
            one.row_count,
            "mended" if one.mended else "introduced",
        )
        for one in output.measured.misses
    ]
    schema: dict[str, Any] = dict.fromkeys(["feature", "partner", "where"], pl.String)
    return pl.DataFrame(rows, schema | {"rows": pl.Int64, "change": pl.String}, orient="row")


def features_frame(output: OutputChanges) -> pl.DataFrame:
    """A row for each feature, the most changed first."""
    rows = [
        (change.name, change.curve_change, change.effect_change, change_label(change, output))
        for change in output.features
    ]
    schema = {
        "feature": pl.String,
        "curve_change": pl.Float64,
        "effect_change": pl.Float64,
        "change": pl.String,
    }
    return pl.DataFrame(rows, schema, orient="row")


def interactions_frame(output: OutputChanges) -> pl.DataFrame:
    """A row for each interaction that changed, with what the data says of it in the last model."""
    rows = []
    for change in output.interactions:
        row = {
            "feature": change.feature,
            "partner": change.partner,
            "old": change.old,
            "new": change.new,
            "change": change.kind,
        }
        if change.evidence is not None:
            row |= {
                "verdict": change.evidence.verdict,
                "p_value": change.evidence.p_value,
                "borne_out": change.evidence.borne_out,
                "gain": change.evidence.gain,
            }
        rows.append(row)
    schema = {
        "feature": pl.String,
        "partner": pl.String,
        "old": pl.Float64,
        "new": pl.Float64,
        "change": pl.String,
        "verdict": pl.String,
        "p_value": pl.Float64,
        "borne_out": pl.Float64,
        "gain": pl.Float64,
    }
    return pl.DataFrame(rows, schema)


def rows_frame(output: OutputChanges) -> pl.DataFrame:
    """A row for each of the rows most affected. `predictions` are on the curves' scale."""
    rows = [
        (change.row, list(change.predictions), change.feature, list(change.responses), change.id)
        for change in output.rows
    ]
    schema: dict[str, Any] = {
        "row": pl.Int64,
        "predictions": pl.List(pl.Float64),
        "feature": pl.String,
        "responses": pl.List(pl.Float64),
        "id": pl.String,
    }
    return pl.DataFrame(rows, schema, orient="row")


def _outcome(measure: str, values: tuple[float, ...]) -> dict[str, Any]:
    old = values[0]
    new = values[-1]
    return {"measure": measure, "old": old, "new": new, "change": new - old}
