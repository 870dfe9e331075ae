# Fujitsu A64FX
match:
  - {vendor: Fujitsu, model: 0x001}
uarch: a64fx
libpfm: arm_a64fx
event_list: a64fx
base: arm

counters:
  general: 8

define:
  PAPI_LST_INS: {formula: LDST_SPEC, note: &speculated "operations executed, speculated ones among them"}
  PAPI_FP_INS: {formula: FP_SPEC, note: *speculated}
  PAPI_FMA_INS: {formula: FP_FMA_SPEC, note: *speculated}
  PAPI_VEC_INS: SIMD_INST_RETIRED
  # The _SCALE_ events count as if the vectors had 128 bits.
  PAPI_FP_OPS:
    formula: 4 FP_SCALE_OPS_SPEC + FP_FIXED_OPS_SPEC
    note: &width for the full vector length of 512 bits; speculated operations and masked elements among them
  PAPI_SP_OPS: {formula: 4 FP_SP_SCALE_OPS_SPEC + FP_SP_FIXED_OPS_SPEC, note: *width}
  PAPI_DP_OPS: {formula: 4 FP_DP_SCALE_OPS_SPEC + FP_DP_FIXED_OPS_SPEC, note: *width}

  PAPI_RES_STL: STALL_BACKEND
  PAPI_STL_ICY: STALL_FRONTEND + STALL_BACKEND
  PAPI_STL_CCY: _0INST_COMMIT
  PAPI_FUL_CCY: PAPI_TOT_CYC - _0INST_COMMIT - _1INST_COMMIT - _2INST_COMMIT - _3INST_COMMIT
  PAPI_MEM_SCY: LD_COMP_WAIT_L2_MISS
  PAPI_BRU_IDL: {formula: BR_COMP_WAIT, note: &waiting "cycles spent waiting for the unit, not with it idle"}
  PAPI_FPU_IDL: {formula: FL_COMP_WAIT, note: *waiting}
  PAPI_FXU_IDL: {formula: EU_COMP_WAIT - FL_COMP_WAIT, note: *waiting}
  PAPI_LSU_IDL: {formula: LD_COMP_WAIT, note: *waiting}

  # L2D_CACHE_REFILL also counts a request that meets a refill under way.
  PAPI_L2_TCM: L2D_CACHE_REFILL - L2D_SWAP_DM - L2D_CACHE_MIBMCH_PRF
  PAPI_PRF_DM: L2D_CACHE_REFILL_PRF - L2D_CACHE_MIBMCH_PRF

  PAPI_TLB_DM: {formula: L2D_TLB_REFILL, note: second-level misses}
  PAPI_TLB_IM: {formula: L2I_TLB_REFILL, note: second-level misses}
  PAPI_TLB_TL: PAPI_TLB_DM + PAPI_TLB_IM
