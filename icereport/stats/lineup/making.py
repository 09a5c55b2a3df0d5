"""Makes a model's lineups: plans each one, runs all their refits, and hides each real panel."""

import time
from functools import partial

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.progress import stage_part
from icereport.results.lineup import Lineup
from icereport.results.output import Output
from icereport.stats.lineup.null import null_responses
from icereport.stats.lineup.panels import Panel, on_report_scale, p_value, refit_panel
from icereport.stats.lineup.plan import ANSWER_STREAM, FOLDS, Plan, lineup_learner, plan_for
from icereport.stats.lineup.request import colour_feature, named_features, wanted_features
from icereport.stats.refitting import CannotRefit, RefitRunner
from icereport.stats.refitting.running import Task

Reasons = dict[str, str]  # why a feature has no lineup, as a sentence, by the feature's name


def make_lineups(
    bound: BoundModel, ranked: list[str], skipped: dict[str, str]
) -> tuple[dict[Output, dict[str, Lineup]], Reasons]:
    """
    The lineups by output and feature, and why any feature that was to have one does not.

    `ranked` lists the features, best first. `skipped` says why some features have no curves.
    """
    names = wanted_features(bound, ranked)
    plans, reasons = _plans(bound, names, skipped)
    panels, failures = _refit_panels(plans, bound)
    reasons |= failures
    lineups: dict[Output, dict[str, Lineup]] = {output: {} for output in bound.outputs}
    answers: list[int] = []
    for name, its_panels in panels.items():
        answer = _place_of_real_panel(plans[name], len(its_panels), answers)
        answers.append(answer)
        try:
            by_output = _lineups_of(bound, name, plans[name], its_panels, answer)
        except CannotRefit as reason:
            reasons[name] = str(reason)
            continue
        for output, lineup in by_output.items():
            lineups[output][name] = lineup
    return lineups, {name: reasons[name] for name in names if name in reasons}


def _plans(
    bound: BoundModel, names: list[str], skipped: dict[str, str]
) -> tuple[dict[str, Plan], Reasons]:
    if not names:
        return {}, {}
    try:
        learner, candidates = lineup_learner(bound)
    except CannotRefit as reason:
        return {}, dict.fromkeys(names, str(reason))
    plans = {}
    reasons = {}
    for name in names:
        if name in skipped:
            reasons[name] = f"It has no curves: {skipped[name].rstrip('.')}."
            continue
        try:
            plans[name] = plan_for(bound, name, learner, candidates)
        except CannotRefit as reason:
            reasons[name] = str(reason)
    return plans, reasons


def _refit_panels(
    plans: dict[str, Plan], bound: BoundModel
) -> tuple[dict[str, list[Panel]], Reasons]:
    """Each feature's panels, with the real one first."""
    runner = RefitRunner.of(bound, rows_setting="lineup_rows")
    draws = bound.settings.lineup_panels - 1
    real: dict[str, Task] = {
        name: (name, partial(refit_panel, plan, plan.y)) for name, plan in plans.items()
    }

    # One refit is timed first, to see whether the rest are worth starting workers for.
    started = time.perf_counter()
    with stage_part(0, 0):
        first = runner.run(list(real.values())[:1])
    runner.expect((time.perf_counter() - started) * len(plans) * (draws + FOLDS))

    null_tasks = [(name, partial(null_responses, plan, draws)) for name, plan in plans.items()]
    null_share = FOLDS / (FOLDS + draws)
    with stage_part(0, null_share):
        simulated = runner.run(null_tasks)
    tasks = []
    for name, (responses,) in simulated.items():
        if name not in first:
            tasks.append(real[name])
        for y in responses:
            tasks.append((name, partial(refit_panel, plans[name], y)))
    with stage_part(null_share, 1):
        rest = runner.run(tasks)
    return {name: first.get(name, []) + panels for name, panels in rest.items()}, runner.failures


def _place_of_real_panel(plan: Plan, count: int, earlier: list[int]) -> int:
    """A place that the last few lineups did not use. Ruling out more would help a reader guess."""
    recent = earlier[max(0, len(earlier) - count // 10) :]
    places = plan.rng(ANSWER_STREAM).permutation(count).tolist()
    return next(place for place in places if place not in recent)


def _lineups_of(
    bound: BoundModel, name: str, plan: Plan, panels: list[Panel], answer: int
) -> dict[Output, Lineup]:
    """One feature's lineup for each output, with the real panel moved from first to `answer`."""
    real, *nulls = panels
    scaled, scale = on_report_scale([*nulls[:answer], real, *nulls[answer:]], bound)
    axis = bound.catalogue.features[name].axis
    plot = bound.settings.lineup_plot
    if axis.nominal and plot == "dice":
        plot = "cice"  # levels have no derivative
    colour = None
    colouring = colour_feature(bound)
    if colouring is not None:
        colour = colouring.column(plan.shown_in_table)
    groups = None
    if bound.table.groups is not None:
        groups = len(plan.y)
    lineups = {}
    for output, column in bound.outputs.items():
        curves = np.ascontiguousarray(scaled[..., column])
        noise = scale.noise(curves)
        lineups[output] = Lineup(
            axis=axis,
            panels=curves,
            answer=answer,
            p_value=p_value(curves, answer, axis.shares, noise),
            plot=plot,
            named_in_advance=name in named_features(bound),
            learner=real.learner,
            stand_in_reason=plan.learner.stand_in_reason,
            fitted_rows=len(plan.y),
            null_draws=plan.family.draw_method(plan.residuals),
            null_scale=plan.family.scale,
            colour=colour,
            noise=noise,
            lightened=plan.learner.lightened,
            events=plan.events,
            groups=groups,
        )
    return lineups
