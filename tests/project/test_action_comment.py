"""The action's comment step, run with the real `gh` against a stand-in for GitHub's API."""

import os
import subprocess
from pathlib import Path

import pytest
from github_stand_in import BOT, serving

SCRIPT = Path(__file__).parents[2] / "action" / "comment.sh"
MARKER = "<!-- icereport: icereport -->"


@pytest.fixture
def github(need):
    need("gh")
    with serving() as stand_in:
        yield stand_in


@pytest.fixture
def comment(github, tmp_path):
    """Runs the step, which must not fail, and returns what it printed."""
    (tmp_path / "sleep").write_text("#!/bin/sh\n")
    (tmp_path / "sleep").chmod(0o755)

    def run(summary, **variables):
        (tmp_path / "summary.md").write_text(summary + "\n", encoding="utf-8")
        own = {
            "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
            "GH_TOKEN": "made-up",
            "GITHUB_REPOSITORY": "us/models",
            "HEAD_REPOSITORY": "us/models",
            "PULL_REQUEST": "7",
            "COMMENT": "true",
            "NAME": "icereport",
            "FOLDER": str(tmp_path),
            "RUNNER_TEMP": str(tmp_path),
            "REPORT_URL": "https://example.org/report",
        }
        environment = github.environment | own | variables
        done = subprocess.run(["bash", SCRIPT], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_our_comment_is_found_again_on_a_later_page(github, comment):
    for number in range(230):
        github.add("reader", f"Comment {number}")
    comment("first")
    comment('second: "é" $HOME `ls` \\n')
    assert github.bodies[230:] == [
        f'{MARKER}\nsecond: "é" $HOME `ls` \\n\n\n[Open the full report](https://example.org/report)\n'
    ]


@pytest.mark.parametrize(
    ("login", "author"), [(BOT, BOT), ("release-account", BOT), ("audits[bot]", "audits[bot]")]
)
def test_only_our_own_comment_is_replaced(login, author, github, comment):
    github.login = login
    github.add("reader", f"{MARKER}\nI pasted the audit here")
    github.add("other[bot]", f"{MARKER}\nA copy")
    github.add(login, "<!-- icereport: icereport-2 -->\nAnother model")
    github.add(login, None)
    github.comments.append({"id": 1, "user": None, "body": f"{MARKER} by a deleted account"})
    others = github.bodies
    comment("first", AUTHOR=author)
    comment("second", AUTHOR=author)
    assert github.bodies[:-1] == others
    assert "second" in github.bodies[-1]


@pytest.mark.parametrize(
    "fault",
    [
        ("GET", 502, "Bad Gateway", False),
        ("POST", 500, "Server Error", False),
        ("POST", 504, "We couldn't respond to your request in time", True),
        ("POST", 403, "You have exceeded a secondary rate limit", False),
    ],
)
def test_a_passing_fault_still_ends_in_one_comment(fault, github, comment):
    github.faults = [fault]
    assert comment("audit") == ""
    assert (len(github.comments), github.faults) == (1, [])


def test_nothing_is_posted_while_the_comments_cannot_be_listed(github, comment):
    github.add(BOT, f"{MARKER}\nold")
    github.faults = [("GET", 503, "Service Unavailable", False)] * 3
    assert "::warning::icereport could not comment" in comment("new")
    assert github.bodies == [f"{MARKER}\nold"]


def test_a_missing_permission_is_named_and_not_tried_again(github, comment):
    github.may_write = False
    assert "pull-requests: write" in comment("audit")
    assert github.requests.count("POST") == 1
