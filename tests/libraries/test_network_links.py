"""A network's link and loss, and modules that were frozen or exported."""

import keras
import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.metrics import mean_poisson_deviance
from skorch import NeuralNetRegressor

import icereport
from icereport.models.files import load_model

QUICK = {"rows": 25, "grid": 5, "lineups": 0, "jobs": 1}


@pytest.fixture(scope="module")
def X(data):
    return data[0][["a", "b"]]


def line(dtype=torch.float32):
    layer = torch.nn.Linear(2, 1, dtype=dtype)
    layer.weight.data[:] = torch.tensor([3.0, 2.0])
    layer.bias.data[:] = 0.5
    return layer


def margin_of(X):
    return (3 * X.a + 2 * X.b + 0.5).to_numpy()


class ByHand(torch.nn.Module):
    """No step of it is called a sigmoid, and no feature acts alike on every row."""

    def forward(self, rows):
        return 1 / (1 + torch.exp(-rows[:, 0] * rows[:, 1] - rows[:, 0]))


def keras_line(*after):
    weights = keras.initializers.Constant(np.array([[3.0], [2.0]]))
    dense = keras.layers.Dense(1, kernel_initializer=weights)
    return keras.Sequential([keras.Input((2,)), dense, *after])


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.nn.Sequential(line(), torch.nn.Sigmoid()),
        lambda: torch.nn.Sequential(line(), torch.nn.Sigmoid(), torch.nn.Hardtanh(0, 1)),
        lambda: keras_line(keras.layers.Activation("sigmoid"), keras.layers.Flatten()),
        lambda: keras_line(keras.layers.Lambda(keras.ops.sigmoid)),
    ],
)
@pytest.mark.parametrize("of_shares", [False, True])
def test_a_last_sigmoid_is_no_interaction(make, of_shares, X):
    y = np.random.default_rng(0).binomial(20 if of_shares else 1, expit(margin_of(X)))
    report = icereport.explain(make(), X, y / y.max(), held_out=True, **QUICK)
    assert (report.scale, report.ranking["score"].max()) == ("logodds", 0)
    assert ("R²" if of_shares else "AUC") in report.audit.outputs[0].fit


def test_a_sigmoid_that_is_written_out(X):
    curves = icereport.ice(ByHand(), X, rows=10, grid=3)["a"]
    expected = np.outer(1 + X.b.to_numpy()[curves.rows], curves.grid)
    np.testing.assert_allclose(curves.ice, expected, atol=1e-5)


def test_a_clamp_is_no_link(X):
    model = torch.nn.Sequential(line(), torch.nn.Hardtanh(0, 1))
    assert icereport.explain(model, X, **QUICK).scale == "response"


def test_skorchs_poisson_loss_takes_a_logarithm(X):
    net = NeuralNetRegressor(line(), criterion=torch.nn.PoissonNLLLoss).initialize()
    mean = np.exp(margin_of(X))
    y = np.random.default_rng(0).poisson(mean)
    report = icereport.explain(net, X, y, held_out=True, **QUICK)
    assert (report.scale, report.ranking["score"].max()) == ("log", 0)
    deviance = report.audit.outputs[0].fit["Poisson deviance"]
    assert deviance == pytest.approx(mean_poisson_deviance(y, mean), rel=1e-4)


def frozen(module, rows, file):
    torch.jit.freeze(torch.jit.script(module)).save(file := file.with_suffix(".pt"))
    return file


def exported(module, rows, file):
    torch.export.save(torch.export.export(module, (rows,)), file := file.with_suffix(".pt2"))
    return file


@pytest.mark.parametrize("save", [frozen, exported])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_module_that_was_frozen_or_exported_for_seven_rows(save, dtype, X, tmp_path):
    module = torch.nn.Sequential(line(dtype), torch.nn.Dropout(), torch.nn.Sigmoid()).eval()
    file = save(module, torch.zeros(7, 2, dtype=dtype), tmp_path / "model")
    curves = icereport.ice(load_model(str(file)), X, rows=10, grid=3)["a"]
    expected = margin_of(X.iloc[curves.rows].assign(a=curves.grid[1]))
    np.testing.assert_allclose(curves.ice[:, 1], expected, atol=1e-4)
