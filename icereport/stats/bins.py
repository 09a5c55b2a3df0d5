"""Cuts a feature's values into a few bins, so that numbers and levels can be searched alike."""

import numpy as np

from icereport.results.axis import Column


def bin_codes(column: Column, bins: int, most_levels: int) -> np.ndarray:
    """
    (n) each row's bin, numbered from 0. Missing values have the last bin.

    Up to `most_levels` distinct values get a bin each. Past that, the rarest levels share a bin,
    and numbers are cut into `bins` quantile bins.
    """
    present = ~np.isnan(column.values)
    _, codes, counts = np.unique(column.values[present], return_inverse=True, return_counts=True)
    if len(counts) > most_levels and column.axis.nominal:
        frequency_rank = np.argsort(np.argsort(-counts, kind="stable"))
        codes = np.minimum(frequency_rank, most_levels - 1)[codes]
    elif len(counts) > most_levels:
        # By mid-rank, so that a value that fills most of the column gets a bin to itself.
        mid_ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
        _, bin_of_value = np.unique((mid_ranks * bins).astype(int), return_inverse=True)
        codes = bin_of_value[codes]
    missing_code = codes.max(initial=-1) + 1
    result = np.full(len(present), missing_code)
    result[present] = codes
    return result
