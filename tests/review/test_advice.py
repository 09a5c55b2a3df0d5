"""The advice is pasted as it stands, and the model that comes of it is held to what it said."""

import json
import tomllib
from dataclasses import replace
from itertools import combinations

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from xgboost import XGBRegressor

import icereport
from icereport.curves.bound import bind_model
from icereport.review.proofs import Prover

from forms import five_forms

QUICK = {"rows": 100, "grid": 12, "lineups": 0, "jobs": 1}
BOOSTERS = {
    "LightGBM": lightgbm.LGBMRegressor(n_estimators=60, verbose=-1, n_jobs=1),
    "XGBoost": XGBRegressor(n_estimators=60, enable_categorical=True, n_jobs=1),
    "histogram boosting": HistGradientBoostingRegressor(
        max_iter=60, categorical_features="from_dtype", random_state=0
    ),
}
NAMES = ["a", "b", "c", "town", "d"]


def draw(rows, seed):
    """Only a and b interact. The category is not first, which histogram boosting mishandles."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(-1, 1, (rows, 4)), columns=list("abcd"))
    X.insert(3, "town", pd.Categorical(random.choice(list("pqr"), rows)))
    truth = 2 * X.a * X.b + X.c + np.sin(3 * X.d) + (X.town == "q")
    return X, truth + random.normal(size=rows)


def with_verdicts(report, contradicted, kept_pairs=()):
    learner = replace(report.audit.learner, contradicted=contradicted, kept_pairs=kept_pairs)
    return icereport.Report(replace(report.audit, learner=learner))


def code_of(report, kind):
    return report.next_steps.filter(kind=kind)["code"].to_list()


def pairs_that_meet(model, X):
    prover = Prover(bind_model(model, X, None, icereport.Settings(rows=20, grid=3)))
    assert not any(prover.is_proved("unused", [name], None) for name in X)
    pairs = combinations(X, 2)
    return {"-".join(pair) for pair in pairs if not prover.is_proved("forbidden_pairs", pair, None)}


@pytest.mark.filterwarnings("ignore:The argument 'eval_set'")  # only new versions have another
@pytest.mark.parametrize("library", BOOSTERS)
def test_advice_followed_to_the_letter_forbids_noise_and_loses_nothing(library):
    (X, y), (X_test, y_test), (X_new, y_new) = draw(1500, 0), draw(3000, 1), draw(5000, 2)
    old = clone(BOOSTERS[library]).fit(X, y)
    report = icereport.explain(old, X_test, y_test, held_out=True, **QUICK)
    noise = [name for name in NAMES if report[name].evidence.verdict == "contradicted"]
    assert noise
    [code] = code_of(report, "constraints")
    assert eval(f"dict({code})") == report.constraints

    new = clone(old).set_params(**report.constraints, max_depth=3)
    if library == "histogram boosting":
        new.set_params(max_iter=1000, early_stopping=True).fit(X, y)
    else:
        new.set_params(n_estimators=1000, early_stopping_rounds=20)
        quiet = {"verbose": False} if library == "XGBoost" else {}
        new.fit(X[:1200], y[:1200], eval_set=[(X[1200:], y[1200:])], **quiet)
    kept = {"-".join(pair) for pair in report.audit.learner.kept_pairs}
    met = pairs_that_meet(new, X)
    assert "a-b" in met
    for pair in met:
        assert set(pair.split("-")).isdisjoint(noise) or "-".join(sorted(pair.split("-"))) in kept
    alone = [name for name in noise if not any(name in pair.split("-") for pair in kept)]
    verdict = icereport.check(icereport.explain(new, X_test, **QUICK), additive=alone)
    assert {(one.status, one.basis) for one in verdict.results} == {("passed", "proof")}
    assert np.mean((new.predict(X_new) - y_new) ** 2) < np.mean((old.predict(X_new) - y_new) ** 2)


@pytest.mark.parametrize("library", BOOSTERS)
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_chain_of_pairs_and_a_direction_hold_in_each_librarys_syntax(library, in_pipeline):
    X, y = draw(600, 0)
    model = learner = clone(BOOSTERS[library])
    if in_pipeline:  # it moves the columns, widens one and turns another upside down
        columns = make_column_transformer(
            (OneHotEncoder(sparse_output=False), ["town"]),
            (FunctionTransformer(np.negative), ["d"]),
            remainder="passthrough",
        )
        model = make_pipeline(columns, learner)
    report = icereport.explain(model.fit(X, y), X, pairs=0, **QUICK)
    assert report.constraints == {}
    report = with_verdicts(report, (("a",), ("c",), ("d",), ("town",)), (("a", "b"), ("b", "c")))
    report = icereport.check(report, increasing=["d"]).report
    assert json.loads(json.dumps(report.constraints)) == report.constraints

    learner.set_params(**report.constraints)
    assert pairs_that_meet(model.fit(X, y), X) == {"a-b", "b-c"}
    again = icereport.explain(model, X, pairs=0, **QUICK)
    verdict = icereport.check(again, increasing=["d"])
    basis = "rows" if in_pipeline else "proof"
    assert [(one.status, one.basis) for one in verdict.results] == [("passed", basis)]
    # The next report keeps them, and has nothing to add.
    assert verdict.report.constraints == report.constraints
    assert not code_of(verdict.report, "constraints")


@pytest.fixture(scope="module")
def boosted():
    X, y = draw(400, 0)
    return icereport.explain(clone(BOOSTERS["XGBoost"]).fit(X, y), X, pairs=0, **QUICK)


def test_rules_become_constraints_that_outlast_saving_and_privacy(boosted, tmp_path):
    rules = {"additive": ["d"], "forbidden_pairs": [("a", "c")], "decreasing": ["c"]}
    report = icereport.check(boosted, **rules).report
    assert report.constraints == {
        "interaction_constraints": [["a", "b", "town"], ["b", "c", "town"], ["d"]],
        "monotone_constraints": {"c": -1},
    }
    report.private().save(tmp_path / "report.json")
    assert icereport.load(tmp_path / "report.json").constraints == report.constraints
    said = report.next_steps["text"][0]
    assert "every interaction of d, and the pair a × c, which the rules forbid" in said
    assert "early stopping" in said


def test_a_rule_outweighs_a_pair_that_the_data_upholds(boosted):
    report = with_verdicts(boosted, (), kept_pairs=(("a", "b"),))
    groups = icereport.check(report, additive=["a"]).report.constraints["interaction_constraints"]
    assert ["a"] in groups


def test_the_direction_of_the_first_class_or_of_ordered_levels_gets_the_right_sign():
    X, y = draw(400, 0)
    X["town"] = X.town.cat.as_ordered()
    columns = make_column_transformer(
        (OrdinalEncoder(categories=[list("pqr")]), ["town"]), ("passthrough", ["d"])
    )
    learner = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1)
    model = make_pipeline(columns, learner).fit(X, y > 0)
    for output, sign in [(True, 1), (False, -1)]:
        report = icereport.explain(model, X, output=output, pairs=0, **QUICK)
        checked = icereport.check(report, increasing=["town"], decreasing=["d"]).report
        assert checked.constraints == {"monotone_constraints": [sign, -sign]}


def test_no_sign_is_given_to_a_booster_that_would_refuse_it():
    X, y = draw(400, 0)
    model = lightgbm.LGBMRegressor(n_estimators=5, objective="quantile", verbose=-1).fit(X, y)
    report = icereport.explain(model, X, pairs=0, **QUICK)
    assert icereport.check(report, increasing=["d"]).report.constraints == {}


def test_verdicts_on_another_scale_than_the_margins_forbid_nothing():
    (X, y), (X_test, y_test) = draw(600, 0), draw(2000, 1)
    model = lightgbm.LGBMClassifier(n_estimators=60, verbose=-1).fit(X, y > 0)
    settings = {"held_out": True, "pairs": 0, **QUICK}
    assert icereport.explain(model, X_test, y_test > 0, **settings).constraints
    assert not icereport.explain(
        model, X_test, y_test > 0, scale="response", **settings
    ).constraints


def test_a_learner_that_takes_no_constraints_has_none():
    X, y = draw(100, 0)
    X = X.drop(columns="town")
    for model in (RandomForestRegressor(3).fit(X, y), LinearRegression().fit(X, y)):
        assert icereport.explain(model, X, pairs=0, **QUICK).constraints is None


# Terms, the comparison and the rules


def policies(rows, seed):
    """Claims, which are twice as frequent among the young in one town."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"driver age": random.integers(18, 80, rows), "x": random.random(rows)})
    X["town"] = random.choice(['p"', "q", "r"], rows)
    X["years"] = random.uniform(0.5, 2, rows)
    rate = np.exp(0.5 * X.x) * np.where((X["driver age"] <= 35) & (X.town == 'p"'), 2, 1)
    return X.assign(claims=random.poisson(rate * X.years))


def poisson_glm(formula, table):
    return smf.glm(formula, table, family=sm.families.Poisson(), exposure=table.years).fit()


@pytest.fixture(scope="module")
def priced():
    formula = "claims ~ Q('driver age') + x + town"
    model = poisson_glm(formula, policies(6000, 0))
    settings = {"exposure": "years", "held_out": True, **QUICK}
    return formula, model, icereport.explain(model, policies(6000, 1), "claims", **settings)


def test_a_glms_term_is_pasted_into_its_formula_and_priced_by_the_call_given(priced):
    formula, model, report = priced
    assert report.next_steps["kind"].to_list() == ["term", "compare", "rules"]
    [miss] = report.audit.outputs[0].missed.misses
    size, low, high = np.exp([miss.effect, miss.effect_low, miss.effect_high])
    assert low < 2 < high
    assert f"is {size:.3g} (95% interval {low:.3g} to {high:.3g})" in report.next_steps["text"][0]

    refitted = poisson_glm(f"{formula} {code_of(report, 'term')[0]}", policies(6000, 0))
    assert np.exp(refitted.params.iloc[-1]) == pytest.approx(2, rel=0.15)
    X_test = policies(1500, 2)
    names = {"model": model, "refitted": refitted, "X_test": X_test, "y_test": X_test.pop("claims")}
    comparison = eval(code_of(report, "compare")[0], {"icereport": icereport, **names})
    assert comparison.recommendation == "better"


def test_a_term_for_a_table_marks_the_rows_of_its_region():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((2000, 3)), columns=["a", "b", "c"])
    y = X.c + 2 * ((X.a > 0.6) & (X.b <= 0.3)) + random.normal(size=2000)
    report = icereport.explain(LinearRegression().fit(X, y), X, y, refits=0, **QUICK)
    miss = report.audit.outputs[0].missed.misses[0]
    exec(code_of(report, "term")[0], {"X": X})
    assert X[miss.where].sum() == miss.rows


def test_the_terms_for_a_bend_follow_it():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(-2, 1, (2000, 2)), columns=["a", "b"])
    truth = X.b + 3 * np.abs(X.a + 0.5)
    y = truth + random.normal(size=2000)
    report = icereport.explain(LinearRegression().fit(X, y), X, y, refits=0, **QUICK)
    exec(code_of(report, "term")[0], {"X": X})
    assert LinearRegression().fit(X, y).score(X, truth) > 0.97


def test_the_steps_are_in_every_form(priced, capsys):
    report = priced[2]
    for form, lines in five_forms(report, capsys).items():
        said = "".join("".join(lines).split())
        for code in report.next_steps["code"]:
            assert "".join(code.split()) in said, form


def test_the_suggested_rules_are_those_that_hold(priced):
    _, model, report = priced
    without_target = icereport.explain(model, policies(300, 1), pairs=0, **QUICK)
    assert tomllib.loads(code_of(without_target, "rules")[0])["tool"]["icereport"]["check"] == {
        "increasing": ["x"],
        "decreasing": ["driver age"],
        "additive": without_target.ranking["feature"].to_list(),
    }
    # With the target, it knows that age and town ought to interact.
    rules = tomllib.loads(code_of(report, "rules")[0])["tool"]["icereport"]["check"]
    assert rules == {"increasing": ["x"], "additive": ["x"]}
    verdict = icereport.check(report, **rules)
    assert verdict.passed
    assert not code_of(verdict.report, "rules")


def test_no_rule_is_suggested_that_holds_only_in_the_sample():
    X = pd.DataFrame({"a": np.arange(3000.0), "b": np.arange(3000.0) % 7})
    report = icereport.explain(lambda t: t.b * np.where(t.a == 1234, -1, 1), X, pairs=0, **QUICK)
    assert not any("increasing" in code or "unused" in code for code in code_of(report, "rules"))
