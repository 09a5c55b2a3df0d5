"""Builds a site: a page for each report, an index, and one shared copy of Vega."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from icereport.errors import SettingsError
from icereport.report.charts.definitions import page_specs
from icereport.report.outline import harmless, outline_of
from icereport.report.page.assets import SiteLinks, environment, page_html
from icereport.report.page.packing import packed
from icereport.report.resources import vega_runtime
from icereport.report.site.folder import INDEX, NO_JEKYLL, Staging
from icereport.report.site.history import History, history_of
from icereport.report.site.versions import Entry, Lineage, Order, Version, lineages
from icereport.report.writers import page as page_writer
from icereport.results.audit import Audit
from icereport.results.comparison import Changes


def build_site(
    contents: Iterable[tuple[Audit | Changes, Path | None]],
    title: str,
    order: Order,
    staging: Staging,
) -> None:
    """Write the site's files to `staging`. Each of `contents` comes with the file it is from.

    Only one report is held at a time. Its page waits under a number, because its address and its
    link to the newest version are known only when all the reports have been seen.
    """
    runtime = vega_runtime().encode()
    # The hash in the name keeps a browser from using an older copy that it has cached.
    runtime_path = f"assets/vega-{sha256(runtime).hexdigest()[:10]}.js"
    links = SiteLinks(f"../{runtime_path}", f"../{INDEX}")
    staging.write(runtime_path, runtime)
    staging.write(NO_JEKYLL, b"")

    entries: list[Entry] = []
    for content, source in contents:
        entry = Entry.of(harmless(content), len(entries) + 1, source)
        entries.append(entry)
        staging.write(str(entry.number), page_writer.page(outline_of(content), links).encode())
        del content  # or it would stay in memory while the next one loads
    if not entries:
        raise SettingsError("A site needs at least one report.")

    models = lineages(entries, order)
    for model in models:
        for version in model.versions:
            page = staging.take(str(version.entry.number))
            if version is not model.newest:
                page = _with_link_to_newest(page, version, model)
            staging.write(version.path, page)
    staging.write(INDEX, _index(title, models, order, SiteLinks(runtime_path, INDEX)).encode())


def _with_link_to_newest(page: bytes, version: Version, model: Lineage) -> bytes:
    template = environment().get_template("partials/old-version.html")
    notice = template.render(version=version, newest=model.newest)
    return page.replace(b"<body>", b"<body>\n" + notice.encode(), 1)


def _index(title: str, models: list[Lineage], order: Order, links: SiteLinks) -> str:
    return page_html(
        "site.html",
        links,
        title=harmless(title),
        models=[(model, _history(model)) for model in models],
        by_number=order != "given",
        any_checked=any(model.newest.entry.figures.status for model in models),
        data={"specs": packed(page_specs())},
    )


def _history(model: Lineage) -> History | None:
    if len(model.versions) < 2:
        return None
    labels = [version.label for version in model.versions]
    figures = [version.entry.figures for version in model.versions]
    return history_of(labels, figures, model.newest.entry.output)
