# Intel Ice Lake-SP and Ice Lake-D (3rd generation Xeon Scalable, Xeon D-1700 and D-2700)
match:
  - {vendor: GenuineIntel, family: 6, model: [106, 108]}
uarch: ice_lake
libpfm: icx
event_list: icelakex
base: intel_slots

counters:
  general: 8
  rules:
    - {when: {event: 0, umask: 0x80-0x87}, leader: 0x400}
    - {when: {event: 0}, counters: []}
    # The core has two offcore registers, and one for the front end.
    - {when: {event: [0xb7, 0xbb]}, counters: 0-1}
    - {when: {event: 0xc6}, counters: 7}
    - {when: {event: 0xa3, umask: [0x04, 0x10, 0x14]}}
    - when: {event: [0x03-0x0a, 0x1f-0x28, 0x32, 0x48-0x56, 0x60-0x8b, 0xa3, 0xa8-0xb0, 0xb7-0xbd, 0xd0-0xe6, 0xef-0xf4]}
      counters: 0-3

define:
  PAPI_VEC_SP: {note: an FMA counts twice; PAPI adds scalar instructions}
  PAPI_VEC_DP: {note: an FMA counts twice; PAPI adds scalar instructions}
  backend_bound_slots: PERF_METRICS.BACKEND_BOUND + 5 INT_MISC.CLEARS_COUNT
  memory_read: [uncore_imc/cas_count_read/, 64 UNC_M_CAS_COUNT.RD]
  memory_write: [uncore_imc/cas_count_write/, 64 UNC_M_CAS_COUNT.WR]
