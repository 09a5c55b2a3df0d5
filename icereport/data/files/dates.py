"""Reads dates and times as people spell them. A column that can be read in two ways is refused."""

import re
from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo

import polars as pl

from icereport.data.files.cells import ColumnText
from icereport.errors import SettingsError
from icereport.settings.reading import Reading

# fmt: off
_DAY_FORMATS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d",
    "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y",
    "%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y",
    "%d/%m/%y", "%d.%m.%y", "%d-%m-%y",
    "%m/%d/%y", "%m.%d.%y", "%m-%d-%y",
    "%d %B %Y", "%d-%B-%Y", "%d %B %y", "%d-%B-%y",
    "%B %d, %Y", "%B %d %Y",
)
# fmt: on
_TIME_FORMATS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_LOOKS_LIKE_A_DATE = (
    r"^(?:\d{1,4}[-/. ](?:\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}"  # 2024-01-03 or 3 Jan 24
    r"|[A-Za-z]{3,9} \d{1,2},? \d{4})"  # January 3, 2024
    r"(?:$|[T, ])"
)
# Group 1 is the end of the time, and group 2 is its offset from UTC.
_UTC_OFFSET = r"(:\d\d(?:\.\d+)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)$"
_DAY_NUMBER = r"^\d{5}(?:\.\d+)?$"  # how a spreadsheet stores a date
_DAY_NUMBER_OF_1970 = 25_569
_TRIED_CELLS = 200


@dataclass(frozen=True, eq=False)
class Dates:
    """A column of dates or times."""

    values: pl.Series
    offset: tzinfo | None = None  # polars has no fixed offsets, so such values are held in UTC


def read_dates(cells: ColumnText, reading: Reading, required: bool = False) -> Dates | None:
    """A column as dates or times. None if it is mostly something else, unless `required`."""
    sample = cells.values.drop_nulls().head(_TRIED_CELLS)
    half = len(sample) / 2
    offsets = None
    if reading.date_format and _in_users_format(sample, reading.date_format).count() > half:
        times = _in_users_format(cells.values, reading.date_format)
    elif required and sample.str.contains(_DAY_NUMBER).all():
        times = _from_day_numbers(cells.values)
    elif required or sample.str.contains(_LOOKS_LIKE_A_DATE).sum() > half:
        offsets = cells.values.str.extract(_UTC_OFFSET, 2)
        times = _in_best_format(cells)
    else:
        return None

    if times.count() <= cells.count / 2 and not required:
        return None
    failed = cells.failures(times)
    if failed.any():
        raise cells.error(
            failed,
            "which is not a date like the others; mend it, or give --date-format, --missing for a "
            f"word that means no value, or --column-type '{cells.name}=text'",
        )
    if offsets is not None and offsets.count():
        return _with_offsets(cells, times, offsets, reading.time_zone)
    if getattr(times.dtype, "time_zone", None):
        return Dates(_in_zone(times, reading.time_zone or "UTC"))
    if (times == times.dt.truncate("1d")).all():
        return Dates(times.cast(pl.Date))
    return Dates(times)


def _in_users_format(text: pl.Series, date_format: str) -> pl.Series:
    polars_format = date_format.replace(".%f", "%.f")
    try:
        return text.str.to_datetime(polars_format, time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        raise SettingsError(
            f"--date-format {date_format!r} is not a format; write one such as %d/%m/%Y."
        ) from None


def _from_day_numbers(text: pl.Series) -> pl.Series:
    days = text.cast(pl.Float64, strict=False) - _DAY_NUMBER_OF_1970
    seconds = (days * 86_400).round().cast(pl.Int64)
    return (seconds * 1_000_000).cast(pl.Datetime("us"))


def _in_best_format(cells: ColumnText) -> pl.Series:
    """The clock times, without offsets, in the format that reads the most cells."""
    text = cells.values.str.replace(_UTC_OFFSET, "$1")
    text = text.str.replace(r"(\d)(?:T|, )(\d+:)", "$1 $2")  # one space between day and time
    sample = text.drop_nulls().head(_TRIED_CELLS)
    readings = {}
    for day_format in _DAY_FORMATS:
        if _in_day_format(sample, day_format).count():
            readings[day_format] = _in_day_format(text, day_format)
    if not readings:
        return pl.Series(text.name, [None] * len(text), dtype=pl.Datetime("us"))

    best_format = max(readings, key=lambda day_format: readings[day_format].count())
    best = readings[best_format]
    for day_format, other in readings.items():
        differs = other.ne_missing(best)
        if other.count() == best.count() and differs.any():
            raise cells.error(
                differs,
                f"which can be read in two ways; give --date-format {best_format} or {day_format}",
            )
    return best


def _in_day_format(text: pl.Series, day_format: str) -> pl.Series:
    """Each cell as a day in this format, followed by a time in any format or by none."""
    cell = pl.col("text")
    if "%Y" in day_format:
        # Without this, %Y would take the 03 of 03/04/24 for the year 3.
        cell = pl.when(cell.str.contains(r"^[^:]*\d{4}")).then(cell)
    attempts = [
        cell.str.to_datetime(day_format + time_format, time_unit="us", strict=False)
        for time_format in _TIME_FORMATS
    ]
    return text.to_frame("text").select(pl.coalesce(attempts)).to_series().alias(text.name)


def _with_offsets(
    cells: ColumnText, clock: pl.Series, offsets: pl.Series, zone: str | None
) -> Dates:
    """Join clock times to their offsets from UTC. Offsets that vary need the user's `zone`."""
    lacks_offset = offsets.is_null() & clock.is_not_null()
    if lacks_offset.any():
        raise cells.error(lacks_offset, "which lacks the UTC offset that other rows have; add it")
    minutes_of = {offset: _offset_minutes(offset) for offset in offsets.drop_nulls().unique()}
    minutes = offsets.replace_strict(minutes_of, default=None, return_dtype=pl.Int64)
    shifts = (minutes * 60_000_000).cast(pl.Duration("us"))
    utc = (clock - shifts).dt.replace_time_zone("UTC")
    if zone is not None:
        return Dates(_in_zone(utc, zone))

    first = minutes.drop_nulls()[0]
    differs = minutes != first
    if differs.any():
        raise cells.error(
            differs, "whose UTC offset differs from earlier rows'; name the zone with --time-zone"
        )
    if first == 0 or first % 60 != 0:
        return Dates(utc, timezone(timedelta(minutes=first)))
    # Whole hours have named zones, whose signs are the reverse of an offset's.
    return Dates(_in_zone(utc, f"Etc/GMT{-first // 60:+d}"))


def _in_zone(times: pl.Series, zone: str) -> pl.Series:
    try:
        return times.dt.convert_time_zone(zone)
    except pl.exceptions.PolarsError:
        raise SettingsError(
            f"--time-zone {zone!r} is not a zone; give a name such as Europe/Paris or UTC."
        ) from None


def _offset_minutes(offset: str) -> int:
    digits = re.sub(r"\D", "", offset).ljust(4, "0")
    minutes = 60 * int(digits[:2]) + int(digits[2:])
    if offset.startswith("-"):
        return -minutes
    return minutes
