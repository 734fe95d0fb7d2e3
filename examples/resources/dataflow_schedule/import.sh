# By full id, by REGION/NAME, or by name alone.
terraform import dataflow_schedule.nightly projects/acme-prod/locations/europe-west1/jobs/nightly-count
