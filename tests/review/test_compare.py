import numpy as np
import pytest
import vl_convert
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import icereport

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
    [(first, second, before, after, kind)] = appeared.interactions.rows()
    assert ({first, second}, before, kind) == ({"a", "b"}, 0, "appeared")
    assert after == pytest.approx(1 / np.sqrt(3), rel=0.12)
    assert appeared.verdict.startswith("An interaction appeared")
    assert "vanished" in icereport.compare(interacting, old, X).verdict


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (lambda t: t.a + t.b - t.c, "The effect of c changed direction"),
        (lambda t: t.a + t.b + 2 * t.c**2, "The effect of c changed shape"),
        (lambda t: t.a + t.b + 2 * t.c, "The effect of c grew"),
        (lambda t: t.a + t.b + 1.001 * t.c, "No interaction or average effect changed notably"),
        (lambda t: old(t) + 5, "No interaction or average effect changed notably"),
    ],
)
def test_changes_of_an_effect_are_named(new, words):
    comparison = icereport.compare(old, new, X)
    assert comparison.changed
    assert comparison.verdict.startswith(words)


def test_features_added_and_dropped():
    before, after = (LinearRegression().fit(X[list(names)], old(X) + X.d) for names in ("abc", "dba"))
    findings = icereport.compare(before, after, X).findings
    assert {"The new model adds d.", "The new model drops c."} <= set(findings)
    assert "The new model adds d." in icereport.compare(old, lambda t: old(t) + t.d, X).findings


def test_the_rows_most_affected():
    rows = icereport.compare(old, interacting, X).rows
    assert rows["row"].to_list() == (interacting(X) - old(X)).abs().nlargest(10).index.tolist()
    assert rows["predictions"][0].to_list() == pytest.approx([model(X)[rows["row"][0]] for model in (old, interacting)])


def test_a_saved_report_decides_rows_grid_and_scale():
    saved = icereport.explain(lambda t: np.exp(t.a), X, rows=50, seed=9, grid={"a": [-0.5, 0.5]}, scale="log")
    new = icereport.compare(saved, lambda t: np.exp(2 * t.a), X).reports["new"]
    np.testing.assert_array_equal(new["a"].rows, saved["a"].rows)
    np.testing.assert_allclose(new["a"].pdp, [-1, 1])


@pytest.mark.parametrize(
    ("other", "message"),
    [(X.head(299), "300 rows"), (X.assign(b=X.b.where(X.index != 7, 0)), "in 'b'"), (X[::-1], "differs")],
)
def test_a_saved_report_of_other_data_is_refused(other, message):
    with pytest.raises(icereport.DataError, match=message):
        icereport.compare(icereport.explain(old, X), old, other)


def test_a_saved_report_without_row_values_can_be_compared():
    saved = icereport.explain(interacting, X, row_values=False)
    assert not icereport.compare(saved, interacting, X).changed
    comparison = icereport.compare(saved, old, X)
    assert "vanished" in comparison.verdict
    assert comparison.rows.is_empty()
    assert "holds no row" in comparison.to_html()


def test_models_with_different_links_meet_on_the_response():
    y = np.exp(X.a)
    comparison = icereport.compare(PoissonRegressor().fit(X, y), LinearRegression().fit(X, y), X)
    assert [report.scale for report in comparison.reports.values()] == ["response"] * 2
    with pytest.raises(icereport.IceReportError, match="different things"):
        icereport.compare(LogisticRegression().fit(X, np.where(X.a > 0, "y", "n")), LinearRegression().fit(X, y), X)


def test_any_number_of_models_overlay(tmp_path):
    models = {"plain": old, "crossed": interacting, "steep": lambda t: old(t) + 3 * t.c}
    icereport.compare(models, X, profiles=[5]).save(tmp_path / "models.json")
    comparison = icereport.load(tmp_path / "models.json")
    assert "disagree most about c" in comparison.verdict
    for chart in (comparison.chart("c"), comparison.profile_chart(5)):
        picture = vl_convert.vegalite_to_svg(chart.to_dict())
        assert all(f">{name}<" in picture for name in models)
