# Intel Haswell-EP (Xeon E5 v3)
match:
  - {vendor: GenuineIntel, family: 6, model: 63}
uarch: haswell
libpfm: hsw_ep
event_list: haswellx
base: intel_haswell_broadwell

define:
  PAPI_TOT_INS: {note: errata HSD11 and HSD140}
  PAPI_LD_INS: {note: "operations, not instructions; erratum HSD29"}
  PAPI_SR_INS: {note: "operations, not instructions; erratum HSD29"}
  PAPI_RES_STL: {note: erratum HSD135}
  PAPI_STL_ICY: {note: cycles with the decode queue empty; erratum HSD135}
  frontend_bound_slots: {note: erratum HSD135}
  backend_bound_slots: {note: erratum HSD135}
  PAPI_L2_DCA: {note: erratum HSD78}
  PAPI_L2_TCA: {note: erratum HSD78}
  PAPI_L2_DCR: {note: erratum HSD78}
  PAPI_L2_LDM: {note: erratum HSD78}
  PAPI_L3_DCR: {note: erratum HSD78}
  PAPI_L3_LDM: {note: "errata HSD25, HSD29 and HSD74"}
  PAPI_FP_OPS: &none {formula: [], note: Haswell has no events for floating-point arithmetic}
  PAPI_SP_OPS: *none
  PAPI_DP_OPS: *none
  PAPI_FP_INS: *none
  PAPI_VEC_INS: *none
  PAPI_VEC_SP: *none
  PAPI_VEC_DP: *none
