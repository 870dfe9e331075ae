# Names for groups of metrics. A ratio brings the counters behind it.
sets:
  flops: [PAPI_FP_OPS, PAPI_SP_OPS, PAPI_DP_OPS, total_flops, single_flops, double_flops, arithmetic_intensity]
  topdown:
    - topdown_retiring_ratio
    - topdown_bad_speculation_ratio
    - topdown_frontend_bound_ratio
    - topdown_backend_bound_ratio
    - topdown_smt_contention_ratio
  cache: [l1_mpki, l1_miss_ratio, l2_mpki, l2_miss_ratio, l3_mpki, l3_miss_ratio]
  branch: [PAPI_BR_INS, PAPI_BR_MSP, branch_misprediction_ratio, branch_mpki]
  tlb: [PAPI_TLB_DM, PAPI_TLB_IM, dtlb_mpki, itlb_mpki]
  memory: [memory_read, memory_write, memory_traffic]
  energy: [package_energy, dram_energy, package_power, dram_power]
  workload: [cpu-clock, PAPI_TOT_INS, PAPI_TOT_CYC, ipc, [PAPI_L2_TCM, PAPI_L1_LDM, cache-misses]]
  gpu:
    - gpu_utilization
    - gpu_memory_used
    - gpu_memory_total
    - gpu_energy
    - gpu_power
    - gpu_power_limit
    - gpu_temperature
    - gpu_clock
    - gpu_memory_clock
    - gpu_power_throttled
    - gpu_thermal_throttled
    - gpu_ecc_corrected_errors
    - gpu_ecc_uncorrected_errors
    - gpu_xid_errors
    - gpu_pcie_receive
    - gpu_pcie_transmit
    - gpu_link_receive
    - gpu_link_transmit
    - gpu_sm_activity
    - gpu_sm_occupancy
    - gpu_tensor_activity
    - gpu_fp64_activity
    - gpu_fp32_activity
    - gpu_fp16_activity
    - gpu_dram_bandwidth
