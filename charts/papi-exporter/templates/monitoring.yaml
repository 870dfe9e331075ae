{{- if and .Values.podMonitor.enabled .Values.serviceMonitor.enabled }}
{{- fail "podMonitor and serviceMonitor would scrape each node twice; enable one" }}
{{- end }}
{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "papi.metadata" (list . "" .Values.podMonitor.labels) }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "papi.selector" . | nindent 6 }}
  podMetricsEndpoints: {{- include "papi.endpoint" (list . .Values.podMonitor.endpoint) | nindent 4 }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
{{ include "papi.metadata" (list . "" dict) }}
spec:
  clusterIP: None
  selector: {{- include "papi.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.port }}, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "papi.metadata" (list . "" .Values.serviceMonitor.labels) }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "papi.selector" . | nindent 6 }}
  endpoints: {{- include "papi.endpoint" (list . .Values.serviceMonitor.endpoint) | nindent 4 }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "papi.metadata" (list . "" .Values.prometheusRule.labels) }}
spec: {{- .Files.Get "rules/papi.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "papi.metadata" (list $ (printf "-%s" (base $path | trimSuffix ".json")) $.Values.dashboards.labels) }}
data:
  papi-{{ base $path }}: {{ $.Files.Get $path | quote }}
{{- end }}
{{- end }}
