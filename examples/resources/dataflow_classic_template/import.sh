terraform import dataflow_classic_template.daily gs://acme-dataflow/templates/daily
