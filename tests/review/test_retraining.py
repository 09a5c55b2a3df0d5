"""A comparison tells a retrain from a change, and prints only strengths that it measured."""

import re
from pathlib import Path

import joblib
import numpy as np
import pytest
from lightgbm import LGBMRegressor

import icereport
from icereport.results.axis import number_text

from simulations import noise, uniform

X = uniform(1500, "abcdef")
Y = 2 * X.a + np.sin(3 * X.b) + X.c * X.d + 0.5 * X.e + noise(len(X), 0.5)
QUICK = {"rows": 400, "grid": 12, "refits": 0, "pairs": 1}
# Saved by the first release, of `a + b + c * d` on 60 rows of `uniform(300, "abcd")`.
FIRST_RELEASE = Path(__file__).parents[1] / "data" / "baseline_format_1.json"


def boosted(seed, y=Y, columns="abcdef", **parameters):
    sampling = {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.8}
    parameters = {"n_estimators": 60, "num_leaves": 12, **sampling, **parameters}
    model = LGBMRegressor(random_state=seed, n_jobs=1, verbose=-1, **parameters)
    return model.fit(X[list(columns)], y)


@pytest.fixture(scope="module")
def old():
    return boosted(0)


@pytest.fixture(scope="module")
def baseline(old):
    return icereport.explain(old, X, **QUICK)


def test_another_seed_is_changed_but_not_notable(baseline):
    comparison = icereport.compare(baseline, boosted(1), X, **QUICK)
    assert comparison.changed
    assert not comparison.notable
    assert comparison.interactions.is_empty()
    assert comparison.findings == [comparison.verdict]
    assert "within retraining noise" in comparison.verdict
    assert "| `random_state` | 0 | 1 |" in comparison.to_markdown()


def test_retrains_excuse_a_change_of_their_own_size_and_no_more(tmp_path):
    def sloped(slope):
        return lambda t: slope * t.a + t.b + t.c

    def against(slope, retrains):
        return icereport.compare(sloped(1), sloped(slope), X, retrains=retrains, **QUICK)

    retrains = [sloped(0.7), sloped(1.3)]
    assert against(1.4, None).notable
    assert against(3, retrains).notable
    against(1.4, retrains).save(tmp_path / "changes.json")
    excused = icereport.load(tmp_path / "changes.json")
    assert not excused.notable
    assert "2 retrains" in excused.verdict


def test_what_is_no_list_of_retrains_is_refused(old, baseline):
    with pytest.raises(icereport.SettingsError, match="must be a list"):
        icereport.compare(baseline, old, X, retrains=old)
    with pytest.raises(icereport.SettingsError, match="Retrain 1 reads other features"):
        icereport.compare(baseline, old, X, retrains=[boosted(1, columns="abc")], **QUICK)


@pytest.mark.parametrize(
    ("change", "lead"),
    [
        ({"y": Y + 2 * X.e * X.f}, "An interaction appeared between (e and f|f and e)"),
        ({"y": Y - X.e + X.b}, "The effect of e changed direction"),
        ({"y": Y + 0.5}, "The mean prediction rose"),
        ({"columns": "bcdef"}, "The new model drops a"),
    ],
)
def test_a_planted_change_leads(change, lead, baseline):
    comparison = icereport.compare(baseline, boosted(1, **change), X, **QUICK)
    assert comparison.notable
    assert re.match(lead, comparison.verdict)
    assert re.match(lead, comparison.findings[0])


@pytest.mark.parametrize("columns", ["abcdef", "acd"])
def test_stumps_against_deep_trees_is_notable(columns):
    stumps = boosted(0, columns=columns, num_leaves=2, n_estimators=300)
    deep = boosted(0, columns=columns, num_leaves=40, colsample_bytree=1)
    comparison = icereport.compare(stumps, deep, X, **QUICK)
    assert comparison.notable
    assert set(comparison.interactions.row(0)[:2]) == {"c", "d"}


@pytest.mark.parametrize("is_saved", [False, True])
def test_every_printed_strength_is_the_one_measured_for_that_pair(is_saved, old, baseline):
    new = boosted(1, y=Y + 2 * X.e * X.f + 2 * X.c * X.d + 2 * X.a * X.b, n_estimators=120)
    comparison = icereport.compare(baseline if is_saved else old, new, X, **QUICK)
    changes = comparison.interactions.drop_nulls("partner").to_dicts()
    assert len(changes) >= 3
    for change in changes:
        pair = (change["feature"], change["partner"])
        [finding] = [one for one in comparison.findings if "{} and {}".format(*pair) in one]
        for name, model in [("old", old), ("new", new)]:
            report = icereport.explain(model, X, **QUICK | {"pairs": [pair]})
            measured = report.audit.outputs[0].pairs[0].strength
            if change[name] is None:
                assert is_saved
                assert measured < change["new"]
                assert "not measured" in finding
            else:
                assert change[name] == pytest.approx(measured, rel=1e-6)
                assert number_text(measured) in finding


def test_named_models_are_told_as_old_and_new_are():
    def glm(t):
        return t.a + t.b

    def boosting(t):
        return t.a + t.b + 2 * t.a * t.b

    named = icereport.compare({"glm": glm, "boosting": boosting}, X, **QUICK)
    assert named.interactions.equals(icereport.compare(glm, boosting, X, **QUICK).interactions)
    strength = number_text(named.interactions["new"][0])
    assert f"from 0 in glm to {strength} in boosting" in named.findings[0]


def test_a_new_interaction_carries_its_verdict_and_gain():
    def additive(t):
        return 2 * t.a + np.sin(3 * t.b) + 0.5 * t.e

    def crossed(t):
        return additive(t) + t.c * t.d + t.e * t.f

    comparison = icereport.compare(additive, crossed, X, Y, held_out=True, **QUICK)
    by_pair = {
        "".join(sorted([one["feature"], one["partner"]])): one
        for one in comparison.interactions.to_dicts()
    }
    assert (by_pair["cd"]["verdict"], by_pair["ef"]["verdict"]) == ("confirmed", "contradicted")
    assert by_pair["cd"]["gain"] > 0 > by_pair["ef"]["gain"]


def test_a_baseline_of_the_first_release_compares_and_says_what_it_lacks():
    table = uniform(300, "abcd")
    same = icereport.compare(FIRST_RELEASE, lambda t: t.a + t.b + t.c * t.d, table)
    assert not same.changed

    shifted = icereport.compare(FIRST_RELEASE, lambda t: 2 + t.a + t.b + t.c * t.d, table)
    assert shifted.outcomes["change"][0] == pytest.approx(2, rel=1e-5)
    assert shifted.verdict.startswith("The mean prediction rose")
    assert "On 60 of 300 rows" in shifted.to_markdown()
    for text in (shifted.to_markdown(), shifted.to_html()):
        assert "lacks predictions beyond its 60 sampled rows" in text

    crossed = icereport.compare(FIRST_RELEASE, lambda t: t.a + t.b + t.a * t.b + t.c * t.d, table)
    assert crossed.verdict.startswith("An interaction appeared")


def test_the_command_takes_retrains(run, old, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.head(300).to_csv("data.csv", index=False)
    for name, model in {"old": old, "new": boosted(1), "again": boosted(2)}.items():
        joblib.dump(model, f"{name}.joblib")
    files = ["old.joblib", "new.joblib", "data.csv", "--retrains", "again.joblib"]
    done = run("compare", *files, "--grid", 6, "--pairs", 0, "-o", "changes.md")
    assert done.returncode == 0
    assert "Mean prediction" in done.stdout
    assert "1 retrain of the old model" in Path("changes.md").read_text()
