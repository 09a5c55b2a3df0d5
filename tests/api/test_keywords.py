"""The public functions show their keywords to `help`, `inspect` and type checkers."""

import dataclasses
import doctest
import inspect
import re
from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pytest

import icereport
from icereport import Keywords, Settings
from icereport.settings.audit import CurveKeywords
from icereport.settings.policy import Policy

GROUPS = {"explain": Settings, "ice": Settings, "compare": Settings, "check": Policy}
X = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["a", "b"])


def keywords_of(name):
    """The settings that a public function takes."""
    settings = dataclasses.fields(GROUPS[name])
    return [one for one in settings if name != "ice" or one.name in CurveKeywords.__annotations__]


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
    for setting in keywords_of(name):
        default = 0 if (name, setting.name) == ("compare", "lineups") else setting.default
        assert parameters[setting.name].default == default
        assert parameters[setting.name].kind is inspect.Parameter.KEYWORD_ONLY
        assert setting.metadata["meaning"] in " ".join(described.split())


@pytest.mark.parametrize("name", GROUPS)
def test_type_checkers_see_the_same_keywords(name):
    function = getattr(icereport, name)
    collector = "rules" if name == "check" else "settings"
    [typed_dict] = get_args(get_type_hints(function)[collector])
    assert sorted(typed_dict.__optional_keys__) == sorted(one.name for one in keywords_of(name))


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


def test_settings_are_checked_and_frozen():
    settings = Settings(features=["a"], rows="all", grid=7)
    assert (settings.features, settings.rows, settings.grid) == (("a",), None, 7)
    with pytest.raises(dataclasses.FrozenInstanceError):
        settings.rows = 3


@pytest.mark.parametrize("name", sorted(set(Settings.names()) - set(CurveKeywords.__annotations__)))
def test_ice_refuses_a_keyword_that_it_could_not_honour(name):
    assert name not in inspect.signature(icereport.ice).parameters
    with pytest.raises(icereport.SettingsError, match=f"not take '{name}'; use `explain`"):
        icereport.ice(product, X, **{name: getattr(Settings(), name)})


def test_a_verdict_with_no_results_is_an_error(monkeypatch):
    report = icereport.explain(product, X)
    with pytest.raises(icereport.SettingsError, match="nothing was checked"):
        icereport.Verdict((), report)
    monkeypatch.setattr("icereport.api.gate.run_checks", lambda audit, *_: audit)
    with pytest.raises(icereport.SettingsError, match="nothing was checked"):
        icereport.check(report, additive=["a"])
