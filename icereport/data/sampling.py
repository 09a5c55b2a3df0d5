"""
Chooses the rows of a table that are held in memory.

A short table is held whole. Of a long one, a uniform sample is held: the *pool*, which every
statistic describes. A file, a lazy frame and a frame in memory all give the same pool.

A sample misses rare levels and the ends of a range, where a model is most likely to break a rule.
So those *unusual rows* are read too. They are set apart once the table is bound to its model.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from icereport.errors import DataError
from icereport.settings import Settings
from icereport.settings.limits import MOST_GRID_POINTS, POOL_ROWS

POSITION = "\0position"
# polars 1.x reads so far ahead that it holds most of a Parquet file, so that is read in windows.
_STREAMING_READS_AHEAD = pl.__version__.startswith("1.")
_WINDOW_CELLS = 10_000_000

_FEWEST_OF_COMMON_LEVEL = 5  # rows in the pool
_ROWS_A_RARE_LEVEL = 20
_MOST_ROWS_A_COLUMN = 2 * MOST_GRID_POINTS
_LOOKED_AT_CELLS = 1000
_BLANK_TEXT = ["", "NA"]


class Pool(NamedTuple):
    """The rows that are held, their positions in the whole table, and that table's length."""

    frame: pl.DataFrame
    positions: np.ndarray
    total_rows: int
    unusual: np.ndarray | None = None  # those of the positions that are not in the uniform sample


def pool_positions(
    shape: tuple[int, ...], settings: Settings, pool_rows: int | None = None
) -> np.ndarray:
    """Rising positions of the rows to hold: all of them, or a uniform sample of a long table."""
    height, width = shape
    if not height:
        raise DataError("The table has no rows; give it some data to explain.")
    if not width:
        raise DataError("The table has no columns; give it some data to explain.")
    if settings.rows is None:
        return np.arange(height)
    size = max(pool_rows or POOL_ROWS, settings.rows)
    if height <= size:
        return np.arange(height)
    rng = np.random.default_rng([settings.seed, 0])
    return np.sort(rng.choice(height, size, replace=False))


def streamed_pool(rows: pl.LazyFrame, settings: Settings, can_seek: bool = False) -> Pool:
    """The pool of a lazy frame, read without ever holding the whole table.

    `can_seek` says that a slice can be read without the rows before it, as in a Parquet file.
    """
    total_rows = rows.select(pl.len()).collect(engine="streaming").item()
    positions = pool_positions((total_rows, len(rows.collect_schema())), settings)
    if len(positions) == total_rows:
        frame = rows.collect(engine="streaming")
        check_unchanged(frame.height, positions)
        return Pool(frame, positions, total_rows)

    def parts() -> Iterator[pl.LazyFrame]:
        if not (can_seek and _STREAMING_READS_AHEAD):
            yield rows.with_row_index(POSITION)
            return
        height = max(1, _WINDOW_CELLS // len(rows.collect_schema()))
        for start in range(0, total_rows, height):
            yield rows.slice(start, height).collect().with_row_index(POSITION, start).lazy()

    is_sampled = pl.col(POSITION).is_in(pl.Series(positions, dtype=pl.get_index_type()).implode())
    frame = pl.concat([part.filter(is_sampled).collect(engine="streaming") for part in parts()])
    check_unchanged(frame.height, positions)
    return with_unusual_rows(frame, parts(), total_rows)


def check_unchanged(rows_read: int, positions: np.ndarray) -> None:
    """Refuse a table that did not give the rows that were counted in it a moment before."""
    if rows_read != len(positions):
        raise DataError(
            "The table changed while it was being read; save it to a file, or collect it, first."
        )


# Unusual rows


def with_unusual_rows(sample: pl.DataFrame, parts: Iterable[pl.LazyFrame], total_rows: int) -> Pool:
    """A uniform sample, and the unusual rows of the table's `parts`. All have a POSITION column."""
    unusual = _unusual_rows(sample, parts)
    frame = pl.concat([sample, unusual], how="vertical_relaxed").sort(POSITION)
    positions = frame.drop_in_place(POSITION).to_numpy().astype(np.int64)
    return Pool(frame, positions, total_rows, unusual[POSITION].to_numpy())


def unusual_positions(columns: Iterable[pl.Series], sampled: np.ndarray) -> np.ndarray:
    """The unusual rows that are not `sampled`, from whole columns that are made one at a time."""
    found = [np.empty(0, dtype=np.int64)]
    for column in columns:
        rows = column.alias("values").to_frame().with_row_index(POSITION)
        found.append(_unusual_rows(rows[sampled], [rows.lazy()])[POSITION].to_numpy())
    return np.unique(np.concatenate(found))


def has_levels(column: pl.Series) -> bool:
    """Whether a column of the sample has few enough values for each to count. Codes do too."""
    is_plain = not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Null)
    return is_plain and column.n_unique() <= min(MOST_GRID_POINTS, len(column) / 2)


def _unusual_rows(sample: pl.DataFrame, parts: Iterable[pl.LazyFrame]) -> pl.DataFrame:
    """The rows outside the sample with a rare level, a rare blank, or a least or greatest value."""
    kinds = []  # for each column, what groups its rows, and whether a row's group is rare
    amounts = []
    for index, name in enumerate(sample.columns):
        if name != POSITION:
            # By position, because polars reads some names, such as `*`, as patterns.
            kinds.append(_rare_groups(pl.nth(index), sample))
            amounts += _amounts(pl.nth(index), sample)
    tests = [is_rare for _, is_rare in kinds]
    for amount in amounts:
        low, high = sample.select(low=amount.min(), high=amount.max())
        tests.append(~amount.is_between(pl.lit(low).first(), pl.lit(high).first()))
    candidates = pl.concat(
        [part.filter(pl.any_horizontal(tests)).collect(engine="streaming") for part in parts]
    )

    position = pl.col(POSITION)
    chosen = []
    for group, is_rare in kinds:
        # Every rare level gets its first row before any gets its second.
        rare = candidates.filter(is_rare).select(position, turn=position.rank().over(group))
        first = rare.filter(pl.col("turn") <= _ROWS_A_RARE_LEVEL).sort("turn", POSITION)
        chosen += first[POSITION].head(_MOST_ROWS_A_COLUMN).to_list()
    for amount, is_beyond in zip(amounts, tests[len(kinds) :], strict=True):
        beyond = candidates.filter(is_beyond).sort(amount, POSITION)[POSITION]
        chosen += [*beyond.head(1), *beyond.tail(1)]
    return candidates.filter(position.is_in(np.setdiff1d(chosen, sample[POSITION]).astype(int)))


def _rare_groups(values: pl.Expr, sample: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
    column = sample.select(values).to_series()
    if not has_levels(column):  # then only a blank can be rare
        is_blank = values.is_null()
        if column.dtype == pl.String:
            is_blank |= values.is_in(_BLANK_TEXT)
        elif column.dtype.is_float():
            is_blank |= values.is_nan()
        values = is_blank
    elif column.dtype == pl.Categorical:
        values = values.cast(pl.String)  # its codes may differ from one part to the next
    counts = sample.select(value=values).to_series().value_counts()
    common = counts.filter(pl.col("count") >= _FEWEST_OF_COMMON_LEVEL)["value"]
    return values, ~values.is_in(common.implode(), nulls_equal=True)


def _amounts(values: pl.Expr, sample: pl.DataFrame) -> list[pl.Expr]:
    """The ways in which a column may rise and fall. A file's text has not been given a type yet."""
    column = sample.select(values).to_series()
    if column.dtype.is_float():
        return [pl.when(values.is_finite()).then(values)]
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return [values]
    if column.dtype != pl.String or has_levels(column):
        return []

    filled = sample.lazy().filter(~values.is_in(_BLANK_TEXT)).head(_LOOKED_AT_CELLS).collect()

    def is_usually(test: pl.Expr) -> bool:
        return bool((filled.select(test.mean()).item() or 0) > 0.5)

    def number(text: pl.Expr) -> pl.Expr:
        return text.cast(pl.Float64, strict=False).fill_nan(None)

    if is_usually(values.str.contains(r"^\d{4}-\d\d")):
        return [pl.when(values.str.contains(r"^\d")).then(values)]  # ISO dates sort as text
    if not is_usually(values.str.contains(r"^[-+\s]*[\d.,]")):
        return []
    plain = number(values.str.strip_chars())
    if not column.str.contains(r"\d[,\s']\d").any():
        return [plain]
    with_point = values.str.replace_all(r"[^-\d.]", "")
    with_comma = values.str.replace_all(r"[^-\d,]", "").str.replace(",", ".", literal=True)
    return [number(with_point), number(with_comma)]
