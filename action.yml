name: icereport
description: Audit a model, summarise the audit on the pull request, and fail if it breaks your rules.

inputs:
  model:
    description: The model, as `icereport build` takes it. Loading a pickle runs its code.
    required: true
  data:
    description: The table to audit it on.
    required: true
  target:
    description: The target column, for fit quality and the lineup quiz.
    default: ""
  baseline:
    description: The old model, or its saved report (.json), or none. Default is the base branch's copy of `model`. It need not exist yet.
    default: ""
  config:
    description: TOML file with the settings and rules. Default is pyproject.toml.
    default: ""
  check:
    description: Whether to apply the rules. With no rule configured, true fails the job.
    default: "true"
  row-values:
    description: Whether the comment, the artifacts and the log may show single rows, with their ids, values and predictions.
    default: "false"
  comment:
    description: Whether to keep a comment on the pull request up to date. A fork's gets only the step summary.
    default: "true"
  comment-author:
    description: The account that `token` comments as. Set it only for a GitHub App's token, as NAME[bot].
    default: github-actions[bot]
  name:
    description: Name of the artifacts and of the output folder. Each name has its own comment.
    default: icereport
  install:
    description: Whether to install this version of icereport into the job's Python.
    default: "true"
  token:
    description: Token for the comment. The steps that load the model are not given it.
    default: ${{ github.token }}

outputs:
  folder:
    description: The folder with report.html, report.json and summary.md, and with changes.html if there is a baseline.
    value: ${{ steps.audit.outputs.folder }}

runs:
  using: composite
  steps:
    - name: Refuse a fork's model in a job that can write
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/guard.sh"
      env:
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name || github.event.workflow_run.head_repository.full_name }}

    - name: Install icereport
      shell: bash
      run: if [ "$INSTALL" = true ]; then python -m pip install --quiet "$GITHUB_ACTION_PATH"; fi
      env:
        INSTALL: ${{ inputs.install }}

    - name: Audit the model
      id: audit
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/audit.sh"
      env:
        MODEL: ${{ inputs.model }}
        DATA: ${{ inputs.data }}
        TARGET: ${{ inputs.target }}
        BASELINE: ${{ inputs.baseline }}
        BASE_SHA: ${{ github.event.pull_request.base.sha }}
        ROW_VALUES: ${{ inputs.row-values }}
        CONFIG: ${{ inputs.config }}
        CHECK: ${{ inputs.check }}
        NAME: ${{ inputs.name }}

    # With `archive: false` a page opens in the browser, and its artifact takes the file's name.
    # `name` repeats that, because `overwrite` looks only there. No failed upload stops the comment.
    - name: Upload the report
      id: upload
      if: steps.audit.outputs.report-page != ''
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}-report.html
        path: ${{ steps.audit.outputs.report-page }}
        archive: false
        overwrite: true

    - name: Upload the comparison
      id: upload-changes
      if: steps.audit.outputs.changes-page != ''
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}-changes.html
        path: ${{ steps.audit.outputs.changes-page }}
        archive: false
        overwrite: true

    - name: Upload all the files
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.audit.outputs.folder }}
        overwrite: true

    - name: Comment on the pull request
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/comment.sh"
      env:
        GH_TOKEN: ${{ inputs.token }}
        COMMENT: ${{ inputs.comment }}
        NAME: ${{ inputs.name }}
        FOLDER: ${{ steps.audit.outputs.folder }}
        REPORT_URL: ${{ steps.upload.outputs.artifact-url }}
        CHANGES_URL: ${{ steps.upload-changes.outputs.artifact-url }}
        AUTHOR: ${{ inputs.comment-author }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}

    - name: Fail if a rule is broken, or could not be judged
      shell: bash
      run: exit "$STATUS"
      env:
        STATUS: ${{ steps.audit.outputs.status }}
