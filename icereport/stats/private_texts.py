"""Takes rare values out of an audit's free text: notes, parameters and the model's messages."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.data.levels import codes_of
from icereport.results.audit import Audit
from icereport.stats.rare_values import FEWEST_ROWS_SHOWN

_WITHHELD = "(rare value)"
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_SHORTEST_BARE_WORD = 3  # a shorter level, unless quoted, cannot be told from the words round it
_MOST_DIGITS_OF_COUNT = 2  # likewise, so short a number is as likely to be a count


def without_rare_text(audit: Audit, bound: BoundModel) -> Audit:
    """The audit, with no rare level or number in any text that it took from elsewhere."""
    words = _rare_levels(bound) + _rare_one_hot_columns(bound)

    def quoted(text: str) -> str:
        for word in words:
            if word in text:
                text = text.replace(repr(word), _WITHHELD)
        return text

    def message(text: str) -> str:
        return _without_rare_numbers(_without_bare_words(quoted(text), words), bound)

    about = audit.about
    hidden_columns = set(words) - set(about.feature_names)
    about = replace(
        about,
        parameters={name: quoted(text) for name, text in about.parameters.items()},
        column_hashes={
            name: digest
            for name, digest in about.column_hashes.items()
            if name not in hidden_columns
        },
    )
    testing = audit.testing
    if testing is not None and testing.untested_reason is not None:
        testing = replace(testing, untested_reason=message(testing.untested_reason))
    return replace(
        audit,
        about=about,
        testing=testing,
        notes=tuple(map(quoted, audit.notes)),
        remarks=tuple(map(quoted, audit.remarks)),
        skipped={name: message(text) for name, text in audit.skipped.items()},
        lineup_failures={name: message(text) for name, text in audit.lineup_failures.items()},
    )


def _rare_levels(bound: BoundModel) -> list[str]:
    table = bound.table
    found = []
    for column in table.frame:
        levels = table.layout.levels.get(column.name)
        if levels is not None and not levels.opaque:
            codes = codes_of(column)
            counts = np.bincount(codes[codes >= 0], minlength=len(levels.labels))
            found += [levels.labels[code] for code in np.flatnonzero(counts < FEWEST_ROWS_SHOWN)]
    return found


def _rare_one_hot_columns(bound: BoundModel) -> list[str]:
    """A one-hot column's name holds its level."""
    found = []
    for feature in bound.catalogue.features.values():
        if feature.grid_values.width > 1:
            for name in feature.grid_values.columns:
                counts = bound.table.frame.get_column(name).drop_nulls().unique_counts()
                if len(counts) == 1 or (counts < FEWEST_ROWS_SHOWN).any():
                    found.append(name)
    return found


def _without_bare_words(text: str, words: list[str]) -> str:
    for word in words:
        if len(word) >= _SHORTEST_BARE_WORD and word in text:
            text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", _WITHHELD, text)
    return text


def _without_rare_numbers(text: str, bound: BoundModel) -> str:
    columns = [column for column in bound.table.frame if column.dtype.is_numeric()]

    def unless_rare(found: re.Match[str]) -> str:
        if len(found[0]) <= _MOST_DIGITS_OF_COUNT:
            return found[0]
        for column in columns:
            is_same = np.isclose(column.cast(pl.Float64), float(found[0]), rtol=1e-6, atol=0)
            if 0 < is_same.sum() < FEWEST_ROWS_SHOWN:
                return _WITHHELD
        return found[0]

    return _NUMBER.sub(unless_rare, text)
