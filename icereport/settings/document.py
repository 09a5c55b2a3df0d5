"""The settings of `save`, most of them for the static page and the PDF. None changes a result."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict

from icereport.errors import FileError, SettingsError
from icereport.settings.options import Options, names, one_of, option, optional, switch, whole

_USUAL_SIGNERS = ("Prepared by", "Validated by", "Approved by")
_LONGEST_DATE = 60  # characters
_LONGEST_COMMENTARY = 200_000  # bytes
_WITH_WORDS = (".html", ".md", ".pdf")


def _date(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ", timespec="minutes")
    if isinstance(value, datetime.date):
        return value.isoformat()
    # The text is printed as it is, so a word such as "today" would date nothing.
    if isinstance(value, str) and len(value) <= _LONGEST_DATE and any(map(str.isdigit, value)):
        return value
    raise ValueError('a date, or a short text such as "2026-03-31" or "Q1 2026"')


def _roles(value: Any) -> tuple[str, ...]:
    roles = names(value)
    if not all(isinstance(role, str) and role.strip() for role in roles):
        raise ValueError('a list of roles or names, such as ["Model owner", "Validator"]')
    return roles


def _file(value: Any) -> Path:
    if not isinstance(value, str | PathLike) or "\n" in str(value) or not str(value):
        raise ValueError("the path of a Markdown file")
    return Path(value).expanduser()


@dataclass(frozen=True, eq=False)
class DocumentOptions(Options):
    """How a report or a comparison is written as a document."""

    static: bool = option(
        False, switch, "Write .html as the document: the whole audit, with no script.", "switch"
    )
    commentary: Path | None = option(
        None,
        optional(_file),
        "A Markdown file of your own words. Text before any heading is your opinion, on the first "
        "page. A heading that names a feature or a rule puts its text there.",
        metavar="FILE.md",
    )
    date: str | None = option(
        None,
        optional(_date),
        "The date to print in the document. Without it there is none.",
        metavar="DATE",
    )
    sign_off: bool = option(False, switch, "Add a block for signatures to the document.", "switch")
    signers: tuple[str, ...] = option(
        (),
        _roles,
        "The roles or names in the block for signatures, which this turns on.",
        "repeat",
        "ROLE",
    )
    charted_features: int = option(
        60,
        whole(0),
        "How many features get a section of charts in the document, over all classes or "
        "outputs. Those that a finding or a broken rule points to come first.",
        metavar="N",
    )
    paper: str = option("a4", one_of("a4", "letter"), "The PDF's paper.", metavar="a4|letter")

    @property
    def signature_lines(self) -> tuple[str, ...]:
        """Who is to sign. It is empty if there is no block for signatures."""
        if self.sign_off and not self.signers:
            return _USUAL_SIGNERS
        return self.signers

    def gives_document(self, suffix: str) -> bool:
        """Whether a file with this suffix is written as the document."""
        return suffix.lower() == ".pdf" or (self.static and suffix.lower() == ".html")

    def read_commentary(self) -> str:
        """The text of the commentary. It is empty without one."""
        if self.commentary is None:
            return ""
        try:
            with self.commentary.open("rb") as file:
                content = file.read(_LONGEST_COMMENTARY + 1)
        except OSError as error:
            raise FileError(
                f"Cannot read the commentary {self.commentary}: {error.strerror}; check the path."
            ) from None
        if len(content) > _LONGEST_COMMENTARY:
            raise FileError(
                f"The commentary {self.commentary} is over {_LONGEST_COMMENTARY:,} bytes; "
                "shorten it, and leave out any embedded pictures."
            )
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise FileError(
                f"The commentary {self.commentary} is not text in UTF-8; save it as Markdown, in "
                "that encoding."
            ) from None

    def protect_commentary(self, paths: Iterable[Path]) -> None:
        """Raise if the commentary cannot be read, or if one of these files would replace it."""
        self.read_commentary()
        for path in paths:
            if self.commentary and path.exists() and path.samefile(self.commentary):
                raise FileError(f"{path} is the commentary; write to another file.")

    def require_document(self, paths: Sequence[Path]) -> None:
        """Raise if something was asked for that none of these files can show."""
        if self.commentary and not any(path.suffix.lower() in _WITH_WORDS for path in paths):
            raise SettingsError(
                "A commentary is not kept in JSON or in an image; write a .html, .md or .pdf."
            )
        is_wanted = self.date is not None or self.signature_lines
        if is_wanted and not any(self.gives_document(path.suffix) for path in paths):
            raise SettingsError(
                "Only the document has a date and a block for signatures; write a .pdf, or a "
                ".html with `static` (--static)."
            )


class DocumentKeywords(TypedDict, total=False):
    """The keywords of `save`, for type checkers and editors."""

    static: bool
    commentary: str | PathLike[str] | None
    date: str | datetime.date | None
    sign_off: bool
    signers: Sequence[str]
    charted_features: int
    paper: Literal["a4", "letter"]
