import numpy as np
import pandas as pd
import pytest

import icereport
from icereport.results.axis import Axis
from icereport.stats.subgroups import describe

from simulations import noise, uniform


def planted(t):
    return (
        2 * t.a * (t.b > 0.2)
        + t.c * t.kind.map({"u": -1, "v": 0, "w": 1.5})
        + 1.5 * t.d * t.e
        + t.f**2
        + t.g
    )


def twelve_features(seed):
    X = uniform(500, "abcdefghijk", seed)
    return X.assign(kind=np.random.default_rng([seed, 7]).choice(["u", "v", "w"], 500))


def test_three_planted_pairs_are_named_in_every_seed():
    pairs = [("a", "b"), ("c", "kind"), ("d", "e")]
    for seed in range(20):
        report = icereport.explain(planted, twelve_features(seed), grid=12, seed=seed)
        partners = dict(report.ranking.drop_nulls("partner").select("feature", "partner").rows())
        assert partners == dict(pairs) | {second: first for first, second in pairs}
        assert {frozenset(pair[:2]) for pair in report.pairs.rows()} == set(map(frozenset, pairs))


def test_rules_recover_the_planted_groups():
    X = twelve_features(0)
    report = icereport.explain(planted, X)
    groups = {group.rule: group for group in report["a"].subgroups}
    assert {rule: group.count for rule, group in groups.items()} == {
        "b ≤ 0.2": (X.b <= 0.2).sum(),
        "b > 0.2": (X.b > 0.2).sum(),
    }
    np.testing.assert_allclose(np.diff(groups["b > 0.2"].mean), 2 * np.diff(report["a"].grid))
    assert groups["b ≤ 0.2"].shape == "hardly changes"
    assert {group.rule for group in report["c"].subgroups} == {"kind = u", "kind = v", "kind = w"}
    assert sorted(group.count for group in report["c"].clusters) == sorted(X.kind.value_counts())


@pytest.mark.parametrize(
    ("slope", "rules"),
    [
        (lambda b: b.isna(), {"b is missing", "b is not missing"}),
        (lambda b: ~(b > 0), {"b ≤ 0 (or missing)", "b > 0"}),
        (lambda b: b.abs() <= 0.5, {"b ≤ -0.5", "-0.5 < b ≤ 0.5", "b > 0.5"}),
    ],
)
def test_rules_speak_of_missing_values_and_of_stretches(slope, rules):
    X = uniform(600, "ab")
    X.loc[::6, "b"] = np.nan
    found = icereport.explain(lambda t: t.a * slope(t.b), X)["a"].subgroups
    texts = {group.rule.replace("−", "-") for group in found}
    assert texts == rules or {text.removesuffix(" (or missing)") for text in texts} == rules
    assert sum(group.count for group in found) == 600


def test_a_correlate_of_the_partner_is_not_named():
    X = uniform(800, "ab").assign(echo=lambda t: t.b + noise(800, 0.2), c=uniform(800, "c", 5).c)
    report = icereport.explain(lambda t: t.a * t.b + t.echo * t.c, X)
    assert [partner.name for partner in report["a"].partners] == ["b"]
    assert report["a"].partners[0].share > 0.95


def test_no_partner_where_no_single_feature_explains_the_shapes():
    report = icereport.explain(lambda t: t.a * t.b * t.c, uniform(800, "abc"))
    assert report.ranking["cice_spread"].min() > 0.1
    assert report.ranking["partner"].null_count() == 3
    assert len(report["a"].clusters) >= 2


def test_a_partner_need_not_be_swept():
    report = icereport.explain(lambda t: t.a * t.b, uniform(300, "abc"), features=["a"])
    assert report["a"].partner == "b"
    assert report.pairs.row(0)[:2] == ("a", "b")
    assert report.additive_share is None


def test_h2_strength_and_the_additive_share_have_their_closed_forms():
    report = icereport.explain(lambda t: t.a + t.b + 2 * t.a * t.b, uniform(4000, "abc"))
    [(strength, h2)] = report.pairs.select("strength", "h2").rows()
    assert h2 == pytest.approx(0.4, abs=0.03)
    assert strength == pytest.approx(2 / 3, rel=0.05)
    assert report.additive_share == pytest.approx(0.6, abs=0.05)


def test_the_additive_share_takes_an_additive_step_whole():
    report = icereport.explain(
        lambda t: 10 * (t.c > 0.01) + t.a * t.b, uniform(1000, "abc"), grid=6
    )
    assert report.additive_share == pytest.approx(25 / (25 + 1 / 9), abs=0.001)


def test_the_additive_share_knows_that_a_product_of_near_copies_is_nearly_a_square():
    X = uniform(1000, "a").assign(b=lambda t: t.a + noise(1000, 0.05))
    assert icereport.explain(lambda t: t.a * t.b, X).additive_share > 0.9


def test_pairs_are_ordered_by_strength_not_h2():
    report = icereport.explain(
        lambda t: 9 * t.a + t.a * t.b + 0.1 * t.c * t.d, uniform(600, "abcd")
    )
    assert set(report.pairs.row(0)[:2]) == {"a", "b"}
    assert report.pairs["h2"][0] < report.pairs["h2"][1]


@pytest.mark.parametrize("names", [("a", "kind"), ("kind", "a"), ("kind", "flag"), ("a", "b")])
def test_two_way_dependence_is_the_models_own_for_every_mix(names):
    X = twelve_features(1)[["a", "b", "kind"]].assign(flag=lambda t: t.b > 0)

    def model(t):
        return t.a * (t.kind == "u") + (t.kind == "v") * t.flag + t.b

    [pair] = icereport.explain(model, X.head(80), pairs=[names]).audit.outputs[0].pairs
    changed = X.head(80).assign(**{names[0]: pair.feature.grid[1], names[1]: pair.partner.grid[-1]})
    assert pair.dependence[1, -1] == pytest.approx(model(changed).mean())
    assert pair.counts.sum() == 80
    assert (pair.strength == 0) == (names == ("a", "b"))


def test_ale_recovers_the_effect_along_the_data_where_the_average_curve_does_not():
    X = uniform(3000, "a").assign(b=lambda t: t.a + noise(3000, 0.05))
    report = icereport.explain(lambda t: t.a * t.b, X, rows=None, pairs=0)
    found = report["a"]
    np.testing.assert_allclose(
        found.ale.values - found.ale.values[0], (found.grid**2 - found.grid[0] ** 2) / 2, atol=0.02
    )
    assert found.ale.disagrees


def test_ale_agrees_with_the_average_curve_on_independent_features():
    for seed in range(5):
        report = icereport.explain(lambda t: t.a * t.b + t.c**2, uniform(500, "abc", seed))
        assert not any(report[name].ale.disagrees for name in report)
        np.testing.assert_allclose(report["c"].ale.values, report["c"].pdp)


@pytest.mark.parametrize(
    ("curve", "words"),
    [
        ([0, 1, 1, 3, 4], "rises by 4"),
        ([5, 1, 1.2, 0, 0], "falls by 5"),
        ([0, 4, 1, 5, 0], "peaks at x = 1 and 3"),
        ([3, 1, 0, 1, 3], "dips at x = 2"),
        ([0, 0.01, 0, 0, 0], "hardly changes"),
    ],
)
def test_shapes_in_words(curve, words):
    x = np.arange(5.0)
    assert (
        describe(Axis("x", "number", x, x, np.full(5, 0.2)), np.array(curve, dtype=float), 0.1)
        == words
    )


def test_profiles_of_new_rows_are_the_models_own_predictions():
    X = twelve_features(0)
    X["b"] = X.a + noise(500, 0.05)
    new = X.head(2).assign(a=[0.9, -0.9], b=[0.9, -0.9], note="not a feature")
    [_, profile] = icereport.explain(planted, X, profiles=new).audit.outputs[0].profiles
    grid = icereport.ice(planted, X, features=["a"])["a"].grid
    expected = planted(pd.concat([new.tail(1)] * len(grid)).assign(a=grid))
    np.testing.assert_allclose(profile.sweeps["a"].curve, expected)
    assert profile.prediction == pytest.approx(planted(new).iloc[1])
    assert profile.sweeps["a"].extrapolated[grid > 0].all()
    assert not profile.sweeps["a"].extrapolated[np.abs(grid + 0.9).argmin()]


def test_a_row_of_interest_need_not_be_among_the_computed_rows():
    X = twelve_features(0)
    report = icereport.explain(planted, X, rows=20, profiles=[499, 0])
    assert [(p.name, p.prediction) for p in report.audit.outputs[0].profiles] == [
        ("row 499", planted(X)[499]),
        ("row 0", planted(X)[0]),
    ]
    with pytest.raises(icereport.SettingsError, match="from 0 to 499"):
        icereport.explain(planted, X, profiles=[500])
