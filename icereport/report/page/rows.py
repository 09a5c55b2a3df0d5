"""Lists the rows that a page draws, with their names, values and colours."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from icereport.report.charts.colours import colouring
from icereport.report.charts.drawn import drawn_rows
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column
from icereport.results.profiles import Profile
from icereport.review.profiles import find_profile, profile_of


@dataclass(frozen=True, eq=False)
class PageRows:
    """A sample of the computed rows, followed by the rows of interest that are not in it."""

    audit: Audit
    drawn: np.ndarray  # indices into the computed rows
    extra_rows: list[int | str]  # as `profile_of` takes them

    def __len__(self) -> int:
        return len(self.drawn) + len(self.extra_rows)

    def extra(self, result: OutputResult) -> list[Profile]:
        """The profiles of the rows that follow the sample, for one output."""
        return [profile_of(self.audit, result, row) for row in self.extra_rows]

    def profiles(self, result: OutputResult) -> list[Profile | None]:
        """Every row's profile, for one output."""
        rows = [*_positions(self.audit, self.drawn), *self.extra_rows]
        return [find_profile(self.audit, result, row) for row in rows]

    def listed(self) -> list[dict[str, Any]] | None:
        """Each row's name, and its `key` in the page's address. None without row values."""
        if not self.audit.has_row_values:
            return None
        rows = [*_positions(self.audit, self.drawn), *self.extra_rows]
        names = [self.audit.row_name(index) for index in self.drawn.tolist()]
        names += [profile.name for profile in self.extra(self.audit.outputs[0])]
        of_interest = set(map(_key, _rows_of_interest(self.audit)))
        return [
            {"key": _key(row), "name": name, "ofInterest": _key(row) in of_interest}
            for row, name in zip(rows, names, strict=True)
        ]

    def texts(self, column: Column) -> list[str]:
        """Each row's value as text. The list stops at the sample if only that has the column."""
        values = column.values[self.drawn].tolist()
        profiles = self.extra(self.audit.outputs[0])
        is_feature = column is self.audit.column_by_name.get(column.name)
        if is_feature and all(column.name in profile.sweeps for profile in profiles):
            values += [float(profile.sweeps[column.name].value) for profile in profiles]
        return [column.axis.label(value) for value in values]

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
    listed = set(map(_key, _positions(audit, drawn)))
    extra = []
    for row in _rows_of_interest(audit):
        has_curves = all(find_profile(audit, result, row) for result in audit.outputs)
        if has_curves and _key(row) not in listed:
            listed.add(_key(row))
            extra.append(row)
    return PageRows(audit, drawn, extra)


def row_key(profile: Profile) -> str:
    """What the page's address calls a row: its position in the table or, if it is new, its name."""
    return _key(_row_of(profile))


def _rows_of_interest(audit: Audit) -> list[int | str]:
    """Those that the user asked for, and the worst row of each check."""
    asked_for = map(_row_of, audit.outputs[0].profiles)
    return [*asked_for, *(check.row for check in audit.checks if check.row is not None)]


def _row_of(profile: Profile) -> int | str:
    return profile.name if profile.row is None else profile.row


def _key(row: int | str) -> str:
    return str(row).removeprefix("row ")


def _positions(audit: Audit, indices: np.ndarray) -> list[int]:
    for curves in audit.outputs[0].with_curves.values():
        return curves.rows[indices].tolist()
    return []
