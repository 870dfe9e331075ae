# A compute node under Slurm: what each job achieves, beside its socket's memory traffic and energy.
# slurm-prolog and slurm-epilog free the counters for jobs that bring their own profiler.
metrics: [ipc, PAPI_FP_OPS, cpu-clock, memory, package_energy, dram_energy]
per: core
workloads:
  metrics: [cpu-clock, ipc, PAPI_FP_OPS]
  discover: [slurm]
