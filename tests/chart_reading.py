"""Reads numbers back from a chart's SVG, by its axes' ticks, as a reader would."""

import re
from xml.etree import ElementTree

import numpy as np

from icereport.report.charts.colours import palette


class Picture:
    """One chart, drawn by Vega in a browser or by vl-convert."""

    def __init__(self, svg, is_log=False):
        self.is_log = is_log  # whether the vertical axis is
        self.root = ElementTree.fromstring(svg)

    def marks(self, layer):
        """The elements of a layer that charts/definitions.py names. The strip's are left out."""
        return [mark for group in self.groups(rf"plot\d*_{layer}Layer\w*_marks") for mark in group]

    def lines(self, layer):
        """Each line of a layer, as (points, 2): pixels across, and heights in the axis' units."""
        found = []
        for path in self.marks(layer):
            pixels = np.array(re.findall(r"(-?[\d.e-]+),(-?[\d.e-]+)", path.get("d")), dtype=float)
            found.append(np.column_stack([pixels[:, 0], self._heights(pixels[:, 1])]))
        return found

    def heights(self, layer):
        """The heights of a layer's only line."""
        [line] = self.lines(layer)
        return line[:, 1]

    def dots(self, layer):
        """(dots, 2) the middle of each dot, or the start of each rule, in the units of `lines`."""
        pixels = np.array([_offset(mark) for mark in self.marks(layer)]).reshape(-1, 2)
        return np.column_stack([pixels[:, 0], self._heights(pixels[:, 1])])

    def values_across(self, pixels):
        """Pixels across, in the units of the horizontal axis."""
        return _by_ticks(pixels, self.ticks("middle"), along=0)

    def ticks(self, anchor):
        """Labels of the bottom ("middle"), left ("end") or right ("start") axis, and where."""
        for group in self.groups("role-axis-label"):
            texts = [text for text in group if text.get("text-anchor") == anchor and text.text]
            if texts:
                return [(text.text, _offset(text)) for text in texts]
        return []

    @property
    def texts(self):
        return ["".join(text.itertext()) for text in self.root.findall(".//{*}text")]

    def _heights(self, pixels):
        # A label's baseline is a little below its tick.
        if self.is_log:
            return np.exp(_by_ticks(pixels + 3.3, self.ticks("end"), along=1, scale=np.log))
        return _by_ticks(pixels + 3.3, self.ticks("end"), along=1)

    def groups(self, pattern):
        groups = self.root.findall(".//{*}g")
        return [group for group in groups if re.search(pattern, group.get("class", ""))]


def line_colour(text):
    """The colour of the line that a label belongs to. The label may be a darker shade of it."""
    colours = palette()
    of_text = {colours[name]: colours[name[:-5]] for name in colours if name.endswith("-text")}
    return of_text.get(text.get("fill"), text.get("fill"))


def number_in(label):
    """The number that a label shows. 40% is 0.4."""
    value = float(re.sub(r"[^\d.e-]", "", label.replace("−", "-")))
    return value / 100 if label.endswith("%") else value


def _offset(element):
    return tuple(
        map(float, re.search(r"translate\((.*?),(.*?)\)", element.get("transform")).groups())
    )


def _by_ticks(pixels, ticks, along, scale=float):
    ticks = [(label, place) for label, place in ticks if label != "missing"]
    places = [place[along] for _, place in ticks]
    return np.polyval(
        np.polyfit(places, [scale(number_in(label)) for label, _ in ticks], 1), pixels
    )
