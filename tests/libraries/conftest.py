"""These tests need the `test-libraries` extra. They import it outright, so none can be skipped."""

import os

import joblib
import numpy as np
import pandas as pd
import pytest

import icereport

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["KERAS_BACKEND"] = "torch"
QUICK = {"rows": 25, "grid": 5, "pairs": 0, "lineups": 0, "refits": 0, "jobs": 1}


def pytest_configure(config):
    # The libraries warn of each other's deprecations, as they are imported and fitted.
    config.addinivalue_line("filterwarnings", "ignore")


@pytest.fixture(scope="session")
def data():
    """Two numbers and a category, and a margin that is additive in them."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (300, 2)).round(4), columns=["a", "b"])
    X["zone"] = pd.Categorical(rng.choice(["west", "NA", "east"], 300), ["west", "NA", "east"])
    return X, (X.a - X.b / 2 + (X.zone == "NA")).to_numpy()


@pytest.fixture
def assert_additive(run, tmp_path):
    """
    Checks that a model scores zero, and that its curves equal `predict`, which is on `scale`.

    It does so from Python, and from the command line with `file`, which by default is a pickle.
    """

    def check(model, X, predict, scale, file=None, atol=1e-9, **settings):
        reports = [icereport.explain(model, X, **QUICK, **settings)]
        if file is None:
            joblib.dump(model, file := tmp_path / "model.joblib")
        X.to_csv(tmp_path / "rows.csv", index=False)
        flags = []
        for name, value in (QUICK | settings).items():
            flags += [f"--{name}={item}" for item in np.atleast_1d(value)]
        done = run("build", file, tmp_path / "rows.csv", "-o", tmp_path / "out.json", *flags)
        assert done.returncode == 0, done.stderr
        reports.append(icereport.load(tmp_path / "out.json"))

        for report in reports:
            assert report.audit.unreliable == ()
            result = report.audit.outputs[-1]
            assert result.output.scale == scale
            assert set(result.by_name) == set(X.columns)
            for name, curves in result.by_name.items():
                assert curves.scores.score == 0, name
                for point, value in enumerate(curves.grid):
                    rows = X.iloc[curves.rows].reset_index(drop=True)
                    rows[name] = pd.Series(value, rows.index).astype(X[name].dtype)
                    expected = np.ravel(predict(rows))
                    np.testing.assert_allclose(curves.ice[:, point], expected, rtol=0, atol=atol)
        return reports[0]

    return check
