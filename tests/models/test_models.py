"""Every kind of model, in every container, against its own predictions."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    StackingRegressor,
)
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    GammaRegressor,
    LinearRegression,
    LogisticRegression,
    Ridge,
    TweedieRegressor,
)
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import icereport
from icereport.curves.bound import bind_model
from icereport.curves.reliability import reasons_to_distrust
from icereport.models.binding import bind

from simulations import uniform

NOMINAL = ["region", "grade"]
QUICK = {"rows": 30, "grid": 6, "tree_sweep": False, "jobs": 1}


def encoded(*steps, **options):
    encode = OneHotEncoder(sparse_output=False, **options)
    return make_pipeline(
        make_column_transformer((encode, NOMINAL), remainder=StandardScaler()), *steps
    )


def on_response(model):
    return model, model.predict


def on_log(model):
    return model, lambda X: np.log(model.predict(X))


def on_logodds(model):
    return model, lambda X: logit(model.predict_proba(X)[:, 1].astype(float))


def lightgbm(kind, **options):
    return getattr(pytest.importorskip("lightgbm"), kind)(
        **{"n_estimators": 8, "verbose": -1, "n_jobs": 1, **options}
    )


def xgboost(kind, **options):
    library = pytest.importorskip("xgboost", "3.1")
    return getattr(library, kind)(
        **{"n_estimators": 8, "enable_categorical": True, "n_jobs": 1, **options}
    )


def catboost(kind, **options):
    quiet = {"learning_rate": 0.5, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return getattr(pytest.importorskip("catboost"), kind)(
        iterations=15, depth=4, cat_features=NOMINAL, **(quiet | options)
    )


def lightgbm_booster(X, y):
    model, predict = on_logodds(lightgbm("LGBMClassifier").fit(X, y > 0))
    return model.booster_, predict


def xgboost_booster(X, y):
    model, predict = on_log(xgboost("XGBRegressor", objective="count:poisson").fit(X, np.exp(y)))
    return model.get_booster(), predict


def formula(kind, target, X, on, **options):
    api = pytest.importorskip("statsmodels.formula.api")
    flipped = np.arange(len(X)) % 7 == 0
    data = X.assign(y=target(flipped), unused=0)
    unfitted = getattr(api, kind)(
        'y ~ Q("loan amount") * C(region) + np.log(age) + grade + owner', data, **options
    )
    model = unfitted.fit(disp=0) if kind in ("logit", "probit", "poisson") else unfitted.fit()
    return model, lambda rows: on(model.predict(rows))


def gamma_glm(X, y):
    families = pytest.importorskip("statsmodels.api").families
    return formula(
        "glm", lambda _: np.exp(y), X, np.log, family=families.Gamma(families.links.Log())
    )


MODELS = {
    "pipeline": lambda X, y: on_logodds(encoded(LogisticRegression()).fit(X, y > 0)),
    "search": lambda X, y: on_response(
        GridSearchCV(encoded(Ridge()), {"ridge__alpha": [1, 9]}, cv=2).fit(X, y)
    ),
    "calibrated": lambda X, y: on_logodds(
        CalibratedClassifierCV(encoded(SVC()), cv=2).fit(X, y > 0)
    ),
    "stacked": lambda X, y: on_response(
        StackingRegressor(
            [("a", encoded(Ridge())), ("b", encoded(DecisionTreeRegressor(max_depth=3)))], cv=2
        ).fit(X, y)
    ),
    "log target": lambda X, y: on_log(
        TransformedTargetRegressor(encoded(Ridge()), func=np.log, inverse_func=np.exp).fit(
            X, np.exp(y)
        )
    ),
    "gamma": lambda X, y: on_log(encoded(GammaRegressor()).fit(X, np.exp(y))),
    "tweedie": lambda X, y: on_log(encoded(TweedieRegressor(power=1.5)).fit(X, np.exp(y))),
    "histogram": lambda X, y: on_logodds(
        HistGradientBoostingClassifier(max_iter=8, categorical_features="from_dtype").fit(X, y > 0)
    ),
    "lightgbm": lambda X, y: on_logodds(lightgbm("LGBMClassifier").fit(X, y > 0)),
    "lightgbm tweedie": lambda X, y: on_log(
        lightgbm("LGBMRegressor", objective="tweedie").fit(X, np.exp(y))
    ),
    "lightgbm booster": lightgbm_booster,
    "lightgbm in a pipeline": lambda X, y: on_logodds(
        encoded(lightgbm("LGBMClassifier")).fit(X, y > 0)
    ),
    "xgboost": lambda X, y: on_logodds(xgboost("XGBClassifier").fit(X, y > 0)),
    "xgboost booster": xgboost_booster,
    "catboost": lambda X, y: on_logodds(catboost("CatBoostClassifier").fit(X, y > 0)),
    "catboost poisson": lambda X, y: on_log(
        catboost("CatBoostRegressor", loss_function="Poisson").fit(X, np.exp(y / 3))
    ),
    "ols": lambda X, y: formula("ols", lambda _: y, X, np.asarray),
    "logit": lambda X, y: formula("logit", lambda flip: ((y > 0) ^ flip).astype(int), X, logit),
    "probit": lambda X, y: formula("probit", lambda flip: ((y > 0) ^ flip).astype(int), X, logit),
    "gamma glm": gamma_glm,
}


@pytest.fixture(scope="module", params=MODELS)
def fitted(request, loans):
    with warnings.catch_warnings(action="ignore"):
        model, predict = MODELS[request.param](*loans)
    return model, predict, 1e-4 if "xgboost" in request.param else 1e-8


def as_polars(X):
    return pl.DataFrame(X.to_dict("list"))


@pytest.mark.parametrize("container", ["pandas", "text", "polars", "lazy", "csv", "parquet"])
def test_curves_equal_the_models_own_predictions(
    fitted, container, loans, assert_own_predictions, read, tmp_path
):
    model, predict, tolerance = fitted
    X = loans[0]
    given = X.assign(id=range(len(X)), target=1.0).iloc[:, ::-1]
    if container == "text":
        given = given.astype(dict.fromkeys(NOMINAL, object))
    elif container in ("polars", "lazy"):
        given = as_polars(given) if container == "polars" else as_polars(given).lazy()
    elif container != "pandas":
        getattr(as_polars(given), f"write_{container}")(file := tmp_path / f"loans.{container}")
        given = read(file, model)
    assert_own_predictions(icereport.ice(model, given, **QUICK), predict, X, tolerance)


@pytest.mark.parametrize("precision", [np.float64, np.float32])
@pytest.mark.parametrize("container", [pd.DataFrame, as_polars])
def test_the_probes_raise_no_false_warning(fitted, container, precision, loans):
    X = container(loans[0].astype({"loan amount": precision}))
    if precision is np.float32 and container is as_polars:
        X = X.cast({"loan amount": pl.Float32})
    bound = bind_model(fitted[0], X, None, icereport.Settings(grid=3))
    assert reasons_to_distrust(bound) == ()
    assert bound.model.notes == []


def test_a_table_with_only_some_levels_gets_the_models_own(fitted, loans, assert_own_predictions):
    model, predict, tolerance = fitted
    X = loans[0].query("region in ['EU', '00501'] and grade != 'low'")
    curves = icereport.ice(model, X.astype(dict.fromkeys(NOMINAL, object)), **QUICK)
    assert_own_predictions(curves, predict, X, tolerance)
    if "CatBoost" not in type(model).__name__:  # it keeps only hashes of its levels
        assert set(curves["region"].grid) == {"NA", "EU", "None", "00501"}


def test_an_unseen_level_is_reported_and_never_swept(fitted, loans):
    X = loans[0].astype({"region": object})
    X.loc[:2, "region"] = "Mars"
    try:
        bound = bind_model(fitted[0], X, None, icereport.Settings(**QUICK))
    except icereport.IceReportError as refusal:
        said = str(refusal)
    else:
        said = " ".join(bound.table.notes)
        assert "Mars" not in bound.catalogue.features["region"].axis.levels
    assert (
        "'region' has 1 level that the model was not fitted on ('Mars'), in 3 of 240 rows" in said
    )


def test_unseen_levels_are_only_counted_without_row_values(loans):
    X, y = loans
    model = encoded(Ridge(), handle_unknown="ignore").fit(X, y)
    given = X.astype({"region": object}).replace({"region": {"EU": "Mars"}})
    [note] = bind(model, given, None, icereport.Settings(row_values=False))[1].notes
    assert "1 level" in note
    assert "Mars" not in note


def test_a_bound_model_survives_pickling(fitted, loans):
    model, table = bind(fitted[0], loans[0], None, icereport.Settings())
    native = table.layout.build(table.frame.head(5))
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_array_equal(
            pickle.loads(pickle.dumps(model)).raw(native), model.raw(native)
        )


@pytest.mark.parametrize(
    "make", [lambda: lightgbm("LGBMRegressor"), lambda: xgboost("XGBRegressor"), Ridge]
)
def test_a_model_fitted_on_an_array_goes_by_position(make, assert_own_predictions):
    X = uniform(100, "abc")
    model = make().fit(X.to_numpy(), X.a * X.b)
    assert_own_predictions(
        icereport.ice(model, X, **QUICK), lambda rows: model.predict(rows.to_numpy()), X, 1e-6
    )
    assert "in their order" in bind(model, X, None, icereport.Settings())[1].notes[0]
    with pytest.raises(icereport.DataError, match="3 columns and the table has 4"):
        icereport.ice(model, X.assign(id=1))


def test_lightgbm_levels_find_their_columns_among_codes_and_numbers(assert_own_predictions):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({name: rng.integers(0, 3, 300) for name in ("count", "code", "size", "shop")})
    X["size"] = pd.Categorical.from_codes(X["size"], [30, 10, 20], ordered=True)
    X["shop"] = pd.Categorical.from_codes(X["shop"], [7, 5, 9])
    y = X["count"] + (X.code == 1) + 2 * (X["size"] == 10) + 3 * (X.shop == 5)
    with warnings.catch_warnings(action="ignore"):
        model = lightgbm("LGBMRegressor").fit(X, y, categorical_feature=["code", "shop"])
    curves = icereport.ice(model, X.astype(int), **QUICK)
    assert_own_predictions(curves, model.predict, X)
    assert [found.axis.nominal for found in curves.values()] == [False, True, True, True]
    assert list(curves["size"].grid) == [30, 10, 20]


def test_xgboost_levels_beyond_ascii(assert_own_predictions):
    X = pd.DataFrame({"town": pd.Categorical(["éa", "b", "Zürich"] * 20)})
    model = xgboost("XGBRegressor").fit(X, X.town.cat.codes)
    assert_own_predictions(icereport.ice(model, X.astype(object), **QUICK), model.predict, X, 1e-6)


def test_catboost_says_where_a_level_is_missing(loans, tmp_path, read, assert_own_predictions):
    X, y = loans
    X = X.assign(region=X.region.cat.rename_categories(list("abcd")))
    model = catboost("CatBoostRegressor").fit(X, y)
    with pytest.raises(icereport.DataError, match="'region' has no value at row position 4"):
        icereport.ice(model, X.assign(region=X.region.mask(X.index == 4)))
    X.assign(region=X.region.mask(X.region == "b")).to_csv(tmp_path / "gappy.csv")
    table = read(tmp_path / "gappy.csv", model, missing_level="b")
    assert_own_predictions(icereport.ice(model, table, **QUICK), model.predict, X)


@pytest.mark.parametrize(
    "fitted_on",
    [
        [True, False],
        ["True", "False"],
        [7, 8],
        ["007", "008"],
        ["1.0", "2.0", "3.0"],
        [5, 6, 7],
        [" a", " b"],
    ],
)
def test_catboost_gets_a_files_cells_as_they_were_in_its_fit(fitted_on, tmp_path, read):
    X = pd.DataFrame({"region": fitted_on * 20, "grade": "same"})
    model = catboost("CatBoostRegressor").fit(X, list(range(len(fitted_on))) * 20)
    assert len(set(model.predict(X))) > 1
    X.astype({"region": float} if type(fitted_on[0]) is int else {}).to_csv(tmp_path / "data.csv")
    for given in (X, read(tmp_path / "data.csv", model)):
        np.testing.assert_allclose(
            bind_model(model, given, None, icereport.Settings()).raw_predictions[:, 0],
            model.predict(X),
        )


def test_lightgbm_behind_a_custom_step_gets_text_as_categories(loans, assert_own_predictions):
    X, y = loans
    model = make_pipeline(FunctionTransformer(pd.DataFrame.copy), lightgbm("LGBMRegressor")).fit(
        X, y
    )
    assert_own_predictions(
        icereport.ice(model, X.astype(dict.fromkeys(NOMINAL, object)), **QUICK), model.predict, X
    )


def test_catboost_gaps_get_the_level_that_filled_them_for_its_fit(loans, assert_own_predictions):
    X, y = loans
    filled = X.assign(region=X.region.cat.rename_categories({"NA": "nan"}))
    model = catboost("CatBoostRegressor").fit(filled, y)
    gappy = filled.assign(region=filled.region.cat.remove_categories("nan"))
    assert_own_predictions(icereport.ice(model, gappy, **QUICK), model.predict, filled)
    assert "given the level 'nan'" in bind(model, gappy, None, icereport.Settings())[1].notes[0]


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_early_stopping_uses_the_trees_that_predict_uses(library, loans, assert_own_predictions):
    X, y = loans
    held_out = [(X[:60], (y[:60] > 0) ^ (np.arange(60) % 3 == 0))]
    with warnings.catch_warnings(action="ignore"):
        if library == "lightgbm":
            model = lightgbm("LGBMClassifier", n_estimators=60, early_stopping_round=5).fit(
                X, y > 0, eval_set=held_out
            )
            assert model.best_iteration_ < 50
        elif library == "xgboost":
            model = xgboost("XGBClassifier", n_estimators=60, early_stopping_rounds=5)
            assert model.fit(X, y > 0, eval_set=held_out, verbose=False).best_iteration < 50
        else:
            model = catboost("CatBoostClassifier", learning_rate=0.9).fit(
                X, y > 0, eval_set=held_out
            )
            assert model.tree_count_ < 15
    assert_own_predictions(icereport.ice(model, X, rows=30, grid=6), on_logodds(model)[1], X, 1e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda: encoded(LogisticRegression()),
        lambda: lightgbm("LGBMClassifier"),
        lambda: catboost("CatBoostClassifier"),
    ],
)
def test_a_class_is_chosen_by_its_label(make, loans, assert_own_predictions):
    X, y = loans
    model = make().fit(X, np.array([2, 0, 7])[np.digitize(y, [-0.5, 0.5])])
    curves = icereport.ice(model, X, output=2, scale="response", **QUICK)
    assert curves.outputs == [2]
    assert_own_predictions(
        curves, lambda rows: model.predict_proba(rows)[:, list(model.classes_).index(2)], X
    )


@pytest.mark.parametrize("objective", ["multi:softmax", "multi:softprob"])
def test_a_multiclass_booster_gives_probabilities(objective, loans, assert_own_predictions):
    X, y = loans
    model = xgboost("XGBClassifier", objective=objective).fit(X, np.digitize(y, [-0.5, 0.5]))
    curves = icereport.ice(model.get_booster(), X, scale="response", **QUICK)
    assert curves.outputs == [0, 1, 2]
    assert_own_predictions(curves.select(1), lambda rows: model.predict_proba(rows)[:, 1], X, 1e-6)


def test_a_classifier_of_several_targets_answers_each_question_on_its_own(assert_own_predictions):
    X = uniform(200, "ab")
    Y = pd.DataFrame({"late": (X.a > 0).astype(int), "band": np.digitize(X.b, [-0.3, 0.3])})
    model = MultiOutputClassifier(LogisticRegression()).fit(X, Y)
    curves = icereport.ice(model, X, **QUICK)
    assert curves.outputs == [0, "output 1 = 0", "output 1 = 1", "output 1 = 2"]
    assert_own_predictions(curves, lambda rows: logit(model.predict_proba(rows)[0][:, 1]), X)
    assert_own_predictions(
        curves.select("output 1 = 2"), lambda rows: logit(model.predict_proba(rows)[1][:, 2]), X
    )
    named = bind_model(model, X, Y, icereport.Settings(**QUICK)).outputs
    assert [output.label for output in named] == ["late", "band = 0", "band = 1", "band = 2"]


@pytest.mark.parametrize(
    "model", [OneVsRestClassifier(LogisticRegression()), RandomForestClassifier(5, random_state=0)]
)
def test_two_labels_are_not_taken_for_two_classes(model, assert_own_predictions):
    X = uniform(200, "ab")
    model.fit(X, (X > 0).astype(int))
    curves = icereport.ice(model, X, scale="response", **QUICK)
    assert curves.outputs == [0, 1]

    def first(rows):
        answer = model.predict_proba(rows)
        return answer[0][:, 1] if isinstance(answer, list) else answer[:, 0]

    assert_own_predictions(curves, first, X)


def test_a_regressor_of_several_targets(assert_own_predictions):
    X = uniform(50, "ab")
    model = LinearRegression().fit(X, np.column_stack([X.a, X.a - X.b]))
    assert_own_predictions(
        icereport.ice(model, X).select(1), lambda rows: model.predict(rows)[:, 1], X
    )


def test_a_classifier_without_probabilities_gives_its_score_but_never_a_pairwise_one(
    assert_own_predictions,
):
    X = uniform(90, "ab")
    binary = SVC().fit(X, X.a > X.b)
    assert_own_predictions(icereport.ice(binary, X, **QUICK), binary.decision_function, X)
    pairwise = SVC(decision_function_shape="ovo").fit(X, np.digitize(X.a, [-0.3, 0.3]))
    assert_own_predictions(
        icereport.ice(pairwise, X, output=2, **QUICK), lambda rows: pairwise.predict(rows) == 2, X
    )


def test_a_model_of_log1p_is_additive_on_its_own_scale(assert_own_predictions):
    X = uniform(80, "ab")
    model = TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1).fit(
        X, np.expm1(X.a + X.b)
    )
    curves = icereport.ice(model, X)
    assert_own_predictions(curves, lambda rows: np.log1p(model.predict(rows)), X)
    assert curves["a"].parallel


def test_a_binomial_glm_of_text_names_the_class_it_predicts(assert_own_predictions):
    api = pytest.importorskip("statsmodels.api")
    X = uniform(200, "ab")
    data = X.assign(y=np.where(X.a + np.sin(50 * X.b) > 0, "good", "bad"))
    model = api.formula.glm("y ~ a + b", data, family=api.families.Binomial()).fit()
    curves = icereport.ice(model, X, output="good", scale="response")
    assert curves["a"].pdp[-1] > curves["a"].pdp[0]
    assert_own_predictions(curves, lambda rows: 1 - model.predict(rows), X)


def test_statsmodels_without_a_formula_gets_its_constant(assert_own_predictions):
    api = pytest.importorskip("statsmodels.api")
    X = uniform(200, "ab")
    model = api.MNLogit(
        np.array([2, 0, 7])[np.digitize(X.a + np.sin(50 * X.b), [-0.5, 0.5])], api.add_constant(X)
    ).fit(disp=0)
    curves = icereport.ice(model, X[["b", "a"]], output=7, scale="response")
    assert_own_predictions(
        curves, lambda rows: model.predict(api.add_constant(rows, has_constant="add"))[2], X
    )


def test_columns_that_a_pipeline_drops_are_neither_needed_nor_kept(assert_own_predictions):
    X = uniform(80, "abc").assign(name=[f"person {index}" for index in range(80)])
    keep = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["c", "b", "a"])
    )
    model = make_pipeline(keep, SelectKBest(f_regression, k=2), Ridge()).fit(X, X.a + X.c)
    for given in (X, X[["c", "a"]]):
        curves = icereport.ice(model, given)
        assert not curves.skipped
        assert_own_predictions(curves, lambda rows: model.predict(X.assign(**rows)), X[["a", "c"]])
    table = bind(model, X, None, icereport.Settings())[1]
    assert table.frame["name"].n_unique() == 1
    assert "name" not in table.layout.levels


def test_parameters_do_not_name_dropped_columns():
    X = uniform(30, "a").assign(passport=1)
    inner = make_pipeline(
        make_column_transformer(("drop", ["passport"]), remainder="passthrough"), Ridge()
    )
    model = bind(
        StackingRegressor([("only", inner)], cv=2).fit(X, X.a), X, None, icereport.Settings()
    )[0]
    assert model.parameters()["estimators"] == "Pipeline"


def test_an_imputers_filler_is_not_a_level():
    X = pd.DataFrame({"kind": pd.Series(["a", "b", np.nan] * 10, dtype=object)})
    model = make_pipeline(SimpleImputer(strategy="constant"), OrdinalEncoder(), Ridge()).fit(
        X, np.arange(30) % 3
    )
    curves = icereport.ice(model, X)["kind"]
    assert list(curves.grid) == ["a", "b"]
    np.testing.assert_allclose(curves.missing, model.predict(X[2:3])[0])


def test_codes_are_matched_to_the_levels_they_spell():
    X = pd.DataFrame({"zip": pd.Series(["00501", "10001"] * 10, dtype=object)})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression()).fit(
        X, [1, 5] * 10
    )
    bound = bind_model(model, X.astype(int), None, icereport.Settings())
    np.testing.assert_allclose(bound.raw_predictions[:2, 0], [1, 5])
    assert "matched to the model's levels" in bound.table.notes[0]


def test_a_models_warnings_are_not_repeated():
    def noisy(rows):
        warnings.warn("again", stacklevel=1)
        return rows.a

    before = list(warnings.filters)
    assert len(icereport.ice(noisy, uniform(20, "ab"))) == 2
    assert warnings.filters == before


@pytest.mark.parametrize(
    "make",
    [
        HistGradientBoostingRegressor,
        lambda: encoded(Ridge()),
        lambda: lightgbm("LGBMRegressor"),
        lambda: xgboost("XGBRegressor"),
        lambda: catboost("CatBoostRegressor"),
    ],
)
def test_an_unfitted_model_is_refused(make, loans):
    with pytest.raises(icereport.ModelError, match="is not fitted"):
        icereport.ice(make(), loans[0])
