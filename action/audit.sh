#!/usr/bin/env bash
# Builds the report, compares and checks it, and writes the step summary. A broken rule or an error
# does not fail this step, but is passed on as `status`: the comment must go out first, or the last
# commit's would stand for this one.
#
# macOS runners have bash 3.2, where `set -u` refuses an empty array. So no array here starts empty.
set -euo pipefail

folder="$RUNNER_TEMP/$NAME"
report="$folder/report.json"
summary="$folder/summary.md"
changes="$RUNNER_TEMP/$NAME.changes.json"
inputs=("$MODEL" "$DATA" ${TARGET:+--target "$TARGET"} ${CONFIG:+--config "$CONFIG"})
files=(-o "$folder/report.html" -o "$summary")
checking=("$report" -o "$folder/checked.json" "${files[@]}" ${CONFIG:+--config "$CONFIG"})
status=0
error=""
note=""

compare_with_baseline() {
  # A name with a colon is a function, such as models:old.
  if [ ! -e "$BASELINE" ] && [[ "$BASELINE" == *.json || "$BASELINE" != *:* ]]; then
    note="There is no baseline yet, so nothing was compared."
    echo "::notice::icereport found no baseline at $BASELINE."
    checking+=(--baseline "$BASELINE")
  elif icereport compare "$BASELINE" "${inputs[@]}" --lineups 0 -o "$changes"; then
    checking+=(--baseline "$changes")
  else
    # A pull request that changes the data cannot be compared, but is still audited and judged.
    note="This model could not be compared with the baseline; the log says why."
    echo "::warning::$note"
    checking+=(--baseline "$BASELINE")
  fi
}

# The report is judged, not the comparison, whose rows and grid are the baseline's.
check_rules() {
  icereport check "${checking[@]}" || status=$?
  if [ -f "$folder/checked.json" ]; then mv "$folder/checked.json" "$report"; fi
  if [ "$status" -gt 1 ]; then
    error="The rules could not be judged; the log says why."
  fi
}

render_comparison() {
  icereport render "$changes" --checks-from "$report" -o "$folder/changes.html" -o "$summary" > /dev/null ||
    note="The comparison could not be shown in full; the log says why."
}

finish_summary() {
  local body
  body=$(cat "$summary")
  {
    if [ -n "$error" ]; then printf '**%s**\n\n' "$error"; fi
    if [ -n "$body" ]; then printf '%s\n' "$body"; fi
    if [ -n "$note" ]; then printf '\n%s\n' "$note"; fi
  } > "$summary"
  cat "$summary" >> "$GITHUB_STEP_SUMMARY"
}

# A page is uploaded under its file's name, which no other job of the run may share.
offer_page() {
  if [ -f "$folder/$1.html" ]; then
    cp "$folder/$1.html" "$RUNNER_TEMP/$NAME-$1.html"
    echo "$1-page=$RUNNER_TEMP/$NAME-$1.html" >> "$GITHUB_OUTPUT"
  fi
}

mkdir -p "$folder"
rm -f "$report" "$changes" "$folder/report.html" "$folder/changes.html"
: > "$summary"

if icereport build "${inputs[@]}" -o "$report" "${files[@]}"; then
  if [ -n "$BASELINE" ]; then compare_with_baseline; fi
  if [ "$CHECK" != false ]; then check_rules; fi
  if [ -f "$changes" ]; then render_comparison; fi
else
  status=2
  error="The audit of this commit failed; the log says why."
fi

finish_summary
offer_page report
offer_page changes
printf 'folder=%s\nstatus=%s\n' "$folder" "$status" >> "$GITHUB_OUTPUT"
