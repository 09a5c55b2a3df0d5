"""Which of a file's columns to read, what to call them, and what each should hold."""

import re
from collections.abc import Sequence

import polars as pl

from icereport.errors import DataError, listing, suggestion
from icereport.inputs.files.source import Source
from icereport.inputs.models.base import Model
from icereport.inputs.names import candidates, name_key
from icereport.inputs.requirements import NUMBER, Requirement, either, level_requirement
from icereport.settings.reading import Reading

Choice = dict[str, int]  # the table's name for a column -> its position in the file

_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")


def expected_names(
    models: Sequence[Model], extra_columns: Sequence[str], reading: Reading
) -> list[str]:
    return [*_wanted(models, extra_columns), *reading.column.values()]


def choose_columns(
    source: Source, models: Sequence[Model], extra_columns: Sequence[str], reading: Reading
) -> Choice:
    headers = [
        header if header.strip() else f"Unnamed: {at}" for at, header in enumerate(source.headers)
    ]
    mapped = {
        name: _position(header, headers, "--column") for name, header in reading.column.items()
    }
    for name, at in mapped.items():
        headers[at] = name
    wanted = _wanted(models, extra_columns) if source.named else list(extra_columns)
    found = _find(wanted, headers, set(mapped.values()))
    if absent := [name for name in wanted if name not in found]:
        raise _lacks(
            absent,
            [header for at, header in enumerate(headers) if at not in found.values()],
            bool(found),
        )
    if not source.named and reading.header_row is None and any(model.columns for model in models):
        raise DataError(
            "The data file has no header; if it holds the model's columns in order, give --header-row 0."
        )
    altered = {name for model in models if model.replaces_spaces for name in model.columns or ()}
    # Reversed, so that the first model's spelling stands when two models name one column.
    spelling = {
        at: _spelling(name, headers[at]) if name in altered else name
        for name, at in reversed(found.items())
    }
    unnamed = [model for model in models if model.columns is None or not source.named]
    if unnamed:
        dropped = {_position(name, headers, "--drop") for name in reading.drop}
        set_aside = {found[name] for name in extra_columns}
        others = _features(headers, dropped | set_aside, unnamed[0].column_count)
        spelling = {at: headers[at].strip() for at in others} | spelling
    names = [spelling[at] for at in sorted(spelling)]
    if repeated := [name for at, name in spelling.items() if names.count(name) > 1]:
        raise _ambiguous(
            repeated[0], [at for at in spelling if spelling[at] == repeated[0]], headers
        )
    return dict(zip(names, sorted(spelling), strict=True))


def column_needs(
    pool: pl.DataFrame,
    models: Sequence[Model],
    targets: Sequence[str],
    extra_columns: Sequence[str],
    named: bool,
) -> dict[str, Requirement]:
    extra = {name: places[0] for name, places in candidates(extra_columns, pool.columns).items()}
    needs = {pool.columns[at]: NUMBER for name, at in extra.items() if name not in targets}
    for model in models:
        if (need := _target_need(model)) is not None and len(targets) == 1:
            needs[pool.columns[extra[targets[0]]]] = need
        if model.columns is not None and named:
            places = [
                next(iter(found), None)
                for found in candidates(model.columns, pool.columns).values()
            ]
        else:
            places = [at for at in range(pool.width) if at not in extra.values()]
            if len(places) != (model.column_count or len(places)):
                continue  # binding says what is wrong
        for name, need in _model_needs(model, pool, places).items():
            needs[name] = either(needs[name], need) if name in needs else need
    return needs


def _model_needs(
    model: Model, pool: pl.DataFrame, places: Sequence[int | None]
) -> dict[str, Requirement]:
    columns = {index: pool.to_series(at) for index, at in enumerate(places) if at is not None}
    needs = model.requirements(
        lambda index: columns[index].unique(maintain_order=True) if index in columns else ()
    )
    return {columns[index].name: need for index, need in needs.items() if index in columns}


def _target_need(model: Model) -> Requirement | None:
    classes = getattr(model.estimator, "classes_", None)
    if getattr(classes, "ndim", 0) != 1 or not len(classes):  # type: ignore[arg-type]
        return None
    return level_requirement(model.estimator.classes_)


def _wanted(models: Sequence[Model], extra_columns: Sequence[str]) -> list[str]:
    used = (
        name
        for model in models
        for name in model.columns or ()
        if name not in model.ignored_columns
    )
    return list(dict.fromkeys((*used, *extra_columns)))


def _find(wanted: Sequence[str], headers: list[str], mapped: set[int]) -> dict[str, int]:
    found = {}
    alone = {name_key(header): at for at, header in enumerate(headers)}
    for name, places in candidates(wanted, headers).items():
        places = [at for at in places if at in mapped] or places
        if len(places) > 1:
            raise _ambiguous(name, places, headers)
        if places or name_key(name) in alone:  # the second: two models spell one column differently
            found[name] = places[0] if places else alone[name_key(name)]
    return found


def _spelling(name: str, header: str) -> str:
    """The model's spelling, with the spaces that its library turned into underscores."""
    written = " ".join(header.split())
    if name == header or len(written) != len(name):
        return name
    return "".join(
        " " if (ours, theirs) == ("_", " ") else ours
        for ours, theirs in zip(name, written, strict=True)
    )


def _features(headers: list[str], set_aside: set[int], count: int | None) -> list[int]:
    """For a model that names no columns: all the rest, less an index unless the model's count needs it."""
    rest = [at for at in range(len(headers)) if at not in set_aside]
    return rest if len(rest) == count else [at for at in rest if not _INDEX.fullmatch(headers[at])]


def _position(header: str, headers: list[str], flag: str) -> int:
    if (
        header not in headers
        and re.fullmatch(r"#\d+", header)
        and 1 <= int(header[1:]) <= len(headers)
    ):
        return int(header[1:]) - 1
    places = [at for at, name in enumerate(headers) if name == header] or candidates(
        [header], headers
    )[header]
    if not places:
        raise DataError(
            f"{flag} names {header!r}, which is not in the data file; {suggestion(header, headers)}"
        )
    if len(places) > 1:
        raise DataError(
            f"{flag} names {header!r}, which heads several columns; write #{places[0] + 1} for the first."
        )
    return places[0]


def _ambiguous(name: str, places: Sequence[int], headers: list[str]) -> DataError:
    columns = " and ".join(f"{headers[at]!r} (column {at + 1})" for at in places)
    return DataError(
        f"{columns} all match {name!r}; choose one, as in --column '{name}=#{places[0] + 1}'."
    )


def _lacks(absent: list[str], spare: list[str], found_some: bool) -> DataError:
    others = f" (its other columns are {listing(spare)})" if spare else ""
    layout = (
        ""
        if found_some
        else ", or give --separator, --header-row or --encoding if the header was misread"
    )
    return DataError(
        f"The data file has no column {listing(absent)}{others}; "
        f"add it, or point to it with --column '{absent[0]}=HEADER'{layout}."
    )
