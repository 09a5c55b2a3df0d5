"""Fits blocks of Markdown into the size that GitHub allows a comment."""

from collections.abc import Sequence

import numpy as np

# A comment takes 65,536 characters. Stopping short leaves room for the action's marker and link.
MOST_BYTES = 60_000
_BYTES_AROUND_A_BLOCK = 200  # for the tags that fold it, and the line that says what was cut


class Comment:
    """Takes blocks in order of importance, leaves out what does not fit, and says how much."""

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._room = MOST_BYTES
        self._lost_a_block = False

    def add(
        self,
        lines: Sequence[str],
        header: Sequence[str] = (),
        folded: str = "",
        most_bytes: int = MOST_BYTES,
    ) -> None:
        """
        Add as many of `lines` as fit in `most_bytes` and in the room that is left.

        `header` goes above them. With `folded`, the block is collapsed under that title.
        """
        if not any(lines):
            return
        overhead = _size("\n".join([*header, folded])) + _BYTES_AROUND_A_BLOCK
        room = min(self._room, most_bytes) - overhead
        line_ends = np.cumsum([_size(line) + 1 for line in lines])
        fitting = int(np.searchsorted(line_ends, room))
        if not fitting:
            self._lost_a_block = True
            return

        block = "\n".join([*header, *lines[:fitting]])
        if fitting < len(lines):
            block += f"\n\n… and {len(lines) - fitting:,} more, in the HTML report."
        if folded:
            block = f"<details><summary>{folded}</summary>\n\n{block}\n\n</details>"
        self._blocks.append(block)
        self._room -= _size(block) + 2

    def text(self, footer: str) -> str:
        """The whole comment, with `footer` in small type at its end."""
        blocks = list(self._blocks)
        if self._lost_a_block:
            blocks.append("The rest does not fit in a comment; see the HTML report.")
        blocks.append(f"<sub>{footer}</sub>")
        return "\n\n".join(blocks) + "\n"


def _size(text: str) -> int:
    return len(text.encode())
