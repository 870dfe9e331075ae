# docker compose -f dashboards/compose.yaml up --build, and then open http://localhost:3000
# On a Debian or Ubuntu host, and under Podman, put PAPI_CAPABILITY=SYS_ADMIN before it.
name: papi
services:
  papi-exporter:
    build: {context: .., dockerfile: Containerfile}
    command: [--config.file=/etc/papi-exporter/config.yaml, "--web.listen-address=:10137"]
    cap_drop: [ALL]
    cap_add: [PERFMON, BPF, "${PAPI_CAPABILITY:-CAP_PERFMON}"]
    read_only: true
    tmpfs: [/run/papi-exporter]
    ports: ["127.0.0.1:10137:10137"]
    volumes:
      - ./compose/config.yaml:/etc/papi-exporter/config.yaml:ro
      - /sys/fs/cgroup:/host/sys/fs/cgroup:ro
  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./rules/papi.yaml:/etc/prometheus/papi.yaml:ro
  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/node.json
    volumes:
      - ./compose/datasource.yaml:/etc/grafana/provisioning/datasources/papi.yaml:ro
      - ./compose/provider.yaml:/etc/grafana/provisioning/dashboards/papi.yaml:ro
      - ./grafana:/dashboards:ro
