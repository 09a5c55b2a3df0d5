"""Defines each command, with its arguments and help.

Heavy imports wait inside each command, so that `--help` answers at once. They also come after the
output paths are checked, so that a bad path is reported at once.
"""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer

from icereport.cli.endings import ChecksFailed
from icereport.cli.flags import AuditCommand, with_document_flags, with_setting_flags

_MODEL_HELP = (
    "A joblib, pickle, skops, ONNX, LightGBM, XGBoost or CatBoost file, "
    "module:function, or file.py:function."
)
_OUT_HELP = "File to write: .html, .json, .md, .pdf, .png or .svg. Repeat for more."
_SETTINGS_IN_FILE = (
    "Each setting is also a key of [tool.icereport] in pyproject.toml, such as rows = 500. "
    "A flag wins over the file."
)

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="CSV, TSV, Parquet (a file, folder or glob), Arrow, JSON Lines or xlsx.",
    ),
]
Saved = Annotated[
    Path,
    typer.Argument(metavar="REPORT.json", help="A saved report or comparison.", readable=False),
]
Outs = Annotated[
    list[Path], typer.Option("-o", "--out", metavar="FILE", help=_OUT_HELP, readable=False)
]
OptionalOuts = Annotated[
    list[Path] | None, typer.Option("-o", "--out", metavar="FILE", help=_OUT_HELP, readable=False)
]
Target = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="The target. It is needed to test interactions against the data."
    ),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="TOML file with a tool.icereport table. Default: ./pyproject.toml."
    ),
]
Chart = Annotated[
    str | None, typer.Option(metavar="NAME", help="The feature that a .png or .svg file shows.")
]
RowValues = Annotated[
    bool | None,
    typer.Option(
        "--row-values/--no-row-values",
        help="Whether the files hold single rows. Default: all but Markdown do.",
        show_default=False,
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"icereport {version('icereport')}")
        raise typer.Exit


@app.callback()
def _icereport(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """See where a model treats rows differently. To see a report, run `icereport demo`.

    Exit status: 0 done, 1 a check failed, 2 bad input or any other error.
    """


@app.command()
@with_document_flags
def demo(out: OptionalOuts = None, *, document_flags: dict[str, Any]) -> None:
    """Audit a model of hourly bike rentals; writes icereport-demo.html."""
    from icereport.cli.files import Destinations

    destinations = Destinations(out or [Path("icereport-demo.html")], document_flags=document_flags)
    from icereport.demo import demo_report

    destinations.write(demo_report())


@app.command(cls=AuditCommand, epilog=_SETTINGS_IN_FILE)
@with_document_flags
@with_setting_flags
def build(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=_MODEL_HELP)],
    data: Data,
    out: Outs,
    target: Target = None,
    config: ConfigFile = None,
    chart: Chart = None,
    scheduler: Scheduler = None,
    *,
    document_flags: dict[str, Any],
    **flags: Any,
) -> None:
    """Audit a model on a table.

    \b
    Example:
      icereport build model.joblib data.csv --target cost -o audit.html

    Loading a pickle or joblib file runs its code: load only files that you trust.
    """
    from icereport.cli.files import Destinations
    from icereport.cli.job import Job

    destinations = Destinations(
        out, chart, [model, data], config, document_flags, flags["row_values"]
    )
    job = Job.of(config, target, scheduler, flags)
    destinations.require_apart_from(job.inputs)
    destinations.write(job.before_writing(out).build(model, data))


@app.command(cls=AuditCommand, epilog=_SETTINGS_IN_FILE)
@with_document_flags
@with_setting_flags
def compare(
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="The old model, or its saved REPORT.json.")
    ],
    new: Annotated[
        str, typer.Argument(metavar="NEW", help="The new model or, if OLD is a report, its report.")
    ],
    out: Outs,
    data: Annotated[
        str | None, typer.Argument(metavar="[DATA]", help="The table. Two reports need none.")
    ] = None,
    target: Target = None,
    config: ConfigFile = None,
    chart: Chart = None,
    scheduler: Scheduler = None,
    retrains: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODEL",
            help="The old model fitted again, to measure retraining noise. Repeat for more.",
        ),
    ] = None,
    *,
    document_flags: dict[str, Any],
    **flags: Any,
) -> None:
    """Say what changed between two models, or two saved reports.

    \b
    Examples:
      icereport compare old.joblib new.joblib data.csv --target y --held-out -o changes.html
      icereport compare march.json april.json -o changes.html

    Loading a pickle or joblib file runs its code: load only files that you trust.
    """
    from icereport.cli.files import Destinations
    from icereport.cli.job import Job

    sources = [old, new, *filter(None, [data])]
    destinations = Destinations(out, chart, sources, config, document_flags, flags["row_values"])
    job = Job.of(config, target, scheduler, flags | {"retrains": retrains})
    destinations.require_apart_from(job.inputs)
    destinations.write(job.compare(old, new, data))


@app.command()
@with_document_flags
def render(
    report: Saved,
    out: Outs,
    chart: Chart = None,
    checks_from: Annotated[
        Path | None, typer.Option(metavar="REPORT.json", help="Show this report's check results.")
    ] = None,
    config: ConfigFile = None,
    row_values: RowValues = None,
    *,
    document_flags: dict[str, Any],
) -> None:
    """Write a saved report in another form."""
    from icereport.cli.files import Destinations

    destinations = Destinations(
        out, chart, [report, checks_from], config, document_flags, row_values
    )
    from icereport.api.gate import with_checks
    from icereport.api.loading import as_report, load

    document = load(report)
    if checks_from is not None:
        checked = as_report(checks_from)
        if not document.has_row_values:
            checked = checked.private()
        document = with_checks(document, checked.checks)
    destinations.write(document, summarise=False)


@app.command()
@with_document_flags
def check(
    report: Saved,
    config: ConfigFile = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="REPORT.json", help="For rules that measure a change.")
    ] = None,
    out: OptionalOuts = None,
    row_values: RowValues = None,
    *,
    document_flags: dict[str, Any],
) -> None:
    """Hold a saved report to the rules in [tool.icereport.check]."""
    from icereport.api import gate
    from icereport.api.loading import as_report
    from icereport.cli.files import Destinations
    from icereport.report.outline import harmless
    from icereport.report.sections.checks import check_point
    from icereport.report.writers.terminal import print_blocks
    from icereport.settings.config import read_config

    rules = read_config(config).check or {}
    if baseline is not None:
        rules["baseline"] = baseline
    inputs = [report, rules.get("baseline")]
    destinations = Destinations(out or [], None, inputs, config, document_flags, row_values)
    verdict = gate.check(report, config, **rules)
    destinations.write(verdict.report, summarise=False)
    # Failures come last, where they stay on the screen.
    results = as_report(destinations.shown(verdict.report)).checks
    in_order = sorted(harmless(results), key=lambda result: result.status == "failed")
    print_blocks(map(check_point, in_order))
    if not verdict.passed:
        raise ChecksFailed


@app.command()
def site(
    reports: Annotated[
        list[Path], typer.Argument(metavar="REPORT.json...", help="Saved reports and comparisons.")
    ],
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="FOLDER", help="Folder to write the site to.")
    ],
    title: Annotated[
        str, typer.Option(metavar="TEXT", help="Title of the index.")
    ] = "Model audits",
    order: Annotated[
        str,
        typer.Option(
            metavar="auto|given",
            help="Which of a model's versions is the newest: the one with the highest number, "
            "or with `given` the last.",
        ),
    ] = "auto",
    row_values: Annotated[
        bool, typer.Option(help="Publish the rows that the reports hold.")
    ] = False,
) -> None:
    """Turn saved reports into a static site."""
    from icereport.api.site import write_site

    index = write_site(reports, out, title=title, order=order, row_values=row_values)  # type: ignore[arg-type]
    print(f"Wrote {index}")
