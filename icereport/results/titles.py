"""Makes a title for an audit that was given none, and recognises such a title."""

from collections.abc import Sequence

from icereport.results.audit import Audit


def default_title(model: str, targets: Sequence[str]) -> str:
    """A title from the model's name, and from the target's if there is just one."""
    if len(targets) == 1:
        return f"{model} for {targets[0]}"
    if model == "lambda":
        return "Audit of a function"
    return f"Audit of {model}"


def has_default_title(audit: Audit) -> bool:
    """Whether the title was made from the model's name, with or without a target's."""
    model = audit.about.model
    if audit.title == default_title(model, []):
        return True
    return audit.title.startswith(default_title(model, [""]))
