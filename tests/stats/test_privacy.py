import json
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import icereport
from icereport.results.audit import Audit
from icereport.stats.privacy.fields import FIELDS, treatments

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
    assert (data["rows"], data["columns"], output["predictions"], output["extremes"]) == (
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


@pytest.fixture(scope="module")
def incomes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.lognormal(10, 0.5, 300).round(2)})
    X["flag"] = rng.integers(0, 2, 300)
    return X, icereport.explain(lambda t: t.income * (1 + t.flag), X)


def test_no_income_can_be_read_from_a_slope_a_height_or_two_groups_means(incomes, tmp_path):
    X, report = incomes

    def read_off(one):
        flag = one["flag"]
        totals = [group.count * np.diff(group.mean) for group in flag.subgroups + flag.clusters]
        gaps = np.abs(np.subtract.outer(totals, totals))
        figures = [np.diff(flag.ice), flag.ice, one["income"].ice, one["income"].grid, gaps]
        return X.income.isin(np.concatenate([part.ravel() for part in figures]).round(2)).sum()

    report.save(tmp_path / "audit.json")
    assert read_off(report) == 300
    assert read_off(icereport.load(tmp_path / "audit.json").private()) == 0


def test_each_private_curve_is_the_mean_of_five_to_nine_within_one_group(incomes):
    X, report = incomes
    private = report.private()["flag"]
    steps, counts = np.unique(np.diff(private.ice), return_counts=True)
    assert 5 <= counts.min() <= counts.max() <= 9
    assert steps @ counts == pytest.approx(X.income.sum(), rel=1e-4)
    assert np.diff(private.ice).std() > 0.95 * X.income.std(ddof=0)
    assert private.ice[:, 0].std() > 0.95 * X.income.std(ddof=0)
    assert len(private.subgroups) > 1
    for group, original in zip(private.subgroups, report["flag"].subgroups, strict=True):
        assert group.members.sum() == group.count == original.count
        mean = private.ice[group.members].mean(axis=0)
        assert np.diff(mean) == pytest.approx(np.diff(original.mean), rel=1e-4)


def test_the_quiz_keeps_its_answer_and_holds_no_rows_curve(reports):
    shared, private = (report.lineups["a"] for report in reports)
    assert (private.answer, private.p_value) == (shared.answer, shared.p_value)
    for panel, original in zip(private.panels, shared.panels, strict=True):
        assert np.unique(panel, axis=0, return_counts=True)[1].min() >= 5
        assert np.diff(panel[:, [0, -1]]).std() > 0.8 * np.diff(original[:, [0, -1]]).std()


def test_making_a_report_private_twice_changes_nothing(reports):
    assert reports[1].private().to_json() == reports[1].to_json()


@pytest.mark.parametrize("name", ["format_1", "format_2", "baseline_format_1"])
def test_a_report_of_an_early_format_can_be_made_private(name):
    report = icereport.load(Path(__file__).parents[1] / "data" / f"{name}.json")
    private = report.private()
    assert private.ranking.equals(report.ranking)
    assert not private.audit.columns
    for feature in private:
        assert len(np.unique(private[feature].ice, axis=0)) <= len(report[feature].ice) / 5


def test_a_field_that_is_not_classed_is_dropped(reports, monkeypatch):
    monkeypatch.setitem(FIELDS, "Audit", FIELDS["Audit"]._replace(text=""))
    report = icereport.Report(replace(reports[0].audit, notes=("Of patient-7.",)))
    assert report.private().notes == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("town is Big or Hermitage and a ≤ 0.3", "town is Big or rare level 1 and a ≤ 0.3"),
        ("0.312345 < a ≤ 0.5", "about 0.312 < a ≤ 0.5"),
        (
            "Far for 2 of 1,234 rows (row 7, row 12). Look there.",
            "Far for 2 of 1,234 rows. Look there.",
        ),
        ("It fails. Worst: row 7 falls by 0.3.", "It fails."),
        (
            "It moves row 7 by 21,613; that is much.",
            "It moves a row by about 22,000; that is much.",
        ),
    ],
)
def test_stored_sentences_lose_what_tells_of_one_row(reports, text, expected):
    report = icereport.Report(replace(reports[0].audit, notes=(text,)))
    assert report.private().notes == [expected]
