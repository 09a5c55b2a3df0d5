"""Chooses which of a file's columns to read, what to call them, and what each should hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from icereport.data.derived.declaring import columns_for
from icereport.data.files.source import Source
from icereport.data.levels import NUMBER, Requirement, either, level_requirement
from icereport.data.matching import ModelInput, dummies_remedy
from icereport.data.names import as_identifier, candidates, name_key, safe_name
from icereport.data.row_facts import NUMERIC_KEYWORDS, fact_columns
from icereport.errors import DataError, listing, suggestion
from icereport.settings import Settings
from icereport.settings.reading import Reading

_INDEX_HEADER = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")  # as pandas names an index


@dataclass(frozen=True)
class Wanted:
    """What is looked for in a file."""

    models: Sequence[ModelInput]
    names: list[str]  # the columns that it must have
    extra: list[str]  # those of them that are the target, the weights and the like
    optional: list[str]  # derived columns, which are checked if the file has them
    is_prepared: bool  # `prepare` gets the table, so the models' columns need not be in it

    @property
    def takes_any_columns(self) -> bool:
        """Whether some model is a function or the like, which says nothing of its columns."""
        return not self.is_prepared and any(model.inputs.columns is None for model in self.models)


def wanted_columns(
    models: Sequence[ModelInput], extra_columns: Sequence[str], settings: Settings
) -> Wanted:
    """The columns that the models and the settings need. `extra_columns` are not features."""
    is_prepared = settings.prepare is not None
    names = list(extra_columns)
    if not is_prepared:
        names = _wanted_names(models, extra_columns)
    needed, derived = columns_for(settings, names)
    extra = [name for name in extra_columns if name in needed]
    return Wanted(models, needed, extra, derived, is_prepared)


def choose_columns(source: Source, wanted: Wanted, reading: Reading) -> dict[str, int]:
    """Map the table's name for each column to its position in the file, in the file's order."""
    headers, renamed = _renamed_headers(source.headers, reading)
    models = wanted.models
    sought = wanted.extra
    if source.named:
        held = [name for name, matches in candidates(wanted.optional, headers).items() if matches]
        sought = [*wanted.names, *held]
    found = _find(sought, headers, renamed)
    if (
        not source.named
        and reading.header_row is None
        and any(model.inputs.columns for model in models)
    ):
        raise DataError(
            "The data file has no header; "
            "if it holds the model's columns in order, give --header-row 0."
        )

    names: dict[int, str] = {}
    by_position = [model for model in models if model.inputs.columns is None or not source.named]
    if by_position or wanted.is_prepared:
        set_aside = {_flag_position(name, headers, "--drop") for name in reading.drop}
        set_aside.update(found[name] for name in wanted.extra)
        positions = [position for position in range(len(headers)) if position not in set_aside]
        # An index is no feature, unless a model needs it to make up its number of columns.
        if by_position and len(positions) != by_position[0].inputs.column_count:
            positions = [one for one in positions if not _INDEX_HEADER.fullmatch(headers[one])]
        names = {position: headers[position].strip() for position in positions}
    names.update(_models_spellings(found, headers, models))
    _refuse_repeated(names, headers)
    return {names[position]: position for position in sorted(names)}


def _wanted_names(models: Sequence[ModelInput], extra_columns: Sequence[str]) -> list[str]:
    names: list[str] = []
    for model in models:
        names.extend(
            name for name in model.inputs.columns or () if name not in model.inputs.ignored_columns
        )
    names.extend(extra_columns)
    return list(dict.fromkeys(names))


def _renamed_headers(written: list[str], reading: Reading) -> tuple[list[str], set[int]]:
    """The headers after --column, and the positions that it renamed. Blank ones get a name."""
    headers = list(written)
    for position, header in enumerate(written):
        if not header.strip():
            headers[position] = f"Unnamed: {position}"
    renamed = {
        name: _flag_position(header, headers, "--column") for name, header in reading.column.items()
    }
    for name, position in renamed.items():
        headers[position] = name
    return headers, set(renamed.values())


def _flag_position(header: str, headers: list[str], flag: str) -> int:
    """The position of the column that a flag names by its header, or as #3 for the third."""
    matches = [position for position, name in enumerate(headers) if name == header]
    if not matches and re.fullmatch(r"#\d+", header) and 1 <= int(header[1:]) <= len(headers):
        return int(header[1:]) - 1
    if not matches:
        matches = candidates([header], headers)[header]
    if not matches:
        raise DataError(
            f"{flag} names {header!r}, which is not in the data file; {suggestion(header, headers)}"
        )
    if len(matches) > 1:
        raise DataError(
            f"{flag} names {header!r}, which heads several columns; "
            f"write #{matches[0] + 1} for the first."
        )
    return matches[0]


def _find(wanted: Sequence[str], headers: list[str], renamed: set[int]) -> dict[str, int]:
    """The position of every wanted name. A column that the user `renamed` wins over others."""
    position_of_key = {name_key(header): position for position, header in enumerate(headers)}
    found = {}
    for name, matches in candidates(wanted, headers).items():
        users_choice = [position for position in matches if position in renamed]
        matches = users_choice or matches
        if len(matches) > 1:
            raise _ambiguous_error(name, matches, headers)
        if matches:
            found[name] = matches[0]
        elif name_key(name) in position_of_key:
            # Two models spell one column differently, and the other's spelling is exact.
            found[name] = position_of_key[name_key(name)]
    absent = [name for name in wanted if name not in found]
    if absent:
        raise _absent_error(absent, headers, set(found.values()))
    return found


def _models_spellings(
    found: dict[str, int], headers: list[str], models: Sequence[ModelInput]
) -> dict[int, str]:
    """What to call each column that was found by name."""
    underscored: set[str] = set()
    for model in models:
        if model.inputs.replaces_spaces:
            underscored.update(model.inputs.columns or ())
    names = {}
    # Reversed, so that the first model's spelling stands when two models name one column.
    for name, position in reversed(found.items()):
        names[position] = name
        if name in underscored and name == as_identifier(headers[position]):
            names[position] = safe_name(headers[position])
        elif name in underscored:
            names[position] = _with_spaces_restored(name, headers[position])
    return names


def _with_spaces_restored(name: str, header: str) -> str:
    """The model's spelling, with the spaces that its library turned into underscores."""
    written = " ".join(header.split())
    if name == header or len(written) != len(name):
        return name
    characters = list(name)
    for index, character in enumerate(name):
        if character == "_" and written[index] == " ":
            characters[index] = " "
    return "".join(characters)


def _refuse_repeated(names: dict[int, str], headers: list[str]) -> None:
    for name, count in Counter(names.values()).items():
        if count > 1:
            positions = [position for position in names if names[position] == name]
            raise _ambiguous_error(name, positions, headers)


def _ambiguous_error(name: str, positions: Sequence[int], headers: list[str]) -> DataError:
    columns = [f"{headers[position]!r} (column {position + 1})" for position in positions]
    return DataError(
        f"{' and '.join(columns)} all match {name!r}; "
        f"choose one, as in --column '{name}=#{positions[0] + 1}'."
    )


def _absent_error(absent: list[str], headers: list[str], found: set[int]) -> DataError:
    message = f"The data file has no column {listing(absent)}"
    others = [header for position, header in enumerate(headers) if position not in found]
    if others:
        message += f" (its other columns are {listing(others)})"
    remedy = dummies_remedy(absent, others)
    if remedy:
        return DataError(f"{message}; {remedy}.")
    message += "; add it, make it with --derived or --prepare"
    message += f", or point to it with --column '{absent[0]}=HEADER'"
    if not found:
        message += ", or give --separator, --header-row or --encoding if the header was misread"
    return DataError(f"{message}.")


def column_requirements(
    pool: pl.DataFrame,
    models: Sequence[ModelInput],
    extra_columns: Sequence[str],
    settings: Settings,
    named: bool,
) -> dict[str, Requirement]:
    """The requirement of each column that has one, by name.

    `extra_columns` are the target and those that the settings name. `named` is False if there is
    no header.
    """
    facts = fact_columns(settings)
    targets = [name for name in extra_columns if name not in facts]
    target = targets[0] if len(targets) == 1 else ""
    numeric = _named_by(settings, NUMERIC_KEYWORDS)
    extra = {}
    requirements = {}
    for name, matches in candidates(extra_columns, pool.columns).items():
        if not matches:
            continue  # it is derived
        extra[name] = pool.columns[matches[0]]
        if name in numeric:
            requirements[extra[name]] = NUMBER

    for model in models:
        classes: Any = getattr(model.estimator, "classes_", None)
        has_classes = getattr(classes, "ndim", 0) == 1 and len(classes)
        # Classes that are numbers may be codes for the file's words, so they require nothing.
        if has_classes and classes.dtype.kind not in "biuf" and target in extra:
            requirements[extra[target]] = level_requirement(classes)
        if settings.prepare is not None:
            continue  # the model's columns are not the file's
        if model.inputs.columns is not None and named:
            columns = _columns_by_name(pool, model.inputs.columns)
        else:
            features = [column for column in pool if column.name not in extra.values()]
            columns = dict(enumerate(features))
            if settings.derived:
                continue  # it is not yet known where each column will stand
            if model.inputs.column_count and len(columns) != model.inputs.column_count:
                continue  # the error comes when the table is matched to the model
        for name, requirement in _model_requirements(model, columns).items():
            if name in requirements:
                requirement = either(requirements[name], requirement)
            requirements[name] = requirement

    # Ids and groups are labels, so 007 is not 7. A model that may read one has the last word.
    for name in _named_by(settings, ("id_column", "groups")):
        is_read = settings.prepare is not None or any(_may_read(model, name) for model in models)
        if name in extra and not is_read:
            requirements.setdefault(extra[name], Requirement("text"))
        elif name in extra:
            requirements.setdefault(extra[name], Requirement("level"))
    return requirements


def _named_by(settings: Settings, keywords: Sequence[str]) -> list[str]:
    given = [getattr(settings, keyword) for keyword in keywords]
    return [name for name in given if isinstance(name, str)]


def _may_read(model: ModelInput, name: str) -> bool:
    return model.inputs.columns is None or bool(candidates([name], model.inputs.columns)[name])


def _columns_by_name(pool: pl.DataFrame, names: Sequence[str]) -> dict[int, pl.Series]:
    """The pool's columns by their positions in `names`. Those the model ignores are absent."""
    columns = {}
    for index, matches in enumerate(candidates(names, pool.columns).values()):
        if matches:
            columns[index] = pool.to_series(matches[0])
    return columns


def _model_requirements(model: ModelInput, columns: dict[int, pl.Series]) -> dict[str, Requirement]:
    """One model's requirements, by name. `columns` is keyed by position in the model's input."""

    def distinct_values(index: int) -> Iterable[Any]:
        if index not in columns:
            return ()
        return columns[index].unique(maintain_order=True)

    return {
        columns[index].name: requirement
        for index, requirement in model.requirements(distinct_values).items()
        if index in columns
    }
