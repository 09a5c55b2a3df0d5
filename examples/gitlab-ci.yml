# Audits the model on each merge request, against the report committed on the target branch.
# Copy this job into .gitlab-ci.yml. The merge request then links to the pages in audit/.
model-audit:
  image: python:3.11
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  before_script:
    - pip install git+https://github.com/OWNER/icereport # where you keep this repository
    - pip install -r requirements.txt && python train.py
  script:
    - git fetch --depth 1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - git show FETCH_HEAD:audits/model.json > baseline.json || rm baseline.json # there may be none yet
    - mkdir -p audit
    - icereport build model.joblib data/holdout.parquet --target default -o audit/report.json -o audit/report.html
    # A change to the data cannot be compared, but is still judged.
    - icereport compare baseline.json model.joblib data/holdout.parquet --target default --lineups 0 -o audit/changes.html || true
    - icereport check audit/report.json --baseline baseline.json -o audit/report.html
  artifacts:
    when: always # also when a rule is broken
    expose_as: Model audit
    paths: [audit/]
