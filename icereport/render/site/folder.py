"""Writing a site into a folder that may hold other people's files."""

from hashlib import sha256
from pathlib import Path

import msgspec

from icereport.errors import FileError
from icereport.render.writing import write_atomically

MANIFEST = ".icereport-site.json"


def write_folder(folder: Path, files: dict[str, bytes]) -> None:
    """Only a file that an earlier run wrote, and that nobody has changed since, is replaced or removed."""
    try:
        ours = _untouched(folder)
        for name, content in files.items():
            path = folder / name
            if (
                name not in ours
                and name != ".nojekyll"
                and path.exists()
                and path.read_bytes() != content
            ):
                raise FileError(
                    f"{path} was not written by icereport, or was edited since; move it, or use another folder."
                )
        for name, content in files.items():
            if name == ".nojekyll" and (folder / name).exists():
                continue
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, content)
        for name in ours - files.keys():
            (folder / name).unlink()
    except FileError:
        raise
    except OSError as error:
        raise FileError(
            f"Cannot write the site to {folder}: {error.strerror}; choose another folder."
        ) from None
    digests = {name: sha256(content).hexdigest() for name, content in files.items()}
    write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(digests)))


def _untouched(folder: Path) -> set[str]:
    if not (folder / MANIFEST).is_file():
        return set()
    try:
        digests = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=dict[str, str])
    except msgspec.DecodeError:
        raise FileError(
            f"{folder / MANIFEST} is damaged; write the site to an empty folder."
        ) from None
    paths = {name: folder / name for name in digests}
    return {
        name
        for name, path in paths.items()
        if path.resolve().is_relative_to(folder.resolve())
        and path.is_file()
        and sha256(path.read_bytes()).hexdigest() == digests[name]
    }
