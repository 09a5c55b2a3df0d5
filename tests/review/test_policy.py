"""Exceptions last only as long as they say, and no slip in a policy or a command opens the gate."""

import os
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

import icereport

from simulations import uniform

X = uniform(200, "abc").assign(few=(np.arange(200) < 10).astype(int))
QUICK = {"rows": 30, "grid": 5, "pairs": 0}
ACCEPTED = {
    "rule": "increasing",
    "feature": "a",
    "reason": "A legacy tariff.",
    "owner": "Model risk",
    "expires": date.today(),
}


@pytest.fixture(scope="module")
def report():
    return icereport.explain(lambda t: t.a * (1 - 2 * t.few) - t.b + t.c, X, **QUICK)


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        ({}, "excepted", f"Excepted by Model risk, until {date.today()}"),
        ({"expires": "2999-01-01", "max_breach_share": 0.05}, "excepted", "up to 5.0% of rows"),
        ({"max_breach_share": 0.049}, "failed", "outgrown"),
        ({"expires": date.today() - timedelta(days=1)}, "failed", "has expired"),
        ({"feature": "c"}, "passed", "no longer needs"),
    ],
)
def test_an_exception_holds_within_its_terms_and_is_always_shown(change, status, said, report):
    exception = ACCEPTED | change
    verdict = icereport.check(report, increasing=exception["feature"], exceptions=[exception])
    [result] = verdict.results
    assert (result.status, verdict.passed) == (status, status != "failed")
    assert said in result.detail
    assert "A legacy tariff" in verdict.report.to_markdown()


def test_an_exception_covers_one_feature_or_pair_under_one_rule(report):
    pair = ACCEPTED | {"rule": "forbidden_pairs", "feature": ["few", "a"]}
    rules = {"additive": "a", "increasing": ["a", "b"], "forbidden_pairs": "a:few"}
    verdict = icereport.check(report, **rules, exceptions=[ACCEPTED, pair])
    assert [one.status for one in verdict.results] == ["failed", "excepted", "failed", "excepted"]
    assert "A legacy tariff" in verdict.report.to_html()


def without(key):
    return [{name: value for name, value in ACCEPTED.items() if name != key}]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"warn": {"increasing": ["a"]}}, "`warn` must be a list"),
        ({"warn": True}, "`warn` must be a list"),
        ({"decreasing": {"a": False}}, "`decreasing` must be a list"),
        ({"unused": True}, "`unused` must be a list"),
        ({"unused": [["a", "b"]]}, "`unused` must be a list"),
        ({"forbidden_pairs": {"a:b": False}}, "`forbidden_pairs` must be"),
        ({"forbidden_pairs": ["a", "b"]}, "pairs of different names"),
        ({"max_breach_share": 1}, "below 1"),
        ({"tolerance": float("inf")}, "`tolerance` must be"),
        ({"allow_sample": "false"}, "true or false"),
        ({"declared_constraints": ["a"]}, "true or false"),
        ({"output": ["x"]}, "one class or output"),
        ({"exceptions": ACCEPTED}, "a list of tables"),
        ({"exceptions": without("reason")}, "`reason` must be given"),
        ({"exceptions": without("owner")}, "`owner` must be given"),
        ({"exceptions": without("expires")}, "`expires` must be a date"),
        ({"exceptions": without("feature")}, "give its `feature`"),
        ({"exceptions": [ACCEPTED | {"owner": " "}]}, "`owner` must be given"),
        ({"exceptions": [ACCEPTED | {"expires": "never"}]}, "`expires` must be a date"),
        ({"exceptions": [ACCEPTED | {"max_share": 0.1}]}, "did you mean 'max_breach_share'"),
        ({"exceptions": [ACCEPTED | {"max_breach_share": 5}]}, "below 1"),
        ({"exceptions": [ACCEPTED | {"rule": "additive"}]}, "not among the rules"),
        ({"exceptions": [ACCEPTED | {"feature": "c"}]}, "which `increasing` does not"),
        ({"exceptions": [ACCEPTED | {"feature": ["a", "b"]}]}, "which `increasing` does not"),
        ({"exceptions": [ACCEPTED, ACCEPTED]}, "two entries"),
    ],
)
def test_a_setting_of_the_wrong_shape_is_refused(setting, message, report):
    with pytest.raises(icereport.SettingsError, match=message):
        icereport.check(report, increasing=["a", "b"], **setting)


# The commands


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.to_csv("data.csv", index=False)
    Path("model.py").write_text("def predict(t):\n    return t.a * (1 - 2 * t.few) + t.b\n")

    def configure(rules, settings=""):
        Path("pyproject.toml").write_text(
            f"[tool.icereport]\nrows = 30\ngrid = 5\n{settings}\n[tool.icereport.check]\n{rules}"
        )

    return configure


BUILD = ("build", "model.py:predict", "data.csv", "-o")


def test_build_saves_what_check_needs_and_a_later_rule_is_not_judged(folder, run):
    exception = 'rule = "increasing"\nfeature = "a"\nreason = "Known."\nowner = "Risk"\n'
    rules = f'increasing = ["a", "b"]\n[[tool.icereport.check.exceptions]]\n{exception}expires = '
    folder(f"{rules}2999-01-01")
    assert run(*BUILD, "new.json").returncode == 0
    done = run("check", "new.json")
    assert done.returncode == 0
    assert "EXCEPTED increasing: a. 5.0% of rows (10)" in " ".join(done.stdout.split())
    folder(f"{rules}2001-01-01")
    assert run("check", "new.json").returncode == 1
    folder('unused = ["c"]')
    done = run("check", "new.json")
    assert done.returncode == 2
    assert "allow_sample" in done.stderr


@pytest.mark.parametrize("baseline", ["", 'baseline = "new.json"'])
def test_a_build_without_a_baseline_judges_the_rest(baseline, folder, run):
    folder(f'max_mean_shift = 0.1\nincreasing = ["b"]\nunused = ["typo"]\n{baseline}')
    for _ in range(2):  # the second build replaces the baseline, and is not held to it
        assert run(*BUILD, "new.json").returncode == 0
        assert [(one.subject, one.status) for one in icereport.load("new.json").checks] == [
            ("b", "passed"),
            ("not judged", "failed"),
            ("not judged yet", "warning"),
        ]


@pytest.mark.parametrize(
    "command",
    [
        "check new.json --baseline old.json -o old.json",
        "check new.json -o base.json",
        "check new.json -o new.json",
        "check new.json -o link.json",
        "render new.json -o new.json",
        "render new.json --checks-from old.json -o old.json",
        "compare old.json model.py:predict data.csv -o retrain.json",
    ],
)
def test_no_output_may_be_an_input(command, folder, run):
    folder('max_mean_shift = 0\nbaseline = "base.json"', 'retrains = ["retrain.json"]')
    for name in ("new", "old", "base", "retrain"):
        Path(f"{name}.json").write_text("as it was")
    os.link("new.json", "link.json")
    done = run(*command.split())
    assert done.returncode == 2
    assert "is one of the inputs" in done.stderr
    assert Path(command.split()[-1]).read_text() == "as it was"


def test_a_rule_cannot_be_set_twice(folder, run):
    folder("max_score = 0\nmax-score = 9")
    assert "set twice" in run("check", "new.json").stderr
