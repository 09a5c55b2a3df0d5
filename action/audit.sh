#!/usr/bin/env bash
# Builds the report, compares and checks it, and writes the step summary. A broken rule or an error
# does not fail this step, but is passed on as `status`: the comment must go out first, or the last
# commit's would stand for this one.
#
# macOS runners have bash 3.2, where `set -u` refuses an empty array. So no array here starts empty.
set -euo pipefail

folder="$RUNNER_TEMP/$NAME" # all that is in it is uploaded
work="$RUNNER_TEMP/$NAME.work"
summary="$folder/summary.md"
built="$work/built.json"
changes="$work/changes.json"
checked="$work/checked.json"

# The log is shared too, so every command gets the flag, and it overrules the configuration.
options=(--no-row-values)
if [ "$ROW_VALUES" = true ]; then options=(--row-values); fi
options+=(${CONFIG:+--config "$CONFIG"})
inputs=("$MODEL" "$DATA" ${TARGET:+--target "$TARGET"} "${options[@]}")
status=0
error=""
note=""

in_models_repository() {
  git --literal-pathspecs -C "$(dirname "$MODEL")" "$@"
}

# Sets BASELINE to a copy of the model as the base branch has it.
take_old_model() {
  local file
  file=$(basename "$MODEL")
  if ! in_models_repository ls-files --error-unmatch -- "$file" &> /dev/null; then
    note="Nothing was compared, since the model is not a file of the repository. Give a \`baseline\`."
  elif ! in_models_repository cat-file -e "$BASE_SHA^{commit}" 2> /dev/null &&
    ! in_models_repository fetch --quiet --depth 1 origin "$BASE_SHA"; then
    note="Nothing was compared, since the base branch could not be fetched. Check out with \`fetch-depth: 0\`."
    echo "::warning::$note"
  else
    BASELINE="$work/old/$file"
    mkdir "$work/old"
    if in_models_repository cat-file -e "$BASE_SHA:./$file" 2> /dev/null; then
      in_models_repository archive "$BASE_SHA" -- "$file" | tar -x -C "$work/old" || touch "$BASELINE"
    fi
  fi
}

compare_with_baseline() {
  # A name with a colon is a function, such as models:old.
  if [ ! -e "$BASELINE" ] && [[ "$BASELINE" == *.json || "$BASELINE" != *:* ]]; then
    note="There is no baseline yet, so nothing was compared."
    echo "::notice::$note"
  elif ! icereport compare "$BASELINE" "${inputs[@]}" --lineups 0 -o "$changes"; then
    note="This model could not be compared with the baseline; the log says why."
    echo "::warning::$note"
  fi
}

check_rules() {
  if [ -f "$changes" ]; then
    icereport check "$changes" --baseline "$changes" "${options[@]}" -o "$checked" || status=$?
  else
    icereport check "$built" ${BASELINE:+--baseline "$BASELINE"} "${options[@]}" -o "$checked" || status=$?
  fi
  if [ "$status" -gt 1 ]; then
    error="The rules could not be judged; the log says why."
  fi
}

# With a comparison, the summary is of that.
render() {
  if [ -f "$checked" ]; then options+=(--checks-from "$checked"); fi
  icereport render "$built" "${options[@]}" -o "$folder/report.json" -o "$folder/report.html" -o "$summary" ||
    note="The report could not be shown in full; the log says why."
  if [ -f "$changes" ]; then
    icereport render "$changes" "${options[@]}" -o "$folder/changes.html" -o "$summary" ||
      note="The comparison could not be shown in full; the log says why."
  fi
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

rm -rf "$work"
mkdir -p "$folder" "$work"
rm -f "$folder/report.json" "$folder/report.html" "$folder/changes.html"
: > "$summary"

if icereport build "${inputs[@]}" -o "$built"; then
  if [ "$BASELINE" = none ]; then
    BASELINE=""
  elif [ -z "$BASELINE" ] && [ -n "$BASE_SHA" ]; then
    take_old_model
  fi
  if [ -n "$BASELINE" ]; then compare_with_baseline; fi
  if [ "$CHECK" != false ]; then check_rules; fi
  render
else
  status=2
  error="The audit of this commit failed; the log says why."
fi

finish_summary
offer_page report
offer_page changes
printf 'folder=%s\nstatus=%s\n' "$folder" "$status" >> "$GITHUB_OUTPUT"
