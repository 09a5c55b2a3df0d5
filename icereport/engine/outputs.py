"""Chooses which of a model's outputs to explain."""

from typing import Any

from icereport.inputs.models.base import Model
from icereport.inputs.scales import Scale
from icereport.inputs.table import Table
from icereport.results.output import Output, index_of_label


def choose_outputs(
    model: Model, table: Table, scale: Scale, raw_columns: int, wanted: Any
) -> dict[Output, int]:
    """
    The outputs to explain, each with its column in what `scale.apply` returns.

    That is the one labelled `wanted`, or else the second of two classes, or else all of them.
    """
    kind = scale.kind
    labels = kind.labels(model, table.target_names, raw_columns)
    if wanted is None:
        columns = kind.default_columns(len(labels))
    else:
        columns = [index_of_label(labels, wanted)]
    target_name = ""
    if len(table.target_names) == 1:
        target_name = table.target_names[0]
    if model.target_transform is not None:
        target_name = model.target_transform
    outputs = {}
    for column in columns:
        label = labels[column]
        subject = kind.subject(label, target_name, raw_columns)
        caption = kind.caption(label)
        outputs[Output(label, scale.name, kind.is_class, subject, scale.shift, caption)] = column
    return outputs
