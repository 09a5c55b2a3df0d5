"""The action's own steps, run in a scratch git repository against a stand-in for GitHub's API."""

import re
import shutil
import subprocess

import joblib
import pytest
import yaml
from action_runner import ACTION, ROOT, Runner
from github_stand_in import serving
from sklearn.ensemble import GradientBoostingRegressor

import icereport

from simulations import noise, uniform
from unpacking import page_data

CONFIG = """
[tool.icereport]
id_column = "customer"
grid = 12
rows = 100
lineups = 0
refits = 0
[tool.icereport.check]
additive = ["age"]
"""


def commit_model(runner, depth):
    X = uniform(600, ["income", "age", "debt"]).round(3)
    y = X.income + X.age + X.debt + 1.5 * X.income * X.age + noise(600, 0.1)
    model = GradientBoostingRegressor(max_depth=depth, random_state=0).fit(X, y)
    joblib.dump(model, runner.repository / "my model.joblib")
    if depth == 1:
        ids = [f"Customer{number}x" for number in range(600)]
        X.assign(customer=ids, y=y).to_csv(runner.repository / "data.csv", index=False)
        icereport.explain(model, X).private().save(runner.repository / "baseline.json")
        (runner.repository / "pyproject.toml").write_text(CONFIG)
    runner.commit(f"Depth {depth}")


@pytest.fixture
def runner(tmp_path, need, run):
    need("git"), need("gh")
    with serving() as github:
        made = Runner(tmp_path, github, run)
        commit_model(made, depth=1)
        made.merge()
        yield made


def shared_text(runner):
    files = [path.read_text("utf-8") for path in runner.artifacts["icereport"].iterdir()]
    pages = [str(page_data(text)) for text in files if text.startswith("<!doctype")]
    return "\n".join([*files, *pages, *runner.github.bodies, runner.log])


def test_deeper_trees_fail_the_gate_and_one_comment_leads_with_the_pair(runner):
    assert runner.run() == 0
    assert "No change" in runner.github.bodies[1]
    commit_model(runner, depth=3)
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


def test_a_private_baseline_gives_a_private_comparison_with_nothing_configured(runner):
    commit_model(runner, depth=3)
    assert runner.run(baseline="baseline.json") == 1
    assert (runner.artifacts["icereport"] / "changes.html").is_file()
    assert "Customer" not in shared_text(runner)


def test_rows_are_shared_only_when_the_action_itself_is_asked(runner):
    config = CONFIG.replace("grid = 12", "grid = 12\nrow_values = true")
    (runner.repository / "pyproject.toml").write_text(config)
    commit_model(runner, depth=3)
    assert runner.run() == 1
    assert "Customer" not in shared_text(runner)
    assert runner.run(**{"row-values": "true"}) == 1
    assert "Customer" in runner.github.bodies[1]


@pytest.mark.parametrize(
    ("undoing", "said"),
    [
        (("rm", "--cached", "my model.joblib"), "the model is not a file of the repository"),
        (("tag", "--delete", "base"), "the base branch could not be fetched"),
    ],
)
def test_the_comment_says_why_there_is_no_old_model(runner, undoing, said):
    runner.git(*undoing)
    assert runner.run() == 0
    assert f"Nothing was compared, since {said}" in runner.github.bodies[1]


def test_the_manual_lists_every_input():
    manual = (ROOT / "docs" / "action.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `([\w-]+)` \|", manual, re.MULTILINE) == list(ACTION["inputs"])


def test_the_gitlab_job_fails_on_a_broken_rule_and_keeps_its_pages(runner):
    job = yaml.safe_load((ROOT / "examples" / "gitlab-ci.yml").read_text())["model-audit"]
    runner.git("remote", "add", "origin", ".")
    commit_model(runner, depth=3)
    variables = runner.environment("") | job["variables"]
    variables |= {"MODEL": "my model.joblib", "DATA": "data.csv", "TARGET": "y"}
    variables |= {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "base"}
    assert runner.shell("\n".join(job["script"]), variables)[0] == 1
    [folder] = job["artifacts"]["paths"]
    pages = sorted(path.name for path in (runner.repository / folder).glob("*.html"))
    assert pages == ["changes.html", "report.html"]
    runner.artifacts["icereport"] = runner.repository / folder
    assert "Customer" not in shared_text(runner)


@pytest.mark.parametrize(
    "script", sorted((ROOT / "action").glob("*.sh")), ids=lambda path: path.name
)
def test_the_scripts_pass_shellcheck_and_use_nothing_that_bash_3_lacks(script, need):
    subprocess.run([need("shellcheck"), script], check=True)
    text = script.read_text(encoding="utf-8")
    may_be_empty_array = r"\w=\((\)|\$\{\w+:\+)"
    newer_syntax = r"mapfile|readarray|(declare|local) -[Agn]|\$\{\w+(,|\^|@)|&>>|\|&|;;&|\[\[ -v"
    assert not re.search(f"{may_be_empty_array}|{newer_syntax}", text)


def test_a_fork_gets_the_summary_only_and_new_rows_are_no_obstacle(runner):
    data = runner.repository / "data.csv"
    data.write_text(data.read_text() + "0,0,0,Newcomer,0\n")
    assert runner.run(head="them/models") == 0
    assert "1 of 1 check passed" in runner.summary
    assert "No change" in runner.summary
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
