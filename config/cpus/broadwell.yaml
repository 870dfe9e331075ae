# Intel Broadwell-EP (Xeon E5 v4)
match:
  - {vendor: GenuineIntel, family: 6, model: 79}
uarch: broadwell
libpfm: bdw_ep
event_list: broadwellx
base: intel_haswell_broadwell

define:
  PAPI_TOT_INS: {note: erratum BDM61}
  PAPI_L3_LDM: {note: erratum BDM100}
  PAPI_TLB_DM: {note: page walks begun; erratum BDM69}
  PAPI_TLB_IM: {note: page walks begun; erratum BDM69}

  PAPI_FP_OPS: >
    FP_ARITH_INST_RETIRED.SCALAR + 2 FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE + 4 FP_ARITH_INST_RETIRED.4_FLOPS
    + 8 FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE
  PAPI_SP_OPS: >
    FP_ARITH_INST_RETIRED.SCALAR_SINGLE + 4 FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE
    + 8 FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE
  PAPI_DP_OPS: >
    FP_ARITH_INST_RETIRED.SCALAR_DOUBLE + 2 FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE
    + 4 FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE
  PAPI_VEC_SP:
    formula: FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE + FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE
    note: an FMA counts twice; PAPI adds scalar instructions
  PAPI_VEC_DP:
    formula: FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE + FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE
    note: an FMA counts twice; PAPI adds scalar instructions
