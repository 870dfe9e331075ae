# IBM POWER9
match:
  - {vendor: IBM, model: 0x4e}
uarch: power9
libpfm: power9
event_list: power9
base: power

events:
  # Its code on the fixed counter.
  PM_RUN_CYC: event=0x600f4
  PM_LD_MISS_L1_ALT: event=0x400f0

define:
  PAPI_TOT_INS: PM_INST_CMPL
  PAPI_INT_INS: PM_FXU_FIN
  PAPI_LD_INS: {formula: PM_LD_REF_L1, note: &speculated speculated ones among them}
  PAPI_SR_INS: {formula: PM_ST_FIN, note: *speculated}
  PAPI_LST_INS: {note: PAPI counts a load that misses twice}
  PAPI_HW_INT: PM_EXT_INT
  PAPI_FXU_IDL: PM_FXU_IDLE
  PAPI_DP_OPS: {formula: PM_DP_QP_FLOP_CMPL, note: "instructions, not operations"}

  PAPI_BR_INS: {formula: PM_BRU_FIN, note: *speculated}
  PAPI_BR_UCN: PM_BR_UNCOND
  PAPI_BR_CN: PM_BR_CMPL - PM_BR_UNCOND
  PAPI_BR_NTK: PM_BR_CMPL - PM_BR_TAKEN_CMPL
  PAPI_BR_TKN: {formula: PM_BR_TAKEN_CMPL - PM_BR_UNCOND, note: PAPI counts the correctly predicted ones only}
  PAPI_BR_MSP: {note: PAPI counts only taken branches that were predicted not taken}
  PAPI_BR_PRC: {formula: [], note: no event counts it; PAPI gives all predictions under this name}

  PAPI_L1_LDM: PM_LD_MISS_L1
  # The same event on another counter than that of the stores' misses.
  PAPI_L1_DCM: PM_LD_MISS_L1_ALT + PM_ST_MISS_L1
  PAPI_L1_DCR: {formula: PM_LD_REF_L1 - PM_LD_MISS_L1_ALT, note: hits only}
  PAPI_L2_DCM: {formula: PM_DATA_FROM_L2MISS, note: demand loads only}
  PAPI_L2_DCW: {formula: PM_L2_ST_HIT, note: hits only}
  PAPI_L2_ICM: {formula: PM_L2_INST_MISS, note: &bus Linux may refuse it without an L2 event on counter 4}
  PAPI_L2_LDM: {formula: PM_L2_LD_MISS, note: *bus}
  PAPI_L2_STM: {formula: PM_L2_ST_MISS, note: *bus}
  PAPI_L3_DCR: PM_DATA_FROM_L2MISS
  PAPI_L3_DCM: {formula: PM_DATA_FROM_LMEM + PM_DATA_FROM_RMEM, note: demand loads that this node's memory served}
  PAPI_TLB_IM: {note: "with radix page tables, one for each level walked"}
