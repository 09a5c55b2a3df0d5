"""`compare` says how models differ, or how their reports do."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Unpack

from icereport.api.comparison import Comparison
from icereport.api.loading import as_report
from icereport.api.report import Report
from icereport.errors import DataError, SettingsError, listing, withholding_values
from icereport.results.comparison import REVISION
from icereport.review.comparing import compare_audits, compare_models
from icereport.settings import Keywords, Settings
from icereport.settings.signatures import shows_keywords

_OWN_DEFAULTS = {"lineups": 0}
_SETTINGS_OF_REPORTS = ("row_values", "jobs", "progress")


@shows_keywords(Settings, Keywords, **_OWN_DEFAULTS)
def compare(
    old: Any,
    new: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    retrains: Iterable[Any] | None = None,
    **settings: Unpack[Keywords],
) -> Comparison:
    """Say how models differ, by auditing them on the same rows, grid and scale.

    `compare(old, new, X, y)` says what changed from one model to the next.
    `compare(report, report)` needs no table, and the reports need not be of the same rows.
    `compare({"name": model, ...}, X, y)` lays any number of models over each other.

    Parameters
    ----------
    old : model, Report, path or mapping
        The old model. In its place you may give its report, or the JSON file that the report
        was saved to; the report's settings are then used.
    new : model, Report or path
        The new model or, if `old` is a report, its report.
    X : pandas or polars frame, or array of shape (rows, columns)
        The table. If an old report was built on other rows, the comparison says what may be due
        to them, and cannot say which model is better or who is affected.
    y : array of shape (rows,) or str, optional
        The target, or the name of its column in `X`. It adds the change in loss. With
        `held_out=True` it says which model is better, and tests each change.
    retrains : list of models, optional
        The old model fitted again, with other seeds or slightly other rows. Their differences from
        the old model are then the noise that a change is held against.

    Returns
    -------
    Comparison
        `recommendation` says whether the new model is better. `notable` says whether anything
        moved by more than a retrain does, `findings` say what, and `affected` for whom. The frames
        `outcomes`, `features`, `interactions` and `rows` give the figures; `save` writes a file.

    Examples
    --------
    >>> import icereport, numpy as np, pandas as pd
    >>> X = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    >>> old = lambda rows: rows.a + rows.b
    >>> new = lambda rows: rows.a + 3 * rows.b
    >>> comparison = icereport.compare(old, new, X)
    >>> comparison.notable
    True
    >>> comparison.features["feature"][0]  # the most changed
    'b'
    """
    retrained = _as_list(retrains)
    names = list(REVISION)
    models = [old, new]
    if isinstance(old, Mapping):
        names, models = _named_models(old)
        # In compare(models, X, y), the table and the target each arrive one place early.
        if X is not None:
            y = X
        X = new
    if all(map(_is_saved, models)):
        _require_nothing_to_compute(X, y, retrained, settings)
        keeps_rows = Settings.of(settings).row_values
        audits = [as_report(report).audit for report in models]
        return Comparison(compare_audits(names, audits, keeps_rows))
    if any(map(_is_saved, models[1:])):
        raise SettingsError(
            "Only the old model may be a saved report, unless all are; give the old one's report "
            "first, or give reports of both."
        )
    if X is None:
        raise DataError("Give the table to compare the models on: compare(old, new, X).")

    defaults: dict[str, Any] = dict(_OWN_DEFAULTS)
    if _is_saved(models[0]):
        models[0] = as_report(models[0]).audit
        if models[0].about.settings.get("held_out"):
            defaults["held_out"] = True
    chosen = Settings.of({**defaults, **settings})
    with withholding_values(not chosen.row_values):
        return Comparison(*compare_models(names, models, X, y, chosen, retrained))


def _require_nothing_to_compute(
    X: Any, y: Any, retrains: list[Any], settings: Mapping[str, Any]
) -> None:
    unused = [name for name in settings if name not in _SETTINGS_OF_REPORTS]
    unused += [name for name, value in (("X", X), ("y", y)) if value is not None]
    unused += ["retrains"] if retrains else []
    if unused:
        raise SettingsError(
            f"Saved reports are compared as they are, so {listing(unused)} would have no effect; "
            "leave that out, or give the new model in place of its report."
        )


def _is_saved(model: Any) -> bool:
    return isinstance(model, Report | str | PathLike)


def _named_models(models: Mapping[Any, Any]) -> tuple[list[str], list[Any]]:
    if len(models) < 2:
        raise SettingsError(
            "A comparison needs at least two models; give a mapping of names to models."
        )
    return [str(name) for name in models], list(models.values())


def _as_list(retrains: Any) -> list[Any]:
    if retrains is None:
        return []
    # A forest or a pipeline can be iterated too, over its trees or steps.
    is_one_model = hasattr(retrains, "predict") or callable(retrains) or _is_saved(retrains)
    if is_one_model or not isinstance(retrains, Iterable) or isinstance(retrains, Mapping):
        raise SettingsError("`retrains` must be a list of fitted models, such as [first, second].")
    return list(retrains)
