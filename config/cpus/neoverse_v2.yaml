# Arm Neoverse V2 (NVIDIA Grace, Graviton4, Google Axion)
match:
  - {vendor: ARM, model: 0xd4f}
uarch: neoverse_v2
libpfm: arm_v2
event_list: neoverse-n2-v2
base: neoverse_sve

define:
  PAPI_INT_INS: {formula: DP_SPEC, note: &speculated "operations executed, speculated ones among them"}
  PAPI_FP_INS: {formula: FP_HP_SPEC + FP_SP_SPEC + FP_DP_SPEC, note: *speculated}
  PAPI_BR_INS: BR_RETIRED
  PAPI_BR_MSP: BR_MIS_PRED_RETIRED
  PAPI_BR_PRC: PAPI_BR_INS - PAPI_BR_MSP
  PAPI_STL_ICY: STALL
  PAPI_STL_CCY: {formula: STALL, note: cycles in which nothing was issued}
  PAPI_L2_DCA: {formula: PAPI_L2_TCA, note: instruction fetches among them}
  PAPI_L3_TCA: {formula: L3D_CACHE, note: &cluster "of the cluster's L3, which most servers lack"}
  PAPI_L3_DCA: {formula: L3D_CACHE, note: *cluster}
  PAPI_L3_DCM: {formula: L3D_CACHE_REFILL, note: *cluster}
  PAPI_TLB_TL: {note: second-level misses; PAPI adds the first-level data misses that led to them}
