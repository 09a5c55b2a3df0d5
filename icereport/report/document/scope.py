"""Decides what a long document has room for, and keeps the record of what it left out."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

from icereport.report.document.content import Span, Text, TextLike, text
from icereport.report.words.sentence import Name, Sentence, counted, feature_link, say
from icereport.results.output import Output

Item = TypeVar("Item")
Place = tuple[int, str]  # the index of an output, and the name of a feature

_MOST_NAMED = 30
_FEWEST_LISTED, _MOST_LISTED = 20, 400  # rows of a table of features: for each output, and in all


class Scope:
    """The features that have a section of their own, the links to them, and what is left out."""

    def __init__(
        self,
        outputs: Sequence[Output],
        ranked: Sequence[Sequence[str]],
        cited: Iterable[Place],
        most_charted: int,
    ) -> None:
        """`ranked` has each output's features, best first. The `cited` ones are charted first."""
        self.outputs = outputs
        self.most_charted = most_charted
        self.most_pairs = most_charted // 2
        self.most_checks = most_charted // 2
        self.most_rows = most_charted // 5
        self.most_charts_a_row = most_charted // 4
        self.left_out: list[Text] = []
        places = [[(index, name) for name in names] for index, names in enumerate(ranked)]
        in_turn = take_turns(places)
        known = set(in_turn)
        wanted = dict.fromkeys(place for place in (*cited, *in_turn) if place in known)
        chosen = set(list(wanted)[:most_charted])

        self._anchors: dict[Place, str] = {}
        for index, names in enumerate(ranked):
            for rank, name in enumerate(names, 1):
                if (index, name) in chosen:
                    self._anchors[index, name] = f"feature-{index + 1}-{rank}"
            omitted = [name for name in names if (index, name) not in chosen]
            if omitted:
                count = f"{len(omitted):,} of {counted(len(names), 'feature')}"
                self.omit(f"The charts of {count}", self.suffix(index), ": ", listed(omitted), ".")

    def cut_short(self, index: int, rows: Sequence[Item], table: str) -> list[Item]:
        """The first rows of one output's table of features. The rest are recorded as left out."""
        most = max(max(_MOST_LISTED, self.most_charted) // len(self.outputs), _FEWEST_LISTED)
        if len(rows) > most:
            count = f"{len(rows) - most:,} of {counted(len(rows), 'feature')}"
            self.omit(f"The last {count} in the {table}{self.suffix(index)}.")
        return list(rows[:most])

    def anchor(self, index: int, feature: str | None) -> str:
        """The anchor of a feature's section, for one output. It is empty if there is none."""
        return self._anchors.get((index, feature or ""), "")

    def feature_name(self, index: int, feature: str) -> Span:
        """A feature's name, which leads to its section if it has one."""
        return Span(feature, link=self.anchor(index, feature))

    def see_charts(self, index: int, feature: str | None) -> Text:
        """Words to put after a sentence, which lead to a feature's section if it has one."""
        anchor = self.anchor(index, feature)
        if not anchor:
            return []
        return text(" ", Span("See the curves", link=anchor))

    def suffix(self, index: int) -> str:
        """As in ", for species = Gentoo". It is empty if there is only one output."""
        if len(self.outputs) == 1:
            return ""
        return f", for {self.output_title(index)}"

    def prefix(self, index: int) -> str:
        """As in "For species = Gentoo: ". It is empty if there is only one output."""
        if len(self.outputs) == 1:
            return ""
        return f"For {self.output_title(index)}: "

    def output_title(self, index: int) -> str:
        """What one of several outputs is called."""
        output = self.outputs[index]
        return output.subject or output.title

    def omit(self, *pieces: TextLike) -> None:
        """Record something that is left out."""
        said = text(*pieces)
        if said not in self.left_out:
            self.left_out.append(said)


def take_turns(lists: Sequence[Sequence[Item]]) -> list[Item]:
    """The first of each list, then the second of each, and so on."""
    return [item for items in zip_longest(*lists) for item in items if item is not None]


def linked_feature(sentence: Sentence, names: Iterable[str]) -> str | None:
    """The feature whose curves a sentence links to on the page, if any."""
    link = sentence.link.partition("&")[0]
    return next((name for name in names if feature_link(name) == link), None)


def listed(names: Sequence[str]) -> Sentence:
    """Names with commas between them. A very long list ends with a count of the rest."""
    shown: list[str] = [Name(name) for name in names[:_MOST_NAMED]]
    if len(names) > _MOST_NAMED:
        shown.append(f"and {len(names) - _MOST_NAMED:,} more")
    return say(", ".join(["{}"] * len(shown)), *shown)
