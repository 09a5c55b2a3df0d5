"""From a study to its lineups."""

import numpy as np

from icereport.analysis.lineup.learners import learner_and_target
from icereport.analysis.lineup.panels import Panel, on_study_scale, p_value
from icereport.analysis.lineup.plan import ANSWER_STREAM, Plan, plan_for
from icereport.analysis.lineup.quiet import quietly
from icereport.analysis.lineup.refits import refit_panels
from icereport.analysis.lineup.request import NoLineup, colour_feature, named_features, wanted_features
from icereport.engine.study import Study
from icereport.results.lineup import Lineup
from icereport.results.output import Output


def make_lineups(study: Study, ranked: list[str]) -> tuple[dict[Output, dict[str, Lineup]], dict[str, str]]:
    """Lineups by output and feature, and why any feature that was to have one does not. `ranked` is best first."""
    names = wanted_features(study, ranked)
    plans, reasons = _plans(study, names)
    panels, failures = refit_panels(plans, study.settings)
    reasons |= failures
    lineups: dict[Output, dict[str, Lineup]] = {output: {} for output in study.outputs}
    answers: list[int] = []
    for name in filter(panels.__contains__, plans):
        answers.append(_hiding_place(plans[name], study.settings.lineup_panels, answers))
        try:
            for output, lineup in _assembled(study, name, plans[name], panels[name], answers[-1]).items():
                lineups[output][name] = lineup
        except NoLineup as reason:
            reasons[name] = str(reason)
    return lineups, {name: reasons[name] for name in names if name in reasons}


def _plans(study: Study, names: list[str]) -> tuple[dict[str, Plan], dict[str, str]]:
    if not names:
        return {}, {}
    try:
        with quietly():
            learner, target = learner_and_target(study)
    except NoLineup as reason:
        return {}, dict.fromkeys(names, str(reason))
    plans, reasons = {}, {}
    for name in names:
        try:
            plans[name] = plan_for(study, name, learner, target)
        except NoLineup as reason:
            reasons[name] = str(reason)
    return plans, reasons


def _hiding_place(plan: Plan, count: int, earlier: list[int]) -> int:
    """A place that the last few lineups did not use; ruling out more would help a reader to guess."""
    recent = earlier[max(0, len(earlier) - count // 10) :]
    return next(int(place) for place in plan.rng(ANSWER_STREAM).permutation(count) if place not in recent)


def _assembled(study: Study, name: str, plan: Plan, panels: list[Panel], answer: int) -> dict[Output, Lineup]:
    real, *nulls = panels
    scaled, scale = on_study_scale([*nulls[:answer], real, *nulls[answer:]], study)
    axis, colour = study.catalogue.features[name].axis, colour_feature(study)
    lineups = {}
    for output, column in study.outputs.items():
        curves = np.ascontiguousarray(scaled[..., column])
        noise = scale.noise(curves)
        lineups[output] = Lineup(
            axis=axis,
            panels=curves,
            answer=answer,
            p_value=p_value(curves, answer, axis.shares, noise),
            plot="cice" if axis.nominal and study.settings.lineup_plot == "dice" else study.settings.lineup_plot,
            named_in_advance=name in named_features(study),
            learner=real.learner,
            stand_in_reason=plan.learner.stand_in_reason,
            fitted_rows=len(plan.y),
            null_draws=plan.family.draws,
            null_scale=plan.family.scale,
            colour=colour.column(plan.shown_in_pool) if colour and study.settings.row_values else None,
            noise=noise,
        )
    return lineups
