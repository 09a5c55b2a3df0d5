"""Sweeps each chosen feature over its grid, and holds the curves that result."""

from dataclasses import dataclass

import numpy as np

from icereport.engine.bound import BoundModel
from icereport.errors import ModelError
from icereport.inputs.scales import Scale
from icereport.maths.slopes import SUPER_SMOOTHER
from icereport.results.curves import Curves
from icereport.results.output import Output


@dataclass(frozen=True, eq=False)
class SweptCurves:
    """The model's raw predictions along every feature that could be swept."""

    bound: BoundModel
    scale: Scale  # the bound model's scale, with its probability floor fitted to these curves
    raw: dict[str, np.ndarray]  # (n, grid values, raw columns) for each feature
    skipped: dict[str, str]  # features without curves, each with the reason

    def curves(self, name: str, scale: Scale | None = None) -> dict[Output, Curves]:
        """One feature's curves for each output, on the report's scale unless another is given."""
        bound = self.bound
        scale = scale or self.scale
        axis = bound.catalogue.features[name].axis
        scaled = scale.apply(self.raw[name])
        points = len(axis.grid)
        smoothing = None
        if bound.settings.smooth == "supersmoother":
            smoothing = SUPER_SMOOTHER
        found = {}
        for output, column in bound.outputs.items():
            missing = None
            if scaled.shape[1] > points:
                missing = scaled[:, points, column].copy()
            found[output] = Curves(
                axis=axis,
                rows=bound.table.positions[bound.sample],
                ice=np.ascontiguousarray(scaled[:, :points, column]),
                scale=scale.name,
                noise=scale.noise(scaled[:, :, column]),
                missing=missing,
                weights=bound.weights,
                smooth=bool(bound.settings.smooth),
                chosen_smoothing=smoothing,
            )
        return found


def sweep_features(bound: BoundModel) -> SweptCurves:
    """Sweep the chosen features. One that the model cannot predict along is skipped."""
    names = bound.catalogue.chosen
    grids = [bound.catalogue.features[name].grid_values for name in names]
    answers = bound.sweeper.sweep(bound.rows, grids, "Curves")
    errors = [answer for answer in answers if isinstance(answer, ModelError)]
    if errors and len(errors) == len(answers):
        raise errors[0]

    raw = {}
    skipped = dict(bound.catalogue.skipped)
    for name, answer in zip(names, answers, strict=True):
        if isinstance(answer, ModelError):
            skipped[name] = f"changing it broke the model: {answer}"
        elif not _is_finite_on(bound.scale, answer):
            skipped[name] = (
                "some of its values give predictions that are not finite "
                f"on the {bound.scale.name} scale"
            )
        else:
            raw[name] = answer
    scale = bound.scale.fitted_to([bound.raw_predictions, *raw.values()])
    return SweptCurves(bound, scale, raw, skipped)


def _is_finite_on(scale: Scale, raw: np.ndarray) -> bool:
    """Every scale is monotone, so the extremes decide."""
    extremes = np.repeat([[raw.min()], [raw.max()]], raw.shape[-1], axis=1)
    return bool(np.isfinite(extremes).all() and np.isfinite(scale.apply(extremes)).all())
