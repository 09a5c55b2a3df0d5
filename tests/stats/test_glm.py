"""The regression behind the tests of interactions, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm

from icereport.models.response_types.families import Binomial, Gamma, Normal, Poisson, Probit
from icereport.models.response_types.target import Target
from icereport.stats.glm import Regression
from icereport.stats.splines import Covariate

links = sm.families.links


@pytest.mark.parametrize(
    ("family", "theirs", "draw"),
    [
        (Normal(), sm.families.Gaussian(), lambda rng, mean: rng.normal(mean)),
        (Poisson(), sm.families.Poisson(), lambda rng, mean: rng.poisson(mean)),
        (Gamma(), sm.families.Gamma(links.Log()), lambda rng, mean: rng.gamma(4, mean / 4)),
        (Binomial(), sm.families.Binomial(), lambda rng, mean: rng.binomial(1, mean)),
        (Probit(), sm.families.Binomial(links.Probit()), lambda rng, mean: rng.binomial(1, mean)),
    ],
)
def test_a_spline_with_weights_and_an_offset_is_fitted_as_statsmodels_fits_it(family, theirs, draw):
    rng = np.random.default_rng(0)
    x, offset = rng.uniform(-1, 1, (2, 2000))
    weights = rng.uniform(0.2, 3, len(x))
    y = draw(rng, family.mean(np.sin(3 * x) + offset)).astype(float)
    spline = Covariate(x).basis
    target = Target(family, y, weights, offset)

    fitted = family.mean(Regression(spline, target).fit(target))

    expected = sm.GLM(y, sm.add_constant(spline), theirs, offset=offset, var_weights=weights).fit()
    np.testing.assert_allclose(fitted, expected.fittedvalues, rtol=2e-3, atol=1e-3)
    assert weights @ family.deviance(y, fitted) == pytest.approx(expected.deviance, rel=1e-5)


def test_a_groups_leverage_is_that_of_the_hat_matrix_along_a_direction():
    rng = np.random.default_rng(5)
    columns, along = rng.normal(size=(600, 8)), rng.normal(size=600)
    groups, ones = np.arange(600) // 30, np.ones(600)
    regression = Regression(columns, Target(Normal(), along, ones, 0 * ones))
    design = np.column_stack([ones, columns])
    hat = design @ np.linalg.pinv(design)
    for direction in (ones, along):
        in_groups = (groups[:, None] == groups) * direction
        expected = np.sum(in_groups @ hat * in_groups, axis=1) / np.sum(in_groups**2, axis=1)
        found = regression.leverages(ones, groups, direction)
        np.testing.assert_allclose(found, expected, rtol=1e-3)
