# Intel Sierra Forest (Xeon 6 with E-cores)
match:
  - {vendor: GenuineIntel, family: 6, model: 175}
uarch: sierra_forest
event_list: sierraforest
base: intel_atom

counters:
  general: 8

define:
  PAPI_BR_INS: {note: errata SRF6 and SRF7}
  PAPI_BR_CN: {note: erratum SRF7}
  PAPI_FP_OPS: FP_FLOPS_RETIRED.ALL
  PAPI_SP_OPS: FP_FLOPS_RETIRED.FP32
  PAPI_DP_OPS: FP_FLOPS_RETIRED.FP64

  pipeline_slots: 6 PAPI_TOT_CYC
  bad_speculation_slots: TOPDOWN_BAD_SPECULATION.ALL
  memory_read: 64 (UNC_M_CAS_COUNT_SCH0.RD + UNC_M_CAS_COUNT_SCH1.RD)
  memory_write: 64 (UNC_M_CAS_COUNT_SCH0.WR + UNC_M_CAS_COUNT_SCH1.WR)
