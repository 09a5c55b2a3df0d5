"""Figures for segments and along features, against plain group means and known intervals."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss
from statsmodels.stats.proportion import confint_proportions_2indep

import icereport
from icereport.results.segments import SegmentResult
from icereport.stats.observed import Totals, means_with_intervals
from icereport.stats.segments import Levelled, with_decisions

from forms import five_forms

QUICK = {"lineups": 0, "refits": 0, "grid": 30, "rows": 400}
rng = np.random.default_rng(0)
age = rng.integers(18, 80, 2000)
TABLE = pd.DataFrame(
    {
        "age": age,
        "region": rng.choice(["north", "south", "east"], 2000),
        "tenure": 0.5 * age + rng.normal(0, 3, 2000),
        "debt": rng.normal(size=2000),
    }
)
X = TABLE[["tenure", "debt"]]
BAD = pd.Series(rng.random(2000) < stats.logistic.cdf(X.debt - 0.05 * X.tenure + 1)).astype(int)
MODEL = LogisticRegression().fit(X, BAD)
RISK = pd.Series(MODEL.predict_proba(X)[:, 1])


@pytest.fixture(scope="module")
def report():
    return icereport.explain(MODEL, TABLE, BAD, segments=["region", "age"], threshold=0.5, **QUICK)


def levels_of(report, segment):
    frame = pd.DataFrame(report.segments.to_dict(as_series=False))
    return frame[frame.segment == segment].set_index("level")


def test_each_level_has_its_means_over_all_the_rows(report):
    found = levels_of(report, "region")
    for level, rows in TABLE.groupby("region").groups.items():
        wilson = stats.binomtest(BAD[rows].sum(), len(rows)).proportion_ci(method="wilson")
        expected = {
            "rows": len(rows),
            "mean_prediction": RISK[rows].mean(),
            "observed_mean": BAD[rows].mean(),
            "observed_low": wilson.low,
            "observed_high": wilson.high,
            "share_past_threshold": (RISK[rows] >= 0.5).mean(),
        }
        assert found.loc[level, list(expected)].to_dict() == pytest.approx(expected)


def test_a_band_s_label_says_which_rows_it_holds(report):
    found = levels_of(report, "age")
    assert len(found) == 5
    for label, count in found.rows.items():
        words = label.split()
        low = float(words[1]) if words[0] == "over" else -np.inf
        high = float(words[-1]) if "to" in words else np.inf
        assert count == TABLE.age.between(low, high, inclusive="right").sum()


def test_a_feature_that_stands_in_for_a_segment_is_named(report):
    [proxy] = report.proxies["age"]
    assert proxy.name == "tenure"
    assert proxy.share == pytest.approx(TABLE.age.corr(TABLE.tenure) ** 2, abs=0.05)
    assert report.proxies["region"] == ()


def test_a_segment_can_colour_the_curves(report):
    column = report.audit.column_by_name["region"]
    labels = [column.axis.label(value) for value in column.values]
    assert labels == TABLE.region[report["debt"].rows].tolist()


def test_segments_survive_saving(report, tmp_path):
    report.save(tmp_path / "audit.json")
    assert icereport.load(tmp_path / "audit.json").segments.equals(report.segments)


def test_what_was_not_measured_is_null():
    found = icereport.explain(MODEL, TABLE, segments="region", **QUICK).segments
    assert found["observed_mean"].null_count() == found["share_past_threshold"].null_count() == 3
    assert icereport.explain(MODEL, X, **QUICK).segments.columns == found.columns


def test_missing_values_dates_and_constants_are_levels():
    table = TABLE.assign(
        region=TABLE.region.mask(TABLE.index < 100),
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(TABLE.age, unit="D"),
        branch=7,
    )
    report = icereport.explain(MODEL, table, segments=["region", "joined", "branch"], **QUICK)
    assert levels_of(report, "region").rows["missing"] == 100
    first_band = levels_of(report, "joined").iloc[0]
    assert first_band.rows == (table.joined <= first_band.name.removeprefix("up to ")).sum()
    assert levels_of(report, "branch").rows.to_dict() == {"7": 2000}


def test_small_levels_are_pooled_when_row_values_are_left_out():
    table = TABLE.copy()
    table.loc[:1, "region"] = "Lundy"
    table.loc[2:7, "region"] = "Sark"
    report = icereport.explain(MODEL, table, BAD, segments="region", row_values=False, **QUICK)
    assert levels_of(report, "region").rows["small levels, pooled"] == 8
    assert b"Lundy" not in report.to_json()


def test_rates_are_totals_over_exposure():
    years = rng.uniform(0.1, 1, 2000)
    claims = rng.poisson(years * np.exp(X.debt - 2))
    model = PoissonRegressor(alpha=0).fit(X, claims / years, sample_weight=years)
    report = icereport.explain(model, TABLE, claims, exposure=years, segments="region", **QUICK)
    north = (TABLE.region == "north").to_numpy()
    found = levels_of(report, "region").loc["north"]
    assert found.observed_mean == pytest.approx(claims[north].sum() / years[north].sum())
    assert found.mean_prediction == pytest.approx(
        np.average(model.predict(X[north]), weights=years[north])
    )


def test_observed_means_along_a_feature_use_the_weights():
    table = pd.DataFrame({"hour": np.arange(2000) % 6, "debt": X.debt})
    y = table.hour**2 + rng.normal(size=2000)
    y[:50] = np.nan
    known = y.notna()
    weights = pd.Series(rng.uniform(1, 5, 2000))
    model = LinearRegression().fit(table[known], y[known])
    report = icereport.explain(model, table, y, weights=weights, **QUICK)
    observed = report.audit.outputs[0].observed
    assert observed["debt"].means.rows.sum() == 1950
    for hour in range(6):
        rows = known & (table.hour == hour)
        means = observed["hour"].means
        assert means.observed[hour] == pytest.approx(np.average(y[rows], weights=weights[rows]))
        predicted = np.average(model.predict(table[rows]), weights=weights[rows])
        assert means.predicted[hour] == pytest.approx(predicted)


@pytest.mark.parametrize(
    ("values", "draw", "truth"),
    [
        ("shares", lambda rng, size: (rng.random(size) < 0.1) * 1.0, 0.1),
        ("counts", lambda rng, size: rng.poisson(0.2, size) * 1.0, 0.2),
        ("numbers", lambda rng, size: rng.normal(3, 2, size), 3),
    ],
)
def test_intervals_cover_the_truth_with_weights_and_repeated_rows(values, draw, truth):
    rng = np.random.default_rng(1)
    clusters = np.repeat(np.arange(100_000), 3)
    totals = draw(rng, 100_000)[clusters]
    weights = rng.uniform(0.5, 2, len(clusters))
    ones = np.ones(len(clusters))
    found = means_with_intervals(clusters % 1000, 1000, totals, weights, ones, clusters, values)
    assert 0.93 <= np.mean((found.low <= truth) & (truth <= found.high)) <= 0.98


def test_no_events_still_leave_an_interval():
    zeros = np.zeros(50)
    found = means_with_intervals(zeros.astype(int), 1, zeros, zeros + 1, zeros + 2, None, "counts")
    assert (found.low[0], found.high[0]) == pytest.approx((0, -np.log(0.025) / 100))


def test_a_comment_folds_a_table_of_many_levels_and_shows_a_short_one():
    table = TABLE.assign(branch=[f"b{row % 20}" for row in range(len(TABLE))])
    found = icereport.explain(MODEL, table, BAD, segments=["region", "branch"], **QUICK)
    comment = found.to_markdown()
    assert "<summary>By branch" in comment
    assert "<summary>By region" not in comment
    assert "| `north` |" in comment


def test_each_level_has_its_loss_and_its_impact_ratio():
    table = TABLE.assign(indebted=np.where(X.debt > 0, "much", "little"))
    weights = pd.Series(np.random.default_rng(2).uniform(1, 3, 2000))
    options = {"segments": "indebted", "threshold": 0.5, "weights": weights, **QUICK}
    found = levels_of(icereport.explain(MODEL, table, BAD, **options), "indebted")
    shares = {}
    for level, rows in table.groupby("indebted").groups.items():
        expected = log_loss(BAD[rows], RISK[rows], sample_weight=weights[rows])
        assert found.loss[level] == pytest.approx(expected)
        assert found.loss_low[level] < expected < found.loss_high[level]
        shares[level] = np.average(RISK[rows] >= 0.5, weights=weights[rows])
    assert found.impact_ratio.to_dict() == pytest.approx(
        {"little": shares["little"] / shares["much"], "much": 1}
    )


def decisions_of(codes, is_past, weights, clusters):
    totals = Totals(is_past, None, weights, np.ones(len(codes)), clusters, "shares")
    levels = Levelled([str(code) for code in range(codes.max() + 1)], codes)
    return with_decisions(
        SegmentResult(totals.means(codes, len(levels.labels))), levels, totals, is_past - 0.5
    )


def test_the_interval_of_a_ratio_is_near_the_score_interval_and_allows_a_share_of_zero():
    codes = np.repeat([0, 1], [300, 200])
    is_past = np.concatenate([np.arange(300) < 150, np.arange(200) < 60]) * 1.0
    ratio = decisions_of(codes, is_past, np.ones(500), None).impact_ratio
    score = confint_proportions_2indep(60, 200, 150, 300, method="score", compare="ratio")
    assert (ratio.low[1], ratio.high[1]) == pytest.approx(score, rel=0.01)

    ratio = decisions_of(codes, is_past * (codes == 0), np.ones(500), None).impact_ratio
    assert (ratio.value[1], ratio.low[1]) == (0, 0)
    assert ratio.high[1] == pytest.approx(3.84 / 203.84 / 0.5, rel=0.02)


@pytest.mark.parametrize("truth", [[0.5, 0.3], [0.4] * 8], ids=["two levels", "all alike"])
def test_ratios_are_covered_with_weights_and_customers_in_several_levels(truth):
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(400), 6)
    covered = []
    for _ in range(300):
        codes = rng.integers(0, len(truth), len(clusters))
        is_past = (rng.random(400)[clusters] < np.array(truth)[codes]) * 1.0
        found = decisions_of(codes, is_past, rng.uniform(0.5, 2, len(codes)), clusters)
        others = np.arange(len(truth)) != found.reference_level
        ratio = found.impact_ratio
        true_ratios = np.array(truth) / max(truth)
        covered += list(((ratio.low <= true_ratios) & (true_ratios <= ratio.high))[others])
    assert 0.92 <= np.mean(covered) <= 0.985


def test_a_large_level_keeps_its_name_when_a_tiny_one_must_join_it():
    table = TABLE.assign(sex=["unknown"] + ["female"] * 899 + ["male"] * 1100)
    report = icereport.explain(MODEL, table, BAD, segments="sex", threshold=0.5, **QUICK)
    assert levels_of(report, "sex").impact_ratio[["female", "male"]].max() == 1
    found = levels_of(report.private(), "sex")
    assert found.rows.to_dict() == {"male": 1100, "female, with small levels": 900}
    assert found.mean_prediction.iloc[1] == pytest.approx(RISK[:900].mean())


def test_every_form_gives_a_levels_loss_and_ratio_and_says_which_side_counts(capsys):
    options = {"segments": "region", "threshold": 0.5, "features": ["debt"], **QUICK, "grid": 3}
    report = icereport.explain(MODEL, TABLE, BAD, **options)
    lowest = levels_of(report, "region").sort_values("impact_ratio").iloc[0]
    ratio = "{impact_ratio:.2f} ({impact_ratio_low:.2f} to {impact_ratio_high:.2f})".format(
        **lowest
    )
    for lines in five_forms(report, capsys).values():
        [line] = [line for line in lines if line.startswith(lowest.name)]
        assert f"{lowest.loss:.3f}" in line
        assert ratio in line
        assert "counts the rows at or above 50%" in " ".join(lines)
