"""Gives each test its verdict, allowing for the number of tests in the report."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icereport.results.evidence import Evidence

_LEVEL = 0.05
_LEAST_BORNE_OUT = 0.5  # below this share, the interaction does more harm than good


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's adjusted p-values, in the order given."""
    order = np.argsort(p_values, kind="stable")
    remaining = np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * remaining)
    return np.minimum(adjusted, 1)


def with_verdicts(tests: Sequence[Evidence], alongside: Sequence[Evidence] = ()) -> list[Evidence]:
    """The `tests` with their verdicts. Those `alongside` only count towards the correction."""
    adjusted = holm([test.p_value for test in (*tests, *alongside)])
    judged = []
    for test, p_value in zip(tests, adjusted, strict=False):
        if p_value <= _LEVEL:
            judged.append(replace(test, verdict="confirmed"))
        elif test.borne_out_high is not None and test.borne_out_high < _LEAST_BORNE_OUT:
            judged.append(replace(test, verdict="contradicted"))
        else:
            judged.append(replace(test, verdict="undecided"))
    return judged
