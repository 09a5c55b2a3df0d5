"""What reports and comparisons share: files by suffix, and display in a notebook."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any

from icereport.render.page.assets import environment
from icereport.render.writing import check_destination, write_atomically
from icereport.settings.limits import SUFFIXES


class Document(ABC):
    def save(self, path: str | PathLike[str], feature: Any = None) -> None:
        """
        Write a .html, .json or .md file: the suffix decides. A .png or .svg file gets the chart of
        `feature`, or of the leading one. A failed write leaves the old file whole.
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

            return image(self.chart(feature), suffix)
        return (self.to_markdown() if suffix == ".md" else self.to_html()).encode()

    @abstractmethod
    def to_html(self) -> str: ...

    @abstractmethod
    def to_markdown(self) -> str: ...

    @abstractmethod
    def to_json(self) -> bytes: ...

    @abstractmethod
    def chart(self, feature: Any = None) -> Any: ...

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and ids apart from the notebook's.
        return environment().get_template("notebook.html").render(page=self.to_html())
