"""Which of a model's outputs to explain, and what to call them."""

from typing import Any

from icereport.inputs.models.base import Model
from icereport.inputs.scales import Scale
from icereport.inputs.table import Table
from icereport.results.output import Label, Output, index_of_label


def choose_outputs(
    model: Model, table: Table, scale: Scale, raw_columns: int, wanted: Any
) -> dict[Output, int]:
    """The positive class of two, else every class or output, unless one is `wanted`."""
    is_class = scale.link not in ("value", "log")
    if model.multi_label:
        return _separate_questions(model, table, scale, wanted)
    labels = _labels(model, table, is_class, raw_columns)
    if wanted is not None:
        columns = [index_of_label(labels, wanted)]
    else:
        columns = [1] if is_class and len(labels) == 2 else list(range(len(labels)))
    target = table.target_names[0] if len(table.target_names) == 1 else ""
    is_named = model.is_classifier or raw_columns > 1
    return {
        Output(
            labels[column],
            scale.name,
            is_class,
            _subject(labels[column], target, is_class, is_named),
            scale.shift,
        ): column
        for column in columns
    }


def _separate_questions(model: Model, table: Table, scale: Scale, wanted: Any) -> dict[Output, int]:
    """A classifier of several targets: one output for each yes-or-no target, else for each of its classes."""
    questions = model.questions or [(target, None) for target in range(len(model.labels))]
    labels = model.labels
    if len(table.target_names) == questions[-1][0] + 1:
        names = table.target_names
        labels = tuple(
            names[target] if label is None else f"{names[target]} = {label}"
            for target, label in questions
        )
    columns = range(len(labels)) if wanted is None else [index_of_label(labels, wanted)]
    return {
        Output(labels[at], scale.name, True, _subject(labels[at], "", False, True)): at
        for at in columns
    }


def _labels(model: Model, table: Table, is_class: bool, raw_columns: int) -> tuple[Label, ...]:
    if model.is_classifier:
        return model.labels
    if is_class and raw_columns == 1:
        return (0, 1)
    is_unnamed = model.labels in (("prediction",), tuple(range(raw_columns)))
    return (
        table.target_names
        if is_unnamed and len(table.target_names) == raw_columns
        else model.labels
    )


def _subject(label: Label, target: str, is_class: bool, is_named: bool) -> str:
    if not is_named:
        return target
    if not is_class:
        return label if isinstance(label, str) else f"output {label}"
    if target:
        return f"{target} = {label}"
    return label if isinstance(label, str) else f"class {label}"
