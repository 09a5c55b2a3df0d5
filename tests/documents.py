"""Helpers for the tests of the document: a small audit with every section, and ways to read it."""

import html
import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pdfplumber

import icereport

# Markup of HTML, SVG, Typst and Jinja, and a character that XML forbids.
ODD_NAME = '#panic("x") </svg><script>1</script> {{a}} *b* \\ \x07'


def cost(rows):
    return 3 * rows.age * np.where(rows.kind == "u", 1, -2) + 2 * rows[ODD_NAME] + 5


def table(count=80):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": random.uniform(size=count),
            "kind": random.choice(["u", "v"], count),
            ODD_NAME: random.uniform(size=count),
            "region": random.choice(["north", "south"], count),
            "customer": [f"C{number:03}" for number in range(count)],
        }
    )


def full_report():
    """It has a failed check, a segment, a pair, a row of interest and a lineup."""
    X = table()
    y = cost(X) + np.random.default_rng(1).normal(scale=0.3, size=len(X))
    report = icereport.explain(
        cost,
        X,
        y.rename("cost"),
        title="Costs <b> #[1] Возраст",
        features=["age", "kind", ODD_NAME],
        grid=6,
        held_out=True,
        segments=["region"],
        id_column="customer",
        threshold=5,
        profiles=[7],
        lineups=["age"],
        lineup_panels=5,
        jobs=1,
    )
    return icereport.check(report, increasing=["age", ODD_NAME]).report


def words_of(page):
    """The text of a static page, outside its charts."""
    body = re.sub(r"<svg.*?</svg>", " ", page.partition("<body>")[2], flags=re.DOTALL)
    body = re.sub(r"</?(b|a|span|bdi|code)\b[^>]*>", "", body)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def charts_of(page):
    """Each chart of a static page, as its description and its SVG element."""
    found = map(ElementTree.fromstring, re.findall(r"<svg.*?</svg>", page, flags=re.DOTALL))
    return [(svg.get("aria-label"), svg) for svg in found if svg.get("role") == "img"]


def open_pdf(content):
    return pdfplumber.open(io.BytesIO(content))


def _box(char):
    """A slanted character fills only the middle of the upright box around it."""
    box = np.array([char[side] for side in ("x0", "top", "x1", "bottom")])
    if min(np.abs(char["matrix"][:2])) < 1e-3:
        return box
    middle = np.tile((box[:2] + box[2:]) / 2, 2)
    return middle + (box - middle) / 4


def spilt_text(pdf, margin=45):
    """Each place where characters lie on each other or beyond the margin: page, problem, text."""
    found = []
    for number, page in enumerate(pdf.pages, 1):
        # A value in a chart is written twice in one place, first as its halo.
        chars = [char for char in page.dedupe_chars(tolerance=0.01).chars if char["text"].strip()]
        left, top, right, bottom = np.array([_box(char) for char in chars]).T
        wide = np.minimum.outer(right, right) - np.maximum.outer(left, left)
        high = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top)
        # Kerning and accents share a little of their boxes.
        overlaps = (wide > 0.4 * np.minimum.outer(right - left, right - left)) & (
            high > 0.4 * np.minimum.outer(bottom - top, bottom - top)
        )
        problems = {
            "overlap": np.triu(overlaps, 1).any(axis=1),
            "beyond the margin": (left < margin) | (right > page.width - margin),
        }
        for problem, is_at in problems.items():
            if is_at.any():
                found.append(
                    (number, problem, "".join(np.array([c["text"] for c in chars])[is_at]))
                )
    return found
