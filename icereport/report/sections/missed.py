"""The section "What the model missed": where its errors are more than chance, and by how much."""

from collections.abc import Iterator

import numpy as np

from icereport.report.blocks import (
    Block,
    Detail,
    Point,
    Section,
    Statement,
    note,
    paragraph,
    per_output,
    pointer,
    text,
)
from icereport.report.charts.missed import miss_plots
from icereport.report.words.outcomes import distinct_texts, mean_quantity, response_texts
from icereport.report.words.sentence import Name, Sentence, counted, percent, say
from icereport.report.words.verdicts import p_text
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import rough_text
from icereport.results.missed import Miss, Missed
from icereport.results.output import Output

_LINK = "#missed"
_MOST_CHARTED = 3  # for each output. The others have only their sentences
_LARGEST_RATIO = 20  # that is worth stating as one that would have been seen


def miss_sentences(result: OutputResult, audit: Audit) -> list[Sentence]:
    """A sentence for each miss of one output."""
    missed = result.missed
    if missed is None:
        return []
    return [say("Where {}", _region(miss, missed, result.output, audit)) for miss in missed.misses]


def missed_section(audit: Audit) -> Section:
    """Each output's misses or, if it has none, how large one would have had to be."""
    searched = [(result.output, result.missed) for result in audit.outputs if result.missed]
    if not searched:
        return Section("missed", "What the model missed", [])

    def blocks(index: int) -> Iterator[Block]:
        output, missed = searched[index]
        if not missed.misses:
            yield paragraph(_nothing_found(missed, output), name="no-miss")
        for place, miss in enumerate(missed.misses):
            plots = []
            if place < _MOST_CHARTED:
                plots = miss_plots(miss, _quantity(missed, output, audit), output.is_class)
            said = say("{}: where {}", _gist(miss), _region(miss, missed, output, audit))
            yield Statement(said, plots, text(_saving(miss, missed)), name="miss")
        if missed.misses and missed.overall is not None:
            figures = _figures(*missed.overall, missed, output, audit)
            yield paragraph(say("The model is also off in level. Over all rows, {}.", figures))

    listed = per_output([output for output, _ in searched], blocks)
    if any(missed.untested_reason is None for _, missed in searched):
        listed.append(note(_method(searched[0][1], audit)))
    return Section("missed", "What the model missed", listed, _points(audit), menu="Missed")


def _points(audit: Audit) -> list[Block]:
    """The main miss of any output, for the first screen."""
    searched = [(result.output, result.missed) for result in audit.outputs if result.missed]
    found = [(miss, missed, output) for output, missed in searched for miss in missed.misses]
    if not found:
        if any(missed.untested_reason for _, missed in searched):
            return [
                Point("Missed", text("Not searched. ", pointer(_LINK, "See why")), name="missed")
            ]
        said = text("Nothing was found in the model’s errors. ", pointer(_LINK, "See the limit"))
        return [Point("Missed", said, detail=Detail.GIST, name="missed")]
    main = max(found, key=lambda one: one[0].loss_saved)
    more = "See the chart" if len(found) == 1 else f"See all {len(found)}"
    said = text("Where ", _region(*main, audit), " ", pointer(_LINK, more))
    return [Point("Missed", said, "warn", detail=Detail.GIST, name="missed")]


def _gist(miss: Miss) -> Sentence:
    if miss.of_prediction:
        return say("The model’s effects add up on the wrong scale")
    if miss.partner is None:
        return say("The model errs along {}", Name(miss.feature))
    return say("The model misses how {} acts with {}", Name(miss.feature), Name(miss.partner))


def _region(miss: Miss, missed: Missed, output: Output, audit: Audit) -> Sentence:
    figures = _figures(miss.observed, miss.expected, missed, output, audit)
    return say("{} ({}), {}.", Name(miss.where), counted(miss.rows, "row"), figures)


def _figures(
    observed: float, expected: float, missed: Missed, output: Output, audit: Audit
) -> Sentence:
    """As in "claims came to 1,240 and the model expected 700"."""
    template = "{} and the model expected {}"
    if missed.measure != "total":
        was, due = response_texts(output, (observed, expected))
        return say(template, say("the {} was {}", _quantity(missed, output, audit), was), due)
    was, due = distinct_texts((observed, expected))
    if observed.is_integer():
        was = f"{observed:,.0f}"
        due = f"{expected:,.0f}" if expected >= 10 else rough_text(expected)
    if not output.is_class:
        return say(template, say("{} came to {}", output.subject or "the target", was), due)
    if not output.subject:
        return say(template, f"the class had {was}", due)
    return say(template, say("{} had {}", was, output.subject), due)


def _quantity(missed: Missed, output: Output, audit: Audit) -> str:
    if missed.measure == "geometric mean":
        return f"geometric mean of {output.subject or 'the target'}"
    return mean_quantity(output, audit)


def _saving(miss: Miss, missed: Missed) -> str:
    saved = percent(max(miss.loss_saved, 1e-9))
    if 0.001 <= miss.loss_saved < 0.1:
        saved = f"{miss.loss_saved:.1%}"
    return f"Mending it would save {saved} of the {missed.loss} (p-value {p_text(miss.p_value)})."


def _nothing_found(missed: Missed, output: Output) -> str:
    if missed.untested_reason is not None:
        return missed.untested_reason
    said = "No miss was found."
    size = missed.detectable
    if size is None:
        return said
    if missed.link == "response":
        change = f"shifted {output.subject or 'the target'} by {rough_text(size)}"
    elif size > np.log(_LARGEST_RATIO):
        return f"{said} But these rows are too few to show any but a gross one."
    else:
        what = "odds" if missed.link == "logodds" else "mean"
        change = f"multiplied the {what} by {rough_text(np.exp(size))}"
    return (
        f"{said} An interaction that {change} in a tenth of the rows "
        "would have been seen about 4 times in 5."
    )


def _method(missed: Missed, audit: Audit) -> str:
    said = (
        f"The errors of {counted(missed.rows, 'row')} were tested along "
        f"{counted(missed.features, 'column')} and every pair of them, with a chance of 5% that "
        "any finding is false."
    )
    if audit.about.settings.get("held_out"):
        return said
    return f"{said} A flexible model can hide a miss in the rows that it was fitted on."
