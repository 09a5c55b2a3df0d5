"""Writes the outline as a PDF. Slow imports wait: a command asks for the library at its start."""

import json
import unicodedata
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from icereport.errors import FileError, require

if TYPE_CHECKING:
    from icereport.report.blocks import Outline

_PROBE = b"""#set document(date: datetime(year: 2000, month: 1, day: 1))
#sys.inputs.characters.codepoints().join(" ")"""
_CJK = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "FULLWIDTH", "HALFWIDTH", "IDEOGRAPHIC")
_MOST_QUOTED = 6  # characters


def pdf(outline: "Outline", paper: str) -> bytes:
    """A paginated PDF. Typst gets the content as data, so no text is ever read as its markup."""
    from icereport.report.resources import template_text
    from icereport.report.writers.document import document

    typst = pdf_library()  # so that its absence is reported before the charts are drawn
    content = json.dumps(document(outline), ensure_ascii=False)
    fonts = typst.Fonts()
    _require_glyphs(content, fonts)
    layout = template_text("document/pdf.typ").encode()
    inputs = {"content": content, "paper": paper}
    return bytes(typst.compile(layout, format="pdf", sys_inputs=inputs, font_paths=fonts))


def pdf_library() -> Any:
    """The module `typst`, or an error that says how to install it."""
    return require("typst", "Writing a PDF", FileError)


def _require_glyphs(content: str, fonts: Any) -> None:
    """Typst prints an empty box for a character that no font has, unless it is writing PDF/A."""
    by_font: dict[str, str] = defaultdict(str)
    for character in sorted(set(content)):
        if not character.isascii() and character.isprintable():
            by_font[_font_for(character)] += character
    typst = pdf_library()
    for font, characters in by_font.items():
        inputs = {"characters": characters}
        try:
            typst.compile(_PROBE, sys_inputs=inputs, font_paths=fonts, pdf_standards=["a-2b"])
        except typst.TypstError:
            raise FileError(
                f"No font on this machine has all of the characters “{characters[:_MOST_QUOTED]}”, "
                f"so the PDF would show empty boxes; install the font {font}, or write a .html "
                "with `static` (--static)."
            ) from None


def _font_for(character: str) -> str:
    """A free font that has the character's script."""
    name = unicodedata.name(character, "CJK")
    if name.startswith(_CJK):
        return "Noto Sans CJK (the package fonts-noto-cjk)"
    if unicodedata.category(character) == "So":
        return "Noto Color Emoji or Noto Sans Symbols"
    if unicodedata.category(character)[0] in "LM":
        return f"Noto Sans, for {name.split()[0].title()} (the package fonts-noto-core)"
    return "Noto Sans (the package fonts-noto-core)"
