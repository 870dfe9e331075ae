# Intel's architectural events: the base of each Intel file, and what a model without one gets.
match:
  - {vendor: GenuineIntel, has_l3: true}

counters:
  fixed: [0xc0, 0x3c, 0x300, 0x400]
  rules:
    - {when: {event: 0, umask: 0x80-0x87}, leader: 0x400}
    - {when: {event: 0}, counters: []}

# libpfm4's names, which PAPI's files use.
events:
  INSTRUCTION_RETIRED: event=0xc0
  INSTRUCTIONS_RETIRED: event=0xc0
  LLC_MISSES: event=0x2e,umask=0x41
  LLC_REFERENCES: event=0x2e,umask=0x4f
  UNHALTED_CORE_CYCLES: event=0x3c
  UNHALTED_REFERENCE_CYCLES: event=0x00,umask=0x03

define:
  PAPI_L2_TCM: {event: cache-references, note: "requests to the L3, prefetches among them"}
  PAPI_L3_TCA: {event: cache-references}
  PAPI_L3_TCM: {event: cache-misses}
