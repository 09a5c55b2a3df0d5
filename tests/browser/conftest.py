import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import icereport

from simulations import empty_quadrant, noise


@pytest.fixture(scope="session")
def table():
    X = empty_quadrant(150).set_axis(["age", "income"], axis=1)
    return X.assign(size=noise(150, 1), kind=np.random.default_rng(1).choice(["u", "v"], 150))


@pytest.fixture(scope="session")
def report(table):
    def model(t):
        return 3 * t.age * np.where(t.kind == "u", 1, -1) + t.income * t["size"] / 2 + 5

    return icereport.explain(
        model, table, model(table).rename("cost"), grid=10, lineups=0, profiles=[7]
    )


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    def save(document):
        path = tmp_path_factory.mktemp("page") / "report.html"
        document.save(path)
        return path

    return save


@pytest.fixture(scope="session")
def classes(table):
    X = table.drop(columns="kind")
    y = np.array([2, 0, 7])[np.digitize(X.age * X["size"] + X.income, [-0.6, 0])]
    model = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, y)
    return icereport.explain(
        model,
        X,
        y,
        grid=10,
        lineups=["age", "size"],
        lineup_panels=5,
        lineup_colour="income",
        jobs=1,
    )
