terraform import dataflow_flex_template.enrich gs://acme-dataflow/templates/enrich.json
