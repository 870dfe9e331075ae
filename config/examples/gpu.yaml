# A GPU node: each GPU beside the CPUs and the memory traffic of its socket, and the jobs or pods that use it.
metrics: [gpu, ipc, memory, package_energy]
per: numa
workloads:
  metrics: [cpu-clock, ipc]
  discover: [kubernetes, slurm]
