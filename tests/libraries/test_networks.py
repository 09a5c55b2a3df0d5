"""PyTorch and skorch."""

import numpy as np
import pytest
import torch
from sklearn.metrics import mean_poisson_deviance, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from skorch import NeuralNetBinaryClassifier, NeuralNetClassifier, NeuralNetRegressor
from torch import nn

import icereport
from icereport.curves.reliability import NOT_REPEATABLE
from icereport.models.files import load_model

QUICK = {"rows": 25, "grid": 5, "pairs": 0, "lineups": 0, "refits": 0, "jobs": 1}
SKORCH = {"max_epochs": 2, "verbose": 0, "train_split": None}


@pytest.fixture
def X(data):
    return data[0][["a", "b"]]


def linear(outputs=1, *last):
    """Additive, but only in evaluation mode."""
    torch.manual_seed(0)
    layers = [nn.Linear(2, 32), nn.BatchNorm1d(32), nn.Dropout(0.5), nn.Linear(32, outputs)]
    return nn.Sequential(*layers, *last)


def floats(rows):
    return rows.to_numpy(np.float32)


def evaluated(network):
    return lambda rows: network.eval()(torch.tensor(floats(rows))).detach().numpy()


def save_export(network, file):
    rows = {0: torch.export.Dim("rows")}
    program = torch.export.export(network.eval(), (torch.zeros(4, 2),), dynamic_shapes=[rows])
    torch.export.save(program, file)


@pytest.mark.parametrize(
    "save", [torch.save, lambda network, file: torch.jit.script(network).save(file), save_export]
)
def test_a_module_and_its_files(save, X, tmp_path, assert_additive):
    save(linear(), file := str(tmp_path / "network.pt2"))
    assert_additive(linear(), X, evaluated(linear()), "response", file, atol=1e-5)


@pytest.mark.parametrize(
    ("outputs", "last"), [(1, nn.Sigmoid()), (2, nn.Softmax(1)), (2, nn.LogSoftmax(1))]
)
def test_a_module_that_gives_probabilities(outputs, last, X, assert_additive):
    logits = evaluated(linear(outputs))
    contrast = {1: [1], 2: [-1, 1]}[outputs]
    network = linear(outputs, last)
    assert_additive(network, X, lambda rows: logits(rows) @ contrast, "logodds", atol=1e-5)


class Ending(nn.Module):
    """Its `forward` ends in a function, and not in a layer."""

    def __init__(self, function, outputs=1):
        super().__init__()
        self.layers = linear(outputs).requires_grad_(False)
        self.function = function

    def forward(self, rows):
        return self.function(self.layers(rows)).squeeze()


@pytest.mark.parametrize(
    ("function", "outputs", "scale"),
    [(torch.sigmoid, 1, "logodds"), (torch.sigmoid, 3, "logodds"), (torch.exp, 1, "log")],
)
def test_a_link_that_forward_applies(function, outputs, scale, X):
    report = icereport.explain(Ending(function, outputs), X, **QUICK)
    assert len(report.audit.outputs) == outputs
    for column, result in enumerate(report.audit.outputs):
        assert result.output.scale == scale
        curves = result.by_name["a"]
        margins = evaluated(linear(outputs))(X.iloc[curves.rows].assign(a=curves.grid[0]))
        np.testing.assert_allclose(curves.ice[:, 0], margins[:, column], atol=1e-5)


def weighted(*weights):
    network = nn.Linear(2, len(weights), bias=False)
    network.load_state_dict({"weight": torch.tensor(weights, dtype=torch.float32)})
    return network


def test_logits_of_several_questions_and_of_a_one_hot_target(X):
    network = weighted([6, 0], [0, 6])
    answers = (X + 0.3 * np.sin(40 * X) > 0).astype(int)
    results = icereport.explain(network, X, answers, **QUICK).audit.outputs
    for name, result in zip("ab", results, strict=True):
        assert result.output.scale == "logodds"
        assert result.fit["AUC"] == pytest.approx(roc_auc_score(answers[name], X[name]))

    one_hot = np.eye(2)[answers.b]
    [result] = icereport.explain(network, X, one_hot, **QUICK).audit.outputs
    assert result.fit["AUC"] == pytest.approx(roc_auc_score(answers.b, X.b - X.a), abs=1e-3)


def test_logits_with_a_target_of_words_or_with_the_scale_alone(X):
    words = np.where(X.a + X.b / 2 > 0, "Yes", "No")
    [result] = icereport.explain(weighted([6, 0]), X, words, **QUICK).audit.outputs
    assert result.fit["AUC"] == pytest.approx(roc_auc_score(words, X.a))

    curves = icereport.ice(weighted([6, 0]), X, scale="logodds", grid=5)["a"]
    np.testing.assert_allclose(curves.pdp, 6 * np.asarray(curves.grid), atol=1e-5)


def test_the_target_shows_that_the_output_is_a_log_rate(X):
    years = np.random.default_rng(0).uniform(1, 9, len(X))
    expected = years * np.exp(2 * X.a)
    counts = np.random.default_rng(1).poisson(expected)
    report = icereport.explain(weighted([2, 0]), X, counts, exposure=years, **QUICK)
    [result] = report.audit.outputs
    assert result.output.scale == "log"
    deviance = mean_poisson_deviance(counts, expected) / years.mean()
    assert result.fit["Poisson deviance"] == pytest.approx(deviance, rel=1e-4)


def test_tensors_as_the_table_and_as_a_functions_answer(X):
    network = weighted([2, 0])
    rows = torch.tensor(floats(X))
    for model in (network, lambda array: network(torch.tensor(array))):
        curves = icereport.ice(model, rows, grid=5)["x0"]
        np.testing.assert_allclose(curves.pdp, 2 * np.asarray(curves.grid), atol=1e-5)


def test_a_module_is_left_as_it_was_found(X):
    network = linear().double()
    network[1].eval()
    before = {name: value.clone() for name, value in network.state_dict().items()}
    icereport.explain(network, X, **QUICK)
    assert [layer.training for layer in network.modules()] == [True, True, False, True, True]
    assert all(weights.grad is None for weights in network.parameters())
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    assert torch.is_grad_enabled()


def test_the_target_tells_logits_from_a_regression(X):
    network = nn.Linear(2, 1)
    network.load_state_dict({"weight": torch.tensor([[6.0, 0]]), "bias": torch.zeros(1)})
    y = (X.a + X.b / 2 > 0).astype(int)
    [result] = icereport.explain(network, X, y, **QUICK).audit.outputs
    assert result.output.scale == "logodds"
    assert result.fit["AUC"] == pytest.approx(roc_auc_score(y, X.a))

    network.load_state_dict({"weight": torch.tensor([[0.6, 0.3]]), "bias": torch.tensor([0.5])})
    assert icereport.explain(network, X, y, **QUICK).audit.outputs[0].output.scale == "response"


def test_a_function_that_leaves_dropout_on_is_warned_of(X):
    network = linear()
    report = icereport.explain(
        lambda rows: network(torch.tensor(floats(rows))).detach().numpy(), X, **QUICK
    )
    assert report.audit.unreliable == (NOT_REPEATABLE,)


def test_a_deep_network_in_single_precision_is_not(X):
    torch.manual_seed(0)
    hidden = [layer for _ in range(4) for layer in (nn.Linear(256, 256), nn.ReLU())]
    network = nn.Sequential(nn.Linear(2, 256), *hidden, nn.Linear(256, 1))
    assert icereport.explain(network, 1000 + X, **QUICK | {"rows": 300}).audit.unreliable == ()


def test_weights_alone_are_refused_with_the_remedy(tmp_path):
    torch.save(linear().state_dict(), tmp_path / "weights.pt")
    with pytest.raises(icereport.ModelError, match="holds weights but not the network"):
        load_model(str(tmp_path / "weights.pt"))


@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_skorchs_regressor_gives_its_response(steps, X, assert_additive):
    net = NeuralNetRegressor(linear(1), **SKORCH)
    model = make_pipeline(*steps, net) if steps else net
    model.fit(floats(X), floats(X[["a"]]) / 10 + 0.5)  # it could pass for a probability
    report = assert_additive(
        model, X, lambda rows: model.predict(floats(rows)), "response", atol=1e-5
    )
    assert "<html" in report.to_html()

    net.module_.train()
    icereport.ice(model, X, rows=5, grid=3)
    assert net.module_.training


@pytest.mark.parametrize(
    ("make", "dtype"),
    [
        (lambda: NeuralNetClassifier(linear(2), criterion=nn.CrossEntropyLoss, **SKORCH), np.int64),
        (lambda: NeuralNetClassifier(linear(2, nn.Softmax(1)), **SKORCH), np.int64),
        (lambda: NeuralNetBinaryClassifier(linear(1), **SKORCH), np.float32),
    ],
)
def test_skorchs_classifiers(make, dtype, X, assert_additive):
    net = make().fit(floats(X), (X.a > X.b).to_numpy(dtype))

    def logodds(rows):
        return np.log(net.predict_proba(floats(rows))) @ [-1, 1]

    assert_additive(net, X, logodds, "logodds", atol=1e-5)


def test_a_stand_in_is_refitted_for_a_network(X):
    net = NeuralNetRegressor(linear(1), **SKORCH).fit(floats(X), floats(X[["a"]]))
    audit = icereport.explain(net, X, X.a, **QUICK | {"lineups": 1, "lineup_panels": 4}).audit
    assert audit.lineup_failures == {}
    assert len(audit.outputs[0].lineups) == 1
