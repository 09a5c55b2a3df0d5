"""Gives each page of a site an address that depends only on its own model and version."""

import re
import unicodedata
from hashlib import sha256

from icereport.report.site.entries import Entry

_MOST_SLUG = 60
# No two titles of this form have one slug, and no two versions do. Case is not told apart.
_PLAIN_TITLE = re.compile(r"[a-z0-9]+( [a-z0-9]+)*")
_PLAIN_VERSION = re.compile(r"[a-z0-9]+(\.[a-z0-9]+)*")


def model_key(entry: Entry) -> tuple[object, ...]:
    """What the versions of one model have in common.

    A default title names only a class and a target, which unrelated models share. Reports with
    one are versions only if they say so with `model_version`, and read the same features.
    """
    key = (entry.is_comparison, entry.title.casefold())
    if entry.has_own_title:
        return key
    if entry.model_version:
        return (*key, tuple(sorted(entry.feature_names)))
    return (*key, entry.fingerprint)


def page_stem(entry: Entry, version: str, shares_version: bool) -> str:
    """A page's path, without its suffix. Where the words could be another's, a hash follows."""
    slugs = [_slug(entry.title), _slug(version)]
    words = [slug for slug in dict.fromkeys(slugs) if slug]

    identity = [*model_key(entry), version]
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
