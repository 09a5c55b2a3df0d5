"""Loading a model from a file or a module. Loading a pickle or a Python file runs its code."""

import hashlib
import json
import os
import re
import sys
import warnings
from collections.abc import Callable
from functools import reduce
from importlib import import_module, util
from pathlib import Path
from typing import Any

import joblib

from icereport.errors import IceReportError, ModelError, one_line, suggestion
from icereport.inputs.models import adapt
from icereport.inputs.models.base import Model
from icereport.inputs.optional import require

_PACKAGES = {"sklearn": "scikit-learn"}
# skops is chosen because it runs no code, so only the types of modelling libraries are let through.
_TRUSTED = (
    "sklearn.",
    "lightgbm.",
    "xgboost.",
    "catboost.",
    "numpy.dtype",
    "collections.OrderedDict",
)


def load_model(spec: str) -> Model:
    """`spec` is a model file, `module:name` or `file.py:name`."""
    spec = str(spec)
    source, _, name = spec.rpartition(":")
    if Path(spec).is_file():
        return _from_file(Path(spec))
    if source and all(part.isidentifier() for part in name.split(".")):
        return _from_code(source, name)
    raise ModelError(
        f"There is no model file {spec}; check the path, or write module:function or file.py:function."
    )


def _from_file(file: Path) -> Model:
    if file.suffix == ".py":
        raise ModelError(f"Say which function or model in {file} to explain, as in {file}:predict.")
    _look_for_modules_in(Path.cwd(), file.parent)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model = adapt(_loader(file)(file))
        except IceReportError:
            raise
        except Exception as error:
            raise _load_failure(file, error, _version_notes(caught)) from error
    model.notes.extend(_version_notes(caught))
    model.version_notes = _version_notes(caught)
    model.file_hash = _hash(file)
    return model


def _loader(file: Path) -> Callable[[Path], Any]:
    """By the file's first bytes, since every library's files are called .model or .bin by someone."""
    with file.open("rb") as stream:
        start = stream.read(64)
    if start.startswith(b"version https://git-lfs"):
        raise ModelError(f"{file} is a Git LFS pointer, not the model; run `git lfs pull`.")
    if start.startswith((b"tree\n", b"tree\r\n")):
        return _lightgbm
    if start.startswith(b"CBM1"):
        return _catboost
    if start.lstrip().startswith(b"{"):
        return _json_model
    if start.startswith(b"PK"):
        return _skops
    return _onnx if file.suffix.lower() == ".onnx" else joblib.load


def _lightgbm(file: Path) -> Any:
    # Read as text, because LightGBM cannot load its own file once Git has given it Windows line ends.
    return require("lightgbm", "A LightGBM model").Booster(
        model_str=file.read_text(encoding="utf-8")
    )


def _json_model(file: Path) -> Any:
    content = file.read_bytes()
    if b'"oblivious_trees"' in content or b'"features_info"' in content:
        return _catboost(file, "json")
    if b"learner" not in content:
        raise ModelError(
            f"{file} is not an XGBoost or CatBoost model; save the model with its save_model method."
        )
    xgboost = require("xgboost", "An XGBoost model")
    booster = xgboost.Booster(model_file=bytearray(content))
    # A scikit-learn wrapper predicts with the trees up to its best iteration, and a Booster with all of them.
    kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
    if kind not in ("classifier", "regressor") or booster.attr("best_iteration") is None:
        return booster
    wrapper = xgboost.XGBClassifier if kind == "classifier" else xgboost.XGBRegressor
    model = wrapper(enable_categorical="c" in (booster.feature_types or ()))
    model.load_model(bytearray(content))
    return model


def _catboost(file: Path, form: str = "cbm") -> Any:
    return require("catboost", "A CatBoost model").CatBoost().load_model(str(file), format=form)


def _skops(file: Path) -> Any:
    skops = require("skops.io", "A skops file")
    unknown = skops.get_untrusted_types(file=file)
    if foreign := [name for name in unknown if not name.startswith(_TRUSTED)]:
        raise ModelError(
            f"{file} holds types that could run code ({', '.join(foreign)}); if you trust them, "
            "load it with skops.io.load in a Python file and give file.py:model."
        )
    return skops.load(file, trusted=unknown)


def _onnx(file: Path) -> Any:
    return require("onnx", "An ONNX model").load(str(file))


def _from_code(source: str, name: str) -> Model:
    file = Path(source) if source.endswith(".py") else None
    if file is not None and not file.is_file():
        raise ModelError(f"There is no file {source}; check the path.")
    _look_for_modules_in(Path.cwd(), *([file.parent] if file else []))
    try:
        module = _run(file) if file else import_module(source)
    except (Exception, SystemExit) as error:
        raise ModelError(
            f"{source} could not be imported ({one_line(error)}); mend it, or check its name."
        ) from error
    try:
        model = adapt(reduce(getattr, name.split("."), module))
    except AttributeError:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise ModelError(f"{source} defines no {name!r}; {suggestion(name, public)}") from None
    origin = getattr(module, "__file__", None)
    model.file_hash = _hash(Path(origin)) if origin else None
    return model


def _run(file: Path) -> Any:
    """Under a name of its own, so that two files called model.py, or one called json.py, do no harm."""
    name = f"icereport_model_{hashlib.sha256(os.fsencode(file.resolve())).hexdigest()[:12]}"
    spec: Any = util.spec_from_file_location(name, file)
    module = sys.modules[name] = util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[
            name
        ]  # workers cannot import it, and its absence makes joblib send its functions whole
    return module


def _look_for_modules_in(*folders: Path) -> None:
    """A model's own classes are usually defined beside it, or where the command is run."""
    sys.path.extend(
        folder for folder in (str(folder.resolve()) for folder in folders) if folder not in sys.path
    )


def _hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _version_notes(caught: list[warnings.WarningMessage]) -> list[str]:
    """In words of our own, since the libraries' hold local paths."""
    notes = []
    for warning in (record.message for record in caught):
        if saved := getattr(warning, "original_sklearn_version", None):
            loaded = warning.current_sklearn_version  # type: ignore[union-attr]
            notes.append(f"The model was saved with scikit-learn {saved} and loaded with {loaded}.")
        elif re.search(r"older\s+version\s+of\s+XGBoost|older\s+XGBoost", str(warning)):
            loaded = sys.modules["xgboost"].__version__
            notes.append(
                f"The model was saved with another version of XGBoost and loaded with {loaded}."
            )
    return list(dict.fromkeys(notes))


def _load_failure(file: Path, error: Exception, versions: list[str]) -> ModelError:
    lost = re.search(
        r"(?:attribute '(\S+)' on <module|module) '([\w.]+)'(?: has no attribute '(\S+)')?",
        str(error),
    )
    if isinstance(error, ModuleNotFoundError):
        module, attribute = error.name or "", None
    elif isinstance(error, AttributeError) and lost:
        module, attribute = lost[2], lost[1] or lost[3]
    else:
        remedy = (
            "install that version"
            if versions
            else "check that it is a saved model, and the libraries' versions"
        )
        return ModelError(
            f"{file} could not be loaded ({' '.join([*versions, one_line(error)])}); {remedy}."
        )
    root = module.partition(".")[0]
    package, version = (
        _PACKAGES.get(root, root),
        getattr(sys.modules.get(root), "__version__", None),
    )
    wanted = f"{module}.{attribute}" if attribute else module
    if root == "__main__":
        return ModelError(
            f"{file} needs {attribute!r}, which was defined in the script or notebook that saved it; "
            "move it to a module, import it from there and save the model again."
        )
    if version is None:
        return ModelError(
            f"{file} needs {wanted!r}; install {package}, or run the command where it can be imported."
        )
    saved = f" ({' '.join(versions).rstrip('.')})" if versions else ""
    return ModelError(
        f"{file} needs {wanted!r}, which {package} {version} lacks{saved}; install the version that saved the model."
    )
