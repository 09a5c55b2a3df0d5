"""Groups a feature's curves by a column, such as a segment."""

from dataclasses import replace

from icereport.maths.moments import normalised
from icereport.report.colours import colouring
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult, Group


def groups_by(feature: FeatureResult, column: Column) -> list[tuple[Group, str]]:
    """A group for each of the column's classes of colour, with the name of that colour."""
    classes = colouring(column)
    found = []
    for code, (label, colour) in enumerate(classes.legend):
        members = (classes.codes == code) & (feature.row_shares > 0)
        count = int(members.sum())
        if not count:
            continue
        shares = normalised(feature.row_shares[members], count)
        group = Group(
            label,
            count,
            mean=shares @ feature.ice[members],
            shape="",
            members=members,
            extrapolated=shares @ feature.extrapolated[members],
        )
        if feature.other_scale is not None:
            group = replace(group, other_mean=shares @ feature.other_scale.ice[members])
        found.append((group, colour))
    return found
