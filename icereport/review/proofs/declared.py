"""
Turns the constraints in a model's parameters into rules about the table's features.

The rules speak of margins: of each class's own, and not of its probability.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations

from icereport.models.declared import Constraints
from icereport.models.origins import InputOrigin

Rule = tuple[str, tuple[str, ...]]  # its name, and its feature or pair


@dataclass(frozen=True)
class DeclaredRules:
    """What a model's parameters promise."""

    rules: list[Rule] = field(default_factory=list)
    # Promises that no rule about features states, each as a clause: those that the trees are
    # proved to keep, and those that cannot be judged.
    proved: list[str] = field(default_factory=list)
    unstated: list[str] = field(default_factory=list)


def direction_of(
    inputs: set[int], origins: list[InputOrigin], constraints: Constraints
) -> str | None:
    """The rule that follows if all the inputs that change with a feature are held the same way."""
    changing = [position for position in inputs if origins[position].trend != 0]
    if any(not origins[position].always_rises for position in changing):
        return None
    held = {constraints.signs.get(position, 0) for position in changing}
    if held == {1}:
        return "increasing"
    if held == {-1}:
        return "decreasing"
    return None


def interaction_rules(inputs: Mapping[str, set[int]], groups: list[set[int]]) -> list[Rule]:
    """A feature in no group is unused, and one that is alone in its groups is additive."""
    groups_of = {
        name: {index for index, group in enumerate(groups) if group & positions}
        for name, positions in inputs.items()
    }
    rules: list[Rule] = []
    with_partners = []
    for name, own in groups_of.items():
        if not own:
            rules.append(("unused", (name,)))
        elif any(own & others for other, others in groups_of.items() if other != name):
            with_partners.append(name)
        else:
            rules.append(("additive", (name,)))
    for first, second in combinations(with_partners, 2):
        if not groups_of[first] & groups_of[second]:
            rules.append(("forbidden_pairs", (first, second)))
    return rules
