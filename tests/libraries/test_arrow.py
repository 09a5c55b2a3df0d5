"""pandas columns that Arrow backs. The other tests run without pyarrow, as an install may."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import icereport


@pytest.mark.parametrize("spacing", ["quantile", "even"])
def test_decimals_are_numbers_and_reach_the_model_as_decimals(spacing):
    cents = [None, *(Decimal(cent) / 100 for cent in range(-3000, 3000, 37))]
    X = pd.DataFrame({"price": pd.array(cents, dtype=pd.ArrowDtype(pa.decimal128(9, 2)))})

    def doubled(rows):
        assert rows.price.dtype == X.price.dtype
        return 2 * rows.price.astype(float).fillna(0)

    price = icereport.ice(doubled, X, grid_spacing=spacing, jobs=1)["price"]
    assert price.axis.kind == "number"
    np.testing.assert_allclose(price.pdp, 2 * price.grid, atol=0.01)
