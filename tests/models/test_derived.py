"""A derived column is recomputed wherever the model is asked, and suggested where it is not."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import icereport
from icereport.data.derived.suggesting import derived_notes
from icereport.models.binding import bind

QUICK = {"rows": 40, "grid": 12, "lineups": 0, "refits": 0, "jobs": 1}
LTV = {"ltv": "amount / price"}


@pytest.fixture(scope="module")
def people():
    """The response peaks at the age of 45."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(20, 70, 300), "income": rng.normal(size=300)})
    X["age_sq"] = X.age**2
    return X, LinearRegression().fit(X, -((X.age - 45) ** 2) / 100 + X.income)


@pytest.fixture(scope="module")
def mortgages():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"amount": rng.integers(50, 200, 200), "price": rng.integers(200, 400, 200)})
    X["term"] = rng.normal(size=200)
    X["ltv"] = X.amount / X.price
    return X, LinearRegression().fit(X[["ltv", "term"]], 2 * X.ltv + X.term)


@pytest.mark.parametrize("expression", ["age * age", "POWER(age, 2)", pl.col("age") ** 2])
def test_a_square_gives_the_peak(people, expression):
    X, model = people
    curves = icereport.ice(model, X, derived={"age_sq": expression})
    assert list(curves) == ["age", "income"]
    age = curves["age"]
    expected = -((age.grid - 45) ** 2) / 100 + X.income.to_numpy()[age.rows, None]
    np.testing.assert_allclose(age.ice, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("sql", "formula"),
    [
        ("a / b", lambda a, b: a / b),
        ("1/2*a + b", lambda a, b: a / 2 + b),
        ("a + b/4/2 -- a comment", lambda a, b: a + b / 8),
        ('"a/b" / b', lambda a, b: a / b),
        ("POWER(a, 12) + b", lambda a, b: a**12 + b),
        ("pow(2, a) + POWER(b, -1)", lambda a, b: 2**a + 1 / b),
        ("a * a * a * b", lambda a, b: a**3 * b),
        (
            "CASE WHEN a / b > 1.5 AND a < 90 THEN 1 ELSE 0 END",
            lambda a, b: (a > 1.5 * b) * (a < 90),
        ),
    ],
)
def test_arithmetic_on_small_integers_is_exact(sql, formula):
    a, b = np.random.default_rng(2).integers(1, 100, (2, 50), dtype=np.int8)
    X = pd.DataFrame({"a": a, "a/b": a, "b": b})
    curves = icereport.ice(lambda rows: rows["z"], X, derived={"z": sql}, features=["b"])["b"]
    expected = formula(a[curves.rows, None].astype(float), curves.grid.astype(float))
    np.testing.assert_allclose(curves.ice, expected, rtol=1e-12)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize("is_held", [True, False])
def test_sources_become_features_though_the_model_never_reads_them(mortgages, container, is_held):
    X, model = mortgages
    columns = {name: X[name].to_numpy() for name in X if is_held or name != "ltv"}
    curves = icereport.ice(model, container(columns), derived=LTV)
    assert sorted(curves) == ["amount", "price", "term"]
    amount = curves["amount"]
    expected = 2 * amount.grid / X.price.to_numpy()[:, None] + X.term.to_numpy()[:, None]
    np.testing.assert_allclose(amount.ice, expected, atol=1e-9)


def test_a_forest_is_swept_rightly(mortgages):
    X, _ = mortgages
    model = RandomForestRegressor(5, random_state=0).fit(X, X.ltv + X.term)
    for name, curves in icereport.ice(model, X, derived=LTV, grid=4).items():
        for point, value in enumerate(curves.grid):
            changed = X.assign(**{name: value}).assign(ltv=lambda rows: rows.amount / rows.price)
            np.testing.assert_allclose(curves.ice[:, point], model.predict(changed))


def test_pairs_profiles_refits_and_lineups_get_it_recomputed(mortgages):
    X, _ = mortgages
    calls = []

    def check(rows):
        np.testing.assert_allclose(rows.ltv, rows.amount / rows.price)

    def predict(rows):
        check(rows)
        return rows.ltv + rows.term

    def fit(rows, y):
        check(rows)
        calls.append(len(rows))
        return predict

    settings = QUICK | {"lineups": 1, "lineup_panels": 2, "refits": 2}
    new_row = {"amount": 90, "price": 300, "term": 1.0}
    y = predict(X) + np.random.default_rng(0).normal(0, 0.1, len(X))
    report = icereport.explain(predict, X, y, derived=LTV, fit=fit, profiles=new_row, **settings)
    output = report.audit.outputs[0]
    assert calls
    assert not report.audit.skipped
    assert not report.audit.lineup_failures
    assert set(report.pairs.row(0)[:2]) == {"amount", "price"}
    assert output.profiles[0].prediction == pytest.approx(1.3)


def test_a_derived_level_and_a_chain(people):
    X = people[0][["age", "income"]]
    X = X.assign(band=np.where(X.age // 10 >= 5, "old", "young"))
    encode = make_column_transformer((OneHotEncoder(), ["band"]), ("passthrough", ["income"]))
    model = make_pipeline(encode, LinearRegression()).fit(X, 3 * (X.band == "old"))
    derived = {
        "band": "CASE WHEN decade >= 5 THEN 'old' ELSE 'young' END",
        "decade": "FLOOR(age / 10)",
    }
    age = icereport.ice(model, X, derived=derived)["age"]
    np.testing.assert_allclose(age.pdp, 3 * (age.grid >= 50), atol=1e-9)


def test_the_tables_rounding_is_taken_over(mortgages):
    X = mortgages[0].round({"ltv": 2})
    amount = icereport.ice(lambda rows: rows.ltv, X, derived=LTV)["amount"]
    np.testing.assert_allclose(amount.ice, amount.grid / X.price.to_numpy()[:, None], atol=0.0051)
    np.testing.assert_allclose(amount.ice, amount.ice.round(2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"derived": {"ltv": "price / amount"}}, "does not reproduce the table in 200 of 200"),
        ({"derived": {"ltv": "amount / prize"}}, "did you mean 'price'"),
        ({"derived": {"ltv": "amount /"}}, "cannot be read"),
        ({"derived": {"z": "amount price"}}, "cannot be read"),
        ({"derived": {"z": "term + amount price / 2"}}, "cannot be read"),
        ({"derived": {"z": "60 < amount < 90"}}, "with AND"),
        ({"derived": {"z": "CASE WHEN 60 <= amount <= price THEN 1 ELSE 0 END"}}, "with AND"),
        ({"derived": {"ltv": "ltv + 0"}}, "from itself"),
        ({"derived": {"z": pl.col("term") - pl.col("term").mean()}}, "depends on other rows"),
        ({"derived": {"ltv": len}}, "use `prepare`"),
        ({"derived": LTV, "features": ["ltv"]}, "'ltv' is derived"),
    ],
)
def test_a_mistake_is_named(mortgages, settings, message):
    X, model = mortgages
    with pytest.raises(icereport.IceReportError, match=message):
        icereport.ice(model, X, **settings)


@pytest.mark.parametrize("by_flag", [True, False])
def test_from_the_command_line(mortgages, by_flag, run, tmp_path, monkeypatch):
    X, model = mortgages
    monkeypatch.chdir(tmp_path)
    joblib.dump(model, "model.joblib")
    flags = ["--derived", "ltv=amount/price"]
    if by_flag:
        X = X.drop(columns="ltv")
    else:
        (tmp_path / "pyproject.toml").write_text('[tool.icereport.derived]\nltv = "amount / price"')
        flags = []
    X.to_csv("data.csv", index=False)
    done = run("build", "model.joblib", "data.csv", "-o", "out.json", "--jobs", 1, *flags)
    assert done.returncode == 0, done.stderr
    price = icereport.load("out.json")["price"]
    expected = 2 * X.amount.to_numpy()[:, None] / price.grid + X.term.to_numpy()[:, None]
    np.testing.assert_allclose(price.ice, expected, atol=1e-6)


def suggestion(X, **settings):
    chosen = icereport.Settings(**settings)
    table = bind(lambda rows: np.zeros(len(rows)), X, None, chosen)[1]
    return " ".join(derived_notes(table))


def test_without_it_the_report_suggests_it(people):
    X, model = people
    [note] = [note for note in icereport.explain(model, X, **QUICK).notes if "`derived`" in note]
    assert "'age_sq' follows from 'age'" in note
    assert not suggestion(X, derived={"age_sq": "age * age"})


@pytest.fixture
def unrelated():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(3, 0.4, (400, 3)), columns=["a", "b", "c"])
    return X.assign(month=rng.integers(1, 13, 400))


@pytest.mark.parametrize(
    ("formula", "sources"),
    [
        (lambda X: np.log(X.a), "'a'"),
        (lambda X: (X.a - 20) ** 2, "'a'"),
        (lambda X: X.b > 20, "'b'"),
        (lambda X: X.month.map(lambda month: "WSSA"[month % 12 // 3]), "'month'"),
        (lambda X: np.sin(X.month), "'month'"),
        (lambda X: X.a + X.b - X.c, "'a', 'b', 'c'"),
        (lambda X: (100 * X.a / X.b).round(1), "'a', 'b'"),
        (lambda X: X.a / X.c**2, "'a', 'c'"),
    ],
)
def test_a_column_that_follows_from_others_is_found(unrelated, formula, sources):
    assert f"'new' follows from {sources}. " in suggestion(unrelated.assign(new=formula))


@pytest.mark.parametrize("seed", range(5))
def test_columns_that_only_go_together_are_not(unrelated, seed):
    rng = np.random.default_rng(seed)
    has_pool = rng.random(400) < 0.15
    X = unrelated.assign(
        near=unrelated.a + rng.normal(0, 0.2, 400),
        pool_area=has_pool * rng.uniform(10, 50, 400),
        pool_age=has_pool * rng.integers(1, 30, 400),
        rare=rng.random(400) < 0.01,
        constant=1,
        gaps=np.where(rng.random(400) < 0.5, np.nan, rng.normal(size=400)),
    )
    X = X.join(pd.get_dummies(rng.choice(list("pq"), 400), prefix="kind"))
    assert not suggestion(pd.concat([X, X, X], ignore_index=True))


def test_a_saved_report_is_compared_with_the_same_derived_columns(mortgages):
    X, model = mortgages
    old = icereport.explain(model, X, derived=LTV, **QUICK)
    assert not icereport.compare(old, model, X, jobs=1).changed
    old = icereport.explain(model, X, derived={"ltv": pl.col("amount") / pl.col("price")}, **QUICK)
    with pytest.raises(icereport.SettingsError, match="give that here too"):
        icereport.compare(old, model, X)
    with pytest.raises(icereport.SettingsError, match="build it again with `derived`"):
        icereport.compare(icereport.explain(model, X, **QUICK), model, X, derived=LTV)
