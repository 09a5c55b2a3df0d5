"""A rule cannot be declared in one place and be missing from another."""

import subprocess
import sys

import pytest

import icereport
from icereport.review import baseline_rules, checks, rules
from icereport.settings.policy import CheckKeywords, Policy

from simulations import uniform

X = uniform(100, ["age", "income"])

# For each rule, a value that the model `age * income` breaks.
BROKEN = {
    "additive": ["age"],
    "increasing": ["age"],
    "decreasing": ["age"],
    "unused": ["age"],
    "forbidden_pairs": [("age", "income")],
    "no_fall_if_missing": ["age"],
    "no_rise_if_missing": ["age"],
    "max_score": 0,
    "max_extrapolated_share": 0,
    "max_score_rise": 0,
    "max_mean_shift": 0,
    "max_loss_rise": 0,
    "max_flipped_share": 0,
}
MODIFIERS = {
    "baseline",
    "tolerance",
    "max_breach_share",
    "near_data",
    "allow_sample",
    "exceptions",
    "warn",
    "output",
}


@pytest.fixture(scope="module")
def table():
    # Correlated columns, so that some curve points are extrapolated.
    return X.assign(income=X.age + 0.05 * X.income)


@pytest.fixture(scope="module")
def report(table):
    return icereport.explain(
        lambda t: t.age.fillna(0) * t.income, table, table.age, threshold=0.1, refits=0, lineups=0
    )


@pytest.fixture(scope="module")
def baseline(table):
    return icereport.explain(lambda t: t.age, table)


def test_the_typed_keywords_are_the_fields_of_the_policy():
    assert list(CheckKeywords.__annotations__) == Policy.names()


def test_a_field_is_a_rule_unless_it_is_known_to_modify_rules():
    assert set(Policy.names()) - set(checks.JUDGES) == MODIFIERS


def test_every_judge_belongs_to_one_rule():
    written = [name for name in vars(rules) | vars(baseline_rules) if name.startswith("judge_")]
    assert sorted(written) == sorted(Policy.judge_names().values())


# A function declares no constraints, so that rule is broken in test_every_row.py.
@pytest.mark.parametrize("rule", [one for one in checks.JUDGES if one != "declared_constraints"])
def test_every_rule_can_fail_and_can_be_made_a_warning(rule, report, baseline):
    policy = {rule: BROKEN[rule], "baseline": baseline}
    assert {failure.rule for failure in icereport.check(report, **policy).failures} == {rule}
    warned = icereport.check(report, **policy, warn=[rule])
    assert warned.passed
    assert "warning" in {result.status for result in warned.results}


@pytest.mark.parametrize("rule", checks.JUDGES)
def test_a_rule_that_yields_no_result_is_an_error(rule, report, baseline, monkeypatch):
    monkeypatch.setitem(checks.JUDGES, rule, lambda evidence, value: [])
    # Neither the results of other rules nor `warn` may cover for it.
    with pytest.raises(icereport.SettingsError, match=f"`{rule}` found nothing to judge"):
        icereport.check(
            report, **BROKEN | {rule: BROKEN.get(rule, True)}, baseline=baseline, warn=[rule]
        )


def test_an_empty_table_of_ceilings_is_refused(report):
    with pytest.raises(icereport.SettingsError, match="at least one feature"):
        icereport.check(report, additive=["age"], max_score={})


def test_the_table_of_rules_is_read_without_numpy():
    script = "import sys, icereport.settings.policy; print('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "False"


@pytest.mark.parametrize("row_values", [True, False])
def test_a_breach_names_its_row_only_if_the_report_keeps_rows(row_values):
    report = icereport.explain(lambda t: t.age * t.income, X, row_values=row_values)
    [failure] = icereport.check(report, increasing=["age"]).failures
    assert ("Worst: row " in failure.detail) is row_values


def test_a_ceiling_does_not_pass_a_report_in_which_no_feature_was_swept():
    report = icereport.explain(lambda t: t.age, X.assign(age=1.0, income=2.0))
    assert report.audit.outputs[0].features == ()
    with pytest.raises(icereport.SettingsError, match="`max_score` found nothing to judge"):
        icereport.check(report, max_score=1)
