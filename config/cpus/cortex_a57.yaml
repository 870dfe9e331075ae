# Arm Cortex-A57
match:
  - {vendor: ARM, model: 0xd07}
uarch: cortex_a57
libpfm: arm_ac57
event_list: cortex-a57-a72
base: arm

define:
  PAPI_TOT_IIS: INST_SPEC
  PAPI_LD_INS: {formula: MEM_ACCESS_RD, note: &accesses "memory accesses, speculated ones among them"}
  PAPI_SR_INS: {formula: MEM_ACCESS_WR, note: *accesses}
  PAPI_BR_INS: {formula: PC_WRITE_SPEC, note: speculated branches among them}

  PAPI_L1_DCR: L1D_CACHE_RD
  PAPI_L1_DCW: L1D_CACHE_WR
  PAPI_L1_DCA: PAPI_L1_DCR + PAPI_L1_DCW
  PAPI_L1_LDM: L1D_CACHE_REFILL_RD
  PAPI_L1_STM: L1D_CACHE_REFILL_WR
  PAPI_L1_DCM: PAPI_L1_LDM + PAPI_L1_STM
  PAPI_L2_DCH: {note: instruction fetches among them; PAPI counts the misses too}
  PAPI_L2_DCR: {formula: L2D_CACHE_RD, note: &unified instruction fetches among them}
  PAPI_L2_DCW: L2D_CACHE_WR
  PAPI_L2_LDM: {formula: L2D_CACHE_REFILL_RD, note: *unified}
  PAPI_L2_STM: L2D_CACHE_REFILL_WR
