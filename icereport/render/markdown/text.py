"""GitHub's Markdown: anyone's text stays text, mentions nobody, and the whole fits in a comment."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from icereport.maths.grids import spread_out
from icereport.render.words.sentence import Name, Sentence
from icereport.results.checks import CheckResult, overall
from icereport.results.curves import Curves

# A comment takes 65,536 characters. Counting bytes, and stopping short, leaves room for a marker and a link.
MOST_BYTES = 60_000
_MOST_NAME = 120
_MOST_TEXT = 600
_BLOCKS = "▁▂▃▄▅▆▇█"
_SPARK_POINTS = 12
_STATUS = {"passed": "✅", "warning": "⚠️", "failed": "❌"}


def plain(text: str) -> str:
    """Markup characters become entities. A word joiner breaks mentions, references, emoji codes and bare links."""
    escaped = re.sub(
        r"[\\`*_\[\]<>|~$&#@!]", lambda found: f"&#{ord(found[0])};", _one_line(text, _MOST_TEXT)
    )
    return re.sub(
        r"(&#64;|&#35;|:(?=[\w/+-])|\bwww(?=\.)|\bGH(?=-\d))",
        r"\1&#8288;",
        escaped,
        flags=re.IGNORECASE,
    )


def code(name: str) -> str:
    """GitHub mentions and links nothing inside code."""
    text = _one_line(name, _MOST_NAME)
    if text and not re.search(r"[`|\\<]", text):
        return f"`{text}`"
    return "<code>" + re.sub(r"[^\w ]|_", lambda found: f"&#{ord(found[0])};", text) + "</code>"


def sentence(said: Sentence) -> str:
    def part(text: str) -> str:
        lead, trail = " " * text.startswith(" "), " " * (text.endswith(" ") and text != " ")
        return code(text) if isinstance(text, Name) else lead + plain(text) + trail

    return "".join(map(part, said.parts))


def sparkline(curves: Curves | None, height: float | None = None) -> str:
    """The average curve; `height` is the range that the tallest block stands for."""
    if curves is None:
        return "–"
    x = curves.axis.positions
    count = len(spread_out(len(x), _SPARK_POINTS))
    values = (
        curves.pdp[:count]
        if curves.axis.nominal
        else np.interp(np.linspace(x[0], x[-1], count), x, curves.pdp)
    )
    height = max(height or float(np.ptp(values)), 100 * curves.noise) or 1
    return "".join(
        _BLOCKS[level] for level in np.round(7 * (values - values.min()) / height).astype(int)
    )


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def check_verdict(checks: tuple[CheckResult, ...]) -> str:
    status = overall(checks)
    if status is None:
        return ""
    count = sum(check.status == status for check in checks)
    words = {"passed": "passed", "warning": "gave a warning", "failed": "failed"}[status]
    return f"{_STATUS[status]} {count:,} of {len(checks):,} {'check' if len(checks) == 1 else 'checks'} {words}."


def check_lines(checks: Sequence[CheckResult], passed: bool) -> list[str]:
    chosen = sorted(
        (check for check in checks if (check.status == "passed") == passed), key=lambda c: c.status
    )
    return [
        f"- {_STATUS[c.status]} `{c.rule}` {code(c.subject)}: {plain(c.detail)}" for c in chosen
    ]


class Comment:
    """Blocks in order of importance. What does not fit is left out, and the comment says how much."""

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._room = MOST_BYTES
        self._is_cut = False

    def add(
        self,
        lines: Sequence[str],
        header: Sequence[str] = (),
        folded: str = "",
        most_bytes: int = MOST_BYTES,
    ) -> None:
        if not any(lines):
            return
        room = min(self._room, most_bytes) - len("\n".join([*header, folded]).encode()) - 200
        fitting = int(np.searchsorted(np.cumsum([len(line.encode()) + 1 for line in lines]), room))
        if not fitting:
            self._is_cut = True
            return
        block = "\n".join([*header, *lines[:fitting]])
        if fitting < len(lines):
            block += f"\n\n… and {len(lines) - fitting:,} more, in the HTML report."
        if folded:
            block = f"<details><summary>{folded}</summary>\n\n{block}\n\n</details>"
        self._blocks.append(block)
        self._room -= len(block.encode()) + 2

    def text(self, footer: str) -> str:
        cut = ["The rest does not fit in a comment; see the HTML report."] * self._is_cut
        return "\n\n".join([*self._blocks, *cut, f"<sub>{footer}</sub>"]) + "\n"


def _one_line(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1] + "…"
