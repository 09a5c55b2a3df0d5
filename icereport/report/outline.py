"""Lists the sections of a report and of a comparison, in order. All five forms are made from it."""

import re
from collections.abc import Collection
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from icereport.report.blocks import Outline
from icereport.report.sections import (
    about,
    changed_curves,
    changes,
    checks,
    commentary,
    features,
    findings,
    lineups,
    missed,
    next_steps,
    opening,
    pairs,
    ranking,
    rows,
    segments,
)
from icereport.results.audit import Audit
from icereport.results.comparison import Changes
from icereport.settings.document import DocumentOptions

Value = TypeVar("Value")

# Control characters, those that turn the direction of text round, and those that XML forbids.
_HARMFUL = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def outline_of(source: Audit | Changes, options: DocumentOptions | None = None) -> Outline:
    """All that there is to say of an audit or a comparison."""
    source = harmless(source)
    options = harmless(options or DocumentOptions())
    newest = source.audits[-1] if isinstance(source, Changes) else source
    remarks = commentary.commentary_of(harmless(options.read_commentary()), newest)
    if isinstance(source, Changes):
        outline = _comparison(source, options, remarks.on_features)
    else:
        outline = _report(source, options, remarks.on_features)
    return commentary.with_commentary(outline, remarks)


def _report(audit: Audit, options: DocumentOptions, commented: Collection[str]) -> Outline:
    room = options.charted_features
    sections = [
        findings.findings_section(audit),
        checks.checks_section(audit, room),
        missed.missed_section(audit),
        next_steps.next_steps_section(audit),
        segments.segments_section(audit),
        ranking.ranking_section(audit),
        features.features_section(audit, room, commented),
        pairs.pairs_section(audit, room),
        rows.rows_section(audit, room),
        lineups.lineups_section(audit),
        about.about_section(audit),
        about.glossary_section(audit),
        about.sign_off_section(options),
        lineups.answers_section(audit),
    ]
    return opening.report_outline(audit, sections, options)


def _comparison(compared: Changes, options: DocumentOptions, commented: Collection[str]) -> Outline:
    room = options.charted_features
    sections = [
        changes.outcomes_section(compared),
        checks.checks_section(compared, room),
        changes.affected_section(compared),
        changes.findings_section(compared),
        segments.segments_section(compared),
        changed_curves.pairs_section(compared, room),
        changed_curves.features_section(compared),
        changed_curves.curves_section(compared, room, commented),
        changed_curves.rows_section(compared, room),
        about.compared_section(compared),
        about.glossary_section(compared),
        about.sign_off_section(options),
    ]
    return opening.comparison_outline(compared, sections, options)


def harmless(value: Value) -> Value:
    r"""
    Results in which each character that could act on a screen is spelt out, as in "\u001b".

    Doing this before anything is worded or drawn covers text, charts and links in every form.
    What holds no such character is returned as it is.
    """
    found: Any = value
    if isinstance(value, str):
        if _HARMFUL.search(value):
            found = _HARMFUL.sub(lambda match: f"\\u{ord(match[0]):04x}", value)
    elif isinstance(value, dict):
        items = tuple(value.items())
        if (mended := harmless(items)) is not items:
            found = dict(mended)
    elif isinstance(value, tuple | list):
        parts = [harmless(part) for part in value]
        if any(new is not old for new, old in zip(parts, value, strict=True)):
            found = type(value)(parts)
    elif is_dataclass(value) and not isinstance(value, type):
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        if (changed := harmless(own)) is not own:
            found = replace(value, **changed)
    return found
