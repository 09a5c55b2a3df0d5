# Audits the model on each pull request, against the report committed on the base branch.
name: Model audit

# Never pull_request_target: loading a fork's model runs its code, and that event can write to your repository.
on: pull_request

permissions:
  contents: read
  pull-requests: write # GitHub lowers this to read for a fork

concurrency:
  group: model-audit-${{ github.ref }}
  cancel-in-progress: true

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt && python train.py
      - uses: OWNER/icereport@main # where you keep this repository; pin a commit
        with:
          model: model.joblib
          data: data/holdout.parquet
          target: default
          baseline: base/audits/model.json
