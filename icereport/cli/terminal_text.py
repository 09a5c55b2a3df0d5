"""Prints text in the terminal, so that no name in it is read as markup or a command."""

from rich.console import Console
from rich.text import Text


def print_line(console: Console, text: str, style: str = "") -> None:
    """Print one line, and leave its wrapping to the terminal."""
    console.print(plain_text(text, style), soft_wrap=True)


def plain_text(text: str, style: str = "") -> Text:
    """Text that is safe to print, whatever names it quotes.

    It is never read as markup. Control characters become spaces, so that a name cannot hold an
    escape sequence, or start a line that a CI runner would take as a command.
    """
    printable = "".join(character if character.isprintable() else " " for character in text)
    return Text(printable, style=style)
