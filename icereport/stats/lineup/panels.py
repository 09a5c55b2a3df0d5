"""Makes a lineup's panels, puts them all on the report's scale, and ranks the real one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.sweeper import Sweeper
from icereport.errors import ModelError
from icereport.maths import moments
from icereport.maths.spread import cice_spread
from icereport.models.response_types import ResponseType, response_type_of
from icereport.models.scales import Scale
from icereport.stats.lineup.plan import Plan
from icereport.stats.refitting import CannotRefit


@dataclass(frozen=True, eq=False)
class Panel:
    """One refit's ICE curves, before they are put on a scale."""

    raw: np.ndarray  # (n, G, raw columns)
    kind: ResponseType
    epsilon: float
    learner: str  # the refit's name


def refit_panel(plan: Plan, y: np.ndarray) -> Panel:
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
    return Panel(raw, response_type_of(model), model.epsilon, model.name)


def on_report_scale(panels: Sequence[Panel], bound: BoundModel) -> tuple[np.ndarray, Scale]:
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


def _scale_of(panel: Panel, audited: Scale) -> Scale:
    try:
        kind, name = audited.kind.scale_for_refit(audited.name, panel.kind, panel.raw.shape[-1])
    except ModelError as error:
        raise CannotRefit(str(error)) from None
    return Scale(name, kind, panel.epsilon).fitted_to([panel.raw])
