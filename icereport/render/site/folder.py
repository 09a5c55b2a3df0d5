"""Writes a site into a folder that may also hold other people's files."""

from hashlib import sha256
from pathlib import Path

import msgspec

from icereport.errors import FileError
from icereport.render.writing import write_atomically

MANIFEST = ".icereport-site.json"  # the hash of each file that the last run wrote
NO_JEKYLL = ".nojekyll"  # GitHub Pages needs only that it exists, so anyone's copy will do


def write_folder(folder: Path, files: dict[str, bytes]) -> None:
    """
    Write `files`, given by relative path, and remove those of an earlier run that are now unused.

    A file is replaced or removed only if an earlier run wrote it and nobody has changed it since.
    """
    try:
        ours = _unchanged_since_last_run(folder)
        _require_nothing_in_the_way(folder, files, ours)
        for name, content in files.items():
            path = folder / name
            if name == NO_JEKYLL and path.exists():
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
        for name in ours - files.keys():
            (folder / name).unlink()
    except FileError:
        raise  # it is an OSError too, and already has its remedy
    except OSError as error:
        raise FileError(
            f"Cannot write the site to {folder}: {error.strerror}; choose another folder."
        ) from None
    digests = {name: _digest(content) for name, content in files.items()}
    write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(digests)))


def _require_nothing_in_the_way(folder: Path, files: dict[str, bytes], ours: set[str]) -> None:
    for name, content in files.items():
        if name in ours or name == NO_JEKYLL:
            continue
        path = folder / name
        if path.exists() and path.read_bytes() != content:
            raise FileError(
                f"{path} was not written by icereport, or was edited since; "
                "move it, or use another folder."
            )


def _unchanged_since_last_run(folder: Path) -> set[str]:
    manifest = folder / MANIFEST
    if not manifest.is_file():
        return set()
    try:
        digests = msgspec.json.decode(manifest.read_bytes(), type=dict[str, str])
    except msgspec.DecodeError:
        raise FileError(f"{manifest} is damaged; write the site to an empty folder.") from None

    unchanged = set()
    for name, digest in digests.items():
        path = folder / name
        # An edited manifest must not be able to have a file elsewhere removed.
        is_inside = path.resolve().is_relative_to(folder.resolve())
        if is_inside and path.is_file() and _digest(path.read_bytes()) == digest:
            unchanged.add(name)
    return unchanged


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()
