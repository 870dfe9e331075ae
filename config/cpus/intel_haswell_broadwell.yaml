# What Haswell and Broadwell have in common.
base: intel_four_wide

counters:
  rules:
    - {when: {event: 0}, counters: []}
    - {when: {event: 0xc0, umask: 1}, counters: 1}
    - {when: {event: [0xb7, 0xbb]}, counters: 0-1}
    - {when: {event: 0x48, umask: 1}, counters: 2}
    - {when: {event: 0xa3, umask: [0x08, 0x0c]}, counters: 2}
    - {when: {event: [0xa3, 0xd0-0xd3]}, counters: 0-3}

events:
  OFFCORE_RESPONSE.SNOOP_ANY: event=0xb7,umask=0x01,offcore_rsp=0x3f80018fff
  OFFCORE_RESPONSE.SNOOP_HITM: event=0xb7,umask=0x01,offcore_rsp=0x1000018fff
  OFFCORE_RESPONSE.SNOOP_FORWARD: event=0xb7,umask=0x01,offcore_rsp=0x800018fff

define:
  PAPI_LD_INS: {formula: MEM_UOPS_RETIRED.ALL_LOADS, note: "operations, of which an instruction can have several"}
  PAPI_SR_INS: {formula: MEM_UOPS_RETIRED.ALL_STORES, note: "operations, of which an instruction can have several"}
  PAPI_STL_ICY: {formula: IDQ.EMPTY, note: cycles with the decode queue empty}
  PAPI_FUL_CCY: UOPS_RETIRED.ALL:c=4

  PAPI_L1_LDM: L2_TRANS.DEMAND_DATA_RD
  PAPI_L1_STM: {note: PAPI counts write-backs from the L1}
  PAPI_L2_DCW: L2_TRANS.RFO
  PAPI_L2_ICH: {note: "Intel's unit mask, 0xc4; PAPI has 0x44"}
  PAPI_PRF_DM: {formula: L2_RQSTS.L2_PF_MISS, note: "Intel's unit mask, 0x30; PAPI has 0x38"}
  PAPI_L3_LDM: MEM_LOAD_UOPS_RETIRED.L3_MISS
  PAPI_CA_SNP: {formula: OFFCORE_RESPONSE.SNOOP_ANY, note: an offcore response that Intel does not list}
  PAPI_CA_INV: {formula: OFFCORE_RESPONSE.SNOOP_HITM, note: requests that hit a modified line elsewhere}
  PAPI_CA_ITV: {formula: OFFCORE_RESPONSE.SNOOP_FORWARD, note: an offcore response that Intel does not list}
