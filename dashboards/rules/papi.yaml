groups:
  # Each rate is absent unless its counters were measured throughout, so that a pause is a gap and not a dip.
  - name: papi.rules
    rules:
      - record: instance_metric:papi_metric_counted:whole5m
        expr: >-
          rate(papi_metric_counted_seconds_total[5m]) > 0.98
          unless on (job, instance, metric) min_over_time(papi_metric_available[5m]) == 0
      - record: instance:papi_tot_ins:rate5m
        expr: >-
          sum by (job, instance) (rate(papi_tot_ins_total[5m]))
          and on (job, instance) instance_metric:papi_metric_counted:whole5m{metric="PAPI_TOT_INS"}
      - record: instance:papi_tot_cyc:rate5m
        expr: >-
          sum by (job, instance) (rate(papi_tot_cyc_total[5m]))
          and on (job, instance) instance_metric:papi_metric_counted:whole5m{metric="PAPI_TOT_CYC"}
      - record: instance:papi_tot_ins_per_tot_cyc:ratio_rate5m
        expr: instance:papi_tot_ins:rate5m / (instance:papi_tot_cyc:rate5m > 0)
      - record: instance_socket:papi_memory_traffic_bytes:rate5m
        expr: >-
          sum by (job, instance, socket) (rate(papi_memory_traffic_bytes_total[5m]))
          and on (job, instance) instance_metric:papi_metric_counted:whole5m{metric="memory_traffic"}
      - record: instance:papi_package_energy_joules:rate5m
        expr: >-
          sum by (job, instance) (rate(papi_package_energy_joules_total[5m]))
          and on (job, instance) instance_metric:papi_metric_counted:whole5m{metric="package_energy"}
      - record: instance_slurm_job:papi_workload_cpu_clock_seconds:rate5m
        expr: >-
          sum by (job, instance, slurm_job, user) (
            rate(papi_workload_cpu_clock_seconds_total{slurm_job!=""}[5m]) and on (job, instance, cgroup, user) papi_workload_cpu_clock_seconds_total
          ) and on (job, instance) instance_metric:papi_metric_counted:whole5m{metric="workload:cpu-clock"}

  - name: papi.alerts
    rules:
      - alert: PapiGpuLost
        expr: >-
          max by (job, instance, reason) (
            papi_metric_available{reason=~"gpu_lost|gpu_timeout"} + 1 or papi_metric_absent_series{reason=~"gpu_lost|gpu_timeout"}
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A GPU of {{ $labels.instance }} does not answer
          description: It has fallen off the bus or hangs. Drain the node, and look for XID errors in dmesg.
      - alert: PapiGpuUncorrectedErrors
        expr: increase(papi_gpu_ecc_uncorrected_errors_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.instance }} had an uncorrectable memory error
          description: Results from it may be wrong. Drain the node and reset the GPU.
      - alert: PapiGpuOverheated
        expr: avg_over_time(papi_gpu_thermal_throttled[5m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Heat holds down GPU {{ $labels.gpu }} of {{ $labels.instance }}
          description: It slows every job that waits for it. Check the cooling.
      - alert: PapiCannotCount
        expr: >-
          count by (job, instance, reason) (
            papi_metric_available{reason=~"paranoid|no_capability|seccomp|denied|descriptor_limit|open_failed|starved|implausible|no_bpf|gpu_driver"}
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could count, but does not: {{ $labels.reason }}"
          description: The exporter's page, its log and `papi-exporter doctor` give the fix.
      - alert: PapiConfigRefused
        expr: papi_exporter_config_last_reload_successful == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs on an old config"
          description: The one on disk was refused, and the exporter will not start on it. Its log has the error.
      - alert: PapiPushesFailing
        expr: rate(papi_exporter_otlp_push_failures_total[5m]) / rate(papi_exporter_otlp_pushes_total[5m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most OTLP pushes of {{ $labels.instance }} fail
          description: Its log has the cause.
      - alert: PapiIdleAllocation
        expr: sum by (job, slurm_job, user) (instance_slurm_job:papi_workload_cpu_clock_seconds:rate5m) < 0.02
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Job {{ $labels.slurm_job }} has used almost no CPU for an hour
          description: It holds its nodes and does nothing on any of them.
