"""The first screen says what to do, and never that all is well when that was not looked at."""

from dataclasses import replace

import pytest

import icereport
from icereport.report.blocks import Point, plain_text
from icereport.report.outline import outline_of

from simulations import noise, uniform

X = uniform(800, "abc")


def model(t):
    return t.a * t.b + t.c


def lines_of(report):
    opening = outline_of(report.audit).opening
    return {one.label: plain_text(one.text) for one in opening if isinstance(one, Point)}


def audit(truth):
    y = None if truth is None else truth + noise(800, 0.2)
    settings = {"grid": 6, "rows": 100, "lineups": 0, "pairs": 1, "jobs": 1}
    return icereport.explain(model, X, y, held_out=y is not None, **settings)


@pytest.mark.parametrize(
    ("truth", "advice"),
    [
        (None, "Pass the target"),
        (model(X), "Nothing found here calls for a change"),
        (model(X) + X.b * X.c, "Refit so that the model can learn what it missed"),
    ],
    ids=["untested", "right", "incomplete"],
)
def test_the_next_step_follows_from_what_was_found(truth, advice):
    assert lines_of(audit(truth))["Next"].startswith(advice)


def test_a_failed_rule_comes_first_and_sets_the_next_step():
    lines = lines_of(icereport.check(audit(model(X)), additive=["a", "c"]).report)
    assert next(iter(lines.items())) == ("Rules", "1 of 2 checks failed: additive: a.")
    assert lines["Next"].startswith("Mend the model where a rule failed")


def test_noise_is_one_line_and_gets_no_finding():
    report = audit(X.c)
    assert lines_of(report)["Noise"].startswith("The data contradicts the interactions in")
    assert not any("depends on" in finding for finding in report.findings)
    assert report.findings[0].startswith("c moves the prediction most")


def test_a_quiz_that_disagrees_with_the_verdict_says_why():
    y = model(X) + noise(800, 0.2)
    settings = {"grid": 4, "rows": 40, "pairs": 0, "lineup_panels": 5, "jobs": 1}
    found = icereport.explain(model, X, y, held_out=True, lineups=["a"], **settings).audit
    [result] = found.outputs

    def explains(p_value):
        lineups = {"a": replace(result.lineups["a"], p_value=p_value)}
        report = icereport.Report(replace(found, outputs=(replace(result, lineups=lineups),)))
        return "The verdict is “confirmed” all the same" in report.to_html()

    assert explains(0.8) and not explains(0.2)
