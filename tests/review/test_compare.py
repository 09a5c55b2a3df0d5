from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import vl_convert
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import icereport
from icereport.models import binding
from icereport.stats import audit

from simulations import odd_model, odd_table, uniform

X = uniform(300, "abcd")


def old(t):
    return t.a + t.b + t.c


def interacting(t):
    return old(t) + 2 * t.a * (t.b > 0)


def test_identical_models_give_no_change(tmp_path):
    forest = RandomForestClassifier(5, random_state=0).fit(X, X.a * X.b > 0)
    for model, table in [(forest, X), (odd_model, odd_table())]:
        icereport.explain(model, table, rows=100, seed=4, grid=9).save(tmp_path / "old.json")
        for before in (model, tmp_path / "old.json"):
            comparison = icereport.compare(before, model, table)
            assert not comparison.changed
            assert comparison.verdict.startswith("No change")


def test_an_interaction_that_appears_or_vanishes_leads():
    appeared = icereport.compare(old, interacting, X)
    [(first, second, before, after, kind, *_)] = appeared.interactions.rows()
    assert ({first, second}, before, kind) == ({"a", "b"}, 0, "appeared")
    assert after == pytest.approx(1 / np.sqrt(3), rel=0.12)
    assert appeared.verdict.startswith("An interaction appeared")
    assert "vanished" in icereport.compare(interacting, old, X).verdict


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (lambda t: t.a + t.b - t.c, "The effect of c changed direction"),
        (lambda t: t.a + t.b + 2 * (t.c**2 - 1 / 3), "The effect of c changed shape"),
        (lambda t: t.a + t.b + 2 * t.c, "The effect of c grew"),
        (lambda t: t.a + t.b + 1.001 * t.c, "The changes are within retraining noise"),
    ],
)
def test_changes_of_an_effect_are_named(new, words):
    comparison = icereport.compare(old, new, X)
    assert comparison.changed
    assert comparison.verdict.startswith(words)


def test_features_added_and_dropped():
    before, after = (
        LinearRegression().fit(X[list(names)], old(X) + X.d) for names in ("abc", "dba")
    )
    findings = icereport.compare(before, after, X).findings
    assert {"The new model adds d.", "The new model drops c."} <= set(findings)
    assert "The new model adds d." in icereport.compare(old, lambda t: old(t) + t.d, X).findings


def test_the_rows_most_affected():
    rows = icereport.compare(old, interacting, X).rows
    assert rows["row"].to_list() == (interacting(X) - old(X)).abs().nlargest(10).index.tolist()
    assert rows["predictions"][0].to_list() == pytest.approx(
        [model(X)[rows["row"][0]] for model in (old, interacting)]
    )


def test_a_saved_report_decides_rows_grid_and_scale():
    saved = icereport.explain(
        lambda t: np.exp(t.a), X, rows=50, seed=9, grid={"a": [-0.5, 0.5]}, scale="log"
    )
    new = icereport.compare(saved, lambda t: np.exp(2 * t.a), X).reports["new"]
    np.testing.assert_array_equal(new["a"].rows, saved["a"].rows)
    np.testing.assert_allclose(new["a"].pdp, [-1, 1])


@pytest.mark.parametrize("other", [X.head(299), X.assign(b=X.b.where(X.index != 7, 0)), X[::-1]])
def test_a_saved_report_of_other_data_is_not_matched_row_by_row(other):
    comparison = icereport.compare(icereport.explain(old, X), old, other)
    assert "different rows" in comparison.verdict
    assert comparison.rows.is_empty()


def test_a_saved_report_without_row_values_can_be_compared():
    saved = icereport.explain(interacting, X, row_values=False)
    assert not icereport.compare(saved, interacting, X).changed
    comparison = icereport.compare(saved, old, X)
    assert "vanished" in comparison.verdict
    assert comparison.rows.is_empty()
    assert "without row values" in comparison.to_html()


def test_models_with_different_links_meet_on_the_response():
    y = np.exp(X.a)
    comparison = icereport.compare(PoissonRegressor().fit(X, y), LinearRegression().fit(X, y), X)
    assert [report.scale for report in comparison.reports.values()] == ["response"] * 2
    with pytest.raises(icereport.IceReportError, match="different things"):
        icereport.compare(
            LogisticRegression().fit(X, np.where(X.a > 0, "y", "n")),
            LinearRegression().fit(X, y),
            X,
        )


def test_any_number_of_models_overlay(tmp_path):
    models = {"plain": old, "crossed": interacting, "steep": lambda t: old(t) + 3 * t.c}
    icereport.compare(models, X, profiles=[5]).save(tmp_path / "models.json")
    comparison = icereport.load(tmp_path / "models.json")
    assert "disagree most about c" in comparison.verdict
    for chart in (comparison.chart("c"), comparison.profile_chart(5)):
        picture = vl_convert.vegalite_to_svg(chart.to_dict())
        assert all(f">{name}<" in picture for name in models)


def test_which_pairs_were_measured_changes_nothing():
    def tangled(t):
        return t.a * t.b * (1 + t.c) + t.c * t.d + t.a * t.d**2

    for options in ({"pairs": 0}, {"pairs": [("a", "d"), ("b", "d")]}, {"features": ["a"]}):
        assert not icereport.compare(icereport.explain(tangled, X, **options), tangled, X).changed


def test_a_saved_report_of_some_features_does_not_narrow_the_new_audit():
    comparison = icereport.compare(
        icereport.explain(old, X, features=["c"]), interacting, X, rows=50
    )
    assert comparison.changed
    assert not any("drops" in finding for finding in comparison.findings)
    assert not icereport.check(comparison, max_score=0.1)
    assert "'rows'" in comparison.to_markdown()


def test_the_output_that_changed_leads_and_a_new_output_is_a_change():
    def outputs(**models):
        return lambda t: t.assign(**models)[list(models)]

    comparison = icereport.compare(outputs(u=old, v=old), outputs(u=old, v=interacting), X)
    assert (comparison.outputs, comparison.verdict[:23]) == (["v", "u"], "An interaction appeared")
    wider = icereport.compare(outputs(u=old, v=old), outputs(u=old, v=old, w=old), X)
    assert wider.changed
    assert "Not every report has w" in wider.verdict


def test_other_weights_are_other_data():
    saved = icereport.explain(old, X, weights=1 + X.a**2)
    assert "different rows" in icereport.compare(saved, old, X, weights=1 + X.b**2).verdict


def test_a_large_move_of_the_predictions_leads_when_nothing_else_does():
    assert icereport.compare(old, lambda t: old(t) + 5, X).verdict.startswith(
        "The mean prediction rose"
    )


def test_classes_that_were_renumbered_are_not_matched():
    grades = np.digitize(X.a, [-0.3, 0.3])
    with pytest.raises(icereport.ModelError, match="different things"):
        icereport.compare(
            LogisticRegression().fit(X, grades + 1), LogisticRegression().fit(X, grades), X
        )


def test_single_precision_data_is_the_same_data_after_a_csv_file(tmp_path):
    narrow = X.astype("float32")
    narrow.to_csv(tmp_path / "data.csv", index=False)
    exported = pd.read_csv(tmp_path / "data.csv")
    for before, after in [(narrow, exported), (exported, narrow)]:
        comparison = icereport.compare(icereport.explain(interacting, before), interacting, after)
        assert not comparison.changed
        assert comparison.features.height == 4


@pytest.mark.parametrize("y", [None, old(X).rename("price")])
def test_a_saved_title_is_kept_unless_it_names_another_kind_of_model(y):
    linear, poisson = LinearRegression().fit(X, old(X)), PoissonRegressor().fit(X, old(X) + 4)
    plain, named = (
        icereport.explain(linear, X, y, lineups=0, title=title) for title in (None, "Prices")
    )

    def title(saved, model, **settings):
        return icereport.compare(saved, model, X, **settings).reports["new"].audit.title

    assert title(plain, poisson) == "Audit of PoissonRegressor"
    assert title(plain, linear) == plain.audit.title
    assert title(named, poisson) == "Prices"
    assert title(named, poisson, title="Rents") == "Rents"


def test_a_name_that_no_model_has_is_refused():
    with pytest.raises(icereport.UnknownNameError, match="'e'"):
        icereport.compare(old, old, X, pairs=[("a", "e")])


def test_each_model_is_bound_once_and_swept_once(monkeypatch):
    shaping = Mock(wraps=binding._shaped_table)
    sweeping = Mock(wraps=audit.sweep_features)
    monkeypatch.setattr(binding, "_shaped_table", shaping)
    monkeypatch.setattr(audit, "sweep_features", sweeping)
    comparison = icereport.compare(old, interacting, X, pairs=0)
    assert comparison.interactions["new"][0] > 0  # so a pair was measured after the sweep
    assert (shaping.call_count, sweeping.call_count) == (2, 2)


def test_a_nominal_feature_may_belong_to_only_one_model():
    table = X.assign(code=np.digitize(X.d, [-0.5, 0, 0.5]))
    models = [LinearRegression().fit(table[names], old(X)) for names in (["a"], ["a", "code"])]
    comparison = icereport.compare(*models, table, nominal=["code"])
    assert comparison.reports["new"]["code"].axis.nominal
