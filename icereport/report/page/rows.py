"""Lists the rows that a page draws, with their names, values and colours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from icereport.report.charts.colours import Colouring, colouring
from icereport.report.charts.drawn import drawn_rows
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column
from icereport.results.profiles import Profile
from icereport.review.profiles import find_profile, profile_of


@dataclass(frozen=True, eq=False)
class PageRows:
    """A sample of the computed rows, then the rows of interest and the extremes not in it."""

    audit: Audit
    drawn: np.ndarray  # indices into the computed rows
    extra_rows: list[int | str]  # as `profile_of` takes them
    extreme_count: int  # the last so many are there only for their high or low predictions

    def __len__(self) -> int:
        return len(self.drawn) + len(self.extra_rows)

    def extra(self, result: OutputResult) -> list[Profile]:
        """The profiles of the rows that follow the sample, for one output."""
        return self._extra_by_output[self.audit.outputs.index(result)]

    @cached_property
    def _extra_by_output(self) -> list[list[Profile]]:
        return [
            [profile_of(self.audit, result, row) for row in self.extra_rows]
            for result in self.audit.outputs
        ]

    def profiles(self, result: OutputResult) -> list[Profile | None]:
        """Every row's profile, for one output."""
        rows = [*_positions(self.audit, self.drawn), *self.extra_rows]
        return [find_profile(self.audit, result, row) for row in rows]

    def listed(self) -> list[dict[str, Any]] | None:
        """Each row's name, and its position in X or else its name again. None if private."""
        if not self.audit.has_row_values:
            return None
        rows = [*_positions(self.audit, self.drawn), *self.extra_rows]
        names = [self.audit.row_name(index) for index in self.drawn.tolist()]
        names += [profile.name for profile in self.extra(self.audit.outputs[0])]
        of_interest = set(map(_key, _rows_of_interest(self.audit)))
        return [
            {"position": _key(row), "name": name, "ofInterest": _key(row) in of_interest}
            for row, name in zip(rows, names, strict=True)
        ]

    def extremes(self, result: OutputResult) -> list[list[int]]:
        """The indices among these rows of an output's highest predictions, and of its lowest."""
        rows = [*_positions(self.audit, self.drawn), *self.extra_rows]
        ends = _extremes(self.audit, self.audit.outputs.index(result))
        # A report of an earlier format may lack some, and the rest would then mislead.
        if not all(row in rows for end in ends for row in end):
            return []
        return [[rows.index(row) for row in end] for end in ends]

    def texts(self, column: Column) -> list[str]:
        """Each row's value as text. The list stops at the sample if only that has the column."""
        texts = [
            column.left_out.get(index) or column.axis.label(column.values[index])
            for index in self.drawn.tolist()
        ]
        profiles = self.extra(self.audit.outputs[0])
        is_feature = column is self.audit.column_by_name.get(column.name)
        if is_feature and all(column.name in profile.sweeps for profile in profiles):
            texts += [profile.sweeps[column.name].own_text(column.axis) for profile in profiles]
        return texts

    def colours(self, column: Column) -> dict[str, Any]:
        """The sample's colours by a column, and for a number also when split at its median."""
        graded = colouring_data(colouring(column), self.drawn)
        is_graded = any(colour.startswith("shade") for _, colour in graded["legend"])
        split = colouring_data(colouring(column, at_median=True), self.drawn) if is_graded else None
        return {"name": column.name, "graded": graded, "split": split, "texts": self.texts(column)}


def colouring_data(found: Colouring, drawn: np.ndarray) -> dict[str, Any]:
    """The drawn rows' colours, as the script reads them."""
    return {"codes": found.codes[drawn].tolist(), "legend": found.legend, "shows": found.shows}


def page_rows(audit: Audit) -> PageRows:
    """The rows for an audit's page."""
    drawn = drawn_rows(audit)
    listed = set(map(_key, _positions(audit, drawn)))
    ends = [end for index in range(len(audit.outputs)) for end in _extremes(audit, index)]

    def unlisted(rows: Sequence[int | str]) -> list[int | str]:
        found = []
        for row in rows:
            if _key(row) not in listed and all(
                find_profile(audit, one, row) for one in audit.outputs
            ):
                listed.add(_key(row))
                found.append(row)
        return found

    of_interest = unlisted(_rows_of_interest(audit))
    extremes = unlisted([row for end in ends for row in end])
    return PageRows(audit, drawn, of_interest + extremes, len(extremes))


def _extremes(audit: Audit, output: int) -> Sequence[list[int]]:
    outcomes = audit.outcomes
    if outcomes is None or outcomes.rows is None:
        return []
    return outcomes.rows.extremes(outcomes.labels.index(audit.outputs[output].output.label))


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
