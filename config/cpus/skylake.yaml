# Intel Skylake-SP (1st generation Xeon Scalable)
match:
  - {vendor: GenuineIntel, family: 6, model: 85, stepping: 0-4}
uarch: skylake
libpfm: skx
event_list: skylakex
base: intel_four_wide

events:
  # 256-bit single and 512-bit double. Intel's list repeats the mask of 4_FLOPS here.
  FP_ARITH_INST_RETIRED.8_FLOPS: event=0xc7,umask=0x60
  OFFCORE_RESPONSE.SNOOP_ANY: event=0xb7,umask=0x01,offcore_rsp=0x3f800185b7
  OFFCORE_RESPONSE.SNOOP_FORWARD: event=0xb7,umask=0x01,offcore_rsp=0x8000185b7

define:
  PAPI_TOT_INS: {note: errata SKL044 and SKL091}
  PAPI_LD_INS: MEM_INST_RETIRED.ALL_LOADS
  PAPI_SR_INS: MEM_INST_RETIRED.ALL_STORES
  PAPI_BR_INS: {note: erratum SKL091}
  PAPI_BR_CN: {note: erratum SKL091}
  PAPI_BR_NTK: {note: erratum SKL091}

  PAPI_STL_ICY:
    formula: IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE
    note: cycles in which the front end delivered nothing to a back end with room
  PAPI_STL_CCY: {note: "Intel's unit mask, 0x02; PAPI has Haswell's"}
  PAPI_FUL_CCY: {formula: "UOPS_RETIRED.RETIRE_SLOTS:c=4", note: "Intel's unit mask, 0x02; PAPI has Haswell's"}

  PAPI_L1_LDM: L2_RQSTS.ALL_DEMAND_DATA_RD
  PAPI_L2_DCW: {formula: L2_RQSTS.ALL_RFO, note: PAPI counts the hits twice and the misses not at all}
  PAPI_L2_TCW: {note: PAPI counts the hits twice and the misses not at all}
  PAPI_L2_TCM: {note: "requests to the L3, prefetches among them; erratum SKL057"}
  PAPI_PRF_DM: L2_RQSTS.PF_MISS
  PAPI_L3_TCA: {note: erratum SKL057}
  PAPI_L3_TCM: {note: erratum SKL057}
  PAPI_L3_LDM: MEM_LOAD_RETIRED.L3_MISS
  PAPI_CA_SNP: {formula: OFFCORE_RESPONSE.SNOOP_ANY, note: an offcore response that Intel does not list}
  PAPI_CA_ITV: {formula: OFFCORE_RESPONSE.SNOOP_FORWARD, note: an offcore response that Intel does not list}

  PAPI_VEC_SP: {note: an FMA counts twice; PAPI adds scalar instructions}
  PAPI_VEC_DP: {note: an FMA counts twice; PAPI adds scalar instructions}
