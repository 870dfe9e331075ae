apiVersion: v2
name: papi-exporter
description: Hardware performance counters of every node, as Prometheus and OpenTelemetry metrics
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [prometheus, opentelemetry, papi, perf, pmu]
