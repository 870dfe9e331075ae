# Intel Sapphire Rapids (4th generation Xeon Scalable)
match:
  - {vendor: GenuineIntel, family: 6, model: 143}
uarch: sapphire_rapids
libpfm: spr
event_list: sapphirerapids
base: golden_cove

define:
  PAPI_FP_OPS: {note: "single and double precision, without half precision and AMX"}
  PAPI_HP_OPS: >
    FP_ARITH_INST_RETIRED2.SCALAR_HALF + 8 FP_ARITH_INST_RETIRED2.128B_PACKED_HALF
    + 16 FP_ARITH_INST_RETIRED2.256B_PACKED_HALF + 32 FP_ARITH_INST_RETIRED2.512B_PACKED_HALF
  PAPI_VEC_HP: >
    FP_ARITH_INST_RETIRED2.128B_PACKED_HALF + FP_ARITH_INST_RETIRED2.256B_PACKED_HALF
    + FP_ARITH_INST_RETIRED2.512B_PACKED_HALF
  PAPI_VEC_INS:
    formula: FP_ARITH_INST_RETIRED.VECTOR + FP_ARITH_INST_RETIRED2.VECTOR
    note: floating point only, and an FMA counts twice
  PAPI_FP_INS:
    formula: FP_ARITH_INST_RETIRED.SCALAR + FP_ARITH_INST_RETIRED2.SCALAR + PAPI_VEC_INS
    note: an FMA counts twice

  memory_read: [uncore_imc/cas_count_read/, 64 UNC_M_CAS_COUNT.RD]
  memory_write: [uncore_imc/cas_count_write/, 64 UNC_M_CAS_COUNT.WR]
