"""Loads skops files, which hold a model as a pickle does but run no code when they are loaded."""

from pathlib import Path
from typing import Any

from icereport.errors import ModelError, require
from icereport.models.libraries.library import Library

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
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    # The dtypes that a column selector looks for.
    "builtins.object",
    "builtins.bool",
    "numpy.number",
    "numpy.integer",
    "numpy.floating",
    "numpy.object_",
)


class Skops(Library):
    """Only a file format: the model inside belongs to another library."""

    @staticmethod
    def recognises(file: Path, start: bytes) -> bool:
        return start.startswith(b"PK")  # a zip archive

    @staticmethod
    def load(file: Path) -> Any:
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
