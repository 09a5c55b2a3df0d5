"""Loads skops files, which hold a model as a pickle does but run no code when they are loaded."""

from pathlib import Path
from typing import Any

from icereport.errors import ModelError
from icereport.inputs.libraries.library import Library
from icereport.inputs.optional import require

# People choose skops because it runs no code, so only modelling libraries' types are let through.
_TRUSTED = (
    "sklearn.",
    "lightgbm.",
    "xgboost.",
    "catboost.",
    "numpy.dtype",
    "collections.OrderedDict",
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
        foreign = [name for name in unknown if not name.startswith(_TRUSTED)]
        if foreign:
            raise ModelError(
                f"{file} holds types that could run code ({', '.join(foreign)}); if you trust "
                "them, load it with skops.io.load in a Python file and give file.py:model."
            )
        return skops.load(file, trusted=unknown)
