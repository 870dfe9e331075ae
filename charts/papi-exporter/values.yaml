image:
  # Where you have pushed the image; docs/kubernetes.md says how to build it.
  repository: papi-exporter
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The exporter's config, as in docs/configuration.md. A change is applied without a restart.
config: {}

# Adds CAP_SYS_ADMIN, for nodes where CAP_PERFMON is not enough: those whose metrics give the reason `paranoid`
# (Debian and Ubuntu) or `seccomp` (CRI-O).
sysAdmin: false

# For nodes where SELinux enforces and the metrics give the reason `denied`: {type: spc_t}
seLinuxOptions: {}

# Adds CAP_BPF and the mounts that `config.workloads` brings, so that a later change of config can turn workloads on
# without a restart.
allowWorkloads: false

gpu:
  # Has NVIDIA's runtime add its libraries and every GPU, and reserves none. It needs `runtimeClassName`, unless that
  # runtime is the nodes' default.
  nvidia: false
  # Shares the host's process ids, which papi_gpu_workload_info needs.
  mapWorkloads: false
runtimeClassName: ""

port: 10137

web:
  # A Secret of type kubernetes.io/tls, to serve HTTPS with.
  tlsSecret: ""
  # More of the web config, such as `basic_auth_users`. The Secret's files are in /etc/papi-exporter/web-tls.
  config: {}

otlp:
  # A Secret whose key `headers` holds name=value,name=value.
  headersSecret: ""
  # A Secret whose files `config.otlp.tls` can name, as otlp-tls/ca.crt and so on.
  tlsSecret: ""

# At most one of these two. Each needs the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}
  # More of the endpoint, such as `interval`, `tlsConfig` or `basicAuth`.
  endpoint: {}
serviceMonitor:
  enabled: false
  labels: {}
  endpoint: {}

prometheusRule:
  enabled: false
  labels: {}

dashboards:
  enabled: false
  # Those that Grafana's sidecar looks for.
  labels: {grafana_dashboard: "1"}

networkPolicy:
  enabled: false
  # Who may scrape. Default: any pod.
  from: [{namespaceSelector: {}}]

# docs/kubernetes.md has the measurements. A CPU limit would only stretch a reading.
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}

tolerations: [{operator: Exists}]
nodeSelector: {kubernetes.io/os: linux}
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
