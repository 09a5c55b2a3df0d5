"""What a comparison says a new model does to the rows, against closed forms."""

import re

import numpy as np
import pandas as pd
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss, mean_poisson_deviance

import icereport

from simulations import noise, uniform

X = uniform(600, "abc")
QUICK = {"rows": 40, "grid": 5, "refits": 0, "pairs": 0}
BAD = np.random.default_rng(1).random(len(X)) < expit(2 * X.a - X.b - 2)


def outcomes(comparison):
    return {row["measure"]: row for row in comparison.outcomes.to_dicts()}


def old_and_new(row):
    return [row["old"], row["new"]]


@pytest.fixture(scope="module")
def lenders():
    return [LogisticRegression(class_weight={False: 1, True: w}).fit(X, BAD) for w in (1, 3)]


@pytest.fixture(scope="module")
def reweighted(lenders):
    return icereport.compare(*lenders, X, BAD, threshold=0.3, **QUICK)


def test_outcomes_are_probabilities_on_all_the_rows(lenders, reweighted):
    before, after = (model.predict_proba(X)[:, 1] for model in lenders)
    found = outcomes(reweighted)
    assert old_and_new(found["mean_prediction"]) == pytest.approx([before.mean(), after.mean()])
    assert old_and_new(found["loss"]) == pytest.approx(
        [log_loss(BAD, before), log_loss(BAD, after)], rel=1e-5
    )
    assert old_and_new(found["share_above_threshold"]) == pytest.approx(
        [(before >= 0.3).mean(), (after >= 0.3).mean()]
    )


def test_a_shift_leads_the_comment_with_what_it_does_to_decisions(lenders, reweighted):
    before, after = (model.predict_proba(X)[:, 1] for model in lenders)
    lead = reweighted.to_markdown().split("\n\n")[1]
    assert reweighted.verdict.startswith("The mean probability")
    said = [
        float(text) / 100 for texts in re.findall(r"from (\d+)% to (\d+)%", lead) for text in texts
    ]
    measured = [before.mean(), after.mean(), (before >= 0.3).mean(), (after >= 0.3).mean()]
    assert said == pytest.approx(measured, abs=0.0051)
    assert "`class_weight`" in reweighted.to_markdown()


def test_flips_are_counted_each_way_by_weight():
    weights = 1 + X.c**2
    comparison = icereport.compare(
        lambda t: t.a, lambda t: t.b, X, threshold=0.5, weights=weights, **QUICK
    )
    found = outcomes(comparison)
    up = np.average((X.a < 0.5) & (X.b >= 0.5), weights=weights)
    down = np.average((X.a >= 0.5) & (X.b < 0.5), weights=weights)
    assert [found["flipped_up"]["new"], found["flipped_down"]["new"]] == pytest.approx([up, down])


def test_the_interval_of_the_loss_is_that_of_a_paired_t_test():
    y = X.a + X.b + noise(len(X), 0.5)
    comparison = icereport.compare(lambda t: t.a, lambda t: t.a + t.b, X, y, **QUICK)
    loss = outcomes(comparison)["loss"]
    expected = stats.ttest_rel((y - X.a - X.b) ** 2, (y - X.a) ** 2).confidence_interval()
    assert [loss["change_low"], loss["change_high"]] == pytest.approx(list(expected), rel=1e-5)


def test_copies_of_a_row_in_one_group_do_not_narrow_the_interval():
    def interval(table, **settings):
        y = table.a + table.b + table.c
        models = (lambda t: t.a, lambda t: t.a + t.b)
        loss = outcomes(icereport.compare(*models, table, y, **QUICK, **settings))["loss"]
        return [loss["change_low"], loss["change_high"]]

    few = X.head(100)
    copies = pd.concat([few] * 4, ignore_index=True)
    assert interval(copies, groups=np.tile(few.index, 4)) == pytest.approx(interval(few), rel=1e-4)


def test_rates_are_weighted_by_exposure():
    years = 0.6 + X.c / 2
    claims = np.random.default_rng(2).poisson(years * np.exp(X.a))
    rate = claims / years
    models = [PoissonRegressor(alpha=a).fit(X, rate, sample_weight=years) for a in (1, 0)]
    found = outcomes(icereport.compare(*models, X, claims, exposure=years, **QUICK))
    rates = [model.predict(X) for model in models]
    means = [np.average(own, weights=years) for own in rates]
    losses = [mean_poisson_deviance(rate, own, sample_weight=years) for own in rates]
    assert old_and_new(found["mean_prediction"]) == pytest.approx(means)
    assert old_and_new(found["loss"]) == pytest.approx(losses, rel=1e-5)


def test_a_saved_baseline_gives_the_outcomes_of_its_model(lenders, reweighted, tmp_path):
    baseline = icereport.explain(lenders[0], X, BAD, threshold=0.3, lineups=0, **QUICK)
    baseline.save(tmp_path / "old.json")
    comparison = icereport.compare(tmp_path / "old.json", lenders[1], X, BAD, refits=0)
    comparison.save(tmp_path / "changes.json")
    for opened in (comparison, icereport.load(tmp_path / "changes.json")):
        assert opened.verdict == reweighted.verdict
        assert_frame_equal(opened.outcomes, reweighted.outcomes)


@pytest.mark.parametrize(
    ("rule", "measures"),
    [
        ("max_mean_shift", ["mean_prediction"]),
        ("max_loss_rise", ["loss"]),
        ("max_flipped_share", ["flipped_up", "flipped_down"]),
    ],
)
def test_a_rule_on_outcomes_turns_at_the_measured_change(rule, measures, reweighted):
    change = sum(outcomes(reweighted)[measure]["change"] for measure in measures)
    assert icereport.check(reweighted, **{rule: 1.01 * change}).passed
    assert not icereport.check(reweighted, **{rule: 0.99 * change}).passed


def test_a_rule_on_outcomes_without_what_it_needs_cannot_pass(lenders):
    bare = icereport.compare(*lenders, X, **QUICK)
    with pytest.raises(icereport.SettingsError, match="--target"):
        icereport.check(bare, max_loss_rise=9)
    with pytest.raises(icereport.SettingsError, match="--threshold"):
        icereport.check(bare, max_flipped_share=1)
    elsewhere = icereport.explain(lenders[0], X.head(300), **QUICK)
    with pytest.raises(icereport.SettingsError, match="same rows"):
        icereport.check(bare.reports["new"], max_mean_shift=9, baseline=elsewhere)


def test_without_row_values_flips_are_counted_only_while_both_models_are_at_hand(
    lenders, reweighted
):
    private = {"threshold": 0.3, "row_values": False, **QUICK}
    together = icereport.compare(*lenders, X, **private)
    assert outcomes(together)["flipped_up"] == pytest.approx(outcomes(reweighted)["flipped_up"])

    apart = icereport.compare(icereport.explain(lenders[0], X, **private), lenders[1], X)
    assert "flipped_up" not in outcomes(apart)
    assert "how many decisions flipped" in apart.to_markdown()
    with pytest.raises(icereport.SettingsError, match="without row values"):
        icereport.check(apart, max_flipped_share=1)


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_most_affected_row_is_found_among_all_rows(is_saved):
    def old(t):
        return t.a + t.c

    def new(t):
        return old(t) + np.exp(3 * t.b)

    baseline = icereport.explain(old, X, **QUICK)
    worst = X.b.idxmax()
    assert worst not in baseline["a"].rows
    comparison = icereport.compare(baseline if is_saved else old, new, X, profiles=[5], **QUICK)
    assert comparison.rows["row"].to_list() == X.b.nlargest(10).index.tolist()
    assert comparison.findings[-1].startswith(f"Row {worst} is the most affected")


def test_flips_that_all_go_one_way_are_notable_though_the_mean_hardly_moves():
    def old(t):
        return t.a + t.b + t.c

    def lifted(t):
        return old(t) + 0.15 * old(t).between(0.35, 0.5)

    def jittered(t):
        return old(t) + 0.15 * np.sin(500 * old(t))

    settings = {"threshold": 0.5, "rows": 300, "pairs": 0}
    one_way = icereport.compare(old, lifted, X, **settings)
    assert one_way.verdict.startswith("The share of rows at or above 0.5 rose")
    both_ways = icereport.compare(old, jittered, X, **settings)
    assert outcomes(both_ways)["flipped_down"]["new"] > 0.01
    assert "share of rows" not in both_ways.verdict
