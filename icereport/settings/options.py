"""How a setting is declared and checked. Imports nothing heavy, so that `--help` answers at once."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, Literal, Self

from icereport.errors import SettingsError, listing, suggestion

# A check returns the value in its normal form, or raises ValueError saying what the value must be.
# It also takes the text that a flag delivers.
Check = Callable[[Any], Any]
Flag = Literal["value", "repeat", "switch", "none"]


def option(
    default: Any, check: Check, meaning: str, flag: Flag = "value", metavar: str = ""
) -> Any:
    """Declare a setting. `flag` says how the command line takes it."""
    metadata = {"check": check, "meaning": meaning, "flag": flag, "metavar": metavar}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, eq=False)
class Options:
    """Base of a group of settings: checks each value on construction."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            try:
                object.__setattr__(self, setting.name, setting.metadata["check"](value))
            except ValueError as error:
                raise SettingsError(
                    f"`{setting.name}` must be {error}, not {value!r:.80}."
                ) from None

    @classmethod
    def names(cls) -> list[str]:
        return [setting.name for setting in fields(cls)]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        for name in given:
            if name not in cls.names():
                raise SettingsError(
                    f"There is no setting named {name!r}; {suggestion(name, cls.names())}"
                )
        return cls(**given)


def anything(value: Any) -> Any:
    return value


def is_whole(value: Any) -> bool:
    if isinstance(value, str):
        return value.isdecimal()
    return isinstance(value, Integral) and not isinstance(value, bool)


def whole(least: int, most: int | None = None) -> Check:
    def check(value: Any) -> int:
        if is_whole(value) and int(value) >= least and (most is None or int(value) <= most):
            return int(value)
        bounds = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"a whole number {bounds}")

    return check


def optional(check: Check, word: str | None = None) -> Check:
    """Also take None, which a flag or a TOML file spells as `word`."""

    def either(value: Any) -> Any:
        return None if value is None or (isinstance(value, str) and value == word) else check(value)

    return either


def one_of(*choices: str) -> Check:
    def check(value: Any) -> str:
        if isinstance(value, str) and value in choices:
            return value
        raise ValueError(f"one of {listing(choices)}")

    return check


def switch(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    raise ValueError("true or false")


def text(value: Any) -> str:
    if isinstance(value, str):
        return value
    raise ValueError("text")


def names(value: Any) -> tuple[Any, ...]:
    """One name or several. A name may also be a column's position."""
    listed = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(name, str | Integral | tuple) for name in listed):
        raise ValueError("a list of names")
    return tuple(dict.fromkeys(listed))


def name_pairs(value: Any) -> tuple[tuple[Any, ...], ...]:
    listed = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    pairs = tuple(names(pair.split(":") if isinstance(pair, str) else pair) for pair in listed)
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("pairs of different names such as [('a', 'b')] or a:b")
    return pairs
