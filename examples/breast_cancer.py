"""A random survival forest of recurrence or death among 686 women with breast cancer.

Data: the German Breast Cancer Study Group (Schumacher and others, 1994), through scikit-survival.
"""

from sklearn.pipeline import make_pipeline
from sksurv.datasets import load_gbsg2
from sksurv.ensemble import RandomSurvivalForest
from sksurv.preprocessing import OneHotEncoder

import icereport

TWO_AND_FIVE_YEARS = [730, 1825]  # in days


def report(**settings):
    X, y = load_gbsg2()
    forest = RandomSurvivalForest(100, min_samples_leaf=15, random_state=0)
    model = make_pipeline(OneHotEncoder(), forest).fit(X, y)
    settings = {"rows": 200, "grid": 20} | settings
    return icereport.explain(model, X, y, times=TWO_AND_FIVE_YEARS, **settings)


if __name__ == "__main__":
    report().save("breast_cancer.html")
