"""What could not be judged is never "passed" or "No change", and a breach says where it is."""

import numpy as np
import pytest

import icereport

from simulations import uniform

X = uniform(300, ["income", "debt", "age"])
X = X.assign(income=3 + 2 * X.income, debt=(3 + 2 * X.income) * (0.5 + 0.4 * X.debt))
QUICK = {"rows": 100, "grid": 10}


def bare_log(t):
    """Finite on every real row, but not where a sweep takes debt above income."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.log(t.income - t.debt) + t.age


def guarded_log(t):
    return np.log(np.maximum(t.income - t.debt, 1e-3)) + t.age


def test_a_ceiling_cannot_pass_a_model_that_is_not_finite_on_swept_rows(run, tmp_path):
    icereport.explain(bare_log, X, **QUICK).save(tmp_path / "audit.json")
    (tmp_path / "rules.toml").write_text("[tool.icereport.check]\nmax_score = 99\n")
    done = run("check", tmp_path / "audit.json", "--config", tmp_path / "rules.toml")
    assert done.returncode == 2
    assert "income" in done.stderr


@pytest.mark.parametrize("rule", ["additive", "increasing", "unused"])
def test_no_rule_passes_on_a_feature_with_gaps(rule):
    report = icereport.explain(lambda t: 0 * bare_log(t) + t.age, X, **QUICK)
    with pytest.raises(icereport.IceReportError, match="income"):
        icereport.check(report, **{rule: ["income"]})


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (guarded_log, bare_log, "the new model gives no finite prediction"),
        (bare_log, guarded_log, "the old model gives no finite prediction"),
        (bare_log, bare_log, "could not be compared along"),
    ],
)
def test_gaps_are_never_no_change(old, new, words):
    comparison = icereport.compare(old, new, X, **QUICK)
    assert comparison.changed
    assert comparison.notable
    assert words in comparison.verdict
    assert "income" in comparison.verdict


def test_a_model_whose_predictions_do_not_repeat_is_not_within_noise():
    rng = np.random.default_rng(0)
    comparison = icereport.compare(
        lambda t: t.age, lambda t: t.age + rng.normal(0, 0.01, len(t)), X, **QUICK
    )
    assert comparison.notable
    assert comparison.verdict.startswith("The models cannot be compared")
    with pytest.raises(icereport.SettingsError, match="No rule can be judged"):
        icereport.check(comparison, max_mean_shift=9)


def test_a_direction_rule_gives_both_shares_and_can_judge_near_the_data():
    table = uniform(600, "ab")
    table["b"] = table.a + 0.05 * table.b

    # It falls along a only for rows with a low b, and only once a is far above that b.
    report = icereport.explain(lambda t: t.a - 3 * np.maximum(t.a - t.b - 1.2, 0), table)
    falling = table.a.max() - table.b > 1.2
    [failure] = icereport.check(report, increasing=["a"]).failures
    assert f"{falling.mean():.1%} of rows" in failure.detail
    assert "near the data, 0.0% (0)" in failure.detail
    assert icereport.check(report, increasing=["a"], near_data=True).passed
    assert not icereport.check(report, decreasing=["a"], near_data=True).passed

    assert failure.feature == "a"
    assert failure.row == table.b.argmin()


def test_a_first_build_notes_that_its_baseline_is_not_there_yet(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.to_csv("data.csv", index=False)
    (tmp_path / "first_model.py").write_text("def predict(t):\n    return t.age\n")
    (tmp_path / "pyproject.toml").write_text(
        '[tool.icereport.check]\nbaseline = "old.json"\nmax_score_rise = 0.1\nadditive = ["age"]\n'
    )
    done = run("build", "first_model:predict", "data.csv", "-o", "old.json")
    printed = done.stdout + done.stderr
    assert done.returncode == 0
    assert "FAILED" not in printed
    assert "no baseline yet" in printed
    statuses = {check.rule: check.status for check in icereport.load("old.json").audit.checks}
    assert statuses == {"additive": "passed", "max_score_rise": "warning"}
