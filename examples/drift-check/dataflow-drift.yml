# Copy to .github/workflows/. The run fails, with the reasons in its summary, when a job or a schedule needs attention.
name: Dataflow drift

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # The account only reads: roles/dataflow.viewer, roles/cloudscheduler.viewer if there are schedules,
      # and the templates and the state in Cloud Storage.
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.DRIFT_SERVICE_ACCOUNT }}
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false # The wrapper would turn exit status 2 into 0.
      - run: terraform init -input=false
      - name: Plan
        shell: bash
        run: terraform plan -detailed-exitcode -input=false -lock=false -no-color 2>&1 | tee plan.txt
      - name: Say what happened
        if: failure()
        run: sed 's/^/    /' plan.txt >> "$GITHUB_STEP_SUMMARY"
