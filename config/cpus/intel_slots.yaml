# What Intel's large cores have in common from Ice Lake on, with top-down shares behind a slots counter.
base: intel_core

events:
  PERF_METRICS.RETIRING: event=0x00,umask=0x80
  PERF_METRICS.BAD_SPECULATION: event=0x00,umask=0x81
  PERF_METRICS.FRONTEND_BOUND: event=0x00,umask=0x82
  PERF_METRICS.BACKEND_BOUND: event=0x00,umask=0x83

define:
  PAPI_LD_INS: MEM_INST_RETIRED.ALL_LOADS
  PAPI_SR_INS: MEM_INST_RETIRED.ALL_STORES
  PAPI_BR_CN: BR_INST_RETIRED.COND
  PAPI_BR_TKN: BR_INST_RETIRED.COND_TAKEN
  PAPI_BR_NTK: BR_INST_RETIRED.COND_NTAKEN
  PAPI_BR_MSP: {formula: BR_MISP_RETIRED.COND, note: conditional branches only}
  PAPI_L3_LDM: MEM_LOAD_RETIRED.L3_MISS
  PAPI_TLB_DM:
    formula: DTLB_LOAD_MISSES.WALK_COMPLETED + DTLB_STORE_MISSES.WALK_COMPLETED
    note: page walks completed
  PAPI_TLB_IM: {formula: ITLB_MISSES.WALK_COMPLETED, note: page walks completed}
  PAPI_TLB_TL: PAPI_TLB_DM + PAPI_TLB_IM

  # The sum of the four, and not the slots counter: each share is rounded to 8 bits.
  pipeline_slots: >
    PERF_METRICS.RETIRING + PERF_METRICS.BAD_SPECULATION + PERF_METRICS.FRONTEND_BOUND + PERF_METRICS.BACKEND_BOUND
  retiring_slots: PERF_METRICS.RETIRING
  frontend_bound_slots: PERF_METRICS.FRONTEND_BOUND - INT_MISC.UOP_DROPPING
  backend_bound_slots: PERF_METRICS.BACKEND_BOUND
  bad_speculation_slots: pipeline_slots - retiring_slots - frontend_bound_slots - backend_bound_slots
