"""Columns in which a feature's effect is linear. A term is a list of blocks; a block shares one penalty."""

import numpy as np

Term = list[np.ndarray]  # blocks, each (rows, columns)


def feature_term(
    positions: np.ndarray, nominal: bool, knots: int, most_levels: int | None = None
) -> Term:
    """Indicators of levels, or a straight line and its bends at quantiles. "Missing" has a level of its own."""
    missing = ~np.isfinite(positions)
    if nominal:
        levels = np.where(missing, -np.inf, positions)
        distinct, counts = np.unique(levels, return_counts=True)
        return _centred(
            [levels[:, None] == distinct[np.argsort(-counts, kind="stable")[:most_levels]]]
        )
    if missing.all():
        return []
    present = positions[~missing]
    at = np.unique(np.quantile(present, np.linspace(0, 1, knots), method="nearest"))
    values = np.where(missing, np.median(present), positions)
    # Bends are measured in ranks, so that one penalty suits the dense and the sparse stretches of a skewed feature.
    rank = np.interp(values, at, np.arange(len(at)))
    bends = np.abs(rank[:, None] - np.arange(1, len(at) - 1))
    return _centred([standardised(np.column_stack([values, rank])), bends, missing[:, None]])


def standardised(columns: np.ndarray) -> np.ndarray:
    varies = np.ptp(columns, axis=0) > 0
    return (columns - columns.mean(axis=0)) * varies / np.where(varies, columns.std(axis=0), 1)


def explained_share(term: Term, y: np.ndarray) -> float:
    """The adjusted R^2 of the term alone, summed over the columns of `y`."""
    if not term:
        return -np.inf
    design, y = np.hstack(term), standardised(y)
    coefficients, _, rank, _ = np.linalg.lstsq(design, y, rcond=None)
    return float(y.shape[1] - np.sum((y - design @ coefficients) ** 2) / max(len(y) - rank - 1, 1))


def _centred(blocks: list[np.ndarray]) -> Term:
    return [block - block.mean(axis=0) for block in blocks if (block != block[0]).any()]
