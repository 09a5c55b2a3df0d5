"""Coarse bins of a feature's values, so that every kind of feature can be searched alike."""

import numpy as np

from icereport.results.axis import Column


def bin_codes(column: Column, bins: int, most_levels: int) -> np.ndarray:
    """
    Codes from 0. Levels, and numbers with few values, get a code each (the rarest levels share one);
    other numbers fall in `bins` quantile bins. Missing values have the last code.
    """
    present = ~np.isnan(column.values)
    distinct, codes, counts = np.unique(
        column.values[present], return_inverse=True, return_counts=True
    )
    if len(distinct) > most_levels and column.axis.nominal:
        codes = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), most_levels - 1)[codes]
    elif len(distinct) > most_levels:
        # By mid-rank, so that a value that fills most of the column gets a bin to itself.
        bin_of_value = ((np.cumsum(counts) - counts / 2) / counts.sum() * bins).astype(int)
        codes = np.unique(bin_of_value, return_inverse=True)[1][codes]
    result = np.full(len(present), codes.max(initial=-1) + 1)
    result[present] = codes
    return result
