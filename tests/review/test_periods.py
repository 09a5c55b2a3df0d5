"""Any two reports can be compared, and the comparison says what is the rows' doing."""

from pathlib import Path

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from polars.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression

import icereport
from icereport.review.profiles import aligned_profiles

from simulations import noise, uniform

MARCH = uniform(2000, "abc")
APRIL = uniform(1800, "abc", seed=1)
DRIFTED = APRIL.assign(a=APRIL.a + 0.6)
QUICK = {"rows": 400, "grid": 20, "pairs": 1, "lineups": 0, "refits": 0}
SAMPLES = Path(__file__).parents[1] / "data"


def truth(t):
    return 2 * t.a + t.b + 0.5 * t.b * t.c


def reversed_b(t):
    return truth(t) - 2 * t.b


def audit(model, table, **settings):
    y = truth(table) + noise(len(table), 0.5)
    return icereport.explain(model, table, y, held_out=True, **QUICK | settings)


@pytest.fixture(scope="module")
def march():
    return audit(truth, MARCH)


def test_two_reports_of_the_same_rows_say_what_their_models_would(march):
    of_reports = icereport.compare(march, audit(reversed_b, MARCH))
    y = truth(MARCH) + noise(len(MARCH), 0.5)
    of_models = icereport.compare(truth, reversed_b, MARCH, y, held_out=True, **QUICK)
    assert of_reports.recommendation == "worse"
    assert of_reports.verdict == of_models.verdict
    assert_frame_equal(of_reports.outcomes, of_models.outcomes)
    assert "sampled rows where" in " ".join(of_reports.findings)


@pytest.mark.parametrize("settings", [{"seed": 3, "grid": 13}, {"row_values": False}])
def test_other_samples_and_grids_are_no_change_of_model(march, settings):
    assert not icereport.compare(march, audit(truth, MARCH, **settings)).changed
    changed = icereport.compare(march, audit(reversed_b, MARCH, **settings))
    assert changed.recommendation == "worse"
    assert "The effect of b changed direction" in changed.verdict


@pytest.mark.parametrize("row_values", [True, False])
def test_next_months_rows_against_last_months_report(row_values, tmp_path):
    audit(truth, MARCH, row_values=row_values).save(tmp_path / "march.json")
    y = truth(APRIL) + noise(len(APRIL), 0.5)
    quiet = icereport.compare(tmp_path / "march.json", truth, APRIL, y, pairs=1)
    assert not quiet.notable
    assert quiet.recommendation is None
    assert quiet.affected.is_empty() and quiet.rows.is_empty()
    assert "different rows" in quiet.verdict
    assert quiet.outcomes.row(0)[1:3] == pytest.approx((truth(MARCH).mean(), truth(APRIL).mean()))
    assert quiet.reports["new"].audit.has_row_values == row_values

    loud = icereport.compare(tmp_path / "march.json", reversed_b, APRIL, y, pairs=1)
    loud.save(tmp_path / "changes.json")
    for comparison in (loud, icereport.load(tmp_path / "changes.json")):
        assert comparison.verdict.startswith("The effect of b changed direction")
        assert "they are the model’s" in comparison.verdict
        assert "changed direction" in comparison.to_html()


@pytest.mark.parametrize(
    "learner", [LinearRegression(), LGBMRegressor(n_estimators=20, n_jobs=1, verbose=-1)]
)
def test_one_model_in_two_periods_blames_the_rows(learner):
    model = learner.fit(MARCH, truth(MARCH))
    before, after = (icereport.explain(model, table, **QUICK) for table in (MARCH, DRIFTED))
    comparison = icereport.compare(before, after)
    assert comparison.notable
    assert "The rows have shifted along a" in comparison.verdict
    assert comparison.verdict.endswith("due to the rows, chiefly through a.")

    retrained = icereport.explain(learner.fit(APRIL, truth(APRIL)), DRIFTED, **QUICK)
    assert "due to the rows" not in icereport.compare(before, retrained).verdict


def test_a_move_in_the_mean_is_shared_between_the_rows_and_the_model(march):
    after = icereport.explain(lambda t: truth(t) + 1, DRIFTED, **QUICK)
    comparison = icereport.compare(march, after)
    rows = comparison.changes.rows_change
    assert rows.by_rows == pytest.approx(2 * 0.6, abs=0.25)
    assert rows.by_model == pytest.approx(1, abs=0.3)
    assert "the model moved it by about +" in comparison.verdict

    unmoved = icereport.compare(march, icereport.explain(truth, DRIFTED, **QUICK))
    assert unmoved.changes.rows_change.by_model is None


def test_a_curve_that_moves_with_its_partners_rows_is_not_blamed_on_the_model():
    def crossed(t):
        return t.a * t.b + 0.2 * t.c

    before, after = (icereport.explain(crossed, table, **QUICK) for table in (MARCH, DRIFTED))
    assert np.ptp(after["b"].pdp) > 5 * np.ptp(before["b"].pdp)
    assert "model’s" not in icereport.compare(before, after).verdict.replace("of the model’s", "")


def test_a_row_is_never_set_against_another_that_has_its_position():
    before = icereport.explain(truth, MARCH, **QUICK, profiles=[5])
    comparison = icereport.compare(before, lambda t: truth(t) + 3 * t.a * t.c, APRIL, profiles=[5])
    changes = comparison.changes
    sweeps = aligned_profiles(changes, changes.outputs[0], 5)
    assert {name for by_model in sweeps for name in by_model} == {"new"}
    assert "An interaction appeared" in comparison.to_html()


def test_rows_that_hardly_overlap_cannot_tell(march):
    after = icereport.explain(reversed_b, APRIL.assign(a=1000 * (APRIL.a + 2)), **QUICK)
    comparison = icereport.compare(march, after)
    assert comparison.notable
    assert "differ too much to tell" in comparison.verdict


def test_rules_on_outcomes_judge_only_like_with_like(march):
    comparison = icereport.compare(march, audit(truth, APRIL))
    for rule in ("max_mean_shift", "max_loss_rise"):
        with pytest.raises(icereport.SettingsError, match="same rows"):
            icereport.check(comparison, **{rule: 99})


def test_reports_on_different_scales_compare_their_outcomes():
    reports = [
        icereport.explain(lambda t, lift=lift: lift + np.exp(t.a), MARCH, scale=scale, **QUICK)
        for lift, scale in ((0, "log"), (1, "response"))
    ]
    comparison = icereport.compare(*reports)
    assert comparison.notable
    assert comparison.outcomes["change"][0] == pytest.approx(1)
    assert "different scales" in comparison.to_markdown()


@pytest.mark.parametrize("name", ["format_1", "format_2", "baseline_format_1"])
def test_a_report_of_an_earlier_format_is_unchanged_from_itself(name):
    assert not icereport.compare(SAMPLES / f"{name}.json", SAMPLES / f"{name}.json").changed


def test_reports_of_two_formats_compare():
    # That file is of `a + b + c * d`, on 60 rows of `uniform(300, "abcd")`.
    today = icereport.explain(lambda t: t.a - t.b + t.c * t.d, uniform(500, "abcd", seed=2))
    comparison = icereport.compare(SAMPLES / "baseline_format_1.json", today)
    assert comparison.verdict.startswith("The effect of b changed direction")
    assert "different rows" in comparison.to_html()


def test_what_two_reports_cannot_use_is_refused(march):
    with pytest.raises(icereport.SettingsError, match="'threshold' would have no effect"):
        icereport.compare(march, march, threshold=0.5)
    with pytest.raises(icereport.SettingsError, match="Only the old model"):
        icereport.compare(truth, march, MARCH)
    with pytest.raises(icereport.DataError, match="has none of them"):
        icereport.compare(march, lambda t: t.x, MARCH.set_axis(list("xyz"), axis=1))


def test_the_command_compares_two_reports(run, march, tmp_path):
    march.save(tmp_path / "march.json")
    audit(reversed_b, APRIL).save(tmp_path / "april.json")
    done = run("compare", tmp_path / "march.json", tmp_path / "april.json", "-o", tmp_path / "a.md")
    assert done.returncode == 0
    assert "changed direction" in (tmp_path / "a.md").read_text()
