import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression

import icereport

from simulations import uniform

X = uniform(200, ["age", "income"]).round(4)
TABLE = X.assign(cost=X.age * X.income, weight=1 + X.age.abs())
MODEL = GradientBoostingRegressor(n_estimators=15, random_state=0).fit(X, TABLE.cost)
BUILD = ("build", "model.joblib", "data.csv")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joblib.dump(MODEL, "model.joblib")
    TABLE.to_csv("data.csv", index=False)


def test_help_imports_nothing_heavy():
    code = "import sys, icereport.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "polars", "pandas", "sklearn", "altair"} & set(loaded)


def test_every_setting_with_a_flag_is_in_the_help(run):
    text = " ".join(run("build", "--help").stdout.split())
    assert "runs its code" in text
    assert all(
        flag in text for flag in ("--rows N|all", "--no-row-values", "--date-format", "--scheduler")
    )


def test_build_gives_what_explain_gives_and_render_gives_it_again(run):
    flags = shlex.split(
        "--target cost --lineups 0 --rows 50 --grid 7 --seed 3 --weights weight --profiles 4"
    )
    done = run(*BUILD, *flags, "-o", "a.json", "-o", "a.html")
    assert (done.returncode, done.stderr) == (0, "")
    assert "depends on" in done.stdout
    expected = icereport.explain(
        MODEL, TABLE, "cost", lineups=0, rows=50, grid=7, seed=3, weights="weight"
    )
    assert icereport.load("a.json").ranking.equals(expected.ranking)
    assert run("render", "a.json", "-o", "b.html").returncode == 0
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


def test_a_flag_wins_over_the_configuration(run):
    Path("pyproject.toml").write_text(
        "[tool.icereport]\nrows = 20\nrow-values = false\ngrid = {age = [0, 1]}\nseed = 1"
    )
    assert run(*BUILD, "--rows", "all", "-o", "a.json").returncode == 0
    report = icereport.load("a.json")
    assert report["age"].ice.shape == (200, 2)
    assert not report.audit.has_row_values


def test_features_can_be_listed_with_commas(run):
    assert run(*BUILD, "--features", "income,age", "-o", "a.json").returncode == 0
    assert set(icereport.load("a.json")) == {"age", "income"}


def test_rows_of_interest_can_come_from_a_file(run):
    Path("new.csv").write_text("income,age\n0.5,0.25\n")
    assert run(*BUILD, "--profiles", "new.csv", "-o", "a.json").returncode == 0
    [profile] = icereport.load("a.json").audit.outputs[0].profiles
    assert profile.prediction == pytest.approx(
        MODEL.predict(X.head(1).assign(age=0.25, income=0.5))[0]
    )


def test_progress_bars_go_to_standard_error(run):
    assert "Curves" in run(*BUILD, "--progress", "-o", "a.md").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("build", "unfitted.joblib", "data.csv"), "not fitted"),
        (("build", "absent.joblib", "data.csv"), "absent.joblib"),
        (("build", "model.joblib", "absent.csv"), "absent.csv"),
        (("build", "model.joblib", "short.csv"), "income"),
        (("build", "model.joblib", "empty.csv"), "no rows"),
        (("build", "model.joblib", "totals.csv"), "Row 202 looks like totals"),
        ((*BUILD, "--features", "agee"), "did you mean 'age'"),
        ((*BUILD, "--target", "cots"), "cost"),
        ((*BUILD, "--rows", "many"), "`rows` must be"),
        ((*BUILD, "--config", "typo.toml"), "did you mean 'rows'"),
        ((*BUILD, "--config", "data.csv"), "not valid TOML"),
        (("build", "absent.joblib", "data.csv", "-o", "absent/a.html"), "create its folder"),
        (("render", "data.csv"), "not a saved icereport report"),
        (("site", "absent.json"), "absent.json"),
    ],
)
def test_bad_input_gets_one_line_and_status_2_and_loses_nothing(arguments, message, run):
    joblib.dump(LinearRegression(), "unfitted.joblib")
    X[["age"]].to_csv("short.csv", index=False)
    X.head(0).to_csv("empty.csv", index=False)
    pd.concat([X.abs(), X.abs().sum().to_frame().T]).to_csv("totals.csv", index=False)
    Path("typo.toml").write_text("[tool.icereport]\nrow = 5")
    Path("old.html").write_text("old")
    done = run(*arguments, "-o", "old.html")
    assert done.returncode == 2
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert Path("old.html").read_text() == "old"


@pytest.mark.parametrize(
    ("rules", "status", "said"),
    [
        ("max_score = 9", 0, "PASSED max_score"),
        ('additive = ["age", "income"]', 1, "FAILED additive: income"),
        ('additive = ["age"]\nwarn = ["additive"]', 0, "WARNING additive: age"),
        ('max_score_rise = 0\nbaseline = "a.json"', 0, "PASSED max_score_rise"),
        ('aditive = ["age"]', 2, "did you mean 'additive'"),
        ('additive = ["agee"]', 2, "did you mean 'age'"),
        ("", 2, "no rule"),
    ],
)
def test_the_gates_exit_status(rules, status, said, run):
    icereport.explain(MODEL, X).save("a.json")
    Path("rules.toml").write_text(f"[tool.icereport.check]\n{rules}")
    done = run("check", "a.json", "--config", "rules.toml")
    assert done.returncode == status
    assert said in done.stdout + done.stderr
    assert run("check", "a.json").returncode == 2


def test_a_column_read_under_another_name_does_not_pass_as_unused(run):
    TABLE.rename(columns={"age": "years"}).to_csv("data.csv", index=False)
    assert run(*BUILD, "--column", "age=years", "-o", "a.json").returncode == 0
    assert icereport.check("a.json", unused=["weight"])
    with pytest.raises(icereport.UnknownNameError):
        icereport.check("a.json", unused=["years"])


def test_compare_takes_a_saved_report_and_will_not_overwrite_it(run):
    icereport.explain(MODEL, X, rows=30).save("old.json")
    done = run("compare", "old.json", "model.joblib", "data.csv", "-o", "c.md")
    assert (done.returncode, "No change" in Path("c.md").read_text(encoding="utf-8")) == (0, True)
    assert run("compare", "old.json", "model.joblib", "data.csv", "-o", "old.json").returncode == 2


def test_the_demo_tells_the_story_of_the_commuters(run):
    assert run("demo", "-o", "demo.json").returncode == 0
    report = icereport.load("demo.json")
    assert report.ranking["feature"][:2].to_list() == ["hr", "workingday"]
    assert report.findings[0].startswith("The effect of hr depends on workingday")
    days_off, working_days = (group.mean for group in report["hr"].contrast)
    assert 11 <= days_off.argmax() <= 16
    assert (working_days[:12].argmax(), working_days.argmax()) == (8, 17)
    assert report.lineups["hr"].p_value == 0.05
    assert len(report.lineups) == 3
    without_quiz = replace(report.audit, outputs=(replace(report.audit.outputs[0], lineups={}),))
    assert len(report.to_html()) - len(icereport.Report(without_quiz).to_html()) <= 400_000
