"""The files that a command writes."""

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
    """Checked when made, which is before the work starts."""

    def __init__(
        self, paths: Sequence[Path], chart: str | None = None, sources: Sequence[str] = ()
    ) -> None:
        self.paths, self.chart = paths, chart
        for path in paths:
            check_destination(path, SUFFIXES)
            if path.resolve() in (Path(source).resolve() for source in sources):
                raise FileError(f"{path} is one of the inputs; write to another file.")
        if any(path.suffix.lower() == ".html" for path in paths):
            start_bundling()

    def write(self, document: "Document", summarise: bool = True) -> None:
        from icereport.cli.terminal import print_summary

        # All are made before any is written, so that a failure leaves every old file as it was.
        contents = [document.to_bytes(path.suffix, self.chart) for path in self.paths]
        for path, content in zip(self.paths, contents, strict=True):
            write_atomically(path, content)
        if summarise:
            print_summary(document)
        for path in self.paths:
            print(f"Wrote {path}")
