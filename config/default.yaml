# What is exported when a config lists no metrics. On each CPU in cpus/ it fits the counters beside the
# NMI watchdog, and leaves a general one free.
sets:
  default:
    - PAPI_TOT_INS
    - PAPI_TOT_CYC
    - ipc
    - PAPI_BR_MSP
    - [PAPI_L2_TCM, PAPI_L1_LDM, cache-misses]
    - context-switches
    - cpu-migrations
    - page-faults
    - msr/tsc/
    - memory
    - package_energy
    - dram_energy
    - gpu
