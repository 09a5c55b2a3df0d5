"""Templates, styles and scripts, joined into a page that needs nothing else."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from icereport.report.page.packing import packed
from icereport.report.resources import template_text, templates_folder, vega_runtime
from icereport.report.words.sentence import Name, counted, percent
from icereport.results.axis import number_text

_IMPORT = re.compile(
    r'^import [^;]*? from "\./([\w-]+\.js)";\n|^import "\./([\w-]+\.js)";\n', re.MULTILINE
)


@dataclass(frozen=True)
class SiteLinks:
    """Where a page of a site finds what it shares with the others."""

    runtime: str
    home: str


def page_html(template: str, site: SiteLinks | None, **values: Any) -> str:
    """A page that draws charts. Alone, it carries the Vega runtime itself."""
    return (
        environment()
        .get_template(template)
        .render(site=site, runtime=None if site else Markup(vega_runtime()), **values)
    )


@cache
def environment() -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates_folder()),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    found.filters |= {
        "percent": percent,
        "number": number_text,
        "counted": counted,
        "packed": packed,
    }
    found.tests["name"] = lambda part: isinstance(part, Name)
    found.globals |= {"styles": styles, "script": script}
    found.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return found


def styles(*names: str) -> Markup:
    return Markup("\n".join(template_text(f"css/{name}.css") for name in names))


@cache
def script(entry: str) -> Markup:
    """The entry module after all that it imports, joined because a lone file cannot fetch them."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            source = template_text(f"js/{name}")
            for named, bare in _IMPORT.findall(source):
                add(named or bare)
            sources[name] = re.sub(r"^export ", "", _IMPORT.sub("", source), flags=re.MULTILINE)

    add(entry)
    return Markup("\n".join(sources.values()))
