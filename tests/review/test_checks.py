import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import icereport

from simulations import empty_quadrant, uniform

X = uniform(400, ["age", "income", "debt", "zip", "rent"])


def model(t):
    return t.age + t.income * np.where(t.debt > 0.8, -1, 2) - t.rent


@pytest.fixture(scope="module")
def report():
    return icereport.explain(model, X)


@pytest.mark.parametrize(
    ("rules", "passed"),
    [
        ({"additive": ["age"]}, True),
        ({"additive": ["age", "income"]}, False),
        ({"additive": ["income"], "tolerance": 5}, True),
        ({"additive": ["income"], "warn": ["additive"]}, True),
        ({"increasing": ["age"], "decreasing": ["rent"]}, True),
        ({"increasing": ["zip"], "decreasing": ["zip"]}, True),
        ({"decreasing": ["age"]}, False),
        ({"increasing": ["income"], "max_breach_share": 0.2}, True),
        ({"unused": ["zip"]}, True),
        ({"unused": ["age"]}, False),
        ({"forbidden_pairs": [("age", "income")]}, True),
        ({"forbidden_pairs": [("debt", "income")]}, False),
        ({"max_score": 0.9}, True),
        ({"max_score": 0}, False),
        ({"max_score": {"age": 0}}, True),
        ({"max_score": {"income": 0.1}}, False),
        ({"max_extrapolated_share": 0.05}, True),
    ],
)
def test_each_rule_passes_and_fails(rules, passed, report):
    assert icereport.check(report, **rules).passed is passed


def test_direction_is_judged_on_every_curve_not_the_average(report):
    assert (np.diff(report["income"].pdp) > 0).all()
    [failure] = icereport.check(report, increasing=["income"]).failures
    assert f"{(X.debt > 0.8).mean():.1%} of rows" in failure.detail
    worst = int(failure.detail.split("Worst: row ")[1].split()[0])
    assert X.debt[worst] > 0.8
    assert f"falls by {np.ptp(X.income):.3g}" in failure.detail


def test_many_falls_below_the_tolerance_add_up():
    report = icereport.explain(lambda t: t.age - 0.01 * t.rent, X)
    assert not icereport.check(report, increasing=["rent"], tolerance=0.01)


def test_ordered_levels_can_rise_and_unordered_ones_cannot():
    table = X.assign(band=pd.cut(X.age, 3, labels=["low", "mid", "high"]), town=["p", "q"] * 200)
    report = icereport.explain(lambda t: t.band.cat.codes + (t.town == "p"), table)
    assert icereport.check(report, increasing=["band"])
    assert not icereport.check(report, decreasing=["band"])
    with pytest.raises(icereport.SettingsError, match="no declared order"):
        icereport.check(report, increasing=["town"])


def test_a_weak_forbidden_pair_is_found_beneath_strong_ones():
    def weak(t):
        return 5 * t.age * (t.debt > 0) + 5 * t.income * (t.rent > 0) + 1.0 * t.age * t.income

    report = icereport.explain(weak, X, pairs=2)
    [failure] = icereport.check(
        report, forbidden_pairs=[("age", "income"), ("debt", "rent")]
    ).failures
    assert failure.subject == "age × income"


def test_the_ceiling_on_extrapolation():
    report = icereport.explain(lambda t: t.x1, empty_quadrant(400, irrelevant=1))
    assert {
        failure.subject for failure in icereport.check(report, max_extrapolated_share=0.05).failures
    } == {
        "x1",
        "x2",
    }


def test_the_ceiling_on_the_rise_over_a_baseline(report, tmp_path):
    icereport.explain(lambda t: t.age, X).save(tmp_path / "old.json")
    verdict = icereport.check(report, max_score_rise=0.05, baseline=tmp_path / "old.json")
    assert {failure.subject for failure in verdict.failures} == {"income", "debt"}
    assert icereport.check(report, max_score_rise=0, baseline=report)


@pytest.mark.parametrize(
    "used", [X.columns, ["age", "income"]], ids=["dropped by a pipeline", "not handed over"]
)
def test_a_column_that_the_model_never_reads_is_unused(used):
    pipeline = make_pipeline(
        make_column_transformer(("passthrough", ["age", "income"])), LinearRegression()
    )
    report = icereport.explain(pipeline.fit(X[used], X.age), X)
    assert icereport.check(report, unused=["zip"], additive=["zip"])
    with pytest.raises(icereport.UnknownNameError):
        icereport.check(report, unused=["zipp"])


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"addtive": ["age"]}, "did you mean 'additive'"),
        ({"additive": ["agee"]}, "did you mean 'age'"),
        ({"max_score": {"agee": 1}}, "did you mean 'age'"),
        ({"forbidden_pairs": [("age", "incme")]}, "did you mean 'income'"),
        ({"additive": []}, "no rule"),
        ({"tolerance": 0.1}, "no rule"),
        ({"max_score": "low"}, "number"),
        ({"max_score": float("nan")}, "number"),
        ({"max_extrapolated_share": 30}, "share of at most 1"),
        ({"max_score_rise": 0.1}, "baseline"),
        ({"additive": ["age"], "warn": ["aditive"]}, "not a rule"),
    ],
)
def test_a_rule_that_cannot_be_judged_never_passes(rules, message, report):
    with pytest.raises(icereport.IceReportError, match=message):
        icereport.check(report, **rules)


def test_a_feature_that_was_not_swept_cannot_pass():
    with pytest.raises(icereport.UnknownNameError, match="left out of `features`"):
        icereport.check(icereport.explain(model, X, features=["age"]), additive=["income"])


def test_results_show_in_the_files_and_in_pytest(report):
    verdict = icereport.check(report, additive=["income"])
    assert "It interacts with debt" in verdict.report.to_html()
    assert "It interacts with debt" in verdict.report.to_markdown()
    with pytest.raises(AssertionError, match="FAILED additive: income"):
        verdict.assert_passed()


def test_a_forbidden_pair_cannot_hide_in_a_three_way_interaction():
    def triple(t):
        return t.age * t.income * t.debt

    rule = {"forbidden_pairs": [("age", "income")]}
    assert not icereport.check(icereport.explain(triple, X, pairs=0), **rule)

    rule["allow_sample"] = True
    with pytest.raises(icereport.SettingsError, match="cannot tell"):
        icereport.check(icereport.explain(triple, X, pairs=0), **rule)
    assert not icereport.check(icereport.explain(triple, X), **rule)
    report = icereport.explain(triple, X, also_pairs=rule["forbidden_pairs"])
    [pair] = [one for one in report.audit.outputs[0].pairs if "debt" not in one.names]
    assert pair.row_strength == pytest.approx(3**-1.5, rel=0.15)
    assert not icereport.check(report, **rule)


def test_a_ceiling_sees_an_interaction_through_missing_values():
    report = icereport.explain(
        lambda t: t.age + 3 * t.income * t.debt.isna(), X.assign(debt=X.debt.mask(X.zip > 0.5))
    )
    assert not icereport.check(report, max_score={"debt": 0.05})


def test_a_column_read_through_its_dummy_does_not_pass_as_unused():
    table = X.assign(sex=np.where(X.zip > 0, "f", "m"), sex_m=X.zip <= 0)
    report = icereport.explain(LinearRegression().fit(table[["age", "sex_m"]], X.zip), table)
    with pytest.raises(icereport.UnknownNameError):
        icereport.check(report, unused=["sex"])


def test_too_few_rows_cannot_pass():
    with pytest.raises(icereport.SettingsError, match="too few"):
        icereport.check(icereport.explain(model, X, rows=1), additive=["income"], allow_sample=True)


def test_a_named_baseline_wins_over_a_comparisons_own_and_other_data_is_mentioned():
    comparison = icereport.compare(model, model, X)
    assert icereport.check(comparison, max_score_rise=0)
    verdict = icereport.check(
        comparison, max_score_rise=0, baseline=icereport.explain(lambda t: t.age, X.head(99))
    )
    assert "built on other data" in verdict.failures[0].detail
