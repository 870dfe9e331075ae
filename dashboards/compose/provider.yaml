apiVersion: 1
providers:
  - {name: papi, folder: PAPI, type: file, options: {path: /dashboards}}
