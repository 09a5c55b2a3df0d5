"""The smallest change to one feature that takes a row across the threshold."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import icereport
from icereport.report.words.outcomes import response_text
from icereport.results.output import Output
from icereport.review.profiles import profile_of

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
            slope = MODEL.coef_[0][FEATURES.index(name)]
            exact = X[name][row] + (logit(0.4) - logit(risk(row))) / slope
            value = float(named[name]["value"].replace("−", "-"))
            before = curves.grid[np.abs(curves.grid - value).argsort()[:2]]
            if not curves.extrapolated[row][np.isin(curves.grid, before)].any():
                assert value == pytest.approx(exact, abs=0.002)
            if value not in curves.grid.round(3):
                assert named[name]["response"] == pytest.approx(risk(row, **{name: value}), 1e-3)
            assert (named[name]["response"] >= 0.4) != (risk(row) >= 0.4)
            assert named[name]["relation"] in ("=", "≥" if exact > X[name][row] else "≤")


DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400), "D")


@pytest.mark.parametrize(
    ("values", "limit", "text"),
    [
        (np.arange(400), 286, "286"),
        (np.arange(400) + 0.5, 285.63, "285.7"),
        (np.arange(400, dtype="float32") / 1000, 0.28561, "0.2857"),
        (DAYS.date, DAYS[286].date(), "2024-10-13"),
        (DAYS.tz_localize("Europe/Paris"), DAYS.tz_localize("Europe/Paris")[286], "2024-10-13"),
        (DAYS - DAYS[0], DAYS[286] - DAYS[0], "286 days"),
    ],
)
def test_the_change_is_the_first_round_value_at_which_the_model_crosses(values, limit, text):
    table = pd.DataFrame({"minutes": values})
    settings = {"grid": 6, "threshold": 0.5, "rows": 50, "profiles": [245]}
    report = icereport.explain(lambda t: 1.0 * (t.minutes >= limit), table, **settings)
    sampled = int(report["minutes"].rows[0])
    for row in (245, sampled):
        assert report.smallest_changes(row).row(0)[:4] == ("minutes", "≥", text, 1.0)


def test_the_highest_and_lowest_predictions_have_curves_though_they_are_not_sampled():
    report = icereport.explain(MODEL, X, threshold=0.4, id_column="customer", rows=20, pairs=0)
    order = np.argsort(MODEL.decision_function(X[FEATURES]))
    for row in [*order[:10], *order[-10:]]:
        profile = profile_of(report.audit, report.audit.outputs[0], X.customer[row])
        assert profile.other_prediction == pytest.approx(risk(row))
    assert report.audit.outputs[0].profiles == ()


def test_a_level_that_the_grid_lacks_is_still_its_rows_own_value():
    towns = ["big"] * 60 + ["large"] * 38 + ["hamlet", "village"]
    table = pd.DataFrame({"town": towns, "size": np.arange(100) % 7})
    report = icereport.explain(lambda t: t["size"] * t.town.str.len(), table, grid=2, profiles=[99])
    for row in (98, 99):
        assert f"own value: {towns[row]}" in str(report.profile_chart(row).to_dict(validate=False))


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
