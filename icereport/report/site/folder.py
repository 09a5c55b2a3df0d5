"""Writes a site into a folder that may also hold other people's files.

The files are first written to a hidden folder within it, and moved into place only when all are
there. So a bad report or a full disk leaves the old site as it was.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import msgspec

from icereport.errors import FileError
from icereport.report.writing import cleaning_up, locked, write_atomically

INDEX = "index.html"
MANIFEST = ".icereport-site.json"  # the hash of each file that the last run wrote
NO_JEKYLL = ".nojekyll"  # GitHub Pages needs only that it exists, so anyone's copy will do
_STAGING = ".icereport-site.tmp"
_LOCK = ".icereport-site.lock"  # makes a second run wait for the first


class Staging:
    """The files of a new site, before they are moved into place. Names are relative paths."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.digests: dict[str, str] = {}

    def write(self, name: str, content: bytes) -> None:
        """Add a file."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self.digests[name] = sha256(content).hexdigest()

    def take(self, name: str) -> bytes:
        """Remove a file, and return its content."""
        path = self.folder / name
        content = path.read_bytes()
        path.unlink()
        del self.digests[name]
        return content


@contextmanager
def replacing_site(folder: Path) -> Iterator[Staging]:
    """Replace the site in `folder` by what the block stages, unless the block fails.

    A file is replaced or removed only if an earlier run wrote it and nobody has changed it since.
    """
    staging = Staging(folder / _STAGING)

    def discard() -> None:
        shutil.rmtree(staging.folder, ignore_errors=True)

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / _LOCK), cleaning_up(discard):
            discard()  # what a killed run left
            yield staging
            _move_into_place(staging, folder)
    except FileError:
        raise  # it is an OSError too, and already has its remedy
    except OSError as error:
        raise FileError(
            f"Cannot write the site to {folder}: {error.strerror}; choose another folder."
        ) from None


def _move_into_place(staging: Staging, folder: Path) -> None:
    new = dict(staging.digests)
    ours = _unchanged_since_last_run(folder)
    if NO_JEKYLL not in ours and (folder / NO_JEKYLL).exists():
        del new[NO_JEKYLL]
    _require_nothing_in_the_way(folder, new, ours)

    # Should this run be killed halfway, the next must know both the old files and the new as ours.
    either: dict[str, list[str]] = {}
    for name, digest in [*ours.items(), *new.items()]:
        either.setdefault(name, []).append(digest)
    _write_manifest(folder, either)

    # The index goes last, and old pages only after it, so that it never links to a missing page.
    for name in sorted(new, key=lambda name: name == INDEX):
        (folder / name).parent.mkdir(exist_ok=True)
        (staging.folder / name).replace(folder / name)
    for name in ours.keys() - new.keys():
        (folder / name).unlink()
    _write_manifest(folder, new)


def _write_manifest(folder: Path, digests: dict[str, str] | dict[str, list[str]]) -> None:
    write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(digests)))


def _require_nothing_in_the_way(folder: Path, new: dict[str, str], ours: dict[str, str]) -> None:
    for name, digest in new.items():
        path = folder / name
        if name not in ours and path.exists() and _digest_of(path) != digest:
            raise FileError(
                f"{path} was not written by icereport, or was edited since; "
                "move it, or use another folder."
            )


def _unchanged_since_last_run(folder: Path) -> dict[str, str]:
    """The files that an earlier run wrote and nobody has edited, each with its hash."""
    manifest = folder / MANIFEST
    if not manifest.is_file():
        return {}
    try:
        listed = msgspec.json.decode(manifest.read_bytes(), type=dict[str, str | list[str]])
    except msgspec.DecodeError:
        raise FileError(f"{manifest} is damaged; write the site to an empty folder.") from None

    unchanged = {}
    for name, digests in listed.items():
        path = folder / name
        # An edited manifest must not be able to have a file elsewhere removed.
        if not (path.resolve().is_relative_to(folder.resolve()) and path.is_file()):
            continue
        digest = _digest_of(path)
        if digest == digests or (isinstance(digests, list) and digest in digests):
            unchanged[name] = digest
    return unchanged


def _digest_of(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
