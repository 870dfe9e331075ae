# What POWER9 and Power10 have in common.

# An event's code names the counter that it needs, or 0 for any.
counters:
  general: 4
  fixed: [0x500fa, 0x600f4]
  rules:
    - {when: {pmc: 1}, counters: 0}
    - {when: {pmc: 2}, counters: 1}
    - {when: {pmc: 3}, counters: 2}
    - {when: {pmc: 4}, counters: 3}
    - {when: {pmc: 5-6}, counters: []}

events:
  PM_ST_FIN: event=0x20016

define:
  PAPI_TOT_CYC: PM_RUN_CYC
  PAPI_TOT_IIS: PM_INST_DISP
  PAPI_LST_INS: PAPI_LD_INS + PAPI_SR_INS
  PAPI_STL_ICY: PM_RUN_CYC - PM_1PLUS_PPC_DISP
  PAPI_BR_MSP: PM_BR_MPRED_CMPL

  PAPI_FP_INS: PM_FLOP_CMPL
  PAPI_FMA_INS: {formula: PM_FMA_CMPL, note: scalar ones only}
  PAPI_FP_OPS:
    formula: PM_1FLOP_CMPL + 2 PM_2FLOP_CMPL + 4 PM_4FLOP_CMPL + 8 PM_8FLOP_CMPL
    note: IBM's sum, whose four events take turns on one counter
  PAPI_SP_OPS: {formula: PM_SP_FLOP_CMPL, note: "instructions, not operations"}
  single_flops: &instructions {formula: [], note: POWER counts each precision in instructions only; see total_flops}
  double_flops: *instructions

  PAPI_L1_DCA: PM_LD_REF_L1 + PM_ST_CMPL
  PAPI_L1_DCM: PAPI_L1_LDM + PAPI_L1_STM
  PAPI_L1_STM: PM_ST_MISS_L1
  PAPI_L1_DCW: {formula: PM_ST_FIN - PM_ST_MISS_L1, note: hits only}
  PAPI_L1_ICH: PM_INST_FROM_L1
  PAPI_L1_ICM: PM_L1_ICACHE_MISS
  PAPI_L2_DCR: {formula: PM_DATA_FROM_L2, note: hits only}
  PAPI_L2_ICH: PM_INST_FROM_L2
  PAPI_L3_ICA: PM_INST_FROM_L2MISS
  PAPI_L3_ICH: PM_INST_FROM_L3
  PAPI_L3_ICM: PM_INST_FROM_L3MISS
  PAPI_L3_LDM: PAPI_L3_DCM
  PAPI_TLB_DM: PM_DTLB_MISS
  PAPI_TLB_IM: PM_ITLB_MISS
  PAPI_TLB_TL: PAPI_TLB_DM + PAPI_TLB_IM

  l2_miss_ratio: {formula: PM_DATA_FROM_L2MISS / (PM_DATA_FROM_L2 + PM_DATA_FROM_L2MISS), note: of demand loads}
  l3_miss_ratio: {formula: PM_DATA_FROM_L3MISS / PM_DATA_FROM_L2MISS, note: of demand loads}
