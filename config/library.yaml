# Metrics that mean the same on every CPU. One without a formula gets it from the CPU's file in cpus/.
define:
  ipc:
    formula: PAPI_TOT_INS / PAPI_TOT_CYC
    help: Instructions retired per core cycle
  cpi:
    formula: PAPI_TOT_CYC / PAPI_TOT_INS
    help: Core cycles per instruction retired
  effective_frequency:
    formula:
      - msr/aperf/ / msr/mperf/ * msr/tsc/ / cpu_clock
      - PAPI_TOT_CYC / PAPI_REF_CYC * msr/tsc/ / cpu_clock
    unit: hertz
    help: Mean clock frequency while not halted
  average_frequency:
    formula: PAPI_TOT_CYC / cpu_clock
    unit: hertz
    help: Core cycles per second and CPU, halted time included

  # Caches and TLBs
  l1_mpki:
    formula: [1000 * PAPI_L1_DCM / PAPI_TOT_INS, 1000 * PAPI_L1_LDM / PAPI_TOT_INS]
    help: L1 data misses per thousand instructions; of loads alone on Intel's E-cores
  l2_mpki:
    formula: [1000 * PAPI_L2_TCM / PAPI_TOT_INS, 1000 * PAPI_L2_DCM / PAPI_TOT_INS]
    help: L2 misses per thousand instructions; of data alone on POWER
  l3_mpki:
    formula: [1000 * PAPI_L3_TCM / PAPI_TOT_INS, 1000 * PAPI_L3_LDM / PAPI_TOT_INS]
    help: Last-level misses per thousand instructions; of reads alone on Arm and POWER
  l1_miss_ratio:
    formula: [PAPI_L1_DCM / PAPI_L1_DCA, PAPI_L1_DCM / PAPI_LST_INS, PAPI_L1_LDM / PAPI_LD_INS]
    unit: ratio
    help: L1 data misses, prefetches among them, per load or store
  l2_miss_ratio:
    formula: PAPI_L2_TCM / PAPI_L2_TCA
    unit: ratio
    help: Share of L2 accesses that missed
  l3_miss_ratio:
    formula: PAPI_L3_TCM / PAPI_L3_TCA
    unit: ratio
    help: Share of last-level accesses that missed
  dtlb_mpki:
    formula: 1000 * PAPI_TLB_DM / PAPI_TOT_INS
    help: Data TLB misses per thousand instructions
  itlb_mpki:
    formula: 1000 * PAPI_TLB_IM / PAPI_TOT_INS
    help: Instruction TLB misses per thousand instructions

  # Branches. PAPI_BR_MSP is of conditional branches on Intel and of speculated ones on some Arm cores, so
  # it cannot be divided by PAPI_BR_INS.
  branch_misprediction_ratio:
    formula: [BR_MIS_PRED_RETIRED / BR_RETIRED, BR_MIS_PRED / BR_PRED, branch_misses / branches]
    unit: ratio
    help: Share of all branches that were mispredicted
  branch_mpki:
    formula: [1000 * BR_MIS_PRED_RETIRED / PAPI_TOT_INS, 1000 * branch_misses / PAPI_TOT_INS]
    help: Mispredicted branches of all kinds per thousand instructions

  # Floating point
  total_flops:
    formula: PAPI_FP_OPS / seconds
    unit: per_second
    help: Floating-point operations per second
  single_flops:
    formula: PAPI_SP_OPS / seconds
    unit: per_second
    help: Single-precision operations per second
  double_flops:
    formula: PAPI_DP_OPS / seconds
    unit: per_second
    help: Double-precision operations per second
  arithmetic_intensity:
    formula: PAPI_FP_OPS / memory_traffic
    help: Floating-point operations per byte of memory traffic

  # Top-down analysis, level 1. A slot is the room for one operation in one cycle.
  pipeline_slots: {type: counter, help: Pipeline slots}
  retiring_slots: {type: counter, help: Slots whose operation retired}
  bad_speculation_slots: {type: counter, help: Slots lost to wrong speculation and the recovery from it}
  frontend_bound_slots: {type: counter, help: Slots that the front end left empty}
  backend_bound_slots: {type: counter, help: Slots that the back end could not take}
  smt_contention_slots: {type: counter, help: Slots given to the core's other thread}
  topdown_retiring_ratio:
    formula: retiring_slots / pipeline_slots
    unit: ratio
    help: Share of pipeline slots whose operation retired
  topdown_bad_speculation_ratio:
    formula: max(bad_speculation_slots / pipeline_slots, 0)
    unit: ratio
    help: Share of pipeline slots lost to wrong speculation
  topdown_frontend_bound_ratio:
    formula: max(frontend_bound_slots / pipeline_slots, 0)
    unit: ratio
    help: Share of pipeline slots that the front end left empty
  topdown_backend_bound_ratio:
    formula: max(backend_bound_slots / pipeline_slots, 0)
    unit: ratio
    help: Share of pipeline slots that the back end could not take
  topdown_smt_contention_ratio:
    formula: smt_contention_slots / pipeline_slots
    unit: ratio
    help: Share of pipeline slots given to the core's other thread; only AMD counts these apart

  # Memory. The names in sysfs serve any CPU that has them, and carry their own scale to bytes.
  memory_read:
    formula:
      - uncore_imc/cas_count_read/
      - uncore_imc/cas_count_read_sch0/ + uncore_imc/cas_count_read_sch1/
      - uncore_imc/data_reads/
      - uncore_imc_free_running/data_read/
      - 64 amd_umc/event=0x0a,rdwrmask=1/
      - 32 nvidia_scf_pmu/cmem_rd_data/
    type: counter
    unit: bytes
    help: Bytes read from DRAM
  memory_write:
    formula:
      - uncore_imc/cas_count_write/
      - uncore_imc/cas_count_write_sch0/ + uncore_imc/cas_count_write_sch1/
      - uncore_imc/data_writes/
      - uncore_imc_free_running/data_write/
      - 64 amd_umc/event=0x0a,rdwrmask=2/
      - nvidia_scf_pmu/cmem_wr_total_bytes/
    type: counter
    unit: bytes
    help: Bytes written to DRAM
  memory_traffic:
    formula:
      - memory_read + memory_write
      - 64 arm_cmn/hnf_mc_reqs/
      - 64 arm_cmn/hns_mc_reqs_local_sn/
    type: counter
    unit: bytes
    help: Bytes read from and written to DRAM; on an Arm CMN mesh, 64 for each request to a memory controller

  # Energy
  package_energy:
    event: power/energy-pkg/
    unit: joules
    help: Energy used by the CPU package
  dram_energy:
    event: power/energy-ram/
    unit: joules
    help: Energy used by the package's DRAM
  package_power:
    formula: package_energy / seconds
    unit: watts
    help: Mean power of the CPU package
  dram_power:
    formula: dram_energy / seconds
    unit: watts
    help: Mean power of the package's DRAM
