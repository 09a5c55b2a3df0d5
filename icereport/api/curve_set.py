"""`ice` computes the curves alone, without the statistics and the page of a report."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, Unpack

import polars as pl

from icereport.errors import SettingsError, UnknownNameError, listing, unknown_name
from icereport.results.curves import Curves
from icereport.results.output import Label, Output, index_of_label
from icereport.settings import Settings
from icereport.settings.audit import CurveKeywords
from icereport.settings.signatures import shows_keywords

Found = TypeVar("Found")


class CurveSet(Mapping[str, Curves]):
    """A mapping from each feature's name to its `Curves`.

    With several outputs it shows the first, and `select` gives another.
    """

    def __init__(
        self,
        by_output: dict[Output, dict[str, Curves]],
        skipped: dict[str, str],
        path: str,
        gaps: dict[str, str] | None = None,
    ) -> None:
        self._by_output = by_output
        self._curves = next(iter(by_output.values()))
        self.skipped = skipped  # features without curves, each with the reason
        self.path = path  # how the curves were computed, such as "tree sweep"
        self.gaps = gaps or {}  # features whose curves hold NaN, each with words that say where

    @property
    def outputs(self) -> list[Label]:
        """The labels of the classes or outputs."""
        return [output.label for output in self._by_output]

    def select(self, label: Any) -> "CurveSet":
        """The curves of one class or output."""
        output = list(self._by_output)[index_of_label(self.outputs, label)]
        return CurveSet({output: self._by_output[output]}, self.skipped, self.path, self.gaps)

    def to_frame(self) -> pl.DataFrame:
        """A frame with a row for each point of each curve."""
        return tidy(list(self._curves.values()))

    def __getitem__(self, name: Any) -> Curves:
        return look_up(name, self._curves, self.skipped)

    def __iter__(self) -> Iterator[str]:
        return iter(self._curves)

    def __len__(self) -> int:
        return len(self._curves)

    def __repr__(self) -> str:
        return f"<CurveSet of {len(self)} features, outputs {self.outputs}>"


@shows_keywords(Settings, CurveKeywords)
def ice(model: Any, X: Any, **settings: Unpack[CurveKeywords]) -> CurveSet:
    """Compute ICE curves: each row's prediction as one feature varies and the others stay fixed.

    This takes those keywords of `explain` that shape the curves.

    Parameters
    ----------
    model : fitted model or function
        A function takes a table like `X` and returns a prediction for each row.
    X : pandas or polars frame, or array of shape (rows, columns)
        The table.

    Returns
    -------
    CurveSet
        A mapping from each feature's name to its `Curves`. A feature that cannot be swept is in
        `skipped`, with the reason. Curves hold NaN where a prediction is not finite, and `gaps`
        says where.

    Examples
    --------
    >>> import icereport, pandas as pd
    >>> X = pd.DataFrame({"a": [1.0, 2.0], "b": [10.0, 20.0]})
    >>> curves = icereport.ice(lambda rows: rows.a * rows.b, X, grid={"a": [0, 1, 2]})
    >>> curves["a"].ice.tolist()  # a curve for each row
    [[0.0, 10.0, 20.0], [0.0, 20.0, 40.0]]
    >>> curves["a"].pdp.tolist()  # their average
    [0.0, 15.0, 30.0]
    """
    # Imported here so that opening a saved report does not wait for scikit-learn.
    from icereport.curves.bound import bind_model
    from icereport.curves.progress import stage, tracking
    from icereport.curves.reliability import reasons_to_distrust
    from icereport.curves.swept import sweep_features

    _refuse_report_settings(settings)
    chosen = Settings.of(settings)
    bound = bind_model(model, X, None, chosen, chosen_only=True)
    for reason in reasons_to_distrust(bound):
        warnings.warn(reason, stacklevel=2)
    with tracking(chosen), stage("Curves"):
        swept = sweep_features(bound)
    by_output: dict[Output, dict[str, Curves]] = {output: {} for output in bound.outputs}
    for name in swept.names:
        for output, curves in swept.curves(name).items():
            by_output[output][name] = curves
    return CurveSet(by_output, swept.skipped, bound.sweeper.path, swept.gaps)


def _refuse_report_settings(given: Mapping[str, Any]) -> None:
    of_reports = set(Settings.names()) - CurveKeywords.__annotations__.keys()
    refused = [name for name in given if name in of_reports]
    if refused:
        raise SettingsError(
            f"`ice` computes only curves, so it does not take {listing(refused, len(refused))}; "
            "use `explain` for a report."
        )


def look_up(name: Any, found: Mapping[str, Found], skipped: Mapping[str, str]) -> Found:
    """What `found` holds for a feature. For a skipped feature, the error gives the reason."""
    key = str(name)
    if key in skipped:
        raise UnknownNameError(f"{key!r} has no curves: {skipped[key].rstrip('.')}.")
    if key in found:
        return found[key]
    if f"x{name}" in found:
        return found[f"x{name}"]  # an array's column, given by its position
    raise unknown_name("feature", name, found)


def tidy(curves: list[Any]) -> pl.DataFrame:
    """Stack several features' curves in one frame, with a row for each point of each curve.

    A column has one type, so numbers go in `value`, and levels and dates go in `level` as text.
    """
    if not curves:
        return pl.DataFrame()
    return pl.concat([_with_value_and_level(one.to_frame()) for one in curves])


def _with_value_and_level(frame: pl.DataFrame) -> pl.DataFrame:
    dtype = frame.schema["value"]
    number = pl.lit(None)
    text = pl.lit(None)
    if dtype.is_numeric():
        number = pl.col("value")
    elif dtype.is_temporal():
        text = pl.col("value").dt.to_string()
    else:
        text = pl.col("value")
    return frame.select(
        "feature",
        "row",
        number.cast(pl.Float64).alias("value"),
        text.cast(pl.String).alias("level"),
        pl.exclude("feature", "row", "value"),
    )
