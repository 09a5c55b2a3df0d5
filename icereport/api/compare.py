"""`compare` audits several models on the same rows, grid and scale."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Unpack

from icereport.api.comparison import Comparison
from icereport.api.loading import as_report
from icereport.api.report import Report
from icereport.errors import DataError, SettingsError
from icereport.results.comparison import REVISION
from icereport.review.comparing import compare_models
from icereport.settings import Keywords, Settings
from icereport.settings.signatures import shows_keywords

_OWN_DEFAULTS = {"lineups": 0}


@shows_keywords(Settings, Keywords, **_OWN_DEFAULTS)
def compare(
    old: Any,
    new: Any,
    X: Any = None,
    y: Any = None,
    *,
    retrains: Iterable[Any] | None = None,
    **settings: Unpack[Keywords],
) -> Comparison:
    """Say how models differ, by auditing them on the same rows, grid and scale.

    `compare(old, new, X, y)` says what changed from one model to the next.
    `compare({"name": model, ...}, X, y)` lays any number of models over each other.

    Parameters
    ----------
    old : model, Report, path or mapping
        The old model. In its place you may give its report, or the JSON file that the report
        was saved to; the report's rows, grid and scale are then used.
    new : model
        The new model.
    X : pandas or polars frame, or array of shape (rows, columns)
        The table. With an old report, it must be the table that the report was built on.
    y : array of shape (rows,) or str, optional
        The target, or the name of its column in `X`. It adds the change in loss, and says whether
        the data bears out each new interaction.
    retrains : list of models, optional
        The old model fitted again, with other seeds or slightly other rows. A change is then
        notable only if it is larger than the differences between those and the old model.

    Returns
    -------
    Comparison
        `notable` says whether anything moved by more than a retrain does, and `findings` say
        what. The frames `outcomes`, `features`, `interactions` and `rows` give the figures, and
        `save` writes a file.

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
    chosen = Settings.of({**_OWN_DEFAULTS, **settings})
    retrained = _as_list(retrains)
    names = list(REVISION)
    models = [old, new]
    if isinstance(old, Mapping):
        names, models = _named_models(old)
        # In compare(models, X, y), the table and the target each arrive one place early.
        if X is not None:
            y = X
        X = new
    if X is None:
        raise DataError("Give the table to compare the models on: compare(old, new, X).")
    if _is_saved(models[0]):
        models[0] = as_report(models[0]).audit
    return Comparison(compare_models(names, models, X, y, chosen, retrained))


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
