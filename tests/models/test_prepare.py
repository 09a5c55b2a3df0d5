"""With `prepare`, the features are the raw table's columns and the curves are the model's own."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

import icereport


@pytest.fixture(scope="module")
def raw():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(200) < 0.1, np.nan, rng.normal(40, 9, 200).round(1)),
            "city": rng.choice(["Oslo", "Rome", "Lima"], 200),
            "owner": rng.choice(["Yes", "No"], 200),
        }
    )
    return X, X.age.fillna(40) / 10 + 2 * (X.city == "Rome") - (X.owner == "Yes")


def prepare(rows):
    rows = rows[["age", "city", "owner"]].copy()
    rows["age"] = rows.age.fillna(rows.age.median())
    rows["owner"] = rows.owner.map({"Yes": 1, "No": 0})
    return pd.get_dummies(rows, drop_first=True)


def assert_curves(curves, predict, X):
    """Each changed row is prepared by hand, with the whole table's median and levels."""
    assert sorted(curves) == ["age", "city", "owner"]
    for name, found in curves.items():
        for point in (0, len(found.grid) - 1):
            rows = X.assign(**{name: found.grid[point]})
            by_hand = pd.DataFrame(
                {
                    "age": rows.age.fillna(X.age.median()),
                    "owner": (rows.owner == "Yes").astype(int),
                    "city_Oslo": rows.city == "Oslo",
                    "city_Rome": rows.city == "Rome",
                }
            )
            np.testing.assert_allclose(found.ice[:, point], predict(by_hand), atol=1e-6)


@pytest.mark.parametrize("learner", [Ridge(), RandomForestRegressor(5, random_state=0)])
def test_dummies_fills_and_mappings(raw, learner):
    X, y = raw
    model = learner.fit(prepare(X), y)
    with_others = X.assign(id=[f"c{row}" for row in range(200)], y=y)
    assert_curves(icereport.ice(model, with_others, prepare=prepare), model.predict, X)


def test_a_model_fitted_on_an_array(raw):
    X, y = raw
    model = Ridge().fit(prepare(X).to_numpy(float), y)
    curves = icereport.ice(model, X, prepare=lambda rows: prepare(rows).to_numpy(float))
    assert_curves(curves, lambda rows: model.predict(rows.to_numpy(float)), X)


def test_a_polars_function(raw):
    X = pl.DataFrame(raw[0].drop(columns="age").to_dict("list"))
    model = Ridge(alpha=1e-9).fit(X.to_dummies(), 2.0 * (X["city"] == "Rome").to_numpy())
    city = icereport.ice(model, X, prepare=pl.DataFrame.to_dummies)["city"]
    np.testing.assert_allclose(city.pdp, 2 * (city.grid == "Rome"), atol=1e-6)


def test_refits_lineups_and_new_rows(raw):
    X, y = raw
    model = Ridge().fit(prepare(X), y)

    def drops_target(rows):
        return prepare(rows.drop(columns="y"))

    new_row = {"age": 30, "city": "Rome", "owner": "No"}
    settings = {"rows": 30, "lineups": 1, "lineup_panels": 2, "refits": 2, "jobs": 1}
    report = icereport.explain(
        model, X.assign(y=y), "y", prepare=drops_target, profiles=new_row, **settings
    )
    output = report.audit.outputs[0]
    assert sorted(report.ranking["feature"]) == ["age", "city", "owner"]
    assert len(output.lineups) == 1
    assert output.profiles[0].prediction == pytest.approx(5, abs=0.1)


def test_a_level_that_the_table_lacks_is_a_dummy_of_zeros(raw):
    X = raw[0].drop(columns="age")
    model = Ridge(alpha=1e-9).fit(pd.get_dummies(X), 2 * (X.city == "Rome"))
    city = icereport.ice(model, X[X.city != "Lima"], prepare=pd.get_dummies)["city"]
    assert dict(zip(city.grid, city.pdp.round(5), strict=True)) == {"Oslo": 0, "Rome": 2}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rows: prepare(rows).assign(age=rows.age.fillna(0).rank()), "other rows of its"),
        (lambda rows: prepare(rows.dropna()), "must keep every row"),
        (lambda rows: prepare(rows).drop(columns="owner"), "lacks 'owner'"),
        (lambda rows: prepare(rows).assign(age=rows.y), "depends on the target"),
        (lambda rows: rows.nope, "`prepare` failed"),
        (lambda rows: None, "returned a NoneType"),
        ("pandas:nope", "defines no 'nope'"),
    ],
)
def test_a_function_that_would_give_wrong_curves_is_refused(raw, function, message):
    X, y = raw
    with pytest.raises(icereport.IceReportError, match=message):
        icereport.explain(Ridge().fit(prepare(X), y), X.assign(y=y), "y", prepare=function)


def test_errors_from_steps_outside_the_model_point_to_it(raw):
    X, y = raw
    with pytest.raises(icereport.DataError, match=r"made from 'city'.*`prepare`"):
        icereport.ice(Ridge().fit(prepare(X), y), X)
    for name in ("owner", "age"):
        with pytest.raises(icereport.ModelError, match="`prepare`"):
            icereport.ice(Ridge().fit(prepare(X)[[name]], y), X)


SOURCE = """
import pandas as pd
from sklearn.linear_model import Ridge

def prepare(rows):
    rows = rows.drop(columns=["id", "y"]).fillna({"age": rows.age.median()})
    return pd.get_dummies(rows.assign(owner=rows.owner == "Yes"), drop_first=True)

def fit(X, y):
    open("fitted", "w").close()
    return Ridge().fit(X, y)
"""


@pytest.mark.parametrize("by_flag", [True, False])
def test_from_the_command_line(raw, by_flag, run, tmp_path, monkeypatch):
    X, y = raw
    monkeypatch.chdir(tmp_path)
    model = Ridge().fit(prepare(X), y)
    joblib.dump(model, "model.joblib")
    X.assign(id=["n/k", *range(199)], y=y).to_csv("data.csv", index=False)
    (tmp_path / "steps.py").write_text(SOURCE)
    flags = ["--prepare", "steps.py:prepare", "--fit", "steps.py:fit"]
    if not by_flag:
        keys = 'prepare = "steps.py:prepare"\nfit = "steps.py:fit"'
        (tmp_path / "pyproject.toml").write_text(f"[tool.icereport]\n{keys}")
        flags = []
    flags += ["--target", "y", "--lineups", 1, "--lineup-panels", 2, "--refits", 0, "--jobs", 1]
    done = run("build", "model.joblib", "data.csv", "-o", "out.json", *flags)
    assert done.returncode == 0, done.stderr
    report = icereport.load("out.json")
    curves = {name: report[name] for name in report.ranking["feature"]}
    assert_curves(curves, model.predict, X)
    assert (tmp_path / "fitted").exists()
