"""Saves a report or a comparison to a file, and displays it in a notebook."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any

from icereport.render.v8 import require_v8
from icereport.render.writing import check_destination, write_atomically
from icereport.settings.limits import SUFFIXES


class Document(ABC):
    """What reports and comparisons have in common."""

    def save(self, path: str | PathLike[str], feature: Any = None) -> None:
        """Write a file, in the format that its suffix names: .html, .json, .md, .png or .svg.

        An image shows the chart of `feature`, or by default that of the leading feature.
        A failed write leaves the old file whole.
        """
        path = Path(path).expanduser()
        check_destination(path, SUFFIXES)
        write_atomically(path, self.to_bytes(path.suffix, feature))

    def to_bytes(self, suffix: str, feature: Any = None) -> bytes:
        """What `save` would write to a file with this suffix."""
        suffix = suffix.lower()
        if suffix == ".json":
            return self.to_json()
        if suffix in (".png", ".svg"):
            from icereport.render.charts.images import image

            require_v8()
            return image(self.chart(feature), suffix)
        if suffix == ".md":
            return self.to_markdown().encode()
        return self.to_html().encode()

    @abstractmethod
    def to_html(self) -> str:
        """One self-contained page."""

    @abstractmethod
    def to_markdown(self) -> str:
        """A short summary."""

    @abstractmethod
    def to_json(self) -> bytes:
        """Everything, in the form that `icereport.load` opens."""

    @abstractmethod
    def chart(self, feature: Any = None) -> Any:
        """The Altair chart of one feature."""

    def _repr_html_(self) -> str:
        from icereport.render.page.assets import environment

        # An iframe keeps the page's styles and ids apart from the notebook's.
        return environment().get_template("notebook.html").render(page=self.to_html())
