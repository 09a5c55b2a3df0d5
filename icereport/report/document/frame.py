"""The parts that open and close every document, whether of a report or of a comparison."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from icereport.report.document.content import (
    Block,
    Heading,
    Paragraph,
    Signatures,
    Span,
    Text,
    TextLike,
    caution,
    facts,
    label,
    note,
    paragraph,
    text,
)
from icereport.report.document.scope import Scope
from icereport.report.words.about import identity_facts, paragraphs
from icereport.report.words.glossary import NOT_CAUSES
from icereport.report.words.sentence import Name, counted
from icereport.results.audit import Audit
from icereport.results.output import Output
from icereport.settings.document import DocumentOptions

_SHORT_HASH = 12  # characters
_ROW_VALUES_LEFT_OUT = (
    "None. Curves keep their shapes but not their levels, and are shuffled for each feature, so "
    "that no row can be followed."
)

Entry = tuple[str, TextLike]


def imprint(audits: Sequence[Audit], options: DocumentOptions) -> str:
    """One line that ties a loose page to its models and data."""
    models = " and ".join(audit.about.model_hash[:_SHORT_HASH] for audit in audits[-2:])
    parts = [
        f"Model {models}" if len(audits) == 1 else f"Models {models}",
        f"data {audits[-1].about.data_hash[:_SHORT_HASH]}",
    ]
    if options.date is not None:
        parts.append(options.date)
    return " · ".join(parts)


def introduction(audit: Audit, cautions: Iterable[str]) -> Iterator[Block]:
    """The author's description, and what a reader should know before trusting anything."""
    yield from map(paragraph, paragraphs(audit.description))
    yield from map(caution, dict.fromkeys([*audit.unreliable, *cautions]))


def hashes(audit: Audit) -> list[Entry]:
    """The hashes of the model and of the data, in full."""
    return [(name, Span(value, "code")) for name, value in identity_facts(audit)]


def quantity(outputs: Sequence[Output]) -> str:
    """What the curves show."""
    if len(outputs) == 1:
        return f"The {outputs[0].quantity()}"
    count = f"{len(outputs):,} {outputs[0].plural_noun}"
    return f"The {outputs[0].quantity(unnamed=True)}, for each of {count}"


def extent(scope: Scope) -> Text:
    """For the first page: whether the document had to leave anything out."""
    if not scope.left_out:
        return []
    return text("Some of it, for length. ", Span("See what", link="left-out"), ".")


def row_values(audit: Audit, names_rows: bool) -> str:
    """What the document gives away about single rows."""
    if not audit.has_row_values:
        return _ROW_VALUES_LEFT_OUT
    said = "Each drawn curve shows one row’s prediction, and its value of one or two features."
    if names_rows:
        said += " The rows that are named have more of their values shown."
    return f"{said} row_values=False leaves them out."


def made_with(audit: Audit) -> str:
    """The versions of icereport and of the libraries that it used."""
    return ", ".join(f"{name} {version}" for name, version in audit.about.versions.items())


def assignments(values: Mapping[str, object]) -> Paragraph:
    """Parameters or settings, run together as `name=value`."""
    return note(Span(", ".join(f"{name}={value}" for name, value in values.items()), "code"))


def reasons(title: str, by_feature: dict[str, str]) -> Iterator[Block]:
    """A minor section that gives a reason for each of some features, if there are any."""
    if by_feature:
        yield label(title)
    for name, reason in by_feature.items():
        yield paragraph(Name(name), f": {reason.rstrip('.')}.")


def closing(
    terms: Iterable[tuple[str, str]], scope: Scope, options: DocumentOptions
) -> Iterator[Block]:
    """What was left out, the meanings of the `terms`, and the block for signatures."""
    if scope.left_out:
        yield Heading(1, "What this document leaves out", "left-out")
        yield from map(paragraph, scope.left_out)
        yield note(
            f"It has room for the charts of {counted(scope.most_charted, 'feature')}, and for "
            "checks, pairs and rows in proportion. To get more, raise ",
            Span("charted_features", "code"),
            ". The saved JSON has everything.",
        )
    yield Heading(1, "How to read it")
    yield paragraph(NOT_CAUSES)
    yield facts(terms)
    if options.signature_lines:
        yield Heading(1, "Sign-off", keep_whole=True)
        yield Signatures(list(options.signature_lines), ["Name", "Signature", "Date"])
        yield note("A signature refers to the hashes on the first page.")
