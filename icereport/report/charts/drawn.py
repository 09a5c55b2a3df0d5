"""Chooses which of the computed rows get a line on a chart."""

import numpy as np

from icereport.results.audit import Audit
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult

MOST_DRAWN = 200
_FEWEST_DRAWN = 20
# How many curve points a page may hold. Each costs about a byte once it is packed.
_POINTS_A_PAGE = 1_100_000
_POINTS_A_FEATURE = 25_000
_MOST_POINTS = 20_000_000


def drawn_rows(audit: Audit) -> np.ndarray:
    """Rising indices into the computed rows. Many features or outputs mean fewer rows."""
    features = [feature for result in audit.outputs for feature in result.with_curves.values()]
    points_a_row = sum(map(_points_a_row, features))
    wanted = _POINTS_A_FEATURE * len(audit.outputs[0].features)
    budget = np.clip(wanted, _POINTS_A_PAGE, _MOST_POINTS)
    count = int(np.clip(budget // max(points_a_row, 1), _FEWEST_DRAWN, MOST_DRAWN))
    if not features:
        return np.arange(0)
    return rows_to_draw(features[0], count, audit.about.settings["seed"])


def rows_to_draw(curves: Curves, count: int, seed: int) -> np.ndarray:
    """A seeded sample of the rows that count. One of weight zero may be wild, and is left out."""
    order = _shuffled(len(curves.rows), seed)
    return np.sort(order[curves.row_shares[order] > 0][:count])


def _shuffled(total: int, seed: int) -> np.ndarray:
    return np.random.default_rng([seed, 5]).permutation(total)


def _points_a_row(feature: FeatureResult) -> int:
    points = len(feature.grid)
    if not feature.axis.nominal:
        points *= 2  # slopes too
    if feature.other_scale is not None:
        points *= 2
    return points
