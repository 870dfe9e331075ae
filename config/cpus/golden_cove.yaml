# The core of Sapphire Rapids and of Alder Lake's P-cores, and its successors.
base: intel_slots

counters:
  general: 8
  fixed: [0xc0, 0x3c, [0x300, 0x13c], 0x400]
  rules:
    - {when: {event: 0, umask: 0x80-0x87}, leader: 0x400}
    - {when: {event: 0}, counters: []}
    # The core has two offcore registers, and one for the front end.
    - {when: {event: 0x2a-0x2b}, counters: 0-1}
    - {when: {event: 0xc6}, counters: 7}
    - {when: {event: 0xa4, umask: [0x04, 0x08]}, counters: 0}
    - {when: {event: 0xce}, counters: 0}
    - {when: {event: 0xa3, umask: [0x01, 0x02, 0x05, 0x06, 0x08, 0x0c]}, counters: 0-3}
    - {when: {event: [0x01-0x2d, 0x2f-0x3b, 0x3d-0x8f, 0xd0-0xdf]}, counters: 0-3}

define:
  PAPI_L2_DCA: {formula: L1D.REPLACEMENT, note: lines brought into the L1}
  PAPI_L2_TCA: PAPI_L2_DCA + PAPI_L2_ICA
  PAPI_L2_DCM: {formula: OFFCORE_REQUESTS.DATA_RD, note: "reads only, prefetches among them"}
  PAPI_CA_SHR: {formula: OFFCORE_REQUESTS.DATA_RD, note: all data reads that leave the core}
