"""Proofs are held to what the model itself predicts, in every cell between its thresholds."""

import itertools
from collections import Counter

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from icereport import Settings
from icereport.curves.bound import bind_model
from icereport.review.proofs import Prover, opened

# The numbers are whole in the fit, so these values stand in every cell that a threshold can make.
NUMBERS = np.arange(-1.5, 3.6, 0.5)
GRADES = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
COLOURS = pd.CategoricalDtype(["red", "green", "blue"])
NAMES = ["a", "b", "grade", "colour"]
RULES = [
    *itertools.product(["increasing", "decreasing"], [("a",), ("b",), ("grade",)]),
    *itertools.product(["unused", "additive"], [(name,) for name in NAMES]),
    *itertools.product(["no_fall_if_missing", "no_rise_if_missing"], [("a",), ("colour",)]),
    *itertools.product(["forbidden_pairs"], itertools.combinations(NAMES, 2)),
]


def prover_of(model, X, **settings):
    bound = bind_model(model, X, None, Settings(**settings))
    return Prover(bound), bound


def proof_of(model, X, rule, *names, **settings):
    prover, bound = prover_of(model, X, **settings)
    return prover.prove(rule, names, next(iter(bound.outputs)))


def encoded(model, fills_gaps=False):
    numbers = make_pipeline(StandardScaler())
    if fills_gaps:
        numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    grades = OrdinalEncoder(
        categories=[list(GRADES.categories)], handle_unknown="use_encoded_value", unknown_value=-1
    )
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["colour"]),
        (grades, ["grade"]),
        (numbers, ["b", "a"]),
    )
    return make_pipeline(columns, model)


def lgbm(classes, random, **extra):
    kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    return kind(
        n_estimators=int(random.integers(1, 7)),
        num_leaves=int(random.integers(2, 7)),
        learning_rate=0.5,
        min_child_samples=3,
        min_data_per_group=3,
        verbose=-1,
        n_jobs=1,
        **extra,
    )


def xgb(classes, random, **extra):
    kind = xgboost.XGBClassifier if classes else xgboost.XGBRegressor
    size = {"n_estimators": int(random.integers(1, 7)), "max_depth": int(random.integers(1, 4))}
    return kind(**size, enable_categorical=True, n_jobs=1, **extra)


def scikit(regressor, classifier, count):
    def make(classes, random, **extra):
        size = {"max_depth": int(random.integers(1, 4)), "random_state": 0}
        if count:
            size[count] = int(random.integers(1, 5))
        return (classifier if classes else regressor)(**size, **extra)

    return make


histogram = scikit(HistGradientBoostingRegressor, HistGradientBoostingClassifier, "max_iter")
forest = scikit(RandomForestRegressor, RandomForestClassifier, "n_estimators")
boosting = scikit(GradientBoostingRegressor, GradientBoostingClassifier, "n_estimators")
tree = scikit(DecisionTreeRegressor, DecisionTreeClassifier, None)
LEARNERS = {
    "LightGBM": lgbm,
    "LightGBM, zero as missing": lambda *given: lgbm(*given, zero_as_missing=True),
    "XGBoost": xgb,
    "XGBoost, 1 as missing": lambda *given: xgb(*given, missing=1),
    "histogram boosting": lambda *given: histogram(*given, categorical_features="from_dtype"),
    "forest": lambda *given: encoded(forest(*given)),
    "tree": lambda *given: encoded(tree(*given)),
    "gradient boosting": lambda *given: encoded(boosting(*given), fills_gaps=True),
    "linear": lambda classes, _: encoded(
        LogisticRegression() if classes else LinearRegression(), fills_gaps=True
    ),
}


def drawn_model(learner, seed):
    """A small model of a random function, bound to a few rows so that some cells have none."""
    random = np.random.default_rng(seed)
    rows = 150
    a, b = random.integers(-1, 4, (2, rows)).astype(float)
    grade, colour = random.integers(3, size=(2, rows))
    terms = np.array([a, b, grade, colour == 1, a * b / 2, np.abs(a - 1), (colour == 2) * b])
    y = (random.normal(size=7) * (random.random(7) < 0.6)) @ terms + random.normal(0, 0.7, rows)
    a[random.random(rows) < 0.15] = np.nan
    X = pd.DataFrame({"a": a, "b": b})
    X["grade"] = pd.Categorical.from_codes(grade, dtype=GRADES)
    X["colour"] = pd.Categorical.from_codes(colour, dtype=COLOURS)
    classes = [0, 2, 3][seed % 3]
    if classes:
        y = pd.qcut(y, classes, labels=False)
    model = LEARNERS[learner](classes, random).fit(X, y)
    scale = ["auto", "response"][seed // 3 % 2]
    return prover_of(model, X.head(int(random.choice([4, 60]))), scale=scale)


def on_scale(bound, rows):
    raw = bound.sweeper.predictor.raw(rows)
    return bound.scale.fitted_to([bound.raw_predictions, raw]).apply(raw)


def in_every_cell(bound):
    """(a, b, grade, colour, outputs) predictions. Each axis ends with missing."""
    rows = None
    shape = []
    for name in NAMES:
        levels = bound.table.layout.levels.get(name)
        values = pl.Series(name, [*NUMBERS, None])
        if levels is not None:
            values = levels.column(name, np.append(np.arange(len(levels.values)), -1))
        rows = values.to_frame() if rows is None else rows.join(values.to_frame(), how="cross")
        shape.append(len(values))
    return on_scale(bound, rows).reshape(*shape, -1)


def largest_breach(cells, rule, names):
    cells = np.moveaxis(cells, [NAMES.index(name) for name in names], range(len(names)))
    sign = -1 if rule in ("decreasing", "no_rise_if_missing") else 1
    if rule in ("increasing", "decreasing"):
        return (-sign * np.diff(cells[:-1], axis=0)).max()
    if rule.endswith("if_missing"):
        return (sign * (cells - cells[-1])).max()
    effects = cells - cells[0]
    if rule == "unused":
        return np.abs(effects).max()
    if rule == "additive":
        return np.ptp(effects.reshape(len(cells), -1), axis=1).max()
    return np.ptp(effects, axis=1).max()


def assert_shows_breach(bound, column, rule, names, witness):
    rows = witness.rows
    found = on_scale(bound, rows)[:, column]
    assert found == pytest.approx(witness.predictions, abs=1e-5)
    name = names[0]
    assert rows.drop(name)[0].equals(rows.drop(name)[1])
    change = found[1] - found[0]
    if rule in ("additive", "forbidden_pairs"):
        assert rows.drop(name)[2].equals(rows.drop(name)[3])
        assert rows[name][:2].equals(rows[name][2:])
        change -= found[3] - found[2]
    if rule == "forbidden_pairs":
        assert rows.drop(names).n_unique() == 1
    if rule in ("increasing", "decreasing"):
        assert rows[name].to_physical()[0] < rows[name].to_physical()[1]
    if rule.endswith("if_missing"):
        assert rows[name].is_null().to_list() == [False, True]
    if rule in ("increasing", "no_fall_if_missing"):
        assert change < 0
    if rule in ("decreasing", "no_rise_if_missing"):
        assert change > 0
    assert abs(change) == pytest.approx(witness.size, abs=1e-5)
    if not witness.is_made_up:
        assert bound.table.frame[list(witness.table_rows)].drop(names).equals(rows.drop(names))


def judge_against_every_cell(learner, seed, searched=4):
    """Count the outcomes for one drawn model. Witnesses are sought for only some rules."""
    prover, bound = drawn_model(learner, seed)
    assert prover.obstacle is None
    output, column = list(bound.outputs.items())[seed % len(bound.outputs)]
    cells = in_every_cell(bound)[..., column]
    chosen = np.random.default_rng(seed).permutation(len(RULES))[:searched]
    outcomes = Counter()
    for index, (rule, names) in enumerate(RULES):
        holds = largest_breach(cells, rule, names) < 1e-5
        if prover.is_proved(rule, names, output):
            assert holds, (seed, rule, names)
            outcomes["proved"] += 1
        elif index in chosen:
            proof = prover.prove(rule, names, output)
            assert holds or proof.status != "proved", (seed, rule, names)
            if proof.status == "refuted":
                assert_shows_breach(bound, column, rule, names, proof.witness)
            outcomes[proof.status if holds or proof.witness else "breach left open"] += 1
    return outcomes


@pytest.mark.parametrize("learner", LEARNERS)
def test_no_proof_is_wrong_and_every_witness_is_the_models_own(learner):
    first = 3 * list(LEARNERS).index(learner)
    outcomes = sum((judge_against_every_cell(learner, first + at) for at in range(3)), Counter())
    assert outcomes["proved"] >= 5
    assert outcomes["refuted"] > outcomes["breach left open"]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(1, 3, (400, 4)), columns=list("abcd"))
    return X, X.a * X.b - X.c + np.sin(5 * X.d) + random.normal(0, 0.3, 400)


def corners(values):
    """A table with a row for each corner of a cube, and the target that `values` gives it."""
    X = pd.DataFrame(itertools.product([0.0, 1.0], repeat=3), columns=list("abc"))
    X = pd.concat([X] * 5, ignore_index=True)
    return X, values(X)


def test_trees_that_fall_alone_but_never_together_are_proved():
    X, y = corners(lambda X: X.a * (0.2 + 3 * X.b) + X.c * (X.a + 2 * X.b))
    model = GradientBoostingRegressor(
        n_estimators=12, max_depth=2, learning_rate=1.2, random_state=0
    ).fit(X, y)
    lower, upper = X.assign(a=0.0).to_numpy(), X.assign(a=1.0).to_numpy()
    steps = np.array([one.predict(upper) - one.predict(lower) for one in model.estimators_[:, 0]])
    assert steps.min(axis=1).sum() < 0 < steps.sum(axis=0).min()
    assert proof_of(model, X, "increasing", "a", one_hot=False).status == "proved"


@pytest.mark.parametrize(
    ("rule", "names"),
    [("increasing", "a"), ("unused", "a"), ("additive", "a"), ("forbidden_pairs", "ab")],
)
def test_a_witness_is_made_up_only_if_no_row_at_hand_shows_the_breach(rule, names):
    X, y = corners(lambda X: X.c * (10 + X.b * (5 - X.a)))
    model = DecisionTreeRegressor().fit(X, y)
    without = pd.concat([X[X.c == 0]] * 50, ignore_index=True)
    witness = proof_of(model, without, rule, *names, one_hot=False).witness
    assert witness.is_made_up
    assert witness.size == pytest.approx(1)

    with_one = pd.concat([without, X.tail(1)], ignore_index=True)
    witness = proof_of(model, with_one, rule, *names, one_hot=False, rows=20).witness
    assert len(without) in witness.table_rows


def test_a_fall_in_a_band_one_float32_wide_is_found():
    x = np.float32(1000) + np.arange(40, dtype=np.float32) * np.spacing(np.float32(1000))
    X = pd.DataFrame({"x": x.astype(float)})
    y = np.where(np.arange(40) == 17, -5.0, np.arange(40))
    model = xgboost.XGBRegressor(n_estimators=3, reg_lambda=0, n_jobs=1).fit(X, y)
    witness = proof_of(model, X.iloc[[0, 39]], "increasing", "x").witness
    assert witness.rows["x"].to_numpy().astype(np.float32)[1] == x[17]


def test_a_breach_within_the_tolerance_is_neither_proved_nor_refuted():
    X, y = corners(lambda X: X.b - 0.01 * X.a)
    prover, bound = prover_of(DecisionTreeRegressor().fit(X, y), X, one_hot=False)
    [output] = bound.outputs
    assert prover.prove("increasing", ["a"], output, tolerance=0.005).status == "refuted"
    assert prover.prove("increasing", ["a"], output, tolerance=0.02).status == "undecided"


def test_rising_margins_do_not_make_a_class_more_likely(table):
    X, y = table
    model = lightgbm.LGBMClassifier(n_estimators=5, monotone_constraints=[1, 0, 0, 0], verbose=-1)
    prover, bound = prover_of(model.fit(X, pd.qcut(y, 3, labels=False)), X, scale="response")
    assert prover.prove("increasing", ["a"], None).status == "proved"
    assert prover.prove("increasing", ["a"], next(iter(bound.outputs))).status == "refuted"


def test_the_first_of_two_classes_goes_the_other_way(table):
    X, y = table
    model = LogisticRegression().fit(X, (y > 2).astype(int))
    assert proof_of(model, X, "increasing", "a").status == "proved"
    assert proof_of(model, X, "increasing", "a", output=0).status == "refuted"
    assert proof_of(model, X, "decreasing", "a", output=0).status == "proved"


@pytest.mark.parametrize(
    ("model", "own_scale", "other_scale"),
    [
        (RandomForestClassifier(20, max_depth=1, random_state=0), "response", "logodds"),
        (LogisticRegression(), "logodds", "response"),
        (PoissonRegressor(alpha=0.01), "log", "response"),
    ],
)
def test_additivity_holds_on_one_scale_only(table, model, own_scale, other_scale):
    X, y = table
    model.fit(X, (y > 2).astype(int))
    for rule, names in [("additive", "a"), ("forbidden_pairs", "ab")]:
        assert proof_of(model, X, rule, *names, scale=own_scale).status == "proved"
        assert proof_of(model, X, rule, *names, scale=other_scale).status == "refuted"


def test_a_one_hot_group_is_one_feature():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.random(300), "town": random.choice(list("pqr"), 300)})
    X = pd.get_dummies(X, dtype=float)
    y = X.x + X.town_p + 3 * X.town_q
    model = HistGradientBoostingRegressor(max_iter=5, interaction_cst=[[0], [1, 2, 3]]).fit(X, y)
    assert proof_of(model, X, "additive", "town").status == "proved"
    rows = proof_of(model, X, "unused", "town").witness.rows
    assert rows.drop("x").sum_horizontal().to_list() == [1, 1]
    assert rows["x"].n_unique() == 1


def test_a_derived_column_counts_for_its_sources(table):
    X, _ = table
    wide = X.assign(ab=X.a * X.b)
    model = LinearRegression().fit(wide, X.a + X.c - 2 * wide.ab)
    prover, bound = prover_of(model, wide, derived={"ab": "a * b"})
    [output] = bound.outputs
    assert prover.prove("increasing", ["c"], output).status == "proved"
    assert prover.prove("additive", ["c"], output).status == "proved"
    assert prover.prove("increasing", ["a"], output).status == "refuted"
    assert prover.prove("forbidden_pairs", ["a", "b"], output).status == "refuted"


@pytest.mark.parametrize(
    "step",
    [
        FunctionTransformer(np.square),
        FunctionTransformer(np.log),
        FunctionTransformer(lambda X: X),
        SimpleImputer(missing_values=-1),
    ],
)
def test_a_step_that_rises_only_over_the_data_gives_no_proof(table, step):
    X, y = table
    trees = HistGradientBoostingRegressor(max_iter=3, monotonic_cst=[1, 0, 0, 0])
    assert proof_of(make_pipeline(step, trees).fit(X, y), X, "increasing", "a").status != "proved"


class Flipped(LinearRegression):
    def predict(self, X):
        return np.where(np.asarray(X)[:, 0] > 100, -1, 1) * super().predict(X)


class Folded(StandardScaler):
    def transform(self, X, copy=None):
        return super().transform(X % 100)


def with_replaced_method(X, y):
    model = HistGradientBoostingRegressor(max_iter=2, monotonic_cst=[1, 0, 0, 0]).fit(X, y)
    own = model._raw_predict
    model._raw_predict = lambda X, **options: own(X % 100, **options)
    return model


@pytest.mark.parametrize(
    "fitted",
    [
        lambda X, y: Flipped().fit(X, y),
        lambda X, y: make_pipeline(Folded(), LinearRegression()).fit(X, y),
        lambda X, y: make_pipeline(PCA(), LinearRegression()).fit(X, y),
        lambda X, y: CalibratedClassifierCV(LogisticRegression(), cv=2).fit(X, y > 2),
        lambda X, y: KNeighborsRegressor().fit(X, y),
        lambda X, y: lambda rows: rows["a"],
        with_replaced_method,
    ],
)
def test_a_model_that_may_predict_in_any_way_is_undecided(table, fitted):
    X, y = table
    proof = proof_of(fitted(X, y), X, "increasing", "a")
    assert proof.status == "undecided"
    assert proof.reason


def test_nothing_is_proved_through_prepare(table):
    X, y = table
    model = LinearRegression().fit(X, y)
    proof = proof_of(model, X, "increasing", "a", prepare=lambda rows: rows % 100)
    assert "prepare" in proof.reason


def test_a_wrong_reading_proves_nothing(table, monkeypatch):
    X, y = table
    model = make_pipeline(StandardScaler(), ExtraTreesRegressor(2, max_depth=3)).fit(X, y)
    other = opened.read_trees(make_pipeline(model[0], DecisionTreeRegressor().fit(X.values, y)))
    with monkeypatch.context() as patched:
        patched.setattr(opened, "read_trees", lambda _: other)
        assert "own predictions" in prover_of(model, X)[0].obstacle
    traced = opened.input_origins
    monkeypatch.setattr(opened, "input_origins", lambda *given: traced(*given)[::-1])
    assert "traced" in prover_of(model, X)[0].obstacle


def rules_of(text):
    return {(rule, tuple(names)) for rule, names in map(str.split, text.split(", "))}


SIGNS = [1, 0, -1, 0]
DIRECTIONS = "increasing a, decreasing c, "


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (
            lightgbm.LGBMRegressor(
                n_estimators=20, mc=SIGNS, interaction_constraints=[[0, 1], [1, 2]], verbose=-1
            ),
            "unused d, forbidden_pairs ac",
        ),
        (
            lightgbm.LGBMRegressor(
                n_estimators=20,
                monotone_constraints=SIGNS,
                monotone_constraints_method="intermediate",
                interaction_constraints=[[0, 1, 2], [3]],
                verbose=-1,
            ),
            "additive d",
        ),
        (
            xgboost.XGBRegressor(
                n_estimators=20,
                monotone_constraints=tuple(SIGNS),
                interaction_constraints="[[0, 1], [1, 2]]",
            ),
            "additive d, forbidden_pairs ac",
        ),
        (
            HistGradientBoostingRegressor(
                max_iter=20, monotonic_cst=SIGNS, interaction_cst=[[0, 1]]
            ),
            "forbidden_pairs ac, forbidden_pairs ad, forbidden_pairs bc, forbidden_pairs bd",
        ),
        (RandomForestRegressor(5, monotonic_cst=SIGNS, random_state=0), "increasing a"),
    ],
)
def test_declared_constraints_have_each_librarys_meaning_and_are_proved(table, model, expected):
    X, y = table
    # The step puts the columns back in order, so positions alone would name the wrong features.
    X = X[list("dcba")]
    columns = make_column_transformer((StandardScaler(), list("abcd")))
    pipeline = make_pipeline(columns.set_output(transform="pandas"), model).fit(X, y)
    prover, _ = prover_of(pipeline, X)
    declared = prover.declared()
    assert set(declared.rules) == rules_of(DIRECTIONS + expected)
    assert not declared.unstated
    for rule, names in declared.rules:
        assert prover.prove(rule, names, None).status == "proved"
    assert not prover.is_proved("forbidden_pairs", ("a", "b"), None)


def declared_by(model, X):
    return prover_of(model, X)[0].declared()


def test_constraints_are_read_from_a_file_that_keeps_them(table):
    X, y = table
    fitted = lightgbm.LGBMRegressor(n_estimators=2, mc=SIGNS, verbose=-1).fit(X, y)
    loaded = lightgbm.Booster(model_str=fitted.booster_.model_to_string())
    assert set(declared_by(loaded, X).rules) == rules_of("increasing a, decreasing c")

    fitted = xgboost.XGBRegressor(n_estimators=2, monotone_constraints={"a": 1}).fit(X, y)
    assert declared_by(fitted.get_booster(), X).rules == [("increasing", ("a",))]
    assert declared_by(xgboost.Booster(model_file=fitted.get_booster().save_raw()), X) is None


def test_catboosts_constraints_are_read_past_its_categories(table):
    catboost = pytest.importorskip("catboost")
    X, y = table
    X = X.assign(town=np.where(X.d > 2, "p", "q"))[["town", *X]]
    model = catboost.CatBoostRegressor(
        iterations=3,
        monotone_constraints={"c": -1},
        cat_features=["town"],
        verbose=0,
        thread_count=1,
        allow_writing_files=False,
    )
    assert declared_by(model.fit(X, y), X).rules == [("decreasing", ("c",))]


def test_a_constraint_that_is_no_rule_about_a_feature_is_proved_of_the_trees(table):
    X, y = table
    trees = HistGradientBoostingRegressor(max_iter=5, monotonic_cst=[0, 0, 1, 0], max_depth=2)
    model = make_pipeline(FunctionTransformer(np.cos), trees).fit(X, y)
    trees.set_params(interaction_cst="pairwise")
    declared = declared_by(model, X)
    assert (declared.rules, len(declared.proved), declared.unstated) == ([], 2, [])

    trees.set_params(max_depth=5, monotonic_cst=None, interaction_cst=None)
    model.fit(X, y)
    trees.set_params(monotonic_cst=[0, 0, -1, 0], interaction_cst="pairwise")
    declared = declared_by(model, X)
    assert (declared.rules, declared.proved, len(declared.unstated)) == ([], [], 2)


def test_a_constraint_that_was_set_after_the_fit_is_refuted(table):
    X, y = table
    model = lightgbm.LGBMRegressor(n_estimators=10, verbose=-1).fit(X, y)
    prover, _ = prover_of(model.set_params(monotone_constraints=[0, 0, 1, 0]), X)
    assert prover.declared().rules == [("increasing", ("c",))]
    assert prover.prove("increasing", ["c"], None).status == "refuted"


def test_a_logarithm_keeps_a_direction_unless_its_missing_values_are_filled(table):
    X, y = table
    logs = FunctionTransformer(np.log)
    model = make_pipeline(logs, LinearRegression()).fit(X, y)
    assert proof_of(model, X, "increasing", "a").status == "proved"
    filled = make_pipeline(logs, SimpleImputer(), LinearRegression()).fit(X, y)
    assert proof_of(filled, X, "increasing", "a").status == "undecided"


def test_a_formula_is_proved_term_by_term(table):
    X, y = table
    X = X.assign(town=np.where(X.d > 2, "p", "q"))
    formula = "np.exp(y / 3) ~ a * b + np.log(c) + I((d - 2) ** 2) + town"
    model = smf.glm(formula, X.assign(y=y), family=sm.families.Poisson()).fit()
    prover, bound = prover_of(model, X)
    expected = {
        "decreasing c": "proved",
        "additive d": "proved",
        "additive town": "proved",
        "forbidden_pairs a c": "proved",
        "increasing c": "refuted",
        "increasing d": "refuted",
        "decreasing d": "refuted",
        "unused town": "refuted",
        "forbidden_pairs a b": "refuted",
        "increasing a": "undecided",  # it falls only where b is far below the table's values
    }
    for text, status in expected.items():
        rule, *names = text.split()
        assert prover.prove(rule, names, *bound.outputs).status == status, text


def test_statsmodels_is_proved_from_columns_unless_its_link_falls(table):
    X, y = table
    logit = sm.Logit(y > 2, sm.add_constant(X)).fit(disp=0)
    assert proof_of(logit, X, "decreasing", "c").status == "proved"
    with pytest.warns(Warning, match="domain"):
        inverse = sm.GLM(y + 20, sm.add_constant(X), family=sm.families.Gamma()).fit()
    assert inverse.params["c"] > 0
    assert proof_of(inverse, X, "increasing", "c").status == "undecided"


def test_linear_leaves_are_not_proved(table):
    X, y = table
    model = lightgbm.LGBMRegressor(n_estimators=3, linear_tree=True, mc=SIGNS, verbose=-1)
    assert "linear" in proof_of(model.fit(X, y), X, "increasing", "a").reason


def test_a_level_that_the_table_lacks_still_counts():
    pytest.importorskip("xgboost", "3.1")  # before, it kept no levels
    grade = pd.Categorical(np.tile(GRADES.categories, 30), dtype=GRADES)
    X = pd.DataFrame({"grade": grade, "x": np.arange(90.0)})
    y = np.tile([0, 2, 1], 30)
    model = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(X, y)
    rows = X[X.grade != "high"].assign(grade=lambda X: X.grade.cat.remove_unused_categories())
    assert proof_of(model, rows, "increasing", "grade").status != "proved"
