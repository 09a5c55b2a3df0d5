"""`ice`: only the curves."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import polars as pl

from icereport.errors import UnknownNameError, unknown_name
from icereport.results.curves import Curves
from icereport.results.output import Label, Output, index_of_label
from icereport.settings import Settings

Found = TypeVar("Found")


class CurveSet(Mapping[str, Curves]):
    """Feature name -> `Curves`. With several outputs it shows the first; `select` gives another."""

    def __init__(
        self, by_output: dict[Output, dict[str, Curves]], skipped: dict[str, str], path: str
    ) -> None:
        self._by_output = by_output
        self._curves = next(iter(by_output.values()))
        self.skipped = skipped
        self.path = path

    @property
    def outputs(self) -> list[Label]:
        return [output.label for output in self._by_output]

    def select(self, label: Any) -> "CurveSet":
        output = list(self._by_output)[index_of_label(self.outputs, label)]
        return CurveSet({output: self._by_output[output]}, self.skipped, self.path)

    def to_frame(self) -> pl.DataFrame:
        """Every feature's curves as one tidy frame; see `tidy`."""
        return tidy(list(self._curves.values()))

    def __getitem__(self, name: Any) -> Curves:
        return look_up(name, self._curves, self.skipped)

    def __iter__(self) -> Iterator[str]:
        return iter(self._curves)

    def __len__(self) -> int:
        return len(self._curves)

    def __repr__(self) -> str:
        return f"<CurveSet of {len(self)} features, outputs {self.outputs}>"


def ice(model: Any, X: Any, **settings: Any) -> CurveSet:
    """
    Compute ICE curves for a fitted model, or a plain function, on the table `X`.

    Takes the keywords of `icereport.Settings`: `features`, `rows`, `grid`, `scale`, `output`, `seed`,
    `jobs`, `progress`, `weights` and the rest. A feature that cannot be swept is in `.skipped`.
    """
    from icereport.engine.bound import bind_model
    from icereport.engine.swept import sweep_features

    bound = bind_model(model, X, None, Settings.of(settings), chosen_only=True)
    swept = sweep_features(bound)
    curves = {name: swept.curves(name) for name in swept.raw}
    by_output = {
        output: {name: curves[name][output] for name in curves} for output in bound.outputs
    }
    return CurveSet(by_output, swept.skipped, bound.sweeper.path)


def look_up(name: Any, found: Mapping[str, Found], skipped: Mapping[str, str]) -> Found:
    if str(name) in skipped:
        raise UnknownNameError(f"{str(name)!r} has no curves: {skipped[str(name)].rstrip('.')}.")
    if str(name) not in found and f"x{name}" in found:
        return found[f"x{name}"]  # an array's column, by its position
    if str(name) not in found:
        raise unknown_name("feature", name, found)
    return found[str(name)]


def tidy(curves: list[Any]) -> pl.DataFrame:
    """One row a curve point. `value` holds numbers, and `level` holds levels and dates as text."""
    frames = []
    for frame in (one.to_frame() for one in curves):
        value, is_number = pl.col("value"), frame.schema["value"].is_numeric()
        number = (value if is_number else pl.lit(None)).cast(pl.Float64)
        text = value.dt.to_string() if frame.schema["value"].is_temporal() else value
        level = (pl.lit(None) if is_number else text).cast(pl.String)
        frames.append(
            frame.select(
                "feature", "row", number.alias("value"), level.alias("level"), *frame.columns[3:]
            )
        )
    return pl.concat(frames) if frames else pl.DataFrame()
