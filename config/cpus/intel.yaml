# What Intel's architectural events give on any model.
match:
  - {vendor: GenuineIntel, has_l3: true}

counters:
  fixed: [0xc0, 0x3c, 0x300]
  rules:
    - {when: {event: 0}, counters: []}

define:
  PAPI_L2_TCM: {event: cache-references}
  PAPI_L3_TCA: {event: cache-references}
  PAPI_L3_TCM: {event: cache-misses}
