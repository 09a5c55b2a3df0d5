"""MLflow's pyfunc models, as objects and as folders."""

import mlflow.pyfunc
import mlflow.sklearn
import numpy as np
import pytest
from mlflow.models import infer_signature
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import icereport
from icereport.models.base import ONLY_LABELS
from icereport.models.files import load_model


class Premium(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return model_input.a + model_input.age / 8 + (model_input.zone == "NA")


class Decision(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return np.where(model_input.a > 0, "accept", "decline")


@pytest.fixture
def saved(tmp_path):
    """Saves a model, and returns the pyfunc object and its folder."""

    def save(model, example=None):
        folder = tmp_path / "saved"
        options = {"pip_requirements": [], "signature": None}
        if example is not None:
            options["signature"] = infer_signature(example)
        if isinstance(model, mlflow.pyfunc.PythonModel):
            mlflow.pyfunc.save_model(folder, python_model=model, **options)
        else:
            mlflow.sklearn.save_model(model, folder, serialization_format="pickle", **options)
        return mlflow.pyfunc.load_model(str(folder)), folder

    return save


def test_a_classifier_is_explained_by_its_probabilities(data, saved, assert_additive):
    X, margin = data
    encode = make_column_transformer((OneHotEncoder(), ["zone"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(X, margin > 0.3)
    pyfunc, folder = saved(model)
    assert_additive(pyfunc, X, model.decision_function, "logodds", folder)
    assert load_model(str(folder)).file_hash == load_model(str(folder)).file_hash


def test_a_signature_names_the_columns_of_a_model_that_does_not(data, saved, assert_additive):
    X = data[0][["a", "b"]]
    model = Ridge().fit(X.to_numpy(), data[1])
    pyfunc, folder = saved(model, X)
    assert_additive(
        pyfunc, X[["b", "a"]], lambda rows: model.predict(rows[["a", "b"]]), "response", folder
    )


def test_a_python_model_gets_the_dtypes_of_its_signature(data, saved, assert_additive):
    X = data[0].assign(age=np.arange(300) % 40)[["a", "age", "zone"]]
    X = X.astype({"a": np.float32, "age": np.int32, "zone": object})
    pyfunc, folder = saved(Premium(), X)
    assert_additive(pyfunc, X, pyfunc.predict, "response", folder, atol=1e-6)


def test_a_python_model_that_gives_only_labels_says_so(data, saved):
    pyfunc, _ = saved(Decision())
    audit = icereport.explain(pyfunc, data[0], rows=25, grid=5, pairs=0).audit
    assert audit.notes == (ONLY_LABELS,)
    assert audit.outputs[0].output.label == "decline"
