"""What a model was fitted to: its loss, its quantiles, a transformed target, an offset."""

import warnings

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import GammaRegressor, QuantileRegressor, Ridge, TweedieRegressor
from sklearn.metrics import mean_poisson_deviance, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, StandardScaler

import icereport
from icereport.models.binding import bind

from simulations import noise, uniform

lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")
catboost = pytest.importorskip("catboost")
sm = pytest.importorskip("statsmodels.api")

RNG = np.random.default_rng(0)
X = uniform(400, "ab")
AMOUNT = np.exp(1 + X.a - X.b + noise(400, 0.1))
YEARS = RNG.uniform(0.2, 3, 400)
COUNTS = RNG.poisson(5 * YEARS * np.exp(X.a - X.b))
QUICK = {"rows": 30, "grid": 5, "jobs": 1}
REPORT = QUICK | {"pairs": 0, "lineups": 0, "refits": 0}


def lgbm(**options):
    return lightgbm.LGBMRegressor(**{"n_estimators": 3, "verbose": -1, "n_jobs": 1} | options)


def xgb(**options):
    return xgboost.XGBRegressor(**{"n_estimators": 3, "n_jobs": 1, "max_depth": 2} | options)


def cat(loss):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return catboost.CatBoostRegressor(3, loss_function=loss, **quiet)


def fit_of(model, y, **settings):
    return icereport.explain(model, X, y, **REPORT | settings).audit.outputs[0].fit


@pytest.mark.parametrize(
    ("model", "loss", "detail"),
    [
        (GammaRegressor(), "gamma", None),
        (TweedieRegressor(power=1.2), "tweedie", 1.2),
        (QuantileRegressor(quantile=0.8, alpha=0), "quantile", (0.8,)),
        (GradientBoostingRegressor(n_estimators=2, loss="quantile", alpha=0.2), "quantile", (0.2,)),
        (HistGradientBoostingRegressor("absolute_error", max_iter=2), "absolute", None),
        (lgbm(objective="tweedie", tweedie_variance_power=1.3), "tweedie", 1.3),
        (lgbm(objective="quantile", alpha=0.3), "quantile", (0.3,)),
        (lgbm(objective="mae"), "absolute", None),
        (xgb(objective="reg:tweedie", tweedie_variance_power=1.25), "tweedie", 1.25),
        (xgb(), "squared", None),
        (cat("Tweedie:variance_power=1.7"), "tweedie", 1.7),
        (cat("MultiQuantile:alpha=0.1,0.9"), "quantile", (0.1, 0.9)),
    ],
)
def test_the_loss_is_read(model, loss, detail):
    adapter, _ = bind(model.fit(X, AMOUNT), X, None, icereport.Settings())
    assert adapter.objective.loss == loss
    assert detail == {
        "tweedie": adapter.objective.tweedie_power,
        "quantile": adapter.objective.quantiles,
    }.get(loss)


def test_quantiles_are_shown_as_such_and_chosen_by_number(assert_own_predictions):
    model = xgb(objective="reg:quantileerror", quantile_alpha=[0.1, 0.5, 0.9]).fit(X, AMOUNT)
    results = icereport.explain(model, X, AMOUNT.rename("price"), **REPORT).audit.outputs
    titles = [result.output.title for result in results]
    assert titles == ["10% quantile", "50% quantile", "90% quantile"]
    assert results[2].output.quantity() == "predicted 90% quantile of price"
    curves = icereport.ice(model, X, output=2, **QUICK)
    assert_own_predictions(curves, lambda rows: model.predict(rows)[:, 2], X, 1e-5)


@pytest.mark.parametrize("target", [AMOUNT, np.log(AMOUNT)])
def test_a_formula_for_the_log_of_the_target_has_its_own_fit(target):
    model = sm.formula.ols("np.log(price) ~ a + b", X.assign(price=AMOUNT)).fit()
    [result] = icereport.explain(model, X, target, **REPORT).audit.outputs
    assert result.fit["R²"] == pytest.approx(model.rsquared)
    assert result.output.subject == "np.log(price)"


@pytest.mark.parametrize(
    ("steps", "shift"),
    [
        ([FunctionTransformer(lambda y: np.log(y), np.exp)], 0),
        ([FunctionTransformer(np.log, np.exp), StandardScaler()], 0),
        ([FunctionTransformer(lambda y: np.log(y + 1), lambda y: np.exp(y) - 1)], 1),
    ],
)
def test_a_logarithm_of_the_target_is_known_by_what_it_does(steps, shift, assert_own_predictions):
    model = TransformedTargetRegressor(Ridge(), transformer=make_pipeline(*steps)).fit(X, AMOUNT)
    curves = icereport.ice(model, X, **QUICK)
    assert_own_predictions(curves, lambda rows: np.log(model.predict(rows) + shift), X)


@pytest.mark.parametrize(
    ("interaction", "words"), [(0, "scale that the model was fitted on"), (1, None)]
)
def test_any_other_transform_of_the_target_is_tried_as_the_additive_scale(interaction, words):
    with_product = FunctionTransformer(lambda rows: rows.assign(ab=interaction * rows.a * rows.b))
    regressor = make_pipeline(with_product, Ridge())
    model = TransformedTargetRegressor(regressor, transformer=PowerTransformer("box-cox"))
    model.fit(X, (9 + X.a - X.b + X.a * X.b / 2) ** 3)
    found = icereport.explain(model, X, **REPORT).audit.outputs[0].additive_scale
    assert getattr(found, "words", None) == words


def test_statsmodels_cox_model_gives_its_log_risk(assert_own_predictions):
    model = sm.PHReg(AMOUNT, X).fit()
    curves = icereport.ice(model, X, **QUICK)
    assert_own_predictions(curves, lambda rows: rows @ model.params, X)
    assert fit_of(model, np.c_[AMOUNT, np.ones(400)])["concordance"] > 0.9


@pytest.mark.parametrize("keeps_data", [True, False])
@pytest.mark.parametrize(
    "make",
    [
        lambda: sm.GLM(COUNTS, sm.add_constant(X), sm.families.Poisson(), exposure=YEARS).fit(),
        lambda: sm.Poisson(COUNTS, sm.add_constant(X), exposure=YEARS).fit(disp=0),
    ],
)
def test_a_model_with_an_exposure_has_the_right_fit_or_none(make, keeps_data):
    model = make()
    expected = mean_poisson_deviance(COUNTS, model.predict()) / YEARS.mean()
    if not keeps_data:
        model.remove_data()
    assert fit_of(model, COUNTS, exposure=YEARS)["Poisson deviance"] == pytest.approx(expected)
    assert not fit_of(model, COUNTS)


def test_lightgbm_with_an_init_score_has_the_right_fit_or_none():
    offset = 20 * YEARS
    model = lgbm(n_estimators=20).fit(X, AMOUNT + offset, init_score=offset)
    expected = r2_score(AMOUNT + offset, model.predict(X) + offset)
    assert fit_of(model, AMOUNT + offset, offset=offset)["R²"] == pytest.approx(expected)
    assert not fit_of(model, AMOUNT + offset)
    balanced = np.arange(400) % 2 * 2 - 1  # its average is zero
    assert fit_of(lgbm().fit(X, balanced), AMOUNT)
    assert fit_of(lgbm(reg_lambda=5).fit(X, balanced), AMOUNT)


@pytest.mark.parametrize("given", [{"exposure": YEARS}, {"offset": np.log(YEARS)}])
@pytest.mark.parametrize("as_booster", [False, True])
def test_xgboosts_base_margin_replaces_its_intercept(given, as_booster):
    model = xgb(objective="count:poisson", n_estimators=30)
    model.fit(X, COUNTS, base_margin=np.log(YEARS))
    expected = mean_poisson_deviance(COUNTS, model.predict(X, base_margin=np.log(YEARS)))
    expected /= np.mean(given.get("exposure", 1))
    explained = model.get_booster() if as_booster else model
    audit = icereport.explain(explained, X, COUNTS, **REPORT | given).audit
    assert audit.outputs[0].fit["Poisson deviance"] == pytest.approx(expected, rel=1e-4)
    assert audit.about.path == "tree sweep"


def test_xgboost_that_was_fitted_to_a_rate_keeps_its_intercept():
    model = xgb(objective="count:poisson", n_estimators=30)
    model.fit(X, COUNTS / YEARS, sample_weight=YEARS)
    expected = mean_poisson_deviance(COUNTS, model.predict(X) * YEARS) / YEARS.mean()
    found = fit_of(model, COUNTS, exposure=YEARS)["Poisson deviance"]
    assert found == pytest.approx(expected, rel=1e-4)


def zero_inflated(inflation):
    counts = COUNTS * (RNG.random(400) < 0.7)
    model = sm.ZeroInflatedPoisson(counts, sm.add_constant(X), exog_infl=inflation(X)).fit(disp=0)

    def predict(rows):
        exog = sm.add_constant(rows, has_constant="add")
        return np.log(model.predict(exog, exog_infl=inflation(rows)))

    return model, predict


def gam(from_formula):
    from statsmodels.gam.api import BSplines, GLMGam

    splines = BSplines(X[["b"]], df=[5], degree=[3])
    if from_formula:
        model = GLMGam.from_formula("y ~ a", X.assign(y=AMOUNT), smoother=splines).fit()
        return model, lambda rows: model.predict(rows, rows[["b"]])
    model = GLMGam(AMOUNT, sm.add_constant(X[["a"]]), smoother=splines).fit()
    return model, lambda rows: model.predict(np.c_[np.ones(len(rows)), rows.a], rows[["b"]])


def negative_binomial_without_data():
    model = sm.NegativeBinomial(COUNTS, sm.add_constant(X)).fit(disp=0)
    model.remove_data()
    return model, lambda rows: model.params["const"] + rows @ model.params[["a", "b"]]


@pytest.mark.parametrize(
    "make",
    [
        lambda: zero_inflated(lambda rows: None),
        lambda: zero_inflated(lambda rows: sm.add_constant(rows[["b"]], has_constant="add")),
        lambda: zero_inflated(lambda rows: np.c_[np.ones(len(rows)), rows.b]),
        lambda: gam(from_formula=True),
        lambda: gam(from_formula=False),
        negative_binomial_without_data,
    ],
)
def test_statsmodels_with_more_parameters_than_columns(make, assert_own_predictions):
    with warnings.catch_warnings(action="ignore"):
        model, predict = make()
    assert_own_predictions(icereport.ice(model, X[["b", "a"]], **QUICK), predict, X)


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ({"pred_early_stop": True, "pred_early_stop_freq": 1}, "batched predictions"),
        ({"a_setting_of_the_future": 1}, "batched predictions"),
        ({"min_data": 5, "max_bin": 63, "extra_trees": True}, "tree sweep"),
    ],
)
def test_the_tree_sweep_declines_a_setting_that_is_not_for_training(
    options, path, assert_own_predictions
):
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1, **options)
    model.set_params(**{"pred_early_stop_margin": 2} if "pred_early_stop" in options else {})
    curves = icereport.ice(model.fit(X, X.a > X.b), X, **QUICK)
    assert curves.path.startswith(path)
    assert_own_predictions(curves, lambda rows: model.predict(rows, raw_score=True), X)


def test_a_booster_of_coxs_likelihood_gives_a_log_risk(assert_own_predictions):
    model = xgb(objective="survival:cox").fit(X, AMOUNT)
    curves = icereport.ice(model, X, **QUICK)
    assert_own_predictions(curves, lambda rows: np.log(model.predict(rows)), X, 1e-5)
    assert list(fit_of(model, np.c_[AMOUNT, np.ones(400)])) == ["concordance"]
    assert not fit_of(model, AMOUNT)
