"""Loads a model from a file or a module. Loading a pickle or a Python file runs its code."""

import hashlib
import os
import sys
import warnings
from functools import reduce
from importlib import import_module, util
from pathlib import Path
from typing import Any

from icereport.errors import IceReportError, ModelError, one_line, suggestion
from icereport.inputs.libraries.pickles import import_failure, load_pickle
from icereport.inputs.libraries.registry import all_libraries
from icereport.inputs.models import adapt
from icereport.inputs.models.base import Model


def load_model(spec: str) -> Model:
    """Load and adapt the model that `spec` names: a file, a folder or `module:name`."""
    spec = str(spec)
    if Path(spec).exists():
        return _from_file(Path(spec))
    source, _, name = spec.rpartition(":")
    if source and all(part.isidentifier() for part in name.split(".")):
        return _from_code(source, name)
    raise ModelError(
        f"There is no model file {spec}; check the path, or write module:function or "
        "file.py:function."
    )


def _from_file(file: Path) -> Model:
    if file.suffix == ".py":
        raise ModelError(f"Say which function or model in {file} to explain, as in {file}:predict.")
    _look_for_modules_in(Path.cwd())
    _look_for_modules_in(file.parent)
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
    module = _import(source)
    try:
        model = adapt(reduce(getattr, name.split("."), module))
    except AttributeError:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise ModelError(f"{source} defines no {name!r}; {suggestion(name, public)}") from None
    origin = getattr(module, "__file__", None)
    model.file_hash = _hash(Path(origin)) if origin else None
    return model


def _import(source: str) -> Any:
    """Import a module by its name, or by the path of its .py file."""
    is_file = source.endswith(".py")
    if is_file and not Path(source).is_file():
        raise ModelError(f"There is no file {source}; check the path.")
    _look_for_modules_in(Path.cwd())
    try:
        if is_file:
            return _run(Path(source))
        return import_module(source)
    except (Exception, SystemExit) as error:
        raise ModelError(
            f"{source} could not be imported ({one_line(error)}); mend it, or check its name."
        ) from error


def _run(file: Path) -> Any:
    """Run a Python file as a module."""
    _look_for_modules_in(file.parent)
    # With a name of its own, two files called model.py, or one called json.py, do no harm.
    path_hash = hashlib.sha256(os.fsencode(file.resolve())).hexdigest()
    name = f"icereport_model_{path_hash[:12]}"
    spec: Any = util.spec_from_file_location(name, file)
    module = util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    finally:
        # Workers cannot import it by that name. Without the entry, joblib sends them its code.
        del sys.modules[name]
    return module


def _look_for_modules_in(folder: Path) -> None:
    """A model's own classes are usually defined beside it, or where the command is run."""
    path = str(folder.resolve())
    if path not in sys.path:
        sys.path.append(path)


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
