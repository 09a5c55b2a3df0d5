#!/usr/bin/env bash
# Keeps one comment on the pull request up to date. It is found again by its author and by a hidden
# first line. This step never fails: the rules decide whether the job does.
set -euo pipefail

if [ "$COMMENT" != true ] || [ -z "$PULL_REQUEST" ]; then
  exit 0
fi
if [ "$HEAD_REPOSITORY" != "$GITHUB_REPOSITORY" ]; then
  echo "A fork's pull request has a read-only token, so the audit is in the step summary only."
  exit 0
fi

export MARKER="<!-- icereport: $NAME -->"
export AUTHOR="${AUTHOR:-github-actions[bot]}"
issues="repos/$GITHUB_REPOSITORY/issues"
body="$RUNNER_TEMP/$NAME.comment.md"
errors="$RUNNER_TEMP/$NAME.comment.log"

links() {
  if [ -n "${CHANGES_URL:-}" ]; then
    printf '[Open the comparison](%s) · ' "$CHANGES_URL"
  fi
  if [ -n "${REPORT_URL:-}" ]; then
    printf '[Open the full report](%s)\n' "$REPORT_URL"
  else
    echo "The full report was not uploaded; the log says why."
  fi
}

# It looks for the comment on every attempt, since a request that timed out may still have posted.
post() {
  local login ours
  # Only a person's token can ask whose it is. A workflow's or an app's is refused.
  if login=$(gh api user --jq .login 2> /dev/null) && [ -n "$login" ]; then
    AUTHOR="$login"
  fi
  ours=$(gh api --paginate "$issues/$PULL_REQUEST/comments?per_page=100" \
    --jq '.[] | select(.user.login == env.AUTHOR and (.body // "" | startswith(env.MARKER))) | .id') || return
  if [ -n "$ours" ]; then
    gh api --silent --method PATCH "$issues/comments/${ours%%$'\n'*}" --field "body=@$body"
  else
    gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$body"
  fi
}

{
  echo "$MARKER"
  cat "$FOLDER/summary.md"
  echo
  links
} > "$body"

for pause in 0 2 6; do
  sleep "$pause"
  if post 2> "$errors"; then
    exit 0
  fi
  cat "$errors" >&2
  if grep -qE 'HTTP 40[13]' "$errors" && ! grep -qi 'rate limit' "$errors"; then
    echo "::warning::icereport may not comment. Give the job 'pull-requests: write', or set 'comment: false'."
    exit 0
  fi
done
echo "::warning::icereport could not comment, because GitHub's API failed. The audit is in the step summary."
