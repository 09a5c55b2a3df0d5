"""Takes rows' names, rare levels and rare values out of the sentences that an audit stores."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from icereport.results.axis import number_text
from icereport.stats.privacy.values import SINGLE_PRECISION, KnownValues

WITHHELD = "(rare value)"

_DATE = r"\d{4}-\d\d-\d\d(?: \d\d:\d\d(?::\d\d)?)?"
_NUMBER = r"[-−]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?"
_VALUE = re.compile(rf"(?<![\w.])(?:{_DATE}|{_NUMBER})(?![\w%]|\.\d)")
_SIGN_BEFORE = re.compile(r" [=≠<≤>≥] $")
_SIGN_AFTER = re.compile(r" [<≤] ")
_COUNTED = re.compile(r" (?:rows?|of)\b")
_POSITION = r"\b[Rr]ow (?:position )?\d+(?:,\d{3})*"
_LIBRARY_ERROR = "Error: "  # as in "(ValueError: no tariff for Sark)"
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
_FEWEST_TELLING_DIGITS = 4  # a shorter number in prose is as likely to be a size or a count
_SHORTEST_BARE_WORD = 3  # likewise, a shorter level cannot be told from the words round it
_SECONDS_A_DAY = 86_400


class Redactor:
    """
    Rewrites text so that it tells of no single row.

    `rare_levels` are by column. `row_names` are those of the rows that the text may name.
    """

    def __init__(
        self,
        features: Mapping[str, KnownValues],
        rare_levels: Mapping[str, Collection[str]],
        row_names: Collection[str],
    ) -> None:
        self._features = features
        self._nominal = {name: one for name, one in features.items() if one.axis.nominal}
        self._rare_levels = {name: labels for name, labels in rare_levels.items() if labels}
        self._row_names = row_names
        # On a wide table, most numbers are then cleared without asking each feature.
        self._rare_values = np.sort(np.concatenate([[], *(one.rare for one in features.values())]))
        # A word that is rare in one column may be common in another, or be a column's name.
        self._public_words = set(features)
        for known in features.values():
            self._public_words |= set(known.axis.levels) - set(known.level_names)

    def __call__(self, text: str) -> str:
        """A sentence or a condition, with nothing of a row in it."""
        text = self._without_row_names(text)
        for name, known in self._nominal.items():
            if name in text:
                text = self._without_levels_in_conditions(text, known)
        text = self._without_bare_levels(self.without_quoted_levels(text))
        return _VALUE.sub(self._shareable_number, text)

    def without_quoted_levels(self, text: str) -> str:
        """Only that, for text such as a model's parameters, whose numbers are not the table's."""
        for labels in self._rare_levels.values():
            for label in self._among(labels, text):
                text = text.replace(repr(label), WITHHELD).replace(f"“{label}”", WITHHELD)
        return text

    def _among(self, labels: Iterable[str], text: str) -> list[str]:
        return [label for label in labels if label in text and label not in self._public_words]

    def _without_row_names(self, text: str) -> str:
        """A list of rows goes, and so does a sentence about a row, unless it is the first."""
        ids = [re.escape(name) for name in self._row_names if name in text]
        name = "|".join([_POSITION, *(rf"(?<![\w.,]){one}(?![\w%]|[.,]\d)" for one in ids)])
        text = re.sub(rf" \((?:{name})(?:, (?:{name}))*…?\)", "", text)
        first, *later = _SENTENCE_END.split(text)
        kept = [sentence for sentence in later if not re.search(name, sentence)]
        return " ".join([re.sub(name, "a row", first), *kept])

    def _without_levels_in_conditions(self, text: str, known: KnownValues) -> str:
        """As in "town = Sark" and "town is not Sark, Herm or Lundy"."""
        name = known.axis.name
        labels = {*known.axis.levels, *self._rare_levels.get(name, ())}
        present = sorted((label for label in labels if label in text), key=len, reverse=True)
        if not present:
            return text
        level = rf"(?:{'|'.join(map(re.escape, present))})(?!\w)"
        condition = rf"({re.escape(name)} (?:=|≠|is not|is) )((?:{level}|other|, | or )+)"

        def shown(found: re.Match[str]) -> str:
            if found[0] in known.axis.levels:
                return known.level_names.get(found[0], found[0])
            return WITHHELD

        return re.sub(condition, lambda found: found[1] + re.sub(level, shown, found[2]), text)

    def _without_bare_levels(self, text: str) -> str:
        for column, labels in self._rare_levels.items():
            # A level such as "other" is a word of our own sentences too, but not of a library's.
            may_quote_any = column in text or _LIBRARY_ERROR in text
            for label in self._among(labels, text):
                is_plain_word = label.isalpha() and label.islower()
                if len(label) >= _SHORTEST_BARE_WORD and (may_quote_any or not is_plain_word):
                    text = re.sub(rf"(?<![\w.,]){re.escape(label)}(?!\w)", WITHHELD, text)
        return text

    def _shareable_number(self, found: re.Match[str]) -> str:
        written = found[0]
        before = found.string[: found.start()]
        after = found.string[found.end() :]
        position, last_digit = _parsed(written)
        if not np.isfinite(position):
            return written

        if _LIBRARY_ERROR in before and len(written) >= _SHORTEST_BARE_WORD:
            return WITHHELD  # it may be from any cell
        bounded = self._feature_bounded(before, after)
        if bounded is not None:
            return _shareable_bound(written, bounded)
        if _digit_count(written) < _FEWEST_TELLING_DIGITS or _COUNTED.match(after):
            return written
        if before.endswith((" by ", " at most ")):  # one row's move can be its value of a partner
            return f"about {number_text(float(f'{position:.2g}'), 2)}"
        reach = last_digit + 2 * SINGLE_PRECISION * abs(position)  # wider than any feature's own
        first, end = np.searchsorted(self._rare_values, [position - reach, position + reach])
        if first == end:
            return written
        for known in self._features.values():
            if known.axis.nominal or _is_date(written) != (known.axis.grid.dtype.kind == "M"):
                continue
            within = last_digit / 2
            if known.is_rare(position, within) and not known.is_common(position, within):
                return _rounded(position, known)
        return written

    def _feature_bounded(self, before: str, after: str) -> KnownValues | None:
        """The feature of a number that stands in a condition, as in "20 < age ≤ 40"."""
        sign_before = _SIGN_BEFORE.search(before)
        sign_after = _SIGN_AFTER.match(after)
        if not (sign_before or sign_after):
            return None
        names = []
        for name, known in self._features.items():
            is_before = sign_before and before[: sign_before.start()].endswith(name)
            is_after = sign_after and after.startswith(name, sign_after.end())
            if (is_before or is_after) and not known.axis.nominal:
                names.append(name)
        return self._features[max(names, key=len)] if names else None


def _shareable_bound(written: str, known: KnownValues) -> str:
    """A condition's bound stays if it is a common value, or a round number that is no rare one."""
    position, last_digit = _parsed(written)
    if known.is_rare(position):
        return _rounded(position, known)
    # A finer bound than this may be the value of a row that the audit did not keep. A private
    # grid's steps may be ten times those that its bounds were rounded to.
    finest = known.step_at(position) / (100 if known.axis.private else 10)
    slack = last_digit if _is_date(written) else finest * 1e-6  # a time is written to the second
    is_round = abs(position - finest * round(position / finest)) <= slack
    if is_round or known.is_common(position, last_digit / 2):
        return written
    return _rounded(position, known)


def _rounded(position: float, known: KnownValues) -> str:
    stand_in = known.stand_in(position)
    if stand_in is None:
        step = 10 * known.step_at(position)
        stand_in = round(position / step) * step
    if known.axis.grid.dtype.kind == "M":
        return f"about {known.axis.label(stand_in)}"
    return f"about {number_text(stand_in, 15)}"


def _is_date(written: str) -> bool:
    return re.fullmatch(_DATE, written) is not None


def _parsed(written: str) -> tuple[float, float]:
    """A number or a date as a position, and the size of its last digit."""
    if _is_date(written):
        try:
            moment = np.datetime64(written.replace(" ", "T"), "s")
        except ValueError:
            return np.nan, 0.0
        return float(moment.astype(np.int64)) / _SECONDS_A_DAY, 1 / _SECONDS_A_DAY
    plain = written.replace(",", "").replace("−", "-")
    digits, _, exponent = plain.partition("e")
    decimals = len(digits.partition(".")[2])
    return float(plain), float(f"1e{int(exponent or 0) - decimals}")


def _digit_count(written: str) -> int:
    return len(re.sub(r"\D", "", written.partition("e")[0]).strip("0"))
