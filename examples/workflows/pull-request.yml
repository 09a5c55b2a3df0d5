# Audits the model on each pull request, against the old model that the base branch has.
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
          fetch-depth: 0 # so that the old model is at hand
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt
      - uses: OWNER/icereport@main # where you keep this repository; pin a commit
        with:
          model: model.joblib
          data: data/holdout.parquet
          target: default
