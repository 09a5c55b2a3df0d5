"""From a bound to its lineups."""

import numpy as np

from icereport.analysis.lineup.learners import learner_and_target
from icereport.analysis.lineup.panels import Panel, on_report_scale, p_value
from icereport.analysis.lineup.plan import ANSWER_STREAM, Plan, plan_for
from icereport.analysis.lineup.refits import refit_panels
from icereport.analysis.lineup.request import (
    NoLineup,
    colour_feature,
    named_features,
    wanted_features,
)
from icereport.engine.bound import BoundModel
from icereport.engine.refit_context import refit_context
from icereport.results.lineup import Lineup
from icereport.results.output import Output


def make_lineups(
    bound: BoundModel, ranked: list[str], skipped: dict[str, str]
) -> tuple[dict[Output, dict[str, Lineup]], dict[str, str]]:
    """Lineups by output and feature, and why any feature that was to have one does not. `ranked` is best first."""
    names = wanted_features(bound, ranked)
    plans, reasons = _plans(bound, names, skipped)
    panels, failures = refit_panels(plans, bound.settings)
    reasons |= failures
    lineups: dict[Output, dict[str, Lineup]] = {output: {} for output in bound.outputs}
    answers: list[int] = []
    for name in filter(panels.__contains__, plans):
        answers.append(_hiding_place(plans[name], bound.settings.lineup_panels, answers))
        try:
            for output, lineup in _assembled(
                bound, name, plans[name], panels[name], answers[-1]
            ).items():
                lineups[output][name] = lineup
        except NoLineup as reason:
            reasons[name] = str(reason)
    return lineups, {name: reasons[name] for name in names if name in reasons}


def _plans(
    bound: BoundModel, names: list[str], skipped: dict[str, str]
) -> tuple[dict[str, Plan], dict[str, str]]:
    if not names:
        return {}, {}
    try:
        with refit_context():
            learner, target = learner_and_target(bound)
    except NoLineup as reason:
        return {}, dict.fromkeys(names, str(reason))
    plans, reasons = {}, {}
    for name in names:
        if name in skipped:
            reasons[name] = f"It has no curves: {skipped[name].rstrip('.')}."
            continue
        try:
            plans[name] = plan_for(bound, name, learner, target)
        except NoLineup as reason:
            reasons[name] = str(reason)
    return plans, reasons


def _hiding_place(plan: Plan, count: int, earlier: list[int]) -> int:
    """A place that the last few lineups did not use; ruling out more would help a reader to guess."""
    recent = earlier[max(0, len(earlier) - count // 10) :]
    return next(
        int(place) for place in plan.rng(ANSWER_STREAM).permutation(count) if place not in recent
    )


def _assembled(
    bound: BoundModel, name: str, plan: Plan, panels: list[Panel], answer: int
) -> dict[Output, Lineup]:
    real, *nulls = panels
    scaled, scale = on_report_scale([*nulls[:answer], real, *nulls[answer:]], bound)
    axis, colour = bound.catalogue.features[name].axis, colour_feature(bound)
    lineups = {}
    for output, column in bound.outputs.items():
        curves = np.ascontiguousarray(scaled[..., column])
        noise = scale.noise(curves)
        lineups[output] = Lineup(
            axis=axis,
            panels=curves,
            answer=answer,
            p_value=p_value(curves, answer, axis.shares, noise),
            plot="cice"
            if axis.nominal and bound.settings.lineup_plot == "dice"
            else bound.settings.lineup_plot,
            named_in_advance=name in named_features(bound),
            learner=real.learner,
            stand_in_reason=plan.learner.stand_in_reason,
            fitted_rows=len(plan.y),
            null_draws=plan.family.draws,
            null_scale=plan.family.scale,
            colour=colour.column(plan.shown_in_pool)
            if colour and bound.settings.row_values
            else None,
            noise=noise,
        )
    return lineups
