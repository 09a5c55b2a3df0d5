"""Heavy learners are refitted with fewer trees, and the words for that are true of the refit."""

import numpy as np
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from icereport.models.lightening import lighten

X = np.random.default_rng(0).random((80, 2))
Y = X[:, 0] * X[:, 1]


def lightened(template, rows=1000, columns=20, refits=75):
    return lighten(template, rows, columns, refits)


def lightgbm_trees(model):
    return model.booster_.num_trees()


@pytest.mark.parametrize(
    ("heavy", "count_trees"),
    [
        (RandomForestRegressor(500), len),
        (HistGradientBoostingRegressor(max_iter=500), lambda model: model.n_iter_),
        (LGBMRegressor(n_estimators=500, verbose=-1), lightgbm_trees),
        (LGBMRegressor(num_iterations=500, verbose=-1), lightgbm_trees),
        (XGBRegressor(n_estimators=500), lambda model: model.get_booster().num_boosted_rounds()),
        (
            CatBoostRegressor(n_estimators=500, verbose=0, allow_writing_files=False),
            lambda model: model.tree_count_,
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Found `num_iterations`")
def test_a_refit_has_as_many_trees_as_the_words_say(heavy, count_trees):
    before = heavy.get_params()
    light, changes = lightened(heavy)
    assert changes.startswith("40 trees in place of 500")
    assert count_trees(light.fit(X, Y)) == 40
    assert repr(heavy.get_params()) == repr(before)


@pytest.mark.parametrize(("old", "new"), [(0.004, 0.05), (0.1, 0.25), (0.5, 0.5)])
def test_fewer_steps_are_larger_in_proportion_but_never_too_large(old, new):
    light, changes = lightened(HistGradientBoostingRegressor(max_iter=500, learning_rate=old))
    assert light.learning_rate == new
    assert (f"a learning rate of {new} in place of {old}" in changes) == (new != old)


def test_bins_are_coarser_only_where_rows_are_few():
    heavy = LGBMRegressor(n_estimators=500)
    light, changes = lightened(heavy)
    assert light.get_params()["max_bin"] == 63
    assert changes.endswith("and 63 bins a feature in place of 255")
    light, changes = lightened(heavy, rows=16_000, refits=5)
    assert "max_bin" not in light.get_params()
    assert "bins" not in changes


def test_small_trees_and_small_jobs_keep_more_trees():
    light, _ = lightened(GradientBoostingRegressor(n_estimators=500, max_depth=2))
    assert light.n_estimators == 160
    assert lightened(RandomForestRegressor(500), rows=1600, columns=5, refits=5).changes is None


@pytest.mark.parametrize(
    "template",
    [
        Ridge(),
        MLPRegressor(max_iter=500),
        RandomForestRegressor(50),
        XGBRegressor(booster="gblinear", n_estimators=500),
        StackingRegressor([("search", GridSearchCV(RandomForestRegressor(), {"max_depth": [2]}))]),
    ],
)
def test_other_learners_are_left_as_they_are(template):
    light, changes = lightened(template)
    assert light is template
    assert changes is None


def test_ensembles_are_found_inside_wrappers_and_told_apart():
    voters = [("big", RandomForestRegressor(300)), ("small", GradientBoostingRegressor())]
    heavy = make_pipeline(StandardScaler(), TransformedTargetRegressor(VotingRegressor(voters)))
    light, changes = lightened(heavy)
    assert [voter.n_estimators for _, voter in light[-1].regressor.estimators] == [40, 100]
    assert changes == "40 trees in place of 300 in its RandomForestRegressor"


def test_a_frozen_step_is_the_users_own_and_is_not_touched():
    frozen = pytest.importorskip("sklearn.frozen")
    selector = SelectFromModel(RandomForestRegressor(70)).fit(X, Y)
    assert lightened(make_pipeline(frozen.FrozenEstimator(selector), Ridge())).changes is None
    assert selector.estimator.n_estimators == 70
