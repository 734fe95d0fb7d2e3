pipeline:
  type: chain
  transforms:
    - type: ReadFromCsv
      config:
        path: gs://acme-dataflow/orders/{{ day }}/*.csv
    - type: Filter
      config:
        language: python
        keep: amount > 1000
    - type: WriteToJson
      config:
        path: gs://acme-dataflow/large-orders/{{ day }}/part.json
