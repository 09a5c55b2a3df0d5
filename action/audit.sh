#!/usr/bin/env bash
# Builds the report, compares and checks it, and writes the step summary. A broken rule does not fail this
# step: the report and the comment must go out first.
set -euo pipefail

folder="$RUNNER_TEMP/$NAME"
mkdir -p "$folder"
config=(${CONFIG:+--config "$CONFIG"})
inputs=("$MODEL" "$DATA" ${TARGET:+--target "$TARGET"} "${config[@]}")

icereport build "${inputs[@]}" -o "$folder/report.json" -o "$folder/report.html" -o "$folder/summary.md"
judged="$folder/report.json"
page="$folder/report.html"

if [ -n "$BASELINE" ]; then
  judged="$RUNNER_TEMP/$NAME.changes.json"
  page="$folder/changes.html"
  icereport compare "$BASELINE" "${inputs[@]}" --lineups 0 -o "$judged" -o "$page" -o "$folder/summary.md"
fi

status=0
if [ "$CHECK" != false ]; then
  icereport check "$judged" "${config[@]}" -o "$page" -o "$folder/summary.md" || status=$?
fi

cat "$folder/summary.md" >> "$GITHUB_STEP_SUMMARY"
printf 'folder=%s\nstatus=%s\n' "$folder" "$status" >> "$GITHUB_OUTPUT"
