import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier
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

    y = (model(table) + noise(150, 0.3, seed=1)).rename("cost")
    return icereport.explain(
        model, table, y, grid=10, lineups=0, profiles=[7], held_out=True, segments=["kind"]
    )


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    paths = {}

    def save(document):
        if id(document) not in paths:
            path = tmp_path_factory.mktemp("page") / "report.html"
            document.save(path)
            paths[id(document)] = (path, document)  # kept, so that no other takes its id
        return paths[id(document)][0]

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


@pytest.fixture(scope="session")
def loans():
    """A classifier, its table of more rows than a page draws, and its report with a cut-off."""
    X = empty_quadrant(400).set_axis(["amount", "income"], axis=1)
    y = X.amount - X.income + noise(400, 0.5) > 0
    model = GradientBoostingClassifier(n_estimators=20, random_state=0).fit(X, y)
    named = X.assign(case=[f"C-{number:04}" for number in range(400)])
    return model, X, icereport.explain(model, named, grid=10, id_column="case", threshold=0.4)
