# What Arm's Neoverse cores have in common.
base: arm

define:
  PAPI_RES_STL: STALL_BACKEND
  PAPI_STL_ICY: STALL_FRONTEND + STALL_BACKEND
  PAPI_BR_INS: {formula: BR_RETIRED, note: "retired branches; PAPI counts speculated ones, as PAPI_BR_MSP does"}

  PAPI_L1_DCR: L1D_CACHE_RD
  PAPI_L1_DCW: L1D_CACHE_WR
  PAPI_L1_LDM: L1D_CACHE_REFILL_RD
  PAPI_L1_STM: L1D_CACHE_REFILL_WR
  PAPI_L2_DCA: {formula: L2D_CACHE_RD + L2D_CACHE_WR, note: &unified instruction fetches among them}
  PAPI_L2_DCR: {formula: L2D_CACHE_RD, note: *unified}
  PAPI_L2_DCW: L2D_CACHE_WR
  PAPI_L2_LDM: {formula: L2D_CACHE_REFILL_RD, note: *unified}
  PAPI_L2_STM: L2D_CACHE_REFILL_WR
  PAPI_L2_TCR: L2D_CACHE_RD
  PAPI_L2_TCW: L2D_CACHE_WR
  PAPI_L3_LDM: {formula: LL_CACHE_MISS_RD, note: "reads that missed the system cache, if firmware says that there is one"}

  PAPI_TLB_DM: {formula: L2D_TLB_REFILL, note: "second-level misses, those of instruction fetches among them"}
  PAPI_TLB_TL: {formula: L2D_TLB_REFILL, note: second-level misses}

  l3_miss_ratio: {formula: LL_CACHE_MISS_RD / LL_CACHE_RD, note: of reads}
