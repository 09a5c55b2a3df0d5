"""Defines the form that every library's linear models are read into, for proofs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from icereport.models.declared import Link
from icereport.models.trees import Response, Unreadable, as_floats

_RISING_TERMS = ("{}", "Q('{}')", 'Q("{}")', "np.log({})", "np.log1p({})", "np.sqrt({})")


@dataclass(frozen=True)
class DesignColumn:
    """A column that a model makes of those it is given, such as a formula's `x:town[T.b]`."""

    sources: tuple[int, ...]  # the positions of those that it reads
    rises: bool = False  # it reads one, and keeps its order wherever it is defined


@dataclass(frozen=True, eq=False)
class Coefficients:
    """A linear model. Its raw predictions are `weights @ inputs + base`."""

    weights: np.ndarray  # (outputs, inputs)
    base: np.ndarray  # (outputs)
    link: Link
    as_input: Callable[[Any], np.ndarray] = partial(as_floats, dtype=np.float64)  # (rows, inputs)
    design: list[DesignColumn] | None = None  # None if its inputs are the columns that it is given

    def __post_init__(self) -> None:
        if self.link not in ("value", "log", "margin", "score"):
            raise Unreadable("its link is not known")

    @property
    def outputs(self) -> int:
        """The number of margins for each row."""
        return len(self.weights)

    @property
    def response(self) -> Response:
        """What a link for responses, as against one for margins, does to the margin."""
        return "exp" if self.link == "log" else "identity"


def named_design(made: Sequence[str], given: Sequence[str]) -> list[DesignColumn]:
    """
    A design, from its columns' names, each of which spells out the given columns that it reads.

    A level that is spelt like a column adds a source too many, which can only cost a proof.
    """
    spellings = [re.compile(rf"(?<!\w){re.escape(name)}(?!\w)") for name in given]
    design = []
    for text in made:
        sources = tuple(at for at, spelling in enumerate(spellings) if spelling.search(text))
        rising = [
            at for at in sources if text in (form.format(given[at]) for form in _RISING_TERMS)
        ]
        design.append(DesignColumn(tuple(rising or sources), rises=len(rising) == 1))
    if len({position for column in design for position in column.sources}) < len(given):
        raise Unreadable("its terms could not be traced to the table's columns")
    return design
