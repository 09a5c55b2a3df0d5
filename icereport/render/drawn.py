"""Which of the computed rows get a line on a chart."""

import numpy as np

from icereport.results.audit import Audit

MOST_DRAWN = 200
_FEWEST_DRAWN = 20
# Packed values that a page may hold, at about a byte each. Many features or outputs mean fewer
# lines.
_VALUES_A_PAGE = 1_100_000
_VALUES_A_FEATURE = 25_000
_MOST_VALUES = 20_000_000


def drawn_rows(audit: Audit) -> np.ndarray:
    """Rising indices into the computed rows."""
    features = [feature for result in audit.outputs for feature in result.features]
    values_a_row = sum(
        len(feature.grid)
        * (1 if feature.axis.nominal else 2)
        * (1 if feature.other_scale is None else 2)
        for feature in features
    )
    budget = np.clip(
        _VALUES_A_FEATURE * len(audit.outputs[0].features), _VALUES_A_PAGE, _MOST_VALUES
    )
    count = int(np.clip(budget // max(values_a_row, 1), _FEWEST_DRAWN, MOST_DRAWN))
    return some_rows(audit.about.computed_rows, count, audit.about.settings["seed"])


def some_rows(total: int, count: int, seed: int) -> np.ndarray:
    """A seeded sample; a smaller one lies within a larger one."""
    return np.sort(np.random.default_rng([seed, 5]).permutation(total)[:count])
