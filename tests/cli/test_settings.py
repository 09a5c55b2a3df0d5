"""Each keyword about the model or the data gives one report, as a flag, a key or in Python."""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor

import icereport
from icereport.cli.flags import SECTIONS

from simulations import uniform

ROWS = 120
TABLE = uniform(ROWS, "ab").round(3)
TABLE = TABLE.assign(
    square=TABLE.a**2,
    years=np.linspace(0.5, 2, ROWS).round(3),
    household=np.arange(ROWS) // 3,
    region=["north", "south"] * (ROWS // 2),
    customer=np.arange(ROWS)[::-1] + 1,
    claims=np.random.default_rng(0).poisson(np.exp(1 + TABLE.a)),
)
FEATURES = ["a", "b", "square"]
OWN_CODE = """
from sklearn.linear_model import PoissonRegressor

def prepare(table):
    return table[["a", "b"]].assign(square=table["a"] ** 2)

def fit(X, y):
    return PoissonRegressor(alpha=5).fit(X, y)

class Scorer:
    def predict(self, X):
        return X["a"]
    def score_samples(self, X):
        return X["a"] * X["b"]
"""
BUILD = ("build", "model.joblib", "data.csv", "-o", "a.json")
SMALL = {"grid": 4, "lineups": 0, "pairs": 0, "jobs": 1, "refits": 0}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    Path("own_code.py").write_text(OWN_CODE)
    TABLE.to_csv("data.csv", index=False)
    joblib.dump(PoissonRegressor(alpha=0).fit(TABLE[FEATURES], TABLE.claims), "model.joblib")
    yield
    sys.modules.pop("own_code", None)


def as_flags(settings):
    flags = []
    for name, value in settings.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif isinstance(value, dict):
            flags += [f"{flag}={key}={item}" for key, item in value.items()]
        elif isinstance(value, list):
            flags += [f"{flag}={item}" for item in value]
        else:
            flags.append(f"{flag}={value}")
    return flags


def as_toml(settings):
    lines = ["[tool.icereport]"]
    for name, value in settings.items():
        if isinstance(value, dict):
            lines += [f"{name}.{key} = {json.dumps(item)}" for key, item in value.items()]
        else:
            lines.append(f"{name} = {json.dumps(value)}")
    return "\n".join(lines)


def built(run, *flags):
    done = run(*BUILD, *flags)
    assert done.returncode == 0, done.stderr
    return icereport.load("a.json")


def results(report):
    """All but what depends on where the model and the table came from."""
    [audit] = json.loads(report.to_json())["audits"]
    about = audit.pop("about")
    return audit | {"settings": about["settings"]}


@pytest.mark.parametrize(
    "settings",
    [
        {"held_out": True, "groups": "household", "threshold": 3.5, "smooth": "supersmoother"},
        {"exposure": "years", "segments": ["region", "household"], "id_column": "customer"},
        {"offset": "years", "derived": {"square": "a * a"}},
        {"prepare": "own_code:prepare"},
        {"refits": 2, "fit": "own_code.py:fit"},
    ],
    ids=" ".join,
)
def test_a_flag_and_a_key_do_what_the_keyword_does(settings, run):
    given = SMALL | settings
    table = TABLE.copy()
    expected = results(icereport.explain(joblib.load("model.joblib"), table, "claims", **given))
    given["target"] = "claims"
    assert results(built(run, *as_flags(given))) == expected
    Path("pyproject.toml").write_text(as_toml(given))
    assert results(built(run)) == expected


def test_predict_names_the_method_and_times_reach_the_model(run):
    import own_code

    joblib.dump(own_code.Scorer(), "model.joblib")
    TABLE[["a", "b"]].to_csv("data.csv", index=False)
    curves = built(run, *as_flags(SMALL), "--predict", "score_samples")["a"]
    np.testing.assert_allclose(curves.ice, np.outer(TABLE.b, curves.grid))
    assert "`times` is for survival models" in run(*BUILD, "--times", "30", "--times=90").stderr

    Path("pyproject.toml").write_text(as_toml(SMALL | {"predict": "score_samples"}))
    np.testing.assert_array_equal(built(run)["a"].ice, curves.ice)
    Path("pyproject.toml").write_text(as_toml({"times": [30, 90]}))
    assert "`times` is for survival models" in run(*BUILD).stderr


def test_a_functions_file_is_found_beside_the_configuration(run):
    Path("ci").mkdir()
    Path("own_code.py").rename("ci/steps.py")
    Path("ci/audit.toml").write_text(as_toml(SMALL | {"prepare": "steps.py:prepare"}))
    TABLE[["a", "b"]].to_csv("data.csv", index=False)
    assert set(built(run, "--config", "ci/audit.toml")) == {"a", "b"}


def test_profiles_are_ids_if_there_is_an_id_column(run):
    def profiled(*flags):
        report = built(run, *as_flags(SMALL), *flags)
        return [one.prediction for one in report.audit.outputs[0].profiles]

    predicted = np.log(joblib.load("model.joblib").predict(TABLE[FEATURES]))
    by_id = ("--id-column", "customer")
    assert profiled("--profiles", "1") == pytest.approx(predicted[[1]])
    assert profiled(*by_id, "--profiles=1", "--profiles=120") == pytest.approx(predicted[[-1, 0]])
    TABLE[5:6].to_csv("new.csv", index=False)
    assert profiled(*by_id, "--profiles", "new.csv") == pytest.approx(predicted[[5]])
    assert "no row named '500'" in run(*BUILD, *by_id, "--profiles", "500").stderr
    assert "--id-column" in run(*BUILD, "--profiles", "C-17").stderr


@pytest.mark.parametrize("command", ["build", "compare"])
def test_the_help_has_every_setting_under_a_heading(command, run):
    text = run(command, "--help").stdout
    assert all(f"\n{heading}:\n" in text for heading in SECTIONS)
    assert "\nAudit:" not in text  # where a setting that no section lists would be
    assert "In Python," not in " ".join(text.split())
