# What is exported when a config lists no metrics.
sets:
  default:
    - PAPI_TOT_INS
    - PAPI_TOT_CYC
    - ipc
    - PAPI_BR_MSP
    - [PAPI_L2_TCM, cache-misses]
    - context-switches
    - cpu-migrations
    - page-faults
    - msr/tsc/
