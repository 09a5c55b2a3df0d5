"""Fits an axis' labels into the room that a chart has: thins, turns and shortens them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from unicodedata import east_asian_width

import numpy as np

from icereport.report.axes import AxisLayout

_CHARACTER_WIDTH = 6.4  # pixels
_LINE_HEIGHT = 11
_MOST_CHARACTERS = 18


@dataclass(frozen=True)
class Ticks:
    """The ticks that fit along a horizontal axis."""

    values: list[float]
    labels: list[str]
    angle: int  # of the labels, in degrees
    room: int  # the pixels that they need beneath the axis


def fit_ticks(layout: AxisLayout, width: float) -> Ticks:
    """Levels turn on their side when they do not fit in `width` pixels. Numbers are thinned."""
    labels = shortened(layout.labels) if layout.nominal else layout.labels
    pixels = np.array(layout.ticks) * width
    angle = _angle(pixels, labels) if layout.nominal else 0

    if angle == 0:
        widths = [text_width([label]) + 8 for label in labels]
        room = 22.0
    else:
        sine = abs(np.sin(np.radians(angle)))
        widths = [0.9 * _LINE_HEIGHT / sine] * len(labels)
        room = 18 + text_width(labels) * sine

    kept = thinned(pixels, widths)
    values = [layout.ticks[index] for index in kept]
    return Ticks(values, [labels[index] for index in kept], angle, round(room))


def thinned(pixels: np.ndarray, widths: Sequence[float]) -> list[int]:
    """The indices of labels that do not overlap. The last, which may be "missing", is kept."""
    kept: list[int] = []
    for index in reversed(range(len(pixels))):
        if kept:
            neighbour = kept[-1]
            if pixels[neighbour] - pixels[index] < (widths[neighbour] + widths[index]) / 2:
                continue
        kept.append(index)
    return kept[::-1]


def text_width(labels: Sequence[str]) -> float:
    """About how many pixels the longest label takes."""
    return _CHARACTER_WIDTH * max(map(_columns, labels), default=0)


def shortened(labels: Sequence[str], most: int = _MOST_CHARACTERS) -> list[str]:
    """Cut long labels to about `most` characters, and keep them different from one another."""
    long = [label for label in labels if len(label) > most]
    # Words that all the long labels start with tell none of them apart.
    shared = 0
    if len(long) > 1:
        shared = len(re.sub(r"[^\W_]*$", "", commonprefix(long)))  # noqa: RUF071 (not paths)

    short = []
    for label in labels:
        if len(label) > most and shared > 1:
            label = "…" + label[shared:]
        if len(label) > most:
            tail = most // 3
            label = f"{label[: most - tail - 1]}…{label[-tail:]}"
        short.append(label)
    if len(set(short)) < len(set(labels)):
        return [f"{number}. {label}" for number, label in enumerate(short, 1)]
    return short


def _columns(label: str) -> int:
    """Chinese, Japanese and Korean characters are as wide as two others."""
    return len(label) + sum(east_asian_width(character) in "WF" for character in label)


def _angle(pixels: np.ndarray, labels: Sequence[str]) -> int:
    gap = np.diff(pixels).min(initial=np.inf)
    if text_width(labels) + 8 <= gap:
        return 0
    first_overhangs = 0.7 * text_width(labels[:1]) > pixels[0] + 44
    if gap < 20 or first_overhangs:
        return -90
    return -45
