# What the Xeons from Haswell to Cascade Lake have in common.
base: intel_core

counters:
  general: 8
  general_with_smt: 4
  fixed: [0xc0, 0x3c, 0x300]
  rules:
    - {when: {event: 0}, counters: []}
    - {when: {event: 0xc0, umask: 1}, counters: 1}
    # The core has two offcore registers, and one for the front end.
    - {when: {event: [0xb7, 0xbb]}, counters: 0-1}
    - {when: {event: 0xc6}, counters: 3}
    - {when: {event: 0xd0-0xd3}, counters: 0-3}

define:
  PAPI_BR_CN: BR_INST_RETIRED.CONDITIONAL
  PAPI_BR_NTK: BR_INST_RETIRED.NOT_TAKEN
  PAPI_BR_TKN: PAPI_BR_CN - PAPI_BR_NTK
  PAPI_BR_MSP: {formula: BR_MISP_RETIRED.CONDITIONAL, note: conditional branches only}

  PAPI_RES_STL: RESOURCE_STALLS.ANY
  PAPI_MEM_WCY: {formula: RESOURCE_STALLS.SB, note: cycles with the store buffer full}
  PAPI_STL_CCY: UOPS_RETIRED.STALL_CYCLES
  PAPI_FUL_ICY:
    formula: IDQ.ALL_DSB_CYCLES_4_UOPS + IDQ.ALL_MITE_CYCLES_4_UOPS
    note: cycles in which the front end delivered four operations

  PAPI_L1_STM: L2_RQSTS.ALL_RFO
  PAPI_L2_STM: L2_RQSTS.RFO_MISS
  PAPI_L2_TCW: PAPI_L2_DCW
  PAPI_L3_DCW: PAPI_L2_STM
  PAPI_L3_TCW: PAPI_L2_STM
  PAPI_L3_TCR: PAPI_L3_TCA - PAPI_L2_STM
  PAPI_CA_CLN: {formula: OFFCORE_REQUESTS.DEMAND_RFO, note: all demand requests for ownership that leave the core}

  PAPI_TLB_DM:
    formula: DTLB_LOAD_MISSES.MISS_CAUSES_A_WALK + DTLB_STORE_MISSES.MISS_CAUSES_A_WALK
    note: page walks begun
  PAPI_TLB_IM: {formula: ITLB_MISSES.MISS_CAUSES_A_WALK, note: page walks begun}
  PAPI_TLB_TL: PAPI_TLB_DM + PAPI_TLB_IM

  # The _ANY events count both threads, which makes the shares those of a core.
  pipeline_slots: 4 CPU_CLK_UNHALTED.THREAD_P_ANY
  retiring_slots: UOPS_RETIRED.RETIRE_SLOTS
  frontend_bound_slots: IDQ_UOPS_NOT_DELIVERED.CORE
  bad_speculation_slots: UOPS_ISSUED.ANY - retiring_slots + 4 INT_MISC.RECOVERY_CYCLES_ANY
  backend_bound_slots: pipeline_slots - retiring_slots - frontend_bound_slots - bad_speculation_slots

  memory_read: [uncore_imc/cas_count_read/, 64 UNC_M_CAS_COUNT.RD]
  memory_write: [uncore_imc/cas_count_write/, 64 UNC_M_CAS_COUNT.WR]
