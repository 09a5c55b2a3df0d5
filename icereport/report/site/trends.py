"""Follows the scores of a model's leading features from version to version."""

from collections.abc import Sequence
from dataclasses import dataclass

from icereport.report.site.entries import Entry
from icereport.report.words.sentence import aligned
from icereport.results.output import Output

_FOLLOWED_FEATURES = 6
# The view box of a trend's line in templates/site.html.
_TREND_WIDTH = 192
_TREND_HEIGHT = 60


@dataclass(frozen=True)
class Trend:
    """One feature's score in each version of a model, oldest first."""

    feature: str
    scores: list[str]
    points: list[tuple[int, int]]  # of the small line that is drawn above them


def trends(versions: Sequence[Entry]) -> list[Trend]:
    """The scores, version by version, of the features that ever scored highest."""
    if len(versions) < 2:
        return []
    history = _score_history(versions)
    peaks = {}
    for name, scores in history.items():
        peaks[name] = max(score or 0 for score in scores)
    followed = sorted(peaks, key=lambda name: -peaks[name])[:_FOLLOWED_FEATURES]
    top = max(peaks.values(), default=0) or 1

    # Formatted together, so that the whole table has one number of decimals.
    all_scores = []
    for name in followed:
        all_scores += history[name]
    texts = aligned(all_scores, 2)

    found = []
    for place, name in enumerate(followed):
        start = place * len(versions)
        own_texts = texts[start : start + len(versions)]
        found.append(Trend(name, own_texts, _trend_points(history[name], top)))
    return found


def _score_history(versions: Sequence[Entry]) -> dict[str, list[float | None]]:
    """Each feature's score in each version, or None where it has none."""
    newest = versions[-1].output
    by_version = [_comparable_scores(entry, newest) for entry in versions]
    history = {}
    for scores in reversed(by_version):
        for name in scores:
            history[name] = [version.get(name) for version in by_version]
    return history


def _comparable_scores(entry: Entry, wanted: Output) -> dict[str, float | None]:
    """An entry's scores for `wanted`. Those for another class or scale are another quantity."""
    for output, scores in entry.scores.items():
        is_same_output = output.label == wanted.label or len(entry.scores) == 1
        if is_same_output and output.scale == wanted.scale:
            return scores
    return {}


def _trend_points(scores: list[float | None], top: float) -> list[tuple[int, int]]:
    points = []
    for index, score in enumerate(scores):
        if score is not None:
            x = _TREND_WIDTH * index / (len(scores) - 1)
            y = _TREND_HEIGHT * (1 - score / top)
            points.append((round(x), round(y)))
    return points
