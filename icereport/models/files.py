"""Loads a model from a file or a module. Loading a pickle or a Python file runs its code."""

import hashlib
import os
import warnings
from pathlib import Path
from typing import Any

from icereport.errors import IceReportError, ModelError, one_line
from icereport.models import adapt
from icereport.models.base import Model
from icereport.models.libraries.pickles import import_failure, load_pickle
from icereport.models.libraries.registry import all_libraries
from icereport.settings.user_code import load_object, look_for_modules_in, split_spec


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
    for library in all_libraries():
        if library.recognises(file, start):
            return library.load(file)
    if start.lstrip().startswith(b"{"):
        raise ModelError(
            f"{file} is not an XGBoost or CatBoost model; save the model with its save_model "
            "method."
        )
    return load_pickle(file)


def _load_folder(folder: Path) -> Any:
    for library in all_libraries():
        if library.recognises_folder(folder):
            return library.load(folder)
    raise ModelError(
        f"{folder} is a folder with no MLmodel file; give a model's file, or an MLflow model's "
        "own folder."
    )


def _version_notes(caught: list[warnings.WarningMessage]) -> list[str]:
    """Warnings about versions, in words of our own, since the libraries' hold local paths."""
    notes = []
    for record in caught:
        for library in all_libraries():
            note = library.version_note(record.message)
            if note is not None and note not in notes:
                notes.append(note)
    return notes


def _load_failure(file: Path, error: Exception, version_notes: list[str]) -> ModelError:
    failure = import_failure(file, error, version_notes)
    if failure is not None:
        return failure
    cause = " ".join([*version_notes, one_line(error)])
    if version_notes:
        remedy = "install that version"
    else:
        remedy = "check that it is a saved model, and the libraries' versions"
    return ModelError(f"{file} could not be loaded ({cause}); {remedy}.")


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
