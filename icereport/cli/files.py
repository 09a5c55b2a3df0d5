"""Checks and writes the files that a command was asked for."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from icereport.errors import FileError
from icereport.render.runtime import start_bundling
from icereport.render.writing import check_destination, write_atomically
from icereport.settings.limits import SUFFIXES

if TYPE_CHECKING:
    from icereport.api.saving import Document


class Destinations:
    """A command's output paths. They are checked here, before the long work starts."""

    def __init__(
        self, paths: Sequence[Path], chart: str | None = None, sources: Sequence[str] = ()
    ) -> None:
        self.paths = paths
        self.chart = chart  # the feature that an image shows
        for path in paths:
            check_destination(path, SUFFIXES)
            if path.resolve() in (Path(source).resolve() for source in sources):
                raise FileError(f"{path} is one of the inputs; write to another file.")
        if any(path.suffix.lower() == ".html" for path in paths):
            start_bundling()  # prepares the page's scripts while the audit runs

    def write(self, document: "Document", summarise: bool = True) -> None:
        """Write the document to every path, and print what was done."""
        from icereport.cli.terminal import print_summary

        # Every file is made before any is written, so that a failure leaves the old ones whole.
        contents = [document.to_bytes(path.suffix, self.chart) for path in self.paths]
        for path, content in zip(self.paths, contents, strict=True):
            write_atomically(path, content)
        if summarise:
            print_summary(document)
        for path in self.paths:
            print(f"Wrote {path}")
