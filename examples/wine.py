"""
A small neural network of white wine quality: python wine.py winequality-white.csv
Data: Cortez and others (2009), Wine Quality, UCI Machine Learning Repository.
"""

import sys

import pandas as pd
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import icereport


def report(path, **settings):
    X = pd.read_csv(path, sep=None, engine="python")
    y = X.pop("quality")
    network = MLPRegressor(
        hidden_layer_sizes=(3,),
        activation="logistic",
        solver="lbfgs",
        alpha=0.1,
        max_iter=2000,
        tol=1e-4,
        random_state=0,
    )
    model = make_pipeline(StandardScaler(), network).fit(X, y)
    lineup = {"lineups": ["pH"], "lineup_colour": "alcohol", "lineup_rows": len(X)}
    return icereport.explain(
        model, X, y, colour_by="alcohol", also_pairs=[("pH", "alcohol")], **lineup, **settings
    )


if __name__ == "__main__":
    report(sys.argv[1]).save("wine.html")
