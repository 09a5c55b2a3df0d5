"""The action's own steps, run in a scratch git repository against a stand-in for GitHub's API."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
import yaml
from github_stand_in import serving
from sklearn.ensemble import GradientBoostingRegressor

import icereport

from simulations import noise, uniform

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
EXPRESSION = re.compile(r"\$\{\{ (\S+).*?\}\}")


class Runner:
    """Runs the action's steps as GitHub would, but only records its uploads."""

    def __init__(self, folder, github):
        self.repository, self.temp = folder / "repository", folder / "temp"
        for made in (self.repository, self.temp):
            made.mkdir()
        self.github = github
        github.add("reader", "Looks good")
        self.uploads_fail = False
        self.artifacts = {}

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

    def run(self, event="pull_request", head="us/models", **given):
        """The exit status of the first step that fails, or 0."""
        inputs = {name: one.get("default") for name, one in ACTION["inputs"].items()}
        inputs |= {"model": "my model.joblib", "data": "data.csv", "baseline": "baseline.json"}
        inputs |= {"install": "false", "token": "made-up"} | given
        context = {f"inputs.{name}": value for name, value in inputs.items()}
        context["github.event.pull_request.number"] = "7"
        context["github.event.pull_request.head.repo.full_name"] = head
        (self.temp / "summary").write_text("")

        for step in ACTION["runs"]["steps"]:
            if "if" in step and not context.get(step["if"].removesuffix(" != ''")):
                continue
            if "uses" in step:
                status, outputs = self.upload(filled_in(step["with"], context))
            else:
                variables = self.environment(event) | filled_in(step["env"], context)
                status, outputs = self.shell(step["run"], variables)
            if status and not step.get("continue-on-error"):
                return status
            for name, value in outputs.items():
                context[f"steps.{step.get('id')}.outputs.{name}"] = value
        return 0

    def shell(self, script, variables):
        output = self.temp / "output"
        output.write_text("")
        done = subprocess.run(["bash", "-e", "-c", script], cwd=self.repository, env=variables)
        return done.returncode, dict(line.split("=", 1) for line in output.read_text().splitlines())

    def upload(self, options):
        if self.uploads_fail:
            return 1, {}
        path = Path(options["path"])
        if options.get("archive") == "False":
            assert path.is_file()
            assert path.name == options["name"]
        self.artifacts[options["name"]] = path
        return 0, {"artifact-url": f"https://example.org/{options['name']}"}

    def environment(self, event):
        inherited = os.environ | self.github.environment
        return inherited | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REPOSITORY": "us/models",
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "RUNNER_TEMP": str(self.temp),
        }

    @property
    def summary(self):
        return (self.temp / "summary").read_text(encoding="utf-8")


def filled_in(values, context):
    """As on GitHub, an output that was never set is empty."""
    return {
        name: EXPRESSION.sub(lambda found: context.get(found[1], ""), str(value))
        for name, value in values.items()
    }


@pytest.fixture
def runner(tmp_path, need):
    need("git"), need("gh")
    with serving() as github:
        made = Runner(tmp_path, github)
        made.commit_model(depth=1)
        yield made


def test_deeper_trees_fail_the_gate_and_one_comment_leads_with_the_pair(runner):
    assert runner.run() == 0
    assert "No change" in runner.github.bodies[1]
    runner.commit_model(depth=3)
    assert runner.run() == 1
    theirs, ours = runner.github.bodies
    assert theirs == "Looks good"
    lead = next(line for line in ours.splitlines() if line.startswith("**"))
    assert re.search("interaction appeared between `(income` and `age|age` and `income)`", lead)
    assert "additive: `age`. It interacts with income" in ours
    assert runner.summary in ours
    assert "[Open the comparison](https://example.org/icereport-changes.html)" in ours
    assert "[Open the full report](https://example.org/icereport-report.html)" in ours
    files = sorted(path.name for path in runner.artifacts["icereport"].iterdir())
    assert files == ["changes.html", "report.html", "report.json", "summary.md"]

    # A commit that cannot be audited does not keep the comment of the one before.
    assert runner.run(model="absent.joblib") == 2
    assert "The audit of this commit failed" in runner.github.bodies[1]
    assert "income" not in runner.github.bodies[1]


def test_a_first_pull_request_has_its_comment_with_no_baseline_and_no_upload(runner):
    runner.uploads_fail = True
    assert runner.run(baseline="base/not yet.json") == 0
    assert "There is no baseline yet" in runner.github.bodies[1]
    assert "The full report was not uploaded" in runner.github.bodies[1]


def test_the_manual_lists_every_input():
    manual = (ROOT / "docs" / "action.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `([\w-]+)` \|", manual, re.MULTILINE) == list(ACTION["inputs"])


def test_the_gitlab_job_fails_on_a_broken_rule_and_keeps_its_pages(runner):
    job = yaml.safe_load((ROOT / "examples" / "gitlab-ci.yml").read_text())["model-audit"]
    runner.git("tag", "base")
    runner.git("remote", "add", "origin", ".")
    runner.commit_model(depth=3)
    script = "\n".join(job["script"]).replace("audits/model.json", "baseline.json")
    script = script.replace("model.joblib data/holdout.parquet --target default", "*.joblib *.csv")
    variables = runner.environment("") | {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "base"}
    assert runner.shell(script, variables)[0] == 1
    [folder] = job["artifacts"]["paths"]
    pages = sorted(path.name for path in (runner.repository / folder).glob("*.html"))
    assert pages == ["changes.html", "report.html"]


@pytest.mark.parametrize(
    "script", sorted((ROOT / "action").glob("*.sh")), ids=lambda path: path.name
)
def test_the_scripts_pass_shellcheck_and_use_nothing_that_bash_3_lacks(script, need):
    subprocess.run([need("shellcheck"), script], check=True)
    text = script.read_text(encoding="utf-8")
    may_be_empty_array = r"\w=\((\)|\$\{\w+:\+)"
    newer_syntax = r"mapfile|readarray|(declare|local) -[Agn]|\$\{\w+(,|\^|@)|&>>|\|&|;;&|\[\[ -v"
    assert not re.search(f"{may_be_empty_array}|{newer_syntax}", text)


def test_a_fork_gets_the_summary_only_even_when_it_changes_the_data(runner):
    data = runner.repository / "data.csv"
    data.write_text(data.read_text() + "0,0,0\n")
    assert runner.run(head="them/models") == 0
    assert "1 of 1 check passed" in runner.summary
    assert "could not be compared" in runner.summary
    assert runner.github.bodies == ["Looks good"]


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
