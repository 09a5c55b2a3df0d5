"""The action's own steps, run in a scratch git repository with a stand-in for GitHub's `gh`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
import yaml
from sklearn.ensemble import GradientBoostingRegressor

import icereport

from simulations import noise, uniform

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
FAKE_GH = """\
import json, os, pathlib, subprocess, sys

store = pathlib.Path(os.environ["RUNNER_TEMP"], "comments.json")
comments, words = json.loads(store.read_text()), sys.argv[1:]
if "--jq" in words:
    subprocess.run(["jq", "-r", words[-1]], input=json.dumps(comments), text=True, check=True)
else:
    method, address = words[words.index("--method") + 1 :][:2]
    body = pathlib.Path(words[-1].removeprefix("body=@")).read_text()
    if method == "POST":
        comments.append({"id": len(comments), "body": body})
    else:
        comments[int(address.rpartition("/")[2])]["body"] = body
    store.write_text(json.dumps(comments))
"""


class Runner:
    def __init__(self, folder):
        self.repository, self.temp = folder / "repository", folder / "temp"
        for made in (self.repository, self.temp):
            made.mkdir()
        (self.temp / "gh").write_text(f"#!{sys.executable}\n{FAKE_GH}")
        (self.temp / "gh").chmod(0o755)
        (self.temp / "comments.json").write_text('[{"id": 0, "body": "Looks good"}]')

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(
            ["git", *identity, *arguments], cwd=self.repository, check=True, capture_output=True
        )

    def commit_model(self, depth):
        X = uniform(600, ["income", "age", "debt"]).round(3)
        y = X.income + X.age + X.debt + 1.5 * X.income * X.age + noise(600, 0.1)
        model = GradientBoostingRegressor(max_depth=depth, random_state=0).fit(X, y)
        joblib.dump(model, self.repository / "my model.joblib")
        if depth == 1:
            self.git("init")
            X.to_csv(self.repository / "data.csv", index=False)
            icereport.explain(model, X).save(self.repository / "baseline.json")
            (self.repository / "pyproject.toml").write_text(
                '[tool.icereport.check]\nadditive = ["age"]'
            )
        self.git("add", ".")
        self.git("commit", "-m", f"Depth {depth}")

    def run(self, event="pull_request", head="us/models"):
        """The exit status of the first step that fails, or 0."""
        inputs = {
            "model": "my model.joblib",
            "data": "data.csv",
            "baseline": "baseline.json",
            "install": "false",
            "token": "x",
        }
        context = {
            f"inputs.{name}": inputs.get(name, one.get("default"))
            for name, one in ACTION["inputs"].items()
        }
        context |= {
            "github.event.pull_request.number": "7",
            "github.event.pull_request.head.repo.full_name": head,
        }
        context["steps.upload.outputs.artifact-url"] = "https://example.org/artifact"
        for name in ("summary", "output"):
            (self.temp / name).write_text("")
        for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
            own = {
                name: context[re.match(r"\$\{\{ (\S+)", value)[1]]
                for name, value in step["env"].items()
            }
            done = subprocess.run(
                ["bash", "-e", "-c", step["run"]],
                cwd=self.repository,
                env=self.environment(event) | own,
            )
            if done.returncode:
                return done.returncode
            outputs = (
                line.split("=", 1) for line in (self.temp / "output").read_text().splitlines()
            )
            context |= {f"steps.audit.outputs.{name}": value for name, value in outputs}
        return 0

    def environment(self, event):
        return os.environ | {
            "PATH": os.pathsep.join(
                [str(self.temp), str(Path(sys.executable).parent), os.environ["PATH"]]
            ),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REPOSITORY": "us/models",
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "RUNNER_TEMP": str(self.temp),
        }

    @property
    def comments(self):
        return [
            comment["body"] for comment in json.loads((self.temp / "comments.json").read_text())
        ]

    @property
    def summary(self):
        return (self.temp / "summary").read_text(encoding="utf-8")


@pytest.fixture
def runner(tmp_path, need):
    need("git"), need("jq")
    made = Runner(tmp_path)
    made.commit_model(depth=1)
    return made


def test_deeper_trees_fail_the_gate_and_one_comment_leads_with_the_pair(runner):
    assert runner.run() == 0
    assert "No change" in runner.comments[1]
    runner.commit_model(depth=3)
    assert runner.run() == 1
    theirs, ours = runner.comments
    assert theirs == "Looks good"
    lead = next(line for line in ours.splitlines() if line.startswith("**"))
    assert re.search("interaction appeared between `(income` and `age|age` and `income)`", lead)
    assert "`additive` `age`: It interacts with income" in ours
    assert runner.summary in ours
    assert {path.name for path in (runner.temp / "icereport").iterdir()} >= {
        "report.html",
        "changes.html",
    }


def test_a_fork_gets_the_summary_only_even_when_it_changes_the_data(runner):
    data = runner.repository / "data.csv"
    data.write_text(data.read_text() + "0,0,0\n")
    assert runner.run(head="them/models") == 0
    assert "1 of 1 check passed" in runner.summary
    assert "could not be compared" in runner.summary
    assert runner.comments == ["Looks good"]


@pytest.mark.parametrize(
    ("event", "head"),
    [
        ("pull_request_target", "them/models"),
        ("workflow_run", "them/models"),
        ("issue_comment", ""),
    ],
)
def test_a_forks_model_is_not_loaded_where_the_job_can_write(event, head, runner):
    assert runner.run(event, head) == 2
    assert not (runner.temp / "icereport").exists()


def test_the_workflows_pass_actionlint_against_this_actions_inputs(tmp_path, need):
    workflows = tmp_path / ".github" / "workflows"
    workflows.mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    for example in (ROOT / "examples" / "workflows").iterdir():
        (workflows / example.name).write_text(
            example.read_text().replace("uses: OWNER/icereport@main", "uses: ./")
        )
    subprocess.run([need("git"), "init"], cwd=tmp_path, check=True, capture_output=True)
    done = subprocess.run([need("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
