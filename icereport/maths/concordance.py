"""Harrell's concordance index, which measures how well risks order the times to an event."""

import numpy as np


def concordance(
    risk: np.ndarray, had_event: np.ndarray, time: np.ndarray, weights: np.ndarray
) -> float:
    """
    Of the pairs of rows in which one is known to fail first, the share where its risk is higher.

    Every array has the shape (n). Equal risks count as a half, and a pair's weight is the product
    of its rows' weights. NaN if no pair can be ordered.
    """
    # A row that is censored at the time of an event outlived it.
    _, stage = np.unique(np.column_stack([time, ~had_event]), axis=0, return_inverse=True)
    stage = stage.ravel()
    _, rank = np.unique(risk, return_inverse=True)
    later = _later_weight(np.zeros_like(rank), stage, weights)
    later_and_equal = _later_weight(rank, stage, weights)

    # A lower rank agrees with the row's own down to some bit, where it has 0 and the row has 1.
    later_and_lower = np.zeros(len(rank))
    for bit in range(int(rank.max()).bit_length()):
        has_bit = (rank >> bit) & 1
        later_and_lower += has_bit * _later_weight(
            rank >> (bit + 1), stage, weights * (1 - has_bit)
        )

    failing = weights * had_event
    pairs = failing @ later
    if not pairs:
        return np.nan
    return float(failing @ (later_and_lower + later_and_equal / 2) / pairs)


def _later_weight(group: np.ndarray, stage: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n) for each row, the total weight of the rows in its group that have a later stage."""
    stages = stage.max() + 1
    key = group * stages + stage
    order = np.argsort(key)
    running = np.append(0, np.cumsum(weights[order]))
    first_later = np.searchsorted(key[order], key, side="right")
    end_of_group = np.searchsorted(key[order], (group + 1) * stages, side="left")
    return running[end_of_group] - running[first_later]
