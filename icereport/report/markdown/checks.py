"""Writes the results of checks as Markdown."""

from collections.abc import Sequence

from icereport.report.markdown.comment import Comment
from icereport.report.markdown.text import code, plain
from icereport.report.words.sentence import counted
from icereport.results.checks import CheckResult, overall

_MOST_BYTES = 12_000  # so that a long list cannot push the findings out of the comment
_STATUS_ICONS = {"passed": "✅", "warning": "⚠️", "failed": "❌"}
_STATUS_WORDS = {"passed": "passed", "warning": "gave a warning", "failed": "failed"}


def add_check_problems(comment: Comment, checks: Sequence[CheckResult]) -> None:
    """Add the checks that failed, then those that gave a warning."""
    problems = _check_lines(checks, "failed") + _check_lines(checks, "warning")
    comment.add(problems, most_bytes=_MOST_BYTES)


def add_passed_checks(comment: Comment, checks: Sequence[CheckResult]) -> None:
    """Add the checks that passed, folded."""
    passed = _check_lines(checks, "passed")
    title = f"{counted(len(passed), 'check')} passed"
    comment.add(passed, folded=title, most_bytes=_MOST_BYTES)


def check_verdict(checks: tuple[CheckResult, ...]) -> str:
    """The worst status with its count, as in "2 of 5 checks failed"; empty without checks."""
    status = overall(checks)
    if status is None:
        return ""
    count = sum(check.status == status for check in checks)
    total = counted(len(checks), "check")
    return f"{_STATUS_ICONS[status]} {count:,} of {total} {_STATUS_WORDS[status]}."


def _check_lines(checks: Sequence[CheckResult], status: str) -> list[str]:
    return [
        f"- {_STATUS_ICONS[status]} `{check.rule}` {code(check.subject)}: {plain(check.detail)}"
        for check in checks
        if check.status == status
    ]
