{{- define "papi.name" -}}
{{ contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "papi.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root, a suffix for the name, and more labels. */}}
{{- define "papi.metadata" -}}
{{- $root := index . 0 -}}
metadata:
  name: {{ include "papi.name" $root }}{{ index . 1 }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "papi.selector" $root | nindent 4 }}
    app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ $root.Release.Service }}
    {{- with index . 2 }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}

{{/* Empty if there is nothing to configure. */}}
{{- define "papi.webConfig" -}}
{{- $web := deepCopy .Values.web.config }}
{{- if .Values.web.tlsSecret }}
{{- $files := dict "cert_file" "/etc/papi-exporter/web-tls/tls.crt" "key_file" "/etc/papi-exporter/web-tls/tls.key" }}
{{- $web = merge $web (dict "tls_server_config" $files) }}
{{- end }}
{{- with $web }}{{ toYaml . }}{{ end }}
{{- end }}

{{- define "papi.scheme" -}}
{{ contains "tls_server_config" (include "papi.webConfig" .) | ternary "https" "http" }}
{{- end }}

{{/* Takes the root, and more of the endpoint. */}}
{{- define "papi.endpoint" -}}
{{- $more := index . 1 }}
{{- $relabelings := list
  (dict "action" "replace" "sourceLabels" (list "__meta_kubernetes_pod_node_name") "targetLabel" "instance")
  (dict "action" "labeldrop" "regex" "namespace|pod|container|service|endpoint") }}
{{- /* The exporter's own pod must not lend its labels to a workload that lacks them. */}}
{{- $own := dict "port" "metrics" "scheme" (include "papi.scheme" (index . 0)) "honorLabels" true }}
{{- $_ := set $own "relabelings" (concat $relabelings ($more.relabelings | default list)) }}
{{- toYaml (list (merge $own $more)) }}
{{- end }}
