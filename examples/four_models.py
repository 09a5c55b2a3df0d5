"""Four kinds of model of daily bike rentals, laid over each other.

The data is the demo's, summed by day.
"""

from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import icereport
from icereport.demo import bike_rentals


def report(**settings):
    hours, rentals = bike_rentals()
    X = hours.groupby("day", as_index=False)[["temp", "hum", "windspeed", "workingday"]].mean()
    y = rentals.groupby(hours.day).sum().reset_index(drop=True)
    models = {
        "linear": LinearRegression(),
        "tree": DecisionTreeRegressor(max_depth=3, random_state=0),
        "forest": RandomForestRegressor(min_samples_leaf=3, random_state=0),
        "SVM": TransformedTargetRegressor(
            make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler()
        ),
    }
    fitted = {name: model.fit(X, y) for name, model in models.items()}
    return icereport.compare(fitted, X, y, profiles=[40], **settings)  # a day in February


if __name__ == "__main__":
    report().save("four_models.html")
