"""Builds the demo: a report on a boosted model of hourly bike rentals."""

from importlib.resources import files
from typing import Unpack

import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from icereport.api.report import Report, explain
from icereport.settings import Keywords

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
# Each of these repeats another column. Keeping them would make most what-ifs impossible, such as
# a working Sunday or a July in winter.
NEAR_COPIES = ["season", "day", "weekday", "atemp"]
CREDIT = (
    "Data: Capital Bikeshare, 2011; Fanaee-T and Gama (2013), "
    "UCI Machine Learning Repository, CC BY 4.0."
)


def bike_rentals() -> tuple[pd.DataFrame, pd.Series]:
    """The features, and the rentals in each hour. See README.md in this folder for the source."""
    categories = {"mnth": pd.CategoricalDtype(_MONTHS), "weathersit": pd.CategoricalDtype(_WEATHER)}
    with (files("icereport.demo") / "bike_hourly.csv").open("rb") as file:
        table = pd.read_csv(file, dtype=categories)
    return table.drop(columns="bikers"), table["bikers"]


def demo_report(**settings: Unpack[Keywords]) -> Report:
    """Fit the demo's model and audit it. Takes the keywords of `explain`."""
    X, y = bike_rentals()
    X = X.drop(columns=NEAR_COPIES)
    model = HistGradientBoostingRegressor(
        max_iter=60,
        learning_rate=0.2,
        max_leaf_nodes=16,
        categorical_features="from_dtype",
        random_state=0,
    )
    model.fit(X, y)
    summary = "Boosted trees predict the bikes rented in Washington, D.C. in each hour."
    settings.setdefault("title", "Hourly bike rentals")
    settings.setdefault("description", f"{summary} {CREDIT}")
    return explain(model, X, y, **settings)
