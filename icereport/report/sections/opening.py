"""The first screen, and a document's first page: the headline, then each section's main point."""

from collections.abc import Iterator, Sequence

from icereport.report.blocks import (
    Block,
    Detail,
    Outline,
    Paragraph,
    Point,
    Section,
    Span,
    Text,
    TextLike,
    caution,
    facts,
    linked,
    note,
    per_output,
    text,
)
from icereport.report.sections.about import hashes
from icereport.report.words.changes import alarms, change_headline
from icereport.report.words.findings import headline, leading_features
from icereport.report.words.sentence import Name, counted
from icereport.report.words.verdicts import fit_note
from icereport.results.audit import Audit
from icereport.results.comparison import Changes
from icereport.results.output import Output
from icereport.settings.document import DocumentOptions

INTERACTION = "A feature has an interaction if its effect differs from row to row."
_MOST_HEADLINES = 4  # outside the page, which shows one output at a time
_SHORT_HASH = 12  # characters


def report_outline(audit: Audit, sections: list[Section], options: DocumentOptions) -> Outline:
    """A report's sections, under their opening."""
    outputs = [result.output for result in audit.outputs]

    said = [headline(result, audit) for result in audit.outputs]
    headlines: list[Block] = [_headline(said[0], 0)]
    if len(set(said)) > 1:
        headlines = per_output(outputs, lambda index: [_headline(said[index], index)])

    def figures(index: int) -> Iterator[Block]:
        result = audit.outputs[index]
        leading = None if audit.unreliable else leading_features(result)
        entries: list[tuple[str, TextLike]] = [
            ("Largest effects", leading or ""),
            ("Fit", fit_note(result, audit)),
        ]
        detail = Detail.GIST if len(outputs) == 1 else Detail.SCREEN
        yield facts(entries, detail, name="summary")

    opening = [
        *_alarms(audit, [alarm.text for alarm in audit.alarms]),
        *headlines,
    ]
    if not audit.unreliable:
        opening.append(note(INTERACTION, name="gloss"))
    opening += [*_points(sections), *_cautions(audit, audit.notes)]
    identity: list[tuple[str, TextLike]] = [
        ("Date", options.date or ""),
        ("Model", Span(audit.about.model)),
        *hashes(audit),
    ]
    summary = [
        *_description(audit),
        *per_output(outputs, figures),
        facts([("Version", Span(audit.about.model_version or "")), ("Curves", _coverage(audit))]),
        facts(identity, Detail.PAPER),
    ]
    imprint = _imprint([audit], options)
    return Outline(
        audit,
        "Model audit",
        audit.title,
        outputs,
        opening,
        summary,
        sections,
        imprint,
        _small_print(audit),
    )


def comparison_outline(
    changes: Changes, sections: list[Section], options: DocumentOptions
) -> Outline:
    """A comparison's sections, under their opening."""
    newest = changes.audits[-1]
    outputs = [output.results[-1].output for output in changes.outputs]

    def headlines(index: int) -> Iterator[Block]:
        yield _headline(change_headline(changes, changes.outputs[index]), index)

    opening = [
        *_alarms(newest, alarms(changes)),
        *per_output(outputs, headlines),
        *_points(sections),
        *_cautions(newest, changes.notes),
    ]
    models: list[tuple[str, TextLike]] = []
    identity: list[tuple[str, TextLike]] = [("Date", options.date or "")]
    for name, audit in zip(changes.names, changes.audits, strict=True):
        version = audit.about.model_version
        models.append((name, Span(audit.about.model + (f", version {version}" if version else ""))))
        identity += [(f"{kind}, {name}", value) for kind, value in hashes(audit)]
    rows = counted(newest.about.computed_rows, "row")
    curves = text(f"The {_quantity(outputs)}, for the same {rows}")
    if changes.rows_change is not None:
        curves = text(f"The {_quantity(outputs)}, for each report’s own rows")
    summary = [
        *_description(newest),
        facts([*models, ("Curves", curves)]),
        facts(identity, Detail.PAPER),
    ]
    imprint = _imprint(changes.audits, options)
    return Outline(
        changes,
        "Model comparison",
        newest.title,
        outputs,
        opening,
        summary,
        sections,
        imprint,
        _small_print(newest),
    )


def paragraphs(description: str | None) -> list[str]:
    """A description, split at its blank lines."""
    lines = [line.strip() for line in (description or "").splitlines()]
    found = "\n".join(lines).split("\n\n")
    return [" ".join(paragraph.split()) for paragraph in found if paragraph.strip()]


def _headline(said: TextLike, index: int) -> Paragraph:
    detail = Detail.GIST if index < _MOST_HEADLINES else Detail.SCREEN
    return Paragraph(text(said), "headline", detail=detail, name="headline")


def _alarms(audit: Audit, sentences: Sequence[TextLike]) -> Iterator[Block]:
    for reason in audit.unreliable:
        yield Point("Warning", text(reason), "bad", detail=Detail.GIST, name="unreliable")
    for said in sentences:
        yield Point("Alarm", text(said), "bad", detail=Detail.GIST, name="alarm")


def _points(sections: list[Section]) -> list[Block]:
    """Whether a rule is broken comes before what was found."""
    in_order = sorted(sections, key=lambda section: section.id != "checks")
    return [point for section in in_order for point in section.points]


def _cautions(audit: Audit, notes: Sequence[str]) -> list[Block]:
    return [caution(said) for said in dict.fromkeys(notes) if said not in audit.unreliable]


def _description(audit: Audit) -> list[Block]:
    return [note(Span(said), name="description") for said in paragraphs(audit.description)]


def _quantity(outputs: Sequence[Output]) -> str:
    if len(outputs) == 1:
        return outputs[0].quantity()
    count = f"{len(outputs):,} {outputs[0].plural_noun}"
    return f"{outputs[0].quantity(unnamed=True)} for each of {count}"


def _rows(audit: Audit) -> str:
    about = audit.about
    rows = counted(about.total_rows, "row")
    if about.computed_rows < about.total_rows:
        return f"{about.computed_rows:,} of {rows}"
    return rows


def _coverage(audit: Audit) -> Text:
    quantity = _quantity([result.output for result in audit.outputs])
    features = counted(len(audit.outputs[0].features), "feature")
    said = text(f"The {quantity}, along {features}, for {_rows(audit)}")
    if audit.not_judged:
        said += text("; ", linked(f"{len(audit.not_judged):,} more not judged", "#about"))
    return said


def _imprint(audits: Sequence[Audit], options: DocumentOptions) -> str:
    models = " and ".join(audit.about.model_hash[:_SHORT_HASH] for audit in audits[-2:])
    parts = [
        f"Model {models}" if len(audits) == 1 else f"Models {models}",
        f"data {audits[-1].about.data_hash[:_SHORT_HASH]}",
    ]
    if options.date is not None:
        parts.append(options.date)
    return " · ".join(parts)


def _small_print(audit: Audit) -> Text:
    quantity = _quantity([result.output for result in audit.outputs])
    return text(
        Name(audit.about.model),
        f". Curves show the {quantity}, for {_rows(audit)}. They describe the model, not causes. ",
        f"Made with icereport {audit.about.versions['icereport']}.",
    )
