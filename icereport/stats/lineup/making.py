"""Makes a model's lineups: plans each one, runs all their refits, and hides each real panel."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.catalogue import Catalogue
from icereport.curves.features import Feature
from icereport.curves.progress import stage_part
from icereport.curves.sweeper import Sweeper
from icereport.data.names import resolve_name
from icereport.errors import ModelError, SettingsError
from icereport.maths import moments
from icereport.maths.spread import cice_spread
from icereport.models.response_types import ResponseType, response_type_of
from icereport.models.scales import Scale
from icereport.results.lineup import Lineup
from icereport.results.output import Output
from icereport.settings import Settings
from icereport.stats.lineup.null import null_responses
from icereport.stats.lineup.plan import (
    ANSWER_STREAM,
    FOLDS,
    Plan,
    lineup_learner,
    plan_for,
    sharing_groups,
)
from icereport.stats.refitting import CannotRefit, RefitRunner
from icereport.stats.refitting.running import Task

DEFAULT_LINEUPS = 3

Reasons = dict[str, str]  # why a feature has no lineup, as a sentence, by the feature's name


def check_lineup_settings(bound: BoundModel) -> None:
    """Raise for settings that no amount of work could satisfy."""
    if bound.settings.lineups and bound.table.target is None:
        raise SettingsError(
            "A lineup refits the model, so it needs the target; "
            "give `y` (--target), or set `lineups` to 0."
        )
    _named_features(bound.settings, bound.catalogue)
    _colour_feature(bound.settings, bound.catalogue)


def wanted_features(bound: BoundModel, ranked: list[str]) -> list[str]:
    """The features that are to have a lineup: those named, or else the first few of `ranked`."""
    wanted = bound.settings.lineups
    if bound.table.target is None:
        return []
    if isinstance(wanted, tuple):
        return _named_features(bound.settings, bound.catalogue)
    if wanted is None:
        wanted = DEFAULT_LINEUPS
    return ranked[:wanted]


def _named_features(settings: Settings, catalogue: Catalogue) -> list[str]:
    """The features that the `lineups` setting names, without repeats."""
    if not isinstance(settings.lineups, tuple):
        return []
    names = [resolve_name(name, catalogue.names, "feature") for name in settings.lineups]
    for name in names:
        if name not in catalogue.chosen and name not in catalogue.skipped:
            raise SettingsError(
                f"`lineups` names {name!r}, which `features` leaves out; add it to `features`."
            )
    return list(dict.fromkeys(names))


def _colour_feature(settings: Settings, catalogue: Catalogue) -> Feature | None:
    """The feature that the `lineup_colour` setting names, if it is set."""
    if settings.lineup_colour is None:
        return None
    name = resolve_name(settings.lineup_colour, catalogue.names, "feature")
    if name not in catalogue.features:
        raise SettingsError(
            f"{name!r} has no range of values to colour by; give `lineup_colour` another feature."
        )
    return catalogue.features[name]


@dataclass(frozen=True, eq=False)
class RefitCurves:
    """One refit's ICE curves, before they are put on a scale."""

    raw: np.ndarray  # (n, G, raw columns)
    response_type: ResponseType
    epsilon: float
    learner: str  # the refit's name


def refit_panel(plan: Plan, y: np.ndarray) -> RefitCurves:
    """
    Fit the learner to the (m, columns) response `y`, and sweep the rows that are shown.

    The real panel is a refit too. The audited model saw other rows, and would stand out for that.
    """
    predictor = plan.learner.fit(plan.rows, y, plan.weights)
    (raw,) = Sweeper(predictor, plan.settings).sweep(plan.rows[plan.shown], [plan.grid_values])
    if isinstance(raw, ModelError):
        raise raw
    model = predictor.model
    classes = plan.learner.classes
    if raw.shape[-1] > 1 and classes and set(model.labels) == set(classes):
        # A refit may list the classes in another order than the audited model.
        raw = raw[..., [model.labels.index(label) for label in classes]]
    return RefitCurves(raw, response_type_of(model), model.epsilon, model.name)


def on_report_scale(panels: Sequence[RefitCurves], bound: BoundModel) -> tuple[np.ndarray, Scale]:
    """(K, n, G, outputs) curves, in the columns that `bound.outputs` counts, and their scale."""
    scales = [_scale_of(panel, bound.scale) for panel in panels]
    # All share one floor, because a panel that was clipped differently would look different.
    floor = min(scale.floor for scale in scales)
    scaled = np.stack(
        [
            replace(scale, floor=floor).apply(panel.raw)
            for scale, panel in zip(scales, panels, strict=True)
        ]
    )
    outputs = bound.scale.apply(bound.raw_predictions[:1]).shape[1]
    if outputs == 1 and scaled.shape[-1] == 2 and scales[0].kind.is_class:
        scaled = scaled[..., 1:]  # the audited function gives only the second class's probability
    if scaled.shape[-1] != outputs:
        raise CannotRefit(
            f"The refitted model has {scaled.shape[-1]} output(s), and the audited one {outputs}."
        )
    if not np.isfinite(scaled).all():
        raise CannotRefit(
            f"A refit gave predictions that are not finite on the {bound.scale.name} scale."
        )
    epsilon = max(panel.epsilon for panel in panels)
    return scaled, replace(scales[0], floor=floor, epsilon=epsilon)


def p_value(panels: np.ndarray, answer: int, shares: np.ndarray, noise: float) -> float:
    """The share of (K, n, G) panels that spread as much as the real one or more, up to `noise`."""
    equal_weights = moments.normalised(None, panels.shape[1])
    spreads = np.array([cice_spread(panel, shares, equal_weights) for panel in panels])
    return float(np.mean(spreads >= spreads[answer] - noise))


def _scale_of(panel: RefitCurves, audited: Scale) -> Scale:
    try:
        response_type, name = audited.kind.scale_for_refit(
            audited.name, panel.response_type, panel.raw.shape[-1]
        )
    except ModelError as error:
        raise CannotRefit(str(error)) from None
    return Scale(name, response_type, panel.epsilon).fitted_to([panel.raw])


def make_lineups(
    bound: BoundModel, ranked: list[str], skipped: dict[str, str], refusal: str | None = None
) -> tuple[dict[Output, dict[str, Lineup]], Reasons]:
    """
    The lineups by output and feature, and why any feature that was to have one does not.

    `ranked` lists the features, best first. `skipped` says why some features have no curves.
    A `refusal` is a reason to make none at all.
    """
    names = wanted_features(bound, ranked)
    if refusal is not None:
        return {output: {} for output in bound.outputs}, dict.fromkeys(names, refusal)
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
) -> tuple[dict[str, list[RefitCurves]], Reasons]:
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
    bound: BoundModel, name: str, plan: Plan, panels: list[RefitCurves], answer: int
) -> dict[Output, Lineup]:
    """One feature's lineup for each output, with the real panel moved from first to `answer`."""
    real, *nulls = panels
    scaled, scale = on_report_scale([*nulls[:answer], real, *nulls[answer:]], bound)
    axis = bound.catalogue.features[name].axis
    plot = bound.settings.lineup_plot
    if axis.nominal and plot == "dice":
        plot = "cice"  # levels have no derivative
    colour = None
    colouring = _colour_feature(bound.settings, bound.catalogue)
    if colouring is not None:
        colour = colouring.column(plan.shown_in_table)
    groups = None
    if sharing_groups(bound.table):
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
            named_in_advance=name in _named_features(bound.settings, bound.catalogue),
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
