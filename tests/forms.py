"""Reads the text of a report or a comparison back from each of its five forms."""

import html
import re

from markdown_it import MarkdownIt

from icereport.report.outline import outline_of
from icereport.report.writers.terminal import print_outline

from documents import open_pdf


def lines_of_html(page):
    """A line for each paragraph and for each row of a table."""
    page = re.sub(r"<(script|style|svg)\b.*?</\1>", "", page, flags=re.DOTALL)
    page = re.sub(r"</(tr|p|li|dd)>", "\0", page)
    text = html.unescape(re.sub(r"<[^>]+>", " ", page)).replace("\u2060", "")
    return [" ".join(line.split()) for line in text.split("\0")]


def five_forms(document, capsys):
    """Each form's lines of text."""
    print_outline(outline_of(document._results))
    with open_pdf(document.to_bytes(".pdf", charted_features=0)) as pdf:
        printed = [line for page in pdf.pages for line in page.extract_text().splitlines()]
    static = document.to_bytes(".html", static=True, charted_features=0).decode()
    comment = MarkdownIt("commonmark").enable("table").render(document.to_markdown())
    return {
        "page": lines_of_html(document.to_html()),
        "static": lines_of_html(static),
        "pdf": printed,
        "markdown": lines_of_html(comment),
        "terminal": [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()],
    }
