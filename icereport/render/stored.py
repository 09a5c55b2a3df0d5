"""Saves audits as JSON, and reads them back without loss."""

import zlib
from math import prod
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from icereport.errors import FileError, LimitError
from icereport.results.audit import Audit
from icereport.settings.limits import MOST_SAVED_BYTES

FORMAT = "icereport"
VERSION = 1
_HEADER_BYTES = 200  # the name of the format is within this distance of an end of the file


class _Header(msgspec.Struct):
    format: str
    format_version: int


class _File(_Header):
    """A report holds one audit; a comparison holds one for each name in `compared`."""

    audits: tuple[Audit, ...]
    compared: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.audits) != (len(self.compared) or 1):
            raise ValueError("it holds the wrong number of audits")


class _Packed(msgspec.Struct):
    """An array's bytes, deflated; JSON holds them as base64."""

    dtype: str
    shape: tuple[int, ...]
    data: bytes


def to_json(audits: tuple[Audit, ...], compared: tuple[str, ...] = ()) -> bytes:
    """The file for one audit or, with the models' names in `compared`, for a comparison."""
    encoded = msgspec.json.encode(_File(FORMAT, VERSION, audits, compared), enc_hook=_pack_array)
    if len(encoded) > MOST_SAVED_BYTES:
        raise LimitError(
            f"The report would be past the limit of {_limit()}; lower `rows` or `grid`."
        )
    return encoded + b"\n"


def read_audits(path: Path) -> tuple[tuple[Audit, ...], tuple[str, ...]]:
    """The audits in a file and, if it is a comparison, the names of their models."""
    try:
        if path.stat().st_size > MOST_SAVED_BYTES:
            raise LimitError(
                f"{path} is past the limit of {_limit()}; rebuild it with lower `rows` or `grid`."
            )
        # An editor may have added a byte-order mark.
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}; check the path.") from None
    except UnicodeDecodeError:
        raise _not_a_report(path) from None
    try:
        _require_known_format(text, path)
        saved = msgspec.json.decode(text, type=_File, dec_hook=_Unpacker())
    except (msgspec.DecodeError, zlib.error) as error:
        raise FileError(
            f"{path} is damaged ({error}); restore it, or build the report again."
        ) from None
    return saved.audits, saved.compared


def is_saved_report(path: Path) -> bool:
    """Whether a file looks like a saved report, and not like a model that is kept as JSON."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
        # A formatter that sorts keys moves the name of the format to the end.
        file.seek(max(0, path.stat().st_size - _HEADER_BYTES))
        end = file.read()
    return f'"{FORMAT}"'.encode() in start + end


def _require_known_format(text: str, path: Path) -> None:
    try:
        header = msgspec.json.decode(text, type=_Header)
    except msgspec.DecodeError:
        if f'"{FORMAT}"' in text[:_HEADER_BYTES]:
            raise  # it began as a report, so the caller reports it as damaged
        raise _not_a_report(path) from None
    if header.format != FORMAT or header.format_version < 1:
        raise _not_a_report(path)
    if header.format_version > VERSION:
        raise FileError(
            f"{path} is in format version {header.format_version}, "
            f"newer than this icereport reads ({VERSION}); upgrade icereport."
        )


def _not_a_report(path: Path) -> FileError:
    return FileError(
        f"{path} is not a saved icereport report; give a file written with a .json suffix."
    )


def _limit() -> str:
    return f"{MOST_SAVED_BYTES / 2**30:g} GiB for a saved report"


def _pack_array(value: Any) -> Any:
    """Turn the NumPy values that msgspec cannot write into ones that it can."""
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(type(value))
    if value.dtype == object:
        return value.tolist()
    return _Packed(value.dtype.str, value.shape, zlib.compress(value.tobytes(), 1))


class _Unpacker:
    """Decodes a file's arrays, and refuses to give them more memory than any real report needs."""

    def __init__(self) -> None:
        self.bytes_left = 4 * MOST_SAVED_BYTES

    def __call__(self, _type: type, value: Any) -> np.ndarray:
        if isinstance(value, list):
            return np.fromiter(value, dtype=object, count=len(value))
        packed = msgspec.convert(value, _Packed)
        dtype = np.dtype(packed.dtype)
        size = prod(packed.shape) * dtype.itemsize
        self.bytes_left -= size
        if dtype.kind not in "biufmM" or size < 0 or self.bytes_left < 0:
            raise ValueError("an array has an impossible type or size")
        inflater = zlib.decompressobj()
        # One byte more than is claimed shows an overlong array without inflating all of it.
        data = inflater.decompress(packed.data, size + 1)
        if len(data) != size or not inflater.eof:
            raise ValueError("an array is cut short")
        return np.frombuffer(data, dtype).reshape(packed.shape).copy()
