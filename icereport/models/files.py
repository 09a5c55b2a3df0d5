"""Loads a model from a file or a module. Loading a pickle or a Python file runs its code."""

import hashlib
import os
import re
import sys
import warnings
from pathlib import Path
from typing import Any

import joblib
from sklearn.exceptions import InconsistentVersionWarning

from icereport.errors import IceReportError, ModelError, one_line, require
from icereport.models.base import Model
from icereport.models.libraries.registry import LIBRARIES, adapt
from icereport.settings.user_code import load_object, look_for_modules_in, split_spec

_FORMATS = [adapter.file_format for adapter in LIBRARIES.values() if adapter.file_format]

# People choose skops because it runs no code, so only modelling libraries' types are let through.
_TRUSTED_PACKAGES = ("sklearn.", "lightgbm.", "xgboost.", "catboost.")
# What their estimators hold. skops lists the function inside a `partial` too, so that is checked.
_TRUSTED_NAMES = (
    "collections.OrderedDict",
    "functools.partial",
    "numpy.dtype",
    "numpy.clip",
    "numpy.nan_to_num",
    "numpy.asarray",
    "scipy.interpolate._bsplines.BSpline",
    "scipy.interpolate._bsplines._BSpline",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    # The dtypes that a column selector looks for.
    "builtins.object",
    "builtins.bool",
    "numpy.number",
    "numpy.integer",
    "numpy.floating",
    "numpy.object_",
)

_INSTALLED_AS = {"sklearn": "scikit-learn"}
# Python words this error in two ways: "attribute 'A' on <module 'm'" and "module 'm' has no ...".
_MISSING_ATTRIBUTE = re.compile(
    r"(?:attribute '(?P<before>\S+)' on <module|module) '(?P<module>[\w.]+)'"
    r"(?: has no attribute '(?P<after>\S+)')?"
)


def load_model(spec: str) -> Model:
    """Load and adapt the model that `spec` names: a file, a folder or `module:name`."""
    spec = str(spec)
    if Path(spec).exists():
        return _from_file(Path(spec))
    parts = split_spec(spec)
    if parts is not None:
        return _from_code(*parts)
    raise ModelError(
        f"There is no model file {spec}; check the path, or write module:function or "
        "file.py:function."
    )


def _from_file(file: Path) -> Model:
    if file.suffix == ".py":
        raise ModelError(f"Say which function or model in {file} to explain, as in {file}:predict.")
    look_for_modules_in(Path.cwd())
    look_for_modules_in(file.parent)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model = adapt(_load(file))
        except IceReportError:
            raise
        except Exception as error:
            raise _load_failure(file, error, _version_notes(caught)) from error
    model.version_notes = _version_notes(caught)
    model.notes.extend(model.version_notes)
    model.file_hash = _hash(file)
    return model


def _load(file: Path) -> Any:
    """Go by the file's content, since someone calls every library's files .model or .bin."""
    if file.is_dir():
        return _load_folder(file)
    with file.open("rb") as stream:
        start = stream.read(64)
    if start.startswith(b"version https://git-lfs"):
        raise ModelError(f"{file} is a Git LFS pointer, not the model; run `git lfs pull`.")
    for saved_as in _FORMATS:
        if not saved_as.is_folder and saved_as.recognises(file, start):
            return saved_as.load(file)
    if start.startswith(b"PK"):  # any other zip archive
        return _load_skops(file)
    if start.lstrip().startswith(b"{"):
        raise ModelError(
            f"{file} is not an XGBoost or CatBoost model; save the model with its save_model "
            "method."
        )
    return joblib.load(file)  # a pickle too, compressed or not


def _load_folder(folder: Path) -> Any:
    for saved_as in _FORMATS:
        if saved_as.is_folder and saved_as.recognises(folder, b""):
            return saved_as.load(folder)
    raise ModelError(
        f"{folder} is a folder with no MLmodel file; give a model's file, or an MLflow model's "
        "own folder."
    )


def _load_skops(file: Path) -> Any:
    """A skops file holds a model as a pickle does, but runs no code when it is loaded."""
    skops = require("skops.io", "A skops file")
    unknown = skops.get_untrusted_types(file=file)
    foreign = [name for name in unknown if not _is_trusted(name)]
    if foreign:
        raise ModelError(
            f"{file} holds types that could run code ({', '.join(foreign)}); if you trust "
            "them, load it with skops.io.load in a Python file and give file.py:model."
        )
    return skops.load(file, trusted=unknown)


def _is_trusted(name: str) -> bool:
    return name in _TRUSTED_NAMES or name.startswith((*_TRUSTED_PACKAGES, "numpy.dtypes."))


def _from_code(source: str, name: str) -> Model:
    found, module = load_object(source, name, ModelError)
    model = adapt(found)
    origin = getattr(module, "__file__", None)
    model.file_hash = _hash(Path(origin)) if origin else None
    return model


def _hash(file: Path) -> str:
    """The SHA-256 of a file. For a folder, that of its files' names and hashes."""
    if file.is_dir():
        lines = [
            f"{inner.relative_to(file).as_posix()} {_hash(inner)}"
            for inner in file.rglob("*")
            if inner.is_file() and "__pycache__" not in inner.parts
        ]
        return hashlib.sha256(os.fsencode("\n".join(sorted(lines)))).hexdigest()
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


# Explaining a failure


def _version_notes(caught: list[warnings.WarningMessage]) -> list[str]:
    """Warnings about versions, in words of our own, since the libraries' hold local paths."""
    notes = []
    for record in caught:
        warning = record.message
        if isinstance(warning, InconsistentVersionWarning):
            saved = warning.original_sklearn_version
            loaded = warning.current_sklearn_version
            notes.append(f"The model was saved with scikit-learn {saved} and loaded with {loaded}.")
        elif re.search(r"older\s+version\s+of\s+XGBoost|older\s+XGBoost", str(warning)):
            loaded = sys.modules["xgboost"].__version__
            notes.append(
                f"The model was saved with another version of XGBoost and loaded with {loaded}."
            )
    return list(dict.fromkeys(notes))


def _load_failure(file: Path, error: Exception, version_notes: list[str]) -> ModelError:
    failure = _import_failure(file, error, version_notes)
    if failure is not None:
        return failure
    cause = " ".join([*version_notes, one_line(error)])
    if version_notes:
        remedy = "install that version"
    else:
        remedy = "check that it is a saved model, and the libraries' versions"
    return ModelError(f"{file} could not be loaded ({cause}); {remedy}.")


def _import_failure(file: Path, error: Exception, version_notes: list[str]) -> ModelError | None:
    """An error with a remedy, if loading failed for want of a module or class. Otherwise None."""
    missing = _missing_name(error)
    if missing is None:
        return None
    module, attribute = missing
    root = module.partition(".")[0]
    if root == "__main__":
        return ModelError(
            f"{file} needs {attribute!r}, which was defined in the script or notebook that saved "
            "it; move it to a module, import it from there and save the model again."
        )

    wanted = f"{module}.{attribute}" if attribute else module
    package = _INSTALLED_AS.get(root, root)
    version = getattr(sys.modules.get(root), "__version__", None)
    if version is None:
        return ModelError(
            f"{file} needs {wanted!r}; install {package}, or run the command where it can be "
            "imported."
        )
    problem = f"{file} needs {wanted!r}, which {package} {version} lacks"
    if version_notes:
        problem += f" ({' '.join(version_notes).rstrip('.')})"
    return ModelError(f"{problem}; install the version that saved the model.")


def _missing_name(error: Exception) -> tuple[str, str | None] | None:
    """The module that the error is about and, if the module exists, the attribute that it lacks."""
    if isinstance(error, ModuleNotFoundError):
        return error.name or "", None
    found = _MISSING_ATTRIBUTE.search(str(error))
    if isinstance(error, AttributeError) and found:
        return found["module"], found["before"] or found["after"]
    return None
