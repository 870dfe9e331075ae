{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "papi.metadata" (list . "" dict) }}
spec:
  podSelector:
    matchLabels: {{- include "papi.selector" . | nindent 6 }}
  {{- /* It connects to nothing, unless it pushes. */}}
  {{- $pushes := or (kindIs "map" .Values.config.otlp) (contains "OTEL_" (toJson .Values.extraEnv)) }}
  policyTypes: [Ingress{{ if not $pushes }}, Egress{{ end }}]
  ingress:
    - from: {{- toYaml .Values.networkPolicy.from | nindent 8 }}
      ports: [{port: metrics}]
{{- end }}
