# What Intel's E-cores have in common, from Gracemont on.
base: intel

counters:
  general: 6
  fixed: [0xc0, 0x3c, [0x300, 0x13c]]
  rules:
    - {when: {event: 0}, counters: []}
    # The core has two offcore registers.
    - {when: {event: 0xb7}, counters: 0-1}

define:
  PAPI_TOT_INS: INST_RETIRED.ANY_P
  PAPI_TOT_CYC: CPU_CLK_UNHALTED.CORE_P
  PAPI_REF_CYC: CPU_CLK_UNHALTED.REF_TSC
  PAPI_LD_INS: {formula: MEM_UOPS_RETIRED.ALL_LOADS, note: "operations, of which an instruction can have several"}
  PAPI_SR_INS: {formula: MEM_UOPS_RETIRED.ALL_STORES, note: "operations, of which an instruction can have several"}
  PAPI_LST_INS: PAPI_LD_INS + PAPI_SR_INS

  PAPI_BR_INS: BR_INST_RETIRED.ALL_BRANCHES
  PAPI_BR_CN: BR_INST_RETIRED.COND
  PAPI_BR_UCN: PAPI_BR_INS - PAPI_BR_CN
  PAPI_BR_TKN: BR_INST_RETIRED.COND_TAKEN
  PAPI_BR_NTK: PAPI_BR_CN - PAPI_BR_TKN
  PAPI_BR_MSP: {formula: BR_MISP_RETIRED.COND, note: conditional branches only}
  PAPI_BR_PRC: PAPI_BR_CN - PAPI_BR_MSP

  PAPI_L1_DCM: {formula: [], note: the core counts L1 misses of loads only; see PAPI_L1_LDM}
  PAPI_L1_LDM: MEM_LOAD_UOPS_RETIRED.L1_MISS
  PAPI_L1_ICA: ICACHE.ACCESSES
  PAPI_L1_ICM: ICACHE.MISSES
  PAPI_L2_LDM: MEM_LOAD_UOPS_RETIRED.L2_MISS
  PAPI_L2_TCM: L2_REQUEST.MISS
  PAPI_L2_TCH: L2_REQUEST.HIT
  PAPI_L2_TCA: PAPI_L2_TCH + PAPI_L2_TCM
  PAPI_TLB_DM:
    formula: DTLB_LOAD_MISSES.WALK_COMPLETED + DTLB_STORE_MISSES.WALK_COMPLETED
    note: page walks completed
  PAPI_TLB_IM: {formula: ITLB_MISSES.WALK_COMPLETED, note: page walks completed}
  PAPI_TLB_TL: PAPI_TLB_DM + PAPI_TLB_IM

  pipeline_slots: 5 PAPI_TOT_CYC
  retiring_slots: TOPDOWN_RETIRING.ALL
  frontend_bound_slots: TOPDOWN_FE_BOUND.ALL
  backend_bound_slots: TOPDOWN_BE_BOUND.ALL
  bad_speculation_slots: pipeline_slots - retiring_slots - frontend_bound_slots - backend_bound_slots
