"""imbalanced-learn's pipelines, whose samplers act only during a fit."""

from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.linear_model import LogisticRegression

import icereport


def test_a_pipeline_with_a_sampler_is_explained_and_refitted(data, assert_additive):
    X = data[0][["a", "b"]]
    y = data[1] > 1
    model = make_pipeline(SMOTE(random_state=0), LogisticRegression()).fit(X, y)
    assert_additive(model, X, model.decision_function, "logodds")

    report = icereport.explain(model, X, y, rows=25, grid=5, lineups=1, lineup_panels=4, jobs=1)
    [lineup] = report.lineups.values()
    assert lineup.stand_in_reason is None
    assert lineup.p_value == 1
