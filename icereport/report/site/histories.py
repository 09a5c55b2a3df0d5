"""Groups a site's reports into models, each with its versions, and tells equal names apart."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from icereport.report.site.addresses import model_key, page_stem
from icereport.report.site.entries import Entry
from icereport.report.site.order import Order, are_numbered_alike, natural_key, oldest_first


@dataclass(frozen=True)
class Version:
    """One version of a model."""

    entry: Entry
    name: str
    label: str  # the name, with more if another version has it too
    path: str  # of its page, within the site


@dataclass(frozen=True)
class History:
    """One model on the index."""

    heading: str
    versions: list[Version]  # oldest first

    @property
    def newest(self) -> Version:
        """The version that the index describes."""
        return self.versions[-1]

    @property
    def higher_version(self) -> Version | None:
        """A version with a higher number than the newest: a rollback, or a mistake in the order."""
        if not are_numbered_alike([version.name for version in self.versions]):
            return None
        highest = max(self.versions, key=lambda version: natural_key(version.name))
        if natural_key(highest.name) > natural_key(self.newest.name):
            return highest
        return None


def histories(entries: Sequence[Entry], order: Order) -> list[History]:
    """The models, in the order in which they first appear."""
    by_model: dict[tuple[object, ...], list[Entry]] = {}
    for entry in entries:
        by_model.setdefault(model_key(entry), []).append(entry)
    all_versions = [_versions(group, order) for group in by_model.values()]

    newest = [versions[-1].entry for versions in all_versions]
    headings = _told_apart([_heading(entry) for entry in newest], newest)
    return [History(*parts) for parts in zip(headings, all_versions, strict=True)]


def _heading(entry: Entry) -> str:
    if entry.is_comparison:
        return f"Comparison: {entry.title}"
    return entry.title


def _versions(entries: list[Entry], order: Order) -> list[Version]:
    names = [_version_name(entry, place) for place, entry in enumerate(entries)]
    labels = _told_apart(names, entries)
    paths = _paths(entries, names)
    versions = [Version(*parts) for parts in zip(entries, names, labels, paths, strict=True)]

    files = None
    if all(entry.source for entry in entries):
        files = [str(entry.source) for entry in entries]
    return [versions[place] for place in oldest_first(names, files, order)]


def _version_name(entry: Entry, place: int) -> str:
    """A report with no `model_version` goes by its file's name, or by its place in its history."""
    if entry.model_version:
        return entry.model_version
    if entry.source:
        return entry.source.stem
    return str(place + 1)


def _paths(entries: list[Entry], names: list[str]) -> list[str]:
    name_counts = Counter(name.casefold() for name in names)
    uses: Counter[str] = Counter()
    paths = []
    for entry, name in zip(entries, names, strict=True):
        stem = page_stem(entry, name, shares_version=name_counts[name.casefold()] > 1)
        uses[stem] += 1
        if uses[stem] > 1:  # the same model, version and data, given twice
            stem += f"-{uses[stem]}"
        paths.append(f"{stem}.html")
    return paths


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
