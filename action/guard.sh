#!/usr/bin/env bash
# Loading a model runs its code. A fork's code may run only under `pull_request`, where GitHub makes the
# token read-only and withholds secrets.
set -euo pipefail

refuse() {
  echo "::error::icereport will not load a model under $GITHUB_EVENT_NAME: the job can write, and the model may come from a fork. Run it under pull_request."
  exit 2
}

case "$GITHUB_EVENT_NAME" in
  pull_request) ;;
  # These name no head repository, or none that is sure to be there, so only a match is trusted.
  pull_request_* | workflow_run | issue_comment) [ "$HEAD_REPOSITORY" = "$GITHUB_REPOSITORY" ] || refuse ;;
esac
