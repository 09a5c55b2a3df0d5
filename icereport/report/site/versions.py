"""
Groups a site's reports into models, puts each model's versions in order, and gives each an address.

Only an `Entry` is kept of each report, so that a site of many needs the memory of one.
"""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Literal

from icereport.errors import SettingsError, listing
from icereport.report.site.history import Figures, figures_of
from icereport.report.words.changes import change_findings, verdict
from icereport.report.words.findings import findings, headline
from icereport.report.words.sentence import Sentence, say
from icereport.results.audit import Audit
from icereport.results.comparison import Changes
from icereport.results.output import Output
from icereport.results.titles import has_default_title

Order = Literal["auto", "natural", "given"]  # the first two are the same: by number

_FINDINGS_SHOWN = 3
_MOST_SLUG = 60
# No two titles of this form have one slug, and no two versions do. Case is not told apart.
_PLAIN_TITLE = re.compile(r"[a-z0-9]+( [a-z0-9]+)*")
_PLAIN_VERSION = re.compile(r"[a-z0-9]+(\.[a-z0-9]+)*")
_YEAR_LAST = re.compile(r"(?<!\d)\d\d?\D(19|20)\d\d\D*$")  # 31-01-2026 comes before 01-02-2026


@dataclass(frozen=True, eq=False)
class Entry:
    """One report or comparison. For a comparison, the fields describe its newest model."""

    number: int  # its place among the reports that were given, from 1
    source: Path | None  # the file that it was read from
    title: str
    has_own_title: bool
    model_version: str | None
    is_comparison: bool
    fingerprint: str  # of its models and data
    description: str | None
    feature_names: tuple[str, ...]
    output: Output  # the one that the headline and the findings are about
    alarms: list[str]
    headline: Sentence
    findings: list[Sentence]
    figures: Figures

    @classmethod
    def of(cls, content: Audit | Changes, number: int, source: Path | None) -> "Entry":
        """The entry for a report or a comparison. It holds no curves."""
        if isinstance(content, Changes):
            audits = content.audits
            changes = content.outputs[0]
            output = changes.results[-1].output
            lead = verdict(content, changes)
            found = [one for one in change_findings(content, changes) if str(one) != str(lead)]
        else:
            audits = (content,)
            result = content.outputs[0]
            output = result.output
            lead = say("{}", headline(result, content))
            found = list(findings(result, content))

        newest = audits[-1]
        return cls(
            number=number,
            source=source,
            title=newest.title,
            has_own_title=not has_default_title(newest),
            model_version=newest.about.model_version,
            is_comparison=isinstance(content, Changes),
            fingerprint=" ".join(one.about.model_hash + one.about.data_hash for one in audits),
            description=newest.description,
            feature_names=newest.about.feature_names,
            output=output,
            alarms=[alarm.text for alarm in newest.alarms],
            headline=Sentence(lead.parts),
            # As plain sentences, since a finding holds on to its curves.
            findings=[Sentence(one.parts, one.link) for one in found[:_FINDINGS_SHOWN]],
            figures=figures_of(newest),
        )

    @property
    def model_key(self) -> tuple[object, ...]:
        """
        What the versions of one model have in common.

        A default title names only a class and a target, which unrelated models share. Reports with
        one are versions only if they say so with `model_version`, and read the same features.
        """
        key = (self.is_comparison, self.title.casefold())
        if self.has_own_title:
            return key
        if self.model_version:
            return (*key, tuple(sorted(self.feature_names)))
        return (*key, self.fingerprint)


@dataclass(frozen=True)
class Version:
    """One version of a model."""

    entry: Entry
    label: str  # its name, with more if another version has that too
    path: str  # of its page, within the site


@dataclass(frozen=True)
class Lineage:
    """One model on the index."""

    heading: str
    versions: list[Version]  # oldest first

    @property
    def newest(self) -> Version:
        """The version that the index describes."""
        return self.versions[-1]


def lineages(entries: Sequence[Entry], order: Order) -> list[Lineage]:
    """The models, in the order in which they first appear."""
    by_model: dict[tuple[object, ...], list[Entry]] = {}
    for entry in entries:
        by_model.setdefault(entry.model_key, []).append(entry)
    all_versions = [_versions(group) for group in by_model.values()]
    if order != "given":
        all_versions = [_by_number(versions) for versions in all_versions]

    newest = [versions[-1].entry for versions in all_versions]
    titles = [f"Comparison: {one.title}" if one.is_comparison else one.title for one in newest]
    headings = _told_apart(titles, newest)
    return [Lineage(*parts) for parts in zip(headings, all_versions, strict=True)]


# Order


def _by_number(versions: list[Version]) -> list[Version]:
    """Oldest first, by the numbers in their names or else in their files' names. No guess."""
    labels = [version.label for version in versions]
    files = [str(version.entry.source or "") for version in versions]
    for names in (labels, files):
        numbers = [tuple(map(int, re.findall(r"\d{1,20}", name))) for name in names]
        if len(versions) == 1 or (_are_numbered_alike(names) and len(set(numbers)) == len(names)):
            return [versions[numbers.index(number)] for number in sorted(numbers)]
    raise SettingsError(
        f"Cannot tell which version of {versions[0].entry.title!r} is the newest: "
        f"{listing(labels, 4)}. Number them, with a `model_version` or a file name such as "
        "2026-03, or list them oldest first and set `order` to 'given' (--order given)."
    )


def _are_numbered_alike(names: Sequence[str]) -> bool:
    """Whether the names differ only in their numbers, as v1.9 and v1.10.2 do and hashes do not."""
    words = {re.sub(r"[\d._-]", "", name.casefold()) for name in names}
    have_numbers = all(re.search(r"\d", name) for name in names)
    return len(words) == 1 and have_numbers and not any(map(_YEAR_LAST.search, names))


# Names


def _versions(entries: list[Entry]) -> list[Version]:
    names = [_version_name(entry, place) for place, entry in enumerate(entries)]
    parts = zip(entries, _told_apart(names, entries), _paths(entries, names), strict=True)
    return [Version(*own) for own in parts]


def _version_name(entry: Entry, place: int) -> str:
    """A report with no `model_version` goes by its file's name, or by its place in the list."""
    if entry.model_version:
        return entry.model_version
    if entry.source:
        return entry.source.stem
    return str(place + 1)


def _told_apart(names: list[str], entries: list[Entry]) -> list[str]:
    """The names, with where each came from added to those that are not unique."""
    labels = []
    for name, entry in zip(names, entries, strict=True):
        namesakes = [other for same, other in zip(names, entries, strict=True) if same == name]
        if len(namesakes) > 1:
            labels.append(f"{name} ({_origin(entry, namesakes)})")
        else:
            labels.append(name)
    return labels


def _origin(entry: Entry, namesakes: list[Entry]) -> str:
    """The part of the entry's path that the others lack. A whole path would be published."""
    files = {other.source.resolve() for other in namesakes if other.source}
    if entry.source is None or len(files) < len(namesakes):
        return f"report {entry.number}"
    return entry.source.resolve().relative_to(os.path.commonpath(list(files))).as_posix()


# Addresses, each of which depends only on its own model and version


def _paths(entries: list[Entry], names: list[str]) -> list[str]:
    name_counts = Counter(name.casefold() for name in names)
    uses: Counter[str] = Counter()
    paths = []
    for entry, name in zip(entries, names, strict=True):
        stem = _page_stem(entry, name, shares_version=name_counts[name.casefold()] > 1)
        uses[stem] += 1
        if uses[stem] > 1:  # the same model, version and data, given twice
            stem += f"-{uses[stem]}"
        paths.append(f"{stem}.html")
    return paths


def _page_stem(entry: Entry, version: str, shares_version: bool) -> str:
    """A page's path, without its suffix. Where the words could be another's, a hash follows."""
    slugs = [_slug(entry.title), _slug(version)]
    words = [slug for slug in dict.fromkeys(slugs) if slug]

    identity = [*entry.model_key, version]
    if shares_version:
        identity.append(entry.fingerprint)
    is_plain = _is_plain(entry.title, _PLAIN_TITLE) and _is_plain(version, _PLAIN_VERSION)
    if shares_version or not (is_plain and entry.has_own_title):
        words.append(sha256(ascii(identity).encode()).hexdigest()[:8])

    # The prefix also keeps clear of names that Windows reserves, such as CON.
    kind = "comparison" if entry.is_comparison else "audit"
    return f"reports/{kind}-{'--'.join(words)}"


def _is_plain(text: str, form: re.Pattern[str]) -> bool:
    return text.isascii() and len(text) <= _MOST_SLUG and bool(form.fullmatch(text.lower()))


def _slug(text: str) -> str:
    """Reduce text to lower-case ASCII, which is safe on every file system and in a URL."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", letters)[:_MOST_SLUG].strip("-")
