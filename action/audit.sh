#!/usr/bin/env bash
# Builds the report, compares and checks it, and writes the step summary. A broken rule does not fail this
# step: the report and the comment must go out first.
set -euo pipefail

folder="$RUNNER_TEMP/$NAME"
report="$folder/report.json"
changes="$RUNNER_TEMP/$NAME.changes.json"
mkdir -p "$folder"
rm -f "$changes"
config=(${CONFIG:+--config "$CONFIG"})
inputs=("$MODEL" "$DATA" ${TARGET:+--target "$TARGET"} "${config[@]}")
files=(-o "$report" -o "$folder/report.html" -o "$folder/summary.md")

icereport build "${inputs[@]}" "${files[@]}"

baseline=()
if [ -n "$BASELINE" ]; then
  # A pull request that changes the data cannot be compared, but is still audited and judged.
  if icereport compare "$BASELINE" "${inputs[@]}" --lineups 0 -o "$changes"; then
    baseline=(--baseline "$changes")
  else
    echo "::warning::icereport could not compare with the baseline; the log says why."
    baseline=(--baseline "$BASELINE")
  fi
fi

# The report is judged, not the comparison, whose rows and grid are the baseline's.
status=0
if [ "$CHECK" != false ]; then
  icereport check "$report" "${config[@]}" "${baseline[@]}" "${files[@]}" || status=$?
fi

if [ -f "$changes" ]; then
  icereport render "$changes" --checks-from "$report" -o "$folder/changes.html" -o "$folder/summary.md" > /dev/null
elif [ -n "$BASELINE" ]; then
  printf '\nThis model could not be compared with the baseline; the log says why.\n' >> "$folder/summary.md"
fi

cat "$folder/summary.md" >> "$GITHUB_STEP_SUMMARY"
printf 'folder=%s\nstatus=%s\n' "$folder" "$status" >> "$GITHUB_OUTPUT"
