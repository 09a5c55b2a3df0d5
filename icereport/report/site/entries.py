"""Keeps the little that a site's index needs of each report, so that the report can be dropped."""

from dataclasses import dataclass
from pathlib import Path

from icereport.report.words.changes import change_findings, verdict
from icereport.report.words.findings import findings, headline
from icereport.report.words.sentence import Sentence, say
from icereport.results.audit import Audit
from icereport.results.checks import Status, overall
from icereport.results.comparison import Changes
from icereport.results.output import Output
from icereport.results.titles import has_default_title

_FINDINGS_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Entry:
    """One report or comparison. For a comparison, the fields describe its newest model."""

    number: int  # its place among the reports that were given, from 1
    source: Path | None  # the file that it was read from
    title: str
    has_own_title: bool
    model_version: str | None
    is_comparison: bool
    fingerprint: str  # of its models and data
    description: str | None
    feature_names: tuple[str, ...]
    status: Status | None  # the worst result of its checks
    output: Output  # the one that the headline and the findings are about
    headline: Sentence
    findings: list[Sentence]
    scores: dict[Output, dict[str, float | None]]  # by output, then by feature


def summarise(content: Audit | Changes, number: int, source: Path | None) -> Entry:
    """The entry for a report or a comparison. It holds no curves."""
    if isinstance(content, Changes):
        audits = content.audits
        changes = content.outputs[0]
        output = changes.results[-1].output
        lead = verdict(content, changes)
        found = [one for one in change_findings(content, changes) if str(one) != str(lead)]
    else:
        audits = (content,)
        result = content.outputs[0]
        output = result.output
        lead = say("{}", headline(result, content))
        found = list(findings(result, content))

    newest = audits[-1]
    return Entry(
        number=number,
        source=source,
        title=newest.title,
        has_own_title=not has_default_title(newest),
        model_version=newest.about.model_version,
        is_comparison=isinstance(content, Changes),
        fingerprint=" ".join(audit.about.model_hash + audit.about.data_hash for audit in audits),
        description=newest.description,
        feature_names=newest.about.feature_names,
        status=overall(newest.checks),
        output=output,
        headline=lead,
        findings=found[:_FINDINGS_SHOWN],
        scores={
            result.output: {feature.name: feature.scores.score for feature in result.features}
            for result in newest.outputs
        },
    )
