"""
Draws plots as SVG without a browser, for the static page and the PDF.

It does what js/chart.js does in a page: each kind of chart is compiled from Vega-Lite once, and
then given each plot's data, values and size.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cache
from typing import Any
from xml.etree import ElementTree

import vl_convert
from msgspec import Struct

from icereport.errors import LimitError
from icereport.report.charts.axes import NO_TICKS, fit_ticks, wrapped
from icereport.report.charts.colours import palette
from icereport.report.charts.definitions import blank_spec
from icereport.report.charts.layers import Spec
from icereport.report.charts.plot import DEFAULT_VALUES, Kind, Plot, Record

ROWS_DRAWN = 100  # more lines than this run together on paper
STRIP_HEIGHT = 36  # pixels
_NARROWEST = 40  # of a plotting area
_LEEWAY = 4  # a picture may be this much wider than was asked

_FONTS = "'Liberation Sans', Arial, Helvetica, sans-serif"
_NAMESPACE = "http://www.w3.org/2000/svg"
# In JSON: an escaped backslash, which is to be passed over, or a character that XML forbids.
_NOT_IN_XML = re.compile(r"(\\\\)|\\[bf]|\\u00[01][0-9a-f]|\\ufff[ef]")
_LONG_DECIMAL = re.compile(r"-?\d+\.\d{2,}(?:e-?\d+)?")
_FOR_A_LIVE_PAGE = ("class", "role", "aria-", "pointer-events", "font-family", "version", "cursor")
_DRAW_SOMETHING = "import vl_convert; vl_convert.vega_to_svg({'marks': []})"


class Picture(Struct):
    """A drawing, with its size in pixels. It is never scaled to fit."""

    svg: str
    width: float
    height: float


def pictures(wanted: Iterable[tuple[Plot, int, int]]) -> list[Picture]:
    """
    Draw each plot, given the width of its whole picture and the height of its plotting area.

    A picture has the axes, and the strip beneath. Titles, captions and legends are left to the
    writer, who sets them as text that wraps and can be searched.
    """
    require_v8()
    return [_picture(plot, width, plot.height or height) for plot, width, height in wanted]


def for_paper(plot: Plot) -> Plot:
    """In a small chart, the cut-off's label would hide lines. The caption names such marks."""
    parts = [plot.caption]
    if plot.values.get("labelCutOff", True):
        parts += [f"red dashes: {record['label']}" for record in plot.data.get("cutOff", [])]
    if "series" in plot.lines and plot.kind == "curves":
        parts.append("heavy lines in colour: the groups’ averages")
    if plot.strip is not None and plot.strip.data.get("shading"):
        parts.append("shaded: where the slopes differ most")
    if plot.strip is not None:
        parts.append(f"below: {plot.strip.caption.replace('Where', 'where')}")
    caption = "; ".join(part.rstrip(".") for part in parts if part)
    return replace(plot, caption=caption).with_values(labelCutOff=False)


def fitted(plot: Plot, width: int, height: int) -> tuple[dict[str, Any], dict[str, list[Record]]]:
    """The values and the data sets that a definition reads, for a plotting area of this size."""
    layout = plot.layout
    has_axis = plot.strip is None
    ticks = fit_ticks(layout, width) if has_axis else NO_TICKS
    frame: Spec = {"x": layout.x, "nominal": layout.nominal, "ticks": asdict(ticks)}
    frame |= {"width": width, "height": height}
    values = DEFAULT_VALUES | plot.values | frame

    titles = []
    if has_axis and layout.title:
        text = wrapped(layout.title, width + 2 * min(values["left"], values["right"]))
        titles.append({"text": text, "x": width / 2, "y": height + ticks.room, "align": "center"})
    if plot.y_title:
        text = wrapped(plot.y_title, width + values["left"])
        place = {"x": 4 - values["left"], "y": -6 - 14 * len(text), "align": "left"}
        titles.append({"text": text, **place})
    lines = {name: lines.records() for name, lines in plot.lines.items()}
    return values, plot.data | lines | {"titles": titles}


def drawable(value: Any) -> str:
    """JSON without control characters. vl-convert aborts the process on one in a label."""
    return _NOT_IN_XML.sub(lambda found: found[1] or "\ufffd", json.dumps(value))


def require_v8() -> None:
    """Raise an error if drawing a chart outside a browser would abort this process."""
    if sys.platform == "win32":
        return
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit != resource.RLIM_INFINITY and not _starts_under(limit):
        raise LimitError(
            f"Charts cannot be drawn as images under this limit on virtual memory "
            f"({limit / 2**30:.0f} GiB); run `ulimit -v unlimited`, or write an interactive "
            ".html page, or save .json and render it on another machine."
        )


@cache
def _starts_under(limit: int) -> bool:
    """The child inherits `limit`, which is passed only so that each limit is tried once."""
    trial = subprocess.run([sys.executable, "-P", "-c", _DRAW_SOMETHING], capture_output=True)
    return trial.returncode == 0


def _picture(plot: Plot, width: int, height: int) -> Picture:
    margins = DEFAULT_VALUES | plot.values
    left = margins["left"]
    inner_width = max(width - left - margins["right"], _NARROWEST)
    root = _stack(plot, inner_width, height, left)
    # Labels are measured only as they are drawn, and may need more room than was left for them.
    excess = int(root.attrib["width"]) - width
    if excess > _LEEWAY:
        root = _stack(plot, max(inner_width - excess, _NARROWEST), height, left)

    _tidy(root)
    root.attrib |= {
        "xmlns": _NAMESPACE,
        "font-family": _FONTS,
        "role": "img",
        "aria-label": json.loads(drawable(plot.description)),
    }
    svg = ElementTree.tostring(root, encoding="unicode")
    return Picture(svg, float(root.attrib["width"]), float(root.attrib["height"]))


def _stack(plot: Plot, width: int, height: int, left: int) -> ElementTree.Element:
    """A chart above its strip, with their plotting areas in line, and at least `left` pixels in."""
    parts = [ElementTree.fromstring(svg_of(plot, width, height))]
    if plot.strip is not None:
        parts.append(ElementTree.fromstring(svg_of(plot.strip, width, STRIP_HEIGHT)))

    # Vega puts everything in one group, which it moves aside by the room that the labels took.
    groups = [part.findall(f"{{{_NAMESPACE}}}g")[0] for part in parts]
    origins = [list(map(int, re.findall(r"\d+", group.attrib["transform"]))) for group in groups]
    left = max(left, *(x for x, _ in origins))
    right, bottom = 0, 0
    for part, group, (x, y) in zip(parts, groups, origins, strict=True):
        group.set("transform", f"translate({left},{bottom + y})")
        right = max(right, left - x + int(part.attrib["width"]))
        bottom += int(part.attrib["height"])
    size = {"width": str(right), "height": str(bottom), "viewBox": f"0 0 {right} {bottom}"}
    root = ElementTree.Element("svg", size)
    root.extend(groups)
    return root


def svg_of(plot: Plot, width: int, height: int) -> str:
    """One plot as Vega draws it, with a plotting area of this size. Nothing is fetched."""
    values, data = fitted(plot, width, height)
    spec = _with_data(_compiled(plot.kind), data, is_lit=values["lit"] >= 0)
    given = {"plot": values, "plot_lit": values["lit"]}
    spec["signals"] = [
        signal | {"value": given[signal["name"]]} if signal["name"] in given else signal
        for signal in spec["signals"]
    ]
    spec |= {"width": width, "height": height, "autosize": "pad", "padding": 1}
    return vl_convert.vega_to_svg(drawable(spec), allowed_base_urls=[])


@cache
def _compiled(kind: Kind) -> Spec:
    return vl_convert.vegalite_to_vega(blank_spec(kind, palette()))


def _with_data(compiled: Spec, data: dict[str, list[Record]], is_lit: bool) -> Spec:
    """Fill in the data. Layers that would be empty are left out, as Vega would compile them."""
    parents = {one["name"]: one.get("source") for one in compiled["data"]}
    given = {name: data.get(name.removeprefix("plot_"), []) for name in parents if "plot_" in name}
    marks, needed = [], set()
    for mark in compiled["marks"]:
        sources = [mark["from"].get("facet", mark["from"])["data"]]
        while parents[sources[-1]]:
            sources.append(parents[sources[-1]])
        is_empty = given.get(sources[-1]) == []
        if not is_empty and (is_lit or not mark["name"].startswith(("plot_lit", "plot_cursor"))):
            marks.append(mark)
            needed.update(sources)
    kept = [
        one | {"values": given[one["name"]]} if one["name"] in given else one
        for one in compiled["data"]
        if one["name"] in needed
    ]
    return compiled | {"data": kept, "marks": marks}


def _tidy(element: ElementTree.Element) -> None:
    """Make an SVG small, and let it stand on its attributes alone."""
    element.tag = element.tag.removeprefix(f"{{{_NAMESPACE}}}")
    for name in list(element.attrib):
        if name.startswith(_FOR_A_LIVE_PAGE):
            del element.attrib[name]
    if "d" in element.attrib:
        element.set("d", _LONG_DECIMAL.sub(_rounded, element.attrib["d"]))
    if element.get("transform", "").startswith("translate"):
        element.set("transform", _LONG_DECIMAL.sub(_rounded, element.attrib["transform"]))
    if element.tag in ("path", "line"):
        _fade_by_paint(element)

    for child in list(element):
        is_invisible = _is_invisible(child)
        _tidy(child)
        if is_invisible or (child.tag == "g" and not len(child)):
            element.remove(child)


def _is_invisible(element: ElementTree.Element) -> bool:
    """Vega gives each group a background and a foreground, which here have no paint."""
    is_backdrop = element.get("class") in ("background", "foreground")
    return is_backdrop and not {"fill", "stroke"} & set(element.attrib)


def _fade_by_paint(element: ElementTree.Element) -> None:
    """In a PDF, `opacity` makes each line a layer of its own, which is large and slow to show."""
    opacity = float(element.attrib.pop("opacity", 1))
    if opacity == 1:
        return
    for paint in ("fill-opacity", "stroke-opacity"):
        element.set(paint, f"{opacity * float(element.get(paint, 1)):.2g}")


def _rounded(number: re.Match[str]) -> str:
    return f"{float(number[0]):.1f}"
