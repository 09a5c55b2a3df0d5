"""Builds the files of a site: a page for each report, an index, and one shared copy of Vega."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from icereport.render.page.assets import SiteLinks, environment, vega_runtime
from icereport.render.page.comparison import comparison_page
from icereport.render.page.report import report_page
from icereport.render.ranking import aligned
from icereport.render.site.folder import NO_JEKYLL
from icereport.render.words.changes import change_findings, verdict
from icereport.render.words.findings import findings, headline
from icereport.render.words.sentence import Sentence, say
from icereport.results.audit import Audit
from icereport.results.checks import Status, overall
from icereport.results.comparison import Changes
from icereport.results.output import Output

_MOST_SLUG = 60
_FOLLOWED_FEATURES = 6
# The view box of a trend's line in templates/site.html.
_TREND_WIDTH = 192
_TREND_HEIGHT = 60


@dataclass(frozen=True, eq=False)
class Entry:
    """One report or comparison, as the index lists it."""

    content: Audit | Changes
    version: str
    path: str

    @property
    def audit(self) -> Audit:
        """The report's audit, or the comparison's newest."""
        return newest_audit(self.content)

    @property
    def status(self) -> Status | None:
        """The worst result of its checks, or None if it has none."""
        return overall(self.audit.checks)

    @property
    def subject(self) -> str:
        """What is predicted by the output that `summary` is about."""
        if isinstance(self.content, Changes):
            return self.content.outputs[0].results[-1].output.subject
        return self.content.outputs[0].output.subject

    @property
    def summary(self) -> tuple[Sentence, list[Sentence]]:
        """The headline and the findings of the first output."""
        if isinstance(self.content, Changes):
            output = self.content.outputs[0]
            return verdict(self.content, output), change_findings(self.content, output)
        result = self.content.outputs[0]
        return say("{}", headline(result)), findings(result)


@dataclass(frozen=True)
class Trend:
    """One feature's score in each version of a model."""

    feature: str
    scores: list[str]
    points: list[tuple[int, int]]  # of the small line that is drawn beside them


def newest_audit(content: Audit | Changes) -> Audit:
    """A report's audit, or that of a comparison's last model."""
    if isinstance(content, Changes):
        return content.audits[-1]
    return content


def site_files(contents: Sequence[tuple[str, Audit | Changes]], title: str) -> dict[str, bytes]:
    """
    The site's files, by relative path.

    Each of `contents` comes with the name of its version. Reports that share a title are listed as
    versions of one model, in the order given.
    """
    runtime = vega_runtime().encode()
    # The hash in the name keeps a browser from using an older copy that it has cached.
    runtime_path = f"assets/vega-{sha256(runtime).hexdigest()[:10]}.js"
    links = SiteLinks(f"../{runtime_path}", "../index.html")
    files = {runtime_path: runtime, NO_JEKYLL: b""}

    models: dict[tuple[str, bool], list[Entry]] = {}
    for version, content in contents:
        name = newest_audit(content).title
        entry = Entry(content, version, _free_path(name, version, files))
        is_comparison = isinstance(content, Changes)
        models.setdefault((name, is_comparison), []).append(entry)
        files[entry.path] = _page(content, links).encode()

    files["index.html"] = _index(title, list(models.values())).encode()
    return files


def _page(content: Audit | Changes, links: SiteLinks) -> str:
    if isinstance(content, Changes):
        return comparison_page(content, links)
    return report_page(content, links)


def _index(title: str, models: list[list[Entry]]) -> str:
    template = environment().get_template("site.html")
    return template.render(
        title=title,
        models=[(versions, _trends(versions)) for versions in models],
        any_checked=any(versions[-1].status for versions in models),
        site=None,
    )


def _free_path(title: str, version: str, taken: dict[str, bytes]) -> str:
    """A path for a page that is not yet `taken`, made from its title and version."""
    slugs = [slug for slug in (_slug(title), _slug(version)) if slug]
    words = "--".join(dict.fromkeys(slugs))
    # The prefix keeps clear of names that Windows reserves, such as CON.
    stem = f"reports/audit-{words}".rstrip("-")
    path = f"{stem}.html"
    number = 1
    while path in taken:
        number += 1
        path = f"{stem}-{number}.html"
    return path


def _slug(text: str) -> str:
    """Reduce text to lower-case ASCII, which is safe on every file system and in a URL."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", letters)[:_MOST_SLUG].strip("-")


def _trends(versions: list[Entry]) -> list[Trend]:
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

    trends = []
    for place, name in enumerate(followed):
        start = place * len(versions)
        own_texts = texts[start : start + len(versions)]
        trends.append(Trend(name, own_texts, _trend_points(history[name], top)))
    return trends


def _score_history(versions: list[Entry]) -> dict[str, list[float | None]]:
    """Each feature's score in each version, or None where it has none."""
    newest = versions[-1].audit.outputs[0].output
    by_version = [_comparable_scores(entry.audit, newest) for entry in versions]
    history = {}
    for scores in reversed(by_version):
        for name in scores:
            history[name] = [version.get(name) for version in by_version]
    return history


def _comparable_scores(audit: Audit, output: Output) -> dict[str, float | None]:
    """An audit's scores for `output`. Those for another class or scale are another quantity."""
    for result in audit.outputs:
        is_same_output = result.output.label == output.label or len(audit.outputs) == 1
        if is_same_output and result.output.scale == output.scale:
            return {feature.name: feature.scores.score for feature in result.features}
    return {}


def _trend_points(scores: list[float | None], top: float) -> list[tuple[int, int]]:
    points = []
    for index, score in enumerate(scores):
        if score is not None:
            x = _TREND_WIDTH * index / (len(scores) - 1)
            y = _TREND_HEIGHT * (1 - score / top)
            points.append((round(x), round(y)))
    return points
