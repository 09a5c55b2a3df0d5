"""Checks that a file's columns reach the model as they did in its fit.

The reader strips spaces, parses numbers and dates, and takes NA for a missing value. The model may
have been fitted on what pandas made of the file, or on its very text. If the model lists no levels
to say which, each of these *readings* is tried, and the one that it knows best is kept.
Whole numbers may be levels to the model without its saying so, which is tried too.
"""

import io
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl

from icereport.data.conform import FILL_ADVICE
from icereport.data.frames import as_table
from icereport.data.levels import real_values
from icereport.data.table import Table
from icereport.errors import listing
from icereport.models.base import Model
from icereport.models.probes import ValueProbe, agree
from icereport.settings import Settings

_DAY_NUMBERS = (25_569, 54_789)  # the years 1970 to 2049, as a spreadsheet stores them
_MOST_CODES = 100  # a column with more distinct numbers is a quantity, unless they are integers
_MOST_NUMERIC_COLUMNS = 100  # each costs a prediction, and a table of more is not one of codes
_TRIED_CODES = 12
_FAR = 1000


def better_readings(model: Model, table: Table) -> list[pd.Series]:
    """The columns that the model knows better in another reading than in the table's."""
    names = [name for name in _converted(table) if _may_be_levels(table, name)]
    if len(names) - len(_of_words(table, names)) > _MOST_NUMERIC_COLUMNS:
        names = _of_words(table, names)
    readings = [_better_reading(model, table, name) for name in names]
    return [reading for reading in readings if reading is not None]


def other_readings(table: Table) -> Iterator[list[pd.Series]]:
    """The sets of columns to try in place of the table's, if the model refuses those."""
    names = _converted(table)
    words = _of_words(table, names)
    for reading, chosen in ((_as_pandas_reads, names), (_as_written, words)):
        columns = [reading(table.written[name]) for name in chosen]
        changed = [column for column in columns if _differs(table, column)]
        if changed:
            yield changed
    codes = [name for name in names if name not in words and _has_few_values(table, name)]
    for name in codes[:_MOST_NUMERIC_COLUMNS]:
        yield [_as_written(table.written[name])]


def with_readings(table: Table, readings: list[pd.Series]) -> Table:
    """The table with these columns in place of its own, and a note that says so."""
    for reading in readings:
        table = _with_reading(table, reading)
    names = [str(reading.name) for reading in readings]
    with_more_gaps = [
        name
        for name in names
        if table.frame.get_column(name).null_count() > table.written[name].null_count()
    ]
    written = {name: text for name, text in table.written.items() if name not in names}
    note = f"The model knows the values of {listing(names)} only as the file or pandas spells them"
    if with_more_gaps:
        note += f", so words such as None were read as missing in {listing(with_more_gaps)}"
    return replace(table, written=written).with_note(f"{note}.")


def conversion_notes(model: Model, table: Table) -> list[str]:
    """Sentences that tell the report's reader what was changed in the columns of words."""
    with_missing_words = []
    with_spaces = []
    with_none = []
    for name in _of_words(table, _converted(table)):
        written = table.written[name]
        words = table.frame.get_column(name).cast(pl.String)
        if (words.is_null() & (written.str.strip_chars() != "")).any():
            with_missing_words.append(name)
        if (words != written).any():
            with_spaces.append(name)
        if (written == "None").any() and not _knows_only_the_word_none(model, table, name):
            with_none.append(name)
    notes = []
    if with_missing_words:
        names = listing(with_missing_words)
        notes.append(f"Words such as NA were read as missing values in {names}.")
    if with_spaces:
        notes.append(f"Spaces around the text were removed in {listing(with_spaces)}.")
    if with_none:
        notes.append(
            f"The word None was kept as a level in {listing(with_none)}. If it was a missing value "
            "in the fit, as pandas reads it, give --missing None."
        )
    return notes


def failure_hints(table: Table) -> list[str]:
    """Sentences on what in the table may have made the model fail."""
    hints = []
    floats = [column for column in table.frame if column.dtype.is_float()]
    infinite = [column.name for column in floats if column.is_infinite().any()]
    if infinite:
        hints.append(f"The table has infinite values in {listing(infinite)}.")
    for name in _converted(table):
        column = table.frame.get_column(name)
        if column.dtype.is_numeric() and column.count() and column.is_between(*_DAY_NUMBERS).all():
            hints.append(
                f"If {name!r} holds a spreadsheet's day numbers, give --column-type '{name}=date'."
            )
    return hints


# The readings


def _as_written(text: pl.Series) -> pd.Series:
    return pd.Series(text.to_list(), name=text.name).fillna(np.nan)


def _as_pandas_reads(text: pl.Series) -> pd.Series:
    csv = io.StringIO(text.to_frame("text").write_csv())
    return pd.read_csv(csv, skip_blank_lines=False, low_memory=False)["text"].rename(text.name)


def _with_reading(table: Table, reading: pd.Series) -> Table:
    other = as_table(reading.to_frame(), Settings(rows=None))
    return table.with_column_of(other, str(reading.name))


def _differs(table: Table, reading: pd.Series) -> bool:
    """Whether a reading holds other values than the table does."""
    own = table.frame.get_column(str(reading.name))
    if own.dtype.is_numeric():
        return reading.dtype.kind not in "iuf"
    if own.dtype != pl.Enum:
        return True
    values = real_values(own, table.layout.levels[own.name]).to_list()
    return values != reading.astype(object).where(reading.notna(), None).tolist()


# Choosing among them


def _converted(table: Table) -> list[str]:
    read = set(table.frame.columns) - table.unread
    return [name for name in table.written if name in read]


def _of_words(table: Table, names: list[str]) -> list[str]:
    levels = table.layout.levels
    nominal = [name for name in names if name in levels]
    return [name for name in nominal if any(isinstance(one, str) for one in levels[name].values)]


def _has_few_values(table: Table, name: str) -> bool:
    return table.frame.get_column(name).n_unique() <= _MOST_CODES


def _may_be_levels(table: Table, name: str) -> bool:
    return not table.frame.get_column(name).dtype.is_float() or _has_few_values(table, name)


def _better_reading(model: Model, table: Table, name: str) -> pd.Series | None:
    written = table.written[name]
    probe = ValueProbe(model, table, name, written)
    if table.frame.get_column(name).dtype.is_numeric() and probe.for_unseen is None:
        return None  # it refuses text there, and it has taken the numbers
    readings = [_as_pandas_reads(written), _as_written(written)]
    readings = [reading for reading in readings if _differs(table, reading)]
    if not readings:
        return None

    best = None
    best_predictions = probe.predictions(table)
    for reading in readings:
        predictions = probe.predictions(_with_reading(table, reading))
        if predictions is None:
            continue
        if best_predictions is None or _lead(probe, predictions, best_predictions) > 0:
            best = reading
            best_predictions = predictions
    return best


def _lead(probe: ValueProbe, first: np.ndarray, second: np.ndarray) -> int:
    """How many more values the model knows in the first reading than in the second."""
    return int(probe.are_unseen(second).sum() - probe.are_unseen(first).sum())


def _knows_only_the_word_none(model: Model, table: Table, name: str) -> bool:
    """Whether it is safe to keep None as a level: a gap is refused, unseen, or no different."""
    written = table.written[name]
    probe = ValueProbe(model, table, name, written)
    is_none = (written.gather(probe.value_rows) == "None").fill_null(False).to_numpy()
    as_word = probe.predictions(table)
    as_gap = probe.predictions(_with_reading(table, _as_pandas_reads(written)))
    if as_word is None or as_gap is None:
        return True
    if not is_none.any():
        return False
    return agree(as_word[is_none], as_gap[is_none]) or agree(as_gap[is_none][0], probe.for_unseen)


# Whole numbers that are levels


def with_hidden_levels(model: Model, table: Table) -> Table:
    """
    The table with each column of whole numbers as levels, if the model turns out to look them up.

    Whoever writes a function knows how it reads them, and can say so with `nominal`.
    """
    if type(model) is Model or table.layout.preparation or table.layout.derivation:
        return table
    columns = [
        column
        for position, column in enumerate(table.frame)
        if position not in model.inputs.stated_positions and column.name not in table.unread
    ]
    for column in list(filter(_holds_whole_numbers, columns))[:_MOST_NUMERIC_COLUMNS]:
        if _looks_up(ValueProbe(model, table, column.name, column.drop_nulls())):
            table = table.as_nominal(column.name)
    return table


def _holds_whole_numbers(column: pl.Series) -> bool:
    if not (column.dtype.is_integer() or column.dtype.is_float()):
        return False
    is_whole = column.dtype.is_integer() or (column == column.round()).all()
    return is_whole and column.drop_nulls().n_unique() > 2


def _looks_up(probe: ValueProbe) -> bool:
    """Whether every number between and beyond the real ones is the same to the model: unknown."""
    real = probe.values_of.gather(probe.value_rows[:_TRIED_CODES])
    floats = probe.values_of.cast(pl.Float64).to_numpy()
    beyond = pl.Series([floats.min() - _FAR, floats.max() + _FAR])
    between = probe.for_numbers(real.cast(pl.Float64) + 0.5)
    if between is not None and not all(agree(between[0], one) for one in between):
        return False  # so a quantity costs one question
    outside = probe.for_numbers(beyond if real.dtype.is_float() else beyond.cast(pl.Int64))
    for_real = probe.for_numbers(real)
    if for_real is None:
        return False
    if between is None or outside is None:
        return between is outside  # a strict encoder refuses both
    is_known = [not agree(between[0], one) for one in for_real]
    return all(agree(between[0], one) for one in outside) and sum(is_known) >= 2


# Missing values


def gap_notes(model: Model, table: Table) -> list[str]:
    """A note for each column of text whose levels the model knows, but not its gaps."""
    if table.layout.preparation is not None:
        return []  # dummies that are all zero are the usual way to prepare a gap
    notes = []
    for column in table.frame:
        levels = table.layout.levels.get(column.name)
        if levels is None or levels.known is not None or not column.has_nulls():
            continue
        if not all(isinstance(value, str) for value in levels.values):
            continue
        if _knows_levels_but_not_gaps(ValueProbe(model, table, column.name, column)):
            notes.append(
                f"The model treats the gaps in {column.name!r}, in {column.null_count():,} of "
                f"{len(column):,} rows, as a level that it was not fitted on. {FILL_ADVICE}"
            )
    return notes


def _knows_levels_but_not_gaps(probe: ValueProbe) -> bool:
    if probe.for_unseen is None:
        return False
    predictions = probe.predictions(probe.table)
    if predictions is None:
        return False
    is_gap = probe.values_of.gather(probe.value_rows).is_null().to_numpy()
    is_unseen = probe.are_unseen(predictions)
    # A model that heeds few of the levels may as well know the gaps and not heed them.
    return bool(is_unseen[is_gap].any() and is_unseen[~is_gap].sum() < (~is_gap).sum() / 2)
