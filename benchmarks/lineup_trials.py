"""One simulated lineup, with the widest panel standing for the viewer."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from lineup_cases import NAMES, Case

from icereport.curves.bound import BoundModel, bind_model
from icereport.models.refits import refit_context
from icereport.models.response_types.families import FittedValues
from icereport.settings import Settings
from icereport.stats.dependence import with_found_groups
from icereport.stats.lineup.making import on_report_scale, p_value, refit_panel
from icereport.stats.lineup.null import null_responses, rest_to_learn, smooth_start
from icereport.stats.lineup.plan import Plan, lineup_learner, plan_for

GRID_POINTS = 15
Recipe = Callable[[Plan], FittedValues]


def bound_model_of(case: Case, seed: int) -> BoundModel:
    """The case's model, bound to freshly simulated rows."""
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
        return with_found_groups(bind_model(_audited_model(case), X, y, Settings.of(settings)))


def is_discovery(bound: BoundModel, recipe: Recipe) -> bool:
    """
    Whether the real panel is the widest for the first output, which is a p-value of 1/K.

    It stops at the first null panel that is as wide, which spares most refits in additive data.
    """
    column = next(iter(bound.outputs.values()))
    shares = bound.catalogue.features["a"].axis.shares
    with refit_context():
        plan = plan_for(bound, "a", *lineup_learner(bound))
        panels = [refit_panel(plan, plan.y)]
        for y in null_responses(plan, bound.settings.lineup_panels - 1, recipe):
            panels.append(refit_panel(plan, y))
            scaled, scale = on_report_scale(panels, bound)
            curves = scaled[..., column]
            as_wide = round(p_value(curves, 0, shares, scale.noise(curves)) * len(panels))
            if as_wide > 1:  # the real panel counts itself
                return False
    return True


def in_sample_null(plan: Plan) -> FittedValues:
    """The same starting g, plus an h that is judged on the rows that it was fitted to."""
    _, start = smooth_start(plan)
    effect = start.effect
    rows = plan.rows.with_columns(a=0.0)
    predictor = plan.learner.fit(rows, *rest_to_learn(plan, effect))
    eta = effect + plan.learner.eta(predictor, predictor.raw(rows), plan.y)
    return FittedValues(eta, held_out=eta)


@cache
def _audited_model(case: Case) -> Any:
    """A lineup takes only the recipe from the audited model, so one serves every run."""
    return case.model().fit(*replace(case, rows=min(case.rows, 1000)).simulate(0))
