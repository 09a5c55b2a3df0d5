# Audits the model on each merge request, against the old model that the target branch has.
# Copy this job into .gitlab-ci.yml. The merge request then links to the pages in audit/.
model-audit:
  image: python:3.11
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    MODEL: model.joblib
    DATA: data/holdout.parquet
    TARGET: default
    ROWS: --no-row-values # with --row-values, the pages and the log show single rows
  before_script:
    - pip install git+https://github.com/OWNER/icereport # where you keep this repository
    - pip install -r requirements.txt
  script:
    - mkdir -p audit .old
    - git fetch --depth 1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - git archive FETCH_HEAD -- "$MODEL" | tar -x -C .old || echo "There is no old model yet."
    - icereport build "$MODEL" "$DATA" --target "$TARGET" $ROWS -o audit/report.json -o audit/report.html
    - |
      # A model that cannot be compared with the old one is still judged.
      if icereport compare ".old/$MODEL" "$MODEL" "$DATA" --target "$TARGET" $ROWS --lineups 0 -o .old/changes.json -o audit/changes.html; then
        icereport check .old/changes.json $ROWS
      else
        icereport check audit/report.json $ROWS
      fi
  artifacts:
    when: always # also when a rule is broken
    expose_as: Model audit
    paths: [audit/]
