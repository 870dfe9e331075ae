# A Kubernetes node: which pod is thrashing the cache. In the Helm chart, this goes under `config:`.
metrics: [default]
per: l3
workloads:
  metrics: [workload]
  discover: [kubernetes]
