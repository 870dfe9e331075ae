# promtool test rules tests.yaml
rule_files: [papi.yaml]
tests:
  - name: a pause is a gap, and IPC is a ratio of sums
    input_series:
      - {series: 'papi_tot_ins_total{instance="a",cpu="0"}', values: 0+600x10 _x3 6600+600x10}
      - {series: 'papi_tot_ins_total{instance="a",cpu="1"}', values: 0+60x10 _x3 660+60x10}
      - {series: 'papi_tot_cyc_total{instance="a",cpu="0"}', values: 0+180x10 _x3 1980+180x10}
      - {series: 'papi_tot_cyc_total{instance="a",cpu="1"}', values: 0+150x10 _x3 1650+150x10}
      - {series: 'papi_metric_counted_seconds_total{instance="a",metric="PAPI_TOT_INS"}', values: 0+60x10 600 600 600+60x10}
      - {series: 'papi_metric_counted_seconds_total{instance="a",metric="PAPI_TOT_CYC"}', values: 0+60x10 600 600 600+60x10}
      - {series: 'papi_metric_available{instance="a",metric="PAPI_TOT_INS",reason="paused"}', values: _x11 0 0 0 stale}
    promql_expr_test:
      # The range begins with the scrape that shows the gap.
      - {expr: "instance:papi_tot_ins:rate5m", eval_time: 17m, exp_samples: []}
      - {expr: "instance:papi_tot_ins_per_tot_cyc:ratio_rate5m + 0", eval_time: 9m, exp_samples: [{labels: '{instance="a"}', value: 2}]}
      - {expr: "instance:papi_tot_ins:rate5m", eval_time: 14m, exp_samples: []}
      - {expr: "round(instance:papi_tot_ins:rate5m)", eval_time: 22m, exp_samples: [{labels: '{instance="a"}', value: 11}]}

  - name: GPUs
    input_series:
      - {series: 'papi_metric_absent_series{instance="a",metric="gpu_power",reason="gpu_lost"}', values: 1x30}
      - {series: 'papi_metric_available{instance="b",metric="gpu_power",reason="no_gpu"}', values: 0x30}
      - {series: 'papi_gpu_ecc_uncorrected_errors_total{instance="a",gpu="0"}', values: 0x20 1x10}
      - {series: 'papi_gpu_ecc_uncorrected_errors_total{instance="a",gpu="1"}', values: 3x30}
      - {series: 'papi_gpu_thermal_throttled{instance="a",gpu="0"}', values: 1x30}
      - {series: 'papi_gpu_thermal_throttled{instance="a",gpu="1"}', values: 0x20 1 0x9}
    promql_expr_test:
      - expr: count by (alertname, instance, gpu) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PapiGpuLost",instance="a"}', value: 1}
          - {labels: '{alertname="PapiGpuUncorrectedErrors",instance="a",gpu="0"}', value: 1}
          - {labels: '{alertname="PapiGpuOverheated",instance="a",gpu="0"}', value: 1}

  - name: what an operator can mend alerts, and a machine without a PMU does not
    input_series:
      - {series: 'papi_metric_available{instance="a",metric="ipc",reason="paranoid"}', values: 0x40}
      - {series: 'papi_metric_available{instance="b",metric="ipc",reason="no_pmu"}', values: 0x40}
      - {series: 'papi_metric_available{instance="c",metric="ipc",reason="paused"}', values: 0x40}
      - {series: 'papi_exporter_config_last_reload_successful{instance="a"}', values: 0x40}
      - {series: 'papi_exporter_config_last_reload_successful{instance="b"}', values: 1x40}
      - {series: 'papi_exporter_otlp_pushes_total{instance="a"}', values: 0+2x40}
      - {series: 'papi_exporter_otlp_push_failures_total{instance="a"}', values: 0+2x40}
      - {series: 'papi_exporter_otlp_pushes_total{instance="b"}', values: 0+2x40}
      - {series: 'papi_exporter_otlp_push_failures_total{instance="b"}', values: 5x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="PapiCannotCount",instance="a"}', value: 1}
          - {labels: '{alertname="PapiConfigRefused",instance="a"}', value: 1}
          - {labels: '{alertname="PapiPushesFailing",instance="a"}', value: 1}

  - name: a job is idle only if it is so on all its nodes
    input_series:
      - {series: 'papi_workload_cpu_clock_seconds_total{instance="a",cgroup="/1",slurm_job="1"}', values: 5x80}
      - {series: 'papi_workload_cpu_clock_seconds_total{instance="a",cgroup="/2",slurm_job="2"}', values: 5x80}
      - {series: 'papi_workload_cpu_clock_seconds_total{instance="b",cgroup="/2",slurm_job="2"}', values: 0+60x80}
      - {series: 'papi_metric_counted_seconds_total{instance="a",metric="workload:cpu-clock"}', values: 0+60x80}
      - {series: 'papi_metric_counted_seconds_total{instance="b",metric="workload:cpu-clock"}', values: 0+60x80}
    promql_expr_test:
      - expr: count by (alertname, slurm_job) (ALERTS{alertstate="firing"})
        eval_time: 75m
        exp_samples: [{labels: '{alertname="PapiIdleAllocation",slurm_job="1"}', value: 1}]
