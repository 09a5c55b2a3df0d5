"""Lists the rows that a page draws, with their names, values and colours."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from icereport.render.colours import colouring
from icereport.render.drawn import drawn_rows
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column
from icereport.results.profiles import Profile


@dataclass(frozen=True, eq=False)
class PageRows:
    """A sample of the computed rows, followed by the rows of interest that are not in it."""

    audit: Audit
    drawn: np.ndarray  # indices into the computed rows
    extra_indices: list[int]  # into the profiles

    def __len__(self) -> int:
        return len(self.drawn) + len(self.extra_indices)

    def extra(self, result: OutputResult) -> list[Profile]:
        """The profiles of the rows that follow the sample, for one output."""
        return [result.profiles[index] for index in self.extra_indices]

    def listed(self) -> list[dict[str, Any]] | None:
        """Each row's name, and its `key` in the page's address. None without row values."""
        if not self.audit.has_row_values:
            return None
        result = self.audit.outputs[0]
        names = map(self.audit.row_name, self.drawn.tolist())
        named = list(zip(_keys(self.audit, self.drawn), names, strict=True))
        named += [(row_key(profile), profile.name) for profile in self.extra(result)]
        of_interest = set(map(row_key, result.profiles))
        return [{"key": key, "name": name, "ofInterest": key in of_interest} for key, name in named]

    def values(self, column: Column) -> np.ndarray:
        """Each row's position on a feature's axis. NaN also stands for one that is not known."""
        profiles = self.extra(self.audit.outputs[0])
        sweeps = [profile.sweeps.get(column.name) for profile in profiles]
        extra = [np.nan if sweep is None else sweep.value for sweep in sweeps]
        return np.append(column.values[self.drawn], extra)

    def texts(self, column: Column) -> list[str]:
        """Each row's value as text. The list stops at the sample if only that has the column."""
        values = column.values[self.drawn]
        if column.name in self.audit.outputs[0].by_name:
            values = self.values(column)
        return [column.axis.label(value) for value in values.tolist()]

    def colours(self, column: Column) -> dict[str, Any]:
        """The sample's colours by a column, and for a number also when split at its median."""
        graded = self._colouring(column, at_median=False)
        is_graded = any(colour.startswith("shade") for _, colour in graded["legend"])
        split = self._colouring(column, at_median=True) if is_graded else None
        return {"name": column.name, "graded": graded, "split": split, "texts": self.texts(column)}

    def _colouring(self, column: Column, at_median: bool) -> dict[str, Any]:
        found = colouring(column, at_median)
        return {"codes": found.codes[self.drawn].tolist(), "legend": found.legend}


def page_rows(audit: Audit) -> PageRows:
    """The rows for an audit's page."""
    drawn = drawn_rows(audit)
    sampled = set(_keys(audit, drawn))
    profiles = audit.outputs[0].profiles
    extra = [index for index, profile in enumerate(profiles) if row_key(profile) not in sampled]
    return PageRows(audit, drawn, extra)


def row_key(profile: Profile) -> str:
    """What the page's address calls a row: its position in the table or, if it is new, its name."""
    if profile.row is not None:
        return str(profile.row)
    return profile.name.removeprefix("row ")


def _keys(audit: Audit, indices: np.ndarray) -> list[str]:
    for curves in audit.outputs[0].with_curves.values():
        return [str(position) for position in curves.rows[indices].tolist()]
    return []
