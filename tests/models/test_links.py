"""A link is not an interaction, and a fit is measured by the model's own loss and cut-off."""

import numpy as np
import pytest
from scipy.special import expit, logit, ndtri, softmax
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance, r2_score, roc_auc_score
from sklearn.svm import LinearSVC

import icereport

from exporting import to_onnx
from simulations import uniform

X = uniform(600, "abc")
QUICK = {"rows": 60, "grid": 6, "lineups": 0, "jobs": 1}
RNG = np.random.default_rng(5)
GRADES = np.digitize(2 * X.a + 2 * X.b + RNG.logistic(size=len(X)), [-1.5, 0, 1.5])
EVENTS = (RNG.random(len(X)) < expit(2 * X.a - 2)).astype(int).to_numpy()


def verdicts(report):
    return dict(report.ranking.select("feature", "verdict").rows())


def assert_shown(report):
    assert report.audit.outputs[0].output.scale_word() in report.to_html()
    assert report.audit.outputs[0].output.scale_word() in report.to_markdown()


@pytest.mark.parametrize(
    ("distr", "scale", "link"), [("logit", "logodds", logit), ("probit", "probit", ndtri)]
)
def test_an_ordinal_model_is_additive_on_its_cumulative_scale(distr, scale, link):
    ordinal = pytest.importorskip("statsmodels.miscmodels.ordinal_model")
    model = ordinal.OrderedModel(GRADES, X, distr=distr).fit(method="bfgs", disp=0)
    report = icereport.explain(model, X, GRADES, held_out=True, **QUICK | {"lineups": ["a"]})
    assert list(report.outputs) == [1, 2, 3] and not report.alarms
    for grade, result in zip(report.outputs, report.audit.outputs, strict=True):
        one = report.select(grade)
        assert (one.scale, one.ranking["score"].max()) == (scale, 0)
        assert (
            result.output.subject
            == ["class 1 or higher", "class 2 or higher", "class 3"][grade - 1]
        )
        assert result.output.title == result.output.subject.removeprefix("class ")
        rows = X.iloc[one["a"].rows].assign(a=one["a"].grid[2])
        expected = link(model.predict(rows.to_numpy())[:, grade:].sum(axis=1))
        np.testing.assert_allclose(one["a"].ice[:, 2], expected, atol=1e-9)
        at_least = model.predict(X.to_numpy())[:, grade:].sum(axis=1)
        assert result.fit["AUC"] == pytest.approx(roc_auc_score(grade <= GRADES, at_least))
    assert "cumulative scale" in report.audit.lineup_failures.popitem()[1]
    assert_shown(report)

    by_class = icereport.ice(model, X, scale="response", output=1, rows=5, grid=3)["a"]
    rows = X.iloc[by_class.rows].assign(a=by_class.grid[0]).to_numpy()
    np.testing.assert_allclose(by_class.ice[:, 0], model.predict(rows)[:, 1])


def test_any_ordinal_model_is_known_by_trial_and_keeps_its_real_interactions():
    def model(rows):
        beyond = expit((3 * rows.a * rows.b + rows.c).to_numpy()[:, None] - [-1, 1])
        return -np.diff(beyond, prepend=1, append=0)

    y = np.digitize(3 * X.a * X.b + X.c + np.random.default_rng(1).logistic(size=len(X)), [-1, 1])
    report = icereport.explain(model, X, y, held_out=True, **QUICK).select(2)
    assert verdicts(report) == {"a": "confirmed", "b": "confirmed", "c": None}


def test_classes_without_an_order_stay_centred():
    model = LogisticRegression().fit(X, GRADES)
    assert icereport.explain(model, X, **QUICK).scale == "centered_logodds"
    shares = icereport.explain(lambda rows: softmax(rows.to_numpy(), axis=1), X, **QUICK)
    assert shares.scale == "response"


def lightgbm(**settings):
    library = pytest.importorskip("lightgbm")
    return library.LGBMRegressor(objective="cross_entropy", verbose=-1, n_jobs=1, **settings)


def xgboost(**settings):
    library = pytest.importorskip("xgboost")
    return library.XGBRegressor(objective="reg:logistic", n_jobs=1, **settings)


@pytest.mark.parametrize("booster", [lightgbm, xgboost])
def test_stumps_with_a_logistic_link_are_additive(booster):
    shares = expit(3 * X.a + 3 * X.b)
    model = booster(max_depth=1, n_estimators=60, learning_rate=0.5).fit(X, shares)
    for y in (None, shares):
        report = icereport.explain(model, X, y, **QUICK)
        assert (report.scale, report.ranking["score"].max()) == ("logodds", 0)
    assert report.audit.outputs[0].fit["R²"] == pytest.approx(r2_score(shares, model.predict(X)))
    assert not report.alarms
    assert_shown(report)


@pytest.mark.parametrize("held_out", [False, True])
def test_proportions_still_test_a_real_interaction(held_out):
    mean = expit(3 * X.a * X.b + 2 * X.c)
    first, second = np.random.default_rng(2).binomial(20, mean, (2, len(X))) / 20
    model = lightgbm(n_estimators=60, num_leaves=8, learning_rate=0.2).fit(X, first)
    y = second if held_out else first
    found = verdicts(icereport.explain(model, X, y, held_out=held_out, **QUICK))
    assert found["a"] == found["b"] == "confirmed" != found["c"]


@pytest.mark.parametrize(
    ("function", "scale"),
    [
        (lambda rows: expit(2 * rows.a + rows.b), "logodds"),
        (lambda rows: expit(2 * rows.a * rows.b + rows.c).astype("float32"), "logodds"),
        (lambda rows: expit(rows.a + rows.b - 9), "logodds"),
        (lambda rows: expit(5 * rows.a + 60 * rows.b), "logodds"),
        (lambda rows: 0.5 + rows.a / 5 + rows.b * rows.c / 5, "response"),
        (lambda rows: np.exp(rows.a + rows.b - 6), "response"),
        (lambda rows: 0.4 + 0.2 * (rows.a > 0), "response"),
    ],
)
def test_a_trial_shows_a_functions_logistic_link(function, scale):
    assert icereport.explain(function, X, **QUICK).scale == scale


def test_opposite_effects_are_not_folded_away_by_a_scale():
    table = X.assign(group=np.where(X.b > 0, "up", "down"))[["a", "group"]]
    report = icereport.explain(
        lambda rows: rows.a * np.where(rows.group == "up", 1, -1), table, **QUICK
    )
    assert report.audit.outputs[0].additive_scale is None
    assert not any("only through the scale" in finding for finding in report.findings)


class Cautious(LogisticRegression):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.23).astype(int)


class Unrelated(LogisticRegression):
    threshold = 0.9  # no row reaches it, and no decision depends on it


def with_cut_off(model, cut_off):
    selection = pytest.importorskip("sklearn.model_selection")
    if not hasattr(selection, "FixedThresholdClassifier"):
        pytest.skip("it came with scikit-learn 1.5")
    return selection.FixedThresholdClassifier(model, threshold=cut_off)


@pytest.mark.parametrize(
    ("make", "cut_off"),
    [
        (lambda: with_cut_off(LogisticRegression(), 0.1), 0.1),
        (lambda: with_cut_off(LinearSVC(dual=False), -0.6), -0.6),
        (Cautious, 0.23),
        (LogisticRegression, None),
        (Unrelated, None),
    ],
)
def test_decisions_are_the_models_own(make, cut_off):
    model = make().fit(X, EVENTS)
    audit = icereport.explain(model, X, EVENTS, refits=0, **QUICK).audit
    assert audit.outputs[0].fit["accuracy"] == pytest.approx(np.mean(model.predict(X) == EVENTS))
    assert audit.threshold == pytest.approx(cut_off, abs=0.002)
    if cut_off is not None:
        assert audit.outcomes.summary.share_above == pytest.approx([model.predict(X).mean()])
        first = icereport.explain(model, X, output=0, **QUICK).audit.outcomes.summary
        assert first.share_above == pytest.approx([1 - model.predict(X).mean()])
        assert icereport.explain(model, X, threshold=0.3, **QUICK).audit.threshold == 0.3


def catboost_fit(loss, y):
    settings = {"depth": 1, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
    model = pytest.importorskip("catboost").CatBoostRegressor(40, loss_function=loss, **settings)
    report = icereport.explain(model.fit(X, y), X, y, **QUICK)
    assert not report.alarms
    return model, report.audit.outputs[0]


def test_catboosts_quantile_of_a_logarithm():
    y = np.exp(X.a + np.random.default_rng(0).normal(0, 0.3, len(X)))
    model, result = catboost_fit("LogLinQuantile:alpha=0.8", y)
    expected = mean_pinball_loss(y, np.exp(model.predict(X)), alpha=0.8)
    assert (result.output.scale, result.fit["pinball loss"]) == ("log", pytest.approx(expected))


def test_catboosts_expectile():
    y = X.a + np.random.default_rng(0).normal(0, 1, len(X))
    model, result = catboost_fit("Expectile:alpha=0.9", y)
    errors = y - model.predict(X)
    expected = np.mean(np.where(errors > 0, 0.9, 0.1) * errors**2)
    assert result.fit["expectile loss"] == pytest.approx(expected) and "R²" not in result.fit


def test_the_poisson_deviance_is_one_number():
    rng = np.random.default_rng(0)
    years = rng.uniform(0.1, 1, len(X))
    claims = rng.poisson(years * np.exp(X.a))
    model = PoissonRegressor(alpha=0).fit(X, claims / years, sample_weight=years)
    expected = mean_poisson_deviance(claims / years, model.predict(X), sample_weight=years)
    for y, given in ((claims, {"exposure": years}), (claims / years, {"weights": years})):
        audit = icereport.explain(model, X, y, **given, **QUICK).audit
        fit = audit.outputs[0].fit
        assert fit["Poisson deviance"] == pytest.approx(expected)
        assert fit["deviance explained"] == pytest.approx(model.score(X, claims / years, years))
        assert audit.outcomes.summary.losses.by_block.sum() == pytest.approx(expected)


def test_onnx_with_an_output_for_each_class():
    rows = X.to_numpy(np.float32)
    for y in (EVENTS, GRADES):
        model = LogisticRegression().fit(rows, y)
        report = icereport.explain(
            to_onnx(model, rows[:1], options={"zipmap": "columns"}), rows, **QUICK
        )
        assert "logodds" in report.scale
        assert all(report.select(label).ranking["score"].max() == 0 for label in report.outputs)
