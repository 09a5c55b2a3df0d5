"""Keras, on its PyTorch backend."""

import keras
import numpy as np
import pytest
from scipy.special import logit


@pytest.mark.parametrize(
    ("units", "activation", "link", "scale", "suffix"),
    [
        (1, None, np.asarray, "response", ".keras"),
        (1, "sigmoid", logit, "logodds", ".h5"),
        (1, "exponential", np.log, "log", ".keras"),
        (2, "softmax", lambda given: np.log(given) @ [-1, 1], "logodds", ".keras"),
    ],
)
def test_a_model_and_its_file(
    units, activation, link, scale, suffix, data, tmp_path, assert_additive
):
    X = data[0][["a", "b"]]
    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(8), keras.layers.Dropout(0.5)]
    model = keras.Sequential([keras.Input((2,)), *hidden, keras.layers.Dense(units, activation)])
    model.save(file := tmp_path / f"network{suffix}")

    def predict(rows):
        return link(model.predict_on_batch(rows.to_numpy(np.float32)))

    assert_additive(model, X, predict, scale, file, atol=1e-5)
