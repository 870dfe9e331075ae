# Arm Neoverse V3 and V3AE
match:
  - {vendor: ARM, model: [0xd83, 0xd84]}
uarch: neoverse_v3
libpfm: arm_v3
event_list: neoverse-v3
base: neoverse_v2

define:
  PAPI_STL_CCY: []
  PAPI_L3_TCA: []
  PAPI_L3_DCA: []
  PAPI_L3_DCM: []
  PAPI_TLB_TL: {note: second-level misses}

  pipeline_width: 10
  recovery_slots: pipeline_width * STALL_FRONTEND_FLUSH
  frontend_bound_slots: STALL_SLOT_FRONTEND - recovery_slots
  backend_bound_slots: STALL_SLOT_BACKEND
