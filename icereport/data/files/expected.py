"""Asks the models what each of a file's columns should hold: numbers, levels or text."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from icereport.data.levels import NUMBER, Requirement, either, level_requirement
from icereport.data.names import candidates
from icereport.data.row_facts import NUMERIC_KEYWORDS, fact_columns
from icereport.models.base import Model
from icereport.settings import Settings


def column_requirements(
    pool: pl.DataFrame,
    models: Sequence[Model],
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
        if model.columns is not None and named:
            columns = _columns_by_name(pool, model.columns)
        else:
            features = [column for column in pool if column.name not in extra.values()]
            columns = dict(enumerate(features))
            if settings.derived:
                continue  # it is not yet known where each column will stand
            if model.column_count and len(columns) != model.column_count:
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


def _may_read(model: Model, name: str) -> bool:
    return model.columns is None or bool(candidates([name], model.columns)[name])


def _columns_by_name(pool: pl.DataFrame, names: Sequence[str]) -> dict[int, pl.Series]:
    """The pool's columns by their positions in `names`. Those the model ignores are absent."""
    columns = {}
    for index, matches in enumerate(candidates(names, pool.columns).values()):
        if matches:
            columns[index] = pool.to_series(matches[0])
    return columns


def _model_requirements(model: Model, columns: dict[int, pl.Series]) -> dict[str, Requirement]:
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
