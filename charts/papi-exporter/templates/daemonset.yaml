{{- $workloads := or .Values.allowWorkloads (kindIs "map" .Values.config.workloads) }}
{{- $web := include "papi.webConfig" . }}
apiVersion: apps/v1
kind: DaemonSet
{{ include "papi.metadata" (list . "" dict) }}
spec:
  selector:
    matchLabels: {{- include "papi.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        {{- include "papi.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostPID: {{ .Values.gpu.mapWorkloads }}
      {{- range $key := list "imagePullSecrets" "runtimeClassName" "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
        {{- with .Values.seLinuxOptions }}
        seLinuxOptions: {{- toYaml . | nindent 10 }}
        {{- end }}
      containers:
        - name: papi-exporter
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config.file=/etc/papi-exporter/config.yaml
            - --web.listen-address=:{{ .Values.port }}
            - --label=node=$(K8S_NODE_NAME)
            {{- if $web }}
            - --web.config.file=/etc/papi-exporter/web.yaml
            {{- end }}
            {{- with .Values.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          env:
            - name: K8S_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- with .Values.otlp.headersSecret }}
            - name: OTEL_EXPORTER_OTLP_HEADERS
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: headers}}
            {{- end }}
            {{- if .Values.gpu.nvidia }}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "utility,compute"}
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          {{- $scheme := include "papi.scheme" . | upper }}
          startupProbe:
            httpGet: {path: /-/ready, port: metrics, scheme: {{ $scheme }}}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics, scheme: {{ $scheme }}}
            periodSeconds: 30
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /-/healthy, port: metrics, scheme: {{ $scheme }}}
            periodSeconds: 30
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            privileged: false
            readOnlyRootFilesystem: true
            {{- /* Kubernetes takes CAP_SYS_ADMIN to imply escalation, and documents that it refuses `false` beside it. */}}
            allowPrivilegeEscalation: {{ .Values.sysAdmin }}
            capabilities:
              drop: [ALL]
              add: [PERFMON{{ if $workloads }}, BPF{{ end }}{{ if .Values.sysAdmin }}, SYS_ADMIN{{ end }}]
          volumeMounts:
            - {name: config, mountPath: /etc/papi-exporter, readOnly: true}
            - {name: control, mountPath: /run/papi-exporter}
            {{- if $workloads }}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: {{ include "papi.name" . }}}
              {{- if $web }}
              - secret: {name: {{ include "papi.name" . }}-web}
              {{- end }}
              {{- range $folder, $secret := dict "web-tls" .Values.web.tlsSecret "otlp-tls" .Values.otlp.tlsSecret }}
              {{- with $secret }}
              - secret:
                  name: {{ quote . }}
                  # It need not have all three.
                  optional: true
                  items:
                    {{- range list "ca.crt" "tls.crt" "tls.key" }}
                    - {key: {{ . }}, path: {{ $folder }}/{{ . }}}
                    {{- end }}
              {{- end }}
              {{- end }}
        - name: control
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        {{- if $workloads }}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # Only links, whose names tell each container's pod. Their targets, the logs, are not mounted.
        - name: container-names
          hostPath: {path: /var/log/containers, type: Directory}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
