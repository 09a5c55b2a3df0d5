"""Runs the action's own steps in a scratch git repository, as GitHub would."""

import contextlib
import os
import re
import shlex
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
EXPRESSION = re.compile(r"\$\{\{ (\S+).*?\}\}")
RELAY = """#!/usr/bin/env bash
echo "$(printf '%q ' "$@")" >&"$REQUESTS"
read -r status <&"$REPLIES"
exit "$status"
"""


class Runner:
    """It only records uploads. `command` runs `icereport` in this process, to save its imports."""

    def __init__(self, folder, github, command):
        self.repository, self.temp = folder / "repository", folder / "temp"
        for made in (self.repository, self.temp):
            made.mkdir()
        self.github = github
        github.add("reader", "Looks good")
        self.uploads_fail = False
        self.artifacts = {}
        self.command = command
        self.log = ""
        self.programs = folder / "programs"
        self.programs.mkdir()
        (self.programs / "icereport").write_text(RELAY)
        (self.programs / "icereport").chmod(0o755)
        self.git("init")

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(
            ["git", *identity, *arguments], cwd=self.repository, check=True, capture_output=True
        )

    def commit(self, message):
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", message)

    def merge(self):
        """Make the last commit the base of the pull requests to come."""
        self.git("tag", "--force", "base")

    def run(self, event="pull_request", head="us/models", **given):
        """The exit status of the first step that fails, or 0."""
        inputs = {name: one.get("default") for name, one in ACTION["inputs"].items()}
        inputs |= {"model": "my model.joblib", "data": "data.csv"}
        inputs |= {"install": "false", "token": "made-up"} | given
        context = {f"inputs.{name}": value for name, value in inputs.items()}
        context["github.event.pull_request.number"] = "7"
        context["github.event.pull_request.head.repo.full_name"] = head
        context["github.event.pull_request.base.sha"] = "base"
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
        from_script, requests = os.pipe()
        replies, to_script = os.pipe()
        process = subprocess.Popen(
            ["bash", "-e", "-c", script],
            cwd=self.repository,
            env=variables | {"REQUESTS": str(requests), "REPLIES": str(replies)},
            pass_fds=(requests, replies),
        )
        os.close(requests)
        os.close(replies)
        with os.fdopen(from_script) as lines, os.fdopen(to_script, "w") as answers:
            for line in lines:
                with contextlib.chdir(self.repository):
                    done = self.command(*shlex.split(line))
                self.log += done.stdout + done.stderr
                print(done.returncode, file=answers, flush=True)
        return process.wait(), dict(line.split("=", 1) for line in output.read_text().splitlines())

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
            "PATH": os.pathsep.join([str(self.programs), os.environ["PATH"]]),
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
