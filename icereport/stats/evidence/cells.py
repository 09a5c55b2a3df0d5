"""
Chooses the values at which each feature is tested, so that every row is tested at its own.

A test needs each row's curve over all the values that it could have had, so the values are put in a
few cells, and one value stands for each. Cells are usually ranges. A trial shows whether the model
treats the values of a range alike. If it does not, as with the hour of a time or the last digit of
a price, the cells are made of whichever values it does treat alike.

Nothing here depends on the rows or the grids that the report draws.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.cluster.vq import kmeans2, vq
from scipy.linalg import qr

from icereport.curves.batched import predict_on_grid
from icereport.curves.bound import BoundModel
from icereport.curves.catalogue import catalogue
from icereport.curves.features import Feature
from icereport.errors import ModelError
from icereport.maths.grids import nearest
from icereport.models.scales import Scale
from icereport.process import silence_warnings
from icereport.settings import Settings
from icereport.stats.bins import cell_of_rows, thinned_feature
from icereport.stats.splines import Covariate

_RANDOM_STREAM = 17
_TRIAL_ROWS = 128
_TRIAL_VALUES = 44  # with the cells' own, they make one pass of the tree sweep
_ROUNDING_MARGIN = 4
_TAIL = 0.002  # of the values at either end, which may be outliers
_MOST_LOST = 1 / 3  # of an interaction's variance, by testing each row at its range's value

_PROFILE_ROWS = 6  # whose predictions show how the model treats a value
_FEW_VALUES = 500
_MOST_LOST_BY_FEW = 0.1  # of the profiles' variance, between neighbours among those values
_CLUSTERS = 16
_AVERAGE_WEIGHT = 0.5  # of the average effect in a profile, beside the interaction's 1


@dataclass(frozen=True, eq=False)
class Cells:
    """One feature's cells."""

    values: pl.DataFrame  # a row for each cell: the value that stands for it
    of_rows: np.ndarray  # (table rows) each row's cell, or -1 if its level is too rare to have one
    ordered: int  # the first so many cells lie along a number line; the rest are levels


@dataclass(frozen=True, eq=False)
class TestedFeatures:
    """The features as the tests see them."""

    cells: dict[str, Cells]  # of those that are tested, in the table's order
    covariates: dict[str, Covariate]  # of all of them, for every row of the table
    scale: Scale  # the report's, with its probability floor fitted to the trial
    interacting: set[tuple[int, str]]  # the outputs' columns and features that do so in the trial


def tested_features(bound: BoundModel, names: Collection[str]) -> TestedFeatures:
    """Find the cells of the named features."""
    features = _with_usual_grids(bound)
    thinned = {name: thinned_feature(one) for name, one in features.items() if name in names}
    cells = {name: _ranges_or_levels(feature) for name, feature in thinned.items()}

    frame = bound.table.frame
    rows = frame[bound.table.sample(_TRIAL_ROWS, bound.settings.seed)]
    tried = {name: _rows_with_other_values(one, bound.settings) for name, one in thinned.items()}
    grids = [
        pl.concat([one.values, frame[tried[name], one.values.columns]])
        if len(tried[name])
        else one.values
        for name, one in cells.items()
    ]
    answers = dict(zip(cells, bound.sweeper.aside().sweep(rows, grids), strict=True))
    raws = {name: raw for name, raw in answers.items() if not isinstance(raw, ModelError)}
    scale = bound.scale.fitted_to(raws.values())

    interacting = set()
    for name, raw in raws.items():
        with np.errstate(all="ignore"):
            curves = scale.apply(raw)
        if not np.isfinite(curves).all():
            continue
        sizes = np.sqrt(np.mean(_interaction(curves) ** 2, axis=(0, 1)))
        for column in bound.outputs.values():
            if sizes[column] > _ROUNDING_MARGIN * scale.noise(curves[..., column]):
                interacting.add((column, name))
        if not len(tried[name]):
            continue
        at_own_values = curves[:, cells[name].values.height :]
        at_cells = curves[:, cells[name].of_rows[tried[name]]]
        lost = np.mean(_interaction(at_own_values - at_cells) ** 2)
        whole = np.mean(_interaction(at_own_values) ** 2)
        if lost > max(_MOST_LOST * whole, scale.noise(curves) ** 2):
            telling_rows = rows[_most_unlike(at_own_values)]
            cells[name] = _alike_values(bound, features[name], telling_rows, scale) or cells[name]
    covariates = {
        name: Covariate(feature.positions, feature.axis.nominal)
        for name, feature in features.items()
    }
    return TestedFeatures(cells, covariates, scale, interacting)


def _with_usual_grids(bound: BoundModel) -> dict[str, Feature]:
    usual = {name: getattr(Settings(), name) for name in ("grid", "grid_spacing", "grid_range")}
    if all(getattr(bound.settings, name) == value for name, value in usual.items()):
        return bound.catalogue.features
    settings = replace(bound.settings, features=None, **usual)
    return catalogue(bound.model, bound.table, settings).features


def _ranges_or_levels(thinned: Feature) -> Cells:
    cells = cell_of_rows(thinned)
    cells[cells >= thinned.grid_values.height] = -1
    return Cells(thinned.grid_values, cells, 0 if thinned.axis.nominal else len(thinned.axis.grid))


def _rows_with_other_values(thinned: Feature, settings: Settings) -> np.ndarray:
    """Rows of the table whose values cover a feature's range. None if every value has a cell."""
    positions = thinned.positions
    present = np.flatnonzero(np.isfinite(positions))
    if thinned.axis.nominal or np.isin(positions[present], thinned.axis.positions).all():
        return present[:0]
    # At random within equal steps, since equal steps alone could keep time with a cycle.
    rng = np.random.default_rng([settings.seed, _RANDOM_STREAM])
    inner = (np.arange(_TRIAL_VALUES - 2) + rng.random(_TRIAL_VALUES - 2)) / (_TRIAL_VALUES - 2)
    shares = np.clip([0, *inner, 1], _TAIL, 1 - _TAIL)
    return present[np.argsort(positions[present])][(shares * len(present)).astype(int)]


def _interaction(curves: np.ndarray) -> np.ndarray:
    """(rows, values, outputs) what is left after each row's height and the average curve."""
    centred = curves - curves.mean(axis=1, keepdims=True)
    return centred - centred.mean(axis=0)


def _most_unlike(curves: np.ndarray) -> np.ndarray:
    """The indices of a few rows whose curves, between them, have all the shapes that there are."""
    shapes = _interaction(curves).reshape(len(curves), -1)
    # A column of ones makes the commonest shape count too, however close to the average it is.
    shapes = np.column_stack([shapes / np.abs(shapes).max(), np.ones(len(shapes))])
    return qr(shapes.T, mode="r", pivoting=True)[1][:_PROFILE_ROWS]


def _alike_values(
    bound: BoundModel, feature: Feature, rows: pl.DataFrame, scale: Scale
) -> Cells | None:
    """Cells of the values that give these rows like predictions. None if some give none."""
    column = bound.table.frame.get_column(feature.name)
    distinct, firsts, of_rows = np.unique(feature.positions, return_index=True, return_inverse=True)
    # A few hundred values serve for the rest if neighbours among them are alike, as with trees.
    rng = np.random.default_rng([bound.settings.seed, _RANDOM_STREAM])
    last_two = np.arange(len(distinct))[-2:]  # the greatest value, and perhaps "missing"
    asked = np.union1d(rng.permutation(len(distinct))[:_FEW_VALUES], last_two)
    profiles = _profiles(bound, rows, column.gather(firsts[asked]).to_frame(), scale)
    if profiles is not None and len(asked) < len(distinct):
        lost = np.sum(np.diff(profiles, axis=0) ** 2) / 2 / len(profiles)
        if lost > _MOST_LOST_BY_FEW * profiles.var(axis=0).sum():
            asked = np.arange(len(distinct))
            profiles = _profiles(bound, rows, column.gather(firsts).to_frame(), scale)
    if profiles is None:
        return None

    centres = np.unique(profiles.round(6), axis=0)
    if len(centres) > _CLUSTERS:
        with silence_warnings:  # of a cluster that ends up empty
            centres, _ = kmeans2(profiles, _CLUSTERS, minit="++", seed=bound.settings.seed)
    standing_for = np.unique(vq(centres, profiles)[0])
    cells = vq(profiles, profiles[standing_for])[0]
    values = column.gather(firsts[asked[standing_for]]).to_frame()
    return Cells(values, cells[nearest(asked, of_rows)], ordered=0)


def _profiles(
    bound: BoundModel, rows: pl.DataFrame, values: pl.DataFrame, scale: Scale
) -> np.ndarray | None:
    """(values, figures) how the model treats each value. None if it cannot predict them all."""
    try:
        with np.errstate(all="ignore"):
            curves = scale.apply(predict_on_grid(bound.sweeper.predictor, rows, values))
    except ModelError:
        return None
    if not np.isfinite(curves).all():
        return None
    curves = np.clip(curves, *np.quantile(curves, [_TAIL, 1 - _TAIL], axis=1, keepdims=True))

    def scaled(part: np.ndarray) -> np.ndarray:
        by_value = part.swapaxes(0, 1).reshape(values.height, -1)
        return by_value / (np.sqrt(by_value.var(axis=0).sum()) or 1.0)

    average = curves.mean(axis=0, keepdims=True)
    return np.hstack([scaled(_interaction(curves)), _AVERAGE_WEIGHT * scaled(average)])
