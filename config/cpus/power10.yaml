# IBM Power10 and Power11
match:
  - {vendor: IBM, model: [0x80, 0x82]}
uarch: power10
libpfm: power10
event_list: power10
base: power

events:
  PM_BR_COND_CMPL: event=0x4e058
  PM_BR_TKN_FIN: event=0x40b4

define:
  PAPI_TOT_INS: PM_RUN_INST_CMPL
  PAPI_INT_INS: {formula: PM_FXU_ISSUE, note: "issued, speculated ones among them"}
  PAPI_LD_INS: PM_LD_CMPL
  PAPI_SR_INS: PM_ST_CMPL
  PAPI_HW_INT: {formula: PM_EXT_INT, note: cycles with an external interrupt active}
  PAPI_DP_OPS: {formula: PM_DPP_FLOP_CMPL, note: "instructions, not operations"}

  PAPI_BR_INS: PM_BR_CMPL
  PAPI_BR_CN: PM_BR_COND_CMPL
  PAPI_BR_UCN: {formula: PM_BR_TKN_UNCOND_FIN, note: &speculated speculated ones among them}
  PAPI_BR_TKN: {formula: PM_BR_TKN_FIN - PM_BR_TKN_UNCOND_FIN, note: *speculated}
  PAPI_BR_NTK: {formula: PM_BR_FIN - PM_BR_TKN_FIN, note: *speculated}
  PAPI_BR_PRC: {formula: PM_PRED_BR_TKN_COND_DIR + PM_PRED_BR_NTKN_COND_DIR, note: *speculated}

  PAPI_L1_LDM: PM_DATA_FROM_L1MISS
  PAPI_L1_DCR: {formula: PM_LD_HIT_L1, note: hits only}
  # The L2's events count on a clock of half the core's.
  PAPI_L2_LDM: 2 PM_L2_LD_MISS
  PAPI_L2_STM: 2 PM_L2_ST_MISS
  PAPI_L2_DCW: {formula: 2 PM_L2_ST_HIT, note: "hits only, by Linux's code for the event; PAPI has another"}
  PAPI_L2_DCM: PM_DATA_FROM_L2MISS + PAPI_L2_STM
  PAPI_L2_ICM: PM_INST_FROM_L2MISS
  PAPI_L3_DCR: {formula: PM_DATA_FROM_L3, note: hits only}
  PAPI_L3_DCM: {formula: PM_DATA_FROM_L3MISS, note: demand loads only}
