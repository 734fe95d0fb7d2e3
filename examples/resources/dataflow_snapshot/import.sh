terraform import dataflow_snapshot.before_migration projects/acme-prod/locations/europe-west1/snapshots/SNAPSHOT_ID
