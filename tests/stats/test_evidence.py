"""Verdicts on tables whose interactions are known. benchmarks/evidence.py runs far more."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit, softmax
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from statsmodels.stats.multitest import multipletests

import icereport
from icereport.stats.evidence.score_test import holm

QUICK = {"lineups": 0, "rows": 100, "grid": 16, "jobs": 1}
LIGHT = {"n_estimators": 20, "learning_rate": 0.25, "num_leaves": 12, "n_jobs": 1, "verbose": -1}


def table(rng, rows, correlation=0.0):
    """Four standard normal features, of which `a` is correlated with `c`."""
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    return X.assign(a=correlation * X.c + np.sqrt(1 - correlation**2) * X.a)


def additive(X):
    return X.a + np.sin(3 * X.b) + X.c**2


def with_ad(size):
    return lambda X: additive(X) + size * X.a * X.d


def sample(seed, mean, rows=2000, correlation=0.0):
    rng = np.random.default_rng(seed)
    X = table(rng, rows, correlation)
    return X, mean(X) + rng.normal(size=rows)


def audit(model, X, y, **settings):
    return icereport.explain(model, X, y, **QUICK | settings)


def verdicts(report):
    return dict(report.ranking.select("feature", "verdict").iter_rows())


def confirmed(report):
    return {name for name, verdict in verdicts(report).items() if verdict == "confirmed"}


def confirmed_pairs(report):
    pairs = report.pairs.filter(verdict="confirmed").select("feature", "partner")
    return {"".join(sorted(names)) for names in pairs.iter_rows()}


def row(report, name):
    return report.ranking.filter(feature=name).row(0, named=True)


def test_holm_equals_statsmodels():
    p_values = np.random.default_rng(0).uniform(0, 0.2, 30).round(2)
    np.testing.assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize("drawn", [0.3, 0.6, 1.2])
def test_the_share_borne_out_and_the_gain_follow_from_the_sizes(drawn):
    real = 0.6
    X, y = sample(0, with_ad(real), rows=6000)
    found = row(audit(with_ad(drawn), X, y, held_out=True, rows=1000), "a")
    assert found["verdict"] == "confirmed"
    assert found["borne_out"] == pytest.approx(real / drawn, rel=0.12)
    # The squared error is 1 + real² without the term, and 1 + (real - drawn)² with it.
    assert found["gain"] == pytest.approx(1 - (1 + (real - drawn) ** 2) / (1 + real**2), abs=0.05)


@pytest.mark.parametrize("real", [0, -0.6])
def test_an_absent_or_reversed_interaction_is_contradicted(real):
    report = audit(with_ad(0.6), *sample(1, with_ad(real)), held_out=True)
    assert verdicts(report) == {"a": "contradicted", "d": "contradicted", "b": None, "c": None}
    assert row(report, "a")["gain"] < 0
    assert report.pairs["verdict"][0] == "contradicted"


def test_a_small_interaction_on_few_rows_is_undecided():
    report = audit(with_ad(0.05), *sample(2, with_ad(0.05), rows=150), held_out=True)
    assert verdicts(report)["a"] == "undecided"


@pytest.mark.parametrize("held_out", [True, False])
def test_noise_and_correlates_are_seldom_confirmed_and_the_real_pair_is(held_out):
    """`c` interacts with `d`. A naive test also confirms `a`, which is correlated with `c`."""

    def mean(X):
        return additive(X) + X.c * X.d

    runs = 10
    false_reports = 0
    for seed in range(runs):
        X, y = sample(seed, mean, rows=1000, correlation=0.8)
        model = LGBMRegressor(**LIGHT).fit(X, y)
        if held_out:
            X, y = sample(100 + seed, mean, rows=1000, correlation=0.8)
        report = audit(model, X, y, held_out=held_out, pairs=[("c", "d"), ("a", "d")], seed=seed)
        assert "d" in confirmed(report)
        assert "cd" in confirmed_pairs(report)
        false_reports += bool(confirmed(report) & {"a", "b"} or "ad" in confirmed_pairs(report))
    assert false_reports <= 1


def test_a_default_booster_on_additive_data_is_contradicted():
    X, y = sample(3, additive)
    report = audit(LGBMRegressor(n_jobs=1, verbose=-1).fit(X, y), X, y)
    assert report.ranking["score"][0] > 0.1
    assert list(verdicts(report).values()).count("contradicted") >= 3
    assert not confirmed(report) and not confirmed_pairs(report)


def test_two_classes():
    rng = np.random.default_rng(4)
    X = table(rng, 3000)
    y = np.where(rng.random(3000) < expit(X.b + 1.2 * X.a * X.d), "yes", "no")
    report = audit(LGBMClassifier(**LIGHT).fit(X, y), X, y)
    assert confirmed(report) == {"a", "d"}
    assert confirmed_pairs(report) == {"ad"}


def test_three_classes():
    rng = np.random.default_rng(5)
    X = table(rng, 3000)
    chances = softmax(np.column_stack([1.5 * X.a * X.d, X.b, X.c]), axis=1)
    y = (rng.random((3000, 1)) > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
    report = audit(LGBMClassifier(**LIGHT).fit(X, y), X, y, pairs=1)
    assert confirmed(report.select(0)) == {"a", "d"}
    assert not any(confirmed(report.select(label)) & {"b", "c"} for label in (1, 2))


def test_rates_with_weights_and_a_nominal_feature():
    rng = np.random.default_rng(6)
    X = table(rng, 4000).assign(d=pd.Categorical(rng.choice(list("uvw"), 4000)))
    years = rng.uniform(0.1, 1, 4000)
    claims = rng.poisson(years * np.exp(0.3 * X.b + 0.7 * X.a * (X.d == "v")))
    model = LGBMRegressor(objective="poisson", **LIGHT).fit(X, claims / years, sample_weight=years)
    weighted = audit(model, X, claims / years, weights=years)
    assert confirmed(weighted) == {"a", "d"}
    assert confirmed(audit(model, X, claims, exposure=years)) == {"a", "d"}


def test_copies_in_one_group_are_no_further_evidence():
    X, y = sample(7, with_ad(0.1), rows=300)
    copied = np.repeat(np.arange(300), 6)
    jitter = np.random.default_rng(0).normal(0, 0.01, len(copied))
    repeated = (with_ad(0.1), X.iloc[copied], y.iloc[copied] + jitter)
    once = row(audit(with_ad(0.1), X, y, held_out=True), "a")["p_value"]
    grouped = row(audit(*repeated, held_out=True, groups=copied), "a")["p_value"]
    found = row(audit(*repeated, held_out=True), "a")["p_value"]
    apart = row(audit(*repeated, held_out=True, groups=np.arange(len(copied))), "a")["p_value"]
    assert once / 5 < grouped < 5 * once
    assert found == pytest.approx(grouped)
    assert apart < grouped / 5


def test_no_refit_is_asked_about_a_group_that_it_saw():
    X, y = sample(8, with_ad(0.6), rows=600)
    X["customer"] = np.arange(600) // 3
    overlaps = []

    def fit(seen, target):
        customers = set(seen.customer)

        def predict(rows):
            overlaps.append(len(customers & set(rows.customer)))
            return with_ad(0.6)(rows) + np.mean(target)

        return predict

    settings = {"fit": fit, "groups": X.customer, "features": ["a", "d"]}
    report = audit(with_ad(0.6), X, y, **settings)
    assert confirmed(report) == {"a", "d"}
    # Each refit also predicts some common rows, to show that the refits differ.
    assert overlaps.count(0) >= report.audit.testing.refits >= 2


@pytest.mark.parametrize(
    ("has_target", "settings", "advice"),
    [(False, {}, "pass `y`"), (True, {"refits": 0}, "held_out"), (True, {}, "held_out")],
    ids=["no target", "no refits", "a function cannot be refitted"],
)
def test_without_a_test_there_is_no_verdict_and_the_report_says_what_to_pass(
    has_target, settings, advice
):
    X, y = sample(9, with_ad(0.6), rows=300)
    report = audit(with_ad(0.6), X, y if has_target else None, **settings)
    for frame in (report.ranking, report.pairs):
        for column in ("verdict", "p_value", "borne_out", "gain"):
            assert frame[column].is_null().all()
    assert advice in report.audit.testing.untested_reason
    assert "the model only" in report.findings[0]


def test_a_fit_that_returns_the_audited_model_gives_no_verdict():
    X, y = sample(10, additive, rows=500)
    model = LGBMRegressor(**LIGHT).fit(X, y)
    report = audit(model, X, y, fit=lambda rows, target: model)
    assert set(verdicts(report).values()) == {None}


def test_ranking_by_gain_puts_the_real_interaction_above_a_larger_false_one():
    def model(X):
        return with_ad(0.5)(X) + X.b * X.c

    X, y = sample(11, with_ad(0.5))
    assert set(audit(model, X, y, held_out=True).ranking["feature"][:2]) == {"b", "c"}
    by_gain = audit(model, X, y, held_out=True, rank_by="gain").ranking
    assert set(by_gain["feature"][:2]) == {"a", "d"}
    assert by_gain["gain"].is_sorted(descending=True)
    with pytest.raises(icereport.SettingsError, match="pass `y`"):
        audit(model, X, None, rank_by="gain")


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_targets_unit_changes_nothing(unit):
    X, y = sample(12, with_ad(0.2), rows=500)
    plain = row(audit(with_ad(0.3), X, y, held_out=True), "a")
    scaled = row(audit(lambda t: unit * with_ad(0.3)(t), X, unit * y, held_out=True), "a")
    for name in ("p_value", "borne_out", "gain"):
        assert scaled[name] == pytest.approx(plain[name], rel=1e-4)


def test_verdicts_survive_saving(tmp_path):
    report = audit(with_ad(0.6), *sample(13, with_ad(0.6), rows=500), held_out=True)
    report.save(tmp_path / "audit.json")
    loaded = icereport.load(tmp_path / "audit.json")
    assert confirmed(loaded) == {"a", "d"}
    assert loaded.ranking.equals(report.ranking)
    assert loaded.pairs.equals(report.pairs)


@pytest.mark.parametrize("kind", ["the hour of a time", "the last digit"])
def test_a_true_function_that_is_finer_than_any_grid_is_confirmed_at_its_size(kind):
    rng = np.random.default_rng(14)
    numbers = rng.integers(0, 24 * 365, 3000)
    X = pd.DataFrame({"a": rng.normal(size=3000), "fine": numbers})
    if kind == "the hour of a time":
        X["fine"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(numbers, "h")

    def model(rows):
        is_on = rows.fine % 10 < 3 if kind == "the last digit" else rows.fine.dt.hour.between(8, 18)
        return (1 + rows.a) * is_on

    report = audit(model, X, model(X) + rng.normal(0, 0.5, 3000), held_out=True, grid=3)
    assert confirmed(report) == {"a", "fine"}
    assert row(report, "fine")["borne_out"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("held_out", [True, False])
def test_no_test_depends_on_the_rows_or_the_grid_that_are_drawn(held_out):
    model = LGBMRegressor(**LIGHT).fit(*sample(15, with_ad(0.3), rows=600))
    X, y = sample(16, with_ad(0.3), rows=600)
    few = {"rows": 20, "grid": 2, "grid_range": (0.45, 0.55)}
    first, second = (
        audit(model, X, y, held_out=held_out, pairs=0, **shown).ranking.sort("feature")
        for shown in (few, {"rows": 300, "grid": 30})
    )
    assert first["verdict"].null_count() == 0
    assert first.select("verdict", "p_value").equals(second.select("verdict", "p_value"))


def test_the_rest_of_a_long_table_is_used_where_a_sample_leaves_doubt():
    def model(X):
        return with_ad(0.03)(X) + X.b * X.c

    X, y = sample(17, model, rows=27_143)
    report = audit(model, X, y, held_out=True, pairs=0)
    assert confirmed(report) == {*"abcd"}
    assert [report[name].evidence.rows for name in "abcd"] == [27_143, 6000, 6000, 27_143]
    assert "6,000 rows, and where those left doubt on 27,143 rows" in report.to_markdown()


@pytest.mark.parametrize(("rows", "refits"), [(17_000, 2), (12_500, 3)])
def test_a_long_table_needs_fewer_refits_of_the_same_size(rows, refits):
    X, y = sample(18, with_ad(0.02), rows)
    model = make_pipeline(PolynomialFeatures(2), Ridge()).fit(X, y)
    testing = audit(model, X, y, pairs=0).audit.testing
    assert (testing.rows, testing.refits, testing.refit_rows) == (rows, refits, 8000)


def test_a_feature_that_another_determines_is_said_to_be_indistinguishable_from_it():
    X, noisy = sample(18, additive, rows=1000)
    X["messages"] = np.maximum(X.pop("b") * 20, 0).round()
    X["plan"] = np.where(X.messages > 0, "yes", "no")

    def model(rows):
        return rows.a + rows.c**2 + (rows.plan == "yes") * rows.d + rows.a * rows.messages / 20

    report = audit(model, X, model(X) + noisy - X.a - X.c**2, held_out=True)
    assert verdicts(report)["plan"] == "undecided"
    assert "messages determines plan" in report["plan"].evidence.undecided_reason
    assert not report["messages"].evidence.determined_by
