"""Declares settings and checks their values.

Nothing heavy is imported here, so that `--help` answers at once.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, Literal, Self

from icereport.errors import SettingsError, listing, suggestion

# A check takes a Python value, or the text that a flag delivers, and returns the value in its
# normal form. For a bad value it raises a ValueError whose text completes "`rows` must be ...".
Check = Callable[[Any], Any]

# The command line takes a setting as `--name VALUE`, as that repeated, as `--name/--no-name`,
# or not at all.
Flag = Literal["value", "repeat", "switch", "none"]


def option(
    default: Any, check: Check, meaning: str, flag: Flag = "value", metavar: str = ""
) -> Any:
    """Declare a setting, as a field of an `Options` dataclass.

    `meaning` is shown by `help` and by `--help`, and `metavar` names the flag's value there.
    """
    metadata = {"check": check, "meaning": meaning, "flag": flag, "metavar": metavar}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, eq=False)
class Options:
    """The base of a group of settings. Each value is checked when the group is made."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            try:
                checked = setting.metadata["check"](value)
            except SettingsError:
                raise  # it is a whole message already
            except ValueError as error:
                message = f"`{setting.name}` must be {error}, not {value!r:.80}."
                raise SettingsError(message) from None
            object.__setattr__(self, setting.name, checked)  # the dataclass is frozen

    @classmethod
    def names(cls) -> list[str]:
        """The names of the settings, in the order declared."""
        return [setting.name for setting in fields(cls)]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Make the group from a user's keywords. A misspelt name is an error with a suggestion."""
        known = cls.names()
        for name in given:
            if name not in known:
                remedy = suggestion(name, known)
                raise SettingsError(f"There is no setting named {name!r}; {remedy}")
        return cls(**given)


def anything(value: Any) -> Any:
    """Accept any value. For settings that can be checked only against the table or the model."""
    return value


def is_whole(value: Any) -> bool:
    """Whether this is an integer, or text made of digits. True and False are not."""
    if isinstance(value, str):
        return value.isdecimal()
    return isinstance(value, Integral) and not isinstance(value, bool)


def whole(least: int, most: int | None = None) -> Check:
    """A check for a whole number from `least` to `most`."""

    def check(value: Any) -> int:
        if is_whole(value) and int(value) >= least and (most is None or int(value) <= most):
            return int(value)
        if most is None:
            raise ValueError(f"a whole number of at least {least}")
        raise ValueError(f"a whole number from {least} to {most:,}")

    return check


def optional(check: Check, word: str | None = None) -> Check:
    """Let a check also accept None, which a flag or a TOML file spells as `word`."""

    def check_unless_none(value: Any) -> Any:
        if value is None or (isinstance(value, str) and value == word):
            return None
        return check(value)

    return check_unless_none


def one_of(*choices: str) -> Check:
    """A check for one of these words."""

    def check(value: Any) -> str:
        if isinstance(value, str) and value in choices:
            return value
        raise ValueError(f"one of {listing(choices)}")

    return check


def switch(value: Any) -> bool:
    """Accept True or False."""
    if isinstance(value, bool):
        return value
    raise ValueError("true or false")


def text(value: Any) -> str:
    """Accept a string."""
    if isinstance(value, str):
        return value
    raise ValueError("text")


def names(value: Any) -> tuple[Any, ...]:
    """Accept one name or several, and drop repeats. A name may also be a column's position."""
    listed = _as_list(value)
    if not all(map(_is_name, listed)):
        raise ValueError("a list of names")
    return tuple(dict.fromkeys(listed))


def name_pairs(value: Any) -> tuple[tuple[Any, ...], ...]:
    """Accept pairs of names, each written as ("a", "b") or as "a:b"."""
    pairs = []
    for pair in _as_list(value):
        if isinstance(pair, str):
            pair = pair.split(":")
        pairs.append(names(pair))
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("pairs of different names such as [('a', 'b')] or a:b")
    return tuple(pairs)


def _is_name(value: Any) -> bool:
    return isinstance(value, str | Integral | tuple) and not isinstance(value, bool)


def _as_list(value: Any) -> list[Any]:
    # Going through a table would give only its keys, and lose what it says about them.
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return [value]
    return list(value)
