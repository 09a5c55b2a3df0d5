"""The files of a site."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from icereport.render.page.assets import SiteLinks, environment
from icereport.render.page.comparison import comparison_page
from icereport.render.page.report import report_page
from icereport.render.ranking import aligned
from icereport.render.runtime import vega_runtime
from icereport.render.words.changes import change_findings, verdict
from icereport.render.words.findings import findings, headline
from icereport.render.words.sentence import Sentence, say
from icereport.results.audit import Audit
from icereport.results.checks import Status, overall
from icereport.results.comparison import Changes

_MOST_SLUG = 60
_FOLLOWED_FEATURES = 6
SPARK_WIDTH, SPARK_HEIGHT = 192, 60


@dataclass(frozen=True, eq=False)
class Entry:
    content: Audit | Changes
    version: str
    path: str

    @property
    def audit(self) -> Audit:
        return newest_audit(self.content)

    @property
    def status(self) -> Status | None:
        return overall(self.audit.checks)

    @property
    def subject(self) -> str:
        """Of the output that `summary` is about."""
        result = (
            self.content.outputs[0].results[-1]
            if isinstance(self.content, Changes)
            else self.content.outputs[0]
        )
        return result.output.subject

    @property
    def summary(self) -> tuple[Sentence, list[Sentence]]:
        if isinstance(self.content, Changes):
            output = self.content.outputs[0]
            return verdict(self.content, output), change_findings(self.content, output)
        return say("{}", headline(self.content.outputs[0])), findings(self.content.outputs[0])


@dataclass(frozen=True)
class Trend:
    feature: str
    scores: list[str]  # a version each
    points: list[tuple[int, int]]  # of its small line


def newest_audit(content: Audit | Changes) -> Audit:
    return content.audits[-1] if isinstance(content, Changes) else content


def site_files(contents: Sequence[tuple[str, Audit | Changes]], title: str) -> dict[str, bytes]:
    """By relative path. Each content comes with the name of its version; reports of one title are one model's."""
    runtime = vega_runtime().encode()
    runtime_path = f"assets/vega-{sha256(runtime).hexdigest()[:10]}.js"
    files, links = (
        {runtime_path: runtime, ".nojekyll": b""},
        SiteLinks(f"../{runtime_path}", "../index.html"),
    )
    models: dict[tuple[str, bool], list[Entry]] = {}
    for version, content in contents:
        name = newest_audit(content).title
        entry = Entry(content, version, _free_path(name, version, files))
        models.setdefault((name, isinstance(content, Changes)), []).append(entry)
        page = (
            comparison_page(content, links)
            if isinstance(content, Changes)
            else report_page(content, links)
        )
        files[entry.path] = page.encode()
    index = environment().get_template("site.html")
    listed = [(entries, _trends(entries)) for entries in models.values()]
    any_checked = any(entries[-1].status for entries in models.values())
    return files | {
        "index.html": index.render(
            title=title, models=listed, any_checked=any_checked, site=None
        ).encode()
    }


def _free_path(title: str, version: str, taken: dict[str, bytes]) -> str:
    """Lower-case ASCII is safe on every file system and in a URL. The prefix keeps clear of names such as CON."""
    words = "--".join(dict.fromkeys(filter(None, map(_slug, (title, version)))))
    stem = f"reports/audit-{words}".rstrip("-")
    candidates = (
        f"{stem}{f'-{number}' if number > 1 else ''}.html" for number in range(1, len(taken) + 2)
    )
    return next(path for path in candidates if path not in taken)


def _slug(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", letters)[:_MOST_SLUG].strip("-")


def _trends(entries: list[Entry]) -> list[Trend]:
    """The scores, version by version, of the features that ever scored highest."""
    if len(entries) < 2:
        return []
    newest = entries[-1].audit.outputs[0].output
    by_version = [
        {
            feature.name: feature.scores.score
            for result in entry.audit.outputs
            # Scores on another scale, or for another class, are not the same quantity.
            if result.output.scale == newest.scale
            and (result.output.label == newest.label or len(entry.audit.outputs) == 1)
            for feature in result.features
        }
        for entry in entries
    ]
    history = {
        name: [scores.get(name) for scores in by_version]
        for scores in reversed(by_version)
        for name in scores
    }
    peak = {name: max(score or 0 for score in scores) for name, scores in history.items()}
    followed = sorted(peak, key=lambda name: -peak[name])[:_FOLLOWED_FEATURES]
    top, count = max(peak.values(), default=0) or 1, len(entries)
    texts = aligned([score for name in followed for score in history[name]], 2)
    return [
        Trend(
            name,
            texts[place * count : (place + 1) * count],
            [
                (round(SPARK_WIDTH * index / (count - 1)), round(SPARK_HEIGHT * (1 - score / top)))
                for index, score in enumerate(history[name])
                if score is not None
            ],
        )
        for place, name in enumerate(followed)
    ]
