"""One panel: a refit and its curves. And the real panel's rank among them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from icereport.analysis.lineup.plan import Plan
from icereport.analysis.lineup.request import NoLineup
from icereport.engine.bound import BoundModel
from icereport.engine.sweeper import Sweeper
from icereport.errors import ModelError
from icereport.inputs.models.base import Link
from icereport.inputs.scales import Scale
from icereport.maths import moments
from icereport.maths.spread import cice_spread


@dataclass(frozen=True, eq=False)
class Panel:
    raw: np.ndarray  # (n, G, raw columns)
    link: Link
    epsilon: float
    learner: str


def refit_panel(plan: Plan, y: np.ndarray) -> Panel:
    """The real panel is a refit too: the audited model saw other rows, and would stand out for that alone."""
    predictor = plan.learner.fit(plan.rows, y, plan.weights)
    (raw,) = Sweeper(predictor, plan.settings).sweep(plan.rows[plan.shown], [plan.grid_values])
    if isinstance(raw, ModelError):
        raise raw
    model, classes = predictor.model, plan.learner.classes
    if raw.shape[-1] > 1 and classes and set(model.labels) == set(classes):
        raw = raw[..., [model.labels.index(label) for label in classes]]
    return Panel(raw, model.link, model.epsilon, model.name)


def on_report_scale(panels: Sequence[Panel], bound: BoundModel) -> tuple[np.ndarray, Scale]:
    """(K, n, G, outputs), with the columns that `bound.outputs` counts, and the scale that made them."""
    scales = [_scale_of(panel, bound.scale) for panel in panels]
    # One floor for all: a panel that was clipped differently would look different.
    floor = min(
        scale.fitted_to([panel.raw]).floor for scale, panel in zip(scales, panels, strict=True)
    )
    scaled = np.stack(
        [
            replace(one, floor=floor).apply(panel.raw)
            for one, panel in zip(scales, panels, strict=True)
        ]
    )
    outputs = bound.scale.apply(bound.raw_predictions[:1]).shape[1]
    if (outputs, scaled.shape[-1]) == (1, 2) and scales[0].link not in ("value", "log"):
        scaled = scaled[..., 1:]  # the audited function gives the second class's probability alone
    if scaled.shape[-1] != outputs:
        raise NoLineup(
            f"The refitted model has {scaled.shape[-1]} output(s), and the audited one {outputs}."
        )
    if not np.isfinite(scaled).all():
        raise NoLineup(
            f"A refit gave predictions that are not finite on the {bound.scale.name} scale."
        )
    return scaled, replace(scales[0], floor=floor, epsilon=max(panel.epsilon for panel in panels))


def p_value(panels: np.ndarray, answer: int, shares: np.ndarray, noise: float) -> float:
    """The share of the (K, n, G) panels that spread at least as much as the real one, rounding aside."""
    even = moments.normalised(None, panels.shape[1])
    spreads = np.array([cice_spread(panel, shares, even) for panel in panels])
    return float(np.mean(spreads >= spreads[answer] - noise))


def _scale_of(panel: Panel, audited: Scale) -> Scale:
    """The report's scale, for a refit whose raw predictions may be of another sort than the audited model's."""
    link = (
        "probability"
        if panel.link == "value" and audited.link not in ("value", "log")
        else panel.link
    )
    name = audited.name
    if name == "margin" and link != "score":
        name = "logodds" if panel.raw.shape[-1] <= 2 else "centered_logodds"
    elif link in ("score", "label") and link != audited.link:
        raise NoLineup("The refitted model gives no probabilities, and the audited one does.")
    return Scale(name, link, panel.epsilon, multi_label=audited.multi_label, shift=audited.shift)
