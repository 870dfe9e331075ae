global: {scrape_interval: 5s, evaluation_interval: 15s}
rule_files: [papi.yaml]
scrape_configs:
  - job_name: papi-exporter
    static_configs: [{targets: ["papi-exporter:10137"]}]
