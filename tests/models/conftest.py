import warnings

import numpy as np
import pandas as pd
import pytest

import icereport
from icereport.data.files import read_table
from icereport.models.libraries.registry import adapt
from icereport.settings.reading import Reading


@pytest.fixture(scope="session")
def loans():
    """Numbers, integers, categories and booleans, and a response with an interaction."""
    rng, rows = np.random.default_rng(0), 240
    X = pd.DataFrame(
        {
            "loan amount": rng.normal(size=rows).round(4),
            "age": rng.integers(18, 70, rows),
            "region": pd.Categorical(
                rng.choice(["NA", "EU", "None", "00501"], rows), ["None", "NA", "00501", "EU"]
            ),
            "grade": pd.Categorical(
                rng.choice(["low", "mid", "high"], rows), ["low", "mid", "high"], ordered=True
            ),
            "owner": rng.random(rows) < 0.4,
        }
    )
    y = (
        X["loan amount"] * (1 + (X.region == "NA"))
        + X.age / 25
        + (X.grade == "mid")
        + (X.region == "00501")
        - X.owner
    )
    return X, y - y.median()


@pytest.fixture(scope="session")
def assert_own_predictions():
    """Checks each curve's ends and middle against `predict` on a copy of X changed by pandas."""

    def check(curves, predict, X, atol=1e-9):
        assert list(curves) == list(X.columns)
        for name, found in curves.items():
            for point in {0, len(found.grid) // 2, len(found.grid) - 1}:
                changed = X.iloc[found.rows].copy()
                changed[name] = pd.Series(found.grid[point], changed.index).astype(X[name].dtype)
                # Older libraries use deprecated parts of NumPy.
                with warnings.catch_warnings(action="ignore"):
                    expected = predict(changed)
                np.testing.assert_allclose(
                    found.ice[:, point], expected, rtol=0, atol=atol, err_msg=name
                )

    return check


@pytest.fixture(scope="session")
def read():
    def table(path, model=len, extra=(), settings=None, **reading):
        return read_table(
            str(path), [adapt(model)], extra, settings or icereport.Settings(), Reading(**reading)
        )

    return table
