"""Random tables, and the comparison of the tree sweep with the general path."""

from unittest import mock

import numpy as np
import pandas as pd

from icereport.curves.batched import predict_on_grid
from icereport.curves.bound import bind_model
from icereport.curves.trees import sweep
from icereport.models.libraries.registry import read_trees
from icereport.settings import Settings


def table(seed, rows=300, missing=False, levels=False):
    """Columns a to d, and a signal in which they interact. `c` has ties and zeros."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "a": random.normal(size=rows),
            "b": random.uniform(-1, 1, rows).round(2),
            "c": random.integers(-3, 4, rows),
            "d": random.lognormal(size=rows),
        }
    )
    signal = X.a * X.b + np.sin(X.c) + (X.d > 1) * X.a + random.normal(0, 0.2, rows)
    if levels:
        codes = random.integers(40, size=rows) // random.integers(1, 5, size=rows)
        X.insert(
            1,
            "kind",
            pd.Categorical.from_codes(codes, [f"k{code}" for code in random.permutation(40)]),
        )
        signal += random.normal(size=40)[codes] * (1 + X.b)
    if missing:
        for name in X.columns.drop(["c", "d"]):
            blank = random.random(rows) < 0.15
            X[name], signal = X[name].mask(blank), signal + blank * random.normal(0, 2)
    return X, signal.to_numpy()


def target(signal, task):
    if task in ("binary", "multiclass"):
        return np.digitize(signal, np.quantile(signal, [0.5] if task == "binary" else [0.3, 0.7]))
    return {
        "regression": signal,
        "counts": np.exp(signal / 3),
        "two": np.column_stack([signal, signal**2]),
    }[task]


def on_thresholds(model, X, names="abd"):
    """Grids of some of the model's thresholds, with their float64 and float32 neighbours."""
    _, ensemble = read_trees(model)
    batches, grids = ensemble.batches, {}
    for name in names:
        found = np.concatenate(
            [batch.threshold[batch.column == X.columns.get_loc(name)] for batch in batches]
        )
        found = found[np.abs(found) < 1e30][:5]
        near = [
            np.nextafter(cast, cast + side)
            for cast in (found, found.astype("f4"))
            for side in (-1, 0, 1)
        ]
        grids[name] = np.unique(np.concatenate([*near, [0.0]]))
    return grids


def assert_sweep_is_exact(model, X, tolerance=1e-11, **settings):
    """Both ways of walking the trees run, agree to the bit, and equal the model's predictions."""
    bound = bind_model(model, X, None, Settings.of({"rows": 70, "grid": 12, "jobs": 1, **settings}))
    grid_values = [bound.catalogue.features[name].grid_values for name in bound.catalogue.chosen]
    answers = []
    for nodes_a_row in (0, np.inf):
        with mock.patch.object(sweep, "NODES_A_ROW", nodes_a_row):
            answers.append(bound.sweeper.sweep(bound.rows, grid_values))
        assert bound.sweeper.path == "tree sweep"
    for frame, by_rows, by_bitsets in zip(grid_values, *answers, strict=True):
        expected = predict_on_grid(bound.sweeper.predictor, bound.rows, frame)
        assert by_rows.shape == expected.shape
        np.testing.assert_allclose(by_rows, expected, rtol=tolerance, atol=tolerance)
        np.testing.assert_array_equal(by_rows, by_bitsets)
    return bound
