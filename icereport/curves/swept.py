"""Sweeps each chosen feature over its grid, and holds the curves that result."""

from dataclasses import dataclass, field

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.errors import ModelError, listing
from icereport.maths.slopes import SUPER_SMOOTHER
from icereport.models.scales import Scale
from icereport.results.axis import Axis
from icereport.results.curves import Curves
from icereport.results.output import Output

# Every statistic squares the predictions. Outside these sizes, the squares overflow or vanish.
_SMALLEST_SIZE = 1e-100
_LARGEST_SIZE = 1e100


@dataclass(frozen=True, eq=False)
class SweptCurves:
    """The model's raw predictions along every feature that could be swept."""

    bound: BoundModel
    scale: Scale  # the bound model's scale, with its probability floor fitted to these curves
    raw: dict[str, np.ndarray]  # (n, grid values, raw columns) for each feature
    skipped: dict[str, str]  # features without curves, each with the reason
    # Like `raw`, for the features along which only some of the predictions are finite.
    raw_with_gaps: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The features that have curves, with gaps or without."""
        return [name for name in self.bound.catalogue.chosen if name not in self.skipped]

    @property
    def gaps(self) -> dict[str, str]:
        """For each feature with gaps, words that say where its predictions are not finite."""
        features = self.bound.catalogue.features
        return {
            name: _where_not_finite(features[name].axis, self.scale, raw)
            for name, raw in self.raw_with_gaps.items()
        }

    def curves(self, name: str, scale: Scale | None = None) -> dict[Output, Curves]:
        """One feature's curves for each output, on the report's scale unless another is given."""
        bound = self.bound
        scale = scale or self.scale
        axis = bound.catalogue.features[name].axis
        if name in self.raw_with_gaps:
            scaled = _with_nan_in_gaps(scale, self.raw_with_gaps[name])
        else:
            scaled = scale.apply(self.raw[name])
        # A row of zero weight may be huge, and must not raise what counts as rounding in the rest.
        has_weight = bound.shares_of(bound.sample) > 0
        counted = scaled if has_weight.all() else scaled[has_weight]
        if name in self.raw_with_gaps:
            counted = np.nan_to_num(counted)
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
                noise=scale.noise(counted[:, :, column]),
                missing=missing,
                weights=bound.weights,
                smooth=bool(bound.settings.smooth),
                chosen_smoothing=smoothing,
            )
        return found


def sweep_features(bound: BoundModel) -> SweptCurves:
    """Sweep the chosen features. One that the model cannot predict along is skipped."""
    _require_usable_size(bound)
    names = bound.catalogue.chosen
    grids = [bound.catalogue.features[name].grid_values for name in names]
    answers = bound.sweeper.sweep(bound.rows, grids)
    errors = [answer for answer in answers if isinstance(answer, ModelError)]
    if errors and len(errors) == len(answers):
        raise errors[0]

    raw = {}
    raw_with_gaps = {}
    skipped = dict(bound.catalogue.skipped)
    for name, answer in zip(names, answers, strict=True):
        if isinstance(answer, ModelError):
            skipped[name] = f"changing it broke the model: {answer}"
        elif _is_finite_on(bound.scale, answer):
            raw[name] = answer
        elif np.isnan(_with_nan_in_gaps(bound.scale, answer)).all():
            skipped[name] = f"its predictions are not finite on the {bound.scale.name} scale"
        else:
            raw_with_gaps[name] = answer
    scale = bound.scale.fitted_to([bound.raw_predictions, *raw.values(), *raw_with_gaps.values()])
    return SweptCurves(bound, scale, raw, skipped, raw_with_gaps)


def _require_usable_size(bound: BoundModel) -> None:
    size = float(np.abs(bound.scale.apply(bound.raw_predictions)).max())
    if size > _LARGEST_SIZE or 0 < size < _SMALLEST_SIZE:
        raise ModelError(
            f"The model's predictions reach a size of {size:.0e}, but can be scored only from "
            f"{_SMALLEST_SIZE:.0e} to {_LARGEST_SIZE:.0e}; rescale them, or use scale 'log'."
        )


def _is_finite_on(scale: Scale, raw: np.ndarray) -> bool:
    """Every scale is monotone, so the extremes decide."""
    extremes = np.repeat([[raw.min()], [raw.max()]], raw.shape[-1], axis=1)
    return not np.isnan(_with_nan_in_gaps(scale, extremes)).any()


def _with_nan_in_gaps(scale: Scale, raw: np.ndarray) -> np.ndarray:
    """Predictions on the scale, with NaN for each that is not finite or is too large to square."""
    with np.errstate(all="ignore"):
        scaled = scale.apply(raw)
    is_usable = np.isfinite(raw).all(axis=-1, keepdims=True) & (np.abs(scaled) <= _LARGEST_SIZE)
    return np.where(is_usable, scaled, np.nan)


def _where_not_finite(axis: Axis, scale: Scale, raw: np.ndarray) -> str:
    is_gap = np.isnan(_with_nan_in_gaps(scale, raw)).any(axis=2)
    points = np.flatnonzero(is_gap[:, : len(axis.grid)].any(axis=0))
    labels = [axis.labels[point] for point in points]
    places = []
    if axis.nominal and labels:
        places.append(listing(labels, 5))
    elif len(labels) == 1:
        places.append(labels[0])
    elif labels:
        places.append(f"values from {labels[0]} to {labels[-1]}")
    if is_gap[:, len(axis.grid) :].any():
        places.append("a missing value")
    return (
        f"the predictions are not finite on the {scale.name} scale for "
        f"{is_gap.any(axis=1).sum():,} of {len(is_gap):,} rows at {' and at '.join(places)}"
    )
