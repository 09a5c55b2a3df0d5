"""For each library, a model with unusual settings is refitted as itself, or not at all."""

import joblib
import keras
import numpy as np
import pytest
import torch
from glum import GeneralizedLinearRegressor
from interpret.glassbox import ExplainableBoostingRegressor
from mlflow import sklearn as mlflow_sklearn
from pygam import LinearGAM, s, te
from sklearn.ensemble import ExtraTreesRegressor
from skorch import NeuralNetRegressor

import icereport
from icereport.curves.bound import bind_model
from icereport.models.files import load_model
from icereport.settings import Settings
from icereport.stats.refitting import learner_and_target


@pytest.fixture(scope="module")
def rows(data):
    X = data[0][["a", "b"]]
    return X, (2 * X.a * X.b + X.a).to_numpy() + np.random.default_rng(3).normal(0, 0.3, len(X))


def gam(X, y):
    terms = te(0, 1, n_splines=5) + s(0, n_splines=7, constraints="monotonic_inc")
    return LinearGAM(terms).gridsearch(X.to_numpy(), y, lam=[0.03, 40], progress=False)


def glm(X, y):
    return GeneralizedLinearRegressor(alpha=0.02, l1_ratio=0.5, formula="y ~ a * b").fit(
        X.assign(y=y)
    )


def boosting_machine(X, y):
    settings = {"interactions": [(0, 1)], "outer_bags": 1, "max_rounds": 30, "max_bins": 20}
    return ExplainableBoostingRegressor(**settings, random_state=0, n_jobs=1).fit(X, y)


def assert_repeats(model, X, y):
    bound = bind_model(model, X, y, Settings(jobs=1, seed=0))
    learner, target = learner_and_target(bound, len(X), "test")
    refit = learner.fit(bound.table.frame, target.values, None)
    own = bound.sweeper.predictor.raw(bound.table.frame)
    np.testing.assert_allclose(refit.raw(bound.table.frame), own, atol=2e-3)


@pytest.mark.parametrize("fit", [gam, glm, boosting_machine])
def test_a_refit_to_the_same_rows_repeats_the_saved_model(fit, rows, tmp_path):
    joblib.dump(fit(*rows), tmp_path / "model.joblib")
    assert_repeats(load_model(str(tmp_path / "model.joblib")), *rows)


def test_so_does_that_of_the_model_in_an_mlflow_folder(rows, tmp_path):
    model = ExtraTreesRegressor(7, min_samples_leaf=9, random_state=0).fit(*rows)
    mlflow_sklearn.save_model(
        model, tmp_path / "model", pip_requirements=[], serialization_format="cloudpickle"
    )
    assert_repeats(load_model(str(tmp_path / "model")), *rows)


def test_a_gams_real_interaction_is_confirmed(rows):
    report = icereport.explain(gam(*rows), *rows, grid=8, pairs=0, lineups=0, jobs=1)
    assert report.ranking["verdict"].to_list() == ["confirmed", "confirmed"]


def module():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(2, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1))


def saved_module(X, y, folder):
    torch.save(module(), folder / "model.pt")
    return folder / "model.pt"


def saved_skorch(X, y, folder):
    joblib.dump(NeuralNetRegressor(module()).initialize(), folder / "model.joblib")
    return folder / "model.joblib"


def saved_keras(X, y, folder):
    layers = [keras.Input((2,)), keras.layers.Dense(4, "tanh"), keras.layers.Dense(1)]
    keras.Sequential(layers).save(folder / "model.keras")
    return folder / "model.keras"


@pytest.mark.parametrize("save", [saved_module, saved_skorch, saved_keras])
def test_a_network_is_not_refitted(save, rows, tmp_path):
    bound = bind_model(load_model(str(save(*rows, tmp_path))), *rows, Settings(jobs=1))
    learner, _ = learner_and_target(bound, 100, "test")
    assert "does not carry the recipe" in learner.stand_in_reason
