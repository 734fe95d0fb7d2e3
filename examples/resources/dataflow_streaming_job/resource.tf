resource "dataflow_streaming_job" "orders" {
  name                    = "orders"
  java                    = { jar = "gs://acme-dataflow/jars/orders-1.4.0.jar", main_class = "com.acme.Orders" }
  parameters              = { subscription = "projects/acme-prod/subscriptions/orders" }
  enable_streaming_engine = true
  max_num_workers         = 20
  deletion_protection     = true
}
