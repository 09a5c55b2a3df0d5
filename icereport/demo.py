"""The demo: hourly bike rentals, and a boosted model of them."""

from importlib.resources import files
from typing import Any

import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from icereport.api.report import Report, explain

_MONTHS = [
    "Jan",
    "Feb",
    "March",
    "April",
    "May",
    "June",
    "July",
    "Aug",
    "Sept",
    "Oct",
    "Nov",
    "Dec",
]
_WEATHER = ["clear", "cloudy/misty", "light rain/snow", "heavy rain/snow"]
# Each repeats another column, which would make most what-ifs impossible: a working Sunday, a July in winter.
NEAR_COPIES = ["season", "day", "weekday", "atemp"]
CREDIT = "Data: Capital Bikeshare, 2011; Fanaee-T and Gama (2013), UCI Machine Learning Repository, CC BY 4.0."


def bike_rentals() -> tuple[pd.DataFrame, pd.Series]:
    """The features, and the rentals in each hour. See data/README.md for the source."""
    categories = {"mnth": pd.CategoricalDtype(_MONTHS), "weathersit": pd.CategoricalDtype(_WEATHER)}
    with (files("icereport") / "data" / "bike_hourly.csv").open("rb") as file:
        table = pd.read_csv(file, dtype=categories)
    return table.drop(columns="bikers"), table["bikers"]


def demo_report(**settings: Any) -> Report:
    X, y = bike_rentals()
    X = X.drop(columns=NEAR_COPIES)
    model = HistGradientBoostingRegressor(
        max_iter=60,
        learning_rate=0.2,
        max_leaf_nodes=16,
        categorical_features="from_dtype",
        random_state=0,
    )
    description = (
        f"Boosted trees predict the bikes rented in Washington, D.C. in each hour. {CREDIT}"
    )
    return explain(
        model.fit(X, y),
        X,
        y,
        **{"title": "Hourly bike rentals", "description": description} | settings,
    )
