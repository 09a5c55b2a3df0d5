"""The closing sections: what was audited and how, what the terms mean, and who signs."""

from collections.abc import Iterator, Mapping

from icereport.report.blocks import (
    Block,
    Detail,
    Section,
    Signatures,
    Span,
    TextLike,
    caution,
    facts,
    label,
    note,
    paragraph,
)
from icereport.report.charts.drawn import MOST_DRAWN
from icereport.report.words.sentence import Name, counted, percent
from icereport.report.words.verdicts import (
    VERDICT_MEANINGS,
    VERDICT_WORDS,
    fit_note,
    testing_note,
    was_tested,
)
from icereport.results.audit import Audit
from icereport.results.axis import number_text
from icereport.results.comparison import Changes
from icereport.settings.document import DocumentOptions

_MOST_NAMED = 30
_MOST_SKIPPED_IN_GIST = 8
_POOLED = "Each curve is the mean of five or more like it, and rare values are rounded or left out."
_UNPOOLED = (
    "No row is named, but a curve’s slope can give its row’s values. To mend that, write this "
    "again with `row_values=False`."
)
_NOT_CAUSES = (
    "The curves describe the model, not causes. They show what it would predict if a value were "
    "edited, not what would happen in the world."
)
_CHART_TERMS = [
    (
        "ICE",
        "Individual conditional expectation. Each line is one row’s prediction as the feature "
        "changes and the rest stay fixed. Parallel lines mean that the feature acts alike on every "
        "row. The heavy line is their average, the partial dependence. A dot marks the row’s own "
        "value; it is hollow if that lies beyond the axis.",
    ),
    (
        "Centred ICE",
        "The same lines, pinned together at one point so that only their shapes differ. A fan is "
        "an interaction.",
    ),
    (
        "Derivative ICE",
        "Each line’s slope. Where slopes vary, the feature interacts. The region of interaction is "
        "where their SD is at least half-way from its lowest to its highest, or everywhere if it "
        "never falls below half its peak.",
    ),
    (
        "Extrapolation",
        "A line is dashed where similar rows never have that value, so no data checks what the "
        "model says there.",
    ),
    (
        "ALE",
        "Accumulated local effects average each step over only the rows that lie there. Where they "
        "part from the average curve, the average rests on unlikely rows.",
    ),
]
_LOG_ODDS = (
    "A probability of 20% is odds of 1 to 4, and log-odds of −1.4; 50% is log-odds of 0. Adding "
    "0.7 doubles the odds."
)
_SCALE_TERMS = {
    "logodds": ("Log-odds", _LOG_ODDS),
    "centered_logodds": (
        "Centred log-odds",
        "The log of a class’s probability, less the mean of that over all classes. It rises when "
        "the class gains on the others.",
    ),
    "log": ("Log scale", "Equal steps are equal ratios: adding 0.7 doubles the prediction."),
}


def about_section(audit: Audit) -> Section:
    """The model, its fit, the rows, the method and the settings."""
    # The findings say how the verdicts were reached, or what they would need.
    own = [fact for fact in _facts(audit) if fact[0] != "Verdicts"]
    blocks: list[Block] = [
        facts([*own, ("Row values", _row_values(audit))], name="about"),
        facts(hashes(audit), Detail.SCREEN),  # on paper they are on the first page
        *_not_judged(audit),
    ]
    if audit.remarks:
        blocks.append(label("How the table was read"))
        blocks += [note(remark) for remark in audit.remarks]
    assigned = [("Model parameters", audit.about.parameters), ("Settings", audit.about.settings)]
    blocks.append(
        facts(
            [(name, _assignments(values)) for name, values in assigned],
            title="Parameters and settings",
            folded=True,
        )
    )
    return Section("about", "What was audited", blocks, menu="About")


def compared_section(changes: Changes) -> Section:
    """The same facts, for each model of a comparison."""
    held = "None."
    if changes.audits[-1].has_row_values:
        held = (
            "The curves of the rows drawn, and the feature values of the rows most affected, of "
            "the worst row under each failed rule, and of the rows of interest."
        )
    blocks: list[Block] = [facts([("Row values", held)])]
    for name, audit in zip(changes.names, changes.audits, strict=True):
        blocks += [facts(_facts(audit), title=name), facts(hashes(audit), Detail.SCREEN)]
    blocks += _not_judged(changes.audits[-1])
    return Section("about", "What was compared", blocks, menu="About")


def glossary_section(source: Audit | Changes) -> Section:
    """The terms that this report uses, each with its meaning."""
    if isinstance(source, Changes):
        audit = source.audits[-1]
        terms = [term for term in _CHART_TERMS if term[0] not in ("Derivative ICE", "ALE")]
    else:
        audit, terms = source, list(_CHART_TERMS)
    if audit.has_pooled_curves:
        terms.insert(1, ("Private report", f"{_POOLED} There are no dots."))
    scale = audit.outputs[0].output.scale
    if scale in _SCALE_TERMS:
        terms.append(_SCALE_TERMS[scale])
    if was_tested(audit):
        terms += [(VERDICT_WORDS[verdict], said) for verdict, said in VERDICT_MEANINGS.items()]
    blocks = [paragraph(_NOT_CAUSES, detail=Detail.FULL), facts(terms)]
    return Section("terms", "How to read it", blocks, menu="Terms")


def sign_off_section(options: DocumentOptions) -> Section:
    """A block for signatures, if one was asked for."""
    blocks: list[Block] = []
    if options.signature_lines:
        blocks.append(
            note("A signature refers to the hashes on the first page.", detail=Detail.PAPER)
        )
        blocks.append(Signatures(list(options.signature_lines)))
    return Section("sign-off", "Sign-off", blocks)


def hashes(audit: Audit) -> list[tuple[str, TextLike]]:
    """The hashes that identify the model and the data."""
    about = audit.about
    named = [
        ("Model hash", about.model_hash),
        ("Model file hash", about.model_file_hash),
        ("Data hash", about.data_hash),
    ]
    return [(name, Span(value, "code")) for name, value in named if value]


def _facts(audit: Audit) -> list[tuple[str, TextLike]]:
    versions = ", ".join(f"{name} {version}" for name, version in audit.about.versions.items())
    return [
        ("Model", Span(audit.about.model)),
        *_fits(audit),
        ("Verdicts", testing_note(audit)),
        ("Rows", _rows(audit)),
        ("Method", _method(audit)),
        ("Clipping", _clipping(audit)),
        ("Made with", versions),
    ]


def _not_judged(audit: Audit) -> Iterator[Block]:
    for place, (name, reason) in enumerate(audit.not_judged.items()):
        opening = "Skipped " if name in audit.skipped else "Not judged along "
        detail = Detail.GIST if place < _MOST_SKIPPED_IN_GIST else Detail.MORE
        said = (opening, Name(name), f": {reason.rstrip('.')}.")
        yield caution(*said, detail=detail, name="skipped")


def _assignments(values: Mapping[str, object]) -> Span:
    return Span(", ".join(f"{name}={value}" for name, value in values.items()), "code")


def _row_values(audit: Audit) -> TextLike:
    """The most that the page or a document gives away about single rows."""
    if not audit.has_row_values:
        return f"None. {_POOLED}" if audit.has_pooled_curves else _UNPOOLED
    held = {
        "position": True,
        "id": audit.row_ids,
        "level of each segment": audit.segments,
        "prediction": True,
        "target": audit.about.has_target,
    }
    names = [column.name for column in audit.columns]
    listed = ", ".join(names[:_MOST_NAMED]) + (", …" if names[_MOST_NAMED:] else "")
    return [
        Span(
            f"For up to {MOST_DRAWN} rows that are drawn, and for each row that is named: its "
            f"{', '.join(word for word, is_held in held.items() if is_held)} and values of "
            f"{counted(len(names), 'feature')} ({listed}). No other column is in it. "
        ),
        Span("row_values=False", "code"),
        Span(" leaves them out."),
    ]


def _fits(audit: Audit) -> list[tuple[str, str]]:
    measured = [result for result in audit.outputs if result.fit]
    if len(audit.outputs) == 1 or not measured:
        return [("Fit", fit_note(audit.outputs[0], audit))]
    return [(f"Fit for {result.output.title}", fit_note(result, audit)) for result in measured]


def _rows(audit: Audit) -> str:
    about = audit.about
    said = f"{about.total_rows:,} in the table, {about.computed_rows:,} computed"
    said += ". Averages and scores use all computed rows"
    said += ", weighted." if about.weighted else "."
    if about.pool_rows < about.total_rows:
        sample = counted(about.pool_rows, "row")
        said += f" Grids and the data hash come from a sample of {sample}."
    return said


def _method(audit: Audit) -> str:
    about = audit.about
    said = f"{about.path[:1].upper()}{about.path[1:]}; seed {about.settings['seed']}"
    if not about.settings["smooth"]:
        said += "; slopes not smoothed"
    return said


def _clipping(audit: Audit) -> str:
    shares = [feature.clipped_share for result in audit.outputs for feature in result.features]
    floor = audit.about.probability_floor
    if not any(shares) or floor is None:
        return ""
    share = percent(sum(shares) / len(shares)).capitalize()
    return (
        f"{share} of curve points are probabilities of 0 or 1. Their log-odds are infinite, "
        f"so they were moved inwards by {number_text(floor)}."
    )
