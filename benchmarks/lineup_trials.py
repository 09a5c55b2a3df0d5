"""One simulated lineup, with the widest panel standing for the viewer."""

from collections.abc import Callable
from functools import cache
from typing import Any

from lineup_cases import NAMES, Case

from icereport.analysis.lineup.families import Null
from icereport.analysis.lineup.learners import learner_and_target
from icereport.analysis.lineup.null import (
    null_responses,
    on_null_scale,
    rest_to_learn,
    smooth_start,
)
from icereport.analysis.lineup.panels import on_report_scale, p_value, refit_panel
from icereport.analysis.lineup.plan import Plan, plan_for
from icereport.engine.bound import BoundModel, bind_model
from icereport.engine.refit_context import refit_context
from icereport.settings import Settings

GRID_POINTS = 15
Recipe = Callable[[Plan], Null]


def bound_model_of(case: Case, seed: int) -> BoundModel:
    X, y = case.simulate(seed)
    settings = {
        "grid": GRID_POINTS,
        "rows": 30,
        "seed": seed,
        "jobs": 1,
        "lineup_residuals": case.residuals,
    }
    # On panels this small, reading the trees takes longer than predicting. The curves are the same.
    settings |= {"tree_sweep": False, "feature_names": NAMES[: X.shape[1]]}
    with refit_context():
        return bind_model(_audited_model(case), X, y, Settings.of(settings))


def is_discovery(bound: BoundModel, recipe: Recipe) -> bool:
    """
    Whether the real panel is the widest of all, for the first output: `make_lineups` would give a p-value of 1/K.
    It stops at the first null panel that is as wide, which spares most refits when there is nothing to find.
    """
    column, shares = next(iter(bound.outputs.values())), bound.catalogue.features["a"].axis.shares
    with refit_context():
        plan = plan_for(bound, "a", *learner_and_target(bound))
        panels = [refit_panel(plan, plan.y)]
        for y in null_responses(plan, bound.settings.lineup_panels - 1, recipe):
            panels.append(refit_panel(plan, y))
            scaled, scale = on_report_scale(panels, bound)
            if p_value(
                scaled[..., column], 0, shares, scale.noise(scaled[..., column])
            ) > 1.5 / len(panels):
                return False
    return True


def in_sample_null(plan: Plan) -> Null:
    """The same starting g, plus an h that is judged on the rows that it was fitted to."""
    effect, rows = smooth_start(plan)[1].effect, plan.rows.with_columns(a=0.0)
    predictor = plan.learner.fit(rows, *rest_to_learn(plan, effect))
    eta = effect + on_null_scale(plan, predictor, predictor.raw(rows))
    return Null(eta, held_out=eta)


@cache
def _audited_model(case: Case) -> Any:
    """A lineup takes only the recipe from the audited model, so one serves every run."""
    return case.model().fit(*case.simulate(0))
