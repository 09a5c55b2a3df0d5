"""Refuses an audit, before its curves are computed, if its report could not be saved."""

from icereport.curves.bound import BoundModel
from icereport.errors import LimitError
from icereport.models.scales import other_scale
from icereport.settings.limits import MOST_CURVE_POINTS
from icereport.stats.lineup.making import DEFAULT_LINEUPS

_CURVES_A_PANEL = 100
_NUMBERS_AN_OUTCOME = 3  # a row's prediction on two scales, and its target


def require_savable(bound: BoundModel, models: int = 1) -> None:
    """Raise if a report of so many models like this one would hold too many numbers.

    A number takes at most 11 bytes of JSON. So a report within the limit comes to 1.6 GB at most,
    which leaves room under the limit on files for all that is not counted.
    """
    count = models * stored_numbers(bound)
    if count <= MOST_CURVE_POINTS:
        return
    factors = "rows x grid points x outputs"
    if _scale_count(bound) > 1:
        factors += " x 2 scales"
    if models > 1:
        factors += f" x {models} models"
    remedy = "lower `rows` or `grid`, or choose `features`"
    if len(bound.outputs) > 1:
        remedy += " or an `output`"
    raise LimitError(
        f"The report would hold {count:,} numbers, chiefly {factors}, past the limit of "
        f"{MOST_CURVE_POINTS:,}; {remedy}."
    )


def stored_numbers(bound: BoundModel) -> int:
    """About how many numbers the audit will hold, in its curves, lineups and outcomes."""
    features = bound.catalogue.features
    points = [features[name].grid_values.height for name in bound.catalogue.chosen]
    curves = _scale_count(bound) * len(bound.sample) * sum(points)
    outcomes = _NUMBERS_AN_OUTCOME * bound.table.frame.height

    # Which features get a lineup is not known yet, so those with the longest grids are counted.
    lineup_points = sum(sorted(points, reverse=True)[: _lineup_count(bound)])
    lineups = bound.settings.lineup_panels * _CURVES_A_PANEL * lineup_points
    return len(bound.outputs) * (curves + outcomes + lineups)


def _scale_count(bound: BoundModel) -> int:
    output_count = bound.scale.apply(bound.raw_predictions[:1]).shape[1]
    if other_scale(bound.scale, output_count) is None:
        return 1
    return 2


def _lineup_count(bound: BoundModel) -> int:
    wanted = bound.settings.lineups
    if bound.table.target is None:
        return 0
    if wanted is None:
        return DEFAULT_LINEUPS
    if isinstance(wanted, int):
        return wanted
    return len(wanted)
