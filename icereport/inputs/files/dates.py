"""Dates and times as people spell them. A column that can be read in two ways is refused."""

import re
from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo

import polars as pl

from icereport.errors import SettingsError
from icereport.inputs.files.cells import Cells
from icereport.settings.reading import Reading

_DAYS = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%{a}{mark}%{b}{mark}%{year}" for year in "Yy" for a, b in ("dm", "md") for mark in "/.-"),
    *(f"%d{mark}%B{mark}%{year}" for year in "Yy" for mark in " -"),
    "%B %d, %Y",
    "%B %d %Y",
)
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_LOOKS_LIKE_A_DATE = r"^(?:\d{1,4}[-/. ](?:\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}|[A-Za-z]{3,9} \d{1,2},? \d{4})(?:$|[T, ])"
_OFFSET = r"(:\d\d(?:\.\d+)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)$"
_SERIAL = r"^\d{5}(?:\.\d+)?$"  # a spreadsheet's count of days
_SERIAL_OF_1970 = 25_569
_TRIED_CELLS = 200


@dataclass(frozen=True, eq=False)
class Dates:
    values: pl.Series
    offset: tzinfo | None = None  # polars has no fixed offsets, so such values are held in UTC


def read_dates(cells: Cells, reading: Reading, required: bool = False) -> Dates | None:
    """None if the column is not one of dates."""
    sample = cells.values.drop_nulls().head(_TRIED_CELLS)
    if reading.date_format and _with_format(sample, reading.date_format).count() > len(sample) / 2:
        moments, offsets = _with_format(cells.values, reading.date_format), None
    elif required and sample.str.contains(_SERIAL).all():
        seconds = (cells.values.cast(pl.Float64, strict=False) - _SERIAL_OF_1970) * 86_400
        moments, offsets = (
            (seconds.round().cast(pl.Int64) * 1_000_000).cast(pl.Datetime("us")),
            None,
        )
    elif required or sample.str.contains(_LOOKS_LIKE_A_DATE).sum() > len(sample) / 2:
        offsets = cells.values.str.extract(_OFFSET, 2)
        moments = _only_reading(
            cells,
            cells.values.str.replace(_OFFSET, "$1").str.replace(r"(\d)(?:T|, )(\d+:)", "$1 $2"),
        )
    else:
        return None
    if moments.count() <= cells.count / 2 and not required:
        return None
    if (failed := cells.failures(moments)).any():
        raise cells.error(
            failed,
            "which is not a date like the others; mend it, or give --date-format, --missing for a word that "
            f"means no value, or --column-type '{cells.name}=text'",
        )
    if offsets is not None and offsets.count():
        return _in_zone(cells, moments, offsets, reading.time_zone)
    if moments.dtype.time_zone:  # type: ignore[attr-defined]
        return Dates(_converted(moments, reading.time_zone or "UTC"))
    return Dates(moments.cast(pl.Date) if (moments == moments.dt.truncate("1d")).all() else moments)


def _with_format(text: pl.Series, spelling: str) -> pl.Series:
    try:
        return text.str.to_datetime(spelling.replace(".%f", "%.f"), time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        raise SettingsError(
            f"--date-format {spelling!r} is not a format; write one such as %d/%m/%Y."
        ) from None


def _only_reading(cells: Cells, text: pl.Series) -> pl.Series:
    sample = text.drop_nulls().head(_TRIED_CELLS)
    readings = {day: _read(text, day) for day in _DAYS if _read(sample, day).count()}
    if not readings:
        return pl.Series(text.name, [None] * len(text), dtype=pl.Datetime("us"))
    best = max(readings, key=lambda day: readings[day].count())
    for day, other in readings.items():
        if (
            other.count() == readings[best].count()
            and (differs := other.ne_missing(readings[best])).any()
        ):
            raise cells.error(
                differs, f"which can be read in two ways; give --date-format {best} or {day}"
            )
    return readings[best]


def _read(text: pl.Series, day: str) -> pl.Series:
    # %Y would take the 03 of 03/04/24 for the year 3.
    cell = (
        pl.first()
        if "%Y" not in day
        else pl.when(pl.first().str.contains(r"^[^:]*\d{4}")).then(pl.first())
    )
    tries = (cell.str.to_datetime(day + time, time_unit="us", strict=False) for time in _TIMES)
    return text.to_frame("text").select(pl.coalesce(tries)).to_series().alias(text.name)


def _in_zone(cells: Cells, clock: pl.Series, offsets: pl.Series, zone: str | None) -> Dates:
    if (bare := offsets.is_null() & clock.is_not_null()).any():
        raise cells.error(bare, "which lacks the UTC offset that other rows have; add it")
    minutes = {offset: _minutes(offset) for offset in offsets.drop_nulls().unique()}
    shifts = offsets.replace_strict(minutes, default=None, return_dtype=pl.Int64)
    utc = (clock - (shifts * 60_000_000).cast(pl.Duration("us"))).dt.replace_time_zone("UTC")
    if zone is not None:
        return Dates(_converted(utc, zone))
    first = shifts.drop_nulls()[0]
    if (differs := shifts != first).any():
        raise cells.error(
            differs, "whose UTC offset differs from earlier rows'; name the zone with --time-zone"
        )
    if first % 60 or not first:
        return Dates(utc, timezone(timedelta(minutes=first)))
    return Dates(
        _converted(utc, f"Etc/GMT{-first // 60:+d}")
    )  # these zones' signs are the reverse of an offset's


def _converted(moments: pl.Series, zone: str) -> pl.Series:
    try:
        return moments.dt.convert_time_zone(zone)
    except pl.exceptions.PolarsError:
        raise SettingsError(
            f"--time-zone {zone!r} is not a zone; give a name such as Europe/Paris or UTC."
        ) from None


def _minutes(offset: str) -> int:
    digits = re.sub(r"\D", "", offset).ljust(4, "0")
    return (-1 if offset.startswith("-") else 1) * (60 * int(digits[:2]) + int(digits[2:]))
