"""Sets out each segment's figures as a table of text, for the page, the document and Markdown."""

from dataclasses import dataclass

import numpy as np

from icereport.report.ranking import aligned
from icereport.report.words.segments import proxy_sentence, response_text
from icereport.report.words.sentence import Name, Sentence, say
from icereport.results.audit import Audit, OutputResult
from icereport.results.output import Output
from icereport.results.segments import Means, Segment

_NOTHING = "–"


@dataclass(frozen=True)
class SegmentTable:
    """One segment, with a row for each level."""

    name: str
    proxies: Sentence
    levels: tuple[str, ...]
    headings: list[Sentence]  # of the columns after the level's own
    cells: list[list[str]]  # by level, then by column
    means: Means

    @property
    def marks(self) -> list[dict[str, float]]:
        """For each level, where its known means and limits lie, in percent of the range of all."""
        means = self.means
        named = {"predicted": means.predicted, "observed": means.observed}
        named |= {"low": means.low, "high": means.high}
        measured = {name: values for name, values in named.items() if values is not None}
        every = np.concatenate(list(measured.values()))
        first, last = np.fmin.reduce(every), np.fmax.reduce(every)
        return [
            {
                name: round(float(100 * (values[level] - first) / (last - first or 1)), 1)
                for name, values in measured.items()
                if np.isfinite(values[level])
            }
            for level in range(len(self.levels))
        ]


def segment_tables(audit: Audit, result: OutputResult) -> list[SegmentTable]:
    """A table for each segment. It has only the columns that were measured."""
    return [_table(audit, result, segment) for segment in audit.segments]


def _table(audit: Audit, result: OutputResult, segment: Segment) -> SegmentTable:
    figures = result.segments[segment.name]
    means = figures.means
    columns = [(say("Rows"), [f"{count:,}" for count in means.rows])]
    columns += _mean_columns(means, result.output)
    if figures.past_threshold is not None and audit.threshold is not None:
        heading = say("Share at or above {}", response_text(audit.threshold, result.output))
        columns.append((heading, _percentages(figures.past_threshold)))
    for rule, shares in figures.breaches.items():
        columns.append((say("Breaks {}", Name(rule)), _percentages(shares)))
    return SegmentTable(
        name=segment.name,
        proxies=proxy_sentence(audit, segment),
        levels=segment.levels,
        headings=[heading for heading, _ in columns],
        cells=[list(row) for row in zip(*(cells for _, cells in columns), strict=True)],
        means=means,
    )


def _mean_columns(means: Means, output: Output) -> list[tuple[Sentence, list[str]]]:
    if means.observed is None or means.low is None or means.high is None:
        return [(say("Predicted"), _responses(means.predicted, output))]
    # They are written together, so that all have the same number of decimals.
    stacked = np.concatenate([means.predicted, means.observed, means.low, means.high])
    predicted, observed, low, high = np.reshape(_responses(stacked, output), (4, -1)).tolist()
    intervals = [
        _NOTHING if _NOTHING in ends else "{} to {}".format(*ends)
        for ends in zip(low, high, strict=True)
    ]
    return [
        (say("Predicted"), predicted),
        (say("Observed"), observed),
        (say("95% interval"), intervals),
    ]


def _responses(values: np.ndarray, output: Output) -> list[str]:
    if output.is_class and output.scale != "margin":
        return _percentages(values)
    return aligned([value if np.isfinite(value) else None for value in values.tolist()], 3)


def _percentages(shares: np.ndarray) -> list[str]:
    """With one decimal, or with more if even the largest share is small."""
    largest = np.fmax.reduce(shares, initial=0)
    decimals = 1
    if 0 < largest < 0.01:
        decimals = 1 - int(np.floor(np.log10(100 * largest)))
    return [_NOTHING if np.isnan(share) else f"{share:.{decimals}%}" for share in shares]
