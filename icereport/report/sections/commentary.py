"""
The author's own words, from a Markdown file.

Text before any heading is the opinion. A heading that names a feature or a rule puts its text
there, and any other starts a section. Nothing in the file becomes markup or a link.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from icereport.report.blocks import (
    Block,
    Detail,
    Outline,
    Point,
    Remark,
    Section,
    Span,
    Style,
    Text,
    linked,
    note,
    plain_text,
    text,
)
from icereport.report.words.sentence import Name, feature_link
from icereport.results.audit import Audit


@dataclass(frozen=True)
class Commentary:
    """The file's paragraphs, by where they go."""

    opinion: list[Text]
    on_features: dict[str, list[Text]]
    on_rules: dict[str, list[Text]]
    sections: dict[str, list[Text]]


def commentary_of(markdown: str, audit: Audit) -> Commentary:
    """Sort the text by its headings. Text under two like headings is joined."""
    features = audit.outputs[0].with_curves
    rules = [check.rule for check in audit.checks]
    rules += [f"{check.rule}: {check.subject}" for check in audit.checks]
    found = Commentary([], {}, {}, {})
    paragraphs = found.opinion
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    for node in SyntaxTreeNode(parser.parse(markdown)).children:
        if node.type != "heading":
            paragraphs += _paragraphs(node)
            continue
        # As typed, a name such as __a__ is not emphasis.
        spellings = [node.children[0].content, plain_text(list(_spans(node)))]
        if name := _named(spellings, features):
            paragraphs = found.on_features.setdefault(name, [])
        elif name := _named(spellings, rules):
            paragraphs = found.on_rules.setdefault(name, [])
        else:
            paragraphs = found.sections.setdefault(spellings[-1] or "Commentary", [])
    return found


def with_commentary(outline: Outline, commentary: Commentary) -> Outline:
    """The outline with each of the author's texts in its place."""
    sections = {section.id: section for section in outline.sections}
    also = []
    for rule, paragraphs in commentary.on_rules.items():
        blocks = sections["checks"].blocks
        # Beneath the rule's first result, which is its worst.
        said = [plain_text(one.text) if isinstance(one, Point) else "" for one in blocks]
        place = 1 + next(
            index
            for index, words in enumerate(said)
            if words.startswith((f"{rule}: ", f"{rule}. "))
        )
        blocks.insert(place, Remark(_about(rule), paragraphs))
        also.append(linked(Name(rule), "#checks"))
    for name, paragraphs in commentary.on_features.items():
        remark = Remark(_about(name), paragraphs, feature=name)
        sections["curves"].blocks.append(remark)
        also.append(linked(Name(name), feature_link(name)))
    own = []
    for number, (title, paragraphs) in enumerate(commentary.sections.items(), 1):
        remark = Remark(text("The author, on ", Span(title)), paragraphs)
        own.append(Section(f"author-{number}", title, [remark]))
        also.append(linked(Span(title), f"#author-{number}"))

    opening: list[Block] = list(outline.opening)
    if commentary.opinion:
        opening.append(Remark(text("The author’s opinion"), commentary.opinion, detail=Detail.GIST))
    if also:
        listed = [span for link in also for span in text(", ", link)][1:]
        opening.append(note("The author also writes on ", listed, "."))
    # The author's sections follow what was found, and come before the reference material.
    ids = [section.id for section in outline.sections]
    place = ids.index("segments")
    in_order = [*outline.sections[:place], *own, *outline.sections[place:]]
    return replace(outline, opening=opening, sections=in_order)


def _about(name: str) -> Text:
    return text("The author, on ", Name(name))


def _named(spellings: list[str], names: Collection[str]) -> str | None:
    """The name that a heading spells, exactly or else in any case."""
    by_spelling = {name.casefold(): name for name in names} | {name: name for name in names}
    tried = [*spellings, *(spelling.casefold() for spelling in spellings)]
    return next((by_spelling[one] for one in tried if one in by_spelling), None)


def _paragraphs(node: SyntaxTreeNode) -> Iterator[Text]:
    """A list gives a paragraph for each item, a table one for each row, and code one for a line."""
    if node.type in ("fence", "code_block"):
        yield from ([Span(line, "code")] for line in node.content.splitlines() if line.strip())
    elif node.type == "inline":
        yield list(_spans(node))
    elif node.type == "tr":
        yield [span for cell in node.children for span in (Span(" | "), *_spans(cell))][1:]
    elif node.type == "list_item":
        first, *rest = [one for child in node.children for one in _paragraphs(child)] or [[]]
        yield [Span(f"{node.info}. " if node.info else "• "), *first]
        yield from rest
    else:
        for child in node.children:
            yield from _paragraphs(child)


def _spans(node: SyntaxTreeNode, style: Style = "plain") -> Iterator[Span]:
    if node.type == "text":
        yield Span(node.content, style)
    elif node.type == "code_inline":
        yield Span(node.content, "code")
    elif node.type in ("softbreak", "hardbreak"):
        yield Span(" ")
    for child in node.children:
        if child.type != "text" or child.content:
            yield from _spans(child, "strong" if node.type in ("strong", "em") else style)
    if node.type == "link" and node.markup != "autolink":
        yield Span(f" ({node.attrs['href']})")
