import json
from dataclasses import fields, is_dataclass
from typing import get_args, get_type_hints

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import icereport
from icereport.results.audit import Audit
from icereport.stats.privacy.fields import treatments

from simulations import uniform
from unpacking import numbers_in, page_data


@pytest.fixture(scope="module")
def case():
    X = uniform(300, "ab").assign(
        town=["Big"] * 200 + ["Small"] * 99 + ["Hermitage"], secret_column="secret value"
    )
    X.index = [f"patient-{number}" for number in range(300)]
    y = X.a * X.b + (X.town == "Big")
    columns = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["a", "b"]))
    return (
        make_pipeline(columns, GradientBoostingRegressor(n_estimators=20, random_state=0)).fit(
            X, y
        ),
        X,
        y,
    )


@pytest.fixture(scope="module")
def reports(case):
    options = {
        "weights": 1 + uniform(300, "w", 3).w ** 2,
        "profiles": [7],
        "lineups": ["a"],
        "lineup_panels": 3,
    }
    return [
        icereport.explain(*case, row_values=kept, lineup_colour="b", jobs=1, **options)
        for kept in (True, False)
    ]


def all_text(report):
    html = report.to_html()
    return html + json.dumps(page_data(html)) + report.to_json().decode() + report.to_markdown()


def classes_in(hint):
    if is_dataclass(hint):
        return [hint]
    return [kind for part in get_args(hint) for kind in classes_in(part)]


def test_every_stored_field_is_classed_as_holding_rows_or_not():
    """If this fails, list the field in icereport/stats/privacy/fields.py."""
    waiting, seen, wrong = [Audit], set(), set()
    while waiting:
        kind = waiting.pop()
        seen.add(kind)
        listed = treatments(kind)
        names = {field.name for field in fields(kind)}
        wrong |= {f"{kind.__name__}.{name}" for name in names ^ set(listed)}
        for name, hint in get_type_hints(kind).items():
            if listed.get(name) != "rows":
                waiting += set(classes_in(hint)) - seen
    assert len(seen) > 20
    assert wrong == set()


def test_unused_columns_and_the_index_never_enter_a_file(reports):
    text = all_text(reports[0])
    assert "Hermitage" in text
    assert not any(secret in text for secret in ("secret_column", "secret value", "patient-"))


def test_no_rows_value_is_in_the_files(reports, case):
    model, X, y = case
    private_values = np.concatenate([X.a, X.b, y, model.predict(X)])
    open_report, private = (numbers_in(json.loads(report.to_json())) for report in reports)
    assert np.isin(private_values, open_report).all()
    # Many rows share a decile of a tree model's predictions, so it tells of none of them.
    predictions, counts = np.unique(model.predict(X), return_counts=True)
    assert not np.isin(np.concatenate([X.a, X.b, y, predictions[counts == 1]]), private).any()
    assert "Hermitage" not in all_text(reports[1])
    data = page_data(reports[1].to_html())
    [output] = data["outputs"]
    assert (data["rows"], data["columns"], output["predictions"], output["profiles"]) == (
        None,
        [],
        [],
        [],
    )
    assert all(feature["data"]["own"] is None for feature in output["features"])
    assert data["lineups"][0]["data"]["plots"][0]["legend"] == []


def test_no_row_can_be_followed_across_features(case):
    def link(report):
        # The slope of a is the row's b; a curve's level holds the rest.
        return abs(
            np.corrcoef(
                report["a"].ice[:, -1] - report["a"].ice[:, 0],
                report["c"].ice[:, -1] - report["c"].ice[:, 0],
            )[0, 1]
        )

    X = uniform(300, "abc")
    shared, private = (
        icereport.explain(lambda t: (t.a + t.c) * t.b, X, row_values=kept) for kept in (True, False)
    )
    assert link(shared) > 0.99
    assert link(private) < 0.2


def test_the_findings_about_the_model_survive(reports):
    shared, private = reports
    assert private.ranking["feature"].to_list() == shared.ranking["feature"].to_list()
    for column in ("cice_spread", "supported_spread", "extrapolated_share"):
        np.testing.assert_allclose(private.ranking[column], shared.ranking[column], rtol=1e-9)
    on_the_same_line = np.interp(private["a"].grid, shared["a"].grid, shared["a"].pdp)
    np.testing.assert_allclose(private["a"].pdp, on_the_same_line)
    np.testing.assert_allclose(private["a"].grid, shared["a"].grid, atol=0.01)
    with pytest.raises(icereport.SettingsError, match="no row values"):
        private.profile_chart(7)


def test_a_value_that_one_row_has_is_not_a_grid_point():
    claims = np.concatenate([[131, 367, 529, 7777], np.zeros(296, dtype=int)])
    report = icereport.explain(
        lambda t: t.claims * t.a, uniform(300, "a").assign(claims=claims), row_values=False
    )
    assert list(report["claims"].grid) == [0, 130, 370, 500, 7000]
    np.testing.assert_allclose(
        np.diff(report["claims"].pdp), np.diff(report["claims"].grid) * uniform(300, "a").a.mean()
    )
