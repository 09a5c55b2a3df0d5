"""The errors that icereport raises, and helpers for messages that give a cause and a remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class IceReportError(Exception):
    """Base of every error that bad input causes. The command exits with status 2 on one."""


class SettingsError(IceReportError, ValueError):
    """A keyword, flag or configuration entry is wrong."""


class DataError(IceReportError, ValueError):
    """The table cannot be read, or does not fit the model."""


class ModelError(IceReportError, ValueError):
    """The model cannot be loaded, or its predictions cannot be used."""


class LimitError(IceReportError, ValueError):
    """The work asked for is past a stated limit."""


class FileError(IceReportError, OSError):
    """A report cannot be written, or a saved one cannot be opened."""


class UnknownNameError(IceReportError, KeyError, ValueError):
    """No feature, column or output has that name."""

    def __str__(self) -> str:
        # KeyError would wrap the sentence in quotes.
        return str(self.args[0])


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(name) for name in names]
    shown = ", ".join(quoted[:most])
    if len(quoted) > most:
        return f"{shown} and {len(quoted) - most:,} more"
    return shown


def suggestion(name: object, known: Iterable[object]) -> str:
    """The remedy for a name that is not among `known`."""
    choices = list(dict.fromkeys(known))
    close = get_close_matches(str(name), [str(choice) for choice in choices], n=1)
    if close:
        return f"did you mean {close[0]!r}?"
    if choices:
        return f"choose from {listing(choices)}."
    return "there are none to choose from."


def unknown_name(what: str, name: object, known: Iterable[object]) -> UnknownNameError:
    """The error for a name that is not among `known`. `what` is its kind, such as "feature"."""
    return UnknownNameError(f"There is no {what} named {name!r}; {suggestion(name, known)}")


def one_line(error: BaseException, most: int = 240) -> str:
    """Another library's error, short enough to quote inside a sentence."""
    text = " ".join(str(error).split()).rstrip(".")
    if len(text) > most:
        text = text[:most] + "…"
    # It may quote any cell that the library was given.
    return from_rows(f"{type(error).__name__}: {text}", otherwise=type(error).__name__)


# For each block of `withholding_values` that is running, what to replace in its error.
_withheld: dict[object, dict[str, str]] = {}


def from_rows(text: str, otherwise: str = "a value") -> str:
    """Mark the part of a message that quotes the table, and say what can stand in its place."""
    for replacements in list(_withheld.values()):
        replacements[text] = otherwise
    return text


@contextmanager
def withholding_values(wanted: bool = True) -> Iterator[None]:
    """Take out of an error, as it leaves this block, all that was marked by `from_rows`."""
    block = object()
    replacements = _withheld[block] = {}
    try:
        yield
    except IceReportError as error:
        if not wanted:
            raise
        message = str(error)
        for text in sorted(replacements, key=len, reverse=True):
            message = message.replace(text, replacements[text])
        if message != str(error):
            message += " To see the details, which may quote a row, turn `row_values` on."
        raise type(error)(message) from None  # its cause would be printed with it
    finally:
        del _withheld[block]


def require(module: str, purpose: str, error: type[IceReportError] = ModelError) -> Any:
    """Import a module, or raise `error` saying that `purpose` needs it and how to install it."""
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise error(
            f"{purpose} needs the {package} package; run `pip install {package}`."
        ) from None
