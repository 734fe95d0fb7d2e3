# By full id, by REGION/ID, by id alone, or by the name of an active job.
terraform import dataflow_classic_template_job.wordcount projects/acme-prod/locations/europe-west1/jobs/2026-12-01_08_00_00-1234567890123456789
