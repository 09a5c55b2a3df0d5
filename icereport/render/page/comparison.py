"""A comparison's page."""

from typing import Any

from icereport.render.drawn import some_rows
from icereport.render.page.assets import SiteLinks, page_html
from icereport.render.page.feature_data import axis_data, sweep_data
from icereport.render.page.packing import CURVE_STEPS, digit_text, packed, quantised, rounded
from icereport.render.page.specs import specs
from icereport.render.ranking import aligned
from icereport.render.words.changes import change_findings, change_label, verdict
from icereport.results.checks import overall
from icereport.results.comparison import Changes, FeatureChange, OutputChanges
from icereport.results.profiles import Sweep
from icereport.review.profiles import aligned_profiles, profile_of

_DRAWN_IN_ALL = 160


def comparison_page(changes: Changes, site: SiteLinks | None = None) -> str:
    views = [
        {
            "output": output,
            "result": output.results[-1],
            "verdict": verdict(changes, output),
            "findings": change_findings(changes, output),
            "labels": [change_label(change, output) for change in output.features],
            "scores": aligned([score for change in output.features for score in change.scores], 2),
        }
        for output in changes.outputs
    ]
    audit = changes.audits[-1]
    data = {
        "names": changes.names,
        "outputs": [_output(changes, output) for output in changes.outputs],
    }
    return page_html(
        "comparison.html",
        site,
        changes=changes,
        audit=audit,
        views=views,
        check_status=overall(audit.checks),
        parameter_changes=_parameter_changes(changes),
        data=data | {"specs": specs("lines")},
    )


def _output(changes: Changes, output: OutputChanges) -> dict[str, Any]:
    named = [{profile.name for profile in result.profiles} for result in output.results]
    of_interest = [
        profile.name
        for profile in output.results[-1].profiles
        if all(profile.name in own for own in named)
    ]
    rows: list[int | str] = [*of_interest, *(change.row for change in output.rows)]
    sweeps = [aligned_profiles(changes, output, row) for row in rows]
    profiles = [
        [profile_of(*both, row) for both in zip(changes.audits, output.results, strict=True)]
        for row in rows
    ]
    return {
        "quantity": output.results[-1].output.quantity(),
        "rows": [
            {"name": own[-1].name, "predictions": [profile.prediction for profile in own]}
            for own in profiles
        ],
        "features": [
            {
                "name": change.name,
                "data": packed(
                    _feature(changes, change, [by_feature[index] for by_feature in sweeps])
                ),
            }
            for index, change in enumerate(output.features)
        ],
    }


def _feature(
    changes: Changes, change: FeatureChange, sweeps: list[dict[str, Sweep]]
) -> dict[str, Any]:
    about = changes.audits[-1].about
    drawn = some_rows(
        about.computed_rows, max(1, _DRAWN_IN_ALL // len(changes.names)), about.settings["seed"]
    )
    models = [
        curves
        and {
            "average": rounded(curves.average, curves.noise),
            "curves": quantised(curves.with_missing[drawn], CURVE_STEPS, curves.noise),
            "marks": [digit_text(row) for row in curves.extrapolated[drawn]],
            "rows": [sweep_data(change.axis, by_model[name]) for by_model in sweeps],
        }
        for name, curves in zip(changes.names, change.curves, strict=True)
    ]
    has_missing = any(curves.missing is not None for curves in change.curves if curves)
    return axis_data(change.axis, has_missing) | {"models": models}


def _parameter_changes(changes: Changes) -> dict[str, list[str]]:
    """Only between models of one kind, where a parameter means the same thing."""
    abouts = [audit.about for audit in changes.audits]
    names = dict.fromkeys(name for about in abouts for name in about.parameters)
    values = {name: [about.parameters.get(name, "None") for about in abouts] for name in names}
    is_one_kind = len({about.model for about in abouts}) == 1
    return {name: own for name, own in values.items() if is_one_kind and len(set(own)) > 1}
