"""Checks and writes the files that a command was asked for."""

from collections.abc import Sequence
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from icereport.cli.endings import ERROR, print_error
from icereport.errors import FileError
from icereport.report.writers.pdf import pdf_library
from icereport.report.writing import check_destination, write_atomically
from icereport.settings.config import read_config
from icereport.settings.document import DocumentOptions
from icereport.settings.limits import SUFFIXES

if TYPE_CHECKING:
    from icereport.api.saving import Document

AnyDocument = TypeVar("AnyDocument", bound="Document")


class Destinations:
    """A command's output paths. They are checked here, before the long work starts."""

    def __init__(
        self,
        paths: Sequence[Path],
        chart: str | None = None,
        sources: Sequence[Any] = (),
        config: Path | None = None,
        document_flags: dict[str, Any] | None = None,
        row_values: bool | None = None,
    ) -> None:
        self.paths = paths
        self.chart = chart  # the feature that an image shows
        for path in paths:
            check_destination(path, SUFFIXES)
            if path.suffix.lower() == ".pdf":
                pdf_library()
        self.options = _document_options(paths, config, document_flags or {})
        if row_values is None:
            row_values = read_config(config).settings.get("row_values")
        self.row_values = row_values  # None leaves it to each form
        self.require_apart_from([*sources, config, *self.options.values()])

    def require_apart_from(self, inputs: Sequence[Any]) -> None:
        """Raise if an output is one of these, under any name. Only paths among them count."""
        files = [Path(one).expanduser() for one in inputs if isinstance(one, str | PathLike)]
        for path in filter(Path.exists, self.paths):
            # Text such as a title is no file, and may be too long for a file's name.
            if any(exists(file) and path.samefile(file) for file in files):  # noqa: PTH110
                raise FileError(f"{path} is one of the inputs; write to another file.")

    def shown(self, document: AnyDocument) -> AnyDocument:
        """The document as the terminal may show it. In a pipeline, that is a log that is shared."""
        return document if self.keeps_rows(".txt") else document.private()

    def keeps_rows(self, suffix: str) -> bool:
        """Whether a file with this suffix keeps the rows that a report has."""
        from icereport.api.saving import keeps_rows

        return keeps_rows(suffix, self.row_values)

    def write(self, document: "Document", summarise: bool = True) -> None:
        """Write the document to every path, and print what was done.

        A file that fails does not stop the others. The command then ends with an error.
        """
        failed = []
        # JSON goes first: should the process be killed, every other form can be made from it.
        for path in sorted(self.paths, key=lambda path: path.suffix.lower() != ".json"):
            try:
                content = document.to_bytes(
                    path.suffix, self.chart, row_values=self.row_values, **self.options
                )
                write_atomically(path, content)
            except Exception as error:
                failed.append(path)
                print_error(error, prefix=f"{path} was not written. ")

        if summarise:
            from icereport.report.outline import outline_of
            from icereport.report.writers.terminal import print_outline

            print_outline(
                outline_of(self.shown(document)._results, DocumentOptions.of(self.options))
            )
        written = [path for path in self.paths if path not in failed]
        with_rows = [str(path) for path in written if self.keeps_rows(path.suffix)]
        if with_rows and document.has_row_values:
            *others, last = with_rows
            files = f"{', '.join(others)} and {last} hold" if others else f"{last} holds"
            print(f"{files} single rows; to share without them, give --no-row-values.")
        for path in written:
            print(f"Wrote {path}")
        if failed:
            raise typer.Exit(ERROR)


def _document_options(
    paths: Sequence[Path], config: Path | None, flags: dict[str, Any]
) -> dict[str, Any]:
    """Join the configuration file and the flags, and check them. A flag wins."""
    configured = {}
    if any(path.suffix.lower() in (".html", ".md", ".pdf") for path in paths):
        configured = read_config(config).document
    if flags.get("sign_off") is False:
        configured.pop("signers", None)
    chosen = DocumentOptions.of(configured | flags)
    chosen.protect_commentary(paths)
    # A key in the file is there for whenever a document is written. A flag is for this command.
    DocumentOptions.of(flags | {"static": chosen.static}).require_document(paths)
    return configured | flags
