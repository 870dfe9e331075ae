# Intel Sapphire Rapids (4th generation Xeon Scalable)
match:
  - {vendor: GenuineIntel, family: 6, model: 143}
uarch: sapphire_rapids
base: intel

counters:
  general: 8
  fixed: [0xc0, 0x3c, [0x13c, 0x300], 0x400]
  rules:
    - {when: {event: 0}, counters: []}
    - {when: {event: [0x01-0x2d, 0x2f-0x3b, 0x3d-0x8f, 0xd0-0xdf]}, counters: 0-3}

events:
  BR_INST_RETIRED.COND: event=0xc4,umask=0x11
  L1D.REPLACEMENT: event=0x51,umask=0x01
  L2_RQSTS.ALL_CODE_RD: event=0x24,umask=0xe4
  MEM_INST_RETIRED.ALL_LOADS: event=0xd0,umask=0x81
  MEM_INST_RETIRED.ALL_STORES: event=0xd0,umask=0x82
  MEM_LOAD_RETIRED.L3_MISS: event=0xd1,umask=0x20

define:
  PAPI_BR_CN: BR_INST_RETIRED.COND
  PAPI_BR_UCN: PAPI_BR_INS - PAPI_BR_CN
  PAPI_LD_INS: MEM_INST_RETIRED.ALL_LOADS
  PAPI_SR_INS: MEM_INST_RETIRED.ALL_STORES
  PAPI_L1_DCM: L1D.REPLACEMENT
  PAPI_L1_ICM: L2_RQSTS.ALL_CODE_RD
  PAPI_L1_TCM: PAPI_L1_DCM + PAPI_L1_ICM
  PAPI_L3_LDM: MEM_LOAD_RETIRED.L3_MISS
