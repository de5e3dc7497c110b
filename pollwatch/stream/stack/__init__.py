"""The stack runtime: the same monitor, on Kafka, Faust, InfluxDB and Grafana."""
