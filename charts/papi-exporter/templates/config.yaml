apiVersion: v1
kind: ConfigMap
{{ include "papi.metadata" (list . "" dict) }}
data:
  config.yaml: {{ toYaml .Values.config | quote }}
{{- with include "papi.webConfig" . }}
---
apiVersion: v1
kind: Secret
{{ include "papi.metadata" (list $ "-web" dict) }}
data:
  web.yaml: {{ b64enc . }}
{{- end }}
