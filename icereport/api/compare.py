"""`compare` audits several models on the same rows, grid and scale."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Unpack

from icereport.api.binding_alike import bind_like, bind_together, settings_like
from icereport.api.comparison import Comparison
from icereport.api.loading import as_report
from icereport.api.report import Report
from icereport.curves.bound import BoundModel
from icereport.errors import DataError, SettingsError
from icereport.results.audit import Audit
from icereport.results.comparison import REVISION
from icereport.review.changes import changes_between, output_changes
from icereport.review.comparing import audit_together, with_moved_pairs
from icereport.settings import Keywords, Settings
from icereport.settings.signatures import shows_keywords
from icereport.stats.audit import has_default_title, run_audit

__all__ = ["compare", "settings_like"]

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

    sources: list[Audit | BoundModel]
    if _is_saved(models[0]):
        saved = as_report(models[0]).audit
        sources = [saved, *(bind_like(saved, model, X, y, chosen) for model in models[1:])]
    else:
        sources = [*bind_together(models, X, y, chosen)]
    audits = audit_together(sources)
    if retrained:
        audits[0] = _with_retrains(audits[0], retrained, X, y, chosen)
    audits = with_moved_pairs(sources, audits)
    if _is_saved(models[0]) and not chosen.title:
        audits[-1] = _with_title_of(audits[0], audits[-1])
    return Comparison(changes_between(names, audits))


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


def _with_retrains(old: Audit, models: Sequence[Any], X: Any, y: Any, settings: Settings) -> Audit:
    """The old audit, with a record of how far each of these retrains is from it."""
    quick = replace(settings, refits=0, lineups=0, profiles=None, also_pairs=(), pairs=0)
    if not old.has_row_values:  # then pairs can be followed only by their two-way plots
        plotted = [pair.names for result in old.outputs for pair in result.pairs]
        quick = replace(quick, also_pairs=tuple(plotted))
    retrains = []
    for number, model in enumerate(models, start=1):
        outputs = output_changes([old, run_audit(bind_like(old, model, X, y, quick))])
        if any(output.added or output.dropped or not output.is_judged for output in outputs):
            raise SettingsError(
                f"Retrain {number} reads other features than the old model, or cannot be compared "
                "with it everywhere; give `retrains` that were fitted just as the old model was."
            )
        # They are looked up by the old model's labels.
        retrains.append(
            tuple(replace(one.moves, label=one.results[0].output.label) for one in outputs)
        )
    return replace(old, retrains=tuple(retrains))


def _with_title_of(saved: Audit, audit: Audit) -> Audit:
    """
    A site groups versions by title, so the old title is kept.

    The exception is a default title, which names the kind of model, when that kind has changed.
    """
    if audit.about.model == saved.about.model or not has_default_title(saved):
        return replace(audit, title=saved.title)
    return audit
