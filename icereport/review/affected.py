"""Finds who is affected by a new model: the groups that moved most, and each segment's levels."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtr

from icereport.maths import moments
from icereport.results.comparison import Changes, LevelChange, OutputChanges
from icereport.results.differences import AffectedGroup
from icereport.review.outcomes import PairedRows
from icereport.stats.subgroups import Region, standout_regions

_LEVEL = 0.05
_LEAST_ROWS_A_HALF = 3
_LARGEST_OVERLAP = 0.5  # of a group's rows that may be in groups that tell more
# A row is isolated if it moved by an SD, and this many times as far as nine rows in ten.
_ISOLATION = 50
_RANDOM_STREAM = 21
_UNKNOWN: tuple[float | None, float | None] = (None, None)


def affected_groups(paired: PairedRows, noise: float, seed: int) -> tuple[AffectedGroup, ...]:
    """
    The groups that moved most, the largest change first. Moves up to `noise` are only rounding.

    Each half of the rows in turn chooses groups, and the other half must confirm them.
    """
    moves = _standard_moves(paired, noise)
    if not moves.any():
        return ()
    shares = paired.new.shares
    columns = list(paired.columns.values())
    in_first = np.random.default_rng([seed, _RANDOM_STREAM]).permutation(len(shares)) % 2 == 0
    confirmed = []
    for chooses in (in_first, ~in_first):
        regions = standout_regions(columns, moves, shares * chooses, _LEAST_ROWS_A_HALF)
        for region in regions:
            p_value = _confirmation(moves[:, 0], shares * ~chooses, region.rows, chooses)
            if p_value <= _LEVEL / len(regions):
                confirmed.append(region)

    def explained(region: Region) -> float:
        mass = shares * region.rows
        return float(np.sum((mass @ moves) ** 2) / mass.sum())

    # The halves often find the same group, cut a little differently.
    kept: list[Region] = []
    for region in sorted(confirmed, key=explained, reverse=True):
        if not any(_are_alike(region.rows, other.rows) for other in kept):
            kept.append(region)
    groups = [_group(region, paired, moves) for region in kept]
    return tuple(sorted(groups, key=lambda group: -abs(group.change)))


def isolated_rows(old: np.ndarray, new: np.ndarray, unit: float) -> int:
    """How many of the (N) predictions moved far while the rest stood still, as in no retrain."""
    moves = np.abs(new - old)
    return int(np.sum(moves > max(unit, _ISOLATION * np.quantile(moves, 0.9))))


def level_changes(changes: Changes, output: OutputChanges) -> Iterator[LevelChange]:
    """Each level of each segment that the first report and the last both have."""
    first, last = changes.audits[0], changes.audits[-1]
    old_levels = {segment.name: segment.levels for segment in first.segments}
    for segment in last.segments:
        if segment.name not in old_levels:
            continue
        old, new = (output.results[end].segments[segment.name] for end in (0, -1))
        for place, level in enumerate(segment.levels):
            if level not in old_levels[segment.name]:
                continue
            before = old_levels[segment.name].index(level)
            means = (float(old.means.predicted[before]), float(new.means.predicted[place]))
            shares = losses = _UNKNOWN
            if first.threshold == last.threshold:
                shares = _both(old.past_threshold, before, new.past_threshold, place)
            if old.loss is not None and new.loss is not None and old.loss_name == new.loss_name:
                losses = _both(old.loss.value, before, new.loss.value, place)
            if np.isfinite(means).all():
                rows = int(new.means.rows[place])
                yield LevelChange(segment.name, level, rows, means, shares, losses)


def _both(
    old: np.ndarray | None, before: int, new: np.ndarray | None, place: int
) -> tuple[float | None, float | None]:
    if old is None or new is None or np.isnan(old[before] + new[place]):
        return _UNKNOWN
    return float(old[before]), float(new[place])


def _standard_moves(paired: PairedRows, noise: float) -> np.ndarray:
    """
    (N, 2) each row's move in SDs of the predictions, on the curves' scale and on the response.

    Log-odds make much of a fall from 0.1% to 0.01%, and probabilities of any move near a half.
    """
    old, new = (np.hstack([one.on_scale, one.predicted]) for one in (paired.old, paired.new))
    shares = paired.new.shares
    sds = np.maximum(moments.sd(old, shares), moments.sd(new, shares))
    moves = (new - old) / np.where(sds > 0, sds, 1)
    return np.where(np.abs(new - old)[:, :1] > noise, moves, 0)


def _confirmation(
    moves: np.ndarray, weights: np.ndarray, inside: np.ndarray, chose: np.ndarray
) -> float:
    """The p-value of Welch's test that the rows with weight moved further inside than outside."""
    parts = [(weights > 0) & rows for rows in (inside, ~inside)]
    count = min(int(part.sum()) for part in parts)
    if count < _LEAST_ROWS_A_HALF - 1:
        return 1.0
    means = []
    variance = 0.0
    for part in parts:
        shares = weights[part] / weights[part].sum()
        means.append(shares @ moves[part])
        variance += moments.sample_sd(moves[part], shares) ** 2 * (shares @ shares)
    direction = np.sign(moves[inside & chose].mean())
    if direction * means[0] <= max(0, direction * means[1]):
        return 1.0
    if not variance:
        return 0.0
    return float(stdtr(count - 1, -abs(means[0] - means[1]) / np.sqrt(variance)))


def _are_alike(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.sum(first & second) > _LARGEST_OVERLAP * first.sum())


def _group(region: Region, paired: PairedRows, moves: np.ndarray) -> AffectedGroup:
    shares = paired.new.shares
    inside = shares * region.rows / (shares @ region.rows)
    outside = shares * ~region.rows / (shares @ ~region.rows)
    sizes = np.abs(inside @ moves)
    smaller = int(sizes.argmin())
    old, new = (float(inside @ one.predicted[:, 0]) for one in (paired.old, paired.new))
    return AffectedGroup(
        where=str(region),
        row_count=int(region.rows.sum()),
        share=float(shares @ region.rows),
        means=(old, new),
        size=float(sizes[smaller]),
        rest=float(np.sqrt(outside @ moves[:, smaller] ** 2)),
    )
