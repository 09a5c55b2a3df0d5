"""The limit on a report's size is checked before the work, and counts what the file will hold."""

import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import icereport
from icereport.curves.bound import bind_model
from icereport.settings import limits
from icereport.stats import size_limit

from simulations import uniform

X = uniform(400, "abc")


def floats_in(value):
    if isinstance(value, dict) and {"dtype", "shape"} <= value.keys():
        return int(np.prod(value["shape"])) if "f" in value["dtype"] else 0
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(floats_in, value)) if isinstance(value, list) else 0


def classifier(classes):
    y = np.arange(len(X)) % classes
    return LogisticRegression().fit(X, y), y


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {"lineups": 0}),
        (4, {"lineups": 0, "rows": 100, "row_values": False}),
        (4, {"lineups": 0, "output": 1}),
        (3, {"lineups": 1, "lineup_panels": 4}),
    ],
)
def test_the_count_is_that_of_the_saved_file(classes, settings):
    model, y = classifier(classes)
    settings = settings | {"refits": 0, "jobs": 1}
    counted = size_limit.stored_numbers(bind_model(model, X, y, icereport.Settings(**settings)))
    stored = floats_in(json.loads(icereport.explain(model, X, y, **settings).to_json()))
    assert stored == pytest.approx(counted, rel=0.08)


def test_the_most_numbers_fit_in_the_largest_file():
    bytes_a_number = 8 * 4 / 3  # in base64, if it does not deflate at all
    assert 1.3 * bytes_a_number * limits.MOST_CURVE_POINTS < limits.MOST_SAVED_BYTES
