#!/usr/bin/env bash
# Keeps one comment on the pull request up to date, found again by a hidden first line.
set -euo pipefail

if [ "$COMMENT" != true ] || [ -z "$PULL_REQUEST" ]; then
  exit 0
fi
if [ "$HEAD_REPOSITORY" != "$GITHUB_REPOSITORY" ]; then
  echo "A fork's pull request has a read-only token, so the audit is in the step summary only."
  exit 0
fi

export MARKER="<!-- icereport: $NAME -->"
body="$RUNNER_TEMP/$NAME.comment.md"
{
  echo "$MARKER"
  cat "$FOLDER/summary.md"
  printf '\n[Download the full report](%s)\n' "$REPORT_URL"
} > "$body"

post() {
  local issues="repos/$GITHUB_REPOSITORY/issues" found
  found=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq '.[] | select(.body | startswith(env.MARKER)) | .id') || return
  if [ -n "$found" ]; then
    gh api --silent --method PATCH "$issues/comments/${found%%$'\n'*}" --field "body=@$body"
  else
    gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$body"
  fi
}

# The rules decide whether the job fails, not a missing permission.
post || echo "::warning::icereport could not comment. Give the job 'pull-requests: write', or set 'comment: false'."
