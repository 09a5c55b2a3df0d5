"""Makes a chart's SVG fit for a document: small, described, and standing on attributes alone."""

import re
from xml.etree import ElementTree

from icereport.report.document.content import Picture

# The PDF always has the second font. It is narrower than the one that labels were measured in.
_FONTS = "'Liberation Sans', Arial, Helvetica, sans-serif"
_NAMESPACE = "http://www.w3.org/2000/svg"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LONG_DECIMAL = re.compile(r"-?\d+\.\d{2,}(?:e-?\d+)?")
_FOR_A_LIVE_PAGE = ("class", "role", "aria-", "pointer-events", "font-family", "version")


def picture_of(svg: str, description: str) -> Picture:
    """Tidy an SVG of our own making. `description` is what a screen reader says for it."""
    root = ElementTree.fromstring(_NOT_IN_XML.sub("\ufffd", svg))
    _tidy(root)
    _, _, width, height = root.attrib["viewBox"].split()
    root.attrib |= {
        "xmlns": _NAMESPACE,
        "width": width,
        "height": height,
        "font-family": _FONTS,
        "role": "img",
        "aria-label": _NOT_IN_XML.sub("\ufffd", description),
    }
    return Picture(ElementTree.tostring(root, encoding="unicode"), float(width), float(height))


def _tidy(element: ElementTree.Element) -> None:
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
