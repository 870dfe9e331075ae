# Metrics that mean the same on every CPU.
define:
  ipc:
    formula: PAPI_TOT_INS / PAPI_TOT_CYC
    help: Instructions retired per core cycle
