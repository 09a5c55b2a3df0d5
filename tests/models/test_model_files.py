import hashlib
import pickle
import sys
import warnings
from functools import partial

import joblib
import numpy as np
import pytest
import sklearn.base
from scipy.special import expit, logit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, IsolationForest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    SplineTransformer,
    StandardScaler,
)
from sklearn.svm import LinearSVC

import icereport
from icereport.models.files import load_model

from exporting import to_onnx
from simulations import uniform

QUICK = {"rows": 30, "grid": 6, "jobs": 1}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def ridge():
    X = uniform(40, "ab")
    return Ridge().fit(X, X.a - X.b), X


def save_pickle(model, file):
    file.write_bytes(pickle.dumps(model))


def save_skops(model, file):
    pytest.importorskip("skops.io").dump(model, file)


@pytest.mark.parametrize(
    "save", [save_pickle, lambda model, file: joblib.dump(model, file, compress=3), save_skops]
)
def test_a_file_is_known_by_its_content(save, ridge, tmp_path, assert_own_predictions):
    model, X = ridge
    save(model, file := tmp_path / "model.bin")
    loaded = load_model(str(file))
    assert loaded.file_hash == hashlib.sha256(file.read_bytes()).hexdigest()
    assert_own_predictions(icereport.ice(loaded, X), model.predict, X)


def save_lightgbm(X, y, file):
    model = (
        pytest.importorskip("lightgbm")
        .LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1)
        .fit(X, y)
    )
    file.write_bytes(model.booster_.model_to_string().replace("\n", "\r\n").encode())
    return model


def save_xgboost(X, y, file):
    options = {
        "n_estimators": 40,
        "early_stopping_rounds": 5,
        "enable_categorical": True,
        "n_jobs": 1,
    }
    model = pytest.importorskip("xgboost", "3.1").XGBClassifier(**options)
    model.fit(X, y, eval_set=[(X, y ^ (np.arange(len(y)) % 3 == 0))], verbose=False).save_model(
        file
    )
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    return model


def save_catboost(X, y, file):
    catboost = pytest.importorskip("catboost")
    options = {
        "verbose": 0,
        "allow_writing_files": False,
        "thread_count": 1,
        "cat_features": ["region", "grade"],
    }
    model = catboost.CatBoostClassifier(8, depth=3, **options).fit(X, y)
    model.save_model(str(file), format=file.suffix[1:])
    return model


@pytest.mark.parametrize(
    ("save", "suffix"),
    [
        (save_lightgbm, "txt"),
        (save_xgboost, "json"),
        (save_xgboost, "ubj"),
        (save_catboost, "cbm"),
        (save_catboost, "json"),
    ],
)
def test_a_boosters_own_file_with_a_csv(
    save, suffix, loans, tmp_path, read, assert_own_predictions
):
    X, y = loans
    model = save(X, y > 0, file := tmp_path / f"model.{suffix}")
    X.iloc[:, ::-1].to_csv("loans.csv")
    loaded = load_model(str(file))
    curves = icereport.ice(loaded, read("loans.csv", loaded), **QUICK)
    assert_own_predictions(
        curves, lambda rows: logit(model.predict_proba(rows)[:, 1].astype(float)), X, 1e-4
    )


@pytest.mark.parametrize("zipmap", [True, False])
def test_an_onnx_classifier_with_an_input_for_each_column(
    zipmap, loans, tmp_path, read, assert_own_predictions
):
    X = loans[0][["loan amount", "region"]].astype({"loan amount": np.float32, "region": object})
    X.columns = ["loan_amount", "region"]
    encode = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(
        X, np.array([2, 0, 7])[np.digitize(loans[1], [-1, 1])]
    )
    (file := tmp_path / "model.onnx").write_bytes(
        to_onnx(model, X[:1], options={"zipmap": zipmap}).SerializeToString()
    )
    X.to_csv("loans.csv")
    loaded = load_model(str(file))
    curves = icereport.ice(loaded, read("loans.csv", loaded), output=7, scale="response", **QUICK)
    assert_own_predictions(curves, lambda rows: model.predict_proba(rows)[:, 2], X, 1e-5)
    assert pickle.loads(pickle.dumps(loaded)).inputs.columns == ["loan_amount", "region"]


def test_an_onnx_session_is_additive_despite_single_precision(ridge, assert_own_predictions):
    model, X = ridge
    saved = to_onnx(model, X.to_numpy(np.float32)[:1]).SerializeToString()
    curves = icereport.ice(pytest.importorskip("onnxruntime").InferenceSession(saved), X)
    assert_own_predictions(curves, model.predict, X, 1e-6)
    assert curves["a"].parallel


def test_a_saved_formula_model(assert_own_predictions):
    X = uniform(40, "ab") + 2
    model = (
        pytest.importorskip("statsmodels.formula.api")
        .ols("y ~ np.log(a) * b", X.assign(y=X.a * X.b))
        .fit()
    )
    model.save("model.pickle")
    assert_own_predictions(icereport.ice(load_model("model.pickle"), X), model.predict, X)


@pytest.mark.parametrize("spec", ["scoring_rules:predict", "scoring_rules.py:predict"])
def test_a_function_gets_pandas(spec, tmp_path, read, assert_own_predictions):
    (tmp_path / "scoring_rules.py").write_text(
        "def predict(rows):\n    return rows.eval('a * b')\n"
    )
    (X := uniform(20, "ab")).to_csv("rows.csv")
    model = load_model(spec)
    assert_own_predictions(
        icereport.ice(model, read("rows.csv", model)), lambda rows: rows.a * rows.b, X
    )
    with pytest.raises(icereport.ModelError, match="did you mean 'predict'"):
        load_model(spec[:-1])
    sys.modules.pop("scoring_rules", None)


def test_another_version_is_noted(ridge, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.0.2")
        save_pickle(ridge[0], tmp_path / "old.pkl")
    expected = f"The model was saved with scikit-learn 1.0.2 and loaded with {sklearn.__version__}."
    assert load_model("old.pkl").notes == [expected]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"cpricing_tools.steps\nCleaner\n.", "needs 'pricing_tools'; install pricing_tools"),
        (
            b"csklearn.ensemble._gb_losses\nLoss\n.",
            r"which scikit-learn \d.* lacks; install the version",
        ),
        (b"csklearn.compose\n_Gone\n.", r"'sklearn.compose._Gone', which scikit-learn \d"),
        (b"c__main__\nCleaner\n.", "'Cleaner', which was defined in the script or notebook"),
        (b"a,b\n1,2\n", "could not be loaded"),
        (b"", "could not be loaded"),
        (b'{"a": 1}', "not an XGBoost or CatBoost model"),
        (pickle.dumps({"model": 1}), "A dict is not a model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_file_that_cannot_be_loaded_says_why(content, message, tmp_path):
    (tmp_path / "model.pkl").write_bytes(content)
    with pytest.raises(icereport.ModelError, match=message):
        load_model("model.pkl")


def test_a_skops_file_with_foreign_code_is_refused(tmp_path):
    save_skops(FunctionTransformer(hashlib.file_digest), tmp_path / "model.skops")
    with pytest.raises(icereport.ModelError, match=r"hashlib\.file_digest"):
        load_model("model.skops")


def test_an_absent_file_is_named():
    with pytest.raises(icereport.ModelError, match=r"no model file nowhere\.pkl"):
        load_model("nowhere.pkl")


class OwnLoss:
    def calc_ders_range(self, margins, targets, weights):
        return [(y - expit(margin), -0.25) for margin, y in zip(margins, targets, strict=True)]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("CatBoostClassifier", {"loss_function": "Focal:focal_alpha=0.5;focal_gamma=2"}),
        ("CatBoostClassifier", {"loss_function": OwnLoss(), "eval_metric": "Logloss"}),
        ("CatBoostRegressor", {"loss_function": "RMSEWithUncertainty"}),
    ],
)
def test_a_catboost_file_equals_its_model_whatever_the_loss(kind, options):
    X = uniform(80, "ab")
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    model = getattr(pytest.importorskip("catboost"), kind)(5, depth=2, **quiet, **options)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, (X.a > X.b).astype(int)).save_model("model.cbm")
    from_file = icereport.ice(load_model("model.cbm"), X, output=1, **QUICK)["a"]
    assert np.ptp(from_file.pdp) > 0
    np.testing.assert_allclose(from_file.ice, icereport.ice(model, X, output=1, **QUICK)["a"].ice)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (LogisticRegression(), {"output_class_labels": True, "zipmap": False}),
        (LogisticRegression(), {"raw_scores": True}),
        (LinearSVC(), None),
        (IsolationForest(n_estimators=3, random_state=0), None),
    ],
)
def test_onnx_scores_are_preferred_to_labels(model, options, assert_own_predictions):
    X = uniform(80, "ab").astype(np.float32)
    model.fit(X.to_numpy(), (X.a + np.sin(40 * X.b) > 0).astype(int))
    opsets = {"": 17, "ai.onnx.ml": 3}
    saved = to_onnx(model, X.to_numpy()[:1], options=options, target_opset=opsets)
    curves = icereport.ice(saved, X, **QUICK)
    assert_own_predictions(curves, lambda rows: model.decision_function(rows.to_numpy()), X, 1e-5)


def test_onnx_inputs_find_the_columns_that_they_were_renamed_from(read, assert_own_predictions):
    X = uniform(40, ["sepal length (cm)", "2nd width"]).astype(np.float32)
    scale = make_column_transformer((StandardScaler(), [0, 1]))
    model = make_pipeline(scale, Ridge()).fit(X, X.sum(axis=1))
    saved = to_onnx(model, X[:1])
    X.iloc[:, ::-1].to_csv("rows.csv")
    for table in (X, read("rows.csv", saved)):
        assert_own_predictions(icereport.ice(saved, table, **QUICK), model.predict, X, 1e-5)


@pytest.mark.parametrize("batch_size", [1, 7])
def test_onnx_with_a_fixed_batch_and_its_weights_in_another_file(
    batch_size, tmp_path, assert_own_predictions
):
    X = uniform(40, "ab").astype(np.float32)
    with warnings.catch_warnings(action="ignore"):
        model = MLPRegressor(max_iter=3, random_state=0).fit(X, X.a)
    onnx = pytest.importorskip("onnx")
    saved = to_onnx(model, X.to_numpy()[:1])
    saved.graph.input[0].type.tensor_type.shape.dim[0].dim_value = batch_size
    for weights in saved.graph.initializer:
        if weights.float_data:  # only raw bytes can be kept outside
            values = onnx.numpy_helper.to_array(weights)
            weights.CopyFrom(onnx.numpy_helper.from_array(values, weights.name))
    (tmp_path / "models").mkdir()
    path = str(tmp_path / "models" / "net.onnx")
    onnx.save(saved, path, save_as_external_data=True, location="net.data", size_threshold=0)
    assert (tmp_path / "models" / "net.data").exists()
    for loaded in (load_model(path), pytest.importorskip("onnxruntime").InferenceSession(path)):
        assert_own_predictions(icereport.ice(loaded, X, **QUICK), model.predict, X, 1e-5)


@pytest.mark.parametrize(
    "steps",
    [
        [
            make_column_transformer(
                (SplineTransformer(), make_column_selector(dtype_include=np.number)),
                (OneHotEncoder(), make_column_selector(dtype_include=["category", object])),
            ),
            Ridge(),
        ],
        [HistGradientBoostingRegressor(max_iter=3, categorical_features="from_dtype")],
    ],
)
def test_a_skops_file_of_scikit_learns_own_parts_loads(
    steps, loans, tmp_path, assert_own_predictions
):
    X = loans[0][["loan amount", "region"]]
    model = make_pipeline(*steps).fit(X, loans[1])
    save_skops(model, tmp_path / "model.skops")
    assert_own_predictions(icereport.ice(load_model("model.skops"), X, **QUICK), model.predict, X)


def test_foreign_code_inside_a_partial_is_refused_too(tmp_path):
    save_skops(FunctionTransformer(partial(hashlib.file_digest)), tmp_path / "model.skops")
    with pytest.raises(icereport.ModelError, match=r"hashlib\.file_digest"):
        load_model("model.skops")


def test_a_folder_that_is_no_model_says_so(tmp_path):
    with pytest.raises(icereport.ModelError, match="no MLmodel file"):
        load_model(str(tmp_path))
