"""Values that rows have but the grid leaves out must not make a sentence or a share wrong."""

import numpy as np
import pytest

import icereport

from simulations import uniform

X = uniform(1000, "abc")


def product(t):
    return t.a * t.b


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (X, {"grid": {"a": [-0.1, 0, 0.1]}}),
        (X, {"grid": {"a": [2, 3, 4]}}),
        (X, {"grid_range": (0.25, 0.75)}),
        (X.assign(a=np.sinh(6 * X.a**9)), {}),
    ],
)
def test_a_product_of_centred_features_is_not_additive_whatever_the_grid(table, options):
    assert icereport.explain(product, table, **options).additive_share < 0.1


def test_a_heavy_tailed_main_effect_is_still_additive():
    table = X.assign(a=np.exp(8 * X.a**9))
    assert icereport.explain(lambda t: t.a + t.b * t.c, table).additive_share > 0.999


def test_left_out_levels_count_in_the_additive_share():
    table = X.assign(kind=(np.arange(1000) % 200).astype(str))
    assert (
        icereport.explain(lambda t: t.a * (t.kind.astype(int) % 2 - 0.5), table).additive_share
        < 0.1
    )


@pytest.mark.parametrize("extreme", [2.0, np.inf])
def test_a_feature_used_only_in_its_far_tail_is_neither_unused_nor_additive(extreme):
    table = X.assign(c=X.c.mask(X.index < 8, extreme))
    report = icereport.explain(lambda t: t.a + 100 * t.b * (t.c > 1), table)
    assert report["b"].partner == "c"
    assert report["c"].scores.beyond_move == pytest.approx(100, rel=0.05)
    assert not any("changes no prediction" in finding for finding in report.findings)
    assert report.additive_share < 0.3
    assert len(icereport.check(report, unused=["c"], additive=["c"]).failures) == 2


def test_skipped_features_qualify_the_headline():
    report = icereport.explain(lambda t: np.log(t.a - t.b), X.assign(b=X.a - 0.1))
    assert "in the 1 feature judged; 2 not judged" in report.to_html()


def test_missing_is_a_cell_of_a_pair():
    table = X.assign(a=X.a.mask(X.index % 10 < 3))
    report = icereport.explain(lambda t: np.where(t.a.isna(), 5 * t.b, t.a), table)
    # The interaction is 5 b (missing - 0.3); the pair's variance is 0.3 x 25/3 + 0.7 x 1/3.
    strength = 5 * np.sqrt(0.21 / 3)
    assert report.pairs.row(0)[2:4] == pytest.approx((strength, strength**2 / (8.2 / 3)), rel=0.1)
    assert "missing" in str(report.pair_chart("a", "b").to_dict()["params"])


def test_a_large_step_to_missing_is_a_finding():
    report = icereport.explain(
        lambda t: 5 * t.a.isna() + 0.3 * t.b, X.assign(a=X.a.mask(X.index % 4 == 0))
    )
    assert "on average, the prediction rises by 5 when a is missing" in report.findings[1]
    assert report.findings[2].startswith("Missing values aside, b moves the prediction most")


def test_a_peak_is_placed_finely_enough_for_a_narrow_range():
    report = icereport.explain(lambda t: -((t.a - 47.62) ** 2), X.assign(a=47.6 + X.a / 10))
    assert float(report["a"].shape.removeprefix("peaks at a = ")) == pytest.approx(47.62, abs=0.004)


def test_integers_too_large_for_a_float_can_be_paired():
    table = X.assign(big=2**60 + np.arange(1000) * 40)
    assert icereport.explain(lambda t: t.a * (t.big > 2**60 + 20_000), table)["a"].partner == "big"
