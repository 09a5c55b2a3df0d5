"""The smallest change to one feature that takes a row across the threshold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import icereport
from icereport.report.words.outcomes import response_text
from icereport.results.output import Output

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["amount", "income", "idle"])
X["customer"] = [f"C{number:03}" for number in range(300)]
FEATURES = ["amount", "income", "idle"]
MODEL = LogisticRegression().fit(X[FEATURES], X.amount - X.income + rng.normal(size=300) > 0)


@pytest.fixture(scope="module")
def report():
    return icereport.explain(MODEL, X, threshold=0.4, id_column="customer", profiles=["C007"])


def risk(row, **changes):
    return MODEL.predict_proba(X[FEATURES].iloc[[row]].assign(**changes))[0, 1]


@pytest.mark.parametrize("row", range(12))
def test_each_change_crosses_and_no_nearer_one_does(report, row):
    changes = report.smallest_changes(row)
    assert changes["distance"].is_sorted()
    named = {change["feature"]: change for change in changes.iter_rows(named=True)}
    for name in FEATURES:
        curves = report[name]
        crossing = [
            value
            for value in curves.grid[~curves.extrapolated[row]]
            if (risk(row, **{name: value}) >= 0.4) != (risk(row) >= 0.4)
        ]
        assert (name in named) == bool(crossing)
        if crossing:
            nearest = min(crossing, key=lambda value: abs(value - X[name][row]))
            assert float(named[name]["value"].replace("−", "-")) == pytest.approx(nearest, 1e-3)
            assert named[name]["response"] == pytest.approx(risk(row, **{name: nearest}))
            assert named[name]["relation"] in ("=", "≥" if nearest > X[name][row] else "≤")


def test_a_row_is_found_by_its_id(report):
    assert report.audit.outputs[0].profiles[0].name == "C007"
    assert report.smallest_changes("C007").equals(report.smallest_changes(7))
    assert report.smallest_changes("C011").equals(report.smallest_changes(11))


def test_a_change_far_from_the_data_is_not_offered():
    table = X[FEATURES].assign(income=X.amount + 0.05 * X.income)
    report = icereport.explain(lambda t: t.amount - t.income, table, threshold=1)
    assert report["amount"].ice[0].max() > 1
    assert report.smallest_changes(0).is_empty()


def test_a_bump_is_not_worded_as_a_bound():
    table = pd.DataFrame({"hour": np.arange(240) % 24})
    report = icereport.explain(lambda t: 1.0 * t.hour.between(7, 9), table, threshold=0.5)
    assert report.smallest_changes(2).row(0)[:4] == ("hour", "=", "7", 1.0)


def test_without_a_threshold_the_remedy_is_given():
    with pytest.raises(icereport.SettingsError, match="`threshold`"):
        icereport.explain(MODEL, X).smallest_changes(0)


@pytest.mark.parametrize(("response", "text"), [(0.334, "33%"), (0.4996, "49.96%"), (0.5, "50%")])
def test_a_rounded_response_stays_on_its_side_of_the_threshold(response, text):
    assert response_text(response, Output(1, "logodds", is_class=True), 0.5) == text
