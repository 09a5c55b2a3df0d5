"""Saves audits as JSON, and reads them back without loss."""

import codecs
import zlib
from math import prod
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from icereport.errors import FileError, LimitError
from icereport.report.migrations import VERSION, completed, rewritten
from icereport.results.audit import Audit
from icereport.settings.limits import MOST_SAVED_BYTES

FORMAT = "icereport"
_HEADER_BYTES = 200  # the name of the format is within this distance of an end of the file
_MOST_DEPTH = 40  # of lists and objects within each other; a report has about ten
# Arrays are saved at zlib's level 1, which shrinks even a run of zeros by less than this factor.
_MOST_INFLATION = 250
_DAMAGE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, zlib.error)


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

    def __post_init__(self) -> None:
        if np.dtype(self.dtype).kind not in "biufmM" or min(self.shape, default=0) < 0:
            raise ValueError("an array has an impossible type or size")

    @property
    def size(self) -> int:
        """The number of bytes once inflated."""
        return prod(self.shape) * np.dtype(self.dtype).itemsize


def to_json(audits: tuple[Audit, ...], compared: tuple[str, ...] = ()) -> bytes:
    """The file for one audit or, with the models' names in `compared`, for a comparison."""
    encoder = msgspec.json.Encoder(enc_hook=_pack_array)
    # As a line, so that adding the final newline does not copy what may be a gigabyte.
    encoded = encoder.encode_lines([_File(FORMAT, VERSION, audits, compared)])
    if len(encoded) > MOST_SAVED_BYTES:
        raise LimitError(
            f"The report would be past the limit of {_limit()}; lower `rows` or `grid`."
        )
    return encoded


def read_audits(path: Path) -> tuple[tuple[Audit, ...], tuple[str, ...]]:
    """The audits in a file and, if it is a comparison, the names of their models."""
    try:
        size = path.stat().st_size
        if size > MOST_SAVED_BYTES:
            raise LimitError(
                f"{path} is past the limit of {_limit()}; rebuild it with lower `rows` or `grid`."
            )
        tree = _read_tree(path)
        # A small file can claim huge arrays, so the claims are added up before any is inflated.
        if _inflated_bytes(tree) > min(_MOST_INFLATION * size, 4 * MOST_SAVED_BYTES):
            raise msgspec.ValidationError("its arrays claim more bytes than it can hold")
        saved = msgspec.convert(tree, _File, dec_hook=_unpack_array, str_keys=True)
        audits = tuple(map(completed, saved.audits))
    except FileError:
        raise  # it is an OSError too, and already has its remedy
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}; check the path.") from None
    except MemoryError:
        raise FileError(
            f"There is not enough memory to open {path}; rebuild it with lower `rows` or `grid`."
        ) from None
    except _DAMAGE as error:
        raise FileError(
            f"{path} is damaged ({error}); restore it, or build the report again."
        ) from None
    return audits, saved.compared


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


def _read_tree(path: Path) -> Any:
    """The file's JSON as plain lists and dicts, in today's format."""
    # An editor may have added a byte-order mark.
    text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        tree = msgspec.json.decode(text)
        header = msgspec.convert(tree, _Header)
    except _DAMAGE:
        if f'"{FORMAT}"'.encode() in text[:_HEADER_BYTES]:
            raise  # it began as a report, so the caller reports it as damaged
        raise _not_a_report(path) from None
    if header.format != FORMAT or header.format_version < 1:
        raise _not_a_report(path)
    if header.format_version > VERSION:
        raise FileError(
            f"{path} is in format version {header.format_version}, "
            f"newer than this icereport reads ({VERSION}); upgrade icereport."
        )
    return rewritten(tree, header.format_version)


def _inflated_bytes(node: Any, depth: int = 0) -> int:
    """The memory that the packed arrays within `node` say that they need."""
    if depth > _MOST_DEPTH:
        raise msgspec.ValidationError("it is nested too deeply")
    if isinstance(node, dict):
        if _is_packed(node):
            return msgspec.convert(node | {"data": ""}, _Packed).size
        node = list(node.values())
    if not isinstance(node, list):
        return 0
    return sum(_inflated_bytes(child, depth + 1) for child in node)


def _is_packed(node: dict[str, Any]) -> bool:
    return isinstance(node.get("dtype"), str) and isinstance(node.get("shape"), list)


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


def _unpack_array(_type: type, value: Any) -> np.ndarray:
    if isinstance(value, list):
        return np.fromiter(value, dtype=object, count=len(value))
    packed = msgspec.convert(value, _Packed)
    inflater = zlib.decompressobj()
    # One byte more than is claimed shows an overlong array without inflating all of it.
    data = inflater.decompress(packed.data, packed.size + 1)
    if len(data) != packed.size or not inflater.eof:
        raise ValueError("an array is cut short")
    return np.frombuffer(data, packed.dtype).reshape(packed.shape).copy()
