"""Checks and writes the files that a command was asked for."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from icereport.cli import ERROR, print_error
from icereport.errors import FileError
from icereport.render.writing import check_destination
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

    def write(self, document: "Document", summarise: bool = True) -> None:
        """Write the document to every path, and print what was done.

        A file that fails does not stop the others. The command then ends with an error.
        """
        failed = []
        # JSON goes first: should the process be killed, every other form can be made from it.
        for path in sorted(self.paths, key=lambda path: path.suffix.lower() != ".json"):
            try:
                document.save(path, self.chart)
            except Exception as error:
                failed.append(path)
                print_error(error, prefix=f"{path} was not written. ")

        if summarise:
            from icereport.cli.terminal import print_summary

            print_summary(document)
        for path in self.paths:
            if path not in failed:
                print(f"Wrote {path}")
        if failed:
            raise typer.Exit(ERROR)
