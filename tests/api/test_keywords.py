"""The public functions show their keywords to `help`, `inspect` and type checkers."""

import dataclasses
import doctest
import inspect
import re
import warnings
from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pytest

import icereport
from icereport import Keywords, Settings
from icereport.settings.audit import CurveKeywords
from icereport.settings.policy import Policy

GROUPS = {"explain": Settings, "ice": Settings, "compare": Settings, "check": Policy}
REPORT_ONLY = {
    "held_out": True,
    "refits": 3,
    "groups": np.arange(30),
    "lighten": False,
    "threshold": 0.5,
    "segments": "a",
    "id_column": "a",
    "rank_by": "derivative_sd_area",
    "colour_by": "b",
    "pairs": 0,
    "also_pairs": [("a", "b")],
    "profiles": pd.DataFrame({"a": [1.0, 2.0], "b": [2.0, 3.0]}),
    "lineups": 0,
    "lineup_panels": 4,
    "lineup_rows": 50,
    "lineup_plot": "ice",
    "lineup_colour": "b",
    "lineup_residuals": "permute",
    "fit": print,
    "title": "Loans",
    "description": "Of last year.",
    "model_version": "2",
}
X = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["a", "b"])


def product(rows):
    return rows.a * rows.b


def test_keywords_and_settings_have_the_same_names():
    assert sorted(Keywords.__annotations__) == sorted(Settings.names())


@pytest.mark.parametrize("name", GROUPS)
def test_each_setting_is_in_the_signature_and_the_docstring(name):
    function = getattr(icereport, name)
    parameters = inspect.signature(function).parameters
    described = re.search(r"\nParameters\n-+\n(.*)\nReturns\n-+\n", function.__doc__, re.DOTALL)[1]
    assert re.findall(r"^(\w+) : ", described, re.MULTILINE) == list(parameters)
    for setting in dataclasses.fields(GROUPS[name]):
        default = 0 if (name, setting.name) == ("compare", "lineups") else setting.default
        assert parameters[setting.name].default == default
        assert parameters[setting.name].kind is inspect.Parameter.KEYWORD_ONLY
        assert setting.metadata["meaning"] in " ".join(described.split())


@pytest.mark.parametrize("name", GROUPS)
def test_type_checkers_see_the_same_keywords(name):
    function = getattr(icereport, name)
    collector = "rules" if name == "check" else "settings"
    [typed_dict] = get_args(get_type_hints(function)[collector])
    assert sorted(typed_dict.__optional_keys__) == sorted(GROUPS[name].names())


@pytest.mark.parametrize("name", GROUPS)
def test_the_examples_in_the_docstring_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [examples] = doctest.DocTestFinder().find(getattr(icereport, name))
    outcome = doctest.DocTestRunner(verbose=False).run(examples)
    assert outcome.attempted >= 4
    assert outcome.failed == 0


def test_a_misspelt_keyword_gets_a_suggestion():
    for function, arguments in [
        (icereport.explain, (product, X)),
        (icereport.ice, (product, X)),
        (icereport.compare, (product, product, X)),
    ]:
        with pytest.raises(icereport.SettingsError, match="did you mean 'features'"):
            function(*arguments, featurs=["a"])
    with pytest.raises(icereport.SettingsError, match="did you mean 'additive'"):
        icereport.check("audit.json", aditive=["a"])


def test_settings_is_a_frozen_dataclass_that_takes_positions():
    settings = Settings(["a"], "all", 7)
    assert (settings.features, settings.rows, settings.grid) == (("a",), None, 7)
    with pytest.raises(dataclasses.FrozenInstanceError):
        settings.rows = 3


@pytest.mark.parametrize(
    "name", sorted(set(Settings.names()) - set(CurveKeywords.__annotations__) - {"row_values"})
)
def test_ice_warns_of_a_keyword_that_does_nothing(name):
    with pytest.warns(UserWarning, match=f"ignores '{name}'") as caught:
        curves = icereport.ice(product, X, **{name: REPORT_ONLY[name]})
    assert [warning.filename for warning in caught] == [__file__]
    assert curves.to_frame().equals(icereport.ice(product, X).to_frame())


def test_ice_does_not_warn_of_defaults():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        icereport.ice(product, X, **dataclasses.asdict(Settings()))
    assert caught == []


def test_ice_says_what_row_values_does():
    with pytest.warns(UserWarning, match=r"row_values=False` does not make .* private"):
        curves = icereport.ice(product, X, row_values=False)["a"]
    assert curves.rows.tolist() == list(range(30))
    np.testing.assert_array_equal(curves.grid, np.unique(X.a.round(2)))
    np.testing.assert_allclose(curves.ice, np.outer(X.b, curves.grid))


def test_a_verdict_with_no_results_is_an_error(monkeypatch):
    report = icereport.explain(product, X)
    with pytest.raises(icereport.SettingsError, match="nothing was checked"):
        icereport.Verdict((), report)
    monkeypatch.setattr("icereport.api.gate.run_checks", lambda audit, *_: audit)
    with pytest.raises(icereport.SettingsError, match="nothing was checked"):
        icereport.check(report, additive=["a"])
